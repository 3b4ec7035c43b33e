"""What the reports claim, and how they are written."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import marginlab as ml
from marginlab.analysis import robust_result
from marginlab.classifiers import assess
from marginlab.report import write_report
from marginlab.report.pages import weights as weights_page
from marginlab.report.words import percent

EXAMPLES = Path(__file__).parents[2] / "examples"
CORNERS = pd.DataFrame([[1, 0], [0, 1], [0.6, 0.6], [0, 0]], list("abcd"), ["x", "y"])


@pytest.fixture
def said(tmp_path, words, monkeypatch):
    """A report's text. These tests leave the pictures undrawn, which is most of the time."""
    monkeypatch.setattr("matplotlib.figure.Figure.savefig", lambda *_, **__: None)

    def report(result, **settings):
        write_report(result, tmp_path / "page.html", **settings)
        return words(tmp_path / "page.html")

    return report


def fitted(table, prefer, C=None, **settings):
    return ml.learn_weights(ml.DecisionProblem(table, prefer, **settings), C=C)


def test_an_open_winner_has_the_share_that_geometry_gives(said):
    # The weight on x is uniform on [0, 1]. c wins from 0.4 to 0.6, and a and b on either side.
    text = said(fitted(CORNERS, [("c", "d")]))
    assert "c ranks first of 4 actions. This is not settled." in text
    found = re.search(r"comes first for (\d+)% .*?, and [ab] for (\d+)%", text)
    assert list(map(int, found.groups())) == pytest.approx([20, 40], abs=2)
    assert "Only a, b and c can be best." in text


def test_certainty_needs_a_proof(said):
    proved = said(fitted(CORNERS, [("c", "a"), ("c", "b")]))
    assert "c ranks first of 4 actions. This is certain" in proved

    # b wins only where x has under a millionth of the weight, which no draw finds.
    table = pd.DataFrame([[1, 1], [0, 1 + 1e-6], [0, 0]], list("abd"), ["x", "y"])
    text = said(fitted(table, [("a", "d")]))
    assert "This is certain" not in text
    assert "comes first for >99%" in text and "and b for <1%" in text


def test_a_rival_that_can_only_tie_does_not_unsettle_the_winner(said):
    table = pd.DataFrame([[1, 1], [0, 1], [0, 0]], list("abd"), ["x", "y"])
    assert "a ranks first of 3 actions. This is certain" in said(fitted(table, [("a", "d")]))


def test_tied_winners_are_all_named(said):
    text = said(fitted(CORNERS.drop("c"), [("a", "d")], indifferent=[("a", "b")]))
    assert "a and b tie for first among 3 actions. This is certain" in text


def test_trade_offs_are_in_the_users_units(said):
    text = said(fitted(CORNERS.drop("c") * [500, 2], [("a", "d")], indifferent=[("a", "b")]))
    assert "One unit of y counts as much as 250 units of x." in text


def test_intervals_qualify_the_answer(page, words):
    assert "at the middle of its interval" in words(page("intervals")).partition("What matters")[0]


def test_long_tables_say_what_is_shown(page, words):
    assert "the best 15 of 500 actions" in words(page("500"))
    text = words(page("past the limit"))
    assert "the best 15 of 3,200 actions" in text and "too long to count the other ranks" in text
    assert page("past the limit").stat().st_size < 1e6


def test_a_part_past_a_limit_is_named_and_the_rest_is_written(made, said, monkeypatch):
    def refuse(*_):
        raise ml.LimitError("Too many weights to sample.")

    monkeypatch.setattr(robust_result, "sample_weights", refuse)
    text = said(made("paper"))
    assert "How sure this is could not be measured. Only a1 and a3 can be best." in text
    assert "Left out: the shares of first places. Too many weights to sample." in text


def test_a_time_limit_costs_the_analysis_and_not_the_page(made, said):
    assert "Left out: the bootstrap." in said(made("soft"), time_limit=1e-9)


