from numbers import Integral
from typing import Any

import numpy as np
import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..cone import Cone
from ..criteria import as_groups, criteria_of
from ..data import as_matrix, row_weight_array
from ..errors import InputError
from ..losses import LOSSES, as_loss
from ..norms import Norm, as_norm, reach
from .soft_margin import soft_margin


def sparse_margin(
    differences: Any,
    *,
    C: float,
    max_criteria: int,
    criteria: Any = None,
    p: float = 1,
    cone: Cone | None = None,
    norm: float | Norm = 2,
    loss: str | None = None,
    row_weights: ArrayLike | None = None,
    indifferent: Any = None,
    indifferent_weights: ArrayLike | None = None,
) -> pyo.ConcreteModel:
    """The soft margin on at most K criteria.

    Source: the model 4.4 of Carrizosa, with a binary variable for each criterion.

        min   R(ω) + C Σₖ cₖ ηₖᵖ
        s.t.  ω·dₖ ≥ 1 − ηₖ    for k ∈ P
              −Mⱼ uⱼ ≤ ωⱼ ≤ Mⱼ uⱼ    for j ∈ N
              Σⱼ uⱼ ≤ K
              η ≥ 0, u ∈ {0, 1}
              ω ∈ Ω

    The big-M cuts off no optimum. At ω = 0 no row costs more than its weight, so an optimum has
    R(ω) ≤ C Σc. With ρ the γ(ω) at which R reaches that, Hölder's inequality gives
    |ωⱼ| ≤ Mⱼ = ρ γ°(eⱼ). An edit that rules out ω = 0, or raises its cost, voids this proof.

    K is ``max_criteria``. ``criteria`` maps a criterion to its weights, if it has several; a set's
    weight needs each of its members. The other arguments are those of ``soft_margin``.
    """
    if isinstance(max_criteria, bool) or not isinstance(max_criteria, Integral) or max_criteria < 1:
        raise InputError(
            f"max_criteria must be a whole number of at least 1, not {max_criteria!r}."
        )
    if as_loss(loss, p) not in (None, *LOSSES.values()):
        raise InputError("With a loss of your own, no big-M for the limit on criteria is proved.")
    D = as_matrix(differences, "differences")
    model = soft_margin(
        D,
        C=C,
        p=p,
        cone=cone,
        norm=norm,
        loss=loss,
        row_weights=row_weights,
        indifferent=indifferent,
        indifferent_weights=indifferent_weights,
    )
    model.name = "sparse_margin"
    model.needs_row_weights = True  # M rests on them, so the driver may not set them afterwards

    count = len(D) if row_weights is None else row_weight_array(row_weights, len(D)).sum()
    if indifferent is not None:
        count += len(indifferent) if indifferent_weights is None else np.sum(indifferent_weights)
    names = list(D.columns)
    bounds = reach(as_norm(norm), C * count, np.eye(len(names)), names)
    M = dict(zip(names, bounds.tolist(), strict=True))

    members = criteria_of(names, None if criteria is None else as_groups(criteria))
    model.used = pyo.Var(list(members), within=pyo.Binary)
    model.only_if_used = pyo.ConstraintList()
    for criterion, weights in members.items():
        for j in weights:
            model.only_if_used.add(model.w[j] - M[j] * model.used[criterion] <= 0)
            if model.w[j].lb is None:
                model.only_if_used.add(model.w[j] + M[j] * model.used[criterion] >= 0)
    model.at_most = pyo.Constraint(expr=sum(model.used.values()) <= max_criteria)

    return model
