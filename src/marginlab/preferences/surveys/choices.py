"""``choice_problem``: many people's choices from small sets of offers, as a decision problem."""

from collections.abc import Hashable, Iterable
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.files import name_key, read_table
from marginlab.solving import Mask, Vector

from ..arguments import as_names
from ..problems.problem import DecisionProblem
from ..values.criteria import as_table
from .columns import (
    is_numbering,
    labels_offers,
    may_name_people,
    separates_rankings,
)
from .long_form import LongForm, quoted_cell
from .preflib import Preflib, is_preflib, read_preflib
from .rankings import rankings_problem
from .sets import statements_within_sets
from .wide_form import WideForm, label_key

#: The arguments whose columns hold labels, which a file's reader must leave as text.
_LABEL_COLUMNS = ("choice_set", "chosen", "respondent", "offer", "available")


class ChoiceProblem(DecisionProblem):
    """A problem whose actions are the offers of all choice sets."""

    is_survey = True
    #: For data in wide form, its headings and the column that gets the offers' labels.
    _wide: tuple[WideForm, Hashable] | None

    def offers_in(self, table: pd.DataFrame) -> pd.DataFrame:
        table = as_table(table)
        if self._wide and name_key(self._wide[0].headings.iloc[0, 0]) in map(name_key, table):
            return self._wide[0].long(table, self._wide[1])
        return table


def choice_problem(
    data: pd.DataFrame | str | PathLike[str],
    *,
    choice_set: Any = None,
    chosen: Any = None,
    respondent: Any = None,
    rank: Any = None,
    offer: Any = None,
    weight: Any = None,
    available: Any = None,
    differences: bool = False,
    rankings: Any = None,
    ignore: Iterable[Any] = (),
    **settings: Any,
) -> DecisionProblem:
    """A decision problem in which offers are compared only within their choice set.

    Long form has a row for each offer. Wide form has a row for each set, and columns such as
    ``price_A`` and ``price_B``; an offer whose cells are all empty was not on offer. A column that
    only numbers rows or offers, or never varies within a set, is left out, as ``remarks`` says.

    Args:
        data: A DataFrame, or a file. A PrefLib file by itself gives each item a weight.
        choice_set: The column that names each set, uniquely within its respondent.
        chosen: The column that marks the chosen offer, by 1 and 0 or yes and no, or that names it.
        respondent: The column that names who chose.
        rank: In place of ``chosen``, the column of ranks, 1 the best; in wide form ``rank_A`` and
            so on. Equal and empty ranks say nothing.
        offer: The column of the offers' labels. Wide form makes one, by default "offer". List it
            under ``nominal`` to give each label a weight, as for a brand.
        weight: The column that says how many times each set counts. If it is the same for all of a
            respondent's sets, ``learn_group`` takes it as the number of people they stand for.
        available: The column that says which offers could be chosen.
        differences: Each row holds the first offer's scores minus the second's, and ``chosen`` says
            whether the first won.
        rankings: Many people's rankings of the actions in ``data``, as a PrefLib file or a table. A
            row holds one person's rank of each action, or their actions from the best down; or it
            has a ``respondent``, an ``offer`` and a ``rank``.
        ignore: Columns that are no criteria.
        settings: As in DecisionProblem: ``minimize``, ``free``, ``nominal``, ``ordinal``,
            ``restrictions``, ``scale``, ``value`` and ``missing``.
    """
    named = {"choice_set": choice_set, "chosen": chosen, "respondent": respondent, "rank": rank}
    named |= {"offer": offer, "weight": weight, "available": available}
    roles = {role: name for role, name in named.items() if name is not None}
    if stray := settings.keys() & {"prefer", "indifferent", "ranking", "grades", "upper"}:
        raise InputError(f"Choice data holds its own statements and scores, so drop {min(stray)}.")
    data, rankings = (read_preflib(v) if is_preflib(v) else v for v in (data, rankings))
    if rankings is not None or isinstance(data, Preflib):
        return rankings_problem(data, rankings, roles, ignore, settings)
    if (chosen is None) == (rank is None):
        raise InputError("Name either the column of what was chosen (chosen), or of ranks (rank).")
    if isinstance(data, str | PathLike):
        data = read_table(data, index=False, missing=True, text=label_columns(roles, ignore))
    return _Choices(as_table(data), roles, as_names(ignore), differences, settings).problem()


def label_columns(roles: dict[str, Any], ignore: Any) -> Any:
    """For ``read_table``: picks the columns that stay text."""
    keys = {name_key(roles[role]) for role in _LABEL_COLUMNS if role in roles}
    keys |= set(map(name_key, as_names(ignore)))
    return lambda headings: [heading for heading in headings if name_key(heading) in keys]


