"""Time limits, on a clock that only the work moves, and the memory that draws take."""

import time
import tracemalloc

import numpy as np
import pytest

import marginlab as ml
from analysis.oracle import simulated
from elicitation.oracles import outcomes, random_knapsack
from marginlab.analysis import implicit_hitting_set
from marginlab.analysis.compatible import acceptability, hit_and_run, polytope, sampling
from marginlab.elicitation import SimulatedDecisionMaker
from marginlab.multiobjective import feasible_set, relaxation
from marginlab.preferences.conflicts import feasibility
from marginlab.study.running.worker import hard_limit


class Clock:
    def __init__(self, monkeypatch):
        self.now, self.monkeypatch = time.monotonic(), monkeypatch
        monkeypatch.setattr(time, "monotonic", lambda: self.now)

    def charge(self, owner, name, seconds):
        """Each call of this function takes so long."""
        function = getattr(owner, name)

        def slow(*arguments, **keywords):
            result = function(*arguments, **keywords)
            self.now += seconds
            return result

        self.monkeypatch.setattr(owner, name, slow)

    def charge_solves(self, seconds, modules=(feasibility, polytope)):
        """Each solve takes so long, and one that has less time left stops at its limit."""
        for module in modules:

            def slow(program, deadline, *rest, solve=module.solve_program, **keywords):
                if deadline < self.now + seconds:
                    self.now = max(self.now, deadline)
                    stopped = ml.Solution(ml.Status.LIMIT, "slow", "LP")
                    raise ml.NotOptimal("time limit", stopped)
                solution = solve(program, self.now + 60, *rest)
                self.now += seconds
                return solution

            self.monkeypatch.setattr(module, "solve_program", slow)

    def seconds_to_fail(self, call):
        start = self.now
        with pytest.raises(ml.NotOptimal, match="time limit"):
            call()
        return self.now - start


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


def problem(actions, criteria, pairs, noise=0.0, **settings):
    table, _, chosen = simulated(actions, criteria, pairs, noise=noise)
    return ml.DecisionProblem(table, chosen, **settings)


@pytest.mark.parametrize("result", ["rank_acceptability", "best_share", "next_question"])
def test_the_limit_covers_drawing_and_ranking_together(clock, monkeypatch, result):
    monkeypatch.setattr(acceptability, "BLOCK", 1000)
    clock.charge(hit_and_run.HitAndRun, "_sweep", 0.01)
    blocks = acceptability.SampledScores._blocks

    def slow_blocks(self, draws):
        for scores in blocks(self, draws):
            clock.now += 0.1
            yield scores

    monkeypatch.setattr(acceptability.SampledScores, "_blocks", slow_blocks)
    robust = ml.robustness(problem(100, 4, 3), time_limit=5)
    assert 5 <= clock.seconds_to_fail(lambda: getattr(robust, result)) <= 5.2


@pytest.mark.parametrize("result", ["necessary", "possible", "can_be_best"])
def test_the_steps_of_one_result_share_its_limit(clock, result):
    robust = ml.robustness(problem(60, 7, 12), time_limit=17)
    clock.charge_solves(1)
    assert clock.seconds_to_fail(lambda: getattr(robust, result)) <= 17


def test_results_can_be_read_hours_later(clock):
    fresh, kept = (ml.robustness(problem(20, 4, 5), time_limit=60) for _ in range(2))
    expected = fresh.to_dict()
    found = ml.conflicts(problem(20, 3, 30, noise=1), time_limit=60)
    for result in ("necessary", "possible", "sampled_weights", "rank_acceptability"):
        clock.now += 10_000
        getattr(kept, result)
    assert kept.to_dict() == expected
    assert found.proved and found.smallest_repair


def test_a_conflict_and_its_repair_share_the_limit(clock):
    noisy = problem(60, 4, 150, noise=1, restrictions=["c0 >= c1"])
    clock.charge_solves(1)
    assert clock.seconds_to_fail(lambda: ml.conflicts(noisy, time_limit=0.5)) <= 1.5
    start = clock.now
    found = ml.conflicts(noisy, time_limit=20)
    assert clock.now > start and found.smallest_repair and not found.proved
    assert clock.now - start <= 20


@pytest.mark.parametrize("value", [ml.Choquet(), ml.Linear()])
def test_a_dialogue_goes_on_after_hours(clock, value):
    table = simulated(60, 4, 0)[0]
    prompt, idle = (ml.Elicitation(table, value=value) for _ in range(2))
    assert prompt.max_regret == idle.max_regret
    expected = [a.name for a in prompt.next_question()]
    clock.now += 10_000
    assert [a.name for a in idle.next_question()] == expected


def test_a_dialogue_stops_sampling_at_its_limit(clock):
    dialogue = ml.Elicitation(simulated(60, 4, 0)[0], value=ml.Choquet(), time_limit=5)
    clock.charge(hit_and_run.HitAndRun, "_sweep", 0.1)
    assert clock.seconds_to_fail(dialogue.next_question) <= 5.2


def test_each_call_of_a_dialogue_keeps_the_limit_and_the_proof_stays_true(clock):
    knapsack, worth = random_knapsack(0, 4, 14), np.array([3, 1, 2, 2.5])
    dialogue = ml.Elicitation(knapsack, mistakes=0, time_limit=4)
    person = SimulatedDecisionMaker(dialogue, worth)
    values = outcomes(knapsack) @ worth
    clock.charge_solves(1, (feasible_set, relaxation))
    for _ in range(200):
        start = clock.now
        try:
            question = dialogue.next_question()
        except ml.NotOptimal:  # the call can be repeated, and goes on from where it was
            continue
        finally:
            assert clock.now - start <= 4
        lost = values.max() - dialogue.best.objectives @ worth
        assert lost / (dialogue.ranges @ worth) <= dialogue.max_regret + 1e-9
        if question is None:
            break
        dialogue.answer(person.choose(question))
    assert dialogue.proved and dialogue.best.objectives @ worth == values.max()


@pytest.mark.parametrize("seconds", [0.1, 3, 10, 60, 3600])
def test_a_studys_run_is_killed_within_a_second_or_a_tenth(seconds):
    assert seconds < hard_limit(seconds) < seconds + max(1, seconds / 10)


@pytest.mark.parametrize(("actions", "criteria"), [(400, 3), (10, 30)])
def test_draws_take_little_more_memory_than_the_weights(monkeypatch, actions, criteria):
    for module in (sampling, acceptability):
        monkeypatch.setattr(module, "BLOCK", 20_000)
    samples = 100_000
    robust = ml.robustness(problem(actions, criteria, 2), samples=samples)
    tracemalloc.start()
    try:
        assert robust.rank_acceptability.sum(axis=1).to_numpy() == pytest.approx(1)
        assert len(robust.sampled_weights) == samples and robust.next_question
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * (samples * (criteria + 10) + 8 * actions**2)


def test_printing_a_repair_lists_only_the_statements_shown(monkeypatch):
    listed, original = [], implicit_hitting_set.as_statements

    def as_statements(actions, family, ids):
        listed.extend(ids)
        return original(actions, family, ids)

    monkeypatch.setattr(implicit_hitting_set, "as_statements", as_statements)
    found = ml.conflicts(problem(60, 4, 3000, noise=2), time_limit=0.2)
    text = str(found)
    assert len(listed) < 50 < len(found.smallest_repair)
    assert str(found.smallest_repair[0]) in text and f"{len(found.smallest_repair):,}" in text
