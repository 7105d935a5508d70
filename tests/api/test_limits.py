"""Requests that are refused before any large array is made."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import bayeslin


def test_too_many_parameters_to_grade_are_refused_before_the_design_is_made():
    rows = np.arange(20_000)
    data = pd.DataFrame({"y": rows % 7 / 2, "a": rows % 40, "b": rows // 40 % 40})
    tracemalloc.start()
    with pytest.raises(bayeslin.InputError, match="1,600 parameters, and a reference is limited to 1,000"):
        bayeslin.check("y ~ C(a) * C(b)", data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20_000 * 1600 * 8 / 4


def test_a_comparison_with_a_logical_needs_its_brackets():
    data = pd.DataFrame({"y": [1.0, 2, 4, 3], "x": [1, 2, 3, 4], "z": [0, 1, 1, 0], "flag": [1, 1, 0, 1]})
    with pytest.raises(bayeslin.InputError, match="Put the comparison in brackets"):
        bayeslin.fit("y ~ I(x > z & flag)", data, method="least-squares")
