"""The log likelihood of a model with no group effects, and the searches for its maxima."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bayeslin.classical.joint.limits import ROUGHLY, Summit, ascend
from bayeslin.core.progress import metered
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, Maximum, maximise
from bayeslin.terms.likelihoods import Likelihood

_TOLERANCE = 1e-10
_STEP = 0.01
"""For differences in h, which has no units."""
_LONGEST_MOVE = 2.0
"""Of h in one step. A longer one could land where the likelihood is too level to climb back from."""
_DEEPEST = 30.0
"""How far below its start h may go. Further down, the residuals that it measures are rounding."""
_SUBSETS = 300
_SUBSETS_CLIMBED = 4
_ROWS_RANKED = 2000
_NARROWER = 1.5


@dataclass(frozen=True, eq=False)
class Surface:
    """A point is (v, h), with η = `rows` v + offset. The columns are orthonormal, so units do no harm."""

    likelihood: Likelihood
    """It observes y."""
    rows: Array
    offset: Array
    counts: Array

    @property
    def size(self) -> int:
        return self.rows.shape[1]

    def value(self, point: Array) -> float:
        v, hyper = np.split(point, [self.size])
        return float(self.counts @ self.likelihood.given(hyper).log(self.rows @ v + self.offset))

    def expand(self, point: Array) -> Expansion:
        """Derivatives in η are the likelihood's own, and those in h come from differences."""
        v, hyper = np.split(point, [self.size])
        eta = self.rows @ v + self.offset
        logs, first, second = self.likelihood.given(hyper).derivatives(eta)
        steps = _STEP * np.eye(len(hyper))

        def rise(move: Array) -> float:
            return self.counts @ (self.likelihood.given(hyper + move).log(eta) - logs)

        def slope(move: Array) -> Array:
            return (self.counts * self.likelihood.given(hyper + move).first_derivative(eta)) @ self.rows

        rises = np.array([[rise(multiple * step) for step in steps] for multiple in (-2, -1, 1, 2)])
        far_left, left, right, far_right = rises
        by_hyper = (8 * (right - left) - (far_right - far_left)) / (12 * _STEP)

        def curvature() -> DenseCurvature:
            corner = np.diag((16 * (right + left) - (far_right + far_left)) / 12)
            for i, j in combinations(range(len(hyper)), 2):
                both = rise(steps[i] + steps[j]) + rise(-steps[i] - steps[j])
                corner[i, j] = corner[j, i] = (both - right[i] - left[i] - right[j] - left[j]) / 2
            border = np.reshape([slope(step) - slope(-step) for step in steps], (-1, self.size)) / (2 * _STEP)
            inner = (self.rows.T * (self.counts * second)) @ self.rows
            return DenseCurvature(-np.block([[inner, border.T], [border, corner / _STEP**2]]))

        gradient = np.append((self.counts * first) @ self.rows, by_hyper)
        return Expansion(float(self.counts @ logs), gradient, curvature)

    def climb(self, start: Array, free: Array, tolerance: float) -> Maximum:
        latest = start

        def expand(moving: Array) -> Expansion:
            nonlocal latest
            point = start.copy()
            point[free] = moving
            hyper = slice(self.size, None)
            if (np.abs(point - latest)[hyper] > _LONGEST_MOVE).any() or (start - point)[hyper].max(
                initial=0
            ) > _DEEPEST:
                return Expansion(-np.inf, 0 * moving, lambda: DenseCurvature(np.eye(len(free))))
            whole = self.expand(point)

            def curvature() -> DenseCurvature:
                nonlocal latest
                latest = point  # Only a point that the search has moved to is asked for its curvature.
                return DenseCurvature(whole.curvature().matrix[np.ix_(free, free)])

            return Expansion(whole.value, whole.gradient[free], curvature)

        return maximise(expand, start[free], tolerance)

    def summits(self, guesses: Sequence[Array], progress: Callable[[str], None]) -> list[Summit]:
        """One search from each guess of h, and several more if there can be several maxima."""
        starts = [np.append(self.least_squares(hyper)[0], hyper) for hyper in guesses]
        if not self.likelihood.log_concave:
            starts += self._through_subsets(guesses[0])
        found = []
        for start in metered(starts, progress, "Climbing to the maximum", "starts"):
            start[: self.size] = self._scored(start)
            found.append(ascend(self.climb, self.value, start, len(start) - self.size, _TOLERANCE))
        return found

    def least_squares(self, hyper: Array) -> tuple[Array, Array]:
        """The v, and the residuals, of a regression on the η that each row would have alone."""
        wanted = self.likelihood.given(hyper).linked() - self.offset
        v = (self.counts * wanted) @ self.rows
        return v, wanted - self.rows @ v

    def _scored(self, start: Array) -> Array:
        """The best v for this h, roughly. Newton's steps can leap anywhere while most rows are far off."""
        given = self.likelihood.given(start[self.size :])

        def expand(v: Array) -> Expansion:
            eta = self.rows @ v + self.offset
            gradient = (self.counts * given.first_derivative(eta)) @ self.rows
            weights = self.counts * given.scoring_precision(eta)
            return Expansion(
                float(self.counts @ given.log(eta)),
                gradient,
                lambda: DenseCurvature((self.rows.T * weights) @ self.rows),
            )

        return maximise(expand, start[: self.size], ROUGHLY).point

    def _through_subsets(self, hyper: Array) -> list[Array]:
        """Exact fits to a few rows, which seldom include an outlier: those that suit the other rows best.

        The subsets are the same at every call, so the estimate does not depend on a seed.
        """
        rng = np.random.default_rng(0)
        centre, residuals = self.least_squares(hyper)
        count = len(self.counts)
        ranked = np.arange(count) if count <= _ROWS_RANKED else rng.choice(count, _ROWS_RANKED, replace=False)
        rows = self.rows[ranked]
        narrow = self.likelihood[ranked].given(hyper - _NARROWER)
        fits = []
        for _ in range(_SUBSETS):
            subset = rng.choice(len(ranked), min(self.size, len(ranked)), replace=False)
            fits.append(centre + np.linalg.lstsq(rows[subset], residuals[ranked[subset]])[0])
        etas = np.array(fits) @ rows.T + self.offset[ranked]
        logs = narrow.log(etas) * self.counts[ranked]
        # Each later start is the best fit to the rows that the earlier ones explain worst.
        chosen = [int(logs.sum(axis=1).argmax())]
        for _ in range(_SUBSETS_CLIMBED - 1):
            chosen.append(int(np.maximum(logs, logs[chosen].max(axis=0)).sum(axis=1).argmax()))
        return [np.append(fits[index], hyper) for index in dict.fromkeys(chosen)]
