"""What a killed or changed study repeats, and what it does not."""

import json
import signal
import subprocess
import sys
import time
from functools import wraps

import psutil
import pytest

import marginlab_models as models
from marginlab.study import Study, read_results

SMALL = {"generator": "preferences", "rows": 20, "columns": 3}


SCRIPT = """
import sys, time
from pathlib import Path
from marginlab.study import Study
from marginlab_models import soft_margin

def counted(differences, *, C):
    while C == 4 and not Path("go").exists():
        Path("waiting").touch()
        time.sleep(0.02)
    with open("calls", "a") as calls:
        print(C, file=calls)
    return soft_margin(differences, C=C)

study = Study("preferences", {"builder": counted, "C": [1, 2, 3, 4, 5]}, "piqp")
print(study.run(workers=1).table.solved.sum())
"""


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_script_resumes_and_repeats_nothing(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)  # with no main guard
    command, store = [sys.executable, "script.py"], tmp_path / "study-results" / "runs.jsonl"
    with subprocess.Popen(command, cwd=tmp_path) as script:
        try:
            wait_until(
                lambda: (tmp_path / "waiting").exists() and store.read_text().count("\n") == 5
            )
            workers = psutil.Process(script.pid).children()
        finally:
            script.send_signal(signal.SIGKILL)

    def gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, workers)))
    with store.open("a") as file:
        file.write('{"key": "half a li')
    unfinished = read_results(store)
    assert (len(workers), len(unfinished.table), unfinished.planned) == (1, 3, 5)

    (tmp_path / "go").touch()
    assert subprocess.check_output(command, cwd=tmp_path, text=True).split() == ["5"]
    assert (tmp_path / "calls").read_text().split() == ["1", "2", "3", "4", "5"]
    assert all(map(json.loads, store.read_text().splitlines()))


def test_only_stale_rows_are_repeated(tmp_path, monkeypatch):
    def run(Cs, **how):
        made = []
        study = Study(SMALL, {"builder": "soft_margin", "C": Cs}, "piqp")
        table = study.run(tmp_path, workers=1, on_row=lambda row, *_: made.append(row), **how).table
        assert table.C.tolist() == Cs
        return [row["settings"]["C"] for row in made]

    assert run([1, 2]) == [1, 2]
    assert run([2, 3]) == [3]
    assert run([1, 2, 3]) == []
    assert run([1, -1], fresh=True) == [1, -1]
    assert run([1, -1], retry=True) == [-1]
    monkeypatch.setattr("marginlab.study.running.machine._code_digest", lambda: "edited")
    assert run([2]) == [2]


def keys(instances=SMALL, formulations="soft_margin", solvers="piqp", **settings):
    return {task.key for task in Study(instances, formulations, solvers, **settings).tasks}


@pytest.mark.parametrize(
    "change",
    [
        {"instances": {**SMALL, "seed": 1}},
        {"formulations": {"builder": "soft_margin", "name": "soft_margin", "C": 2}},
        {"solvers": {"solver": "piqp", "name": "piqp", "options": {"max_iter": 9}}},
        {"norms": 1},
        {"time_limit": 5},
        {"memory_limit": 900},
        {"raw": False},
        {"reduce": True},
    ],
)
def test_any_change_makes_a_new_run(change):
    assert keys() == keys() and keys().isdisjoint(keys(**change))


def test_a_file_counts_by_its_content(tmp_path):
    def read(text):
        (tmp_path / "t.csv").write_text(text)
        return keys(tmp_path / "t.csv", "m1")

    table = "a,b,class\n1,2,no\n3,1,yes\n2,5,no\n"
    assert read(table) == read(table.replace(",", ";")) != read(table.replace("2,5", "2,6"))


BUILDER = """
import numpy as np
from marginlab_models import Lq, soft_margin
PRICES, NAMES = np.array([1.0, 2.0]), {"a", "b", "c", "d"}
class Mine(Lq):
    def dual(self):
        return 10
def price(factor=20):
    return PRICES[0] * factor * len(NAMES)
def build(D):
    return soft_margin(D, C=(lambda: price())() + 30, norm=Mine(2))
"""


def test_a_builder_counts_with_all_that_it_uses():
    def of(source):
        exec(source, namespace := {"__name__": "__main__"})
        return keys(formulations=namespace["build"])

    assert of(BUILDER) == of("\n\nunused = 1" + BUILDER)
    for old in ("10", "20", "30", "2.0", '"d"'):
        assert of(BUILDER).isdisjoint(of(BUILDER.replace(old, "7")))


def test_a_module_that_a_builder_imports_counts_too(tmp_path, monkeypatch):
    def build(differences):
        from study_test_prices import PRICE

        return models.soft_margin(differences, C=PRICE)

    (tmp_path / "study_test_prices.py").write_text("PRICE = 1")
    monkeypatch.syspath_prepend(tmp_path)
    before = keys(formulations=build)
    sys.modules["study_test_prices"].PRICE = 2
    assert before.isdisjoint(keys(formulations=build))


LOSS = """
def steepness():
    return 10
def rule(row, lead, cap=20):
    def cost():
        return steepness() * lead**2 + cap + rule.offset + later()
    return cost()
rule.offset = 30
def closing(value):
    return lambda: value
later = closing(40)
"""


def test_a_loss_rule_counts_with_all_that_it_uses():
    def of(source):
        exec(source, namespace := {"__name__": "__main__"})
        return keys(formulations={"builder": "soft_margin", "loss": namespace["rule"]})

    assert of(LOSS) == of(LOSS)
    for old, new in [("10", "7"), ("20", "7"), ("30", "7"), ("40", "7"), ("**2", "**4")]:
        assert of(LOSS).isdisjoint(of(LOSS.replace(old, new)))


def test_a_wrapper_with_the_name_of_our_builder_counts_by_its_own_code():
    def of(factor):
        @wraps(models.soft_margin)
        def scaled(differences, **settings):
            return models.soft_margin(factor * differences, **settings)

        return keys(formulations=scaled)

    assert of(2) == of(2) and of(2).isdisjoint(of(3) | keys())
