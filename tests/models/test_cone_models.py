"""The group norm and the ellipsoidal margin, beside CVXPY, from builders to the command line."""

import json

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import paper_problem, simulated_differences, simulated_pairs, solved, values

GROUPS = [[0, 1], [2, 3, 4], [5]]


def least(objective, *rows):
    problem = cp.Problem(cp.Minimize(objective), list(rows))
    return problem.solve("CLARABEL", tol_gap_rel=1e-10, tol_gap_abs=1e-10)


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize(("pairs", "route"), [(60, None), (3000, "reduced")])
def test_a_group_lasso_matches_cvxpy_and_drops_a_whole_group(loss, pairs, route):
    rng = np.random.default_rng(0)
    D = rng.normal(size=(pairs, 6))
    D *= np.sign(D @ [2, 1, 0, 0, 0, 1] + rng.normal(size=pairs))[:, None]
    C, norm = 8 / pairs, mm.GroupNorm(GROUPS, [1, 3, 1])
    found = ml.solve_reduced(mm.soft_margin, D, C=C, norm=norm, loss=loss, shortest=True)
    w = cp.Variable(6, nonneg=True)
    cost = cp.pos(1 - D @ w) if loss == "hinge" else cp.logistic(-D @ w)
    best = least(cp.norm(w[:2]) + 3 * cp.norm(w[2:5]) + w[5] + C * cp.sum(cost))
    assert found.solution.objective == pytest.approx(best, rel=1e-7)
    assert found.x == pytest.approx(w.value, abs=1e-4)
    assert (found.x[2:5].tolist(), found.unique) == ([0, 0, 0], True)
    assert route in (None, found.route.kind)


def test_the_group_norm_and_its_dual_give_reciprocal_margins():
    D, norm = simulated_differences(0, 40, 6), mm.GroupNorm(GROUPS, [2, 1, 0.5])
    for gamma in (norm, norm.dual(), mm.Weighted([1, 2, 3, 1, 1, 4], norm)):
        model = mm.hard_margin(D, norm=gamma)
        shortest = solved(model).objective
        assert gamma(values(model.w)) == pytest.approx(shortest)
        assert solved(mm.max_margin(D, norm=gamma)).objective == pytest.approx(1 / shortest)
    w, d = cp.Variable(6), np.arange(6.0) - 2
    ball = 2 * cp.norm(w[:2]) + cp.norm(w[2:5]) + 0.5 * cp.abs(w[5]) <= 1
    assert norm.dual()(d) == pytest.approx(-least(-d @ w, ball))


def test_groups_follow_the_criteria():
    fit = ml.learn_weights(paper_problem(), norm="group")
    w = fit.raw_weights
    levels = np.hypot(w["C1=High"], w["C1=Average"])
    assert fit.objective == pytest.approx(levels + w["C2"] + w["C3"] + w["C4"])
    named = [ml.learn_weights(paper_problem(), norm=n) for n in ("Group: c1, C2", [["C1", "C2"]])]
    w = named[0].raw_weights
    assert named[1].objective == pytest.approx(np.linalg.norm(w.iloc[:4]) + w["C3"] + w["C4"])
    whole = ml.learn_weights(paper_problem(), norm=[["C1", "C2", "C3", "C4"]])
    assert whole.objective == pytest.approx(0.577350, abs=1e-6)
    with pytest.raises(ml.InputError, match=r"unknown 'C22'.*'C2'"):
        ml.learn_weights(paper_problem(), norm="group: C22, C3")
    with pytest.raises(ml.InputError, match="list of names"):
        ml.learn_weights(paper_problem(), norm=["C2", "C3"])


@pytest.mark.parametrize("value", [None, ml.Piecewise(2), ml.Choquet(2)])
def test_a_builder_finds_the_same_groups_from_the_names_alone(value):
    problem = paper_problem(value=value, scale="range")
    model = mm.hard_margin(problem.differences(), cone=problem.cone, norm="group")
    assert solved(model).objective == pytest.approx(ml.learn_weights(problem, "group").objective)
    assert len(model.norm.length) == (4 if value else 1)


def test_a_classifier_drops_every_set_of_an_idle_attribute():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((300, 4)), columns=list("abcd"))
    y = X[["a", "b"]].min(axis=1) > 0.3
    model = ml.ChoquetClassifier(norm="group", C=0.01).fit(X, y)
    assert model.score(X, y) > 0.85
    assert model.shapley_[["c", "d"]].abs().max() < 1e-12 < model.shapley_["a"]


