"""Arguments of ``learn_weights`` that choose a formulation, or need to know the criteria."""

from collections.abc import Hashable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from marginlab.errors import InputError
from marginlab.files import match_names, name_key
from marginlab_models import GroupNorm, ellipsoidal_margin, ramp_margin, sparse_margin

from ..problems.problem import DecisionProblem
from ..problems.statements import check_listable
from ..values.encoding import Encoding
from ..values.linear import Linear
from .spec import ModelSpec


def is_ramp(loss: Any) -> bool:
    return isinstance(loss, str) and name_key(loss) == "ramp"


def with_variant(
    problem: DecisionProblem, spec: ModelSpec, soft: bool, max_criteria: Any, uncertainty: Any
) -> tuple[DecisionProblem, ModelSpec]:
    """The problem and the model that the arguments ask for."""
    if isinstance(spec.norm, GroupNorm):
        spec = replace(spec, norm=spec.norm.by_criteria(_weights_by_criterion(problem.encoding)))
    if spec.loss is None and max_criteria is None and uncertainty == "box":
        return problem, spec
    shape = match_names([uncertainty], ("box", "ellipsoid"), "uncertainty")[0]
    wishes = {
        "formulation": spec.formulation is not None,
        'loss="ramp"': is_ramp(spec.loss),
        "max_criteria": max_criteria is not None,
        'uncertainty="ellipsoid"': shape == "ellipsoid",
    }
    asked = [name for name, given in wishes.items() if given]
    if len(asked) > 1:
        raise InputError(
            f"{asked[0]} and {asked[1]} each choose the formulation, so give only one."
        )
    if asked in ([], ["formulation"]):
        return problem, spec
    if is_ramp(spec.loss):
        return problem, replace(spec, formulation=ramp_margin, loss=None)
    if max_criteria is None:
        return _over_ellipsoids(problem, spec, soft)
    if not soft:
        raise InputError("max_criteria needs C, from which its big-M is proved. Give C as well.")
    own = {"max_criteria": max_criteria, "criteria": _weights_by_criterion(problem.encoding)}
    return problem, replace(spec, formulation=sparse_margin, parameters={**spec.parameters, **own})


def _weights_by_criterion(encoding: Encoding) -> dict[Hashable, list[Hashable]]:
    """Empty for a capacity, whose weights' names are their criteria."""
    members: dict[Hashable, list[Hashable]] = {}
    for name, j in zip(encoding.names, getattr(encoding, "owner", ()), strict=False):
        members.setdefault(encoding.criteria.names[j], []).append(name)
    return members


def _over_ellipsoids(
    problem: DecisionProblem, spec: ModelSpec, soft: bool
) -> tuple[DecisionProblem, ModelSpec]:
    """Each action's ellipsoid is the largest inside its intervals."""
    features, criteria = problem.features, problem.criteria
    if features.upper is features.lower:
        raise InputError('uncertainty="ellipsoid" needs scores that are intervals. Give `upper`.')
    if not isinstance(problem.value, Linear):
        raise InputError('uncertainty="ellipsoid" needs a weighted sum as the value model.')
    radii = np.abs(features.upper - features.lower) / 2
    for j in problem.encoding.owner[radii.any(axis=0)].tolist():
        if (name := criteria.names[j]) in criteria.levels:
            raise InputError(
                f"{name!r} has levels, so its intervals can be no part of an ellipsoid."
            )
    centred = copy(problem)
    centred.compares_midpoints = True
    own: dict[str, Any] = {"radii": radii[0]}
    # Where all actions have one shape, not even a long ranking has to list its pairs.
    if not np.allclose(radii, radii[0], rtol=1e-9, atol=0):
        strict = [rows for rows in centred.families(soft) if not rows.two_sided]
        check_listable(sum(rows.count for rows in strict))
        ends: list[Any] = [rows.pairs(rows.all_ids()) for rows in strict]
        own = {"radii": radii, "pairs": np.hstack(ends or [[]]).T}
    parameters = {**spec.parameters, **own}
    return centred, replace(spec, formulation=ellipsoidal_margin, parameters=parameters)
