"""The bytes and the text of a user's file, or the reason why they cannot be had."""

import io
import os
import zlib
from importlib import import_module
from lzma import LZMAError
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from marginlab.errors import InputError, LimitError, suggestion

FilePath = str | os.PathLike[str]

XMCDA_SUFFIXES = (".xml", ".xmcda")

MAX_FILE_BYTES = 2_000_000_000
MAX_TEXT_BYTES = 200_000_000

# Unicode, and the code pages in which Windows saves text. Rarer ones would win by chance.
_ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949)),
    *("gb18030", "big5"),
)
#: The module that unpacks a file with each suffix.
_PACKED = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    if "\0" in str(path) or not str(path):
        raise InputError(f"{str(path)!r} is not the name of a file.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on "~$book.xlsx")


def suffix_of(path: FilePath) -> str:
    """In lower case, and that of the content: ".csv" for t.csv.gz."""
    path = as_path(path)
    packed = path.suffix.lower() in (*_PACKED, ".zip")
    return (Path(path.stem) if packed else path).suffix.lower()


def xmcda_files(folder: Path) -> list[Path]:
    """The files that a folder stands for as an input; none if it is no folder."""
    try:
        inside = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError:
        return []
    return sorted(path for path in inside if suffix_of(path) in XMCDA_SUFFIXES)


def is_xmcda(path: FilePath) -> bool:
    return suffix_of(path) in XMCDA_SUFFIXES or bool(xmcda_files(as_path(path)))


def _open(path: Path) -> IO[bytes]:
    if module := _PACKED.get(path.suffix.lower()):
        return import_module(module).open(path)
    if path.suffix.lower() != ".zip":
        return path.open("rb")
    with ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        names = [n for n in archive.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
        if len(names) != 1:
            raise InputError(f"{path} holds {len(names):,} files. Unpack the one to read.")
        return archive.open(names[0])


def read_bytes(path: FilePath, limit: int) -> bytes:
    """All of a file, or of a pipe, that holds at most ``limit`` bytes once it is unpacked."""
    path = as_path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        size, content = path.stat().st_size, io.BytesIO()
        with _open(path) as file:
            # A pipe or a packed file states no size, so what arrives is counted too.
            while size <= limit and content.write(file.read(1 << 20)):
                size = content.tell()
    except FileNotFoundError:
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
        hint = hint if hint.startswith("Did") else ""
        raise InputError(f"There is no file {path}. {hint}".strip()) from None
    except (OSError, EOFError, zlib.error, LZMAError, BadZipFile, RuntimeError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    if size > limit:
        raise LimitError(
            f"{path} is larger than the limit of {limit / 1e6:,g} MB for such a file. "
            "Check that it is the right file, or keep only the part that you need."
        )
    return content.getvalue()


def decode(data: bytes, path: FilePath, encoding: str | None) -> str:
    """The text of a file's bytes, without a byte-order mark. Every line ends in a line feed."""
    if not encoding:
        import chardet

        # It looks at all the bytes, since the only accent may be in the last row.
        found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS)
        encoding = found["encoding"]
    advice = "Save it as UTF-8, or name its encoding (--encoding or encoding=)."
    if not encoding:
        raise InputError(f"{path} is not text in any known encoding. {advice}")
    try:
        text = data.decode(encoding)
    except LookupError:
        raise InputError(f"Unknown encoding {encoding!r}. Try utf-8 or cp1250.") from None
    except UnicodeError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line}: this is not {encoding} text. {advice}") from None
    if (place := text.find("\0")) >= 0:
        line = text.count("\n", 0, place) + 1
        raise InputError(f"{path}, line {line}: a NUL character is not text. {advice}")
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: FilePath, *, encoding: str | None = None, limit: int = MAX_TEXT_BYTES) -> str:
    return decode(read_bytes(path, limit), path, encoding)
