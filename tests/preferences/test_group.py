"""Each respondent's weights, against CVXPY, a multinomial logit and the simulated truth."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.special import softmax

import marginlab as ml
import marginlab_models as mm
from instances import solved

ROLES = {"choice_set": "task", "chosen": "chosen", "respondent": "id"}


def simulated(people, tasks, deviations, seed=0):
    """Choices among three offers by a logit rule, and each simulated respondent's weights."""
    rng = np.random.default_rng(seed)
    X, W = rng.random((people, tasks, 3, 3)), [4, 1, 2] + deviations * rng.normal(size=(people, 3))
    value = np.einsum("itoj,ij->ito", X, W) + rng.gumbel(size=X.shape[:3])
    who, task, _ = np.indices(value.shape).reshape(3, -1)
    chosen = (value == value.max(axis=2, keepdims=True)).ravel()
    frame = pd.DataFrame(X.reshape(-1, 3), columns=list("abc"))
    return frame.assign(id=who, task=task, chosen=chosen), W


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("people", [3, 45])
def test_the_model_has_the_optimum_of_cvxpy(loss, people):
    rng = np.random.default_rng(1)
    D, who = rng.normal(0.2, 1, (8 * people, 3)), rng.permutation(np.arange(8 * people) % people)
    S, times = np.cov(rng.normal(size=(3, 9))), rng.uniform(0.5, 2, len(D))
    W, w0 = cp.Variable((people, 3), nonneg=True), cp.Variable((1, 3), nonneg=True)
    leads = cp.sum(cp.multiply(D, W[who]), axis=1)
    costs = cp.pos(1 - leads) if loss == "hinge" else cp.logistic(-leads)
    apart = (W - np.ones((people, 1)) @ w0) @ np.linalg.cholesky(np.linalg.inv(S))
    objective = cp.sum_squares(w0) + cp.sum_squares(apart) + 2 * times @ costs
    rows = [w[:, 0] >= 0.4 * cp.sum(w, axis=1) for w in (W, w0)]
    expected = cp.Problem(cp.Minimize(objective), rows).solve("CLARABEL")
    how = {"C": 2, "S": S, "loss": loss, "row_weights": times, "cone": mm.Cone().share(0, 0.4)}
    reduced = ml.solve_reduced(mm.group_margin, D, who, **how)
    assert reduced.solution.objective == pytest.approx(expected)
    if people == 3:
        assert solved(mm.group_margin(D, who, **how)).objective == pytest.approx(expected)


def test_without_room_to_differ_it_is_the_soft_margin():
    D, E = np.split(np.random.default_rng(0).normal(0.3, 1, (15, 2)), [12])
    how = {"C": 3, "loss": "hinge", "indifferent": E}
    group = mm.group_margin(
        D, list("abc") * 4, S=np.zeros((2, 2)), indifferent_respondents=list("abd"), **how
    )
    assert solved(group).objective == pytest.approx(solved(mm.soft_margin(D, **how)).objective)
    with pytest.raises(ml.InputError, match="positive semidefinite"):
        mm.group_margin(D, [0] * 12, C=1, S=[[1, 2], [2, 1]])


def test_how_far_people_differ_is_learned():
    frame, truth = simulated(300, 20, np.array([0, 4, 0]))
    problem = ml.choice_problem(frame, **ROLES, free=list("abc"), scale="none")
    group = ml.learn_group(problem, C=1000)
    deviations = np.sqrt(500 * np.diag(group.S))
    assert deviations[1] == pytest.approx(4, rel=0.15) and deviations[[0, 2]].max() < 1.2
    assert np.corrcoef(group.raw_weights["b"], truth[:, 1])[0, 1] > 0.9
    assert (np.abs(truth[group.disagreement.index[:5], 1] - 1) > 5).all()
    assert (
        group.hit_rate > ml.bootstrap(ml.learn_weights(problem, C=1), resamples=20).hit_rate + 0.05
    )

    # The weights are the most probable ones under a multinomial logit on whole sets.
    X, W = frame[list("abc")].to_numpy().reshape(300, 20, 3, 3), group.raw_weights.to_numpy()
    missed = frame["chosen"].to_numpy().reshape(300, 20, 3) - softmax(
        np.einsum("itoj,ij->ito", X, W), 2
    )
    w0 = [pyo.value(w) for w in group.model.consensus.w.values()]
    pull = (W - w0) @ np.linalg.inv(500 * group.S)
    assert np.einsum("ito,itoj->ij", missed, X) == pytest.approx(pull, abs=1e-3)


