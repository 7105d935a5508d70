"""Posteriors of a group sd and the noise that a search from one peak would not see whole."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import logsumexp, softmax

from bayeslin.grading.trust import summarise
from bayeslin.methods.groups import peaks
from bayeslin.methods.table import METHODS
from tests.zoo import SETTINGS, model_of

PRIORS = {
    "half_normal(0.5)": stats.halfnorm(scale=0.5).logpdf,
    "half_normal(1)": stats.halfnorm(scale=1).logpdf,
    "half_normal(10)": stats.halfnorm(scale=10).logpdf,
    "half_normal(50)": stats.halfnorm(scale=50).logpdf,
}


def one_way(sizes, sd, sigma, seed):
    rng = np.random.default_rng(seed)
    g = np.repeat(np.arange(len(sizes)), sizes)
    return pd.DataFrame({"g": g, "y": sd * rng.normal(size=len(sizes))[g] + sigma * rng.normal(size=len(g))})


def model(data, sd_prior, noise_prior):
    prior = ["Intercept=normal(0, 10)", f"sd(*)={sd_prior}", f"sigma={noise_prior}"]
    return model_of("y ~ 1 + (1 | g)", data, prior=prior)


def truth(data, sd_prior, noise_prior):
    """The mean and sd of the group sd and of the noise, and the log evidence, from a grid of their logs."""
    logs = np.linspace(-12, 6, 601)
    sd, sigma = np.exp(logs)[:, None], np.exp(logs)[None]
    groups = data.groupby("g").y
    within = ((data.y - groups.transform("mean")) ** 2).sum()
    height = -within / sigma**2 / 2 - (len(data) - len(groups)) * np.log(sigma)
    precision, shift = 1 / 100, 0
    for mean, size in zip(groups.mean(), groups.size(), strict=True):
        variance = sd**2 + sigma**2 / size
        height = height - np.log(variance * size) / 2 - mean**2 / variance / 2
        precision, shift = precision + 1 / variance, shift + mean / variance
    height += shift**2 / precision / 2 - np.log(100 * precision) / 2 - len(data) / 2 * np.log(2 * np.pi)
    height += PRIORS[sd_prior](sd) + PRIORS[noise_prior](sigma) + np.log(sd * sigma)
    weights = softmax(height)
    means = np.array([(weights * each).sum() for each in (sd, sigma)])
    squares = np.array([(weights * each**2).sum() for each in (sd, sigma)])
    return means, np.sqrt(squares - means**2), logsumexp(height) + 2 * np.log(logs[1] - logs[0])


@pytest.mark.parametrize(
    ("data", "sd_prior", "noise_prior"),
    [
        pytest.param(one_way([3] * 8, 20, 3, 3), "half_normal(1)", "half_normal(50)", id="tight sd prior"),
        pytest.param(
            one_way([2, 2] + [1] * 28, 1, 0.02, 1), "half_normal(10)", "half_normal(10)", id="few replicates"
        ),
    ],
)
def test_exact_finds_the_mass_where_one_sd_takes_over_from_another(data, sd_prior, noise_prior):
    built = model(data, sd_prior, noise_prior)
    fit = METHODS["exact"].fit(built, SETTINGS)
    means, sds, log_evidence = truth(data, sd_prior, noise_prior)
    found = summarise(fit, built, SETTINGS).values[:, 1:]
    assert found[0] == pytest.approx(means, abs=0.03 * sds.min())
    assert found[1] == pytest.approx(sds, rel=0.03)
    assert fit.log_evidence == pytest.approx(log_evidence, abs=0.02)


def test_an_sd_prior_that_makes_a_second_mode_is_a_doubt():
    data = one_way([3] * 8, 6, 1, 3)
    (doubt,) = peaks.doubts(model(data, "half_normal(0.5)", "half_normal(50)").target)
    assert "at odds with the data" in doubt
    assert not peaks.doubts(model(data, "half_normal(10)", "half_normal(50)").target)
