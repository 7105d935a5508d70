"""Imports point only to earlier rows of the table in docs/architecture.md."""

import ast
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np

import bayeslin

ROWS = [
    ["numerics"],
    ["kernels"],
    ["core"],
    ["posteriors"],
    ["inputs"],
    ["terms"],
    ["targets"],
    ["models"],
    ["methods"],
    ["classical"],
    ["grading"],
    ["choice"],
    ["report"],
    ["storage"],
    ["parallel"],
    ["api"],
    ["studies"],
    ["lessons"],
    ["cli"],
]
RANK = {package: rank for rank, row in enumerate(ROWS) for package in row}
COMPUTED_IN = ("bayeslin.grading.", "bayeslin.choice.")
ROOT = Path(bayeslin.__file__).parent


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for first, *rest in ((prefix + alias.name).split(".") for alias in node.names):
                if first == "bayeslin" and rest != ["__version__"]:
                    yield rest[0] if rest and rest[0] in RANK else "api"


def test_imports_point_upwards():
    faults = [
        f"{path.relative_to(ROOT)} imports {other}"
        for path in ROOT.glob("*/**/*.py")
        for other in imported_packages(path)
        if other != (package := path.relative_to(ROOT).parts[0]) and RANK[other] >= RANK[package]
    ]
    assert faults == []


def test_the_report_imports_only_records_and_constants():
    """tests/report/test_only_draws.py shows that it reaches no model through those records either."""
    helpers = {"spread_rows", "quiet_libraries"}
    records = {"Design", "Fit", "Note", "Array", "__version__"}
    faults = []
    for path in ROOT.glob("report/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                faults += [(path.name, each.name) for each in node.names if each.name.startswith("bayeslin")]
            elif isinstance(node, ast.ImportFrom) and re.match(r"bayeslin(?!\.report)", node.module):
                for name in {each.name for each in node.names} - helpers - records:
                    found = getattr(import_module(node.module), name, sys)
                    if not node.module.startswith(COMPUTED_IN) or not is_plain(found):
                        faults.append((path.name, name))
    assert faults == []


def is_plain(found):
    if isinstance(found, type):
        return found.__module__.startswith(COMPUTED_IN)
    return isinstance(found, int | float | list | set | np.ndarray)


def test_help_imports_no_numerical_library():
    code = "import sys; from bayeslin.cli import main; main([]); print('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.endswith(
        "False\n"
    )


def test_the_public_names_are_these():
    """Each is a promise: add to this list with care, and never take from it."""
    assert all(callable(getattr(bayeslin, name)) for name in bayeslin.__all__)
    assert set(bayeslin.__all__) == {
        *("compare", "check", "fit", "load", "dataset", "LinearGaussian", "laplace_approximation"),
        *("choose", "BayeslinError", "InputError", "ComputationError"),
    }
