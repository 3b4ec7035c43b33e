import json
import pickle

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
from marginlab_models import ordered_margin

FIRMS = "firm,sales,cash,grade\nA,8,9,good\nB,4,5,fair\nC,2,1,poor\nD,9,9,\nE,5,4,\nF,1,1,\n"
GRADES = ("--grade-column", "grade", "--grade-levels", "poor,fair,good")
VALUES = [ml.Linear(), ml.Piecewise(2), ml.Choquet(2)]


def simulated(count, graded, seed=0, noise=0.0, width=3, classes=3):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.integers(0, 9, (count, width)), columns=list("xyzuv")[:width])
    score = table @ (1 + random.random(width)) + noise * random.normal(size=count)
    return table, pd.qcut(score[:graded], classes, labels=False)


def margin_exists(problem, low, high, level):
    """By a separate LP: weights in the cone under which each higher level leads by 1."""
    names, cone = problem.encoding.names, problem.cone
    rows = [low[a] - high[b] for a, b in np.argwhere(level[:, None] > level)]
    Q = cone.matrix(names)
    leads = np.pad(np.array(rows), ((0, 0), (0, len(cone.helpers))))
    Q = np.vstack([Q, -Q[[row.equality for row in cone.rows]]])
    bounds = [*cone.bounds(names).values(), *[(0, None)] * len(cone.helpers)]
    limits = np.r_[-np.ones(len(leads)), np.zeros(len(Q))]
    return linprog(np.zeros(len(bounds)), -np.vstack([leads, Q]), limits, bounds=bounds).status == 0


def possible_one_by_one(problem, level, grades):
    """An action can have a grade if the examples still agree once it is one of them."""
    low, high = (end[: len(level)] for end in (problem.features.lower, problem.features.upper))
    return [
        [
            margin_exists(problem, np.vstack([low, x]), np.vstack([high, x]), np.append(level, k))
            for k in range(grades)
        ]
        for x in problem.midpoints[len(level) :]
    ]


def test_a_line_by_hand():
    table = pd.DataFrame({"x": [0, 3, 4, 10, 1.4, 1.6, 3.6]}, list("abcdefg"))
    sorting = ml.learn_sorting(ml.DecisionProblem(table, grades={"a": 1, "b": 2, "c": 5, "d": 7}))
    assert (10 * sorting.thresholds).to_dict() == pytest.approx({2: 1.5, 5: 3.5, 7: 7})
    assert sorting.assignments.tolist() == [1, 2, 5, 7, 1, 2, 5]
    assert sorting.assign(pd.DataFrame({"other": [0, 0], "X": [-5, 8]})).tolist() == [1, 7]
    assert sorting.possible.loc["g"].tolist() == [False, True, True, False]
    assert pyo.value(sorting.model.penalty) == pytest.approx(400)


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("restrictions", [[], ["x >= 25%", "y <= 3*z"]])
@pytest.mark.parametrize(("count", "C"), [(14, None), (50, None), (20, 0.5)])
def test_possible_grades_are_those_of_an_lp_for_each(value, restrictions, count, C):
    table, grades = simulated(count, 9, seed=count)
    problem = ml.DecisionProblem(table, grades=grades, value=value, restrictions=restrictions)
    sorting = ml.learn_sorting(problem, C)
    assert sorting.possible[9:].to_numpy().tolist() == possible_one_by_one(
        problem, grades.values, 3
    )
    assert (sorting.possible[:9].to_numpy() == np.eye(3)[grades]).all()
    reached = sorting.scores.to_numpy()[:, None] >= sorting.thresholds.to_numpy() - 1e-10
    assert reached.sum(axis=1).tolist() == sorting.assignments.tolist()
    assert C or not sorting.misassigned


