"""Criteria that are free in sign or nominal, gaps in a table, and advice on directions."""

import json

import numpy as np
import pandas as pd
import pytest

import marginlab as ml


def test_a_free_weight_is_that_of_the_right_direction():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((12, 3)), columns=list("abc"))
    grades = table @ [1, -3, 0.5]
    directed = ml.learn_weights(ml.DecisionProblem(table, grades=grades, minimize="b"))
    problem = ml.DecisionProblem(table, grades=grades, free=["a", "b"])
    free = ml.learn_weights(problem)
    assert free.weights.tolist() == pytest.approx(directed.weights * [1, -1, 1])
    assert free.importance.tolist() == pytest.approx(directed.importance.tolist())
    assert free.ranking.equals(directed.ranking) and not ml.conflicts(problem).irreducible
    for refused in (ml.robustness, lambda problem: ml.Elicitation(problem, 0.1)):
        with pytest.raises(ml.InputError, match="'a' is free"):
            refused(problem)
    with pytest.raises(ml.InputError, match="a share is no linear restriction"):
        ml.DecisionProblem(table, free="a", restrictions=["b >= 20%"])
    with pytest.raises(ml.InputError, match="both minimised and free"):
        ml.DecisionProblem(table, free="a", minimize="a")


def test_a_conflict_under_a_free_criterion_is_no_dominated_pair():
    table = pd.DataFrame({"t": [1, 2, 3]}, list("abc"))
    with pytest.raises(ml.InconsistentPreferences) as caught:
        ml.learn_weights(ml.DecisionProblem(table, [("b", "c"), ("b", "a")], free="t"))
    assert len(caught.value.conflict) == 2
    # Falling weights honour two of these statements, and rising ones only one.
    torn = ml.DecisionProblem(table, [("b", "c"), ("b", "a"), ("a", "c")], free="t")
    assert ml.conflicts(torn).smallest_repair == [("b", "a")]


def test_a_free_curve_may_peak():
    table = pd.DataFrame({"heat": [10, 20, 30]}, ["cold", "mild", "hot"])
    problem = ml.DecisionProblem(
        table, ranking=["mild", "hot", "cold"], free="heat", value=ml.Piecewise(2)
    )
    fit = ml.learn_weights(problem)
    assert fit.raw_weights.tolist() == pytest.approx([2, -1])
    assert fit.curves["heat"].tolist() == pytest.approx([0, 1, 0.5])
    assert fit.importance.tolist() == pytest.approx([1])


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(1)])
def test_nominal_levels_take_any_order(value):
    table = pd.DataFrame({"make": ["p", "q", "r", "P "], "cost": [1, 1, 1, 2]}, list("abcd"))
    how = {"ranking": list("acbd"), "minimize": "cost", "nominal": "make", "value": value}
    problem = ml.DecisionProblem(table, **how)
    fit = ml.learn_weights(problem)
    assert fit.raw_weights.tolist() == pytest.approx([2, 0, 1, 3])
    assert fit.importance.tolist() == pytest.approx([2 / 6, 3 / 6])
    assert ml.robustness(problem).can_be_best == ["a"]
    necessary = ml.robustness(ml.DecisionProblem(table, **how | {"ranking": None})).necessary
    assert necessary.loc["a", "d"] and necessary.to_numpy().sum() == 4 + 1


def test_a_gap_spans_its_columns_range_on_request():
    table = pd.DataFrame({"x": [5, np.nan, 2], "y": [1, 4, 6], "z": ["S", "L", None]}, list("abc"))
    how = {"ranking": list("abc"), "minimize": "y", "ordinal": {"z": ["S", "L"]}}
    with pytest.raises(ml.InputError, match=r"'b' on 'x' is missing\. With missing=.range"):
        ml.DecisionProblem(table, **how)
    lower, upper = (table.fillna({"x": x, "z": z}) for x, z in ((2, "S"), (5, "L")))
    expected = ml.DecisionProblem(lower, upper=upper, **how).differences()
    assert ml.DecisionProblem(table, missing="range", **how).differences().equals(expected)
    with pytest.raises(ml.InputError, match="'b' on 'x' must be known exactly"):
        ml.DecisionProblem(table, missing="range", free="x", **how)


def test_zero_weights_name_the_direction_to_change():
    table, grades = pd.DataFrame({"a": [1, 2, 4], "b": [4, 3, 1]}), {0: 1, 1: 2, 2: 3}
    with pytest.raises(ml.ZeroWeights, match=r"higher on a\. .*stop minimising.* lower on b\."):
        ml.learn_weights(ml.DecisionProblem(table, grades=grades, minimize="a"), C=1)


def test_names_with_commas_and_robustness_without_statements(marginlab, tmp_path):
    (tmp_path / "t.csv").write_text(
        'plan,gain,"cost, net","note, old"\nA,4,2,x\nB,6,6,y\nC,0,0,z\n'
    )
    words = ["weights", tmp_path / "t.csv", "--minimize", "cost, net", "--ignore", "note,old"]
    # A is best while the weight on gain lies between 1/3 and 2/3.
    found = json.loads(marginlab(*words, "--robust", "--json")[1])["robustness"]
    assert found["best_share"] == pytest.approx(dict.fromkeys("ABC", 1 / 3), abs=0.03)
    found = json.loads(marginlab(*words, "--robust", "--json", "--restrict", "gain = 70%")[1])
    assert found["robustness"]["can_be_best"] == ["B"]
