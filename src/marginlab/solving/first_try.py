"""Options with which Clarabel solves many small cones in a third less time, but may fail."""

from dataclasses import replace

import numpy as np

from .adapters.base import Settings
from .checking.polish import is_cheap_to_polish
from .programs.program import Program

#: With fewer rows there is little to save, and a longer cone needs iterative refinement.
_MANY_ROWS, _SHORT_CONE = 1000, 100
_UNREFINED = {"iterative_refinement_enable": False}
_QUICK = _UNREFINED | {"equilibrate_max_iter": 1}
#: Unrefined, it often stalls before its usual tolerance. So it stops sooner if a polish can follow.
_ROUGH = {"tol_gap_rel": 1e-7, "tol_feas": 1e-7}
#: For a guess that decides no answer.
GUESS = _UNREFINED | {"tol_gap_rel": 1e-6, "tol_feas": 1e-7}


def first_try(solver: str, settings: Settings, program: Program) -> Settings | None:
    """The settings for a quick first try; None where there is none."""
    if solver != "clarabel" or program.rows < _MANY_ROWS or program.curves:
        return None
    if not 0 < np.bincount(program.cones.head).max(initial=0) <= _SHORT_CONE:
        return None
    options = _QUICK | _ROUGH if is_cheap_to_polish(program) else _QUICK
    return replace(settings, options={**options, **settings.options})
