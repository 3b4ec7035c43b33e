"""The grid, its instances and its rows."""

import math
import os
import sys
import time

import numpy as np
import pandas as pd
import psutil
import pyomo.environ as pyo
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

import marginlab_models as models
from marginlab.catalog import formulations
from marginlab.errors import InputError, LimitError
from marginlab.preferences import DecisionProblem, learn_weights
from marginlab.solving import solve
from marginlab.study import Study, build_instance, read_results, ready_study
from marginlab.study.instances.entries import read_instance
from marginlab.study.instances.generators import preferences, records

SMALL = {"generator": "preferences", "rows": 20, "columns": 3}
SOUND = {"instances": SMALL, "formulations": "soft_margin", "solvers": "piqp"}


@pytest.mark.ipopt
def test_rows_hold_the_optimum_and_how_it_was_found(tmp_path):
    cp = pytest.importorskip("cvxpy")
    solvers = ["highs", "auto", {"solver": "piqp", "reduce": True}]
    study = Study({**SMALL, "rows": 900, "seed": [0, 1]}, "hard_margin", solvers, norms=[1, 3])
    table = study.run(tmp_path, workers=2).table
    assert len(table) == len(study) == 12

    refused = table[table.status == "unsuitable"]
    assert set(zip(refused.solver, refused.norm, strict=True)) == {
        ("highs", "ℓ3"),
        ("piqp(reduce=true)", "ℓ3"),
    }
    assert refused.message.str.contains("cannot solve a convex NLP").all()
    for row in table[table.status != "unsuitable"].itertuples():
        w, q = cp.Variable(3, nonneg=True), float(row.norm[1:])
        D = preferences(900, 3, seed=int(row.seed))["differences"]
        best = cp.Problem(cp.Minimize(cp.norm(w, q)), [D @ w >= 1]).solve(cp.CLARABEL)
        assert row.solved and row.objective == pytest.approx(best**q, rel=1e-5)
        assert max(row.violation, row.gap) <= 1e-6
        assert row.seconds == pytest.approx(row.handover_seconds + row.solve_seconds)
        assert row.variables == 3 and "pyomo" in row.versions and row.hardware
        assert row.constraints < 900 if row.reduce else row.constraints == 900
        assert row.reduce or (row.build_seconds > 0 and row.iterations > 0)
    pd.testing.assert_frame_equal(read_results(tmp_path).table, table)


def test_every_kind_of_failure_is_a_row(tmp_path):
    def fragile(differences, *, fault):
        print("a builder may print")
        if fault == "crash":
            os.abort()
        if fault == "exit":
            sys.exit(3)
        if fault == "hang":
            sum(range(10**15))  # native code that holds the interpreter's lock
        if fault == "swell":
            kept = [np.ones(10**7) for _ in range(30)]
            time.sleep(len(kept))
        if fault == "scribble":
            differences *= 0
        return 1 / 0 if fault == "raise" else models.hard_margin(differences)

    faults = ["crash", "exit", "hang", "swell", "raise", "scribble", "none"]
    data = {"data": {"differences": np.array([[3.0, 4.0]])}}
    study = Study(
        data, {"builder": fragile, "fault": faults}, "piqp", time_limit=3, memory_limit=400
    )
    table = study.run(tmp_path, workers=2).table.set_index("fault")
    expected = ["crash", "crash", "timeout", "memory", "error", "infeasible", "optimal"]
    assert table.status.tolist() == expected
    assert "exit code 3" in table.message["exit"] and "building" in table.message["hang"]
    assert table.message["raise"].startswith("ZeroDivisionError")
    assert table.objective["none"] == pytest.approx(1 / 25)
    assert not [
        p for p in psutil.Process().children() if "study.running.worker" in str(p.cmdline())
    ]


def test_a_loose_optimal_is_a_failure_and_options_reach_the_solver(tmp_path):
    loose = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 0.05)
    solvers = [
        "clarabel",
        {"solver": "clarabel", "name": "loose", "options": loose},
        {"solver": "clarabel", "options": {"max_iter": [1, 200]}},
        {"solver": "clarabel", "name": "typo", "options": {"max_itr": 1}},
    ]
    results = Study(SMALL, "soft_margin", solvers, repeats=2).run(tmp_path, workers=1)
    assert results.table.groupby("solver").status.agg(set).to_dict() == {
        "clarabel": {"optimal"},
        "loose": {"inaccurate"},
        "clarabel(max_iter=1)": {"limit"},
        "clarabel(max_iter=200)": {"optimal"},
        "typo": {"error"},
    }
    assert results.summary(None).loc["loose", ["success", "inaccurate"]].tolist() == [0, 1]


def test_norms_that_print_alike_stay_apart():
    norms = [models.Weighted([1, 2, 3]), models.Weighted([3, 2, 1])]
    assert len(Study(SMALL, "soft_margin", "piqp", norms=norms)) == 2


