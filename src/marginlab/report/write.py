"""``write_report``: one self-contained page on a result, for somebody who must act on it."""

from collections.abc import Callable, Iterable
from typing import Any

from marginlab.analysis import Bootstrap, Conflicts, Robustness, SurveyAnalysis, analyse_survey
from marginlab.elicitation import Elicitation
from marginlab.errors import InputError
from marginlab.files import FilePath, Inputs, as_path, check_output, write_text
from marginlab.multiobjective import ParetoFront
from marginlab.preferences import GroupFit, WeightsFit, as_count, as_seed
from marginlab.solving import deadline_after
from marginlab.sorting import Sorting

from .certainty import assess_certainty
from .pages.dialogue import dialogue_page
from .pages.front import front_page
from .pages.robustness import robustness_page
from .pages.sorting import sorting_page
from .pages.survey import group_page, survey_page
from .pages.weights import conflicts_page, weights_page

#: Seconds for each analysis that a report runs, unless it is told otherwise.
ANALYSIS_SECONDS = 30.0
#: The pages that need nothing but the result, the title and ``top``.
_PAGES: dict[type, Callable[[Any, str | None, int], str]] = {
    SurveyAnalysis: survey_page,
    GroupFit: group_page,
    Robustness: robustness_page,
    Conflicts: conflicts_page,
    Elicitation: dialogue_page,
    ParetoFront: front_page,
}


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

    analyses = [analyses] if isinstance(analyses, Robustness | Bootstrap) else analyses
    if isinstance(result, WeightsFit) and result.is_survey:
        refits = next((analysis for analysis in analyses if isinstance(analysis, Bootstrap)), None)
        result = analyse_survey(result, refits=refits, seed=seed, time_limit=seconds)
    if isinstance(result, WeightsFit):
        page = weights_page(result, assess_certainty(result, analyses, seed, seconds), title, top)
    elif isinstance(result, Sorting):
        page = sorting_page(result, title, top, seconds)
    else:
        page = _page_for(result)(result, title, top)
    write_text(path, page, inputs=inputs)


def _page_for(result: Any) -> Callable[[Any, str | None, int], str]:
    for kind, page in _PAGES.items():
        if isinstance(result, kind):
            return page
    if hasattr(result, "validation"):  # an Assessment; no other report pays for scikit-learn
        from .pages.classifier import classifier_page

        return classifier_page
    advice = " For a classifier, pass ml.assess(classifier, X, y)."
    raise InputError(
        "A report is on the result of learn_weights, learn_sorting, learn_group, analyse_survey, "
        "robustness, conflicts, assess or pareto_front, or on an Elicitation; "
        f"not on a {type(result).__name__}.{advice if hasattr(result, 'predict') else ''}"
    )
