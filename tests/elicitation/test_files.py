"""Saved dialogues."""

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
from marginlab.errors import InputError, MarginlabError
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
    assert play(dialogue, [10, 1.5, 0.6], outcomes(dialogue.space.knapsack)) < 1e-12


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
    dialogue = Elicitation(model, objectives=model.profit, C=1, mistakes=0)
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
        (lambda d: d.update(version=4), "version 4 of the marginlab-dialogue format"),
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
