"""Where a likelihood that is not log-concave may have modes: one for each choice of rows to ignore."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from bayeslin.numerics.arrays import Array
from bayeslin.numerics.resistant import resistant_fits, thinned
from bayeslin.numerics.roots import multiply
from bayeslin.targets.latent import LatentTarget
from bayeslin.terms.likelihoods import Likelihood

_MOST_ROWS = 40
_SAME_BASIN = 4.0
"""In sds of a row's fitted value: a shorter move leads back to the same mode."""
_HOPELESS = 15.0
_LOOSE = 0.15
"""A start that is this much lower in log density is tried only if its row has this much leverage."""
_SCALES = np.arange(-40.0, 4.0, 0.5)
"""Moves in the log of the likelihood's spread, which is the first of its own parameters."""


def plane_starts(target: LatentTarget, around: Array, coefficients: int) -> Iterator[Array]:
    """Points θ on planes that fit many rows closely. These find a mode that the other rows mask.

    They differ from `around` in the coefficients, and in the likelihood's spread.
    """
    data = target.factors[0]
    some = data[thinned(len(data.counts), coefficients)]
    likelihood = cast(Likelihood, some.term)
    matrix = some.map.change(np.eye(coefficients, target.latent_size)).T
    residuals = likelihood.linked() - some.map.apply(around[: target.latent_size])
    weighted = replace(some, counts=some.counts * data.counts.sum() / some.counts.sum())
    small = replace(target, factors=(weighted, *target.factors[1:]))
    for plane in resistant_fits(matrix, residuals, some.counts)[0]:
        points = np.tile(around, (len(_SCALES), 1))
        points[:, :coefficients] += plane
        points[:, target.latent_size + likelihood.hyper_axes[0]] += _SCALES
        yield points[small.log_density(points).argmax()]


def swap_starts(given: LatentTarget, mode: Array) -> list[Array]:
    """Points u that each fit one row which this mode ignores, likeliest first."""
    data = given.factors[0]
    eta = data.map.apply(mode)
    ignored = np.flatnonzero(data.term.derivatives(eta)[2] > 0)
    if not len(ignored):
        return []
    root = given.curvature(given.softened().scoring_precisions(mode)).inverse_root()
    rows = data[ignored]
    gaps = rows.term.landmark()[0] - eta[ignored]
    variances = np.maximum(rows.map.variances(root), 1e-300)
    # The fewer rows hold a row's fit where it is, the larger its leverage, and the cheaper it is to move.
    leverages = variances * rows.term.scoring_precision(rows.term.landmark()[0])
    chosen = np.argsort(-leverages)
    chosen = chosen[(gaps**2 > _SAME_BASIN**2 * variances)[chosen]][:_MOST_ROWS]
    if not len(chosen):
        return []
    rows = rows[chosen]
    pulls = np.array([rows.map.transpose(each) for each in np.diag((gaps / variances)[chosen])])
    points = mode + multiply(root, pulls)
    falls = given.log_density(mode[None]) - given.log_density(points)
    return list(points[(falls < _HOPELESS) | (leverages[chosen] > _LOOSE)])
