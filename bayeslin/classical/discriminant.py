"""The least-squares discriminant: regress one-of-K targets on φ (Bishop, section 4.1.3)."""

import numpy as np

from bayeslin.classical.checks import refuse_offset, require_full_rank
from bayeslin.classical.classes import names_by_class, require_every_class
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import DiscriminantRule
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.triangles import solve_least_squares


def discriminant(design: Design, options: Options) -> Estimate:
    """W = (ΦᵀΦ)⁻¹ΦᵀT. For two classes the estimate is the event's column minus the other's."""
    refuse_offset(design, "discriminant", "its outputs are one-of-K targets, with no scale to add it on")
    counts = require_every_class(design, "discriminant")
    require_full_rank(design, "discriminant", "use a Bayesian method")
    shares = counts / np.maximum(design.counts, 1e-300)[:, None]
    weights, residuals, root = solve_least_squares(design.matrix, shares, design.counts)
    fitted = shares - residuals
    if counts.shape[1] == 2:
        estimate = weights[:, 1] - weights[:, 0]
        margin = fitted[:, 1:] - fitted[:, :1]
        squares = counts[:, 1:] * (1 - margin) ** 2 + counts[:, :1] * (1 + margin) ** 2
    else:
        estimate = weights
        squares = counts * (1 - fitted) ** 2 + (design.counts[:, None] - counts) * fitted**2
    se = _sandwich_se(design, root, squares)
    right = np.take_along_axis(counts, fitted.argmax(axis=1)[:, None], axis=1).sum()
    details = {"classes": list(design.classes or ()), "training_error": float(1 - right / counts.sum())}
    names = names_by_class(design.names, design.classes or ())
    return Estimate(names, estimate.T.ravel(), se.T.ravel(), details, DiscriminantRule(weights))


def _sandwich_se(design: Design, root: Array, squares: Array) -> Array:
    """From (ΦᵀΦ)⁻¹ Φᵀ diag(r²) Φ (ΦᵀΦ)⁻¹ N / (N − columns): a 0/1 target's variance is not constant."""
    variances = np.zeros((len(root), squares.shape[1]))
    for rows in blocks(*design.matrix.shape):
        variances += (design.matrix[rows] @ root @ root.T).T ** 2 @ squares[rows]
    total = design.counts.sum()
    return np.sqrt(variances * (total / (total - len(root)) if total > len(root) else np.nan))
