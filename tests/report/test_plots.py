"""What the plots draw, read back from their artists."""

import io
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len

import marginlab as ml
from instances import PREFER, paper_problem, simulated_pairs
from marginlab.report.plot import canvas
from marginlab.report.plot.canvas import label
from marginlab.report.plot.necessary import covering, necessary_among
from marginlab.report.plot.stated import graph_arcs

pytestmark = pytest.mark.filterwarnings("error:Glyph", "error:.*constrained_layout")


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


def rows(figure):
    return [text.get_text() for text in figure.axes[0].get_yticklabels()]


def png(figure):
    figure.savefig(image := io.BytesIO(), format="png", dpi=50)
    return image.getvalue()


def arcs_by_kind(problem, fit):
    names, found = problem.actions, {}
    for (a, b, _), kind in graph_arcs(problem, fit, list(range(len(names)))).items():
        found.setdefault(kind, set()).add((names[a], names[b]))
    return found


def test_bars_are_the_weights_and_lines_their_ranges(made):
    fit = made("flats")
    robust = ml.robustness(fit.problem)
    figure = ml.plot.weights(fit, robust)
    order, ax = rows(figure), figure.axes[0]
    assert order == fit.weights.sort_values(ascending=False).index.tolist()
    assert [bar.get_width() for bar in ax.patches] == fit.weights[order].tolist()
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    assert ends == pytest.approx(robust.weight_ranges.loc[order].to_numpy())
    assert not ml.plot.weights(robust).axes[0].patches


def test_a_long_ranking_shows_its_top_and_says_so(made):
    fit = made("500")
    figure = ml.plot.ranking(fit, top=7)
    assert rows(figure) == fit.scores.nlargest(7).index.tolist()
    assert "The 7 best of 500 actions" in texts(figure)
    with pytest.raises(ml.LimitError, match="Lower `top`"):
        ml.plot.ranking(fit, top=None)


def test_the_papers_figures_1_and_2():
    problem = paper_problem(restrictions=["C4 <= 5*C3"])
    assert arcs_by_kind(problem, None) == {"stated": set(PREFER)}
    printed = ["a1", "a5", "a2", "a6", "a3", "a4"]
    order = {(a, b) for k, a in enumerate(printed) for b in printed[k + 1 :]}
    found = arcs_by_kind(problem, ml.learn_weights(problem))
    assert found == {"stated": set(PREFER), "inferred": order - set(PREFER)}


def test_a_tie_is_not_drawn_as_a_preference(made):
    fit = made("paper")
    assert arcs_by_kind(fit.problem, fit)["inferred tie"] == {("a2", "a5")}


def test_contradicted_arcs_are_the_reversed_statements():
    table, pairs = simulated_pairs(2, 9, 3, 25, noise=0.5)
    ranks = pd.Series([1, 2, 2, 3, 4])
    fit = ml.learn_weights(ml.DecisionProblem(table, pairs, ranking=ranks), C=10)
    assert len(fit.reversed) > 2
    assert arcs_by_kind(fit.problem, fit)["stated, but contradicted"] == set(
        map(tuple, fit.reversed)
    )


def test_the_graph_of_a_long_table_keeps_actions_that_were_compared(made):
    figure = ml.plot.preference_graph(made("500"))
    assert {"12 of 500 actions", "stated"} <= set(texts(figure))


@pytest.mark.parametrize("value", [ml.Linear(), ml.Piecewise(2), ml.Choquet(2)])
def test_the_relation_on_a_shortlist_is_that_of_the_whole_table(value):
    table, pairs = simulated_pairs(4, 25, 3, 8, integer=True)
    robust = ml.robustness(ml.DecisionProblem(table * 1e4, pairs, value=value, scale="none"))
    some = np.arange(3, 17)
    assert (necessary_among(robust, some) == robust.necessary.to_numpy()[3:17, 3:17]).all()


