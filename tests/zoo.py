"""Small models of every kind, and a grid integrator that shares no code with any method."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logsumexp

from bayeslin.core.fit import Settings
from bayeslin.methods.table import METHODS
from bayeslin.models.request import Request
from bayeslin.terms.likelihoods import LIKELIHOODS
from tests import own_likelihoods

SETTINGS = Settings(seed=1)


def frame(rows=60, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(3, 2, rows), rng.normal(0, 1, rows)
    eta, trials = 0.5 * (x - 3) - 0.4 * z, rng.integers(1, 5, rows)
    data = pd.DataFrame(
        {
            "x": x,
            "z": z,
            "t": 2 + eta + rng.normal(0, 0.7, rows),
            "b": rng.binomial(1, expit(eta)),
            "count": rng.poisson(np.exp(eta / 2)),
            "trials": trials,
            "hits": rng.binomial(trials, expit(eta)),
            "k": np.array(["low", "mid", "top"])[np.digitize(eta + rng.logistic(size=rows), [-0.7, 0.7])],
            "w": rng.integers(1, 4, rows),
            "o": rng.normal(0, 0.3, rows),
        }
    )
    return data.assign(
        amount=rng.gamma(5, 20 * np.exp(eta / 2)),
        share=rng.beta(12 * expit(eta / 2), 12 * expit(-eta / 2)),
        rating=np.digitize(eta + rng.logistic(size=rows), [-1.2, 0, 1.2]),
        **own_responses(eta + 1),
    )


def own_responses(eta):
    """For each family with parameters of its own, a response drawn at their default values."""
    rng = np.random.default_rng(1)
    return {
        response_of(likelihood): likelihood.draw(rng, eta, None)
        for likelihood in LIKELIHOODS.values()
        if likelihood.default_priors
    }


def response_of(likelihood):
    return (
        f"y_{likelihood.name.replace('-', '_')}" if likelihood.default_priors else RESPONSES[likelihood.kind]
    )


RESPONSES = {
    "binary": "b",
    "count": "count",
    "numeric": "t",
    "positive": "amount",
    "proportion": "share",
    "ordered": "rating",
}
_LAGS = np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
CASES = {
    "default": ("t ~ x + z", {}),
    "known-noise": ("t ~ x + z", {"noise_sd": 0.7, "prior": "normal(0, 3*sigma)"}),
    "known-covariance": ("t ~ x", {"noise_cov": 0.5 * 0.4**_LAGS, "prior": "normal(0.1, 3)"}),
    "conjugate": ("t ~ x + z", {"prior": ["normal(0.2, 3*sigma)", "sigma2=inverse_gamma(2.5, 1.3)"]}),
    "flat": ("t ~ x", {"prior": ["flat", "sigma=jeffreys"], "weights": "w", "offset": "o"}),
    "mixed": (
        "t ~ x + z",
        {"prior": ["normal(0, 0.3*sigma)", "z=normal(1, 0.4)", "sigma=half_student_t(3, 2)"]},
    ),
    "lasso": ("t ~ x + z", {"prior": ["laplace(0, 0.5*sigma)", "Intercept=flat", "sigma=flat"]}),
    "lasso-known-noise": ("t ~ 0 + x + z", {"prior": "laplace(0, 0.3)", "noise_sd": 1.0}),
    "student-prior": ("t ~ x + z", {"prior": ["student_t(3, 0, 1)", "sigma=half_normal(2)"]}),
    "cauchy": ("t ~ x", {"prior": ["cauchy(0, 2*sigma)", "sigma=half_cauchy(2)"]}),
    **{
        family: (f"{response_of(likelihood)} ~ x + z", {"family": family})
        for family, likelihood in LIKELIHOODS.items()
    },
    "binomial": (
        "hits ~ x",
        {"trials": "trials", "weights": "w", "offset": "o", "prior": "x=normal(1, 0.5)"},
    ),
    "correlated-prior": ("b ~ x", {"prior": ([-1.0, 0.3], [[2.0, -0.5], [-0.5, 0.4]])}),
    "logistic-lasso": ("b ~ x + z", {"prior": "laplace(0, 1)"}),
    "logistic-cauchy": ("b ~ x + z", {"prior": "cauchy(0, 2.5)", "standardize": True}),
    "softmax": ("k ~ x + z", {"weights": "w"}),
    "generative": ("k ~ x + z", {"family": "generative"}),
    "generative-one-input": ("b ~ x", {"family": "generative", "weights": "w"}),
}

# Not among CASES, because its family is registered only while `case` builds it.
OWN = own_likelihoods.Overdispersed()
SCALAR = {**LIKELIHOODS, OWN.name: OWN}

KINKED = {"lasso", "lasso-known-noise", "logistic-lasso"}
GENERATIVE = {"generative", "generative-one-input"}
CONJUGATE = {"default", "known-noise", "known-covariance", "conjugate", "flat", "mixed"} | GENERATIVE
MULTICLASS = {"softmax"} | GENERATIVE
UNKNOWN_NOISE = {"default", "conjugate", "flat", "mixed", "lasso", "student-prior", "cauchy"}
OWN_PARAMETERS = {
    name
    for name, likelihood in SCALAR.items()
    if likelihood.with_unknown(likelihood.default_priors).free.blocks
}
_NO_BOUND = {name for name, likelihood in SCALAR.items() if likelihood.bound_slope is None}
DECLINES = {
    "exact": {*CASES, OWN.name} - CONJUGATE,
    "laplace": KINKED,
    "skew-laplace": KINKED,
    "vb": MULTICLASS | _NO_BOUND | OWN_PARAMETERS,
    "ep": MULTICLASS,
    "skew-ep": MULTICLASS | UNKNOWN_NOISE | OWN_PARAMETERS,
    "mean-field": MULTICLASS | {name for name, likelihood in SCALAR.items() if likelihood.kind == "ordered"},
    "nested-laplace": KINKED | (set(CASES) - UNKNOWN_NOISE - OWN_PARAMETERS),
    "quadrature": {*CASES, OWN.name},
}
QUICK_METHODS = [name for name, method in METHODS.items() if not method.needs_pymc]


def taken_by(methods, names=(*CASES, OWN.name)):
    """The pairs of case and method in which the method does not decline."""
    return [(name, method) for method in methods for name in names if name not in DECLINES.get(method, ())]


def model_of(formula, data, **options):
    return Request.of(options).model(formula, data)


@cache
def case(name):
    if name == OWN.name:
        counts = np.random.default_rng(1).negative_binomial(2, 2 / (2 + np.exp(frame().x / 2)))
        with pytest.MonkeyPatch.context() as patch:
            own_likelihoods.register(patch)
            return model_of("y ~ x", frame().assign(y=counts), family=name)
    formula, options = CASES[name]
    return model_of(formula, frame(), **options)


@cache
def fit_of(name, method):
    return METHODS[method].fit(case(name), SETTINGS)


def near_posterior(target, size, seed=0):
    """Points where the density is not negligible."""
    from bayeslin.methods.best import as_gaussian, best_posterior

    return as_gaussian(best_posterior(target), target).draw(np.random.default_rng(seed), size)


def on_grid(target, points_per_axis=None, reach=8.0):
    """The log evidence, and each reported parameter's mean and sd, by the trapezoid rule."""
    size, draws = target.dimension, near_posterior(target, 2000)
    count = points_per_axis or {1: 4001, 2: 301, 3: 61, 4: 29}[size]
    axis, root = np.linspace(-reach, reach, count), np.linalg.cholesky(np.atleast_2d(np.cov(draws.T)))
    points = draws.mean(axis=0) + np.stack(np.meshgrid(*[axis] * size), axis=-1).reshape(-1, size) @ root.T
    logs, values = target.log_density(points), target.parameters.constrain(points)
    weights = np.exp(logs - logsumexp(logs))
    mean = weights @ values
    log_cell = size * np.log(axis[1] - axis[0]) + np.log(np.diag(root)).sum()
    return logsumexp(logs) + log_cell, mean, np.sqrt(weights @ (values - mean) ** 2)
