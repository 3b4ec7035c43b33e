"""Users' own Pyomo models and tables."""

import runpy
from dataclasses import replace
from itertools import count, permutations
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

from elicitation.oracles import is_dominated, outcomes, play, random_knapsack, scores
from marginlab.elicitation import Elicitation, SimulatedDecisionMaker
from marginlab.elicitation.regret import vertex_bound
from marginlab.errors import InputError, LimitError, SolverError
from marginlab.preferences import Choquet, DecisionProblem, Piecewise
from marginlab.solving import SOLVERS, NotOptimal, Status
from marginlab.solving.adapters import highs

TABLES = np.random.default_rng(0).integers(-20, 50, (3, 6, 6))


def assignment():
    model, places = pyo.ConcreteModel(), range(6)
    model.x = pyo.Var(places, places, within=pyo.Binary)
    model.rows = pyo.Constraint(places, rule=lambda m, i: sum(m.x[i, :]) == 1)
    model.columns = pyo.Constraint(places, rule=lambda m, j: sum(m.x[:, j]) == 1)
    cost, time, joy = (sum(int(T[ij]) * x for ij, x in model.x.items()) for T in TABLES)
    model.cost = pyo.Objective(expr=cost + 1e6)
    model.time = pyo.Objective(expr=time - 500)
    model.joy = pyo.Objective(expr=joy, sense=pyo.maximize)
    model.time.deactivate()
    return model


@pytest.mark.parametrize("solver", [None, "glpk"])
def test_an_assignment_with_costs_constants_and_its_own_objectives(solver):
    if solver and not SOLVERS[solver].version:
        pytest.skip(f"{solver} is not installed")
    model = assignment()
    points = np.array([TABLES[:, range(6), p].sum(axis=1) for p in permutations(range(6))])
    dialogue = Elicitation(model, solver=solver)
    assert dialogue.minimize == ["cost", "time"]
    assert play(dialogue, [-1, -0.7, 1.6], points + np.array([1e6, -500, 0])) < 1e-10
    assert dialogue.proved
    # The user's model is as it was, until they ask for the decision.
    assert model.cost.active and model.x[0, 0].value is None and not model.component("best_action")
    dialogue.best.apply(model)
    assert pyo.value(model.joy) == dialogue.best.objectives["joy"]
    assert dialogue.action(model) is dialogue.best


def test_the_ways_to_name_objectives():
    model = assignment()
    model.f = pyo.Expression(["u", "v"], rule=lambda m, k: m.x[0, 0] if k == "u" else m.x[0, 1])
    for objectives, names in [
        (["cost", model.joy], ["cost", "joy"]),
        (model.f, ["u", "v"]),
        ({"a": model.cost, "b": 2 * model.f["u"] + model.x[1, 1], "c": "f[v]"}, ["a", "b", "c"]),
    ]:
        assert Elicitation(model, objectives=objectives).ranges.index.tolist() == names
    for settings, message in [
        ({"objectives": ["cots", "joy"]}, "Did you mean 'cost'"),
        ({"objectives": ["cost"]}, "two or more"),
        ({"objectives": {"a": model.cost, "b": 3}}, "'b' must be one Pyomo expression"),
        ({"objectives": {"a": model.cost, "b": model.x}}, "'b' must be one Pyomo expression"),
        ({"objectives": {"a": model.cost, "b": assignment().joy}}, "another model"),
        ({"minimize": "joy"}, "maximises 'joy'"),
        ({"ordinal": {"joy": [1, 2]}}, "ordinal= does not go with a Pyomo model"),
        ({"tolerance": 5}, "share of the ranges"),
    ]:
        with pytest.raises(InputError, match=message):
            Elicitation(model, **settings)


