"""`outliers`: a few rows are far outside the model, or decide the fit.

Suspects are left out together, so that none hides another, and each is tested against what the other rows
predict for it. Half of the level is shared equally among the rows, and half by their pull on the fit.
"""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from scipy.special import betainc, ndtr, ndtri, stdtr

from bayeslin.core.errors import Note
from bayeslin.grading.criticism import sample
from bayeslin.grading.criticism.departures import LEAST_FREEDOM
from bayeslin.grading.criticism.overdispersed import has_fixed_variance
from bayeslin.grading.criticism.spread import other_scales
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.variables import variables
from bayeslin.grading.criticism.words import figure, places
from bayeslin.grading.criticism.working import Working
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import Likelihood

CODE = "outliers"
LEVEL = 0.01
LEAST_SHIFT = 0.5
"""Of the coefficients in any direction, in posterior sds."""
LEAST_MOVE = 0.02
"""The same in sds of the noise, by the root mean square of the predictions. It counts with many rows."""
LEAST_INFLATION = 0.04
"""Or the share that the outliers add to the residuals' variance."""
_FEW = 0.1
_SUSPECT = 3.0
"""In sds."""
_LEVERAGE = 5.0
"""A row with this multiple of the mean leverage is a suspect too: two alike can hide each other."""
_REMOTE = 1.0
"""The variance of a row's η, over that of its noise."""
_FAR_INPUT = 1.0
"""How far beyond the other rows an input must be for it to be named, in their ranges."""
_HUGE = 1e5
_FAR = 4.0
_MOST_FAR = 5000
_ROUNDS = 6
_MAD_TO_SD = 1.4826
_SURE = 1e-15
_NODES = np.linspace(-8, 8, 161)


@dataclass(frozen=True, eq=False)
class Outliers:
    rows: Array
    """Among the working model's, the worst first."""
    distances: Array
    """From the other rows' prediction, in sds of a normal with the same tail probability."""
    others: Working
    """Fitted without them."""


def with_far_rows(subject: Subject, working: Working) -> Working:
    """A sample, joined by the rows outside it that are far from its fit. Those are not `kept`."""
    design = subject.design
    if len(working.rows) == len(design.response) or _is_robust(working.likelihood):
        return working
    moved = working.roots * (working.fixed - working.start)
    # A yes or no has a bounded residual, so it matters only if it has dragged the fit away from the sample's.
    if working.likelihood.classifies and working.trials is None and moved @ moved < 3 * working.size + 30:
        return working
    change = working.basis.weights @ working.change
    eta = design.matrix @ (sample.coefficients(subject) + change[1:])
    eta += change[0] * working.intercept - working.basis.centre @ change[1:]
    if design.offset is not None:
        eta += design.offset
    likelihood = sample.likelihood_on(subject, slice(None))
    trials = 1 if design.trials is None else design.trials
    gaps = np.abs(design.response - trials * likelihood.mean(eta)) / np.sqrt(
        trials * likelihood.variance(eta)
    )
    if working.free_scale:
        gaps /= min(_MAD_TO_SD * np.median(gaps[working.rows]), 1)
    gaps[working.rows] = 0
    far = np.flatnonzero(gaps > _FAR)
    far = far[np.argsort(-gaps[far], kind="stable")[:_MOST_FAR]]
    if not likelihood.conjugate:
        # A skewed response is often several sds above its mean.
        some = None if design.trials is None else design.trials[far]
        far = far[np.abs(_normal_scores(likelihood[far], eta[far], some)) > _FAR]
    if not len(far):
        return working
    joined = sample.working_model(subject, np.append(working.rows, far))
    return joined.without(len(working.rows) + np.arange(len(far)))


def find_outliers(working: Working, total: int, remote: bool = False) -> Outliers | None:
    """`total` is how many rows the data have. Rows that are not kept are suspects already.

    With `remote`, the other suspects are the rows with most leverage.
    """
    observations = working.copies.sum() * total / len(working.y)
    pulls = working.leverage / np.maximum(1 - working.leverage, 0.02)
    levels = LEVEL / 2 * (working.copies / observations + pulls / pulls.sum() * len(pulls) / total)
    levels = np.where(working.kept, levels, LEVEL / observations)
    rows = np.append(_remote(working) if remote else _suspects(working), np.flatnonzero(~working.kept))
    whole = working if working.kept.all() else replace(working, kept=np.ones(len(pulls), bool))
    for _ in range(_ROUNDS):
        if not len(rows):
            break
        others = whole.without(rows)
        if others.freedom < LEAST_FREEDOM:
            break
        chances, distances = _predicted(others, rows)
        far = chances < levels[rows] / working.copies[rows]
        if far.all():
            order = np.argsort(-distances, kind="stable")
            return Outliers(rows[order], distances[order], others)
        rows = rows[far]
    return None


