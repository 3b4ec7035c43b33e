"""``marginlab study``, ``show`` and ``export``, and study files."""

import json
import shutil
import sys
from pathlib import Path

import highspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marginlab.errors import InputError, MarginlabError
from marginlab.preferences import learn_weights, read_problem
from marginlab.solving import solve
from marginlab.study import build_instance, read_study

ROOT = Path(__file__).parents[2]
OWN = """
from marginlab_models import hard_margin
from study_test_helper import FACTOR

def scaled(differences, *, cone=None, norm=2):
    return hard_margin(FACTOR * differences, cone=cone, norm=norm)
"""


@pytest.fixture
def here(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def study_file(folder, **keys):
    keys = {
        "instances": '["preferences"]',
        "formulations": '["hard_margin"]',
        "solvers": '["highs"]',
    } | keys
    (folder / "s.toml").write_text("".join(f"{key} = {value}\n" for key, value in keys.items()))
    return folder / "s.toml"


def test_a_study_with_a_builder_from_the_command_line(here, marginlab, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    (here / "study_test_helper.py").write_text("FACTOR = 2")
    (here / "own.py").write_text(OWN)
    study_file(
        here, instances='["carrizosa.toml"]', formulations='["mine", "hard_margin"]', norms=1
    )

    def run():
        words = "study", "s.toml", "--builder", "mine=own.py:scaled", "--workers", 1, "--json"
        code, out, err = marginlab(*words)
        assert code == 0
        return [row["objective"] for row in json.loads(out)["runs"]], err

    assert run()[0] == pytest.approx([0.5, 1])
    (here / "own.py").write_text(OWN.replace("FACTOR *", "5 * FACTOR *"))
    objectives, remarks = run()
    assert objectives == pytest.approx([0.1, 1]) and "1 of them stored already" in remarks
    code, out, _ = marginlab("study", "s-results", "--by", "formulation")
    assert code == 0 and "2 solved" in out and "mine" in out
    assert "mine" in (here / "s-results" / "summary.tex").read_text()


@pytest.mark.parametrize("name", ["own.py:scaled", "own.scaled", "own", "os.system"])
def test_a_study_file_cannot_bring_code(here, marginlab, monkeypatch, name):
    monkeypatch.syspath_prepend(here)
    (here / "own.py").write_text("open('ran', 'w')")
    code, _, err = marginlab("study", study_file(here, formulations=f'["{name}"]'))
    assert code == 1 and "--builder" in err and not (here / "ran").exists()


@pytest.mark.parametrize(
    "solver",
    [
        'solver = "ipopt", options = {hsllib = "mine"}',
        'solver = "highs", options = {log_file = ["notes"]}',
        'solver = "glpk", options = {output = "notes"}',
        'solver = "asl", options = {solver = "./mine"}',
    ],
)
def test_a_study_file_cannot_point_a_solver_at_a_file(tmp_path, solver):
    with pytest.raises(InputError, match="could name a file"):
        read_study(study_file(tmp_path, solvers=f"[{{{solver}}}]"))


def test_a_newer_study_file_is_refused_by_name(tmp_path):
    with pytest.raises(InputError, match=r"s\.toml is version 2 of the marginlab-study format"):
        read_study(study_file(tmp_path, version=2, novelty=1))


def test_the_stored_sample_and_the_example_open():
    assert len(read_study(ROOT / "tests" / "stored" / "study-1.toml")) == (4 * 2 * 2 + 1) * 4 * 2
    assert len(read_study(ROOT / "examples" / "study.toml")) == 56


WORDS = "generator file data name builder solver options rows C norm instances order raw kind label"
VALUES = st.recursive(
    st.sampled_from(
        [
            "0",
            "2",
            "-1.5",
            "nan",
            "true",
            '""',
            "1979-05-27",
            '"records"',
            '"m2"',
            '"highs"',
            '"preferences"',
        ]
    ),
    lambda values: (
        st.lists(values, max_size=3).map(lambda v: f"[{', '.join(v)}]")
        | st.dictionaries(st.sampled_from(WORDS.split()), values, max_size=3).map(
            lambda d: "{" + ", ".join(f"{k} = {v}" for k, v in d.items()) + "}"
        )
    ),
)


@pytest.mark.parametrize("key", ["instances", "formulations", "solvers", "norms", "time_limit"])
@given(value=VALUES)
def test_any_study_file_gives_a_study_or_a_message(tmp_path, key, value):
    try:
        assert len(read_study(study_file(tmp_path, **{key: value}))) > 0
    except MarginlabError as error:
        assert "s.toml" in str(error) or "solver" in str(error)


def test_show_lists_and_prints_formulations(marginlab):
    assert "Carrizosa (2006), 4.4" in marginlab("show")[1]
    assert "s.t.  ω·dₖ ≥ 1    for k ∈ P" in marginlab("show", "Hard_Margin")[1]
    assert r"\omega \cdot d_{k} \geq 1" in marginlab("show", "hard_margin", "--latex")[1]
    code, _, err = marginlab("show", "hard_margn")
    assert code == 1 and "Did you mean 'hard_margin'" in err


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("carrizosa.toml --norm 1", ["hard_margin", "LP", 6, 8]),
        ("carrizosa.toml -f max_margin", ["max_margin", "convex QCP", 7, 9]),
        ("preferences:rows=30,columns=4 --C 1 --p 1.5", ["soft_margin", "convex NLP", 34, 30]),
        ("records:rows=30,columns=4 --set order=2", ["m2", "convex QP", 41, 30]),
        ("knapsack:items=12", ["knapsack", "MILP", 12, 1]),
    ],
)
def test_show_gives_size_class_and_solvers(here, marginlab, words, expected):
    facts = json.loads(marginlab("show", *words.split(), "--json")[1])
    assert list(facts.values())[:4] == expected
    assert ("highs" in facts["suitable_solvers"]) == (expected[1] in ("LP", "convex QP", "MILP"))


