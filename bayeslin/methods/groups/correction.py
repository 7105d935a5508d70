"""A correction of EP within each group.

EP treats the rows of a group as if each alone were not Gaussian. With a large sd and few rows that
understates the evidence, and so the sd. Let eᵢ be row i's likelihood over its site, scaled to have
mean 1 under q, and gᵢ(z) its mean given the group's standardised effects z. Then

    Rⱼ = ∫ φ(z) Πᵢ gᵢ(z) dz

multiplies the evidence, the integrand is the effects' marginal, and the mean of u moves by
P⁻¹Aᵀr, with rᵢ = ∂ log Rⱼ / ∂mᵢ. Crossed factors each add their own correction.
"""

from dataclasses import dataclass, replace
from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from bayeslin.methods.integration import Solution
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.fronts import row_covariances
from bayeslin.numerics.quadrature import hermite
from bayeslin.numerics.roots import multiply
from bayeslin.numerics.sparse import block_root
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.factors import Factors
from bayeslin.targets.groups.effects import Effects
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget

_ORDERS = {1: (11, 23), 2: (7, 11), 3: (5, 7)}
"""Nodes on each axis of z, by the number of axes: if the likelihood is nearly Gaussian over z, and if not."""
_WIDER = 1.15
"""The marginals have heavier tails than q, so the nodes are spread this much wider."""


def corrected(target: GroupedTarget, given: LatentTarget, solution: Solution) -> Solution:
    data = given.factors[0]
    if data.term.gaussian or not solution.converged:
        return solution
    q = solution.q
    found = row_covariances(target.level_rows, q.root)
    rows = _Rows(data, solution.state[0], data.map.apply(q.mean), found.variances)
    log_evidence = solution.log_evidence
    slopes = np.zeros(len(data.counts))
    shapes = np.zeros((3, len(q.mean)))
    shapes[0] = 1
    for group, own, with_rows in zip(target.groups, found.of_effects, found.with_effects, strict=True):
        if group.place.size in _ORDERS:
            gain, slope, shapes[:, group.place.start : group.place.stop] = _within(
                group, rows, *_standardised(group, own, with_rows)
            )
            log_evidence += gain
            slopes += slope
    mean = q.mean + multiply(q.root, data.map.transpose(slopes))
    return replace(
        solution, q=Gaussian(mean, q.root, shapes=shapes[:, target.effect_span]), log_evidence=log_evidence
    )


@dataclass(frozen=True, eq=False)
class _Rows:
    data: Factors
    sites: Array
    mean: Array
    variance: Array


def _within(group: Effects, rows: _Rows, roots: Array, loadings: Array) -> tuple[float, Array, Array]:
    """Σ log Rⱼ; each row's r; and each effect's variance over q's, its skewness and its excess kurtosis."""
    explained = np.square(loadings).sum(axis=1)
    left = np.sqrt(np.maximum(rows.variance - explained, 1e-6 * rows.variance + 1e-12))
    width = rows.data.term.landmark()[1]
    z, log_weights = _nodes(
        group.place.size, _ORDERS[group.place.size][int(np.max(np.sqrt(explained) / width) > 1)]
    )
    inner, inner_weights = hermite(int(np.clip(3 + 5 * np.max(left / width), 4, 16)))
    counts = rows.data.counts
    moments = np.array([inner_weights, inner_weights * inner])
    log_g = np.empty((len(left), len(z)))
    slopes = np.empty_like(log_g)
    for some in blocks(len(left), len(z) * len(inner), cells=1 << 15):
        tau, nu = rows.sites[:, some]
        eta = (np.dot(z, loadings[some].T) + rows.mean[some]) + inner[:, None, None] * left[some]
        site = eta * (tau / 2)
        site -= nu
        site *= eta
        logs = np.add(rows.data.term[some].log(eta), site, out=site)
        top = logs.max(axis=0)
        logs -= top
        total, first = (moments @ np.exp(logs, out=logs).reshape(len(inner), -1)).reshape(2, *top.shape)
        found = top + np.log(total)
        # A count below 1 is a power of one site, whose tilted distribution has that power too.
        power = np.minimum(counts[some], 1)
        log_g[some] = (found - _log_total(power * found + log_weights[:, None], axis=0) / power).T
        # Stein's identity gives the derivative of g from the same nodes.
        slopes[some] = (first / (total * left[some])).T
    members = sparse.csc_array((counts, group.index, np.arange(len(left) + 1)), (len(roots), len(left)))
    logs = members @ log_g + log_weights
    gains = _log_total(logs, axis=1)
    weights = np.exp(logs - gains)
    slope = counts * np.einsum("nk,nk->n", weights.take(group.index, axis=0), slopes)
    effects = np.tensordot(roots / np.linalg.norm(roots, axis=2, keepdims=True), z.T, 1)
    gaps = effects - np.einsum("lak,lk->la", effects, weights)[..., None]
    squares = gaps * gaps
    powers = squares, squares * gaps, squares * squares
    second, third, fourth = (np.einsum("lak,lk->la", each, weights).ravel() for each in powers)
    shapes = np.array([second, third / second**1.5, fourth / second**2 - 3])
    return float(gains.sum()), slope, shapes


def _log_total(logs: Array, axis: int) -> Array:
    """SciPy's logsumexp, without the checks that take most of its time."""
    top = logs.max(axis=axis, keepdims=True)
    return top + np.log(np.exp(logs - top).sum(axis=axis, keepdims=True))


def _standardised(group: Effects, own: Array, with_rows: Array) -> tuple[Array, Array]:
    """Each level's root of its effects' correlations, and each row's covariance with them, standardised."""
    sds = np.sqrt(np.einsum("laa->la", own))
    correlations = own / (sds[:, :, None] * sds[:, None, :])
    correlations = (1 - 1e-9) * correlations + 1e-9 * np.eye(group.place.size)
    inverse = block_root(correlations).parts
    loadings = np.einsum("nba,bn->na", (inverse / sds[:, :, None])[group.index], with_rows)
    return np.einsum("lab,lbc->lac", correlations, inverse), loadings


@cache
def _nodes(size: int, order: int) -> tuple[Array, Array]:
    nodes, weights = hermite(order)
    logs = np.log(weights) + (1 - _WIDER**2) * nodes**2 / 2
    chosen = np.array(list(product(range(order), repeat=size)))
    logs = logs[chosen].sum(axis=1)
    return _WIDER * nodes[chosen], logs - _log_total(logs, axis=0)
