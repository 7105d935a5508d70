"""The Gaussian nearest the posterior in KL(q‖p): full, or diagonal in the reported parameters.

It maximises E_q ln p + H[q], the bound on the evidence that ADVI climbs with noisy gradients. Here
the expectation is deterministic and L-BFGS runs to convergence, so what error remains is the
family's own. A product of terms needs only one-dimensional integrals; any other target is averaged
over fixed Sobol points.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, silent
from bayeslin.core.progress import Meter
from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.compiled import LIBRARY, Evaluate, compiles_gradient, density_and_gradient
from bayeslin.methods.laplace import laplace
from bayeslin.methods.vb import vb
from bayeslin.numerics.arrays import Array, sum_blocks
from bayeslin.numerics.quadrature import balanced_sobol
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import LatentTarget, as_latent

_LARGEST_COVARIANCE = 300


def gaussian_vb(target: Target, progress: Callable[[str], None] = silent) -> Fit:
    start = _start(target)
    rows, columns = np.tril_indices(target.dimension)
    meter = Meter(progress, "Fitting gaussian-vb", None, "iterations")
    return _optimise(target, start, start.root.apply(np.eye(target.dimension)).T, rows, columns, meter)


def mean_field(target: Target, progress: Callable[[str], None] = silent) -> Fit:
    matrix = target.parameters.matrix
    if matrix is None or matrix.shape[0] != target.dimension:
        raise NotApplicable("the reported parameters are tied by constraints, so they cannot be independent")
    start = _start(target)
    axes = np.linalg.inv(matrix.toarray())
    # For a Gaussian the answer is each parameter's sd given all the others.
    root = axes / np.linalg.norm(start.root.whiten(axes.T), axis=1)
    rows, columns = np.diag_indices(target.dimension)
    return _optimise(
        target, start, root, rows, columns, Meter(progress, "Fitting mean-field", None, "iterations")
    )


def libraries_for(target: Target) -> tuple[str, ...]:
    """Only Sobol points need scipy.stats, which is slow to load."""
    if target.dimension > _LARGEST_COVARIANCE:
        return ()
    latent = as_latent(target)
    if latent is not None and not latent.hyper_size:
        return ("scipy.optimize",)
    return ("scipy.stats", LIBRARY) if compiles_gradient(target) else ("scipy.stats",)


def _start(target: Target) -> Gaussian:
    if target.dimension > _LARGEST_COVARIANCE:
        raise NotApplicable(
            f"it optimises a dense covariance, which is limited to {_LARGEST_COVARIANCE} parameters"
        )
    return as_gaussian(best_posterior(target, (laplace, vb)), target)


def _optimise(target: Target, start: Gaussian, root: Array, rows: Array, columns: Array, meter: Meter) -> Fit:
    """Over q = N(m₀ + S₀ μ, S Sᵀ) with S = root · L, for L free at (rows, columns) with a log diagonal."""
    from scipy.optimize import minimize

    size = target.dimension
    diagonal = rows == columns
    latent = as_latent(target)
    if latent is not None and not latent.hyper_size:
        expectation = partial(_by_terms, latent)
        rough = False
    else:
        z = balanced_sobol(size, 2048 if size > 20 else 1024)
        expectation = partial(_by_points, density_and_gradient(target), target.cost, z)
        # A kink leaves the average over fixed points with small kinks of its own.
        rough = not target.smooth

    tolerance = 1e-3 if rough else 1e-5

    def unpack(free: Array) -> tuple[Gaussian, Array, Array]:
        lower = np.zeros((size, size))
        lower[rows, columns] = np.where(diagonal, np.exp(np.clip(free[size:], -30, 30)), free[size:])
        scale = root @ lower
        return Gaussian(start.mean + start.root.apply(free[:size]), DenseRoot(scale)), scale, lower

    def objective(free: Array) -> tuple[float, Array]:
        q, scale, lower = unpack(free)
        value, by_mean, by_scale = expectation(q, scale)
        by_lower = (root.T @ by_scale)[rows, columns]
        by_free = np.where(diagonal, by_lower * lower[rows, columns] + 1, by_lower)
        gradient = np.concatenate([start.root.apply_transpose(by_mean), by_free])
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return 1e100, np.zeros_like(free)
        meter.converge(np.abs(gradient).max(), tolerance)
        return -(value + q.entropy), -gradient

    options = {"gtol": tolerance, "ftol": 1e-15, "maxiter": 2000, "maxcor": 20}
    with np.errstate(all="ignore"):
        found = minimize(
            objective,
            np.zeros(size + len(rows)),
            jac=True,
            method="L-BFGS-B",
            options=options,
            callback=lambda _: meter.advance(),
        )
    converged = bool(found.fun < 1e100 and np.abs(found.jac).max() < (1e-2 if rough else 1e-3))
    return Fit(unpack(found.x)[0], -float(found.fun), "bound", converged=converged, iterations=found.nit)


def _by_points(
    evaluate: Evaluate, cost: int, z: Array, q: Gaussian, scale: Array
) -> tuple[float, Array, Array]:
    """E_q ln p, and its gradients in q's mean and in its scale S."""
    points = q.mean + z @ scale.T
    with_ones = np.column_stack([np.ones(len(z)), z])

    def moments(some: slice) -> Array:
        return evaluate(points[some]).T @ with_ones[some]

    means = sum_blocks(moments, len(z), cost, max(1 << 16, 16 * cost)) / len(z)
    return means[0, 0], means[1:, 0], means[1:, 1:]


def _by_terms(target: LatentTarget, q: Gaussian, scale: Array) -> tuple[float, Array, Array]:
    value = target.constant
    by_mean = np.zeros(target.dimension)
    by_scale = np.zeros_like(scale)
    for group in target.factors:
        loadings = group.map.change(scale.T)
        logs, first, by_variance = group.term.expected(
            group.map.apply(q.mean), np.square(loadings).sum(axis=0)
        )
        value += group.counts @ logs
        by_mean += group.map.transpose(group.counts * first)
        by_scale += group.map.transpose(2 * group.counts * by_variance * loadings).T
    return value, by_mean, by_scale
