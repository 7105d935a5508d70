"""How the estimators predict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from bayeslin.core.predictions import Intervals, Predictions, event_intervals
from bayeslin.core.summary import LEVELS
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import LIKELIHOODS


@dataclass(frozen=True, eq=False)
class RegressionRule:
    """y = wᵀφ + offset."""

    coefficients: Array
    covariance_root: Array | None = None
    """S, with S Sᵀ the sampling covariance of w; None if that is unknown."""
    noise_sd: float | None = None
    """Of a new observation; None if no honest interval can be given."""
    degrees_of_freedom: float | None = None
    """Of `noise_sd`; None if the noise is known."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        mean, sd = self._moments(matrix, offset)
        low, high = self._ends(mean, self._with_noise(sd), LEVELS)
        return Predictions({"mean": mean, "sd": sd, "q025": low, "q975": high})

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        mean, sd = self._moments(matrix, offset)
        if (
            self.noise_sd is None
        ):  # Ridge's sd leaves out its bias, so it gives no interval of the mean either.
            sd = np.full_like(sd, np.nan)
        return Intervals(self._ends(mean, sd, levels), self._ends(mean, self._with_noise(sd), levels))

    def _moments(self, matrix: Array, offset: Array) -> tuple[Array, Array]:
        mean = matrix @ self.coefficients + offset
        if self.covariance_root is None:
            return mean, np.full(len(mean), np.nan)
        return mean, np.linalg.norm(matrix @ self.covariance_root, axis=1)

    def _with_noise(self, sd: Array) -> Array:
        return np.hypot(sd, np.nan if self.noise_sd is None else self.noise_sd)

    def _ends(self, mean: Array, sd: Array, levels: Sequence[float]) -> Array:
        freedom = self.degrees_of_freedom
        return mean + np.outer(stdtrit(freedom, levels) if freedom else ndtri(levels), sd)


@dataclass(frozen=True, eq=False)
class LinkRule:
    """y = f(wᵀφ + offset), at the maximum-likelihood w."""

    family: str
    coefficients: Array
    covariance_root: Array

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        likelihood = LIKELIHOODS[self.family]
        mean = likelihood.mean(matrix @ self.coefficients + offset)
        if likelihood.kind == "binary":
            both = np.column_stack([1 - mean, mean])
            return Predictions(label=(mean > 0.5).astype(int), probabilities=both)
        relative_sd = np.linalg.norm(matrix @ self.covariance_root, axis=1)
        low, high = _count_ends(mean, relative_sd, LEVELS)
        return Predictions({"mean": mean, "sd": mean * relative_sd, "q025": low, "q975": high})

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        """The mean's is Wald's interval for η, through the link."""
        likelihood = LIKELIHOODS[self.family]
        eta = matrix @ self.coefficients + offset
        sd = np.linalg.norm(matrix @ self.covariance_root, axis=1)
        ends = likelihood.mean(eta + np.outer(ndtri(levels), sd))
        if likelihood.kind == "binary":
            return Intervals(event_intervals(ends), None)
        return Intervals(ends, _count_ends(likelihood.mean(eta), sd, levels))


def _count_ends(mean: Array, relative_sd: Array, levels: Sequence[float]) -> Array:
    """A Poisson count whose rate is gamma, with the delta method's sd, is negative binomial."""
    from scipy.stats import nbinom

    shape = 1 / np.maximum(relative_sd**2, 1e-9 / np.maximum(mean, 1e-9))
    sound = (mean < 1e12) & (mean * relative_sd < 1e12)
    ends = np.full((len(levels), len(mean)), np.nan)
    ends[:, sound] = nbinom.ppf(np.reshape(levels, (-1, 1)), shape[sound], (shape / (shape + mean))[sound])
    return ends


@dataclass(frozen=True, eq=False)
class PlugInRule:
    """Means and probabilities are the family's at the estimate. Sds and intervals allow for its error."""

    at_estimate: Any
    """The model's forecast from that one point."""
    around: Any
    """Its forecast from the estimate's sampling distribution."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        centre, sd = self.at_estimate.moments(matrix, offset)
        if sd is None:
            return Predictions(label=centre.argmax(axis=1), probabilities=centre)
        found = self.around.predict(matrix, offset)
        return replace(found, values=found.values | {"mean": centre})

    def intervals(self, matrix: Array, offset: Array, levels: Sequence[float]) -> Intervals:
        return self.around.intervals(matrix, offset, levels)


@dataclass(frozen=True, eq=False)
class DiscriminantRule:
    """The class k with the largest wₖᵀφ."""

    coefficients: Array
    """(columns, classes)."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        outputs = matrix @ self.coefficients
        score = outputs[:, 1] - outputs[:, 0] if outputs.shape[1] == 2 else outputs.max(axis=1)
        return Predictions({"score": score}, label=outputs.argmax(axis=1))


@dataclass(frozen=True, eq=False)
class GaussianClassesRule:
    """Class k has probability πₖ and inputs x ~ N(μₖ, RᵀR)."""

    inputs: Array
    """Which of the design's columns are x: all but the intercept."""
    priors: Array
    means: Array
    """(classes, inputs)."""
    covariance_triangle: Array
    """The upper triangle R."""

    def predict(self, matrix: Array, offset: Array) -> Predictions:
        # Measured from the overall mean, inputs far from zero lose no digits.
        centre = self.priors @ self.means
        whitened = np.linalg.solve(self.covariance_triangle.T, (self.means - centre).T)
        scores = (matrix[:, self.inputs] - centre) @ np.linalg.solve(self.covariance_triangle, whitened)
        scores += np.log(self.priors) - np.sum(whitened**2, axis=0) / 2
        return Predictions(label=scores.argmax(axis=1), probabilities=softmax(scores, axis=1))

    def generate(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        """New examples: (size,) class indices and their (size, inputs) rows."""
        labels = rng.choice(len(self.priors), size, p=self.priors)
        noise = rng.standard_normal((size, len(self.inputs)))
        return labels, self.means[labels] + noise @ self.covariance_triangle
