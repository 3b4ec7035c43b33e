import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml

EXAMPLES = Path(__file__).parents[2] / "examples"
STORED = Path(__file__).parents[1] / "stored"
FLATS = ["flats.csv", "--prefer", "flats_pairs.csv", "--minimize", "rent,commute"]


@pytest.fixture(autouse=True)
def flats(tmp_path, monkeypatch):
    for name in ("flats.csv", "flats_pairs.csv"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    table, pairs = pd.read_csv("flats.csv", index_col=0), pd.read_csv("flats_pairs.csv")
    return ml.learn_weights(ml.DecisionProblem(table, pairs, minimize=["rent", "commute"]))


def result(marginlab, *words):
    code, out, err = marginlab("weights", *words, "--json")
    assert (code, err) == (0, "")
    return json.loads(out)


def test_json_is_what_python_gives(marginlab, flats):
    printed = result(marginlab, *FLATS)
    assert printed["weights"] == pytest.approx(flats.weights.to_dict())
    assert printed["ranking"] == flats.ranking.to_dict()
    assert printed["objective"] == pytest.approx(flats.objective)


def test_a_noisy_survey_has_the_optimum_of_cvxpy(marginlab):
    cp = pytest.importorskip("cvxpy")
    random = np.random.default_rng(0)
    trips = pd.DataFrame(random.random((4000, 3)), columns=["price", "time", "changes"])
    pairs = np.arange(4000).reshape(-1, 2)
    felt = trips.to_numpy() @ [3, 2, 1] + random.normal(size=4000)
    pairs = np.take_along_axis(pairs, felt[pairs].argsort(axis=1), axis=1)
    trips.to_csv("trips.csv")
    pd.DataFrame(pairs, columns=["better", "worse"]).to_csv("pairs.csv", index=False)
    printed = result(
        marginlab,
        "trips.csv",
        "--prefer",
        "pairs.csv",
        "--minimize",
        "price,time,changes",
        "--C",
        1,
    )
    scaled, w = (trips / np.ptp(trips, axis=0)).to_numpy(), cp.Variable(3, nonneg=True)
    leads = (scaled[pairs[:, 1]] - scaled[pairs[:, 0]]) @ w
    optimum = cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - leads)))).solve(
        "CLARABEL"
    )
    assert printed["objective"] == pytest.approx(optimum)
    assert list(printed["weights"].values()) == pytest.approx(w.value / w.value.sum(), abs=1e-4)


def test_the_dutch_survey(marginlab, shared_data):
    trips, pairs = (
        shared_data / "preferences" / f"dutch_train_{n}.csv" for n in ("trips", "pairs")
    )
    code, out, _ = marginlab(
        "weights", trips, "--prefer", pairs, "--minimize", "price,time,change,comfort", "--C", 1
    )
    assert code == 0
    assert all(
        figure in out for figure in ("2323.603224", "0.692187", "0.146991", "0.052766", "0.108056")
    )


@pytest.mark.parametrize(
    "rewrite",
    [
        lambda text: text.split("\n", 1)[1],
        lambda text: text.upper().replace(",", " ; "),
        lambda text: "My preferences\n\n" + text,
        lambda text: "\n".join(",".join(line.split(",")[::-1]) for line in text.splitlines()),
    ],
    ids=["no header", "capitals and semicolons", "title", "worse first"],
)
def test_pairs_as_people_type_them(marginlab, flats, rewrite):
    Path("flats_pairs.csv").write_text(rewrite(Path("flats_pairs.csv").read_text()))
    printed = result(marginlab, *FLATS)
    assert printed["weights"] == pytest.approx(flats.weights.to_dict())
    assert sum(printed["counts"].values()) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [("better,worse\nHarbour,Harbor Town", "Unknown action 'Harbor Town'"), ("a,b", "no rows")],
)
def test_a_bad_file_of_pairs_is_named(marginlab, text, message):
    Path("flats_pairs.csv").write_text(text)
    code, _, err = marginlab("weights", *FLATS)
    assert code == 1
    assert "flats_pairs.csv" in err and message in err


def test_one_workbook_with_a_sheet_each(marginlab, flats):
    with pd.ExcelWriter("book.xlsx") as book:
        pd.read_csv("flats.csv").assign(notes="see agent").to_excel(
            book, sheet_name="flats", index=False
        )
        pd.read_csv("flats_pairs.csv").to_excel(book, sheet_name="pairs", index=False)
    printed = result(
        marginlab, "book.xlsx#flats", "--prefer", "book.xlsx#pairs", *FLATS[3:], "--ignore", "notes"
    )
    assert printed["weights"] == pytest.approx(flats.weights.to_dict())


