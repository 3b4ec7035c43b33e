"""What the headings of pairs or of orders say about their columns: which is the better action."""

import re
from collections.abc import Hashable, Iterable
from typing import Any

from marginlab.errors import InputError
from marginlab.files import match_names, name_key, quoted

RESPONDENT_HEADINGS = {"respondent", "person", "member", "judge", "expert", "voter", "user", "who"}
_WEIGHT_HEADINGS = {"weight", "count", "times", "frequency", "votes"}
_BETTER = re.compile(
    r"better|best|more|most|win(ner|ning|s)?|won|pr[eé]f[eé]r\w*|chosen|choice|selected|picked"
    r"|accepted|liked|favou?r\w*|superior|stronger|good|domin(ant|ates|ating)|beats|outranks"
    r"|besser\w*|gewinner|sieger|meilleure?|gagnante?|mejor|ganadora?|melhor|migliore|καλυτερ\w*"
)
_WORSE = re.compile(
    r"worse|worst|los(er|ing|es?|t)|rejected|declined|inferior|weaker|bad|dominated|beaten|defeated"
    r"|outranked|(dis|un|non|not)(preferred|liked|chosen|selected|favou?red)"
    r"|schlechter\w*|verlierer|pire|perdante?|peor|perdedora?|pior|peggiore|χειροτερ\w*"
)
_NEGATIONS = {"less", "least", "not", "non", "nicht", "weniger", "moins", "menos", "meno"}
#: A second heading that ends so is about the first column: "car, worse than".
_RELATIONS = {"than", "to", "over", "by", "beats", "dominates", "outranks"}
#: Words that only tell the two columns apart, each with its place.
_PLACES = re.compile(r"\b(first|second|left|right|from|to|source|target|initial|terminal|\d+|\w)\b")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth".split()  # noqa: SIM905


def pair_columns(headings: Iterable[Any], respondent: Any = None, weight: Any = None) -> list[Any]:
    """Which headings of a table of pairs are its respondent's and its weight's, or None."""
    headings, found = list(headings), []
    for named, usual in ((respondent, RESPONDENT_HEADINGS), (weight, _WEIGHT_HEADINGS)):
        if named is not None:
            found += match_names([named], headings, "column of the pairs")
        else:
            alike = [h for h in headings if name_key(h) in usual and h not in (respondent, weight)]
            found.append(alike[0] if len(alike) == 1 and len(headings) > 2 else None)
    return found


def better_side(headings: Iterable[Hashable]) -> int:
    """−1 if the first of two headings is said to be the better action, +1 the second, or 0."""
    first, second = (words_of(str(heading)) for heading in headings)
    one, other = _side(first), _side(second)
    if second and second[-1] in _RELATIONS:
        other = -other
    return (one < other) - (one > other)


def is_worse_first(headings: list[str], source: object) -> bool:
    """Headings that only count the columns, such as "a, b", leave the better action first."""
    if side := better_side(headings):
        return side > 0
    words = list(map(words_of, headings))
    stems = {_PLACES.sub("", " ".join(own)).strip() for own in words}
    if _side(words[0]) or len(stems) > 1:
        raise InputError(
            f"{source}: the first row, {headings[0]!r} and {headings[1]!r}, names no action, and "
            "does not say which column is the better one. Write better,worse or worse,better."
        )
    return False


def places_of(headings: list[Hashable]) -> list[int]:
    """Each column's place in an order, from 1, by headings such as "rank 2", "first" or "worst"."""
    places = []
    for words in (words_of(str(heading)) for heading in headings):
        counted = [int(word) for word in words if word.isdecimal()]
        counted += [_ORDINALS.index(word) + 1 for word in words if word in _ORDINALS]
        side = -1 if "last" in words else _side(words)
        if counted:  # "worst 1" and "second last" count from the end
            places.append(counted[-1] if side >= 0 else len(headings) + 1 - counted[-1])
        else:
            places.append({1: 1, -1: len(headings)}.get(side, -1))
    if -1 in places or len(set(places)) < len(places):
        raise InputError(
            "A row of the rankings lists one person's actions, so the headings must give their "
            f"places, as 1, 2, 3 or first, second, third do. They are {quoted(headings)}."
        )
    return [sorted(places).index(place) + 1 for place in places]


def words_of(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.findall(r"[^\W\d_]+|\d+", name_key(spaced))


def _side(words: list[str]) -> int:
    """+1 for the better action, −1 for the worse one, and 0 if the words do not tell."""
    side = -1 if any(map(_WORSE.fullmatch, words)) else int(any(map(_BETTER.fullmatch, words)))
    return -(side or 1) if _NEGATIONS.intersection(words) else side
