"""The errors that every folder raises."""

from marginlab_models.errors import InputError, MarginlabError, suggestion

__all__ = ["InputError", "LimitError", "MarginlabError", "SolverError", "suggestion"]


class LimitError(InputError):
    """Input past a stated limit. The message gives the limit and says what to do."""


class SolverError(MarginlabError):
    """A solver that is missing or unsuitable, or that gave no answer which passed the check."""
