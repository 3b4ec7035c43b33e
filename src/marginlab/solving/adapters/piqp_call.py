"""One call of PIQP. It imports nothing of ours, so a process for it starts quickly."""

import time
from typing import Any

import piqp


def call(dense: bool, arrays: tuple[Any, ...], options: dict[str, Any]) -> dict[str, Any]:
    solver = piqp.DenseSolver() if dense else piqp.SparseSolver()
    for name, value in options.items():
        setattr(solver.settings, name, value)
    start = time.perf_counter()
    solver.setup(*arrays)
    status = solver.solve()
    result = solver.result
    return {
        "status": status.name,
        "x": result.x.copy(),
        "equality_duals": -result.y,
        "inequality_duals": result.z_l - result.z_u,
        "iterations": result.info.iter,
        "seconds": time.perf_counter() - start,
    }
