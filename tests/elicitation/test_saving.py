"""No saved answer is erased, and whatever was saved loads."""

import json
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.elicitation import SimulatedDecisionMaker

TABLE = pd.DataFrame(np.random.default_rng(0).random((40, 5))).add_prefix("c")
SMALL = pd.DataFrame({"a": [1, 0, 0.6], "b": [0, 1, 0.6]}, list("xyz"))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answers(path="d.json"):
    return [step["answer"] for step in json.loads(Path(path).read_text())["steps"]]


def resumed():
    return ml.Elicitation.load("d.json", TABLE, autosave="d.json")


@pytest.mark.parametrize("act", [lambda d: d.answer("first"), lambda d: d.save("./d.json")])
@pytest.mark.parametrize("begun", [False, True])
def test_a_stale_dialogue_cannot_erase_answers(begun, act):
    if begun:
        ml.Elicitation(TABLE, autosave="d.json").answer("first")
    stale, active = (
        resumed() if begun else ml.Elicitation(TABLE, autosave="d.json") for _ in range(2)
    )
    active.answer("second")
    with pytest.raises(ml.InputError, match="changed elsewhere"):
        act(stale)
    active.answer("second")
    assert answers() == ["first"] * begun + ["second"] * 2
    stale.save("other.json")
    assert answers("other.json") == [step.answer for step in stale.history]


def test_looking_at_a_dialogue_elsewhere_does_not_stop_it():
    (active := ml.Elicitation(TABLE, autosave="d.json")).answer("first")
    (looking := resumed()).next_question()
    looking.save("d.json")
    active.answer("second")
    active.undo(1)
    assert answers() == ["second"]


def test_of_two_saves_at_one_moment_one_is_refused(monkeypatch):
    ml.Elicitation(TABLE, autosave="d.json").answer("first")
    dialogues, saved = {"first": resumed(), "second": resumed()}, []
    both_writing, write = threading.Barrier(2), ml.files.write_document

    def waiting_write(*arguments):
        with pytest.raises(threading.BrokenBarrierError):
            both_writing.wait(0.5)
        write(*arguments)

    def answer(word):
        try:
            dialogues[word].answer(word)
            saved.append(word)
        except ml.InputError:
            pass

    for dialogue in dialogues.values():
        dialogue.next_question()
    monkeypatch.setattr(ml.files, "write_document", waiting_write)
    threads = [threading.Thread(target=answer, args=[word]) for word in dialogues]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(saved) == 1 and answers() == ["first", *saved]


@pytest.mark.parametrize("line", ["quit\n", "1\n", "undo\n"])
def test_a_forgotten_terminal_is_refused_and_does_not_say_saved(marginlab, monkeypatch, line):
    TABLE.to_csv("t.csv", index_label="name")
    table = ml.read_table("t.csv")
    ml.Elicitation(table, autosave="d.json").answer("first")

    class Keyboard:
        def readline(self):
            ml.Elicitation.load("d.json", table, autosave="d.json").answer("second")
            return line

        def isatty(self):
            return False

    monkeypatch.setattr(sys, "stdin", Keyboard())
    code, _, said = marginlab("elicit", "t.csv", "--save", "d.json")
    assert code == 1 and "changed elsewhere" in said and "Saved" not in said
    assert answers() == ["first", "second"]


@pytest.mark.parametrize("conflict", [False, True])
def test_a_long_dialogue_loads_in_linear_memory(conflict):
    dialogue = ml.Elicitation(SMALL, C=10 if conflict else None)
    dialogue.prefer("z", "x")
    dialogue.prefer(*("xz" if conflict else "zy"))
    dialogue.save("d.json")
    document = json.loads(Path("d.json").read_text())
    first, last = document["steps"]
    Path("d.json").write_text(json.dumps(document | {"steps": [first] * 4999 + [last]}))
    tracemalloc.start()
    try:
        loaded = ml.Elicitation.load("d.json", SMALL)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * 5000**2 / 2  # half of what a list of statements for each step would take
    assert len(loaded.history) == 5000
    assert loaded.weights["b"] > loaded.weights["a"] if conflict else loaded.best.name == "z"
    assert (loaded.max_regret == np.inf) == conflict
    loaded.undo()
    assert loaded.max_regret < np.inf


@pytest.mark.parametrize(
    "names",
    [
        np.arange(40) / 7,
        pd.date_range("2020-01-01", periods=40),
        pd.MultiIndex.from_product([list("abcd"), range(10)]),
        [f" {k // 2}{'xX'[k % 2]}" for k in range(40)],
    ],
    ids=["floats", "dates", "tuples", "case"],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_any_names_load(names, axis):
    table = TABLE.set_axis(names[: TABLE.shape[axis]], axis=axis)
    dialogue = ml.Elicitation(table, minimize=[table.columns[1]])
    SimulatedDecisionMaker(dialogue, [1, 2, 3, 2, 1]).play()
    dialogue.save("d.json")
    loaded = ml.Elicitation.load("d.json", table)
    assert [s.question[0].name for s in loaded.history] == [
        s.question[0].name for s in dialogue.history
    ]
    assert loaded.best.name == dialogue.best.name


def test_names_that_print_alike_are_never_saved_in_doubt():
    table = SMALL.set_axis([1, "1", "z"])
    dialogue = ml.Elicitation(table)
    for worse in (1, "1"):
        dialogue.prefer("z", worse)
        dialogue.save("d.json")
        loaded = ml.Elicitation.load("d.json", table)
        assert loaded.history[0].levels[1][0].name == worse
        dialogue.undo()
    dialogue.prefer(1, "1")
    with pytest.raises(ml.InputError, match="distinct names"):
        dialogue.save("d.json")
