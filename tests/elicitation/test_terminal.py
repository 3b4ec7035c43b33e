"""``marginlab elicit``, in process and through a real terminal."""

import io
import json
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

from elicitation.oracles import outcomes
from marginlab.multiobjective import read_knapsack

EXAMPLES = Path(__file__).parents[2] / "examples"
PROJECTS, FLATS = EXAMPLES / "projects.csv", EXAMPLES / "flats.csv"
WORTH = np.array([10, 1.5, 0.6])


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def typed(marginlab, monkeypatch):
    def run(lines, *words):
        monkeypatch.setattr(sys, "stdin", io.StringIO("\n".join(lines) + "\n"))
        code, out, err = marginlab("elicit", *words, "--json")
        assert code == 0, err
        return json.loads(out), err

    return run


def saved_steps():
    return json.loads(Path("projects.dialogue.json").read_text())["steps"]


def test_a_terminal_with_a_slip_a_kill_and_a_resumption():
    pexpect = pytest.importorskip("pexpect")

    def start():
        program = "import sys; from marginlab.cli.main import main; sys.exit(main())"
        words = ["-c", program, "elicit", str(PROJECTS)]
        return pexpect.spawn(
            sys.executable, words, encoding="utf-8", timeout=120, dimensions=(40, 100)
        )

    def better(screen):
        rows = re.findall(r"\n(?:jobs|visitors|emissions saved) +(\S+) +(\S+)\s*?\r", screen)
        values = WORTH @ np.array([[float(cell.replace(",", "")) for cell in row] for row in rows])
        return int(values.argmax()) + 1

    child = start()
    child.expect("\n> ")
    assert all(words in child.before for words in ("Weights:", "Regret bound:", "Question 1"))
    right = better(child.before)
    for line, expected in [
        (3 - right, "Question 2"),
        ("3", "Not understood"),
        ("U", "Question 1"),
        (right, "Question 2"),
    ]:
        child.sendline(str(line))
        child.expect("\n> ")
        assert expected in child.before
    child.kill(signal.SIGKILL)
    child.wait()
    assert [step["answer"] for step in saved_steps()] == [("first", "second")[right - 1]]

    child, screens = start(), []
    while child.expect(["\n> ", pexpect.EOF]) == 0:
        screens.append(child.before)
        child.sendline(str(better(child.before)))
    child.close()
    assert child.exitstatus == 0 and "Resumed after step 1" in screens[0] and "→" in screens[-1]
    assert "is proved best" in child.before
    knapsack = read_knapsack(PROJECTS)
    items = re.search(r"Items: (.*)\r", child.before)[1].split(", ")
    assert WORTH @ knapsack.profits[items].sum(axis=1) == pytest.approx(
        (outcomes(knapsack) @ WORTH).max()
    )


def test_a_simulated_decision_maker_on_a_knapsack_leaves_no_file(marginlab):
    code, out, err = marginlab("elicit", PROJECTS, "--simulate", "10,1.5,0.6", "--json")
    result = json.loads(out)
    assert code == 0 and result["proved"] and "true regret is 0." in err
    value = WORTH @ list(result["best"]["objectives"].values())
    assert value == pytest.approx((outcomes(read_knapsack(PROJECTS)) @ WORTH).max())
    bounds = [step["max_regret"] for step in result["history"]]
    assert bounds == sorted(bounds, reverse=True) and len(bounds) == result["questions"]
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("options", "best"),
    [
        (["--simulate", "Rent=1, area=10, commute=8, light=30"], "Parkside"),
        (["--simulate", "0;0;1,5;0", "--value", "choquet:1"], "Old Town"),
        (
            ["--simulate", "area[1]=1,area[2]=3", "--value", "piecewise:2", "--tolerance", "0,1%"],
            "Riverside",
        ),
    ],
)
def test_a_table(marginlab, options, best):
    code, out, _ = marginlab("elicit", FLATS, "--minimize", "rent,commute", *options)
    assert code == 0 and re.search(rf"steps?. (Regret bound: )?{best}", out)


