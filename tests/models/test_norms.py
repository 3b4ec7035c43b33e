import math

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import DIFFERENCES, solved, values

FACETS = np.array([[1, 0, 0], [0, 2, 0], [0, 0, 1], [1, -1, 1]])


class OnePlusLargest(mm.Norm):
    """A norm that the package does not have: ℓ1 + ℓ∞."""

    def __str__(self):
        return "ℓ1 + ℓ∞"

    def __call__(self, w):
        return np.abs(w).sum() + np.abs(w).max()

    def penalty(self, block, w):
        block.one, block.largest = pyo.Block(), pyo.Block()
        return mm.Lq(1).penalty(block.one, w) + mm.Lq(math.inf).penalty(block.largest, w)


NORMS = [
    *map(mm.Lq, (1, 2, math.inf, 3, 1.5)),
    mm.Weighted([1, 2, 4], 3),
    mm.Weighted([1, 2, 4], 1),
    mm.Polyhedral(FACETS),
    mm.PolyhedralHull(FACETS),
]


@pytest.mark.parametrize("norm", [*NORMS, OnePlusLargest()], ids=str)
def test_the_pyomo_form_has_the_norms_value(norm):
    point, model = [0.5, -2.0, 1.25], pyo.ConcreteModel()
    mm.add_weights(model, range(3), mm.Cone().free())
    mm.add_norm(model, model.w, norm)
    model.at = pyo.Constraint(range(3), rule=lambda m, j: m.w[j] == point[j])
    model.objective = pyo.Objective(expr=model.penalty)
    solved(model)
    assert pyo.value(model.norm_value) == pytest.approx(norm(point), rel=1e-7)


@pytest.mark.parametrize("norm", NORMS, ids=str)
def test_the_dual_is_the_largest_product_over_the_unit_ball(norm):
    d = np.array([1.5, -0.5, 2.0])
    widest = solved(mm.max_margin([d], cone=mm.Cone().free(), norm=norm))
    assert widest.objective == pytest.approx(norm.dual()(d), rel=1e-6)
    assert norm.dual().dual()(d) == pytest.approx(norm(d))


def test_factors_and_facets_match_by_name():
    by_name = mm.hard_margin(DIFFERENCES, norm=mm.Weighted({"C4": 3}))
    by_place = mm.hard_margin(DIFFERENCES, norm=mm.Weighted([1, 1, 1, 1, 1, 3]))
    solved(by_name), solved(by_place)
    assert values(by_name.w) == pytest.approx(values(by_place.w))
    norm = mm.Polyhedral(pd.DataFrame({"a": [1, 0], "b": [0, 5]}))
    assert norm(pd.Series({"b": 1, "a": 2})) == 5


def test_what_is_no_norm_is_refused():
    with pytest.raises(ml.InputError, match="span"):
        mm.Polyhedral([[1, 1]])
    with pytest.raises(ml.InputError, match="above 0"):
        mm.Weighted([1, 0])
    with pytest.raises(ml.InputError, match="2 weights, but there are 6"):
        mm.hard_margin(DIFFERENCES, norm=mm.Weighted([1, 2]))


def test_factors_for_unnamed_weights_go_by_their_number():
    assert mm.Weighted({1: 5, 0: 1}, 1)([1, 0]) == 1
    assert mm.Weighted({1: 5}, 1)([1, 1]) == 6


@pytest.mark.parametrize("norm", [1, math.inf, mm.PolyhedralHull(np.eye(2))])
def test_columns_may_have_several_levels(norm):
    D = pd.DataFrame([[1.0, -2.0], [2.0, 1.0]], columns=pd.MultiIndex.from_product([["a"], [1, 2]]))
    named, plain = (mm.hard_margin(d, norm=norm, cone=mm.Cone().free()) for d in (D, D.to_numpy()))
    assert solved(named).objective == pytest.approx(solved(plain).objective)
