"""Process-wide settings that large solves borrow, and Ctrl-C during native code."""

import gc
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


def _shared(change: Callable[[], Callable[[], Any]]) -> Callable[[], AbstractContextManager[None]]:
    """A context in which the first thread in makes the change, and the last one out undoes it."""
    lock = threading.Lock()
    undo: list[Callable[[], Any]] = []

    @contextmanager
    def borrow() -> Iterator[None]:
        with lock:
            undo.append(undo[0] if undo else change())
        try:
            yield
        finally:
            with lock:
                restore = undo.pop()
                if not undo:
                    restore()

    return borrow


def _pause_collector() -> Callable[[], Any]:
    was_enabled = gc.isenabled()
    gc.disable()
    return gc.enable if was_enabled else gc.disable


_thread_pools = cache(ThreadpoolController)

#: Building a model makes many objects and no garbage, so collecting only slows it.
paused_collector = _shared(_pause_collector)

#: On a busy machine BLAS threads wait for each other, and small products take 30 times as long.
one_blas_thread = _shared(
    lambda: _thread_pools().limit(limits=1, user_api="blas").restore_original_limits
)


def interruptible(run: Callable[[], Any], cancel: Callable[[], Any]) -> Any:
    """Run native code in a thread of its own, so that this one can still receive Ctrl-C."""
    outcome: dict[str, Any] = {}
    done = threading.Event()

    def work() -> None:
        try:
            outcome["result"] = run()
        except BaseException as error:
            outcome["error"] = error
        done.set()

    threading.Thread(target=work, daemon=True).start()
    try:
        while not done.wait(0.1):
            pass
    except KeyboardInterrupt:
        cancel()
        done.wait(2)
        raise
    if "error" in outcome:
        raise outcome["error"]
    return outcome["result"]
