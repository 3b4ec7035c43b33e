"""Many people's rankings of one table's actions, from a table or from a file of PrefLib.

PrefLib's formats are those of Mattei and Walsh (2013), and their revision of 2022.
"""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError

from ..arguments import as_labels, known_names
from ..problems.headings import places_of
from ..problems.problem import DecisionProblem
from ..problems.statements import pair_columns
from ..values.criteria import as_table, check_unique, positions
from .sets import check_pair_count, statements_within_sets

_PREFLIB_SUFFIXES = (".soc", ".soi", ".toc", ".toi", ".cat")
_NAME = re.compile(r"#\s*ALTERNATIVE NAME\s+(\d+)\s*:(.*)", re.IGNORECASE)
_VOTERS = re.compile(r"#\s*NUMBER VOTERS\s*:\s*(\d+)", re.IGNORECASE)
_GROUP = r"(?:\d+|\{[\d,]*\})"
_ORDER = re.compile(rf"(\d{{1,12}})[:,]({_GROUP}(?:,{_GROUP})*)")


def is_preflib(source: Any) -> bool:
    return isinstance(source, str | PathLike) and Path(source).suffix.lower() in _PREFLIB_SUFFIXES


def rankings_problem(
    table: Any, rankings: Any, roles: dict[str, Any], ignore: Any, settings: dict[str, Any]
) -> DecisionProblem:
    """Without ``rankings``, ``table`` is a PrefLib file, whose items are a nominal criterion."""
    if stray := roles.keys() - {"respondent", "offer", "rank"}:
        raise InputError(f"{min(stray)} belongs to choices, and not to rankings of one table.")
    if rankings is None:
        names, votes = read_preflib(table)
        table = pd.DataFrame({"item": names.to_numpy()}, pd.Index(names, name="item"))
        settings = {"nominal": ["item"], **settings}
    else:
        is_file = isinstance(table, str | PathLike)
        table = files.read_table(table, missing=True) if is_file else as_table(table)
        table = table.drop(columns=known_names(ignore, table.columns, "column"))
        if is_preflib(rankings):
            names, votes = read_preflib(rankings)
            # A table may name its rows by the file's numbers.
            rows = set(map(files.name_key, table.index))
            if set(map(str, names.index)) <= rows and not set(map(files.name_key, names)) <= rows:
                names = pd.Series(names.index, names.index)
        else:
            names, votes = None, _votes_in_table(rankings, table.index, roles)
    check_unique(table.index, "actions")
    items = votes["offer"] if names is None else votes["offer"].map(names)
    actions, people = positions(items.to_numpy(), table.index), as_labels(votes["respondent"])
    if (people[0] < 0).any():
        raise InputError(
            f"The rank of {files.quoted(items.tolist()[people[0].argmin()])} has no respondent."
        )
    if (twice := pd.Series(people[0] * len(table) + actions).duplicated()).any():
        who, what = (files.quoted(c.tolist()[twice.argmax()]) for c in (votes["respondent"], items))
        raise InputError(f"Respondent {who} ranks {what} twice.")
    labelled = people[0], people[1].rename("respondent")
    said = statements_within_sets(actions, people[0], -votes["rank"].to_numpy(float), labelled)
    return DecisionProblem(table, said, **settings)


