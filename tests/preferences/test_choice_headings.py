"""Choices and rankings whose headings or ranks could be misread."""

import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab as ml
from preferences.test_choices import ROLES, as_wide, rows_of, simulated_survey

TABLE = pd.DataFrame({"x": [1, 2, 3], "y": [3, 1, 2]}, list("abc"))


def pairs_of(problem):
    return {"".join(problem.actions[pair]) for pair in problem.statements.pairs}


def numbered_wide(long, pattern):
    """Both the offers and the criteria are numbered."""
    wide = as_wide(long).replace({"pick": {"A": 1, "B": 2, "C": 3}})
    names = {
        f"{name}_{brand}": pattern.format(criterion=j, offer=k)
        for j, name in enumerate(["price", "size"], 1)
        for k, brand in enumerate("ABC", 1)
    }
    return wide.rename(columns=names)


@pytest.mark.parametrize(
    "pattern",
    ["x{criterion}_{offer}", "opt{offer}_x{criterion}", "x{criterion}.concept{offer}"],
)
def test_numbered_criteria_are_not_taken_for_offers(pattern):
    long = simulated_survey(5, 4)
    problem = ml.choice_problem(numbered_wide(long, pattern), chosen="pick", respondent="id")
    assert problem.criteria.names == ["x1", "x2"]
    assert rows_of(problem) == rows_of(ml.choice_problem(long, **ROLES, ignore="brand"))


def test_headings_that_read_both_ways_are_refused():
    long = simulated_survey(5, 4)
    wide = numbered_wide(long, "car{offer}_x{criterion}")
    with pytest.raises(ml.InputError, match="could belong to offer"):
        ml.choice_problem(wide[wide["pick"] < 3], chosen="pick")


def test_a_second_style_of_heading_is_read_and_a_mean_is_no_offer():
    long = simulated_survey(5, 4)
    wide = as_wide(long).rename(columns={f"size_{brand}": f"{brand} size" for brand in "ABC"})
    expected = rows_of(ml.choice_problem(long, **ROLES, ignore="brand"))
    assert rows_of(ml.choice_problem(wide, chosen="pick")) == expected
    with pytest.raises(ml.InputError, match="'price_mean' would make 'mean' an offer"):
        ml.choice_problem(as_wide(long).assign(price_mean=3, size_mean=1), chosen="pick")


def test_identifiers_are_no_criteria():
    long = simulated_survey(8, 4).drop(columns="brand")
    count = len(long)
    more = {"productID": np.arange(count) % 7, "obs": 3 * np.arange(count), "place": [0, 1, 2] * 32}
    assert ml.choice_problem(long.assign(**more), **ROLES).criteria.names == ["price", "size"]
    apart = long.assign(task=np.arange(count) // 3)
    assert (
        "If 'id' names" in ml.choice_problem(apart, choice_set="task", chosen="chosen").remarks[0]
    )


def test_differences_are_scores_of_a_weighted_sum():
    rng = np.random.default_rng(0)
    columns = {"id": np.arange(8).repeat(5), "task": [1, 2, 3, 4, 5] * 8, "won": [0, 1] * 20}
    data = pd.DataFrame(columns | {"x": rng.normal(size=40), "new": rng.random(40) < 0.5})
    how = {"chosen": "won", "respondent": "id", "differences": True, "scale": "none"}
    expected = data[["x", "new"]].astype(float).mul(2 * data["won"] - 1, axis=0)
    assert ml.choice_problem(data, **how).differences().to_numpy() == pytest.approx(expected.values)
    for settings in ({"value": ml.Piecewise(2)}, {"nominal": "new"}):
        with pytest.raises(ml.InputError, match="only a weighted sum"):
            ml.choice_problem(data, **how, **settings)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"choice_set": "task"}, "start again for each 'id'"),
        ({"respondent": "id"}, "start again for each 'task'"),
        ({"choice_set": "task", "respondent": "id", "rank": "chosen"}, "ranks from 1"),
    ],
)
def test_ranks_of_several_sets_are_not_merged_and_marks_are_no_ranks(roles, message):
    long = simulated_survey(5, 4).drop(columns="brand").assign(place=[2, 1, 3] * 20)
    with pytest.raises(ml.InputError, match=message):
        ml.choice_problem(long, **{"rank": "place"} | roles)


@pytest.mark.parametrize(
    "order",
    [
        {"third": "c", "first": "b", "second": "a"},
        {"rank 2": "a", "rank 3": "c", "rank 1": "b"},
        {"worst": "c", "2nd": "a", "best": "b"},
    ],
)
def test_an_orders_headings_give_its_places(order):
    problem = ml.choice_problem(TABLE, rankings=pd.DataFrame([order]))
    assert pairs_of(problem) == {"ba", "bc", "ac"}


