"""Methods that put a Gaussian for coefficients and effects at each h, and integrate over h.

`exact` has the closed form for Gaussian noise. `nested_laplace` is INLA's scheme, the Gaussian at
the mode. `ep` matches moments, and is then corrected within each group.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from bayeslin.core.fit import Fit, Settings
from bayeslin.core.progress import metered
from bayeslin.core.summary import Levels, Summary
from bayeslin.methods.ep import propagate
from bayeslin.methods.exact import exact as exact_latent
from bayeslin.methods.exact import regression
from bayeslin.methods.groups.correction import corrected
from bayeslin.methods.groups.peaks import rough_peaks
from bayeslin.methods.groups.remade import with_remade_roots
from bayeslin.methods.groups.starts import with_foretold_starts
from bayeslin.methods.integration import Inner, Solution, integrate
from bayeslin.methods.nested_laplace import at_mode, require_smooth
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.mixtures import normal_quantile
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.posteriors.mixture import Mixture, Nearest, Scattered
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget

_EP_TOLERANCE = 1e-4
"""EP's evidence is stationary at its fixed point, so it is far more accurate than this."""
_MOST_HELD = 200
"""With more coefficients and crossed effects, a run's root is made again when it is needed."""
_MOST_KEPT = 4_000_000
"""Numbers in all the Gaussians that a fit keeps for predicting, unless the fewest that serve have more."""


def exact(target: GroupedTarget, settings: Settings) -> Fit:
    if not target.joint.gaussian:
        return exact_latent(target.joint)  # It declines, and says why.
    return replace(_gaussian(target, settings).fit, evidence_kind="exact", iterations=None)


def nested_laplace(target: GroupedTarget, settings: Settings) -> Fit:
    require_smooth(target)
    return by_modes(target, settings).fit


def ep(target: GroupedTarget, settings: Settings) -> Fit:
    return by_ep(target, settings).fit


@dataclass(frozen=True, eq=False)
class Integrated:
    fit: Fit
    mixture: Mixture
    """Over the joint target's θ."""
    nodes: Nearest
    weights: Array
    """Of the nodes."""
    centre: Array
    """The mean of h."""


def group_sites(target: GroupedTarget, given: LatentTarget, near: Solution | None) -> Solution:
    """EP at one h, without its correction."""
    return propagate(given, near, _EP_TOLERANCE, target.nest[0].place.count)


def by_ep(target: GroupedTarget, settings: Settings) -> Integrated:
    if target.joint.gaussian:
        return _gaussian(target, settings)

    def inner(given: LatentTarget, near: Solution | None) -> Solution:
        return corrected(target, given, group_sites(target, given, near))

    return _once(target, "ep", settings, lambda: _integrated(target, inner, "EP", settings))


def _gaussian(target: GroupedTarget, settings: Settings) -> Integrated:
    return _once(target, "exact", settings, lambda: _integrated(target, regression, "Exact", settings))


def by_modes(target: GroupedTarget, settings: Settings) -> Integrated:
    if target.joint.gaussian:
        return _gaussian(target, settings)
    return _once(target, "modes", settings, lambda: _integrated(target, at_mode, "Nested Laplace", settings))


def _once(
    target: GroupedTarget, name: str, settings: Settings, compute: Callable[[], Integrated]
) -> Integrated:
    rough_peaks(target, settings.progress)
    return target.shared.get(name, compute)


