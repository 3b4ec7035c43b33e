"""The page's server, by plain requests: who may use it, and that no answer is lost or doubled."""

import html
import re
import socket
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import psutil
import pytest

import marginlab as ml
from marginlab.web import comparison

LESS = ["rent", "commute"]


def test_it_listens_on_loopback_only_and_refuses_other_tokens_hosts_and_origins(serve, flats):
    server = serve(flats)
    own = psutil.Process().net_connections()
    listening = {c.laddr.ip for c in own if c.status == "LISTEN" and c.laddr.port == server.port}
    assert listening == {"127.0.0.1"}

    answer, root = server.form("answer", choice="first"), server.root
    refused = [
        ("/", {}),
        (root[:-2] + "/", {}),
        ("/%C3%A9/", {}),
        (server.ticket, {}),  # the browser has used it
        (root, {"Host": f"other.example:{server.port}"}),
        (root, {"Host": "localhost.other.example"}),
        (root, {"Origin": "http://other.example"}),
        (root, {"Origin": f"http://127.0.0.1:{server.port + 1}"}),
        (root, {"Origin": "null"}),
    ]
    for path, headers in refused:
        for form in (None, answer):
            response = server.request(path, form, headers)
            assert response.status == 403, (path, headers)
            assert root not in response.text
    assert server.saved() == []
    local = f"localhost:{server.port}"
    assert server.request(root, answer, {"Host": local, "Origin": f"http://{local}"}).status == 303
    assert len(server.saved()) == 1
    assert "frame-ancestors 'none'" in server.get().headers["Content-Security-Policy"]


def test_a_form_that_arrives_many_times_at_once_counts_once(serve, flats):
    server = serve(flats, minimize=LESS)
    form = server.form("answer", choice="second")
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(server.request, [server.root] * 6, [form] * 6))
    assert sorted(response.status for response in responses) == [303, *[409] * 5]
    assert [step["answer"] for step in server.saved()] == ["second"]
    # The history is as long again after an undo, but the old form stays out of date.
    server.post("undo", step=1)
    assert server.request(server.root, form).status == 409
    assert server.saved() == []


def test_the_same_call_resumes_and_an_old_page_cannot_answer(serve, flats):
    first = serve(flats, minimize=LESS)
    stale = first.form("answer", choice="first")
    first.request(first.root, stale)
    assert len(first.finish().history) == 1
    second = serve(flats, minimize=LESS, port=first.port)
    assert "Question 2" in second.get().text
    assert second.request(first.root, stale).status == 403
    assert len(second.saved()) == 1


def test_no_question_follows_an_answer_that_could_not_be_saved(serve, flats, tmp_path):
    (folder := tmp_path / "stick").mkdir()
    server = serve(flats, folder / "flats.json", minimize=LESS)
    folder.rmdir()
    for response in (server.post("answer", choice="first"), server.get()):
        assert response.status == 503
        assert "stick" in response.text and "Question" not in response.text.split("<main>")[1]
    folder.mkdir()
    assert "Question 2" in server.get().text
    assert len(server.saved()) == 1


def test_a_second_server_on_one_file_erases_nothing(serve, flats):
    first = serve(flats, minimize=LESS)
    first.post("answer", choice="first")
    second = serve(flats, minimize=LESS)
    second.post("answer", choice="first")
    assert "changed elsewhere" in first.post("answer", choice="second").text
    assert [step["answer"] for step in first.saved()] == ["first", "first"]


@pytest.mark.parametrize(
    ("do", "fields", "cause"),
    [
        ("answer", {"choice": "third"}, "third"),
        ("undo", {"step": "1"}, "no step 1"),
        ("undo", {"step": "-1"}, "whole number"),
        ("restrict", {"text": "jbos >= 20%"}, "jobs"),
        ("weigh", {"left": "0", "relation": ">=", "right": "0"}, "two different"),
        ("prefer", {"first": "0", "second": "99999", "choice": "first"}, "not one of"),
        ("settle", {"choice": "soften"}, "not one of"),
        ("compare", {"proposal": "0"}, "proposal itself"),
        ("compare", {"proposal": "0", "x0": "many"}, "Cycle lanes"),
        ("compare", {"proposal": "0", "changes": "Cycle lanes"}, "NAME = VALUE"),
        ("compare", {"proposal": "0", **{f"x{j}": "1" for j in range(12)}}, "not feasible"),
    ],
)
def test_a_bad_form_names_its_cause_and_changes_nothing(serve, projects, do, fields, cause):
    server = serve(projects)
    response = server.post(do, "improve", **fields)
    assert response.status == 422
    assert cause in html.unescape(re.findall(r'role="alert">(.*?)</p>', response.text, re.S)[0])
    assert server.saved() == []


def test_bad_calls_are_refused_before_anything_is_served(flats, tmp_path, marginlab):
    save = tmp_path / "flats.json"
    with pytest.raises(ml.InputError, match="save="):
        ml.ask_in_browser(flats)
    with pytest.raises(ml.InputError, match="tolerance= does not go"):
        ml.ask_in_browser(ml.Elicitation(flats), save, tolerance=0.1)
    with pytest.raises(ml.InputError, match="65535"):
        ml.ask_in_browser(flats, save, port=70_000)
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(ml.InputError, match="Port"),
    ):
        ml.ask_in_browser(flats, save, port=taken.getsockname()[1])
    save.write_text("notes")
    with pytest.raises(ml.InputError, match="exists"):
        ml.ask_in_browser(ml.Elicitation(flats), save)
    assert save.read_text() == "notes"
    assert "--simulate" in marginlab("elicit", save, "--web", "--simulate", "1,1")[2]
    assert "--web" in marginlab("elicit", save, "--port", "8000")[2]


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(2), ml.Choquet(2)], ids=repr)
def test_a_restriction_from_the_menus_binds_the_importance_that_is_shown(serve, value):
    table = pd.DataFrame(
        {"2024": [1, 5, 3, 2], 'size "net"': [9, 1, 4, 5], "a >= b": [2, 3, 9, 8.5]}, list("wxyz")
    )
    server = serve(table, value=value)
    server.post("weigh", left=1, relation=">=", right="60%")
    server.post("weigh", left=0, relation="<=", right=2)
    # So the first has at most half of the other 40%.
    shown = re.findall(r"(\d+)% to (\d+)%", server.get().text)
    assert shown == [("0", "20"), ("60", "100"), ("0", "40")]


