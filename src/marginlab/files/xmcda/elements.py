"""The XML of XMCDA 2: its files, its values, and the words by which a part says what it is."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from xml.etree.ElementTree import Element

from defusedxml import ElementTree

from marginlab.errors import InputError
from marginlab.files.names import name_key, quoted
from marginlab.files.source import FilePath, as_path, read_bytes, xmcda_files

MAX_XML_BYTES = 200_000_000

_RELATIONS = {
    **dict.fromkeys(("geq", "gt", "gtr", "greater", ">", ">="), ">"),
    **dict.fromkeys(("leq", "lt", "less", "<", "<="), "<"),
    **dict.fromkeys(("eq", "equal", "="), "="),
}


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
    if "XMCDA-3" in root.tag or "XMCDA-4" in root.tag:
        raise InputError(f"{path} is XMCDA 3 or later. Convert it to XMCDA 2.")
    for element in root.iter():
        if element.tag[0] == "{":
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != "XMCDA":
        raise InputError(f"{path} is not XMCDA: its root is {quoted(root.tag)}.")
    return root


def concept(part: Element) -> str:
    """What a part says that it is. XMCDA leaves the wording to each program."""
    return name_key(" ".join(part.get(key, "") for key in ("mcdaConcept", "name", "id")))


def title(part: Element) -> str:
    return f"<{part.tag}> {quoted(concept(part))}" if concept(part) else f"<{part.tag}>"


def relation_of(part: Element) -> str | None:
    """How the first of each pair stands to the second: ">", "<", "=", or None if unknown."""
    stated = name_key(part.findtext("comparisonType", ""))
    if stated in _RELATIONS:
        return _RELATIONS[stated]
    said = f"{stated} {concept(part)}".strip()
    if "indif" in said:
        return "="
    if not said or "prefer" in said or (not stated and "order" in said):
        return ">"
    return None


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
    if inner.tag == "rankedLabel":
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
