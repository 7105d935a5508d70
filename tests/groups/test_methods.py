"""Each method against a posterior that is worked out here on a plain grid."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.special import expit, log_expit, logsumexp, softmax

import bayeslin
from bayeslin.core.errors import NotApplicable
from bayeslin.methods.groups import mixtures
from bayeslin.methods.table import METHODS
from tests.groups.cases import case, fitted, frame
from tests.zoo import SETTINGS, model_of

RNG = np.random.default_rng(3)
EVENTS = RNG.binomial(4, expit(-1 + RNG.normal(0, 3, 60)))
BINARY = pd.DataFrame({"g": np.arange(60), "y": EVENTS})
PRIOR = ["normal(0, 5)", "sd(*)=half_student_t(3, 2.5)"]


def summary_of(values, weights):
    order = np.argsort(values)
    mean = weights @ values
    ends = np.interp([0.025, 0.975], np.cumsum(weights[order]) - weights[order] / 2, values[order])
    return np.array([mean, np.sqrt(weights @ (values - mean) ** 2), *ends])


def log_prior(intercept, s):
    return stats.norm.logpdf(intercept, 0, 5) + stats.t.logpdf(np.exp(s), 3, 0, 2.5) + np.log(2) + s


@cache
def binary_truth():
    """The intercept, the sd, the effect of a group with no events, and the log evidence."""
    a, s, b = np.linspace(-5, 2.5, 151), np.linspace(-0.5, 2.6, 156), np.linspace(-60, 60, 1601)
    likelihood = stats.binom.pmf(np.arange(5)[:, None, None], 4, expit(a[:, None] + b))
    prior = stats.norm.pdf(b, 0, np.exp(s)[:, None]) * (b[1] - b[0])
    each = likelihood @ prior.T
    logs = np.tensordot(np.bincount(EVENTS), np.log(each), 1) + log_prior(a[:, None], s)
    weights = softmax(logs)
    effect = (((weights / each[0]) @ prior) * likelihood[0]).sum(axis=0)
    parts = [
        summary_of(a, weights.sum(axis=1)),
        summary_of(np.exp(s), weights.sum(axis=0)),
        summary_of(b, effect),
    ]
    return np.transpose(parts), logsumexp(logs) + np.log(0.05 * 0.02)


@cache
def binary_model():
    return model_of("y ~ 1 + (1 | g)", BINARY, trials=4, prior=PRIOR)


def errors(fit, summary, truth, effect):
    return np.abs(np.column_stack([summary.values, fit.effects.values[:, effect]]) - truth) / truth[1]


@pytest.mark.parametrize(
    ("method", "moments", "ends", "evidence"),
    [
        ("quadrature", 0.02, 0.06, 0.02),
        ("importance", 0.04, 0.12, 0.03),
        ("ep", 0.1, 0.25, 0.3),
        ("nuts", 0.05, 0.15, 0.05),
    ],
)
def test_few_binary_rows_with_a_large_sd(method, moments, ends, evidence):
    truth, log_evidence = binary_truth()
    fit, summary = fitted(binary_model(), method)
    found = errors(fit, summary, truth, np.argmin(EVENTS))
    assert fit.converged and found[:2].max() < moments and found[2:].max() < ends
    assert fit.log_evidence == pytest.approx(log_evidence, abs=evidence)


def test_ep_needs_its_correction(monkeypatch):
    monkeypatch.setattr(mixtures, "corrected", lambda target, given, solution: solution)
    fit, summary = fitted(model_of("y ~ 1 + (1 | g)", BINARY, trials=4, prior=PRIOR), "ep")
    assert errors(fit, summary, binary_truth()[0], np.argmin(EVENTS))[0].max() > 0.2


def test_laplace_is_the_gaussian_at_the_mode_of_the_laplace_integral():
    def marginal(point):
        intercept, s = point
        b = np.zeros(60)
        for _ in range(100):
            p = expit(intercept + b)
            curvature = 4 * p * (1 - p) + np.exp(-2 * s)
            b += np.clip((EVENTS - 4 * p - b * np.exp(-2 * s)) / curvature, -1, 1)
        each = EVENTS * log_expit(intercept + b) + (4 - EVENTS) * log_expit(-intercept - b)
        return (each - b**2 * np.exp(-2 * s) / 2 - s - np.log(curvature) / 2).sum() + log_prior(*point)

    expected = bayeslin.laplace_approximation(marginal, optimize.minimize(lambda p: -marginal(p), [0, 1]).x)
    found = fitted(binary_model(), "laplace")[0].posterior.population
    np.testing.assert_allclose(found.mean, expected.mean, atol=1e-3)
    np.testing.assert_allclose(found.cov, expected.cov, rtol=5e-3, atol=1e-5)


@pytest.mark.parametrize("method", ["exact", "nested-laplace", "ep", "quadrature", "importance"])
@pytest.mark.parametrize("spread", [0.0, 2.0])
def test_a_meta_analysis_whose_sd_may_be_zero(method, spread):
    se = np.linspace(0.5, 2, 9)
    y = 1 + np.hypot(se, spread) * stats.norm.ppf((np.arange(9) * 4 % 9 + 0.5) / 9)
    s = np.linspace(-14, 5, 4000)
    variances = se**2 + np.exp(2 * s)[:, None]
    precision = (1 / variances).sum(axis=1) + 1 / 25
    mean = (y / variances).sum(axis=1) / precision
    logs = stats.norm.logpdf(y, mean[:, None], np.sqrt(variances)).sum(axis=1) + log_prior(mean, s)
    logs += np.log(2 * np.pi / precision) / 2
    weights, shrink = softmax(logs), np.exp(2 * s) / variances[:, -1]

    def mixture(means, variances):
        grid = np.linspace(-15, 15, 3001)
        below = weights @ stats.norm.cdf(grid, means[:, None], np.sqrt(variances)[:, None])
        centre = weights @ means
        return [
            centre,
            np.sqrt(weights @ (variances + (means - centre) ** 2)),
            *np.interp([0.025, 0.975], below, grid),
        ]

    effect = mixture(shrink * (y[-1] - mean), shrink * se[-1] ** 2 + shrink**2 / precision)
    truth = np.transpose([mixture(mean, 1 / precision), summary_of(np.exp(s), weights), effect])
    data = {"y": y, "se": se, "g": np.arange(9)}
    fit, summary = fitted(model_of("y ~ 1 + (1 | g)", data, noise_sd="se", prior=PRIOR), method)
    found, slack = errors(fit, summary, truth, -1), 3 if method == "importance" else 1
    assert fit.converged and found[:2].max() < 0.02 * slack and found[2:].max() < 0.06 * slack
    assert fit.log_evidence == pytest.approx(logsumexp(logs) + np.log(s[1] - s[0]), abs=0.01 * slack)


@pytest.mark.parametrize(
    ("name", "method"),
    [("known-noise", "exact"), ("nested", "quadrature"), ("poisson", "quadrature"), ("crossed", "ep")],
)
def test_the_best_fast_method_agrees_with_importance_sampling(name, method):
    # The crossed factor has few levels. At the usual ESS its sd's upper end can be 0.2 sd out by chance.
    ess = 40_000 if name == "crossed" else 10_000
    (fit, summary), (reference, expected) = (fitted(case(name), each, ess) for each in (method, "importance"))
    assert fit.converged and reference.converged
    for ours, theirs in ((summary, expected), (fit.effects, reference.effects)):
        gaps = np.abs(ours.values - theirs.values) / theirs.sd
        assert gaps[:2].max() < 0.1 and gaps[2:].max() < 0.25
    assert fit.log_evidence == pytest.approx(reference.log_evidence, abs=0.15)


def test_weights_and_trials_are_copies_of_rows():
    data = frame()
    copied = data.loc[data.index.repeat(data.w)]
    ours = bayeslin.fit("b ~ x + (1 | g)", data, weights="w", method="laplace").summary()
    pd.testing.assert_frame_equal(
        ours, bayeslin.fit("b ~ x + (1 | g)", copied, method="laplace").summary(), rtol=1e-4
    )


@pytest.mark.parametrize(
    ("name", "method", "reason"),
    [
        ("cloglog", "exact", "no conjugate prior"),
        ("crossed", "quadrature", "crossed"),
        *(
            ("cloglog", method, r"\w+ \w+ \w+")
            for method in ("vb", "mean-field", "gaussian-vb", "skew-laplace", "skew-ep")
        ),
    ],
)
def test_a_method_declines_with_its_reason(name, method, reason):
    with pytest.raises(NotApplicable, match=reason):
        METHODS[method].fit(case(name), SETTINGS)


def test_a_prior_that_lets_the_effects_stand_in_for_the_intercept_is_never_trusted_at_one_mode():
    rng = np.random.default_rng(0)
    g = np.arange(50) % 5
    data = {"g": g, "y": 8.5 + 0.3 * stats.norm.ppf((g + 0.5) / 5) + rng.normal(0, 0.3, 50)}
    model = model_of("y ~ 1 + (1 | g)", data, noise_sd=0.3, prior=["normal(0, 1.6)", "sd(*)=half_cauchy(1)"])
    s = np.linspace(-10, 8, 1500)
    same = np.equal.outer(g, g)
    covs = 1.6**2 + np.exp(2 * s)[:, None, None] * same + 0.09 * np.eye(50)
    solved = np.linalg.solve(covs, data["y"][None, :, None])[..., 0]
    logs = -(np.linalg.slogdet(covs)[1] + solved @ data["y"]) / 2 + stats.halfcauchy.logpdf(np.exp(s)) + s
    weights = softmax(logs)
    assert 0.05 < weights[s > 1].sum() < 0.95
    summary = fitted(model, "exact")[1]
    assert summary.mean[0] == pytest.approx(weights @ solved.sum(axis=1) * 1.6**2, abs=0.05)
    assert "separate modes" in fitted(model, "importance")[0].doubts[-1]


def test_heavy_tailed_priors_that_split_the_posterior_leave_it_untrusted():
    data = frame().assign(t=lambda d: d.t + 0.1 * d.z)
    torn = model_of(
        "t ~ z + (1 | g)", data.assign(t=data.t + 0.35 * data.z), prior="z=student_t(7, 0, 0.001)"
    )
    calm = model_of("t ~ z + (1 | g)", data, prior="z=student_t(3, 0, 2.5)")
    from bayeslin.methods.groups.peaks import doubts

    strong = [
        model_of("t ~ z + (1 | g)", data.assign(t=data.t + k * data.z), prior="z=student_t(7, 0, 0.001)")
        for k in (0.8, 1.0)
    ]
    assert any(doubts(each.target) for each in (torn, *strong)) and not doubts(calm.target)


def test_quadrature_reaches_the_long_tail_of_a_steep_slope():
    rng = np.random.default_rng(1)
    g = np.repeat(np.arange(15), 4)
    x = rng.normal(size=60)
    data = pd.DataFrame({"g": g, "x": x, "y": rng.binomial(1, expit(2.8 * x + 2 * rng.normal(size=15)[g]))})
    fit = METHODS["quadrature"].fit(model_of("y ~ x + (1 | g)", data), SETTINGS)
    assert fit.converged
