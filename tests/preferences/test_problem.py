"""What a decision problem accepts, and what it says about input that it cannot."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import marginlab as ml
from instances import PREFER, TABLE, paper_problem


def changed(action, criterion, value):
    table = TABLE.astype(object)
    table.loc[action, criterion] = value
    return table


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"prefer": [("a1", "a7")]}, "Unknown action 'a7'"),
        ({"prefer": [("a1", "a1")]}, "compares 'a1' with itself"),
        ({"prefer": ("a1", "a2")}, "must list pairs"),
        ({"prefer": np.zeros((2, 3))}, "two columns"),
        ({"table": changed("a2", "C3", np.nan)}, "'a2' on 'C3' is missing"),
        ({"table": changed("a2", "C3", None)}, "'a2' on 'C3' is missing"),
        ({"table": changed("a2", "C3", np.inf)}, "'a2' on 'C3' is infinite"),
        ({"table": changed("a2", "C3", "many")}, "'a2' on 'C3' is 'many'"),
        ({"table": changed("a2", "C1", "Top")}, "'a2' on 'C1' is 'Top'.*Low, Average, High"),
        ({"table": TABLE.assign(C3=pd.Timestamp("2020-01-01"))}, "not a number"),
        ({"table": TABLE.rename(index={"a6": "a1"})}, "Two actions are named 'a1'"),
        ({"table": TABLE.rename(columns={"C4": "C3"})}, "Two criteria are named 'C3'"),
        ({"table": TABLE.iloc[:0]}, "a row for each action"),
        ({"table": "scores.csv"}, "read_table"),
        ({"ordinal": None}, "list them worst first"),
        ({"minimize": ["cost"]}, "Unknown criterion 'cost'"),
        ({"minimize": ["C1"]}, "is ordinal"),
        ({"upper": changed("a3", "C2", 1)}, "'a3' on 'C2' is reversed"),
        ({"upper": TABLE.iloc[1:]}, "upper ends.*'a1'"),
        ({"scale": {"C2": 0}}, "scale of 'C2'"),
        ({"scale": "zscore"}, "scale must be"),
        ({"ranking": ["a1", "a2", "a1"]}, "'a1' appears twice"),
        ({"grades": {"a1": "good"}}, "'a1' has 'good'"),
    ],
)
def test_bad_input_names_its_cause(changes, message):
    with pytest.raises(ml.InputError, match=message):
        paper_problem(**changes)


def test_nothing_to_learn_from():
    with pytest.raises(ml.InputError, match="nothing to learn"):
        ml.learn_weights(paper_problem(prefer=[], grades={"a1": 1, "a2": 1}))


def test_too_many_criteria_are_refused():
    with pytest.raises(ml.LimitError, match="transposed"):
        ml.DecisionProblem(np.zeros((2, 2001)))


@pytest.mark.parametrize(
    "changes",
    [
        {"prefer": np.array(PREFER)},
        {"prefer": pd.DataFrame(PREFER)},
        {"prefer": iter(PREFER)},
        {"prefer": [(a.upper(), f" {b}") for a, b in PREFER]},
        {"table": TABLE.assign(C1=TABLE.C1.str.lower())},
        {"table": TABLE.convert_dtypes()},
        {"table": TABLE.assign(C1=pd.Categorical(TABLE.C1))},
        {"upper": TABLE.iloc[::-1, ::-1]},
    ],
)
def test_other_spellings_give_the_same_rows(changes):
    pd.testing.assert_frame_equal(
        paper_problem(**changes).differences(), paper_problem().differences()
    )


def test_a_ranking_may_be_partial_a_list_or_a_dict():
    forms = [["a1", ["a2", "a5"], "a4"], {"a1": 1, "a2": 2, "a5": 2, "a4": 7, "a3": None}]
    first, second = (paper_problem(prefer=None, ranking=form).differences() for form in forms)
    pd.testing.assert_frame_equal(first, second)
    assert len(first) == 5


def test_ranges_come_from_the_named_actions_then_the_table_then_one():
    table = pd.DataFrame({"a": [1, 3, 100], "b": [0.3, 0.1 + 0.2, 5.3], "c": 7, "d": [0, 1, 2]})
    fit = ml.learn_weights(ml.DecisionProblem(table, [(1, 0)], scale={"d": 10}))
    assert fit.scaling.tolist() == pytest.approx([2, 5, 1, 10])


NAMES = ["price", "time", "fuel-cost", "top speed", "2020", "Δt"]


def rows_of(text):
    problem = ml.DecisionProblem(pd.DataFrame(np.eye(6), columns=NAMES), restrictions=text)
    return problem.cone.matrix(NAMES), [row.equality for row in problem.cone.rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("price <= 5*time", [[-1, 5, 0, 0, 0, 0]]),
        ("PRICE ≤ 5 time", [[-1, 5, 0, 0, 0, 0]]),
        ("price/time <= 5", [[-1, 5, 0, 0, 0, 0]]),
        ("5 >= price/time", [[-1, 5, 0, 0, 0, 0]]),
        ("price >= 20%", [[0.8, -0.2, -0.2, -0.2, -0.2, -0.2]]),
        ("0.2 <= price <= 50 %", [[0.8, *[-0.2] * 5], [-0.5, *[0.5] * 5]]),
        ("fuel-cost - Top  Speed >= -(time + δT)/2", [[0, 0.5, 1, -1, 0, 0.5]]),
        ("'2020' >= 2(price + time*1e-1)", [[-2, -0.2, 0, 0, 1, 0]]),
    ],
)
def test_restrictions_become_rows_of_the_cone(text, expected):
    assert rows_of(text) == (pytest.approx(np.array(expected)), [False] * len(expected))


def test_an_equation_and_an_ordinal_level():
    assert rows_of("price = time")[1] == [True]
    weights = ml.learn_weights(
        paper_problem(restrictions=["c1 = average >= 15%", "C3 = C4"])
    ).weights
    assert weights["C1=Average"] == pytest.approx(0.15)
    assert weights["C3"] == pytest.approx(weights["C4"])
    with pytest.raises(ml.InputError, match="such as C1=High"):
        paper_problem(restrictions="C1 >= 10%")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prise >= time", "Did you mean 'price'"),
        ("price > time", "Write >="),
        ("price * time >= 0", "linear"),
        ("price >= 20", "% sign"),
        ("price >= 0,5*time", "with a point"),
        ("price", "compares nothing"),
        ("price >=", "too soon"),
        ("(price >= time", "not closed"),
        ("price/0 >= time", "zero"),
        ("price/time + Δt >= 1", "stand alone"),
        ("2020 >= 0.1", "quotes"),
        ("price >= 1e999*time", "too large"),
        ("shapley(price) >= 0.1", r"shapley\(…\)"),
        ("__import__('os').getcwd() >= 1", "unexpected '__import__'"),
        ("(" * 30 + "price" + ")" * 30 + ">= 0", "limit of 20"),
        ("price+" * 2000 + "time >= 0", "limit is 10,000"),
    ],
)
def test_bad_restrictions_name_their_cause(text, message):
    with pytest.raises(ml.InputError, match=message):
        rows_of(text)


PIECES = [*NAMES, *"+-*/()%,=<>'\" .0", "<=", ">=", "1e308", "5", "interaction(", "shapley("]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join))
def test_any_text_gives_finite_rows_or_our_error(text):
    try:
        Q, _ = rows_of([text])
    except ml.MarginlabError as error:
        assert "restriction" in str(error) or "cone row" in str(error)
    else:
        assert len(Q) and np.isfinite(Q).all()


def test_a_ratio_to_a_weight_of_either_sign_is_refused():
    table = pd.DataFrame({"x": [1, 0], "y": [0, 1]})
    with pytest.raises(ml.InputError, match="divides by a free weight"):
        ml.DecisionProblem(table, free=["y"], restrictions=["x/y <= 2"])
    ratio, product = (
        ml.DecisionProblem(table, free=["y"], restrictions=[text]).cone
        for text in ("y/x <= 2", "y <= 2*x")
    )
    assert ratio == product
