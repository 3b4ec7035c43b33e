"""Seeded instances. Each generator returns a builder's inputs under the builders' own names."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from marginlab.errors import InputError, LimitError

Data = dict[str, Any]

#: The most numbers in a generated table.
MAX_GENERATED_ENTRIES = 100_000_000

#: How far noiseless rows keep from the hidden boundary, so that a hard margin exists.
_GAP = 0.01


def preferences(
    rows: int = 100,
    columns: int = 10,
    noise: float = 0.0,
    width: float = 0.0,
    spread: float = 0.0,
    seed: int = 0,
) -> Data:
    """Pairs of actions with scores around [0, 1], compared by a simulated decision maker.

    ``noise`` is the chance that a pair is reversed, ``width`` the most that a score's interval
    spans, and ``spread`` the number of powers of ten that the criteria's units range over.
    For a group's model, every ten pairs have a respondent of their own.
    """
    rng = np.random.default_rng(seed)
    hidden = rng.dirichlet(np.ones(columns))
    lower = rng.uniform(size=(2 * rows, columns))
    pairs = np.arange(2 * rows).reshape(rows, 2)
    behind = lower[0::2] @ hidden < lower[1::2] @ hidden
    pairs[behind] = pairs[behind, ::-1]
    lower[pairs[:, 0]] += _GAP + width
    upper = lower + width * rng.uniform(size=lower.shape)
    wrong = rng.uniform(size=rows) < noise
    pairs[wrong] = pairs[wrong, ::-1]
    lower, upper = (ends * _units(columns, spread) for ends in (lower, upper))
    differences = lower[pairs[:, 0]] - upper[pairs[:, 1]]
    data = {"differences": differences, "lower": lower, "upper": upper, "pairs": pairs}
    return data | {"respondents": np.arange(rows) // 10}


def records(
    rows: int = 100,
    columns: int = 5,
    noise: float = 0.0,
    interaction: float = 0.0,
    spread: float = 0.0,
    seed: int = 0,
) -> Data:
    """Records with attributes around [−1, 1], labelled by a hidden Choquet integral.

    ``interaction`` is the share of its mass that lies on pairs of attributes; at 0 a hyperplane
    separates the classes. ``noise`` is the chance of a wrong label, and ``spread`` is as above.
    """
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, columns))
    single, paired = rng.dirichlet(np.ones(columns), 2)
    score = (1 - interaction) * X @ single + interaction * np.minimum(X, np.roll(X, 1, 1)) @ paired
    y = np.where(score > np.median(score), 1, -1)
    # The origin goes to the class −1, as the deviation models expect with b > 0.
    X += (0.1 - np.median(score) + _GAP * y)[:, None]
    y[rng.uniform(size=rows) < noise] *= -1
    return {"X": X * _units(columns, spread), "y": y}


def knapsack(objectives: int = 3, items: int = 50, seed: int = 0) -> Data:
    """Whole profits and weights from 1 to 100, and room for half of the total weight."""
    rng = np.random.default_rng(seed)
    profits, weights = rng.integers(1, 101, (objectives, items)), rng.integers(1, 101, items)
    return {
        "profits": profits,
        "weights": weights,
        "capacity": int(weights.sum()) // 2,
        "importance": rng.dirichlet(np.ones(objectives)),
    }


def conflicts(rows: int = 100, columns: int = 50, seed: int = 0) -> Data:
    """``rows`` sets of up to five statements that cannot all hold, among ``columns`` statements."""
    members = np.random.default_rng(seed).integers(columns, size=(rows, 5))
    return {"conflicts": [sorted(set(row)) for row in members.tolist()]}


GENERATORS: dict[str, Callable[..., Data]] = {
    generator.__name__: generator for generator in (preferences, records, knapsack, conflicts)
}
#: What each kind of instance holds, whether it comes from its generator or from a file.
KINDS = {
    "preferences": ("differences", "lower", "upper", "pairs", "respondents"),
    "records": ("X", "y"),
    "knapsack": ("profits", "weights", "capacity", "importance"),
    "conflicts": ("conflicts",),
    "model": ("model",),
}
_SIZES = ("rows", "columns", "objectives", "items")
_LARGEST = {"noise": 1, "interaction": 1, "width": 1000, "spread": 100, "seed": 2**63}


def check_generator_settings(settings: Mapping[str, Any]) -> None:
    """Refuse a generator's settings now, rather than in every run."""
    entries = 1
    for name, value in settings.items():
        whole = name in (*_SIZES, "seed")
        least, most = (1, MAX_GENERATED_ENTRIES) if name in _SIZES else (0, _LARGEST[name])
        number: Any = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
        if not (number and least <= value <= most):
            kind = "a whole number" if whole else "a number"
            raise InputError(f"{name} must be {kind} from {least} to {most:,}, not {value!r}.")
        entries *= int(value) if name in _SIZES else 1
    if entries > MAX_GENERATED_ENTRIES:
        raise LimitError(
            f"A generated table is limited to {MAX_GENERATED_ENTRIES:,} numbers, and this one "
            f"would have {entries:,}. Ask for fewer rows or columns."
        )


def _units(columns: int, spread: float) -> np.ndarray:
    return np.logspace(-spread / 2, spread / 2, columns)
