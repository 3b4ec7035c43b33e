"""The text formats in which multi-objective knapsack instances are published."""

import re
from collections.abc import Callable, Iterator
from itertools import chain, islice

import numpy as np

from marginlab import files
from marginlab.errors import InputError
from marginlab.files import quoted

from .knapsack import Knapsack, check_knapsack_size

FORMATS = "mobkp-instances, vOptLib, Zitzler and Thiele, or Kirlik and Sayın"

#: A line of Zitzler and Thiele's files, such as "item 7:" or "weight: +94".
_ENTRY = re.compile(r"(?:(knapsack|item)\s*\d+\s*:?|(capacity|weight|profit)\s*:\s*(\S+))", re.I)


def instance_reader(text: str) -> Callable[[str], Knapsack] | None:
    """The reader of the format that a file starts in; None if it has a header, as a table does."""
    lines = [words for _, words in islice(_lines(text), 6)]
    if re.search(r"^knapsack ?1 ?:?\ncapacity ?:", "\n".join(map(" ".join, lines)), re.I | re.M):
        return _by_knapsack
    if lines and not lines[0][0].isdecimal():  # a title
        lines = lines[1:]
    if len(lines) < 2 or len(lines[0]) > 3 or not all(map(str.isdecimal, lines[0])):
        return None
    if any(words[0].startswith("[") for words in lines):
        return _in_brackets
    counts, below = lines[:2]
    # Next comes one number or, in vOptLib's format, perhaps a whole objective.
    if len(below) == 1 or (len(counts) == 3 and str(len(below)) == counts[0]):
        return _by_item if len(counts) == 2 else _by_objective
    return None


def _by_item(text: str) -> Knapsack:
    """mobkp-instances. Reading stops after the items, so the front that follows is never read."""
    lines = _untitled(text)
    words = _words(lines)
    items, objectives = _counts(words, 2)
    check_knapsack_size(items, objectives, 1)
    capacity = _numbers(words, 1, "the capacity")
    table = [_item(*line, objectives) for line in islice(lines, items)]
    if len(table) < items:
        raise InputError(f"the file ends after {len(table)} of its {items} items.")
    # A count of the front's points may follow, but nothing that looks like another item.
    for number, following in islice(lines, 1):
        if len(following) == objectives + 1:
            raise InputError(f"line {number}: there are more items than the {items} announced.")
    columns = np.array(table).T
    return Knapsack(columns[1:], columns[:1], capacity)


def _by_objective(text: str) -> Knapsack:
    """vOptLib: the counts, each objective's profits, and each row's weights and capacity."""
    words = _words(_untitled(text))
    items, objectives, rows = _counts(words, 3)
    check_knapsack_size(items, objectives, rows)
    profits = [_numbers(words, items, f"objective {k + 1}") for k in range(objectives)]
    loads = np.array([_numbers(words, items + 1, f"constraint {i + 1}") for i in range(rows)])
    _require_end(words)
    return Knapsack(np.array(profits), loads[:, :-1], loads[:, -1])


def _in_brackets(text: str) -> Knapsack:
    """Kirlik and Sayın: objectives, items, the capacity, [[profits], …] and [weights]."""
    head, _, lists = text.partition("[")
    words = _words(_untitled(head + re.sub(r"[][,]", " ", lists)))
    objectives, items = _counts(words, 2)
    check_knapsack_size(items, objectives, 1)
    capacity = _numbers(words, 1, "the capacity")
    for k, listed in enumerate(re.findall(r"([^][]*)\]", re.sub(r"\][\s,]*\]", "]", lists)), 1):
        if (count := len(listed.replace(",", " ").split())) != items:
            raise InputError(f"list {k} has {count} numbers, where there are {items} items.")
    profits = [_numbers(words, items, f"objective {k + 1}") for k in range(objectives)]
    weights = _numbers(words, items, "the weights")
    _require_end(words)
    return Knapsack(np.array(profits), weights, capacity)


def _by_knapsack(text: str) -> Knapsack:
    """Zitzler and Thiele: each "knapsack" is one objective and one capacity row, on all items."""
    found: dict[str, list[list[float]]] = {"capacity": [], "weight": [], "profit": []}
    title = ""
    for number, words in _lines(text):
        entry = _ENTRY.fullmatch(line := " ".join(words))
        if entry and (entry[1] or "").lower() == "knapsack":
            for rows in found.values():
                rows.append([])
        elif not found["capacity"]:
            title += line
        elif entry is None and line.strip("="):
            raise InputError(f"line {number}: {quoted(line)} is no capacity, weight or profit.")
        elif entry and entry[2]:
            (row := found[entry[2].lower()][-1]).append(_number(number, entry[3]))
            check_knapsack_size(len(row), len(found["profit"]), 1)
    sizes = len(found["profit"]), len(found["profit"][0])
    announced = re.search(r"(\d{1,9}) knapsacks?,? (\d{1,9}) items?", title)
    if announced and tuple(map(int, announced.groups())) != sizes:
        raise InputError(f"the title has {announced[0]}, but the file {sizes[0]} and {sizes[1]}.")
    for key, rows in found.items():
        for k, row in enumerate(rows, 1):
            if len(row) != (wanted := 1 if key == "capacity" else max(sizes[1], 1)):
                raise InputError(f"knapsack {k} has {len(row)} lines of {key}, not {wanted}.")
    return Knapsack(np.array(found["profit"]), np.array(found["weight"]), found["capacity"])


def _lines(text: str) -> Iterator[tuple[int, list[str]]]:
    """Each line that holds more than a comment: its number, and its words."""
    for number, line in enumerate(re.finditer(r"[^\n]*\n?", text), 1):
        words = line[0].partition("#")[0].replace(";", " ").split()
        if words := [word for word in (w.strip(",") for w in words) if word]:
            yield number, words


def _untitled(text: str) -> Iterator[tuple[int, list[str]]]:
    lines = _lines(text)
    first = next(lines)
    return chain([first], lines) if first[1][0].isdecimal() else lines


def _words(lines: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, str]]:
    return ((number, word) for number, line in lines for word in line)


def _numbers(words: Iterator[tuple[int, str]], count: int, what: str) -> np.ndarray:
    found = [_number(*entry) for entry in islice(words, count)]
    if len(found) < count:
        raise InputError(f"the file ends in {what}, after {len(found)} of {count} numbers.")
    return np.array(found)


def _counts(words: Iterator[tuple[int, str]], count: int) -> list[int]:
    counts = _numbers(words, count, "the counts")
    if (counts < 1).any() or (counts % 1).any():
        raise InputError("the counts at the top of the file must be whole and above 0.")
    return list(map(int, counts))


def _require_end(words: Iterator[tuple[int, str]]) -> None:
    if extra := next(words, None):
        number, word = extra
        raise InputError(f"line {number}: {quoted(word)} is past the end. Are the counts right?")


def _item(line: int, words: list[str], objectives: int) -> list[float]:
    if len(words) != objectives + 1:
        raise InputError(
            f"line {line} has {len(words)} numbers, where an item has a weight and {objectives} "
            "profits. Are the counts on the first line right?"
        )
    return [_number(line, word) for word in words]


def _number(line: int, word: str) -> float:
    try:
        return float(word) if word.isdecimal() and len(word) < 18 else files.parse_number(word)
    except InputError as error:
        raise InputError(f"line {line}: {error}") from None
