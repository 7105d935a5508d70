"""`joint_sd_error`, against the eigenvalues of covariances that are known."""

import numpy as np
import pandas as pd
import pytest

import bayeslin
from bayeslin.api import auto
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.summary import Summary
from bayeslin.grading.joint import JointReference
from bayeslin.models.request import Request
from bayeslin.posteriors.draws import Draws


def shared_factor(rows, columns, loading):
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(rows, columns)) + loading * rng.normal(size=(rows, 1))
    return pd.DataFrame(inputs).add_prefix("x").assign(y=inputs[:, 0] + rng.normal(size=rows))


def reference_of(points, chains=0):
    model = Request(noise_sd=1).model("y ~ 0 + .", shared_factor(300, points.shape[1], 0))
    posterior = Draws.unweighted(points, chains)
    return JointReference.of(model, Fit(posterior), Summary.of_draws(points, posterior.weights), Settings(1))


@pytest.mark.parametrize("ratio", [1, 0.6, 1.6])
def test_one_wrong_direction_among_200_is_found_and_chance_is_not(ratio):
    rng = np.random.default_rng(1)
    reference = reference_of(rng.normal(size=(10_000, 200)))
    draws = rng.normal(size=(10_000, 200))
    direction = np.r_[1, -1, np.zeros(198)] / np.sqrt(2)
    found = reference.of_draws(draws + (ratio - 1) * np.outer(draws @ direction, direction))
    # The direction is found only roughly, and noise is taken off, so the error is a little understated.
    assert 0.7 * abs(ratio - 1) <= found.error <= abs(ratio - 1) + 0.02
    assert ratio == 1 or (set(found.names) == {"x0", "x1"} and (found.ratio > 1) == (ratio > 1))


def test_repeated_and_autocorrelated_draws_are_not_taken_for_error():
    from scipy.signal import lfilter

    rng = np.random.default_rng(2)
    chains = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.normal(size=(8000, 40)), axis=0)
    resampled = rng.normal(size=(400, 40))[rng.integers(400, size=4000)]
    assert reference_of(chains, 4).of_draws(resampled).error < 0.05


def test_the_sum_over_the_classes_is_no_direction_to_be_wrong_in():
    result = bayeslin.check("species ~ body_mass_g", bayeslin.dataset("penguins"), methods="laplace", seed=1)
    assert result.to_dict()["methods"]["laplace"]["joint_sd_error"] < 0.1


DATA = shared_factor(1500, 20, 0.35)


def test_a_method_with_good_marginals_and_a_wrong_contrast_is_not_recommended():
    result = bayeslin.check("y ~ 0 + .", DATA, noise_sd=1, prior="flat", methods="mean-field", seed=1)
    precision = DATA.drop(columns="y").T @ DATA.drop(columns="y")
    unit = np.sqrt(np.diag(precision))
    truth = np.sqrt(np.linalg.eigvalsh(precision / np.outer(unit, unit)).max()) - 1
    found = result.to_dict()["methods"]["mean-field"]
    assert found["verdict"] == "good"
    assert truth - 0.1 < found["joint_sd_error"] < truth
    assert result.recommended == "importance"
    assert [each.name for each in result._comparison.passed_over] == ["mean-field"]
    assert "not-good" in [note["code"] for note in result.fit("mean-field").to_dict()["warnings"]]


def test_nor_is_it_chosen_by_auto(monkeypatch):
    monkeypatch.setattr(auto, "names_for", lambda *given, **more: ["mean-field", "gaussian-vb"])
    result = bayeslin.fit("y ~ 0 + .", DATA, noise_sd=1, ess=40_000, seed=1).to_dict()
    assert result["method"] == "gaussian-vb"
    assert "off in the sd of a combination of the coefficients" in result["chosen_because"]
