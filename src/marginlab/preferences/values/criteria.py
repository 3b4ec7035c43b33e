"""A decision table as numbers: checked, turned so that higher is better, and scaled."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError
from marginlab.files import match_keys, match_names, name_key
from marginlab.solving import Indices, Vector
from marginlab_models import as_positive

from ..arguments import as_labels, as_names, known_names

MAX_CRITERIA = 2_000
MAX_SCORES = 200_000_000
MAX_NOMINAL_LEVELS = 1_000


@dataclass(frozen=True)
class Criteria:
    """How each column of a table becomes a value: (score − origin) / unit, with higher better.

    A minimised criterion has a negative unit. An ordinal one's value is its level, 0 the worst.
    Nothing is known to be better on a free or a nominal one.
    """

    names: list[Hashable]
    minimized: list[Hashable]
    #: The levels of each ordinal criterion, worst first, and those of each nominal one.
    levels: dict[Hashable, list[Hashable]]
    #: The worst score among the actions that statements name, and the signed divisor.
    origin: Vector
    unit: Vector
    #: The best value among those actions: 1 under ``scale="range"``.
    top: Vector
    #: False under ``scale="none"``.
    rescaled: bool = True
    free: tuple[Hashable, ...] = ()
    nominal: tuple[Hashable, ...] = ()

    @classmethod
    def of(
        cls, table: pd.DataFrame, minimize: Any, ordinal: Any, free: Any = (), nominal: Any = ()
    ) -> Self:
        """The criteria of a table, not scaled yet."""
        names = table.columns.tolist()
        if not names or not len(table):
            raise InputError(
                "The table needs a row for each action and a column for each criterion."
            )
        if len(names) > MAX_CRITERIA or len(table) * len(names) > MAX_SCORES:
            raise LimitError(
                f"The table has {len(table):,} actions and {len(names):,} criteria. The limits are "
                f"{MAX_CRITERIA:,} criteria and {MAX_SCORES:,} scores. Is it transposed?"
            )
        check_unique(table.columns, "criteria")
        minimized = known_names(minimize, names, "criterion")
        if not isinstance(ordinal, Mapping | None):
            raise InputError('ordinal must give each criterion its levels: {"size": ["S", "M"]}.')
        given = match_keys(ordinal or {}, names, "criterion")
        levels = {name: as_names(order) for name, order in given.items()}
        for name, order in levels.items():
            if len(order) < 2 or len(set(map(name_key, order))) < len(order):
                raise InputError(f"{name!r} needs two or more different levels, not {order}.")
            if name in minimized:
                raise InputError(
                    f"{name!r} is ordinal: list its levels worst first, and do not minimize it."
                )
        free, nominal = (known_names(given, names, "criterion") for given in (free, nominal))
        # Directions that the table's file states give way to what the user says.
        open_ = set(names).difference(minimized, levels, free, nominal)
        minimized += [name for name in table.attrs.get("minimize", ()) if name in open_]
        sign = np.array([-1.0 if name in minimized else 1.0 for name in names])
        criteria = cls(names, minimized, levels, np.zeros(len(names)), sign, np.ones(len(names)))
        return criteria._with_undirected(table, free, nominal) if free or nominal else criteria

    def _with_undirected(self, table: pd.DataFrame, free: Any, nominal: Any) -> Self:
        kinds = dict.fromkeys(self.minimized, "minimised") | dict.fromkeys(self.levels, "ordinal")
        for kind, given in (("free", free), ("nominal", nominal)):
            for name in given:
                if kinds.setdefault(name, kind) != kind:
                    raise InputError(f"{name!r} cannot be both {kinds[name]} and {kind}.")
        free, nominal = (tuple(n for n in kinds if kinds[n] == k) for k in ("free", "nominal"))
        levels = {name: as_labels(table[name])[1].tolist() for name in nominal}
        for name, found in levels.items():
            if len(found) > MAX_NOMINAL_LEVELS or len(found) * len(table) > MAX_SCORES:
                raise LimitError(
                    f"{name!r} has {len(found):,} levels, past the limit of {MAX_NOMINAL_LEVELS:,} "
                    f"levels or {MAX_SCORES:,} levels × actions. If it only names rows, ignore it."
                )
            keys = pd.Index([name_key(level).rstrip(".,;: ") for level in found])
            if not keys.is_unique:
                alike = [found[k] for k in np.flatnonzero(keys == keys[keys.duplicated()][0])]
                raise InputError(
                    f"{name!r} has the levels {alike[0]!r} and {alike[1]!r}. If they are one, "
                    "spell them alike; if not, give one another name."
                )
        return replace(self, levels=self.levels | levels, free=free, nominal=nominal)

    @property
    def undirected(self) -> list[int]:
        """The positions of the free and the nominal criteria."""
        return [self.names.index(name) for name in (*self.free, *self.nominal)]

    def require_directions(self, who: str, nominal: bool = True) -> None:
        """Refuse free criteria and, unless told otherwise, nominal ones."""
        if names := [*self.free, *(self.nominal if nominal else ())]:
            kind = "free" if self.free else "nominal"
            raise InputError(
                f"{who} needs to know what is better on each criterion, and {names[0]!r} is "
                f"{kind}. Give it a direction, or leave it out."
            )

    def with_gaps_filled(
        self, table: pd.DataFrame, upper: Any, known: Vector | None = None
    ) -> tuple[pd.DataFrame, Any]:
        """Lower and upper ends, between which a missing score spans the ``known`` scores' range.

        By default those are the table's own.
        """
        low, high = self.interval_scores(table, upper, gaps=True)
        if not np.isnan(low).any() and not np.isnan(high).any():
            return table, upper
        known = np.vstack([low, high]) if known is None else known
        if (empty := np.isnan(known).all(axis=0)).any():
            raise InputError(
                f"The score of {_cell(table, 0, self.names[empty.argmax()])} is missing."
            )
        ends = []
        for scores, extreme in ((low, np.fmin), (high, np.fmax)):
            filled = np.where(np.isnan(scores), extreme.reduce(known), scores)
            ends.append(pd.DataFrame(filled, table.index, self.names))
            for name, levels in self.levels.items():
                ends[-1][name] = ends[-1][name].map(dict(enumerate(levels)))
        return ends[0], ends[1]

    def scores(self, table: pd.DataFrame, gaps: bool = False) -> Vector:
        """A new array of the table's numbers in criteria order, with levels as 0, 1, 2, …"""
        if (columns := table.columns.tolist()) != self.names:
            check_unique(table.columns, "criteria")
            table = table[match_names(self.names, columns, "criterion")]
        is_plain = not self.levels and (cells := table.to_numpy()).dtype.kind in "fiub"
        scores = np.array(cells, dtype=float) if is_plain else self._mixed_scores(table)
        # The sum is the quick test, but it can also overflow.
        if np.isfinite(scores.sum()):
            return scores
        wrong = np.isinf(scores) if gaps else ~np.isfinite(scores)
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            fault = "missing" if np.isnan(scores[i, j]) else "infinite"
            if fault == "missing" and j not in self.undirected:
                fault += '. With missing="range" (--missing range) it spans its column\'s range'
            raise InputError(f"The score of {_cell(table, i, self.names[j])} is {fault}.")
        return scores

    def _mixed_scores(self, table: pd.DataFrame) -> Vector:
        scores = np.empty(table.shape, order="F")
        small = table.to_numpy(dtype=object) if scores.size < 2000 else None
        for j, name in enumerate(self.names):
            cells = table.iloc[:, j].to_numpy() if small is None else small[:, j]
            if name in self.levels:
                scores[:, j] = self._level_codes(table, name, cells)
                continue
            try:
                scores[:, j] = cells if cells.dtype.kind not in "mM" else np.array(cells, str)
            except (TypeError, ValueError):
                scores[:, j] = [_number(table, i, name, cell) for i, cell in enumerate(cells)]
        return scores

    def _level_codes(self, table: pd.DataFrame, name: Hashable, cells: Any) -> Vector:
        code = {name_key(level): k for k, level in enumerate(self.levels[name])}
        listed = list(cells)
        found = {c: np.nan if pd.isna(c) else code.get(name_key(c), -1) for c in set(listed)}
        codes = np.fromiter(map(found.__getitem__, listed), float, len(listed))
        if (codes < 0).any():
            i = int((codes < 0).argmax())
            raise InputError(
                f"{_cell(table, i, name)} is {cells[i]!r}, which is not one of its levels: "
                f"{', '.join(map(str, self.levels[name]))}."
            )
        return codes

    def fitted(self, lower: Vector, upper: Vector, rows: Indices | slice, scale: Any) -> Self:
        """With ranges over the actions in ``rows``, so that the others change nothing."""
        rescaled = True
        low, high = lower[rows].min(axis=0), upper[rows].max(axis=0)
        span = _span(low, high)
        size = span.copy()
        if not size.all():
            size = np.where(size > 0, size, _span(lower.min(axis=0), upper.max(axis=0)))
            size[size == 0] = 1.0
        if isinstance(scale, Mapping | pd.Series):
            for name, unit in match_keys(scale, self.names, "criterion").items():
                if name in self.levels:
                    raise InputError(f"{name!r} is ordinal or nominal, so it has no scale.")
                size[self.names.index(name)] = as_positive(unit, f"The scale of {name!r}")
        elif scale is None or name_key(scale) == "none":
            size[:], rescaled = 1.0, False
        elif name_key(scale) != "range":
            raise InputError(
                f'scale must be "range", "none" or a number by criterion, not {scale!r}.'
            )
        origin, top = np.where(self.unit < 0, high, low), span / size
        for name, levels in self.levels.items():
            j = self.names.index(name)
            origin[j], size[j], top[j] = 0.0, 1.0, len(levels) - 1
        return replace(
            self, origin=origin, unit=np.sign(self.unit) * size, top=top, rescaled=rescaled
        )

    def values(self, lower: Vector, upper: Vector) -> tuple[Vector, Vector]:
        """The worst and the best value of each score, made in place."""
        for scores in (lower,) if upper is lower else (lower, upper):
            scores -= self.origin
            scores /= self.unit
        if upper is not lower:
            swapped = self.unit < 0
            lower[:, swapped], upper[:, swapped] = upper[:, swapped], lower[:, swapped]
        return lower, upper

    def interval_scores(
        self, table: pd.DataFrame, upper: Any, gaps: bool = False
    ) -> tuple[Vector, Vector]:
        """Both ends of every score. Without ``upper`` they are one and the same array."""
        lower = self.scores(table, gaps)
        if upper is None:
            return lower, lower
        upper = as_table(upper)
        check_unique(upper.index, "actions of the upper ends")
        # Columns that `upper` leaves out are known exactly.
        ends = table.copy()
        rows = positions(table.index, upper.index, "action (in the upper ends)")
        for name, column in match_keys(upper, ends.columns, "criterion").items():
            ends[name] = column.to_numpy()[rows]
        high = self.scores(ends, gaps)
        for j in () if gaps else self.undirected:
            if (wide := lower[:, j] != high[:, j]).any():
                raise InputError(
                    f"The score of {_cell(table, wide.argmax(), self.names[j])} must be known "
                    "exactly, as a free or nominal criterion has no worst case."
                )
        if (lower > high).any():
            i, j = np.argwhere(lower > high)[0]
            raise InputError(
                f"The interval of {_cell(table, i, self.names[j])} is reversed: its lower end "
                f"{lower[i, j]:g} is above its upper end {high[i, j]:g}."
            )
        return lower, high


