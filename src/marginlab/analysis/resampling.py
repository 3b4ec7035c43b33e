"""``bootstrap``: percentile intervals for a soft fit (Efron, 1979), and its out-of-bag accuracy."""

import logging
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import InputError, LimitError, SolverError
from marginlab.preferences import (
    DecisionProblem,
    Linear,
    ModelInstance,
    WeightsFit,
    as_count,
    as_seed,
    display,
    hits,
    share_right,
    weight_right,
)
from marginlab.reduction import SolveOptions
from marginlab.solving import Status, deadline_after

log = logging.getLogger("marginlab")

MAX_RESAMPLES = 100_000
#: Fewer fits than this give no range worth showing.
_FEWEST = 20


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(display.Shown):
    """What ``bootstrap`` found."""

    fit: WeightsFit
    #: A row of weights, as shares, for each resample that gave any.
    weights: pd.DataFrame
    level: float
    #: The share of pairs that a resample's weights get right, among those that it left out.
    #: A tie counts half. None if no pair was ever left out.
    held_out_share: float | None
    #: How many resamples had no preference, or gave weights that are all zero.
    without_weights: int
    #: The same for choices: how often the chosen offer scores best in its set. None without sets.
    hit_rate: float | None
    #: What each row of ``weights`` was divided by.
    totals: np.ndarray

    @property
    def resamples(self) -> int:
        return len(self.weights)

    @property
    def drawn(self) -> str:
        """What was resampled: "respondents", "choice sets" or "judgements"."""
        return self.fit.problem.statements.clusters[1]

    @property
    def training_share(self) -> float:
        """The share of all stated pairs that the fit itself gets right."""
        families = self.fit.problem.families(soft=True, weighted=True)
        return share_right(families, self.fit.weights.to_numpy())

    @property
    def weight_ranges(self) -> pd.DataFrame:
        """Each weight's percentile interval."""
        return self._ranges(self.weights.to_numpy(), self.weights.columns)

    @property
    def importance_ranges(self) -> pd.DataFrame:
        """The same for each criterion's weight, the rise of its curve or its Shapley value."""
        encoding = self.fit.problem.encoding
        draws = encoding.importance_of(self.weights.to_numpy())
        return self._ranges(draws, encoding.criteria.names)

    def _ranges(self, draws: np.ndarray, names: Any) -> pd.DataFrame:
        tail = (1 - self.level) / 2
        return display.ranges_table(np.quantile(draws, [tail, 1 - tail], axis=0).T, names)

    def sections(self, shown: int = display.SHOWN) -> list[display.Section]:
        linear = isinstance(self.fit.problem.value, Linear)
        table = self.weight_ranges if linear else self.importance_ranges
        table.insert(0, "fitted", (self.fit.weights if linear else self.fit.importance).to_numpy())
        right = f"The fit gets {self.training_share:.1%} of the stated pairs right"
        if self.held_out_share is not None:
            right += f", and refits get {self.held_out_share:.1%} of the pairs held out from them"
        title = f"{100 * self.level:g}% bootstrap ranges, from {self.resamples:,} resamples"
        parts: list[display.Section] = [
            (title if self.drawn == "judgements" else f"{title} of the {self.drawn}", table),
            (f"{right}.", None),
        ]
        if self.without_weights:
            parts.append((f"{self.without_weights:,} more resamples gave no weights.", None))
        return parts

    def to_dict(self) -> dict[str, Any]:
        """The result as plain data, ready for JSON."""
        figures = ("level", "resamples", "without_weights", "held_out_share", "training_share")
        return {
            "weight_ranges": display.by_row(self.weight_ranges),
            "importance_ranges": display.by_row(self.importance_ranges),
            **{name: getattr(self, name) for name in (*figures, "hit_rate", "drawn")},
        }


