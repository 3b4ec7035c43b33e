"""A dialogue as versioned JSON. It holds what was said; every proof is made again from that."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.files import require
from marginlab.multiobjective import Knapsack
from marginlab.preferences import Choquet, DecisionProblem, Piecewise, ValueModel
from marginlab_models import Lq

from ..actions.decisions import DecisionSpace
from ..actions.space import Action, ActionSpace, Question, plain
from ..actions.table import TableSpace
from ..stage import Stage
from ..steps import ANSWERS, Step

_ORDERINGS = ("prefer", "indifferent", "rank")


def content(stage: Stage, history: list[Step], restrictions: list[Any]) -> dict[str, Any]:
    space, margin = stage.space, stage.margin
    # Saving must not wait for a search, so figures that are not at hand are left out.
    named = [action for step in history for action in step.actions]
    named += [step.best for step in history if step.has_figures]
    written = Counter(str(action.name) for action in set(named))
    if alike := [name for name, count in written.items() if count > 1]:
        raise InputError(f"Two actions would be saved as {alike[0]!r}. Give them distinct names.")
    code = {
        "norm": not isinstance(margin.norm, Lq),
        "loss": callable(margin.loss),
        "formulation": margin.formulation is not None,
        "parameters": bool(margin.parameters),
    }
    document = {
        "problem": _described(space),
        "settings": {
            "tolerance": stage.minimax.tolerance,
            "mistakes": stage.bayesian.mistakes,
            "seed": stage.minimax.seed,
            "restrictions": restrictions,
            "norm": str(margin.norm.q) if isinstance(margin.norm, Lq) else None,
            "loss": margin.loss if isinstance(margin.loss, str) else None,
            "not_stored": [name for name, is_code in code.items() if is_code],
            "C": margin.C,
            "p": margin.p,
        },
        "actions": [action.to_dict() for action in dict.fromkeys(named)],
        "steps": [step.to_dict(step.has_figures) for step in history],
    }
    if isinstance(space, DecisionSpace) and (data := space.knapsack):
        upper = space.feasible.upper
        document["knapsack"] = {
            "items": list(map(str, data.profits.columns)),
            "profits": data.profits.to_numpy(),
            "upper": None if upper is None else upper.values,
            "weights": data.weights.to_numpy(),
            "capacity": data.capacity.to_numpy(),
            **_saved_value(space.problem.value),
        }
    return document


def _saved_value(value: ValueModel) -> dict[str, Any]:
    if isinstance(value, Piecewise) and isinstance(value.segments, Mapping):
        return {"segments": {str(name): count for name, count in value.segments.items()}}
    return asdict(value) if isinstance(value, Piecewise | Choquet) else {}


def _described(space: ActionSpace) -> dict[str, Any]:
    """All that gives the statements their meaning."""
    criteria = space.problem.criteria
    return {
        "kind": space.kind,
        "objectives": list(map(str, criteria.names)),
        "minimize": [str(name) for name in criteria.names if name in criteria.minimized],
        "weights": list(map(str, space.problem.encoding.names)),
        "ranges": space.ranges.tolist(),
        "scale": np.abs(criteria.unit).tolist(),
        "unscaled": isinstance(space.problem.scale, str)
        and files.name_key(space.problem.scale) == "none",
        "intervals": space.has_intervals,
    }


def steps(document: dict[str, Any], space: ActionSpace) -> dict[Step, dict[str, Any]]:
    """Each saved step, with the figures that were recorded after it."""
    _require_same(document["problem"], _described(space))
    actions = _actions(space, document["actions"])
    found = {}
    for number, entry in enumerate(document["steps"], 1):
        with files.reading(f"step {number}"):
            step = _step(space, entry, actions)
            step.number, found[step] = number, _figures(space, entry, actions)
    return found


def _figures(
    space: ActionSpace, entry: dict[str, Any], actions: dict[str, Action]
) -> dict[str, Any]:
    if not {"weights", "best", "max_regret"} <= entry.keys():
        return {}
    names = list(space.problem.encoding.names)
    weights = [entry["weights"].get(str(name)) for name in names]
    require(None not in weights, "a weight is missing")
    return {
        "weights": pd.Series(weights, names, float, "weight"),
        "best": _named([entry["best"]], actions)[0],
        "max_regret": math.inf if entry["max_regret"] is None else entry["max_regret"],
        "confidence": entry.get("confidence"),
    }


def _named(names: list[str], actions: dict[str, Action]) -> list[Action]:
    return [actions[name] for name in files.match_names(names, actions, "action")]


def arguments(
    document: dict[str, Any], source: Any, given: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """The source and the settings that start the dialogue again, beside those ``given``."""
    problem, saved = document["problem"], document["settings"]
    names = problem["objectives"]
    settings = {key: value for key, value in saved.items() if key != "not_stored"}
    settings.setdefault("mistakes", 0.0)  # before version 3, every answer was taken to be right
    # In version 1, the only code could be a norm.
    code = saved.get("not_stored", [] if saved["norm"] else ["norm"])
    if missing := [name for name in code if name not in given]:
        raise InputError(
            f"the dialogue has a {missing[0]} of your own, so give it again with {missing[0]}=."
        )
    require(len(problem["scale"]) == len(names), "problem.scale does not match the objectives")
    settings["ranges"] = problem["ranges"]
    if source is None:
        if "knapsack" not in document:
            raise InputError(
                f"the dialogue is about a {problem['kind']}, so give that again to resume it."
            )
        data = document["knapsack"]
        fits = list(map(len, data["profits"])) == [len(data["items"])] * len(names)
        require(fits, "knapsack.profits is not objectives × items")
        profits = pd.DataFrame(data["profits"], names, data["items"])
        source = Knapsack(profits, data["weights"], data["capacity"])
        settings["upper"] = data["upper"]
    if "order" in (data := document.get("knapsack", {})):
        settings["value"] = Choquet(data["order"])
    elif "segments" in data:
        settings["value"] = Piecewise(data["segments"])
    if not isinstance(source, DecisionProblem):
        # The file has names as text, whatever they are in a table.
        label = {str(c): c for c in source.columns} if isinstance(source, pd.DataFrame) else {}
        settings["minimize"] = [label.get(name, name) for name in problem["minimize"]]
        divisors = zip((label.get(name, name) for name in names), problem["scale"], strict=True)
        ordinal = set(map(files.name_key, given.get("ordinal") or ()))
        scale = {name: unit for name, unit in divisors if files.name_key(name) not in ordinal}
        settings["scale"] = "none" if problem["unscaled"] else scale
    return source, settings


def _require_same(saved: dict[str, Any], now: dict[str, Any]) -> None:
    for key, value in now.items():
        if key == "scale":
            same = np.allclose(saved[key], value, rtol=1e-9, atol=0)
        else:
            same = key in ("ranges", "unscaled") or saved[key] == value
        if not same:
            raise InputError(
                f"the dialogue is about another problem: it has {key} = {saved[key]}, not {value}. "
                "Give the data and options that it was started with, or save under another name."
            )


def _actions(space: ActionSpace, entries: list[dict[str, Any]]) -> dict[str, Action]:
    """The saved actions by name. One whose scores have changed is refused."""
    rows = defaultdict(list)
    if space.kind == "table":  # the file has names as text, whatever they are in the table
        for row, name in enumerate(space.problem.actions.tolist()):
            rows[str(name)].append(row)
    actions = {}
    for entry in entries:
        name = entry["name"]
        if isinstance(space, DecisionSpace):
            candidates = [space.find(entry.get("decision", {}))]
            space.call(candidates[0], str(name))
        else:
            assert isinstance(space, TableSpace)
            candidates = list(map(space.row, rows[name])) or [space.find(name)]
        changes = [_change(action, entry["objectives"]) for action in candidates]
        if all(changes):
            raise InputError(
                f"the data has changed since {name} was judged: {changes[0]}. Restore the data, "
                "or save under another name."
            )
        actions[name] = candidates[changes.index(None)]
    return actions


def _change(action: Action, saved: dict[str, Any]) -> str | None:
    scores = plain(action.objectives).items()
    for (objective, now), size in zip(scores, action.space.ranges, strict=True):
        then = saved.get(objective, "missing")
        if now != then and (str in (type(now), type(then)) or not abs(now - then) <= 1e-9 * size):
            return f"its {objective} was {then}, and is now {now}"
    return None


def _step(space: ActionSpace, entry: dict[str, Any], actions: dict[str, Action]) -> Step:
    [kind] = files.match_names([entry["kind"]], ("answer", "restrict", *_ORDERINGS), "kind of step")
    needed = {"restrict": {"text"}, "answer": {"question", "answer"}}.get(kind, {"order"})
    require(needed <= entry.keys(), f"it needs {' and '.join(sorted(needed))}")
    if kind == "restrict":
        return Step.restricting(entry["text"], space.problem.encoding)
    if kind == "answer":
        [answer] = files.match_names([entry["answer"]], ANSWERS, "answer")
        return Step.answering(Question(*_named(entry["question"], actions)), answer)
    step = Step.ordering(kind, [_named(level, actions) for level in entry["order"]])
    if not step.statements:
        raise InputError("a step compares fewer than two actions.")
    return step
