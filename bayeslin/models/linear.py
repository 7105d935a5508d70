"""Linear regression: t = wᵀφ + offset + Gaussian noise (Bishop, section 3.3).

The noise's sd σ is known, or has a prior. The likelihood depends on the rows only through the sum of
squared residuals, so QR reduces them to one more row than there are columns, with the same sum.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.models.existence import through
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array, blocks, on_threads
from bayeslin.numerics.triangles import stacked_triangle
from bayeslin.posteriors.gaussian import LOG_TWO_PI
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors, ScaledFactors
from bayeslin.targets.maps import RowMap
from bayeslin.terms.likelihoods.gaussian import GaussianNoise
from bayeslin.terms.priors.normal import Normal

KnownNoise = float | Array | None
"""σ, or the lower Cholesky factor of the noise covariance."""


def linear_regression(design: Design, prior: Any, noise: KnownNoise) -> "LinearRegression":
    request = PriorRequest.read(prior, design, ["sigma"])
    if noise is None and design.noise_sd is None:
        for name in {"sigma", "sigma2"} & set(design.names):
            raise InputError(f"The column {name} has the name of the noise. Rename it, or write I({name}).")
        return LinearRegression(design, GaussianNoise().with_unknown(["sigma"]), request)
    if request.own["sigma"] is not None:
        raise InputError("The noise is given as known and also has a prior. Leave one of the two out.")
    request = replace(request, own={})
    scaled = any(spec and spec.scaled for spec in request.columns)
    if design.noise_sd is not None:
        if scaled:
            raise InputError("Each row has its own noise, so no prior can be scaled by sigma. Give a number.")
        return LinearRegression(design, GaussianNoise(sigma=_shared(design.noise_sd)), request)
    if isinstance(noise, float):
        return LinearRegression(design, GaussianNoise(sigma=noise), request)
    if design.weights is not None or scaled:
        raise InputError(
            "A noise covariance describes each row by itself, so neither weights nor a prior scaled by "
            "sigma has a meaning beside it. Leave those out, or use --noise-sd."
        )
    assert noise is not None
    return CorrelatedRegression(
        design, GaussianNoise(sigma=_shared(np.linalg.norm(noise, axis=1))), request, noise
    )


def _shared(sds: Array) -> float:
    """A new row's noise can be told only if all the old rows have the same."""
    return float(sds[0]) if np.allclose(sds, sds[0], rtol=1e-6, atol=0) else np.nan


