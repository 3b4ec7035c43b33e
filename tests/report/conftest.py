"""Results to draw, with awkward names and of every size, each made once."""

import html
import re
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from instances import paper_problem, simulated_pairs
from marginlab.classifiers import assess
from marginlab.elicitation import SimulatedDecisionMaker
from marginlab.report import write_report

EXAMPLES = Path(__file__).parents[2] / "examples"
ACTIONS = [
    "Refurbish the northern distribution centre and move the night shift there, phase two of three",
    "Ανακαίνιση σταθμού",
    "توسعة الميناء الجديد",
    "北京市朝阳区新建物流中心第二期工程项目（含冷链仓库）",
    "<script>document.title='ran'</script>",
    "=1+1",
    "$x^2$",
    "<img src=x onerror=\"document.title='ran'\">",
    "W" * 70,
]
CRITERIA = [
    "Total cost of ownership over ten years, in euros",
    "Ποιότητα",
    "الجودة",
    "品质 $\\frac$",
]


def awkward_table():
    return pd.DataFrame(np.random.default_rng(3).random((9, 4)).round(2), ACTIONS, CRITERIA)


def awkward(**settings):
    table = awkward_table()
    order = (table @ [4, 3, 2, 1]).sort_values(ascending=False).index
    pairs = [(order[a], order[b]) for a, b in [(0, 3), (1, 4), (2, 6), (4, 7), (5, 8)]]
    return ml.learn_weights(ml.DecisionProblem(table, pairs, **settings))


def simulated(actions, pairs, C=None, **settings):
    table, chosen = simulated_pairs(1, actions, 5, pairs, noise=0.3 * bool(C))
    table.index = [f"site {k}" for k in table.index]
    return ml.learn_weights(
        ml.DecisionProblem(table, table.index.to_numpy()[chosen], **settings), C=C
    )


def flats(**settings):
    table = ml.read_table(EXAMPLES / "flats.csv")
    pairs = pd.read_csv(EXAMPLES / "flats_pairs.csv")
    if settings.pop("intervals", False):
        settings["upper"] = table * 1.01
    return ml.learn_weights(
        ml.DecisionProblem(table, pairs, minimize=["rent", "commute"], **settings)
    )


def cycle():
    return ml.DecisionProblem(
        awkward_table(), zip(ACTIONS[1:5], [*ACTIONS[2:5], ACTIONS[1]], strict=True)
    )


def classifier(classes=2, folds=3, **settings):
    X = pd.DataFrame(np.random.default_rng(0).random((150, 4)), columns=CRITERIA)
    score = X.iloc[:, :2].min(axis=1) - 0.4 * X.iloc[:, 2]
    y = pd.qcut(score, classes, ACTIONS[4 : 4 + classes]).astype(str)
    return assess(ml.ChoquetClassifier(**settings), X, y, folds=folds)


def dialogue(source, weights, **settings):
    return SimulatedDecisionMaker(ml.Elicitation(source, **settings), weights).play()


MAKERS = {
    "paper": lambda: ml.learn_weights(paper_problem()),
    "flats": flats,
    "awkward": awkward,
    "curves": lambda: awkward(value=ml.Piecewise(3)),
    "capacity": lambda: awkward(value=ml.Choquet(2)),
    "intervals": lambda: flats(intervals=True, indifferent=[("Market", "Station")]),
    "500": lambda: simulated(500, 25),
    "past the limit": lambda: simulated(3_200, 25),
    "soft": lambda: simulated(60, 120, C=1),
    "conflict": lambda: ml.conflicts(cycle()),
    "classifier": classifier,
    "three classes": lambda: classifier(3),
    "knapsack": lambda: dialogue(ml.read_knapsack(EXAMPLES / "projects.csv"), [3, 1, 1]),
    "table dialogue": lambda: dialogue(awkward_table(), [4, 3, 2, 1], tolerance=0.02),
}


@cache
def _made(name):
    return MAKERS[name]()


@pytest.fixture(scope="session")
def made():
    return _made


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    """The path of the report on one of the results above."""
    folder = tmp_path_factory.mktemp("pages")

    @cache
    def written(name):
        write_report(_made(name), path := folder / f"{name}.html")
        return path

    return written


@pytest.fixture(scope="session")
def words():
    """The text of a page, as one line."""

    def read(path):
        body = path.read_text(encoding="utf-8").rpartition("</style>")[2]
        return " ".join(
            html.unescape(re.sub(r"<[^>]*>", "", re.sub("</t[dh]>", " ", body))).split()
        )

    return read
