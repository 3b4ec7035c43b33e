"""A write that fails at any point ends in one message, and leaves every file as it was."""

import gc
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.files import write_tables

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
PROBLEM = EXAMPLES / "carrizosa.toml"


@contextmanager
def room_for(size):
    """Writes past this many bytes of a file fail, as they do on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        gc.collect()  # a file that was left open fails again here
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".json", ".xlsx"])
def test_tables(tmp_path, suffix):
    table = pd.DataFrame(np.random.default_rng(0).random((300, 3)))
    tables, path = dict.fromkeys("abcdefgh", table), tmp_path / f"out{suffix}"
    write_tables(path, tables)
    size = path.stat().st_size
    path.write_text("old")
    before = contents(tmp_path)
    for room in (0, 100, size // 8, size // 3, size // 2, size - 100):
        with room_for(room), pytest.raises(ml.InputError, match=r"Cannot write .*out.*too large"):
            write_tables(path, tables)
        assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "words",
    [
        ("weights", PROBLEM, "--output", "out.xlsx"),
        ("weights", PROBLEM, "--report", "out.html"),
        ("export", PROBLEM, "--output", "out.lp"),
        ("export", PROBLEM, "--output", "out.mps"),
        ("export", PROBLEM, "--output", "out.nl"),
        ("fit", EXAMPLES / "loans.csv", "--id", "applicant", "--C", "1", "--output", "out.json"),
        ("reproduce", "weights", "--figures", "."),
    ],
    ids=lambda words: f"{words[0]} {words[-1]}",
)
def test_commands(tmp_path, marginlab, words):
    assert marginlab(*words)[0] == 0
    for path in tmp_path.glob("*.*"):
        path.write_text("old")
    before = contents(tmp_path)
    with room_for(200):  # enough for the names that go with an NL file
        code, _, message = marginlab(*words)
    assert code == 1 and "Cannot write" in message
    assert contents(tmp_path) == before


def test_a_dialogue_keeps_its_file_and_can_save_again(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).random((40, 4))).add_prefix("c")
    dialogue = ml.Elicitation(table, autosave="d.json")
    dialogue.answer("first")
    before = contents(tmp_path)
    with room_for(100), pytest.raises(ml.InputError, match="Cannot write"):
        dialogue.answer("second")
    assert contents(tmp_path) == before
    dialogue.save("d.json")
    assert len(ml.Elicitation.load("d.json", table).history) == 2


def test_a_study_keeps_its_rows_and_resumes(tmp_path, marginlab):
    instances = {"generator": "preferences", "rows": 10, "seed": [0, 1, 2]}
    study = ml.Study(instances, "hard_margin", "highs")
    study.run("whole", workers=1)
    with (
        room_for(Path("whole/runs.jsonl").stat().st_size - 200),
        pytest.raises(ml.InputError, match="Cannot write"),
    ):
        study.run("cut", workers=1)
    assert len(ml.read_results("cut").table) == 2
    assert study.run("cut", workers=1).table["solved"].tolist() == [True] * 3

    assert marginlab("study", "cut")[0] == 0
    figure = Path("cut/profile.pdf").read_bytes()
    for room in (len(figure) // 2, len(figure) - 100):
        with room_for(room):
            code, _, message = marginlab("study", "cut")
        assert code == 1 and "profile.pdf" in message
        assert Path("cut/profile.pdf").read_bytes() == figure


@pytest.mark.parametrize("words", [["show"], ["--help"], ["weights", str(PROBLEM), "--json"]])
def test_standard_output(tmp_path, monkeypatch, words):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    start = "import sys; from marginlab.cli.main import main; sys.exit(main())"
    with (tmp_path / "out").open("w") as out, room_for(10):
        ended = subprocess.run(
            [sys.executable, "-B", "-c", start, *words], stdout=out, stderr=subprocess.PIPE
        )
    assert ended.returncode == 1
    assert ended.stderr.decode().splitlines() == ["marginlab: stopped: File too large."]
