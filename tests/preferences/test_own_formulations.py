"""Users' builders and losses in the driver: what they get, and how their results are described."""

import json
import pickle
import time

import numpy as np
import pandas as pd
import pyomo.environ as pyo
import pytest
from scipy.optimize import minimize

import marginlab as ml
import marginlab_models as mm
from instances import paper_problem, simulated_pairs, solved


def noisy(count=600, **settings):
    return ml.DecisionProblem(*simulated_pairs(0, 200, 4, count, noise=0.3), **settings)


def row_by_row(differences, *, C, cone=None, norm=2, costs=None, name="margin"):
    """A soft margin in plain Pyomo, without add_rows."""
    model, rows = pyo.ConcreteModel(), range(len(differences))
    mm.add_weights(model, list(differences.columns), cone)
    mm.add_norm(model, model.w, norm)
    model.short = pyo.Var(rows, within=pyo.NonNegativeReals)
    leads = [mm.dot(row, model.w.values()) for row in differences.to_numpy().tolist()]
    model.add_component(name, pyo.Constraint(rows, rule=lambda m, k: leads[k] >= 1 - m.short[k]))
    prices = np.ones(len(rows)) if costs is None else costs(differences)
    model.objective = pyo.Objective(expr=model.penalty + C * mm.dot(prices, model.short.values()))
    return model


LOSSES = {
    "huber": lambda t: np.where(t > 0, np.maximum(1 - t, 0) ** 2 / 2, 0.5 - t),
    "logistic": lambda t: np.logaddexp(0, -t),
}


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("size", [6, 70])
def test_a_loss_on_pairs_a_ranking_and_its_ties(loss, size):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((size, 3)))
    ranks = (-3 * (table @ [1, 2, 1] + rng.normal(0, 0.3, size))).round()
    problem = ml.DecisionProblem(table, [(0, 1)], ranking=ranks, scale="none")
    fit = ml.learn_weights(problem, C=0.3, loss=loss)
    first, second = np.nonzero(np.triu(ranks.to_numpy()[:, None] == ranks.to_numpy(), 1))
    D, E, cost = (
        problem.differences().to_numpy(),
        table.values[first] - table.values[second],
        LOSSES[loss],
    )

    def objective(w):
        return w @ w + 0.3 * (cost(D @ w).sum() + cost(1 - E @ w).sum() + cost(1 + E @ w).sum())

    direct = minimize(objective, np.ones(3), bounds=[(0, None)] * 3, tol=1e-14)
    assert fit.objective == pytest.approx(direct.fun, rel=1e-9)
    assert fit.raw_weights.tolist() == pytest.approx(direct.x, abs=1e-4)
    assert pyo.value(pickle.loads(pickle.dumps(fit)).model.objective) == pytest.approx(direct.fun)


def test_the_logistic_loss_has_no_margin_and_says_so():
    fit = ml.learn_weights(problem := noisy(), C=2, loss="logistic")
    leads = problem.differences() @ fit.raw_weights
    assert np.isnan(fit.margin) and "no single margin" in str(fit) and fit.binding.empty
    assert (fit.counts["reversed"], fit.counts["held"]) == ((leads < 0).sum(), (leads > 0).sum())
    assert fit.statements["dual"].tolist() == pytest.approx(2 / (1 + np.exp(leads)))
    assert json.loads(json.dumps(fit.to_dict(), allow_nan=False))["loss"] == "logistic"
    whole = solved(mm.soft_margin(problem.differences(), C=2, loss="logistic"))
    assert whole.solver != "ipopt" and whole.objective == pytest.approx(fit.objective)


def test_quadratic_losses_leave_billions_of_pairs_unlisted():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((30_000, 3)))
    grades = pd.qcut(table @ [1, 2, 3] + 0.3 * rng.normal(size=len(table)), 5, labels=False)
    problem = ml.DecisionProblem(table, grades=grades)
    for settings in ({"loss": "huber"}, {"p": 2}, {"edit": lambda model: None}):
        fit = ml.learn_weights(problem, C=1, **settings)
        assert fit.weights.tolist() == pytest.approx([1 / 6, 2 / 6, 3 / 6], abs=0.01)
        assert (fit.route.rows, fit.route.kind) == (360_000_000, "reduced")


