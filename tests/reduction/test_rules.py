"""Any convex rule, base and edit: the reduced optimum is the whole model's."""

import os
from itertools import combinations

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import checked_as_it_stands, simulated_differences, simulated_pairs, solved, values
from marginlab.reduction.newton import smoothed
from random_rules import KINDS, POSITIVE, random_rule

CASES = int(os.environ.get("MARGINLAB_CASES", 40))


def margin_model(rule, *, mean=False, late=False, shifted=False):
    def builder(differences, *, C, cone=None, norm=2, row_weights=None):
        D, model = mm.as_matrix(differences, "differences"), pyo.ConcreteModel()
        mm.add_weights(model, D.columns, cone)
        mm.add_norm(model, model.w, norm)
        model.t = pyo.Var(bounds=(0, 0.5 * shifted))
        own = (lambda row, lead: rule(row, lead - model.t)) if shifted else rule
        total = mm.add_rows(model, D, model.w, own, weights=row_weights)
        if late:
            model.late = pyo.Constraint(expr=mm.dot(D.values[-7], model.w.values()) <= 0.1)
        price = C * 300 / len(D) if mean else C
        model.objective = pyo.Objective(expr=model.penalty + price * total - 50 * model.t)
        return model

    return builder


def cap(model):
    model.cap = pyo.Constraint(expr=sum(model.w.values()) <= 2)


def fix_one(model):
    model.w[0].fix(0.3)


def pull_together(model):
    model.objective.expr += 40 * (model.w[0] - model.w[1]) ** 2


def stay_near(model):
    model.objective.expr += 20 * abs(model.w[2] - 1)


def maximise(model):
    model.objective.set_value(3 - 2 * model.objective.expr)
    model.objective.sense = pyo.maximize


def in_a_ball(model):
    model.ball = pyo.Constraint(expr=sum(w**2 for w in model.w.values()) <= 4)


EDITS = [lambda _: None, cap, fix_one, pull_together, stay_near, maximise, in_a_ball]


@pytest.mark.ipopt  # some rules, written whole, are a general NLP
@pytest.mark.parametrize("seed", range(CASES))
def test_the_reduced_optimum_is_the_whole_one(seed):
    rng = np.random.default_rng(seed)
    (rule, _), edit = random_rule(rng), EDITS[rng.integers(len(EDITS))]
    D = simulated_differences(seed, 600, noise=rng.choice([0, 0.4]), integer=rng.random() < 0.3)
    builder = margin_model(rule, **{k: rng.random() < 0.25 for k in ("mean", "late", "shifted")})
    settings = {
        "C": rng.choice([0.01, 1, 100]),
        "norm": rng.choice([2, 2, 1, np.inf, 3]),
        "cone": [None, mm.Cone().free(), mm.Cone().ratio(1, 2, 0.5)][rng.integers(3)],
        "row_weights": rng.integers(0, 3, len(D)) if rng.random() < 0.3 else None,
    }

    def edited(*data, **parameters):
        edit(model := builder(*data, **parameters))
        return model

    reduced = ml.solve_reduced(edited, D, shortest=True, **settings)
    whole = ml.solve(edited(D, **settings))
    if whole.status != "optimal":
        assert reduced.solution.status in (whole.status, "optimal")
        assert whole.status != "infeasible" or reduced.solution.status == "infeasible"
        return
    assert reduced.solution.status == "optimal", str(reduced.solution)
    assert reduced.solution.objective == pytest.approx(whole.objective, rel=1e-6, abs=1e-7)
    # The rows that are built on demand hold the optimum's values.
    model = reduced.model
    assert pyo.value(model.objective) == pytest.approx(whole.objective, rel=1e-6, abs=1e-7)
    rows = model.component_data_objects(pyo.Constraint, active=True)
    assert min((row.slack() for row in rows if hasattr(row, "slack")), default=0) > -1e-6


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_each_kind_of_rule_is_reduced_and_agrees_with_cvxpy(kind, seed):
    rule, cost = kind(np.random.default_rng(seed))
    D = simulated_differences(seed, 1500, noise=0.3)
    reduced = ml.solve_reduced(margin_model(rule), D, C=0.5)
    w = cp.Variable(4, nonneg=True)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) + 0.5 * cp.sum(cost(D @ w))))
    problem.solve("CLARABEL")
    assert reduced.route.kind == "reduced" and reduced.rows_used < 400
    assert reduced.x == pytest.approx(w.value, abs=2e-3)


@pytest.mark.parametrize("kind", [k for k in KINDS if k.__name__ not in ("closed_form", "mixture")])
def test_the_rows_values_and_duals_certify_the_whole_model(kind):
    rule = kind(np.random.default_rng(1))[0]
    D = simulated_differences(1, 800, noise=0.3)
    reduced = ml.solve_reduced(margin_model(rule), D, C=2, row_weights=np.arange(len(D)) % 3 + 1)
    list(reduced.model.component_data_objects(pyo.Constraint))
    assert checked_as_it_stands(reduced.model, reduced.solution.duals).proved


