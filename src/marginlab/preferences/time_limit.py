"""Time limits of calls that make many solves.

Results and dialogues live long, and work things out when they are asked. So they keep seconds and
never a deadline: each call starts its own, and all the work inside that call shares it.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

from marginlab.solving import NotOptimal, Status, deadline_after
from marginlab_models import DEADLINE, TimeUp, enforced

Method = TypeVar("Method", bound=Callable[..., Any])


class TimeLimitReached(NotOptimal):
    """The time ran out between solves."""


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
