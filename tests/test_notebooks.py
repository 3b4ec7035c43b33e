"""The course: each notebook as a student gets it, then with mistakes, then with the solutions."""

import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pyomo.environ as pyo
import pytest
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbformat.v4 import new_code_cell, new_notebook

EXAMPLES = Path(__file__).parents[1] / "examples"
NOTEBOOKS = sorted(EXAMPLES.glob("*.ipynb"))
#: What the tests have, and ``pip install ".[notebooks]"`` does not bring.
EXTRAS = ["cyipopt", "pyscipopt", "cvxpy", "distributed", "openpyxl"]

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def exercise_number(cell):
    if "exercise" in cell.metadata.get("tags", []):
        return re.search(r'check\("([\d.]+)"', cell.source)[1]
    return None


def answers(path):
    """By exercise, the code of its solution and then that of each typical mistake."""
    text = (EXAMPLES / "solutions" / f"{path.stem}.md").read_text(encoding="utf-8")
    sections = re.findall(r"^## Exercise (\S+)\n(.*?)(?=^## |\Z)", text, re.S | re.M)
    return {number: re.findall(r"```python\n(.*?)```", body, re.S) for number, body in sections}


def run(cells, folder):
    """Run cells in this interpreter's kernel, on a plain install and without the solutions."""
    shutil.copytree(EXAMPLES / "course", folder / "course")
    (missing := folder / "missing").mkdir()
    for name in EXTRAS:
        (missing / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    environment = {**os.environ, "PYTHONPATH": str(missing), "IPYTHONDIR": str(folder / "ipython")}
    environment.pop("MPLBACKEND", None)

    # With no folders to search, "python3" is ipykernel's own spec for sys.executable.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    # On a new machine matplotlib warns while it lists the fonts, which is no fault of a lesson.
    prelude = f"import sys, matplotlib.font_manager; assert sys.prefix == {sys.prefix!r}"
    notebook = new_notebook(cells=[new_code_cell(prelude)])
    notebook.cells += cells
    client = NotebookClient(notebook, km=manager, timeout=300)
    client.execute(cwd=folder, env=environment, cleanup_kc=True)


def printed(cell, stream="stdout"):
    return "".join(output.text for output in cell.outputs if output.get("name") == stream)


def test_there_are_six_notebooks_and_the_teaching_page_lists_them():
    page = (EXAMPLES.parent / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert [path.name[:2] for path in NOTEBOOKS] == ["01", "02", "03", "04", "05", "06"]
    assert all(path.name in page for path in NOTEBOOKS)


@each_notebook
def test_a_notebook_is_stored_clean(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert set(notebook.metadata) == {"kernelspec", "language_info"}
    assert notebook.metadata.kernelspec.name == "python3"
    assert notebook.metadata.language_info == {"name": "python"}
    for cell in notebook.cells:
        assert not cell.get("outputs") and not cell.get("execution_count")
        assert set(cell.metadata) <= {"tags"}


@each_notebook
def test_a_notebook_runs_and_its_checks_tell_right_from_wrong(path, tmp_path):
    lesson = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    code = answers(path)
    assert list(code) == list(filter(None, map(exercise_number, lesson)))
    assert len(code) >= 3

    blank, filled, verdicts = [], [], []
    for cell in lesson:
        blank.append(new_code_cell(cell.source))
        if (number := exercise_number(cell)) is None:
            filled.append(new_code_cell(cell.source))
            continue
        verdicts.append((blank[-1], f"Exercise {number}: not answered yet."))
        solution, *mistakes = code[number]
        assert mistakes, f"Exercise {number} needs a wrong answer for its check to reject."
        stub, call = cell.source.rsplit("\ncheck(", 1)
        for answer in [*mistakes, solution]:
            filled.append(new_code_cell(f"{stub}\n{answer}\ncheck({call}"))
            verdict = "correct." if answer is solution else "not yet."
            verdicts.append((filled[-1], f"Exercise {number}: {verdict} "))

    # One kernel for both passes, since starting it takes as long as most lessons.
    run([*blank, new_code_cell("%reset -f"), *filled], tmp_path)

    for cell, verdict in verdicts:
        assert printed(cell).startswith(verdict), cell.source
        assert "Your function raised" not in printed(cell)  # a mistake must be one of substance
    assert [printed(cell, "stderr") for cell in blank + filled if printed(cell, "stderr")] == []
    shown = [output.get("data", {}) for cell in blank for output in cell.outputs]
    assert sum("image/png" in data for data in shown) >= 3


@pytest.mark.parametrize(
    ("number", "answer", "message"),
    [
        ("2.1", lambda d, s: d[7], "raised IndexError in `"),
        ("2.1", lambda d, s: None, "Is `return` missing?"),
        ("2.1", lambda d, s: d / s, "Expected one number"),
        ("2.1", 3.0, "Pass the function itself"),
        ("2.3", "two", "Expected a list of rows"),
        ("2.3", [[1, float("nan")]], "not finite"),
        ("1.2", lambda D: 0.5, "Return the Pyomo model"),
    ],
)
def test_a_malformed_answer_gets_a_message(number, answer, message, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    from course import check

    check(number, answer)
    assert message in capsys.readouterr().out


@pytest.mark.parametrize("sign", [1, -1], ids=["maximised", "minimised"])
@pytest.mark.parametrize(("factor", "verdict"), [(4, "correct."), (2, "not yet.")])
def test_the_dual_may_be_written_in_either_sense(sign, factor, verdict, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    from course import check

    def dual(K, y, C):
        model, J = pyo.ConcreteModel(), range(len(y))
        model.lam = lam = pyo.Var(J, within=pyo.NonNegativeReals)
        model.balance = pyo.Constraint(expr=sum(y[j] * lam[j] for j in J) == 0)
        norm = sum(y[i] * y[j] * K[i, j] * lam[i] * lam[j] for i in J for j in J)
        value = sum(lam[j] - lam[j] ** 2 / (factor * C) for j in J) - norm / 2
        sense = pyo.maximize if sign > 0 else pyo.minimize
        model.objective = pyo.Objective(expr=sign * value, sense=sense)
        return model

    check("4.3", dual)
    assert capsys.readouterr().out.startswith(f"Exercise 4.3: {verdict}")
