"""Every pair of model and method: it runs and agrees with an independent route, or declines with a reason."""

from functools import cache

import numpy as np
import pytest

from bayeslin.core.errors import NotApplicable
from bayeslin.grading.run import summarise
from bayeslin.methods.table import METHODS
from tests.zoo import CASES, SETTINGS, case, near_posterior, on_grid

KINKED = {"lasso", "lasso-known-noise", "logistic-lasso"}
CONJUGATE = {
    "default",
    "known-noise",
    "known-covariance",
    "conjugate",
    "flat",
    "mixed",
    "generative",
    "generative-one-input",
}
MULTICLASS = {"softmax", "generative", "generative-one-input"}
UNKNOWN_NOISE = {"default", "conjugate", "flat", "mixed", "lasso", "student", "cauchy"}
DECLINES = {
    "exact": set(CASES) - CONJUGATE,
    "laplace": KINKED,
    "skew-laplace": KINKED,
    "vb": MULTICLASS | {"probit", "cloglog", "poisson"},
    "ep": MULTICLASS,
    "skew-ep": MULTICLASS | UNKNOWN_NOISE,
    "mean-field": MULTICLASS,
}
# How far each may be on these mild problems: in the mean (sds), the sd (relative) and the log evidence.
TOLERANCES = {
    "exact": (2e-3, 2e-3, 2e-3),
    "laplace": (0.55, 0.12, 0.25),
    "vb": (0.25, 0.4, 1.5),
    "ep": (0.02, 0.03, 0.05),
    "mean-field": (0.3, 0.7, 2.0),
    "gaussian-vb": (0.03, 0.08, 0.25),
    "skew-laplace": (0.15, 0.15, 0.2),
    "skew-ep": (0.03, 0.03, 0.05),
    "importance": (0.04, 0.03, 0.02),
}


@cache
def truth(name):
    """A grid where one is affordable; else plain importance sampling from SciPy's t, and its error."""
    from scipy import special, stats

    target = case(name).target
    if target.dimension <= 4:
        return *on_grid(target), 0.02 if name in KINKED else 0.0
    draws = near_posterior(target, 5000)
    proposal = stats.multivariate_t(draws.mean(axis=0), np.cov(draws.T), df=6, seed=0)
    points = proposal.rvs(150_000)
    logs, values = target.log_density(points) - proposal.logpdf(points), target.parameters.constrain(points)
    weights = special.softmax(logs)
    mean = weights @ values
    return special.logsumexp(logs) - np.log(len(logs)), mean, np.sqrt(weights @ (values - mean) ** 2), 0.012


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if not method.needs_pymc])
@pytest.mark.parametrize("name", CASES)
def test_a_method_agrees_or_declines(name, method):
    model = case(name)
    if name in DECLINES.get(method, ()):
        with pytest.raises(NotApplicable, match=r"\w+ \w+ \w+ \w+"):
            METHODS[method].fit(model, SETTINGS)
        return
    fit, (log_evidence, mean, sd, slack) = METHODS[method].fit(model, SETTINGS), truth(name)
    summary, tolerance = summarise(fit, model, SETTINGS), np.add(TOLERANCES[method], slack)
    assert fit.converged
    assert np.abs((summary.mean - mean) / sd).max() < tolerance[0]
    assert np.abs(summary.sd / sd - 1).max() < tolerance[1]
    if model.target.proper:
        assert abs(fit.log_evidence - log_evidence) < tolerance[2]
        if fit.evidence_kind == "bound":
            assert fit.log_evidence < log_evidence + 3 * (fit.log_evidence_se or 0) + slack + 1e-3
    else:
        assert fit.log_evidence is None
    # The draws, the rule's draws and the summary describe one distribution.
    draws = model.rule(fit.posterior).draw(np.random.default_rng(0), 20_000)
    assert np.abs((draws.mean(axis=0) - summary.mean) / sd).max() < 0.04
    assert np.abs((np.quantile(draws, [0.025, 0.975], axis=0) - summary.interval) / sd).max() < 0.15


@pytest.mark.parametrize("name", sorted(CONJUGATE))
def test_log_joint_minus_exact_log_posterior_is_the_evidence_everywhere(name):
    from bayeslin.methods.exact import exact

    target = case(name).target
    fit, points = exact(target), near_posterior(target, 20)
    gap = target.log_density(points) - fit.posterior.log_density(points)
    # With unknown noise, the density of sigma is interpolated between quadrature nodes.
    np.testing.assert_allclose(gap, fit.log_evidence, atol=2e-3 if name in UNKNOWN_NOISE else 1e-9, rtol=0)
