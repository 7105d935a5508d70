"""Files and frames to a `Table`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.inputs.table import Table
from bayeslin.numerics.arrays import Array


def read_table(
    source: Any,
    *,
    sep: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | int | None = None,
    skip: int | None = None,
) -> Table:
    if isinstance(source, Table):
        return source
    if isinstance(source, str | Path):
        with Path(source).open() as file:
            frame = pd.read_csv(file, dtype=str, keep_default_na=False)
        return Table(frame, tuple(frame.columns), str(source), np.arange(len(frame)) + 2, 1, sep=",")
    frame = pd.DataFrame(source)
    return Table(frame, tuple(map(str, frame.columns)), "the data")


def read_matrix(path: Any) -> Array:
    return np.loadtxt(path, delimiter=",", ndmin=2)
