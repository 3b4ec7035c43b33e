"""Reading XMCDA part by part: lists, scales, the table, values and parameters.

A part is used only if the schema or every word of its name settles what it means.
"""

import math
from collections.abc import Iterable
from xml.etree.ElementTree import Element

import pandas as pd

from marginlab.errors import InputError
from marginlab.files.documents import reading
from marginlab.files.names import quoted
from marginlab.files.source import FilePath
from marginlab.files.tables.cells import MAX_SHEET_CELLS, check_size
from marginlab.files.xmcda.comparisons import (
    ABOUT_WEIGHTS,
    criteria_in,
    read_criteria_comparisons,
    read_preferences,
)
from marginlab.files.xmcda.content import Interval, Xmcda
from marginlab.files.xmcda.elements import (
    Unread,
    concept,
    entries,
    list_files,
    number_of,
    only_value,
    read_root,
    text_at,
    title,
    value_of,
    values_in,
    words_in,
)


def read_xmcda(source: FilePath | Iterable[FilePath]) -> Xmcda:
    """Read a file of XMCDA 2, 3 or 4, a folder of them, or several. Show users ``unread``.

    In a decision problem, the parts are used as follows:

    - The performance table, directions and labels give the scores, ``minimize``, ``ordinal`` and
      ``nominal``. Values named as ranks, from 1, give a ranking. Assignments to one category each
      give grades, once ``grade_levels`` orders the categories.
    - Comparisons or a matrix of preference, indifference, ``geq`` or ``leq`` give the pairs that
      are true or have the top value. ``geq`` both ways is an indifference.
    - A k-additivity gives ``Choquet(k)``, with ``scale="none"`` unless a criterion is minimised or
      ordinal. Constraints on interactions alone give ``Choquet(2)``, and segments ``Piecewise``.
    - Preorders and intervals of Shapley values and interactions give restrictions, thresholds
      included. Without a capacity, those on Shapley values restrict importance.

    Not used: relations that hold by degrees or on one criterion, net flows, a stored capacity,
    constraints on unknown criteria or on an additive model's interactions, and the preferences'
    thresholds, which the widest margin replaces.
    """
    found = Xmcda(files=list_files(source))
    parts = [(path, part) for path in found.files for part in read_root(path)]
    _write_out_sets([part for _, part in parts])
    # Lists come first, since they say what is inactive.
    for path, part in sorted(parts, key=lambda item: item[1].tag not in _LISTS):
        earlier = len(found.unread)
        with reading(path):
            _read_part(part, found)
        remarks = dict.fromkeys(found.unread[earlier:])
        found.unread[earlier:] = [f"{path.name}: {remark}." for remark in remarks]
    return found


def _read_part(part: Element, found: Xmcda) -> None:
    try:
        if part.tag in _READERS:
            _READERS[part.tag](part, found)
        elif part.tag not in _REMARKS:
            found.unread.append(f"{title(part)} is not read")
    except Unread as reason:
        found.unread.append(f"{title(part)} is not read, as {reason}")


def _write_out_sets(parts: list[Element]) -> None:
    """Put the members of a set of criteria wherever its id stands for them."""
    sets = {
        item.get("id"): item.findall("element/criterionID")
        for part in parts
        if part.tag == "criteriaSets"
        for item in part
    }
    for part in parts if sets else ():
        for reference in list(part.iter("criteriaSetID")):
            reference.extend(sets.get((reference.text or "").strip(), []))


def _read_list(part: Element, found: Xmcda) -> None:
    tag = "criterion" if part.tag == "criteria" else "alternative"
    listed = found.criteria if tag == "criterion" else found.alternatives
    for item in part.findall(tag):
        if not (name := item.get("id", "").strip()):
            raise InputError(f"a <{tag}> has no id.")
        if item.findtext("active", "").strip().lower() in ("false", "0"):
            found.inactive.setdefault(tag, set()).add(name)
            continue
        listed.append(name)
        if item.get("name"):
            found.names[name] = item.attrib["name"]
        if (scale := item.find("scale")) is not None:
            _read_scale(name, scale, found)
        found.unread += [
            f"<{other}> of a {tag} is not read"
            for other in ("thresholds", "criterionFunction", "criterionValue")
            if item.find(other) is not None
        ]
    listed[:] = dict.fromkeys(listed)


