"""A WeightsFit in words, in tables and as plain data."""

import math
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from marginlab.measures import Measure
from marginlab_models import loss_name

from ..display import LISTED, SHOWN, Section, by_name, by_row, heading
from ..values.linear import Linear


def _interactions_table(measure: Measure) -> pd.DataFrame:
    """A row for each two criteria of a Choquet fit, the strongest interaction first."""
    names, index = measure.attributes, measure.interaction().to_numpy().round(12) + 0.0
    pairs = list(combinations(range(len(names)), 2))
    table = pd.DataFrame(
        {"interaction": [index[pair] for pair in pairs]},
        pd.Index([f"{names[i]} & {names[j]}" for i, j in pairs], name="criteria"),
    ).sort_values("interaction", key=abs, ascending=False, kind="stable")
    kinds = {1: "complements", -1: "substitutes", 0: "independent"}
    return table.assign(**{"act as": np.sign(table["interaction"].round(6)).map(kinds)})


def weights_table(fit: Any) -> pd.DataFrame:
    table = fit.weights.to_frame()
    if isinstance(fit.problem.value, Linear):
        criteria = fit.problem.criteria
        better = dict.fromkeys(criteria.minimized, "less") | dict.fromkeys(criteria.free, "either")
        if better:
            owners = (criteria.names[j] for j in fit.problem.encoding.owner)
            table["better"] = [
                "" if n in criteria.nominal else better.get(n, "more") for n in owners
            ]
        if (fit.scaling != 1).any():
            table = table.assign(**{"divided by": fit.scaling, "per unit": fit.unit_weights})
    return table.rename_axis("criterion")


def value_tables(fit: Any) -> dict[str, pd.DataFrame]:
    """What a person reads in place of the weights, by heading. Under Linear, the weights."""
    importance = fit.importance.to_frame().rename_axis("criterion")
    if fit.curves is not None:
        rows = [(name, *point) for name, curve in fit.curves.items() for point in curve.items()]
        curves = pd.DataFrame(rows, columns=["criterion", "score", "value"])
        return {"Importance": importance, "Value curves": curves.set_index("criterion")}
    if fit.measure is None:
        return {"Weights": weights_table(fit)}
    tables = {"Shapley values": importance}
    if fit.measure.sets.sizes.max() > 1:
        tables["Interactions"] = _interactions_table(fit.measure)
    return tables


def value_sections(fit: Any, shown: int) -> list[Section]:
    parts: list[Section] = []
    for title, table in value_tables(fit).items():
        if title == "Value curves":
            table["score"] = [f"{s:.6g}" if isinstance(s, float) else s for s in table["score"]]
        part = table.iloc[:shown] if title == "Interactions" else table
        parts.append((heading(title, len(part), len(table)), part))
    return parts


def ranking_table(fit: Any) -> pd.DataFrame:
    """Best first."""
    table = pd.DataFrame({"rank": fit.ranking, "score": fit.scores})
    if fit.problem.upper is not None:
        table = table.join(fit.score_intervals)
    table.index = table.index.to_flat_index()
    return table.sort_values("rank", kind="stable").rename_axis(table.index.name or "action")


def scaling_sentence(fit: Any) -> str:
    if fit.curves is not None:
        return "Each curve spans its criterion's range over the actions compared."
    if not isinstance(fit.problem.scale, str | None):
        return "Each criterion is divided by the scale given for it, or else by its range."
    if str(fit.problem.scale).strip().lower() == "none":
        return "Scores are not rescaled."
    return "Each numeric criterion is divided by its range over the actions compared."


def model_sentence(fit: Any) -> str:
    chosen = "" if fit.trials is None else " (chosen)"
    return f"{fit.spec}{chosen}, {fit.spec.norm} norm"


def margin_words(fit: Any) -> str:
    return "no single margin" if math.isnan(fit.margin) else f"margin {fit.margin:.6g}"


