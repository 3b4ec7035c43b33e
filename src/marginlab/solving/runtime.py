"""What large solves need from the process: one BLAS thread, and Ctrl-C during native code."""

import atexit
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from marginlab_models import TimeUp, check_time

_thread_pools = cache(ThreadpoolController)
_lock = threading.Lock()
_limiters: list[Any] = []
#: Solvers that were told to stop, and had not yet done so.
_stopping: set[Future[Any]] = set()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On a busy machine BLAS threads wait for each other, and products take 30 times as long.

    The limit is process-wide, so the first caller in sets it and the last one out lifts it.
    """
    with _lock:
        _limiters.append(
            _limiters[0] if _limiters else _thread_pools().limit(limits=1, user_api="blas")
        )
    try:
        yield
    finally:
        with _lock:
            limiter = _limiters.pop()
            if not _limiters:
                limiter.restore_original_limits()


def interruptible(
    run: Callable[[], Any], cancel: Callable[[], Any], meanwhile: Callable[[], Any] | None = None
) -> Any:
    """Run native code in a thread of its own, so that Ctrl-C and the deadline still act."""
    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(run())
        except BaseException as error:
            outcome.set_exception(error)

    # An executor's threads would keep the interpreter from exiting.
    threading.Thread(target=work, daemon=True).start()
    try:
        while not wait([outcome], 0.1).done:
            check_time()
            if meanwhile:
                meanwhile()
    except (TimeUp, KeyboardInterrupt) as stop:
        cancel()
        _stopping.add(outcome)
        outcome.add_done_callback(_stopping.discard)
        wait([outcome], 0 if isinstance(stop, TimeUp) else 2)
        raise
    return outcome.result()


@atexit.register
def _wait_for_solvers() -> None:
    """Native code that comes back to an interpreter that is shutting down aborts the process."""
    wait(list(_stopping), 3)
