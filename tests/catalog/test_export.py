import math
import shutil
import subprocess

import highspy
import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab_models as models
from marginlab.catalog import export
from marginlab.errors import InputError
from marginlab.solving import solve

NAMES = ["a-b", "a+b", "a b", "=1+1", "<script>", r"\input{x}", "x\nEND\n", "Τιμή", "é" * 400, ""]
rng = np.random.default_rng(0)
D = pd.DataFrame(rng.normal(0.6, 1, (25, len(NAMES))), columns=NAMES)
X = pd.DataFrame(rng.uniform(-1, 1, (20, 3)), columns=["a-b", "a+b", "inf"])
y = np.where(X.sum(axis=1) + rng.normal(0, 0.5, 20) > 0, 1, -1)
Z = models.choquet_features(X)


def awkward():
    """Keywords as names, a constant, a range, a reference, a fixed value and free integers."""
    model = pyo.ConcreteModel("a title *\\\nEND\nROWS")
    for name in ("end", "free", "e1", "inf", "st", "RHS", "ONE_VAR_CONSTANT", "2"):
        model.add_component(name, pyo.Var(bounds=(-1.5, 2)))
    total = sum(model.component_data_objects(pyo.Var))
    model.edits = pyo.Block()
    model.edits.same = pyo.Reference(model.free)
    model.whole = pyo.Var(within=pyo.Integers)
    model.count = pyo.Var(within=pyo.NonNegativeIntegers)
    model.pick = pyo.Var(within=pyo.Binary)
    model.held = pyo.Var()
    model.held.fix(3)
    model.between = pyo.Constraint(expr=(-4.5, model.whole + model.held, 7.5))
    model.cap = pyo.Constraint(expr=2 * model.count + model.pick <= 9.5)
    model.cost = pyo.Objective(expr=total + model.whole - model.count - 0.7 * model.pick + 100)
    return model


LINEAR = {
    "l1": lambda: models.hard_margin(D, norm=1),
    "maximum": lambda: models.max_margin(D, norm=math.inf),
    "m1": lambda: models.m1(Z, y),
    "mclp": lambda: models.mclp(X, y),
    "awkward": awkward,
}
QUADRATIC = {
    "soft": lambda: models.soft_margin(D, C=0.1, indifferent=D[:2]),
    "m2": lambda: models.m2(Z, y, C=2),
    "m3": lambda: models.m3(models.gram_matrix(Z, kernel="rbf"), y, C=2),
}
CURVED = {"ball": lambda: models.max_margin(D), "l3": lambda: models.hard_margin(D, norm=3)}
MODELS = LINEAR | QUADRATIC | CURVED


def optimum(name, suffix):
    solution = solve(MODELS[name]()).require_optimal()
    sign = solution.compiled.sense if suffix == ".mps" else 1  # an MPS file always minimises
    return pytest.approx(sign * solution.objective, rel=2e-5, abs=1e-7)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("name", LINEAR | QUADRATIC)
def test_highs_reads_back_the_same_optimum(tmp_path, name, suffix):
    names = export(MODELS[name](), path := tmp_path / f"model{suffix}")
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    assert highs.getObjectiveValue() == optimum(name, suffix)
    read = [*highs.getLp().col_names_, *highs.getLp().row_names_]
    assert {n for n in read if "ONE_VAR" not in n} <= names.keys()


@pytest.mark.parametrize(
    ("name", "suffix"),
    [(n, s) for n in MODELS for s in (".lp", ".mps", ".nl") if n != "l3" or s == ".nl"],
)
def test_scip_reads_back_the_same_optimum(tmp_path, name, suffix):
    scip = pytest.importorskip("pyscipopt").Model()
    export(MODELS[name](), path := tmp_path / f"model{suffix}")
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setParams({"numerics/feastol": 1e-8, "limits/gap": 1e-6, "limits/time": 20})
    scip.optimize()
    assert scip.getObjVal() == optimum(name, suffix)


@pytest.mark.skipif(not shutil.which("glpsol"), reason="GLPK is not installed")
@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("name", LINEAR)
def test_glpk_reads_back_the_same_optimum(tmp_path, name, suffix):
    export(MODELS[name](), path := tmp_path / f"model{suffix}")
    switch, answer = "--lp" if suffix == ".lp" else "--freemps", tmp_path / "answer"
    subprocess.run(["glpsol", switch, path, "-w", answer], check=True, capture_output=True)
    line = next(line for line in answer.read_text().splitlines() if line.startswith("s "))
    assert float(line.split()[-1]) == optimum(name, suffix)


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_names_are_readable_distinct_and_plain(tmp_path, suffix):
    model = models.hard_margin(D)
    names = export(model, tmp_path / f"m{suffix}", labels={model.margin[0]: "a1 over a2"})
    weights = {v.index(): name for name, v in names.items() if v.parent_component() is model.w}
    assert len(set(weights.values())) == len(NAMES)
    assert {weights[n] for n in NAMES[:3]} == {"w(a_b)", "w(a_b)#2", "w(a_b)#3"}
    assert weights["Τιμή"] == "w(Timi)"
    text = "".join(file.read_text() for file in tmp_path.iterdir())
    assert text.isascii() and "margin(a1_over_a2)" in text
    assert not any(raw in text for raw in ("=1+1", "<script>", r"\input", "\nEND\n"))


def test_the_model_is_left_as_it_was(tmp_path):
    model = awkward()
    title = model.name
    export(model, tmp_path / "m.mps")
    assert model.name == title and model.edits.same[None] is model.free


def test_refusals_leave_the_old_file(tmp_path):
    (path := tmp_path / "m.lp").write_text("old")
    with pytest.raises(InputError, match=r"convex NLP. Write a \.nl"):
        export(MODELS["l3"](), path)
    with pytest.raises(InputError, match="is an input"):
        export(MODELS["l1"](), path, inputs=[path])
    with pytest.raises(InputError, match=r"\.lp, \.mps or \.nl"):
        export(MODELS["l1"](), tmp_path / "m.txt")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