def test_covers_of_divisibility():
    numbers = np.array([12, 6, 4, 3, 2, 1, 6])
    groups, covers = covering(numbers[:, None] % numbers == 0)
    assert [group.tolist() for group in groups] == [[0], [1, 6], [2], [3], [4], [5]]
    assert {tuple(numbers[pair]) for pair in np.argwhere(covers)} == {
        *[(12, 6), (12, 4), (6, 3), (6, 2), (4, 2), (3, 1), (2, 1)]
    }


@pytest.mark.parametrize("case", ["paper", "awkward", "500"])
def test_hasse_boxes_do_not_overlap_and_lie_below_their_betters(made, case):
    robust = ml.robustness(made(case).problem, samples=500)
    figure = ml.plot.hasse(robust)
    figure.draw_without_rendering()
    boxes = [text.get_bbox_patch().get_window_extent() for text in figure.axes[0].texts]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    if case == "paper":
        depth = {text.get_text(): text.get_position()[1] for text in figure.axes[0].texts}
        assert all(depth[a] < depth[b] for a, b in PREFER)


def test_a_wide_hasse_diagram_lies_on_its_side_so_that_names_stay_whole():
    names = [f"Northern distribution centre {k}" for k in range(11)]
    table = pd.DataFrame({"x": range(11), "y": range(11, 0, -1)}, names)
    table.loc["best"] = 12
    figure = ml.plot.hasse(ml.robustness(ml.DecisionProblem(table, [("best", names[0])])))
    place = {
        text.get_text().replace("\n", " "): text.get_position()[0] for text in figure.axes[0].texts
    }
    assert place == dict.fromkeys(names, 1) | {"best": 0}


def test_acceptabilities_gather_the_lower_ranks(made):
    robust = ml.robustness(made("500").problem, samples=500)
    figure = ml.plot.rank_acceptability(robust, top=20)
    cells = figure.axes[0].collections[0].get_array()
    assert cells.sum(axis=1).tolist() == pytest.approx([1] * 20)
    assert (cells[:, :12] == robust.rank_acceptability.loc[rows(figure), :12].to_numpy()).all()


def test_past_the_limit_of_the_tables_the_plots_still_draw(made):
    robust = ml.robustness(made("past the limit").problem, samples=200)
    assert not robust.small
    assert (
        ml.plot.rank_acceptability(robust).axes[0].patches[0].get_width() == robust.best_share.max()
    )
    assert "12 of 3,200 actions" in texts(ml.plot.hasse(robust))


def test_curves_are_in_the_users_units():
    fit = ml.learn_weights(paper_problem(value=ml.Piecewise(2)))
    numeric, ordinal = ml.plot.value_curves(fit, ["c2", "C1"]).axes
    assert numeric.lines[0].get_xdata().tolist() == [2, 5, 8]
    assert numeric.lines[0].get_ydata().tolist() == fit.curves["C2"].tolist()
    assert [text.get_text() for text in ordinal.get_xticklabels()] == ["Low", "Average", "High"]


def test_shapley_values_and_interactions_of_a_known_measure():
    masses = {"a": 0.5, "b": 0.2, "c": 0.1, ("a", "b"): 0.3, ("b", "c"): -0.1}
    measure = ml.Measure.from_mobius(masses)
    bars = ml.plot.shapley(measure).axes[0].patches
    assert [bar.get_width() for bar in bars] == pytest.approx([0.65, 0.3, 0.05])
    cells = ml.plot.interactions(measure).axes[0].collections[0].get_array()
    assert cells.compressed() == pytest.approx([0.3, 0, -0.1])


def test_a_classifiers_bars_say_which_class_they_favour(made):
    assert "a high value favours =1+1" in texts(ml.plot.shapley(made("classifier").classifier))
    with pytest.raises(ml.InputError, match="contest="):
        ml.plot.shapley(made("three classes"))


def test_regret_by_question(made):
    dialogue = made("knapsack")
    line = ml.plot.regret(dialogue).axes[0].lines[0]
    assert line.get_ydata().tolist() == [step.max_regret for step in dialogue.history]


