"""Relations between alternatives or between criteria: lists of pairs, and matrices."""

from typing import NamedTuple
from xml.etree.ElementTree import Element

from marginlab.files.xmcda.content import Comparison, Xmcda
from marginlab.files.xmcda.elements import (
    Unread,
    concept,
    entries,
    number_of,
    text_at,
    value_of,
    values_in,
    words_in,
)

#: Words for Shapley values and interactions, and for what may be stated about them.
ABOUT_WEIGHTS = {
    "shapley",
    "importance",
    "weight",
    "interaction",
    "interval",
    "bound",
    "constraint",
}

#: The words of each relation of a pair's first member to its second.
_RELATIONS = {
    ">": [{"gt"}, {"gtr"}, {"greater"}, {">"}, {"preference"}, {"preferred"}, {"order"}],
    ">=": [{"geq"}, {">="}, {"weak", "preference"}, {"preorder"}, {"pre", "order"}],
    "<": [{"lt"}, {"less"}, {"<"}],
    "<=": [{"leq"}, {"<="}],
    "=": [{"eq"}, {"equal"}, {"="}, {"indif"}, {"indifference"}, {"indifferent"}],
}
_STRUCTURE = {"comparisonType", "valuation", "pairs", "row"}


class _Pair(NamedTuple):
    first: Element
    second: Element
    threshold: float


def read_preferences(part: Element, found: Xmcda) -> None:
    relation, pairs = _read(part, {"constraint"})
    said = []
    for *ends, threshold in pairs:
        if any(end.find("alternativeID") is None for end in ends):
            found.unread.append("comparisons of sets of alternatives are not read")
            continue
        first, second = (text_at(end, "alternativeID") for end in ends)
        if not found.inactive.get("alternative", set()).isdisjoint((first, second)):
            found.unread.append("comparisons of inactive alternatives are left out")
        elif threshold < 0 or (threshold and relation == "="):
            found.unread.append("comparisons with a tolerance are not read")
        elif first != second or relation == ">":
            said.append(((first, second), threshold))

    # A weak relation that holds both ways is an indifference, and otherwise a preference.
    weak = set() if relation == ">" else {pair for pair, threshold in said if not threshold}
    for pair, threshold in said:
        if pair in weak and pair[::-1] in weak:
            if pair < pair[::-1]:
                found.indifferent.append(pair)
        else:
            (found.indifferent if relation == "=" else found.prefer).append(pair)
        if threshold:
            found.thresholds[pair] = threshold


def read_criteria_comparisons(part: Element, found: Xmcda) -> None:
    relation, pairs = _read(part, ABOUT_WEIGHTS)
    for *ends, threshold in pairs:
        first, second = (criteria_in(end, found) for end in ends)
        rest = (threshold, relation == "=")
        if first == second:
            continue
        if threshold and relation == "=":
            found.unread.append("comparisons with a tolerance are not read")
        elif len(first) == len(second) == 1:
            found.shapley_preorder.append(Comparison(first[0], second[0], *rest))
        elif len(first) == len(second) == 2 and "weight" not in words_in(concept(part)):
            found.interaction_preorder.append(Comparison(first, second, *rest))
        elif first and second:
            found.unread.append(
                "comparisons of other sets than single criteria or pairs are not read"
            )


def criteria_in(element: Element, found: Xmcda) -> tuple[str, ...]:
    """The criteria that an element names, or none if one of them is inactive."""
    named = (e for child in element if child.tag != "column" for e in child.iter("criterionID"))
    members = tuple((item.text or "").strip() for item in named)
    if not members:
        found.unread.append("an entry without a <criterionID> is not read")
    elif not found.inactive.get("criterion", set()).isdisjoint(members):
        found.unread.append("entries about inactive criteria are left out")
        return ()
    return members


def _read(part: Element, subjects: set[str]) -> tuple[str, list[_Pair]]:
    """The relation, turned to ">", ">=" or "=", and the pairs for which it holds."""
    if other := next((e.tag for e in entries(part) if e.tag not in _STRUCTURE), None):
        raise Unread(f"it holds only for one <{other}>")
    cells = [
        (row, column, column) for row in part.findall("row") for column in row.findall("column")
    ]
    for pair in part.findall("pairs/pair"):
        first, second = pair.find("initial"), pair.find("terminal")
        if first is None or second is None:
            raise Unread("a pair lacks an end")
        cells.append((first, second, pair))

    words, stated = words_in(concept(part)), words_in(part.findtext("comparisonType", ""))
    # A bare list of pairs is an order, but a bare matrix may hold anything.
    bare = not (stated or words or part.tag.endswith("Matrix"))
    relation = ">" if bare else _relation(stated or words - subjects)
    # The type does not say what is compared, so the concept must not speak against it.
    about = words_in(part.get("mcdaConcept", "")) - subjects
    if relation is None or (about and _relation(about) is None):
        raise Unread("it is not known to hold preferences")
    has_thresholds = "constraint" in words or (subjects is ABOUT_WEIGHTS and not words)
    pairs = []
    for first, second, cell in cells:
        if (threshold := _threshold(cell, part, has_thresholds)) is not None:
            ends = (second, first) if "<" in relation else (first, second)
            pairs.append(_Pair(*ends, threshold))
    return relation.replace("<", ">"), pairs


def _relation(words: set[str]) -> str | None:
    return next(
        (sign for sign, names in _RELATIONS.items() if words - {"strict", "strong"} in names), None
    )


def _threshold(cell: Element, part: Element, has_thresholds: bool) -> float | None:
    """By how much the pair holds, or None if its value says that it does not."""
    if not (values := values_in(cell)):
        return 0.0
    kinds = [e.tag for value in values for e in entries(value)]
    if kinds == ["NA"]:
        return None
    if kinds == ["boolean"]:
        return 0.0 if str(value_of(values[0])).lower() in ("true", "1") else None
    if kinds not in (["integer"], ["real"], ["rational"]):
        raise Unread("its pairs have values that are neither numbers nor true or false")
    number = number_of(values[0])
    if has_thresholds:
        return number
    top, bottom = (part.find(f"valuation//{end}") for end in ("maximum", "minimum"))
    if number == (1 if top is None else number_of(top)):
        return 0.0
    if number in (0, -1 if bottom is None else number_of(bottom)):
        return None
    raise Unread("its pairs hold by degrees")
