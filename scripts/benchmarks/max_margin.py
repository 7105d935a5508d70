"""Time max-margin beside scikit-learn's SVC at 5,000 rows.

Ours solves to a KKT violation of 1e-6 or less; SVC stops at its default of 1e-3.
"""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.svm import SVC

from bayeslin.classical import ESTIMATORS, Options
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

ROWS = 5000
CASES: list[tuple[int, dict[str, Any]]] = [
    (10, {"kernel": "linear", "cost": 1}),
    (10, {"kernel": "poly", "degree": 3, "cost": 0.01}),
    (2, {"kernel": "rbf", "gamma": 0.5, "cost": 1}),
    (10, {"kernel": "rbf", "gamma": 0.1, "cost": 1}),
    (10, {"kernel": "rbf", "gamma": 0.1, "cost": 100}),
    (50, {"kernel": "rbf", "gamma": 0.02, "cost": 1}),
]


def best_of_three(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def race(width: int, settings: dict[str, Any]) -> dict[str, Any]:
    rng = np.random.default_rng(1)
    inputs = rng.normal(size=(ROWS, width))
    labels = inputs[:, 0] + np.sin(2 * inputs[:, 1]) + 0.5 * rng.normal(size=ROWS) > 0
    design = build_design("y ~ .", read_table(pd.DataFrame(inputs).add_prefix("x").assign(y=labels)))
    theirs = {"gamma": 1, "coef0": 1} | {"C" if name == "cost" else name: x for name, x in settings.items()}
    ours, estimate = best_of_three(partial(ESTIMATORS["max-margin"].run, design, Options(**settings)))
    peer, machine = best_of_three(partial(SVC(**theirs).fit, inputs, labels))
    scores = estimate.rule.predict(design.matrix, np.zeros(ROWS)).values["score"]
    if np.abs(scores - machine.decision_function(inputs)).max() > 0.05:
        raise RuntimeError(f"The two disagree under {settings}, so their times cannot be compared.")
    work = f"max-margin, {ROWS:,} × {width}, {settings['kernel']}, cost {settings['cost']}"
    return {"work": work, "ours": ours, "peer": peer, "unit": "s"}


def measure() -> list[dict[str, Any]]:
    return [race(*case) for case in CASES]


if __name__ == "__main__":
    for row in measure():
        print(f"{row['work']:<44} ours {row['ours']:.3f} s   SVC {row['peer']:.3f} s")