def _read_scales(part: Element, found: Xmcda) -> None:
    by_id = {scale.get("id"): scale for scale in part.iter("scale")}
    for item in entries(part):
        name = text_at(item, "criterionID")
        scales = item.findall("scales/scale")
        scales += [by_id[e.text] for e in item.findall("scales/scaleID") if e.text in by_id]
        if len(scales) != 1:
            unclear = f"the scales of {quoted(name)} are not read, as there is not just one"
            found.unread.append(unclear)
        elif name not in found.inactive.get("criterion", ()):
            _read_scale(name, scales[0], found)


def _read_scale(name: str, scale: Element, found: Xmcda) -> None:
    direction = scale.findtext("*/preferenceDirection", "").strip().lower()
    if direction not in ("", "min", "max"):
        raise InputError(f"{quoted(name)} has the direction {quoted(direction)}, not min or max.")
    if scale.find("nominal") is not None:
        found.nominal.append(name)
        return
    if scale.find("qualitative") is None:
        if direction == "min" and name not in found.minimize:
            found.minimize.append(name)
        return
    levels = scale.findall("*/rankedLabel") + scale.findall("*/valuedLabels/valuedLabel")
    if not (direction and levels) or scale.find(".//fuzzyNumber") is not None:
        reason = "they lack a direction or ranks"
        found.unread.append(f"the levels of {quoted(name)} are not read, as {reason}")
        return
    ranks = {
        text_at(level, "label"): number_of(level.find("rank" if level.tag[0] == "r" else "value"))
        for level in levels
    }
    found.ordinal[name] = sorted(ranks, key=ranks.__getitem__, reverse=direction == "min")


def _read_performances(part: Element, found: Xmcda) -> None:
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
                cells[criterion] = value_of(only_value(cell))
            except InputError as error:
                raise InputError(f"{quoted(alternative)} on {quoted(criterion)}: {error}") from None
    criteria = list(dict.fromkeys(criterion for cells in rows.values() for criterion in cells))
    alternatives = _in_use(list(rows), found.alternatives, "alternative", found)
    criteria = _in_use(criteria, found.criteria, "criterion", found)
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


def _in_use(present: list[str], listed: list[str], tag: str, found: Xmcda) -> list[str]:
    """The table's ids that are active. As in XMCDA's own tools, a list of them selects."""
    inactive, wanted = found.inactive.get(tag, set()), set(listed or present)
    if absent := wanted.difference(present):
        raise InputError(f"the {tag} {quoted(min(absent))} is not in the <performanceTable>.")
    if extra := set(present) - wanted - inactive:
        which = f"{len(extra)}, such as {quoted(min(extra))}"
        found.unread.append(f"ids in no <{tag}> are left out: {which}")
    return [name for name in present if name in wanted and name not in inactive]


def _number_in(item: Element) -> float | None:
    """The item's value, if that is one plain number."""
    values = values_in(item)
    plain = len(values) == 1 and {e.tag for e in entries(values[0])} <= _NUMBERS
    return number_of(values[0]) if plain else None


def _read_ranking(part: Element, found: Xmcda) -> None:
    words = words_in(concept(part))
    if not (words & {"rank", "ranking"} and words <= {"rank", "ranking", "overall", "final"}):
        raise Unread("it is not named as ranks")
    ranks: dict[str, float] = {}
    for item in entries(part):
        rank = _number_in(item)
        # Tied actions may share the mean of their ranks.
        if rank is None or rank < 1 or rank % 0.5 or item.find("alternativeID") is None:
            raise Unread("its values are not ranks from 1")
        if (name := text_at(item, "alternativeID")) in ranks:
            raise InputError(f"{quoted(name)} has two ranks.")
        if name not in found.inactive.get("alternative", ()):
            ranks[name] = rank
    if found.ranking:
        raise InputError("there is a second ranking. Name the files to read, with one.")
    found.ranking = ranks


