"""Guided elicitation with simulated decision makers: who slip, and beside a rival where none do.

Those who slip are judged by the true optimum, from a dynamic program written here. They reverse one
answer in ten; or they err in close calls, with the chance 1 / (1 + exp(difference / 1%)). Their
weights are uniform on the simplex; or lopsided, from a Dirichlet distribution with parameter 0.3.

The rival is the current solution strategy. It asks about the minimax-regret action and its worst
adversary, among the optima found so far. It gets all that we have below the choice of question: the
same HiGHS options and variable fixing, the same incremental vertices, and each vertex's result kept
while the vertex survives. It runs twice. "Every vertex" solves each new vertex that convexity does
not settle. "Sparing" also borrows our LP upper bounds, and solves a vertex only if it could be the
worst; so it knows fewer optima, which happens to make its questions better too.

    python benchmarks/elicitation.py [mistakes | rival | small | wait | many] [decision makers each]
"""

import statistics
import sys
import time
from itertools import count, islice, pairwise, product

import numpy as np
from scipy.special import expit

from harness import DATA, report
from marginlab.elicitation import Elicitation, SimulatedDecisionMaker
from marginlab.elicitation.actions.space import NOISE, Question
from marginlab.elicitation.regret.double_description import Vertices
from marginlab.elicitation.regret.questions import least_regret
from marginlab.multiobjective import Knapsack, read_knapsack

INSTANCES = ["random_3D_100_1.in", "random_4D_50_1.in", "random_5D_40_1.in", "random_6D_30_1.in"]
TOLERANCE, SIZES = 0.01, [(3, 50), (4, 40), (5, 40), (6, 30)]
#: The chance of a wrong answer, by the difference in value.
SLIPS = {
    "10% reversed": lambda difference: 0.1,
    "close calls": lambda difference: expit(-difference / 0.01),
    "no slips": lambda difference: 0.0,
}
#: The slips, the Dirichlet parameter, and the share of the decision makers for each size.
CONDITIONS = [
    ("10% reversed", 1, (1, 1, 2, 1)),
    ("close calls", 1, (1, 1, 2, 1)),
    ("10% reversed", 0.3, (0.5, 0.5, 1, 0.5)),
    ("close calls", 0.3, (0.5, 0.5, 1, 0.5)),
    ("no slips", 1, (0, 0, 1, 0)),
]