def read_preflib(path: Any) -> tuple[pd.Series, pd.DataFrame]:
    """The items' names by number, and a row for each respondent, offer and rank."""
    lines = [
        (k, s)
        for k, line in enumerate(files.read_text(path).splitlines(), 1)
        if (s := line.strip())
    ]
    if lines and lines[0][1].isdecimal():  # the format before 2022
        count = int(lines[0][1]) + 1
        named = [line.partition(",")[::2] for _, line in lines[1:count]]
        voters = [line.split(",")[0] for _, line in lines[count : count + 1]]
        lines = lines[count + 1 :]
    else:
        named = [(found[1], found[2]) for _, line in lines if (found := _NAME.fullmatch(line))]
        voters = [found[1] for _, line in lines if (found := _VOTERS.fullmatch(line))]
    names = pd.Series({number.strip(): name.strip().strip('"') for number, name in named})
    counts, orders = [], []
    for number, line in (entry for entry in lines if not entry[1].startswith("#")):
        if not (found := _ORDER.fullmatch(re.sub(r"\s*([:,{}])\s*", r"\1", line))):
            raise InputError(
                f"{path}, line {number}: expected a count and an order, as in 3: 2,1,{{3,4}}."
            )
        groups = enumerate(re.findall(_GROUP, found[2]))
        orders.append(
            [(item, rank) for rank, group in groups for item in re.findall(r"\d+", group)]
        )
        counts.append(int(found[1]))
        if unknown := [item for item, _ in orders[-1] if item not in names.index]:
            raise InputError(f"{path}, line {number}: no alternative has the number {unknown[0]}.")
    if not orders or (voters and voters[0].strip() != str(sum(counts))):
        stated = f", but says that it has {voters[0]}" if voters else ""
        raise InputError(
            f"{path} holds the orders of {sum(counts):,} voters{stated}. Is it cut short?"
        )
    check_pair_count(sum(c * len(order) for c, order in zip(counts, orders, strict=True)) / 2)
    lengths = np.repeat(list(map(len, orders)), counts)
    cells = np.vstack(
        [
            np.tile(np.array(o, int).reshape(-1, 2), (c, 1))
            for o, c in zip(orders, counts, strict=True)
        ]
    )
    people = np.arange(1, len(lengths) + 1).repeat(lengths)
    votes = pd.DataFrame({"respondent": people, "offer": cells[:, 0], "rank": cells[:, 1]})
    return names.rename(index=int), votes


def _votes_in_table(source: Any, actions: pd.Index, roles: dict[str, Any]) -> pd.DataFrame:
    if isinstance(source, str | PathLike):
        source = files.read_table(source, index=False, text=True, missing=True)
    frame = as_table(source)
    known = set(map(files.name_key, actions))

    def are_actions(cells: Any) -> bool:
        return set(map(files.name_key, as_labels(cells)[1])) <= known

    usual = {"respondent": pair_columns(frame)[0]} | {
        role: next((c for c in frame if files.name_key(c) in names), None)
        for role, names in (
            ("offer", ("offer", "action", "item", "alternative")),
            ("rank", ("rank",)),
        )
    }
    columns = {role: name for role, name in usual.items() if name is not None}
    columns |= {
        role: files.match_names([n], frame.columns, "column")[0] for role, n in roles.items()
    }
    if "rank" in columns:
        if missing := [role for role in usual if role not in columns]:
            raise InputError(
                f"The rankings have a column of ranks, so name that of the {missing[0]}."
            )
        votes = pd.DataFrame({role: frame[name] for role, name in columns.items()})
    else:
        first = frame.iloc[:, 0]
        if "respondent" not in columns and not are_actions([first.name]) and not are_actions(first):
            columns["respondent"] = first.name
        if "respondent" in columns:
            frame = frame.set_index(columns["respondent"])
        elif isinstance(frame.index, pd.RangeIndex):
            frame = frame.set_axis(frame.index + 1)
        if (unnamed := as_labels(frame.index)[0] < 0).any():
            raise InputError(f"Row {unnamed.argmax() + 1} of the rankings names no respondent.")
        check_unique(frame.index, "respondents")
        cells, count = frame.to_numpy(object).ravel(), frame.shape[1]
        by_action = any(are_actions([name]) for name in frame)
        if by_action and are_actions(cells):
            raise InputError(
                "The rankings' headings and cells could both be actions. Add a header if it is "
                "missing. Else give a row for each respondent, offer and rank, or name the actions "
                "by more than a number."
            )
        heads = np.tile(frame.columns if by_action else places_of(list(frame.columns)), len(frame))
        offers, ranks = (heads, cells) if by_action else (cells, heads)
        votes = pd.DataFrame(
            {"respondent": frame.index.repeat(count), "offer": offers, "rank": ranks}
        )
    votes = votes[(as_labels(votes["rank"])[0] >= 0) & (as_labels(votes["offer"])[0] >= 0)]
    positions(votes["offer"].unique(), actions)  # an unknown action explains a bad rank best
    texts = votes["rank"].astype(str).str.replace(",", ".")
    ranks = pd.to_numeric(texts, errors="coerce")
    # A row of totals, or ratings given for ranks, mostly shows here.
    if (wrong := ~ranks.between(1, len(actions))).any():
        who, what, rank = map(files.quoted, votes[wrong][list(usual)].astype(object).iloc[0])
        raise InputError(
            f"Respondent {who} gives {what} the rank {rank}, which must be a number from 1 to "
            f"{len(actions):,}. Leave it empty if it was not ranked."
        )
    return votes.assign(rank=ranks)
