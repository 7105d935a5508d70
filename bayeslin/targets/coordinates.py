"""Coordinates u in which the coefficients' prior is independent: w = T u, with det T = 1."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Coordinates:
    """u is w, except as the fields say."""

    size: int
    intercept: int | None = None
    centre: Array | None = None
    """The intercept's u is the predictor at this row of the design (whose own entry here is 0)."""
    mixing: Array | None = None
    """Or T itself, unit lower triangular, for a prior with correlations."""

    def coefficients(self, u: Array) -> Array:
        """T u, along the last axis."""
        if self.mixing is not None:
            return u @ self.mixing.T
        if self.centre is None:
            return u
        w = u.copy()
        w[..., self.intercept] -= u @ self.centre
        return w

    def rows(self, matrix: Array) -> Array:
        """Φ T, for rows along the last axis. It also takes a gradient in w to one in u."""
        if self.mixing is not None:
            return matrix @ self.mixing
        return matrix if self.centre is None else matrix - matrix[..., self.intercept, None] * self.centre

    def design_rows(self, matrix: Array) -> Array:
        """The same for rows of the design, whose intercept is one: quicker."""
        return self.rows(matrix) if self.centre is None else matrix - self.centre

    @cached_property
    def matrix(self) -> Any:
        """T, sparse."""
        from scipy import sparse

        if self.mixing is not None:
            return sparse.csr_array(self.mixing)
        identity = sparse.eye_array(self.size, format="csr")
        if self.centre is None:
            return identity
        places = np.full(self.size, self.intercept), np.arange(self.size)
        return identity - sparse.csr_array((self.centre, places), shape=identity.shape)