def test_a_formulation_runs_where_it_fits():
    study = Study([SMALL, "records"], ["hard_margin", "m1"], "highs", norms=[1, "inf"])
    assert [tuple(task.labels[k] for k in ("formulation", "norm")) for task in study.tasks] == [
        ("hard_margin", "ℓ1"),
        ("hard_margin", "ℓ∞"),
        ("m1", ""),
    ]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"formulations": "soft_margn"}, "Did you mean 'soft_margin'"),
        ({"formulations": "m2"}, r"needs \(Z, y\).*records"),
        ({"formulations": {"builder": "soft_margin", "c": 1}}, "no setting 'c'"),
        ({"formulations": ["soft_margin"] * 2}, "Two formulations"),
        ({"instances": [SMALL, "records"]}, "No formulation .* records"),
        ({"instances": {**SMALL, "rows": 1.5}}, "rows must be a whole number"),
        ({"instances": {**SMALL, "nosie": 1}}, "Did you mean 'noise'"),
        ({"instances": np.eye(2)}, "Name its arrays"),
        ({"formulations": {"builder": "m2", "instances": []}}, "'instances' is empty"),
        ({"solvers": []}, "solvers is empty"),
        ({"repeats": 0}, "repeats"),
        ({"norms": 0.5}, "norm"),
        ({"memory_limit": 4}, "MB"),
    ],
)
def test_a_bad_study_is_refused_before_it_runs(change, said):
    with pytest.raises(InputError, match=said):
        Study(**SOUND | change)


@pytest.mark.parametrize(
    "change",
    [
        {"repeats": 10**9},
        {"instances": {**SMALL, "seed": range(10**9)}},
        {"instances": {**SMALL, "rows": 10**8}},
    ],
)
def test_limits(change):
    with pytest.raises(LimitError):
        Study(**SOUND | change)


@pytest.mark.parametrize("settings", [{}, {"C": 3.0, "p": 2}])
def test_a_problem_gives_the_model_of_learn_weights(settings):
    table = pd.DataFrame(
        np.random.default_rng(3).uniform(size=(5, 7)), list("abcde"), list("tuvwxyz")
    )
    table.loc["a"] += 1
    table.loc["e"] -= 1
    problem = DecisionProblem(table, ranking=["a", ["b", "c", "d"], "e"], restrictions=["x >= 30%"])
    expected = learn_weights(problem, **settings).solution.objective
    assert solve(build_instance(problem, **settings)).objective == pytest.approx(expected)
    with pytest.raises(InputError, match="needs a parameter"):
        build_instance(problem, lambda differences: pyo.ConcreteModel())


@pytest.mark.parametrize("seed", range(3))
def test_generators_keep_their_word(seed):
    def status(builder, **instance):
        return solve(build_instance({"seed": seed, "rows": 150, **instance}, builder)).status

    assert status("interval_margin", generator="preferences", width=0.3, spread=2) == "optimal"
    assert status("hard_margin", generator="preferences", noise=0.3) == "infeasible"
    assert status("mmd", generator="records") == "optimal"
    assert status("hard_svm", generator="records", interaction=1) == "infeasible"
    assert np.array_equal(records(seed=seed)["X"], records(seed=seed)["X"])
    bent = {"generator": "records", "interaction": 1, "seed": seed}
    assert solve(build_instance(bent, "m1", order=2)).objective == pytest.approx(0, abs=1e-7)


def test_records_from_a_file_give_the_known_optimum(shared_data):
    file = next((shared_data / "classification").glob("pima*.csv"))
    assert solve(build_instance(file, "m2", C=1)).objective == pytest.approx(445.660825)
    assert set(read_instance(file).make()["y"]) == {1, -1}


def test_records_from_a_file_give_the_optimum_of_libsvm(tmp_path):
    table = load_breast_cancer(as_frame=True).frame
    table.to_csv(file := tmp_path / "tumours.csv", index=False)
    X, y = minmax_scale(table.iloc[:, :-1], (-1, 1)), 2 * table["target"] - 1
    svm = SVC(kernel="linear", C=1, tol=1e-8).fit(X, y)
    optimum = (svm.coef_**2).sum() / 2 + np.maximum(1 - y * svm.decision_function(X), 0).sum()
    assert solve(build_instance(file, "m2", C=1, order=1)).objective == pytest.approx(
        optimum, rel=1e-5
    )


def test_the_ready_study_has_every_formulation():
    names = {task.labels["formulation"].split("(")[0] for task in ready_study().tasks}
    assert names == formulations().keys()
    assert math.isfinite(solve(build_instance("knapsack", "best_action")).objective)


def test_no_run_pays_for_a_second_process(tmp_path):
    def seemingly_slow(differences):
        from marginlab.solving.adapters import isolated, piqp

        isolated.iteration_seconds = lambda _: 1e9
        piqp.factorisation_seconds = lambda _: (1e9, 1e9)
        isolated.in_process = piqp.in_process = None
        return models.hard_margin(differences)

    results = Study(SMALL, seemingly_slow, ["clarabel", "piqp"]).run(tmp_path, workers=1)
    assert results.table.solved.all()
