"""The NumPy writing of the priors of a likelihood's own parameters, such as sigma."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.models.priors.coefficients import response_moments
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec, parse_prior
from bayeslin.numerics.arrays import Array
from bayeslin.terms.priors.table import POSITIVE_PRIORS, PositiveFamily


@dataclass(frozen=True)
class PositivePrior:
    """The prior of one positive parameter, as a density of its logarithm."""

    spec: PriorSpec

    @property
    def family(self) -> PositiveFamily:
        return POSITIVE_PRIORS[self.spec.kind]

    @property
    def proper(self) -> bool:
        return self.family.draw is not None

    @property
    def tail(self) -> float:
        return self.family.upper(*self.spec.arguments)

    @property
    def lower(self) -> float:
        """Towards zero, the density of the parameter's logarithm falls as this power of the parameter."""
        return self.family.lower(*self.spec.arguments)

    @property
    def inverse_gamma(self) -> tuple[float, float] | None:
        return self.family.inverse_gamma(*self.spec.arguments)

    @property
    def text(self) -> dict[str, str]:
        return {f"{self.spec.parameter}{self.family.suffix}": str(self.spec)}

    def log(self, points: Array) -> Array:
        return self.family.log_and_slope(points[..., 0], *self.spec.arguments)[0]

    def gradient(self, points: Array) -> Array:
        return self.family.log_and_slope(points, *self.spec.arguments)[1]

    def draw(self, rng: np.random.Generator) -> Array:
        if self.family.draw is None:
            raise InputError(
                f"Nothing can be drawn from {self.spec.parameter}={self.spec}. Give a proper prior."
            )
        return np.log([self.family.draw(rng, *self.spec.arguments)])


def own_priors(request: PriorRequest, defaults: dict[str, str]) -> dict[str, PositivePrior]:
    """By default sigma is exponential, with the response's sd as its mean."""
    priors = {}
    for name, spec in request.own.items():
        if spec is None and name == "sigma":
            spread = response_moments(request.design)[1]
            if spread == 0:
                raise InputError(
                    f"{request.design.response_name} is constant, so sigma has no default prior. "
                    "Check the response, or give a prior such as --prior 'sigma2=inverse_gamma(2, 1)'."
                )
            spec = PriorSpec(name, "exponential", (spread,))
        priors[name] = PositivePrior(spec or parse_prior(f"{name}={defaults[name]}", [name]))
    return priors
