"""The priors that users can name, each in NumPy and in PyMC. A new one is a line in one of the two tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayeslin.core.term import Term
from bayeslin.numerics.arrays import Array
from bayeslin.terms.priors.laplace import Laplace
from bayeslin.terms.priors.normal import Normal
from bayeslin.terms.priors.student import StudentT


@dataclass(frozen=True)
class CoefficientFamily:
    """A location–scale family. `term` and `draw` take the (k,) degrees of freedom, which most ignore."""

    arguments: tuple[str, ...]
    term: Callable[[Array], Term] | None
    to_pymc: Callable[..., Any]
    """(pymc, a name, k, the arguments) → a variable of the model being built."""
    draw: Callable[[np.random.Generator, Array], Array] | None
    df: float = np.inf
    """The order of the first moment that does not exist, unless that is an argument."""


COEFFICIENT_PRIORS = {
    "normal": CoefficientFamily(
        ("m", "sd"),
        lambda df: Normal(),
        lambda pm, name, k, m, sd: pm.Normal(name, m, sd, shape=k),
        lambda rng, df: rng.standard_normal(len(df)),
    ),
    "laplace": CoefficientFamily(
        ("m", "b"),
        lambda df: Laplace(),
        lambda pm, name, k, m, b: pm.Laplace(name, m, b, shape=k),
        lambda rng, df: rng.laplace(size=len(df)),
    ),
    "student_t": CoefficientFamily(
        ("df", "m", "s"),
        StudentT,
        lambda pm, name, k, df, m, s: pm.StudentT(name, nu=df, mu=m, sigma=s, shape=k),
        lambda rng, df: rng.standard_t(df),
    ),
    "cauchy": CoefficientFamily(
        ("m", "s"),
        StudentT,
        lambda pm, name, k, m, s: pm.StudentT(name, nu=1.0, mu=m, sigma=s, shape=k),
        lambda rng, df: rng.standard_t(df),
        df=1.0,
    ),
    "flat": CoefficientFamily((), None, lambda pm, name, k: pm.Flat(name, shape=k), None, df=0.0),
}


@dataclass(frozen=True)
class PositiveFamily:
    """A prior on a positive σ, written as the density of s = log σ. Functions take the arguments last."""

    arguments: tuple[str, ...]
    log_and_slope: Callable[..., tuple[Array, Array]]
    """s → log p(s), Jacobian included, and its derivative."""
    to_pymc: Callable[..., Any]
    """(pymc, a name) → σ, in the model being built."""
    draw: Callable[..., float] | None
    """rng → σ. None if the prior is improper."""
    upper: Callable[..., float] = lambda *arguments: np.inf
    """p(s) falls as exp(−upper · s) for large s."""
    lower: Callable[..., float] = lambda *arguments: 1.0
    """p(s) falls as exp(lower · s) for very negative s."""
    suffix: str = ""
    """"2", if it is written for the square, as in sigma2."""
    inverse_gamma: Callable[..., tuple[float, float] | None] = lambda *arguments: None
    """The (shape, rate) that make it an inverse gamma in σ², or the limit of one."""


def _folded(term: Term, s: Array, scale: float) -> tuple[Array, Array]:
    """σ = scale × |a|, for a with the symmetric density `term`."""
    a = np.exp(s) / scale
    value, first, _ = term.derivatives(a)
    return value + np.log(2 / scale) + s, 1 + first * a


def _inverse_gamma(s: Array, shape: float, rate: float) -> tuple[Array, Array]:
    exponent = rate * np.exp(-2 * s)
    constant = np.log(2) + shape * np.log(rate) - gammaln(shape)
    return constant - 2 * shape * s - exponent, 2 * (exponent - shape)


def _gamma(s: Array, shape: float, rate: float) -> tuple[Array, Array]:
    exponent = rate * np.exp(s)
    return shape * (np.log(rate) + s) - gammaln(shape) - exponent, shape - exponent


def _jeffreys_in_pymc(pm: Any, name: str) -> Any:
    sigma = pm.HalfFlat(name)
    pm.Potential(f"jeffreys_{name}", -pm.math.log(sigma))
    return sigma


POSITIVE_PRIORS = {
    "exponential": PositiveFamily(
        ("mean",),
        lambda s, mean: _folded(Laplace(), s, mean),
        lambda pm, name, mean: pm.Exponential(name, scale=mean),
        lambda rng, mean: rng.exponential(mean),
    ),
    "half_normal": PositiveFamily(
        ("s",),
        lambda s, scale: _folded(Normal(), s, scale),
        lambda pm, name, scale: pm.HalfNormal(name, scale),
        lambda rng, scale: abs(rng.normal(0, scale)),
    ),
    "half_cauchy": PositiveFamily(
        ("s",),
        lambda s, scale: _folded(StudentT(np.array(1.0)), s, scale),
        lambda pm, name, scale: pm.HalfCauchy(name, scale),
        lambda rng, scale: scale * abs(rng.standard_cauchy()),
        upper=lambda scale: 1.0,
    ),
    "half_student_t": PositiveFamily(
        ("df", "s"),
        lambda s, df, scale: _folded(StudentT(np.array(df)), s, scale),
        lambda pm, name, df, scale: pm.HalfStudentT(name, nu=df, sigma=scale),
        lambda rng, df, scale: scale * abs(rng.standard_t(df)),
        upper=lambda df, scale: df,
    ),
    "gamma": PositiveFamily(
        ("shape", "rate"),
        _gamma,
        lambda pm, name, shape, rate: pm.Gamma(name, alpha=shape, beta=rate),
        lambda rng, shape, rate: max(rng.gamma(shape), 1e-300) / rate,
        lower=lambda shape, rate: shape,
    ),
    "flat": PositiveFamily(
        (),
        lambda s: (s, np.ones_like(s)),
        lambda pm, name: pm.HalfFlat(name),
        None,
        upper=lambda: -1.0,
        inverse_gamma=lambda: (-0.5, 0.0),
    ),
    "jeffreys": PositiveFamily(
        (),
        lambda s: (np.zeros_like(s), np.zeros_like(s)),
        _jeffreys_in_pymc,
        None,
        upper=lambda: 0.0,
        lower=lambda: 0.0,
        inverse_gamma=lambda: (0.0, 0.0),
    ),
    "inverse_gamma": PositiveFamily(
        ("shape", "scale"),
        _inverse_gamma,
        lambda pm, name, shape, rate: pm.math.sqrt(pm.InverseGamma(f"{name}2", alpha=shape, beta=rate)),
        lambda rng, shape, rate: float(np.sqrt(rate / max(rng.gamma(shape), 1e-300))),
        upper=lambda shape, rate: 2 * shape,
        lower=lambda shape, rate: np.inf,
        suffix="2",
        inverse_gamma=lambda shape, rate: (shape, rate),
    ),
}