def bootstrap(
    fit: WeightsFit,
    *,
    resamples: int = 200,
    level: float = 0.95,
    seed: int = 0,
    time_limit: float | None = None,
) -> Bootstrap:
    """Refit a soft margin to judgements drawn with replacement, on the same scaling and C.

    A judgement is a pair, an indifference, or a ranked or graded action with all of its pairs.
    Where the problem has respondents, or else choice sets, those are drawn whole.
    The fit's formulation, norm, loss and edits are kept. A model whose rows are written or read one
    by one cannot count a row twice, so it gets random halves at a C raised to match, which vary
    as much. A fit that stopped at a gap is refitted to that gap. At ``time_limit`` the resamples
    fitted so far are used.
    """
    if not isinstance(fit, WeightsFit):
        raise InputError(f"Expected the result of learn_weights, not {type(fit).__name__}.")
    if fit.C is None:
        raise InputError("The bootstrap is for a soft margin. For a hard one, use ml.robustness.")
    if as_count(resamples, "resamples") < _FEWEST:
        raise InputError(f"resamples must be at least {_FEWEST}, not {resamples}.")
    if resamples > MAX_RESAMPLES:
        raise LimitError(f"{resamples:,} resamples are past the limit of {MAX_RESAMPLES:,}.")
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")

    problem, random = fit.problem, np.random.default_rng(as_seed(seed))
    stopped_early = fit.solution.status is Status.LIMIT
    gap = (fit.solution.gap or 0.0) if stopped_early else 0.0
    how = SolveOptions(deadline_after(time_limit), gap=gap)
    draws, totals, held_out, chosen_first, empty = [], [], np.zeros(2), np.zeros(2), 0
    for done in range(resamples):
        log.info("Resample %d of %d", done + 1, resamples)
        instance, test = _resample(fit, random)
        if instance is None:
            empty += 1
            continue
        result = instance.solve(how)
        if result.solution.status is Status.LIMIT and not how.accepts(result.solution):
            break
        how.require(result.solution, "a resample's soft margin")
        if (refit := WeightsFit(instance, result)).is_zero():
            empty += 1
            continue
        draws.append(refit.weights.to_numpy())
        totals.append(problem.encoding.total(result.x))
        if test.statements.pair_sets is not None:
            chosen_first += hits(test, test.pair_leads(draws[-1]))
        held_out += weight_right(test.families(soft=True, weighted=True), draws[-1])

    if len(draws) < min(_FEWEST, resamples // 2):
        cause = "the time limit was reached" if len(draws) + empty < resamples else "most were zero"
        raise SolverError(f"Only {len(draws)} resamples gave weights, too few for ranges: {cause}.")
    share, hit_rate = (float(a / b) if b else None for a, b in (held_out, chosen_first))
    weights = pd.DataFrame(draws, columns=fit.weights.index)
    return Bootstrap(fit, weights, level, share, empty, hit_rate, np.array(totals))


def _resample(
    fit: WeightsFit, random: np.random.Generator
) -> tuple[ModelInstance | None, DecisionProblem]:
    """The model of one resample, unless that has no preference, and what it leaves out."""
    problem, spec, cluster = fit.problem, fit.spec, fit.problem.statements.clusters[0]
    size, in_halves = int(cluster.max()) + 1, not fit.result.is_from_arrays
    if in_halves:
        drawn = random.permutation(size)[: (size + 1) // 2]
    else:
        drawn = random.integers(size, size=size)
    times = np.bincount(drawn, minlength=size)[cluster]
    chosen = np.arange(len(times)).repeat(times)
    train, test = problem.subset(chosen), problem.subset(np.flatnonzero(times == 0))
    if not train.has_preference:
        return None, test
    if in_halves and spec.C is not None:
        spec = replace(spec, C=spec.C * _total_weight(problem) / _total_weight(train))
    return ModelInstance(problem, spec, chosen), test


def _total_weight(problem: DecisionProblem) -> float:
    return sum(rows.total.weight for rows in problem.families(soft=True, weighted=True))
