"""Reading XMCDA part by part: lists, the table, comparisons, values and parameters."""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element

import pandas as pd

from marginlab.errors import InputError
from marginlab.files.cells import MAX_SHEET_CELLS, check_size
from marginlab.files.documents import reading
from marginlab.files.names import name_key, quoted
from marginlab.files.source import FilePath
from marginlab.files.xmcda.content import Comparison, Interval, Xmcda
from marginlab.files.xmcda.elements import (
    concept,
    list_files,
    number_of,
    read_root,
    relation_of,
    text_at,
    title,
    value_of,
)


def read_xmcda(source: FilePath | Iterable[FilePath]) -> Xmcda:
    """Read an XMCDA 2 file, a folder of them, or several of either. Show users ``unread``."""
    found = Xmcda(files=list_files(source))
    parts = [(path, part) for path in found.files for part in read_root(path)]
    # Lists come first, since they say what is inactive.
    for path, part in sorted(parts, key=lambda item: item[1].tag not in _LISTS):
        with reading(path):
            if part.tag in _READERS:
                left = _READERS[part.tag](part, found)
            else:
                left = [] if part.tag in _REMARKS else [f"{title(part)} is not read"]
        found.unread += [f"{path.name}: {remark}." for remark in dict.fromkeys(left)]
    return found


def _read_list(part: Element, found: Xmcda) -> list[str]:
    tag, listed = (
        ("criterion", found.criteria)
        if part.tag == "criteria"
        else ("alternative", found.alternatives)
    )
    left = []
    for item in part.findall(tag):
        if not (name := item.get("id", "").strip()):
            raise InputError(f"a <{tag}> has no id.")
        if item.findtext("active", "").strip().lower() in ("false", "0"):
            found.inactive.setdefault(tag, set()).add(name)
            continue
        listed.append(name)
        if item.get("name"):
            found.names[name] = item.attrib["name"]
        direction = item.findtext("scale/*/preferenceDirection", "").strip().lower()
        if direction not in ("", "min", "max"):
            raise InputError(
                f"{quoted(name)} has the direction {quoted(direction)}, not min or max."
            )
        if levels := item.findall("scale/qualitative/rankedLabel"):
            levels.sort(key=lambda level: number_of(level.find("rank")), reverse=direction == "min")
            found.ordinal[name] = [text_at(level, "label") for level in levels]
            if not direction:
                left.append(
                    f"{quoted(name)} has no direction, so its highest rank is taken as best"
                )
        elif direction == "min":
            found.minimize.append(name)
        left += [
            f"<{other}> of a {tag} is not read"
            for other in ("thresholds", "criterionFunction", "criterionValue")
            if item.find(other) is not None
        ]
    listed[:] = dict.fromkeys(listed)
    return left


def _read_performances(part: Element, found: Xmcda) -> list[str]:
    if found.table is not None:
        raise InputError("there is a second <performanceTable>. Name the files to read, with one.")
    rows: dict[str, dict[str, float | str]] = {}
    for row in part.findall("alternativePerformances"):
        alternative = text_at(row, "alternativeID")
        cells = rows.setdefault(alternative, {})
        for cell in row.findall("performance"):
            criterion = text_at(cell, "criterionID")
            try:
                if criterion in cells:
                    raise InputError("there are two values.")
                cells[criterion] = value_of(cell.find("value"))
            except InputError as error:
                raise InputError(f"{quoted(alternative)} on {quoted(criterion)}: {error}") from None
    criteria = list(dict.fromkeys(criterion for cells in rows.values() for criterion in cells))
    left: list[str] = []
    alternatives = _in_use(list(rows), found.alternatives, "alternative", found, left)
    criteria = _in_use(criteria, found.criteria, "criterion", found, left)
    check_size(len(alternatives), len(criteria), "The <performanceTable>", MAX_SHEET_CELLS)
    columns = {c: [rows[a].get(c, math.nan) for a in alternatives] for c in criteria}
    for criterion, column in columns.items():
        labelled = [isinstance(cell, str) for cell in column]
        if any(labelled) and not all(isinstance(cell, str) or cell != cell for cell in column):
            place = labelled.index(True)
            raise InputError(
                f"{quoted(alternatives[place])} on {quoted(criterion)}: {quoted(column[place])} is "
                "not a number, though other values of the criterion are."
            )
    found.table = pd.DataFrame(columns, index=pd.Index(alternatives, name="alternative"))
    return left


def _in_use(
    present: list[str], listed: list[str], tag: str, found: Xmcda, left: list[str]
) -> list[str]:
    """The table's ids that are active. As in XMCDA's own tools, a list of them selects."""
    inactive, wanted = found.inactive.get(tag, set()), set(listed or present)
    if absent := wanted.difference(present):
        raise InputError(f"the {tag} {quoted(min(absent))} is not in the <performanceTable>.")
    if extra := set(present) - wanted - inactive:
        left.append(f"ids in no <{tag}> are left out: {len(extra)}, such as {quoted(min(extra))}")
    return [name for name in present if name in wanted and name not in inactive]


