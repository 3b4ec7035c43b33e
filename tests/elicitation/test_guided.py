"""Questions and proofs where every answer is right."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.spatial import HalfspaceIntersection

from elicitation.oracles import is_dominated, max_regret, outcomes, play, random_knapsack, scores
from marginlab.elicitation import Elicitation, SimulatedDecisionMaker
from marginlab.elicitation.regret import vertex_bound
from marginlab.elicitation.regret.double_description import Vertices
from marginlab.errors import InputError
from marginlab.multiobjective import Knapsack, read_knapsack
from marginlab.solving import NotOptimal

trusting = partial(Elicitation, mistakes=0)
SIZES = ["2D_750", "3D_20", "3D_100", "4D_50", "5D_40", "6D_30"]


def known_front(path):
    if path.suffix == ".dat":
        return np.loadtxt(path.with_suffix(".min"))
    items = int(path.read_text().split()[0])
    return np.loadtxt(path, skiprows=items + 3)


@pytest.mark.parametrize(
    "name",
    [
        "2KP50-11.dat",
        *(f"random_{size}_1.in" for size in SIZES),
    ],
)
def test_the_best_of_a_known_front_is_proved(shared_data, name):
    path = shared_data / "knapsack" / name
    front, knapsack = known_front(path), read_knapsack(path)
    for weights in np.random.default_rng(3).dirichlet(np.ones(front.shape[1]), 2):
        dialogue = trusting(knapsack)
        assert play(dialogue, weights, front) < 1e-12
        assert dialogue.max_regret == 0 and dialogue.proved
        assert (front == scores(dialogue.best)).all(axis=1).any()


@pytest.mark.parametrize("seed", range(12))
def test_generated_knapsacks_with_ties_zero_weights_costs_and_negative_values(seed):
    random, objectives = np.random.default_rng(seed), 2 + seed % 5
    knapsack = random_knapsack(seed, objectives, rows=1 + seed % 3, low=-4, high=[6, 80][seed % 2])
    sign, weights = random.choice([-1, 1], objectives), random.integers(0, 3, objectives)
    weights[seed % objectives] += 1
    dialogue = trusting(knapsack, minimize=knapsack.profits.index[sign < 0])
    points = outcomes(knapsack)
    assert play(dialogue, sign * weights, points) < 1e-12
    assert dialogue.proved
    assert not any(is_dominated(sign * scores(s.best), sign * points) for s in dialogue.history)
    assert dialogue.weights.sum() == pytest.approx(1)


def test_the_bound_holds_for_all_weights_that_fit_and_not_only_the_hidden_ones():
    knapsack = random_knapsack(2, 4, items=11)
    points = outcomes(knapsack)
    points = points[[not is_dominated(point, points) for point in points]]
    dialogue = trusting(knapsack)
    person = SimulatedDecisionMaker(dialogue, [1, 2, 3, 1.5])
    while question := dialogue.next_question():
        dialogue.answer(person.choose(question))
        assert dialogue.max_regret >= max_regret(dialogue, points) - 1e-9
    assert len(dialogue.history) > 2


def test_a_tolerance_stops_sooner_and_can_be_lowered():
    knapsack = random_knapsack(0, 6, items=15)
    dialogue, weights = trusting(knapsack, tolerance=0.1), [1, 2.3, 0.7, 1.9, 1.1, 1.6]
    play(dialogue, weights, outcomes(knapsack))
    asked = len(dialogue.history)
    assert 0 < dialogue.max_regret <= 0.1 < dialogue.history[-2].max_regret
    with pytest.raises(InputError, match="no question"):
        dialogue.answer("first")
    dialogue.tolerance = 0
    assert play(dialogue, weights, outcomes(knapsack)) < 1e-12
    assert len(dialogue.history) > asked


def test_a_time_limit_can_be_changed_later():
    knapsack = random_knapsack(0, 3)
    dialogue = trusting(knapsack, time_limit=600)
    dialogue.time_limit = 1e-9
    with pytest.raises(NotOptimal, match="time limit"):
        dialogue.next_question()
    dialogue.time_limit = None
    assert play(dialogue, [1, 2.3, 0.7], outcomes(knapsack)) < 1e-12


@pytest.mark.parametrize("units", [[1e-7, 1, 1e9], [1e12, 1e12, 1e12]])
def test_units_do_not_matter(units):
    plain = random_knapsack(2, 3)
    knapsack = Knapsack(plain.profits.mul(units, axis=0), plain.weights, plain.capacity)
    dialogue = trusting(knapsack)
    assert play(dialogue, np.array([1, 2.1, 1.3]) / units, outcomes(knapsack)) < 1e-12
    assert dialogue.proved


@pytest.mark.parametrize("seed", range(3))
def test_with_too_many_vertices_a_polytope_around_the_weights_gives_the_proof(monkeypatch, seed):
    monkeypatch.setattr(vertex_bound, "_LISTED", 6)
    monkeypatch.setattr(vertex_bound, "_AROUND", 10)
    knapsack = random_knapsack(seed, 5)
    dialogue = trusting(knapsack)
    assert play(dialogue, np.random.default_rng(seed).random(5), outcomes(knapsack)) < 1e-12
    assert dialogue.proved


def test_ten_objectives():
    knapsack = random_knapsack(0, 10, items=15)
    dialogue = trusting(knapsack, tolerance=0.05)
    play(dialogue, np.random.default_rng(0).random(10), outcomes(knapsack), most=100)
    assert dialogue.max_regret <= 0.05


def test_an_action_that_is_best_on_everything_needs_no_question():
    dialogue = trusting(Knapsack([[5, 1], [4, 2], [0, 0]], [1, 1], 1))
    assert dialogue.next_question() is None
    assert dialogue.best.decision.tolist() == [1, 0] and dialogue.max_regret == 0
    assert (dialogue.ranges > 0).all()


def test_ranges_are_the_spread_over_the_optima_unless_given():
    knapsack = Knapsack([[5, 1, 4], [2, 9, 8]], [1, 1, 1], 1)
    assert trusting(knapsack).ranges.to_dict() == {"f1": 4, "f2": 7}
    assert trusting(knapsack, ranges={"F2": 10}).ranges.to_dict() == {"f1": 4, "f2": 10}
    table = pd.DataFrame({"f1": [5, 1, 0], "f2": [2, 9, -50]})
    assert trusting(table).ranges.to_dict() == pytest.approx({"f1": 4, "f2": 7})


@pytest.mark.parametrize("seed", range(20))
def test_vertices_are_those_of_qhull_also_where_rows_meet_in_one_face(seed):
    random, size = np.random.default_rng(seed), 3 + seed % 4
    inner, actions = random.dirichlet(np.ones(size)), random.integers(0, 3, (7, size))
    vertices, rows = Vertices(np.eye(size)), list(np.eye(size))
    for a, b in random.integers(0, 7, (14, 2)):
        if (row := actions[a] - actions[b]).any():
            rows.append(row * np.sign(row @ inner) / np.linalg.norm(row))
            vertices.cut(rows[-1])
    rows = np.array(rows)
    walls = -np.c_[rows[:, :-1] - rows[:, -1:], rows[:, -1]]
    expected = HalfspaceIntersection(walls[walls[:, :-1].any(axis=1)], inner[:-1]).intersections
    found = sorted(map(tuple, vertices.points[:, :-1].round(8)))
    assert found == sorted(set(map(tuple, expected.round(8))))


def test_the_best_of_a_front_from_dynamic_programming_is_proved(tmp_path):
    items = np.random.default_rng(0).integers(1, 40, (40, 3))  # a weight, and two profits
    capacity = items[:, 0].sum() // 2
    # By load and first profit, the most of the second profit.
    most = np.full((capacity + 1, items[:, 1].sum() + 1), -np.inf)
    most[0, 0] = 0
    for weight, first, second in items:
        most[weight:, first:] = np.maximum(most[weight:, first:], most[:-weight, :-first] + second)
    second = most.max(axis=0)
    points = np.c_[np.arange(len(second)), second][second >= 0]
    np.savetxt(tmp_path / "k.in", items, "%d", header=f"40 2\n{capacity}", comments="")
    for weights in np.random.default_rng(3).dirichlet(np.ones(2), 2):
        dialogue = trusting(read_knapsack(tmp_path / "k.in"))
        assert play(dialogue, weights, points) < 1e-12
        assert dialogue.max_regret == 0 and not is_dominated(scores(dialogue.best), points)
