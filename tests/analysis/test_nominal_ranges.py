"""Ranges under nominal criteria, against random weights, and the report that needs no fit."""

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.analysis.compatible import share_ranges

JARS = pd.DataFrame({"brand": list("nsen"), "price": [3, 3, 3, 6]}, list("ABCD"))


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(1)])
def test_the_ranges_are_those_of_what_a_fit_reports(value):
    # With s = 0, the ranking says 0 < e < n < price.
    how = {"ranking": list("ACBD"), "minimize": "price", "nominal": "brand", "value": value}
    robust = ml.robustness(ml.DecisionProblem(JARS, **how))
    assert robust.importance_ranges.to_numpy() == pytest.approx(np.array([[0, 1 / 2], [1 / 3, 1]]))
    assert robust.weight_ranges["max"].tolist() == pytest.approx([1 / 2, 0, 1 / 3, 1])
    assert robust.sampled_weights["brand=s"].max() == 0


@pytest.mark.parametrize("restrictions", [[], ["x <= 30%"]])
def test_two_nominal_criteria_against_random_weights(restrictions):
    table = pd.DataFrame({"u": list("pqrp"), "v": list("sttt"), "x": [0, 2, 1, 1]}, list("abcd"))
    pairs = [("a", "b"), ("c", "d")]
    problem = ml.DecisionProblem(table, pairs, nominal=["u", "v"], restrictions=restrictions)
    W = np.random.default_rng(0).dirichlet([0.15] * 6, 200_000)
    if restrictions:
        W = W[W[:, 5] <= 0.3]
    else:
        for levels in (slice(3), slice(3, 5)):
            W[:, levels] -= W[:, levels].min(axis=1, keepdims=True)
        W /= W.sum(axis=1, keepdims=True)
    W = W[(W @ problem.differences().to_numpy().T > 0).all(axis=1)]
    drawn = np.c_[np.ptp(W[:, :3], axis=1), np.ptp(W[:, 3:5], axis=1), W[:, 5]]
    ranges = ml.robustness(problem).importance_ranges.to_numpy()
    assert ranges == pytest.approx(np.c_[drawn.min(axis=0), drawn.max(axis=0)], abs=0.02)


def test_too_many_levels_get_outer_bounds(monkeypatch):
    problem = ml.DecisionProblem(JARS, ranking=list("ACBD"), minimize="price", nominal="brand")
    monkeypatch.setattr(share_ranges, "MAX_LEVEL_CHOICES", 1)
    ranges = ml.robustness(problem).importance_ranges
    assert (ranges["min"] <= [1e-9, 1 / 3]).all() and (ranges["max"] >= [0.4999, 0.9999]).all()


@pytest.mark.parametrize(
    ("restrictions", "headline"), [([], "3 of 3 actions can be best"), (["gain = 70%"], "only")]
)
def test_a_report_needs_no_statement(restrictions, headline, tmp_path):
    table = pd.DataFrame({"gain": [5, 8, 2], "cost": [3, 7, 1]}, list("ABC"))
    problem = ml.DecisionProblem(table, minimize="cost", restrictions=restrictions)
    ml.write_report(ml.robustness(problem, samples=500), page := tmp_path / "page.html")
    assert headline in page.read_text(encoding="utf-8").partition('class="headline"')[2][:100]
