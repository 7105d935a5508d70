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
    if as_latent(target):
        assert compiled.density_for(target, 100).func is compiled._in_shards
        monkeypatch.setattr(compiled, "_LEAST_SAVING", -np.inf)
        assert compiled.density_for(target, 100).func is compiled._on_all_cores
    near = near_posterior(target, 5)
    points = np.vstack([near, near[0] + 10 * (near - near[0]), np.full(target.dimension, np.nan)])
    assert log_densities(target, points) == pytest.approx(target.log_density(points), rel=1e-9)


@pytest.mark.parametrize("name", CASES)
def test_threads_give_the_same_density_on_any_number_of_cores(name, monkeypatch):
    target = case(name).target
    points = near_posterior(target, 50)
    monkeypatch.setattr(compiled, "_SHARD", 1)
    found = []
    for cores in (1, 4):
        monkeypatch.setattr("os.cpu_count", lambda cores=cores: cores)
        found.append(log_densities(target, points))
    assert np.array_equal(*found) and found[0] == pytest.approx(target.log_density(points), rel=1e-12)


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