def test_a_slip_is_named_asked_again_and_corrected(typed):
    Path("t.csv").write_text("name,a,b\nx,1,0\ny,0,1\n")
    result, err = typed(["x", "y", "x", "history", "q"], "t.csv")
    assert "The proof assumes" in err and "once more to be sure" in err and "Confidence: " in err
    assert "step 2 (y > x)" in err and "y > x (set aside)" in err
    assert (result["doubtful"], result["proved"], result["mistakes"]) == ([2], False, 0.1)
    slip = json.loads(Path("t.dialogue.json").read_text())["steps"][1]
    result, _ = typed([f"correct 2 {slip['question'].index('x') + 1}", "q"], "t.csv")
    assert (result["doubtful"], result["proved"], result["best"]["name"]) == ([], True, "x")


def test_a_knapsack_under_a_capacity_resumes_by_itself(typed):
    first, _ = typed(["1", "q"], PROJECTS, "--value", "choquet:2")
    again, _ = typed(["q"], "projects.dialogue.json")
    assert len(again["weights"]) == 6 and again["best"] == first["best"]


def test_a_contradiction_offers_each_way_out(typed):
    flats = FLATS, "--minimize", "rent,commute"
    result, err = typed(["Harbour > Market", "market > harbour", "", "q"], *flats)
    assert "Harbour > Market  (step 1)" in err and "the proof is then lost" in err
    assert [step["order"] for step in result["history"]] == [[["Harbour"], ["Market"]]]
    result, _ = typed(["Market > Harbour", "what?", "1"], *flats)
    assert [step["order"] for step in result["history"]] == [[["Market"], ["Harbour"]]]
    result, err = typed(["Harbour > Market", "soft", "1"], *flats)
    assert len(result["history"]) == 3 and result["max_regret"] is None and "proof is lost" in err
    assert typed(["undo 1", "history"], *flats)[0]["max_regret"] is not None


def test_the_papers_way(typed):
    lines = [
        "A1 > A2 > A3",
        "restrict jobs >= nonsense",
        "restrict jobs >= 50%",
        "better 111111111111",
    ]
    better = "Market hall + Solar roofs + bus depot + Workshops + Youth centre"
    result, err = typed([*lines, f"better {better}", "show A1, A2", "accept"], PROJECTS, "--paper")
    assert all(
        words in err for words in ("Order them", "Proposal", "Unknown weight", "not feasible")
    )
    assert [step["kind"] for step in result["history"]] == ["rank", "restrict", "prefer"]
    assert result["weights"]["jobs"] >= 0.5 - 1e-9
    # The file holds the knapsack, so it resumes by itself.
    assert (
        len(typed(["undo"], "projects.dialogue.json", "--paper")[0]["history"])
        == len(saved_steps())
        == 2
    )


def test_a_simulation_never_writes_into_a_persons_dialogue(typed, marginlab):
    typed(["1"], PROJECTS)
    before = saved_steps()
    assert marginlab("elicit", "projects.dialogue.json", "--simulate", "1,1,1")[0] == 0
    code, _, err = marginlab(
        "elicit", PROJECTS, "--simulate", "1,1,1", "--save", "projects.dialogue.json"
    )
    assert code == 1 and "exists" in err and saved_steps() == before


def test_names_cannot_move_the_cursor(typed):
    Path("t.csv").write_text("name,a\x1b[2J,b\nx\x1b[2J,1,0\ny,0,1\n")
    assert "\x1b" not in typed(["1", "history"], "t.csv", "--encoding", "utf-8")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([PROJECTS, "--simulate", "1,2"], "Give 3 weights"),
        ([PROJECTS, "--simulate", "1,-2,3"], "never be worse"),
        ([PROJECTS, "--tolerance", "5"], "share of the ranges"),
        ([PROJECTS, "--ordinal", "jobs=1,2"], "not a knapsack"),
        ([PROJECTS, "--mistakes", "10"], "share of the answers"),
        ([PROJECTS, "--capacity", "cost=-1"], "knapsack is infeasible"),
        ([PROJECTS, "--save", PROJECTS], "is an input"),
        ([FLATS, "--capacity", "3000"], "which column"),
    ],
)
def test_bad_input(marginlab, words, message):
    code, out, err = marginlab("elicit", *words)
    assert (code, out) == (1, "") and message in err
