"""Whole dialogues in headless Chromium. A simulated decision maker reads only the page."""

import itertools
import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab as ml
from marginlab.elicitation import Step

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

FLATS = Path(__file__).parents[2] / "examples" / "flats.csv"
LESS = ["rent", "commute"]
DESKTOP, PHONE = {"width": 1200, "height": 760}, {"width": 360, "height": 700}
READY = "#page:not([aria-busy=true])"
NO_PAUSE = "const wait = setTimeout; window.setTimeout = (call) => wait(call, 0);"


@pytest.fixture
def visit(browser):
    """Open a tab. At the end, no script has failed and no request has gone to another server."""
    contexts, faults = [], []

    def open_tab(url, viewport=DESKTOP, pause=False, **options):
        contexts.append(browser.new_context(viewport=viewport, **options))
        tab, own = contexts[-1].new_page(), (url[: url.index("/", 8)], "data:")
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: request.url.startswith(own) or faults.append(request))
        if not pause:
            tab.add_init_script(NO_PAUSE)
        tab.goto(url)
        return tab

    yield open_tab
    for context in contexts:
        context.close()
    assert faults == []


def shown(tab):
    tab.wait_for_selector(READY)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return tab.get_attribute("#page", "data-page")


def click(tab, name):
    tab.get_by_role("button", name=name).or_(tab.get_by_role("link", name=name)).first.click()
    tab.wait_for_load_state()
    return shown(tab)


def press(tab, key):
    tab.keyboard.press(key)
    return shown(tab)


def numbers(texts):
    return np.array([float(text.replace(",", "")) for text in texts])


def preferred(tab, worth):
    """The key for the better of the two columns of scores."""
    first, second = numbers(tab.locator(".pair .score").all_inner_texts()).reshape(-1, 2).T
    lead = worth(first) - worth(second)
    return "=" if abs(lead) < 1e-9 else "1" if lead > 0 else "2"


def play(tab, server, worth, by_click=False):
    """Answer every question, and return the recommendation's scores."""
    names = {"1": "First is better", "2": "Second is better", "=": "Equally good"}
    while shown(tab) == "question":
        key, before = preferred(tab, worth), len(server.saved())
        click(tab, names[key]) if by_click else press(tab, key)
        assert len(server.saved()) == before + 1
    assert shown(tab) == "result"
    return numbers(tab.locator(".task .scores dd").all_inner_texts())


def selections(knapsack):
    """The objectives of every selection that fits."""
    x = np.array(list(itertools.product([0, 1], repeat=knapsack.profits.shape[1])))
    fits = (x @ knapsack.weights.to_numpy().T <= knapsack.capacity.to_numpy()).all(axis=1)
    return x[fits] @ knapsack.profits.to_numpy().T


def test_a_knapsack_from_the_first_question_to_the_report(serve, visit, projects):
    server = serve(ml.Elicitation(projects), title="Which projects?")
    tab, question = visit(server.url), server.dialogue.next_question()
    for column, (own, other) in enumerate((question, question[::-1])):
        only = own.decision.index[own.decision > other.decision].tolist()
        assert tab.locator(".only td").nth(column).locator("li").all_inner_texts() == only

    weights = np.array([10, 1.5, 0.6])
    assert play(tab, server, weights.dot, True) @ weights == (selections(projects) @ weights).max()
    expect(tab.locator(".verdict.good")).to_contain_text("sure")
    with tab.expect_download() as download:
        tab.get_by_text("Download the report").click()
    report = Path(download.value.path()).read_text("utf-8")
    assert all(item in report for item in tab.locator(".task .chips li").all_inner_texts())
    assert "Which projects?" in report
    assert click(tab, "Finish") == "finished"
    server.thread.join(60)
    assert not server.thread.is_alive()


def test_a_slip_is_set_aside_and_can_be_corrected(serve, visit, projects):
    dialogue, weights = ml.Elicitation(projects), np.array([10, 1.5, 0.6])
    question = dialogue.next_question()
    right = ml.SimulatedDecisionMaker(dialogue, weights).choose(question)
    # A slip may never come to light, so this one is followed by two right answers to its question.
    for answer in ("first" if right == "second" else "second", right, right):
        dialogue.record(Step.answering(question, answer))
    server = serve(dialogue)
    tab = visit(server.url, PHONE)
    assert play(tab, server, weights.dot) @ weights == (selections(projects) @ weights).max()
    assert tab.locator(".doubtful .number").all_inner_texts() == ["1"]

    before = [step["answer"] for step in server.saved()]
    tab.get_by_label("Change answer 1", exact=True).click()
    tab.wait_for_url("**/step/1")
    press(tab, preferred(tab, weights.dot))
    after = [step["answer"] for step in server.saved()]
    assert after == [right, *before[1:]]
    assert tab.locator(".doubtful").count() == 0


def balanced(scores):
    return scores.min() + 0.2 * scores.sum()


