"""What ``marginlab fit`` prints, for people and for programs."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from marginlab.classifiers import Assessment, Scorecard, Validation

from .output import console, print_table

_SHOWN_ATTRIBUTES, _SHOWN_PROBLEMS = 20, 6


def print_assessment(result: Assessment) -> None:
    say, classifier = console().print, result.classifier
    counts = ", ".join(f"{label} ({count:,})" for label, count in result.counts.items())
    size = f"{result.counts.sum():,} records, {len(classifier.attributes_)} attributes"
    say(f"{size}. Classes of {result.counts.name!r}: {counts}.")
    if len(result.imputed):
        filled = ", ".join(f"{name} ({count:,})" for name, count in result.imputed.items())
        say(f"Missing values were filled in with a typical one: {filled}.")
    say(f"Model: {result.description}.")
    say(f"Objective {classifier.objective_:.9g}, solved by {result.solvers} and checked.")
    if result.caveat:
        say(result.caveat)
    if (held_out := result.validation) and (off := held_out.classes_off):
        say(
            f"A held-out prediction is {off.model:.2f} classes off on average, and at most one in "
            f"{off.within_one:.1%} of records. The linear baseline is {off.baseline:.2f} off, and "
            f"always the median class {off.median:.2f}."
        )
    say(f"Accuracy on the training records: {result.training_accuracy:.1%}.\n")
    if result.validation is not None:
        _print_validation(result.validation)
    if cards := result.scorecards:
        _print_scorecards(cards, classifier.terms_proved_)
        return
    if classifier.binary_problems_.joint:
        rows = [(str(label), b) for label, b in classifier.thresholds_.items()]
        print_table(("class", "begins above the score"), rows, "Thresholds")
        say()
    if not result.measured:
        say("A nonlinear kernel has no measure, and so no Shapley values.")
    elif result.settings["scale"] == "learned":
        say("Below, each attribute is measured on its learned curve, which may rise and fall.")
    for problem in list(result.measured)[:_SHOWN_PROBLEMS]:
        _print_measure(result, problem)
    if (hidden := len(result.measured) - _SHOWN_PROBLEMS) > 0:
        say(f"--json lists {hidden} more pairs of classes.")


def _print_scorecards(cards: dict[str, Scorecard], proved: bool) -> None:
    say = console().print
    for problem, card in list(cards.items())[:_SHOWN_PROBLEMS]:
        say(f"Scorecard, {problem}", style="bold")
        say(f"{card}\n")
    if len(cards) > 1:
        say("Each scorecard gives one vote, and the class with most votes is predicted.")
    if (hidden := len(cards) - _SHOWN_PROBLEMS) > 0:
        say(f"--json lists {hidden} more pairs of classes.")
    say(f"The choice of terms is {'proved best' if proved else 'greedy, and not proved best'}.")


def _print_validation(held_out: Validation) -> None:
    folds = len(held_out.accuracies)
    rows = [
        (name, f"{np.mean(scores):.1%}", f"± {np.std(scores, ddof=1) / folds**0.5:.1%}")
        for name, scores in (
            ("this model", held_out.accuracies),
            ("without the limit on terms", held_out.full_accuracies),
            ("linear baseline (logistic regression)", held_out.baseline_accuracies),
        )
        if scores
    ]
    rows.append(("always the most common class", f"{held_out.majority:.1%}", ""))
    print_table(("", "accuracy", "standard error"), rows, f"{folds}-fold cross-validation")
    if (full := held_out.full_accuracy) is not None:
        cost = 100 * (full - held_out.accuracy)
        effect = "costs" if cost >= 0 else "gains"
        console().print(f"The short model {effect} {abs(cost):.1f} points beside the full one.\n")
        return
    share = held_out.sets_seen / max(held_out.sets_met, 1)
    advice = " The others count as 0, so --order 2 should predict better." if share < 0.8 else ""
    console().print(
        f"Training had seen {held_out.sets_seen:,} of the {held_out.sets_met:,} sets that held-out "
        f"records touch ({share:.1%}).{advice}\n"
    )


def _print_measure(result: Assessment, problem: str) -> None:
    say, values = console().print, result.shapley(problem)
    known = values.dropna().sort_values(key=abs, ascending=False, kind="stable")

    if len(known):
        rows = [(str(name), value) for name, value in known[:_SHOWN_ATTRIBUTES].items()]
        title = f"Shapley values, {problem} (positive: a high value favours the first)"
        print_table(("attribute", "Shapley value"), rows, title)
    if len(known) > _SHOWN_ATTRIBUTES:
        say(f"--json lists {len(known) - _SHOWN_ATTRIBUTES} smaller ones.")
    if len(known) < len(values):
        say(
            f"No Shapley value for {len(values) - len(known)} of {len(values)} attributes "
            f"({problem}): it would rest mostly on sets that the data left undetermined."
        )
    say()
    if len(pairs := result.strongest_interactions(problem, 5)):
        rows = [(f"{a} and {b}", value) for (a, b), value in pairs.items()]
        print_table(("pair", "interaction"), rows, "Strongest interactions")
        say()


def as_document(result: Assessment) -> dict[str, Any]:
    classifier, held_out = result.classifier, result.validation
    return {
        "records": int(result.counts.sum()),
        "attributes": classifier.attributes_,
        "label": result.counts.name,
        "classes": result.counts.index.tolist(),
        "counts": result.counts.tolist(),
        "imputed": _by_name(result.imputed),
        "model": result.settings,
        "objective": classifier.objective_,
        "caveat": result.caveat or None,
        "training_accuracy": result.training_accuracy,
        "cross_validation": held_out
        and {
            "accuracy": held_out.accuracy,
            "baseline_accuracy": held_out.baseline_accuracy,
            "majority_accuracy": held_out.majority,
            "accuracies": held_out.accuracies,
            "baseline_accuracies": held_out.baseline_accuracies,
            "confusion": held_out.confusion.to_numpy().tolist(),
            "sets_met": held_out.sets_met,
            "sets_seen": held_out.sets_seen,
            "classes_off": held_out.classes_off and asdict(held_out.classes_off),
            "full_accuracy": held_out.full_accuracy,
        },
        "thresholds": _by_name(classifier.thresholds_)
        if classifier.binary_problems_.joint
        else None,
        "scorecards": {
            problem: {
                "terms": [
                    {"set": list(S), "mass": mass, "points": points}
                    for S, mass, points in card.terms[["mass", "points"]].itertuples()
                ],
                "verdict": card.verdict,
                "notes": card.notes,
                "proved": result.measured[problem].proved,
            }
            for problem, card in result.scorecards.items()
        },
        "measures": {
            problem: {
                "shapley": _by_name(result.shapley(problem)),
                "interactions": [
                    {"pair": pair, "index": value}
                    for pair, value in result.strongest_interactions(problem, 100).items()
                ],
            }
            for problem in result.measured
        },
    }


def _by_name(values: pd.Series) -> dict[str, Any]:
    return {str(name): None if pd.isna(value) else value for name, value in values.items()}
