"""Predictions from an estimate: the sds, correlations and the likelihood's own parameters are held there.

The coefficients are Gaussian with their sampling covariance. Given them, the effects are Gaussian
about their modes.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.classical.mixed.spherical import Spherical
from bayeslin.methods.groups.laplace import Integral
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import CovarianceRoot, DenseRoot
from bayeslin.numerics.sparse import BlockRoot, EliminatedRoot, block_diagonal
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, Nearest, Scattered


def forecast(
    spherical: Spherical,
    roots: list[Array],
    sigma: float,
    own: Array,
    integral: Integral,
    coefficient_root: Array,
) -> GroupForecast:
    """`integral` is at the invertible `roots`, which are relative to `sigma`."""
    model = spherical.model
    size = integral.size
    scale = effect_scale(spherical, roots)
    absolute = [sigma * root for root in roots]
    effects = _scaled(spherical, integral.root, absolute)
    root = EliminatedRoot(size, effects, -(scale @ integral.follow), DenseRoot(coefficient_root))
    latent = Gaussian(np.append(integral.latent[:size], scale @ integral.latent[size:]), root)
    hyper = np.append(spherical.hyper_of(absolute), own)
    if model.target.noise_axis is not None:
        hyper = np.append(hyper, np.log(sigma))
    held = Mixture(Scattered.of_nodes(hyper[None], np.ones(1)), Nearest(hyper[None], (latent,)))
    return replace(model.rule(held), tail=np.inf)


def effect_scale(spherical: Spherical, roots: list[Array]) -> Any:
    """The sparse matrix that takes all the standard effects to the model's own."""
    pairs = zip(spherical.base.groups, roots, strict=True)
    parts = [block_diagonal(np.tile(root, (group.place.count, 1, 1))) for group, root in pairs]
    return sparse.csr_array(sparse.block_diag(parts))


def _scaled(spherical: Spherical, standard: Any, roots: list[Array]) -> CovarianceRoot:
    """Λ S, for the root S of the standard effects. It is built as S is: the nest is eliminated in turn."""
    base = spherical.base
    scale = effect_scale(spherical, roots)
    inverse = effect_scale(spherical, [np.linalg.inv(root) for root in roots])

    def rebuild(root: Any, depth: int, left: Array) -> CovarianceRoot:
        if depth == len(base.nest):
            return DenseRoot(scale[left][:, left] @ root.matrix)
        group = base.nest[depth]
        own_root = roots[base.groups.index(group)]
        own = np.arange(group.place.start, group.place.stop) - base.coefficients
        others = np.setdiff1d(left, own)
        if not len(others):
            return BlockRoot(own_root @ root.parts)
        coupling = scale[own][:, own] @ root.coupling @ inverse[others][:, others]
        inner = BlockRoot(own_root @ root.inner.parts)
        return EliminatedRoot(root.start, inner, coupling, rebuild(root.rest, depth + 1, others))

    return rebuild(standard, 0, np.arange(scale.shape[0]))
