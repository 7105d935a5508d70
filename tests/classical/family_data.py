"""A response of each family, with and without group effects. The legacy generator's stream never changes."""

import numpy as np
import pandas as pd
from scipy.special import expit


def family_frame():
    """20 groups g of 8 rows, crossed with 7 groups c."""
    rng = np.random.RandomState(11)
    g = np.repeat(np.arange(20), 8)
    c = rng.randint(7, size=len(g))
    x, z = rng.standard_normal((2, len(g)))
    o = rng.uniform(-0.5, 0.5, len(g))
    eta = 0.4 + 0.6 * x + 0.7 * rng.standard_normal(20)[g] + 0.4 * rng.standard_normal(7)[c] + o
    columns = {"g": g, "c": c, "x": x, "z": z, "o": o, "w": rng.randint(1, 4, len(g))}
    columns["count"] = rng.poisson(np.exp(eta + 1) * rng.gamma(2, 0.5, len(g)))
    columns["heavy"] = eta + 0.5 * rng.standard_t(3, len(g))
    columns["amount"] = rng.gamma(4, np.exp(eta) / 4)
    columns["share"] = rng.beta(12 * expit(eta), 12 * expit(-eta))
    columns["rating"] = np.digitize(eta + rng.logistic(size=len(g)), [-1, 0.3, 1.8]) + 1
    columns["tight"] = rng.binomial(12, expit(0.4 * eta))
    columns["light"] = eta + rng.uniform(-2, 2, len(g))
    return pd.DataFrame(columns)
