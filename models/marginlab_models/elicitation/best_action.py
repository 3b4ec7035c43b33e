from collections.abc import Sequence
from typing import Any

import pyomo.environ as pyo


def best_action(
    model: pyo.Block,
    objectives: Sequence[Any],
    importance: Sequence[float],
    *,
    at_least: Sequence[float] | None = None,
) -> pyo.Block:
    """The best action of any feasible set, under given weights on its objectives.

    Source: Carrizosa (2006), section 3, step k. The floors are ours.

        max   Σₖ ωₖ Ψₖ(x)
        s.t.  Ψₖ(x) ≥ ℓₖ    for k ∈ K
              x ∈ A

    ``model`` is the feasible set A, and ``objectives`` are expressions Ψₖ, higher better. The
    model is changed in place: the block ``model.best_action`` takes over from its own objectives.
    The floors ℓ are optional. With an action's scores as ℓ, and ω > 0, the optimum is at least as
    good as that action on every objective, and nothing dominates it.
    """
    model.del_component("best_action")
    for objective in model.component_data_objects(pyo.Objective, active=True):
        objective.deactivate()

    block = model.best_action = pyo.Block()
    block.K = pyo.RangeSet(0, len(objectives) - 1)
    block.score = pyo.Expression(block.K, rule=lambda _, k: objectives[k])

    block.objective = pyo.Objective(
        expr=sum(float(importance[k]) * block.score[k] for k in block.K), sense=pyo.maximize
    )

    if at_least is not None:

        @block.Constraint(block.K)
        def floor(block: pyo.Block, k: int) -> Any:
            return block.score[k] >= float(at_least[k])

    return model
