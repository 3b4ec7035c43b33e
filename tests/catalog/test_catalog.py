import re
import shutil
import subprocess
from pathlib import Path

import pytest
from matplotlib.mathtext import MathTextParser

import marginlab_models as models
from marginlab.catalog import as_markdown, formulations

ROOT = Path(__file__).parents[2]


def test_the_page_is_current():
    page = (ROOT / "docs" / "formulations.md").read_text(encoding="utf-8")
    assert page == as_markdown(), "Run: marginlab show --markdown > docs/formulations.md"
    assert all((ROOT / file).is_file() for file in re.findall(r"\]\(\.\./(.+?)\)", page))


def test_every_file_that_makes_an_objective_is_listed():
    files = {
        path.relative_to(ROOT).as_posix()
        for path in (ROOT / "models").rglob("*.py")
        if "pyo.Objective(" in path.read_text(encoding="utf-8")
    }
    assert files and files <= {formulation.file for formulation in formulations().values()}
    assert formulations()["m2"].builder is models.m2


def test_latex_says_what_the_docstring_says():
    assert formulations()["m2"].latex().splitlines()[2:4] == [
        r"\min \quad & \frac{1}{2} R(\mu) + C \sum_{j} c_{j} \alpha_{j} \\",
        r"\text{s.t.} \quad & y_{j}(z_{j}\cdot \mu - b) \geq 1 - \alpha_{j}"
        r" && \text{for } j \in J \\",
    ]


@pytest.mark.parametrize("name", formulations())
def test_latex_is_valid(name):
    latex = formulations()[name].latex()
    assert latex.isascii()
    for line in latex.splitlines()[2:-2]:
        MathTextParser("path").parse("$" + line.removesuffix(r"\\").replace("&", "") + "$")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_tex_takes_every_formulation(tmp_path, marginlab):
    start = r"\documentclass{article}\usepackage{amsmath}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{marginlab('show', '--latex')[1]}\\end{{document}}")
    subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, check=True, input=b"")
