"""A small Parquet data set whose partitions differ, and a comparison of two results."""

import numpy as np
import pandas as pd
import pytest


def example(rows=3000):
    """`group` has other levels in each file, and one that only two rows have."""
    rng = np.random.default_rng(3)
    x, trials = rng.normal(size=rows), rng.integers(0, 6, rows)
    frame = pd.DataFrame(
        {
            "y": 1 + 2 * x + rng.normal(size=rows),
            "answer": np.where(x + rng.logistic(size=rows) > 0.5, "yes", "no"),
            "flag": x / 2 + rng.logistic(size=rows) > 0,
            "hits": rng.binomial(trials, 1 / (1 + np.exp(-x))),
            "trials": trials,
            "x": np.where(rng.random(rows) < 0.02, np.nan, x),
            "far": 1e4 + np.arange(rows) / 100 + rng.normal(size=rows),
            "group": np.array(["late", "early", "middle"], object)[np.arange(rows) * 3 // rows],
            "size": pd.Categorical(rng.choice(["s", "m", "l"], rows), ["s", "m", "l", "unused"]),
            "weight": rng.integers(0, 4, rows),
            "shift": rng.normal(size=rows) / 4,
            "empty": np.nan,
        }
    )
    frame.loc[[1380, 2871], ["group", "x"]] = [["rare", 0.5], ["rare", -0.5]]
    return frame


def write_parts(frame, folder, files=3):
    for number, rows in enumerate(np.array_split(np.arange(len(frame)), files)):
        frame.iloc[rows].to_parquet(folder / f"part-{number}.parquet", index=False, row_group_size=400)
    return folder


def assert_same(found, expected, rel=1e-6):
    """But for the clock, and for how many steps Newton's method took from its start."""
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for key in expected.keys() - {"seconds", "sampling_seconds", "iterations"}:
            assert_same(found[key], expected[key], rel)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rel, abs=rel / 1000)
    else:
        assert found == expected
