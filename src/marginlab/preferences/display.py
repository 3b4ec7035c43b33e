"""A fit as text, as HTML for notebooks, and as plain data. All three say the same things."""

from __future__ import annotations

import html
import math
from abc import ABC, abstractmethod
from dataclasses import asdict
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marginlab_models import loss_name

from .value import Linear

if TYPE_CHECKING:
    from .fit import WeightsFit

#: The most rows of a long table that are printed, and of a list of statements that go into JSON.
SHOWN, LISTED = 15, 10_000

Section = tuple[str, pd.DataFrame | None]


class Shown(ABC):
    """A result that prints its sections, as text or in a notebook."""

    @abstractmethod
    def sections(self, shown: int = SHOWN) -> list[Section]: ...

    def __repr__(self) -> str:
        return text_of(self.sections())

    def _repr_html_(self) -> str:
        return html_of(self.sections())


def weights_table(fit: WeightsFit) -> pd.DataFrame:
    table = fit.weights.to_frame()
    if isinstance(fit.problem.value, Linear):
        minimized = set(fit.problem.criteria.minimized)
        if minimized:
            table["better"] = ["less" if name in minimized else "more" for name in table.index]
        if (fit.scaling != 1).any():
            table = table.assign(**{"divided by": fit.scaling, "per unit": fit.unit_weights})
    return table.rename_axis("criterion")


def curves_table(fit: WeightsFit) -> pd.DataFrame:
    """A row for each breakpoint of a Piecewise fit."""
    rows = [(n, *point) for n, curve in (fit.curves or {}).items() for point in curve.items()]
    return pd.DataFrame(rows, columns=["criterion", "score", "value"]).set_index("criterion")


def interactions_table(fit: WeightsFit) -> pd.DataFrame:
    """A row for each two criteria of a Choquet fit, the strongest interaction first."""
    assert fit.measure is not None
    names, index = fit.measure.attributes, fit.measure.interaction().to_numpy().round(12) + 0.0
    pairs = list(combinations(range(len(names)), 2))
    table = pd.DataFrame(
        {"interaction": [index[pair] for pair in pairs]},
        pd.Index([f"{names[i]} & {names[j]}" for i, j in pairs], name="criteria"),
    ).sort_values("interaction", key=abs, ascending=False, kind="stable")
    kinds = {1: "complements", -1: "substitutes", 0: "independent"}
    return table.assign(**{"act as": np.sign(table["interaction"].round(6)).map(kinds)})


def value_tables(fit: WeightsFit) -> dict[str, pd.DataFrame]:
    """What a person reads in place of the weights, by heading. Under Linear, the weights."""
    importance = fit.importance.to_frame().rename_axis("criterion")
    if fit.curves is not None:
        return {"Importance": importance, "Value curves": curves_table(fit)}
    if fit.measure is None:
        return {"Weights": weights_table(fit)}
    tables = {"Shapley values": importance}
    if fit.measure.sets.sizes.max() > 1:
        tables["Interactions"] = interactions_table(fit)
    return tables


def ranking_table(fit: WeightsFit) -> pd.DataFrame:
    """Best first."""
    table = pd.DataFrame({"rank": fit.ranking, "score": fit.scores})
    if fit.problem.upper is not None:
        table = table.join(fit.score_intervals)
    table.index = table.index.to_flat_index()
    return table.sort_values("rank", kind="stable").rename_axis(table.index.name or "action")


def scaling_sentence(fit: WeightsFit) -> str:
    if fit.curves is not None:
        return "Each curve spans its criterion's range over the actions compared."
    if not isinstance(fit.problem.scale, str | None):
        return "Each criterion is divided by the scale given for it, or else by its range."
    if str(fit.problem.scale).strip().lower() == "none":
        return "Scores are not rescaled."
    return "Each numeric criterion is divided by its range over the actions compared."


def model_sentence(fit: WeightsFit) -> str:
    return f"{fit.recipe}{' (chosen)' if fit.trials is not None else ''}, {fit.recipe.norm} norm"


def margin_words(fit: WeightsFit) -> str:
    return "no single margin" if math.isnan(fit.margin) else f"margin {fit.margin:.6g}"


