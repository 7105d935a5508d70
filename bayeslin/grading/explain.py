"""What the draws show about why a method is off. A report claims no cause that is not measured here."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.classical.lasso.sparse_mode import sparse_mode
from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.grades import Grade
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.model import Model
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.softmax import SoftmaxRegression
from bayeslin.numerics.arrays import Array

VISIBLE_SKEW = 0.15
_NOISE = ("sigma", "dispersion")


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


@dataclass(frozen=True, eq=False)
class Symptoms:
    """What was measured at the parameters where some method is off."""

    shapes: dict[tuple[str, int], Shape]
    """By entry and parameter."""
    dependence: dict[int, tuple[float, int, float]]
    """The share of a parameter's sd that the others leave, its closest partner, and their correlation."""
    most_skewed: int | None
    """Among parameters that the reference shows to be skewed, in a model of classes or counts."""
    optimiser_errors: dict[str, Array]
    """(3,): how far a stochastic method stopped from the optimum that it seeks, in the reference's sds."""
    coefficients: int
    noise: int | None
    """The place among the parameters of sigma, or of a dispersion."""
    smooth: bool
    plain_priors: bool
    """Any other prior than a normal or a flat one can bend the posterior by itself."""


def symptoms(comparison: Comparison) -> Symptoms:
    model, reference = comparison.model, comparison.reference
    spread = np.where(reference.summary.spread > 0, reference.summary.spread, np.nan)
    shapes: dict[tuple[str, int], Shape] = {}
    dependence, optimiser_errors = {}, {}
    for method in comparison.methods.values():
        for at in {at for _, at in method.grade.worst_gaps}:
            shapes |= {(entry.name, at): shape(entry, at) for entry in (reference, method)}
            if method.traits.rests_on == "independence":
                found = correlations(reference, at)
                partner = int(np.abs(found).argmax())
                dependence[at] = conditional_share(reference, at), partner, found[partner]
        optimum = comparison.methods.get(method.traits.optimum)
        if optimum and optimum.fit and optimum.converged:
            gaps = (method.summary.values - optimum.summary.values) / spread
            optimiser_errors[method.name] = Grade("unknown", False, gaps, np.zeros(3)).errors
    if (most_skewed := _most_skewed(comparison)) is not None:
        shapes[reference.name, most_skewed] = shape(reference, most_skewed)
    priors = _coefficient_priors(model)
    plain = priors is not None and all(spec.kind in ("normal", "flat") for spec in priors.specs)
    parameters = model.target.parameters
    coefficients = len(parameters.positions("coefficient"))
    noise = next(
        (at for at in parameters.positions("hyperparameter") if parameters.names[at] in _NOISE), None
    )
    return Symptoms(
        shapes, dependence, most_skewed, optimiser_errors, coefficients, noise, model.target.smooth, plain
    )


def _most_skewed(comparison: Comparison) -> int | None:
    model = comparison.model.data_model
    failing = any(m.grade.verdict in ("fair", "poor") for m in comparison.methods.values())
    if not failing or model is None or model.generative:
        return None
    has_events = bool(model.design.classes) or model.design.kind == "count"
    # An sd or a dispersion is skewed whatever the events, so only coefficients count.
    places = comparison.coefficients
    if not has_events or not places:
        return None
    shapes = [shape(comparison.reference, at) for at in places]
    skews = np.array([abs(s.skewness) if abs(s.skewness) > 4 * s.doubt else 0 for s in shapes])
    return places[skews.argmax()] if skews.max() >= VISIBLE_SKEW else None


def _coefficient_priors(model: Model) -> CoefficientPriors | None:
    return model.priors if isinstance(model, GeneralisedLinear | SoftmaxRegression) else None


@dataclass(frozen=True, eq=False)
class SparseMode:
    coefficients: Array
    kinked: Array
    """A mask of the coefficients that have a Laplace prior."""
    medians: Array
    """Of the posterior. An unknown sigma is held at its own."""


def find_sparse_mode(comparison: Comparison) -> tuple[SparseMode | None, str]:
    """The MAP under a Laplace prior on one predictor's coefficients, or the reason why it was not found."""
    model = comparison.model.data_model
    target: Any = comparison.model.target
    if model is None or target.smooth or model.design.kind == "classes" or not comparison.trusted:
        return None, ""
    if model.design.groups:
        return None, "it is not computed with group effects"
    if model.design.kind == "ordered":
        return None, "it is not computed for an ordered response"
    priors = _coefficient_priors(model)
    assert priors is not None
    medians = np.median(comparison.reference.flat, axis=0)
    if target.hyper_size:
        target = target.given(target.parameters.unconstrain(medians[None])[0, target.latent_size :])
    try:
        coefficients = priors.coordinates.coefficients(sparse_mode(target))
    except (NotApplicable, ComputationError) as reason:
        return None, str(reason)
    return SparseMode(coefficients, np.array([spec.kind == "laplace" for spec in priors.specs]), medians), ""
