"""Gurobi through gurobipy: linear and quadratic models, convex or not, with integers and SOS."""

import threading
from typing import Any

import gurobipy as gp
import numpy as np

from marginlab_models import TIME_IS_UP

from ..programs.program import Program
from ..runtime import interruptible
from ..solution import Status
from .base import Claim, Settings, bad_option
from .senses import Rows, products_by_row, row_duals, split_rows

_NAMES = {getattr(gp.GRB.Status, name): name for name in dir(gp.GRB.Status) if name.isupper()}
_STATUS = {
    "OPTIMAL": Status.OPTIMAL,
    "SUBOPTIMAL": Status.OPTIMAL,
    "INFEASIBLE": Status.INFEASIBLE,
    "UNBOUNDED": Status.UNBOUNDED,
    "INF_OR_UNBD": Status.UNBOUNDED,
    "CUTOFF": Status.LIMIT,
}
_SENSES = {"E": "=", "G": ">", "L": "<"}
_DEFAULTS = {
    "MIPGapAbs": 0.0,
    "IntFeasTol": 1e-8,
    "FeasibilityTol": 1e-8,
    "OptimalityTol": 1e-8,
    "BarConvTol": 1e-10,
    "BarQCPConvTol": 1e-11,
}
_CAUTIOUS = {"NumericFocus": 3, "Presolve": 0}
#: An environment holds the licence, which may be slow to get, and serves one thread.
_local = threading.local()


def solve(program: Program, settings: Settings) -> Claim:
    linear, quadratic = split_rows("gurobi", program)
    if not hasattr(_local, "env"):
        _local.env = gp.Env(params={"OutputFlag": 0})
    with gp.Model(env=_local.env) as model:
        limits = {"TimeLimit": settings.seconds, "MIPGap": settings.gap}
        ours = _DEFAULTS | limits | {"QCPDual": int(not program.integer.any())}
        for name, value in (ours | _CAUTIOUS if settings.cautious else ours).items():
            model.setParam(name, value)
        model.setParam("OutputFlag", int(settings.verbose))
        for name, value in settings.options.items():
            _set_option(model, name, value)
        x = _build(model, program, linear, quadratic)
        interruptible(model.optimize, cancel=model.terminate)

        outcome = _NAMES[model.Status]
        if outcome == "INTERRUPTED":
            raise KeyboardInterrupt
        status = Status.LIMIT if outcome.endswith("LIMIT") else _STATUS.get(outcome, Status.ERROR)
        try:
            duals = model.getAttr("Pi", model.getConstrs())
            duals += model.getAttr("QCPi", model.getQConstrs())
        except gp.GurobiError:  # there are none after a search, or without an optimum
            duals = None
        return Claim(
            status,
            TIME_IS_UP if outcome == "TIME_LIMIT" else outcome.replace("_", " ").lower(),
            np.array(x.X) if model.SolCount else None,
            None if duals is None else row_duals(program, linear, quadratic, duals),
            getattr(model, "ObjBound", None) if model.IsMIP or duals is None else None,
            int(model.IterCount + model.BarIterCount),
            model.Runtime,
            int(model.NodeCount),
        )


def _build(model: Any, program: Program, linear: Rows, quadratic: Rows) -> Any:
    kinds = np.where(program.integer, "I", "C")
    x = model.addMVar(program.columns, program.lower, program.upper, vtype=kinds)
    Q = program.Q / 2
    model.setMObjective(Q if Q.nnz else None, program.cost, float(program.constant), x, x, x)
    if len(linear.source):
        model.addMConstr(linear.A, x, np.array([_SENSES[s] for s in linear.sense]), linear.rhs)
    columns, A = x.tolist(), quadratic.A
    for k, (first, second, values) in enumerate(products_by_row(program, quadratic.source)):
        body, own = gp.QuadExpr(), slice(A.indptr[k], A.indptr[k + 1])
        body.addTerms(values.tolist(), [columns[j] for j in first], [columns[j] for j in second])
        body.addTerms(A.data[own].tolist(), [columns[j] for j in A.indices[own]])
        model.addQConstr(body, _SENSES[quadratic.sense[k]], quadratic.rhs[k])
    for level, members in program.ordered_sets:
        model.addSOS(level, [columns[j] for j in members])
    return x


def _set_option(model: Any, name: str, value: Any) -> None:
    known = [known for known in dir(gp.GRB.Param) if not known.startswith("_")]
    # Gurobi's names may have any letter case and underscores.
    if name.replace("_", "").lower() not in map(str.lower, known):
        raise bad_option("gurobi", name, value, known)
    try:
        model.setParam(name, value)
    except (gp.GurobiError, TypeError, ValueError):
        raise bad_option("gurobi", name, value) from None