def sections(fit: WeightsFit, shown: int = SHOWN) -> list[Section]:
    """Headings with their tables, and sentences without."""
    counts, model = fit.counts, model_sentence(fit)
    model = model.capitalize()[0] + model[1:] if fit.recipe.formulation is None else model
    parts: list[Section] = [
        (f"{model}: objective {fit.objective:.6f}, {margin_words(fit)}.", None),
        (f"Solved by {fit.solution.solver} and checked. {scaling_sentence(fit)}", None),
    ]
    if not fit.recipe.plain or fit.route.kind != "whole" or callable(fit.recipe.loss):
        parts.append((f"The model was {fit.route}.", None))
    if fit.unique is False:
        parts.append(
            (
                "The optimum is not unique: these are the optimal weights of least Euclidean norm.",
                None,
            )
        )
    for title, table in value_tables(fit).items():
        if title == "Value curves":
            table["score"] = [f"{s:.6g}" if isinstance(s, float) else s for s in table["score"]]
        part = table.iloc[:shown] if title == "Interactions" else table
        parts.append((heading(title, len(part), len(table)), part))

    ranking = ranking_table(fit)
    tied = ranking["rank"].duplicated(keep=False).iloc[:shown]
    top = ranking.iloc[:shown].copy()
    top["rank"] = [f"{rank}{' (tie)' * tie}" for rank, tie in zip(top["rank"], tied, strict=True)]
    parts.append((heading("Ranking", len(top), len(ranking)), top))

    total = sum(counts.values())
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    parts.append((f"Of {total:,} pair{'s' * (total != 1)}: {states}.", None))
    if counts["binding"] <= LISTED and len(fit.binding):
        binding = fit.binding.sort_values("dual", key=abs, ascending=False, kind="stable")[:shown]
        table = binding.set_index(pd.Index(list(map(str, binding["statement"])), name="statement"))
        parts.append((heading("Binding", len(table), len(fit.binding)), table[["dual"]].round(12)))
    if examples := fit.examples("reversed", shown):
        title = heading("Reversed", len(examples), counts["reversed"])
        parts.append((f"{title}: {'; '.join(map(str, examples))}", None))
    return parts


def heading(title: str, shown: int, total: int) -> str:
    return title if shown == total else f"{title} ({shown:,} of {total:,})"


def printable(text: object) -> str:
    """Control characters in a name must not move the cursor of a terminal."""
    return "".join(c if c.isprintable() else " " for c in str(text))


def as_text(fit: WeightsFit, shown: int = SHOWN) -> str:
    return text_of(sections(fit, shown))


def as_html(fit: WeightsFit) -> str:
    return html_of(sections(fit))


def text_of(parts: list[Section]) -> str:
    lines = []
    for title, table in parts:
        if table is None:
            lines.append(printable(title))
            continue
        table = table.set_axis(list(map(printable, table.index)))
        table = table.map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
        with pd.option_context(
            "display.unicode.east_asian_width", True, "display.max_colwidth", None
        ):
            body = table.to_string(float_format=_number, na_rep="")
        lines += [*[""] * bool(lines and lines[-1]), title, body, ""]
    return "\n".join(lines).rstrip()


def html_of(content: list[Section]) -> str:
    # Notebooks would typeset what stands between two dollar signs.
    parts = ['<div class="tex2jax_ignore mathjax_ignore">']
    for title, table in content:
        if table is None:
            parts.append(f"<p>{html.escape(title)}</p>")
        else:
            body = table.to_html(float_format=_number, na_rep="", index_names=False, border=0)
            parts.append(f"<h4>{html.escape(title)}</h4>{body}")
    return "\n".join([*parts, "</div>"])


def _number(value: float) -> str:
    return f"{value:.6f}" if value == 0 or 1e-3 <= abs(value) < 1e3 else f"{value:.6g}"


def by_name(series: pd.Series) -> dict[str, Any]:
    return dict(zip(map(str, series.index), series.tolist(), strict=True))


def by_row(table: pd.DataFrame) -> dict[str, dict[str, Any]]:
    return {str(name): by_name(row) for name, row in table.iterrows()}


def as_dict(fit: WeightsFit) -> dict[str, Any]:
    def listed(state: str) -> list[str]:
        return list(map(str, fit.examples(state, LISTED)))

    solution = fit.solution
    binding = fit.binding.itertuples(index=False) if fit.counts["binding"] <= LISTED else []
    document = {
        "weights": by_name(fit.weights),
        "ranking": by_name(fit.ranking),
        "objective": fit.objective,
        "margin": None if math.isnan(fit.margin) else fit.margin,
        "unique": fit.unique,
        "norm": str(fit.recipe.norm),
        "C": fit.C,
        "p": fit.recipe.p,
        "loss": fit.recipe.loss and loss_name(fit.recipe.loss),
        "route": asdict(fit.route),
        "scores": by_name(fit.scores),
        "raw_weights": by_name(fit.raw_weights),
        "scaling": by_name(fit.scaling),
        "counts": fit.counts,
        "binding": [
            {"statement": str(s), "dual": None if math.isnan(d) else d} for s, d in binding
        ],
        "reversed": listed("reversed"),
        "inside_margin": listed("inside margin"),
        "solution": {
            key: getattr(solution, key) for key in ("solver", "status", "violation", "gap")
        },
    }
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
