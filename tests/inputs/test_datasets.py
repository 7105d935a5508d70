import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayeslin.inputs.datasets import DATASETS
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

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
    "toenail": (1908, 4),
    "sleepstudy": (180, 2),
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


LICENCES = {
    "GPL-2": ("GPL-2.0-only", "GPL-2.0"),
    "GPL-2 or GPL-3": ("(GPL-2.0-only OR GPL-3.0-only)", "GPL-3.0"),
    "GPL-2 or later": ("GPL-2.0-or-later", "GPL-2.0"),
    "CC BY 4.0": ("CC-BY-4.0", "CC-BY-4.0"),
    "CC0": ("CC0-1.0", "CC0-1.0"),
    DATASETS["diabetes"].licence: ("BSD-3-Clause", "BSD-3-Clause"),
}


def test_the_package_declares_and_ships_the_licence_of_each_set():
    root = Path(__file__).parents[2]
    project = tomllib.loads((root / "pyproject.toml").read_text())["project"]
    shipped = {path.stem for pattern in project["license-files"] for path in root.glob(pattern)}
    identifiers, texts = zip(*(LICENCES[dataset.licence] for dataset in DATASETS.values()), strict=True)
    assert set(project["license"].split(" AND ")) == {"MIT", *identifiers}
    assert shipped >= {"LICENSE", *texts}


def test_executions_are_quasi_separated():
    states = DATASETS["executions"].load()
    assert pd.crosstab(states.southern, states.executed).to_numpy().tolist() == [[9, 20], [0, 15]]


def test_listing_imports_no_heavy_library():
    code = "import sys, bayeslin.inputs.datasets; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