def _read_assignments(part: Element, found: Xmcda) -> None:
    for item in entries(part):
        if sorted(child.tag for child in entries(item)) != ["alternativeID", "categoryID"]:
            found.unread.append(
                "assignments of sets, to several categories or by degree are not read"
            )
            continue
        name, category = text_at(item, "alternativeID"), text_at(item, "categoryID")
        active = name not in found.inactive.get("alternative", ())
        if active and found.grades.setdefault(name, category) != category:
            raise InputError(f"{quoted(name)} is assigned to two categories.")


def _read_criteria_values(part: Element, found: Xmcda) -> None:
    words = words_in(concept(part))
    for item in entries(part):
        if not (members := criteria_in(item, found)):
            continue
        number, ends = _number_in(item), _interval_in(item)
        if ends and words <= ABOUT_WEIGHTS and len(members) == 1:
            found.shapley_intervals.append(Interval(members[0], *ends))
        elif ends and words <= ABOUT_WEIGHTS - {"weight"} and len(members) == 2:
            found.interaction_intervals.append(Interval(members, *ends))
        elif number is not None and words & {"mobiu", "moebiu", "möbiu"}:
            if frozenset(members) in found.capacity:
                raise InputError(f"the set {quoted(members)} has two Möbius masses.")
            found.capacity[frozenset(members)] = number
        elif number is not None and "shapley" in words and len(members) == 1:
            found.shapley[members[0]] = number
        elif number is not None and words == {"segment"} and len(members) == 1:
            others = found.segments if isinstance(found.segments, dict) else {}
            found.segments = others | {members[0]: _count(item, concept(part))}
        else:
            found.unread.append(f"{title(part)} is not read")


def _interval_in(item: Element) -> tuple[float, float] | None:
    """The ends of the item's one interval, if shares or interactions can have them."""
    values = values_in(item)
    if len(values) != 1 or (interval := values[0].find("interval")) is None:
        return None
    lower, upper = (interval.find(end) for end in ("lowerBound", "upperBound"))
    ends = (
        -math.inf if lower is None else number_of(lower),
        math.inf if upper is None else number_of(upper),
    )
    return None if any(1 < abs(end) < math.inf for end in ends) else ends


def _read_parameters(part: Element, found: Xmcda) -> None:
    for parameter in entries(part):
        name = parameter.get("name") or parameter.get("id") or ""
        words = words_in(name)
        if words in ({"k", "additivity"}, {"kadditivity"}):
            found.k_additivity = _count(parameter, name)
        elif words == {"segment"}:
            found.segments = found.segments or _count(parameter, name)
        elif parameter.tag == "parameters":  # version 2 may group them
            _read_parameters(parameter, found)
        else:
            try:
                found.parameters[name] = value_of(only_value(parameter))
            except InputError:
                found.unread.append(f"the parameter {quoted(name or parameter.tag)} is not read")


def _count(item: Element, name: str) -> int:
    number = number_of(only_value(item))
    if number < 1 or not number.is_integer():
        raise InputError(f"{name} is {number:g}, not a whole number from 1.")
    return int(number)


_NUMBERS = {"integer", "real", "rational"}
_LISTS = ("alternatives", "criteria")
_REMARKS = (
    *("projectReference", "methodMessages", "programExecutionResult", "description"),
    "criteriaSets",
)
#: Each adds one part to what is found, with remarks on what it left out.
_READERS = {
    **dict.fromkeys(_LISTS, _read_list),
    "criteriaScales": _read_scales,
    "performanceTable": _read_performances,
    **dict.fromkeys(["alternativesComparisons", "alternativesMatrix"], read_preferences),
    "alternativesValues": _read_ranking,
    **dict.fromkeys(["alternativesAffectations", "alternativesAssignments"], _read_assignments),
    **dict.fromkeys(
        ["criteriaComparisons", "criteriaMatrix", "criteriaSetsMatrix"], read_criteria_comparisons
    ),
    **dict.fromkeys(["criteriaValues", "criteriaSetsValues"], _read_criteria_values),
    **dict.fromkeys(["methodParameters", "programParameters"], _read_parameters),
}
