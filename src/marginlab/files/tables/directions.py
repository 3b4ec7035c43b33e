"""What a table says about its own criteria: rows or a block of directions, and rows of weights."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.files.names import name_key, quoted
from marginlab.files.numerals import MISSING, is_number, read_numeral
from marginlab.files.tables.cells import Cells, as_text

Row = list[Any]

#: Rows about the criteria are looked for among this many first and last rows.
_EDGE_ROWS = 12
_WORDS = {
    -1: re.compile(
        r"min\.?|minimum|minimi[sz](e|ed|ing|ation)|costs?|loss|negative|non.?benefi(t|cial)"
        r"|(less|lower|smaller) is better|[-−↓]"
    ),
    1: re.compile(
        r"max\.?|maximum|maximi[sz](e|ed|ing|ation)|benefi(ts?|cial)|gain|profit|positive"
        r"|(more|higher|larger) is better|[+↑]"
    ),
}
_ABOUT = r"((criteri(a|on)|preference|optimi[sz]ation)[ _-]?)?({})( of criteri(a|on))?( ?\(.*\))?:?"
_DIRECTIONS = re.compile(
    _ABOUT.format(
        "types?|directions?|senses?|objectives?|goals?|impacts?|signs?|polarity|optimi[sz]ation"
        "|min.?max|max.?min|cost.benefit|benefit.cost|richtung|sens|tipo|typ|κατευθυνση"
    )
)
_WEIGHTS = re.compile(
    _ABOUT.format("weights?|weightage|importance|w_?j|poids|gewichte?|pesos?|βαροσ|βαρη")
)
_OTHERS = re.compile(_ABOUT.format(r"(\w+ )?thresholds?|veto|indifference|units?|function"))


@dataclass
class Stated:
    source: str
    #: For each column that has one, by its place in the file: −1 if less is better, or +1.
    directions: dict[int, int] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)

    def add(self, found: dict[int, int], line: int) -> None:
        if any(self.directions.setdefault(j, sign) != sign for j, sign in found.items()):
            raise self.error(line, "this contradicts an earlier direction.")

    def error(self, line: int, text: str) -> InputError:
        return InputError(f"{self.source}, line {line}: {text}")


def names_weights(label: object) -> bool:
    return bool(_WEIGHTS.fullmatch(name_key(label)))


def _sign(cell: Any, numbers: bool = True) -> int:
    """−1 or +1 for a cell that can be a direction, and 0 for any other."""
    if (number := _number(cell)) == number:
        return int(number) if numbers and abs(number) == 1 else 0
    return next((sign for sign, words in _WORDS.items() if words.fullmatch(name_key(cell))), 0)


def _number(cell: Any) -> float:
    if not isinstance(cell, str):
        return cell
    numeral = read_numeral(cell)
    return np.nan if numeral is None else float(np.fmin(*numeral[:2]))


def _used(row: Row) -> list[Any]:
    return [cell for cell in row if cell != ""]


def _row_of_directions(row: Row, corner: int) -> dict[int, int]:
    """Words speak for themselves. Signs alone might be scores or gaps, so they need a label."""
    label = name_key(row[corner])
    named = bool(_DIRECTIONS.fullmatch(label))
    found = {}
    for j, cell in enumerate(row):
        if j != corner and cell != "":
            found[j] = _sign(cell, numbers=named)
            if not found[j]:
                return {}
    if not named and (len(found) < 2 or all(row[j] in "-−" for j in found)):
        return {}
    if not named and (own := _sign(label, numbers=False)):  # the table has no names
        found[corner] = own
    return found


def header_below(rows: Sequence[Row]) -> int | None:
    """The header's position, if rows above it say which way its columns point."""
    numeric = [j for j, cell in enumerate(rows[-1]) if cell != "" and is_number(cell)]
    for h in range(1, len(rows) - 1) if numeric else ():
        titles = _used(rows[h])
        if any(map(is_number, titles)) or any(rows[h][j].lower() in MISSING for j in numeric):
            continue
        corner = _corner(rows[h:])
        if _row_of_directions(rows[h], corner) or _OTHERS.fullmatch(name_key(rows[h][corner])):
            continue
        keys = set(map(name_key, titles))
        for first, *others in map(_used, rows[:h]):
            if name_key(first) in keys and any(map(_sign, others)) and [first, *others] != titles:
                return h
        # "plan, cost, benefit" is a header itself, so the row needs a label of directions, or none.
        for row in rows[max(h - 2, 0) : h]:
            labelled = not row[corner] or _DIRECTIONS.fullmatch(name_key(row[corner]))
            if labelled and _row_of_directions(row, corner):
                return h
    return None


