"""The root of the project's errors. It lives here because the models never import the driver."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice


class MarginlabError(Exception):
    """Anything that marginlab refuses or cannot do. The message names the cause."""


class InputError(MarginlabError, ValueError):
    """Data or an argument that makes no sense. The message names the cause and the place."""


class LimitError(InputError):
    """Input past a stated limit. The message gives the limit and says what to do."""


def suggestion(wrong: object, known: Iterable[object], shown: int = 12) -> str:
    """A sentence that helps with a misspelt name: the nearest known one, or some of them."""
    # Comparing with every name of a huge table would make the error slower than the job.
    names = [str(name) for name in islice(known, 20_000)]
    folded = {name.casefold(): name for name in names}
    if near := get_close_matches(str(wrong).casefold()[:200], folded, n=1, cutoff=0.7):
        return f"Did you mean {folded[near[0]]!r}?"
    more = ", …" if len(names) > shown else ""
    listed = (name if name.isprintable() else repr(name) for name in names[:shown])
    return f"Known: {', '.join(listed)}{more}."
