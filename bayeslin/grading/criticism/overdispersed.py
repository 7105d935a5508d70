"""`overdispersed`: rows vary more than a model allows that has no parameter for how much they vary."""

import numpy as np
from scipy.special import chdtrc

from bayeslin.core.errors import Note
from bayeslin.grading.criticism.departures import LEAST_FREEDOM
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.words import figure
from bayeslin.grading.criticism.working import Working

CODE = "overdispersed"
LEVEL = 0.005
LEAST_RATIO = 1.3
"""Of variances. The sds of the coefficients are then about an eighth too small."""


def has_fixed_variance(subject: Subject) -> bool:
    """Poisson counts, events in trials, and known noise. A single yes or no cannot vary too much."""
    likelihood = getattr(subject.model, "likelihood", None)
    if likelihood is None or likelihood.free.dimension:
        return False
    trials = subject.design.trials
    return not likelihood.classifies or (trials is not None and trials.max() > 1)


def variance_ratio(working: Working) -> float | None:
    """The mean square of Pearson's residuals over what the model expects, if it is too large.

    A row with a tiny expected count has a square that is nearly always 0 and now and then huge, so it
    gets little weight. The sum is referred to the scaled chi-squared with its mean and variance.
    """
    rows = working.kept if working.trials is None else working.kept & (working.trials > 1)
    variances = working.likelihood.variance(working.eta) * (1 if working.trials is None else working.trials)
    excess = 1 / variances[rows] if working.likelihood.discrete else np.zeros(rows.sum())
    copies = working.copies[rows]
    shares = copies / working.weights[rows] / (1 + excess)
    left = copies - working.leverage[rows]
    if left.sum() < LEAST_FREEDOM:
        return None
    expected = left @ (1 / (1 + excess))
    # A square's variance is 2 plus the excess kurtosis, which is at most 1 / variance for these counts.
    variance = left @ np.nan_to_num((2 + excess) / (1 + excess) ** 2)
    ratio = shares @ working.residuals[rows] ** 2 / expected
    freedom = 2 * expected**2 / variance
    return float(ratio) if ratio > LEAST_RATIO and chdtrc(freedom, freedom * ratio) < LEVEL else None


def overdispersed(subject: Subject, ratio: float, curved: bool) -> Note:
    """`curved` says that the ratio is what is left once a poor fit is mended."""
    design = subject.design
    each_row = "add (1 | id) to the formula, where id is a column that differs in every row"
    if design.kind == "count":
        what, model, remedy = "The counts", "a Poisson model", "Use --family negative-binomial."
    elif design.kind == "binary":
        what, model, remedy = "The numbers of events", "a binomial model", f"To allow for that, {each_row}."
    else:
        what, model, remedy = "The rows", "their known noise", f"Leave out --noise-sd, or {each_row}."
    even = ", even with the poor fit mended" if curved else ""
    effect = "the intervals are too narrow"
    if not design.groups:
        effect = f"the intervals should be about {figure(np.sqrt(ratio))} times as wide"
    return Note(
        CODE,
        f"{what} vary more than {model} allows{even}: their variance about the fit is {figure(ratio)} times "
        f"the model's, so {effect}. {remedy}",
    )
