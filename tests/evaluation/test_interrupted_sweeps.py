"""A killed sweep and a killed dask worker both end in the table of an undisturbed run."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from variorum.evaluation import run_sweep
from variorum.evaluation.store import open_store
from variorum.simulation.traditions import simulate_tradition
from variorum.texts.stemma import Stemma

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")

NUM_CELLS = 40


def sweep(trigger=None, **options):
    """Half way through, the worker that removes `trigger` kills the process named in it, or itself."""

    def method(collation, seed):
        if trigger:
            with open(f"{trigger}.log", "a") as log:
                print(os.getpid(), file=log)
            if len(Path(f"{trigger}.log").read_text().split()) >= NUM_CELLS // 2:
                try:
                    victim = int(trigger.read_text() or os.getpid())
                    trigger.unlink()
                    os.kill(victim, signal.SIGKILL)
                except FileNotFoundError:
                    pass
        hub = collation.witnesses[seed % collation.num_witnesses]
        return Stemma.from_edges((hub, siglum) for siglum in collation.witnesses if siglum != hub)

    data = {"small": simulate_tradition(num_witnesses=10, num_words=50)}
    results = run_sweep(
        data, {"star": method}, nodes_missing=[0.2, 0.4], repetitions=NUM_CELLS // 2, **options
    )
    return results.drop(columns=["seconds", "cpu_seconds"])


@pytest.fixture
def trigger(tmp_path):
    (tmp_path / "trigger").touch()
    return tmp_path / "trigger"


def test_a_killed_sweep_resumes(tmp_path, trigger):
    store = tmp_path / "cells.sqlite"
    process = subprocess.run([sys.executable, __file__, trigger, store], start_new_session=True, timeout=120)
    assert process.returncode == -signal.SIGKILL
    with open_store(store) as kept:
        stored = len(kept.outcomes())
    assert 0 < stored < NUM_CELLS

    log = Path(f"{trigger}.log")
    log.unlink()
    pd.testing.assert_frame_equal(sweep(trigger, store=store, jobs=1), sweep(jobs=1))
    assert len(log.read_text().split()) == NUM_CELLS - stored


def test_a_dask_cluster_outlives_a_killed_worker(tmp_path, trigger):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "local_directory": str(tmp_path)}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        results = sweep(trigger, scheduler=cluster.scheduler_address)
    assert not trigger.exists()
    assert len(set(Path(f"{trigger}.log").read_text().split())) >= 2
    pd.testing.assert_frame_equal(results, sweep(jobs=1))


if __name__ == "__main__":
    # The victim is this script's own process group: the sweep and all its workers.
    Path(sys.argv[1]).write_text(str(-os.getpid()))
    sweep(Path(sys.argv[1]), store=sys.argv[2], jobs=2)
