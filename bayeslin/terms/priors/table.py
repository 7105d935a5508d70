"""The priors that users can name. A new one is a line in one of the two tables."""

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

Derivatives = tuple[Array, Array, Array]


@dataclass(frozen=True)
class CoefficientPrior:
    """A location–scale family. Each function takes the (k,) degrees of freedom, which most ignore."""

    arguments: tuple[str, ...]
    term: Callable[[Array], Term] | None
    stock: Callable[..., Any]
    """(pymc, df, location, scale, k) → the unnamed PyMC distribution."""
    draw: Callable[[np.random.Generator, Array], Array] | None
    df: float = np.inf
    """The order of the first moment that does not exist, unless that is an argument."""


def _student(arguments: tuple[str, ...], df: float) -> CoefficientPrior:
    return CoefficientPrior(
        arguments,
        StudentT,
        lambda pm, df, m, s, k: pm.StudentT.dist(nu=df, mu=m, sigma=s, shape=k),
        lambda rng, df: rng.standard_t(df),
        df,
    )


COEFFICIENT_PRIORS = {
    "normal": CoefficientPrior(
        ("m", "sd"),
        lambda df: Normal(),
        lambda pm, df, m, s, k: pm.Normal.dist(m, s, shape=k),
        lambda rng, df: rng.standard_normal(len(df)),
    ),
    "laplace": CoefficientPrior(
        ("m", "b"),
        lambda df: Laplace(),
        lambda pm, df, m, s, k: pm.Laplace.dist(m, s, shape=k),
        lambda rng, df: rng.laplace(size=len(df)),
    ),
    "student_t": _student(("df", "m", "s"), np.nan),
    "cauchy": _student(("m", "s"), 1.0),
    "flat": CoefficientPrior((), None, lambda pm, df, m, s, k: pm.Flat.dist(shape=k), None, 0.0),
}


@dataclass(frozen=True)
class NoisePrior:
    """A prior on σ, written as the density of s = log σ. Functions take the arguments last."""

    arguments: tuple[str, ...]
    derivatives: Callable[..., Derivatives]
    """s → log p(s), Jacobian included, and its first two derivatives."""
    stock: Callable[..., Any]
    """pymc → σ, as a variable of the model being built."""
    draw: Callable[..., float] | None
    """rng → σ. None if the prior is improper."""
    upper: Callable[..., float] = lambda *arguments: np.inf
    """p(s) falls as exp(−upper · s) for large s."""
    lower: float = 1.0
    """p(s) falls as exp(lower · s) for very negative s."""
    variable: str = "sigma"
    conjugate: Callable[..., tuple[float, float]] | None = None
    """The (shape, rate) that make it an inverse gamma in σ², or the limit of one."""


def _folded(term: Term, s: Array, scale: float) -> Derivatives:
    """σ = scale × |a|, for a with the symmetric density `term`."""
    a = np.exp(s) / scale
    value, first, second = term.derivatives(a)
    return value + np.log(2 / scale) + s, 1 + first * a, first * a + second * a**2


def _inverse_gamma(s: Array, shape: float, rate: float) -> Derivatives:
    pull = rate * np.exp(-2 * s)
    constant = np.log(2) + shape * np.log(rate) - gammaln(shape)
    return constant - 2 * shape * s - pull, 2 * (pull - shape), -4 * pull


def _stock_jeffreys(pm: Any) -> Any:
    sigma = pm.HalfFlat("sigma")
    pm.Potential("jeffreys", -pm.math.log(sigma))
    return sigma


NOISE_PRIORS = {
    "exponential": NoisePrior(
        ("mean",),
        lambda s, mean: _folded(Laplace(), s, mean),
        lambda pm, mean: pm.Exponential("sigma", scale=np.float64(mean)),
        lambda rng, mean: rng.exponential(mean),
    ),
    "half_normal": NoisePrior(
        ("s",),
        lambda s, scale: _folded(Normal(), s, scale),
        lambda pm, scale: pm.HalfNormal("sigma", scale),
        lambda rng, scale: abs(rng.normal(0, scale)),
    ),
    "half_cauchy": NoisePrior(
        ("s",),
        lambda s, scale: _folded(StudentT(np.array(1.0)), s, scale),
        lambda pm, scale: pm.HalfCauchy("sigma", scale),
        lambda rng, scale: scale * abs(rng.standard_cauchy()),
        upper=lambda scale: 1.0,
    ),
    "half_student_t": NoisePrior(
        ("df", "s"),
        lambda s, df, scale: _folded(StudentT(np.array(df)), s, scale),
        lambda pm, df, scale: pm.HalfStudentT("sigma", nu=df, sigma=scale),
        lambda rng, df, scale: scale * abs(rng.standard_t(df)),
        upper=lambda df, scale: df,
    ),
    "flat": NoisePrior(
        (),
        lambda s: (s, np.ones_like(s), np.zeros_like(s)),
        lambda pm: pm.HalfFlat("sigma"),
        None,
        upper=lambda: -1.0,
        conjugate=lambda: (-0.5, 0.0),
    ),
    "jeffreys": NoisePrior(
        (),
        lambda s: (np.zeros_like(s),) * 3,
        _stock_jeffreys,
        None,
        upper=lambda: 0.0,
        lower=0.0,
        conjugate=lambda: (0.0, 0.0),
    ),
    "inverse_gamma": NoisePrior(
        ("shape", "scale"),
        _inverse_gamma,
        lambda pm, shape, rate: pm.math.sqrt(pm.InverseGamma("sigma2", alpha=shape, beta=rate)),
        lambda rng, shape, rate: float(np.sqrt(rate / max(rng.gamma(shape), 1e-300))),
        upper=lambda shape, rate: 2 * shape,
        lower=np.inf,
        variable="sigma2",
        conjugate=lambda shape, rate: (shape, rate),
    ),
}
