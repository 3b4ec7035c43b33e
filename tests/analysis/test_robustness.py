import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from analysis.oracle import VALUES, Oracle, listed_statements, mixed_problem, simulated
from marginlab.analysis import Polytope, robust_result

EXAMPLES = Path(__file__).parents[2] / "examples"


def assert_equals_one_lp_each(problem, statements):
    oracle, found, actions = Oracle(problem, statements), ml.robustness(problem), problem.actions
    for a in actions:
        leads = [oracle.lead(a, b) for b in actions]
        assert found.necessary.loc[a].tolist() == [oracle.least(d) > -1e-9 for d in leads]
        assert found.possible.loc[a].tolist() == [oracle.feasible([d]) for d in leads]
        assert (a in found.can_be_best) == oracle.feasible(leads)
    for ranges, rows in (
        (found.weight_ranges, np.eye(oracle.width)),
        (found.importance_ranges, problem.encoding.importance),
    ):
        ends = [[oracle.least(row), -oracle.least(-row)] for row in rows]
        np.testing.assert_allclose(ranges[["min", "max"]], ends, atol=1e-8)


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("seed", range(10))
def test_relations_and_ranges_equal_one_lp_each(seed, value):
    problem, statements = mixed_problem(seed, value)
    if Oracle(problem, statements).feasible():
        assert_equals_one_lp_each(problem, statements)
    else:
        with pytest.raises(ml.InconsistentPreferences):
            ml.robustness(problem)


@pytest.mark.parametrize("value", VALUES)
def test_the_same_when_rows_are_added_as_needed(value):
    table, worth, _ = simulated(22, 3, 0)
    said = {"grades": (worth[:18] * 16).round()}
    problem = ml.DecisionProblem(table, value=VALUES[value], **said)
    assert not Polytope.of(problem).whole
    assert_equals_one_lp_each(problem, listed_statements(said))


def test_a_stated_preference_is_never_tied_but_an_unstated_one_can_be():
    table = pd.DataFrame({"x": [1, 0, 0], "y": [0, 1, 0]}, ["a", "b", "c"])
    found = ml.robustness(ml.DecisionProblem(table, [("a", "b")]))
    assert not found.possible.loc["b", "a"] and not found.possible.loc["c", "a"]
    assert found.necessary.loc["b", "c"] and found.possible.loc["c", "b"]
    assert found.can_be_best == ["a"] and found.next_question is None
    np.testing.assert_allclose(found.weight_ranges, [[0.5, 1], [0, 0.5]])


def test_units_change_no_relation():
    table, _, pairs = simulated(20, 4, 8)
    plain = ml.robustness(ml.DecisionProblem(table, pairs))
    wild = ml.robustness(ml.DecisionProblem(table * [1e6, 1, 1e-4, 30], pairs, scale="none"))
    assert plain.necessary.equals(wild.necessary) and plain.possible.equals(wild.possible)
    assert plain.can_be_best == wild.can_be_best
    assert (wild.sampled_weights @ wild.problem.differences().T > 0).all(axis=None)


def test_the_next_question_is_open_and_about_the_winner():
    table = pd.DataFrame({"x": [1, 0, 0.2, 0.1], "y": [0, 1, 0.1, 0.2]}, list("abcd"))
    question = ml.robustness(ml.DecisionProblem(table, restrictions=["x >= 20%"])).next_question
    assert (question.first, question.second) == ("a", "b")
    assert question.share == pytest.approx(0.5 / 0.8, abs=0.02)


def test_a_huge_table_has_ranges_and_winners_but_no_square_tables():
    table, worth, _ = simulated(20_000, 3, 0)
    grades = (worth[:5000] * 4).round()
    found = ml.robustness(ml.DecisionProblem(table, grades=grades), samples=200)
    assert not found.small and len(table) > robust_result.MAX_COMPARED_ACTIONS
    fitted = ml.learn_weights(found.problem).weights
    assert fitted.between(found.weight_ranges["min"], found.weight_ranges["max"]).all()
    assert worth.idxmax() in found.can_be_best
    assert set(found.best_share[found.best_share > 0].index) <= set(found.can_be_best)
    assert "left out above" in repr(found) and "necessary" not in found.to_dict()
    for name in ("necessary", "possible", "rank_acceptability"):
        with pytest.raises(ml.LimitError, match="weight_ranges"):
            getattr(found, name)


@pytest.mark.parametrize(
    "wrong", [{"samples": 5}, {"samples": 1e4}, {"samples": 10**9}, {"seed": -1}, {"time_limit": 0}]
)
def test_bad_settings_are_named(wrong):
    with pytest.raises(ml.InputError, match=next(iter(wrong))):
        ml.robustness(mixed_problem(0, "linear")[0], **wrong)


@pytest.mark.parametrize("value", ["linear", "piecewise:2", "choquet"])
def test_the_command_gives_the_same_results(marginlab, value):
    table, pairs = EXAMPLES / "flats.csv", EXAMPLES / "flats_pairs.csv"
    options = ("--prefer", pairs, "--minimize", "rent,commute", "--value", value, "--robust")
    found = json.loads(marginlab("weights", table, *options, "--json")[1])["robustness"]
    loaded = ml.read_problem(table, prefer=pairs, minimize=["rent", "commute"], value=value)
    assert found == ml.robustness(loaded.problem).to_dict()
    assert "Old Town" in found["necessary"]["Harbour"]
    assert "Harbour" not in found["possible"]["Old Town"]
    assert "Most worth asking next" in marginlab("weights", table, *options)[1]


def test_names_stay_text_in_every_display():
    actions = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)])
    table = pd.DataFrame(np.eye(3), actions, ["<b>", "π\x1b", 7])
    problem = ml.DecisionProblem(table, [(("a", 1), ("a", 2))], value=ml.Choquet())
    for result in (ml.learn_weights(problem), ml.robustness(problem, samples=200)):
        assert "('a', 1)" in repr(result) and "\x1b" not in repr(result)
        assert "&lt;b&gt;" in result._repr_html_() and "<b>" not in result._repr_html_()
