"""Optimistic locking: a dialogue replaces a file only if it knows all that was said there."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from marginlab.errors import InputError
from marginlab.files import FilePath, as_path

#: A save takes milliseconds, so a lock that is held this long belongs to something else.
_LOCK_SECONDS = 5.0


class ChangedElsewhere(InputError):
    """Saving would erase steps that another dialogue has saved."""


class SavedFiles:
    def __init__(self) -> None:
        self._known: dict[Path, list[Any]] = {}

    def expect(self, path: FilePath, statements: list[Any]) -> None:
        """Note what the file holds now. One that is not there yet holds no statements."""
        self._known[_real(path)] = statements

    @contextmanager
    def replacing(
        self, path: FilePath, statements: list[Any], read: Callable[[FilePath], list[Any]]
    ) -> Iterator[None]:
        """Let the block write ``statements`` to the file, unless that would erase others."""
        target = _real(path)
        with _locked(target.parent):
            known = self._known.get(target)
            if known is not None and target.is_file() and read(path) not in (known, statements):
                raise ChangedElsewhere(
                    f"{path} has been changed elsewhere, perhaps in another terminal, so nothing "
                    "was saved to it here. Resume from that file to go on with its answers. In "
                    "Python, save(another_path) keeps these too."
                )
            yield
            self._known[target] = statements


def _real(path: FilePath) -> Path:
    return Path(os.path.realpath(as_path(path)))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Keep other saves from coming between the comparison and the write, where the system can.

    The lock is on the folder, since the file is replaced and a lock file would be left behind.
    """
    with ExitStack() as held:
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # some network file systems have no locks
                handle = os.open(folder, os.O_RDONLY)
                held.callback(os.close, handle)
                until = time.monotonic() + _LOCK_SECONDS
                while time.monotonic() < until:
                    with suppress(BlockingIOError):
                        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
                        break
                    time.sleep(0.005)
        yield
