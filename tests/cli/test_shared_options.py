"""An option that several commands share behaves alike in all of them."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest

import marginlab as ml

COMMANDS = [
    ("weights", "t.csv", "--grade-column", "grade"),
    ("sort", "t.csv", "--grade-column", "grade"),
    ("front", "t.csv", "--ignore", "grade"),
]


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("t.csv").write_text("n,x,y,grade\na,9,5,2\nb,5,9,2\nc,1,2,1\nd,7,7,\n")


@pytest.mark.parametrize("words", [*COMMANDS, ("predict", "absent.json", "t.csv")])
def test_a_wrong_suffix_is_refused_before_the_work(marginlab, words):
    code, out, err = marginlab(*words, "--output", "out.txt")
    assert (code, out) == (1, "") and "must end in .csv" in err


@pytest.mark.parametrize("words", COMMANDS)
def test_a_closed_pipe_does_not_cost_the_file(marginlab, monkeypatch, words):
    def closed(_):
        raise BrokenPipeError

    with monkeypatch.context() as patch:
        patch.setattr(sys.stdout, "write", closed)
        assert marginlab(*words, "--output", "out.csv")[0] == 141
    assert "d" in pd.read_csv("out.csv", index_col=0).index


@pytest.mark.parametrize("words", COMMANDS)
def test_a_failed_file_does_not_cost_the_printed_result(marginlab, monkeypatch, words):
    def full(*_, **__):
        raise ml.InputError("Cannot write.")

    expected = marginlab(*words)[1]
    monkeypatch.setattr(ml, "write_tables", full)
    assert marginlab(*words, "--output", "out.csv")[:2] == (1, expected)


@pytest.mark.parametrize("command", ["front", "elicit"])
def test_two_capacities_are_not_one_with_a_decimal_comma(marginlab, command):
    Path("items.csv").write_text("item,weight,joy,fame\na,60,1,2\nb,30,2,1\n")
    code, _, err = marginlab(command, "items.csv", "--capacity", "100,40")
    assert code == 1 and "Name each capacity's column" in err


def test_divisors_may_have_decimal_commas(marginlab):
    found, expected = (
        json.loads(marginlab(*COMMANDS[0], "--scale", scale, "--json")[1])["weights"]
        for scale in ("x=0,5;y=2", "x=0.5,y=2")
    )
    assert found == expected


def test_a_model_may_import_the_file_beside_it(marginlab, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("plan").mkdir()
    Path("plan/plan_sizes.py").write_text("MOST = 3")
    Path("plan/plan.py").write_text(
        "import pyomo.environ as pyo\n"
        "from plan_sizes import MOST\n"
        "model = pyo.ConcreteModel()\n"
        "model.x = pyo.Var(within=pyo.Integers, bounds=(1, MOST))\n"
        "model.gain = pyo.Objective(expr=model.x, sense=pyo.maximize)\n"
        "model.cost = pyo.Objective(expr=model.x)\n"
    )
    assert len(json.loads(marginlab("front", "plan/plan.py:model", "--json")[1])["points"]) == 3
