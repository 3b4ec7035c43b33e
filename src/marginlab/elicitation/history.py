"""Changes to a dialogue's list of steps, and the contradictions that they may run into."""

from bisect import bisect_left
from numbers import Integral
from typing import Any

from marginlab.errors import InputError
from marginlab.preferences import InconsistentPreferences

from .margin import MarginModel
from .stage import Stage
from .statements import Comparison
from .steps import Step


class Contradiction(InconsistentPreferences):
    """A statement that no weights can honour together with earlier ones. It was not recorded.

    ``step`` is the refused one, and ``earlier`` holds the steps that it conflicts with. Undoing any
    one of those removes this conflict. ``given`` holds what the problem itself adds to it.
    """

    def __init__(self, conflict: list[Any], step: Step, history: list[Step]) -> None:
        super().__init__(conflict)
        involved = set(map(id, conflict))
        self.step = step
        self.earlier = [s for s in history if involved & set(map(id, s.statements))]
        said = {id(statement) for s in (*history, step) for statement in s.statements}
        self.given = [statement for statement in conflict if id(statement) not in said]
        #: A soft margin can give way on a comparison, but not on a restriction.
        self.can_soften = any(isinstance(statement, Comparison) for statement in conflict)

    @property
    def cause(self) -> str:
        lines = [f"\n  {statement}  (given at the start)" for statement in self.given]
        lines += [f"\n  {step}  (step {step.number})" for step in self.earlier]
        if not lines:
            return f"No weights can honour {self.step}, whatever else is said."
        return f"{self.step} contradicts what was said before:{''.join(lines)}"

    def __str__(self) -> str:
        ways = ["take back one of those steps with undo(number)"] if self.earlier else []
        if self.can_soften:
            ways.append("go on with the soft margin by soften(), which loses the proof")
        advice = f" To say it all the same, first {', or '.join(ways)}." if ways else ""
        return f"{self.cause}\nIt was not recorded.{advice}"

    def __reduce__(self) -> tuple[Any, ...]:
        # Its steps hold a Pyomo model, which cannot cross to another process.
        return InconsistentPreferences, (list(map(str, self.conflict)),)


def split_at(steps: list[Step], number: int | Step) -> tuple[list[Step], Step, list[Step]]:
    """The steps before this one, itself, and those after it."""
    k = number.number if isinstance(number, Step) else number
    if not isinstance(k, Integral) or not 1 <= k <= len(steps):
        raise InputError(f"There is no step {k!r}; they run from 1 to {len(steps)}.")
    return steps[: k - 1], steps[k - 1], steps[k:]


def continued(
    start: Stage, margin: MarginModel, kept: list[Step], added: list[Step], check: bool
) -> list[Step]:
    """The ``kept`` steps, and the ``added`` ones said after them. An error changes no step."""
    stage, stages = kept[-1].stage if kept else start, []
    for step in added:
        stage = Stage(start.bayesian, margin, stage, step.statements, step.kind == "answer")
        stages.append(stage)
    # A conflict never goes away as steps are added, so bisection finds where it starts.
    if check and stages and stage.has_conflict():
        first = bisect_left(stages, True, key=Stage.has_conflict)
        for later in stages[first:]:
            later.conflict = stages[first].conflict
        if stage.is_refused():
            first = bisect_left(stages, True, first, key=Stage.is_refused)
            raise Contradiction(stages[first].conflict, added[first], kept + added[:first])
    stage.use(margin)
    for number, (step, stage) in enumerate(zip(added, stages, strict=True), len(kept) + 1):
        step.number, step.stage, step.recorded = number, stage, {}
    return kept + added
