"""The conversation of ``marginlab elicit``. It is on stderr, so stdout holds only the result."""

import math
import re
import sys
from collections.abc import Callable
from functools import partial

from marginlab.elicitation import (
    Action,
    ChangedElsewhere,
    Contradiction,
    Elicitation,
    SimulatedDecisionMaker,
    bound_sentence,
    confidence_sentence,
    doubt_sentence,
    history_table,
    percent_up,
    side_by_side,
    weights_sentence,
)
from marginlab.errors import InputError
from marginlab.files import name_key
from marginlab.preferences import display
from marginlab.solving import progress

from .options.words import name_list

_HELP = """\
  1, 2, =          the first is better; the second is; they are equally good
  undo [STEP]      take back the last step, or that one
  correct STEP 2   change that step's answer to 1, 2 or =
  A > B > C        state an order, with ~ between equally good actions
  better A         A is better than the recommendation
  restrict TEXT    restrict the weights, as in: restrict f2 >= f3
  show [A, B]      the recommendation, or those actions
  history          every step so far
  guide, paper     be asked questions; or improve on proposals, as in the paper
  quit             stop here with the recommendation; the dialogue can be resumed
An action is a name. In a knapsack it may be digits such as 0110…, or items: roof + lift."""
_ANSWERS = {
    **dict.fromkeys(("1", "first"), "first"),
    **dict.fromkeys(("2", "second"), "second"),
    **dict.fromkeys(("=", "~", "same", "equal", "indifferent"), "indifferent"),
}
_SHORT = {"u": "undo", "r": "restrict", "h": "history", "s": "show", "b": "better", "?": "help"}
_STOP = ("q", "quit", "exit", "stop", "accept")


