"""The paper's way of working, and statements that conflict."""

import math

import numpy as np
import pandas as pd
import pytest

from elicitation.oracles import is_dominated, max_regret, outcomes, play, random_knapsack, scores
from marginlab.cli.reproduce import knapsack as paper
from marginlab.elicitation import Contradiction, Elicitation, SimulatedDecisionMaker
from marginlab.errors import InputError
from marginlab.multiobjective import Knapsack
from marginlab.preferences import InconsistentPreferences
from marginlab.solving import SOLVERS, solve
from marginlab_models import Weighted, hard_margin, interval_margin, soft_margin

EXAMPLE = Knapsack(paper.PROFITS, paper.WEIGHTS, paper.CAPACITY)
ORDER = [paper.Y2, paper.Y4, paper.Y1, paper.Y3]


def ranked(**settings):
    dialogue = Elicitation(EXAMPLE, scale="none", **settings)
    dialogue.rank(ORDER)
    return dialogue


def omega(model):
    solve(model).require_optimal()
    return [w.value for w in model.w.values()]


def totals(digits, profits=paper.PROFITS):
    return np.array([list(map(int, x)) for x in digits]) @ profits.T


@pytest.mark.parametrize("solver", [None, "glpk", "scip"])
def test_example_3_1(solver):
    if solver and not SOLVERS[solver].version:
        pytest.skip(f"{solver} is not installed")
    dialogue = ranked(solver=solver, weights_solver=solver and "clarabel")
    seen = [(dialogue.raw_weights, dialogue.best)]
    dialogue.prefer([1, 1, 0, 1, 0, 0, 0, 1, 1, 0], dialogue.best)
    for text in (None, "f2 >= f3", "f4 >= 1.5 f3"):
        if text:
            dialogue.restrict(text)
        seen.append((dialogue.raw_weights, dialogue.best))
    expected = [
        [0, 0.120879, 0, 0.131868],
        [0, 0.199387, 0.210123, 0.246166],
        [0, 0.216216, 0.216216, 0.256757],
        [0.028571, 0.257143, 0.257143, 0.385714],
    ]
    assert np.array([w for w, _ in seen]) == pytest.approx(np.array(expected), abs=1e-6)
    assert ["".join(map(str, a.decision)) for _, a in seen] == [paper.Y2, *["1101100101"] * 3]
    # Guided questions can take over from there.
    assert play(dialogue, paper.HIDDEN, outcomes(EXAMPLE)) < 1e-12


def test_reproduce_agrees_and_would_notice_a_difference(monkeypatch):
    assert [section.agrees for section in paper.reproduce()] == [True, True, None]
    monkeypatch.setattr(paper, "PROFITS", paper.PROFITS * 2)
    assert [section.agrees for section in paper.reproduce()] == [False, False, None]


@pytest.mark.parametrize("norm", [1, 3, math.inf, Weighted([1, 5, 1, 2])])
def test_any_norm(norm):
    expected = omega(hard_margin(-np.diff(totals(ORDER), axis=0), norm=norm))
    assert ranked(norm=norm).raw_weights.tolist() == pytest.approx(expected, abs=1e-5)


def test_the_soft_margin():
    expected = omega(soft_margin(-np.diff(totals(ORDER), axis=0), C=0.01, p=2))
    assert ranked(C=0.01, p=2).raw_weights.tolist() == pytest.approx(expected, abs=1e-6)


def test_interval_profits_give_4_2_and_questions_about_midpoints():
    upper = paper.PROFITS + np.array([[0.4], [0.05], [0.2], [0.02]])
    dialogue = ranked(upper=upper)
    model = interval_margin(totals(ORDER), totals(ORDER, upper), [(0, 1), (1, 2), (2, 3)])
    assert dialogue.raw_weights.tolist() == pytest.approx(omega(model), abs=1e-6)
    middle = Knapsack((paper.PROFITS + upper) / 2, paper.WEIGHTS, paper.CAPACITY)
    assert play(Elicitation(EXAMPLE, upper=upper), paper.HIDDEN, outcomes(middle)) < 1e-12
    with pytest.raises(InputError, match="item 0 on f1 is reversed"):
        Elicitation(EXAMPLE, upper=paper.PROFITS - 1)


def test_the_proposal_has_a_true_bound():
    points = outcomes(EXAMPLE)
    dialogue, front = ranked(), points[[not is_dominated(point, points) for point in points]]
    assert 1 <= dialogue.max_regret / max_regret(dialogue, front) + 1e-9 <= 1.6