def saturating(scores):
    return np.interp(scores, [0, 5, 10], [0, 4, 5]) @ [1.0, 1.2, 0.9]


MARKS = np.array([[10, 0, 3], [0, 10, 2], [4, 1, 10], [5, 5, 4], [8, 6, 0], [2, 7, 6]])
VALUES = {
    "linear": (ml.Linear(), np.array([3, 1, 2]).dot),
    "piecewise": (ml.Piecewise(2), saturating),
    "choquet": (ml.Choquet(3), balanced),
}


def one_of_six(kind):
    table = pd.DataFrame(MARKS, list("abcdef"), ["maths", "physics", "art"])
    if kind != "model":
        return table if kind == "table" else ml.Knapsack(table.T, [1] * 6, 1)
    model = pyo.ConcreteModel()
    model.x = pyo.Var(table.index.tolist(), within=pyo.Binary)
    model.one = pyo.Constraint(expr=sum(model.x.values()) == 1)
    for subject, marks in table.items():
        total = sum(mark * model.x[name] for name, mark in marks.to_dict().items())
        model.add_component(subject, pyo.Objective(expr=total, sense=pyo.maximize))
    return model


@pytest.mark.parametrize(
    ("kind", "name"),
    [("table", "linear"), *itertools.product(["table", "knapsack", "model"], list(VALUES)[1:])],
)
def test_each_source_under_each_value_model(serve, visit, kind, name):
    value, worth = VALUES[name]
    server = serve(one_of_six(kind), value=value, mistakes=0.1 if kind == "knapsack" else 0)
    tab = visit(server.url, PHONE)
    assert worth(play(tab, server, worth)) == max(map(worth, MARKS))
    assert tab.locator(".ranges dt").all_inner_texts() == ["maths", "physics", "art"]
    assert click(tab, "Improve") == "improve"


def production():
    model = pyo.ConcreteModel()
    model.make = pyo.Var(["chairs", "tables"], bounds=(0, 6))
    model.night = pyo.Var(within=pyo.Binary)
    model.hours = pyo.Constraint(expr=sum(model.make.values()) <= 6 + 3 * model.night)
    objectives = {name: model.make[name] for name in model.make} | {"noise": 1 + 4 * model.night}
    return ml.Elicitation(model, objectives=objectives, minimize=["noise"], mistakes=0)


def test_a_pyomo_model_by_improving_on_the_proposal_and_by_questions(serve, visit):
    server = serve(production(), paper=True)
    tab = visit(server.url, PHONE)
    assert shown(tab) == "improve"
    tab.get_by_label("night").uncheck()
    tab.get_by_label("make[chairs]").fill("6")
    tab.get_by_label("make[tables]").fill("0,5")
    click(tab, "Compare")
    expect(tab.locator(".problem:visible")).to_contain_text("breaks hours by 0.5")
    tab.get_by_label("make[chairs]").fill("5.5")  # the other fields are still as they were typed
    click(tab, "Compare")
    assert tab.locator(".pair .score").all_inner_texts() == ["6", "5.5", "0", "0.5", "1", "1"]
    assert server.saved() == []
    click(tab, "Yours is better")
    assert server.dialogue.history[0].actions[0].objectives.tolist() == [5.5, 0.5, 1]

    click(tab, "Questions")
    assert play(tab, server, np.array([1, 3, -1]).dot).tolist() == [0, 6, 1]


