"""Whether a posterior exists, and which of its moments do. Names separation and collinearity."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import ComputationError, InputError, Note
from bayeslin.inputs.design import Design
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.cones import Undecided
from bayeslin.numerics.degeneracy import dependent_columns, recession_columns
from bayeslin.numerics.margins import class_margins

_UNDECIDED = "The test of whether the outcomes are separated gave up."
_MAY_BE_SEPARATED = Note(
    "separation-unknown", f"{_UNDECIDED} If they are, only the prior limits the size of the effect."
)


@contextmanager
def separation_needed() -> Iterator[None]:
    """For a test of separation without whose answer a fit cannot go on."""
    try:
        yield
    except Undecided:
        raise ComputationError(
            f"{_UNDECIDED} It is therefore not known whether the estimates exist. Use fewer nearly "
            "collinear columns, or fit in memory under a prior such as --prior 'normal(0, 2.5)'."
        ) from None


@dataclass(frozen=True, eq=False)
class Existence:
    notes: tuple[Note, ...]
    tails: Array
    """For each coefficient, moments exist only below this order."""


def examine(
    matrix: Array, signs: Array | None, priors: CoefficientPriors, names: tuple[str, ...]
) -> Existence:
    """Refuse a posterior that does not exist; say where only the prior holds the coefficients in.

    A row's sign is the way its predictor can run off at no cost: +1, −1, or 0 for neither. Along
    such a direction the posterior has the prior's tails, and under a flat prior it has no integral.
    """
    notes, tails = [], np.full(len(names), np.inf)
    dependent = dependent_columns(matrix)
    undecided = False
    try:
        separating = None if signs is None else recession_columns(matrix, signs)
    except Undecided:
        separating = None
        undecided = True
        notes.append(_MAY_BE_SEPARATED)
    if dependent:
        cause = _collinear(dependent, matrix.shape, names)
        notes.append(Note("collinear", f"{cause} Only the prior tells them apart."))
    if separating:
        notes.append(_separation_note(separating, names))
    if not notes or not np.isfinite(priors.df).any():
        return Existence(tuple(notes), tails)
    rows = priors.coordinates.design_rows(matrix)

    def unconstrained(axes: Array) -> Array:
        """Some of these axes, along which together the likelihood does not fall; or none."""
        found = next(iter(dependent_columns(rows[:, axes])), None) if dependent else None
        if not found and (separating or undecided) and signs is not None:
            with separation_needed():
                found = recession_columns(rows[:, axes], signs)
        return axes[list(found or ())]

    flat = np.flatnonzero(priors.flat)
    if len(flat) and len(culprits := unconstrained(flat)):
        if dependent_columns(rows[:, culprits]):
            raise _no_posterior(_collinear([tuple(culprits)], matrix.shape, names))
        raise _no_posterior(_separated(tuple(culprits), names))
    # A cone of such directions leaves mass r^(−Σ df) beyond the distance r; a line, less.
    heavy = np.flatnonzero((priors.df > 0) & (priors.df <= 2))
    if len(heavy) and len(unconstrained(np.union1d(flat, heavy))):
        for axes in [*heavy[:200, None], heavy]:
            if len(found := unconstrained(np.union1d(flat, axes))):
                order = priors.df[found].sum()
                if dependent_columns(rows[:, found]):
                    order += np.count_nonzero(priors.df[found]) - 1
                tails[found] = np.minimum(tails[found], order)
    return Existence(tuple(notes), through(priors, tails))


def examine_classes(design: Design, priors: CoefficientPriors, contrasts: Array) -> tuple[Note, ...]:
    """The same for K classes, where each row has one margin over every class but its own."""
    notes = examine(design.matrix, None, priors, design.names).notes
    free = contrasts.shape[1]
    own = design.response.astype(int)

    def separating(axes: Array) -> tuple[int, ...]:
        rows = priors.coordinates.design_rows(design.matrix)[:, axes]
        expanded = class_margins(rows, own, contrasts)
        found = recession_columns(expanded, np.ones(len(expanded))) or ()
        return tuple(dict.fromkeys(axes[column // free] for column in found))

    try:
        found = separating(np.arange(len(design.names)))
        if not found:
            return notes
        note = _separation_note(found, design.names)
    except Undecided:
        note = _MAY_BE_SEPARATED
    with separation_needed():
        culprits = separating(np.flatnonzero(priors.flat))
    if culprits:
        raise _no_posterior(_separated(culprits, design.names))
    return (*notes, note)


def few_rows_tails(design: Design, priors: CoefficientPriors) -> Array:
    """Under Student-t noise of any nu, each row that a coefficient bears on adds one to its tail's order."""
    if np.isinf(priors.df).all():
        return priors.df
    rows = design.counts @ (design.matrix != 0)
    total = design.counts.sum()
    if design.intercept is not None:
        # Only the rows off its commoner value tell a column of two values from the intercept.
        others = design.counts @ (design.matrix != design.matrix.max(axis=0))
        rows = np.where(others > 0, np.minimum(rows, others), rows)
    rows = np.minimum(rows, total - priors.flat.sum() + 1)
    return through(priors, rows + np.where(priors.flat, -0.5, priors.df))


def through(priors: CoefficientPriors, tails: Array) -> Array:
    """From the tails of u to those of w: a centred intercept inherits the slopes'."""
    centre, result = priors.coordinates.centre, tails.copy()
    if centre is not None:
        at = priors.coordinates.intercept
        result[at] = min(result[at], tails[centre != 0].min(initial=np.inf))
    return result


def _listed(columns: tuple[int, ...], names: tuple[str, ...]) -> str:
    shown = ", ".join(names[column] for column in columns[:8])
    return shown if len(columns) <= 8 else f"{shown} and {len(columns) - 8:,} more"


def _collinear(groups: list[tuple[int, ...]], shape: tuple[int, ...], names: tuple[str, ...]) -> str:
    if shape[1] > shape[0]:
        return (
            f"There are more columns ({shape[1]:,}) than rows ({shape[0]:,}), so the columns are collinear."
        )
    return f"These columns are collinear: {'; '.join(_listed(group, names) for group in groups[:5])}."


def _separated(columns: tuple[int, ...], names: tuple[str, ...]) -> str:
    slopes = tuple(column for column in columns if names[column] != "Intercept") or columns
    return f"The outcomes are separated, wholly or in part, by {_listed(slopes, names)}."


def _separation_note(columns: tuple[int, ...], names: tuple[str, ...]) -> Note:
    return Note("separation", f"{_separated(columns, names)} Only the prior limits the size of the effect.")


def _no_posterior(cause: str) -> InputError:
    return InputError(
        f"The posterior does not exist under a flat prior. {cause} "
        "Give a proper prior, such as --prior 'normal(0, 2.5)', or leave --prior out."
    )