def _integrated(target: GroupedTarget, inner: Inner, title: str, settings: Settings) -> Integrated:
    def progress(line: str) -> None:
        settings.progress(f"{title}. {line}")

    joint = replace(target.joint, guesses=rough_peaks(target))
    inner = with_foretold_starts(joint, inner)
    large = len(target.level_rows.dense) > _MOST_HELD
    fit = integrate(joint, with_remade_roots(inner) if large else inner, progress)

    def whole(q: Any) -> Gaussian:
        return Gaussian(q.mean, q.root.made() if large else q.root)

    mixture: Mixture = fit.posterior  # type: ignore[assignment]
    nodes: Nearest = mixture.conditional  # type: ignore[assignment]
    weights = np.bincount(nodes.nearest(mixture.marginal.points), mixture.marginal.weights, len(nodes.points))
    span = target.effect_span
    picks = sparse.eye_array(span.stop - span.start, span.stop, k=span.start, format="csr")
    coefficients, variances = [], []
    for q in map(whole, metered(nodes.gaussians, progress, "Summarising", "values of the hyperparameters")):
        coefficients.append(q.on_axes(np.arange(target.coefficients)))
        variances.append(q.root.variances(picks))
    population = Mixture(mixture.marginal, replace(nodes, gaussians=tuple(coefficients)))
    effects = _effects(target, nodes.gaussians, variances, weights, settings.levels).within(
        target.effect_tails
    )
    posterior = GroupedPosterior(population, _for_predicting(target, mixture, nodes, whole))
    centre = mixture.marginal.weights @ mixture.marginal.points
    return Integrated(replace(fit, posterior=posterior, effects=effects), mixture, nodes, weights, centre)


def _effects(
    target: GroupedTarget,
    gaussians: tuple[Gaussian, ...],
    all_variances: list[Array],
    weights: Array,
    levels: Levels,
) -> Summary:
    """Each effect is a mixture of normals, whose quantiles then move by any skew that a correction found."""
    span = target.effect_span
    parts = []
    for some in blocks(span.stop - span.start, len(weights), cells=1 << 21):
        means = np.array([q.mean[span][some] for q in gaussians])
        variances = np.array([each[some] for each in all_variances])
        moves = np.zeros((len(levels), means.shape[1]))
        for weight, q, variance in zip(weights, gaussians, variances, strict=True):
            if q.shapes is not None:
                ratio, skewness, kurtosis = q.shapes[:, some]
                variance *= ratio
                moves += weight * np.sqrt(variance) * _cornish_fisher(skewness, kurtosis, levels)
        mean = weights @ means
        sd = np.sqrt(weights @ (variances + (means - mean) ** 2))
        ends = np.array([normal_quantile(weights, means, variances, level) for level in levels])
        parts.append(Summary.exact(mean, sd, *(ends + moves)))
    return Summary.joined(parts)


def _cornish_fisher(skewness: Array, kurtosis: Array, levels: Levels) -> Array:
    """How far each end of the interval is from a normal's, in sds."""
    z = ndtri(levels)[:, None]
    return (z**2 - 1) * skewness / 6 + (z**3 - 3 * z) * kurtosis / 24 - (2 * z**3 - 5 * z) * skewness**2 / 36


def _for_predicting(
    target: GroupedTarget, mixture: Mixture, nodes: Nearest, whole: Callable[[Gaussian], Gaussian]
) -> Mixture:
    """With large Gaussians, only the few nodes that it takes to keep the mean and covariance of h."""
    size = len(target.level_rows.dense) ** 2 + target.effect_span.stop * (2 + target.coefficients)
    if size * len(nodes.gaussians) <= _MOST_KEPT:
        return Mixture(mixture.marginal, replace(nodes, gaussians=tuple(map(whole, nodes.gaussians))))
    from scipy.optimize import nnls

    shape = Gaussian.matching(mixture.marginal.points, mixture.marginal.weights)
    z = shape.root.whiten(nodes.points - shape.mean)
    i, j = np.triu_indices(z.shape[1])
    # Far nodes could match the moments too, and would be poor stand-ins.
    near = np.flatnonzero(np.square(z).sum(axis=1) <= np.quantile(np.square(z).sum(axis=1), 0.8))
    features = np.column_stack([np.ones(len(z)), z, z[:, i] * z[:, j] - (i == j)])[near]
    weights = nnls(features.T, np.eye(features.shape[1])[0])[0]
    kept = near[weights > 0]
    marginal = Scattered.of_nodes(nodes.points[kept], weights[weights > 0] / weights.sum())
    return Mixture(marginal, Nearest(nodes.points[kept], tuple(whole(nodes.gaussians[k]) for k in kept)))
