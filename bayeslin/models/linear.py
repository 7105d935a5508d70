"""Linear regression: t = wᵀφ + offset + noise, where the noise is known or has a prior."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.core.parameters import LinearChart
from bayeslin.core.posterior import Posterior
from bayeslin.inputs.design.design import Design
from bayeslin.models.existence import Existence, examine, through
from bayeslin.models.forecasts import GaussianForecast
from bayeslin.models.model import DataModel, Writing, observe
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import triangle
from bayeslin.posteriors.gaussian import LOG_TWO_PI
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors, FactorTarget, RowMap
from bayeslin.targets.latent import NoiseTarget
from bayeslin.terms.priors.normal import Normal
from bayeslin.terms.priors.table import NOISE_PRIORS


@dataclass(frozen=True, eq=False)
class LinearRegression(DataModel):
    design: Design
    priors: CoefficientPriors
    noise: PriorSpec | float | Array
    """The prior of σ; or σ itself; or the lower Cholesky factor of the rows' noise covariance."""

    family = "gaussian"

    @cached_property
    def target(self) -> FactorTarget | NoiseTarget:
        from scipy import sparse

        priors, names, count = self.priors, self.design.names, float(self.design.counts.sum())
        residuals = Factors(Normal(), self._residuals, np.ones(self._residuals.shape[0]))
        constant = priors.log_constant - (count - len(residuals.counts)) / 2 * LOG_TWO_PI
        fixed, scaled = priors.factors(scaled=False), (residuals, *priors.factors(scaled=True))
        proper, tails = not priors.flat.any(), self._existence.tails
        if isinstance(self.noise, PriorSpec):
            chart = LinearChart(
                (*names, "sigma"), sparse.block_diag([priors.coordinates.matrix, [[1.0]]], "csr"), True
            )
            proper &= NOISE_PRIORS[self.noise.kind].draw is not None
            tail = self._noise_tail(self.noise)
            tails = np.minimum(tails, through(priors, np.where(priors.scaled, tail, priors.df + tail)))
            power, guesses = count + priors.scaled.sum(), self._guesses()
            return NoiseTarget(
                fixed,
                scaled,
                power,
                self.noise,
                constant,
                guesses,
                chart,
                len(names) + 1,
                proper,
                np.append(tails, tail),
            )
        if isinstance(self.noise, float):
            scaled = tuple(replace(group, map=group.map.divided(self.noise)) for group in scaled)
            constant -= (count + priors.scaled.sum()) * np.log(self.noise)
        else:
            constant -= np.log(np.diag(self.noise)).sum()
        chart = LinearChart(names, priors.coordinates.matrix)
        return FactorTarget(fixed + scaled, constant, chart, len(names), proper, tails)

    def to_pymc(self) -> Writing:
        import pymc as pm

        design, noise = self.design, self.noise
        with pm.Model() as model:
            sigma: Any = np.float64(noise) if isinstance(noise, float) else None
            if isinstance(noise, PriorSpec):
                sigma = NOISE_PRIORS[noise.kind].stock(pm, *map(np.float64, noise.arguments))
            w, axes = self.priors.to_pymc(sigma)
            mean = pm.math.dot(design.matrix, w) + self.offset
            stock = pm.MvNormal.dist(mean, chol=noise) if sigma is None else pm.Normal.dist(mean, sigma)
            observe("y", stock, design.response, design.weights)
        size = len(design.names)
        identity = np.eye(size + isinstance(noise, PriorSpec))
        to_coefficients = self.priors.coordinates.matrix @ identity[:size]
        layout = {name: to_coefficients[chosen] for name, chosen in axes.items()}
        return Writing(model, layout | {"sigma": identity[size:], "sigma2": 2 * identity[size:]})

    @cached_property
    def _residuals(self) -> RowMap:
        """Whitened residuals, reduced by QR to at most columns + 1 with the same sum of squares."""
        from scipy.linalg import solve_triangular

        matrix, y, roots = self.design.matrix, self.design.response - self.offset, np.sqrt(self.design.counts)
        size = matrix.shape[1]
        kept = np.empty((0, size + 1))
        correlated = isinstance(self.noise, np.ndarray)
        for rows in [slice(None)] if correlated else blocks(len(y), size, max(1 << 16, 4 * size**2)):
            block = np.column_stack([self.priors.coordinates.design_rows(matrix[rows]), y[rows]])
            block = (
                solve_triangular(self.noise, block, lower=True) if correlated else block * roots[rows, None]
            )
            kept = np.vstack([kept, block])
            kept = triangle(kept) if len(kept) > size else kept
        return RowMap(kept[:, :-1], Coordinates(size), -kept[:, -1])

    def _least_squares(self, axes: Array) -> tuple[float, int]:
        """The least sum of squares by these columns, the others at their priors' centres, and their rank."""
        rows = self._residuals.matrix[:, axes]
        wanted = self._residuals.apply(np.where(axes, 0, self.priors.location))
        rows = rows / np.maximum(np.linalg.norm(rows, axis=0), 1e-300)
        solution, _, rank, _ = np.linalg.lstsq(rows, wanted, rcond=1e-13)
        left = float(np.square(wanted - rows @ solution).sum())
        rounding = 1e-28 * (wanted @ wanted + solution @ solution)
        return left if left > rounding else 0.0, int(rank)

    def _noise_tail(self, spec: PriorSpec) -> float:
        """The order below which σ has moments, once it is sure that its posterior has an integral."""
        prior, count, flat = NOISE_PRIORS[spec.kind], self.design.counts.sum(), int(self.priors.flat.sum())
        tail = count - flat + prior.upper(*spec.arguments)
        if tail <= 0:
            raise InputError(
                f"The posterior does not exist: {count:g} rows cannot settle {flat} coefficients with flat "
                f"priors and sigma={spec} too. Give proper priors, or more rows."
            )
        left, rank = self._least_squares(~self.priors.scaled)
        if left == 0 and count - rank >= prior.lower:
            raise InputError(
                f"The posterior does not exist: the formula fits {self.design.response_name} exactly, so it "
                "piles up at sigma = 0. Give --noise-sd, or a prior such as sigma2=inverse_gamma(2, 1)."
            )
        return float(tail)

    def _guesses(self) -> tuple[float, float]:
        """log σ if the data decide the coefficients, and if their priors do."""
        count = self.design.counts.sum()
        left, rank = self._least_squares(np.ones(len(self.design.names), bool))
        most = self._least_squares(self.priors.flat)[0] / count or 1.0
        least = left / (count - rank) if left > 0 and count > rank else most / 10
        return float(np.log(least) / 2), float(np.log(most) / 2)

    @cached_property
    def _existence(self) -> Existence:
        return examine(self.design.matrix, None, self.priors, self.design.names)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.design.notes + self._existence.notes

    @property
    def likelihood_text(self) -> str:
        noise = "the known covariance" if isinstance(self.noise, np.ndarray) else "sd sigma"
        noise = f"the known sd {self.noise:.4g}" if isinstance(self.noise, float) else noise
        return f"y = wᵀφ{' + offset' * (self.design.offset is not None)} + Gaussian noise with {noise}"

    @property
    def prior_text(self) -> dict[str, str]:
        noise = (
            {NOISE_PRIORS[self.noise.kind].variable: str(self.noise)}
            if isinstance(self.noise, PriorSpec)
            else {}
        )
        return self.priors.describe(self.design.names) | noise

    def rule(self, posterior: Posterior) -> GaussianForecast:
        noise = self.noise if isinstance(self.noise, float) else None
        if isinstance(self.noise, np.ndarray):
            sds = np.linalg.norm(self.noise, axis=1)
            noise = float(sds[0]) if np.allclose(sds, sds[0], rtol=1e-6, atol=0) else np.nan
        tail = np.broadcast_to(self.target.tails, self.target.dimension)[: len(self.design.names)].min()
        return GaussianForecast(posterior, self.priors.coordinates, noise, float(tail))

    def _mean(self, points: Array, rows: Array | slice) -> Array:
        predictor = RowMap(self.design.matrix[rows], self.priors.coordinates, self.offset[rows])
        return predictor.apply(points[..., : len(self.design.names)])

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        if isinstance(self.noise, np.ndarray):
            # Row i given the others has precision Pᵢᵢ and residual (P r)ᵢ / Pᵢᵢ.
            root = np.linalg.inv(self.noise)
            precision = root.T @ root[:, rows]
            sd = precision[rows, np.arange(len(rows))] ** -0.5
            return Normal().log(
                (self.design.response - self._mean(points, slice(None))) @ precision * sd
            ) - np.log(sd)
        s = np.log(self.noise) if isinstance(self.noise, float) else points[:, -1:]
        return Normal().log((self.design.response[rows] - self._mean(points, rows)) * np.exp(-s)) - s

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        z = rng.standard_normal(len(self.design.response))
        noise = np.dot(np.exp(point[-1]) if isinstance(self.noise, PriorSpec) else self.noise, z)
        return replace(self.design, response=self._mean(point, slice(None)) + noise)

    def draw_prior(self, rng: np.random.Generator) -> Array:
        if not isinstance(self.noise, PriorSpec):
            return self.priors.draw(rng, self.noise if isinstance(self.noise, float) else 1.0)
        draw = NOISE_PRIORS[self.noise.kind].draw
        if draw is None:
            raise InputError(f"Nothing can be drawn from sigma={self.noise}. Give a proper prior.")
        sigma = draw(rng, *self.noise.arguments)
        return np.append(self.priors.draw(rng, sigma), np.log(sigma))
