import math
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import marginlab as ml
import marginlab_models as mm
from instances import PREFER, TABLE, paper_problem, simulated_pairs

seeds = st.integers(0, 10_000)
SOLVERS = ["highs", "piqp", "clarabel", "ipopt", "scip"]


@pytest.mark.parametrize("solver", [None, *SOLVERS])
def test_examples_1_1_and_1_2(solver):
    fit = ml.learn_weights(paper_problem(), solver=solver)
    assert list(fit.weights.index) == ["C1=High", "C1=Average", "C1=Low", "C2", "C3", "C4"]
    assert fit.weights.tolist() == pytest.approx([1 / 3, 0, 0, 1 / 3, 0, 1 / 3], abs=1e-9)
    assert fit.scores.tolist() == pytest.approx(np.array([13, 9, 7, 4, 9, 8]) / 3)
    assert fit.ranking.tolist() == [1, 2, 5, 6, 2, 4]
    assert (fit.objective, fit.margin, fit.unique) == (
        pytest.approx(3**-0.5),
        pytest.approx(3**0.5),
        True,
    )

    fit = ml.learn_weights(paper_problem(restrictions=["C4 <= 5*C3"]), solver=solver)
    assert fit.weights.tolist() == pytest.approx(
        [0.341772, 0, 0, 0.339731, 0.053083, 0.265414], abs=1e-6
    )
    assert fit.ranking.tolist() == [1, 3, 5, 6, 2, 4]


@pytest.mark.parametrize(
    ("norm", "solver"),
    [(q, s) for q in (1, math.inf) for s in [*SOLVERS, "glpk"]]
    + [(q, s) for q in (3, 1.5) for s in SOLVERS[2:]],
)
def test_the_answer_does_not_depend_on_the_solver(norm, solver):
    fit = ml.learn_weights(paper_problem(), norm=norm, solver=solver)
    assert fit.weights.tolist() == pytest.approx([1 / 3, 0, 0, 1 / 3, 0, 1 / 3], abs=1e-8)
    assert fit.ranking["a2"] == fit.ranking["a5"]
    assert fit.unique == (norm in (3, 1.5))
    assert ("not unique" in str(fit)) != fit.unique


def test_the_dutch_train_survey(shared_data):
    folder = shared_data / "preferences"
    trips = pd.read_csv(folder / "dutch_train_trips.csv", index_col=0)
    problem = ml.DecisionProblem(
        trips, pd.read_csv(folder / "dutch_train_pairs.csv"), minimize=trips.columns
    )
    fit = ml.learn_weights(problem, C=1)
    assert fit.objective == pytest.approx(2323.603224, abs=1e-6)
    assert fit.weights.tolist() == pytest.approx([0.692187, 0.146991, 0.052766, 0.108056], abs=1e-6)
    assert 60 * fit.unit_weights["time"] / fit.unit_weights["price"] / 100 == pytest.approx(
        8.10, abs=0.005
    )


def test_a_noisy_survey_in_its_own_units_equals_cvxpy():
    table, pairs = simulated_pairs(0, 3000, 4, 3000, noise=0.3)
    trips = (1 - table) * [5000, 120, 3, 2]
    fit = ml.learn_weights(ml.DecisionProblem(trips, pairs, minimize=trips.columns), C=1)
    scores = trips.to_numpy()
    ranges = np.ptp(scores[np.unique(pairs)], axis=0)
    D, w = (scores[pairs[:, 1]] - scores[pairs[:, 0]]) / ranges, cp.Variable(4, nonneg=True)
    reference = cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - D @ w))))
    assert fit.objective == pytest.approx(reference.solve("CLARABEL"), rel=1e-7)
    shares = w.value / w.value.sum()
    assert fit.weights.tolist() == pytest.approx(shares, abs=1e-5)
    assert fit.unit_weights.tolist() == pytest.approx(shares / ranges, rel=1e-4)


