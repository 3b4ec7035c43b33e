"""``Statements`` from the arguments of a DecisionProblem, in which actions go by their labels."""

from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from marginlab.errors import InputError
from marginlab.solving import Indices, Vector

from ..arguments import as_labels, as_names
from ..values.criteria import positions
from .headings import better_side, pair_columns
from .statements import Order, Statements


class GivenPairs(NamedTuple):
    pairs: Any
    #: For each pair; or the heading of a column, if ``pairs`` is a DataFrame; or None.
    respondents: Any
    weights: Any


def read_statements(
    actions: pd.Index, prefer: GivenPairs, indifferent: GivenPairs, ranking: Any, grades: Any
) -> Statements:
    prefer, indifferent = _with_columns_apart(prefer), _with_columns_apart(indifferent)
    pairs = _read_pairs(actions, prefer.pairs, "prefer")
    ties = _read_pairs(actions, indifferent.pairs, "indifferent")
    orders = {"ranking": ranking, "grades": grades}
    return Statements(
        pairs,
        ties,
        tuple(_read_order(actions, v, what) for what, v in orders.items() if v is not None),
        _read_weights(prefer.weights, len(pairs), "prefer"),
        _read_weights(indifferent.weights, len(ties), "indifferent"),
        *_read_respondents(prefer.respondents, indifferent.respondents, len(pairs), len(ties)),
    )


def _with_columns_apart(given: GivenPairs) -> GivenPairs:
    """Takes any columns of respondents and weights out of a table of pairs."""
    if not isinstance(given.pairs, pd.DataFrame) or given.pairs.shape[1] < 3:
        return given
    table, others = given.pairs.copy(), [given.respondents, given.weights]
    headings = pair_columns(table, *(v if isinstance(v, str) else None for v in others))
    for k, heading in enumerate(headings):
        if heading is not None and isinstance(others[k], str | None):
            others[k] = table.pop(heading)
    return GivenPairs(table, *others)


def _read_pairs(actions: pd.Index, given: Any, what: str) -> Indices:
    if given is None or (isinstance(given, pd.DataFrame) and given.empty):
        return np.zeros((0, 2), np.intp)
    if isinstance(given, pd.DataFrame | np.ndarray) and len(given):
        if given.ndim != 2 or given.shape[1] != 2:
            raise InputError(
                f"{what} must have two columns of actions, not shape {given.shape}. Any others "
                "must be headed 'respondent' and 'weight'."
            )
        if isinstance(given, pd.DataFrame):
            order = (1, 0) if what == "prefer" and better_side(given.columns) > 0 else (0, 1)
            columns = [given.iloc[:, k] for k in order]
        else:
            columns = list(given.T)
        rows = np.array([positions(column, actions) for column in columns]).T
    else:
        pairs = [given] if isinstance(given, str) else list(given)
        if not set(map(type, pairs)) <= {tuple, list} or set(map(len, pairs)) - {2}:
            for pair in pairs:
                if isinstance(pair, str) or not hasattr(pair, "__len__") or len(pair) != 2:
                    raise InputError(
                        f'{what} must list pairs such as [("a", "b")], but holds {pair!r}.'
                    )
        rows = positions(list(chain.from_iterable(pairs)), actions).reshape(-1, 2)
    if (same := rows[:, 0] == rows[:, 1]).any():
        k = same.argmax()
        name = actions[[rows[k, 0]]].tolist()[0]
        raise InputError(f"Pair {k + 1} of {what} compares {name!r} with itself.")
    return np.asfortranarray(rows)


def _read_order(actions: pd.Index, given: Any, what: str) -> Order:
    if isinstance(given, pd.DataFrame) and given.shape[1] == 1:
        given = given.iloc[:, 0]
    if isinstance(given, Mapping):
        given = pd.Series(given)
    elif not isinstance(given, pd.Series):
        if what != "ranking" or not isinstance(given, list | tuple):
            raise InputError(f"{what} must be a Series or a dict, by action.")
        # A list runs from the best action down, with tied actions in a list of their own.
        groups = [entry if isinstance(entry, list | tuple | set) else [entry] for entry in given]
        ranks = [rank for rank, group in enumerate(groups) for _ in group]
        given = pd.Series(ranks, index=list(chain.from_iterable(groups)), dtype=float)

    given = given.dropna()
    rows = positions(given.index, actions)
    if (repeated := np.flatnonzero(np.bincount(rows) > 1)).size:
        raise InputError(f"{actions[repeated[:1]].tolist()[0]!r} appears twice in the {what}.")
    ordered = isinstance(given.dtype, pd.CategoricalDtype) and given.cat.ordered
    values = pd.to_numeric(given.cat.codes if ordered else given, errors="coerce").to_numpy(float)
    if not np.isfinite(values).all():
        k = np.isfinite(values).argmin()
        raise InputError(
            f"{given.index[[k]].tolist()[0]!r} has {given.tolist()[k]!r} in the {what}, which must "
            "hold numbers (or be an ordered Categorical)."
        )
    level = np.unique(-values if what == "ranking" else values, return_inverse=True)[1]
    return Order(rows, level, ties=what == "ranking")


def _read_weights(given: Any, count: int, what: str) -> Vector | None:
    if given is None:
        return None
    if np.ndim(given) != 1 or len(given) != count:
        raise InputError(
            f"{what}_weights must hold a number for each of the {count:,} pairs of {what}."
        )
    weights = pd.to_numeric(pd.Series(list(given)), errors="coerce").to_numpy(float)
    if (wrong := np.flatnonzero(~(np.isfinite(weights) & (weights > 0)))).size:
        raise InputError(
            f"Pair {wrong[0] + 1} of {what} has the weight {list(given)[wrong[0]]}, which must "
            "be a number above 0."
        )
    return weights


def _read_respondents(prefer: Any, indifferent: Any, pairs: int, ties: int) -> tuple[Any, Any, Any]:
    """The respondents' labels, and who stated each pair and each tie."""
    if prefer is None and indifferent is None:
        return None, None, None
    for given, count, what in ((prefer, pairs, "prefer"), (indifferent, ties, "indifferent")):
        if (count or given is not None) and np.shape(given) != (count,):
            raise InputError(
                f"{what}_respondents must name the respondent of each of the {count:,} pairs of "
                f"{what}. In a table of pairs, head their column 'respondent'."
            )
    people, labels = as_labels([*as_names(prefer), *as_names(indifferent)])
    if (people < 0).any():
        k = int(people.argmin())
        number, what = (k + 1, "prefer") if k < pairs else (k + 1 - pairs, "indifferent")
        raise InputError(f"Pair {number} of {what} has no respondent.")
    title = getattr(prefer, "name", None) or "respondent"
    return labels.rename(title), people[:pairs], people[pairs:]
