"""Maximum likelihood for y = f(wᵀφ), by Newton's method (Bishop, section 4.3.3).

Each step w ← w − (ΦᵀRΦ)⁻¹Φᵀ(y − t) is a weighted least-squares fit, hence "iteratively
reweighted least squares". A line search keeps it from overshooting.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.classical.checks import listing, require_full_rank
from bayeslin.classical.classes import class_counts
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import LinkRule
from bayeslin.core.errors import ComputationError, InputError
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.cones import Undecided
from bayeslin.numerics.degeneracy import recession_columns
from bayeslin.numerics.triangles import inverse_triangle, triangle
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.likelihood import Likelihood


@dataclass(frozen=True, eq=False)
class _Outcomes:
    """Each row's log likelihood is Σ counts × log p(outcome | η) over the `terms`."""

    terms: tuple[tuple[Array, Likelihood], ...]

    def derivatives(self, eta: Array) -> Array:
        """(3, n): the log likelihood and its first two derivatives in η."""
        with np.errstate(all="ignore"):
            return np.sum([counts * np.array(term.derivatives(eta)) for counts, term in self.terms], axis=0)


def irls(design: Design, options: Options) -> Estimate:
    """The estimate, with standard errors from the Fisher information, as R's glm gives them."""
    family = options.family or ("poisson" if design.kind == "count" else "logistic")
    if family not in LIKELIHOODS or LIKELIHOODS[family].kind != design.kind:
        raise InputError(
            f"irls cannot fit the family {family} to a {design.kind} response. "
            f"Give one of {', '.join(LIKELIHOODS)} that suits it, or use --method least-squares."
        )
    require_full_rank(design, "irls", "use a Bayesian method such as --method laplace")
    _require_overlap(design)
    likelihood, binary = LIKELIHOODS[family], design.kind == "binary"
    zeros, ones = np.zeros(len(design.response)), np.ones(len(design.response))
    outcomes = _Outcomes(((design.counts, likelihood.observing(design.response)),))
    if design.trials is not None:
        outcomes = _Outcomes(
            tuple(zip(class_counts(design).T, map(likelihood.observing, (zeros, ones)), strict=True))
        )
    coefficients, eta, iterations = _newton(
        design, outcomes, zeros if binary else np.log(design.response + 0.5)
    )

    value, _, second = outcomes.derivatives(eta)
    information = -second
    if binary:
        # The scores of the two outcomes are f′/f and −f′/(1 − f); the information is f′²/(f(1 − f)).
        information = (
            -design.counts
            * likelihood.observing(ones).derivatives(eta)[1]
            * likelihood.observing(zeros).derivatives(eta)[1]
        )
    root = inverse_triangle(triangle(information, design.matrix))
    log_likelihood = float(value.sum()) + _log_orderings(design)
    details = {
        "log_likelihood": log_likelihood,
        "aic": 2 * (len(root) - log_likelihood),
        "iterations": iterations,
    }
    rule = LinkRule(family, coefficients, root)
    return Estimate(design.names, coefficients, np.linalg.norm(root, axis=1), details, rule)


def _require_overlap(design: Design) -> None:
    events = design.response
    signs = -(events == 0).astype(int)
    if design.kind == "binary":
        signs += events == (1 if design.trials is None else design.trials)
    seen = slice(None) if design.counts.all() else design.counts > 0
    try:
        columns = recession_columns(design.matrix[seen], signs[seen])
    except Undecided:
        raise ComputationError(
            "The test of whether the outcomes are separated gave up, so irls may have no estimate. "
            "Use fewer nearly collinear columns, or a Bayesian method."
        ) from None
    if columns is None:
        return
    named = [column for column in columns if column != design.intercept] or columns
    what = "the classes are" if design.kind == "binary" else "zero counts are"
    raise InputError(
        f"irls has no estimate: {what} separated by {listing(design.names, named)}, so the likelihood "
        "rises for ever as the coefficients grow. Use a Bayesian method, whose prior keeps them finite, "
        "or drop those columns."
    )


def _newton(design: Design, outcomes: _Outcomes, guess: Array) -> tuple[Array, Array, int]:
    """The maximum, its η, and the number of steps, from the w whose η is nearest to `guess`."""
    matrix, offset = design.matrix, 0 if design.offset is None else design.offset
    # Steps are taken in coordinates where ΦᵀΦ = I, so that units and near collinearity do no harm.
    frame = inverse_triangle(triangle(design.counts, matrix))
    coefficients = frame @ ((design.counts * (guess - offset)) @ matrix @ frame)
    eta = matrix @ coefficients + offset
    here, previous = outcomes.derivatives(eta), np.inf
    for iteration in range(1, 201):
        gradient, hessian = np.zeros(len(frame)), np.zeros_like(frame)
        for rows in blocks(*matrix.shape):
            block = matrix[rows] @ frame
            gradient += here[1, rows] @ block
            block *= np.sqrt(np.maximum(-here[2, rows], 0))[:, None]
            hessian += block.T @ block
        step = np.linalg.solve(hessian + np.diag(1e-14 * hessian.diagonal() + 1e-100), gradient)
        decrement, step = float(gradient @ step), frame @ step
        change = matrix @ step
        # A row far out, such as an outlier, can hold the decrement down while its η is still moving.
        settled = (np.abs(change) <= 1e-6 * (1 + np.abs(eta))).all()
        if settled and (decrement < 1e-12 or decrement >= previous):
            return coefficients + step, eta + change, iteration
        length, here = _line_search(outcomes, eta, change, here[0].sum(), decrement)
        coefficients, eta, previous = coefficients + length * step, eta + length * change, decrement
    raise _stalled()


def _line_search(
    outcomes: _Outcomes, eta: Array, change: Array, value: float, decrement: float
) -> tuple[float, Array]:
    """Halve the step until the log likelihood rises as promised, to within its rounding."""
    rounding = 1e-12 * abs(value) + (1e-4 if decrement < 1e-4 else 0)
    for length in min(1, 1e12 / np.abs(change).max(initial=1)) * 0.5 ** np.arange(80):
        there = outcomes.derivatives(eta + length * change)
        if np.isfinite(there).all() and there[0].sum() >= value + 1e-4 * length * decrement - rounding:
            return length, there
    raise _stalled()


def _stalled() -> ComputationError:
    return ComputationError(
        "irls did not converge: the data are nearly separated, or an offset or a row is extreme. "
        "Use a Bayesian method such as --method laplace."
    )


def _log_orderings(design: Design) -> float:
    """Σ log C(trials, events), which makes the likelihood binomial."""
    if design.trials is None:
        return 0.0
    from scipy.special import gammaln

    trials, events = design.trials, design.response
    ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)
    return float(np.sum(ways if design.weights is None else ways * design.weights))
