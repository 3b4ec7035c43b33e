"""Many people's rankings of one table's actions, from a table or from a file of PrefLib."""

from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..arguments import as_labels, known_names
from ..problems.headings import pair_columns, places_of
from ..problems.problem import DecisionProblem
from ..values.criteria import as_table, check_unique, positions
from .preflib import Preflib
from .sets import statements_within_sets

#: The columns of a table of votes, which has a row for each rank that somebody gave.
_ROLES = ["respondent", "offer", "rank"]
_HEADINGS = {"offer": ("offer", "action", "item", "alternative"), "rank": ("rank",)}


def rankings_problem(
    table: Any, rankings: Any, roles: dict[str, Any], ignore: Any, settings: dict[str, Any]
) -> DecisionProblem:
    """``table`` may itself be a Preflib, whose items are then a nominal criterion."""
    if stray := roles.keys() - _ROLES:
        raise InputError(f"{min(stray)} belongs to choices, and not to rankings of one table.")
    if isinstance(table, Preflib):
        if rankings is not None:
            raise InputError("A PrefLib file holds its own rankings, so drop rankings.")
        rankings, settings = table, {"nominal": ["item"], **settings}
        table = pd.DataFrame({"item": table.names.to_numpy()}, pd.Index(table.names, name="item"))
    else:
        is_file = isinstance(table, str | PathLike)
        table = files.read_table(table, missing=True) if is_file else as_table(table)
        table = table.drop(columns=known_names(ignore, table.columns, "column"))
    check_unique(table.index, "actions")
    if isinstance(rankings, Preflib):
        votes = _votes_in_preflib(rankings, table.index)
    else:
        votes = _votes_in_table(rankings, table.index, roles)

    actions = positions(votes["offer"].to_numpy(), table.index)
    people, labels = as_labels(votes["respondent"])
    if (people < 0).any():
        raise InputError(
            f"The rank of {_quoted_vote(votes, people.argmin())[1]} has no respondent."
        )
    if (twice := pd.Series(people * len(table) + actions).duplicated()).any():
        who, what, _ = _quoted_vote(votes, twice.argmax())
        raise InputError(f"Respondent {who} ranks {what} twice.")
    merit = -votes["rank"].to_numpy(float)
    said = statements_within_sets(actions, people, merit, (people, labels.rename("respondent")))
    return DecisionProblem(table, said, **settings)


def _quoted_vote(votes: pd.DataFrame, k: Any) -> list[str]:
    return list(map(files.quoted, votes.iloc[[k]][_ROLES].astype(object).iloc[0]))


def _votes_in_preflib(file: Preflib, actions: pd.Index) -> pd.DataFrame:
    """A table may name its rows by the file's numbers."""
    rows = set(map(files.name_key, actions))
    if set(map(str, file.names.index)) <= rows and not set(map(files.name_key, file.names)) <= rows:
        return file.votes
    return file.votes.assign(offer=file.votes["offer"].map(file.names))


def _votes_in_table(source: Any, actions: pd.Index, roles: dict[str, Any]) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        source = files.read_table(source, index=False, text=True, missing=True)
    frame = as_table(source)
    columns = {"respondent": pair_columns(frame)[0]}
    for role, usual in _HEADINGS.items():
        columns[role] = next((name for name in frame if files.name_key(name) in usual), None)
    for role, name in roles.items():
        columns[role] = files.match_names([name], frame.columns, "column")[0]
    if columns["rank"] is None:
        votes = _votes_by_row(frame, columns["respondent"], actions)
    elif missing := [role for role, name in columns.items() if name is None]:
        raise InputError(f"The rankings have a column of ranks, so name that of the {missing[0]}.")
    else:
        votes = pd.DataFrame({role: frame[name] for role, name in columns.items()})

    votes = votes[(as_labels(votes["rank"])[0] >= 0) & (as_labels(votes["offer"])[0] >= 0)]
    positions(votes["offer"].unique(), actions)  # an unknown action explains a bad rank best
    ranks = pd.to_numeric(votes["rank"].astype(str).str.replace(",", "."), errors="coerce")
    # A row of totals, or ratings given for ranks, mostly shows here.
    if (wrong := ~ranks.between(1, len(actions))).any():
        who, what, rank = _quoted_vote(votes, wrong.argmax())
        raise InputError(
            f"Respondent {who} gives {what} the rank {rank}, which must be a number from 1 to "
            f"{len(actions):,}. Leave it empty if it was not ranked."
        )
    return votes.assign(rank=ranks)


def _votes_by_row(frame: pd.DataFrame, respondent: Any, actions: pd.Index) -> pd.DataFrame:
    """Each row is one person's: their ranks under the actions, or actions under the places."""
    known = set(map(files.name_key, actions))

    def are_actions(cells: Any) -> bool:
        return set(map(files.name_key, as_labels(cells)[1])) <= known

    first = frame.iloc[:, 0]
    if respondent is None and not are_actions([first.name]) and not are_actions(first):
        respondent = first.name
    if respondent is not None:
        frame = frame.set_index(respondent)
    elif isinstance(frame.index, pd.RangeIndex):
        frame = frame.set_axis(frame.index + 1)
    if (unnamed := as_labels(frame.index)[0] < 0).any():
        raise InputError(f"Row {unnamed.argmax() + 1} of the rankings names no respondent.")
    check_unique(frame.index, "respondents")
    cells, people = frame.to_numpy(object).ravel(), frame.index.repeat(frame.shape[1])
    if not any(are_actions([name]) for name in frame):
        offers, ranks = cells, np.tile(places_of(list(frame.columns)), len(frame))
    elif not are_actions(cells):
        offers, ranks = np.tile(frame.columns, len(frame)), cells
    else:
        raise InputError(
            "The rankings' headings and cells could both be actions. Add a header if it is "
            "missing. Else give a row for each respondent, offer and rank, or name the actions "
            "by more than a number."
        )
    return pd.DataFrame({"respondent": people, "offer": offers, "rank": ranks})