def test_the_papers_way_by_keyboard_alone(serve, visit, flats):
    server = serve(flats, minimize=LESS, paper=True, mistakes=0)
    twin = ml.Elicitation(flats, minimize=LESS, mistakes=0)
    tab = visit(server.url)

    def reach(selector):
        for _ in range(40):
            tab.keyboard.press("Tab")
            if tab.evaluate("own => document.activeElement.matches(own)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    for k, place in enumerate("4123"):
        reach(f"[name=place{k}]")
        press(tab, place)
    reach("#optima button")
    press(tab, "Enter")
    twin.rank(twin.optima[1:] + twin.optima[:1])
    expect(tab.locator("h1")).to_contain_text(f"The proposal is {twin.proposal.name}")

    reach("[name=row]")
    press(tab, "Space")
    press(tab, "Enter")
    assert tab.locator(".pair thead bdi").all_inner_texts() == [twin.proposal.name, "Harbour"]
    press(tab, "2")
    twin.prefer("Harbour", twin.proposal)

    reach("#weights summary")
    press(tab, "Enter")
    reach("[name=text]")
    tab.keyboard.type("area >= 12%")  # 1, 2 and = are no answers here
    press(tab, "Enter")
    twin.restrict("area >= 12%")
    reach("[href$=result].button")
    tab.keyboard.press("Enter")
    expect(tab.locator("h1 bdi")).to_have_text(twin.proposal.name)
    assert list(map(str, server.finish().history)) == list(map(str, twin.history))


def test_a_contradiction_offers_each_way_out(serve, visit, flats):
    server = serve(flats, minimize=LESS)
    tab = visit(server.url)

    def restrict(text):
        tab.get_by_text("Add a restriction").click()
        tab.get_by_label("Or write one").fill(text)
        return click(tab, "Add as written")

    restrict("rent >= 60%")
    assert restrict("area >= 60%") == "conflict"
    click(tab, "Withdraw")
    assert [step["text"] for step in server.saved()] == ["rent >= 60%"]
    restrict("area >= 60%")
    assert click(tab, "Take back step 1") == "question"
    assert [step["text"] for step in server.saved()] == ["area >= 60%"]
    expect(tab.locator(".ranges dd").nth(1)).to_have_text("60% to 100%")


def test_double_clicks_reloads_the_back_button_and_a_second_tab(serve, visit, projects):
    server = serve(projects)
    tab, other = visit(server.url, pause=True), visit(server.url)

    def assert_at(question):
        assert shown(tab) == "question" and len(server.saved()) == question - 1
        expect(tab.locator("h1")).to_contain_text(f"Question {question}")

    tab.locator(".first").dblclick()
    assert_at(2)
    # A slow double click, whose second half comes after the next question.
    tab.locator(".first").hover()
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    assert_at(2)
    for _ in range(2):  # a key that is held down
        tab.keyboard.down("2")
        assert_at(3)
    tab.keyboard.up("2")
    tab.reload()
    assert_at(3)
    click(tab, "Improve")
    click(tab, "Questions")
    press(tab, "=")
    tab.go_back()
    tab.go_back()
    assert_at(4)

    press(other, "2")
    expect(other.locator(".problem:visible")).to_contain_text("out of date")
    expect(other.locator("h1")).to_contain_text("Question 4")
    assert [step["answer"] for step in server.saved()] == ["first", "second", "indifferent"]
    press(tab, "u")
    assert_at(3)


def test_the_forms_work_without_scripts(serve, visit, flats):
    server = serve(flats, minimize=LESS)
    tab = visit(server.url, java_script_enabled=False)
    tab.locator(".second").click()
    expect(tab.locator("h1")).to_contain_text("Question 2")
    tab.reload()
    assert [step["answer"] for step in server.saved()] == ["second"]


def test_names_stay_text_on_every_page(serve, visit, tmp_path):
    items = [
        "<img src=x onerror=\"document.title='ran'\">",
        "</script><i>x</i>",
        "{{7*7}}",
        "W" * 90,
    ]
    objectives = ["\"><i onfocus='x'>", "</option></select><i>", "שלום & <i>"]
    profits = pd.DataFrame([[9, 1, 1, 4], [1, 9, 1, 4], [1, 1, 9, 4]], objectives, items)
    weights = pd.DataFrame([[1, 1, 1, 1]], ["<i>room</i>"], items)
    for k, source in enumerate([ml.Knapsack(profits, weights, 1), profits.T]):
        server = serve(source, tmp_path / f"{k}.json")
        # Without the page's own policy, so that it cannot hide a name that was not escaped.
        tab = visit(server.url, PHONE, bypass_csp=True)
        press(tab, "1")
        server.post("weigh", left=0, relation=">=", right="5%")
        for page in ("", "step/1", "result", "improve"):
            tab.goto(server.url + page)
            for summary in tab.locator("details:not([open]) > summary").all()[::-1]:
                summary.click()
            assert shown(tab) and tab.locator("img, i, [onfocus]").count() == 0
            assert tab.locator(".ranges dt").all_inner_texts() == objectives
        assert set(items) <= set(tab.locator(".list bdi").all_inner_texts())


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_the_command_survives_being_killed_and_ends_on_ctrl_c(visit, tmp_path):
    program = "import sys; from marginlab.cli.main import main; sys.exit(main())"
    words = ["elicit", FLATS, "--minimize", "rent,commute", "--web", "--no-browser", "--json"]

    def start():
        process = subprocess.Popen(
            [sys.executable, "-c", program, *words, "--title", "Our flat"],
            cwd=tmp_path,
            text=True,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            # A shell's background jobs inherit an ignored Ctrl-C.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        started.append(process)
        return process, visit(
            next(re.search(r"http\S+", s)[0] for s in process.stderr if "http" in s)
        )

    started = []
    try:
        process, tab = start()
        press(tab, "1")
        question = tab.locator(".pair").inner_text()
        process.kill()
        process.communicate()
        press(tab, "2")
        expect(tab.locator("#offline")).to_be_visible()

        process, tab = start()
        assert (tab.title(), tab.locator(".pair").inner_text()) == ("Our flat", question)
        press(tab, "2")
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
    finally:
        for process in started:
            process.kill()
    assert [step["answer"] for step in result["history"]] == ["first", "second"]
    assert process.returncode == 0
