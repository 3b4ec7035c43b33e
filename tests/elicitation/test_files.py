"""Saved dialogues, and knapsack files as people save them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from hypothesis import given
from hypothesis import strategies as st

from elicitation.oracles import outcomes, play, random_knapsack
from marginlab.elicitation import Elicitation, SimulatedDecisionMaker
from marginlab.errors import InputError, LimitError, MarginlabError
from marginlab.multiobjective import read_knapsack
from marginlab.preferences import Choquet, Piecewise
from marginlab_models import Weighted, hard_margin

ROOT = Path(__file__).parents[2]
STORED = ROOT / "tests" / "stored" / "dialogue-1.json"


def answer(dialogue, weights, count):
    person = SimulatedDecisionMaker(dialogue, weights)
    for _ in range(count):
        dialogue.answer(person.choose(dialogue.next_question()))


def test_the_stored_sample_opens_and_goes_on_to_the_best_action():
    dialogue = Elicitation.load(STORED)
    assert [step.kind for step in dialogue.history] == ["rank", "restrict", "answer", "answer"]
    saved = json.loads(STORED.read_text())["steps"][-1]
    assert dialogue.weights.to_dict() == pytest.approx(saved["weights"])
    assert dialogue.history[-1].max_regret == saved["max_regret"]
    assert play(dialogue, [10, 1.5, 0.6], outcomes(dialogue.space.data)) < 1e-12


def test_version_2_keeps_the_loss_and_asks_again_for_code(tmp_path):
    sample = STORED.with_name("dialogue-2.json")
    dialogue, again = Elicitation.load(sample), Elicitation.load(STORED, C=10, loss="huber")
    assert dialogue.raw_weights.tolist() == pytest.approx(again.raw_weights.tolist())
    hinge = Elicitation.load(sample, loss="hinge")
    assert hinge.raw_weights.tolist() != pytest.approx(dialogue.raw_weights.tolist())

    def doubled(differences, *, cone=None, norm=2):
        return hard_margin(differences / 2, cone=cone, norm=norm)

    own = Elicitation.load(STORED, formulation=doubled)
    assert own.raw_weights.tolist() == pytest.approx(2 * Elicitation.load(STORED).raw_weights)
    own.save(tmp_path / "own.json")
    with pytest.raises(InputError, match="give it again with formulation="):
        Elicitation.load(tmp_path / "own.json")


def test_every_answer_is_saved_and_a_resumed_dialogue_is_the_same(tmp_path):
    knapsack, path, weights = random_knapsack(0, 4), tmp_path / "d.json", [1, 2.3, 0.7, 1.9]
    settings = {"minimize": "f3", "norm": 3, "scale": "none", "restrictions": ["f2 >= f1"]}
    dialogue = Elicitation(knapsack, 0.001, autosave=path, **settings)
    answer(dialogue, weights, 3)
    for resumed in (Elicitation.load(path), Elicitation.load(path, knapsack)):
        assert list(map(str, resumed.history)) == list(map(str, dialogue.history))
        assert resumed.raw_weights.tolist() == pytest.approx(
            dialogue.raw_weights.tolist(), abs=1e-6
        )
        assert resumed.tolerance == 0.001
        assert play(resumed, np.array(weights) * [1, 1, -1, 1], outcomes(knapsack)) <= 0.001
    with pytest.raises(InputError, match="would overwrite"):
        Elicitation(knapsack, autosave=path)


@pytest.mark.parametrize(
    "settings",
    [
        {"ordinal": {"size": ["S", "M", "L"]}},
        {"ordinal": {"size": ["S", "M", "L"]}, "value": Piecewise(2)},
        {
            "ordinal": {"size": ["S", "M", "L"]},
            "value": Choquet(2),
            "norm": Weighted([1, 2, 3, 1, 1, 1]),
        },
    ],
)
def test_a_table_is_given_again_and_must_be_the_same(tmp_path, settings):
    table = pd.DataFrame(
        {"a": [9, 1, 5, 6], "b": [8.5, 1, 3, 2], "size": list("MLMS")}, [7, 8, "é", "NA"]
    )
    dialogue = Elicitation(table, minimize="b", **settings)
    dialogue.prefer("é", 7)
    dialogue.save(path := tmp_path / "d.json")
    resumed = Elicitation.load(path, table, **settings)
    assert resumed.weights.tolist() == pytest.approx(dialogue.weights.tolist(), abs=1e-6)
    with pytest.raises(InputError, match="again"):
        Elicitation.load(path)
    with pytest.raises(InputError, match="changed since é was judged: its a was 5"):
        Elicitation.load(path, table.replace(5, 4), **settings)
    with pytest.raises(InputError, match="another problem"):
        Elicitation.load(path, table, **settings | {"minimize": "a"})


def test_a_pyomo_model_and_a_lost_proof_are_resumed(tmp_path):
    model = random_knapsack(2, 3).model([1, 1, 1])
    dialogue = Elicitation(model, objectives=model.profit, C=1)
    first, second = dialogue.next_question()
    dialogue.answer("first")
    dialogue.prefer(second, first)
    dialogue.save(path := tmp_path / "d.json")
    resumed = Elicitation.load(path, model, objectives=model.profit)
    assert not resumed.proved and resumed.max_regret == np.inf
    resumed.undo()
    assert resumed.max_regret < np.inf
    model.nothing = pyo.Constraint(expr=sum(model.x.values()) <= 1)
    with pytest.raises(InputError, match="breaks nothing"):
        Elicitation.load(path, model, objectives=model.profit)


def edited(tmp_path, change):
    document = json.loads(STORED.read_text())
    change(document)
    (path := tmp_path / "edited.json").write_text(json.dumps(document))
    return path


def test_a_saved_bound_proves_nothing(tmp_path):
    dialogue = Elicitation.load(edited(tmp_path, lambda d: d["steps"][-1].update(max_regret=0)))
    assert dialogue.max_regret > 0 and dialogue.next_question() is not None


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: d.update(version=3), "version 3 of the marginlab-dialogue format"),
        (lambda d: d.update(format="marginlab-model"), "marginlab-dialogue"),
        (lambda d: d.pop("steps"), "missing required field `steps`"),
        (
            lambda d: d["steps"][1].update(text="__import__('os').getcwd() >= 1"),
            "In the restriction",
        ),
        (
            lambda d: d["steps"].append(
                d["steps"][2] | {"question": d["steps"][2]["question"][::-1]}
            ),
            "step 5 cannot stand",
        ),
    ],
)
def test_newer_and_damaged_files_are_refused_by_name(tmp_path, change, message):
    with pytest.raises(InputError, match=message) as raised:
        Elicitation.load(edited(tmp_path, change))
    assert "edited.json" in str(raised.value)


def places(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node[:2]):
        yield node, key
        if isinstance(value, dict | list):
            yield from places(value)


@given(st.integers(0, 10_000), st.sampled_from([None, "x", -1, 1e308, [], {}, [[1]], True]))
def test_any_damage_gives_a_dialogue_or_a_clear_error(tmp_path, place, junk):
    def change(document):
        node, key = (found := list(places(document)))[place % len(found)]
        node[key] = junk

    try:
        dialogue = Elicitation.load(edited(tmp_path, change))
    except MarginlabError as error:
        assert str(error)
    else:
        assert dialogue.weights.sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "content", "capacity"),
    [
        ("a.in", "3 2\n10\n4 5 1.5\n6 2 7\n3 -1 2\n1\nthe front is never read\n", None),
        ("a.txt", "\ufeffMy items\r\n3\t2\r\n\r\n10 # kg\r\n4  5 1,5\r\n6 2 7\r\n3 −1 2", None),
        (
            "a.dat",
            "# N\n3\n# P\n2\n# K\n1\n# f1\n5\n2\n\n-1\n# f2\n1.5\n7\n2\n#\n4\n6\n3\n\n10\n",
            None,
        ),
        ("a.dat", "3 2 1\n5 2 -1\n1.5 7 2\n4 6 3\n10\n", None),
        ("a.csv", "item,f1,weight,f2\na,5,4,1.5\nb,2,6,7\nc,-1,3,2\ncapacity,,10,\n", None),
        (
            "a.csv",
            "Items\n\nitem;kg;f1;f2\na;4;5;1,5\n;;;\nb; 6;2;7\nc;3;-1;2\n\nCAPACITY;10;;\n",
            None,
        ),
        ("a.csv", "item,kg,f1,f2\nCapacity:,10,-,-\na,4,5,1.5\nb,6,2,7\nc,3,-1,2\n", None),
        ("a.tsv", "item\tWeight\tf1\tf2\n1\t4\t5\t1.5\n2\t6\t2\t7\n3\t3\t-1\t2\n", 10),
        ("a.csv", "item,kg,f1,f2\na,4,5,1.5\nb,6,2,7\nc,3,-1,2\ncapacity,99,,\n", {"KG": 10}),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_one_knapsack_in_every_form(tmp_path, name, content, capacity, encoding):
    (tmp_path / name).write_bytes(content.encode(encoding))
    knapsack = read_knapsack(tmp_path / name, capacity)
    assert knapsack.profits.to_numpy().tolist() == [[5, 2, -1], [1.5, 7, 2]]
    assert knapsack.weights.to_numpy().tolist() == [[4, 6, 3]]
    assert knapsack.capacity.tolist() == [10] and knapsack.profits.index.tolist() == ["f1", "f2"]


def test_a_workbook_with_two_resources(tmp_path):
    pd.read_csv(ROOT / "examples" / "projects.csv").assign(note="x").to_excel(
        tmp_path / "p.xlsx", index=False
    )
    knapsack = read_knapsack(tmp_path / "p.xlsx", ignore="Note")
    assert knapsack.capacity.to_dict() == {"cost": 2400, "staff": 34}
    assert knapsack.profits.loc["emissions saved", "Market hall"] == -40


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("3 2\n10\n4 5 1\n6 2\n3 1 2\n", "line 4 has 2 numbers"),
        ("3 2\n10\n4 5 1\n", "ends after 1 of its 3 items"),
        ("2 2\n10\n4 5 1\n6 x 7\n", "line 4: 'x' is not a number"),
        ("2 2\n10\n4 5 1\n6 2 7\n3 1 2\n", "line 5.*more items"),
        ("2\n2\n1\n5 2\n1 7\n4\n", "ends in constraint 1"),
        ("2\n2\n1\n5 2\n1 7\n4 6\n10\n3\n", "line 8: '3' is past the end"),
        ("item,kg,f1,f2\na,4,5,1\nb,6,2,7\n", "no capacity"),
        ("item,kg,f1,f2\na,4,,1\nb,6,2,7\ncapacity,5,,\n", "item 'a' has no 'f1'"),
        ("item,kg,f1,f2\na,4,red,1\nb,6,blue,7\ncapacity,5,,\n", "'f1' holds words"),
    ],
)
def test_faults_name_their_place(tmp_path, content, message):
    (tmp_path / "k.txt").write_text(content)
    with pytest.raises(InputError, match=rf"k\.txt.*{message}"):
        read_knapsack(tmp_path / "k.txt")


def test_a_huge_count_is_refused_before_anything_is_read(tmp_path):
    (tmp_path / "k.in").write_text("999999999999 3\n10\n")
    with pytest.raises(LimitError, match="100,000"):
        read_knapsack(tmp_path / "k.in")


@given(
    st.lists(
        st.sampled_from(
            ["1", "2", "0", "\n", "\n", " ", ",", "#", "-", "x", "1e999", "²", "capacity"]
        ),
        max_size=30,
    )
)
def test_any_text_gives_a_knapsack_or_a_clear_error(tmp_path, parts):
    for start in ("", "1 2\n", "1\n1\n1\n"):
        (tmp_path / "k.txt").write_text(start + "".join(parts), encoding="utf-8")
        try:
            assert np.isfinite(read_knapsack(tmp_path / "k.txt").profits).all(axis=None)
        except MarginlabError as error:
            assert "k.txt" in str(error)