@pytest.fixture(params=["dutch", "generated"])
def survey(request):
    """5,858 trips, on whose criteria less is better, and a choice within each pair of them."""
    if request.param == "dutch":
        folder = request.getfixturevalue("shared_data") / "preferences"
        return ml.read_table(folder / "dutch_train_trips.csv"), pd.read_csv(
            folder / "dutch_train_pairs.csv"
        )
    random, pairs = np.random.default_rng(0), np.arange(5858).reshape(-1, 2)
    trips = pd.DataFrame(random.random((5858, 3)), columns=["price", "time", "changes"])
    felt = trips.to_numpy() @ [4, 2, 1] + random.normal(size=5858)
    return trips, np.take_along_axis(pairs, felt[pairs].argsort(axis=1), axis=1)


def test_a_survey_has_bootstrap_ranges_and_a_held_out_share(survey, said):
    trips, pairs = survey
    fit = fitted(trips, pairs, C=1, minimize=list(trips))
    refits = ml.bootstrap(fit, resamples=20)
    text = said(fit, analyses=[refits])
    if trips.duplicated().any():  # as offers recur, their ranking would be full of ties
        assert f"The weights predict {refits.held_out_share:.0%} of held-out choices" in text
        assert "tie for first" not in text
        return
    low, high = refits.weight_ranges.loc["price"]
    assert f"on price, the heaviest criterion (likely {low:.0%} to {high:.0%})" in text
    assert f"{refits.held_out_share:.1%} of held-out pairs" in text
    assert "the best 15 of 5,858 actions" in text


def test_weights_from_coin_tosses_come_with_a_warning(said):
    random = np.random.default_rng(1)
    fit = fitted(-random.random((400, 3)), np.arange(400).reshape(-1, 2), C=1)
    assert "little better than a coin" in said(fit, analyses=[ml.bootstrap(fit, resamples=30)])


def test_refits_of_one_statement_agree_but_prove_nothing(said):
    fit = fitted(CORNERS, [("a", "d")], C=1)
    assert "too few statements to be sure" in said(fit, analyses=[ml.bootstrap(fit, resamples=20)])


def test_a_classifiers_page_leads_with_held_out_accuracy(made, page, words):
    result, text = made("classifier"), words(page("classifier"))
    assert result.training_accuracy > result.validation.accuracy + 0.02
    assert f"about {result.validation.accuracy:.0%} of new records" in text
    assert "A high value of Ποιότητα points to the class =1+1." in text


def test_a_classifier_of_noise_or_an_untested_one_is_not_praised(said):
    random = np.random.default_rng(0)
    X, y = pd.DataFrame(random.random((80, 3))), pd.Series(random.integers(0, 2, 80))
    assert "not clearly better than always" in said(assess(ml.ChoquetClassifier(), X, y))
    text = said(assess(ml.ChoquetClassifier("m3", kernel="rbf"), X, y, folds=0))
    assert "has not been tested on new records" in text and "nonlinear kernel" in text


def test_a_dialogue_is_called_certain_only_once_it_is_proved(made, page, words, said):
    items = made("knapsack").best.decision
    assert f"Choose these {items.sum():.0f} items. {items.idxmax()}," in words(page("knapsack"))
    assert "This is certain" in words(page("knapsack"))

    dialogue = ml.Elicitation(CORNERS, C=1)
    assert "The dialogue is not finished" in said(dialogue)
    dialogue.restrict("x >= 10%")
    dialogue.prefer("a", "b")
    dialogue.prefer("b", "a")
    text = said(dialogue)
    assert "Nothing is proved" in text and "the restriction x >= 10%" in text


def test_shares_are_not_rounded_to_certainty():
    assert list(map(percent, [0, 0.001, 0.5, 0.999, 1])) == ["0%", "<1%", "50%", ">99%", "100%"]


def test_bad_arguments_are_named(made, tmp_path):
    fit, path = made("paper"), tmp_path / "page.html"
    for result, settings, message in [
        (ml.ChoquetClassifier(), {}, "ml.assess"),
        (fit, {"analyses": [ml.robustness(made("flats").problem)]}, "its problem's Robustness"),
        (fit, {"top": 0}, "top"),
        (fit, {"time_limit": -1}, "time_limit"),
    ]:
        with pytest.raises(ml.InputError, match=message):
            write_report(result, path, **settings)
    assert not path.exists()


