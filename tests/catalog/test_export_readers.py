"""Every reader that the manual names finds the same point in an exported file."""

import itertools
import shutil
import subprocess
import sys
from pathlib import Path

import highspy
import numpy as np
import pyomo.environ as pyo
import pytest
from pyomo.core.base.matrix_constraint import MatrixConstraint
from pyomo.gdp import Disjunction

from marginlab.catalog import export
from marginlab.errors import InputError


def by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))


def by_scip(path):
    scip = pytest.importorskip("pyscipopt").Model()
    scip.hideOutput()
    scip.readProblem(str(path))
    scip.setParam("numerics/feastol", 1e-9)
    scip.optimize()
    return {variable.name: scip.getVal(variable) for variable in scip.getVars()}


def run(program, *words):
    # scripts/test may have put CBC into a folder of its own.
    found = shutil.which(program) or shutil.which(program, path=Path(sys.prefix, "cbc", "bin"))
    if not found:
        pytest.skip(f"{program} is not installed")
    subprocess.run([found, *words], check=True, capture_output=True, timeout=60)


def by_glpk(path):
    switch = "--lp" if path.suffix == ".lp" else "--freemps"
    answer, problem = path.with_suffix(".answer"), path.with_suffix(".glp")
    run("glpsol", switch, path, "-w", answer, "--wglp", problem)
    names = [line.split()[3] for line in problem.read_text().splitlines() if line[:4] == "n j "]
    lines = [line.split() for line in answer.read_text().splitlines() if line[:2] == "j "]
    # A line of an LP's answer also holds the column's status and dual.
    return dict(zip(names, (float(w[2] if len(w) == 3 else w[3]) for w in lines), strict=True))


def by_cbc(path):
    answer = path.with_suffix(".answer")
    run("cbc", path, "solve", "printingOptions", "all", "solution", answer)
    lines = (line.split() for line in answer.read_text().splitlines()[1:])
    return {words[1]: float(words[2]) for words in lines}


READERS = {"highs": by_highs, "scip": by_scip, "glpk": by_glpk, "cbc": by_cbc}


def free_integer():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(3), within=pyo.Integers)
    model.x[1].setub(-2)
    model.x[2].setlb(0)
    model.floor = pyo.Constraint(expr=2 * model.x[0] >= -7)
    model.cap = pyo.Constraint(expr=model.x[2] + model.x[0] <= 6.5)
    model.cost = pyo.Objective(expr=3 * model.x[0] - model.x[1] - model.x[2])
    return model, [-3, -2, 9]


def maximum():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2), bounds=(1, 4))
    model.cap = pyo.Constraint(expr=model.x[0] + model.x[1] <= 6)
    model.gain = pyo.Objective(expr=3 * model.x[0] + model.x[1] + 1, sense=pyo.maximize)
    return model, [4, 2]


def narrowed_integers():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(3), within=pyo.Binary)
    model.x[0].setlb(1)
    model.x[1].setub(0)
    model.x[2].domain, model.x[2].bounds = pyo.Integers, (-2.5, 7.5)
    model.cost = pyo.Objective(expr=model.x[0] - model.x[1] + model.x[2])
    return model, [1, 0, -2]


def disjunction(method):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2), bounds=(0, 10))
    x, y = model.x.values()
    model.either = Disjunction(expr=[[x >= 4, y >= 1], [x >= 1, y >= 3]])
    model.cost = pyo.Objective(expr=x + y)
    pyo.TransformationFactory(method).apply_to(model)
    return model, [1, 3]


def matrix():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2), bounds=(0, 10))
    entries = [1, 2, 1, -1, 1], [0, 1, 0, 1, 0], [0, 2, 4, 5]
    model.part = pyo.Block()
    model.part.A = MatrixConstraint(*entries, [7, 1, 9], [None, 1, None], list(model.x.values()))
    model.part.A[2].deactivate()
    model.cost = pyo.Objective(expr=model.x[0] + model.x[1])
    return model, [3, 2]


def no_objective():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2))
    model.x[1].fix(2)
    model.sum = pyo.Constraint(expr=model.x[0] + model.x[1] == -5)
    model.empty = pyo.Constraint(expr=model.x[1] <= 3)
    return model, [-7, 2]


def ordered_set(level):
    """The fixed member is not 0, so it takes one of the set's places."""
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(3), bounds=(0, 5))
    model.x[0].fix(1)
    model.few = pyo.SOSConstraint(var=model.x, sos=level)
    model.cost = pyo.Objective(expr=-model.x[0] - model.x[1] - 2 * model.x[2])
    return model, [1, 5 * (level - 1), 0]


def ordered_set_with_a_gap():
    """The members on either side of a fixed 0 are not neighbours."""
    model, _ = ordered_set(2)
    model.x[0].unfix()
    model.x[1].fix(0)
    return model, [0, 0, 5]


def overlapping_sets():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(3), bounds=(0, 5))
    model.few = pyo.SOSConstraint([0, 1], var=model.x, index={0: [0, 1], 1: [1, 2]}, sos=1)
    model.cost = pyo.Objective(expr=-2 * model.x[0] - 3 * model.x[1] - 2 * model.x[2])
    return model, [5, 0, 5]


def quadratic():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(2))
    x, y = model.x.values()
    model.ellipse = pyo.Constraint(expr=x**2 + x * y + y * x / 2 + y**2 <= 3.5)
    model.gain = pyo.Objective(expr=9 * x + 9 * y - x**2 - x * y - y**2, sense=pyo.maximize)
    return model, [1, 1]


