"""Maximum likelihood for y = f(wᵀφ), by Newton's method (Bishop, section 4.3.3).

Each step w ← w − (ΦᵀRΦ)⁻¹Φᵀ(y − t) is a weighted least-squares fit, hence "iteratively
reweighted least squares". A line search keeps it from overshooting.
"""

from functools import reduce

import numpy as np
from scipy.special import gammaln

from bayeslin.classical.checks import require_full_rank
from bayeslin.classical.classes import class_counts
from bayeslin.classical.records import Estimate, Options
from bayeslin.classical.rules import LinkRule
from bayeslin.classical.separation import require_overlap
from bayeslin.core.errors import ComputationError, InputError
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.triangles import inverse_triangle, triangle
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.likelihood import Likelihood

_Outcomes = list[tuple[Array, Likelihood]]
"""Pairs of counts and outcomes. A row's log likelihood is Σ counts × log p(outcome | η)."""


IRLS_FAMILIES = tuple(
    name for name, each in LIKELIHOODS.items() if each.kind in ("binary", "count") and not each.default_priors
)
"""Those whose only parameters are the coefficients."""


def irls(design: Design, options: Options, method: str = "irls") -> Estimate:
    """The estimate, with standard errors from the Fisher information, as R's glm gives them."""
    family = options.family or ("poisson" if design.kind == "count" else "logistic")
    if family not in IRLS_FAMILIES or LIKELIHOODS[family].kind != design.kind:
        raise InputError(
            f"{method} cannot fit the family {family} to a {design.kind} response. "
            f"Give one of {', '.join(IRLS_FAMILIES)} that suits it, or use --method ml."
        )
    require_full_rank(design, method, "use a Bayesian method such as --method laplace")
    likelihood = LIKELIHOODS[family]
    require_overlap(design, likelihood, method)
    failure, success = (likelihood.observing(np.full(len(design.response), y)) for y in (0.0, 1.0))
    outcomes = [(design.counts, likelihood.observing(design.response))]
    if design.trials is not None:
        outcomes = list(zip(class_counts(design).T, (failure, success), strict=True))
    coefficients, eta, iterations = _maximum(design, outcomes, method)

    value, _, second = _derivatives(outcomes, slice(None), eta)
    information = -second
    if design.kind == "binary":
        # The scores of the two outcomes are f′/f and −f′/(1 − f); the information is f′²/(f(1 − f)).
        information = -design.counts * success.first_derivative(eta) * failure.first_derivative(eta)
    root = inverse_triangle(triangle(information, design.matrix))
    log_likelihood = float(value.sum()) + _log_orderings(design)
    details = {
        "log_likelihood": log_likelihood,
        "aic": 2 * (len(root) - log_likelihood),
        "iterations": iterations,
    }
    rule = LinkRule(family, coefficients, root)
    return Estimate(design.names, coefficients, np.linalg.norm(root, axis=1), details, rule)


def _derivatives(outcomes: _Outcomes, rows: slice, eta: Array) -> Array:
    """(3, rows): the log likelihood and its first two derivatives in η."""
    return reduce(np.add, (counts[rows] * term[rows].derivatives(eta) for counts, term in outcomes))


def _maximum(design: Design, outcomes: _Outcomes, method: str) -> tuple[Array, Array, int]:
    """The maximum, its η, and the number of steps."""
    matrix = design.matrix
    offset = np.zeros(len(matrix)) if design.offset is None else design.offset
    # Steps are taken in coordinates where ΦᵀΦ = I, so that units and near collinearity do no harm.
    frame = inverse_triangle(triangle(design.counts, matrix))
    eta = np.empty(len(matrix))  # At the point last expanded, which is where each step starts.

    def expand(point: Array) -> Expansion:
        value, gradient, hessian = 0.0, np.zeros_like(point), np.zeros_like(frame)
        for rows in blocks(*matrix.shape):
            block = matrix[rows] @ frame
            eta[rows] = block @ point + offset[rows]
            logs, first, second = _derivatives(outcomes, rows, eta[rows])
            value += logs.sum()
            gradient += first @ block
            block *= np.sqrt(np.maximum(-second, 0))[:, None]
            hessian += block.T @ block
        hessian += np.diag(1e-14 * hessian.diagonal() + 1e-100)
        return Expansion(value, gradient, lambda: DenseCurvature(hessian))

    def move(step: Array) -> float:
        """A row far out, such as an outlier, can hold the decrement down while its η is still moving."""
        return np.max(np.abs(matrix @ (frame @ step)) / (1 + np.abs(eta)))

    guess = 0.0 if design.kind == "binary" else np.log(design.response + 0.5)
    found = maximise(expand, (design.counts * (guess - offset)) @ matrix @ frame, move=move)
    if not found.converged:
        raise ComputationError(
            f"{method} did not converge: the data are nearly separated, or an offset or a row is extreme. "
            "Use a Bayesian method such as --method laplace."
        )
    coefficients = frame @ found.point
    return coefficients, matrix @ coefficients + offset, found.iterations


def _log_orderings(design: Design) -> float:
    """Σ log C(trials, events), which makes the likelihood binomial."""
    if design.trials is None:
        return 0.0
    trials, events = design.trials, design.response
    ways = gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)
    return float(np.sum(ways if design.weights is None else ways * design.weights))
