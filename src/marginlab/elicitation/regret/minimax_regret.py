"""From the statements so far to a recommendation, a bound on its regret, and the next question."""

from __future__ import annotations

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from operator import is_

import numpy as np

from marginlab.errors import LimitError
from marginlab.preferences.analysis.time_limit import current_deadline, is_time_limit
from marginlab.solving import NotOptimal, Vector, one_blas_thread

from ..actions.space import NOISE, Action, ActionSpace, Question
from ..actions.table import TableSpace
from ..statements import Comparison, Statement
from .double_description import Corners
from .pairwise_bound import RivalBound
from .questions import choose_question
from .region import Region
from .vertex_bound import VertexBound

log = logging.getLogger("marginlab")

MAX_GUIDED_WEIGHTS = 100

#: A sample of weights serves until answers have left too few of them.
_DRAWN, _USED, _TOO_FEW = 4000, 500, 200


@dataclass(frozen=True)
class Outlook:
    best: Action
    #: No weights that fit the statements give ``best`` a larger regret.
    bound: float
    question: Question | None = None


class Guide:
    def __init__(self, space: ActionSpace, tolerance: float, seed: int) -> None:
        self.space, self.tolerance, self.seed = space, tolerance, seed
        self._start()

    def _start(self) -> None:
        self.region = Region(self.space)
        self._samples = np.zeros((0, len(self.space.unit)))
        self._vertices: VertexBound | None = None
        self._rivals: RivalBound | None = None

    def _move_to(self, statements: Sequence[Statement]) -> None:
        known = self.region.statements
        if len(known) > len(statements) or not all(map(is_, known, statements)):
            self._start()
        if added := statements[len(self.region.statements) :]:
            self.region = self.region.extended(added)
            self._samples = self._samples[self.region.holds(self._samples)]

    def _sample(self) -> Vector:
        if len(self._samples) < _TOO_FEW and (corners := self._listed()) is not None:
            self._samples = self.region.sample_between(corners.points, self.seed)
        if len(self._samples) < _TOO_FEW:
            self._samples = self.region.sample(_DRAWN, self.seed)
        return self._samples[:_USED]

    def centre(self, statements: Sequence[Statement]) -> Vector:
        """Weights in the middle of those that fit."""
        self._move_to(statements)
        return self._sample().mean(axis=0)

    def has_room(self, statements: Sequence[Statement]) -> bool:
        """Whether some weights honour every preference strictly."""
        try:
            z = self.centre(statements)
        except NotOptimal as error:
            if is_time_limit(error):
                raise
            return False
        values = self.space.points @ z
        strict = (s for s in statements if isinstance(s, Comparison) and not s.tie)
        return all(values[s.first.index] > values[s.second.index] + 1e-14 for s in strict)

    def assess(
        self, statements: Sequence[Statement], about: Action | None, known: Sequence[Outlook]
    ) -> Outlook:
        """Bound the regret of ``about``, or else choose the recommendation and the question too."""
        if (width := len(self.space.unit)) > MAX_GUIDED_WEIGHTS:
            raise LimitError(
                f"Questions and regret bounds are limited to {MAX_GUIDED_WEIGHTS} weights, and "
                f"there are {width:,}. Use fewer criteria or segments, or a lower order."
            )
        log.info("Bounding the regret")
        # A bound between questions may be loose, so it leaves half of the time for the rest.
        until = (time.monotonic() + current_deadline()) / 2
        self._move_to(statements)
        candidates = [Outlook(o.best, o.bound) for o in known if about in (None, o.best)]
        if settled := [o for o in candidates if o.bound <= self.tolerance]:
            return settled[0]
        with one_blas_thread():
            samples, bounds = self._sample(), self._bounds()
            if about is None:
                self.space.explore(samples)
            # Only when no question is left is a proof worth any effort that it takes.
            for thorough in (False, True):
                best, bound, witnesses = bounds.assess(
                    self.region, samples, self.tolerance + NOISE, about, thorough, until
                )
                candidates.append(
                    Outlook(self.space.undominated(best), bound * (bound > NOISE) + 0.0)
                )
                outlook = min(reversed(candidates), key=lambda candidate: candidate.bound)
                if about is not None or outlook.bound <= self.tolerance:
                    break
                if question := choose_question(self.space, samples, witnesses, best):
                    return Outlook(outlook.best, outlook.bound, question)
        return outlook

    def _listed(self) -> Corners | None:
        """The region's vertices, if they are few enough. A capacity's cone has too many."""
        cone = self.space.problem.encoding.cone
        if cone.all_free or cone.free_names or cone.helpers:
            return None
        self._vertices = self._vertices or VertexBound(self.space)
        return self._vertices.follow(self.region)

    def _bounds(self) -> VertexBound | RivalBound:
        if self._listed() is None and isinstance(self.space, TableSpace):
            self._rivals = self._rivals or RivalBound(self.space)
            return self._rivals
        assert self._vertices is not None
        return self._vertices
