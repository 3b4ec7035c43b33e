"""A rule's measure in the table's own units, so that a person can work out a prediction."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.encoding import TableEncoding
from .decision_rule import DecisionRule, NoMeasureError

#: Numbers are rounded to this many digits, of a scaled attribute's unit where they have one.
_DIGITS = 4
#: A mass below this share of the largest is a solver's rounding.
_ROUNDING = 1e-7


@dataclass(frozen=True, repr=False)
class Scorecard:
    """Add up ``terms["points"]``, as ``notes`` explain them, and read the class off ``verdict``."""

    terms: pd.DataFrame
    verdict: str
    notes: list[str]

    @classmethod
    def of(cls, rule: DecisionRule, encoding: TableEncoding, sides: list[str]) -> "Scorecard":
        """``sides`` names what lies below, between and above the rule's thresholds."""
        used = rule.measure.sets[_nonzero(rule)].members().any(axis=0)
        used = used.reshape(-1, len(encoding.attributes)).any(axis=0)
        steps = zip(np.atleast_1d(rule.b), sides[1:], strict=True)
        above = "; ".join(f"above {_number(b, 1.0)}, {side}" for b, side in list(steps)[::-1])
        verdict = f"Add up the points. The class is: {above}; otherwise {sides[0]}."
        return cls(terms(rule, encoding), verdict, list(_notes(rule, encoding, used)))

    def __repr__(self) -> str:
        return "\n".join(
            [self.verdict, *(f"  {line}" for line in self.terms["points"]), *self.notes]
        )


def terms(rule: DecisionRule, encoding: TableEncoding) -> pd.DataFrame:
    """A row for each nonzero Möbius mass, the largest first."""
    kept, measure, parts = _nonzero(rule), rule.measure, np.array(_parts(rule, encoding))
    sets, masses = measure.sets[kept], measure.numbers[kept]
    points = [
        f"{mass:.{_DIGITS}g} × ".replace("-", "−")
        + (f"min({', '.join(parts[members])})" if members.sum() > 1 else parts[members][0])
        for mass, members in zip(masses, sets.members(), strict=True)
    ]
    index = pd.Index(list(sets), dtype=object, name="set")
    return pd.DataFrame({"mass": masses, "order": sets.sizes, "points": points}, index)


def _nonzero(rule: DecisionRule) -> np.ndarray:
    if not rule.measure.mobius:
        raise NoMeasureError("The full measure has values, and no list of terms. Give an order.")
    sizes = np.abs(rule.measure.numbers)
    largest_first = np.argsort(-sizes, kind="stable")
    return largest_first[sizes[largest_first] > _ROUNDING * sizes.max()]


def _parts(rule: DecisionRule, encoding: TableEncoding) -> list[str]:
    """Each attribute of the measure as a formula in a column of the table."""
    scaling, n = rule.scaling, len(encoding.attributes)
    raised = scaling.copies(np.zeros((1, n)))[0]
    ways = scaling.copies(np.ones((1, n)))[0] - raised
    names = [f"f({name})" if scaling.curves else name for name in _names(encoding)]
    parts = []
    for k, (way, shift) in enumerate(zip(ways, raised, strict=True)):
        name, divisor = names[k % n], scaling.divisor[k % n] * way
        centre = scaling.centre[k % n] - shift * divisor
        size = _number(abs(centre), divisor)
        if divisor < 0:
            gap = f"({_number(centre, divisor)} − {name})"
        else:
            gap = name if size == "0" else f"({name} {'−' if centre > 0 else '+'} {size})"
        unit = _number(abs(divisor), divisor)
        parts.append(gap if unit == "1" else f"{gap} / {unit}")
    return parts


def _names(encoding: TableEncoding) -> list[str]:
    return [
        f"[{name}]" if name != column.name else name if isinstance(name, str) else f"x{name}"
        for column in encoding.columns
        for name in column.attributes
    ]


def _notes(rule: DecisionRule, encoding: TableEncoding, used: np.ndarray) -> Iterator[str]:
    names, scaling = _names(encoding), rule.scaling
    columns = [(c, k) for c in encoding.columns for k in range(len(c.attributes))]
    shown = [(j, names[j], *columns[j]) for j in np.flatnonzero(used)]
    if flags := [name for _, name, column, _ in shown if column.levels and not column.ordered]:
        yield f"A statement such as {flags[0]} counts 1 if it is true, and otherwise 0."
    for j, name, column, _ in shown:
        if column.ordered and column.levels:
            ranks = ", ".join(f"{level} {k}" for k, level in enumerate(column.levels))
            yield f"{name} counts {ranks}."
        if scaling.curves:
            knots, values = scaling.curves[j]
            unit = np.diff(knots).min() if len(knots) > 1 else 1.0
            pairs = zip(knots, values, strict=True)
            table = ", ".join(
                f"{_number(v, scaling.divisor[j])} at {_number(x, unit)}" for x, v in pairs
            )
            yield f"f({name}) is {table}: linear between these, and flat beyond."
    if encoding.impute and shown:
        fills = ", ".join(f"{name} {column.fill[k]:.6g}" for _, name, column, k in shown)
        yield f"A missing value counts as: {fills}."


def _number(value: float, unit: float) -> str:
    """Rounded at the last digit that matters in this unit."""
    places = _DIGITS - 1 - int(np.floor(np.log10(abs(unit))))
    return f"{round(float(value), places) + 0.0:.15g}".replace("-", "−")