def intervals(actions, pairs, shared=False, noise=0.0):
    table, chosen = simulated_pairs(0, actions, 4, pairs, noise=noise)
    radii = 0.004 * np.random.default_rng(1).random((1 if shared else actions, 4))
    return table, pd.DataFrame(radii * np.ones((actions, 1)), columns=table.columns), chosen


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("C", [None, 0.5])
@pytest.mark.parametrize(("actions", "pairs"), [(12, 20), (60, 1500)])
def test_ellipsoids_match_cvxpy_and_lie_between_points_and_boxes(shared, C, actions, pairs):
    table, radii, chosen = intervals(actions, pairs, shared, 0.2 if C else 0)
    (a, b), X, w = chosen.T, table.to_numpy(), cp.Variable(4, nonneg=True)
    s = cp.norm(radii.to_numpy() @ cp.diag(w), axis=1)
    leads = (X[a] - X[b]) @ w - s[a] - s[b]
    loss, rows = (C * cp.sum(cp.pos(1 - leads)), []) if C else (0, [leads >= 1])
    best = least(cp.sum_squares(w) + loss, *rows)

    problem = ml.DecisionProblem(table - radii, chosen, upper=table + radii, scale="none")
    fit = ml.learn_weights(problem, C=C, uncertainty="ellipsoid")
    assert fit.solution.objective == pytest.approx(best, rel=1e-7)
    assert fit.raw_weights.to_numpy() == pytest.approx(w.value, rel=1e-4, abs=1e-4)
    assert fit.counts["binding"] == (np.abs(leads.value - 1) < 1e-5).sum()
    exact = ml.learn_weights(ml.DecisionProblem(table, chosen, scale="none"), C=C)
    assert exact.objective < fit.objective < ml.learn_weights(problem, C=C).objective

    D, given = table.iloc[a] - X[b], {"radii": radii, "pairs": chosen, "C": C}
    assert solved(mm.ellipsoidal_margin(D, **given)).objective == pytest.approx(best, rel=1e-7)
    reduced = ml.solve_reduced(mm.ellipsoidal_margin, D, **given)
    assert reduced.route.kind == ("reduced" if pairs > 1000 else "whole")
    assert reduced.weights.to_dict() == pytest.approx(fit.raw_weights.to_dict())


def test_what_ellipsoids_cannot_mean_is_refused():
    table, radii, chosen = intervals(12, 20)
    with pytest.raises(ml.InputError, match="needs scores that are intervals"):
        ml.learn_weights(ml.DecisionProblem(table, chosen), uncertainty="ellipsoid")
    wide = ml.DecisionProblem(table - 1, chosen, upper=table + 1)
    with pytest.raises(ml.NotOptimal, match="ellipsoids' size"):
        ml.learn_weights(wide, uncertainty="ellipsoid")
    with pytest.raises(ml.InputError, match="Did you mean 'ellipsoid'"):
        ml.learn_weights(wide, uncertainty="elipsoid")
    with pytest.raises(ml.InputError, match="'c0' is negative"):
        mm.ellipsoidal_margin(table, radii={"c0": -1})
    with pytest.raises(ml.InputError, match="pairs must name"):
        mm.ellipsoidal_margin(table, radii=radii)


def test_from_files_and_the_command_line(tmp_path, marginlab):
    table, radii, _ = intervals(8, 1)
    table.index = radii.index = pd.Index(list("abcdefgh"), name="action")
    order = (table @ [4, 1, 3, 2]).sort_values(ascending=False).index.tolist()
    (table - radii).to_csv(tmp_path / "low.csv")
    (table + radii).to_csv(tmp_path / "high.csv")
    head = f'table = "low.csv"\nupper = "high.csv"\nranking = {json.dumps(order)}\n'
    (tmp_path / "plain.toml").write_text(head)
    fit = '[fit]\nuncertainty = "ellipsoid"\nnorm = [["c0", "c1"], ["c2", "c3"]]\nC = 50\n'
    (tmp_path / "p.toml").write_text(head + fit)
    problem = ml.DecisionProblem(table - radii, ranking=order, upper=table + radii)
    expected = ml.learn_weights(problem, "group: c0, c1; c2, c3", 50, uncertainty="ellipsoid")
    options = ["--uncertainty", "ellipsoid", "--norm", "group:c0,c1;c2,c3", "--C", 50]
    for words in ([tmp_path / "p.toml"], [tmp_path / "plain.toml", *options]):
        code, out, _ = marginlab("weights", *words, "--json")
        assert (code, json.loads(out)["objective"]) == (0, pytest.approx(expected.objective))
