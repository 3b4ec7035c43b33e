"""Elicitation by minimax regret (Boutilier, Patrascu, Poupart and Schuurmans 2006).

The statements leave a ``region`` of weights. The recommendation is the action whose maximum regret
over it is least. ``vertex_bound`` or ``pairwise_bound`` bounds that, and ``questions`` chooses what
to ask next.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from operator import is_

import numpy as np

from marginlab.errors import LimitError
from marginlab.solving import NotOptimal, Vector, is_time_limit, one_blas_thread

from ..actions.space import NOISE, Action, ActionSpace, Question, halfway
from ..actions.table import TableSpace
from ..statements import Comparison, Statement
from .double_description import Vertices
from .pairwise_bound import PairwiseBound
from .questions import choose_question, worst_rival
from .region import Region
from .vertex_bound import VertexBound

log = logging.getLogger("marginlab")

MAX_GUIDED_WEIGHTS = 100

#: A sample of weights serves until answers have left too few of them.
_DRAWN, _USED, _TOO_FEW = 4000, 1000, 400


@dataclass(frozen=True)
class Recommendation:
    best: Action
    #: No weights that fit the statements give ``best`` a larger regret.
    bound: float
    question: Question | None = None


class MinimaxRegret:
    def __init__(
        self, space: ActionSpace, tolerance: float, seed: int, time_limit: float | None
    ) -> None:
        self.space, self.tolerance, self.seed, self.time_limit = space, tolerance, seed, time_limit
        self._start()

    def _start(self) -> None:
        self.region = Region(self.space)
        self._samples = np.zeros((0, len(self.space.unit)))
        self._explored: Region | None = None
        self._vertex_bound: VertexBound | None = None
        self._pairwise_bound: PairwiseBound | None = None

    def _move_to(self, statements: Sequence[Statement]) -> None:
        known = self.region.statements
        if len(known) > len(statements) or not all(map(is_, known, statements)):
            self._start()
        if added := statements[len(self.region.statements) :]:
            self.region = self.region.extended(added)
            self._samples = self._samples[self.region.holds(self._samples)]

    def _sample(self) -> Vector:
        if len(self._samples) < _TOO_FEW and (vertices := self._vertices()) is not None:
            self._samples = self.region.sample_between(vertices.points, self.seed)
        if len(self._samples) < _TOO_FEW:
            self._samples = self.region.sample(_DRAWN, self.seed)
        return self._samples[:_USED]

    def inner_point(self, statements: Sequence[Statement]) -> Vector | None:
        """Weights in the middle of those that fit, if they honour every preference strictly."""
        self._move_to(statements)
        try:
            z = self._sample().mean(axis=0)
        except NotOptimal as error:
            if is_time_limit(error):
                raise
            return None
        strict = (s for s in statements if isinstance(s, Comparison) and not s.tie)
        return z if all(said.lead @ z > 1e-14 for said in strict) else None

    def require_few_weights(self) -> None:
        if (width := len(self.space.unit)) > MAX_GUIDED_WEIGHTS:
            raise LimitError(
                f"Questions and regret bounds are limited to {MAX_GUIDED_WEIGHTS} weights, and "
                f"there are {width:,}. Use fewer criteria or segments, or a lower order."
            )

    def assess(
        self,
        statements: Sequence[Statement],
        about: Action | None,
        known: Sequence[Recommendation],
        ask: bool,
    ) -> Recommendation:
        """Bound the regret of ``about``, or of the action for which it is least.

        With ``ask``, also choose a question if the bound is above the tolerance.
        """
        self.require_few_weights()
        log.info("Bounding the regret")
        until, limit = halfway(), self.tolerance + NOISE
        self._move_to(statements)
        candidates = [Recommendation(o.best, o.bound) for o in known if about in (None, o.best)]
        if settled := [o for o in candidates if o.bound <= self.tolerance]:
            return settled[0]
        with one_blas_thread():
            samples, bounds = self._sample(), self._bounds()
            # Once only, so that a call that is repeated after its time limit gets further.
            if about is None and self._explored is not self.region:
                self._explored = self.region
                self.space.explore(samples, self.tolerance, until)
            # Only when no question is left is a proof worth any effort that it takes.
            for thorough in (False, True):
                best, bound, extremes = bounds.assess(
                    self.region, samples, limit, about, thorough, until, not ask
                )
                bound = bound if bound > NOISE else 0.0
                candidates.append(Recommendation(self.space.undominated(best), bound))
                chosen = min(reversed(candidates), key=lambda candidate: candidate.bound)
                if not ask or chosen.bound <= self.tolerance:
                    break
                vertices = extremes if self._vertices() else None
                challenge = about and worst_rival(self.space, samples, vertices, about, limit)
                if question := challenge or choose_question(self.space, samples, extremes, best):
                    return Recommendation(chosen.best, chosen.bound, question)
        return chosen

    def _vertices(self) -> Vertices | None:
        """The region's vertices, if they are few enough. A capacity's cone has too many."""
        cone = self.space.problem.encoding.cone
        if cone.all_free or cone.free_names or cone.helpers:
            return None
        self._vertex_bound = self._vertex_bound or VertexBound(self.space)
        return self._vertex_bound.follow(self.region)

    def _bounds(self) -> VertexBound | PairwiseBound:
        if self._vertices() is None and isinstance(self.space, TableSpace):
            self._pairwise_bound = self._pairwise_bound or PairwiseBound(self.space)
            return self._pairwise_bound
        assert self._vertex_bound is not None
        return self._vertex_bound
