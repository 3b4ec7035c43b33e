"""Pareto fronts beside pyaugmecon, on published knapsacks. It needs `pip install pyaugmecon`.

Both use HiGHS, and every front is compared with the published one before its time counts.
pyaugmecon runs as it comes, with the gap closed, and again with the options that we give HiGHS.
"""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec

import numpy as np
import pyomo.environ as pyo

import marginlab as ml
from harness import DATA, isolated, report, timed
from marginlab.multiobjective.feasible_set import BRANCH_ONLY

#: By instance, the most solves a point.
SOLVES = {"2D_100": 1.1, "3D_30": 3, "4D_20": 7}
PEER_SETTINGS = {
    "as it comes": {"workers": 1, "solver_options": {"mip_rel_gap": 0}},
    "with our options": {"workers": 1, "solver_options": {"mip_rel_gap": 0, **BRANCH_ONLY}},
    "with our options, on two cores": {
        "workers": 2,
        "solver_options": {"mip_rel_gap": 0, **BRANCH_ONLY},
    },
}


def instance(name):
    """The knapsack, and its published front."""
    path = DATA / "knapsack" / f"random_{name}_1.in"
    knapsack = ml.read_knapsack(path)
    return knapsack, as_set(np.loadtxt(path, skiprows=knapsack.profits.shape[1] + 3))


def as_set(points):
    return set(map(tuple, np.round(points, 3)))


def as_model(knapsack):
    model = knapsack.model(np.ones(len(knapsack.profits)))
    model.del_component("objective")
    model.obj_list = pyo.ObjectiveList()
    for profit in model.profit.values():
        model.obj_list.add(profit.expr, sense=pyo.maximize)
    return model


def ours(name, solver):
    """Seconds and solves, from the Pyomo model to the points with their marks and decisions."""
    knapsack, published = instance(name)
    model = as_model(knapsack)

    def find():
        front = ml.pareto_front(model, solver=solver)
        assert front.supported.any()
        return front

    ml.pareto_front(ml.Knapsack([[1, 2], [2, 1]], [1, 1], 1))  # pays for the imports
    seconds, front = timed(find)
    assert front.complete and as_set(front.points.to_numpy()) == published
    return seconds, front.solves / len(front)


def peer(name, settings):
    from pyaugmecon import PyAugmecon

    knapsack, published = instance(name)
    quiet = dict.fromkeys(["write_csv", "progress_bar", "log_to_console"], False)
    with tempfile.TemporaryDirectory() as folder:
        config = settings | quiet | {"artifact_folder": folder, "store_decision_variables": True}
        model, start = as_model(knapsack), time.perf_counter()
        result = PyAugmecon(model, config).solve()
        seconds = time.perf_counter() - start
    assert as_set(result.points) == published
    return seconds


def main():
    if not (has_peer := find_spec("pyaugmecon")):
        report("pyaugmecon", "not installed")
    for name, most in SOLVES.items():
        ((search, solves), megabytes), quick = (
            isolated(ours, name, "highs", cap=600),
            ours(name, None)[0],
        )
        report(
            f"{name}, search",
            f"{search:.2f} s, {solves:.2f} solves a point",
            f"≤ {most}",
            solves <= most,
        )
        report(f"{name}, search: memory", f"{megabytes:.0f} MB", "under 1 GB", megabytes < 1000)
        report(f"{name}, dynamic program", f"{quick:.3f} s")
        # At four objectives pyaugmecon's grid does not fit in memory.
        for how, settings in PEER_SETTINGS.items() if has_peer and name != "4D_20" else ():
            # HiGHS keeps the number of threads that a process first gave it.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds = pool.submit(peer, name, settings).result()
            ratios = seconds / search, seconds / quick
            measured = f"{seconds:.1f} s: {ratios[0]:.1f}× the search, {ratios[1]:.0f}× the program"
            target = ("2× and 20×", ratios[0] >= 2 and ratios[1] >= 20)
            report(
                f"{name}, pyaugmecon {how}", measured, *target if settings["workers"] == 1 else ()
            )


if __name__ == "__main__":
    main()
