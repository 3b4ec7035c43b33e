import pickle
from itertools import combinations, pairwise, permutations
from math import factorial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from marginlab.errors import InputError, LimitError
from marginlab.files import read_xmcda
from marginlab.measures import Measure, UndeterminedError
from marginlab_models.choquet.features import choquet_features

NAMES = list("abcde")
seeds = st.integers(0, 10_000)


def subsets(names):
    return [frozenset(S) for k in range(len(names) + 1) for S in combinations(names, k)]


def random_measure(seed, mobius):
    """A sparse measure, and the same as a plain table of all its values."""
    rng = np.random.default_rng(seed)
    shift = rng.choice([0, 1.5])
    listed = {S: rng.normal() + shift * len(S) for S in subsets(NAMES)[1:] if rng.random() < 0.8}
    if mobius:
        table = {S: sum(m for T, m in listed.items() if T <= S) for S in subsets(NAMES)}
        return Measure.from_mobius(listed, NAMES), table
    return Measure.from_values(listed, NAMES), {S: listed.get(S, 0.0) for S in subsets(NAMES)}


def by_level_sets(f, table):
    """∫₋∞⁰ (μ(f ≥ t) − μ(N)) dt + ∫₀^∞ μ(f ≥ t) dt."""
    cuts, total = sorted({0.0, *f}), 0.0
    for low, high in pairwise(cuts):
        above = frozenset(name for name, v in zip(NAMES, f, strict=True) if v >= high)
        total += (high - low) * (table[above] - (high <= 0) * table[frozenset(NAMES)])
    return total


@given(seeds, st.booleans())
def test_the_integral_and_its_parts_follow_the_definition(seed, mobius):
    measure, table = random_measure(seed, mobius)
    F = np.random.default_rng(seed).integers(-3, 4, (12, 5)) / 2
    expected = [by_level_sets(f, table) for f in F]
    assert measure.integral(F) == pytest.approx(expected)
    assert measure.integral(dict(zip(NAMES, F[0], strict=True))) == pytest.approx(expected[0])
    shuffled = pd.DataFrame(F, columns=NAMES)[NAMES[::-1]]
    assert measure.integral(shuffled).tolist() == pytest.approx(expected)
    for by in ("attribute", "set"):
        assert measure.contributions(F, by).sum(axis=1).tolist() == pytest.approx(expected)


@given(seeds, st.booleans())
def test_an_attributes_part_is_its_value_times_the_integrals_slope(seed, mobius):
    measure, _ = random_measure(seed, mobius)
    f = np.random.default_rng(seed).permutation(5) - 1.5
    slopes = (measure.integral(f + 0.1 * np.eye(5)) - measure.integral(f)) / 0.1
    assert measure.contributions(f).iloc[0].tolist() == pytest.approx(f * slopes)


@given(seeds, st.booleans())
def test_both_forms_give_every_value(seed, mobius):
    measure, table = random_measure(seed, mobius)
    for form in (
        measure,
        measure.to_mobius(),
        measure.to_values(),
        measure.to_mobius().to_values(),
    ):
        assert [form[S] for S in table] == pytest.approx(list(table.values()))
        assert form.n_undetermined == measure.n_undetermined


@given(seeds, st.booleans())
def test_indices_equal_enumeration(seed, mobius):
    measure, mu = random_measure(seed, mobius)
    for i in NAMES:
        before = [frozenset(order[: order.index(i)]) for order in permutations(NAMES)]
        gain = np.mean([mu[S | {i}] - mu[S] for S in before])
        assert measure.shapley("zero")[i] == pytest.approx(gain)
    for i, j in combinations(NAMES, 2):
        expected = sum(
            factorial(len(S)) * factorial(3 - len(S)) / factorial(4)
            * (mu[S | {i, j}] - mu[S | {i}] - mu[S | {j}] + mu[S])
            for S in subsets(set(NAMES) - {i, j})
        )  # fmt: skip
        assert measure.interaction("zero").loc[j, i] == pytest.approx(expected)


def test_monotonicity_equals_enumeration():
    verdicts = []
    for seed in range(60):
        measure, mu = random_measure(seed, mobius=seed % 2 == 0)
        for i in NAMES:
            verdicts.append(all(mu[S | {i}] >= mu[S] - 1e-12 for S in mu))
            assert measure.is_monotone(i) == verdicts[-1]
            assert measure.to_mobius().is_monotone(i) == measure.to_values().is_monotone(i)
        assert measure.is_monotone() == all(verdicts[-5:])
    assert 20 < sum(verdicts) < 280


def test_order_two_needs_no_table_of_all_sets():
    pairs = {(0, j): -0.01 for j in range(1, 100)} | dict.fromkeys(range(1, 100), 0.01)
    assert Measure.from_mobius(pairs | {0: 0.99}).is_monotone()
    assert not Measure.from_mobius(pairs | {0: 0.98}).is_monotone()
    assert Measure.from_mobius(pairs | {0: 1}).shapley()[0] == pytest.approx(1 - 0.99 / 2)
    with pytest.raises(LimitError, match="22 attributes"):
        Measure.from_mobius(pairs).to_values()


def test_undetermined_sets_are_listed_and_counted():
    measure = Measure.from_values({"a": 1, ("a", "b"): 2, ("a", "b", "c"): 3})
    assert [str(S) for S in measure.undetermined()] == ["{b}", "{c}", "{a, c}", "{b, c}"]
    assert measure.n_undetermined == 4
    assert measure.is_determined(["b", "a"]) and not measure.is_determined("b")
    assert measure.coverage([[3, 2, 1], [1, 3, 2], [1, 1, 0]]) == (5, 7)
    # a: ∅, {a} and {a, b, c} at 1/3 each, and {a, b} at 1/6, out of 2.
    assert measure.support()["a"] == pytest.approx(7 / 12)


def test_an_index_that_rests_mostly_on_undetermined_sets_is_refused():
    Z = choquet_features(np.random.default_rng(0).normal(size=(60, 80)))
    measure = Measure(Z.columns, np.ones(Z.shape[1]), mobius=False)
    for ask in (measure.shapley, measure.interaction, pickle.loads(pickle.dumps(measure)).shapley):
        with pytest.raises(UndeterminedError, match=r"9\d% on sets"):
            ask()
    assert measure.shapley("nan").isna().all()
    assert measure.shapley("zero").sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("numbers", "message"),
    [
        ({("a", "b"): 1, ("b", "a"): 2}, "given twice"),
        ({"a": "much"}, "needs a number"),
        ({"a": 1, (): 1}, "needs 0"),
        ({}, "needs attributes"),
        ([1, 2], "mapping"),
    ],
)
def test_bad_input_is_named(numbers, message):
    with pytest.raises(InputError, match=message):
        Measure.from_values(numbers)


def test_the_xmcda_shapley_values(shared_data):
    stored = read_xmcda(shared_data / "xmcda" / "shapley" / "in").capacity
    published = read_xmcda(shared_data / "xmcda" / "shapley" / "out").shapley
    assert [published[g] for g in ("g1", "g2", "g3")] == pytest.approx(
        [0.439744, 0.173364, 0.506125], abs=1e-6
    )
    for measure in (Measure.from_mobius(stored), Measure.from_mobius(stored).to_values()):
        assert measure.shapley().to_dict() == pytest.approx(dict(published), abs=1e-12)
