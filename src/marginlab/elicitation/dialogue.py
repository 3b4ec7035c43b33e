"""``Elicitation``: the dialogue with a decision maker."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import pandas as pd

from marginlab.errors import InputError
from marginlab.files import FilePath, match_names, reading
from marginlab.preferences import (
    Choquet,
    InconsistentPreferences,
    Linear,
    Piecewise,
    ValueModel,
    as_seed,
    parse_restrictions,
)
from marginlab.solving import limited_to, within_time_limit
from marginlab_models import Norm, Rule, as_loss, as_norm, as_positive

from .actions.sources import action_space
from .actions.space import Action, Question, plain
from .history import Contradiction, continued, split_at
from .margin import MarginModel, as_C
from .mistakes.bayesian import Bayesian
from .mistakes.questions import with_random_sides
from .regret.minimax_regret import MinimaxRegret
from .saved import document
from .saved.locking import SavedFiles
from .stage import Stage
from .statements import given_statements
from .steps import ANSWERS, Step, finite

_VALUE_MODELS = {Linear: "a weighted sum", Piecewise: "value curves", Choquet: "a Choquet integral"}


class Elicitation:
    """Finds a decision maker's best action, and proves how much could still be lost.

    Either let it ask, with ``next_question`` and ``answer``; or, as in Carrizosa's section 3,
    ``rank`` the ``optima``, look at the ``proposal``, and ``prefer`` or ``restrict``. The two mix.

    Args:
        source: A Knapsack, a table or DecisionProblem, or a concrete Pyomo model (left unchanged).
        tolerance: Questions stop once ``max_regret`` is within it. 0 asks for the proved best. It
            can be lowered later, to go on.
        mistakes: The share of answers that may be slips, below a half. Questions then also go on
            until ``confidence`` is 97.5%. With 0, every answer is taken to be right.
        objectives: For a Pyomo model: expressions by name, or its components or their names. By
            default, all of its Objectives, active or not.
        minimize: The objectives on which less is better.
        upper: Upper ends of interval scores, in the form that the source has its lower ends. Stated
            preferences then hold in the worst case; questions and regret use midpoints.
        ordinal: For a table, as in DecisionProblem.
        value: A weighted sum by default. ``Piecewise`` or ``Choquet`` can end on an unsupported
            point. For those, a knapsack's or an integer model's Pareto front is listed first.
        scale: "range" (the default) has the weights apply to scores divided by their ranges;
            "none" to the scores as they are, as in the paper. A mapping gives divisors.
        ranges: What regret is measured in; by default each objective's range over ``optima``. Where
            that is 0, its size serves (in a table, its whole range), and then 1. Under curves or a
            capacity, regret is a share of the value between the worst and the best scores in the
            table or on the front.
        restrictions: Text such as "f2 >= f3", about the weights as shown.
        norm, C, p, loss, formulation, parameters: The margin model, as in ``learn_weights``. With
            C, statements may conflict.
        solver, options: For the feasible set, as in ``solve``.
        weights_solver: For the margin model. A table has no other, so there ``solver`` serves too.
        time_limit: Seconds for each call, such as ``next_question``. At the limit the call raises
            NotOptimal, and loses neither answers nor bounds. It can be raised later, to go on.
        seed: For the sample of weights by which questions are chosen.
        autosave: A file to save to after every change.
    """

    def __init__(
        self,
        source: Any,
        tolerance: float = 0.0,
        mistakes: float = 0.1,
        *,
        objectives: Any = None,
        minimize: Iterable[Any] | None = None,
        upper: Any = None,
        ordinal: Mapping[Any, Iterable[Any]] | None = None,
        value: ValueModel | None = None,
        scale: str | Mapping[Any, float] | None = None,
        ranges: Any = None,
        restrictions: Iterable[str] = (),
        norm: float | Norm = 2,
        C: float | str | None = None,
        p: float = 1,
        solver: str | None = None,
        options: Mapping[str, Any] | None = None,
        weights_solver: str | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        autosave: FilePath | None = None,
        loss: str | Rule | None = None,
        formulation: Callable[..., Any] | None = None,
        parameters: Mapping[str, Any] | None = None,
    ) -> None:
        if options and (solver is None or not isinstance(options, Mapping)):
            raise InputError("Options are a mapping for one solver, so name it with solver=.")
        seed, tolerance, mistakes = as_seed(seed), _as_tolerance(tolerance), as_mistakes(mistakes)
        norm, C, p = as_norm(norm), as_C(C), as_positive(p, "p", 1)
        as_loss(loss, p)
        self.autosave, self.saved = autosave, SavedFiles()
        if autosave is not None:
            self.saved.reserve(autosave)
        #: Every step so far, with the weights, the recommendation and the bound after it.
        self.history: list[Step] = []
        self._asked: Question | None = None
        with limited_to(time_limit):
            described = {"objectives": objectives, "minimize": minimize, "upper": upper}
            described |= {"scale": scale, "ordinal": ordinal, "value": value}
            self.space = space = action_space(source, ranges, solver, options, described)
            if space.kind == "table":
                weights_solver = weights_solver or solver
            self.margin = MarginModel(norm, C, p, weights_solver, formulation, loss, parameters)
            self.minimax = MinimaxRegret(space, tolerance, seed, time_limit)
            self.bayesian = Bayesian(self.minimax, mistakes)
            self.restrictions = parse_restrictions(restrictions, space.problem.encoding)
            given = [*given_statements(space), *self.restrictions]
            self._first = Stage(self.bayesian, self.margin, None, given)
            if self._first.is_refused():
                raise InconsistentPreferences(self._first.conflict)

    @property
    def stage(self) -> Stage:
        return self.history[-1].stage if self.history else self._first

    @property
    def tolerance(self) -> float:
        return self.minimax.tolerance

    @tolerance.setter
    def tolerance(self, tolerance: float) -> None:
        self.minimax.tolerance, self._asked = _as_tolerance(tolerance), None

    @property
    def time_limit(self) -> float | None:
        return self.minimax.time_limit

    @time_limit.setter
    def time_limit(self, seconds: float | None) -> None:
        self.minimax.time_limit = seconds

    @property
    def mistakes(self) -> float:
        return self.bayesian.mistakes

    @property
    def ranges(self) -> pd.Series:
        """What regret is measured in: the value lost is divided by ω · ranges."""
        return self.space.ranges.copy()

    @property
    def minimize(self) -> list[Any]:
        return list(self.space.problem.criteria.minimized)

    @property
    def optima(self) -> list[Action]:
        """The best actions on single objectives. One that is best on several is listed once."""
        return list(dict.fromkeys(self.space.optima))

    @property
    def weights(self) -> pd.Series:
        """The max-margin weights, as shares of their total."""
        return self.stage.weights.copy()

    @property
    def importance(self) -> pd.Series:
        """``weights`` or, under value curves or a capacity, each criterion's share."""
        return (self.space.shown_weights @ self.stage.weights.to_numpy()).rename("importance")

    @property
    def weight_ranges(self) -> pd.DataFrame:
        """The "min" and "max" of each ``importance``, over the weights that fit what is kept."""
        return pd.DataFrame(
            self.stage.weight_ranges, self.space.shown_weights.index, ["min", "max"]
        )

    @property
    def raw_weights(self) -> pd.Series:
        """ω as the margin model has it."""
        return self.stage.fit.raw_weights

    @property
    def unit_weights(self) -> pd.Series:
        """What one unit of each objective is worth. Ratios are trade-offs."""
        if not isinstance(self.space.problem.value, Linear):
            raise InputError("Under this value model a unit has no single worth.")
        return (self.weights / self.space.feature_units).rename("per unit")

    @property
    def proposal(self) -> Action:
        """The paper's proposal: the best action under ``weights``."""
        return self.stage.proposal

    @property
    def best(self) -> Action:
        """The recommendation. It is ``proposal`` until questions are asked.

        Then it is the likeliest to be within the tolerance; with ``mistakes=0``, the least
        regrettable.
        """
        return self.stage.best

    @property
    def max_regret(self) -> float:
        """A true bound on what ``best`` can lose, over ω · ranges, under the ``assumption``.

        It is infinite unless what was said ``fits``.
        """
        return self.stage.max_regret

    @property
    def proved(self) -> bool:
        """Whether ``max_regret`` is within the tolerance, and slips are ruled out well enough."""
        return self.stage.proved

    @property
    def confidence(self) -> float | None:
        """The estimated chance that ``best`` is within the tolerance; None unless ``fits``.

        The prior leans a little towards lopsided weights. Slips are independent, and their chance
        rises to a half as the difference in value falls from the tolerance (at most 1%) to 0. A
        loss no larger than a difference that was called equal, up to 2%, counts as none.
        """
        return self.stage.confidence

    @property
    def doubtful(self) -> list[Step]:
        """The answers that are set aside, because no weights fit them together with the rest."""
        aside = self.stage.doubtful
        return [s for s in self.history if s.kind == "answer" and s.statements[0] in aside]

    @property
    def fits(self) -> bool:
        """False if what was said conflicts more than slips can explain. Nothing is then proved."""
        return self.stage.fits

    @property
    def assumption(self) -> str:
        """What the proof and the confidence assume, in words."""
        value = _VALUE_MODELS.get(type(self.space.problem.value), "the value model")
        premise = f"The proof assumes that preferences follow {value}, and that"
        if not self.mistakes:
            return f"{premise} every answer is right."
        return (
            f"{premise} the answers that it keeps are right. The confidence allows for "
            f"{100 * self.mistakes:g}% of answers being slips."
        )

    def action(self, given: Any) -> Action:
        """An action from its name or its decision. One that is not feasible is refused.

        A decision is values in order or by name, a set of items, or the Pyomo model with its
        values. ``prefer``, ``indifferent`` and ``rank`` take the same.
        """
        return self.space.find(given)

    def next_question(self) -> Question | None:
        """Two actions to choose between, or None when it is time to stop."""
        if self._asked is None and (question := self.stage.ask()):
            if self.mistakes:
                earlier = [step.question for step in self.history]
                question = with_random_sides(question, earlier, self.minimax.seed)
            _ = question.first.name, question.second.name  # named in the order shown
            self._asked = question
        return self._asked

    @within_time_limit
    def answer(self, answer: str) -> None:
        """Answer the question that is open: "first", "second" or "indifferent"."""
        [answer] = match_names([answer], ANSWERS, "answer")
        if (question := self.next_question()) is None:
            raise InputError("There is no question to answer: the dialogue has ended.")
        # An answer fits some weights or is set aside, so only the worst cases of 4.2 can clash.
        self.record(Step.answering(question, answer), check=self.space.has_intervals)

    def prefer(self, better: Any, worse: Any) -> None:
        self._order("prefer", [[better], [worse]])

    def indifferent(self, first: Any, second: Any) -> None:
        self._order("indifferent", [[first, second]])

    def rank(self, actions: Iterable[Any]) -> None:
        """State an order, from the best action down. Equally good ones go in a set."""
        self._order("rank", [list(a) if isinstance(a, set | frozenset) else [a] for a in actions])

    def _order(self, kind: str, given: list[list[Any]]) -> None:
        levels = [[self.action(action) for action in level] for level in given if level]
        named = [action.name for level in levels for action in level]
        if len(set(named)) < max(len(named), 2):
            raise InputError(f"A comparison needs two or more actions, each once, not {named}.")
        self.record(Step.ordering(kind, levels))

    def restrict(self, text: str) -> None:
        """Restrict the weights as shown, as in "f2 >= f3" or "cost >= 20%"."""
        self.record(Step.restricting(text, self.space.problem.encoding))

    def record(self, step: Step, check: bool = True) -> None:
        """Add a step, such as the ``step`` of a Contradiction that has been settled."""
        self._replace_history(self.history, [step], check)
        self._changed()

    def undo(self, number: int | Step | None = None) -> Step:
        """Take back the last step, or the one with this number, and return it."""
        if not self.history:
            raise InputError("There is nothing to undo.")
        number = len(self.history) if number is None else number
        earlier, step, later = split_at(self.history, number)
        self._replace_history(earlier, later, bool(self.stage.conflict) or self.space.has_intervals)
        self._asked = None if later else step.question
        self._changed()
        return step

    def correct(self, number: int | Step, answer: str) -> None:
        """Change the answer of this step, and keep the later steps.

        With ``mistakes=0``, a Contradiction names a later step that could then not stand.
        """
        [answer] = match_names([answer], ANSWERS, "answer")
        earlier, step, later = split_at(self.history, number)
        if step.question is None:
            raise InputError(f"Step {step.number} is no answer. Undo it, and say what you mean.")
        if later and step.stage.conflict:
            raise InputError(f"Step {step.number} follows a conflict, so it can only be undone.")
        corrected = Step.answering(step.question, answer)
        corrected.number = step.number
        self._replace_history(earlier, [corrected, *later], check=True)
        self._changed()

    @within_time_limit
    def _replace_history(self, kept: list[Step], added: list[Step], check: bool) -> None:
        self.history, self._asked = continued(self._first, self.margin, kept, added, check), None

    def soften(self, C: float | str = "auto") -> None:
        """Go on with the soft margin 4.4. While statements conflict, nothing is proved."""
        self.margin = replace(self.margin, C=as_C(C) or "auto")
        self.stage.use(self.margin)
        self._changed()

    def _changed(self) -> None:
        if self.autosave is not None:
            self.save(self.autosave)

    def save(self, path: FilePath) -> None:
        """Write the dialogue as JSON, atomically.

        A file that it was loaded from or saved to is refused if its steps have changed since.
        """
        content = document.content(self.stage, self.history, self.restrictions)
        content["assumption"] = self.assumption
        if self.stage.assessed:
            content["doubtful"] = [step.number for step in self.doubtful]
        self.saved.write(path, content)

    @classmethod
    def load(cls, path: FilePath, source: Any = None, **settings: Any) -> Self:
        """Resume a saved dialogue. The file holds a knapsack; any other source is given again.

        It is refused if a judged action has changed. Solvers, time limits and code are not stored.
        One from before ``mistakes`` existed goes on with 0, unless it is given here.
        """
        saved, autosave = SavedFiles(), settings.pop("autosave", None)
        content = saved.read(path)
        if autosave is not None:
            saved.reserve(autosave)
        with limited_to(settings.get("time_limit")), reading(path):
            source, stored = document.arguments(content, source, settings)
            dialogue = cls(source, **stored | settings)
            steps = document.steps(content, dialogue.space)
            try:
                dialogue._replace_history([], list(steps), check=True)
            except Contradiction as error:
                raise InputError(f"step {error.step.number} cannot stand. {error.cause}") from None
        for step, figures in steps.items():
            step.recorded = figures
        dialogue.autosave, dialogue.saved = autosave, saved
        return dialogue

    @within_time_limit
    def to_dict(self) -> dict[str, Any]:
        """The result and the history as plain data, ready for JSON."""
        linear = isinstance(self.space.problem.value, Linear)
        return {
            "best": self.best.to_dict(),
            "max_regret": finite(self.max_regret),
            "tolerance": self.tolerance,
            "proved": self.proved,
            "mistakes": self.mistakes,
            "confidence": self.confidence,
            "doubtful": [step.number for step in self.doubtful],
            "fits": self.fits,
            "assumption": self.assumption,
            "weights": plain(self.weights),
            "unit_weights": plain(self.unit_weights) if linear else None,
            "ranges": plain(self.ranges),
            "questions": sum(step.kind == "answer" for step in self.history),
            "history": [step.to_dict() for step in self.history],
        }

    def __repr__(self) -> str:
        return f"<Elicitation of a {self.space.kind}, after {len(self.history)} steps>"


def _as_tolerance(tolerance: Any) -> float:
    return _as_share(tolerance, 1, "tolerance is a share of the ranges below 1, such as 0 or 0.01")


def as_mistakes(mistakes: Any) -> float:
    return _as_share(mistakes, 0.5, "mistakes is a share of the answers below 0.5, such as 0.1")


def _as_share(share: Any, below: float, rule: str) -> float:
    if isinstance(share, bool) or not isinstance(share, Real) or not 0 <= float(share) < below:
        raise InputError(f"{rule}; not {share!r}.")
    return float(share)
