"""Fit Parquet data four times a worker's memory limit, on two workers, and report their peak memory.

    .venv/bin/python scripts/benchmarks/out_of_core.py [--limit MB] [--times 4]

The data go to a temporary folder, which is removed. Dask kills a worker that reaches 95% of its limit,
so the script fails if either worker is not the process that it started as.
"""

import argparse
import logging
import os
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from distributed import Client, LocalCluster
from scipy.special import expit

import bayeslin

COLUMNS, FILE_ROWS, GROUP_ROWS = 20, 400_000, 100_000
SLOPES = {f"x{j}": slope for j, slope in enumerate(np.linspace(-0.5, 0.5, COLUMNS))}
TRUTH = {"Intercept": -1.0, **SLOPES, "site[T.b]": 0.3, "site[T.c]": 0.6}


def write_data(folder: Path, size: float) -> tuple[int, int]:
    """Files until they take `size` bytes on disk. Each has one site, so the levels must be agreed."""
    rng, files, written = np.random.default_rng(1), 0, 0
    while written < size or files < 3:
        inputs, site, path = (
            rng.standard_normal((COLUMNS, FILE_ROWS)),
            files % 3,
            folder / f"{files:04}.parquet",
        )
        eta = TRUTH["Intercept"] + np.array(list(SLOPES.values())) @ inputs + 0.3 * site
        table = dict(zip(SLOPES, inputs, strict=True)) | {
            "site": pa.repeat("abc"[site], FILE_ROWS),
            "amount": eta + rng.standard_normal(FILE_ROWS),
            "event": (rng.random(FILE_ROWS) < expit(eta)).astype(np.int8),
        }
        pyarrow.parquet.write_table(pa.table(table), path, GROUP_ROWS, use_dictionary=["site"])
        files, written = files + 1, written + path.stat().st_size
    return files * FILE_ROWS, written


def peak_megabytes() -> float:
    return (
        resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    )


def measure(client: Client, folder: Path, response: str, method: str) -> None:
    passes, started = set(), time.perf_counter()
    fit = bayeslin.fit(
        f"{response} ~ {' + '.join(SLOPES)} + site",
        folder,
        method=method,
        scheduler=client.scheduler.address,
        progress=lambda text: passes.add(text.partition(",")[0]) if "pass" in text else None,
    )
    seconds, found = time.perf_counter() - started, fit.summary().loc[list(TRUTH)]
    furthest = ((found["mean"] - list(TRUTH.values())) / found["sd"]).abs().max()
    worker = max(client.run(peak_megabytes).values())
    name = f"{fit.to_dict()['model']['family']}, `{method}`"
    print(f"| {name} | {len(passes)} | {seconds:.0f} s | {worker:.0f} MB | {furthest:.1f} sd |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=float, default=500, help="each worker's memory limit, in MB")
    parser.add_argument("--times", type=float, default=4, help="the data's size, as a multiple of that")
    arguments = parser.parse_args()
    limit = int(arguments.limit * 1e6)
    with (
        tempfile.TemporaryDirectory() as name,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=limit,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        rows, size = write_data(Path(name), arguments.times * limit)
        print(f"{rows:,} rows, {size / 1e9:.2f} GB of Parquet: {size / limit:.1f} times the limit.\n")
        print("| Fit | Passes | Time | A worker's peak | Furthest from the truth |\n|---|---|---|---|---|")
        measure(client, Path(name), "amount", "exact")
        measure(client, Path(name), "event", "laplace")
        print(f"\nThis process, with the writer and the scheduler, peaked at {peak_megabytes():.0f} MB.")
        if client.run(os.getpid) != workers:
            sys.exit("A worker was restarted, so it did not stay within its limit.")


if __name__ == "__main__":
    main()
