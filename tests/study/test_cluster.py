"""A real Dask scheduler and two workers, all started here and bound to 127.0.0.1."""

import os
import subprocess
import sys
import threading
import time
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest

from marginlab.solving import Claim, solve
from marginlab.study import Study, build_instance
from marginlab_models import soft_margin

distributed = pytest.importorskip("distributed")


@pytest.fixture
def cluster(tmp_path):
    local = {"host": "127.0.0.1", "scheduler_port": 0, "n_workers": 0, "processes": True}
    # The scheduler serves its HTTP routes even without a dashboard, so they need an address too.
    quiet = {"dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with distributed.LocalCluster(**local, **quiet) as scheduler:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0", "--local-directory", str(tmp_path)]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            with distributed.Client(scheduler, set_as_default=False) as client:
                client.wait_for_workers(2, timeout=120)
            yield scheduler.scheduler_address, {worker.pid: worker for worker in workers}
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_own_generators_formulations_and_algorithms_reach_the_workers(cluster, tmp_path):
    example = run_path(Path(__file__).parents[2] / "examples" / "facility_location.py")

    def give_up(program, settings):
        return Claim("limit", x=np.zeros(program.columns), nodes=7)

    instances = {"generator": example["towns"], "n": 6, "seed": 0}
    study = Study(instances, [example["weak"], example["strong"]], ["highs", give_up])
    there = study.run(tmp_path / "there", scheduler=cluster[0]).table
    here = study.run(tmp_path / "here", workers=1).table
    same = ["key", "status", "objective", "bound", "nodes", "relaxation_gap"]
    assert there[same].equals(here[same]) and there.nodes[1] == 7
    assert there.relaxation_gap[0] > there.relaxation_gap[2] + 0.1


def test_a_study_survives_the_loss_of_a_worker(cluster, tmp_path):
    address, workers = cluster
    victim = tmp_path / "victim"

    def stalls_once(differences, *, C):
        if C == 3 and not victim.exists():
            victim.with_suffix(".part").write_text(str(os.getppid()))
            victim.with_suffix(".part").rename(victim)
            time.sleep(100)
        if C == 8:
            os.abort()
        return soft_margin(differences, C=C)

    def kill_in_the_middle_of_that_run():
        while not victim.exists() and not ended.wait(0.02):
            pass
        workers[int(victim.read_text())].kill()

    ended = threading.Event()
    threading.Thread(target=kill_in_the_middle_of_that_run, daemon=True).start()
    Cs = list(range(1, 11))
    study = Study("preferences", {"builder": stalls_once, "C": Cs}, "piqp", time_limit=90)
    table = study.run(tmp_path, scheduler=address).table
    ended.set()

    assert sorted(worker.poll() is None for worker in workers.values()) == [False, True]
    assert table.C.tolist() == Cs and table.status[~table.solved].tolist() == ["crash"]
    expected = [solve(build_instance("preferences", C=C)).objective for C in Cs if C != 8]
    assert table.objective[table.solved].tolist() == pytest.approx(expected, rel=1e-5)
    assert (tmp_path / "runs.jsonl").read_text().count('"key"') == len(Cs)
    assert study.run(tmp_path, scheduler=address).reused == len(Cs)