def test_a_correction_that_a_later_step_rules_out_waits_for_a_choice(serve, projects):
    dialogue = ml.Elicitation(projects, mistakes=0)
    question = dialogue.next_question()
    dialogue.answer("first")
    dialogue.prefer(*question)
    server = serve(dialogue)
    server.post("correct", "step/1", step=1, choice="second")
    assert [step.get("answer") for step in server.saved()] == ["first", None]
    assert re.findall(r'name="choice" value="(\d+)"', server.get().text) == ["2"]
    server.post("settle", choice=2)
    assert [step["answer"] for step in server.saved()] == ["second"]


def test_contradictory_statements_can_all_be_kept_without_a_proof(serve, flats):
    dialogue = ml.Elicitation(flats, minimize=LESS)
    pair = {"first": dialogue.action("Harbour").index, "second": dialogue.action("Campus").index}
    server = serve(dialogue)
    server.post("prefer", choice="first", **pair)
    server.post("prefer", choice="second", **pair)
    assert len(server.saved()) == 1
    server.post("settle", choice="soften")
    assert [step["order"][0] for step in server.saved()] == [["Harbour"], ["Campus"]]
    assert "Nothing is proved" in server.get("result").text


def test_answers_that_fit_no_weights_end_in_a_page_that_says_so(serve, projects):
    server = serve(projects)
    while 'data-page="question"' in (page := server.get().text):
        server.post("answer", choice="first")
    assert "only a guess" in page and "Not settled" in page and "in doubt" in page


def test_rows_and_items_past_the_listed_ones_are_reached_by_name(serve, tmp_path):
    table = pd.DataFrame({"a": range(400), "b": range(400, 0, -1)})
    knapsack = ml.Knapsack([table["a"], table["b"]], [1] * 400, 1)
    for source in (table, knapsack):
        dialogue = ml.Elicitation(source)
        server = serve(dialogue, tmp_path / f"{dialogue.space.kind}.json")
        assert "other 100" in server.get("improve").text
        fields = {"proposal": dialogue.optima[1].index, "name": "350", "changes": "0=0\r\n350 = 1"}
        page = server.post("compare", "improve", **fields).text
        assert re.findall(r'class="score">(\d+)', page) == ["0", "350", "400", "50"]


def test_a_time_limit_is_shown_and_the_dialogue_goes_on_after_it(serve, flats, monkeypatch):
    def too_slow(_):
        raise ml.NotOptimal("The time limit was reached.")

    server = serve(flats, minimize=LESS)
    server.post("answer", choice="first")
    with monkeypatch.context() as patch:
        patch.setattr(ml.Elicitation, "next_question", too_slow)
        assert "The time limit was reached" in server.get().text
        assert len(server.saved()) == 1
    assert "Question 2" in server.get().text


def test_scores_say_who_leads_and_by_how_much():
    table = pd.DataFrame(
        {
            "price": [1_000_000.25, 1_000_000.5, 1_000_001.25],
            "size": ["s", "L", "M"],
            "seats": [4, 4, 2],
            "range": [0.001, 0.004, 0.005],
        },
        list("abc"),
    )
    dialogue = ml.Elicitation(table, minimize=["price"], ordinal={"size": list("SML")})
    lines = comparison.lines(dialogue.action("a"), dialogue.action("b"))
    assert [[(score.text, score.lead) for score in line.scores] for line in lines] == [
        [("1,000,000.25", "0.25"), ("1,000,000.5", "")],
        [("s", ""), ("L", "2 levels")],
        [("4", ""), ("4", "")],
        [("0.001", ""), ("0.004", "0.003")],
    ]
    assert [line.direction for line in lines[:3]] == [
        "less is better",
        "L is best",
        "more is better",
    ]
    assert [score.bar for score in lines[0].scores] == pytest.approx([1, 0.76])


def test_answers_that_fit_no_weights_end_on_a_page_without_a_proof(serve):
    table = pd.DataFrame({"a": [1, 0, 0.7], "b": [0, 1, 0.7]}, list("xyz"))
    dialogue = ml.Elicitation(table)
    for pair in ("xy", "yz", "zx") * 4:
        question = ml.elicitation.Question(*map(dialogue.action, pair))
        dialogue.record(ml.elicitation.Step.answering(question, "first"))
    page = serve(dialogue).get().text
    assert "No weights fit your answers" in page and "Download the report" in page
    assert "The proof" not in page and "% sure" not in page


@pytest.mark.parametrize("answer", ["first", "indifferent"])
def test_of_two_equal_weights_neither_is_said_to_matter_most(serve, answer):
    server = serve(pd.DataFrame({"a": [1, 0], "b": [0, 1]}), mistakes=0)
    server.post("answer", choice=answer)
    assert ("matters most" in server.get("result").text) == (answer == "first")
