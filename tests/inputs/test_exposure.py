"""An exposure given as an offset, with and without its logarithm."""

import numpy as np
import pandas as pd
import pytest

import bayeslin


def is_warned(formula, data, **options):
    found = bayeslin.fit(formula, data, **{"family": "poisson", "method": "ml"} | options).to_dict()
    return "offset-not-logged" in [note["code"] for note in found["warnings"]]


def counts(most, rate, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.normal(size=150), "years": np.exp(rng.uniform(0.1, np.log(most), 150))})
    return data.assign(logged=np.log(data.years), y=rng.poisson(data.years * rate * np.exp(0.3 * data.x)))


@pytest.mark.parametrize("method", ["ml", "laplace"])
@pytest.mark.parametrize("most", [10, 50])
def test_an_exposure_as_it_stands_is_named(most, method):
    assert is_warned("y ~ x", counts(most, 1), offset="years", method=method)
    assert is_warned("y ~ x + offset(years)", counts(most, 1), method=method)


@pytest.mark.parametrize(("most", "rate"), [(10, 1), (50, 0.01), (1e6, 1e-4), (1e6, 1)])
def test_its_logarithm_is_not(most, rate):
    for seed in range(5):
        assert not is_warned("y ~ x", counts(most, rate, seed), offset="logged")
    assert not is_warned("y ~ x", counts(most, rate), offset="log(years)")


def test_nor_is_an_offset_under_the_identity_link():
    assert not is_warned("y ~ x", counts(50, 1), offset="years", family="gaussian")