@dataclass(frozen=True, eq=False)
class LinearRegression(GeneralisedLinear):
    likelihood: GaussianNoise

    @cached_property
    def residuals(self) -> RowMap:
        """The map from u to the few residuals that stand for all."""
        design = self.design
        size = len(design.names)
        rows = self.predictor(slice(None))
        y = design.response - self.offset
        roots = np.sqrt(design.counts)[:, None]
        if design.noise_sd is not None:
            roots = roots / design.noise_sd[:, None]

        def reduce(shard: slice) -> Array:
            x, t, root = rows[shard], y[shard], roots[shard]
            pieces = (np.column_stack([x[some], t[some]]) * root[some] for some in blocks(len(t), size))
            return stacked_triangle(pieces, size + 1)

        # A shard has many more rows than columns, so that merging their triangles costs little.
        shards = list(blocks(len(y), size, max(1 << 21, 16 * size**2)))
        reduced = stacked_triangle(on_threads(reduce, shards), size + 1)
        return RowMap(reduced[:, :-1], Coordinates(size), -reduced[:, -1])

    def data_factors(self) -> tuple[Factors, float]:
        """Π N(residual | 0, σ²). Each row that the reduction removed leaves its constant behind."""
        rows = float(self.design.counts.sum())
        kept = self.residuals.shape[0]
        data = ScaledFactors(Normal(), self.residuals, np.ones(kept), axis=0, copies=rows)
        return data, -(rows - kept) / 2 * LOG_TWO_PI

    def factors(self) -> tuple[tuple[Factors, ...], float]:
        factors, constant = super().factors()
        if self.own_priors:
            return factors, constant
        if self.design.noise_sd is None:
            known = np.log([self.likelihood.sigma])
        else:
            # The residuals have been divided by each row's noise already.
            known = np.zeros(1)
            constant -= self.design.counts @ np.log(self.design.noise_sd)
        constant += sum(group.log_constant(known) for group in factors)
        return tuple(group.given(known) for group in factors), constant

    def guesses(self) -> tuple[Array, ...]:
        """log σ if the data decide the coefficients, and if their priors do."""
        rows = self.design.counts.sum()
        squares, rank = self._least_squares(np.ones(len(self.design.names), bool))
        largest = self._least_squares(self.priors.flat)[0] / rows or 1.0
        smallest = squares / (rows - rank) if squares > 0 and rows > rank else largest / 10
        return np.log([smallest]) / 2, np.log([largest]) / 2

    def tails(self) -> Array:
        """With an unknown σ, the coefficients share its heavy tail."""
        if not self.own_priors:
            return self.existence.tails
        tail = self._noise_tail()
        inherited = np.where(self.priors.scaled, tail, self.priors.df + tail)
        return np.append(np.minimum(self.existence.tails, through(self.priors, inherited)), tail)

    def _noise_tail(self) -> float:
        """The order below which σ has moments. Refuses a posterior that has no integral."""
        prior = self.own_priors["sigma"]
        rows = self.design.counts.sum()
        flat = int(self.priors.flat.sum())
        tail = rows - flat + prior.tail
        if tail <= 0:
            raise InputError(
                f"The posterior does not exist: {rows:g} rows cannot settle {flat} coefficients with flat "
                f"priors and sigma={prior.spec} too. Give proper priors, or more rows."
            )
        squares, rank = self._least_squares(~self.priors.scaled)
        if squares == 0 and rows - rank >= prior.lower:
            raise InputError(
                f"The posterior does not exist: the formula fits {self.design.response_name} exactly, so it "
                "piles up at sigma = 0. Give --noise-sd, or a prior such as sigma2=inverse_gamma(2, 1)."
            )
        return float(tail)

    def _least_squares(self, free: Array) -> tuple[float, int]:
        """The least sum of squares, with the other columns at their priors' centres; and the rank."""
        columns = self.residuals.matrix[:, free]
        columns = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
        wanted = self.residuals.apply(np.where(free, 0, self.priors.location))
        solution, _, rank, _ = np.linalg.lstsq(columns, wanted, rcond=1e-13)
        squares = float(np.square(wanted - columns @ solution).sum())
        rounding = 1e-28 * (wanted @ wanted + solution @ solution)
        return squares if squares > rounding else 0.0, int(rank)

    @property
    def noise_text(self) -> str:
        if self.design.noise_sd is not None:
            return "each row's known sd"
        return "sd sigma" if self.own_priors else f"the known sd {self.likelihood.sigma:.4g}"

    @property
    def likelihood_text(self) -> str:
        return f"y = {self.predictor_text} + Gaussian noise with {self.noise_text}"


@dataclass(frozen=True, eq=False)
class CorrelatedRegression(LinearRegression):
    """The rows' noise has the known covariance L Lᵀ. Multiplying by L⁻¹ makes it independent."""

    noise_root: Array

    noise_text = "the known covariance"
    independent_rows = False

    def factors(self) -> tuple[tuple[Factors, ...], float]:
        from scipy.linalg import solve_triangular

        rows = np.column_stack([self.predictor(slice(None))[:], self.design.response - self.offset])
        whitened = solve_triangular(self.noise_root, rows, lower=True)
        reduced = stacked_triangle([whitened], rows.shape[1])
        residuals = RowMap(reduced[:, :-1], Coordinates(len(self.design.names)), -reduced[:, -1])
        constant = -(len(rows) - len(reduced)) / 2 * LOG_TWO_PI - np.log(np.diag(self.noise_root)).sum()
        data = Factors(Normal(), residuals, np.ones(len(reduced)))
        return (data, *self.priors.factors()), constant + self.priors.log_constant

    def pymc_likelihood(self, eta: Any, own: dict[str, Any]) -> Any:
        import pymc as pm

        return pm.MvNormal.dist(eta, chol=self.noise_root)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        """If P is the noise's precision, row i given the rest has precision Pᵢᵢ and residual (P r)ᵢ / Pᵢᵢ."""
        inverse = np.linalg.inv(self.noise_root)
        precision = inverse.T @ inverse[:, rows]
        sd = precision[rows, np.arange(len(rows))] ** -0.5
        residuals = self.design.response - self.predictor(slice(None)).apply(points)
        return Normal().log(residuals @ precision * sd) - np.log(sd)

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        noise = self.noise_root @ rng.standard_normal(len(self.noise_root))
        return replace(self.design, response=self.predictor(slice(None)).apply(point) + noise)