@pytest.mark.parametrize("scale", ["range", "none"])
def test_possible_grades_with_every_kind_of_criterion_and_unused_grades(scale):
    table, grades = simulated(45, 12, width=4)
    table = table.assign(x=-1e4 * table.x, y=1e-3 * (8 - table.y), u=table.u.map(str))
    given = pd.Series(pd.Categorical.from_codes(grades.map({0: 1, 1: 2, 2: 4}), range(6), True))
    settings = {"free": ["x"], "minimize": ["y"], "ordinal": {"u": list("012345678")}}
    problem = ml.DecisionProblem(table, grades=given, **settings)
    expected = possible_one_by_one(problem, given.cat.codes.to_numpy(), 6)
    sorting = ml.learn_sorting(ml.DecisionProblem(table, grades=given, scale=scale, **settings))
    assert sorting.possible[12:].to_numpy().tolist() == expected
    assert sorting.possible.any().all() and set(sorting.assignments) == {1, 2, 4}


def test_intervals():
    low = pd.DataFrame({"x": [0, 6, 3, 1]}, list("abcd"))
    problem = ml.DecisionProblem(low, grades={"a": 0, "b": 1}, upper=low.assign(x=[4, 10, 8, 4]))
    sorting = ml.learn_sorting(problem)
    assert sorting.thresholds[1] == pytest.approx(0.5)
    assert sorting.possible.loc[["c", "d"]].to_numpy().tolist() == [[True, True], [True, False]]


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("seed", range(3))
def test_a_conflict_has_no_example_to_spare(value, seed):
    table, grades = simulated(60, 60, seed, noise=2, classes=4)
    problem = ml.DecisionProblem(table, grades=grades, value=value)
    with pytest.raises(ml.InconsistentPreferences) as raised:
        ml.learn_sorting(problem)
    rows = np.array([example.action for example in raised.value.conflict])
    assert [example.grade for example in raised.value.conflict] == grades[rows].tolist()

    def agree(kept):
        X, level = problem.midpoints[kept], grades.to_numpy()[kept]
        return not np.ptp(level) or margin_exists(problem, X, X, level)

    assert not agree(rows) and all(agree(rows[rows != row]) for row in rows)
    soft = ml.learn_sorting(problem, C=10)
    assert {e.action for e in soft.misassigned} == set(grades.index[soft.assignments != grades])
    with pytest.raises(ml.InconsistentPreferences):
        _ = soft.possible


def test_a_restriction_in_a_conflict_is_named():
    table = pd.DataFrame({"x": [1, 0], "y": [0, 1]}, ["a", "b"])
    problem = ml.DecisionProblem(table, grades={"a": 2, "b": 1}, restrictions=["y >= 60%"])
    with pytest.raises(
        ml.InconsistentPreferences, match=r"a has grade 2\s+b has grade 1\s+y >= 60%"
    ):
        ml.learn_sorting(problem)


def test_auto_predicts_new_actions_nearly_as_well_as_the_truth():
    table, truth = simulated(1400, 1400, classes=4)
    _, noisy = simulated(1400, 1400, noise=1.5, classes=4)
    sorting = ml.learn_sorting(ml.DecisionProblem(table, grades=noisy[:400]), C="auto")
    off, best = (
        abs(g[400:] - noisy[400:]).mean() for g in (sorting.assignments.astype(int), truth)
    )
    assert off < 1.2 * best and sorting.held_out == pytest.approx(off, abs=0.05)
    assert sorting.trials.idxmin() == sorting.C and sorting.route.kind == "reduced"


def test_own_formulation_loss_and_edit():
    problem = ml.DecisionProblem(
        table := simulated(300, 300)[0], grades=simulated(300, 300, 0, 2)[1]
    )

    def squared(row, lead):
        row.short = pyo.Var()
        row.margin = pyo.Constraint(expr=lead + row.short >= 1)
        return row.short**2

    def copied(X, y, *, C, cone):
        assert list(X.columns) == list(table.columns)
        return ordered_margin(X, y, C=C, cone=cone, loss=squared)

    expected = ml.learn_sorting(problem, 3, p=2).thresholds.tolist()
    for own in ({"loss": squared}, {"formulation": copied}):
        assert ml.learn_sorting(problem, 3, **own).thresholds.tolist() == pytest.approx(expected)
    edited = ml.learn_sorting(problem, 3, edit=lambda model: model.w["x"].fix(0))
    assert edited.weights["x"] == 0