def test_a_flat_taylor_model_proves_nothing(monkeypatch):
    guess = smoothed.Guess(np.array([1e3, 1e3, 1e3, 1e3]), 1e-5)  # where no row has a cost
    monkeypatch.setattr(smoothed, "newton_guess", lambda *_: guess)
    D = np.abs(simulated_differences(0, 600)) + 0.1
    reduced = ml.solve_reduced(mm.soft_margin, D, C=1e4, p=1.5)
    assert reduced.solution.objective == pytest.approx(
        solved(mm.soft_margin(D, C=1e4, p=1.5)).objective
    )


def ramp(row, lead):
    row.slack, row.lost = pyo.Var(bounds=(0, 2)), pyo.Var(within=pyo.Binary)
    row.margin = pyo.Constraint(expr=lead + row.slack + 100 * row.lost >= 1)
    return row.slack + 2 * row.lost


def test_a_rule_with_integers_is_solved_whole_and_says_so():
    D = np.r_[np.ones((30, 1)), [[-4.0], [-5.0]]]
    reduced = ml.solve_reduced(margin_model(ramp), D, C=1, norm=1)
    assert (reduced.route.kind, reduced.solution.objective) == ("whole", pytest.approx(1 + 2 * 2))
    assert "integer" in reduced.route.reason
    assert reduced.slacks[-3:] == pytest.approx([0, 5, 6])


@pytest.mark.ipopt
@pytest.mark.parametrize(
    "rule",
    [
        lambda _, lead: 1 / (1 + pyo.exp(lead)),
        lambda _, lead: pyo.log(1 + (1 - lead) ** 2),
        lambda _, lead: (1 - lead) ** 2 - pyo.exp(-1e4 * (lead - 0.3) ** 2) / 1e3,
    ],
)
def test_a_rule_that_is_not_convex_is_solved_whole(rule):
    D = simulated_differences(0, 200, criteria=2, noise=0.3)[:170]
    reduced = ml.solve_reduced(margin_model(rule), D, C=1)
    assert reduced.route.kind == "whole" and "convex" in reduced.route.reason
    assert reduced.solution.objective == pytest.approx(solved(margin_model(rule)(D, C=1)).objective)


def budget(model):
    model.budget = pyo.Constraint(expr=model.loss <= 0.72 * len(model.P))


def drop_a_late_row(model):
    model.margin[len(model.P) - 3].deactivate()


def walk(model):
    for variable in model.component_data_objects(pyo.Var):
        variable.setub(1.5)


def remove_the_rows(model):
    model.del_component("margin")
    model.w[0].setlb(1)


def cap_the_slacks(model):
    model.slack.setub(1.3)


def solve_a_copy(model):
    copy = model.clone()
    assert len(copy.margin) == len(model.P)
    model.w[0].setub(solved(copy) and copy.w[0].value / 2)


def ask_for_duals(model):
    model.dual = pyo.Suffix(direction=pyo.Suffix.IMPORT)


@pytest.mark.parametrize(
    "edit",
    [budget, drop_a_late_row, walk, remove_the_rows, cap_the_slacks, solve_a_copy, ask_for_duals],
)
def test_an_edit_that_touches_the_rows_gets_them_all(edit):
    problem = ml.DecisionProblem(*simulated_pairs(0, 300, 4, 700, noise=0.3))
    problem = ml.DecisionProblem(problem.table.set_axis(range(4), axis=1), problem.statements.pairs)
    fit, model = (
        ml.learn_weights(problem, C=0.1, edit=edit),
        mm.soft_margin(problem.differences(), C=0.1),
    )
    edit(model)
    assert fit.route.kind == "whole"
    assert fit.objective == pytest.approx(solved(model).objective, rel=1e-7)
    assert fit.raw_weights.tolist() == pytest.approx(values(model.w), abs=1e-5)


def at_most(k, largest):
    def edit(model):
        model.used = pyo.Var(list(model.w), within=pyo.Binary)
        model.link = pyo.Constraint(list(model.w), rule=lambda m, j: m.w[j] <= largest * m.used[j])
        model.few = pyo.Constraint(expr=sum(model.used.values()) <= k)

    return edit


@pytest.mark.parametrize("loss", ["hinge", "huber", "logistic", None])
def test_a_limit_on_the_criteria_equals_enumeration(loss):

    table, pairs = simulated_pairs(3, 300, 5, 900, noise=0.3 * bool(loss))
    if loss is None:  # only three criteria matter, so that some choices are feasible
        leads = (table.to_numpy()[pairs[:, 0]] - table.to_numpy()[pairs[:, 1]])[:, :3].sum(axis=1)
        pairs = pairs[leads > 0.6]
    problem = ml.DecisionProblem(table, pairs)
    settings = {"C": 1, "loss": loss} if loss else {}
    fit = ml.learn_weights(problem, 1, edit=at_most(3, 1000), **settings)
    D, builder = problem.differences(), mm.soft_margin if loss else mm.hard_margin
    trials = [ml.solve_reduced(builder, D[list(S)], norm=1, **settings) for S in combinations(D, 3)]
    best = min(trial.solution.objective or np.inf for trial in trials)
    assert fit.route.kind == "reduced" and fit.objective == pytest.approx(best, rel=1e-6)
    assert fit.solution.problem_class == "MILP" and fit.binding["dual"].isna().all()