def generated(objectives, items, seed):
    random = np.random.default_rng(seed)
    weights = random.integers(1, 301, items)
    return Knapsack(random.integers(1, 301, (objectives, items)), weights, weights.sum() // 2)


def best_value(knapsack, weights):
    sizes, capacity = knapsack.weights.to_numpy(int)[0], int(knapsack.capacity.iloc[0])
    best = np.zeros(capacity + 1)
    for size, value in zip(sizes, weights @ knapsack.profits.to_numpy(), strict=True):
        best[size:] = np.maximum(best[size:], best[:-size] + value)
    return best[-1]


def slipping(knapsack, shares, slips, seed):
    """One dialogue: the confidence after each answer, and whether the recommendation was good."""
    dialogue, random = Elicitation(knapsack, TOLERANCE, seed=seed), np.random.default_rng(seed)
    weights = shares / dialogue.ranges.to_numpy()
    enough, states, wrong = best_value(knapsack, weights) - TOLERANCE - NOISE, [], 0
    while True:
        question = dialogue.next_question()
        states.append((dialogue.confidence or 0, dialogue.best.objectives @ weights >= enough))
        if question is None:
            return states, wrong, dialogue.proved
        lead = (question.first.objectives - question.second.objectives) @ weights
        slip = random.random() < SLIPS[slips](abs(lead))
        dialogue.answer("first" if (lead > 0) != slip else "second")
        wrong += slip


def with_mistakes(people):
    """Each dialogue has a knapsack of its own."""
    seeds, everything = count(10_000), []
    for slips, parameter, shares_of_people in CONDITIONS:
        name, runs = f"{slips}, {'uniform' if parameter == 1 else 'lopsided'} weights", []
        for size, share in zip(SIZES, shares_of_people, strict=True):
            for seed in islice(seeds, round(share * people)):
                shares = np.random.default_rng([seed, 1]).dirichlet([parameter] * size[0])
                runs.append(slipping(generated(*size, seed), shares, slips, seed + 10**6))
            if share:
                counts = [len(states) - 1 for states, _, _ in runs[-round(share * people) :]]
                mean, error = np.mean(counts), np.std(counts) / len(counts) ** 0.5
                most = (18 if slips == "no slips" else 24) if size == (5, 40) else None
                work = f"questions, {size[0]} objectives and {size[1]} items, {name}"
                measured = f"{mean:.1f} ± {error:.1f}, at most {max(counts)}"
                report(work, measured, f"≤ {most}" if most else "", most and bool(mean <= most))
        stated, within = np.mean([states[-1] for states, _, _ in runs], axis=0)
        wrong = sum(run[1] for run in runs) / sum(len(run[0]) - 1 for run in runs)
        measured = (
            f"{within:.1%} of {len(runs)}; stated {stated:.1%}; {wrong:.1%} of answers wrong; "
            f"{sum(not run[2] for run in runs)} not proved"
        )
        report(f"within the tolerance, {name}", measured, "≥ 95%", bool(within >= 0.95))
        everything += runs if slips != "no slips" else []

    stated, within = np.mean([states[-1] for states, _, _ in everything], axis=0)
    noise = 2 * (stated * (1 - stated) / len(everything)) ** 0.5
    measured = f"stated {stated:.1%}, measured {within:.1%} of {len(everything)}"
    report("final confidence", measured, f"within {noise:.1%}", bool(stated <= within + noise))
    stated, within = np.array([state for run in everything for state in run[0]]).T
    for low, high in pairwise([0, 0.25, 0.5, 0.75, 0.9, 1]):
        if (among := (low < stated) & (stated <= high)).any():
            measured = f"stated {stated[among].mean():.1%}, measured {within[among].mean():.1%}"
            report(f"confidence on the way, from {low:.0%} to {high:.0%}", measured)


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


def on_public_knapsacks(people):
    if (DATA / "knapsack").is_dir():
        knapsacks = [read_knapsack(DATA / "knapsack" / name) for name in INSTANCES]
    else:
        knapsacks = [generated(*size, 1) for size in [(3, 100), (4, 50), (5, 40), (6, 30)]]
    against_the_rival(knapsacks, people)


def on_small_knapsacks(people):
    sizes = product((3, 4, 5), (15, 20, 25, 30, 35))
    against_the_rival([generated(*size, seed) for seed, size in enumerate(sizes, 20_000)], people)


def against_the_rival(knapsacks, people):
    strategies = {
        "ours": guided,
        "every vertex": lambda *task: current_solution(*task, spare=False),
        "sparing": lambda *task: current_solution(*task, spare=True),
    }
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


def waits(knapsack, weights, tolerance, mistakes, most=1000):
    """The seconds before each question and before the result; and the dialogue."""
    start, seconds = time.perf_counter(), []
    dialogue = Elicitation(knapsack, tolerance, mistakes)
    person = SimulatedDecisionMaker(dialogue, weights, mistakes)
    while len(seconds) <= most:
        question = dialogue.next_question()
        _ = dialogue.weights, dialogue.max_regret  # as the terminal shows them
        seconds.append(time.perf_counter() - start)
        assert mistakes or dialogue.max_regret >= person.regret(dialogue.best) - NOISE
        start = time.perf_counter()
        if question is None:
            break
        dialogue.answer(person.choose(question))
    return seconds, dialogue


def median_wait(people):
    random = np.random.default_rng(5)
    for (objectives, items), mistakes in product([*SIZES, (5, 100)], (0.1, 0)):
        seconds = []
        for seed in range(30_000, 30_000 + people):
            weights = random.dirichlet(np.ones(objectives))
            seconds += waits(generated(objectives, items, seed), weights, TOLERANCE, mistakes)[0]
        median = statistics.median(seconds)
        work = f"wait for a question, {objectives} objectives and {items} items, {mistakes=}"
        measured = f"median {median:.2f} s, longest {max(seconds):.2f} s"
        report(work, measured, "median < 0.3 s", median < 0.3)


def many_objectives(people):
    random = np.random.default_rng(10)
    for items, mistakes in product((30, 100), (0.1, 0)):
        tasks = [
            (generated(10, items, seed), random.dirichlet(np.ones(10))) for seed in range(people)
        ]
        runs = [waits(*task, 0.05, mistakes, most=100) for task in tasks]
        seconds = [wait for run, _ in runs for wait in run]
        counts = [len(dialogue.history) for _, dialogue in runs]
        report(
            f"a bound of 0.05, 10 objectives and {items} items, {mistakes=}",
            f"{min(counts)} to {max(counts)} questions; median wait "
            f"{statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s",
            "≤ 100 questions, each in seconds",
            all(d.proved for _, d in runs) and max(counts) <= 100 and max(seconds) < 10,
        )


def main():
    parts = {
        "mistakes": (with_mistakes, 30),
        "rival": (on_public_knapsacks, 6),
        "small": (on_small_knapsacks, 4),
        "wait": (median_wait, 3),
        "many": (many_objectives, 2),
    }
    for name in sys.argv[1:2] or parts:
        run, people = parts[name]
        run(int(sys.argv[2]) if len(sys.argv) > 2 else people)


if __name__ == "__main__":
    main()