def test_a_column_for_each_person_and_a_rank_of_zero_are_refused():
    with pytest.raises(ml.InputError, match="must give their places"):
        ml.choice_problem(TABLE, rankings=pd.DataFrame({"Ann": list("abc"), "Bo": list("cab")}))
    with pytest.raises(ml.InputError, match="gives 'c' the rank 0"):
        ml.choice_problem(TABLE, rankings=pd.DataFrame([{"a": 1, "b": 2, "c": 0}]))


def test_preflibs_names_go_before_its_numbers(tmp_path):
    names = "".join(f"# ALTERNATIVE NAME {k}: {name}\n" for k, name in enumerate("312", 1))
    (path := tmp_path / "votes.soc").write_text(names + "1: 1,2,3\n")
    problem = ml.choice_problem(TABLE.set_axis(list("123")), rankings=path)
    assert pairs_of(problem) == {"31", "32", "12"}


def test_a_frames_headings_say_which_action_is_better():
    pairs = pd.DataFrame({"person": ["Ann"], "worse": ["b"], "better": ["a"]})
    assert pairs_of(ml.DecisionProblem(TABLE, pairs)) == {"ab"}
    assert pairs_of(ml.DecisionProblem(TABLE, pairs.set_axis(["person", "u", "v"], axis=1))) == {
        "ba"
    }


def test_a_group_finds_its_respondents_in_an_index_and_as_numbers():
    long = simulated_survey(6, 4, spread=1.0).drop(columns="brand")
    padded = long.assign(id=long["id"].map("{:03d}".format))
    group = ml.learn_group(ml.choice_problem(padded, **ROLES, minimize="price"))
    expected = group.score(padded).to_numpy()
    assert not np.allclose(expected, group.score(long.drop(columns="id")))
    assert group.score(long).to_numpy() == pytest.approx(expected)
    assert group.score(padded.set_index(["id", "task"])).to_numpy() == pytest.approx(expected)
    model = pickle.loads(pickle.dumps(group)).model
    assert pyo.value(model.objective) == pytest.approx(group.solution.objective)


def test_a_groups_hit_rate_keeps_the_given_spread():
    long = simulated_survey(30, 8, spread=1.5).drop(columns="brand")
    how = ROLES | {"free": ["price", "size"]}
    last = long[long["task"] == 8]
    scores = ml.learn_group(ml.choice_problem(long[long["task"] < 8], **how), S=0).score(last)
    best = scores == scores.groupby(last["id"]).transform("max")
    expected = (best / best.groupby(last["id"]).transform("sum"))[last["chosen"] == 1].mean()
    assert ml.learn_group(ml.choice_problem(long, **how), S=0).hit_rate == pytest.approx(expected)


def test_a_survey_names_each_wrong_direction():
    long = simulated_survey(60, 6).drop(columns="brand")
    # People mind price + fee. A high fee mostly means a low price, so it seems to be wanted.
    fee = np.random.default_rng(1).normal(size=len(long)) - long["price"]
    long = long.assign(fee=fee, price=long["price"] - fee)
    fit = ml.learn_weights(ml.choice_problem(long, **ROLES), C=1000, loss="logistic")
    survey = ml.analyse_survey(fit, refits=ml.bootstrap(fit, resamples=20))
    assert survey.held_at_zero == ["price"]
    assert survey.against_direction == ["price", "fee"]
    assert "go against the direction of price, fee" in str(survey)


def test_pairs_in_separate_sets_of_recurring_offers_are_a_survey(tmp_path):
    long = simulated_survey(10, 5).drop(columns="brand")
    choices = ml.choice_problem(long, **ROLES)
    pairs = choices.actions.to_numpy()[choices.statements.pairs]
    fit = ml.learn_weights(ml.DecisionProblem(choices.table, pairs, minimize="price"), C=10)
    ml.write_report(fit, page := tmp_path / "page.html", analyses=ml.bootstrap(fit, resamples=20))
    assert "of held-out choices" in page.read_text(encoding="utf-8")
    assert not ml.DecisionProblem(choices.table, pairs[:40]).repeats_offers


def test_further_actions_may_have_gaps_if_the_problems_may():
    problem = ml.DecisionProblem(TABLE, grades={"b": 1, "c": 2}, missing="range")
    ends = problem.encode(pd.DataFrame({"y": [2], "x": [np.nan]}))
    expected = problem.encode(pd.DataFrame({"x": [1, 3], "y": [2, 2]})).lower
    assert np.vstack([ends.lower, ends.upper]) == pytest.approx(expected)