class Terminal:
    def __init__(self, dialogue: Elicitation, paper: bool) -> None:
        self.dialogue, self.paper = dialogue, paper

    def talk(self) -> None:
        dialogue = self.dialogue
        # A dialogue that had ended stays open on resuming, so that its last answer can be undone.
        stay_open, prompt = bool(dialogue.history), ""
        shown: tuple[object, bool] = None, False
        _say(dialogue.assumption)
        while True:
            if shown != (dialogue.stage, self.paper):
                shown, prompt = (dialogue.stage, self.paper), self._show()
            ended = not self.paper and dialogue.next_question() is None
            if ended and not stay_open:
                return
            line = _ask(prompt)
            if line is None or name_key(line) in _STOP or (ended and not line):
                return
            try:
                stay_open = not self._execute(line) or self.paper
            except InputError as error:
                # The step was taken but could not be saved; or no further one can be.
                if shown[0] is not dialogue.stage or isinstance(error, ChangedElsewhere):
                    raise
                _say(str(error))

    def watch(self, person: SimulatedDecisionMaker) -> None:
        """Let a simulated decision maker answer, with a line for each question."""
        dialogue = self.dialogue
        while True:
            with progress():
                question = dialogue.next_question()
                self._save_figures()
            if dialogue.history:
                step, chance = dialogue.history[-1], confidence_sentence(dialogue)
                _say(f"{step.number:>3}. {step}. {bound_sentence(dialogue)} {chance}".rstrip())
            if question is None:
                break
            dialogue.answer(person.choose(question))
        _say(f"The simulated decision maker's true regret is {person.regret(dialogue.best):.3g}.")

    def _show(self) -> str:
        """Print the state of things, and return the prompt."""
        dialogue = self.dialogue
        with progress():
            question = None if self.paper else dialogue.next_question()
            sentences = [weights_sentence(dialogue), self._bound()]
            sentences += [confidence_sentence(dialogue), doubt_sentence(dialogue)]
            self._save_figures()
        parts: list[display.Section] = [(sentence, None) for sentence in sentences if sentence]
        if question is not None:
            again = any(set(step.question or ()) == set(question) for step in dialogue.history)
            title = (
                f"Question {len(dialogue.history) + 1}{', once more to be sure' if again else ''}"
            )
            parts.append((f"{title}: which is better?", side_by_side(question, numbered=True)))
            prompt = "1, 2, = (equally good), u (undo), q (quit), ? (more)"
        elif not self.paper:
            prompt = "No question is left. Enter to finish, u (undo), ? (more)"
        elif not dialogue.stage.statements and len(dialogue.optima) > 1:
            parts = [("The best actions on single objectives", side_by_side(dialogue.optima))]
            order = " > ".join(str(action.name) for action in dialogue.optima)
            prompt = f"Order them, as in {order}; ? (more)"
        else:
            parts.append(("Proposal", side_by_side([dialogue.proposal])))
            prompt = "accept, better ACTION, restrict TEXT, u (undo), ? (more)"
        print(f"\n{display.text_of(parts)}\n", file=sys.stderr)
        return prompt

    def _bound(self) -> str:
        dialogue = self.dialogue
        sentence = bound_sentence(dialogue)
        recent = [s.max_regret for s in dialogue.history[-5:] if s.has_figures]
        if len(recent) < 2 or not all(map(math.isfinite, recent)):
            return sentence
        return f"{sentence} Lately: {' → '.join(map(percent_up, recent))}"

    def _save_figures(self) -> None:
        dialogue = self.dialogue
        if dialogue.autosave is not None and dialogue.history:
            _ = dialogue.weights, dialogue.best, dialogue.max_regret
            dialogue.save(dialogue.autosave)

    def _execute(self, line: str) -> bool:
        """Carry out one line. True if it answered the question."""
        dialogue = self.dialogue
        question = None if self.paper else dialogue.next_question()
        word, _, rest = line.partition(" ")
        word, rest = _SHORT.get(name_key(word), name_key(word)), rest.strip()
        answers = {}
        if question is not None:  # 1 and 2 keep their meaning where actions have those names
            names = (name_key(action.name) for action in question)
            answers = dict(zip(names, ("first", "second"), strict=True)) | _ANSWERS
        if (answer := answers.get(name_key(line))) is not None:
            self._state(lambda: dialogue.answer(answer))
        elif word == "restrict":
            self._state(lambda: dialogue.restrict(rest))
        elif ">" in line or "~" in line.strip("~"):
            order = [set(map(self._action, level.split("~"))) for level in line.split(">")]
            self._state(lambda: dialogue.rank(order))
        elif word == "better" and rest:
            worse = dialogue.proposal if self.paper else dialogue.best
            self._state(lambda: dialogue.prefer(self._action(rest), worse))
        elif word == "undo" and (not rest or rest.isdecimal()):
            _say(f"Taken back: {dialogue.undo(int(rest[:9]) if rest else None)}")
        elif word == "correct" and (given := re.fullmatch(r"(\d{1,9})\s+(\S+)", rest)):
            try:
                dialogue.correct(int(given[1]), _ANSWERS.get(name_key(given[2]), given[2]))
            except Contradiction as error:
                _say(f"{error.cause}\nNothing was changed. First undo step {error.step.number}.")
        elif word == "show":
            actions = list(map(self._action, name_list(rest))) or [dialogue.best]
            print(display.text_of([("Actions", side_by_side(actions))]), file=sys.stderr)
        elif word == "history" and dialogue.history:
            print(display.text_of([("History", history_table(dialogue))]), file=sys.stderr)
        elif word == "history":
            _say("Nothing has been said yet.")
        elif word in ("guide", "paper"):
            self.paper = word == "paper"
        elif word == "help":
            _say(_HELP)
        else:
            _say("Not understood. Type ? for what you can say.")
        return answer is not None

    def _action(self, text: str) -> Action:
        text = text.strip()
        try:
            return self.dialogue.action(text)
        except InputError:
            if self.dialogue.space.kind != "knapsack" or re.fullmatch(r"[01 ]*|[aA]\d+", text):
                raise
        return self.dialogue.action([item.strip() for item in text.split("+")])

    def _state(self, say: Callable[[], None]) -> None:
        """Make a statement. If it contradicts earlier ones, offer the ways out."""
        dialogue = self.dialogue
        while True:
            try:
                return say()
            except Contradiction as error:
                conflict = error
            _say(conflict.cause)
            steps = {str(step.number): step for step in conflict.earlier}
            ways = [f"{' or '.join(steps)} (undo that step)"] if steps else []
            if conflict.can_soften:
                ways.append("soft (go on with the soft margin; the proof is then lost)")
            replies = {*steps, "soft"} if conflict.can_soften else set(steps)
            reply = "?" if replies else ""
            while reply and reply not in replies:
                typed = _ask(", ".join([*ways, "or Enter (withdraw it)"]))
                reply = name_key(typed or "").removeprefix("undo").strip()
            if not reply:
                return _say(f"Not recorded: {conflict.step}")
            if reply == "soft":
                dialogue.soften()
            else:
                _say(f"Taken back: {dialogue.undo(steps[reply])}")
            say = partial(dialogue.record, conflict.step)


def _say(text: str) -> None:
    print(display.text_of([(line, None) for line in text.splitlines()]), file=sys.stderr)


def _ask(prompt: str) -> str | None:
    """One line, or None at the end of the input."""
    print(display.text_of([(prompt, None)]), "\n> ", sep="", end="", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not line or not sys.stdin.isatty():
        print(file=sys.stderr)
    return line.strip() if line else None
