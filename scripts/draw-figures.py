"""Draw the manual's pictures from examples/, into docs/images/."""

import queue
import runpy
import shutil
import tempfile
import threading
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright

import marginlab as ml

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
IMAGES = ROOT / "docs" / "images"


def save(name, figure):
    figure.savefig(IMAGES / f"{name}.png", dpi=110, bbox_inches="tight", facecolor="white")


def photograph_report(fit):
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        report = Path(folder, "flats.html")
        ml.write_report(fit, report, title="Which flat?")
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 420})
        page.goto(report.as_uri())
        page.screenshot(path=IMAGES / "report.png")


def photograph_dialogue():
    """The page after a simulated decision maker's first answers."""
    dialogue = ml.Elicitation(ml.read_knapsack(EXAMPLES / "projects.csv"), 0.01)
    person, opened = ml.SimulatedDecisionMaker(dialogue, [10, 1.5, 0.6]), queue.Queue()
    for _ in range(4):
        dialogue.answer(person.choose(dialogue.next_question()))
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("webbrowser.open", opened.put),
        sync_playwright() as playwright,
    ):
        arguments = [dialogue, Path(folder, "projects.json")], {"title": "Which projects?"}
        threading.Thread(None, ml.ask_in_browser, None, *arguments, daemon=True).start()
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1150, "height": 720})
        page.goto(opened.get())
        page.add_style_tag(content="#history, footer { display: none; }")
        page.screenshot(path=IMAGES / "dialogue.png")


def side_by_side(name, left, right, height, width=10):
    """Each side is a plot and its arguments."""
    figure = Figure(figsize=(width, height), layout="constrained")
    for (plot, *arguments), part in zip((left, right), figure.subfigures(1, 2), strict=True):
        plot(*arguments, ax=part.subplots())
    save(name, figure)


def main():
    flats = ml.read_table(EXAMPLES / "flats.csv")
    pairs = pd.read_csv(EXAMPLES / "flats_pairs.csv")
    less = ["rent", "commute"]
    problem = ml.DecisionProblem(flats, pairs, minimize=less)
    fit, robust = ml.learn_weights(problem), ml.robustness(problem)
    side_by_side("weights", (ml.plot.weights, fit, robust), (ml.plot.ranking, fit), 3.2)
    side_by_side("robustness", (ml.plot.rank_acceptability, robust), (ml.plot.hasse, robust), 4)
    photograph_report(fit)
    photograph_dialogue()
    save("path", ml.plot.weight_path(ml.weight_path(problem)))
    curved = ml.DecisionProblem(flats, pairs, minimize=less, value=ml.Piecewise(3))
    save("curves", ml.plot.value_curves(ml.learn_weights(curved)))

    X = pd.read_csv(EXAMPLES / "loans.csv", index_col="applicant")
    y = X.pop("outcome")
    model = ml.ChoquetClassifier(order=2, C=3, missing="impute").fit(X, y)
    side_by_side("classifier", (ml.plot.shapley, model), (ml.plot.interactions, model), 4.6, 12)

    dialogue = ml.Elicitation(ml.read_knapsack(EXAMPLES / "projects.csv"), mistakes=0)
    ml.SimulatedDecisionMaker(dialogue, [10, 1.5, 0.6]).play()
    save("regret", ml.plot.regret(dialogue))

    own = runpy.run_path(EXAMPLES / "facility_location.py")
    study = ml.read_study(EXAMPLES / "facility_location.toml", builders=own)
    with tempfile.TemporaryDirectory() as folder:
        save("formulations", study.run(folder, workers=1).plot_profile(by="formulation"))

    for path in IMAGES.glob("*.png"):  # a palette makes them several times smaller
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)


if __name__ == "__main__":
    main()
