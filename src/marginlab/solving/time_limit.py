"""Time limits, of one solve and of calls that make many.

Results and dialogues live long, and work things out when they are asked. So they keep seconds and
never a deadline: each call starts its own, and all the work inside that call shares it.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from marginlab_models import DEADLINE, TimeUp, as_positive, enforced

from .solution import NotOptimal, Status

Method = TypeVar("Method", bound=Callable[..., Any])

#: Seconds after which a solve stops, unless it is given a limit of its own.
DEFAULT_TIME_LIMIT = 3600.0
#: Some solvers refuse a longer limit.
_LONGEST = 1e6


class TimeLimitReached(NotOptimal):
    """The time ran out between solves."""


def deadline_after(time_limit: float | None) -> float:
    """The ``time.monotonic()`` at which a call with this limit has to stop."""
    seconds = DEFAULT_TIME_LIMIT if time_limit is None else time_limit
    seconds = _LONGEST if seconds == math.inf else as_positive(seconds, "time_limit")
    return time.monotonic() + min(seconds, _LONGEST)


def seconds_until(deadline: float) -> float:
    """A ``time_limit`` for the next of several solves that share a deadline."""
    return max(deadline - time.monotonic(), 1e-9)


@contextmanager
def limited_to(seconds: float | None) -> Iterator[None]:
    """Give the block this long, or what an enclosing block has left. None adds no limit."""
    try:
        with enforced(DEADLINE.get() if seconds is None else current_deadline(seconds)):
            yield
    except TimeUp:
        raise TimeLimitReached("The time limit was reached. Try a longer one.") from None


def within_time_limit(method: Method) -> Method:
    """Each call of this method gets its object's ``time_limit``."""

    @wraps(method)
    def limited(self: Any, *arguments: Any, **keywords: Any) -> Any:
        with limited_to(self.time_limit):
            return method(self, *arguments, **keywords)

    return cast(Method, limited)


def current_deadline(seconds: float | None = None) -> float:
    """When work that starts now has to stop, if by itself it may take ``seconds``."""
    enclosing = DEADLINE.get()
    if seconds is None and enclosing < math.inf:
        return enclosing
    return min(enclosing, deadline_after(seconds))


def require_time(doing: str) -> None:
    """Call this often in long work that no solver times."""
    if time.monotonic() > DEADLINE.get():
        raise TimeLimitReached(f"The time limit was reached while {doing}. Try a longer one.")


def is_time_limit(error: NotOptimal) -> bool:
    """Whether work was cut short, so that its failure says nothing about the problem."""
    stopped = error.solution is not None and error.solution.status is Status.LIMIT
    return stopped or isinstance(error, TimeLimitReached)
