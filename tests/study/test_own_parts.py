"""Studies of the user's own models, files, generators and algorithms."""

import json
import os
import subprocess
import sys
from itertools import combinations
from pathlib import Path
from runpy import run_path

import numpy as np
import pyomo.environ as pyo
import pytest
from scipy.optimize import linprog

import marginlab as ml
from marginlab.errors import InputError, LimitError
from marginlab.study import Study, build_instance
from marginlab.study.running.run import _outcome

EXAMPLE = Path(__file__).parents[2] / "examples" / "facility_location.py"


def packing(values=(5, 4, 3), name="packing"):
    """Its optimum is 5, and its relaxation's 7."""
    m = pyo.ConcreteModel(name)
    m.x = pyo.Var(range(3), within=pyo.Binary)
    m.room = pyo.Constraint(rule=lambda m: 2 * sum(m.x.values()) <= 3)
    m.value = pyo.Objective(expr=sum(v * m.x[j] for j, v in enumerate(values)), sense=pyo.maximize)
    return m


def keys(*arguments, **settings):
    return {task.key for task in Study(*arguments, **settings).tasks}


def test_the_example_shows_the_weak_and_the_strong_formulation(tmp_path):
    example = run_path(EXAMPLE)
    towns, formulations = example["towns"], [example["weak"], example["strong"]]
    study = Study({"generator": towns, "n": 7, "seed": [0, 1]}, formulations, "highs")
    table = study.run(tmp_path, workers=1).table
    for row in table.itertuples():
        opening, serving = towns(row.n, row.seed).values()
        chosen = (list(c) for k in range(1, 8) for c in combinations(range(7), k))
        best = min(opening[c].sum() + serving[c].min(axis=0).sum() for c in chosen)
        assert (row.objective, row.bound) == pytest.approx((best, best)) and row.nodes >= 0
        if row.formulation == "weak":  # each customer then pays their share of a site
            relaxed = (serving + opening[:, None] / 21).min(axis=0).sum()
            assert row.relaxation == pytest.approx(relaxed)
            assert row.relaxation_gap == pytest.approx(1 - relaxed / best)
        else:
            assert row.relaxation_gap < 0.01


def test_models_and_files_are_instances(tmp_path):
    def with_cut(m):
        m.cut = pyo.Constraint(expr=sum(m.x.values()) <= 1)
        return m

    for name in "ba":
        ml.export(packing(), tmp_path / f"{name}.lp")
    study = Study([model := packing(), "*.lp"], ["as_given", with_cut], "highs", base=tmp_path)
    table = study.run(workers=1).table
    assert table.instance.tolist()[::2] == ["packing 1", "a.lp", "b.lp"]
    assert table.objective.tolist() == [5] * 6
    assert table.relaxation.tolist() == pytest.approx([7, 5] * 3)
    assert model.component("cut") is None and model.x[0].value is None
    assert len(Study([packing(), "knapsack"], "knapsack", "highs")) == 2
    named = Study([{"one": packing(), "two": packing()}, packing()], solvers="highs").tasks
    assert [task.labels["instance"] for task in named] == ["one", "two", "packing 2"]


def test_an_answer_stands_if_the_relaxation_dies(tmp_path):
    def fatal(model):
        sys.modules["marginlab.solving"].classify = lambda _: (
            os.abort()
        )  # only the relaxation calls it by this name
        return model

    table = Study(packing(), [fatal, "as_given"], "highs").run(tmp_path, workers=1).table
    assert table.status.tolist() == ["optimal"] * 2 and table.objective.tolist() == [5, 5]
    assert table.relaxation.tolist() == pytest.approx([np.nan, 7], nan_ok=True)


def test_a_model_counts_by_its_content_in_any_process():
    changed = packing()
    changed.x[0].fix(0)
    assert len(keys([packing()]) & keys(packing())) == len(keys(packing()))
    assert keys(packing()).isdisjoint(keys(changed) | keys(packing((5, 4, 3 + 1e-12))))
    code = "import marginlab as ml; print(ml.Study(ml.build_instance('records')).tasks[0].key)"
    first = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert first.strip() == Study(build_instance("records")).tasks[0].key


def test_a_generator_without_a_seed_gives_every_solver_the_same_data():
    def noisy(n, scale=2.0):
        return {"differences": scale * np.random.default_rng().uniform(size=(n, 2))}

    first, second = Study({"generator": noisy, "n": 3}, "hard_margin", ["highs", "piqp"]).tasks
    data = [task.instance.load()()["differences"] for task in (first, second)]
    assert np.array_equal(*data) and first.labels["settings"] == {"n": 3, "scale": 2}


@pytest.mark.parametrize(
    ("instance", "said"),
    [
        ({"generator": packing, "value": 1}, "Did you mean 'values'"),
        ({"generator": packing, "values": 1}, r"Cannot make packing\(values=1\): TypeError"),
        ({"generator": np.eye, "N": 2}, "returns is a ndarray"),
        ({"generator": "numpy.eye"}, "--code"),
        (pyo.AbstractModel(), "create_instance"),
        ("*.mps", "No file matches"),
        ({"data": {"serving": 1, "openning": 2}}, r"needs \(opening, serving\).* holds \(serving"),
    ],
    ids=range(7),
)
def test_a_bad_instance_is_named(tmp_path, instance, said):
    with pytest.raises(InputError, match=said):
        Study(instance, run_path(EXAMPLE)["weak"], "highs", base=tmp_path)


