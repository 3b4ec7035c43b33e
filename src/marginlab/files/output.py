"""Writing that is all or nothing, and never onto an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from marginlab.errors import InputError
from marginlab.files.source import FilePath, as_path, xmcda_files

Inputs = Iterable[FilePath | None] | FilePath


def check_output(path: FilePath, inputs: Inputs = ()) -> None:
    """Refuse a path that cannot be written or is one of ``inputs``. Call it before long work.

    An input may be None, for an option that was not given. A folder stands for its XMCDA files.
    """
    path = as_path(path)
    try:
        folder = Path(os.path.realpath(path)).parent
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder. Name a file in it.")
        if not folder.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {folder}.")
        if path.exists():
            if any(source.exists() and path.samefile(source) for source in _files(inputs)):
                raise InputError(f"{path} is an input, and is not overwritten. Use another name.")
            if not path.is_file():
                raise InputError(f"Cannot write {path}: it is not an ordinary file.")
            if not os.access(path, os.W_OK):
                raise InputError(f"Cannot write {path}: the file is read-only.")
        if not os.access(folder, os.W_OK | os.X_OK):
            raise InputError(f"Cannot write {path}: no permission to write in {folder}.")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None


@contextmanager
def atomic_path(path: FilePath, *, inputs: Inputs = ()) -> Iterator[Path]:
    """A temporary path with the same suffix, which replaces ``path`` if the block succeeds."""
    check_output(path, inputs)
    target = Path(os.path.realpath(as_path(path)))  # a link keeps pointing at the new content
    draft = target.with_name(f".{target.stem[:40]}-{os.urandom(6).hex()}{as_path(path).suffix}")
    try:
        draft.touch(exist_ok=False)  # unlike mkstemp, this follows the user's umask
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: FilePath, text: str, *, inputs: Inputs = ()) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path, inputs=inputs) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))


def _files(inputs: Inputs) -> Iterator[Path]:
    for source in [inputs] if isinstance(inputs, str | os.PathLike) else inputs:
        if source:
            path = as_path(source)
            yield from xmcda_files(path) or [path]
