"""The ramp loss and the limit on criteria, beside enumeration; and fits that stop early."""

import itertools
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
import marginlab_models as mm
from instances import paper_problem, simulated_pairs, solved, values

NORMS = [1, 2, mm.Weighted([1, 0.01, 5], np.inf)]


def subsets(count):
    return [np.array(chosen) for chosen in itertools.product([True, False], repeat=count)]


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("free", [False, True])
def test_the_ramp_loss_is_the_best_choice_of_outliers(norm, free):
    """The hinge on the rows that are kept, plus 2 for each other, needs no big-M."""
    D = np.array([[0.2, 0.1, 0], [0.1, -0.1, 0.3], [0.3, 0, 0.1], [-40, -9, -20], [0.1, 0.2, -0.3]])
    c, how = np.array([3, 1, 2, 0.5, 1]), {"C": 20, "norm": norm}
    how["cone"] = mm.Cone().free(1) if free else None
    best = min(
        solved(mm.soft_margin(D, row_weights=c * kept, **how)).objective + 40 * c[~kept].sum()
        for kept in subsets(5)
    )
    model = mm.ramp_margin(D, row_weights=c, **how)
    assert solved(model).objective == pytest.approx(best)
    assert values(model.outlier)[3] == 1
    assert solved(model, "highs_oa" if norm == 2 else "scip").objective == pytest.approx(best)


def test_an_indifference_can_be_an_outlier():
    model = mm.ramp_margin([[1.0]], C=10, norm=1, indifferent=[[50], [-50], [0.1]], row_weights=[9])
    assert solved(model).objective == pytest.approx(1 + 10 * (2 + 2 + 0.1))


@pytest.mark.parametrize("norm", [1, 2])
def test_the_ramp_classifier_is_the_best_choice_of_outliers(norm):
    Z, y = np.array([[101.0], [102], [104], [105], [160], [103.5]]), [-1, -1, 1, 1, -1, 1]
    best = min(
        solved(mm.m2(Z, y, C=3, norm=norm, row_weights=kept)).objective + 6 * (~kept).sum()
        for kept in subsets(6)
    )
    assert solved(mm.ramp_m2(Z, y, C=3, norm=norm)).objective == pytest.approx(best)


def noisy(pairs, criteria=5, **more):
    table, chosen = simulated_pairs(0, 40, criteria, pairs, noise=0.3)
    return ml.DecisionProblem(table, chosen, scale="none", **more), table, chosen


@pytest.mark.parametrize(
    ("pairs", "how"),
    [(30, {"norm": 1}), (30, {}), (250, {}), (250, {"norm": 1, "loss": "logistic"})],
)
def test_a_limit_on_criteria_is_the_best_subset(pairs, how):
    problem, table, chosen = noisy(pairs)
    best = min(
        ml.learn_weights(
            ml.DecisionProblem(table[list(two)], chosen, scale="none"), C=2, **how
        ).objective
        for two in itertools.combinations(table, 2)
    )
    fit = ml.learn_weights(problem, C=2, max_criteria=2, **how)
    assert (fit.objective, (fit.weights > 0).sum()) == (pytest.approx(best), 2)


def test_the_big_M_follows_the_weights_of_the_pairs():
    table = pd.DataFrame({"a": [0.01, 0], "b": [0.001, 0]}, index=["x", "y"])
    problem = ml.DecisionProblem(table, [("x", "y")], prefer_weights=[1e4], scale="none")
    for how in ({"max_criteria": 1}, {"loss": "ramp"}):
        fit = ml.learn_weights(problem, norm=1, C=1, **how)
        assert fit.raw_weights.tolist() == pytest.approx([100, 0])


@pytest.mark.parametrize("value", [None, ml.Piecewise(2), ml.Choquet(2)])
def test_a_criterion_counts_once_however_many_weights_it_has(value):
    fit = ml.learn_weights(noisy(20, 3, value=value)[0], 1, C=100, max_criteria=2)
    assert (fit.importance > 1e-9).sum() == 2
    assert (fit.weights.abs() > 1e-9).sum() >= 2 + (value is not None)


def test_arguments_that_do_not_go_together():
    problem = paper_problem()
    for how, words in [
        ({"max_criteria": 2}, "needs C"),
        ({"C": 1, "max_criteria": 1.5}, "whole number"),
        ({"C": 1, "max_criteria": 2, "loss": "ramp"}, "only one"),
        ({"C": 1, "max_criteria": 2, "loss": lambda row, lead: lead**2}, "no big-M"),
        ({"loss": "ramp"}, "give C"),
        ({"gap": 5}, "0.01 for 1%"),
    ]:
        with pytest.raises(ml.InputError, match=words):
            ml.learn_weights(problem, **how)


@pytest.mark.parametrize(
    ("pairs", "how"),
    [(120, {"loss": "ramp"}), (60, {"max_criteria": 4}), (250, {"max_criteria": 4})],
)
@pytest.mark.parametrize(
    "stop", [{"gap": 0.6}, {"solver": "highs", "options": {"mip_rel_gap": 0.6}}]
)
def test_a_fit_may_stop_at_a_gap_and_then_states_it(pairs, how, stop):
    fit = ml.learn_weights(noisy(pairs, 12)[0], 1, C=1, **how, **stop)
    solution = fit.solution
    assert (solution.status, fit.unique) == ("limit", None)
    assert solution.gap == pytest.approx(1 - solution.bound / solution.objective)
    assert 1e-6 < solution.gap <= 0.6
    assert fit.model.objective() == pytest.approx(solution.objective)
    for shown in (str(fit), str(pickle.loads(pickle.dumps(fit)))):
        assert f"a gap of {100 * solution.gap:.3g}%" in shown and "optimal" not in shown
    assert json.loads(json.dumps(fit.to_dict()))["solution"]["status"] == "limit"


def test_any_other_limit_raises_unless_it_is_accepted():
    how = {"C": 1, "loss": "ramp", "solver": "highs", "options": {"mip_max_nodes": 1}}
    problem = noisy(60)[0]
    with pytest.raises(ml.NotOptimal, match="accept_limit=True"):
        ml.learn_weights(problem, 1, **how)
    fit = ml.learn_weights(problem, 1, accept_limit=True, **how)
    assert fit.solution.status == "limit" and "stopped at a limit" in str(fit)


def test_a_search_that_is_cut_short_is_no_worse_than_having_no_outlier():
    problem = noisy(60)[0]
    how = {"solver": "scip", "options": {"limits/solutions": 1}, "accept_limit": True}
    fit = ml.learn_weights(problem, C=1, loss="ramp", **how)
    hinge = mm.soft_margin(problem.differences(), C=1)
    hinge.slack.setub(2)
    assert fit.solution.status == "limit"
    assert fit.objective <= solved(hinge).objective + 1e-9


def test_outer_approximation_keeps_its_best_choice_when_the_time_is_up(monkeypatch):
    from marginlab.reduction.engine import outer_approximation

    master, calls = outer_approximation._Search.master, itertools.count()

    def late(search, kept):
        if next(calls) == 2:
            raise mm.TimeUp
        return master(search, kept)

    problem, how = noisy(300, 6)[0], {"norm": 1, "C": 1, "max_criteria": 3}
    best = ml.learn_weights(problem, **how).objective
    monkeypatch.setattr(outer_approximation._Search, "master", late)
    solution = ml.learn_weights(problem, accept_limit=True, **how).solution
    assert solution.status == "limit" and solution.bound < best <= solution.objective + 1e-9
