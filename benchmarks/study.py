"""What a study adds to each run, and what readable names add to an export."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import report, timed
from marginlab.catalog import export
from marginlab.study import Study, build_instance
from marginlab.study.instances.generators import preferences

TARGET = 0.1


def overhead(work, study, **how):
    """Wall time that no run accounts for: start-up, data, watching, and storing each row."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        results = study.run(folder, **how)
        wall = time.perf_counter() - start
        assert results.table["solved"].all()
        each = (wall - results.table["total_seconds"].sum()) / len(study)
        report(f"Study overhead, {work}", f"{each:.4f} s a run", f"under {TARGET} s", each < TARGET)
    return each


def on_dask(study):
    try:
        from distributed import LocalCluster
    except ImportError:
        report("Study overhead on Dask", "Dask is not installed")
        return
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(host="127.0.0.1", n_workers=1, threads_per_worker=1, **quiet) as cluster:
        overhead(f"{len(study)} small runs on Dask", study, scheduler=cluster.scheduler_address)


def exports():
    model = build_instance({"generator": "preferences", "rows": 10_000, "columns": 20}, C=1)
    with tempfile.TemporaryDirectory() as folder:
        for suffix in ("lp", "mps", "nl"):
            path = Path(folder, f"model.{suffix}")
            named = {"symbolic_solver_labels": True}
            ours, _ = timed(lambda path=path: export(model, path))
            plain, _ = timed(lambda path=path, how=named: model.write(str(path), io_options=how))
            report(
                f"Export of 10,000 × 20 as .{suffix}", f"{ours:.2f} s; Pyomo's write {plain:.2f} s"
            )


def main():
    seeds = {"generator": "preferences", "rows": 50, "seed": range(100)}
    small = Study(seeds, "soft_margin", ["highs", "piqp", "clarabel"], norms=1)
    each = overhead(f"{len(small)} small runs", small, workers=1)

    data = {"data": {"differences": preferences(100_000, 20)["differences"]}}
    large = Study(data, "hard_margin", "piqp", reduce=True, repeats=100)
    overhead(f"{len(large)} runs on the user's own 100,000 × 20 array", large, workers=1)
    on_dask(small)

    command = [sys.executable, "-c", "from marginlab.solving import solve"]
    fresh, _ = timed(lambda: subprocess.run(command, check=True), budget=3)
    report(
        "A new process for each run instead", f"{fresh:.2f} s a run, {fresh / each:.0f}× as much"
    )
    exports()


if __name__ == "__main__":
    main()
