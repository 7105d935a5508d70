"""Grouped data for the comparisons with lme4. The legacy generator's stream never changes."""

import numpy as np
import pandas as pd
from scipy.special import expit


def grouped_frame():
    """24 groups g of 6 rows, nested in 6 groups a, and crossed with 9 groups c."""
    rng = np.random.RandomState(4)
    g = np.repeat(np.arange(24), 6)
    c = rng.randint(9, size=len(g))
    x, z, noise, other = rng.standard_normal((4, len(g)))
    own = rng.standard_normal((3, 24))[:, g]
    eta = 0.3 + 0.6 * x + 0.8 * own[0] + (0.5 * own[1] + 0.3 * own[0]) * x
    eta += 0.7 * rng.standard_normal(6)[g // 4] + 0.4 * rng.standard_normal(9)[c]
    n = rng.randint(1, 9, len(g))
    o = rng.uniform(-0.5, 0.5, len(g))
    columns = {"g": g, "a": g // 4, "c": c, "x": x, "z": z, "o": o, "n": n}
    columns["y"] = eta + 0.6 * own[2] * z + 0.7 * other
    columns["noise"] = noise - 0.8 * pd.Series(noise).groupby(c).transform("mean")
    columns["tied"] = own[0] * (1 - 0.4 * x) + other
    columns["b"] = rng.binomial(1, expit(eta))
    columns["k"] = rng.binomial(n, expit(eta))
    columns["count"] = rng.poisson(np.exp(0.6 * eta + o))
    return pd.DataFrame(columns)
