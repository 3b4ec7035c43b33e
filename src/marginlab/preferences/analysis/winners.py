"""The actions that some compatible weights put first, on tables of any length."""

from __future__ import annotations

import logging

import numpy as np

from marginlab.solving.program import Indices, Mask, Vector

from .evidence import TIE, Evidence
from .plain_conflicts import criteria_values

log = logging.getLogger("marginlab")


def can_be_best(evidence: Evidence, box: Vector) -> Mask:
    """``box`` holds each weight's range.

    An LP asks whether one action can be as good as some rivals. If it cannot, the duals give a
    blend of rivals that always beats it, and that blend usually rules out many others too.
    """
    features, values = evidence.problem.middle.lower, criteria_values(evidence.problem)
    centre, radius = box.mean(axis=1), (box[:, 1] - box[:, 0]) / 2
    best = np.zeros(len(features), bool)
    undecided = np.argsort(-features @ centre, kind="stable")
    most = 2 * len(centre) + 10

    def unbeaten(actions: Indices, rival: Vector) -> Indices:
        leads = rival - features[actions]
        least = leads @ centre - np.abs(leads) @ radius
        return actions[least <= 1e-8 * evidence.spans.max()]

    rivals = undecided[:most]
    undecided = unbeaten(undecided, features[undecided[0]])
    while len(undecided):
        log.info("Looking for the actions that can be best; %d to go", len(undecided))
        a, undecided = undecided[0], undecided[1:]
        # The latest winners are the likeliest to stand in the way again.
        rivals = rivals[: 2 * most]
        while not best[a]:
            verdict = evidence.judge(extra=features[a] - features[rivals])
            if verdict.w is None:
                if (total := verdict.extra_duals.sum()) > 0:
                    undecided = unbeaten(undecided, verdict.extra_duals @ features[rivals] / total)
                dominated = (values.lower[undecided] <= values.lower[a]).all(axis=1)
                dominated &= (values.upper[undecided] <= values.upper[a]).all(axis=1)
                undecided = undecided[~dominated]
                break
            scores = features @ verdict.w
            tie = TIE * (np.abs(verdict.w) @ evidence.spans)
            best |= scores >= scores.max() - tie
            ahead = np.setdiff1d(np.flatnonzero(scores > scores[a] + tie), rivals)
            best[a] |= not len(ahead)
            rivals = np.append(ahead[np.argsort(-scores[ahead])[: most // 2]], rivals)
        undecided = undecided[~best[undecided]]
    return best
