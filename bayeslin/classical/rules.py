"""How the linear estimators predict."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, softmax, stdtrit

from bayeslin.core.predictions import Predictions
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
        mean = matrix @ self.coefficients + offset
        sd, reach = np.full((2, len(mean)), np.nan)
        if self.covariance_root is not None:
            sd = np.linalg.norm(matrix @ self.covariance_root, axis=1)
        if self.noise_sd is not None:
            freedom = self.degrees_of_freedom
            reach = np.hypot(sd, self.noise_sd) * (stdtrit(freedom, 0.975) if freedom else ndtri(0.975))
        return Predictions({"mean": mean, "sd": sd, "q025": mean - reach, "q975": mean + reach})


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

        from scipy.stats import nbinom

        # A Poisson count whose rate is gamma, with the delta method's sd, is negative binomial.
        relative_sd = np.linalg.norm(matrix @ self.covariance_root, axis=1)
        shape = 1 / np.maximum(relative_sd**2, 1e-9 / np.maximum(mean, 1e-9))
        sound = (mean < 1e12) & (mean * relative_sd < 1e12)
        low, high = np.full((2, len(mean)), np.nan)
        low[sound], high[sound] = nbinom.ppf(
            [[0.025], [0.975]], shape[sound], (shape / (shape + mean))[sound]
        )
        return Predictions({"mean": mean, "sd": mean * relative_sd, "q025": low, "q975": high})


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
