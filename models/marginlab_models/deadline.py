"""Stops our own long loops, such as building or reading a model, once a call's time is up."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Seconds past the deadline in which a stopped solver's last point can still be checked.
GRACE = 0.4
TIME_IS_UP = "the time limit was reached"

#: The deadline of the call that is under way.
DEADLINE: ContextVar[float] = ContextVar("deadline", default=math.inf)


class TimeUp(BaseException):
    """Raised by ``check_time``. Whoever enforces the deadline turns it into a status.

    It passes through users' builders, whose ``except Exception`` must not catch it.
    """


@contextmanager
def enforced(deadline: float) -> Iterator[None]:
    """Within this block, ``check_time`` raises shortly after the ``time.monotonic()`` given."""
    token = DEADLINE.set(deadline)
    try:
        yield
    finally:
        DEADLINE.reset(token)


def is_late() -> bool:
    return time.monotonic() > DEADLINE.get() + GRACE


def check_time(needed: float = 0.0) -> None:
    """Stop if the time is up, or would be before work that needs these seconds could end."""
    if time.monotonic() + needed > DEADLINE.get() + GRACE:
        raise TimeUp