def _corner(rows: Iterable[Row]) -> int:
    """The first column in use."""
    return min(next(j for j, cell in enumerate(row) if cell != "") for row in rows)


def take_stated(cells: Cells, index: bool | str) -> Stated:
    """Read what stands around the scores, and remove it from among them."""
    stated, header = Stated(cells.source), cells.header or []
    columns = {name_key(as_text(title)): j for j, title in enumerate(header) if title != ""}
    count = len(cells.lines)
    gaps = np.flatnonzero(np.diff(cells.lines) > 1)
    if len(gaps) and count - gaps[-1] <= len(columns) + _EDGE_ROWS:
        below = {cells.lines[k]: cells.row(k) for k in range(gaps[-1] + 1, count)}
        narrow = all(len(_used(row)) < len(columns) for row in below.values())
        if narrow and _read_block(below, columns, stated):
            cells.keep(slice(count := gaps[-1] + 1))

    edge = sorted({*range(count)[:_EDGE_ROWS], *range(count)[-_EDGE_ROWS:]})
    body = {cells.lines[k]: cells.row(k) for k in edge}
    corner = _corner([header, *body.values()])
    if isinstance(index, str):
        corner = columns.get(name_key(index), corner)
    taken = _read_block(cells.above, columns, stated)
    rows = _without(cells.above, taken)
    for line, row in body.items():  # without names, no row has a label
        if index or all(map(_sign, _used(row))):
            rows[line] = row
    taken |= _read_directions(rows, body, corner, stated)
    taken |= _unused_rows(_without(rows, taken), body, corner, stated)
    _refuse_second_table(_without(cells.above, taken), columns, cells)
    _refuse_weights(_without(body, taken), corner, stated)
    if taken & body.keys():
        cells.keep(~np.isin(cells.lines, list(taken)))
    return stated


def _without(rows: dict[int, Row], lines: set[int]) -> dict[int, Row]:
    return {line: row for line, row in rows.items() if line not in lines}


def _read_directions(
    rows: dict[int, Row], body: dict[int, Row], corner: int, stated: Stated
) -> set[int]:
    """The lines of the rows that give each criterion a direction."""
    taken = set()
    for line, row in rows.items():
        found = _row_of_directions(row, corner)
        others = [other for k, other in body.items() if k != line]
        numeric = (
            j for other in others for j, cell in enumerate(other) if cell != "" and is_number(cell)
        )
        # Among levels, "+" and "max" are levels too.
        if found and (scored := set(numeric)) & found.keys():
            if line not in body and not row[corner] and scored - found.keys() - {corner}:
                raise stated.error(  # such as "Costs" across several columns
                    line,
                    "only some columns have a direction. Write min or max above each criterion, "
                    'and "direction" in the first cell.',
                )
            stated.add(found, line)
            taken.add(line)
        elif _may_be_directions(row, others, corner):
            fix = "Write min or max in each cell, or delete the row."
            raise stated.error(line, f"this looks like a row of directions, not an action. {fix}")
    return taken


def _unused_rows(
    rows: dict[int, Row], body: dict[int, Row], corner: int, stated: Stated
) -> set[int]:
    """The lines of the rows that give each criterion a weight or a threshold."""
    taken = set()
    for line, row in rows.items():
        label, values = name_key(row[corner]), _used([*row[:corner], *row[corner + 1 :]])
        if names_weights(label):
            # In a table of results, a criterion may be called "weight".
            total = sum(map(_number, values))
            left = len(values) > 1 and min(abs(total - 1), abs(total / 100 - 1)) < 0.02
            left = left or bool(stated.directions) or line not in body
        else:
            left = bool(stated.directions and _OTHERS.fullmatch(label))
        if left and values:
            stated.remarks.append(f"The row {quoted(row[corner])} is no action, and is not used.")
            taken.add(line)
    return taken


