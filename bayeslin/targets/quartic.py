"""Many rows as one polynomial, which costs the same to evaluate however many they are.

With many rows, the posterior leaves each row's predictor so little room that its log term is a quartic
there. In whitened coordinates z, row n's predictor moves along one direction vₙ, and

    Σₙ cₙ log tₙ ≈ Σₙ cₙ Σₖ bₙₖ (vₙ · z)ᵏ,    k = 0, …, 4

The sums over n are taken once. Rows that a quartic fits badly, as those of a rare level, stay as they are.
"""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.numerics.arrays import Array, blocks, sum_blocks
from bayeslin.numerics.quadrature import hermite
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.factors import Factors
from bayeslin.targets.latent import LatentTarget

MOST_ERROR = 0.002
"""The sum of the rows' root-mean-square errors under the Gaussian, which bounds that of their total."""
_NODES = 8
_WIDEST = 0.5
"""A predictor's sd, in its term's widths. Past this the nodes could step over a bend."""
_LEAST_ROWS = 2000
_MOST_AXES = 45
"""With more, the sums cost as much as the draws that they would spare."""
_PRODUCTS_PER_ROW = 20
"""So many of the polynomial's multiplications cost well under one evaluation of a term."""


@dataclass(frozen=True, eq=False)
class Quartic:
    around: Gaussian
    coefficients: Array
    """Between two copies of `_monomials` of the whitened point."""
    rest: LatentTarget
    """The priors, and the rows that were left as they are."""

    @staticmethod
    def pays(target: LatentTarget) -> bool:
        size = target.dimension
        enough = max(_LEAST_ROWS, (size * (size + 1) // 2) ** 2 // _PRODUCTS_PER_ROW)
        return not target.hyper_size and size <= _MOST_AXES and target.cost >= enough

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, target: LatentTarget, around: Gaussian) -> "Quartic | None":
        """None if most rows would stay as they are."""
        data, *others = target.factors
        if data.is_prior or not data.term.smooth:
            return None
        powers, errors = _fit_rows(data, around)
        order = np.argsort(errors)
        # The worst row always stays, so that flat priors do not leave a target with no factors.
        left = np.sort(order[np.count_nonzero(np.cumsum(errors[order[:-1]]) <= MOST_ERROR) :])
        if len(left) > len(errors) / 2:
            return None
        powers[:, left] = 0
        rest = replace(target, factors=(data[left], *others))
        return cls(around, _summed(data, around, powers), rest)

    def log_density(self, points: Array) -> Array:
        z = self.around.root.whiten(points - self.around.mean)
        values = self.rest.log_density(points)
        for some in blocks(len(z), len(self.coefficients)):
            monomials = _monomials(z[some].T)
            values[some] += np.einsum("km,km->m", self.coefficients @ monomials, monomials)
        return values


def _fit_rows(data: Factors, around: Gaussian) -> tuple[Array, Array]:
    """Each row's (5, rows) least-squares coefficients under the Gaussian, and its error; with its count."""
    nodes, weights = hermite(_NODES)
    basis = np.vander(nodes, 5, increasing=True)
    fitting = np.linalg.solve(basis.T * weights @ basis, basis.T * weights)
    means, sds = data.map.apply(around.mean), np.sqrt(data.map.variances(around.root))
    powers, errors = np.empty((5, len(means))), np.empty(len(means))
    for some in blocks(len(means), _NODES, 1 << 15):
        logs = data.term[some].log(means[some] + nodes[:, None] * sds[some]) * data.counts[some]
        powers[:, some] = fitting @ logs
        errors[some] = np.sqrt(weights @ np.square(logs - basis @ powers[:, some]))
    return powers, np.where(sds <= _WIDEST * data.term.landmark()[1], errors, np.inf)


def _summed(data: Factors, around: Gaussian, powers: Array) -> Array:
    size = len(around.mean)
    axes = around.root.apply(np.eye(size))
    first, second = np.triu_indices(size)
    linear, paired = slice(1, 1 + size), slice(1 + size, None)

    def part(rows: slice) -> Array:
        loadings = data.map.subset(rows).change(axes)
        monomials = _monomials(loadings / np.fmax(np.linalg.norm(loadings, axis=0), 1e-300))
        b = powers[:, rows]
        total = np.zeros((len(monomials), len(monomials)))
        total[0, 0] = b[0].sum()
        total[0, linear] = monomials[linear] @ b[1]
        total[linear, linear] = monomials[linear] * b[2] @ monomials[linear].T
        total[linear, paired] = monomials[linear] * b[3] @ monomials[paired].T
        # The fourth power is far smaller than the others, so single precision loses nothing of the sum.
        pairs = monomials[paired].astype(np.float32)
        total[paired, paired] = pairs * b[4].astype(np.float32) @ pairs.T
        return total

    # (v · z)² has each product of two different axes twice.
    repeats = np.concatenate([np.ones(1 + size), 2.0 - (first == second)])
    return sum_blocks(part, powers.shape[1], 1, cells=512) * np.outer(repeats, repeats)


def _monomials(z: Array) -> Array:
    """Of (axes, m) points: 1, each axis, and each product of two."""
    return np.vstack([np.ones(z.shape[1]), z, *(z[axis] * z[axis:] for axis in range(len(z)))])
