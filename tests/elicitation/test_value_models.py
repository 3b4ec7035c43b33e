"""Value curves and capacities on knapsacks and integer models, against enumeration."""

from itertools import permutations

import numpy as np
import pyomo.environ as pyo
import pytest

import marginlab as ml
from elicitation.oracles import is_dominated, outcomes, random_knapsack, scores
from elicitation.test_sources import TABLES, assignment, plane

VALUES = {
    ml.Choquet(2): lambda u: 0.8 * u[..., :2].min(axis=-1) + u @ [0.03, 0.05, 0.12],
    ml.Choquet(3): lambda u: 0.9 * u.min(axis=-1) + u @ [0.02, 0.03, 0.05],
    ml.Piecewise(2): lambda u: np.minimum(u, 0.45 + 0.1 * u) @ [0.3, 0.33, 0.37] / 0.55,
}


def follow(dialogue, points, sign, value):
    """Answer by a value of the scores, scaled over the front. Returns the true best point."""
    gains = np.unique(points, axis=0) * sign
    front = gains[[not is_dominated(point, gains) for point in gains]]

    def worth(point):
        return value((point * sign - front.min(axis=0)) / np.ptp(front, axis=0))

    while question := dialogue.next_question():
        if not dialogue.mistakes:
            assert worth(points).max() - worth(scores(dialogue.best)) <= dialogue.max_regret + 1e-9
        better = worth(scores(question.first)) > worth(scores(question.second))
        dialogue.answer("first" if better else "second")
    assert dialogue.proved and not dialogue.doubtful
    return points[worth(points).argmax()]


@pytest.mark.parametrize("model", VALUES, ids=str)
def test_a_knapsack_with_two_capacities(model):
    knapsack = random_knapsack(4, 3, items=11, rows=2)
    dialogue = ml.Elicitation(knapsack, mistakes=0, value=model)
    best = follow(dialogue, outcomes(knapsack), 1, VALUES[model])
    assert scores(dialogue.best).tolist() == best.tolist()
    assert (knapsack.profits @ dialogue.best.decision).tolist() == best.tolist()


def test_an_assignment_with_mixed_senses():
    model, value = assignment(), ml.Choquet(3)
    points = np.array([TABLES[:, range(6), p].sum(axis=1) for p in permutations(range(6))])
    dialogue = ml.Elicitation(model, value=value)
    best = follow(dialogue, points + np.array([1e6, -500, 0]), [-1, -1, 1], VALUES[value])
    dialogue.best.apply(model)
    assert [pyo.value(o) for o in (model.cost, model.time, model.joy)] == best.tolist()


@pytest.mark.parametrize(
    ("value", "weights"),
    [(ml.Choquet(), [0.1, 0.1, 0.8]), (ml.Piecewise({"f1": 2, "f2": 2}), [9, 1, 9, 1])],
)
def test_it_ends_on_an_unsupported_point_and_is_resumed(value, weights, tmp_path):
    knapsack = ml.Knapsack([[10, 0, 4, 3], [0, 10, 4, 3]], [1] * 4, 1)
    dialogue = ml.Elicitation(knapsack, value=value, autosave=tmp_path / "d.json")
    dialogue.prefer({3}, "0000")  # both lie behind the front
    ml.SimulatedDecisionMaker(dialogue, weights).play()
    for ended in (dialogue, ml.Elicitation.load(tmp_path / "d.json")):
        assert ended.proved and ended.best.decision.tolist() == [0, 0, 1, 0]


def test_what_has_no_exact_front_is_refused():
    knapsack, model = random_knapsack(0, 2), plane(integer=False)
    model.room = pyo.Constraint(expr=model.x[0] + model.x[1] <= 6)
    with pytest.raises(ml.InputError, match="cannot be listed exactly"):
        ml.Elicitation(model, objectives=model.x, value=ml.Choquet())
    with pytest.raises(ml.InputError, match="upper= does not go with value curves"):
        ml.Elicitation(knapsack, upper=knapsack.profits + 1, value=ml.Piecewise())
    with pytest.raises(ml.InputError, match="must be a value model"):
        ml.Elicitation(knapsack, value="choquet")
    with pytest.raises(ml.NotOptimal, match="needs the whole Pareto front"):
        ml.Elicitation(random_knapsack(0, 6, items=200), value=ml.Choquet(), time_limit=0.3)
