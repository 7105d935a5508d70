"""The records of a saved fit in format version 1.

The tags and the stored names are the format, and never change. Each is tied to today's classes here
and nowhere else, so that any class or field can be renamed.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.classical.margin.kernels import KernelMarginRule, PolynomialMarginRule
from bayeslin.classical.rules import DiscriminantRule, GaussianClassesRule, LinkRule, RegressionRule
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.generative import GenerativeForecast
from bayeslin.models.softmax import SoftmaxForecast
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import DenseRoot, LowRankRoot
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, Nearest, NormalInverseGamma
from bayeslin.posteriors.normal_wishart import ClassCoordinates, NormalWishart
from bayeslin.posteriors.spectral import Spectral
from bayeslin.posteriors.tabulated import Tabulated
from bayeslin.targets.coordinates import Coordinates
from bayeslin.terms.likelihoods import LIKELIHOODS
from bayeslin.terms.likelihoods.gaussian import GaussianNoise

LINK_FAMILIES = ("logistic", "probit", "cloglog", "poisson")


@dataclass(frozen=True)
class Record:
    kind: type
    read: Callable[..., Any]
    """The stored fields, by name → the object."""
    write: Callable[[Any], dict[str, Any] | None]
    """The object → the stored fields; or None, if this record cannot hold it."""


def plain(kind: type, names: str, **renamed: str) -> Record:
    """A record of a dataclass. `names` are stored as they are; `renamed` gives stored=attribute."""
    attributes = {name: name for name in names.split()} | renamed
    return Record(
        kind,
        lambda **fields: kind(**{attribute: fields[stored] for stored, attribute in attributes.items()}),
        lambda value: {stored: getattr(value, attribute) for stored, attribute in attributes.items()},
    )


def _read_gaussian(posterior: Any, coordinates: Any, noise_sd: float | None, tail: float) -> LinearForecast:
    noise = GaussianNoise().with_unknown(["sigma"]) if noise_sd is None else GaussianNoise(sigma=noise_sd)
    return LinearForecast(posterior, coordinates, noise, tail)


def _write_gaussian(rule: Any) -> dict[str, Any] | None:
    if not rule.likelihood.conjugate:
        return None
    known = None if rule.likelihood.free.blocks else rule.likelihood.sigma
    return {
        "posterior": rule.posterior,
        "coordinates": rule.coordinates,
        "noise_sd": known,
        "tail": rule.tail,
    }


def _read_link(posterior: Any, coordinates: Any, family: str) -> LinearForecast:
    return LinearForecast(posterior, coordinates, LIKELIHOODS[family])


def _write_link(rule: LinearForecast) -> dict[str, Any] | None:
    if rule.likelihood.name not in LINK_FAMILIES:
        return None
    return {"posterior": rule.posterior, "coordinates": rule.coordinates, "family": rule.likelihood.name}


def _read_stepwise(log_noise: Array, gaussians: Any) -> Nearest:
    return Nearest(log_noise[:, None], gaussians)


def _write_stepwise(value: Nearest) -> dict[str, Any] | None:
    if value.points.shape[1] > 1:
        return None
    return {"log_noise": np.ravel(value.points), "gaussians": value.gaussians}


RECORDS = {
    "regression": plain(RegressionRule, "coefficients covariance_root noise_sd degrees_of_freedom"),
    "link": plain(LinkRule, "family coefficients covariance_root"),
    "discriminant": plain(DiscriminantRule, "coefficients"),
    "gaussian-classes": plain(GaussianClassesRule, "inputs priors means covariance_triangle"),
    "polynomial-margin": plain(PolynomialMarginRule, "inputs factors weights bias"),
    "kernel-margin": plain(KernelMarginRule, "inputs kernel degree gamma support_vectors signed_dual bias"),
    "gaussian-forecast": Record(LinearForecast, _read_gaussian, _write_gaussian),
    "link-forecast": Record(LinearForecast, _read_link, _write_link),
    "softmax-forecast": plain(SoftmaxForecast, "posterior coordinates"),
    "generative-forecast": plain(GenerativeForecast, "posterior coordinates columns"),
    "coordinates": plain(Coordinates, "size intercept centre mixing"),
    "class-coordinates": plain(ClassCoordinates, "classes centre spread"),
    "gaussian": plain(Gaussian, "mean", scale="root"),
    "draws": plain(Draws, "points weights chains"),
    "noise-mixture": plain(Mixture, "conditional", noise="marginal"),
    "normal-inverse-gamma": plain(NormalInverseGamma, "conditional shape rate", noise="marginal"),
    "normal-wishart": plain(NormalWishart, "coordinates counts means strengths df scatter"),
    "noise-density": plain(Tabulated, "nodes weights logs tail"),
    "spectral": plain(Spectral, "gaussian log_noise directions fixed scaled rest_scaled", pull="gradient"),
    "stepwise": Record(Nearest, _read_stepwise, _write_stepwise),
    "dense-scale": plain(DenseRoot, "matrix"),
    "low-rank-scale": plain(LowRankRoot, "diagonal span stretch"),
}
