"""Row generation (Kelley, 1960): solve with some rows, look for others that matter, and repeat."""

import time
from collections.abc import Callable
from typing import TypeVar

Kept = TypeVar("Kept")
Answer = TypeVar("Answer")


def generate_rows(
    kept: Kept,
    solve: Callable[[Kept], Answer],
    separate: Callable[[Answer, Kept], Kept | None],
    deadline: float = float("inf"),
) -> tuple[Answer, Kept, bool]:
    """The last answer, the rows behind it, and whether it was accepted before the deadline.

    ``separate`` checks an answer on all rows. It returns the rows for the next round, or None.
    """
    while True:
        answer = solve(kept)
        following = separate(answer, kept)
        if following is None or time.monotonic() > deadline:
            return answer, kept, following is None
        kept = following
