"""What the headings of a file of pairs say about which column holds the better action."""

import re

from marginlab.errors import InputError
from marginlab.files import name_key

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


def is_worse_first(headings: list[str], source: object) -> bool:
    """Headings that only count the columns, such as "a, b", leave the better action first."""
    first, second = map(words_of, headings)
    one, other = _side(first), _side(second)
    if second and second[-1] in _RELATIONS:
        other = -other
    if one != other:
        return one < other
    stems = {_PLACES.sub("", " ".join(words)).strip() for words in (first, second)}
    if one or len(stems) > 1:
        raise InputError(
            f"{source}: the first row, {headings[0]!r} and {headings[1]!r}, names no action, and "
            "does not say which column is the better one. Write better,worse or worse,better."
        )
    return False


def words_of(heading: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading)
    return re.findall(r"[^\W\d_]+|\d+", name_key(spaced))


def _side(words: list[str]) -> int:
    """+1 for the better action, −1 for the worse one, and 0 if the words do not tell."""
    side = -1 if any(map(_WORSE.fullmatch, words)) else int(any(map(_BETTER.fullmatch, words)))
    return -(side or 1) if _NEGATIONS.intersection(words) else side
