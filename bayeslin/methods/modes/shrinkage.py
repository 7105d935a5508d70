"""Which coefficients a heavy-tailed prior may either shrink or let go, and the posterior in each case.

A Student-t is a mixture of normals of every width. With one width chosen for each coefficient, the
posterior is that under a normal prior, and is easy to climb.
"""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.target import Target
from bayeslin.methods.modes.peaks import Mode, mode_at
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature, NotPositiveDefinite
from bayeslin.numerics.newton import maximise

_FLAT = 1e30
"""A width at which a prior has no say."""
_SHRUNK = 0.5
_RELEASED = 300.0
"""A released prior is this many times wider than both its own scale and the likelihood."""
_CONTESTED = 0.1
"""The ratio of the prior's upward curvature to the data's downward one. A second mode needs 1."""


@dataclass(frozen=True, eq=False)
class Contest:
    """The axes on which the data are too weak to rule out a second mode. Widths are in prior scales."""

    axes: Array
    df: Array
    wide: Array
    """(dimension,): the widths that release every heavy-tailed prior, and leave the others be."""

    def widths(self, released: Array) -> Array:
        widths = self.wide.copy()
        widths[self.axes[~released]] = _SHRUNK
        return widths

    def released(self, target: Target, point: Array) -> Array:
        """Whether each coefficient is out where its prior's log density curves upwards: z² > df."""
        return widths_at(target, point)[self.axes] ** 2 > 2 * self.df / (self.df + 1)


def find_contest(target: Target) -> Contest | None:
    """The data's curvature is measured with everything shrunk and with nothing: it depends on the fit."""
    wide = np.ones(target.dimension)
    ratios = []
    for start in target.starts():
        priors = target.heavy_priors(start)
        assert priors is not None
        flat = np.ones(target.dimension)
        flat[priors.axes] = _FLAT
        matrix = target.softened(flat).expand(start).curvature().convexified().matrix
        # The most that a Student-t's log density curves upwards.
        upwards = (priors.df + 1) / (8 * priors.df * priors.scale**2)
        matrix[priors.axes, priors.axes] += upwards * 1e-12
        spread = matrix[priors.axes, priors.axes] ** -0.5 / priors.scale
        wide[priors.axes] = np.fmax(wide[priors.axes], _RELEASED * np.maximum(spread, 1))
        try:
            root = DenseCurvature(matrix).inverse_root()
            ratios.append(upwards * root.variances(np.eye(target.dimension)[priors.axes]))
        except NotPositiveDefinite:
            ratios.append(np.full(len(priors.axes), np.inf))
    assert priors is not None
    chosen = np.flatnonzero(np.max(ratios, axis=0) > _CONTESTED)
    return Contest(priors.axes[chosen], priors.df[chosen], wide) if len(chosen) else None


def widths_at(target: Target, point: Array) -> Array:
    """Those of the normal priors whose slope at this point is that of the heavy-tailed ones."""
    priors = target.heavy_priors(point)
    assert priors is not None
    widths = np.ones(target.dimension)
    z = (point[priors.axes] - priors.location) / priors.scale
    widths[priors.axes] = np.sqrt((priors.df + z**2) / (priors.df + 1))
    return widths


def softened_modes(target: Target, widths: Array, start: Array | None = None) -> list[Mode]:
    """The modes under normal priors of these widths. There is one, unless sigma has two or none."""
    softened = target.softened(widths)
    found: list[Mode] = []
    for point in softened.starts() if start is None else [start]:
        peak = maximise(softened.expand, point, 1e-3, iterations=30)
        if peak.converged and peak.root is not None and np.isfinite(peak.value):
            found.append(mode_at(peak, None))
    return found
