"""A dialogue as the browser's forms change it: each form once, and only if it is up to date."""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import pandas as pd

from marginlab.elicitation import Action, Contradiction, Elicitation, Step
from marginlab.errors import InputError
from marginlab.files import match_names, parse_number

Form = Mapping[str, str]


class OutOfDate(InputError):
    """The form comes from a page that showed an earlier state of the dialogue."""


@dataclass(frozen=True)
class Conflict:
    """A change that was refused as a contradiction. It waits for the user to choose a way out."""

    change: Callable[[], Any]
    error: Contradiction
    #: The statement that it would add, if any, and the recorded steps that stand in its way.
    new: Step | None
    steps: list[Step]


class Session:
    def __init__(self, dialogue: Elicitation, title: str | None) -> None:
        self.dialogue, self.title, self.finished = dialogue, title, threading.Event()
        #: Every form carries the number that this had when its page was made.
        self.revision = 0
        #: What the last form did, or could not do.
        self.notice = ""
        self.conflict: Conflict | None = None
        self.weight_ranges = pd.DataFrame()
        self._prepared: int | None = None

    def prepare(self, asking: bool) -> None:
        """Work out what a page shows, and save that. No page goes on from an unsaved answer."""
        dialogue = self.dialogue
        if asking:
            dialogue.next_question()
        if self._prepared != self.revision:
            self.weight_ranges = dialogue.weight_ranges
            _ = dialogue.weights, dialogue.best, dialogue.max_regret
            if dialogue.autosave is not None and (dialogue.history or self.revision):
                dialogue.save(dialogue.autosave)
            self._prepared = self.revision

    def answer_at(self, number: int) -> Step | None:
        steps = self.dialogue.history
        return next((s for s in steps if s.number == number and s.question is not None), None)

    def apply(self, form: Form) -> None:
        if form.get("revision") != str(self.revision):
            raise OutOfDate(
                "That page was out of date, so nothing was changed. This is the dialogue as it is."
            )
        self.revision += 1
        conflict, self.conflict, self.notice = self.conflict, None, ""
        dialogue, order, choice = self.dialogue, form.get("do"), form.get("choice")
        if order != "settle" or conflict is None:
            change = self._change(form)
        elif choice == "withdraw":
            self.notice = "Withdrawn: that change was not recorded."
            return
        else:
            change = conflict.change
            dialogue.soften() if choice == "soften" else dialogue.undo(_whole(form, "choice"))

        before = list(dialogue.history)
        try:
            change()
        except Contradiction as error:
            involved = [*error.earlier, error.step]
            new = next((step for step in involved if step not in before), None)
            if order == "answer":  # the open question may be another by then
                change = partial(dialogue.record, error.step)
            self.conflict = Conflict(change, error, new, [s for s in involved if s in before])
            return
        if added := [step for step in dialogue.history if step not in before]:
            self.notice = "" if order == "answer" else f"Step {added[0].number} is now {added[0]}."
        else:
            self.notice = f"Taken back: {next(s for s in before if s not in dialogue.history)}."

    def _change(self, form: Form) -> Callable[[], Any]:
        """What a form asks for. It holds steps and not numbers, so it can be tried again later."""
        dialogue, choice = self.dialogue, form.get("choice", "")
        match form.get("do"):
            case "answer":
                return partial(dialogue.answer, choice)
            case "correct":
                return partial(dialogue.correct, self._step(form), choice)
            case "undo":
                return partial(dialogue.undo, self._step(form))
            case "restrict":
                return partial(dialogue.restrict, form.get("text", ""))
            case "weigh":
                return partial(dialogue.restrict, _restriction(form, self.weight_ranges.index))
            case "prefer":
                pair = self._action(form, "first"), self._action(form, "second")
                if choice == "indifferent":
                    return partial(dialogue.indifferent, *pair)
                return partial(dialogue.prefer, *(pair[::-1] if choice == "second" else pair))
            case "rank":
                place = {a: _whole(form, f"place{k}") for k, a in enumerate(dialogue.optima)}
                levels = groupby(sorted(place, key=place.__getitem__), place.__getitem__)
                return partial(dialogue.rank, [set(level) for _, level in levels])
        raise InputError("That form is not one of this page's.")

    def _step(self, form: Form) -> Step:
        if not 1 <= (number := _whole(form, "step")) <= len(self.dialogue.history):
            raise InputError(f"There is no step {number}.")
        return self.dialogue.history[number - 1]

    def _action(self, form: Form, key: str) -> Action:
        actions = self.dialogue.space.actions
        if (index := _whole(form, key)) >= len(actions):
            raise InputError("That action is not one of this dialogue's.")
        return actions[index]

    def own_action(self, form: Form) -> tuple[Action, Action]:
        """The proposal that the form showed, and the action that the user made of it."""
        dialogue, proposal = self.dialogue, self._action(form, "proposal")
        if proposal.decision is None:
            if not (typed := form.get("name", "").strip()) and "row" not in form:
                raise InputError("Choose the one that you find better.")
            names = dialogue.space.problem.actions
            own = dialogue.action(typed or names[min(_whole(form, "row"), len(names) - 1)])
        else:
            own = dialogue.action(_decision(form, proposal.decision))
        if own is proposal:
            raise InputError("That is the proposal itself. Change something, and compare again.")
        return proposal, own


def _whole(form: Form, key: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text := form.get(key, "")):
        raise InputError(f"The form's {key} must be a whole number, not {text[:40]!r}.")
    return int(text)


def _decision(form: Any, proposed: Any) -> list[float]:
    """The proposal's values, with those of the form's fields and its lines of further changes."""
    values, labels = proposed.tolist(), proposed.index.tolist()
    # An unticked box sends nothing, so a hidden 0 stands before it.
    typed = {j: form.getlist(f"x{j}")[-1] for j in range(len(values)) if f"x{j}" in form}
    for line in filter(str.strip, form.get("changes", "").splitlines()):
        name, equals, text = line.rpartition("=")
        if not equals:
            raise InputError(f"Write each further change as NAME = VALUE, not as {line[:80]!r}.")
        typed[labels.index(match_names([name.strip()], labels, "name")[0])] = text
    for j, text in typed.items():
        if text != field_text(values[j]):  # an untouched field keeps the digits that it hides
            try:
                values[j] = parse_number(text)
            except InputError as error:
                raise InputError(f"{labels[j]}: {error}") from None
    return values


def field_text(value: float) -> str:
    return f"{round(value, 9):z.9g}"


def _restriction(form: Form, names: Iterable[Any]) -> str:
    """The text for "this weight is at least that one", or "at least 20%". Menus send positions."""
    terms = {str(j): _quoted(str(name)) for j, name in enumerate(names)}
    left, right = (terms.get(side, side) for side in (form.get("left", ""), form.get("right", "")))
    if left == right:
        raise InputError("Choose two different things to weigh against each other.")
    return f"{left} {form.get('relation', '')} {right}"


def _quoted(name: str) -> str:
    if re.fullmatch(r"[^\W\d][\w =]*", name):
        return name
    return next((f"{mark}{name}{mark}" for mark in "\"'`" if mark not in name), name)
