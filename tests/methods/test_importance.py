import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.core.progress import Meter
from bayeslin.grading.run import summarise
from bayeslin.methods.best import as_gaussian
from bayeslin.methods.importance import sampler as importance
from bayeslin.methods.importance import tempering
from bayeslin.methods.importance.proposals import Student
from tests.zoo import SETTINGS, frame, model_of, on_grid

SEPARATED = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1]})
TWO_MODES = model_of(
    "y ~ 0 + x", {"x": [1.0] * 3, "y": [5.9, 6.0, 6.1]}, prior="cauchy(0, 0.02)", noise_sd=2.5
)


def assert_matches_grid(model, **grid):
    fit, (log_evidence, mean, sd) = (
        importance.importance(model.target, SETTINGS),
        on_grid(model.target, **grid),
    )
    summary = summarise(fit, model, SETTINGS)
    assert fit.converged
    assert (np.abs(summary.values[:2] - [mean, sd]) < 4 * summary.errors[:2]).all()
    assert abs(fit.log_evidence - log_evidence) < 4 * fit.log_evidence_se
    return fit


def test_a_posterior_cut_off_by_a_wall():
    assert_matches_grid(model_of("y ~ x", SEPARATED, prior="normal(0, 30)"), points_per_axis=801)


def test_tempering_gives_the_same_posterior_and_evidence(monkeypatch):
    attempts = importance._attempts
    monkeypatch.setattr(
        importance, "_attempts", lambda *given: (s for s in attempts(*given) if "temper" in s.stage)
    )
    fit = assert_matches_grid(model_of("y ~ x", SEPARATED, prior="normal(0, 30)"), points_per_axis=801)
    assert "tempering" in fit.diagnostics["adaptation"]


def test_both_modes_are_found():
    fit = assert_matches_grid(TWO_MODES, points_per_axis=200_001, reach=500)
    assert fit.diagnostics["modes"] == 2


def test_an_untrusted_reference_gives_unknown_and_says_to_run_compare(monkeypatch):
    monkeypatch.setattr("bayeslin.methods.importance.samples.khat_limit", lambda draws: -np.inf)
    result = bayeslin.check("b ~ x", frame(20), methods="ep", ess=100, seed=1).to_dict()
    assert (result["methods"]["ep"]["verdict"], result["recommended"]) == ("unknown", "nuts")
    assert "Run compare" in result["warnings"][-1]["message"]


def test_check_never_imports_pymc():
    code = (
        "import bayeslin, sys; bayeslin.check('fail ~ temperature', bayeslin.dataset('challenger')); "
        "print('pymc' in sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("False\n", "")
    with pytest.raises(bayeslin.InputError, match="Use compare"):
        bayeslin.check("b ~ x", frame(), methods="advi")


@pytest.mark.parametrize("seed", [1, 2])
def test_the_far_shoulder_of_a_cauchy_prior_is_covered(seed):
    """s2 is collinear with s1. The values are from NUTS at an ESS of 100,000: ± 0.02 and ± 0.12."""
    options = {"prior": ["cauchy(0, 2)", "Intercept=flat"], "standardize": True, "seed": seed}
    s2 = (
        bayeslin.fit("target ~ .", bayeslin.dataset("diabetes"), method="importance", **options)
        .summary()
        .loc["s2"]
    )
    assert s2["sd"] == pytest.approx(3.951, rel=0.04) and s2["q975"] == pytest.approx(7.98, abs=0.8)


@pytest.fixture
def hopeless(monkeypatch):
    """As many columns as rows under wide priors, so that each row is a wall, and little work allowed."""
    monkeypatch.setattr(tempering, "_MOST_WORK", 2e8)
    sizes, anneal = [], tempering.anneal
    monkeypatch.setattr(tempering, "anneal", lambda *given: sizes.append(given[5]) or anneal(*given))
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(50, 50))).add_prefix("x").assign(y=rng.integers(2, size=50))
    return data, {"prior": "normal(0, 100)", "seed": 1}, sizes


def test_hopeless_tempering_ends_with_its_pilots_and_says_why(hopeless, monkeypatch):
    data, options, sizes = hopeless
    result = bayeslin.check("y ~ .", data, methods="laplace", **options).to_dict()
    assert (result["methods"]["laplace"]["verdict"], result["recommended"]) == ("unknown", "nuts")
    (message,) = [note["message"] for note in result["warnings"] if note["code"] == "reference-untrusted"]
    assert "tempering was given up" in message and "Use NUTS" in message
    assert set(sizes) == {1000}
    monkeypatch.setattr(tempering, "_MOST_GAIN", np.inf)
    whole = importance.importance(model_of("y ~ .", data, prior=options["prior"]).target, SETTINGS)
    assert sizes[-1] > 2000 and whole.diagnostics["ess_min"] < 500


def test_tempering_counts_its_moves_and_does_not_depend_on_its_blocks(monkeypatch):
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    target, said = model_of("y ~ x", SEPARATED).target, []
    shape = as_gaussian(None, target)

    def run():
        meter = Meter(said.append, "Tempering", 400, "moves")
        return tempering.anneal(
            target, Student(shape, 4), shape, 4, 0.5, 100, np.random.default_rng(0), meter
        )

    whole = run()
    assert said[0].startswith("Tempering: 100 of 400 moves (25%), about") and len(said) == 4
    monkeypatch.setattr(tempering, "_CELLS", 14)
    for found, expected in zip(run(), whole, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9)
