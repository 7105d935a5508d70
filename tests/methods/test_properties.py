"""What must not matter: row order, column order, units, and how repeated rows are written."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayeslin
from tests.zoo import frame

PAIRS = [
    ("t", "exact"),
    ("t", "laplace"),
    ("t", "vb"),
    *(("b", m) for m in ("laplace", "vb", "ep", "gaussian-vb", "mean-field")),
]
every_pair = pytest.mark.parametrize(("response", "method"), PAIRS)


def assert_same(one, other, evidence_shift=0.0, units=1.0):
    ours, theirs = one.summary(), other.summary().reindex(one.summary().index)
    assert np.abs((theirs.mul(units, axis=0) - ours).div(ours["sd"], axis=0)).to_numpy().max() < 1e-3
    assert other.to_dict()["log_evidence"] + evidence_shift == pytest.approx(
        one.to_dict()["log_evidence"], abs=1e-5
    )


@every_pair
@settings(max_examples=5, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000), powers=st.tuples(*[st.integers(-8, 8)] * 3))
def test_order_and_units_change_nothing(response, method, seed, powers):
    data, (a, b, c) = frame(40, seed), 10.0 ** np.array(powers)
    changed = data.sample(frac=1, random_state=seed).assign(
        x=lambda d: d.x * a, z=lambda d: d.z * b, t=lambda d: d.t * c
    )
    c = c if response == "t" else 1.0
    assert_same(
        bayeslin.fit(f"{response} ~ x + z", data, method=method),
        bayeslin.fit(f"{response} ~ z + x", changed, method=method),
        40 * np.log(c),
        np.array([1, a, b, 1])[: 3 + (response == "t")] / c,
    )


@every_pair
def test_a_weight_is_that_many_rows(response, method):
    data = frame(30)
    weighted = bayeslin.fit(f"{response} ~ x", data, method=method, weights="w", offset="o")
    assert_same(
        weighted,
        bayeslin.fit(f"{response} ~ x", data.loc[data.index.repeat(data.w)], method=method, offset="o"),
    )


@pytest.mark.parametrize("method", ["laplace", "vb", "ep", "gaussian-vb"])
def test_trials_are_that_many_rows(method):
    from scipy.special import comb

    data = frame(30)
    long = data.loc[data.index.repeat(data.trials)]
    long = long.assign(b=(long.groupby(level=0).cumcount() < long.hits).astype(int))
    counted = bayeslin.fit("hits ~ x", data, method=method, trials="trials")
    assert_same(
        counted, bayeslin.fit("b ~ x", long, method=method), np.log(comb(data.trials, data.hits)).sum()
    )


@pytest.mark.parametrize(("response", "method"), PAIRS[:-1])
@pytest.mark.parametrize("prior", [None, "normal(0, 1e15)"])
def test_a_column_of_timestamps_gives_the_slope_of_its_seconds(response, method, prior):
    data = frame(40).assign(x=lambda d: (100 * d.x).round())
    near, far = (
        bayeslin.fit(f"{response} ~ x", data.assign(x=data.x + origin), method=method, prior=prior).summary()
        for origin in (0, 1.7e9)
    )
    pd.testing.assert_series_equal(near.loc["x"], far.loc["x"], rtol=1e-4)


def test_softmax_favours_no_class():
    data = frame()
    renamed = data.assign(k=data.k.map({"low": "z", "mid": "a", "top": "m"}))
    one, other = (bayeslin.fit("k ~ x", each, method="laplace").summary() for each in (data, renamed))
    np.testing.assert_allclose(
        one.loc[["x[low]", "x[mid]", "x[top]"]], other.loc[["x[z]", "x[a]", "x[m]"]], atol=1e-8
    )
