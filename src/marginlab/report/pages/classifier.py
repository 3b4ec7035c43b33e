"""The report on a classifier: how often it is right on new records, and what it goes by."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from marginlab.classifiers import Assessment, Validation

from .. import plot
from ..markup import figures_by_name
from ..page import render
from ..plot.sources import measure_of
from ..words import percent
from .parts import PLOTTED

#: The most pairs of classes whose measures are drawn, and the most columns of predictions.
_PAIRS_SHOWN, _CLASSES_CROSSED = 3, 6


def classifier_page(result: Assessment, title: str | None, top: int) -> str:
    held_out, measured = result.validation, list(result.measured)
    columns = result.classifier.encoding_.columns
    return render(
        "classifier.html",
        title or "A classifier, and how well it predicts",
        result=result,
        held_out=held_out,
        records=int(result.counts.sum()),
        **(_validated(result, held_out) if held_out else {}),
        pairs=[
            _binary_problem(result, name, min(top, PLOTTED)) for name in measured[:_PAIRS_SHOWN]
        ],
        levels=set(result.classifier.attributes_) - {column.name for column in columns},
        cards=list(result.scorecards.items())[:_PAIRS_SHOWN],
        hidden=max(len(measured) - _PAIRS_SHOWN, 0),
        details=_details(result),
    )


def _validated(result: Assessment, held_out: Validation) -> dict[str, Any]:
    counts, classes = held_out.confusion.to_numpy(), list(map(str, held_out.confusion.index))
    found = np.diag(counts) / counts.sum(axis=1)
    table = pd.DataFrame(
        {"records": [f"{n:,}" for n in counts.sum(axis=1)], "recognised": map(percent, found)},
        pd.Index(classes, name="true class"),
    )
    for name, column in zip(classes, counts.T, strict=True):
        if len(classes) <= _CLASSES_CROSSED:
            table[f"called {name}"] = [f"{n:,}" for n in column]
    records = int(counts.sum())
    low, high = stats.binomtest(int(np.trace(counts)), records).proportion_ci(method="wilson")
    return {
        "interval": (low, high),
        "over_guessing": int(low > held_out.majority) - int(high < held_out.majority),
        "over_linear": _compared(held_out.accuracy, held_out.baseline_accuracy, records),
        "weakest": {"name": classes[found.argmin()], "share": found.min()},
        "confusion": table,
        "accuracy": plot.accuracy(result),
    }


def _compared(ours: float, theirs: float, records: int) -> int:
    """+1 or −1 for a difference in accuracy beyond chance, and otherwise 0.

    Models tend to err on the same records, so taking them as independent is on the safe side.
    """
    error = np.sqrt((ours * (1 - ours) + theirs * (1 - theirs)) / records)
    return int(np.sign(ours - theirs)) if abs(ours - theirs) > 1.96 * error else 0


def _binary_problem(result: Assessment, name: str, top: int) -> dict[str, Any]:
    values = result.shapley(name).dropna()
    strongest = values[values.abs() > 1e-9].sort_values(key=abs, ascending=False, kind="stable")
    interacts = len(result.strongest_interactions(name, 1))
    return {
        "sides": measure_of(result, name)[1],
        "strongest": list(strongest.iloc[:3].items()),
        "shapley": plot.shapley(result, name, top=top) if len(values) else None,
        "interactions": plot.interactions(result, name, top=8) if interacts else None,
    }


def _details(result: Assessment) -> dict[str, str]:
    classifier, held_out = result.classifier, result.validation
    details = {
        "Model": result.description,
        "Classes": figures_by_name(result.counts, "{:,}"),
        "Missing values filled in": figures_by_name(result.imputed, "{:,}"),
        "Training accuracy": percent(result.training_accuracy, 1),
        "Objective": f"{classifier.objective_:.6g}",
        "Solver": f"{result.solvers}; its answers were checked. {result.caveat}".strip(),
    }
    if held_out:
        details["Accuracy by fold"] = ", ".join(percent(a, 1) for a in held_out.accuracies)
        details["Statistics"] = (
            "The range is Wilson's 95% interval over the held-out records. The two models are "
            "compared by a z-test of two proportions, at the 5% level."
        )
    return details
