"""Studies that earlier versions stored open whole, and resume without reusing a stale run."""

import json
import platform
import sys
from importlib import metadata
from pathlib import Path

import pytest

from marginlab.cli.options.instance import load_builders
from marginlab.study import earlier, read_results, read_study
from marginlab.study.running.machine import environment

STORED = Path(__file__).parents[1] / "stored"
CAPPED = (STORED / "capped.py").read_text()
RELEASED = STORED / "runs-1-by-0.2.0.jsonl"


def test_the_record_is_of_these_formulations():
    assert earlier.RECORD["same_models"] == earlier.models_digest(), (
        "The formulations were edited. In study/earlier.json, set same_models to "
        f"{earlier.models_digest()}. If a builder now gives another model, also delete its entries "
        "and those of the module marginlab_models, so that stored runs of it are made again."
    )


@pytest.fixture
def resume(tmp_path, monkeypatch):
    """The sample as if it had been made on this machine, and a function that resumes it."""
    first, plan, *rows = map(json.loads, RELEASED.read_text().splitlines())
    ours = rows[0]["versions"].split(",")[0]
    here = environment("highs")
    # Bytecode and pickled tables, and so the keys of files and of own code, vary with these.
    made_with = ("3.12", "2.5.4", "3.1.2")
    found = platform.python_version()[:4], *map(metadata.version, ("numpy", "pandas"))
    if found != made_with:
        pytest.skip(f"the sample's keys are those of Python, NumPy and pandas {made_with}")
    here["versions"] = f"{ours}, {here['versions'].split(', ', 1)[1]}"
    lines = [json.dumps(entry) + "\n" for entry in (first, plan, *(row | here for row in rows))]
    monkeypatch.setattr(earlier, "models_digest", lambda: earlier.RECORD["same_models"])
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


@pytest.mark.parametrize("sample", sorted(STORED.glob("runs-1-by-*")), ids=lambda p: p.stem)
def test_a_stored_study_opens_whole(sample):
    stored = read_results(sample).table
    assert len(stored) == 21 and stored.solved.all()


def test_a_finished_study_repeats_nothing(resume):
    stored = read_results(RELEASED).table
    for _ in range(2):
        results, made = resume()
        assert not made and results.table.seconds.tolist() == stored.seconds.tolist()


def test_a_new_solver_repeats_only_the_instances_that_it_takes(resume):
    # highs_oa is among the default solvers now, and takes none of these models. PIQP takes no MILP.
    assert resume(solvers=["highs", "highs_oa"])[0].reused == 21
    kept = resume(solvers=["highs", "piqp"])[0].table.query("versions.str.contains('0.2.0 ')")
    assert set(kept.instance) == {"knapsack", "conflicts"}


def test_auto_may_know_more_solvers_than_it_did():
    machine = environment("auto")
    first = machine["solver_version"].split(", ")[0]
    assert earlier._is_made_on(machine, machine | {"solver_version": first})
    assert not earlier._is_made_on(machine, machine | {"solver_version": "highs 0.1"})


def test_a_stopped_study_repeats_only_its_unfinished_instance(resume):
    results, made = resume(kept=-1)
    assert made == {"paper"} and results.reused == 19 and results.table.solved.sum() == 21
    assert "19 by marginlab" in repr(results)
    assert resume()[0].reused == 21


def test_a_changed_builder_is_run_again(resume):
    assert resume(code=CAPPED.replace("0.5", "0.6"))[1] == {"paper"}


def test_formulations_that_were_edited_in_place_are_run_again(resume, monkeypatch):
    monkeypatch.setattr(earlier, "models_digest", lambda: "edited")
    results, stored = resume()[0], read_results(RELEASED).table
    assert results.reused == 0
    # What the record claims: today's builders give the models of that version.
    sizes = ["variables", "constraints", "nonzeros"]
    assert results.table[sizes].equals(stored[sizes])
    assert results.table.objective.tolist() == pytest.approx(stored.objective.tolist(), nan_ok=True)
