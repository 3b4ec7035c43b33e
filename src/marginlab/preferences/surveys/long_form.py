"""Choice data with a row for each offer, whether it came so, in wide form or as differences."""

import re
from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import match_names, name_key, quoted
from marginlab.solving import Indices, Mask

from ..arguments import as_labels, as_names, known_names
from ..values.criteria import check_unique
from ..values.linear import Linear
from .columns import (
    counts_rows,
)
from .wide_form import WideForm, label_key

_YES = {
    *("1", "true", "t", "yes", "y", "x", "✓", "chosen", "selected"),
    *("ja", "wahr", "oui", "vrai", "sí", "ναι"),
}
_NO = {
    *("0", "-1", "false", "f", "no", "n", "-", "not chosen", "not selected"),
    *("nein", "falsch", "non", "faux", "όχι"),
}


class LongForm:
    """The data with a row for each offer, and each row's set and respondent."""

    def __init__(
        self,
        frame: pd.DataFrame,
        roles: dict[str, Any],
        ignore: list[Any],
        differences: bool,
        settings: dict[str, Any],
    ) -> None:
        check_unique(frame.columns, "columns")
        if frame.empty:
            raise InputError("The choice data has no rows.")
        if set(map(name_key, frame.index.names)) & set(map(name_key, roles.values())):
            frame = frame.reset_index()
        self.table, self.roles, self.settings = frame, roles, settings
        self.wide: tuple[WideForm, Hashable] | None = None
        self.remarks: list[str] = list(frame.attrs.get("remarks", ()))
        self.minimized = list(frame.attrs.get("minimize", ()))
        #: Each offer's row in the data as it was given.
        self.rows = np.arange(len(frame))
        self.outcome = "chosen" if "chosen" in roles else "rank"
        self.people = self._labels("respondent")
        has_outcome = name_key(roles[self.outcome]) in map(name_key, frame)
        if "choice_set" not in roles and self.outcome == "rank" and has_outcome:
            self.named_sets, self.sets = None, self.people[0] if self.people else 0 * self.rows
        else:
            self.named_sets = self._labels("choice_set")
            keys = self.named_sets[0] if self.named_sets else self.rows
            self.sets = pd.factorize(keys + len(frame) * (self.people[0] if self.people else 0))[0]

        if differences:
            self._from_differences()
        elif not has_outcome or (self.outcome == "chosen" and _is_one_row_a_set(self.sets)):
            self._from_wide(has_outcome, ignore)
        known = dict.fromkeys([*self.table.columns, *(self.wide[0].ignored if self.wide else ())])
        self.table = self.table.drop(columns=known_names(ignore, known, "column"), errors="ignore")

    def _column(self, role: str) -> pd.Series:
        return self.table[match_names([self.roles[role]], self.table.columns, "column")[0]]

    def _labels(self, role: str) -> tuple[Indices, pd.Index] | None:
        if role not in self.roles:
            return None
        codes, labels = as_labels(column := self._column(role))
        if (codes < 0).any():
            raise InputError(
                f"Row {self.rows[codes.argmin()] + 1} of the data is empty in column "
                f"{column.name!r}. Each row must name its {role.replace('_', ' ')}."
            )
        return codes, labels.rename(column.name)

    def _set_of(self, k: Any) -> str:
        """The set of the offer at this position, for a message."""
        row = self.rows[k]
        who = self.people and f" of respondent {quoted_cell(self.people[1], self.people[0][row])}"
        if self.named_sets:
            return (
                f"Choice set {quoted_cell(self.named_sets[1], self.named_sets[0][row])}{who or ''}"
            )
        return f"The set in row {row + 1} of the data" + (f",{who}," if who else "")

    def _keep(self, positions: Any) -> None:
        self.rows, self.sets = self.rows[positions], self.sets[positions]

    def _from_differences(self) -> None:
        if self.outcome != "chosen" or not _is_one_row_a_set(self.sets):
            raise InputError("Differences need a row for each pair, and its column `chosen`.")
        is_linear = isinstance(self.settings.get("value") or Linear(), Linear)
        if not is_linear or any(as_names(self.settings.get(k)) for k in ("nominal", "ordinal")):
            raise InputError(
                "Differences serve only a weighted sum of numbers. Levels, curves and capacities "
                "need each offer's own scores."
            )
        name = self._column("chosen").name
        if (empty := as_labels(self.table[name])[0] < 0).any():
            raise InputError(f"{self._set_of(empty.argmax())} has no choice.")
        won, second = self._flags("chosen"), np.arange(2 * len(self.table)) % 2 == 1
        own, declared = {self._column(role).name for role in self.roles}, self._declared()
        scores = [
            column
            for column, cells in self.table.select_dtypes(["number", "bool"]).items()
            if column not in own
            and (column in declared or not counts_rows(cells, self.people and self.people[0]))
        ]
        self._keep(self.rows.repeat(2))
        self.table = self.table.iloc[self.rows].reset_index(drop=True)
        for column in scores:
            self.table[column] = self.table[column].astype(float).mask(second, 0)
        self.table[name] = won.repeat(2) != second

    def _from_wide(self, has_outcome: bool, ignore: list[Any]) -> None:
        frame, offer = self.table, self.roles.setdefault("offer", "offer")
        given = {name_key(name) for name in ignore}
        taken = {name_key(name) for name in self.roles.values()} | given
        columns = [name for name in frame if name_key(name) not in taken]
        if has_outcome:
            form = WideForm.find(columns, set(self._chosen_keys()[1]), None, given)
        else:
            form = WideForm.find(columns, set(), name_key(self.roles[self.outcome]), given)
        if form is None:
            column = self._column(self.outcome)
            raise InputError(
                f"No columns end in the offers that {column.name!r} names, as price_A and price_B "
                f"would; its first value is {quoted_cell(column, 0)}. If "
                "each row is one offer, name the column that a set's rows share with choice_set "
                "(--choice-set). If a row is one offer minus another, give differences=True "
                "(--differences)."
            )
        if not _is_one_row_a_set(self.sets):
            k = pd.Series(self.sets).duplicated().argmax()
            raise InputError(f"{self._set_of(k)} has two rows, but wide form needs just one.")
        self.wide, self.table = (form, offer), form.long(frame, offer)
        self._keep(self.rows.repeat(len(form.headings)))
        self.minimized = list(form.headings.columns[form.headings.isin(self.minimized).any()])

    def _chosen_keys(self) -> tuple[Indices, list[str]]:
        """The offers that ``chosen`` names. R's files write "choice2" for offer 2."""
        codes, labels = as_labels(self._column("chosen"))
        prefix = re.compile(rf"^{re.escape(name_key(self.roles['chosen']))}([ _.]|(?=\d))")
        return codes, [label_key(prefix.sub("", name_key(label))) for label in labels]

    def _flags(self, role: str) -> Mask:
        codes, labels = as_labels(self._column(role))
        keys = list(map(label_key, labels))
        if unknown := [k for k, key in enumerate(keys) if key not in _YES | _NO]:
            advice = " If it names the chosen offer, give the offers' column with offer (--offer)."
            raise InputError(
                f"{self._set_of((codes == unknown[0]).argmax())} has "
                f"{quoted_cell(labels, unknown[0])} in column {self.roles[role]!r}, which must "
                f"hold 1 or 0, or yes or no.{advice if role == 'chosen' else ''}"
            )
        return np.array([*(key in _YES for key in keys), False])[codes]

    def _declared(self) -> set[Hashable]:
        """The columns that the settings speak of as criteria."""
        lists = [self.settings.get(key) for key in ("minimize", "free", "nominal", "ordinal")]
        return {n for names in lists for n in known_names(names, self.table.columns, "criterion")}


def quoted_cell(cells: pd.Series | pd.Index, k: Any) -> str:
    return quoted(cells.take([k]).item())


def _is_one_row_a_set(sets: Indices) -> bool:
    return sets.max(initial=-1) + 1 == len(sets)
