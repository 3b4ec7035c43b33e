"""Examples 1.1 and 1.2 of Carrizosa (2006): what the paper prints, and what we compute."""

from pathlib import Path

import numpy as np
import pandas as pd

from marginlab.files import atomic_path
from marginlab.preferences import DecisionProblem, WeightsFit, learn_weights

from . import Section

TABLE = pd.DataFrame(
    {
        "C1": ["High", "Low", "High", "Low", "Average", "Low"],
        "C2": [4, 2, 3, 2, 8, 4],
        "C3": [2, 2, 4, 5, 1, 4],
        "C4": [8, 7, 3, 2, 1, 4],
    },
    index=["a1", "a2", "a3", "a4", "a5", "a6"],
)
PREFER = [("a1", "a2"), ("a1", "a4"), ("a1", "a5"), ("a1", "a6"), ("a3", "a4"), ("a5", "a4")]

PRINTED_WEIGHTS = [0.333, 0.0, 0.0, 0.333, 0.0, 0.333]
PRINTED_SCORES = [4.334, 3.001, 2.333, 1.333, 3.000, 2.667]
PRINTED_RESTRICTED_WEIGHTS = [0.342, 0.0, 0.0, 0.340, 0.053, 0.265]
PRINTED_RESTRICTED_ORDER = "a1 > a5 > a2 > a6 > a3 > a4"


def example(*restrictions: str) -> DecisionProblem:
    levels = {"C1": ["Low", "Average", "High"]}
    return DecisionProblem(TABLE, PREFER, ordinal=levels, restrictions=restrictions, scale="none")


def reproduce(figures: Path | None = None, **_: object) -> list[Section]:
    plain, restricted = learn_weights(example()), learn_weights(example("C4 <= 5*C3"))
    erratum = (
        "Erratum: the paper ranks a2 (3.001) above a5 (3.000). That is its solver's rounding: they "
        f"tie at exactly 3. Our ranking: {_order(plain)}."
    )
    ranking = (
        f"Ranking in the paper: {PRINTED_RESTRICTED_ORDER}. Ours: {_order(restricted)}. Erratum: "
        "its text points to a3 and a5 as the actions that moved, but they are a2 and a5."
    )
    drawn = [] if figures is None else [_draw(figures, restricted)]
    return [
        _compared(
            "Carrizosa, Examples 1.1 and 1.2: weights (1.10)", PRINTED_WEIGHTS, plain.weights
        ),
        _compared("Carrizosa, Table 3: scores", PRINTED_SCORES, plain.scores, erratum),
        _compared(
            "Carrizosa, Example 1.2 with C4 ≤ 5·C3 (1.11): weights",
            PRINTED_RESTRICTED_WEIGHTS,
            restricted.weights,
            ranking,
            *drawn,
        ),
    ]


def _draw(folder: Path, fit: WeightsFit) -> str:
    """Figure 1 is the stated relation, and Figure 2 adds what the weights of Example 1.2 infer."""
    from marginlab.report import plot

    for number, (result, title) in enumerate([(fit.problem, "(A, P)"), (fit, "(A, Pω)")], 1):
        figure = plot.preference_graph(result, actions=TABLE.index)
        figure.suptitle(f"Figure {number}: the graph {title}")
        for text in figure.axes[0].texts:
            if (name := text.get_text()) in TABLE.index:
                text.set_text(f"{name} ({', '.join(map(str, TABLE.loc[name]))})")
        with atomic_path(folder / f"carrizosa-figure-{number}.png") as draft:
            figure.savefig(draft, dpi=130)
    return f"Drawn as carrizosa-figure-1.png and carrizosa-figure-2.png in {folder}."


def _compared(title: str, printed: list[float], ours: pd.Series, *notes: str) -> Section:
    rows = [
        (name, f"{p:.3f}", float(x)) for (name, x), p in zip(ours.items(), printed, strict=True)
    ]
    # The paper prints three decimals, and the last is off by one in two of its scores.
    agrees = bool(np.abs(ours.to_numpy() - printed).max() < 0.0011)
    return Section(title, ("", "paper", "ours"), rows, notes, agrees)


def _order(fit: WeightsFit) -> str:
    return " > ".join(" = ".join(tied.index) for _, tied in fit.ranking.groupby(fit.ranking))
