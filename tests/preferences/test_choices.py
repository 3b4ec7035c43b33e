"""Choice data in each of its forms, and criteria without a direction."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

import marginlab as ml

ROLES = {"choice_set": "task", "chosen": "chosen", "respondent": "id"}


def simulated_survey(people=40, tasks=6, spread=0.0, seed=0):
    """Three offers a set. A unit of size is worth 2 of price, and brand B is worth 1 more."""
    rng, shape = np.random.default_rng(seed), (people, tasks, 3)
    price, size = rng.integers(1, 6, shape), rng.integers(0, 3, shape)
    tastes = np.array([-0.6, 1.2]) + spread * rng.normal(size=(people, 1, 1, 2))
    value = tastes[..., 0] * price + tastes[..., 1] * size + [0, 0.6, 0] + rng.gumbel(size=shape)
    who, task, brand = np.indices(shape).reshape(3, -1)
    columns = {"id": who + 1, "task": task + 1, "brand": np.array(list("ABC"))[brand]}
    chosen = (value == value.max(axis=2, keepdims=True)).ravel().astype(int)
    return pd.DataFrame(columns | {"price": price.ravel(), "size": size.ravel(), "chosen": chosen})


def as_wide(long, pattern="{}_{}"):
    wide = long.pivot(index=["id", "task"], columns="brand", values=["price", "size"])
    wide.columns = [pattern.format(*column) for column in wide]
    return wide.assign(pick=long[long["chosen"] == 1]["brand"].to_numpy()).reset_index()


def rows_of(problem):
    return sorted(map(tuple, problem.differences().round(12).to_numpy()))


def test_only_offers_of_one_set_are_compared():
    long = simulated_survey(4, 3).sample(frac=1, random_state=0)
    problem = ml.choice_problem(long, **ROLES, ignore="brand", minimize="price", scale="none")
    expected = [
        (other.price - best.price, best.size - other.size)
        for _, offers in long.groupby(["id", "task"])
        for best in offers[offers["chosen"] == 1].itertuples()
        for other in offers[offers["chosen"] == 0].itertuples()
    ]
    assert rows_of(problem) == sorted(expected)


@pytest.mark.parametrize("pattern", ["{}_{}", "{}.{}", "{} ({})", "{}{}", "{1}_{0}", "{} - {}"])
def test_wide_form_is_the_same_problem(pattern):
    long = simulated_survey(5, 4)
    expected = ml.choice_problem(long, **ROLES, nominal="brand")
    wide = as_wide(long, pattern).assign(age=30)
    problem = ml.choice_problem(
        wide, chosen="Pick", respondent="id", offer="brand", nominal="brand"
    )
    order = list(expected.encoding.names)
    assert problem.differences()[order].equals(expected.differences())
    assert problem.remarks == ["Left out as the same within each choice set: task, age."]
    fit = ml.learn_weights(problem, C=1)
    assert fit.score(wide).tolist() == fit.score(long).tolist()


def test_other_ways_to_mark_the_choice():
    long = simulated_survey(5, 4)
    expected = rows_of(ml.choice_problem(long, **ROLES, offer="brand"))
    named = long["brand"].where(long["chosen"] == 1).groupby([long["id"], long["task"]])
    for marks in (
        long["chosen"] == 1,
        long["chosen"].map({1: "Yes", 0: "no "}),
        long["chosen"].map({1: "x"}),
        long["chosen"].map({1: "1,0", 0: "0,0"}),
        named.transform("first").str.lower(),
    ):
        assert (
            rows_of(ml.choice_problem(long.assign(chosen=marks), **ROLES, offer="brand"))
            == expected
        )
    ranks = long.assign(chosen=2 - long["chosen"])
    by_rank = ml.choice_problem(
        ranks, choice_set="task", rank="chosen", respondent="id", offer="brand"
    )
    assert rows_of(by_rank) == expected
    flags = {f"took_{b}": long[long["brand"] == b]["chosen"].to_numpy() for b in "ABC"}
    one_hot = as_wide(long).drop(columns="pick").assign(**flags)
    assert rows_of(ml.choice_problem(one_hot, chosen="took")) == expected


def test_differences_absent_offers_and_weights():
    pairs = pd.DataFrame({"won": [1, 0], "x": [2, 1], "y": [0, 3], "n": [1, 4]})
    problem = ml.choice_problem(pairs, chosen="won", differences=True, weight="n", scale="none")
    assert problem.differences().to_numpy().tolist() == [[2, 0], [-1, -3]]
    assert problem.statements.pair_weights.tolist() == [1, 4]
    wide = pd.DataFrame({"c": [1, 2], "x1": [5, 5], "x2": [3, 9], "x3": [np.nan, 1]})
    assert rows_of(ml.choice_problem(wide, chosen="c", scale="none")) == [(2,), (4,), (8,)]
    wide = wide.fillna(0).assign(av1=1, av2=1, av3=[0, 1])
    assert len(rows_of(ml.choice_problem(wide, chosen="c", available="av"))) == 3
    with pytest.raises(ml.InputError, match="row 1 of the data has a choice that was not on offer"):
        ml.choice_problem(wide.assign(c=[3, 2]), chosen="c", available="av")


def test_a_faulty_set_is_named():
    long = simulated_survey(3, 2).drop(columns="brand")
    third = (long["id"] == 3) & (long["task"] == 2)
    for marks, message in ((0, "has no choice"), (1, "has 3 chosen"), (7, "has 7 in column")):
        with pytest.raises(ml.InputError, match=f"Choice set 2 of respondent 3 {message}"):
            ml.choice_problem(long.assign(chosen=long["chosen"].mask(third, marks)), **ROLES)
    with pytest.raises(ml.InputError, match="name the respondent's column"):
        ml.choice_problem(long, choice_set="task", chosen="chosen")
    with pytest.raises(ml.InputError, match="with choice_set"):
        ml.choice_problem(long, chosen="chosen")
    wide = as_wide(simulated_survey(3, 2))
    for label, message in (("D", "has the choice 'D', which is not one"), (None, "has no choice")):
        wide.loc[5, "pick"] = label
        with pytest.raises(ml.InputError, match=f"Choice set 2 of respondent 3 {message}"):
            ml.choice_problem(wide, chosen="pick", choice_set="task", respondent="id")
    with pytest.raises(ml.InputError, match="none for size of offer B"):
        ml.choice_problem(wide.drop(columns="size_B"), chosen="pick")


def test_columns_that_only_count_are_no_criteria():
    long = simulated_survey(3, 2).drop(columns="brand").assign(alt=[1, 2, 3] * 6)
    long.insert(0, "row", np.arange(101, 119))
    assert ml.choice_problem(long, **ROLES).criteria.names == ["price", "size"]
    shuffled = long.sample(frac=1, random_state=0)
    assert ml.choice_problem(shuffled, **ROLES).criteria.names == ["price", "size"]
    assert "alt=2" in ml.choice_problem(long, **ROLES, nominal="alt").encoding.names


PREFLIB = """# DATA TYPE: toi
# NUMBER VOTERS: 3
# ALTERNATIVE NAME 1: tea
# ALTERNATIVE NAME 2: milk, warm
# ALTERNATIVE NAME 3: cola
2: 1, {2,3}
1: 3,2,1
"""
EARLIER_PREFLIB = "3\n1,tea \n2,milk, warm\n3,cola\n3,3,2\n2,1,{2,3}\n1,3,2,1\n"


def test_rankings_in_every_form(tmp_path):
    names = ["tea", "milk, warm", "cola"]
    table = pd.DataFrame({"x": [1, 10, 100]}, names)
    ranks = pd.DataFrame([[1, 2, 2], [1, 2, 2], [3, 2, 1]], columns=names).assign(
        person=list("abc")
    )
    (tmp_path / "a.toi").write_text(PREFLIB)
    (tmp_path / "b.toi").write_text(EARLIER_PREFLIB)
    ranks.to_csv(tmp_path / "c.csv", index=False)
    long = ranks.melt("person", var_name="item", value_name="rank")
    for given in (*(tmp_path / name for name in ("a.toi", "b.toi", "c.csv")), ranks, long):
        problem = ml.choice_problem(table, rankings=given, scale="none")
        assert np.ravel(rows_of(problem)).tolist() == [-99, -99, -9, -9, 9, 90, 99]
        assert len(problem.statements.respondents) == 3
    orders = pd.DataFrame({"who": ["a", "b"], "first": ["Cola", "tea"], "second": ["tea", "cola"]})
    assert rows_of(ml.choice_problem(table, rankings=orders, scale="none")) == [(-99,), (99,)]
    alone = ml.learn_weights(ml.choice_problem(tmp_path / "a.toi"), C=10, loss="logistic")
    assert alone.ranking.sort_values().index.tolist() == ["tea", "cola", "milk, warm"]
    for text, message in (
        (PREFLIB.replace("3,2,1", "3,2,9"), "line 7: no alternative has the number 9"),
        (PREFLIB.replace("1: 3,2,1", ""), "cut short"),
        (PREFLIB.replace("3,2,1", "3,2,3"), "ranks 'cola' twice"),
        (PREFLIB.replace("2: 1", "99999999999: 1").replace("# NUMBER VOTERS: 3", ""), "limit"),
    ):
        (tmp_path / "a.toi").write_text(text)
        with pytest.raises(ml.MarginlabError, match=message):
            ml.choice_problem(tmp_path / "a.toi")


def two_camps():
    """Six people say the same thing thirty times each, and two of them the opposite."""
    table = pd.DataFrame({"x": [1, 0, 0], "y": [0, 1, 0]}, list("XYZ"))
    said = [(*pair, p) for p in range(6) for pair in ["XY" if p < 4 else "YX", "XZ", "YZ"] * 10]
    return table, pd.DataFrame(said, columns=["better", "worse", "Person"])


def test_resamples_and_folds_take_whole_respondents():
    table, pairs = two_camps()
    widths = []
    for given in (pairs.iloc[:, :2], pairs):
        refits = ml.bootstrap(ml.learn_weights(ml.DecisionProblem(table, given), C=1), resamples=60)
        widths.append(np.ptp(refits.weight_ranges.loc["x"]))
    assert widths == pytest.approx([0, 1 / 3], abs=0.05) and refits.drawn == "respondents"
    sizes = []

    def seen(differences, **settings):
        sizes.append(len(differences))
        return ml.formulations()["soft_margin"].builder(differences, **settings)

    ml.learn_weights(ml.DecisionProblem(table, pairs), C="auto", formulation=seen)
    assert set(sizes) == {120, 150, 180}


def test_trade_offs_and_shares_match_a_multinomial_logit():
    long = simulated_survey(300, 8)
    problem = ml.choice_problem(long, **ROLES, minimize="price", nominal="brand")
    fit = ml.learn_weights(problem, C=1000, loss="logistic")
    offers = pd.DataFrame({"brand": list("ABC"), "price": [2, 4, 1], "size": [1, 2, 0]})
    found = ml.analyse_survey(fit, offers=offers, refits=ml.bootstrap(fit, resamples=40))

    def features(frame):
        return np.c_[frame["price"], frame["size"], frame["brand"] == "B", frame["brand"] == "C"]

    X, chosen = features(long).reshape(-1, 3, 4), long["chosen"].to_numpy().reshape(-1, 3) == 1
    w = minimize(lambda w: -log_softmax(X @ w, axis=1)[chosen].sum(), np.zeros(4)).x
    worth, low, high = found.trade_offs.loc["size"]
    assert found.unit == "price" and worth == pytest.approx(-w[1] / w[0], rel=0.02)
    assert 1.6 < low < 2 < high < 2.4
    assert found.trade_offs.filter(like="brand=B", axis=0)["worth"].item() == pytest.approx(
        1, abs=0.3
    )
    logit = np.exp(log_softmax(features(offers) @ w))
    assert found.shares["share"].tolist() == pytest.approx(logit, abs=0.01)
    assert ((found.shares["min"] < logit) & (logit < found.shares["max"])).all()
    assert found.hit_rate == pytest.approx(
        chosen[np.arange(len(X)), (X @ w).argmax(1)].mean(), abs=0.015
    )
    assert found.chance == pytest.approx(1 / 3)


def test_a_survey_goes_from_its_file_to_a_report(marginlab, tmp_path):
    as_wide(simulated_survey(25, 5)).rename(columns=lambda c: c.replace("size", "<b>")).to_csv(
        tmp_path / "s.csv", sep=";"
    )
    (tmp_path / "new.csv").write_text("plan,price,<b>\nsmall,1,0\nlarge,3,2\n")
    words = ["--chosen", "pick", "--respondent", "id", "--minimize", "price", "--group"]
    words += ["--offers", tmp_path / "new.csv", "--report", tmp_path / "r.html"]
    code, printed, _ = marginlab("weights", tmp_path / "s.csv", *words, "-o", tmp_path / "w.csv")
    assert code == 0 and printed.startswith("125 choices by 25 respondents.\nHeld-out hit rate")
    assert "Ranking" not in printed and "Who disagrees most" in printed
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    places = [page.index(text) for text in ("held-out choices", "Trade-offs", "Predicted shares")]
    assert places == sorted(places) and "&lt;b&gt;" in page and "<b>" not in page
    assert ml.read_table(tmp_path / "w.csv").shape == (25, 2)


def test_sets_and_respondents_on_the_command_line(marginlab, tmp_path):
    def weights(*words):
        return json.loads(marginlab("weights", *words, "--json")[1])

    long = simulated_survey(1, 12).drop(columns=["id", "brand"])
    long.to_csv(tmp_path / "long.csv", index=False)
    expected = ml.learn_weights(ml.choice_problem(long, choice_set="task", chosen="chosen"), C=1)
    for option in ("--chosen", "--grade-column"):
        found = weights(tmp_path / "long.csv", "--choice-set", "task", option, "chosen", "--C", 1)
        assert found["weights"] == pytest.approx(expected.weights.to_dict())
    table, pairs = two_camps()
    table.to_csv(tmp_path / "t.csv")
    counted = pairs.value_counts().reset_index()[["Person", "worse", "count", "better"]]
    counted.to_csv(tmp_path / "p.csv", index=False)
    found = weights(tmp_path / "t.csv", "--prefer", tmp_path / "p.csv", "--C", 1, "--robust")
    assert found["objective"] == pytest.approx(
        ml.learn_weights(ml.DecisionProblem(table, pairs), C=1).objective
    )
    assert found["bootstrap"]["weight_ranges"]["x"]["min"] == pytest.approx(1 / 3)


def test_labels_that_look_like_other_parts_of_a_heading():
    wide = pd.DataFrame({"c": ["car", "bus"], "in_time_car": 1, "in_time_bus": 3})
    problem = ml.choice_problem(wide.assign(in_time_light_rail=2), chosen="c", scale="none")
    assert rows_of(problem) == [(-2,), (-1,), (1,), (2,)]
    wide = pd.DataFrame({"choice": ["choice1", "choice2"], "x1": [1, 2], "x2": [3, 5]})
    assert rows_of(ml.choice_problem(wide, chosen="choice", scale="none")) == [(-2,), (3,)]


def test_doubtful_cells_are_refused(tmp_path):
    long = simulated_survey(2, 2)
    with pytest.raises(ml.InputError, match=r"levels 'A\.' and 'A'"):
        ml.choice_problem(long.assign(brand=["A.", *long["brand"][1:]]), **ROLES, nominal="brand")
    table, _ = two_camps()
    ranks = pd.DataFrame([[1, 2, 3], [2, 1, 3], [3, 3, 6]], ["a", "b", "Total"], list("XYZ"))
    with pytest.raises(ml.InputError, match="'Total' gives 'Z' the rank 6"):
        ml.choice_problem(table, rankings=ranks)
    table.to_csv(tmp_path / "t.csv")
    (tmp_path / "p.csv").write_text("better;worse;weight\nX;Y;1.200\nY;Z;2,5\n")
    problem = ml.read_problem(tmp_path / "t.csv", prefer=tmp_path / "p.csv").problem
    assert problem.statements.pair_weights.tolist() == [1200, 2.5]
