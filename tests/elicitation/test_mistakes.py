"""Dialogues with a simulated decision maker who slips."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog

import marginlab as ml
from elicitation.oracles import outcomes, random_knapsack, scores
from marginlab import elicitation
from marginlab.elicitation import Question, Step
from marginlab.preferences import display
from marginlab.solving.adapters import highs

STORED = Path(__file__).parents[1] / "stored"
OTHER = {"first": "second", "second": "first"}
WORTH = np.array([1, 2.2, 1.5])


def sphere(rows, columns, seed=0):
    """Every row is best under some weights."""
    points = np.abs(np.random.default_rng(seed).normal(size=(rows, columns)))
    return pd.DataFrame(points / np.linalg.norm(points, axis=1)[:, None]).add_prefix("c")


def lead(question, worth=WORTH):
    return worth @ (scores(question.first) - scores(question.second))


def play(dialogue, worth=WORTH, slips=()):
    while question := dialogue.next_question():
        answer = "first" if lead(question, worth) > 0 else "second"
        dialogue.answer(OTHER[answer] if len(dialogue.history) + 1 in slips else answer)
    return dialogue


def regret(dialogue, points, worth=WORTH):
    return ((points @ worth).max() - worth @ scores(dialogue.best)) / (worth @ dialogue.ranges)


def rows(steps):
    return [scores(s.statements[0].second) - scores(s.statements[0].first) for s in steps]


def say(dialogue, first, second, answer="first"):
    question = Question(dialogue.action(first), dialogue.action(second))
    dialogue.record(Step.answering(question, answer))


def test_a_slip_that_spoils_a_trusting_dialogue_is_found_and_named():
    knapsack = random_knapsack(0, 3)
    points = outcomes(knapsack)
    trusting = play(ml.Elicitation(knapsack, 0.01, mistakes=0), slips=[2])
    assert trusting.proved and regret(trusting, points) > 0.01
    assert "every answer is right" in trusting.assumption and not trusting.doubtful

    dialogue = play(ml.Elicitation(knapsack, 0.01), slips=[2])
    assert dialogue.proved and dialogue.confidence >= 0.975 and regret(dialogue, points) <= 0.01
    slip, others = dialogue.history[1], [dialogue.history[0], *dialogue.history[2:]]
    assert dialogue.doubtful == [slip]
    assert slip.question[::-1] in [step.question for step in others]
    # The bound holds for all weights that fit the other answers, and none fit them all.
    D, ranges = rows(others), [dialogue.ranges]
    rivals = points[points @ WORTH > 0.9 * (points @ WORTH).max()] - scores(dialogue.best)
    worst = max(-linprog(-d, D, np.zeros(len(D)), ranges, [1]).fun for d in rivals)
    assert worst <= dialogue.max_regret + 1e-9
    D = rows(dialogue.history)
    assert linprog(np.zeros(3), D, -np.ones(len(D))).status == 2
    text = display.text_of(elicitation.result_sections(dialogue))
    assert f"step 2 ({slip})" in text and dialogue.assumption in text and "Confidence: 9" in text


def test_right_answers_are_never_set_aside():
    for seed, worth in enumerate(np.random.default_rng(0).dirichlet([0.3] * 4, 4)):
        dialogue = play(ml.Elicitation(table := sphere(60, 4, seed), 0.01), worth)
        assert dialogue.proved and not dialogue.doubtful
        assert regret(dialogue, table.to_numpy(), worth) <= dialogue.max_regret + 1e-9


def test_confidence_is_the_posterior_that_importance_sampling_gives():
    table = sphere(25, 3)
    dialogue = ml.Elicitation(table, 0.01, restrictions=["c0 <= 2 c1"], scale="none")
    for number in range(4):
        answer = "first" if lead(dialogue.next_question()) > 0 else "second"
        dialogue.answer(OTHER[answer] if number == 2 else answer)
    shares = np.random.default_rng(0).dirichlet(np.ones(3), 100_000)
    W = shares / dialogue.ranges.to_numpy()
    prior = (W[:, 0] <= 2 * W[:, 1]) * ((shares + 0.01) ** -0.4).prod(axis=1)
    chances = 0.5 - 0.4 * np.clip(rows(dialogue.history) @ W.T / 0.01, -1, 1)
    posterior = prior * chances.prod(axis=0)
    values = table.to_numpy() @ W.T
    chances = (values.max(axis=0) - values <= 0.01) @ posterior / posterior.sum()
    assert 0.2 < chances.max() < 0.95
    assert dialogue.confidence == pytest.approx(chances[dialogue.best.name], abs=0.04)
    assert chances[dialogue.best.name] > chances.max() - 0.05


def test_most_dialogues_with_slips_end_within_the_tolerance():
    table, hits = sphere(40, 3), {0: 0, 0.1: 0}
    for seed, worth in enumerate(np.random.default_rng(1).dirichlet(np.ones(3), 20)):
        for mistakes in hits:
            dialogue = ml.Elicitation(table, 0.01, mistakes, seed=seed)
            ml.SimulatedDecisionMaker(dialogue, worth, mistakes=0.1, seed=seed).play()
            hits[mistakes] += regret(dialogue, table.to_numpy(), worth) <= 0.01
    assert hits[0.1] >= 18 > hits[0]


@pytest.mark.parametrize("habit", ["first", "coin"])
def test_someone_whose_answers_fit_no_weights_is_told_so(habit, tmp_path):
    told = 0
    for seed in range(4):
        dialogue, random = (
            ml.Elicitation(sphere(60, 4), 0.01, seed=seed),
            np.random.default_rng(seed),
        )
        while dialogue.next_question():
            dialogue.answer(habit if habit == "first" else random.choice(["first", "second"]))
        if not dialogue.fits:
            told, last = told + 1, dialogue
    assert told >= 3 and not last.proved
    assert "more than slips can explain" in elicitation.doubt_sentence(last)
    ml.write_report(last, tmp_path / "page.html")
    assert "no weights fit the answers" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_preference_that_no_weights_fit_is_not_set_aside_as_a_slip(tmp_path):
    table = pd.DataFrame({"a": [1, 0, 0.4], "b": [0, 1, 0.4]}, list("xyz"))
    dialogue = ml.Elicitation(table, autosave=tmp_path / "d.json")
    for other in "xy":  # no weighted sum puts z above both
        say(dialogue, "z", other)
    while question := dialogue.next_question():
        dialogue.answer(
            "first" if scores(question[0]).min() > scores(question[1]).min() else "second"
        )
    for ended in (dialogue, ml.Elicitation.load(tmp_path / "d.json", table)):
        result = ended.to_dict()
        assert ended.next_question() is None and result["questions"] <= 10
        assert not result["fits"] and not result["proved"]
        assert result["confidence"] is None and result["max_regret"] is None
    ml.write_report(dialogue, tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    for text in (page, display.text_of(elicitation.result_sections(dialogue))):
        assert "more than slips can explain" in " ".join(text.split())
        assert "The proof" not in text and "soft margin" not in text
    for step in dialogue.doubtful:
        dialogue.correct(step, OTHER[step.answer])
    assert dialogue.fits and dialogue.max_regret < 1


@pytest.mark.parametrize("value", [None, ml.Choquet()])
def test_only_under_a_weighted_sum_is_a_loss_a_share_of_every_range(value, tmp_path):
    ml.write_report(ml.Elicitation(sphere(5, 2), value=value), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert ("1% of its range on every objective" in page) == (value is None)


@pytest.mark.parametrize("seed", range(4))
def test_no_proof_goes_against_what_a_consistent_decision_maker_says(seed):
    dialogue = ml.Elicitation(sphere(60, 4, seed), 0.01, seed=seed)
    while question := dialogue.next_question():
        first, second = (scores(action).min() for action in question)
        dialogue.answer("first" if first > second else "second")
    D = rows(dialogue.history)
    some_weights_fit = linprog(np.zeros(4), D, -np.ones(len(D))).status == 0
    assert dialogue.proved == dialogue.fits == some_weights_fit


def test_answers_that_split_almost_evenly_on_two_actions_prove_nothing():
    dialogue = ml.Elicitation(pd.DataFrame(np.eye(2)))
    for answer in ["first", "second"] * 4 + ["first"] * 2:
        say(dialogue, 0, 1, answer)
    assert not dialogue.proved and dialogue.next_question()


def test_the_same_slip_twice_is_still_a_slip():
    dialogue = play(ml.Elicitation(sphere(60, 3), 0.01))
    pair = max((step.question for step in dialogue.history), key=lambda q: abs(lead(q)))
    dialogue.undo(next(step for step in dialogue.history if step.question == pair))
    for _ in range(2):
        say(dialogue, *pair, "second" if lead(pair) > 0 else "first")
    assert play(dialogue).proved and regret(dialogue, sphere(60, 3).to_numpy()) <= 0.01


def test_the_first_confidence_allows_for_actions_that_are_not_known_yet():
    shares, excess = np.random.default_rng(0).dirichlet(np.ones(5), 2000), []
    prior = ((shares + 0.01) ** -0.4).prod(axis=1)
    for seed in range(3):
        dialogue = ml.Elicitation(knapsack := random_knapsack(seed, 5), 0.01)
        dialogue.next_question()
        W = shares / dialogue.ranges.to_numpy()
        within = (outcomes(knapsack) @ W.T).max(axis=0) - W @ scores(dialogue.best) <= 0.01
        excess.append(dialogue.confidence - np.average(within, weights=prior))
    assert np.mean(excess) < 0.04


@pytest.mark.parametrize("tolerance", [0, 0.01])
def test_ties_end_the_dialogue(tolerance):
    pair = ml.Elicitation(pd.DataFrame(np.eye(2)), tolerance)
    bored = ml.Elicitation(sphere(30, 3), tolerance)
    for dialogue, most in ((pair, 3), (bored, 25)):
        while dialogue.next_question():
            dialogue.answer("indifferent")
        assert len(dialogue.history) <= most
    assert pair.proved


def test_an_own_statement_outweighs_an_answer():
    dialogue = ml.Elicitation(sphere(10, 3))
    first, second = dialogue.next_question()
    dialogue.answer("first")
    dialogue.prefer(second, first)
    assert dialogue.doubtful == dialogue.history[:1]
    assert dialogue.unit_weights @ (second.objectives - first.objectives) > 0
    with pytest.raises(ml.Contradiction) as raised:
        dialogue.prefer(first, second)
    assert raised.value.earlier == dialogue.history[1:]


@pytest.mark.parametrize("mistakes", [0, 0.1])
def test_an_earlier_answer_is_corrected_in_place(mistakes, tmp_path):
    table = pd.DataFrame({"a": [1, 0, 0.8], "b": [0, 1, 0.6]}, list("xyz"))
    dialogue = ml.Elicitation(table, mistakes=mistakes, autosave=tmp_path / "d.json")
    say(dialogue, "x", "y")
    say(dialogue, "z", "x")
    assert dialogue.weight_ranges.loc["a"].tolist() == pytest.approx([0.5, 0.75])
    dialogue.correct(2, "second")
    assert dialogue.weight_ranges.loc["a"].tolist() == pytest.approx([0.75, 1])
    if mistakes:
        dialogue.correct(1, "second")
        assert len(dialogue.doubtful) == 1
    else:
        with pytest.raises(ml.Contradiction, match=r"y > x  \(step 1\)"):
            dialogue.correct(1, "second")
    saved = ml.Elicitation.load(tmp_path / "d.json", table).history
    assert list(map(str, saved)) == ["y > x" if mistakes else "x > y", "x > z"]


def test_a_saved_dialogue_keeps_its_doubts_and_older_ones_trust_every_answer(tmp_path):
    dialogue = ml.Elicitation.load(STORED / "dialogue-3.json")
    assert dialogue.mistakes == 0.1 and [step.number for step in dialogue.doubtful] == [5]
    ml.SimulatedDecisionMaker(dialogue, [10, 1.5, 0.6]).play().save(tmp_path / "d.json")
    document, again = (
        json.loads((tmp_path / "d.json").read_text()),
        ml.Elicitation.load(tmp_path / "d.json"),
    )
    assert document["doubtful"] == [5] and "10% of answers" in document["assumption"]
    assert again.proved and again.next_question() is None and again.best.name == dialogue.best.name
    assert again.confidence == pytest.approx(document["steps"][-1]["confidence"], abs=0.01)

    assert ml.Elicitation.load(STORED / "dialogue-1.json").mistakes == 0
    assert ml.Elicitation.load(STORED / "dialogue-2.json", mistakes=0.2).mistakes == 0.2


def test_a_call_that_runs_out_of_time_loses_no_solve(monkeypatch):
    knapsack, honest = random_knapsack(1, 3), highs.solve
    dialogue = ml.Elicitation(knapsack, 0.02)

    def two_solves(program, settings):
        if program.integer.any() and next(solves) >= 2:
            raise ml.NotOptimal("time limit")
        return honest(program, settings)

    monkeypatch.setattr(highs, "solve", two_solves)
    for _ in range(150):
        solves = count()
        with suppress(ml.NotOptimal):
            if play(dialogue, WORTH):
                break
    assert dialogue.proved and regret(dialogue, outcomes(knapsack)) <= 0.02


@pytest.mark.parametrize("mistakes", [0.5, -0.1, 10, "few", True, np.nan])
def test_a_share_of_mistakes_is_below_a_half(mistakes):
    with pytest.raises(ml.InputError, match="mistakes is a share"):
        ml.Elicitation(sphere(3, 2), mistakes=mistakes)


def test_under_a_capacity_the_confidence_is_that_of_rejection_sampling():
    table = sphere(12, 2)
    dialogue = ml.Elicitation(table, 0.01, value=ml.Choquet())
    for _ in range(2):
        dialogue.answer("first")
    # On two criteria a capacity is any pair of values for the single ones.
    mu = np.random.default_rng(0).random((50_000, 2))
    u = ((table - table.min()) / (table.max() - table.min())).to_numpy()
    values = u.min(axis=1)[:, None] + np.maximum(u - u[:, ::-1], 0) @ mu.T
    shapley = (1 + mu - mu[:, ::-1]) / 2
    posterior = ((shapley + 0.01) ** -0.4).prod(axis=1)
    for first, second in (step.question for step in dialogue.history):
        posterior *= 0.5 + 0.4 * np.clip((values[first.name] - values[second.name]) / 0.01, -1, 1)
    within = values.max(axis=0) - values[dialogue.best.name] <= 0.01
    assert dialogue.confidence == pytest.approx(np.average(within, weights=posterior), abs=0.04)
