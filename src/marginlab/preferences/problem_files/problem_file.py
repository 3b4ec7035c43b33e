"""A decision problem from files: one TOML problem file, or the same settings one by one."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from marginlab import files
from marginlab.errors import InputError
from marginlab.solving import check_option

from ..problems.problem import DecisionProblem
from .actions import ActionTable
from .choice_keys import COLUMN_KEYS, has_choices, read_choices
from .source import Source
from .statement_files import BY_PAIR, StatementFiles

FORMAT_VERSION = 1

_Cell = str | float | bool
_Names = _Cell | list[_Cell]
#: The type of each key in a file. ``DecisionProblem`` checks the rest, as it does in Python.
_KEYS = {
    **dict.fromkeys(["format", "version", "value", *BY_PAIR], Any),
    **dict.fromkeys(["table", "upper"], str | dict[Any, _Names | dict[Any, _Cell]]),
    **dict.fromkeys(["prefer", "indifferent"], str | list[Any]),
    **dict.fromkeys(["ranking", "grades"], str | list[Any] | dict[Any, Any]),
    **dict.fromkeys(["rank_column", "grade_column", "name_column", "sheet"], str | int),
    **dict.fromkeys(COLUMN_KEYS, str | int),
    "differences": bool,
    **dict.fromkeys(["grade_levels", "ignore", "minimize", "free", "nominal"], _Names),
    "restrictions": str | list[str],
    **dict.fromkeys(["decimal", "encoding", "missing", "rankings", "assign"], str),
    "ordinal": dict[Any, list[Any]],
    "scale": str | dict[Any, Any],
    "fit": dict[str, Any],
}
_FIT_KEYS = dict.fromkeys(["norm", "C", "p", "loss", "time_limit", "options"], Any) | {
    **dict.fromkeys(["solver", "uncertainty"], str),
    "max_criteria": int,
    "gap": float,
    "accept_limit": bool,
}


@dataclass
class ProblemFile:
    problem: DecisionProblem
    #: Arguments for ``learn_weights``, from the [fit] table.
    settings: dict[str, Any] = field(default_factory=dict)
    #: Every file that was read, so that no output replaces one.
    inputs: list[Path] = field(default_factory=list)
    #: What the table or XMCDA source says beside the scores, and what of that is not used.
    remarks: list[str] = field(default_factory=list)


def read_problem(path: str | PathLike[str], **overrides: Any) -> ProblemFile:
    """Read a TOML problem file, a table, or an XMCDA file or folder. Keywords are TOML keys.

    The result has ``problem``, ``remarks``, and ``settings`` for ``learn_weights``. The keys are
    the arguments of DecisionProblem, where a table or statements may be a file and ``value`` is
    text such as "piecewise:3"; ``rank_column``, ``grade_column``, ``grade_levels`` and ``ignore``;
    ``name_column``, which may be "none" to number the rows; ``assign``, a table of further actions;
    those of ``choice_problem``, with ``rank_column`` for ``rank``; and ``sheet``, ``decimal`` and
    ``encoding``. ``[fit]`` has ``norm``, ``C``, ``p``, ``loss``, ``max_criteria``, ``uncertainty``,
    ``solver``, ``time_limit``, ``gap``, ``accept_limit`` and ``options``, none of which may name a
    file or a program.
    """
    path = Path(path)
    if path.suffix.lower() != ".toml":
        return _load({"table": path, **overrides}, Path())
    document = files.read_toml(path)
    with files.reading(path):
        files.check_version(path, document, "problem", FORMAT_VERSION, required=False)
        keys = files.match_keys(document, _KEYS, "key")
        loaded = _load(keys | overrides, path.parent)
    loaded.inputs.append(path)
    return loaded


def _load(keys: dict[str, Any], folder: Path) -> ProblemFile:
    source = Source(_checked(keys, _KEYS), folder)
    if "table" not in source.keys:
        raise InputError('There is no table. Write table = "scores.csv".')
    problem = read_choices(source) if has_choices(source) else _decision_problem(source)
    settings = _checked(source.keys.get("fit", {}), _FIT_KEYS)
    if isinstance(settings.get("options"), Mapping):
        if "solver" not in settings:
            raise InputError("[fit] has options, so it must name their solver.")
        for name, value in settings["options"].items():
            check_option(settings["solver"], name, value)
    return ProblemFile(problem, settings, source.inputs, [*source.remarks, *problem.remarks])


def _checked(keys: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    keys = files.match_keys(keys, types, "key")
    files.check_types(keys, types)
    return keys


def _decision_problem(source: Source) -> DecisionProblem:
    actions = ActionTable(source)
    statements, keys = StatementFiles(source, actions.table), source.keys
    table = actions.with_further(keys["assign"]) if "assign" in keys else actions.table
    upper = actions.upper_ends(keys["upper"]) if "upper" in keys else None
    try:
        return DecisionProblem(table, upper=upper, **statements.arguments, **source.settings())
    except InputError:
        statements.check_labels(table.index)  # only now is it worth matching them file by file
        raise