def _read_preferences(part: Element, found: Xmcda) -> list[str]:
    relation = relation_of(part)
    if relation is None:
        return [f"{title(part)} is not read, as it is not known to hold preferences"]
    left = []
    for pair in part.findall("pairs/pair"):
        first, second = (text_at(pair, f"{end}/alternativeID") for end in ("initial", "terminal"))
        if not found.inactive.get("alternative", set()).isdisjoint((first, second)):
            left.append("comparisons of inactive alternatives are left out")
            continue
        if relation == "<":
            first, second = second, first
        value = pair.find("value")
        if value is not None and _is_false(value, part):
            continue
        (found.indifferent if relation == "=" else found.prefer).append((first, second))
        if value is not None and value.find("boolean") is None:
            found.thresholds[first, second] = number_of(value)
    return left


def _is_false(value: Element, part: Element) -> bool:
    """A relation lists every pair, with 0 or false for those that are not in it."""
    if value.find("boolean") is not None:
        return text_at(value, "boolean").lower() in ("false", "0")
    return "constraint" not in concept(part) and number_of(value) == 0


def _read_ranking(part: Element, found: Xmcda) -> list[str]:
    if "rank" not in concept(part):
        return [f"{title(part)} is not read, as it is not named as ranks"]
    if found.ranking:
        raise InputError("there is a second ranking. Name the files to read, with one.")
    for item in part.findall("alternativeValue"):
        name = text_at(item, "alternativeID")
        if name in found.ranking:
            raise InputError(f"{quoted(name)} has two ranks.")
        if name not in found.inactive.get("alternative", ()):
            found.ranking[name] = number_of(item.find(".//value"))
    return []


def _read_criteria_comparisons(part: Element, found: Xmcda) -> list[str]:
    relation = relation_of(part)
    if relation is None:
        return [f"{title(part)} is not read, as it is not known to hold a preorder"]
    left: list[str] = []
    for pair in part.findall("pairs/pair"):
        first, second = (_criteria(pair.find(end), found, left) for end in ("initial", "terminal"))
        if relation == "<":
            first, second = second, first
        value = pair.find("value")
        rest = (0.0 if value is None else number_of(value), relation == "=")
        if len(first) == len(second) == 1:
            found.shapley_preorder.append(Comparison(first[0], second[0], *rest))
        elif len(first) == len(second) == 2:
            found.interaction_preorder.append(Comparison(first, second, *rest))
        elif first and second:
            left.append("comparisons of other sets than single criteria or pairs are not read")
    return left


def _read_criteria_values(part: Element, found: Xmcda) -> list[str]:
    said = concept(part)
    left: list[str] = []
    for item in part.findall("criterionValue"):
        members, value = _criteria(item, found, left), item.find(".//value")
        bounds = item.find(".//interval")
        if not members:
            continue
        if bounds is not None and len(members) <= 2:
            ends = (number_of(bounds.find(end)) for end in ("lowerBound", "upperBound"))
            if len(members) == 1:
                found.shapley_intervals.append(Interval(members[0], *ends))
            else:
                found.interaction_intervals.append(Interval(members, *ends))
        elif any(word in said for word in ("mobius", "moebius", "möbius")):
            if frozenset(members) in found.capacity:
                raise InputError(f"the set {quoted(members)} has two Möbius masses.")
            found.capacity[frozenset(members)] = number_of(value)
        elif "shapley" in said and len(members) == 1:
            found.shapley[members[0]] = number_of(value)
        else:
            left.append(f"{title(part)} is not read")
    return left


def _read_parameters(part: Element, found: Xmcda) -> list[str]:
    left = []
    for parameter in part.iter("parameter"):
        name = parameter.get("name") or parameter.get("id") or ""
        if name_key(name) == "kadditivity":
            order = number_of(parameter.find("value"))
            if order < 1 or not order.is_integer():
                raise InputError(f"kAdditivity is {order:g}, not a whole number from 1.")
            found.k_additivity = int(order)
            continue
        try:
            found.parameters[name] = value_of(parameter.find("value"))
        except InputError:
            left.append(f"the parameter {quoted(name)} is not read")
    return left


def _criteria(element: Element | None, found: Xmcda, left: list[str]) -> tuple[str, ...]:
    """The criteria that an element names, or none if one of them is inactive."""
    named = [] if element is None else element.findall(".//criterionID")
    members = tuple((item.text or "").strip() for item in named)
    if not members:
        left.append("an entry without a <criterionID> is not read")
    elif not found.inactive.get("criterion", set()).isdisjoint(members):
        left.append("entries about inactive criteria are left out")
        return ()
    return members


_LISTS = ("alternatives", "criteria")
_REMARKS = ("projectReference", "methodMessages", "description")
#: Each adds one part to what is found, and returns remarks on what it left out.
_READERS = {
    **dict.fromkeys(_LISTS, _read_list),
    "performanceTable": _read_performances,
    "alternativesComparisons": _read_preferences,
    "alternativesValues": _read_ranking,
    "criteriaComparisons": _read_criteria_comparisons,
    "criteriaValues": _read_criteria_values,
    "methodParameters": _read_parameters,
}
