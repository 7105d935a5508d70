"""Rows that a formula fits exactly. A density's spread can then shrink to nothing, and leave no posterior."""

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.models.priors.hyper import PositivePrior
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.resistant import resistant_fits, thinned

_ROUNDING = 1e-10
_LAST_DIGITS = 4 * np.finfo(float).eps
"""A residual is zero if it is below the one of the response's spread, or the other of its value."""
_REFUSED_NU = 1.0
_WORRYING_NU = 0.25
"""The nu below which Student-t noise piles up. A few tied rows give one so small that nothing reaches it."""


def check_dispersion(design: Design, linked: Array, prior: PositivePrior) -> None:
    """With every row fitted exactly, the likelihood grows as dispersion^(−spare rows / 2)."""
    for rows in (thinned(len(linked), len(design.names)), slice(None)):
        matrix = design.matrix[rows]
        matrix = matrix / np.maximum(np.abs(matrix).max(axis=0), 1e-300)
        solution, _, rank, _ = np.linalg.lstsq(matrix, linked[rows])
        if np.abs(linked[rows] - matrix @ solution).max() > _ROUNDING * (1 + np.abs(linked).max()):
            return
    if (design.counts.sum() - rank) / 2 >= prior.lower:
        raise InputError(
            f"The posterior does not exist: the formula fits {design.response_name} exactly, so it piles up "
            "at dispersion = 0. Check that the response is not made from the inputs."
        )


def check_student(design: Design, y: Array, prior: PositivePrior) -> tuple[Note, ...]:
    """If s of n rows lie on one plane, there is no integral over sigma where nu < (s − rank) / (n − s)."""
    rows = thinned(len(y), len(design.names))
    matrix, y, counts = design.matrix[rows], y[rows], design.counts[rows]
    stored = _LAST_DIGITS * np.abs(y)
    if design.intercept is not None:
        y = y - np.median(y)
    zero = stored + _ROUNDING * (np.median(np.abs(y)) or np.abs(y).max())
    exact = np.abs(y - resistant_fits(matrix, y, counts)[0] @ matrix.T) <= zero
    if not len(exact):
        return ()
    on_plane = exact[np.argmax(exact @ counts)]
    inside, outside = counts[on_plane].sum(), counts[~on_plane].sum()
    spare = inside - min(len(design.names), inside) - prior.lower
    if spare < 0 or spare <= _WORRYING_NU * outside > 0:
        return ()
    cause = (
        f"{inside / counts.sum():.0%} of the rows have exactly the {design.response_name} that one set of "
        "coefficients predicts"
    )
    remedy = "If these are ratings or counts, use --family ordinal or negative-binomial; otherwise gaussian."
    if spare >= _REFUSED_NU * outside:
        raise InputError(
            f"The posterior does not exist: {cause}, so Student-t noise piles up at sigma = 0. {remedy}"
        )
    message = (
        f"{cause}. Student-t noise then has a spike at sigma = 0, for nu below {spare / outside:.2g}, "
        f"which the results leave out. {remedy}"
    )
    return (Note("tied-responses", message),)
