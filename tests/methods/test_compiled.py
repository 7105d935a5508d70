"""The kernel, where it stands in for NumPy at many points, gives NumPy's numbers."""

import numpy as np
import pytest

from bayeslin.methods import compiled
from bayeslin.methods.densities import log_densities
from bayeslin.methods.gaussian_vb import gaussian_vb
from bayeslin.targets.latent import as_latent
from tests.zoo import CASES, case, near_posterior


@pytest.mark.parametrize("name", CASES)
def test_many_points_get_the_same_density(name, monkeypatch):
    target = case(name).target
    assert compiled.density_for(target, 100) == target.log_density
    monkeypatch.setattr(compiled, "_LEAST_SAVING", -np.inf)
    if as_latent(target):
        assert compiled.density_for(target, 100) != target.log_density
    near = near_posterior(target, 5)
    points = np.vstack([near, near[0] + 10 * (near - near[0]), np.full(target.dimension, np.nan)])
    assert log_densities(target, points) == pytest.approx(target.log_density(points), rel=1e-9)


@pytest.mark.parametrize("family", ["student", "negative-binomial", "ordinal"])
def test_gaussian_vb_finds_the_same_optimum(family, monkeypatch):
    target = next(model for model in map(case, CASES) if model.family == family).target
    fits = []
    for least in (np.inf, 0):
        monkeypatch.setattr(compiled, "_LEAST_DIFFERENCED_TERMS", least)
        assert compiled.compiles_gradient(target) == (least == 0)
        fits.append(gaussian_vb(target))
    assert fits[1].log_evidence == pytest.approx(fits[0].log_evidence, abs=1e-8)
    assert fits[1].posterior.mean == pytest.approx(fits[0].posterior.mean, abs=1e-5)
    assert fits[1].posterior.cov == pytest.approx(fits[0].posterior.cov, abs=1e-5)
