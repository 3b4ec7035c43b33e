"""Example 3.1 of Carrizosa (2006): the paper's dialogue about a knapsack, replayed."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from marginlab.elicitation import Action, Elicitation, SimulatedDecisionMaker
from marginlab.multiobjective import Knapsack

from . import Section

PROFITS = np.array(
    [
        [7, 6, 1, 9, 8, 2, 7, 7, 10, 4],
        [2, 1, -2, 3, 4, -8, 2, 6, 9, -6],
        [10, 2, 4, 9, 1, 5, 3, 6, 3, 9],
        [-1, 4, -15, 4, 1, 1, -6, 7, -7, -1],
    ]
)
WEIGHTS, CAPACITY = [7, 1, 6, 4, 7, 3, 6, 6, 10, 4], 30
HIDDEN = np.array([0.1, 0.3, 0.2, 0.4])

Y1, Y2, Y3, Y4, Y5 = "0101011110", "0101100110", "1011010101", "0101110100", "1101000110"
PRINTED_OPTIMA = [41, 23, 43, 17]
PRINTED_STEPS = [
    ((0, 0.1209, 0, 0.1319), Y2),
    ((0, 0.1994, 0.2101, 0.2462), "1101100101"),
    ((0, 0.2162, 0.2162, 0.2568), "1101100101"),
    ((0.0286, 0.2571, 0.2571, 0.3857), "1101100101"),
]


def reproduce(**_: object) -> list[Section]:
    knapsack = Knapsack(PROFITS, WEIGHTS, CAPACITY)
    every = np.array(list(product((0, 1), repeat=len(WEIGHTS))))
    feasible = every[every @ WEIGHTS <= CAPACITY]
    dialogue = Elicitation(knapsack, scale="none")
    return [_optima(dialogue, feasible), _steps(dialogue, feasible), _guided(knapsack, feasible)]


def _optima(dialogue: Elicitation, feasible: np.ndarray) -> Section:
    ours = [float(action.objectives.iloc[k]) for k, action in enumerate(dialogue.space.optima)]
    values = feasible @ PROFITS.T
    counts = (values == values.max(axis=0)).sum(axis=0).tolist()
    rows = list(
        zip(dialogue.ranges.index, (Y1, Y2, Y3, Y4), PRINTED_OPTIMA, ours, counts, strict=True)
    )
    note = (
        f"Not said in the paper: f1 has {counts[0]} optima among the {len(feasible)} feasible "
        "points, and its y1 is one of them. So the replay starts from the printed y1."
    )
    header = ("objective", "the paper's x", "paper", "ours", "optima")
    return Section(
        "Carrizosa, Table 5: single-objective optima", header, rows, [note], ours == PRINTED_OPTIMA
    )


def _replay(dialogue: Elicitation) -> Iterator[str]:
    dialogue.rank([Y2, Y4, Y1, Y3])
    yield "y2 > y4 > y1 > y3"
    dialogue.prefer(Y5, dialogue.proposal)
    yield f"{Y5} > y2"
    for text in ("f2 >= f3", "f4 >= 1.5 f3"):
        dialogue.restrict(text)
        yield text


def _steps(dialogue: Elicitation, feasible: np.ndarray) -> Section:
    rows, agrees = [], True
    for said, (printed, action) in zip(_replay(dialogue), PRINTED_STEPS, strict=True):
        ours, proposal = dialogue.raw_weights.to_numpy(), _digits(dialogue.proposal)
        rows.append((said, "paper", *(f"{w:.4f}" for w in printed), action))
        rows.append(("", "ours", *(f"{w:.4f}" for w in ours), proposal))
        agrees &= bool(np.abs(ours - printed).max() < 5e-5) and proposal == action
    values = feasible @ (HIDDEN @ PROFITS)
    tied = " and ".join("".join(map(str, x)) for x in feasible[values > values.max() - 1e-9])
    notes = [
        f"Not said in the paper: under its hidden weights, {tied} tie at {values.max():.4g}.",
        "The paper stops when the proposal has stopped changing, which proves nothing: under the "
        f"weights that fit its statements, our bound on the regret is {dialogue.max_regret:.3f}.",
    ]
    header = ("added", "", "ω1", "ω2", "ω3", "ω4", "best x")
    return Section("Carrizosa, Example 3.1: weights and actions", header, rows, notes, agrees)


def _guided(knapsack: Knapsack, feasible: np.ndarray) -> Section:
    dialogue = SimulatedDecisionMaker(
        Elicitation(knapsack, mistakes=0, scale="none"), HIDDEN
    ).play()
    rows = []
    for step in dialogue.history:
        assert step.question is not None
        first, second = map(_digits, step.question)
        rows.append((first, second, step.answer, _digits(step.best), step.max_regret))
    note = (
        f"A simulated decision maker answers by the paper's hidden weights. The result is worth "
        f"{HIDDEN @ dialogue.best.objectives:.4g}; the best of all feasible points is worth "
        f"{(feasible @ (HIDDEN @ PROFITS)).max():.4g}."
    )
    header = ("this", "or that", "answer", "recommended", "regret bound")
    return Section("Beyond the paper: Example 3.1 with guided questions", header, rows, [note])


def _digits(action: Action) -> str:
    assert action.decision is not None
    return "".join(map(str, action.decision))
