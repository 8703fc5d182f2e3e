"""Scoring on a real Dask cluster of two processes, which listens on loopback only."""

import os
import signal
import socket
import sys
from pathlib import Path

import dask
import pandas as pd
import pytest
from distributed import LocalCluster

from ras_cli import Project


@pytest.fixture
def cluster(tmp_path):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0", "dashboard": False}}
    with LocalCluster(
        host="127.0.0.1", n_workers=2, threads_per_worker=1, local_directory=tmp_path, silence_logs=50, **quiet
    ) as cluster:
        yield cluster


def test_a_cluster_gives_the_same_output_though_a_worker_is_killed(ras, spawn, project, trained, cluster, small_pieces):
    small_pieces()
    Path("population").mkdir()
    for year, rows in trained.frame.groupby(trained.frame["EXAMDATE"].str[:4]):
        rows.to_parquet(f"population/{year}.parquet")
    address, living = cluster.scheduler_address, [nanny.pid for nanny in cluster.workers.values()]

    def kill_one_midway(work, share):
        if work == "Scoring" and 0.2 < share < 0.6 and len(living) == 2:
            os.kill(living.pop(), signal.SIGKILL)

    scored = Project(project, progress=kill_one_midway).predict("population", scheduler=address)
    assert len(living) == 1
    assert scored.equals(Project(project).predict("population"))
    assert spawn("schedule", "population", "--scheduler", address, "-o", "there.parquet").wait() == 0
    assert ras("schedule", "population", "-o", "here.parquet").code == 0
    pd.testing.assert_frame_equal(pd.read_parquet("there.parquet"), pd.read_parquet("here.parquet"), atol=1e-5)


def test_a_scheduler_that_does_not_answer_is_the_machines_fault(ras, project, trained):
    with socket.socket() as reserved, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        reserved.bind(("127.0.0.1", 0))
        result = ras("predict", trained.data, "--scheduler", f"tcp://127.0.0.1:{reserved.getsockname()[1]}")
    assert (result.code, result.out) == (1, "")
    assert "No Dask scheduler" in result.err


def test_without_dask_the_extra_is_named(ras, project, trained, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = ras("predict", trained.data, "--scheduler", "tcp://127.0.0.1:0")
    assert result.code == 2
    assert "[dask]" in result.err
