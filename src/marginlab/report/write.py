"""``write_report``: one self-contained page on a result, for somebody who must act on it."""

from collections.abc import Iterable
from typing import Any

from marginlab.analysis import Bootstrap, Conflicts, Robustness, SurveyAnalysis, analyse_survey
from marginlab.errors import InputError
from marginlab.files import FilePath, Inputs, as_path, check_output, write_text
from marginlab.preferences import GroupFit, WeightsFit, as_count, as_seed
from marginlab.solving import deadline_after
from marginlab.sorting import Sorting

#: Seconds for each analysis that a report runs, unless it is told otherwise.
ANALYSIS_SECONDS = 30.0


def check_report(path: FilePath, inputs: Inputs = ()) -> None:
    """Refuse a path that a report cannot or must not be written to. Call it before long work."""
    check_output(path, inputs)
    if as_path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"A report is a web page, so {path} must end in .html.")


def write_report(
    result: Any,
    path: FilePath,
    *,
    title: str | None = None,
    top: int = 15,
    analyses: Iterable[Any] = (),
    seed: int = 0,
    time_limit: float | None = None,
    inputs: Inputs = (),
) -> None:
    """Write an HTML page that gives the answer and how sure it is, then the details.

    Plots stop at 40 rows, graphs at 12 actions and classifiers at 3 pairs of classes. Past 3,000
    actions only first places are shown, and past 20,000 fewer weights are drawn.

    Args:
        result: What ``learn_weights``, ``learn_sorting``, ``learn_group``, ``analyse_survey``,
            ``robustness``, ``conflicts``, ``assess`` or ``pareto_front`` returned, or an
            Elicitation.
        top: The most rows of a long table or plot.
        analyses: The Robustness or Bootstrap of a fit, if it is at hand. Otherwise the report works
            out the first for a hard margin, and the second for a soft one.
        seed, time_limit: For that. The limit is in seconds for each part, 30 by default, and the
            page says what it had to leave out.
        inputs: Files that must not be overwritten.
    """
    check_report(path, inputs)
    top, seed = as_count(top, "top"), as_seed(seed)
    seconds = ANALYSIS_SECONDS if time_limit is None else time_limit
    deadline_after(seconds)  # a bad limit is refused here, and not noted on the page

    # Each page is imported when it is needed, so that weights never pay for scikit-learn.
    if isinstance(result, WeightsFit) and result.is_survey:
        given = [analyses] if isinstance(analyses, Bootstrap) else analyses
        refits = next((analysis for analysis in given if isinstance(analysis, Bootstrap)), None)
        result = analyse_survey(result, refits=refits, seed=seed, time_limit=seconds)
    if isinstance(result, SurveyAnalysis):
        from .survey_page import survey_page

        page = survey_page(result, title, top)
    elif isinstance(result, GroupFit):
        from .survey_page import group_page

        page = group_page(result, title, top)
    elif isinstance(result, WeightsFit):
        from .certainty import assess_certainty
        from .weights_page import weights_page

        page = weights_page(result, assess_certainty(result, analyses, seed, seconds), title, top)
    elif isinstance(result, Robustness):
        from .robustness_page import robustness_page

        page = robustness_page(result, title, top)
    elif isinstance(result, Sorting):
        from .sorting_page import sorting_page

        page = sorting_page(result, title, top, seconds)
    elif isinstance(result, Conflicts):
        from .weights_page import conflicts_page

        page = conflicts_page(result, title, top)
    elif hasattr(result, "next_question") and hasattr(result, "history"):
        from .dialogue_page import dialogue_page

        page = dialogue_page(result, title, top)
    elif hasattr(result, "supported"):
        from .front_page import front_page

        page = front_page(result, title, top)
    elif hasattr(result, "validation"):
        from .classifier_page import classifier_page

        page = classifier_page(result, title, top)
    else:
        advice = (
            " For a classifier, pass ml.assess(classifier, X, y)."
            if hasattr(result, "predict")
            else ""
        )
        raise InputError(
            "A report is on the result of learn_weights, learn_sorting, conflicts, assess or "
            f"pareto_front, or on an Elicitation; not on a {type(result).__name__}.{advice}"
        )
    write_text(path, page, inputs=inputs)
