"""What the draws show about why a method is off. A report claims no cause that is not measured here."""

from dataclasses import dataclass

import numpy as np

from bayeslin.classical.lasso.sparse_mode import sparse_mode
from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.grading.comparison import Comparison, Entry, Graded
from bayeslin.grading.grades import Grade
from bayeslin.inputs.design import Design
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Shape:
    """Of one marginal; both are 0 for a normal, and NaN where it has no sd."""

    skewness: float
    kurtosis: float
    doubt: float
    """The skewness's standard error, were the draws independent."""


def shape(entry: Entry, parameter: int) -> Shape:
    draws = entry.flat[:, parameter]
    if np.isnan(entry.summary.sd[parameter]) or not draws.std() > 0:
        return Shape(np.nan, np.nan, np.nan)
    z = (draws - draws.mean()) / draws.std()
    squares = z * z
    doubt = (z * (squares - 3)).std() / np.sqrt(len(z))
    return Shape(float(squares @ z / len(z)), float(squares @ squares / len(z) - 3), float(doubt))


def correlations(entry: Entry, parameter: int) -> Array:
    """(parameters,): with each one; 0 with itself, and with one that is constant."""
    gaps = entry.flat - entry.flat.mean(axis=0)
    lengths = np.linalg.norm(gaps, axis=0)
    found = gaps[:, parameter] @ gaps / np.maximum(lengths * lengths[parameter], 1e-300)
    return np.where(np.arange(len(found)) == parameter, 0, found)


def conditional_share(entry: Entry, parameter: int) -> float:
    """√(1 − R²): the share of its sd left with the others held fixed. For a Gaussian posterior that
    is mean-field's sd over the true one (Bishop, section 10.1.2)."""
    gaps = entry.flat - entry.flat.mean(axis=0)
    gaps = gaps / np.maximum(np.linalg.norm(gaps, axis=0), 1e-300)
    others, own = np.delete(gaps, parameter, axis=1), gaps[:, parameter]
    return float(np.linalg.norm(own - others @ np.linalg.lstsq(others, own, rcond=None)[0]))


def class_sizes(design: Design) -> Array:
    """How many observations each class has."""
    if design.kind == "binary":
        events = design.response.sum() if design.weights is None else design.weights @ design.response
        return np.array([design.counts.sum() - events, events])
    return np.bincount(design.response.astype(int), design.counts, len(design.classes or ()))


def optimiser_errors(comparison: Comparison, advi: Graded, optimum: Graded) -> Array:
    """(3,): how far ADVI stopped from the mean-field optimum that it seeks, in the reference's sds."""
    spread = comparison.reference.summary.spread
    gaps = (advi.summary.values - optimum.summary.values) / np.where(spread > 0, spread, np.nan)
    return Grade("unknown", False, gaps, np.zeros(3)).errors


@dataclass(frozen=True, eq=False)
class SparseMode:
    coefficients: Array
    kinked: Array
    """A mask of the coefficients that have a Laplace prior."""
    sigma: float | None
    """The value at which an unknown noise was held."""


def find_sparse_mode(comparison: Comparison) -> SparseMode | str | None:
    """The MAP; or the reason why it was not found; or None, if no prior is a Laplace one."""
    model, sigma = comparison.model, None
    if not isinstance(model, GeneralisedLinear) or model.target.smooth:
        return None
    target = model.target
    if target.hyper_size:
        medians = np.median(comparison.reference.flat, axis=0)
        sigma = dict(zip(comparison.names, medians.tolist(), strict=True)).get("sigma")
        point = target.parameters.unconstrain(medians[None])
        assert point is not None
        target = target.given(point[0, target.latent_size :])
    try:
        coefficients = model.priors.coordinates.coefficients(sparse_mode(target))
    except (NotApplicable, ComputationError) as reason:
        return str(reason)
    return SparseMode(coefficients, np.array([spec.kind == "laplace" for spec in model.priors.specs]), sigma)
