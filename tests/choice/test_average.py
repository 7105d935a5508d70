"""The stacked average, against simulation from each model's draws."""

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin import InputError
from tests import zoo

DATA = zoo.frame()
NEW = pd.DataFrame({"x": [-4.0, 3.0, 9.0], "z": [-3.0, 0.0, 3.0], "k": ["low", "new", "top"]}, list("abc"))
DRAWS = 100_000


def stacked(items, weights, **options):
    result = bayeslin.choose(items, DATA, methods=[], seed=1, **options)
    vars(result._choice.ranking)["weights"] = np.array(weights)
    return result


def simulate(fit, size, rng):
    """(draws, rows): the regression function, and new responses."""
    draws = fit.draws(size, seed=2)
    column = "x" if "x" in draws else "z"
    eta = draws[["Intercept"]].to_numpy() + draws[[column]].to_numpy() * NEW[column].to_numpy()
    own = {name: draws[[name]].to_numpy() for name in draws}
    family = fit.to_dict()["model"]["family"]
    if family == "gaussian":
        return eta, rng.normal(eta, own["sigma"])
    if family == "student":
        return eta, eta + own["sigma"] * rng.standard_t(own["nu"], eta.shape)
    mean = np.exp(eta)
    if family == "poisson":
        return mean, rng.poisson(mean)
    spread = rng.gamma(1 / own["dispersion"], mean * own["dispersion"])
    return mean, spread if family == "gamma" else rng.poisson(spread)


@pytest.mark.parametrize(
    ("response", "families"),
    [
        ("t", ("gaussian", "student")),
        ("amount", ("gamma", "gaussian")),
        ("count", ("poisson", "negative-binomial")),
    ],
)
def test_a_regression_has_the_mixture_s_moments_and_interval(response, families):
    items = [{"formula": f"{response} ~ {name}", "family": f} for name, f in zip("xz", families, strict=True)]
    result = stacked(items, [0.7, 0.3])
    rng = np.random.default_rng(0)
    parts = [simulate(result.fit(at), round(share * DRAWS), rng) for at, share in enumerate([0.7, 0.3])]
    function, y = np.concatenate(parts, axis=1)
    found = result.predict(NEW, level=0.9)
    assert list(found.index) == list(NEW.index)
    assert (np.abs(found["mean"] - function.mean(axis=0)) < 0.03 * found["sd"]).all()
    np.testing.assert_allclose(found["sd"], function.std(axis=0), rtol=0.04)
    for end, level in (("q025", 0.025), ("q975", 0.975), ("low", 0.05), ("high", 0.95)):
        assert ((y <= found[end].to_numpy()).mean(axis=0) > level - 0.003).all()
        assert ((y < found[end].to_numpy()).mean(axis=0) < level + 0.003).all()


def test_a_model_averaged_with_itself_is_itself_in_known_and_new_groups():
    result = stacked(["t ~ x + (1 | k)"] * 2, [0.5, 0.5])
    gappy = pd.concat([NEW, NEW.head(1).assign(x=np.nan)])
    for effects in ("groups", "zero"):
        with pytest.warns(UserWarning, match="never saw") if effects == "groups" else np.errstate():
            found, own = (each.predict(gappy, effects=effects) for each in (result, result.fit(0)))
        pd.testing.assert_frame_equal(found, own, atol=1e-4)
        assert found.iloc[-1].isna().all()


def test_classes_are_averaged_by_name():
    result = stacked("k ~ x", [0.4, 0.6], family="softmax,ordinal", order="top,mid,low")
    columns = ["P(low)", "P(mid)", "P(top)"]
    softmax, ordinal = (result.fit(at).predict(NEW) for at in (0, 1))
    assert list(softmax.columns) != list(ordinal.columns)
    found = result.predict(NEW)
    pd.testing.assert_frame_equal(found[columns], 0.4 * softmax[columns] + 0.6 * ordinal[columns])
    assert list(found["class"][["a", "c"]]) == ["low", "top"]


def test_a_class_and_a_count_have_no_average():
    with pytest.raises(InputError, match="predict a class, and others a number"):
        stacked("rating ~ x", [0.5, 0.5], family="ordinal,poisson").predict(NEW)


def test_a_model_with_no_weight_needs_no_columns(tmp_path):
    result = stacked(["t ~ x", "t ~ o"], [1.0, 0.0])
    saved = bayeslin.load(result.fit().save(tmp_path / "fit.json"))
    pd.testing.assert_frame_equal(result.predict(NEW), saved.predict(NEW))
    assert result.predict(NEW.x).equals(result.predict(NEW))
    assert result.fit("loo").summary().equals(result.fit(0).summary())
    with pytest.raises(InputError, match="from 0 to 1"):
        result.fit(2)
