"""The XML of XMCDA: its files, its values, and the words by which a part says what it is."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from marginlab.errors import InputError
from marginlab.files.names import name_key, quoted
from marginlab.files.source import FilePath, as_path, read_bytes, xmcda_files

MAX_XML_BYTES = 200_000_000

#: Words that add nothing to what a part says that it is.
_PLAIN = {
    *("the", "of", "on", "number", "alternative", "criterion", "criteria", "value", "index"),
    *("indice", "relation", "pairwise", "comparison", "matrix", "reference", "input", "dm"),
}


class Unread(Exception):
    """Why a whole part is left out."""


def list_files(source: FilePath | Iterable[FilePath]) -> list[Path]:
    files = []
    for path in map(as_path, [source] if isinstance(source, str | os.PathLike) else source):
        inside = xmcda_files(path)
        if os.path.isdir(path) and not inside:  # noqa: PTH112 (pathlib's may raise)
            raise InputError(f"The folder {path} holds no XMCDA file (*.xml).")
        files += inside or [path]
    return list(dict.fromkeys(files))


def read_root(path: Path) -> Element:
    data = read_bytes(path, MAX_XML_BYTES)
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (SyntaxError, ValueError, LookupError) as error:  # ValueError: entities are forbidden
        raise InputError(f"{path} cannot be read as XML: {error}.") from None
    for element in root.iter():
        if element.tag[0] == "{":
            element.tag = element.tag.rpartition("}")[2]
    if root.tag not in ("XMCDA", "xmcda"):
        raise InputError(f"{path} is not XMCDA: its root is {quoted(root.tag)}.")
    return root


def concept(part: Element) -> str:
    """What a part says that it is. XMCDA leaves the wording to each program."""
    return part.get("mcdaConcept") or part.get("name") or part.get("id") or ""


def words_in(text: str) -> set[str]:
    """The telling words of a name such as "alternativesRanks", each in the singular."""
    spaced = name_key(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))
    words = re.findall(r"[^\W\d_]+|[<>=]+", spaced)
    return {word if word == "less" else word.removesuffix("s") for word in words} - _PLAIN


def title(part: Element) -> str:
    return f"<{part.tag}> {quoted(concept(part))}" if concept(part) else f"<{part.tag}>"


def entries(part: Element) -> list[Element]:
    """The items of a list, whose tags differ between the versions."""
    return [item for item in part if item.tag != "description"]


def values_in(element: Element) -> list[Element]:
    return element.findall("value") + element.findall("values/value")


def only_value(element: Element) -> Element:
    if len(values := values_in(element)) != 1:
        raise InputError(f"a <{element.tag}> has {len(values)} values, where one is needed.")
    return values[0]


def text_at(element: Element, path: str) -> str:
    if not (text := element.findtext(path, "").strip()):
        raise InputError(f"a <{element.tag}> lacks its <{path}>.")
    return text


def value_of(element: Element | None) -> float | str:
    """The number or the label in an element such as <value>; NaN for <NA>."""
    if element is None:
        raise InputError("a value is missing.")
    inner = next((child for child in element if child.tag != "description"), element)
    if inner.tag == "NA":
        return math.nan
    if inner.tag in ("rankedLabel", "valuedLabel"):
        return text_at(inner, "label")
    text = (inner.text or "").strip()
    if inner.tag in ("label", "boolean"):
        return text
    try:
        if inner.tag == "rational":
            number = float(text_at(inner, "numerator")) / float(text_at(inner, "denominator"))
        else:
            number = float(text)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        raise InputError(f"<{inner.tag}> holds {quoted(text)}, not one number such as 1.5.")
    return number


def number_of(element: Element | None) -> float:
    value = value_of(element)
    if isinstance(value, str) or math.isnan(value):
        raise InputError(f"{quoted(value)} stands where a number is needed.")
    return value
