"""Small grouped models of every shape."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

from bayeslin.grading.trust import summarise
from bayeslin.methods.table import METHODS
from bayeslin.terms.likelihoods import LIKELIHOODS
from tests.zoo import OWN_PARAMETERS, SETTINGS, model_of, own_responses, response_of


def frame(rows=96, seed=0):
    rng = np.random.default_rng(seed)
    g, h = rng.permutation(rows) % 12, rng.integers(0, 6, rows)
    x, z = rng.normal(1, 2, rows), rng.normal(size=rows)
    eta = 0.3 * x + rng.normal(0, 1.2, 12)[g] + rng.normal(0, 0.5, 6)[h] + rng.normal(0, 0.3, 12)[g] * z
    trials = rng.integers(1, 5, rows)
    columns = {
        "g": g,
        "h": h,
        "top": g // 2,
        "x": x,
        "z": z,
        "trials": trials,
        "se": rng.uniform(0.5, 1, rows),
    }
    columns |= {"t": 5 + eta + rng.normal(0, 0.7, rows), "b": rng.binomial(1, expit(eta))}
    columns |= {"hits": rng.binomial(trials, expit(eta)), "count": rng.poisson(np.exp(eta / 2))}
    columns |= {"w": rng.integers(1, 3, rows), "o": rng.normal(0, 0.3, rows)}
    columns |= {"rating": np.digitize(eta + rng.logistic(size=rows), [-1, 0.3, 1.5])}
    return pd.DataFrame(columns | own_responses(eta))


CASES = {
    "slopes": (
        "t ~ x + (1 + x + z | g)",
        {"prior": ["cor(*)=lkj(2)", "x=normal(0, 2*sigma)"], "weights": "w"},
    ),
    "known-noise": ("t ~ x + (1 + z || g) + (1 | h)", {"noise_sd": "se", "prior": "sd(*)=half_normal(2)"}),
    "one-noise": ("t ~ x + (1 | g)", {"noise_sd": 0.7, "prior": ["normal(0, 9*sigma)", "sd(*)=flat"]}),
    "nested": ("hits ~ x + (1 | top) + (1 | g)", {"trials": "trials", "offset": "o", "family": "probit"}),
    "crossed": ("b ~ x + (1 | g) + (z | h)", {"prior": "sd(z | h)=exponential(1)"}),
    "poisson": ("count ~ 0 + x + (z | g)", {"family": "poisson", "prior": "student_t(5, 0, 2)"}),
    "cloglog": ("b ~ x + (1 | g)", {"family": "cloglog", "standardize": True}),
    **{
        name: (f"{response_of(likelihood)} ~ x + (1 | g)", {"family": name, "weights": "w", "offset": "o"})
        for name, likelihood in LIKELIHOODS.items()
        if name in OWN_PARAMETERS
    },
}


@cache
def case(name):
    formula, options = CASES[name]
    return model_of(formula, frame(), **options)


def fitted(model, method, ess=SETTINGS.ess):
    fit = METHODS[method].fit(model, replace(SETTINGS, ess=ess))
    return fit, summarise(fit, model, SETTINGS)
