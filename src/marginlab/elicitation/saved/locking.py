"""Optimistic locking: a dialogue replaces a file only if it knows all that was said there."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from marginlab import files
from marginlab.errors import InputError
from marginlab.files import FilePath, as_path

from .schema import FORMAT_VERSION, Document

#: A save takes milliseconds, so a lock that is held this long belongs to something else.
_LOCK_SECONDS = 5.0


class ChangedElsewhere(InputError):
    """Saving would erase steps that another dialogue has saved."""


class SavedFiles:
    """What was said in each file when this dialogue last read or wrote it."""

    def __init__(self) -> None:
        self._known: dict[Path, list[Any]] = {}

    def read(self, path: FilePath) -> dict[str, Any]:
        document = files.read_document(path, "dialogue", FORMAT_VERSION, Document)
        self._known[_real(path)] = _said(document)
        return document

    def reserve(self, path: FilePath) -> None:
        """Refuse to save over an existing file, unless it is one that is being resumed."""
        exists = as_path(path).exists()
        if exists and any(map(as_path(path).samefile, self._known)):
            return
        files.check_output(path)
        if exists:
            raise InputError(
                f"{path} exists, and a new dialogue would overwrite it. Resume it with "
                "Elicitation.load(path, source, autosave=path), or use another name."
            )
        self._known[_real(path)] = []

    def write(self, path: FilePath, document: dict[str, Any]) -> None:
        target, said = _real(path), _said(document)
        with _locked(target.parent):
            if target in self._known and target.is_file():
                found = _said(files.read_document(path, "dialogue", FORMAT_VERSION, Document))
                if found not in (self._known[target], said):
                    raise ChangedElsewhere(
                        f"{path} has been changed elsewhere, perhaps in another terminal, so "
                        "nothing was saved to it here. Resume from that file to go on with its "
                        "answers. In Python, save(another_path) keeps these too."
                    )
            files.write_document(path, "dialogue", FORMAT_VERSION, document)
            self._known[target] = said


def _said(document: dict[str, Any]) -> list[Any]:
    """The figures are left out, since merely resuming a dialogue may add some."""
    decisions = {action["name"]: action.get("decision") for action in document["actions"]}

    def statement(step: dict[str, Any]) -> Any:
        # Two terminals may give one name to different decisions.
        levels = [step["question"]] if "question" in step else step.get("order", [])
        named = [[(name, decisions.get(name)) for name in level] for level in levels]
        return step["kind"], step.get("answer"), step.get("text"), named

    return list(map(statement, document["steps"]))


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