def test_a_rule_that_uses_the_total_of_other_rows_is_solved_whole():
    def builder(D):
        model = mm.soft_margin(D, C=1)
        again = mm.add_rows(model, D[:2], model.w, lambda row, lead: model.loss - lead)
        model.objective.expr += again
        return model

    D = simulated_differences(0, 500, noise=0.3)
    reduced = ml.solve_reduced(builder, D)
    assert reduced.route.kind == "whole"
    assert reduced.solution.objective == pytest.approx(solved(builder(D)).objective)


def test_a_rule_is_called_once_so_it_cannot_treat_rows_differently():
    calls = []

    def counting(row, lead):
        calls.append(lead)
        row.slack = pyo.Var(**POSITIVE)
        row.margin = pyo.Constraint(expr=lead + row.slack >= len(calls))
        return row.slack

    model = mm.soft_margin(np.eye(3), C=1, loss=counting)
    assert [row.lb for row in model.margin.values()] == [1, 1, 1]


def test_a_rule_may_hold_any_pyomo_component():
    def zigzag(row, lead):
        row.at, row.cost = pyo.Var(bounds=(-5, 5)), pyo.Var()
        row.link = pyo.Constraint(expr=row.at == lead)
        points = {"pw_pts": [-5, 0, 1, 5], "f_rule": [2, 2, 0, 0]}
        row.curve = pyo.Piecewise(row.cost, row.at, pw_constr_type="EQ", pw_repn="CC", **points)
        return row.cost

    reduced = ml.solve_reduced(margin_model(zigzag), [[1.0], [2.0], [-3.0]], C=1, norm=1)
    assert (reduced.route.kind, reduced.solution.objective) == ("whole", pytest.approx(3))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (lambda row, lead: lead >= 1, "returns its cost, not a constraint"),
        (lambda row, lead: row.add_component("w", pyo.Var()), "component w already"),
        ("hubert", "Did you mean 'huber'"),
    ],
)
def test_a_mistaken_rule_is_refused(rule, message):
    with pytest.raises(ml.InputError, match=message):
        mm.soft_margin(np.eye(2), C=1, loss=rule)


def test_a_column_without_a_variable_is_refused():
    def builder(D):
        model = pyo.ConcreteModel()
        mm.add_weights(model, ["price", "time"], None)
        model.objective = pyo.Objective(expr=mm.add_rows(model, D, model.w, mm.hinge))
        return model

    for call in (builder, lambda D: ml.solve_reduced(builder, D)):
        with pytest.raises(ml.InputError, match=r"column 'prise'\. Did you mean 'price'"):
            call(pd.DataFrame({"prise": [1.0], "time": [2.0]}))


def test_many_weights_follow_their_names_in_another_order_of_columns():
    def builder(D):
        model = pyo.ConcreteModel()
        mm.add_weights(model, list(D)[::-1], None)
        mm.add_norm(model, model.w, 2)
        total = mm.add_rows(model, D, model.w, mm.hinge)
        model.objective = pyo.Objective(expr=model.penalty + total)
        return model

    D = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 120)))
    assert ml.solve_reduced(builder, D).x == pytest.approx(
        ml.solve_reduced(mm.soft_margin, D, C=1).x, abs=1e-6
    )


def test_the_logistic_loss_is_reduced_when_it_is_written_as_a_likelihood():
    def likelihood(_, lead):
        return -pyo.log(pyo.exp(lead) / (1 + pyo.exp(lead)))

    D = simulated_differences(0, 600, noise=0.3)
    ours, named = (
        ml.solve_reduced(mm.soft_margin, D, C=1, loss=s) for s in (likelihood, "logistic")
    )
    assert ours.route.kind == "reduced" and ours.x == pytest.approx(named.x, abs=1e-6)


@pytest.mark.parametrize("builder", [mm.mmd, mm.mclp, mm.mcqp])
def test_the_deviation_models_are_reduced(builder):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4))
    score = X @ [1, 2, 0.5, -1] - 1 + rng.normal(size=3000) * (builder is not mm.mmd)
    X, y = X[np.abs(score) > 0.1], np.sign(score[np.abs(score) > 0.1])
    settings = {"beta_max": 3} if builder is not mm.mcqp else {}
    reduced = ml.solve_reduced(builder, X, y, **settings)
    assert reduced.solution.objective == pytest.approx(solved(builder(X, y, **settings)).objective)
    assert reduced.rows_used < 500
