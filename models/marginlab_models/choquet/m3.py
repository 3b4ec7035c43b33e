from typing import Any

import pyomo.environ as pyo
from numpy.typing import ArrayLike

from ..data import as_positive, row_weight_array, sign_array
from ..quadratic import add_multipliers, linear_form, quadratic_form
from .kernels import as_gram


def m3(
    gram: Any, y: ArrayLike, *, C: float, row_weights: ArrayLike | None = None
) -> pyo.ConcreteModel:
    """The dual of M2: one multiplier a record instead of one value a set, and any kernel.

    Source: Yan et al. (2012), M3, reconstructed from the prose.

        max   Σⱼ λⱼ − ½ Σᵢ Σⱼ λᵢ λⱼ yᵢ yⱼ K(zᵢ, zⱼ)
        s.t.  Σⱼ λⱼ yⱼ = 0
              0 ≤ λⱼ ≤ C cⱼ    for j ∈ J

    ``gram`` holds K(zᵢ, zⱼ), as ``gram_matrix`` gives it. With the linear kernel μ = Σ λⱼ yⱼ zⱼ
    solves M2. The paper's prose reaches λ = C, which leaves out the multiplier of α ≥ 0.
    """
    K, C = as_gram(gram), as_positive(C, "C")
    label, c = sign_array(y, len(K)), row_weight_array(row_weights, len(K))

    model = pyo.ConcreteModel("m3")
    lam = add_multipliers(model, upper=C * c)

    square = quadratic_form(model, K, lam, factors=label)
    model.objective = pyo.Objective(expr=linear_form(lam) - 0.5 * square, sense=pyo.maximize)
    model.balance = pyo.Constraint(expr=linear_form(lam, label) == 0)

    return model
