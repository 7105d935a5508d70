"""For writing log densities by Stirling's formula and a deviance, where large log Γ's would cancel."""

from functools import singledispatch

import numpy as np
from scipy.special import gammaln

from bayeslin.numerics.arrays import Array

_SERIES_FROM = 20.0
"""From here the series below is right to 2e-15."""


@singledispatch
def stirling_remainder(x: Array) -> Array:
    """log Γ(x) − (x − ½) log x + x − ½ log 2π, for x > 0."""
    x = np.asarray(x, float)
    inverse = 1 / np.maximum(x, _SERIES_FROM)
    square = inverse**2
    result = np.asarray(inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680))))
    is_small = x < _SERIES_FROM
    small = x[is_small]
    result[is_small] = gammaln(small) - (small - 0.5) * np.log(small) + small - np.log(2 * np.pi) / 2
    return result


def safe_log1p(x: Array) -> Array:
    """log(1 + x), finite where x has rounded to −1. In a deviance, the other term then outweighs it."""
    return np.log1p(np.maximum(x, np.nextafter(-1, 0)))
