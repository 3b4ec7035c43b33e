"""Fronts of tables, and fronts as files, plots and pages, through Python and the command line."""

import json
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.multiobjective import feasible_set
from marginlab.multiobjective.fronts import result, weight_space

PROJECTS = Path(__file__).parents[2] / "examples" / "projects.csv"
FLATS = pd.DataFrame(
    {
        "rent": [500, 700, 700, 900, 800, 900],
        "area": [30, 40, 40, 70, 40, 60],
        "noise": ["loud", "loud", "loud", "loud", "calm", "loud"],
    },
    index=["=cheap", "<b>twin", "twin", "large", "quiet", "worse"],
)


def test_a_table_keeps_every_efficient_row():
    front = ml.pareto_front(FLATS, ["Rent", "area"], "rent")
    assert front.supported.to_dict() == {
        "=cheap": True,
        "<b>twin": False,
        "twin": False,
        "large": True,
    }
    assert front.complete and front.actions[-1].objectives.tolist() == [900, 70]
    problem = ml.DecisionProblem(FLATS, minimize=["rent"], ordinal={"noise": ["loud", "calm"]})
    front = ml.pareto_front(problem)
    assert front.points.equals(FLATS.loc[["=cheap", "<b>twin", "twin", "quiet", "large"]])
    levels = ml.plot.front(front, ["rent", "noise"]).axes[0].get_yticklabels()
    assert [text.get_text() for text in levels] == ["loud", "calm"]


def test_directions_in_a_file_are_used(tmp_path):
    (tmp_path / "t.csv").write_text(
        "van,price,load,age\ntype,min,max,min\na,5,3,1\nb,6,3,1\nc,7,4,1\n"
    )
    table = ml.read_table(tmp_path / "t.csv")
    assert ml.pareto_front(table, ["price", "load"]).points.index.tolist() == ["a", "c"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"source": FLATS}, "'loud', not a number"),
        ({"source": FLATS, "objectives": ["rent"]}, "two or more"),
        ({"source": FLATS, "objectives": ["rent", "aera"]}, "area"),
        ({"source": FLATS, "resolution": 5}, "share of each range"),
        ({"source": ml.DecisionProblem(FLATS, nominal=["noise"])}, "no better direction"),
        ({"source": "flats.csv"}, "read_table"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ml.InputError, match=message):
        ml.pareto_front(**arguments)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_written_decisions_reach_their_points(marginlab, tmp_path, suffix):
    code, out, _ = marginlab("front", PROJECTS, "-o", path := tmp_path / f"front{suffix}")
    table, knapsack = (
        pd.read_csv(path) if suffix == ".csv" else pd.read_excel(path, engine="openpyxl"),
        ml.read_knapsack(PROJECTS),
    )
    assert code == 0 and f"complete, with {len(table)} points" in out
    worth = table[knapsack.profits.columns] @ knapsack.profits.T
    assert (worth == table[knapsack.profits.index]).all(axis=None)


def test_json_of_a_table_of_items_with_a_capacity(marginlab, tmp_path):
    (path := tmp_path / "items.csv").write_text(
        "item;kg;joy;risk\na;2;0,1;1\nb;2;0,2;3\nc;3;0,3;9\n"
    )
    out = marginlab("front", path, "--capacity", "kg=4", "--minimize", "risk", "--json")[1]
    points = json.loads(out)["points"]
    assert [list(point["decision"]) for point in points] == [["a", "b"], ["b"], ["a"], []]
    assert points[0]["objectives"] == {"joy": 0.3, "risk": 4}
    assert [point["supported"] for point in points] == [True, False, True, True]


def test_a_model_in_a_python_file(marginlab, tmp_path):
    (tmp_path / "plan.py").write_text(
        "import pyomo.environ as pyo\n"
        "model = pyo.ConcreteModel()\n"
        "model.x = pyo.Var(within=pyo.Integers, bounds=(1, 3))\n"
        "model.gain = pyo.Objective(expr=2 * model.x, sense=pyo.maximize)\n"
        "model.cost = pyo.Objective(expr=model.x + 5)\n"
        "def build(): return model\n"
    )
    for name in ("model", "build"):
        points = json.loads(marginlab("front", f"{tmp_path}/plan.py:{name}", "--json")[1])["points"]
        assert [list(point["objectives"].values()) for point in points] == [[6, 8], [4, 7], [2, 6]]
    assert "plan.py:model" in marginlab("front", tmp_path / "plan.py")[2]
    assert "'modle'" in marginlab("front", f"{tmp_path}/plan.py:modle")[2]


@pytest.mark.parametrize("solves", [0, 8])
def test_ctrl_c_still_writes_the_points_and_the_page(marginlab, tmp_path, monkeypatch, solves):
    solve, calls = feasible_set.solve_program, iter(range(solves))

    def interrupted(*arguments, **keywords):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return solve(*arguments, **keywords)

    monkeypatch.setattr(feasible_set, "solve_program", interrupted)
    written, page = tmp_path / "front.json", tmp_path / "front.html"
    code, out, _ = marginlab(
        "front", PROJECTS, "--solver", "highs", "-o", written, "--report", page
    )
    tables = json.loads(written.read_text())["tables"]
    assert code == 130 and "incomplete" in out and "not proved complete" in page.read_text("utf-8")
    assert bool(tables["front"]["rows"]) == bool(solves) and tables["search"]["rows"][0][0] is False


@pytest.mark.parametrize("objectives", [3, 7])
def test_the_time_limit_leaves_support_undecided_and_never_wrong(objectives, tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.dirichlet(np.ones(objectives), 40) ** 1.5)
    truth = ml.pareto_front(table).supported
    assert truth.dtype == bool and 0 < truth.sum() < len(truth)
    assert ml.pareto_front(table, time_limit=600).supported.equals(truth)

    clock = SimpleNamespace(monotonic=count(step={3: 1000, 7: 30}[objectives]).__next__)
    for module in (result, weight_space):
        monkeypatch.setattr(module, "time", clock)
    front = ml.pareto_front(table, time_limit=600)
    decided = front.supported.dropna()
    assert 0 < len(decided) < len(truth) and (decided == truth[decided.index]).all()
    assert front.complete and f"{len(truth) - len(decided)} undecided" in str(front)
    points = json.loads(json.dumps(front.to_dict()))["points"]
    assert [point["supported"] is None for point in points] == front.supported.isna().tolist()
    for suffix in (".csv", ".xlsx", ".json"):
        ml.write_tables(tmp_path / f"front{suffix}", front.tables())
    assert pd.read_csv(tmp_path / "front.csv")["supported"].count() == len(decided)
    ml.write_report(front, tmp_path / "page.html")
    assert "undecided" in (tmp_path / "page.html").read_text("utf-8")


def test_the_page_keeps_names_as_text(tmp_path):
    ml.write_report(ml.pareto_front(FLATS, ["rent", "area"], "rent"), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert "4 efficient choices" in page and "&lt;b&gt;twin" in page and "<b>twin" not in page


def test_plots_draw_the_points():
    front = ml.pareto_front(ml.read_knapsack(PROJECTS), minimize="visitors")
    marked = front.points[front.supported].to_numpy()
    assert (ml.plot.front(front).axes[0].collections[1].get_offsets() == marked[:, :2]).all()
    heights = np.array(ml.plot.parallel_coordinates(front).axes[0].collections[1].get_segments())
    assert heights[:, :, 1].argmax(axis=0).tolist() == (marked * [1, -1, 1]).argmax(axis=0).tolist()