@given(seeds, st.lists(st.integers(-9, 12), min_size=4, max_size=4), st.sampled_from([None, 1.0]))
def test_units_and_uncompared_actions_change_nothing(seed, powers, C):
    table, pairs = simulated_pairs(seed, 12, 4, 25)
    fit = ml.learn_weights(ml.DecisionProblem(table, pairs), C=C)
    other = pd.concat([table, table.iloc[:1].set_axis([99]) - 1000]) * 10.0 ** np.array(powers)
    moved = ml.learn_weights(ml.DecisionProblem(other, pairs), C=C)
    assert moved.ranking.drop(99).tolist() == fit.ranking.tolist()
    assert moved.weights.tolist() == pytest.approx(fit.weights.tolist(), abs=1e-8)
    assert moved.score(other.iloc[:3, ::-1]).tolist() == pytest.approx(moved.scores[:3].tolist())


@pytest.mark.parametrize("unit", [1e-9, 1e-4, 1e5, 1e12])
@pytest.mark.parametrize("norm", [1, 2, math.inf, 3])
def test_unscaled_scores_in_any_common_unit(unit, norm):
    table, pairs = simulated_pairs(1, 12, 4, 25)
    plain, scaled = (
        ml.learn_weights(ml.DecisionProblem(table * u, pairs, scale="none"), norm)
        for u in (1, unit)
    )
    assert scaled.ranking.tolist() == plain.ranking.tolist()
    assert scaled.objective * unit == pytest.approx(plain.objective)


def test_minimised_intervals_hold_in_the_worst_case():
    low = pd.DataFrame({"price": [10, 20, 14], "comfort": [3, 4, 1]}, index=list("abc"))
    high = pd.DataFrame({"price": [12, 26, 15]}, index=list("abc"))
    fit = ml.learn_weights(
        ml.DecisionProblem(low, [("a", "b"), ("b", "c")], upper=high, minimize="price")
    )
    assert fit.scaling.tolist() == [16, 3]
    D = np.array([[(20 - 12) / 16, -1 / 3], [(14 - 26) / 16, 1]])
    assert fit.raw_weights.tolist() == pytest.approx(np.linalg.solve(D, [1, 1]))
    ends = fit.score_intervals
    assert ends["lower"]["a"] > ends["upper"]["b"]
    assert fit.scores.tolist() == pytest.approx(ends.mean(axis=1).tolist())


@given(seeds, st.sampled_from([None, 0.5]), st.sampled_from([8, 45]), st.sampled_from([1, 2]))
def test_rankings_and_grades_stand_for_all_their_pairs(seed, C, size, norm):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.integers(0, 5, (size, 3)))
    value = table @ [1, 2, 2] + (rng.integers(0, 3, size) if C else 0)
    value, table.iloc[0] = value.mask(value.index == 0, 26), 5 + (np.arange(3) == 0)
    pairs = np.argwhere(value.to_numpy()[:, None] > value.to_numpy())
    ties = np.argwhere(np.triu(value.to_numpy()[:, None] == value.to_numpy(), 1))
    for implied, listed in [({"ranking": -value}, {"indifferent": ties}), ({"grades": value}, {})]:
        fit = ml.learn_weights(ml.DecisionProblem(table, **implied), norm, C)
        whole = ml.learn_weights(
            ml.DecisionProblem(table, pairs, **listed), norm, C, edit=lambda m: len(m.margin)
        )
        assert fit.objective == pytest.approx(whole.objective, rel=1e-8)
        assert fit.weights.tolist() == pytest.approx(whole.weights.tolist(), abs=1e-6)
        assert fit.unique == whole.unique


def test_indifference_is_exact_under_a_hard_margin_and_soft_under_a_soft_one():
    tied = [("a3", "a6")]
    hard = ml.learn_weights(paper_problem(indifferent=tied))
    assert hard.ranking["a3"] == hard.ranking["a6"]
    impossible = paper_problem(indifferent=[("a1", "a2")])
    with pytest.raises(ml.InconsistentPreferences) as caught:
        ml.learn_weights(impossible)
    assert ml.Indifference("a1", "a2") in caught.value.conflict
    assert ml.learn_weights(impossible, C=10).weights.sum() == pytest.approx(1)


