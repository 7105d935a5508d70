"""Outcomes that leave the likelihood with no maximum, because it rises as coefficients or cuts grow."""

import numpy as np

from bayeslin.classical import checks
from bayeslin.classical.classes import class_counts
from bayeslin.core.errors import ComputationError, InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.ordered import order_option
from bayeslin.inputs.spelling import listing, quote
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.cones import Undecided
from bayeslin.numerics.degeneracy import recession_columns
from bayeslin.numerics.margins import class_margins, cut_margins
from bayeslin.terms.likelihoods import Likelihood


def require_overlap(design: Design, likelihood: Likelihood, method: str) -> None:
    if design.kind == "ordered":
        _require_every_level(design, method)
        _refuse_separation(design, method, *_by_cuts(design))
    elif (
        signs := likelihood.recession(design.response, 1 if design.trials is None else design.trials)
    ) is not None:
        seen = slice(None) if design.counts.all() else design.counts > 0
        _refuse_separation(design, method, design.matrix[seen], signs[seen], np.arange(len(design.names)))


def require_class_overlap(design: Design, method: str) -> None:
    """For softmax: each row has a margin over every class but its own. The first class's weights are zero."""
    count = len(design.classes or ())
    rows = class_margins(design.matrix, design.response.astype(int), np.eye(count)[:, 1:])
    _refuse_separation(design, method, rows, np.ones(len(rows)), np.arange(rows.shape[1]) // (count - 1))


def _by_cuts(design: Design) -> tuple[Array, Array, Array]:
    """Each row is above the cut below its level, and below the one above. Each cut is an intercept."""
    cuts = len(design.classes or ()) - 1
    matrix, signs = cut_margins(design.matrix[:, 1:], design.response.astype(int), cuts)
    return matrix, signs, np.append(np.arange(1, len(design.names)), np.zeros(cuts, int))


def _require_every_level(design: Design, method: str) -> None:
    sizes = dict(zip(design.classes or (), class_counts(design).sum(axis=0), strict=True))
    if unused := [level for level, size in sizes.items() if not size]:
        used = order_option([level for level, size in sizes.items() if size])
        raise InputError(
            f"{method} has no estimate: no row has {listing(unused)} for {quote(design.response_name)}, so a "
            f"cut would be infinite or equal to the next. Leave such levels out with {used}, or use "
            "--method auto, whose prior keeps the cuts apart."
        )


def _refuse_separation(design: Design, method: str, matrix: Array, signs: Array, column_of: Array) -> None:
    """`column_of` gives the design's column for each of the matrix's."""
    try:
        found = recession_columns(matrix, signs)
    except Undecided:
        raise ComputationError(
            f"The test of whether the outcomes are separated gave up, so {method} may have no estimate. "
            "Use fewer nearly collinear columns, or a Bayesian method."
        ) from None
    if found is None:
        return
    columns = np.unique(column_of[list(found)]).tolist()
    named = checks.listing(
        design.names, [column for column in columns if column != design.intercept] or columns
    )
    what = "zero counts are" if design.kind == "count" else "the classes are"
    raise InputError(
        f"{method} has no estimate: {what} separated by {named}, so the likelihood rises for ever as the "
        "coefficients grow. Use a Bayesian method, whose prior keeps them finite, or drop those columns."
    )