LINEAR = {
    "free integer": free_integer,
    "maximum": maximum,
    "narrowed integers": narrowed_integers,
    "bigm": lambda: disjunction("gdp.bigm"),
    "hull": lambda: disjunction("gdp.hull"),
    "matrix": matrix,
    "no objective": no_objective,
}
FOR_SCIP = {
    "sos1": lambda: ordered_set(1),
    "sos2": lambda: ordered_set(2),
    "sos2 with a gap": ordered_set_with_a_gap,
    "overlapping sets": overlapping_sets,
    "quadratic": quadratic,
}
CASES = LINEAR | FOR_SCIP


def point_found(model, reader, path):
    names = {id(component): name for name, component in export(model, path).items()}
    values = READERS[reader](path)
    return [x.value if x.fixed else values[names[id(x)]] for x in model.x.values()]


@pytest.mark.parametrize(
    ("case", "reader", "suffix"),
    [
        *itertools.product(LINEAR, READERS, [".lp", ".mps"]),
        *itertools.product(FOR_SCIP, ["scip"], [".lp", ".mps"]),
        *((case, "scip", ".nl") for case in CASES if case != "overlapping sets"),
    ],
)
def test_each_reader_finds_the_optimum(tmp_path, case, reader, suffix):
    model, optimum = CASES[case]()
    assert point_found(model, reader, tmp_path / f"m{suffix}") == pytest.approx(optimum, abs=1e-3)


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("reader", READERS)
def test_generated_integer_models_against_enumeration(tmp_path, reader, suffix):
    grid = np.array(list(itertools.product(range(-4, 5), repeat=3)))
    for seed in range(12):
        rng, model = np.random.default_rng(seed), pyo.ConcreteModel()
        model.x = pyo.Var(range(3), within=pyo.Integers)
        x, allowed = np.array(list(model.x.values()), dtype=object), np.ones(len(grid), bool)
        model.limits = pyo.ConstraintList()
        for j in range(3):
            model.limits.add((-4, x[j], 4))
            x[j].setlb(rng.choice([None, -3.5, -1, 0]))
            x[j].setub(rng.choice([None, 0, 1, 2.5]))
            lower, upper = np.array(x[j].bounds, dtype=float)
            allowed &= ~(grid[:, j] < lower) & ~(grid[:, j] > upper)
        for a in rng.integers(1, 4, (2, 3)) * rng.choice([-1, 1], (2, 3)):
            model.limits.add(a @ x <= 3.5)
            allowed &= grid @ a <= 3.5
        cost, sense = rng.normal(size=3), int(rng.choice([1, -1]))
        model.cost = pyo.Objective(expr=cost @ x + seed % 3, sense=sense)
        best = grid[allowed][np.argmin(sense * grid[allowed] @ cost)]
        assert point_found(model, reader, tmp_path / f"m{seed}{suffix}") == pytest.approx(best)


def test_the_longest_names_are_read_by_cbc(tmp_path):
    model = pyo.ConcreteModel()
    model.add_component("v" * 300, pyo.Var(["i" * 300, "i" * 301], bounds=(2, 3)))
    model.x = pyo.Reference(model.component("v" * 300))
    model.cost = pyo.Objective(expr=model.x["i" * 300] - model.x["i" * 301])
    assert point_found(model, "cbc", tmp_path / "m.mps") == [2, 3]


@pytest.mark.parametrize("suffix", [".lp", ".mps", ".nl"])
def test_a_matrix_constraint_keeps_its_rows_and_their_names(tmp_path, suffix):
    model, _ = matrix()
    names = export(model, tmp_path / f"m{suffix}", labels={model.part.A[0]: "supply"})
    [name] = [name for name, row in names.items() if row is model.part.A[0]]
    assert "part_A(supply)" in name
    assert list(model.part.component_objects(active=True)) == [model.part.A]
    assert [row.active for row in model.part.A.values()] == [True, True, False]


def test_a_fixed_member_of_a_set_stays_fixed(tmp_path):
    model, _ = ordered_set(1)
    export(model, tmp_path / "m.nl")
    assert model.x[0].fixed and model.x[0].bounds == (0, 5)


def test_sets_that_an_nl_file_cannot_hold_are_refused(tmp_path):
    with pytest.raises(InputError, match="sets overlap"):
        export(overlapping_sets()[0], tmp_path / "m.nl")


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
@pytest.mark.parametrize("reader", READERS)
def test_names_of_sections_stay_names(tmp_path, reader, suffix):
    model, words = pyo.ConcreteModel(), ["QCMATRIX", "QUADOBJ", "S1", "S2", "BOUND", "FR", "N"]
    for k, word in enumerate(words):
        model.add_component(word, pyo.Var(bounds=(k, 9)))
    model.x = pyo.Reference([model.component(word) for word in words])
    model.cost = pyo.Objective(expr=sum(model.x.values()))
    assert point_found(model, reader, tmp_path / f"m{suffix}") == list(range(len(words)))


@pytest.mark.parametrize("suffix", [".lp", ".mps"])
def test_a_model_with_no_free_variable(tmp_path, suffix):
    model = pyo.ConcreteModel()
    model.cost = pyo.Objective(expr=7)
    export(model, path := tmp_path / f"m{suffix}")
    assert by_highs(path) == {"ONE_VAR_CONSTANT": 1}
