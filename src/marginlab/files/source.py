"""The bytes and the text of a user's file, or the reason why they cannot be had."""

import io
import os
from pathlib import Path

from marginlab.errors import InputError, LimitError, suggestion

FilePath = str | os.PathLike[str]

XMCDA_SUFFIXES = (".xml", ".xmcda")

MAX_FILE_BYTES = 2_000_000_000
MAX_TEXT_BYTES = 200_000_000

# A table has too few letters to tell more code pages apart: with Central European among these,
# "España" is read as "Espańa".
_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "utf-32",
    "cp1252",
    "cp1253",
)


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not a {type(path).__name__}.")
    if "\0" in str(path) or not str(path):
        raise InputError(f"{str(path)!r} is not the name of a file.")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib's raises on "~$book.xlsx")


def xmcda_files(folder: Path) -> list[Path]:
    """The files that a folder stands for as an input; none if it is no folder."""
    try:
        inside = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError:
        return []
    return sorted(path for path in inside if path.suffix.lower() in XMCDA_SUFFIXES)


def is_xmcda(path: FilePath) -> bool:
    return as_path(path).suffix.lower() in XMCDA_SUFFIXES or bool(xmcda_files(as_path(path)))


def read_bytes(path: FilePath, limit: int) -> bytes:
    """All of a file, or of a pipe, that holds at most ``limit`` bytes."""
    path = as_path(path)
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not a file.")
        size, content = path.stat().st_size, io.BytesIO()
        with path.open("rb") as file:
            # A pipe states no size, so what arrives is counted too.
            while size <= limit and content.write(file.read(1 << 20)):
                size = content.tell()
    except FileNotFoundError:
        hint = suggestion(path.name, (other.name for other in path.parent.glob("*")))
        hint = hint if hint.startswith("Did") else ""
        raise InputError(f"There is no file {path}. {hint}".strip()) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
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
