"""Profiles and ratios along any axis, against figures worked out by hand."""

import pytest
from scipy.stats import gmean

from marginlab.errors import InputError
from marginlab.study import read_results
from marginlab.study.results.store import Store

USUAL = {"instance": "p", "formulation": "f", "norm": "", "solver": "A", "status": "optimal"}
USUAL |= {"time_limit": 100, "problem_class": "MILP", "nonzeros": 9, "seconds": 1}


@pytest.fixture
def results(tmp_path):
    def of(*rows):
        store = Store.create(tmp_path)
        store.begin("by hand", map(str, range(len(rows))), [])
        for key, row in enumerate(rows):
            store.add({"key": str(key), **USUAL, **row})
        return read_results(tmp_path)

    return of


def ratios(results, **how):
    return results.summary(**{"shift": 1e-9} | how)["ratio"].round(6).to_dict()


def test_a_formulation_that_is_twice_as_slow_shows_it(results):
    found = results(
        *(
            {"instance": f"p{k}", "formulation": name, "solver": solver, "seconds": k * a * b}
            for k in (1, 2, 3)
            for name, a in (("weak", 2), ("strong", 1))
            for solver, b in (("A", 1), ("B", 5))
        )
    )
    assert found.profile(by="formulation").to_dict() == {
        "weak": {1: 0, 2: 1},
        "strong": {1: 1, 2: 1},
    }
    assert found.profile(by=["formulation", "solver"])["weak, B"].idxmax() == 10
    expected = {("strong", "A"): 1, ("strong", "B"): 5, ("weak", "A"): 2, ("weak", "B"): 10}
    assert ratios(found, by="formulation") == expected
    assert ratios(found, compare="formulation") == {
        (solver, name): 1 + (name == "weak") for name, solver in expected
    }
    assert ratios(found, by="formulation", compare="solver")["weak", "B"] == 5
    assert r"weak & A & 3 & 3 & 0 & 100 & 3.64 & 2 \\" in found.to_latex(by="formulation")
    panels = found.plot_profile(by="formulation").axes
    assert [axes.get_title() for axes in panels] == ["A (3 problems)", "B (3 problems)"]


def test_rivals_are_compared_on_the_problems_that_both_met(results):
    found = results(
        {"formulation": "weak", "seconds": 3},
        {"formulation": "strong", "norm": "ℓ1", "problem_class": "MIQP"},
        {"formulation": "strong", "norm": "ℓ1", "instance": "large", "seconds": 90},
        {"formulation": "other", "instance": "apart", "seconds": 0.1},
    )
    expected = {("A", "weak"): 3, ("A", "strong"): 1, ("A", "other"): 1}
    assert ratios(found, compare="formulation") == expected
    assert found.times(by="formulation").loc["p", "ℓ1", "A"].tolist()[:2] == [3, 1]


@pytest.mark.parametrize(
    ("column", "pattern"),
    [
        ("instance", "g(n={}, seed=0)"),
        ("formulation", "f(turn=1, n={})"),
        ("solver", "A(n={})"),
    ],
)
def test_any_setting_is_an_axis(results, column, pattern):
    found = results(
        *({column: pattern.format(n), "settings": {"n": n}, "seconds": n / 10} for n in (10, 40))
    )
    assert found.profile(by="n").to_dict() == {10: {1: 1, 4: 1}, 40: {1: 0, 4: 1}}
    assert sorted(ratios(found, compare="n").values()) == [1, 4]
    assert "each n solved" in found.to_html(compare="n")
    # Grouped by an instance's setting, the groups have different problems.
    assert max(ratios(found, by="n").values()) == (1 if column == "instance" else 4)


def test_nodes_are_compared_where_they_are_reported(results):
    found = results(
        {"nodes": 0},
        {"nodes": 30, "solver": "B"},
        {"solver": "silent"},
        {"instance": "q", "nodes": 500},
        {"instance": "q", "nodes": 20, "solver": "B", "status": "limit"},
        {"instance": "q", "solver": "silent", "status": "timeout"},
    )
    profile = found.profile(measure="nodes")
    assert profile[["A", "B"]].to_dict() == {"A": {1: 1, 30: 1}, "B": {1: 0, 30: 0.5}}
    means = {"A": gmean([11, 510]) - 10, "B": gmean([40, 510]) - 10}
    summary = found.summary(by=None, measure="nodes")
    assert summary["mean_nodes"].to_dict() == pytest.approx(means)
    assert summary.loc["B", "ratio"] == pytest.approx(means["B"] / means["A"])
    assert "& nodes & ratio" in found.to_latex(measure="nodes")
    with pytest.raises(InputError, match="reports its iterations"):
        found.profile(measure="iterations")
    with pytest.raises(InputError, match="No two runs differ only in formulation"):
        found.profile(by="formulation")


def test_gaps_are_measured_from_the_best_answer(results):
    point = {"sense": "max", "violation": 0}
    stopped = point | {"status": "limit", "objective": 8}
    found = results(
        point | {"objective": 10, "gap": 0, "relaxation": 14},
        stopped | {"solver": "slow", "bound": 12, "gap": 0.5},
        stopped | {"solver": "wrong", "bound": 9, "gap": 0.125},
        {"solver": "killed", "status": "timeout"},
    )
    assert found.table.relaxation_gap.tolist() == pytest.approx([0.4] * 4)
    assert found.table.status.tolist() == ["optimal", "limit", "inaccurate", "timeout"]
    assert found.summary(None).final_gap[["A", "slow", "killed"]].tolist() == [0, 0.5, 1]


def test_a_setting_called_time_is_not_taken_for_the_seconds(results):
    found = results(
        *(
            {"instance": f"g(time={t})", "settings": {"time": t}, "seconds": t / 10}
            for t in (10, 40)
        )
    )
    assert ratios(found, compare="time_setting") == {("A", 10): 1, ("A", 40): 4}


def test_a_count_that_was_stored_as_a_float_opens(results):
    assert results({"nodes": 3.0}).table.nodes.tolist() == [3]


def test_a_convex_model_beside_integer_ones_has_no_final_gap(results):
    found = results(
        {"relaxation": 1, "status": "timeout"},
        {"instance": "q", "problem_class": "LP", "status": "timeout"},
    )
    assert found.summary().final_gap.dropna().to_dict() == {("MILP", "A"): 1}
