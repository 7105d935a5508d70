import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from bayeslin.inputs.build import build_design
from bayeslin.inputs.datasets import DATASETS
from bayeslin.inputs.reader import read_table

SHAPES = {
    "pima": (532, 8),
    "challenger": (23, 2),
    "executions": (44, 5),
    "breast-cancer": (569, 31),
    "wells": (3020, 5),
    "diabetes": (442, 11),
    "mcycle": (133, 11),
    "penguins": (342, 3),
    "warpbreaks": (54, 4),
    "synth": (250, 3),
}


@pytest.mark.parametrize("name", DATASETS)
def test_file_frame_and_a_european_saving_give_one_design(name, tmp_path):
    dataset, saved = DATASETS[name], tmp_path / "saved.csv"
    dataset.load().to_csv(saved, sep=";", decimal=",", encoding="utf-16", lineterminator="\r\n")
    first, *others = (
        build_design(dataset.formula, read_table(source)) for source in (dataset.path, dataset.load(), saved)
    )
    assert first.matrix.shape == SHAPES[name]
    for other in others:
        assert (other.names, other.classes) == (first.names, first.classes)
        assert np.array_equal(other.matrix, first.matrix)
        assert np.array_equal(other.response, first.response)
    credits = dataset.path.with_name("README.md").read_text()
    assert any(f"`{name}`" in line and dataset.licence in line for line in credits.splitlines())


def test_executions_are_quasi_separated():
    states = DATASETS["executions"].load()
    assert pd.crosstab(states.southern, states.executed).to_numpy().tolist() == [[9, 20], [0, 15]]


def test_listing_imports_no_heavy_library():
    code = "import sys, bayeslin.inputs.datasets; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
