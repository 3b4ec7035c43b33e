"""Names as people retype them: in another letter case or Unicode form, with stray spaces."""

import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from typing import Any

from marginlab.errors import InputError, suggestion

#: Soft hyphens, zero-width spaces, direction marks and byte-order marks, which pasting brings in.
INVISIBLE = dict.fromkeys(map(ord, "\xad\u200b\u200e\u200f\u202a\u202c\u2060\ufeff"))
# Greek loses its accents in capitals, and word processors curl apostrophes and stretch hyphens.
_FOLDED = INVISIBLE | str.maketrans("άέήίόύώΐΰ’‘–‐‑", "αεηιουωϊϋ''---")


def name_key(name: Hashable) -> str:
    """The key by which names are compared. The number 7, or 7.0, has the key of the text "7"."""
    if isinstance(name, float) and name.is_integer():
        name = int(name)
    text = str(name).lower()
    if not text.isascii():
        text = unicodedata.normalize("NFKC", str(name)).casefold()
        text = unicodedata.normalize("NFC", text).translate(_FOLDED)
    return " ".join(text.split())


#: The name under which the manual offers it. In our own code a fold is one of cross-validation.
fold = name_key


def match_names(wanted: Iterable[Any], known: Iterable[Any], what: str) -> list[Any]:
    """The known name for each wanted one: the same, or else the only one with the same `name_key`.

    ``what`` is a noun for the error message, such as "criterion".
    """
    wanted, known = _as_list(wanted), _as_list(known)
    exact = dict(zip(known, known, strict=True))
    with suppress(KeyError, TypeError):
        return list(map(exact.__getitem__, wanted))
    alike: dict[str, list[Any]] = {}
    for name in exact:
        alike.setdefault(name_key(name), []).append(name)
    for name in wanted:
        try:
            matches = [exact[name]] if name in exact else alike.get(name_key(name), [])
        except TypeError:
            raise InputError(f"{quoted(name)} cannot be the name of any {what}.") from None
        if not matches:
            raise InputError(f"Unknown {what} {quoted(name)}. {suggestion(name, known)}")
        if len(matches) > 1:
            choices = " or ".join(map(quoted, matches[:5]))
            raise InputError(f"The {what} {quoted(name)} could be {choices}. Spell it exactly.")
        exact[name] = matches[0]
    return list(map(exact.__getitem__, wanted))


def match_keys(mapping: Any, known: Iterable[Any], what: str) -> dict[Any, Any]:
    """A mapping or a Series as a dict, with the known name in place of each key."""
    values = (value for _, value in mapping.items())
    return dict(zip(match_names(mapping.keys(), known, what), values, strict=True))


def quoted(value: object) -> str:
    """A user's value for a message: cut short, and with control characters spelt out."""
    text = repr(value)
    return text if len(text) <= 80 else f"{text[:60]}…{text[-1]}"


def _as_list(names: Any) -> list[Any]:
    return names.tolist() if hasattr(names, "tolist") else list(names)
