"""When a model is worth reading again in another way.

``solve`` first gives squares helpers and writes norms as cones, which suits nearly every model.
"""

from .attempt import FINAL
from .checking.verify import SMALL_OBJECTIVE, TOLERANCE
from .programs.problem_class import CONVEX, ProblemClass, continuous_class
from .programs.program import Program
from .reading.compile import Compiled, Squares, compile_model
from .rewriting.reformulate import reformulate
from .solution import Solution, Status

#: An objective this many times smaller than its constant has lost half of its digits.
_CANCELLATION = 1e8


def better_reading(compiled: Compiled, rewritten: Program, kind: ProblemClass) -> Compiled | None:
    """Another reading of a model that is not convex, even as ``rewritten``; None if none helps."""
    is_general = kind in (ProblemClass.NLP, ProblemClass.MINLP, ProblemClass.SOS)
    if not is_general or continuous_class(rewritten) in CONVEX:
        return None
    model, expanded = compiled.model, compiled
    has_helpers = compiled.program.columns > len(compiled.variables) + compiled.norms
    # Squares of both signs may add up to something convex.
    if has_helpers and _is_convex(expanded := compile_model(model, norms=True)):
        return expanded
    # Not multiplied out, a product may show a cone such as Σx² ≤ (t + u)(y + z).
    row, first, second, _ = expanded.program.products
    if ((first != second) & (row < expanded.program.rows)).any():
        other = compile_model(model, squares="symbolic")
        if other.program.symbolic and _is_convex(other):
            return other
    # Cones are no use to a local solver.
    squares: Squares = "helpers" if has_helpers else "products"
    return compile_model(model, squares=squares) if compiled.norms else None


def _is_convex(compiled: Compiled) -> bool:
    found = reformulate(compiled.program)
    return continuous_class(found.program if found else compiled.program) in CONVEX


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
