"""The rows that the checks of residuals read, as working models."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit

from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.working import Groups, Working
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.groups.target import as_grouped
from bayeslin.terms.likelihoods.logistic import Logistic

_MOST_ROWS = 10_000
_MOST_CELLS = 200_000
_ROWS_FOR_EACH_COLUMN = 20
_MOST_CLASSES = 8
_SURE = 1e-9
_TALLY = 0.75
"""In a table of frequencies, the distinct rows of the design are at most this share of all."""


def sampled_rows(subject: Subject) -> Array:
    """All of them, or a sample that is the same for every seed. Group effects need every row."""
    count, columns = subject.design.matrix.shape
    most = max(min(_MOST_ROWS, _MOST_CELLS // columns), _ROWS_FOR_EACH_COLUMN * columns)
    if count <= most or subject.design.groups:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def likelihood_on(subject: Subject, rows: Array | slice) -> Any:
    """With its own parameters at their posterior means, and observing these rows."""
    model: Any = subject.model
    grouped = as_grouped(model.target)
    likelihood = (model.flat if grouped else model).likelihood_at(rows)
    own = subject.hyper[len(subject.hyper) - likelihood.free.dimension :]
    return likelihood.given(own).observing(subject.design.response[rows])


def coefficients(subject: Subject) -> Array:
    assert subject.priors is not None
    return subject.priors.coordinates.coefficients(subject.coefficient_draws.mean(axis=0))


def working_model(subject: Subject, rows: Array) -> Working:
    """Of a model with one linear predictor."""
    model: Any = subject.model
    design = subject.design
    likelihood = likelihood_on(subject, rows)
    matrix = _gathered(design, rows)
    groups = None
    if grouped := as_grouped(model.target):
        nest = tuple(grouped.groups.index(group) for group in grouped.nest)
        groups = Groups(model.groups, nest, subject.hyper, subject.effects)
    return Working(
        likelihood,
        rows,
        matrix,
        design.intercept is not None,
        np.zeros(len(rows)) if design.offset is None else design.offset[rows],
        matrix @ coefficients(subject),
        None if design.trials is None else design.trials[rows],
        *_weights(design, rows, matrix, likelihood.discrete),
        kept=np.ones(len(rows), bool),
        free_scale=not likelihood.discrete and model.likelihood.free.dimension > 0,
        groups=groups,
    )


def fitted_chances(subject: Subject, rows: Array) -> Array:
    """(rows, classes), at the posterior mean."""
    point = Draws.unweighted(subject.draws.mean(axis=0)[None])
    return subject.model.rule(point).moments(_gathered(subject.design, rows), np.zeros(len(rows)))[0]


def class_models(subject: Subject, rows: Array, chances: Array) -> dict[str, Working]:
    """For each of the largest classes, a logistic model of it against the rest that starts from `chances`."""
    design = subject.design
    classes = design.classes or ()
    matrix = _gathered(design, rows)
    chances = np.clip(chances, _SURE, 1 - _SURE)
    y = design.response[rows]
    weights, copies = _weights(design, rows, matrix, discrete=True)
    sizes = np.bincount(y.astype(int), weights, len(classes))
    largest = np.argsort(-sizes, kind="stable")[: min(_MOST_CLASSES, np.count_nonzero(sizes))]
    zeros = np.zeros(len(rows))
    shared = Working(Logistic(), rows, matrix, True, zeros, zeros, None, weights, copies, zeros == 0, False)
    return {
        classes[k]: replace(
            shared, likelihood=Logistic().observing(1.0 * (y == k)), offset=logit(chances[:, k])
        )
        for k in ([1] if len(classes) == 2 else sorted(largest))
    }


def _gathered(design: Design, rows: Array) -> Array:
    # The design is stored by columns, and `take` gathers from it quickest that way round.
    return design.matrix.T.take(rows, axis=1).T


def _weights(design: Design, rows: Array, matrix: Array, discrete: bool) -> tuple[Array, Array]:
    """The rows' weights, and how many independent observations each stands for.

    In a table of frequencies those are the same. Elsewhere the copies of a row could not have come out
    alike by chance, so the row is one observation, and the weights are scaled to Kish's effective size.
    """
    ones = np.ones(len(rows))
    if design.weights is None:
        return ones, ones
    weights = design.weights[rows]
    keys = np.column_stack([matrix, *(grouping.index[rows] for grouping in design.groups)])
    whole = (weights == np.round(weights)).all()
    if discrete and whole and len(np.unique(keys, axis=0)) <= _TALLY * len(rows):
        return weights, weights
    return weights * weights.sum() / (weights @ weights), ones
