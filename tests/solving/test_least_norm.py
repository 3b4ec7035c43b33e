"""The choice among equal optima finds the shortest, and never loses an optimum."""

import sys
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pyomo.environ as pyo
import pytest
from scipy import sparse

import marginlab as ml
import marginlab_models as mm
from instances import solved, values
from marginlab.solving import least_norm, solvers

stage = sys.modules["marginlab.solving.shortest.least_norm"]


@pytest.fixture(autouse=True)
def included_solvers_only(monkeypatch):
    version = solvers._version
    monkeypatch.setattr(solvers, "_version", lambda s: None if s.name == "ipopt" else version(s))


def flat():
    return mm.hard_margin([[1, 1, 0.5]], norm=1)


def clinical_table(seed, n=462):
    """Skewed, rounded and binary attributes, whose minima over sets are nearly dependent."""
    rng = np.random.default_rng(seed)
    columns = [
        rng.normal(138, 20, n).round(),
        np.maximum(rng.gamma(0.8, 5, n) - 0.7, 0).round(2),
        rng.gamma(5, 1, n).round(2),
        rng.normal(25, 8, n).round(2),
        rng.integers(0, 2, n),
        rng.normal(53, 10, n).round(),
        rng.normal(26, 4, n).round(2),
        np.maximum(rng.gamma(0.6, 30, n) - 2, 0).round(2),
        rng.integers(15, 65, n),
    ]
    X = np.transpose(columns)
    risk = (X - X.mean(0)) / X.std(0) @ [0.1, 0.4, 0.4, 0.1, 0.5, 0.4, -0.2, 0, 0.7]
    y = np.where(risk + rng.logistic(size=n) > 0.8, 1, -1)
    return (X - X.min(0)) / np.ptp(X, axis=0), y


@pytest.mark.parametrize("seed", [1, 6, 7])
def test_m1_on_nearly_dependent_features_has_one_answer_in_any_order(seed):
    F, y = clinical_table(seed)
    found = []
    for order in (slice(None), slice(None, None, -1)):
        model = mm.m1(mm.choquet_features(F[order], 3), y[order])
        first = solved(model, "highs")
        before = np.linalg.norm(values(model.mu))
        solution, unique = least_norm(first, model.mu.values())
        assert (solution.message, unique) == ("", False)
        assert pyo.value(model.objective) == pytest.approx(first.objective)
        found.append(np.linalg.norm(values(model.mu)))
        assert found[-1] < before
    assert found[0] == pytest.approx(found[1], rel=1e-4)


@pytest.mark.parametrize("norm", [1, np.inf])
@pytest.mark.parametrize("p", [1.5, 2])
def test_weights_with_indifferences_match_cvxpy(norm, p):
    for seed in range(14, 24):
        X = np.random.default_rng(seed).integers(0, 5, (12, 4)) * 1.0
        X[:, -1] = 1.8 * X[:, 0]
        D, E = X[:4] - X[4:8], X[8:10] - X[10:]
        model = mm.soft_margin(D, C=1e6, p=p, norm=norm, indifferent=E)
        assert least_norm(solved(model), model.w.values())[0].message == ""
        w = cp.Variable(4, nonneg=True)
        loss = cp.sum(cp.pos(1 - D @ w) ** p) + cp.sum(cp.abs(E @ w) ** p)
        objective = cp.norm(w, norm) / 1e6 + loss
        best = cp.Problem(cp.Minimize(objective)).solve("CLARABEL")
        w.value = values(model.w)
        assert objective.value == pytest.approx(best, abs=1e-7)


def test_many_sparse_columns_are_settled_without_a_solver(monkeypatch):
    rng = np.random.default_rng(0)
    Z = sparse.random_array((600, 900), density=0.01, rng=rng, format="csr")
    y = rng.choice([-1, 1], 600)
    model = mm.m1(mm.Matrix(Z, range(900)), y)
    first = solved(model)
    monkeypatch.setattr(stage, "solve_program", None)
    least_norm(first, model.mu.values())
    mu, b = cp.Variable(900), cp.Variable()
    cp.Problem(cp.Minimize(cp.sum_squares(mu)), [cp.multiply(y, Z @ mu - b) >= 1]).solve("CLARABEL")
    assert np.nan_to_num(values(model.mu)) == pytest.approx(mu.value, abs=1e-3)


def test_a_singular_quadratic_leaves_room_to_shorten():
    m = pyo.ConcreteModel()
    m.x = pyo.Var(range(2), bounds=(0.1, 9))
    m.objective = pyo.Objective(expr=(m.x[0] + 2 * m.x[1] - 5) ** 2)
    assert least_norm(solved(m), m.x.values())[1] is False
    assert values(m.x) == pytest.approx([1, 2])


def test_the_optima_of_abs_are_shortened():
    m = pyo.ConcreteModel()
    m.x = pyo.Var()
    m.objective = pyo.Objective(expr=abs(m.x - 2) + abs(m.x - 7))
    least_norm(solved(m, "clarabel"), [m.x])
    assert m.x.value == pytest.approx(2)


def test_a_face_that_is_wrong_gives_way_to_a_small_penalty(monkeypatch):
    honest = stage.optimal_face

    def too_large(*given):
        face = honest(*given)
        return replace(face, row_lower=np.full(face.rows, -np.inf))

    monkeypatch.setattr(stage, "optimal_face", too_large)
    model = flat()
    assert least_norm(solved(model), model.w.values())[0].message == ""
    assert values(model.w) == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("trouble", ["solvers", "time"])
def test_the_first_optimum_stays_when_the_choice_fails(monkeypatch, trouble):
    model = flat()
    first = solved(model)
    before = values(model.w)
    if trouble == "solvers":
        for name in ("highs", "piqp", "clarabel"):
            monkeypatch.setattr(f"marginlab.solving.adapters.{name}.solve", lambda *_: 1 / 0)
    else:
        monkeypatch.setattr(stage, "deadline_after", lambda _: 0.0)
    solution, unique = least_norm(first, model.w.values())
    assert (solution.status, solution.objective, unique) == (ml.Status.OPTIMAL, 1, None)
    assert "least norm" in solution.message
    assert (values(model.w) == before).all()
