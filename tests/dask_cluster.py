"""A real `dask scheduler` and `dask worker` processes, on the loopback interface only."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@dataclass
class Cluster:
    folder: Path
    address: str = ""
    processes: list = field(default_factory=list)
    """The scheduler, then the workers."""

    def start(self, *words):
        """In a folder of their own, so that no relative path of the client's means anything to them."""
        with (self.folder / f"{len(self.processes)}.log").open("w") as log:
            command = [sys.executable, "-m", "dask", *words, *_LOOPBACK]
            self.processes.append(subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log))

    def add_workers(self, count):
        from distributed import Client

        for _ in range(count):
            self.start("worker", self.address, "--nthreads", "1", "--no-nanny", "--local-directory", ".")
        with Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(each.poll() is None for each in self.processes[1:]), timeout=180)


@contextmanager
def running_cluster(folder, workers):
    cluster, file = Cluster(folder), folder / "scheduler.json"
    try:
        cluster.start("scheduler", "--port", "0", "--scheduler-file", str(file))
        while not (file.exists() and file.read_text().rstrip().endswith("}")):
            assert cluster.processes[0].poll() is None, (folder / "0.log").read_text()
            time.sleep(0.05)
        cluster.address = json.loads(file.read_text())["address"]
        if workers:
            cluster.add_workers(workers)
        yield cluster
    finally:
        for process in cluster.processes:
            process.kill()
            process.wait()