def test_a_model_with_abs_has_the_class_that_is_solved(here, marginlab):
    (here / "own.py").write_text(
        "from marginlab_models import hard_margin\n"
        "def kinked(differences):\n"
        "    model = hard_margin(differences, norm=1)\n"
        "    model.objective.expr += abs(model.w[0] - model.w[1])\n"
        "    return model\n"
    )
    own = "--builder", "kinked=own.py:kinked", "--json"
    facts = json.loads(marginlab("show", "preferences", *own)[1])
    assert facts["problem_class"] == "LP" and "highs" in facts["suitable_solvers"]
    limited = '{solver = "highs", options = {no_such_option = 1}}'
    path = study_file(here, formulations='"kinked"', solvers=f'[{limited}, "piqp"]')
    runs = json.loads(marginlab("study", path, "--workers", 1, *own)[1])["runs"]
    assert [(r["status"], r["problem_class"]) for r in runs] == [("error", "LP"), ("optimal", "LP")]


def test_duals_price_each_statement_in_margin(here, marginlab):
    words = "show", "carrizosa.toml", "--restrict", "C4 <= 5*C3", "--duals"
    shown = json.loads(marginlab(*words, "--json")[1])
    costs = {row["statement"]: row["margin_cost"] for row in shown["duals"]}
    assert "C4 <= 5*C3" in costs and "a3 > a4" in marginlab(*words)[1]

    model = build_instance(read_problem("carrizosa.toml", restrictions=["C4 <= 5*C3"]).problem)
    model.margin[4].set_value(model.margin[4].body >= 1.0001)  # a3 > a4
    tighter = 1 / np.sqrt(solve(model).objective)
    assert costs["a3 > a4"] == pytest.approx((shown["margin"] - tighter) / 1e-4, rel=1e-3)


def test_soft_duals_include_what_is_given_up(here, marginlab):
    rows = json.loads(marginlab("show", "carrizosa.toml", "--C", "0.01", "--duals", "--json")[1])[
        "duals"
    ]
    assert rows[0]["state"] != "binding" and rows[0]["dual"] == pytest.approx(0.01)


@pytest.mark.parametrize("suffix", ["lp", "mps"])
def test_export_writes_the_model_that_weights_solves(here, marginlab, suffix):
    assert marginlab("export", "carrizosa.toml", "--C", "0.1", "-o", f"m.{suffix}")[0] == 0
    highs = highspy.Highs()
    highs.readModel(f"m.{suffix}")
    highs.run()
    fit = learn_weights(read_problem("carrizosa.toml").problem, C=0.1)
    assert highs.getObjectiveValue() == pytest.approx(fit.objective, rel=1e-5)
    assert "margin(a5_over_a4)" in highs.getLp().row_names_[-1]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("export carrizosa.toml --norm 3 -o m.lp", ".nl"),
        ("export carrizosa.toml -f m2 -o m.lp", "instances of records"),
        ("export carrizosa.toml --set order=2 -o m.lp", "no setting 'order'"),
        ("export records --minimize a -o m.lp", "--minimize means nothing"),
        ("show records --duals", "problem file"),
        ("show nowhere.csv", "nowhere.csv"),
        ("study study.toml --builder a=nowhere.py:f", "Cannot load nowhere.py"),
        ("study study.toml --solvers hihgs", "Did you mean 'highs'"),
        ("study study.toml --by colour", "Unknown column 'colour'"),
        ("study carrizosa.toml", "Unknown key"),
    ],
)
def test_mistakes_get_a_message(here, marginlab, words, said):
    code, _, err = marginlab(*words.split())
    assert code == 1 and said in err
    assert not (here / "m.lp").exists() and not (here / "study-results").exists()
