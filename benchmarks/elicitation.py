"""Guided elicitation beside the current solution strategy, with simulated decision makers.

The rival asks about the minimax-regret action and its worst adversary, among the optima found so
far. It gets all that we have below the choice of question: the same HiGHS options and variable
fixing, the same incremental vertices, and each vertex's result kept while the vertex survives. It
runs twice. "Every vertex" solves each new vertex that convexity does not settle. "Sparing" also
borrows our LP upper bounds, and solves a vertex only if it could be the worst; so it knows fewer
optima, which happens to make its questions better too.

    python benchmarks/elicitation.py [rival | wait | many] [decision makers an instance]
"""

import statistics
import sys
import time

import numpy as np

from harness import DATA, report
from marginlab.elicitation import Elicitation, SimulatedDecisionMaker
from marginlab.elicitation.actions.space import NOISE, Question
from marginlab.elicitation.regret.double_description import Vertices
from marginlab.elicitation.regret.questions import least_regret
from marginlab.multiobjective import Knapsack, read_knapsack

INSTANCES = ["random_3D_100_1.in", "random_4D_50_1.in", "random_5D_40_1.in", "random_6D_30_1.in"]


def generated(objectives, items, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 301, items)
    return Knapsack(random.integers(1, 301, (objectives, items)), weights, weights.sum() // 2)


def guided(knapsack, weights):
    dialogue = Elicitation(knapsack, mistakes=0)
    SimulatedDecisionMaker(dialogue, weights).play()
    assert dialogue.proved
    return dialogue.best, len(dialogue.history)


def current_solution(knapsack, weights, spare):
    dialogue = Elicitation(knapsack, mistakes=0)
    space, person = dialogue.space, SimulatedDecisionMaker(dialogue, weights)
    vertices, questions = Vertices(np.eye(len(weights))), 0
    while True:
        best, regret = minimax_regret(space, vertices, spare)
        if regret <= NOISE:
            return space.undominated(best), questions
        leads = vertices.points @ (space.points - space.points[best.index]).T
        rival = space.actions[leads.max(axis=0).argmax()]
        answer = person.choose(Question(best, rival))
        row = space.points[best.index] - space.points[rival.index]
        row *= (-1 if answer == "second" else 1) / np.linalg.norm(row)
        vertices.cut(row, equality=answer == "indifferent")
        questions += 1


def minimax_regret(space, vertices, spare):
    Z, upper_bound, centre = vertices.points, vertices.upper_bound, vertices.points.mean(axis=0)
    if not spare:
        for k in np.flatnonzero(upper_bound > (Z @ space.points.T).max(axis=1) + NOISE):
            upper_bound[k] = space.optimum(Z[k])[1]
        return least_regret(space, Z, centre)
    np.minimum(upper_bound, space.upper_bounds(Z), out=upper_bound)
    pooled = 0
    while True:
        if pooled < len(space.actions):
            pooled = len(space.actions)
            best, regret = least_regret(space, Z, centre)
        gaps = upper_bound - Z @ space.points[best.index]
        k = gaps.argmax()
        if gaps[k] <= regret + NOISE:
            return best, regret
        if vertices.effort[k] == 0 and regret > NOISE:
            vertices.effort[k], upper_bound[k] = 1, min(upper_bound[k], space.relaxed(Z[k]))
            np.minimum(upper_bound, space.upper_bounds(Z), out=upper_bound)
        else:
            upper_bound[k] = space.optimum(Z[k])[1]


def against_the_rival(people):
    strategies = {
        "ours": guided,
        "every vertex": lambda *task: current_solution(*task, spare=False),
        "sparing": lambda *task: current_solution(*task, spare=True),
    }
    if (DATA / "knapsack").is_dir():
        knapsacks = [read_knapsack(DATA / "knapsack" / name) for name in INSTANCES]
    else:
        knapsacks = [generated(*size, 1) for size in [(3, 100), (4, 50), (5, 40), (6, 30)]]
    guided(generated(2, 5, 0), [1, 1])  # pays for the imports
    random, totals = np.random.default_rng(2026), np.zeros((len(strategies), 2))
    for knapsack in knapsacks:
        objectives, items = knapsack.profits.shape
        figures = np.zeros_like(totals)
        for weights in random.dirichlet(np.ones(objectives), people):
            values = []
            for row, strategy in zip(figures, strategies.values(), strict=True):
                start = time.perf_counter()
                best, questions = strategy(knapsack, weights)
                row += np.array([questions, time.perf_counter() - start]) / people
                values.append(weights @ best.objectives)
            assert np.ptp(values) < 1e-6, "the strategies disagree on the best value"
        totals += figures
        each = (
            f"{name} {q:.1f} in {s:.2f} s" for name, (q, s) in zip(strategies, figures, strict=True)
        )
        report(f"questions, {objectives} objectives and {items} items", "; ".join(each))
    for name, theirs in zip(list(strategies)[1:], totals[1:], strict=True):
        for what, ratio, target in zip(
            ("questions", "time"), totals[0] / theirs, (0.7, 0.5), strict=True
        ):
            work = f"{what} against the current solution strategy ({name})"
            report(work, f"{ratio:.2f} times", f"≤ {target}", bool(ratio <= target))


def waits(knapsack, weights, tolerance=0.0, most=1000):
    """The seconds before each question and before the result; and the dialogue."""
    start, seconds = time.perf_counter(), []
    dialogue = Elicitation(knapsack, tolerance)
    person = SimulatedDecisionMaker(dialogue, weights)
    while len(seconds) <= most:
        question, _ = dialogue.next_question(), dialogue.weights
        seconds.append(time.perf_counter() - start)
        assert dialogue.max_regret >= person.regret(dialogue.best) - NOISE
        start = time.perf_counter()
        if question is None:
            break
        dialogue.answer(person.choose(question))
    return seconds, dialogue


def median_wait(people):
    random = np.random.default_rng(5)
    tasks = [(generated(5, 100, seed), random.dirichlet(np.ones(5))) for seed in range(people)]
    seconds = [wait for task in tasks for wait in waits(*task)[0]]
    median = statistics.median(seconds)
    measured = f"median {median:.2f} s, longest {max(seconds):.2f} s"
    report("wait for a question, 5 objectives and 100 items", measured, "median < 1 s", median < 1)


def many_objectives(people):
    random = np.random.default_rng(10)
    for items in (30, 100):
        tasks = [
            (generated(10, items, seed), random.dirichlet(np.ones(10))) for seed in range(people)
        ]
        runs = [waits(*task, tolerance=0.05, most=100) for task in tasks]
        seconds = [wait for run, _ in runs for wait in run]
        counts = [len(dialogue.history) for _, dialogue in runs]
        report(
            f"a bound of 0.05, 10 objectives and {items} items",
            f"{min(counts)} to {max(counts)} questions; median wait "
            f"{statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s",
            "≤ 100 questions, each in seconds",
            all(d.proved for _, d in runs) and max(counts) <= 100 and max(seconds) < 10,
        )


def main():
    parts = {
        "rival": (against_the_rival, 10),
        "wait": (median_wait, 4),
        "many": (many_objectives, 2),
    }
    for name in sys.argv[1:2] or parts:
        run, people = parts[name]
        run(int(sys.argv[2]) if len(sys.argv) > 2 else people)


if __name__ == "__main__":
    main()
