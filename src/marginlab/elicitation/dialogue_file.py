"""A dialogue as versioned JSON. It holds what was said; every proof is made again from that."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError, LimitError
from marginlab.files.source import FilePath, as_path
from marginlab.preferences import DecisionProblem
from marginlab.preferences.restrictions import parse_restrictions
from marginlab_models import Lq

from . import summary
from .actions import Action, ActionSpace, Question, plain
from .knapsack import Knapsack, KnapsackSpace
from .model_space import ModelSpace
from .steps import ANSWERS, Contradiction, Step

if TYPE_CHECKING:
    from .dialogue import Elicitation

FORMAT_VERSION = 1
MAX_SAVED_STEPS = 2_000

_ORDERINGS = ("prefer", "indifferent", "rank")


def check_new(path: FilePath) -> None:
    files.check_output(path)
    if as_path(path).exists():
        raise InputError(
            f"{path} exists, and a new dialogue would overwrite it. Resume it with "
            "Elicitation.load(path, source, autosave=path), or use another name."
        )


def save(dialogue: Elicitation, path: FilePath) -> None:
    space, margin = dialogue.space, dialogue.margin
    steps, named = [], []
    for step in dialogue.history:
        # Saving must not wait for a search, so figures that are not at hand are left out.
        at_hand = step.has_figures
        steps.append(summary.said(step) | (summary.figures(step) if at_hand else {}))
        named += [
            *(action for level in step.levels for action in level),
            *([step.best] if at_hand else []),
        ]
    content = {
        "problem": _described(space),
        "settings": {
            "tolerance": dialogue.tolerance,
            "norm": str(margin.norm.q) if isinstance(margin.norm, Lq) else None,
            "C": margin.C,
            "p": margin.p,
            "seed": dialogue.guide.seed,
            "restrictions": dialogue.restrictions,
        },
        "actions": [action.to_dict() for action in dict.fromkeys(named)],
        "steps": steps,
    }
    if isinstance(space, KnapsackSpace):
        data = space.data
        content["knapsack"] = {
            "items": list(map(str, data.profits.columns)),
            "profits": data.profits.to_numpy(),
            "upper": None if space.upper is None else space.upper.values,
            "weights": data.weights.to_numpy(),
            "capacity": data.capacity.to_numpy(),
        }
    files.write_document(path, "dialogue", FORMAT_VERSION, content)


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
        and files.fold(space.problem.scale) == "none",
        "intervals": space.has_intervals,
    }


def load(
    start: Callable[..., Elicitation], path: FilePath, source: Any, given: dict[str, Any]
) -> Elicitation:
    document = files.read_document(path, "dialogue", FORMAT_VERSION)
    autosave = given.pop("autosave", None)
    if autosave is not None and not (
        as_path(autosave).exists() and as_path(autosave).samefile(as_path(path))
    ):
        check_new(autosave)
    with files.reading(path):
        if len(document["steps"]) > MAX_SAVED_STEPS:
            raise LimitError(
                f"{len(document['steps']):,} steps are past the limit of {MAX_SAVED_STEPS:,}."
            )
        source, settings = _settings(document, source, given)
        dialogue = start(source, **settings | given)
        _require_same(document["problem"], _described(dialogue.space))
        actions = {entry["name"]: _action(dialogue.space, entry) for entry in document["actions"]}
        for entry in document["actions"]:
            _require_unchanged(actions[entry["name"]], entry["objectives"])
        steps = [_step(dialogue.space, entry, actions) for entry in document["steps"]]
        _replay(dialogue, steps)
        names = list(dialogue.space.problem.encoding.names)
        for step, entry in zip(steps, document["steps"], strict=True):
            if "best" in entry:
                bound = math.inf if entry["max_regret"] is None else float(entry["max_regret"])
                weights = pd.Series(
                    [entry["weights"][str(name)] for name in names], names, float, "weight"
                )
                step.recorded = {
                    "weights": weights,
                    "best": actions[entry["best"]],
                    "max_regret": bound,
                }
    dialogue.autosave = autosave
    return dialogue


def _settings(
    document: dict[str, Any], source: Any, given: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    problem, saved = document["problem"], document["settings"]
    names = problem["objectives"]
    settings = {key: saved[key] for key in ("tolerance", "norm", "C", "p", "seed", "restrictions")}
    if settings["norm"] is None and "norm" not in given:
        raise InputError("the dialogue has a norm of your own, so give it again with norm=.")
    settings["ranges"] = problem["ranges"]
    if source is None:
        if problem["kind"] != "knapsack":
            raise InputError(
                f"the dialogue is about a {problem['kind']}, so give that again to resume it."
            )
        data = document["knapsack"]
        profits = pd.DataFrame(np.array(data["profits"], float), names, data["items"])
        source = Knapsack(profits, data["weights"], data["capacity"])
        settings["upper"] = data["upper"]
    if not isinstance(source, DecisionProblem):
        settings["minimize"] = problem["minimize"]
        divisors = zip(names, problem["scale"], strict=True)
        ordinal = set(map(files.fold, given.get("ordinal") or ()))
        settings["scale"] = {
            name: unit for name, unit in divisors if files.fold(name) not in ordinal
        }
        if problem["unscaled"]:
            settings["scale"] = "none"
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


def _action(space: ActionSpace, entry: dict[str, Any]) -> Action:
    if not isinstance(space, ModelSpace):
        return space.find(entry["name"])
    action = space.find(dict(entry["decision"]))
    space.call(action, str(entry["name"]))
    return action


def _require_unchanged(action: Action, saved: dict[str, Any]) -> None:
    scores = plain(action.objectives).items()
    for (objective, now), size in zip(scores, action.space.ranges, strict=True):
        then = saved[objective]
        if now != then and (isinstance(now, str) or not abs(now - then) <= 1e-9 * size):
            raise InputError(
                f"the data has changed since {action.name} was judged: its {objective} was "
                f"{then}, and is now {now}. Restore the data, or save under another name."
            )


def _step(space: ActionSpace, entry: dict[str, Any], actions: dict[str, Action]) -> Step:
    [kind] = files.match_names([entry["kind"]], ("answer", "restrict", *_ORDERINGS), "kind of step")
    if kind == "restrict":
        return Step(kind, tuple(parse_restrictions([entry["text"]], space.problem.encoding)))
    if kind == "answer":
        [answer] = files.match_names([entry["answer"]], ANSWERS, "answer")
        return Step.answering(Question(*(actions[name] for name in entry["question"])), answer)
    step = Step.ordering(kind, [[actions[name] for name in level] for level in entry["order"]])
    if not step.statements:
        raise InputError("a step compares fewer than two actions.")
    return step


def _replay(dialogue: Elicitation, steps: list[Step]) -> None:
    """If all the steps agree, so do the first few; only otherwise is each one checked."""
    dialogue.replace_history([], steps, check=False)
    dialogue.stage.check()
    if dialogue.stage.conflict:
        dialogue.replace_history([], [], check=False)
        try:
            for step in steps:
                dialogue.record(step)
        except Contradiction as error:
            raise InputError(
                f"step {len(dialogue.history) + 1} cannot stand. {error.cause}"
            ) from None
