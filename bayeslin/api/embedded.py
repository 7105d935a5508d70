"""The embedded data sets, by name."""

from typing import TYPE_CHECKING

from bayeslin.core.errors import choose
from bayeslin.inputs.datasets import DATASETS

if TYPE_CHECKING:
    import pandas as pd


def dataset(name: str) -> "pd.DataFrame":
    """An embedded data set. `bayeslin demo --list` names them, with their credits."""
    return choose(DATASETS, name, "data set").load()
