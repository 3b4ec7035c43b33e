"""Studies that earlier versions stored open whole, and resume without reusing a stale run."""

import json
import platform
import sys
from importlib import metadata
from pathlib import Path

import pytest

from marginlab.cli.instance_arguments import load_builders
from marginlab.study import earlier, read_results, read_study
from marginlab.study.machine import environment

STORED = Path(__file__).parents[1] / "stored"
CAPPED = (STORED / "capped.py").read_text()
samples = pytest.mark.parametrize(
    "sample", sorted(STORED.glob("runs-1-by-*")), ids=lambda p: p.stem
)


def test_the_record_is_of_these_formulations():
    assert json.loads(earlier.RECORD.read_bytes())["same_models"] == earlier.models_digest(), (
        f"The formulations were edited. In {earlier.RECORD}, set same_models to "
        f"{earlier.models_digest()}. If a builder now gives another model, also delete its entries "
        "and those of the module marginlab_models, so that stored runs of it are made again."
    )


@pytest.fixture
def resume(sample, tmp_path, monkeypatch):
    """The sample as if it had been made on this machine, and a function that resumes it."""
    first, plan, *rows = map(json.loads, sample.read_text().splitlines())
    ours = rows[0]["versions"].split(",")[0]
    here = environment("highs")
    # Bytecode and pickled tables, and so the keys of files and of own code, vary with these.
    made_with = ("3.12", "2.5.4", "3.1.2")
    found = platform.python_version()[:4], *map(metadata.version, ("numpy", "pandas"))
    if found != made_with:
        pytest.skip(f"the sample's keys are those of Python, NumPy and pandas {made_with}")
    here["versions"] = f"{ours}, {here['versions'].split(', ', 1)[1]}"
    lines = [json.dumps(entry) + "\n" for entry in (first, plan, *(row | here for row in rows))]
    record = json.loads(earlier.RECORD.read_bytes())
    monkeypatch.setattr(earlier, "models_digest", lambda: record["same_models"])
    monkeypatch.setattr("sys.path", [*sys.path])

    def run(kept=None, code=CAPPED, **overrides):
        (tmp_path / "capped.py").write_text(code)
        if kept or not (tmp_path / "runs.jsonl").exists():
            (tmp_path / "runs.jsonl").write_text("".join(lines[:kept]))
        own = load_builders([str(tmp_path / "capped.py")])
        study, made = read_study(STORED / "study-1-resumed.toml", builders=own, **overrides), []
        results = study.run(tmp_path, workers=1, on_row=lambda row, *_: made.append(row))
        return results, {row["instance"] for row in made}

    return run


@samples
def test_a_finished_study_repeats_nothing(sample, resume):
    stored = read_results(sample).table
    for _ in range(2):
        results, made = resume()
        assert not made and results.table.seconds.tolist() == stored.seconds.tolist()
    assert len(stored) == 21 and stored.solved.all()


@samples
def test_a_stopped_study_repeats_only_its_unfinished_instance(resume):
    results, made = resume(kept=-1)
    assert made == {"paper"} and results.reused == 19 and results.table.solved.sum() == 21
    assert "19 by marginlab" in repr(results)
    assert resume()[0].reused == 21


@samples
def test_a_changed_builder_is_run_again(resume):
    assert resume(code=CAPPED.replace("0.5", "0.6"))[1] == {"paper"}


@pytest.mark.parametrize("sample", [STORED / "runs-1-by-0.2.0.jsonl"], ids=["0.2.0"])
def test_formulations_that_were_edited_in_place_are_run_again(sample, resume, monkeypatch):
    monkeypatch.setattr(earlier, "models_digest", lambda: "edited")
    results, stored = resume()[0], read_results(sample).table
    assert results.reused == 0
    # What the record claims: today's builders give the models of that version.
    sizes = ["variables", "constraints", "nonzeros"]
    assert results.table[sizes].equals(stored[sizes])
    assert results.table.objective.tolist() == pytest.approx(stored.objective.tolist(), nan_ok=True)
