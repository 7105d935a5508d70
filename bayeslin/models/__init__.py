"""Models, each written in NumPy and in PyMC. A new family is one file and one line in `FAMILIES`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.fit import check_gradable
from bayeslin.inputs.design.design import Design, ResponseKind
from bayeslin.models.generative import GenerativeClassifier
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.linear import LinearRegression
from bayeslin.models.model import DataModel
from bayeslin.models.priors.coefficients import CoefficientPriors, PriorRequest, checked_moments
from bayeslin.models.priors.text import NOISE_NAMES, PriorSpec
from bayeslin.models.softmax import SoftmaxRegression
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import LIKELIHOODS

KnownNoise = float | Array | None
"""σ, or the lower Cholesky factor of the noise covariance."""
MOST_DENSE_PARAMETERS = 3000


@dataclass(frozen=True)
class Family:
    kind: ResponseKind
    build: Callable[[Design, Any, KnownNoise], DataModel]
    """(design, the user's priors, known noise) → the model."""
    dense_parameters: Callable[[int, int], int] | None = None
    """(columns, classes) → how many parameters it has, if that is limited."""


def _gaussian(design: Design, prior: Any, noise: KnownNoise) -> LinearRegression:
    request = PriorRequest.read(prior, has_noise=True)
    if noise is None and (clash := set(design.names) & set(NOISE_NAMES)):
        name = clash.pop()
        raise InputError(f"The column {name} has the name of the noise. Rename it, or write I({name}).")
    if noise is not None and request.noise:
        raise InputError("The noise is given as known and also has a prior. Leave one of the two out.")
    y = design.response if design.offset is None else design.response - design.offset
    (mean,), (sd,) = checked_moments(y[:, None], design.counts, [design.response_name])
    priors = CoefficientPriors.resolve(request, design, mean, sd)
    if isinstance(noise, np.ndarray) and (priors.scaled.any() or design.weights is not None):
        raise InputError(
            "A noise covariance describes each row by itself, so neither weights nor a prior scaled by "
            "sigma has a meaning beside it. Leave those out, or use --noise-sd."
        )
    if noise is None and not request.noise and sd == 0:
        raise InputError(
            f"{design.response_name} is constant, so sigma has no default prior. "
            "Check the response, or give --noise-sd or --prior 'sigma2=inverse_gamma(2, 1)'."
        )
    default = PriorSpec("sigma", "exponential", (float(sd),))
    return LinearRegression(design, priors, (request.noise or default) if noise is None else noise)


def _scalar(link: str, design: Design, prior: Any, noise: KnownNoise) -> GeneralisedLinear:
    priors = CoefficientPriors.resolve(PriorRequest.read(prior, has_noise=False), design)
    return GeneralisedLinear(design, link, priors)


def _softmax(design: Design, prior: Any, noise: KnownNoise) -> SoftmaxRegression:
    _check_classes(design, "softmax")
    return SoftmaxRegression(
        design, CoefficientPriors.resolve(PriorRequest.read(prior, has_noise=False), design)
    )


def _generative(design: Design, prior: Any, noise: KnownNoise) -> GenerativeClassifier:
    _check_classes(design, "generative")
    if prior:
        raise InputError(
            "The generative family has its own conjugate prior, and no coefficients. Leave --prior out."
        )
    return GenerativeClassifier.with_default_prior(design)


def _check_classes(design: Design, family: str) -> None:
    if design.offset is not None:
        raise InputError(
            f"The {family} family has no single predictor for an offset to shift. Leave --offset out."
        )
    check_size(family, design.kind, len(design.names), len(design.classes or ()))


def check_size(
    family: str | None, kind: ResponseKind, columns: int, classes: int, to_grade: bool = False
) -> None:
    """Refuse a model of too many parameters. This needs no design, so it can come before the matrix."""
    family = family or DEFAULT_FAMILY[kind]
    count = FAMILIES[family].dense_parameters
    if to_grade:
        check_gradable(columns if count is None else count(columns, classes))
    if count is not None and (parameters := count(columns, classes)) > MOST_DENSE_PARAMETERS:
        raise InputError(
            f"This {family} model has about {parameters:,} parameters, and the limit is "
            f"{MOST_DENSE_PARAMETERS:,}. Use fewer columns or classes."
        )


FAMILIES: dict[str, Family] = {
    "gaussian": Family("numeric", _gaussian),
    **{link: Family(likelihood.kind, partial(_scalar, link)) for link, likelihood in LIKELIHOODS.items()},
    "softmax": Family("classes", _softmax, lambda columns, classes: columns * (classes - 1)),
    "generative": Family(
        "classes", _generative, lambda columns, classes: columns * classes + columns * (columns - 1) // 2
    ),
}
DEFAULT_FAMILY: dict[ResponseKind, str] = {
    "numeric": "gaussian",
    "binary": "logistic",
    "count": "poisson",
    "classes": "softmax",
}
