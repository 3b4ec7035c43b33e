import json

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from analysis.oracle import LEVELS, VALUES, consistent, listed_statements, mixed_problem, simulated
from marginlab.files import Xmcda
from marginlab.files.xmcda.content import Comparison, Interval
from marginlab.preferences import value_model
from marginlab.preferences.problem_files.xmcda import problem_settings

CARS = ["ConsumptionTown", "Consumption120kmh", "Price"]


@pytest.mark.parametrize(("level", "sign"), [(0.4, 1), (0.6, -1)])
def test_balance_needs_a_capacity(level, sign):
    table = pd.DataFrame({"x": [1, 0, level], "y": [0, 1, level]}, ["a", "b", "even"])
    prefer = [pair[::sign] for pair in [("even", "a"), ("even", "b")]]
    with pytest.raises(ml.InconsistentPreferences):
        ml.learn_weights(ml.DecisionProblem(table, prefer))
    fit = ml.learn_weights(ml.DecisionProblem(table, prefer, value=ml.Choquet(2)))
    assert all(fit.scores[a] > fit.scores[b] for a, b in prefer)
    assert sign * fit.measure.interaction().loc["x", "y"] > 0.1 and fit.measure.is_monotone()
    assert ("complements" if sign > 0 else "substitutes") in repr(fit)


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(3), ml.Choquet(2), ml.Choquet(3)])
@pytest.mark.parametrize(
    ("name", "minimize"),
    [
        ("jacquet_lagreze_siskos_cars", CARS),
        ("siskos_transport", ["Price", "Time"]),
        ("kappalab_alternatives", []),
        ("thierry_cars", ["g1", "g2", "g3"]),
    ],
)
def test_public_rankings_are_restored_or_a_conflict_is_named(shared_data, name, minimize, value):
    table = pd.read_csv(shared_data / f"preferences/{name}.csv", index_col=0)
    ranks = pd.read_csv(shared_data / "preferences/thierry_ranking.csv", index_col=0)
    ranking = (table if "rank" in table else ranks).pop("rank")
    is_restored(table, ranking, minimize, value)


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(3), ml.Choquet(2), ml.Choquet(3)])
def test_generated_rankings_are_restored_or_a_conflict_is_named(value):
    restored = []
    for noise in (0, 0.03, 1):
        table, worth, _ = simulated(12, 3, 0, noise=noise)
        table["c0"] = 900 * (1 - table["c0"])
        restored.append(is_restored(table, worth.rank(ascending=False), ["c0"], value))
    assert restored[0] and not restored[-1]


def is_restored(table, ranking, minimize, value):
    """Whether the ranking is consistent, after checking the fit or the conflict against an LP."""
    problem = ml.DecisionProblem(table, ranking=ranking, minimize=minimize, value=value)
    if consistent(problem, listed_statements({"ranking": ranking})):
        fitted = ml.learn_weights(problem).ranking[ranking.index]
        assert fitted.rank().equals(ranking.rank())
        return True
    with pytest.raises(ml.InconsistentPreferences) as caught:
        ml.learn_weights(problem)
    assert not consistent(problem, caught.value.conflict)
    return False


def test_scores_are_sums_of_the_curves_in_the_users_units():
    problem, statements = mixed_problem(1, "piecewise")
    fit, table = ml.learn_weights(problem), problem.table
    named = table.loc[sorted({a for s in statements if isinstance(s, tuple) for a in s})]
    cost, gain = fit.curves["cost"], fit.curves["gain"]
    assert cost.index.tolist() == np.linspace(named.cost.max(), named.cost.min(), 3).tolist()
    assert fit.curves["size"].index.tolist() == LEVELS
    expected = (
        np.interp(named.gain, gain.index, gain)
        + np.interp(named.cost, cost.index[::-1], cost.to_numpy()[::-1])
        + named["size"].map(fit.curves["size"])
    )
    np.testing.assert_allclose(fit.scores[named.index], expected, atol=1e-12)
    assert fit.importance.tolist() == pytest.approx([c.iloc[-1] for c in fit.curves.values()])
    document = json.loads(json.dumps(fit.to_dict()))
    assert document["curves"]["cost"]["breakpoints"] == cost.index.tolist()


@pytest.mark.parametrize("value", [ml.Piecewise(1), ml.Choquet(1)])
def test_the_simplest_case_of_each_is_the_weighted_sum(value):
    table, _, pairs = simulated(30, 4, 6)
    linear = ml.learn_weights(ml.DecisionProblem(table, pairs))
    other = ml.learn_weights(ml.DecisionProblem(table, pairs, value=value))
    np.testing.assert_allclose(other.importance, linear.weights, atol=1e-7)
    assert other.ranking.equals(linear.ranking)  # beyond the range compared, too


def test_unscaled_scores_are_the_choquet_integral_by_its_definition():
    table, worth, _ = simulated(9, 3, 0)
    table += [10, 10.5, 9.8]
    problem = ml.DecisionProblem(table, ranking=-worth, scale="none", value=ml.Choquet(3))
    fit = ml.learn_weights(problem, C=100)
    for action, row in table.iterrows():
        rising = row.sort_values()
        steps = np.diff(rising, prepend=0)
        integral = sum(step * fit.measure[list(rising.index[k:])] for k, step in enumerate(steps))
        assert fit.scores[action] == pytest.approx(integral)