@pytest.mark.parametrize("how", [{}, {"loss": "hinge", "solver": "clarabel"}, {"loss": "huber"}])
def test_the_cone_holds_for_everybody(how):
    frame, truth = simulated(40, 8, 3.0)
    frame["size"] = np.random.default_rng(0).choice(["S", "M", "L"], len(frame))
    rules = {"restrictions": ["a <= 45%"], "ordinal": {"size": ["S", "M", "L"]}}
    weights = ml.learn_group(ml.choice_problem(frame, **ROLES, **rules), **how).weights
    assert truth.min() < -3 and weights.min(axis=None) == 0
    assert weights["a"].max() == pytest.approx(0.45)
    assert (weights["size=L"] >= weights["size=M"] - 1e-7).all()


def test_each_row_is_scored_by_its_respondent():
    frame, _ = simulated(6, 8, 3.0)
    group = ml.learn_group(ml.choice_problem(frame, **ROLES, scale="none"))
    new = pd.DataFrame({"ID": ["4", "0", "stranger"], "a": 1, "b": [2, 0, 1], "c": 0})
    rows = [group.weights.loc[4], group.weights.loc[0], group.consensus]
    expected = (np.array(rows) * new[list("abc")]).sum(axis=1).tolist()
    assert group.score(new).tolist() == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(group)).score(new).tolist() == pytest.approx(expected)
    edited = ml.learn_group(group.problem, edit=lambda model: model.w[4, "a"].fix(0))
    assert edited.weights.loc[4, "a"] == 0 < group.weights.loc[4, "a"]


def test_a_committee_of_five(marginlab, tmp_path):
    table = pd.DataFrame({"price": [1, 2, 3, 4], "quality": [1, 4, 6, 7]}, list("ABCD"))
    said = {"Ann": "BC BD AD", "Bo": "BC AD", "Cy": "BA BC", "Di": "AC BD", "Ed": "DA DC CB"}
    rows = [(who, *pair) for who, pairs in said.items() for pair in pairs.split()]
    pairs = pd.DataFrame(rows, columns=["member", "better", "worse"])
    ties = pd.DataFrame({"member": ["Flo"], "a": ["B"], "b": ["C"]})
    group = ml.learn_group(ml.DecisionProblem(table, pairs, indifferent=ties, minimize="price"))
    assert group.disagreement.index[0] == "Ed" == group.weights["quality"].idxmax()
    scores = group.score(table.assign(member="Ed"))
    assert scores["C"] > scores["B"] > scores["A"] and len(group.weights) == 6
    table.to_csv(tmp_path / "t.csv")
    pairs.to_csv(tmp_path / "p.csv", index=False)
    words = ["--prefer", tmp_path / "p.csv", "--minimize", "price", "--group"]
    printed = marginlab("weights", tmp_path / "t.csv", *words, "--report", tmp_path / "r.html")[1]
    assert "all 5 respondents" in printed and "Ranking by the consensus" in printed
    assert "Ed</bdi> disagrees most" in (tmp_path / "r.html").read_text(encoding="utf-8")
    with pytest.raises(ml.InputError, match="name their respondent"):
        ml.learn_group(ml.DecisionProblem(table, pairs.iloc[:, 1:]))


def test_units_and_sampling_weights_leave_each_persons_weights_alone():
    frame, _ = simulated(20, 6, 2.0)
    plain = ml.learn_group(ml.choice_problem(frame, **ROLES, scale="none"))
    scaled = ml.learn_group(
        ml.choice_problem(frame.assign(a=1e4 * frame["a"]), **ROLES, scale="none")
    )
    assert (scaled.raw_weights * [1e4, 1, 1]).to_numpy() == pytest.approx(
        plain.raw_weights, abs=0.03
    )
    frame["n"] = np.where(frame["id"] == 3, 1e9, 500)
    weighted = ml.learn_group(ml.choice_problem(frame, **ROLES, weight="n", scale="none"))
    assert weighted.weights.to_numpy() == pytest.approx(plain.weights)
    offers = frame[list("abc")][:3]
    own = softmax(offers @ plain.raw_weights.loc[3])
    assert weighted.shares(offers).tolist() == pytest.approx(own, abs=0.02)
