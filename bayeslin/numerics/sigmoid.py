"""The logarithms of the sigmoid and the softmax. SciPy's are slower, or cannot be traced by `kernels`."""

from functools import singledispatch

import numpy as np

from bayeslin.numerics.arrays import Array


@singledispatch
def log_sigmoid(x: Array) -> Array:
    """log σ(x) = min(x, 0) − log(1 + exp(−|x|)), which cannot overflow."""
    small = np.copysign(x, -1.0)
    np.log1p(np.exp(small, out=small), out=small)
    return np.subtract(np.minimum(x, 0), small, out=small)


def log_normalised(scores: Array) -> Array:
    """The logarithm of the softmax along the second axis."""
    scores = scores - scores.max(axis=1, keepdims=True)
    return scores - np.log(np.exp(scores).sum(axis=1, keepdims=True))