def test_duals_price_the_margin_in_units_of_the_objective():
    problem = paper_problem(restrictions=["C4 <= 5*C3"])
    fit = ml.learn_weights(problem)
    duals = dict(fit.binding.itertuples(index=False))
    assert set(duals) == {("a1", "a5"), ("a3", "a4"), "C4 <= 5*C3"}

    def tighten(model):
        model.margin[4].set_value(model.margin[4].body >= 1 + 1e-5)

    slope = (ml.learn_weights(problem, edit=tighten).objective - fit.objective) / 1e-5
    assert duals["a3", "a4"] == pytest.approx(slope, rel=1e-3)


def test_a_soft_fit_says_what_it_reverses_and_gives_its_whole_model():
    table, pairs = simulated_pairs(0, 300, 4, 1500, noise=0.3)
    fit = ml.learn_weights(ml.DecisionProblem(table, pairs, indifferent=pairs[:5]), C=1)
    assert fit.route.kind == "reduced"
    score = (table / fit.scaling @ fit.raw_weights).to_numpy()
    lead = score[pairs[:, 0]] - score[pairs[:, 1]]
    reversed_pairs = [s for s in fit.reversed if isinstance(s, ml.Preference)]
    assert reversed_pairs == list(map(tuple, pairs[lead < 0].tolist()))
    assert len(fit.reversed) + len(fit.inside_margin) == (lead < 1 - 1e-6).sum() + 5
    assert fit.statements["state"].value_counts().to_dict() == fit.counts

    model = fit.model
    assert len(model.margin) == len(pairs)
    assert pyo.value(model.objective) == pytest.approx(fit.objective)
    assert min(row.lslack() for row in model.margin.values()) > -1e-9
    duals = ml.solve(model).duals_of(model.margin)
    assert fit.statements["dual"][: len(pairs)].tolist() == pytest.approx(duals, abs=1e-6)


def at_most_two(block):
    block.used = pyo.Var(list(block.w), within=pyo.Binary)
    block.link = pyo.Constraint(list(block.w), rule=lambda b, j: b.w[j] <= 50 * b.used[j])
    block.few = pyo.Constraint(expr=sum(block.used.values()) <= 2)


def budget(block):
    block.budget = pyo.Constraint(expr=block.w["c0"] + block.w["c1"] == 2)
    block.w["c2"].fix(0.5)


@pytest.mark.parametrize(("edit", "norm"), [(at_most_two, 1), (budget, 2), (budget, 1)])
def test_edit_weights_keeps_the_reduction_exact(edit, norm):
    problem = ml.DecisionProblem(*simulated_pairs(2, 300, 4, 1200, noise=0.3))
    reduced = ml.learn_weights(problem, norm, C=1, edit_weights=edit)
    whole = ml.learn_weights(problem, norm, C=1, edit=lambda m: (len(m.margin), edit(m)))
    assert (reduced.route.kind, whole.route.kind) == ("reduced", "whole")
    assert reduced.objective == pytest.approx(whole.objective, rel=1e-7)
    assert pyo.value(reduced.model.objective) == pytest.approx(whole.objective, rel=1e-7)


def test_duals_keep_their_sign_however_a_builder_writes_its_rows():
    def as_printed(differences, **settings):
        model = mm.soft_margin(differences, **settings)
        for k, lead in enumerate(mm.as_matrix(differences, "D").times(model.w)):
            model.margin[k].set_value(lead >= 1 - model.slack[k])
        return model

    problem = paper_problem(restrictions="C4 <= 5*C3")
    ours, theirs = (ml.learn_weights(problem, C=1, formulation=f) for f in (None, as_printed))
    assert theirs.binding["dual"].tolist() == pytest.approx(ours.binding["dual"].tolist())
    assert ours.binding["dual"].min() > 0


