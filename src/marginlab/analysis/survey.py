"""``analyse_survey``: the held-out hit rate, trade-offs and predicted shares, with intervals."""

from collections.abc import Hashable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from marginlab.errors import InputError, SolverError
from marginlab.files import match_names
from marginlab.preferences import (
    GroupFit,
    Linear,
    ModelInstance,
    WeightsFit,
    display,
    hits,
    midpoints,
)
from marginlab.reduction import SolveOptions
from marginlab.solving import Status, Vector, deadline_after

from .resampling import Bootstrap, bootstrap

#: Seconds for the bootstrap, which then uses the resamples that it has.
SURVEY_SECONDS = 30.0
#: The logit rule's scale is sought within this factor of that of a usual lead.
_SCALE_RANGE = 1e4


@dataclass(frozen=True, eq=False, repr=False)
class SurveyAnalysis(display.Shown):
    """What ``analyse_survey`` found. Intervals are NaN without a bootstrap."""

    fit: WeightsFit
    refits: Bootstrap | None
    #: Why there is no bootstrap, if there is none.
    why_no_refits: str
    #: The criterion in whose units the trade-offs are given. None if no weight serves.
    unit: Hashable | None
    offers: pd.DataFrame | None
    group: GroupFit | None

    @property
    def hit_rate(self) -> float | None:
        """How often refits predict the choices of the respondents that they have not seen."""
        if self.refits is None:
            return None
        has_sets = self.fit.problem.statements.pair_sets is not None
        return self.refits.hit_rate if has_sets else self.refits.held_out_share

    @property
    def chance(self) -> float:
        """The hit rate of guessing."""
        right, total = hits(self.fit.problem, np.zeros(len(self.fit.problem.statements.pairs)))
        return right / total

    @property
    def choices(self) -> int:
        return len(np.unique(self.fit.problem.statements.choices))

    def _with_interval(self, name: str, values: Vector, index: Any) -> pd.DataFrame:
        """The first row of ``values`` is the fit's own, and the others are the refits'."""
        ends = np.full((2, values.shape[1]), np.nan)
        if self.refits:
            tail = (1 - self.refits.level) / 2
            ends = np.quantile(values[1:], [tail, 1 - tail], axis=0, method="nearest")
        return pd.DataFrame({name: values[0], "min": ends[0], "max": ends[1]}, index) + 0.0

    @cached_property
    def _raw(self) -> Vector:
        own = self.fit.raw_weights.to_numpy()[None]
        refits = self.refits
        return np.vstack([own, refits.weights * refits.totals[:, None]]) if refits else own

    @cached_property
    def trade_offs(self) -> pd.DataFrame | None:
        """What one unit more of each criterion is ``worth`` in ``unit``, and its interval.

        A level is compared with its criterion's least valued level. A worth below 0 is a loss.
        """
        if self.unit is None:
            return None
        encoding, criteria = self.fit.problem.encoding, self.fit.problem.criteria
        per_unit, own = self._raw / criteria.unit[encoding.owner], encoding.names.index(self.unit)
        shown = np.arange(len(encoding.names)) != own
        names = list(map(str, encoding.names))
        for name in criteria.levels:
            levels = np.flatnonzero(encoding.owner == criteria.names.index(name))[::-1]
            least = levels[per_unit[0, levels].argmin()]
            per_unit[:, levels] -= per_unit[:, [least]]
            shown[least], base = False, names[least].removeprefix(f"{name}=")
            for k in levels.tolist():
                names[k] += f", not {base}"
        # A refit that gives the unit no weight, or the other sign, sets no bound on any worth.
        money = np.maximum(per_unit[:, [own]] * np.sign(per_unit[0, own]), 0.0)
        with np.errstate(divide="ignore", invalid="ignore"):
            worth = np.where(per_unit == 0, 0.0, per_unit / money)[:, shown]
        return self._with_interval("worth", worth, pd.Index(names, name="criterion")[shown])

    @cached_property
    def _logit_scale(self) -> float:
        """What turns raw scores into a multinomial logit's, by maximum likelihood."""
        said, leads = self.fit.problem.statements, self.fit.problem.pair_leads(self._raw[0])
        times, usual = said.choice_weights, np.abs(leads).mean() or 1.0

        def cost(exponent: float) -> float:
            total = np.zeros(len(times))
            np.logaddexp.at(total, said.choices, -np.exp(exponent) * leads / usual)
            return float(times @ total)

        ends = np.log([1 / _SCALE_RANGE, _SCALE_RANGE])
        return float(np.exp(minimize_scalar(cost, bounds=ends).x) / usual)

    def predict_shares(self, offers: pd.DataFrame) -> pd.DataFrame:
        """The ``share`` of the choices that each of these offers would get, and its interval.

        It follows a logit rule. With a group, ``by own weights`` is the mean over the respondents.
        """
        problem = self.fit.problem
        table = problem.offers_in(offers)
        if len(table) < 2:
            raise InputError("Shares need two or more offers to choose from, a row for each.")
        scores = self._logit_scale * self._raw @ midpoints(problem.encode(table)).T
        shares = self._with_interval("share", softmax(scores, axis=1), table.index)
        if self.group:
            shares["by own weights"] = self.group.shares(table)
        return shares

    @cached_property
    def shares(self) -> pd.DataFrame | None:
        """``predict_shares`` for the ``offers`` that were given."""
        return None if self.offers is None else self.predict_shares(self.offers)

    @property
    def held_at_zero(self) -> list[Hashable]:
        """Numeric criteria that got no weight, perhaps only because of their direction."""
        criteria, importance = self.fit.problem.criteria, self.fit.importance
        directed = importance.drop([*criteria.free, *criteria.levels])
        return directed.index[directed < 1e-9].tolist()

    @cached_property
    def against_direction(self) -> list[Hashable]:
        """The criteria whose weights fall below 0 when all are freed, in a soft weighted sum.

        One wrong direction can give another wrong one a large weight, so zeros miss some.
        """
        fit, problem = self.fit, copy(self.fit.problem)
        is_plain = isinstance(problem.value, Linear) and fit.spec.formulation is None
        if not (self.held_at_zero and is_plain and fit.C) or problem.restrictions:
            return []
        criteria, encoding = problem.criteria, copy(problem.encoding)
        directed = [n for n in criteria.names if n not in {*criteria.free, *criteria.levels}]
        problem.encoding, encoding.cone = encoding, encoding.cone.free(*directed)
        result = ModelInstance(problem, fit.spec).solve(
            SolveOptions(deadline_after(SURVEY_SECONDS))
        )
        if result.solution.status is not Status.OPTIMAL:
            return []
        effects = pd.Series(result.x * problem.feature_spans(), list(encoding.names))
        return [name for name in directed if effects[name] < -1e-6 * effects.abs().sum()]

    @property
    def interval_words(self) -> str:
        if self.refits is None:
            return "without intervals"
        refits = self.refits
        return (
            f"with {100 * refits.level:g}% intervals from {refits.resamples:,} resamples of the "
            f"{refits.drawn}"
        )

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        people = self.fit.problem.statements.respondents
        by = "" if people is None else f" by {len(people):,} respondents"
        parts: list[display.Section] = [(f"{self.choices:,} choices{by}.", None)]
        if against := ", ".join(map(str, self.against_direction)):
            advice = "That distorts the figures below, so change --minimize, or use --free"
            parts.append((f"The choices go against the direction of {against}. {advice}.", None))
        if self.hit_rate is None:
            parts.append((f"No choices were held out. {self.why_no_refits}", None))
        else:
            rates = f"{self.hit_rate:.1%} with one set of weights for all"
            if self.group and self.group.hit_rate is not None:
                rates += f", {self.group.hit_rate:.1%} with each respondent's own"
            parts.append((f"Held-out hit rate: {rates}; guessing gets {self.chance:.1%}.", None))
        if self.trade_offs is not None:
            title = f"What one unit more is worth in {self.unit}, {self.interval_words}"
            parts.append((title, self.trade_offs))
        if self.shares is not None:
            parts.append((f"Predicted shares, {self.interval_words}", self.shares))
        if not against and (zero := ", ".join(map(str, self.held_at_zero))):
            advice = "A wrong direction distorts the other weights too, so try it free (--free)"
            parts.append((f"No weight is on {zero}. {advice}.", None))
        return parts

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        tables = {"trade_offs": self.trade_offs, "shares": self.shares}
        return {
            "choices": self.choices,
            "hit_rate": self.hit_rate,
            "own_hit_rate": self.group and self.group.hit_rate,
            "chance": self.chance,
            "against_direction": list(map(str, self.against_direction)),
            "unit": None if self.unit is None else str(self.unit),
            **{
                name: display.by_row(t.dropna(axis=1))
                for name, t in tables.items()
                if t is not None
            },
        }


