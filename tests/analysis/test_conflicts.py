import json
from itertools import combinations

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab as ml
from analysis.oracle import VALUES, consistent, mixed_problem, simulated, without
from marginlab.analysis import implicit_hitting_set
from marginlab_models.analysis.conflict_certificate import conflict_certificate
from marginlab_models.analysis.hitting_set import hitting_set


def assert_irreducible(problem, conflict):
    assert not consistent(problem, conflict)
    assert all(consistent(problem, without(conflict, [s])) for s in conflict)


@pytest.mark.parametrize("value", VALUES)
@pytest.mark.parametrize("seed", range(10))
def test_repairs_equal_enumeration(seed, value):
    problem, statements = mixed_problem(seed, value, noise=3)
    found = ml.conflicts(problem)
    assert found.consistent == consistent(problem, statements)
    assert found.proved and found.lower_bound == len(found.smallest_repair)
    assert consistent(problem, without(statements, found.smallest_repair))
    if not found.consistent:
        without(statements, found.irreducible)  # each is one of the user's own
        assert_irreducible(problem, found.irreducible)
        # If a smaller repair exists, so does one that is smaller by exactly one.
        smaller = combinations(statements, len(found.smallest_repair) - 1)
        assert not any(consistent(problem, without(statements, part)) for part in smaller)


def test_a_dominated_pair_is_named_before_any_other_conflict():
    table, _, pairs = simulated(300, 6, 2000, noise=0.03)
    table.loc[300] = table.loc[0] - 0.01
    with pytest.raises(ml.InconsistentPreferences) as caught:
        ml.learn_weights(ml.DecisionProblem(table, [*pairs.tolist(), (300, 0)]))
    [(better, worse)] = caught.value.conflict
    assert (table.loc[better] <= table.loc[worse]).all()


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ({"prefer": ["ab", "bc", "de", "ca"]}, {"a > b", "b > c", "c > a"}),
        ({"prefer": ["ab", "bc"], "indifferent": ["ac"]}, {"a > b", "b > c", "a ~ c"}),
        ({"prefer": ["ba"], "indifferent": ["ba"]}, {"b > a", "b ~ a"}),
        ({"prefer": ["ea"], "ranking": list("abcde")}, {"e > a", "a > e"}),
        ({"prefer": ["db"], "ranking": ["a", ["b", "c", "d"]]}, {"d > b", "b ~ d"}),
        ({"prefer": ["ce", "ea"], "grades": {"a": 3, "b": 2, "c": 1}}, {"a > c", "c > e", "e > a"}),
    ],
)
def test_cycles_are_named_in_few_statements(said, expected):
    said = {
        k: list(map(tuple, v)) if k in ("prefer", "indifferent") else v for k, v in said.items()
    }
    found = ml.conflicts(ml.DecisionProblem(pd.DataFrame(np.eye(5), list("abcde")), **said))
    assert set(map(str, found.irreducible)) == expected
    assert len(found.smallest_repair) == 1


def test_restrictions_conflict_and_are_dropped_in_their_own_words():
    table = pd.DataFrame({"x": [1, 0], "y": [0, 1]}, ["a", "b"])
    alone = ml.conflicts(ml.DecisionProblem(table, restrictions=["x >= 60%", "y >= 60%"]))
    assert alone.irreducible == ["x >= 60%", "y >= 60%"] and len(alone.smallest_repair) == 1
    twice = ml.conflicts(ml.DecisionProblem(table, [("a", "b")] * 2, restrictions=["y >= x"]))
    assert set(twice.irreducible) == {"y >= x", ("a", "b")}
    assert twice.smallest_repair == ["y >= x"]


def test_weights_far_apart_need_no_big_m():
    table = pd.DataFrame({"x": [1e-7, 0], "y": [0, 1]}, ["a", "b"])
    assert ml.conflicts(ml.DecisionProblem(table, [("a", "b")], scale="none")).consistent