def as_table(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    try:
        return pd.DataFrame(table)
    except (TypeError, ValueError):
        raise InputError(
            f"Expected a DataFrame with a row for each action, not {type(table).__name__}. "
            "ml.read_table reads one from a file."
        ) from None


def check_unique(names: pd.Index, what: str) -> None:
    if not names.is_unique:
        raise InputError(f"Two {what} are named {names[names.duplicated()].tolist()[0]!r}.")


def positions(
    labels: Sequence[Any] | np.ndarray, actions: pd.Index, what: str = "action"
) -> Indices:
    """Each label's row in the table."""
    if len(actions) < 200 and len(labels) < 500:  # pandas takes longer to start than this to finish
        row = {name: i for i, name in enumerate(actions.tolist())}
        return np.array([row[name] for name in match_names(labels, row, what)], dtype=np.intp)
    rows = actions.get_indexer(labels)
    if rows.min(initial=0) < 0:
        unknown = np.flatnonzero(rows < 0)
        rows[unknown] = actions.get_indexer(match_names(pd.Index(labels)[unknown], actions, what))
    return rows


def _span(low: Vector, high: Vector) -> Vector:
    """high − low, or 0 where that is only rounding, as between 0.1 + 0.2 and 0.3."""
    return np.where(high - low > 2e-15 * np.abs(high), high - low, 0.0)


def _cell(table: pd.DataFrame, row: int, name: Hashable) -> str:
    return f"{table.index[[row]].tolist()[0]!r} on {name!r}"


def _number(table: pd.DataFrame, row: int, name: Hashable, cell: Any) -> float:
    try:
        return np.nan if pd.isna(cell) else float(cell)
    except (TypeError, ValueError):
        raise InputError(
            f"The score of {_cell(table, row, name)} is {cell!r}, not a number. If {name!r} has "
            "levels, list them worst first with `ordinal`, or call it `nominal` if they have no "
            "order; if it is no criterion, leave it out."
        ) from None