class _Choices(LongForm):
    """What was chosen, and which columns are criteria."""

    def _varies(self, cells: Any) -> Mask:
        """For each offer, whether its cell differs from the first of its set."""
        codes = pd.factorize(cells)[0]
        return codes != codes[np.unique(self.sets, return_index=True)[1]][self.sets]

    def _chosen(self) -> Mask:
        """Which offers were chosen: exactly one of each set."""
        codes, keys = self._chosen_keys()
        if (offers := self._labels("offer")) and not self._varies(codes).any():
            labels = np.array(list(map(label_key, offers[1])))
            chosen = np.array([*keys, ""])[codes] == labels[offers[0]]
            unknown = (np.bincount(self.sets, chosen) == 0)[self.sets] & (codes >= 0)
            if unknown.any():
                k = unknown.argmax()
                known = offers[1][offers[0][self.sets == self.sets[k]]]
                raise InputError(
                    f"{self._set_of(k)} has the choice {quoted_cell(self._column('chosen'), k)}"
                    f", which is not one of its offers: {', '.join(map(str, known[:12]))}."
                )
        else:
            chosen = self._flags("chosen")
        counts = np.bincount(self.sets, chosen).astype(int)[self.sets]
        if (counts != 1).any():
            k = (counts != 1).argmax()
            if not counts[k]:
                raise InputError(f"{self._set_of(k)} has no choice. Mark one, or delete the set.")
            advice = "" if self.people else " If sets' names repeat, name the respondent's column."
            raise InputError(f"{self._set_of(k)} has {counts[k]} chosen offers, not one.{advice}")
        return chosen

    def _numbers(self, role: str, wanted: str) -> Vector:
        cells = self._column(role)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        if role == "weight":
            wrong = ~(np.isfinite(numbers) & (numbers > 0)) | self._varies(numbers)
        else:
            wrong = ~(np.isfinite(numbers) & (numbers >= 1)) & cells.notna().to_numpy()
        if wrong.any():
            raise InputError(
                f"{self._set_of(wrong.argmax())} has {quoted_cell(cells, wrong.argmax())} in "
                f"column {cells.name!r}, which must hold {wanted}."
            )
        return numbers

    def _ranks(self) -> Vector:
        ranks = self._numbers("rank", "ranks from 1, the best, or be empty")
        if not pd.DataFrame({"set": self.sets, "rank": ranks}).dropna().duplicated().any():
            return ranks
        # Equal ranks are ties, unless several rankings were taken for one.
        known = self._declared() | {self._column(role).name for role in self.roles}
        advice = "Name the columns of the respondent (--respondent) and the set (--choice-set)."
        for name, cells in self.table.drop(columns=list(known)).items():
            offers = pd.DataFrame({"set": self.sets, "offer": cells.to_numpy()})
            if labels_offers(name) and (twice := offers.duplicated()).any():
                k = twice.argmax()
                raise InputError(f"{self._set_of(k)} ranks {quoted_cell(cells, k)} twice. {advice}")
            if separates_rankings(cells, self.sets, ranks):
                raise InputError(f"The ranks start again for each {name!r}. {advice}")
        return ranks

    def _criteria(self) -> list[Hashable]:
        """All columns but those with a role, and those that cannot be meant as criteria."""
        declared = self._declared()
        roles = {self._column(role).name: role for role in self.roles}
        if wrong := [name for name in declared if roles.get(name, "offer") != "offer"]:
            raise InputError(f"{wrong[0]!r} is the column for {roles[wrong[0]]}, not a criterion.")
        place = pd.Series(self.sets).groupby(self.sets).cumcount().to_numpy()
        names, left_out = [], dict[str, list[str]]()
        for k, (name, cells) in enumerate(self.table.items()):
            if name in declared:
                names.append(name)
            elif name in roles:
                continue
            elif not self._varies(cells).any():
                left_out.setdefault("the same within each choice set", []).append(str(name))
                groups_sets = 1 < cells.nunique() <= self.sets.max()
                if not self.people and groups_sets and may_name_people(name):
                    self.remarks.append(
                        f"If {name!r} names who chose, give it as the respondent (--respondent). "
                        "Otherwise the sets count as independent, and intervals are too narrow."
                    )
            elif not self.wide and is_numbering(cells, place, k == 0):
                left_out.setdefault("labels of the rows or offers", []).append(str(name))
            else:
                names.append(name)
        self.remarks += [f"Left out as {why}: {', '.join(n)}." for why, n in left_out.items()]
        return names

    def _action_names(self) -> pd.Index:
        """Such as "7/2/B": the respondent, the set and the offer."""
        place = pd.Series(self.sets).groupby(self.sets).cumcount() + 1
        if offers := self._labels("offer"):
            codes, labels = offers
            if not (twice := pd.Series(self.sets * len(labels) + codes).duplicated()).any():
                place = labels[codes]
            elif self.outcome == "rank":
                k = twice.argmax()
                raise InputError(f"{self._set_of(k)} ranks {quoted_cell(labels, codes[k])} twice.")
        parts = [known[1][known[0][self.rows]] for known in (self.people, self.named_sets) if known]
        if not self.named_sets and len(np.unique(self.rows)) < len(self.rows):
            parts.append(self.rows + 1)
        texts = [map(str, part.tolist()) for part in (*parts, place)]
        return pd.Index(list(map("/".join, zip(*texts, strict=True))), name="offer")

    def _offered(self, criteria: list[Hashable]) -> Mask:
        """Which offers could be chosen. In wide form, one without any score could not."""
        offered = np.ones(len(self.table), bool)
        if "available" in self.roles:
            offered &= self._flags("available")
        if self.wide and (scores := [name for name in criteria if name != self.wide[1]]):
            offered &= self.table[scores].notna().any(axis=1).to_numpy()
        return offered

    def problem(self) -> ChoiceProblem:
        merit = self._chosen().astype(float) if self.outcome == "chosen" else -self._ranks()
        weights = None
        if "weight" in self.roles:
            weights = self._numbers("weight", "one number above 0 for each set")
        names, actions = self._criteria(), self._action_names()
        offered = self._offered(names)
        is_judged = merit > 0 if self.outcome == "chosen" else ~np.isnan(merit)
        if (absent := is_judged & ~offered).any():
            raise InputError(f"{self._set_of(absent.argmax())} has a choice that was not on offer.")
        table = self.table[names].set_axis(actions)[offered]
        table.attrs = {"minimize": self.minimized}
        self._keep(offered)
        statements = statements_within_sets(
            np.arange(len(table)),
            self.sets,
            merit[offered],
            self.people and (self.people[0][self.rows], self.people[1]),
            None if weights is None else weights[offered],
        )
        problem = ChoiceProblem(table, statements, **self.settings)
        problem.remarks, problem._wide = self.remarks, self.wide
        return problem