@pytest.mark.parametrize("criteria", [12, 40])
def test_a_conflict_among_many_criteria_is_irreducible(criteria):
    table, _, pairs = simulated(400, criteria, 1500, noise=0.01)
    problem = ml.DecisionProblem(table, pairs)
    conflict = ml.conflicts(problem).irreducible
    assert 2 < len(conflict) <= criteria + 1
    assert_irreducible(problem, conflict)


def test_a_long_ranking_is_repaired_without_listing_its_pairs():
    table, worth, _ = simulated(1500, 3, 0)
    first, *_, last = worth.sort_values().index[[-1, 0]]
    problem = ml.DecisionProblem(table, [(last, first)], ranking=-worth)
    found = ml.conflicts(problem)
    assert found.smallest_repair == [(last, first)] and found.proved


def test_unlisted_families_give_the_same_repairs(monkeypatch):
    table, worth, pairs = simulated(12, 3, 10, noise=0.06)
    problem = ml.DecisionProblem(table, pairs, ranking=-worth.round(2))
    merged = ml.conflicts(problem).smallest_repair
    monkeypatch.setattr(implicit_hitting_set, "_MERGED_TERMS", 0)
    assert len(ml.conflicts(problem).smallest_repair) == len(merged) > 2


@pytest.mark.parametrize("seconds", [1e-6, 1])
def test_the_dutch_survey_stops_with_a_valid_repair_and_a_bound(shared_data, seconds):
    trips = pd.read_csv(shared_data / "preferences/dutch_train_trips.csv", index_col=0)
    pairs = pd.read_csv(shared_data / "preferences/dutch_train_pairs.csv")
    problem = ml.DecisionProblem(trips, pairs, minimize=trips.columns)
    assert_stops_with_a_valid_repair(problem, pairs.to_numpy(), seconds)


@pytest.mark.parametrize("seconds", [1e-6, 1])
def test_a_noisy_survey_stops_with_a_valid_repair_and_a_bound(seconds):
    table, _, pairs = simulated(3000, 4, 3000, noise=0.15)
    assert_stops_with_a_valid_repair(ml.DecisionProblem(table, pairs), pairs, seconds)


def assert_stops_with_a_valid_repair(problem, pairs, seconds):
    found = ml.conflicts(problem, time_limit=seconds)
    assert not found.proved and 1 <= found.lower_bound < len(found.smallest_repair) < len(pairs) / 2
    statements = [ml.Preference(*pair) for pair in pairs]
    assert consistent(problem, set(statements) - set(found.smallest_repair))
    assert f"between {found.lower_bound:,} and" in repr(found)


def test_the_models_suit_a_stock_solver():
    cycle = conflict_certificate([[1, -1, 0], [0, 1, -1], [-1, 0, 1]])
    chain = conflict_certificate([[1, -1, 0], [0, 1, -1]])
    cover = hitting_set(["ab", "bc", "cd"], costs={"b": 3})
    for model, optimum in ((cycle, 1), (chain, 0), (cover, 2)):
        pyo.SolverFactory("highs").solve(model)
        assert pyo.value(model.objective) == pytest.approx(optimum)


def test_the_command_shows_conflicts(marginlab, tmp_path):
    (tmp_path / "t.csv").write_text("name,x,y,z\na,1,0,0\nb,0,1,0\nc,0,0,1\n")
    (tmp_path / "p.csv").write_text("a,b\nb,c\nc,a\n")
    command = ("weights", tmp_path / "t.csv", "--prefer", tmp_path / "p.csv", "--conflicts")
    code, out, err = marginlab(*command)
    assert code == 1 and "  c > a" in out and "--C auto" in err
    found = json.loads(marginlab(*command, "--json")[1])["conflicts"]
    assert sorted(found["irreducible"]) == ["a > b", "b > c", "c > a"]
    assert len(found["smallest_repair"]) == found["lower_bound"] == 1
