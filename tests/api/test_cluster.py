"""The same numbers in this process, on local processes, and on a cluster that loses a worker."""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

import bayeslin
from bayeslin import ComputationError, InputError
from bayeslin.parallel.placement import open_workers
from bayeslin.parallel.workers import Lost
from bayeslin.studies.calibration.study import run_study as calibrate
from bayeslin.studies.regimes.study import run_study as regime_map
from bayeslin.studies.suite.run import run_suite
from tests.dask_cluster import running_cluster
from tests.parquet import assert_same, example, write_parts

run_alone = pytest.importorskip("bayeslin.parallel.cluster").run_alone


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster"), workers=2) as running:
        yield running


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    return write_parts(example(), tmp_path_factory.mktemp("parts"), files=8)


def fitted(parts, **placement):
    return bayeslin.fit("answer ~ x + group", parts, method="laplace", seed=1, **placement).to_dict()


def test_studies_give_the_same_numbers_on_a_cluster(cluster):
    for study, options in [
        (calibrate, {"methods": "laplace,skew-ep", "replicates": 20}),
        (regime_map, {"methods": "laplace", "rows": [60], "replicates": 1, "ess": 2500}),
    ]:
        assert (
            study(seed=1, scheduler=cluster.address, **options).to_dict()
            == study(seed=1, **options).to_dict()
        )


def test_a_suite_needs_no_shared_disk(cluster, tmp_path, monkeypatch):
    """Its paths are relative, and the workers are in another folder."""
    monkeypatch.chdir(tmp_path)
    example().head(1500).to_csv("own.csv", index=False)
    Path("suite.toml").write_text(
        'command = "check"\nmethods = "laplace"\ness = 2500\n'
        'data = "own.csv"\nformula = ["flag ~ x", "y ~ z"]'
    )
    there = run_suite("suite.toml", "there", seed=1, scheduler=cluster.address)
    assert [entry["status"] for entry in there["entries"]] == ["done", "failed"]
    assert "<html" in Path("there", there["entries"][0]["report"]).read_text()
    assert there == run_suite("suite.toml", "here", seed=1)


def test_a_fault_on_a_worker_is_the_users_error(cluster, parts):
    with pytest.raises(InputError, match="undefined at row"):
        bayeslin.fit("y ~ log(x)", parts, method="exact", scheduler=cluster.address)


def test_a_worker_killed_in_the_middle_of_a_task_changes_nothing(cluster, parts):
    """The worker is frozen while it is given work, so that it is sure to hold some when it dies."""
    victim, events = cluster.processes[1], []

    def interfere(message):
        if "Newton" in message and not events:
            victim.send_signal(signal.SIGSTOP)
            events.append(threading.Timer(1, victim.kill))
            events[0].start()

    found = fitted(parts, scheduler=cluster.address, progress=interfere)
    assert victim.wait(timeout=60) == -signal.SIGKILL
    assert_same(found, fitted(parts, jobs=1), rel=0)
    assert_same(found, fitted(parts))


def test_a_task_that_kills_every_worker_is_lost_and_the_rest_go_on(tmp_path, monkeypatch):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    with running_cluster(tmp_path, workers=1) as running, open_workers(None, running.address) as pool:
        ((_, lost),) = pool.each(os._exit, [1])
        assert isinstance(lost, Lost)
        running.add_workers(1)
        assert list(pool.map(abs, range(-9, 0))) == list(range(9, 0, -1))
        running.processes[0].kill()
        with pytest.raises(ComputationError, match="scheduler has gone"):
            list(pool.map(abs, [1]))


def test_workers_that_have_paused_for_memory_are_not_waited_for_for_ever(tmp_path, monkeypatch):
    monkeypatch.setattr("bayeslin.parallel.cluster.NO_WORKER_SECONDS", 1)
    with running_cluster(tmp_path, workers=0) as running:
        running.start(
            "worker", running.address, "--no-nanny", "--memory-limit", "10MB", "--local-directory", "."
        )
        while "Pausing worker" not in (tmp_path / "1.log").read_text():
            assert running.processes[1].poll() is None
            time.sleep(0.1)
        with (
            open_workers(None, running.address) as pool,
            pytest.raises(ComputationError, match="paused"),
        ):
            list(pool.map(abs, [1]))


@pytest.mark.slow
def test_jobs_needs_no_main_guard_and_prints_nothing(parts, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import json, bayeslin\n"
        f"fit = bayeslin.fit('answer ~ x + group', {str(parts)!r}, method='laplace', seed=1, jobs=2)\n"
        "print(json.dumps(fit.to_dict()))\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, cwd=tmp_path, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    assert_same(json.loads(done.stdout), fitted(parts, jobs=1), rel=0)
    assert [path.name for path in tmp_path.iterdir()] == ["script.py"]


def test_a_wrong_address_is_the_users_error(parts, monkeypatch):
    monkeypatch.setattr("bayeslin.parallel.cluster.CONNECT_SECONDS", 0.5)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
            fitted(parts, scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")


def test_without_dask_only_one_job_is_possible(parts, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match="needs Dask"):
        fitted(parts, jobs=2)
    assert fitted(parts, jobs=1)["model"]["rows_used"] == example().x.notna().sum()


def test_a_worker_of_another_version_is_refused():
    with pytest.raises(InputError, match="same version"):
        run_alone("0.0.0", abs, b"")