def sections(fit: Any, shown: int = SHOWN) -> list[Section]:
    counts, model = fit.counts, model_sentence(fit)
    model = model.capitalize()[0] + model[1:] if fit.spec.formulation is None else model
    parts: list[Section] = [
        (f"{model}: objective {fit.objective:.6f}, {margin_words(fit)}.", None),
        (f"{fit.solution.verdict()} {scaling_sentence(fit)}", None),
    ]
    if not fit.spec.plain or fit.route.kind != "whole" or callable(fit.spec.loss):
        parts.append((f"The model was {fit.route}.", None))
    if fit.unique is False:
        least = "these are the optimal weights of least Euclidean norm"
        parts.append((f"The optimum is not unique: {least}.", None))
    parts += value_sections(fit, shown)

    if not fit.problem.is_survey:
        ranking = ranking_table(fit)
        top, tied = ranking.iloc[:shown].copy(), ranking["rank"].duplicated(keep=False).iloc[:shown]
        top["rank"] = top["rank"].astype(str) + np.where(tied, " (tie)", "")
        parts.append((heading("Ranking", len(top), len(ranking)), top))

    total = sum(counts.values())
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    parts.append((f"Of {total:,} {'pair' if total == 1 else 'pairs'}: {states}.", None))
    if fit.problem.is_survey:
        return parts
    if counts["binding"] <= LISTED and len(fit.binding):
        firmest = fit.binding.sort_values("dual", key=abs, ascending=False, kind="stable")[:shown]
        table = firmest[["dual"]].set_axis(list(map(str, firmest["statement"])))
        parts.append((heading("Binding", len(table), len(fit.binding)), table.round(12)))
    if examples := fit.examples("reversed", shown):
        title = heading("Reversed", len(examples), counts["reversed"])
        parts.append((f"{title}: {'; '.join(map(str, examples))}", None))
    return parts


def to_dict(fit: Any) -> dict[str, Any]:
    def listed(state: str) -> list[str]:
        return list(map(str, fit.examples(state, LISTED)))

    binding = fit.binding.itertuples(index=False) if fit.counts["binding"] <= LISTED else []
    document = {
        "weights": by_name(fit.weights),
        **({} if fit.problem.is_survey else {"ranking": by_name(fit.ranking)}),
        "objective": fit.objective,
        "margin": None if math.isnan(fit.margin) else fit.margin,
        "unique": fit.unique,
        "norm": str(fit.spec.norm),
        "C": fit.C,
        "p": fit.spec.p,
        "loss": fit.spec.loss and loss_name(fit.spec.loss),
        "route": asdict(fit.route),
        **({} if fit.problem.is_survey else {"scores": by_name(fit.scores)}),
        "raw_weights": by_name(fit.raw_weights),
        "scaling": by_name(fit.scaling),
        "counts": fit.counts,
        "binding": [
            {"statement": str(s), "dual": None if math.isnan(d) else d} for s, d in binding
        ],
        "reversed": listed("reversed"),
        "inside_margin": listed("inside margin"),
        "solution": {k: getattr(fit.solution, k) for k in ("solver", "status", "violation", "gap")},
    }
    return document | value_dict(fit)


def value_dict(fit: Any) -> dict[str, Any]:
    """What the value model adds to the weights."""
    document: dict[str, Any] = {}
    if isinstance(fit.problem.value, Linear):
        document["unit_weights"] = by_name(fit.unit_weights)
    else:
        document["importance"] = by_name(fit.importance)
    if fit.curves is not None:
        document["curves"] = {
            str(name): {"breakpoints": curve.index.tolist(), "values": curve.tolist()}
            for name, curve in fit.curves.items()
        }
    if fit.measure is not None:
        document["shapley"] = document["importance"]
        document["interaction"] = by_row(fit.measure.interaction())
    if fit.problem.upper is not None:
        document["score_intervals"] = {end: by_name(s) for end, s in fit.score_intervals.items()}
    return document
