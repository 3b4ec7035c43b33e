"""Summaries against figures worked out by hand, and the files that a study writes."""

import csv
import json
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import gmean

from marginlab.errors import InputError
from marginlab.study import read_results
from marginlab.study.results.store import Store

STORED = Path(__file__).parents[1] / "stored"
HOSTILE = [
    "=1+1",
    "<script>alert(1)</script>",
    r"\input{x}",
    r"$\frac$ 50% & _#~^",
    "[Τιμή 価格]\n",
]


def results_of(folder, runs):
    """Runs as (instance, solver, seconds or a status, further columns)."""
    store = Store.create(folder)
    store.begin(runs[0][0], map(str, range(len(runs))), [])
    for key, (instance, solver, outcome, *more) in enumerate(runs):
        row = {
            "key": str(key),
            "instance": instance,
            "formulation": "f",
            "norm": "",
            "solver": solver,
        }
        row |= {
            "time_limit": 100,
            "problem_class": "LP",
            "nonzeros": 10 * (key + 1),
            "status": outcome,
        }
        if not isinstance(outcome, str):
            row |= {"status": "optimal", "seconds": outcome, "objective": 1, "violation": 0}
        store.add(row | dict(*more))
    return read_results(folder)


@pytest.fixture
def results(tmp_path):
    times = {
        "A": [1, 4, "timeout", "crash"],
        "B": [2, 1, 3, "inaccurate"],
        "C": [8, *["unsuitable"] * 3],
    }
    return results_of(tmp_path, [(f"p{k}", s, t[k]) for k in range(4) for s, t in times.items()])


def test_summary(results):
    summary = results.summary(by=None, shift=10)
    assert summary.loc["A"].tolist()[:4] == [4, 2, 0, 0.5]
    assert summary.loc["B"].tolist()[:4] == [4, 3, 1, 0.75]
    means = {"C": 8, "B": gmean([12, 11, 13, 110]) - 10, "A": gmean([11, 14, 110, 110]) - 10}
    assert summary["mean_seconds"].to_dict() == pytest.approx(means)
    assert summary["ratio"].tolist() == pytest.approx([mean / 8 for mean in means.values()])


def test_profile(results):
    profile = results.profile()
    assert profile.index.tolist() == [1, 2, 4, 8]
    assert (4 * profile).to_dict("list") == {
        "A": [1, 1, 2, 2],
        "B": [2, 3, 3, 3],
        "C": [0, 0, 0, 1],
    }
    axes = Figure().subplots()
    results.plot_profile(axes)
    assert axes.lines[1].get_ydata().tolist() == [0.5, 0.75, 0.75, 0.75, 0.75]


def test_repeats_give_their_median_unless_one_fails(tmp_path):
    runs = [("p", "A", t) for t in (1, 2, 9)] + [("p", "B", t) for t in (1, 1, "crash")]
    assert results_of(tmp_path, runs).times().to_numpy().tolist() == [[2, np.inf]]


def test_other_runs_refute_a_wrong_answer(tmp_path):
    runs = [
        ("p", "proved", 1, {"proof": "duals"}),
        ("p", "close", 1, {"objective": 1 + 1e-6}),
        ("p", "worse", 1, {"objective": 1.001}),
        ("p", "too good", 1, {"objective": 0.999}),
        ("p", "denies", "infeasible"),
        ("q", "stopped early", 1, {"objective": 9, "sense": "max"}),
        ("q", "best", 1, {"objective": 10, "sense": "max"}),
        ("q", "outside", 1, {"objective": 11, "sense": "max", "violation": 1, "status": "limit"}),
        ("r", "rightly denies", "infeasible"),
    ]
    table = results_of(tmp_path, runs).table
    assert table.solver[table.solved].tolist() == ["proved", "close", "best", "rightly denies"]


def test_names_stay_text(tmp_path):
    runs = [(instance, solver, 1) for instance in HOSTILE[::-1] for solver in HOSTILE]
    written = results_of(
        tmp_path, [*runs, ("p", HOSTILE[1], "error", {"message": HOSTILE[1]})]
    ).write()
    assert all(path.stat().st_size for path in written) and len(written) == 6

    with (tmp_path / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["solver"] for row in csv.DictReader(file)} == {"'=1+1", *HOSTILE[1:]}
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "report.html").read_text())
    assert "img" in tags and "script" not in tags and set(HOSTILE) <= set(texts)
    latex = (tmp_path / "summary.tex").read_text()
    assert r"\textbackslash{}input\{x\}" in latex and r"\input" not in latex and "$\\f" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="TeX is not installed")
def test_tex_takes_the_table(tmp_path):
    table = results_of(tmp_path, [("p", solver, 1) for solver in [*HOSTILE, "ℓ∞ é"]]).to_latex(
        by=None
    )
    source = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}" + table + r"\end{document}"
    )
    (tmp_path / "t.tex").write_text(source)
    subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, check=True, input=b"")


def test_a_study_in_which_nothing_was_solved_has_a_report(tmp_path):
    for k, status in enumerate(["unsuitable", "crash"]):
        lost = results_of(
            tmp_path / str(k), [("p", "A", status, {"nonzeros": None, "problem_class": None})]
        )
        assert "0 solved" in repr(lost) and "0 solved" in lost.to_html()


def test_the_stored_sample_opens():
    table = read_results(STORED / "runs-1.jsonl").table
    # Example 1.1 of the paper: γ* is 1 under ℓ1, and √(1/3) under ℓ2.
    assert table.objective[table.solved].tolist() == pytest.approx([1, 1 / 3])
    assert table.status.tolist() == ["optimal", "optimal", "unsuitable"]


@pytest.mark.parametrize(
    ("line", "text", "said"),
    [
        (
            0,
            json.dumps({"format": "marginlab-runs", "version": 2}),
            "version 2 of the marginlab-runs",
        ),
        (0, "name,price", "damaged in line 1"),
        (2, "{oops", "damaged in line 3"),
        (2, "[]", "damaged"),
    ],
)
def test_a_newer_or_damaged_store_is_refused(tmp_path, line, text, said):
    lines = (STORED / "runs-1.jsonl").read_text().splitlines()
    lines[line] = text
    (tmp_path / "runs.jsonl").write_text("\n".join(lines) + "\n")
    with pytest.raises(InputError, match=said):
        read_results(tmp_path)


def test_two_studies_cannot_write_to_one_store(tmp_path):
    first, second = Store.create(tmp_path), Store.create(tmp_path)
    first.begin("first", ["a"], [])
    with pytest.raises(InputError, match="Another study"):
        second.begin("second", ["b"], [])
