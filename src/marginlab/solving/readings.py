"""When a model is worth reading again in another way.

``solve`` first multiplies squares out and writes norms as cones, which suits nearly every model.
"""

from .attempt import FINAL
from .checking.verify import SMALL_OBJECTIVE, TOLERANCE
from .programs.problem_class import CONVEX, ProblemClass, continuous_class
from .programs.program import Program
from .reading.compile import Compiled, compile_model
from .rewriting.reformulate import reformulate
from .solution import Solution, Status

#: An objective this many times smaller than its constant has lost half of its digits.
_CANCELLATION = 1e8


def better_reading(compiled: Compiled, rewritten: Program, kind: ProblemClass) -> Compiled | None:
    """Another reading of a model that is not convex, even as ``rewritten``; None if none helps."""
    if kind in CONVEX:
        return None
    if compiled.norms:  # cones are no use to a local solver
        return None if continuous_class(rewritten) in CONVEX else compile_model(compiled.model)
    row, first, second, _ = compiled.program.products
    is_general = kind in (ProblemClass.NLP, ProblemClass.MINLP)
    if not is_general or not ((first != second) & (row < compiled.program.rows)).any():
        return None
    # Not multiplied out, it may show a cone such as Σx² ≤ (t + u)².
    other = compile_model(compiled.model, expand_squares=False)
    found = reformulate(other.program) if other.program.symbolic else None
    has_cones = found is not None and len(found.program.cones.row)
    return other if found and has_cones and continuous_class(found.program) in CONVEX else None


def lost_in_squares(solution: Solution) -> bool:
    """Whether multiplying squares out may have cost the digits that the answer needs."""
    if solution.compiled is None or solution.problem_class not in CONVEX:
        return False
    program = solution.compiled.program
    crossed = program.products.row[program.products.first != program.products.second]
    if solution.status not in FINAL:
        return bool(len(crossed))
    # A violation is measured against a row's terms, and multiplied out these are too large.
    if (solution.violation or 0.0) > TOLERANCE / 100 and (crossed < program.rows).any():
        return True
    size = max(abs(solution.objective or 0.0), SMALL_OBJECTIVE)
    cancels = solution.status is Status.OPTIMAL and abs(program.constant) > _CANCELLATION * size
    return cancels and bool(len(program.products.row))
