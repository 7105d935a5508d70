"""The best quick approximation: where optimisers and samplers start. It is never reported as a method."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import numpy as np

from bayeslin.core.errors import BayeslinError
from bayeslin.core.fit import Fit
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.methods.ep import ep
from bayeslin.methods.exact import exact
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.vb import vb
from bayeslin.numerics import differences
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian

Analytic = Callable[[Target], Fit]


def best_posterior(
    target: Target, order: Sequence[Analytic] = (exact, ep, local_laplace, vb)
) -> Posterior | None:
    for method in order:
        with suppress(BayeslinError, ArithmeticError):
            fit = method(target)
            if fit.converged:
                return fit.posterior
    return None


def as_gaussian(posterior: Posterior | None, target: Target) -> Gaussian:
    """A Gaussian about as wide as the posterior's bulk or, with none, as the density at its start."""
    if isinstance(posterior, Gaussian):
        return posterior
    if posterior is None:
        start = target.starts()[0]
        widths = np.minimum(differences.widths(target.log_density, start), 1e3)
        return Gaussian(start, DenseRoot(np.diag(widths)))
    draws = posterior.draw(np.random.default_rng(0), 2000 + 20 * target.dimension)
    # A few draws from a tail with no variance would otherwise decide the covariance.
    distance = np.abs(draws - np.median(draws, axis=0)) / np.subtract(*np.percentile(draws, [75, 25], axis=0))
    return Gaussian.matching(draws[distance.max(axis=1) < 10])
