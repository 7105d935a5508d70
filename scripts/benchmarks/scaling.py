"""Many rows beside scikit-learn; and growth in rows and in columns, beside a smaller problem of our own."""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import bayeslin


def simulated(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns))
    chances = expit(1.5 * inputs @ rng.normal(size=columns) / np.sqrt(columns))
    return pd.DataFrame(inputs).add_prefix("x").assign(y=rng.binomial(1, chances))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of several runs, after one that warms the caches and the allocator."""
    times = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times[1:])


def megabytes(work: Callable[[], object]) -> float:
    """The peak of what is allocated meanwhile, NumPy's arrays included."""
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def fitting(data: pd.DataFrame, method: str) -> Callable[[], object]:
    return partial(bayeslin.fit, "y ~ .", data, method=method)


def measure() -> list[dict[str, Any]]:
    large, small = simulated(1_000_000, 50), simulated(100_000, 50)
    peer = partial(LogisticRegression(solver="newton-cholesky").fit, large.drop(columns="y"), large["y"])
    laplace = fitting(large, "laplace")
    rows = [
        ("`laplace`, 1,000,000 × 50, beside `newton-cholesky`", seconds(laplace), seconds(peer), "s"),
        (
            "its extra memory, beside the data's size",
            megabytes(laplace),
            large.memory_usage().sum() / 1e6,
            "MB",
        ),
    ]
    for method in ("laplace", "vb", "ep"):
        work, pair = (
            f"`{method}`, 1,000,000 rows beside 100,000",
            [fitting(data, method) for data in (large, small)],
        )
        rows.append((work, seconds(pair[0], 1), seconds(pair[1]), "s"))
        rows.append(("the same, extra memory", megabytes(pair[0]), megabytes(pair[1]), "MB"))
    for method in ("laplace", "vb", "ep"):
        wide, narrower = (seconds(fitting(simulated(200, columns), method), 1) for columns in (5000, 1000))
        rows.append((f"`{method}`, 200 rows, 5,000 columns beside 1,000", wide, narrower, "s"))
    return [dict(zip(("work", "ours", "peer", "unit"), row, strict=True)) for row in rows]