def test_a_failure_leaves_the_old_page(made, tmp_path, monkeypatch):
    (path := tmp_path / "page.html").write_text("old")
    monkeypatch.setattr(weights_page, "render", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        write_report(made("paper"), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))


FLATS = ("weights", "flats.csv", "--prefer", "flats_pairs.csv", "--minimize", "rent,commute")
FIT = ("fit", "loans.csv", "--id", "applicant", "--C", 1, "--folds", 2)
ELICIT = ("elicit", "projects.csv", "--simulate", "3,1,1")


@pytest.mark.parametrize(
    ("command", "expected"),
    [(FLATS, "Harbour ranks first"), (FIT, "of new records"), (ELICIT, "simulated decision maker")],
)
def test_commands_write_a_report(marginlab, examples, words, command, expected):
    code, out, err = marginlab(*command, "--json", "--report", "page.html")
    assert code == 0 and out.startswith("{") and "Wrote the report page.html" in err
    assert expected in words(Path("page.html"))


@pytest.mark.parametrize("command", [FLATS, FIT, ELICIT])
def test_a_bad_path_is_refused_before_the_work(marginlab, examples, command):
    source = Path(command[1])
    before = source.read_bytes()
    Path("link.html").symlink_to(source)
    for path, message in [
        (source, "is an input"),
        ("link.html", "is an input"),
        ("nowhere/page.html", "no folder"),
        ("page.pdf", "must end in .html"),
    ]:
        code, out, err = marginlab(*command, "--report", path)
        assert (code, out) == (1, "") and message in err
    assert source.read_bytes() == before


def test_conflicts_get_a_page_too(marginlab, examples, words):
    Path("flats_pairs.csv").write_text("better,worse\nHarbour,Campus\nCampus,Harbour\n")
    code, *_ = marginlab(*FLATS, "--conflicts", "--report", "page.html", "--title", "<b>Flats")
    text = words(Path("page.html"))
    assert code == 1 and "Dropping 1 statement" in text and "Campus is better than Harbour" in text
    assert "<title>&lt;b&gt;Flats</title>" in Path("page.html").read_text(encoding="utf-8")


def test_reproduce_draws_carrizosas_figures(tmp_path):
    from matplotlib.image import imread

    from marginlab.cli.reproduce.carrizosa import reproduce

    reproduce(figures=tmp_path)
    first, second = (imread(tmp_path / f"carrizosa-figure-{k}.png") for k in (1, 2))
    assert (second < 0.9).sum() > (first < 0.9).sum() > 0  # the second adds the inferred arcs


def test_a_long_table_does_not_lengthen_the_plot_of_allowed_weights(tmp_path, monkeypatch):
    monkeypatch.setattr("marginlab.report.plot.canvas.MAX_PLOTTED", 40)
    table = pd.DataFrame(np.random.default_rng(0).random((3, 41))).add_prefix("c")
    robust = ml.robustness(ml.DecisionProblem(table), samples=200)
    write_report(robust, path := tmp_path / "page.html", top=500)
    assert "The weights that are allowed" in path.read_text("utf-8")


def test_the_page_of_a_sorting_names_its_free_criteria(tmp_path):
    problem = ml.DecisionProblem(CORNERS, grades={"a": 2, "b": 1}, free="y")
    write_report(ml.learn_sorting(problem), path := tmp_path / "page.html")
    assert "<dt>Free in sign</dt><dd><bdi>y</bdi></dd>" in path.read_text("utf-8")


def test_a_limit_on_one_range_does_not_cost_the_page(said, monkeypatch):
    def too_long(_):
        raise ml.LimitError("It takes too long.")

    monkeypatch.setattr(robust_result.Robustness, "importance_ranges", property(too_long))
    text = said(fitted(CORNERS, [("a", "b")]))
    assert "Left out: the range of the heaviest weight. It takes too long." in text