def test_ranks_and_grades_from_a_column_or_a_file(marginlab):
    table = pd.read_csv("flats.csv", index_col=0)
    ranks = pd.Series({"Harbour": 1, "Market": 2, "Campus": 3})
    table.assign(Rank=ranks).to_csv("ranked.csv")
    table.assign(verdict=ranks.map({1: "Good", 2: "fair", 3: "poor"})).to_csv("graded.csv")
    ranks.to_csv("ranks.csv", header=False)
    expected = ml.learn_weights(ml.DecisionProblem(table, ranking=ranks)).weights.to_dict()
    for words in (
        ["ranked.csv", "--rank-column", "rank"],
        ["flats.csv", "--ranking", "ranks.csv"],
        ["graded.csv", "--grade-column", "verdict", "--grade-levels", "poor,fair,good"],
    ):
        assert result(marginlab, *words)["weights"] == pytest.approx(expected)


def test_a_stored_problem_file_opens(marginlab):
    printed = result(marginlab, STORED / "problem-1.toml")
    assert printed["objective"] == pytest.approx(1.068027, abs=1e-6)
    assert result(marginlab, STORED / "problem-1.toml", "--norm", 2)["objective"] == pytest.approx(
        0.618358, abs=1e-6
    )


def test_a_problem_file_names_files_beside_itself(marginlab, flats, tmp_path, monkeypatch):
    Path("p.toml").write_text(
        'table = "flats.csv"\nPrefer = "flats_pairs.csv"\nminimize = ["rent", "commute"]'
    )
    monkeypatch.chdir(tmp_path.parent)
    assert result(marginlab, tmp_path / "p.toml")["objective"] == pytest.approx(flats.objective)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('version = 2\ntable = "flats.csv"\nnew_key = 1', "newer"),
        ('table = "flats.csv"\nminimise = ["rent"]', "Did you mean 'minimize'"),
        ('table = "flats.csv"\nprefer = 3', "p.toml"),
        ('table = "gone.csv"', "gone.csv"),
        ('table = "flats.csv"\n[fit]\nsolver = "highs"\noptions.log_file = "x"', "may not set"),
        ("minimize = []", "no table"),
        ('table = "flats.csv"\nprefer = "flats_pairs.csv"\n[fit]\ntime_limit = "x"', "time_limit"),
        (
            'table = "flats.csv"\nranking = ["Harbour", "Campus"]\n[fit]\n'
            'solver = "highs"\noptions = 3',
            "options",
        ),
    ],
)
def test_a_bad_problem_file_is_named(marginlab, text, message):
    Path("p.toml").write_text(text)
    code, out, err = marginlab("weights", "p.toml")
    assert (code, out) == (1, "")
    assert message in err


def test_output_is_written_but_never_over_an_input(marginlab, flats):
    assert marginlab("weights", *FLATS, "-o", "result.xlsx")[0] == 0
    written = pd.read_excel("result.xlsx", sheet_name="weights", index_col=0)
    assert written["weight"].tolist() == pytest.approx(flats.weights.tolist())
    before = Path("flats_pairs.csv").read_bytes()
    assert marginlab("weights", *FLATS, "-o", "flats_pairs.csv")[0] == 1
    assert Path("flats_pairs.csv").read_bytes() == before


def test_solvers_lists_ipopt_and_how_to_get_what_is_missing(marginlab):
    listed = json.loads(marginlab("solvers", "--json")[1])
    assert listed["ipopt"]["version"].startswith("3.")
    assert "MILP" in listed["highs"]["classes"] and "MILP" not in listed["ipopt"]["classes"]
    assert all(bool(entry["version"]) != bool(entry["install"]) for entry in listed.values())


def test_reproduce_prints_the_paper_beside_ours(marginlab):
    code, out, _ = marginlab("reproduce", "weights")
    assert code == 0
    assert all(text in out for text in ("0.342", "0.341772", "Erratum", "a2 = a5"))


def test_help_loads_no_numerical_library():
    script = (
        "import sys; from marginlab.cli.main import COMMANDS, _parser\n"
        "for name in [None, *COMMANDS]: _parser(name).format_help()\n"
        "print([m for m in ('numpy', 'pandas', 'pyomo') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