def test_a_builder_may_share_the_name_of_one_of_our_generators():
    def knapsack(profits, weights, capacity):
        return packing()

    assert len(Study("knapsack", "knapsack", "highs", builders={"knapsack": knapsack})) == 1
    [own] = Study("knapsack", solvers="highs", builders={"knapsack": packing}).tasks
    assert own.labels["formulation"] == "as_given"


def test_the_data_of_a_study_is_limited(monkeypatch):
    monkeypatch.setattr("marginlab.study.study.MAX_DATA_BYTES", 10_000)
    with pytest.raises(LimitError, match="Split"):
        Study({"generator": lambda n: {"differences": np.eye(n)}, "n": [9, 99]}, "hard_margin")


def test_own_algorithms_and_smo_are_checked_like_any_solver(tmp_path):
    def by_scipy(program, settings):
        found = linprog(program.cost, -program.A, -program.row_lower, **settings.options)
        return ml.Claim("optimal", x=found.x, iterations=found.nit)

    def lazy(program, settings):
        return ml.Claim("optimal", x=np.full(program.columns, 1e3))

    solvers = [
        "smo",
        {"solver": ml.Solver("mine", by_scipy, "LP"), "options": {"method": "highs-ds"}},
        {"solver": ml.Solver("few rows", by_scipy, "LP"), "name": "few rows", "reduce": True},
        ml.Solver("lazy", lazy, "LP"),
        "piqp",
    ]
    study = Study(["preferences", "records"], ["hard_margin", "m3"], solvers, norms=1)
    table = study.run(tmp_path, workers=1).table
    assert table.status.tolist() == [
        *("unsuitable", "optimal", "optimal", "inaccurate", "optimal"),
        *("optimal", "unsuitable", "unsuitable", "unsuitable", "optimal"),
    ]
    assert (table.objective_error[table.solved] < 1e-5).all() and table.iterations[5] > 0
    assert study.run(tmp_path).reused == 10


def test_the_solve_that_checks_an_algorithm_is_not_timed():
    task = Study("preferences", "hard_margin", "highs").tasks[0]
    solution = ml.Solution("optimal", "mine", None, solver_seconds=1, reference_seconds=100)
    row = _outcome(task, solution, seconds=103, build_seconds=0)
    assert (row["status"], row["seconds"], row["handover_seconds"]) == ("optimal", 3, 2)


def test_a_changed_algorithm_makes_new_runs():
    def of(steps):
        return keys("knapsack", "knapsack", ml.Solver("mine", lambda program, settings: steps))

    assert of(1) == of(1) != of(2)


def test_a_requested_gap_counts_as_solved_for_all_or_for_none(tmp_path):
    def greedy(program, settings):
        return ml.Claim("limit", x=[1, 0, 0], bound=-5.2)

    def run(gap):
        solvers = {"solver": greedy, "reduce": [False, True]}
        table = Study(packing(), solvers=solvers, gap=gap).run(tmp_path, workers=1).table
        assert table.solved.nunique() == 1
        return table.iloc[0]

    loose, tight = run(0.05), run(0.01)
    assert (loose.status, loose.solved, loose.bound) == ("limit", True, 5.2)
    assert (tight.status, tight.solved, tight.gap) == ("limit", False, pytest.approx(0.04))


CODE = """
from os import system
import marginlab as ml
def line(n):
    return {"differences": [[float(n)]]}
def inverse(program, settings):
    return ml.Claim("optimal", x=1 / program.A.toarray()[0])
mine = ml.Solver("any name", inverse)
"""


def test_a_study_file_names_what_the_command_line_offers(tmp_path, marginlab, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    (tmp_path / "own.py").write_text(CODE)

    def run(generator):
        (tmp_path / "s.toml").write_text(
            f'instances = {{generator = "{generator}", n = [2, 4]}}\n'
            'formulations = "hard_margin"\nsolvers = ["mine"]\n'
        )
        words = "--code", tmp_path / "own.py", "--compare", "n", "--workers", 1, "--json"
        return marginlab("study", tmp_path / "s.toml", *words)

    runs = json.loads(run("line")[1])["runs"]
    assert [(r["solver"], r["objective"]) for r in runs] == [("mine", 1 / 4), ("mine", 1 / 16)]
    assert "Unknown generator 'system'" in run("system")[2]


def test_an_algorithm_may_count_in_numpy_and_misreport_its_time(tmp_path):
    def counted(program, settings):
        counts = {"nodes": np.int64(3), "iterations": 4.0}
        return ml.Claim("optimal", x=[1, 0, 0], bound=-5, seconds=50, **counts)

    Study(packing(), solvers=counted).run(tmp_path, workers=1)
    row = ml.read_results(tmp_path).table.iloc[0]
    assert (row.nodes, row.iterations) == (3, 4) and row.solve_seconds <= row.seconds


def test_inputs_and_settings_may_come_in_any_order():
    def builder(C, first, M, last):
        return packing((first, C * M, last))

    model = build_instance({"data": {"C": 2, "first": 1, "last": 3}}, builder, M=10)
    assert ml.solve(model).objective == 20 and [v.value for v in model.x.values()] == [0, 1, 0]
