"""The errors that every folder raises."""

from marginlab_models import InputError, LimitError, MarginlabError, suggestion

__all__ = ["InputError", "LimitError", "MarginlabError", "SolverError", "suggestion"]


class SolverError(MarginlabError):
    """A solver that is missing or unsuitable, or that gave no answer which passed the check."""