@pytest.fixture(scope="module")
def drawings(made):
    robust = ml.robustness(made("awkward").problem, samples=500)
    grades = pd.Series(pd.Categorical.from_codes([0, 1], [r"$\frac$", "_good " * 30], True))
    graded = ml.DecisionProblem(pd.DataFrame({"x": [1, 3, 4]}), grades=grades)
    return {
        "grades": ml.learn_sorting(graded),
        "weights": made("awkward"),
        "ranking": made("awkward"),
        "preference_graph": made("awkward"),
        "hasse": robust,
        "rank_acceptability": robust,
        "value_curves": made("curves"),
        "shapley": made("capacity"),
        "interactions": made("capacity"),
        "front": ml.pareto_front(made("awkward").problem),
        "parallel_coordinates": ml.pareto_front(made("awkward").problem),
        "regret": made("table dialogue"),
        "accuracy": made("classifier"),
        "weight_path": ml.weight_path(made("awkward").problem),
    }


@pytest.mark.parametrize("name", ml.plot.__all__)
def test_each_plot_fits_its_figure_takes_axes_and_refuses_other_things(drawings, name):
    draw, result = getattr(ml.plot, name), drawings[name]
    figure = draw(result)
    assert figure._repr_png_().startswith(b"\x89PNG")  # $\frac$ would fail as mathematics
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) > -0.02

    mine = Figure()
    axes = mine.subplots(2, 2)
    assert draw(result, ax=axes if name == "value_curves" else axes[0, 0]) is mine
    assert axes[0, 0].has_data() or axes[0, 0].texts
    with pytest.raises(ml.InputError, match="This plot draws"):
        draw("weights.csv")


def test_a_notebook_shows_a_plot_without_any_setup(made):
    formatters = pytest.importorskip("IPython.core.formatters")
    shown, _ = formatters.DisplayFormatter().format(ml.plot.weights(made("paper")))
    assert "image/png" in shown


def test_names_never_reach_tex(drawings):
    with matplotlib.rc_context({"text.usetex": True}):
        labels = ml.plot.ranking(drawings["ranking"]).axes[0].get_yticklabels()
    assert not any(text.get_usetex() for text in labels)


def test_long_names_keep_the_ends_that_tell_them_apart():
    first, second = (label(f"{'Northern depot extension ' * 9}{n}") for n in ("2024", "2025"))
    assert first.startswith("Northern") and first.endswith("2024") and first != second
    assert max(map(cell_len, label("北京" * 500).split("\n"))) <= 30
    assert label("a\x00b\nc") == "a b c"


def test_a_script_that_no_font_has_is_spelt_in_latin_letters(monkeypatch):
    monkeypatch.setattr(canvas, "_installed_fonts", tuple)
    monkeypatch.setattr(canvas, "_drawable", canvas._drawable.__wrapped__)
    assert label("北京 Ω") == "BeiJing Ω"


def test_threads_draw_what_one_does(drawings):
    names = ["weights", "hasse", "preference_graph"]

    def drawn(name):
        return png(getattr(ml.plot, name)(drawings[name]))

    alone = list(map(drawn, names))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(drawn, names * 2)) == alone * 2


def test_a_report_on_weights_opens_no_window_and_loads_no_scikit_learn(tmp_path):
    code = (
        "import sys, marginlab as ml; from marginlab.report import write_report\n"
        "fit = ml.learn_weights(ml.DecisionProblem([[1, 0], [0, 1]], [(0, 1)]))\n"
        "write_report(fit, sys.argv[1])\n"
        "import matplotlib.pyplot as plt\n"
        "assert 'sklearn' not in sys.modules and not plt.get_fignums()"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "page.html"], check=True)


def test_a_large_weight_below_zero_is_among_the_largest():
    table = pd.DataFrame([[0, 0, 0], [-3, 1, 0.5]], ["worse", "better"], ["term", "x", "y"])
    problem = ml.DecisionProblem(table, [("better", "worse")], free="term", scale="none")
    ax = ml.plot.weights(ml.learn_weights(problem), top=2).axes[0]
    assert [text.get_text() for text in ax.get_yticklabels()] == ["term", "x"]
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([-3 / 4.5, 1 / 4.5], abs=1e-5)
