"""Group terms that the data cannot support, or that are too large."""

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.hyper import PositivePrior
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.terms.likelihoods import Likelihood

MOST_CROSSED = 5000
"""Coefficients, and effects outside the largest factor and those that it nests in, are factorised densely."""
MOST_HYPERPARAMETERS = 24
_FAR_FROM_ZERO = 10
"""In sds of a slope's variable. Calendar years are hundreds from zero, and adults' ages about four."""
_FEW_LEVELS = 4


def check_size(target: GroupedTarget, design: Design) -> None:
    dense = target.coefficients + sum(group.place.stop - group.place.start for group in target.crossed)
    if dense > MOST_CROSSED:
        largest = design.groups[target.groups.index(target.nest[0])].factor
        raise InputError(
            f"Apart from those of {largest}, the model has {dense:,} coefficients and crossed effects, and "
            f"the limit is {MOST_CROSSED:,}. Use fewer levels of the smaller factors, or fewer slopes."
        )
    if (count := target.prior.hyper_size) > MOST_HYPERPARAMETERS:
        raise InputError(
            f"The model has {count} sds, correlations and other hyperparameters, and the limit is "
            f"{MOST_HYPERPARAMETERS}. Use fewer slopes, or || to leave their correlations out."
        )


def check_identified(design: Design, likelihood: Likelihood) -> None:
    """With one observation a level, an effect is only more noise."""
    for grouping in design.groups:
        sizes = np.bincount(grouping.index, np.maximum(design.counts, 1), len(grouping.levels))
        if sizes.max() > 1 or np.ptp(np.abs(grouping.values), axis=0).all():
            continue
        start = f"Each level of {grouping.factor} has one row, so the sd of its effects cannot be told from"
        if not likelihood.discrete and likelihood.free.blocks:
            raise InputError(
                f"{start} the noise. If each row's standard error is known, give --noise-sd COLUMN. "
                "Otherwise leave the term out."
            )
        if likelihood.classifies:
            raise InputError(f"{start} chance. Leave the term out, or give --trials if rows are counts.")


def noise_tail(design: Design, prior: PositivePrior, coefficients: CoefficientPriors) -> float:
    """The order below which sigma has moments. Refuses a posterior that has no integral."""
    rows = design.counts.sum()
    tail = rows - coefficients.flat.sum() + prior.tail
    if tail <= 0:
        raise InputError(
            f"The posterior does not exist: {rows:g} rows cannot settle the flat coefficients and "
            f"sigma={prior.spec} too. Give proper priors, or more rows."
        )
    return float(tail)


def check_spread(design: Design, likelihood: Likelihood, prior: PositivePrior) -> None:
    """Refuses effects that fit every row exactly. `prior` is that of a density's spread."""
    y = likelihood.observing(design.response).linked() - (0 if design.offset is None else design.offset)
    name = prior.spec.parameter
    # Sigma is in the response's units, and a dispersion in their square.
    power = 1 if name == "sigma" else 2
    for grouping in design.groups:
        within = _within(grouping, np.column_stack([design.matrix, y - y.mean()]))
        solution, _, rank, _ = np.linalg.lstsq(within[:, :-1], within[:, -1], rcond=1e-10)
        if np.linalg.norm(within[:, -1] - within[:, :-1] @ solution) > 1e-10 * np.linalg.norm(y - y.mean()):
            continue
        sizes = np.bincount(grouping.index, minlength=len(grouping.levels))
        if design.counts.sum() - rank - np.minimum(sizes, len(grouping.columns)).sum() >= power * prior.lower:
            raise InputError(
                f"The posterior does not exist: the effects of {grouping.factor} fit {design.response_name} "
                f"exactly, so it piles up at {name} = 0. Keep one row for each level and leave the term out"
                + (", or give --noise-sd." if likelihood.conjugate else ".")
            )


def _within(grouping: Grouping, columns: Array) -> Array:
    """What is left of each column once every level has had its own regression on the grouping's columns."""
    size = len(grouping.columns)
    original = np.hstack([grouping.values, columns])
    left = original.copy()
    for at in range(size):
        basis = left[:, at].copy()
        squares, before = (np.bincount(grouping.index, each**2) for each in (basis, original[:, at]))
        squares = np.where(squares > 1e-20 * before, squares, np.inf)
        for later in range(at + 1, left.shape[1]):
            left[:, later] -= (
                basis * (np.bincount(grouping.index, basis * left[:, later]) / squares)[grouping.index]
            )
    left[:, np.linalg.norm(left, axis=0) < 1e-11 * np.linalg.norm(original, axis=0)] = 0
    return left[:, size:]


def few_levels(design: Design) -> tuple[Note, ...]:
    return tuple(
        Note(
            "few-levels",
            f"{grouping.factor} has only {len(grouping.levels)} levels, so the sd of its effects is left "
            "mostly to its prior. Give that prior with care, or make it an ordinary term of the formula.",
        )
        for grouping in design.groups
        if len(grouping.levels) <= _FEW_LEVELS
    )


def far_from_zero(design: Design) -> tuple[Note, ...]:
    """Slopes that differ make the groups differ hugely at a distant zero, which the sds' priors rule out."""
    return tuple(
        Note(
            "far-from-zero",
            f"{column} is far from zero, where the intercepts of {grouping.factor} are measured. The prior "
            f"of their sd then holds the sd of the slopes down. Subtract a central value from {column}, "
            f"such as {values.mean():.4g}, or give --standardize.",
        )
        for grouping in design.groups
        if (np.ptp(grouping.values, axis=0) == 0).any()
        for column, values in zip(grouping.columns, grouping.values.T, strict=True)
        if np.ptp(values) > 0 and abs(values.mean()) > _FAR_FROM_ZERO * values.std()
    )