def analyse_survey(
    fit: WeightsFit,
    *,
    unit: Any = None,
    offers: pd.DataFrame | None = None,
    group: GroupFit | None = None,
    refits: Bootstrap | None = None,
    seed: int = 0,
    time_limit: float | None = None,
) -> SurveyAnalysis:
    """How well a fit predicts choices, what each criterion is worth, and how new offers would fare.

    Args:
        fit: What ``learn_weights`` found, with a soft margin if there are to be intervals.
        unit: The numeric criterion in which to give trade-offs, such as a price. By default it is
            the heaviest minimised one that takes more than two values, if there is one. Trade-offs
            need a weighted sum.
        offers: New offers that compete with each other, a row for each.
        group: What ``learn_group`` found for the same problem.
        refits: The fit's bootstrap, if it is at hand.
        seed, time_limit: For the bootstrap otherwise. The limit is 30 seconds by default.
    """
    if not isinstance(fit, WeightsFit):
        raise InputError(f"Expected the result of learn_weights, not {type(fit).__name__}.")
    if not len(fit.problem.statements.pairs):
        raise InputError("A survey needs choices or pairs, and this problem has neither.")
    if group is not None and getattr(group, "problem", None) is not fit.problem:
        raise InputError("group must be the result of learn_group on the fit's own problem.")
    if refits is not None and getattr(refits, "fit", None) is not fit:
        raise InputError("refits must be the Bootstrap of this fit.")
    unit, why = _unit(fit, unit), ""
    if offers is not None:
        fit.score(offers)  # refuses wrong offers before the long work
    if fit.C is None:
        why = "That needs a soft margin, so give C (--C)."
    elif refits is None:
        try:
            seconds = SURVEY_SECONDS if time_limit is None else time_limit
            refits = bootstrap(fit, seed=seed, time_limit=seconds)
        except SolverError as error:
            why = str(error)
    return SurveyAnalysis(fit, refits, why, unit, offers, group)


def _unit(fit: WeightsFit, given: Any) -> Hashable | None:
    criteria, is_linear = fit.problem.criteria, isinstance(fit.problem.value, Linear)
    numeric = fit.importance.drop(list(criteria.levels))
    usable = numeric[numeric > 1e-9]
    if given is None:
        if not is_linear or usable.empty or len(criteria.names) < 2:
            return None
        table = fit.problem.table
        return max(
            usable.index, key=lambda n: (table[n].nunique() > 2, n in criteria.minimized, usable[n])
        )
    unit = match_names([given], numeric.index, "numeric criterion")[0]
    if not is_linear:
        raise InputError("Under this value model a unit has no single worth, so leave out `unit`.")
    if unit not in usable:
        raise InputError(
            f"{unit!r} has no weight, so nothing can be measured in it. Check whether it should "
            "be minimised."
        )
    return unit