@pytest.mark.parametrize("order", [2, 3])
def test_restrictions_on_a_capacity_hold(order):
    table, _, pairs = simulated(10, 4, 8)
    restrictions = ["shapley(c0) = 40%", "c1 = 2*c2", "interaction(c3, c0) = -0.1"]
    problem = ml.DecisionProblem(table, pairs, restrictions=restrictions, value=ml.Choquet(order))
    fit = ml.learn_weights(problem, C=10)
    values = fit.measure.to_values()
    shapley = values.shapley()
    assert (shapley.c0, shapley.c1) == pytest.approx((0.4, 2 * shapley.c2))
    assert values.interaction().loc["c0", "c3"] == pytest.approx(-0.1) and values.is_monotone()
    assert fit.to_dict()["shapley"] == pytest.approx(shapley.to_dict())


def test_restrictions_on_curves_hold():
    table = mixed_problem(0, "linear")[0].table
    restrictions = ["cost = 30%", "gain[1] = 2*gain[2]", "size=mid = 10%"]
    settings = {"minimize": "cost", "ordinal": {"size": LEVELS}, "restrictions": restrictions}
    value = ml.Piecewise({"gain": 2})
    fit = ml.learn_weights(
        ml.DecisionProblem(table, grades=table.gain, value=value, **settings), C=10
    )
    assert fit.curves["cost"].tolist() == pytest.approx([0, 0.3])
    assert fit.curves["gain"].iloc[1] == pytest.approx(fit.importance.gain * 2 / 3)
    assert fit.curves["size"]["mid"] == pytest.approx(0.1)


@pytest.mark.parametrize("value", VALUES)
def test_intervals_hold_in_the_worst_case(value):
    table, worth, _ = simulated(6, 3, 0)
    best, worst = worth.idxmax(), worth.idxmin()
    problem = ml.DecisionProblem(table, [(best, worst)], upper=table + 0.05, value=VALUES[value])
    fit = ml.learn_weights(problem)
    lead = fit.score(table)[best] - fit.score(table + 0.05)[worst]
    assert lead * fit.raw_weights.sum() == pytest.approx(1)


def test_names_and_refusals():
    assert value_model(" Piecewise: 4") == ml.Piecewise(4) and value_model("choquet") == ml.Choquet(
        2
    )
    for wrong in ("uta", "choquet:0", "piecewise:2.5", "linear:2"):
        with pytest.raises(ml.InputError):
            value_model(wrong)
    wide = pd.DataFrame(np.eye(200))
    for value in (ml.Choquet(2), ml.Choquet(150), ml.Piecewise(10**9)):
        with pytest.raises(ml.LimitError):
            ml.DecisionProblem(wide, value=value)


def test_the_xmcda_case_keeps_its_order_and_its_constraints(shared_data, marginlab):
    folder = shared_data / "xmcda/ls_ranking/in"
    code, out, err = marginlab("weights", folder, "--json")
    fit = json.loads(out)
    assert code == 0 and "no criterion g1 or g2" in err
    assert all(fit["ranking"][a] < fit["ranking"][b] for a, b in ml.read_xmcda(folder).prefer)
    assert fit["shapley"]["Lon"] >= fit["shapley"]["Hea"] + 0.05 - 1e-9
    assert fit["interaction"]["Con"]["Env"] >= fit["interaction"]["Con"]["Lon"] + 0.01 - 1e-9
    err = marginlab("weights", folder, "--value", "linear", "--C", "1")[2]
    assert "k-additivity of 2 is not used" in err and "do not interact" in err


def test_xmcda_thresholds_hold_and_what_is_left_out_is_said():
    content = Xmcda(
        pd.DataFrame(np.eye(3), list("abc"), list("xyz")),
        prefer=[("a", "b")],
        k_additivity=2,
        shapley_preorder=[Comparison("z", "x", 0.05), Comparison("g1", "g2")],
        interaction_preorder=[Comparison(("y", "z"), ("x", "y"), 0.01)],
    )
    settings, remarks = problem_settings(content, None)
    fit = ml.learn_weights(ml.DecisionProblem(**settings))
    index = fit.measure.interaction()
    assert fit.scores["a"] > fit.scores["b"] and "no criterion g1 or g2" in remarks[0]
    assert fit.importance["z"] >= fit.importance["x"] + 0.05 - 1e-9
    assert index.loc["y", "z"] >= index.loc["x", "y"] + 0.01 - 1e-9
    remarks = " ".join(problem_settings(content, "linear")[1])
    assert "k-additivity of 2 is not used" in remarks and "do not interact" in remarks


def test_xmcda_constraints_take_any_name():
    table = pd.DataFrame(np.eye(3), list("abc"), ["1", "fuel use", "x-y"])
    content = Xmcda(
        table,
        prefer=[("a", "b")],
        shapley_preorder=[Comparison("fuel use", "x-y", equal=True)],
        shapley_intervals=[Interval("1", 0.5, 0.5)],
        interaction_intervals=[Interval(("1", "x-y"), -0.2, -0.2)],
    )
    settings, remarks = problem_settings(content, None)
    fit = ml.learn_weights(ml.DecisionProblem(**settings))
    assert fit.importance.tolist() == pytest.approx([0.5, 0.25, 0.25]) and not remarks
    assert fit.measure.interaction().loc["1", "x-y"] == pytest.approx(-0.2)
