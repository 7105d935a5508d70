"""`prior-dominates`: the default prior, and not the data, decided a result.

A far wider prior must move a parameter by more than one posterior sd. Noise alone does that where the
data say little, so the move must also be more than the default prior itself would lead one to expect.
If the parameters came from that prior, the move's variance is the difference of the two posteriors'.
"""

import numpy as np
from scipy.special import ndtri

from bayeslin.core.errors import Note
from bayeslin.grading.criticism.profiles import tensions
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.variables import powers_of_one_input
from bayeslin.grading.criticism.widening import Widening
from bayeslin.grading.criticism.words import figure, joined, prior_option, rounded_up

CODE = "prior-dominates"
LEVEL = 0.01
LEAST_SHIFT = 1.0
"""In posterior sds."""


def prior_dominates(subject: Subject, widening: Widening) -> Note | None:
    return _coefficients(subject, widening) or _cuts(subject, widening) or _hyperparameters(subject)


def _coefficients(subject: Subject, widening: Widening) -> Note | None:
    if not widening.may_matter(widening.defaulted):
        return None
    names, columns, matrix = widening.reported
    narrow, narrow_variance = widening.mode(np.zeros_like(widening.defaulted)).of(matrix)
    wide, wide_variance = widening.mode(widening.defaulted).of(matrix)
    shifts = np.abs(wide - narrow) / np.sqrt(narrow_variance)
    expected = np.sqrt(np.maximum(wide_variance / narrow_variance - 1, 0))
    # Only a parameter that chance could move by the least shift counts as a test.
    tests = max(int((expected * -ndtri(LEVEL / 2) > LEAST_SHIFT).sum()), 1)
    moved = np.flatnonzero((shifts > LEAST_SHIFT) & (shifts > expected * -ndtri(LEVEL / 2 / tests)))
    if not len(moved):
        return None
    # An intercept follows the slopes, so it is named last.
    moved = moved[np.lexsort((-shifts[moved], columns[moved] == subject.design.intercept))]
    worst = moved[0]
    # A prior that the user writes is on the raw columns, so it must cover the raw intercept too.
    scale = rounded_up(10 * np.max(np.abs(wide) + np.sqrt(np.minimum(wide_variance, wide**2))))
    wider = prior_option(f"normal(0, {scale:g})")
    remedy = f"Give a wider prior, such as {wider}."
    if polynomial := powers_of_one_input(subject.design, columns[moved]):
        remedy = (
            f"Write {polynomial} in place of the raw powers, which are nearly collinear, or give {wider}."
        )
    return Note(
        CODE,
        f"The default prior, not the data, decided {joined([names[at] for at in moved])}: a far wider one "
        f"moves {names[worst]} from {narrow[worst]:.3g} to {wide[worst]:.3g}, which is "
        f"{figure(shifts[worst])} posterior sds. {remedy}",
    )


def _cuts(subject: Subject, widening: Widening) -> Note | None:
    """To first order, a prior moves the posterior by as many sds as its own log varies over the draws."""
    if not widening.cuts.any() or not widening.priors.defaulted[0]:
        return None
    block = subject.model.target.parameters.blocks[-1]
    # The default holds at the columns' means, where the intercept is the first coordinate.
    z = (block.transform.constrain(subject.draws[:, block.span]) - subject.draws[:, :1]) / widening.scale[0]
    shift = float(np.square(z).sum(axis=1).std() / 2)
    if shift < LEAST_SHIFT or np.abs(z.mean(axis=0)).max() < -ndtri(LEVEL / 2 / z.shape[1]):
        return None
    wider = prior_option(
        f"cut(*)=normal(0, {rounded_up(10 * np.abs(block.constrain(subject.draws)).max()):g})"
    )
    return Note(
        CODE,
        f"The default prior, not the data, decided the cuts: a far wider one moves them by about "
        f"{figure(shift)} posterior sds. Give a wider prior, such as {wider}.",
    )


def _hyperparameters(subject: Subject) -> Note | None:
    for found in tensions(subject, given=False):
        if found.shift > LEAST_SHIFT and found.chance < LEVEL:
            wider = prior_option(f"{found.name}=half_cauchy({rounded_up(found.preferred):g})")
            return Note(
                CODE,
                f"The default prior, not the data, decided {found.name}: a far wider one moves it from "
                f"{found.fitted:.3g} to {found.preferred:.3g}, which is {figure(found.shift)} posterior sds. "
                f"Give a wider prior, such as {wider}.",
            )
    return None
