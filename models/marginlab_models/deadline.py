"""Stops our own long loops, such as building or reading a model, once a call's time is up."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Seconds past the deadline in which a stopped solver's last point can still be checked.
GRACE = 0.4
TIME_IS_UP = "the time limit was reached"

_end: ContextVar[float] = ContextVar("end", default=math.inf)


class TimeUp(BaseException):
    """Raised by ``check_time``. Whoever enforces the deadline turns it into a status.

    It passes through users' builders, whose ``except Exception`` must not catch it.
    """


@contextmanager
def enforced(deadline: float) -> Iterator[None]:
    """Within this block, ``check_time`` raises shortly after the ``time.monotonic()`` given."""
    token = _end.set(deadline + GRACE)
    try:
        yield
    finally:
        _end.reset(token)


def is_late() -> bool:
    return time.monotonic() > _end.get()


def check_time(needed: float = 0.0) -> None:
    """Stop if the time is up, or would be before work that needs these seconds could end."""
    if time.monotonic() + needed > _end.get():
        raise TimeUp