def _cdf(likelihood: Likelihood, y: Array, eta: Array, trials: Array | None) -> Array:
    if trials is None:
        return likelihood.cdf(y, eta)
    inside = betainc(np.maximum(trials - y, 1), np.maximum(y + 1, 1), 1 - likelihood.mean(eta))
    return np.where(y < 0, 0, np.where(y >= trials, 1, inside))


def _tails(likelihood: Likelihood, eta: Array, trials: Array | None) -> tuple[Array, Array]:
    """P(Y ≤ y) and P(Y ≥ y)."""
    below = _cdf(likelihood, likelihood.y, eta, trials)
    if not likelihood.discrete:
        return below, 1 - below
    return below, 1 - _cdf(likelihood, likelihood.y - 1, eta, trials)


def _normal_scores(likelihood: Likelihood, eta: Array, trials: Array | None) -> Array:
    """Quantile residuals. A discrete row takes the least extreme value that it could have."""
    if likelihood.conjugate:
        return (likelihood.y - eta) / np.sqrt(likelihood.variance(eta))
    below, above = _tails(likelihood, eta, trials)
    tail = np.clip(np.minimum(below, above), _SURE, 0.5)
    scores = -ndtri(tail)
    if not likelihood.classifies:
        # A tail too small for the distribution function is judged by the density.
        fall = likelihood.observing(likelihood.mean(eta)).log(eta) - likelihood.log(eta)
        scores = np.where(tail > _SURE, scores, np.fmax(scores, np.sqrt(2 * fall)))
    return np.where(below < above, -scores, scores)


def _is_robust(likelihood: Likelihood) -> bool:
    """Heavy-tailed noise expects far responses, so only a row far out in the inputs can pull at it."""
    return likelihood.link == "identity" and not likelihood.log_concave


def _suspects(working: Working) -> Array:
    leverage, kept = working.leverage, working.kept
    scores = _normal_scores(working.likelihood, working.eta, working.trials)
    if working.free_scale:
        # An outlier drags the fit from the other rows, and inflates the noise that they are measured by.
        scores = (scores - np.median(scores[kept])) / np.sqrt(np.maximum(1 - leverage, 1e-12))
        scores = scores / (_MAD_TO_SD * np.median(np.abs(scores[kept])))
    else:
        scores = scores / np.sqrt(np.maximum(1 - leverage, 1e-12))
    scores = np.abs(np.nan_to_num(scores))
    if _is_robust(working.likelihood):
        scores[:] = 0
    scores = np.maximum(
        scores, np.where(leverage > max(_LEVERAGE * leverage.mean(), 0.2), 1.01 * _SUSPECT, 0)
    )
    rows = np.flatnonzero(kept & (scores > _SUSPECT))
    rows = rows[np.argsort(-scores[rows], kind="stable")]
    most = max(_FEW * (working.freedom + leverage.sum()), 1)
    return rows[np.cumsum(working.copies[rows]) <= most]


def _remote(working: Working) -> Array:
    rows = np.argsort(-working.leverage, kind="stable")
    return rows[np.cumsum(working.copies[rows]) <= 2 * _FEW * working.freedom]


def _predicted(others: Working, rows: Array) -> tuple[Array, Array]:
    """For rows that were left out: the chance of one so far out on either side, and its distance in sds."""
    likelihood = others.likelihood
    scores = _normal_scores(likelihood, others.eta, others.trials)
    distances = np.abs(scores[rows]) / np.sqrt(1 + (others.variances * others.information)[rows])
    chances = 2 * ndtr(-distances)
    if others.free_scale:
        # The fit's own scale has the suspects in it, so they are measured by the spread of the other rows.
        kept, weights = others.kept, others.weights[others.kept]
        centre = 0.0 if likelihood.conjugate else np.average(scores[kept], weights=weights)
        squares = np.average((scores[kept] - centre) ** 2, weights=weights)
        scale = max(np.sqrt(squares * kept.sum() / others.freedom), 1e-6)
        distances = np.nan_to_num(distances * np.abs(1 - centre / scores[rows]) / scale)
        chances = 2 * stdtr(others.freedom, -distances)
    if likelihood.conjugate:
        return chances, distances
    tail = _averaged_tail(others, rows)
    averaged = np.where(tail > _SURE, -ndtri(tail), np.fmax(distances, -ndtri(_SURE)))
    if likelihood.discrete:
        return 2 * tail, averaged
    # A normal score allows for doubt about η only while that is small. Otherwise it is averaged over.
    remote = ((others.variances * others.information)[rows] > _REMOTE) & (tail < _SURE**0.5)
    return np.where(remote, np.minimum(chances, 2 * tail), chances), np.where(remote, averaged, distances)


