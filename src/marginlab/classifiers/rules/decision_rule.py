"""One binary problem's decision rule: a score for each record, positive for the side +1."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from marginlab.errors import MarginlabError
from marginlab.measures import Measure, in_blocks
from marginlab_models import Matrix, Vector, choquet_features, count_sets, gram_matrix

from . import effects
from .scaling import Scaling

#: The column of an explanation that holds the score of a record whose scaled attributes are all 0.
BASE = "(base)"
_NO_MEASURE = (
    "With a nonlinear kernel the score is no Choquet integral, so no measure exists. "
    "Use kernel='linear' for a measure, or explain(X) for each attribute's part."
)


class NoMeasureError(MarginlabError, AttributeError):
    """A measure, or one of its indices, that this fit cannot give."""


@dataclass(frozen=True)
class KernelScore:
    """Σ λⱼ yⱼ K(zⱼ, z) over the support records. It is used like a ``Measure``."""

    attributes: list[Hashable]
    support: Vector
    coefficients: Vector
    order: int | None
    #: The keyword arguments of ``gram_matrix``.
    kernel: dict[str, Any]

    def integral(self, F: Vector) -> Vector:
        n = F.shape[1]
        width = n * (4 + n // 32) if self.order is None else count_sets(n, self.order)
        return in_blocks(self._scores, F, width + len(self.support))

    def _scores(self, F: Vector) -> Vector:
        # Featured together, so that a new record's entries on untouched sets count in its length.
        Z, count = choquet_features(np.r_[self.support, F], self.order), len(self.support)
        known, new = Matrix(Z.values[:count], Z.columns), Matrix(Z.values[count:], Z.columns)
        return gram_matrix(new, known, **self.kernel) @ self.coefficients

    def contributions(self, F: Vector, by: Any) -> pd.DataFrame:
        """Shapley values from the origin, over all orders of the attributes or a sample of them."""
        if by != "attribute":
            raise NoMeasureError(_NO_MEASURE)
        n = F.shape[1]
        some = np.random.default_rng(0).permuted(np.tile(np.arange(n), (12, 1)), axis=1)
        turns = np.array(list(permutations(range(n)))) if n <= 4 else np.r_[some, n - 1 - some]
        raised = turns[:, None, :] < np.arange(n + 1)[:, None]

        def mean_gains(block: Vector) -> Vector:
            scores = self.integral((block[:, None, None, :] * raised).reshape(-1, n))
            gains = np.diff(scores.reshape(len(block), len(turns), n + 1))
            return np.take_along_axis(gains, turns[None], axis=2).mean(axis=1)

        return pd.DataFrame(in_blocks(mean_gains, F, raised.size), columns=self.attributes)


@dataclass(frozen=True)
class DecisionRule:
    """score(scaling(f)) − b. For ordered classes b holds thresholds, with a column for each."""

    scaling: Scaling
    score: Measure | KernelScore
    b: float | Vector
    #: The side that gets a record on the boundary.
    tie: int
    #: False if a greedy search chose the measure's sets.
    proved: bool = True

    @property
    def measure(self) -> Measure:
        if not isinstance(self.score, Measure):
            raise NoMeasureError(_NO_MEASURE)
        return self.score

    def __call__(self, F: Vector) -> Vector:
        lead = np.subtract.outer(self.score.integral(self.scaling(F)), self.b)
        # An LP puts training records exactly on the boundary. Rounding must not choose their class.
        return np.where(np.abs(lead) > 1e-8 * np.maximum(np.abs(self.b), 1), lead, 1e-12 * self.tie)

    def explain(self, F: Vector, by: Any) -> pd.DataFrame:
        scaled, n = self.scaling.once(F), F.shape[1]
        if self.scaling.shift:
            parts = effects.contributions(self.measure, self.scaling, scaled, by)
        else:
            parts = self.score.contributions(self.scaling.copies(scaled), by)
            if self.scaling.both and by == "attribute":
                parts = parts.iloc[:, :n] + parts.iloc[:, n:].to_numpy()
        base = self.score.integral(self.scaling.copies(np.zeros((1, n))))[0]
        base -= 0.0 if np.ndim(self.b) else self.b
        parts.insert(0, BASE, base, allow_duplicates=True)
        return parts

    def shapley(self, undetermined: Any = "raise") -> pd.Series:
        """The measure's Shapley values, for the attributes before any was turned round."""
        values = self._unshifted().shapley(undetermined)
        unturned = self._unturned(values.to_numpy())
        return pd.Series(unturned, values.index[: len(unturned)], name=values.name)

    def interaction(self, undetermined: Any = "raise") -> pd.DataFrame:
        """The same for the interaction indices."""
        values = self._unshifted().interaction(undetermined)
        unturned = self._unturned(self._unturned(values.to_numpy()).T)
        np.fill_diagonal(unturned, 0.0)
        return pd.DataFrame(unturned, *[values.index[: len(unturned)]] * 2)

    def _unshifted(self) -> Measure:
        return effects.overall(self.measure, self.scaling) if self.scaling.shift else self.measure

    def _unturned(self, values: Vector) -> Vector:
        """Indices are mean slopes, so an attribute's is minus that of its negative."""
        n = len(self.scaling.divisor)
        if values.shape[-1] > n:
            values = values[..., :n] - values[..., n:]
        return values * np.sign(self.scaling.divisor) + 0.0
