"""What ``marginlab fit`` prints, for people and for programs."""

from typing import Any

import numpy as np
import pandas as pd

from marginlab.classifiers import Assessment, Validation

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
    say(f"Accuracy on the training records: {result.training_accuracy:.1%}.\n")
    if result.validation is not None:
        _print_validation(result.validation)
    if not result.measured:
        say("A nonlinear kernel has no measure, and so no Shapley values.")
    elif result.settings["scale"] == "learned":
        say("Below, each attribute is measured on its learned curve, which may rise and fall.")
    for problem in list(result.measured)[:_SHOWN_PROBLEMS]:
        _print_measure(result, problem)
    if (hidden := len(result.measured) - _SHOWN_PROBLEMS) > 0:
        say(f"--json lists {hidden} more pairs of classes.")


def _print_validation(held_out: Validation) -> None:
    folds = len(held_out.accuracies)
    rows = [
        (name, f"{np.mean(scores):.1%}", f"± {np.std(scores, ddof=1) / folds**0.5:.1%}")
        for name, scores in (
            ("this model", held_out.accuracies),
            ("linear baseline (logistic regression)", held_out.baseline_accuracies),
        )
    ]
    rows.append(("always the most common class", f"{held_out.majority:.1%}", ""))
    print_table(("", "accuracy", "standard error"), rows, f"{folds}-fold cross-validation")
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
        "classes": classifier.classes_.tolist(),
        "counts": result.counts.tolist(),
        "imputed": _by_name(result.imputed),
        "model": result.settings,
        "objective": classifier.objective_,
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
