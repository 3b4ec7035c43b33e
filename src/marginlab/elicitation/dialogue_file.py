"""A dialogue as versioned JSON. It holds what was said; every proof is made again from that."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from marginlab import files
from marginlab.errors import InputError
from marginlab.files.source import FilePath, as_path
from marginlab.preferences import DecisionProblem
from marginlab.preferences.restrictions import parse_restrictions
from marginlab_models import Lq

from . import summary
from .actions import Action, ActionSpace, Question, plain
from .knapsack import Knapsack, KnapsackSpace
from .model_space import ModelSpace
from .stage import Stage
from .steps import ANSWERS, Contradiction, Step
from .table_space import TableSpace

if TYPE_CHECKING:
    from .dialogue import Elicitation

FORMAT_VERSION = 2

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
    written = Counter(str(action.name) for action in set(named))
    if alike := [name for name, count in written.items() if count > 1]:
        raise InputError(
            f"Cannot write {path}: two actions are written {alike[0]!r}. Give them distinct names."
        )
    code = {
        "norm": not isinstance(margin.norm, Lq),
        "loss": callable(margin.loss),
        "formulation": margin.formulation is not None,
        "parameters": bool(margin.parameters),
    }
    content = {
        "problem": _described(space),
        "settings": {
            "tolerance": dialogue.tolerance,
            "norm": str(margin.norm.q) if isinstance(margin.norm, Lq) else None,
            "loss": margin.loss if isinstance(margin.loss, str) else None,
            "not_stored": [name for name, is_code in code.items() if is_code],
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
    with dialogue.saved.replacing(path, _statements(content), _statements_in):
        files.write_document(path, "dialogue", FORMAT_VERSION, content)


def _statements(document: dict[str, Any]) -> list[Any]:
    """What was said. The figures are left out, since merely resuming a dialogue may add some."""
    decisions = {action["name"]: action.get("decision") for action in document["actions"]}

    def statement(step: dict[str, Any]) -> Any:
        # Two terminals may give one name to different decisions.
        levels = [step["question"]] if "question" in step else step.get("order", [])
        named = [[(name, decisions[name]) for name in level] for level in levels]
        return step["kind"], step.get("answer"), step.get("text"), named

    return list(map(statement, document["steps"]))


def _statements_in(path: FilePath) -> list[Any]:
    document = files.read_document(path, "dialogue", FORMAT_VERSION)
    with files.reading(path):
        return _statements(document)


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
        source, settings = _settings(document, source, given)
        dialogue = start(source, **settings | given)
        _require_same(document["problem"], _described(dialogue.space))
        actions = _actions(dialogue.space, document["actions"])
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
    if autosave is not None:
        dialogue.saved.expect(autosave, [])
    dialogue.saved.expect(path, _statements(document))
    dialogue.autosave = autosave
    return dialogue


def _settings(
    document: dict[str, Any], source: Any, given: dict[str, Any]
) -> tuple[Any, dict[str, Any]]:
    problem, saved = document["problem"], document["settings"]
    names = problem["objectives"]
    if document["version"] == 1:  # its only code could be a norm
        saved = saved | {"loss": None, "not_stored": [] if saved["norm"] else ["norm"]}
    keys = ("tolerance", "norm", "C", "p", "loss", "seed", "restrictions")
    settings = {key: saved[key] for key in keys}
    if missing := [name for name in saved["not_stored"] if name not in given]:
        raise InputError(
            f"the dialogue has a {missing[0]} of your own, so give it again with {missing[0]}=."
        )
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
        # The file has names as text, whatever they are in a table.
        label = {str(c): c for c in source.columns} if isinstance(source, pd.DataFrame) else {}
        settings["minimize"] = [label.get(name, name) for name in problem["minimize"]]
        divisors = zip((label.get(name, name) for name in names), problem["scale"], strict=True)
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


def _actions(space: ActionSpace, entries: list[dict[str, Any]]) -> dict[str, Action]:
    """The saved actions by name. One whose scores have changed is refused."""
    rows = defaultdict(list)
    if isinstance(space, TableSpace):  # the file has names as text, whatever they are in the table
        for row, name in enumerate(space.problem.actions.tolist()):
            rows[str(name)].append(row)
    actions = {}
    for entry in entries:
        name = entry["name"]
        if isinstance(space, ModelSpace):
            candidates = [space.find(dict(entry["decision"]))]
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
        then = saved[objective]
        if now != then and (isinstance(now, str) or not abs(now - then) <= 1e-9 * size):
            return f"its {objective} was {then}, and is now {now}"
    return None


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
    """A conflict never goes away as steps are added, so bisection finds where it starts."""
    dialogue.replace_history([], steps, check=False)
    stages = [step.stage for step in steps]

    def conflicts(stage: Stage) -> bool:
        stage.check()
        return bool(stage.conflict)

    def is_refused(stage: Stage) -> bool:
        return conflicts(stage) and dialogue.refuses(stage)

    if not stages or not conflicts(stages[-1]):
        return
    first = bisect_left(stages, True, key=conflicts)
    for stage in stages[first:]:
        stage.conflict = stages[first].conflict
    if is_refused(stages[-1]):
        first = bisect_left(stages, True, first, key=is_refused)
        cause = Contradiction(stages[first].conflict, steps[first], steps[:first]).cause
        raise InputError(f"step {first + 1} cannot stand. {cause}")