def test_a_formulation_that_lacks_a_keyword_is_told_which():
    table, grades = simulated(20, 20)
    with pytest.raises(ml.InputError, match="must take the keywords C"):
        ml.learn_sorting(ml.DecisionProblem(table, grades=grades), 1, formulation=lambda X, y: None)


def test_a_report_does_not_call_a_grade_certain_that_no_compatible_model_gives(tmp_path):
    actions = pd.MultiIndex.from_product([["a"], range(5)])
    table = pd.DataFrame({"x": [0, 1, 2, 3, 4]}, actions)
    problem = ml.DecisionProblem(table, grades=pd.Series([0, 1, 1, 2], actions[:4]))
    sorting = ml.learn_sorting(problem, C=0.01)
    ml.write_report(sorting, page := tmp_path / "page.html")
    assert sorting.table().iloc[4][["grade", "lowest"]].tolist() == [1, 2]
    assert "This is certain" not in page.read_text()
    assert "Raise C" in page.read_text() and "Raise C" in repr(sorting)


def test_a_group_norm_takes_each_curve_as_a_group():
    table, grades = simulated(40, 40)
    problem = ml.DecisionProblem(table, grades=grades, value=ml.Piecewise(2))
    sorting = ml.learn_sorting(problem, norm="group")
    lengths = np.linalg.norm(sorting.raw_weights.to_numpy().reshape(3, 2), axis=1)
    assert sorting.solution.objective == pytest.approx(lengths.sum(), rel=1e-5)


def test_a_result_pickles():
    table, grades = simulated(20, 9)
    sorting = ml.learn_sorting(ml.DecisionProblem(table, grades=grades))
    shown, copy = repr(sorting), pickle.loads(pickle.dumps(sorting))
    assert repr(copy) == shown and copy.model.b.extract_values() == sorting.model.b.extract_values()


@pytest.mark.parametrize(
    ("said", "error", "message"),
    [
        ({"prefer": [(0, 1)]}, ml.InputError, "needs examples"),
        ({"grades": {0: 1, 1: 1}}, ml.InputError, "two grades"),
        ({"grades": {0: 1, 1: 2}, "prefer": [(0, 1)]}, ml.InputError, "grades alone"),
        ({"grades": {k: k for k in range(300)}}, ml.LimitError, "300 different grades"),
        ({"grades": {0: 2, 1: 1}}, ml.ZeroWeights, "order of the grades"),
    ],
)
def test_what_cannot_be_sorted(said, error, message):
    with pytest.raises(error, match=message):
        ml.learn_sorting(ml.DecisionProblem(pd.DataFrame({"x": range(300)}), **said), C=1)


def test_the_command(marginlab, tmp_path):
    (table := tmp_path / "t.csv").write_text(FIRMS)
    (more := tmp_path / "more.csv").write_text("name;note;Cash;Sales\n<G>;new;9,5;8\n")
    out, page = tmp_path / "out.csv", tmp_path / "page.html"
    arguments = ("--assign", more, "--json", "--output", out, "--report", page)
    code, printed, _ = marginlab("sort", table, *GRADES, *arguments)
    possible = json.loads(printed)["possible"]
    assert code == 0 and possible["D"] == possible["<G>"] == ["good"] and possible["F"] == ["poor"]
    assert possible["E"] == ["poor", "fair", "good"]
    assert ml.read_table(out).loc["E", ["grade", "lowest"]].tolist() == ["fair", "poor"]
    assert "settle 3 of these grades" in page.read_text() and "<G>" not in page.read_text()
    assert "is an input" in marginlab("sort", table, *GRADES, "--assign", more, "-o", more)[2]
    (stated := tmp_path / "p.toml").write_text('table = "t.csv"\n[fit]\nmax_criteria = 1')
    assert "no use in sorting" in marginlab("sort", stated, *GRADES)[2]

    table.write_text(FIRMS.replace("D,9,9,", "D,9,9,fair"))
    code, _, message = marginlab("sort", table, *GRADES)
    assert code == 1 and "A is good\n  D is fair" in message
    code, printed, _ = marginlab("sort", table, *GRADES, "--C", "auto", "--report", page)
    assert code == 0 and "A is good; D is fair" in printed and "contradict" in page.read_text()