@pytest.mark.parametrize("hook", ["edit", "edit_weights"])
def test_an_edit_that_returns_its_row_is_refused(hook):
    for mistake in (
        lambda m: m.w["C2"] <= m.w["C3"],
        lambda m: pyo.Constraint(expr=m.w["C2"] <= 0),
    ):
        with pytest.raises(ml.InputError, match="in place"):
            ml.learn_weights(paper_problem(), **{hook: mistake})
    assert ml.learn_weights(paper_problem(), **{hook: lambda m: m}).objective == pytest.approx(
        3**-0.5
    )


def test_a_norm_that_disagrees_with_its_own_penalty_is_refused():
    class Squares(mm.Norm):
        def __call__(self, w):
            return np.linalg.norm(w)

        def penalty(self, block, w):
            return sum(x**2 for x in w.values())

    with pytest.raises(ml.InputError, match="degree"):
        ml.learn_weights(paper_problem(), Squares())
    Squares.degree = 2
    assert ml.learn_weights(paper_problem(), Squares()).objective == pytest.approx(3**-0.5)


def test_a_users_builder_gets_every_row_by_name():
    table, pairs = simulated_pairs(0, 300, 3, 900)
    seen = []

    def mine(differences, *, cone=None, norm=2):
        seen.append((len(differences), list(differences.columns)))
        return mm.hard_margin(differences / 2, cone=cone, norm=norm)

    problem = ml.DecisionProblem(table, pairs)
    plain = ml.learn_weights(problem)
    assert ml.learn_weights(problem, formulation=mine).objective == pytest.approx(
        2 * plain.objective
    )
    assert seen == [(len(pairs), ["c0", "c1", "c2"])]
    widest = ml.learn_weights(problem, formulation=mm.max_margin)
    assert (widest.objective, widest.margin) == (pytest.approx(plain.margin),) * 2
    assert widest.binding["statement"].tolist() == plain.binding["statement"].tolist()
    with pytest.raises(ml.InputError, match="must take"):
        ml.learn_weights(problem, C=1, formulation=mine)


@given(seeds, st.sampled_from([15, 600]))
def test_a_conflict_is_irreducible(seed, count):
    table, pairs = simulated_pairs(seed, 30, 3, count, noise=0.5)
    pairs = np.r_[pairs, pairs[:1, ::-1]]
    with pytest.raises(ml.InconsistentPreferences, match='C="auto"') as caught:
        ml.learn_weights(ml.DecisionProblem(table, pairs))
    D = np.array([table.loc[a] - table.loc[b] for a, b in caught.value.conflict])

    def feasible(rows):
        return not len(rows) or linprog(np.zeros(3), -rows, -np.ones(len(rows))).success

    assert not feasible(D)
    assert all(feasible(np.delete(D, k, axis=0)) for k in range(len(D)))
    assert pickle.loads(pickle.dumps(caught.value)).conflict == caught.value.conflict


@pytest.mark.parametrize("C", [None, 1])
def test_restrictions_that_leave_no_weights_are_named(C):
    with pytest.raises(ml.InconsistentPreferences) as caught:
        ml.learn_weights(paper_problem(restrictions=["C2 >= 60%", "C3 <= C4", "C4 >= 60%"]), C=C)
    assert sorted(caught.value.conflict) == ["C2 >= 60%", "C4 >= 60%"]


def test_zero_weights_name_their_cause():
    table = pd.DataFrame({"price": [1, 2]}, index=["cheap", "dear"])
    with pytest.raises(ml.ZeroWeights, match=r"lower on price.*minimize"):
        ml.learn_weights(ml.DecisionProblem(table, [("cheap", "dear")]), C=1)
    with pytest.raises(ml.ZeroWeights, match="cancel out"):
        ml.learn_weights(ml.DecisionProblem(table, [("cheap", "dear"), ("dear", "cheap")]), C=1)
    with pytest.raises(ml.ZeroWeights, match="Raise C"):
        ml.learn_weights(paper_problem(), norm=1, C=1e-3)
    assert ml.learn_weights(paper_problem(), C=1e-6).weights.sum() == pytest.approx(1)


