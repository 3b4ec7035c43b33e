from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import pyomo.environ as pyo

from ..data import dot
from ..errors import InputError


def hitting_set(
    conflicts: Sequence[Collection[Hashable]], *, costs: Mapping[Any, float] | None = None
) -> pyo.ConcreteModel:
    """The fewest statements to drop so that each known conflict loses one.

    Source: this project. It counts exactly what Carrizosa (2006), 4.4, approximates.

        min   Σₛ cₛ xₛ
        s.t.  Σ(xₛ : s ∈ K) ≥ 1    for K ∈ conflicts
              x binary

    No bound on the weights is known, so no big-M could switch a statement off safely. Here the
    weights do not appear. The optimum is a lower bound on every repair, and is a smallest repair
    once the statements that it keeps can all hold. cₛ is 1 unless ``costs`` says otherwise.
    """
    if not conflicts or not all(map(len, conflicts)):
        raise InputError("conflicts must list one or more sets of statements, none of them empty.")
    statements = list(dict.fromkeys(s for conflict in conflicts for s in conflict))

    model = pyo.ConcreteModel("hitting_set")
    model.K = pyo.RangeSet(0, len(conflicts) - 1)
    model.drop = pyo.Var(statements, within=pyo.Binary)
    cost = [float((costs or {}).get(s, 1)) for s in statements]

    model.objective = pyo.Objective(expr=dot(cost, model.drop.values()), sense=pyo.minimize)

    @model.Constraint(model.K)
    def hit(model: pyo.Block, k: int) -> Any:
        return sum(model.drop[s] for s in conflicts[k]) >= 1

    return model
