"""Stored formats: JSON and TOML that say what they are and which version they follow."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import date, time
from typing import Any

import msgspec

from marginlab.errors import InputError
from marginlab.files.names import quoted
from marginlab.files.output import Inputs, write_text
from marginlab.files.source import MAX_FILE_BYTES, FilePath, read_text

MAX_TOML_BYTES = 20_000_000

# JSON has no word for NaN or infinity. Strings are matched too, so that their text is passed over.
_NOT_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"|NaN|Infinity')
_SPELLINGS = {"NaN": "null", "Infinity": "1e999"}


def write_document(
    path: FilePath, kind: str, version: int, content: Mapping[str, Any], *, inputs: Inputs = ()
) -> None:
    """Write ``content`` as strict JSON, after the keys "format" and "version".

    Arrays become lists, NaN becomes null, and infinities are written so as to read back.
    """
    stamp = {"format": f"marginlab-{kind}", "version": version}
    # One line a key stays readable, and json's fast encoder does not indent.
    lines = (
        f"  {_json(key)}: {_json(value)}" for key, value in {**stamp, **content, **stamp}.items()
    )
    write_text(path, "{\n" + ",\n".join(lines) + "\n}\n", inputs=inputs)


def read_document(path: FilePath, kind: str, version: int, schema: Any = Any) -> Any:
    """A JSON document of this kind, and of this version or an older one, as ``schema`` has it."""
    text = read_text(path, limit=MAX_FILE_BYTES)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a marginlab {kind} file: bad JSON ({error}).") from None
    check_version(path, document, kind, version)
    return validated(document, schema, f"{path} is damaged")


def validated(value: Any, schema: Any, lead: str) -> Any:
    """``value`` as the type ``schema``. Otherwise an error: ``lead``, the cause and the place."""
    try:
        return msgspec.convert(value, schema)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{lead}: {error}.") from None


def require(holds: Any, fault: str) -> None:
    """For what a schema cannot say about a document, such as that two lengths agree."""
    if not holds:
        raise InputError(f"it is damaged: {fault}.")


def check_types(table: Mapping[str, Any], types: Mapping[str, Any]) -> None:
    """Check a TOML table's values against the type of each key. Objects given in Python pass."""
    for key, value in table.items():
        if key in types and _is_toml(value):
            validated(value, types[key], f"The value of {key}")


def _is_toml(value: Any) -> bool:
    if type(value) in (list, dict):
        return all(map(_is_toml, value.values() if isinstance(value, dict) else value))
    return type(value) in (str, int, float, bool) or isinstance(value, date | time)


def read_toml(path: FilePath) -> dict[str, Any]:
    text = read_text(path, limit=MAX_TOML_BYTES)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Text needs straight quotes, not curly ones." if "“" in text else ""
        raise InputError(f"{path} is not valid TOML: {error}.{hint}") from None


def check_version(
    path: FilePath, document: Any, kind: str, version: int, *, required: bool = True
) -> None:
    """Refuse a document of another kind or of a newer version.

    With ``required=False``, for files that people type, "format" and "version" may be left out.
    """
    name = f"marginlab-{kind}"
    if not isinstance(document, Mapping) or (required and "format" not in document):
        raise InputError(f'{path} is not a marginlab {kind} file: it lacks "format": "{name}".')
    if (found := document.get("format", name)) != name:
        raise InputError(f"{path} has the format {quoted(found)}, where {name!r} is needed.")
    stated = document.get("version", None if required else version)
    if type(stated) is not int or stated < 1:
        raise InputError(f'{path}: "version" must be a whole number from 1, not {quoted(stated)}.')
    if stated > version:
        raise InputError(
            f"{path} is version {stated} of the {name} format, and this marginlab reads up to "
            f"version {version}. Upgrade marginlab to open this newer file."
        )


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Put the file's name before the message of any InputError."""
    try:
        yield
    except InputError as error:
        if str(path) not in str(error):
            error.args = (f"{path}: {error}",)
        raise


def _json(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=_listed)
    if any(word in text for word in _SPELLINGS):
        return _NOT_FINITE.sub(lambda found: _SPELLINGS.get(found[0], found[0]), text)
    return text


def _listed(value: Any) -> Any:
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a {type(value).__name__} cannot be stored as JSON")