def _averaged_tail(others: Working, rows: Array) -> Array:
    """The smaller tail probability of each row, averaged over what the other rows say of its η."""
    eta = others.eta[rows] + _NODES[:, None] * np.sqrt(others.variances[rows])
    masses = np.exp(-(_NODES**2) / 2)
    trials = None if others.trials is None else others.trials[rows]
    below, above = (masses @ tail / masses.sum() for tail in _tails(others.likelihood[rows], eta, trials))
    return np.where(others.basis.unseen[rows], 0.5, np.clip(np.minimum(below, above), 0, 0.5))


def outliers(subject: Subject, found: Outliers, sampled: int) -> Note | None:
    """The warning, if they matter. The first `sampled` working rows stand for all of the data."""
    design, others = subject.design, found.others
    total = len(design.response)
    stands_for = np.where(np.arange(len(others.y)) < sampled, total / sampled, 1.0)
    stands_for[found.rows] = 1
    if sampled < total:
        others = replace(others, weights=others.weights * stands_for)
    everything = replace(others, kept=np.ones(len(others.y), bool))
    observations = others.weights.sum()
    scale = 1.0
    if others.likelihood.conjugate and others.free_scale:
        scale = max(everything.residuals @ everything.residuals / observations, 1e-12)
    change = (everything.fixed - others.fixed) @ everything.basis.columns / len(others.y)
    shift = np.sqrt(change @ np.linalg.solve(everything.covariance, change) / scale)
    inflation = others.weights[found.rows] @ found.distances**2 / observations
    moves = shift > LEAST_SHIFT and shift / np.sqrt(observations) > LEAST_MOVE
    if not moves and not inflation > LEAST_INFLATION:
        return None
    return Note(CODE, _message(subject, found, shift if moves else None, inflation))


def _message(subject: Subject, found: Outliers, shift: float | None, inflation: float) -> str:
    design, others = subject.design, found.others
    where = places(design, others.rows[found.rows])
    if len(found.rows) == 1:
        opening, they, them, ending = f"One row is far outside the model: {where}. There", "It", "it", "s"
    else:
        opening = f"{len(found.rows):,} rows are far outside the model: {where}. At the first,"
        they, them, ending = "They", "them", ""
    effect = f"add{ending} {figure(100 * inflation)}% to the variance about the fit"
    if shift is not None:
        amount = f"up to {figure(shift)} posterior sds" if shift < _HUGE else "far more than their sds"
        effect = f"move{ending} the coefficients by {amount}"
    remedy = f", and correct {them} or leave {them} out"
    # No family's tails keep a row that is far out in the inputs from deciding the fit.
    size = remote_input(design, found)
    if size is None and others.likelihood.conjugate and others.free_scale:
        remedy = "; if the data are right, use --family student"
        # A skewed response has rows that are far out only on its own scale.
        everything = replace(others, kept=np.ones(len(others.y), bool))
        for response, rescaled in islice(other_scales(design, everything), 1):
            if find_outliers(rescaled, len(design.response)) is None:
                remedy += f", or write {response} as the response, on which scale no row is far out"
    elif size is None and design.kind == "count" and has_fixed_variance(subject):
        remedy = "; if the data are right, use --family negative-binomial"
    size = size or _of_response(design, found)
    return f"{opening} {size}. {they} {effect}. Check {them} for a mistake{remedy}."


def remote_input(design: Design, found: Outliers) -> str | None:
    """The worst row's most extreme input, if that is far beyond the others."""
    others, worst = found.others, found.rows[0]
    furthest, text = _FAR_INPUT, None
    for variable in variables(design, others.rows, others.matrix):
        rest, value = variable.values[others.kept], variable.values[worst]
        beyond = max(value - rest.max(), rest.min() - value) / np.ptp(rest)
        if beyond > furthest:
            furthest = beyond
            span = f"{rest.min():.4g} to {rest.max():.4g}"
            text = f"{variable.name} is {value:.6g}, where the others run from {span}"
    return text


def _of_response(design: Design, found: Outliers) -> str:
    others, worst = found.others, found.rows[0]
    name, y = design.response_name, others.y[worst]
    if design.classes and design.trials is None:
        chance = others.likelihood.probabilities(others.eta[[worst]])[0, int(y)]
        amount = f"{chance:.1g}" if chance > _SURE else "nearly 0"
        return f"{name} is {design.classes[int(y)]}, to which the other rows give a probability of {amount}"
    expected = others.likelihood.mean(others.eta)[worst]
    if others.trials is not None:
        trials = others.trials[worst]
        return f"{y:g} of {trials:g} trials are events, where the other rows predict {trials * expected:.3g}"
    text = f"{name} is {y:.6g}, where the other rows predict {expected:.4g}"
    if others.likelihood.conjugate and found.distances[0] < _HUGE:
        text += f" ({figure(found.distances[0])} sds away)"
    return text