def test_a_portfolio_with_a_curved_frontier():
    gain, variance = np.array([0.02, 0.05, 0.09, 0.12]), np.array([0.001, 0.01, 0.04, 0.09])
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(4), bounds=(0, 1))
    model.whole = pyo.Constraint(expr=sum(model.x.values()) == 1)
    objectives = {
        "gain": sum(g * model.x[i] for i, g in enumerate(gain)),
        "risk": sum(v * model.x[i] ** 2 for i, v in enumerate(variance)),
    }
    dialogue = Elicitation(model, 1e-5, objectives=objectives, minimize="risk")
    # By the KKT conditions, under the weights (1, 2) each share is (gain − level) / (4 variance).
    from scipy.optimize import brentq

    def shares(level):
        return np.maximum(gain - level, 0) / (4 * variance)

    x = shares(brentq(lambda level: shares(level).sum() - 1, -1, 1, xtol=1e-14))
    play(dialogue, [1, -2], np.array([[gain @ x, variance @ x**2]]))
    assert dialogue.proved
    assert dialogue.best.decision.tolist() == pytest.approx(x, abs=0.01)


def plane(integer):
    model = pyo.ConcreteModel()
    model.x = pyo.Var([0, 1], within=pyo.NonNegativeIntegers if integer else pyo.NonNegativeReals)
    model.limit = pyo.Constraint(expr=model.x[0] <= 4)
    return model


@pytest.mark.parametrize("integer", [False, True])
def test_unbounded_and_infeasible_models_are_named(integer):
    model = plane(integer)
    with pytest.raises(NotOptimal, match="unbounded: '1' can rise without end"):
        Elicitation(model, objectives=model.x)
    model.more = pyo.Constraint(expr=model.x[0] >= 5)
    with pytest.raises(NotOptimal, match="The model is infeasible"):
        Elicitation(model, objectives=model.x)


def test_general_integers_with_a_fixed_variable():
    model = plane(integer=True)
    model.spare = pyo.Var(initialize=3)
    model.spare.fix()
    model.room = pyo.Constraint(expr=7 * model.x[0] + 3 * model.x[1] <= 31 + model.spare)
    points = np.array([(a, b) for a in range(5) for b in range(12) if 7 * a + 3 * b <= 34])
    dialogue = Elicitation(model, objectives=model.x)
    assert play(dialogue, [2.4, 1], points) == 0
    assert dialogue.best.decision["spare"] == 3


def test_a_local_optimum_proves_nothing():
    if not SOLVERS["ipopt"].version:
        pytest.skip("Ipopt is not installed")
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, 20), initialize=1)
    objectives = {"a": pyo.sin(model.x) + model.x / 10, "b": pyo.cos(model.x)}
    dialogue = Elicitation(model, objectives=objectives, solver="ipopt")
    assert 0 <= dialogue.proposal.decision["x"] <= 20
    with pytest.raises(SolverError, match="only local optima"):
        dialogue.next_question()


@pytest.mark.parametrize("status", [Status.LIMIT, Status.OPTIMAL])
@pytest.mark.parametrize("failing", [1, 4, 9])
def test_a_solve_that_ends_short_counts_for_nothing(monkeypatch, failing, status):
    knapsack, weights = random_knapsack(7, 4, items=14), [1, 1.7, 0.8, 1.2]
    dialogue, calls, honest = Elicitation(knapsack), count(1), highs.solve

    def short(program, settings):
        claim = honest(program, settings)
        if not program.integer.any() or next(calls) < failing:
            return claim
        return replace(claim, status=status, x=program.lower, bound=claim.bound - 1)

    with monkeypatch.context() as patch, pytest.raises(NotOptimal, match="proves nothing"):
        patch.setattr(highs, "solve", short)
        play(dialogue, weights, outcomes(knapsack))
    assert play(dialogue, weights, outcomes(knapsack)) < 1e-12


def table(rows, columns, seed=0):
    values = np.random.default_rng(seed).random((rows, columns))
    return pd.DataFrame(values, [f"r{i}" for i in range(rows)], list("abcdefghijkl"[:columns]))


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (40, 1), (5000, 4), (150, 10)])
def test_a_table_with_a_cost(rows, columns):
    scored = table(rows, columns) * 100 - 70
    weights = np.random.default_rng(1).random(columns) * np.where(scored.columns == "a", -1, 1)
    dialogue = Elicitation(scored, minimize="a")
    assert play(dialogue, weights, scored.to_numpy()) < 1e-12
    assert dialogue.proved and dialogue.best.name == (scored @ weights).idxmax()


