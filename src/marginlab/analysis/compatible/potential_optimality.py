"""The potentially optimal actions: those that some compatible weights put first."""

import logging

import numpy as np

from marginlab.preferences import (
    TIE,
    DecisionProblem,
    FeasibilityOracle,
    criteria_values,
    rank_actions,
)
from marginlab.solving import Indices, Mask, Vector

log = logging.getLogger("marginlab")


def can_be_best(problem: DecisionProblem, box: Vector) -> Mask:
    """``box`` holds each weight's range.

    An LP asks whether one action can be as good as some rivals. If it cannot, the duals give a
    convex combination of rivals that always beats it, and usually many other actions too.
    """
    oracle = FeasibilityOracle(problem, problem.families(soft=False))
    features, values = problem.midpoints, criteria_values(problem)
    centre, radius = box.mean(axis=1), (box[:, 1] - box[:, 0]) / 2
    best = np.zeros(len(features), bool)
    undecided = np.argsort(-features @ centre, kind="stable")
    spans, most = problem.feature_spans(), 2 * len(centre) + 10

    def unbeaten(actions: Indices, rival: Vector) -> Indices:
        leads = rival - features[actions]
        least = leads @ centre - np.abs(leads) @ radius
        return actions[least <= 1e-8 * spans.max()]

    rivals = undecided[:most]
    undecided = unbeaten(undecided, features[undecided[0]])
    while len(undecided):
        log.info("Looking for the actions that can be best; %d to go", len(undecided))
        a, undecided = undecided[0], undecided[1:]
        # The latest winners are the likeliest to beat the next action too.
        rivals = rivals[: 2 * most]
        while not best[a]:
            found = oracle.check(extra=features[a] - features[rivals])
            if found.w is None:
                if (total := found.extra_duals.sum()) > 0:
                    undecided = unbeaten(undecided, found.extra_duals @ features[rivals] / total)
                dominated = (values.lower[undecided] <= values.lower[a]).all(axis=1)
                dominated &= (values.upper[undecided] <= values.upper[a]).all(axis=1)
                undecided = undecided[~dominated]
                break
            scores = features @ found.w
            top = np.flatnonzero(scores >= scores.max() - TIE * (np.abs(found.w) @ spans))
            best[top[rank_actions(features[top], found.w, oracle.spans, TIE) == 1]] = True
            ahead = np.setdiff1d(np.flatnonzero(scores > scores[a]), rivals)
            best[a] |= not len(ahead)
            rivals = np.append(ahead[np.argsort(-scores[ahead])[: most // 2]], rivals)
        undecided = undecided[~best[undecided]]
    return best
