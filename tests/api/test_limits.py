"""What stops a comparison before it starts: its size, a cache that cannot be written, a bad requirement."""

import errno
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.api.request import Request
from bayeslin.api.requirements import read_requirements
from bayeslin.core.caches import cache_error


@pytest.mark.parametrize(("columns", "classes", "count"), [(1000, 2, "1,001"), (500, 3, "1,002")])
def test_too_many_parameters_are_refused_before_the_model_is_built(columns, classes, count, monkeypatch):
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(12, columns))).add_prefix("x")
    data["y"] = list("abc"[:classes]) * (12 // classes)
    monkeypatch.delattr(Request, "model_of")
    with pytest.raises(bayeslin.InputError, match=f"at least {count} parameters"):
        bayeslin.check("y ~ .", data)


def run_with(environment, *words):
    command = [sys.executable, *words]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_an_unwritable_pytensor_cache_gets_its_remedy(tmp_path):
    # Nobody, not even root, can make a folder inside a file.
    (file := tmp_path / "model.py").write_text("import pymc as pm\nwith pm.Model() as m: pm.Normal('x')")
    flags = {"PYTENSOR_FLAGS": f"base_compiledir={file}/cache"}
    done = run_with(flags, "-m", "bayeslin", "check", "--pymc", str(file))
    assert done.returncode == 3
    assert "PYTENSOR_FLAGS=base_compiledir=FOLDER" in done.stderr
    assert "report it" not in done.stderr


def test_an_unwritable_numba_cache_gets_its_remedy(tmp_path):
    (file := tmp_path / "file").write_text("")
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": f"{file}/cache"}
    code = (
        "from bayeslin.core.quiet import quiet_libraries\n"
        "with quiet_libraries(): import bayeslin.reference.logistic_kernel"
    )
    last = run_with(nowhere, "-c", code).stderr.splitlines()[-1]
    assert "BayeslinError: numba cannot write its cache" in last
    assert "NUMBA_CACHE_DIR=FOLDER" in last


def test_other_errors_are_not_blamed_on_a_cache():
    path = "/home/me/.pytensor/compiledir_x/lock"
    assert "PYTENSOR_FLAGS" in str(cache_error(OSError(errno.EROFS, "Read-only file system", path)))
    assert cache_error(OSError(errno.ENOSPC, "No space left on device", path)) is None
    assert cache_error(OSError(errno.EACCES, "Permission denied", "data.csv")) is None


def test_the_stricter_of_two_requirements_holds():
    required = read_requirements(["laplace=good, ep = fair", "laplace=fair"], "nuts")
    assert required == {"laplace": "good", "ep": "fair"}
    with pytest.raises(bayeslin.InputError, match="importance is the reference"):
        read_requirements(["importance=good"], "importance")
