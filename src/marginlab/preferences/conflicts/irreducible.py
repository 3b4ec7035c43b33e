"""An irreducible infeasible subsystem (IIS): statements that conflict, with none to spare."""

from collections.abc import Sequence
from typing import Any

from marginlab.errors import MarginlabError
from marginlab.reduction import Result, Rows, SolveOptions, worth_reducing
from marginlab.solving import Status
from marginlab_models import as_norm

from ..margin_models.instance import ModelInstance
from ..margin_models.spec import ModelSpec
from ..problems.problem import DecisionProblem
from ..values.restrictions import Restriction
from .feasibility import FeasibilityOracle
from .simple import dominated_pair, short_cycle


class InconsistentPreferences(MarginlabError):
    """No weights honour all the statements. ``conflict`` is an irreducible set of them."""

    def __init__(self, conflict: list[Any]) -> None:
        super().__init__(conflict)
        self.conflict = conflict

    def __str__(self) -> str:
        lines = "".join(f"\n  {statement}" for statement in self.conflict)
        if all(isinstance(statement, Restriction) for statement in self.conflict):
            return f"Only weights that are all zero meet these restrictions:{lines}"
        if len(self.conflict) == 1:
            head = (
                "No weights can honour this statement (should a criterion be minimised, or free?)"
            )
            advice = "Drop it"
        else:
            head, advice = "No weights can honour all of these statements", "Drop one of them"
        return f'{head}:{lines}\n{advice}, or allow some disagreement with C="auto" (--C auto).'


def any_conflict(problem: DecisionProblem, deadline: float) -> list[Any]:
    """A conflict among all of a problem's statements, or nothing if they can all hold."""
    families = problem.families(soft=False)
    count, width = sum(rows.count for rows in families), len(problem.encoding.names)
    if not (worth_reducing(count, width, hard=True) and problem.has_preference):
        return irreducible_conflict(problem, families, deadline)
    # The widest margin finds the rows that matter in fewer rounds than any vertex does.
    instance = ModelInstance(problem, ModelSpec(as_norm(2)))
    result = instance.solve(SolveOptions(deadline))
    if result.solution.status is Status.OPTIMAL:
        return []
    return irreducible_conflict(problem, instance.families, deadline, result)


def irreducible_conflict(
    problem: DecisionProblem, families: Sequence[Rows], deadline: float, tried: Result | None = None
) -> list[Any]:
    """A conflict among the restrictions and these families, or nothing if there is none.

    The kinds that people grasp at once come first: restrictions alone, a dominated pair, a cycle.
    The rows that a model was last ``tried`` on are a good start for any other.
    """
    if problem.restrictions and (conflict := _conflict(FeasibilityOracle(problem, [], deadline))):
        return conflict
    if families:
        problem.check_outliers(problem.compared)
    for search in (dominated_pair, short_cycle) if families else ():
        if (found := search(problem)) is not None:
            few = problem.with_statements(found).families(soft=False)
            oracle = FeasibilityOracle(problem, few, deadline)
            keys = [(k, i) for k, rows in enumerate(few) for i in range(rows.count)]
            return oracle.statements(oracle.irreducible(keys))
    batches = tried.answer.batches if tried and tried.answer else ()
    if [batch.family.rows for batch in batches] == list(families):
        start = [batch.ids for batch in batches]
    else:
        start = [rows.sample(200 + 4 * rows.width) for rows in families]
    return _conflict(FeasibilityOracle(problem, families, deadline, start))


def _conflict(oracle: FeasibilityOracle) -> list[Any]:
    found = oracle.check()
    return [] if found.w is not None else oracle.statements(oracle.irreducible(found.conflict))
