"""Reading a CSV of 1,000,000 × 10 and fitting it, beside `pandas.read_csv` alone."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv
from scipy.special import expit

import bayeslin

ROWS, INPUTS = 1_000_000, 9
KINDS = ("floats in full", "floats to 4 decimals", "floats and a category")
METHODS = {"linear": "exact", "logistic": "laplace"}
REPEATS = 3


def write_file(path: Path, kind: str, family: str) -> None:
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(INPUTS, ROWS))
    eta = rng.normal(size=INPUTS) @ inputs / np.sqrt(INPUTS)
    columns: dict[str, Any] = {f"x{index}": values for index, values in enumerate(inputs)}
    if family == "linear":
        columns["y"] = eta + rng.normal(size=ROWS)
    if kind != "floats in full":
        columns = {name: values.round(4) for name, values in columns.items()}
    if kind == "floats and a category":
        columns["x0"] = np.array(["north", "east", "south", "west"])[np.digitize(inputs[0], [-1, 0, 1])]
    if family == "logistic":
        columns["y"] = rng.binomial(1, expit(eta))
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def best_of_turns(ours: Callable[[], object], peer: Callable[[], object]) -> dict[str, Any]:
    times: dict[str, list[float]] = {"ours": [], "peer": []}
    for _ in range(REPEATS):
        for side, work in (("ours", ours), ("peer", peer)):
            started = time.perf_counter()
            work()
            times[side].append(time.perf_counter() - started)
    return {"ours": min(times["ours"]), "peer": min(times["peer"]), "unit": "s"}


def process(*words: str) -> Callable[[], object]:
    return partial(subprocess.run, [sys.executable, *words], check=True, capture_output=True)


def measure() -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "data.csv"
        for kind in KINDS:
            for family, method in METHODS.items():
                write_file(path, kind, family)
                work = f"a CSV of {kind} and a {family} fit by `{method}`, beside `read_csv`"
                ours = partial(bayeslin.fit, "y ~ .", path, method=method)
                yield {"work": work, **best_of_turns(ours, partial(pd.read_csv, path))}
                if family == "logistic" and kind in (KINDS[0], KINDS[-1]):
                    command = process("-m", "bayeslin", "fit", "y ~ .", str(path), "--method", method)
                    script = process("-c", "import sys, pandas; pandas.read_csv(sys.argv[1])", str(path))
                    yield {"work": "the same, as whole processes", **best_of_turns(command, script)}
