"""Variational Bayes by quadratic bounds (Bishop, sections 10.3 and 10.6).

Each term is replaced by a Gaussian below it that touches at a = ±ξ: for the logistic likelihood,
that of Jaakkola and Jordan. The Gaussian posterior and ξ² = E a² are then updated in turn. With
unknown noise the posterior is taken to factorise, q(w) q(σ). The evidence is a lower bound.
"""

from collections.abc import Callable

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, silent
from bayeslin.core.posterior import Posterior
from bayeslin.core.progress import Meter
from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.fixed_point import ascend
from bayeslin.posteriors.mixture import Mixture, Nearest
from bayeslin.posteriors.tabulated import Tabulated
from bayeslin.targets.latent import LatentTarget, as_latent

_TOLERANCE = 1e-8


def vb(target: Target, progress: Callable[[str], None] = silent) -> Fit:
    latent = as_latent(target)
    if latent is None or any(group.term.bound_slope is None for group in latent.factors):
        raise NotApplicable("this likelihood has no quadratic bound; gaussian-vb needs none")
    if latent.hyper_size and not latent.only_noise:
        raise NotApplicable("its updates have a closed form only for the coefficients and one unknown noise")
    meter = Meter(progress, "Fitting vb", None, "iterations")
    fits = [_climb(latent, start, meter) for start in latent.starts()]
    return max(fits, key=lambda fit: fit.log_evidence or -np.inf)


def _climb(target: LatentTarget, start: Array, meter: Meter) -> Fit:
    """The state of the iteration is log ξ for every factor in turn, and then the hyperparameter, if any."""
    u, hyper = np.split(start, [target.latent_size])
    xis = [np.hypot(group.map.apply(u), 1) for group in target.given(hyper).factors]
    state = np.append(np.log(np.concatenate(xis)), hyper)

    def step(at: Array) -> tuple[Array, float, tuple[Posterior, float]]:
        meter.advance()
        return _step(target, at, u)

    def report(change: float) -> None:
        meter.converge(change, _TOLERANCE)

    (posterior, bound), converged, iterations = ascend(step, state, report, _TOLERANCE)
    return Fit(posterior, bound, "bound", converged=converged, iterations=iterations)


def _step(target: LatentTarget, state: Array, near: Array) -> tuple[Array, float, tuple[Posterior, float]]:
    """The Gaussian for these ξ; the best ξ for that Gaussian; and the bound at both."""
    *log_xis, hyper = np.split(state, np.cumsum([len(group.counts) for group in target.factors]))
    given = target.given(hyper)
    terms = [group.term for group in given.factors]
    precisions = [term.bound_precision(np.exp(log_xi)) for term, log_xi in zip(terms, log_xis, strict=True)]
    q = given.combine(precisions, [term.bound_slope for term in terms], near)
    bound = given.constant + q.entropy
    squares = 0.0
    log_xis = []
    for group, original in zip(given.factors, target.factors, strict=True):
        mean = group.map.apply(q.mean)
        xi = np.sqrt(mean**2 + group.map.variances(q.root) + 1e-300)
        bound += group.counts @ (group.term.log(xi) + group.term.bound_slope * (mean - xi))
        if original.scaled:
            squares += group.counts @ (group.term.bound_precision(xi) * xi**2)
        # A Gaussian factor's bound does not depend on ξ, so it has no state.
        log_xis.append(np.zeros_like(xi) if group.term.gaussian else np.log(xi))
    posterior: Posterior = q
    if len(hyper):
        noise, log_total = _noise(target, hyper[0], squares)
        bound += log_total - given.constant + squares / 2
        posterior = Mixture(noise, Nearest(hyper[None], (q,)))
        # q(w) sees σ only through E σ⁻², so the next state is the log σ that has that value.
        hyper = -np.log(noise.weights @ np.exp(-2 * noise.points)) / 2
    return np.concatenate([*log_xis, hyper]), float(bound), (posterior, float(bound))


def _noise(target: LatentTarget, s: float, squares: float) -> tuple[Tabulated, float]:
    """q(log σ), which sees w only through the expected sum of squares at log σ = s; and its normaliser."""
    if not np.isfinite(squares):
        raise OverflowError

    def log_density(t: Array) -> Array:
        return target.log_constant(t[:, None]) - squares * np.exp(2 * (s - t)) / 2

    tail = target.noise_power + target.hyperpriors[0].tail
    return Tabulated.tabulate(log_density, s + np.log(squares / target.noise_power) / 2, tail)