def _refuse_weights(body: dict[int, Row], corner: int, stated: Stated) -> None:
    """A first or last row of fractions that add up to 1, and so stands out among the scores."""
    for line in (min(body), max(body)) if len(body) > 2 else ():
        row = body[line]
        shares = {j: x for j, cell in enumerate(row) if (x := _number(cell)) > 0}
        # Under a name of its own, a row needs more to go by.
        if len(shares) < (2 if corner in shares else 3) or abs(sum(shares.values()) - 1) > 0.011:
            continue
        others = np.array([[_number(r[j]) for j in shares] for k, r in body.items() if k != line])
        is_smaller = (np.abs(others) >= 1).all(axis=0).mean() > 0.5
        # Among fractions, a sum of 1 may be chance, unless the table also states directions.
        is_alone = corner in shares and not (abs(others.sum(axis=1) - 1) < 0.011).any()
        if is_smaller or (is_alone and stated.directions):
            fix = "Delete it or, if it is an action, move it among the others."
            raise stated.error(line, f"this looks like a row of weights, not like an action. {fix}")


def _may_be_directions(row: Row, others: list[Row], corner: int) -> bool:
    """Codes 0 and 1 under a label of directions, or ±1 under any label among large scores."""
    cells = {j: cell for j, cell in enumerate(row) if j != corner and cell != ""}
    if any(_number(cell) not in (-1, 0, 1) for cell in cells.values()):
        return False
    values = {j: _number(cell) for j, cell in cells.items()}
    if _DIRECTIONS.fullmatch(name_key(row[corner])):
        return set(values.values()) in ({0, 1}, {0})
    if _sign(row[corner]):
        values[corner] = _sign(row[corner])
    if min(len(values), len(others)) < 2 or set(values.values()) not in ({1, -1}, {-1}):
        return False
    scores = np.array([[_number(other[j]) for j in values if values[j] < 0] for other in others])
    return not (scores <= 0).any() and bool((scores >= 10).mean() > 0.5)


def _read_block(rows: dict[int, Row], columns: dict[str, int], stated: Stated) -> set[int]:
    """The lines of a list such as "noise, min" and "space, max", or "minimize, noise, price"."""
    taken, entries, heading = set(), {}, None
    for line, row in rows.items():
        first, *others = _used(row)
        named = [columns.get(name_key(as_text(cell))) for cell in (first, *others)]
        if others and named[0] is not None:
            entries[line] = named[0]
        elif others and None not in named[1:] and (sign := _sign(first, numbers=False)):
            stated.add(dict.fromkeys(named[1:], sign), line)  # type: ignore[arg-type]
            taken.add(line)
        elif not entries:
            heading = row
    for place in range(len(next(iter(rows.values()))) if entries else 0):
        cells = {line: rows[line][place] for line in entries if rows[line][place] != ""}
        headed = heading is not None and _DIRECTIONS.fullmatch(name_key(heading[place]))
        signs = {line: _sign(cell) for line, cell in cells.items()}
        is_name = any(cell is _used(rows[line])[0] for line, cell in cells.items())
        # A column of ones could be weights.
        telling = headed or -1 in signs.values() or not all(map(is_number, cells.values()))
        if signs and all(signs.values()) and telling and not is_name:
            for line, row in rows.items():
                if line not in entries.keys() | taken and _sign(row[place]):
                    name = quoted(as_text(_used(row)[0]))
                    raise stated.error(line, f"{name} has a direction, but no column.")
            for line, sign in signs.items():
                stated.add({entries[line]: sign}, line)
            return taken | entries.keys()
    return taken


def _refuse_second_table(above: dict[int, Row], columns: dict[str, int], cells: Cells) -> None:
    """A title has few numbers, and none that belongs to a column."""
    about, numeric = [], []
    for line, (first, *others) in zip(above, map(_used, above.values()), strict=True):
        numbers = sum(map(is_number, others))
        if name_key(as_text(first)) in columns and (numbers or any(map(_sign, others))):
            about.append(line)
        if numbers > 1:
            numeric.append(line)
    if lines := about or (numeric if len(numeric) > 1 else []):
        raise InputError(
            f"{cells.source}, lines {lines[0]} to {lines[-1]}: a second table stands above the "
            f"header ({cells.place(None, 0)}). Delete it or, if it gives directions, write min or "
            "max beside each criterion."
        )
