"""Proposals down the neck of a heavy-tailed likelihood's funnel.

As nu falls the noise sheds its outliers, and sigma and the coefficients close in on the rows that are left.
That neck holds little mass, but it is so narrow that one proposal would give it huge weights.
"""

from collections.abc import Iterator

import numpy as np

from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian

_LONGEST_STEP = 0.6
_MOST_STEPS = 8
_NEGLIGIBLE = 12.0
"""A fall in the log of a slice's mass."""


def down_the_neck(target: Target, mode: Gaussian) -> Iterator[Gaussian]:
    """The Gaussian at the best point of each slice, as the last coordinate is lowered step by step."""
    step = min(_LONGEST_STEP, 1.5 * np.sqrt(mode.cov[-1, -1]))
    rest, level = mode.mean[:-1], mode.mean[-1]
    top = target.log_density(mode.mean[None])[0] + mode.log_volume

    def expand(point: Array) -> Expansion:
        whole = target.expand(np.append(point, level))
        return Expansion(
            whole.value, whole.gradient[:-1], lambda: DenseCurvature(whole.curvature().matrix[:-1, :-1])
        )

    for _ in range(_MOST_STEPS):
        level -= step
        peak = maximise(expand, rest, tolerance=1e-2, iterations=15)
        if not peak.converged or peak.root is None:
            return
        root = np.diag(np.full(target.dimension, step / 1.5))
        root[:-1, :-1] = peak.root.apply(np.eye(len(rest))).T
        root[:-1, -1] = (rest - peak.point) / 1.5
        part = Gaussian(np.append(peak.point, level), DenseRoot(root))
        if peak.value + part.log_volume < top - _NEGLIGIBLE:
            return
        rest = peak.point
        yield part
