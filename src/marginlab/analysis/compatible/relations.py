"""The necessary and the possible relation (Greco, Mousseau and Słowiński, 2008).

Only a few pairs need an LP. Most are decided by what is known already: weights from an earlier LP
that reverse the pair, the rows of an earlier LP's basis, dominance, or transitivity.
"""

import logging
from collections.abc import Callable
from functools import cached_property
from itertools import permutations

import numpy as np

from marginlab.preferences import DecisionProblem, FeasibilityOracle, criteria_values
from marginlab.solving import Indices, Mask, Vector, require_time

from .polytope import Polytope, Vertex

log = logging.getLogger("marginlab")

#: With the scores' range at about 1, a lead nearer to 0 than this is a tie.
_TIE = 1e-9
#: A pair whose lead can never pass this size gets a narrower tie in proportion, down to rounding.
_SMALL_LEAD, _ROUNDING = 1e-2, 2e-15
_CHUNK = 64


def _random_vertices(polytope: Polytope) -> list[Vertex]:
    """Some vertices in random directions."""
    width = len(polytope.names)
    costs = np.random.default_rng(0).normal(size=(min(2 * width, 16), width))
    return [polytope.minimize(cost * polytope.total) for cost in costs]


class _TieTolerance:
    """How near to 0 a pair's lead must be to be a tie. Nearly equal actions get a smaller one."""

    def __init__(self, features: Vector, vertices: list[Vertex]) -> None:
        self.largest = np.abs([vertex.w for vertex in vertices]).max(axis=0)
        self.rounding = _ROUNDING * max(float(np.abs(features).max(axis=0) @ self.largest), 1.0)

    def __call__(self, differences: Vector) -> Vector:
        share = np.minimum(np.abs(differences) @ self.largest / _SMALL_LEAD, 1.0)
        return np.maximum(_TIE * share, self.rounding)


def necessary_between(polytope: Polytope, features: Vector) -> Mask:
    """The necessary relation among a few actions. The polytope must be balanced."""
    tie = _TieTolerance(features, _random_vertices(polytope))
    ties = np.array([tie(row - features) for row in features])
    holds = np.ones(ties.shape, bool)
    for a, b in permutations(range(len(features)), 2):
        if holds[a, b]:  # no weights so far have put b ahead
            scores = features @ polytope.minimize(features[a] - features[b]).w
            holds &= scores[:, None] - scores >= -ties
    return holds


class Relations:
    """Row a, column b: a is at least as good as b. Intervals count at their midpoints."""

    def __init__(self, problem: DecisionProblem) -> None:
        self.problem, self.features = problem, problem.midpoints
        self.oracle = FeasibilityOracle(problem, problem.families(soft=False))
        self.polytope = Polytope.of(self.problem, balanced=True)
        self.vertices = _random_vertices(self.polytope)
        self.tie = _TieTolerance(self.features, self.vertices)
        #: A row for each vertex's weights, and for each that was found to tie or reverse a pair.
        self.at_vertices = np.array([vertex.w for vertex in self.vertices])
        self.at_ties = self.at_vertices[:0]
        centre = self.at_vertices.mean(axis=0)
        self.order = np.argsort(-self.features @ centre, kind="stable")
        #: Where a is known to be better than b under all compatible weights, with no tie.
        self.strict = self._stated()

    @cached_property
    def necessary(self) -> Mask:
        known = self.strict | self._dominance()

        def decide(a: int, b: int) -> None:
            if self._least_lead(a, b) >= -_TIE:
                known[a, b] = True
                known[a] |= known[b]

        def unrefuted(a: int, others: Indices, most: int | None) -> Mask:
            least = self._least_under(self.at_vertices[:most], a, others)
            return least >= -max(_TIE, self.tie.rounding)

        self._sweep(known, np.ones_like(known), known.copy(), unrefuted, decide)
        return known

    @cached_property
    def possible(self) -> Mask:
        """a can be as good as b unless b is better under all compatible weights."""
        necessary, strict = self.necessary, self.strict

        def decide(a: int, b: int) -> None:
            self._least_lead(a, b)
            if not strict[a, b]:
                behind = self.features[b] - self.features[a]
                if (w := self.oracle.check(extra=behind[None]).w) is not None:
                    self.at_ties = np.vstack([self.at_ties, w / (w @ self.polytope.total)])
                    return
            strict[a] |= necessary[b]

        def unrefuted(a: int, others: Indices, most: int | None) -> Mask:
            return self._least_under(self.at_ties[:most], a, others) > self.tie.rounding

        self._sweep(strict, necessary & ~necessary.T, necessary, unrefuted, decide)
        return ~strict.T

    def _sweep(
        self,
        known: Mask,
        asked: Mask,
        as_good: Mask,
        unrefuted: Callable[[int, Indices, int | None], Mask],
        decide: Callable[[int, int], None],
    ) -> None:
        """Fill ``known`` from the worst action up, taking each one's nearest partners first.

        So a pair that holds brings with it the finished row of the worse action.
        """
        order = self.order
        for done, a in enumerate(order[::-1].tolist()):
            require_time("comparing actions")
            if done % 50 == 0:
                log.info("Comparing action %d of %d with the others", done + 1, len(order))
            known[a] |= known[order[as_good[a, order]][:_CHUNK]].any(axis=0)
            others = order[(asked[a] & ~known[a])[order]]
            others = others[unrefuted(a, others, 16)]
            while len(others):
                nearest = others[:_CHUNK]
                for b in nearest[unrefuted(a, nearest, None)].tolist():
                    if not known[a, b] and unrefuted(a, np.array([b]), None)[0]:
                        decide(a, b)
                others = others[_CHUNK:][~known[a, others[_CHUNK:]]]

    def _least_under(self, weights: Vector, a: int, others: Indices) -> Vector:
        """a's least lead over each of the others, under these rows of weights."""
        return (weights @ (self.features[a] - self.features[others]).T).min(axis=0, initial=1.0)

    def _least_lead(self, a: int, b: int) -> float:
        """a's least lead over b, in a unit in which ``_TIE`` is a tie.

        It notes in ``strict`` if the proof rules out a tie.
        """
        difference = self.features[a] - self.features[b]
        cost = difference * (_TIE / self.tie(difference))
        leads = self.at_vertices @ cost
        if leads.min() < -_TIE:
            return float(leads.min())
        # A degenerate vertex comes with several bases, and the later ones are the likelier to fit.
        for k in np.flatnonzero(leads <= leads.min() + 1e-13)[::-1][:4]:
            holds, strictly = self.vertices[k].proves(cost)
            if holds:
                self.strict[a, b] |= strictly or leads[k] > _TIE
                return float(leads[k])
        vertex = self.polytope.minimize(cost)
        self.vertices.append(vertex)
        self.at_vertices = np.vstack([self.at_vertices, vertex.w])
        if vertex.value >= -_TIE:
            self.strict[a, b] |= vertex.value > _TIE or vertex.proves(cost)[1]
        return vertex.value

    def _stated(self) -> Mask:
        statements, stated = self.problem.statements, np.zeros((len(self.features),) * 2, bool)
        stated[*statements.pairs.T] = True
        for order in statements.orders:
            stated[np.ix_(order.actions, order.actions)] |= order.level[:, None] > order.level
        return stated

    def _dominance(self) -> Mask:
        values = criteria_values(self.problem)
        ends = values.lower if values.upper is values.lower else np.c_[values.lower, values.upper]
        dominates = np.ones((len(ends),) * 2, bool)
        for column in ends.T:
            require_time("comparing actions")
            dominates &= column[:, None] >= column
        return dominates
