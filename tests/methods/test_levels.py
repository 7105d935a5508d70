"""A design that is mostly one factor has a map and a proposal of its own. Neither may change an answer."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp

from bayeslin.core.fit import Settings
from bayeslin.grading.run import summarise
from bayeslin.methods.compiled import density_for
from bayeslin.methods.ep import ep
from bayeslin.methods.importance.sampler import importance
from bayeslin.methods.laplace import laplace
from bayeslin.models import glm
from bayeslin.numerics.roots import LowRankRoot
from bayeslin.targets.levels import as_levels
from tests.zoo import model_of


def table(levels, each):
    rng = np.random.default_rng(0)
    group = np.arange(levels * each) % levels
    x = rng.normal(size=len(group))
    eta = rng.normal(size=levels)[group] + x / 2
    columns = {"g": [f"g{k:03}" for k in group], "x": x, "year": 2000 + x + rng.normal(size=len(x))}
    columns |= {"b": rng.binomial(1, expit(eta)), "k": rng.binomial(4, expit(eta)), "n": 4}
    return pd.DataFrame(columns | {"c": rng.negative_binomial(4, 4 / (4 + np.exp(1 + eta)))})


@pytest.mark.parametrize(
    ("formula", "levels", "options"),
    [
        ("b ~ x + C(g) + year + I(year**2)", 260, {}),
        ("c ~ C(g) + x", 260, {"family": "negative-binomial", "prior": "normal(0, 2)"}),
        ("c ~ 0 + C(g)", 260, {"family": "poisson", "prior": "normal(0, 2)"}),
        ("I(c + 0.5) ~ 0 + C(g)", 260, {"family": "gamma"}),
        ("k ~ 0 + C(g) + x", 40, {"trials": "n"}),
        ("b ~ C(g):x", 40, {"prior": ["normal(0, 1)", "Intercept=flat"]}),
    ],
)
def test_the_map_of_levels_gives_what_the_dense_design_does(formula, levels, options, monkeypatch):
    target = model_of(formula, table(levels, 4), **options).target
    monkeypatch.setattr(glm, "with_levels", lambda rows: rows)
    dense = model_of(formula, table(levels, 4), **options).target
    ours, theirs = target.factors[0].map, dense.factors[0].map
    assert as_levels(ours) and not as_levels(theirs)
    q, expected = laplace(target).posterior, laplace(dense).posterior
    sds = np.sqrt(np.diag(expected.cov))
    assert (q.mean - expected.mean) / sds == pytest.approx(0, abs=1e-4)
    assert (q.cov - expected.cov) / np.outer(sds, sds) == pytest.approx(0, abs=1e-4)
    points = expected.mean + (expected.draw(np.random.default_rng(0), 3) - expected.mean) / 10
    assert target.log_density(points) == pytest.approx(dense.log_density(points))
    assert target.gradient(points) * sds == pytest.approx(dense.gradient(points) * sds, abs=1e-4)
    assert density_for(target, 10**9)(points) == pytest.approx(dense.log_density(points))
    root = q.on_axes(np.arange(target.latent_size)).root
    assert ours.variances(root) == pytest.approx(theirs.variances(root))
    weights = [np.arange(len(group.counts)) % 3 + 1.0 * group.is_prior for group in target.factors]
    by_qr = [each.curvature(weights)._by_qr() for each in (target, dense)]
    assert theirs.variances(by_qr[0]) == pytest.approx(theirs.variances(by_qr[1]))


def test_a_large_factor_is_factorised_in_low_rank_form():
    target = model_of("b ~ C(g) + x", table(260, 4), prior="normal(0, 2)").target
    assert isinstance(ep(target).posterior.root, LowRankRoot)


def test_levels_that_are_cut_off_by_walls_are_sampled_with_honest_errors():
    """Given the intercept the levels are independent, so the truth is a sum over two grids."""
    data = table(60, 6)
    model = model_of("b ~ C(g)", data, prior=["normal(0, 10)", "Intercept=normal(0, 1)"])
    assert model.priors.coordinates.centre is None
    events = data.groupby("g")["b"].sum().to_numpy()
    assert ((events == 0) | (events == 6)).sum() > 3
    intercept, effect = np.linspace(-6, 6, 121), np.linspace(-60, 60, 1201)

    def log_normal(grid, sd):
        return -((grid / sd) ** 2) / 2 + np.log((grid[1] - grid[0]) / sd / np.sqrt(2 * np.pi))

    def log_likelihood(eta, count):
        return count * eta - 6 * np.logaddexp(0, eta)

    joint = log_likelihood(intercept[:, None] + effect, np.arange(7)[:, None, None]) + log_normal(effect, 10)
    given = logsumexp(joint, axis=2)
    marginal = log_normal(intercept, 1) + log_likelihood(intercept, events[0]) + given[events[1:]].sum(axis=0)
    chances = np.exp(marginal - logsumexp(marginal)) @ np.exp(joint - given[..., None])
    mean, square = (chances[events[1:]] @ effect**power for power in (1, 2))

    fit = importance(model.target, Settings(1))
    summary = summarise(fit, model, Settings(1))
    assert fit.converged and fit.diagnostics["adaptation"] == "a table for each level"
    assert abs(fit.log_evidence - logsumexp(marginal)) < 4 * fit.log_evidence_se
    scores = (summary.values[:2, 1:] - [mean, np.sqrt(square - mean**2)]) / summary.errors[:2, 1:]
    assert np.abs(scores).max() < 4 and 0.6 < np.sqrt(np.square(scores).mean()) < 1.4