def follow(dialogue, values, unit):
    """Answer by a value for each row."""
    while question := dialogue.next_question():
        lead = values[question.first.name] - values[question.second.name]
        dialogue.answer("first" if lead > 0 else "second")
        assert (values.max() - values[dialogue.best.name]) / unit <= dialogue.max_regret + 1e-9
        assert dialogue.weights.sum() == pytest.approx(1)
    assert dialogue.proved and dialogue.best.name == values.idxmax()


@pytest.mark.parametrize("listed", [3000, 2])
def test_an_ordinal_criterion_and_the_problems_own_statements(monkeypatch, listed):
    monkeypatch.setattr(vertex_bound, "_LISTED", listed)
    scored, worth = table(60, 3), {"low": 0, "mid": 0.25, "top": 0.3}
    scored["level"] = pd.cut(-scored.sum(axis=1), 3, labels=list(worth)).astype(str)
    values = scored[["a", "b", "c"]] @ [0.3, 0.5, 0.2] + scored["level"].map(worth)
    ranking = values.iloc[:4].rank(ascending=False)
    dialogue = Elicitation(DecisionProblem(scored, ranking=ranking, ordinal={"level": list(worth)}))
    assert len(dialogue.stage.statements) == 3
    follow(dialogue, values, dialogue.ranges[["a", "b", "c"]] @ [0.3, 0.5, 0.2] + 0.3)


def on_a_sphere(rows, columns):
    scored = table(rows, columns)
    scored = scored.div(np.linalg.norm(scored, axis=1), axis=0)
    return (scored - scored.min()) / (scored.max() - scored.min())


def test_value_curves():
    scored = on_a_sphere(50, 3)
    curves = {"a": [0, 0.3, 0.33], "b": [0, 0.05, 0.3], "c": [0, 0.3, 0.37]}
    values = sum(scored[c].map(lambda x, c=c: np.interp(x, [0, 0.5, 1], curves[c])) for c in curves)
    follow(Elicitation(scored, value=Piecewise(2)), values, 1)


@pytest.mark.parametrize("order", [2, 3])
def test_a_capacity_with_a_negative_mass(order):
    s = on_a_sphere(40, 3)
    values = (
        0.3 * s.a + 0.3 * s.b + 0.1 * s.c + 0.5 * np.minimum(s.a, s.c) - 0.2 * np.minimum(s.a, s.b)
    )
    follow(Elicitation(s, value=Choquet(order), restrictions=["shapley(a) >= 30%"]), values, 1)


def test_only_a_capacity_can_recommend_the_balanced_action():
    scored = pd.DataFrame({"a": [1, 0, 0.4], "b": [0, 1, 0.4]}, ["left", "right", "middle"])
    dialogue = Elicitation(scored, value=Choquet(2))
    SimulatedDecisionMaker(dialogue, [0.1, 0.2, 0.7]).play()
    assert dialogue.best.name == "middle" and dialogue.proved
    with pytest.raises(InputError, match="never be worse"):
        SimulatedDecisionMaker(dialogue, [0.1, 2, -0.7])


def test_a_table_of_intervals_is_asked_about_at_its_midpoints():
    low = table(80, 3)
    high = low + table(80, 3, seed=1) / 5
    dialogue, middle = Elicitation(low, upper=high), ((low + high) / 2).to_numpy()
    assert play(dialogue, [1, 2, 1.4], middle) < 1e-12
    assert not is_dominated(scores(dialogue.best), middle)


def test_limits():
    with pytest.raises(LimitError, match="limit is 50"):
        random_knapsack(0, 51)
    with pytest.raises(LimitError, match="100 weights"):
        Elicitation(table(5, 3), value=Piecewise(40)).next_question()
    with pytest.raises(LimitError, match="20,000"):
        Elicitation(DecisionProblem(t := table(400, 2), grades=(t.a > 0.5).astype(int)))


def test_the_example_script(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "assignment.py"))
    assert "Proved best" in capsys.readouterr().out