@pytest.mark.parametrize("table", [False, True])
def test_a_weight_of_zero_never_brings_a_dominated_action(table):
    profits = pd.DataFrame([[5, 5, 5, 5, 1], [1, 2, 3, 2, 9], [1, 2, 2, 0, 9]], ["a", "b", "c"])
    source = profits.T if table else Knapsack(profits, [1] * 5, 1)
    dialogue = Elicitation(source, restrictions=["b = 0", "c = 0"])
    assert scores(dialogue.proposal).tolist() == [5, 3, 2]
    assert dialogue.next_question() is None
    assert scores(dialogue.best).tolist() == [5, 3, 2]


def test_actions_are_checked():
    dialogue = Elicitation(EXAMPLE)
    assert dialogue.action({1, 3, 4, 7, 8}) is dialogue.action(paper.Y2) is dialogue.optima[1]
    for given, message in [
        ("1111111111", r"breaks capacity_row\[0\] by 24"),
        ([0.5] + [0] * 9, r"x\[0\] cannot be 0.5"),
        ([np.nan] + [0] * 9, "not feasible"),
        ("101", "all 10 values"),
        ("A99", "Unknown action"),
    ]:
        with pytest.raises(InputError, match=message):
            dialogue.prefer(given, "A1")
    with pytest.raises(InputError, match="each once"):
        dialogue.prefer("A1", "a1")
    assert not dialogue.history


def clash():
    dialogue = Elicitation(EXAMPLE)
    _, a, b, c = dialogue.optima
    dialogue.prefer(a, b)
    dialogue.restrict("f4 <= 90%")
    dialogue.prefer(b, c)
    with pytest.raises(Contradiction) as raised:
        dialogue.prefer(c, a)
    return dialogue, raised.value


def test_a_contradiction_names_the_earlier_steps_and_one_can_be_undone():
    dialogue, error = clash()
    assert [step.number for step in error.earlier] == [1, 3] and len(dialogue.history) == 3
    assert all(words in str(error) for words in ("A2 > A3  (step 1)", "undo", "loses the proof"))
    dialogue.undo(1)
    dialogue.record(error.step)
    assert list(map(str, dialogue.history)) == ["f4 <= 90%", "A3 > A4", "A4 > A2"]
    values = [
        dialogue.unit_weights @ dialogue.action(name).objectives for name in ("A3", "A4", "A2")
    ]
    assert values[0] > values[1] > values[2] and dialogue.max_regret < math.inf


def test_the_soft_margin_goes_on_without_a_proof_until_the_conflict_is_undone():
    dialogue, error = clash()
    dialogue.soften()
    dialogue.record(error.step)
    SimulatedDecisionMaker(dialogue, [3, 2, 1, 1]).play()
    assert len(dialogue.history) > 4
    assert dialogue.max_regret == math.inf and not dialogue.proved
    assert dialogue.to_dict()["max_regret"] is None
    while len(dialogue.history) > 3:
        dialogue.undo()
    assert dialogue.max_regret < math.inf


def test_preferences_that_cancel_out_leave_equal_weights():
    dialogue = Elicitation(EXAMPLE, C=1)
    dialogue.prefer(paper.Y1, paper.Y2)
    dialogue.prefer(paper.Y2, paper.Y1)
    assert dialogue.weights.tolist() == pytest.approx([0.25] * 4)


def test_restrictions_cannot_be_softened():
    dialogue = Elicitation(EXAMPLE, C=1, restrictions=["f1 >= 60%"])
    with pytest.raises(Contradiction, match=r"f1 >= 60%  \(given at the start\)") as raised:
        dialogue.restrict("f2 >= 60%")
    assert not raised.value.can_soften
    with pytest.raises(InconsistentPreferences):
        Elicitation(EXAMPLE, restrictions=["f1 >= 60%", "f2 >= 60%"])


def test_undo_asks_again_and_forgets_the_wrong_answer():
    knapsack, weights = random_knapsack(5, 3), [1, 2.2, 0.6]
    dialogue = Elicitation(knapsack)
    question, bound = dialogue.next_question(), dialogue.max_regret
    right = SimulatedDecisionMaker(dialogue, weights).choose(question)
    dialogue.answer("second" if right == "first" else "first")
    while dialogue.next_question():
        dialogue.answer("first")
    while dialogue.history:
        dialogue.undo()
    assert (dialogue.next_question(), dialogue.max_regret) == (question, bound)
    with pytest.raises(InputError, match="nothing to undo"):
        dialogue.undo()
    assert play(dialogue, weights, outcomes(knapsack)) < 1e-12
