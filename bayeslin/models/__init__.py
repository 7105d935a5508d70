"""Models, each written in NumPy and in PyMC. A new family is one file and one line in `FAMILIES`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.core.fit import check_gradable
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.models.generative import GenerativeClassifier
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.linear import KnownNoise, linear_regression
from bayeslin.models.model import DataModel
from bayeslin.models.ordinal import ordinal_regression
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.softmax import SoftmaxRegression
from bayeslin.terms.likelihoods import LIKELIHOODS, Likelihood

MOST_DENSE_PARAMETERS = 3000


@dataclass(frozen=True)
class Family:
    kind: ResponseKind
    build: Callable[[Design, Any, KnownNoise], DataModel]
    """(design, the user's priors, known noise) → the model."""
    takes_known_noise: bool = False
    generative: bool = False
    """Whether it models the inputs too."""
    dense_parameters: Callable[[int, int], int] | None = None
    """(columns, classes) → how many parameters it has, if that is limited."""


def family_of(likelihood: Likelihood) -> Family:
    if likelihood.kind == "ordered":
        return Family(likelihood.kind, lambda design, prior, _: ordinal_regression(design, prior))
    return Family(
        likelihood.kind, lambda design, prior, _: GeneralisedLinear.build(likelihood, design, prior)
    )


def _softmax(design: Design, prior: Any, noise: KnownNoise) -> SoftmaxRegression:
    _check_classes(design, "softmax")
    return SoftmaxRegression(design, PriorRequest.read(prior, design))


def _generative(design: Design, prior: Any, noise: KnownNoise) -> GenerativeClassifier:
    _check_classes(design, "generative")
    if prior:
        raise InputError(
            "The generative family has its own conjugate prior, and no coefficients. Leave --prior out."
        )
    return GenerativeClassifier(design, design)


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
    "gaussian": Family("numeric", linear_regression, takes_known_noise=True),
    **{name: family_of(likelihood) for name, likelihood in LIKELIHOODS.items()},
    "softmax": Family("classes", _softmax, dense_parameters=lambda columns, classes: columns * (classes - 1)),
    "generative": Family(
        "classes",
        _generative,
        generative=True,
        dense_parameters=lambda columns, classes: columns * classes + columns * (columns - 1) // 2,
    ),
}
DEFAULT_FAMILY: dict[ResponseKind, str] = {
    "numeric": "gaussian",
    "binary": "logistic",
    "count": "poisson",
    "classes": "softmax",
    "positive": "gamma",
    "proportion": "beta",
    "ordered": "ordinal",
}
