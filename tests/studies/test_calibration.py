from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin import ComputationError, InputError
from bayeslin.core.fit import Fit
from bayeslin.methods.table import METHODS, Method
from bayeslin.posteriors.draws import Draws
from bayeslin.studies.calibration.study import run_study as calibrate

LINE = pd.DataFrame({"x": np.linspace(-1, 2, 15), "y": np.sin(np.arange(15))})
EXACT = METHODS["exact"]


def the_prior(model, settings):
    rng = settings.rng("planted")
    return Fit(Draws.unweighted(np.array([model.draw_prior(rng) for _ in range(199)])))


def half_the_sd(model, settings):
    points = EXACT.run(model, settings).posterior.draw(settings.rng("planted"), 1000)
    return Fit(Draws.unweighted((points + points.mean(axis=0)) / 2))


def unreliable(model, settings):
    if model.design.response[0] > 2:
        raise ComputationError("it gave up")
    return replace(EXACT.run(model, settings), converged=model.design.response[0] > -2, iterations=1)


@pytest.fixture(scope="module")
def planted():
    with pytest.MonkeyPatch.context() as patch:
        for run in (the_prior, half_the_sd, unreliable):
            patch.setitem(METHODS, run.__name__, Method(run.__name__, run.__name__, run))
        methods = "exact,the_prior,half_the_sd,unreliable"
        return calibrate("y ~ x", LINE, noise_sd=0.5, methods=methods, seed=1).to_dict()


def test_the_exact_posterior_passes_and_covers(planted):
    exact = planted["methods"]["exact"]
    assert exact["verdict"] == "passes"
    for found in exact["parameters"].values():
        for level, share in found["coverage"].items():
            assert share == pytest.approx(
                float(level), abs=3.5 * np.sqrt(float(level) * (1 - float(level)) / 200)
            )


def test_only_the_log_likelihood_catches_a_method_that_returns_the_prior(planted):
    found = planted["methods"]["the_prior"]
    assert found["verdict"] == "fails"
    assert all(each["inside_band"] for each in found["parameters"].values())
    assert not found["log_likelihood"]["inside_band"]


def test_half_the_sd_fails_and_covers_two_thirds(planted):
    found = planted["methods"]["half_the_sd"]
    assert found["verdict"] == "fails"
    assert found["parameters"]["x"]["coverage"]["0.95"] == pytest.approx(0.673, abs=0.11)
    assert "the_prior and half_the_sd are miscalibrated" in planted["answer"]


def test_declined_and_unconverged_replicates_are_counted_openly(planted):
    found = planted["methods"]["unreliable"]
    assert found["verdict"] == "passes"
    assert found["reasons"] == {"it gave up": 200 - found["fitted"]}
    assert found["declined"] > 0 < found["unconverged"]
    assert [note["code"] for note in planted["warnings"]] == ["replicates-declined", "not-converged"]


def test_exact_passes_under_the_default_prior_which_depends_on_the_data():
    found = calibrate("y ~ x", LINE, methods="exact", replicates=100, seed=2).to_dict()["methods"]["exact"]
    assert (found["verdict"], list(found["parameters"])) == ("passes", ["Intercept", "x", "sigma"])


def test_nuts_is_ranked_like_the_rest():
    found = calibrate(methods="exact,nuts", replicates=20, seed=1).to_dict()
    assert (found["methods"]["nuts"]["fitted"], found["methods"]["nuts"]["verdict"]) == (20, "passes")
    assert list(found["declined"]) == ["exact"]


@pytest.mark.parametrize(
    ("name", "formula", "family"),
    [
        ("warpbreaks", "breaks ~ wool", "poisson"),
        ("warpbreaks", "tension ~ breaks", "softmax"),
        ("challenger", "fail ~ temperature", "generative"),
    ],
)
def test_other_families(name, formula, family):
    method = "exact" if family == "generative" else "importance"
    found = calibrate(formula, bayeslin.dataset(name), family=family, methods=method, replicates=20, seed=1)
    assert found.methods[method].verdict == "passes"


@pytest.mark.parametrize(
    ("arguments", "options", "match"),
    [
        (("y ~ x", LINE), {"prior": "flat"}, "flat prior"),
        (("y ~ x", LINE.assign(w=2)), {"weights": "w"}, "--weights"),
        (("y ~ x",), {}, "needs data"),
        ((), {"family": "probit"}, "--family"),
        ((), {"replicates": 3}, "--replicates"),
        ((), {"methods": "exact", "replicates": 20}, "No method"),
    ],
)
def test_refusals(arguments, options, match):
    with pytest.raises(InputError, match=match):
        calibrate(*arguments, **options)