def test_an_infeasible_edit_is_not_blamed_on_the_statements():
    with pytest.raises(ml.NotOptimal, match="Your edit"):
        ml.learn_weights(paper_problem(), edit=lambda model: model.w.setub(0.01))


def test_auto_C_with_few_statements_contradicts_as_little_as_it_can():
    consistent = ml.learn_weights(paper_problem(), C="auto")
    assert consistent.weights.tolist() == pytest.approx(
        ml.learn_weights(paper_problem()).weights.tolist()
    )
    assert ml.learn_weights(paper_problem(prefer=[*PREFER, ("a4", "a1")]), C="auto").reversed == [
        ("a4", "a1")
    ]


def test_auto_C_with_many_statements_does_well_on_new_ones():
    table, pairs = simulated_pairs(4, 200, 6, 3000, noise=0.15)
    problem, new = ml.DecisionProblem(table, pairs[:200]), pairs[200:]

    def right(fit):
        return (fit.scores.to_numpy()[new[:, 0]] > fit.scores.to_numpy()[new[:, 1]]).mean()

    auto = ml.learn_weights(problem, C="auto")
    assert auto.C_trials[auto.C] == auto.C_trials.max()
    assert right(auto) >= max(right(ml.learn_weights(problem, C=C)) for C in (0.01, 1, 100)) - 0.015


def test_billions_of_implied_pairs_are_counted_and_never_listed():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((20_000, 3)))
    grades = pd.qcut(table @ [1, 2, 3] + 0.3 * rng.normal(size=20_000), 5, labels=False)
    fit = ml.learn_weights(ml.DecisionProblem(table, grades=grades), C=1)
    assert fit.weights.tolist() == pytest.approx([1 / 6, 2 / 6, 3 / 6], abs=0.01)
    assert sum(fit.counts.values()) == 160_000_000
    assert "160,000,000 pairs" in str(fit)
    for refused in (lambda: fit.statements, lambda: fit.model):
        with pytest.raises(ml.LimitError):
            refused()


def test_names_stay_text_in_a_notebook_and_a_terminal():
    table = pd.DataFrame({"<b>x</b>": [2, 1]}, index=["<script>", "a\x1b[2Jb"])
    fit = ml.learn_weights(ml.DecisionProblem(table, ranking=list(table.index)))
    assert "<script>" not in fit._repr_html_() and "&lt;script&gt;" in fit._repr_html_()
    assert "\x1b" not in str(fit)


def test_threads_give_the_answers_of_one():
    def weights(seed):
        problem = ml.DecisionProblem(*simulated_pairs(seed, 200, 5, 1000, noise=0.3))
        return ml.learn_weights(problem, norm=1 + seed % 2, C=1).weights.tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(weights, range(12))) == list(map(weights, range(12)))


@pytest.mark.parametrize("count", [30, 1000])
def test_a_fit_comes_back_whole_from_another_process(count):
    problem = ml.DecisionProblem(
        *simulated_pairs(0, 200, 4, count, noise=0.3), restrictions="c0 >= 50%"
    )
    here = ml.learn_weights(problem, math.inf, 1)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = pool.submit(ml.learn_weights, problem, math.inf, 1).result()
    assert there.to_dict() == here.to_dict()
    assert pyo.value(there.model.objective) == pytest.approx(here.objective)


def test_the_users_table_is_left_alone():
    table = TABLE.iloc[:, 1:].astype(float)
    before = table.copy()
    ml.learn_weights(ml.DecisionProblem(table, PREFER[:2], minimize="C3"))
    pd.testing.assert_frame_equal(table, before)
