"""Stops our own long loops, such as reading a model, once a call's time is up."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

#: Seconds past the deadline in which a stopped solver's last point can still be checked.
GRACE = 0.4
TIME_IS_UP = "the time limit was reached"

_end: ContextVar[float] = ContextVar("end", default=math.inf)


class TimeUp(Exception):
    """Raised by ``check_time``. Whoever enforces the deadline turns it into a status."""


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


def check_time() -> None:
    if time.monotonic() > _end.get():
        raise TimeUp
