"""Every pair of model and method: it runs and agrees with an independent route, or declines with a reason."""

from functools import cache

import numpy as np
import pytest

from bayeslin.core.errors import NotApplicable
from bayeslin.grading.run import summarise
from bayeslin.models import FAMILIES
from tests.zoo import (
    CASES,
    DECLINES,
    KINKED,
    QUICK_METHODS,
    SETTINGS,
    case,
    fit_of,
    near_posterior,
    on_grid,
    taken_by,
)

# How far each may be on these mild problems: in the mean (sds), the sd (relative) and the log evidence.
TOLERANCES = {
    "exact": (2e-3, 2e-3, 2e-3),
    "laplace": (0.55, 0.12, 0.25),
    "nested-laplace": (0.15, 0.1, 0.1),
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


def test_every_family_has_a_case():
    assert {case(name).family for name in CASES} == set(FAMILIES)


@pytest.mark.parametrize(
    ("name", "method"), [(name, method) for method in DECLINES for name in sorted(DECLINES[method])]
)
def test_a_method_declines_with_a_reason(name, method):
    with pytest.raises(NotApplicable, match=r"\w+ \w+ \w+ \w+"):
        fit_of(name, method)


@pytest.mark.parametrize(("name", "method"), taken_by(QUICK_METHODS, CASES))
def test_a_method_agrees_with_the_posterior(name, method):
    model, fit = case(name), fit_of(name, method)
    log_evidence, mean, sd, slack = truth(name)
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