def test_a_variables_name_changes_nothing():
    def named(name):
        def builder(differences, *, cone=None, norm=None):
            D, model, top = mm.as_matrix(differences, "d"), pyo.ConcreteModel(), pyo.Var()
            mm.add_weights(model, D.columns, cone)
            model.add_component(name, top)
            lead = D.times(model.w)
            model.cap = pyo.Constraint(D.columns, rule=lambda m, j: m.w[j] <= top)
            model.margin = pyo.Constraint(range(len(D)), rule=lambda m, k: lead[k] >= 1)
            model.objective = pyo.Objective(expr=top)
            return model

        return builder

    problem = ml.DecisionProblem(*simulated_pairs(0, 20, 4, 12))
    ours = ml.learn_weights(problem, np.inf)
    for name in "ut":
        fit = ml.learn_weights(problem, np.inf, formulation=named(name))
        assert (fit.margin, fit.counts) == (pytest.approx(ours.margin), ours.counts)
        assert "add_rows" in fit.route.reason


CHANGES = {
    "shifted": lambda frame: frame - 0.001,
    "halved": lambda frame: frame / 2,
    "reversed": lambda frame: frame.iloc[::-1],
    "by row": lambda frame: frame.mul(1 + np.arange(len(frame)) % 3, axis=0),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("count", [15, 900])
@pytest.mark.parametrize("edit", [None, lambda model: len(model.margin)])
def test_states_and_slacks_are_those_of_the_model_that_was_solved(change, count, edit):
    def builder(differences, **settings):
        assert isinstance(differences, pd.DataFrame)
        return mm.soft_margin(CHANGES[change](differences), **settings)

    problem = noisy(count)
    fit = ml.learn_weights(problem, C=10, formulation=builder, edit=edit)
    table = fit.statements
    own = (CHANGES[change](problem.differences()) @ fit.raw_weights).sort_index()
    assert table["slack"].tolist() == pytest.approx(np.maximum(1 - own, 0), abs=1e-6)
    assert (table["state"] == "binding").tolist() == np.isclose(own, 1).tolist()
    assert table["dual"][own > 1.001].eq(0).all()
    assert table["dual"][own < 0.999].tolist() == pytest.approx([10] * (own < 0.999).sum())
    asked = {"shifted": 1 + 0.001 * fit.raw_weights.sum(), "halved": 2, "reversed": 1}
    assert fit.margin * fit.norm_value == pytest.approx(asked.get(change, np.nan), nan_ok=True)


def test_rows_that_cannot_be_matched_are_not_described():
    fit = ml.learn_weights(noisy(40), C=1, formulation=row_by_row, parameters={"name": "rows"})
    assert fit.statements[["slack", "dual"]].isna().all(axis=None)
    assert set(fit.statements["state"]) == {"held", "reversed"} and np.isnan(fit.margin)


def test_two_groups_of_statements_can_have_their_own_rules():
    def builder(differences, *, C, cone=None, norm=2):
        model = mm.soft_margin(differences.iloc[3:], C=C, cone=cone, norm=norm)

        def sure(row, lead):
            row.sure = pyo.Constraint(expr=lead >= 2)

        mm.add_rows(model, differences.iloc[:3], model.w, sure)
        return model

    fit = ml.learn_weights(noisy(), C=0.01, formulation=builder)
    first = fit.statements[:3]
    assert fit.route.kind == "reduced" and first["lead"].min() == pytest.approx(2)
    assert first["state"][first["lead"].idxmin()] == "binding"


@pytest.mark.parametrize("count", [30, 900])
def test_a_weight_of_three_is_a_statement_made_three_times(count):
    table, pairs = simulated_pairs(1, 200, 4, count, noise=0.3)
    times, ties = np.arange(len(pairs)) % 3 + 1, pairs[:4]
    weighted = ml.DecisionProblem(
        table, pairs, indifferent=ties, prefer_weights=times, indifferent_weights=[2, 1, 1, 5]
    )
    repeated = ml.DecisionProblem(
        table, pairs.repeat(times, 0), indifferent=ties.repeat([2, 1, 1, 5], 0)
    )
    expected = ml.learn_weights(repeated, C=1)

    assert solved(ml.build_instance(weighted, C=1)).objective == pytest.approx(expected.objective)

    def reads_rows(differences, **settings):
        model = mm.soft_margin(differences, **settings)
        assert len(model.slack) == len(pairs)
        return model

    for how in ({}, {"edit": lambda m: len(m.margin)}, {"formulation": reads_rows}):
        fit = ml.learn_weights(weighted, C=1, **how)
        assert fit.objective == pytest.approx(expected.objective)
        assert pyo.value(fit.model.objective) == pytest.approx(expected.objective)
        assert fit.statements["dual"].max() == pytest.approx(
            max(3, fit.statements["dual"][len(pairs) :].max())
        )
    with pytest.raises(ml.InputError, match="row_weights"):
        ml.learn_weights(
            ml.DecisionProblem(table, pairs, prefer_weights=times), C=1, formulation=row_by_row
        )
    with pytest.raises(ml.InputError, match="Pair 2 of prefer has the weight 0"):
        ml.DecisionProblem(table, pairs[:2], prefer_weights=[1, 0])


def test_data_for_each_pair_stays_with_its_pair_in_folds_and_resamples():
    table, pairs = simulated_pairs(2, 100, 3, 160)
    lying = np.arange(len(pairs)) % 5 < 2
    pairs[lying], trust = pairs[lying, ::-1], np.where(lying, 1e-9, 1.0)
    problem, truth = ml.DecisionProblem(table, pairs), ml.DecisionProblem(table, pairs[~lying])
    expected = ml.learn_weights(truth, C=100).weights

    def by_position(differences, **settings):
        return mm.soft_margin(differences, row_weights=trust[: len(differences)], **settings)

    builders = [
        (by_position, {}),
        (row_by_row, {"costs": lambda frame: trust[: len(frame)]}),
        (row_by_row, {"costs": lambda frame: trust[frame.index], "name": "rows"}),
    ]
    trials = []
    for builder, own in builders:
        trials.append(
            ml.learn_weights(problem, C="auto", formulation=builder, parameters=own).C_trials
        )
        fit = ml.learn_weights(problem, C=100, formulation=builder, parameters=own)
        assert (ml.bootstrap(fit, resamples=20).weights - expected).abs().max(axis=None) < 0.15
    # Weights that ignore the lies get just the other three fifths right.
    assert trials[0].iloc[-1] == pytest.approx(0.6, abs=0.03)
    assert all(other.tolist() == pytest.approx(trials[0].tolist()) for other in trials[1:])


def test_a_mean_over_the_rows_is_the_mean_over_a_fold():
    def mean_margin(differences, *, C):
        return mm.soft_margin(differences, C=C / len(differences))

    problem = noisy(600)
    by_mean = ml.learn_weights(problem, C=48, formulation=mean_margin)
    lengths = []

    def seen(differences, *, C, tag=0):
        lengths.append(len(differences))
        return mean_margin(differences, C=C)

    tuned = ml.learn_weights(problem, C=48, formulation=seen, grid={"tag": [0]})
    size = len(problem.differences())
    assert sum(n for n in lengths if n < size) == 4 * size  # each pair is in four of five folds
    assert tuned.objective == pytest.approx(by_mean.objective)


def test_the_bootstrap_keeps_the_loss_and_halves_vary_as_resamples_do():
    problem = noisy(300)
    fit = ml.learn_weights(problem, 1, C=0.05, loss="logistic", edit=lambda m: m.w["c0"].fix(0))
    assert ml.bootstrap(fit, resamples=20).weights["c0"].eq(0).all()
    spreads = [
        ml.bootstrap(ml.learn_weights(problem, C=1, edit=edit), resamples=60).weights.std().mean()
        for edit in (None, lambda model: len(model.margin))
    ]
    assert spreads[1] == pytest.approx(spreads[0], rel=0.25)


def leaning(differences, *, C, cone=None, norm=2, least=0.0):
    return mm.soft_margin(differences, C=C, cone=cone.share("c0", lower=least), norm=norm)


def test_a_builders_own_parameters_are_passed_and_searched():
    problem = noisy()
    given = ml.learn_weights(problem, C=1, formulation=leaning, parameters={"least": 0.9})
    assert given.weights["c0"] == pytest.approx(0.9) and "least = 0.9" in str(given)
    searched = ml.learn_weights(
        problem, C="auto", formulation=leaning, grid={"least": [0.9, 0.0, 0.7]}
    )
    assert searched.parameters == {"least": 0.0} and len(searched.trials) == 3 * 7
    with pytest.raises(ml.InputError, match="Did you mean 'least'"):
        ml.learn_weights(problem, C=1, formulation=leaning, parameters={"lest": 1})
    with pytest.raises(ml.InputError, match="give C as well"):
        ml.learn_weights(problem, loss="huber")


def test_the_path_runs_from_no_weights_to_the_hard_margins():
    path = ml.weight_path(paper_problem(), [1e-3, 1, 1e3], norm=1)
    assert path.weights.loc[1e-3].isna().all() and path.objective[1e3] == pytest.approx(1)
    assert path.weights.loc[1e3].tolist() == pytest.approx([1 / 3, 0, 0, 1 / 3, 0, 1 / 3])
    path = ml.weight_path(problem := noisy(), loss="huber")
    assert len(path.weights) == 25 and path.objective.is_monotonic_increasing
    lines = ml.plot.weight_path(path).axes[0].get_lines()
    drawn = {line.get_label(): line.get_ydata()[8] for line in lines}
    assert drawn == pytest.approx(ml.learn_weights(problem, C=1, loss="huber").weights.to_dict())


def test_a_loss_by_name_in_files_commands_and_studies(marginlab, tmp_path):
    table, pairs = simulated_pairs(0, 30, 3, 60, noise=0.3)
    table.rename(index="a{}".format).to_csv(tmp_path / "t.csv")
    pd.DataFrame(pairs, columns=["better", "worse"]).map("a{}".format).to_csv(
        tmp_path / "p.csv", index=False
    )
    (tmp_path / "p.toml").write_text(
        'table = "t.csv"\nprefer = "p.csv"\n[fit]\nC = 1\nloss = "Huber"'
    )
    problem = ml.DecisionProblem(table, pairs)
    expected = {loss: ml.learn_weights(problem, C=1, loss=loss).objective for loss in LOSSES}
    for loss, words in (("huber", []), ("logistic", ["--loss", "logistic"])):
        printed = marginlab("weights", tmp_path / "p.toml", "--json", *words)[1]
        assert json.loads(printed)["objective"] == pytest.approx(expected[loss])
    entry = {"builder": "soft_margin", "C": 1, "loss": ["huber", mm.logistic]}
    for reduce in (False, True):
        study = ml.Study(
            instances=[problem], formulations=[entry], solvers=["clarabel"], reduce=reduce
        )
        objectives = study.run(tmp_path / str(reduce)).table["objective"]
        assert sorted(objectives) == pytest.approx(sorted(expected.values()))


def test_the_time_limit_holds_while_rows_are_built(monkeypatch):

    problem, clock, ticks = noisy(3000), time.monotonic, iter(range(10**9))

    def reads_rows(model):
        monkeypatch.setattr(time, "monotonic", lambda: clock() + next(ticks))
        len(model.margin)
        pytest.fail("the rows were all built")

    with pytest.raises(ml.NotOptimal, match="before a solver had the model"):
        ml.learn_weights(problem, C=1, edit=reads_rows, time_limit=1)
