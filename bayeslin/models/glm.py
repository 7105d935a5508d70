"""Generalised linear models: y depends on η = wᵀφ + offset through one scalar likelihood."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import gammaln

from bayeslin.core.errors import Note
from bayeslin.core.parameters import LinearChart
from bayeslin.core.posterior import Posterior
from bayeslin.inputs.design.design import Design
from bayeslin.models.existence import Existence, examine
from bayeslin.models.forecasts import LinkForecast
from bayeslin.models.model import DataModel, Writing, observe
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.numerics.arrays import Array
from bayeslin.targets.factors import Factors, FactorTarget, RowMap
from bayeslin.terms.likelihoods import LIKELIHOODS, Likelihood


@dataclass(frozen=True, eq=False)
class GeneralisedLinear(DataModel):
    design: Design
    link: str
    priors: CoefficientPriors

    @property
    def family(self) -> str:
        return self.link

    @property
    def likelihood(self) -> type[Likelihood]:
        return LIKELIHOODS[self.link]

    @cached_property
    def target(self) -> FactorTarget:
        data, constant = self.data_factors()
        coordinates = self.priors.coordinates
        return FactorTarget(
            (data, *self.priors.factors(scaled=False)),
            constant + self.priors.log_constant,
            LinearChart(self.design.names, coordinates.matrix),
            coordinates.size,
            proper=not self.priors.flat.any(),
            tails=self._existence.tails,
        )

    def data_factors(self) -> tuple[Factors, float]:
        """The likelihood as factors and a constant. Binomial counts become weighted events and non-events."""
        design, constant = self.design, 0.0
        matrix, offset, y = design.matrix, self.offset, design.response
        counts = np.ones(len(y)) if design.weights is None else design.weights
        if design.trials is not None:
            constant = float(counts @ _log_choose(design.trials, y))
            outcome, rows = np.nonzero(both := counts * np.array([design.trials - y, y]))
            matrix, offset, y, counts = matrix[rows], offset[rows], outcome.astype(float), both[outcome, rows]
        if design.intercept is None and (blank := ~matrix.any(axis=1)).any():
            constant += float(counts[blank] @ self.likelihood(y[blank]).log(offset[blank]))
            matrix, offset, y, counts = matrix[~blank], offset[~blank], y[~blank], counts[~blank]
        return Factors(self.likelihood(y), RowMap(matrix, self.priors.coordinates, offset), counts), constant

    def to_pymc(self) -> Writing:
        import pymc as pm

        design = self.design
        with pm.Model() as model:
            w, layout = self.priors.to_pymc()
            eta = pm.math.dot(design.matrix, w)
            eta = eta if design.offset is None else eta + design.offset
            observe(
                "y", self.likelihood.stock(eta, design.trials), design.response.astype(int), design.weights
            )
        to_coefficients = self.priors.coordinates.matrix.toarray()
        return Writing(model, {name: to_coefficients[axes] for name, axes in layout.items()})

    @cached_property
    def _existence(self) -> Existence:
        y, most = self.design.response, 1 if self.design.trials is None else self.design.trials
        signs = (y == most) * int(self.likelihood.kind == "binary") - (y == 0)
        return examine(self.design.matrix, signs, self.priors, self.design.names)

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.design.notes + self._existence.notes

    @property
    def likelihood_text(self) -> str:
        return f"{self.likelihood.formula}, with η = wᵀφ{' + offset' * (self.design.offset is not None)}"

    @property
    def prior_text(self) -> dict[str, str]:
        return self.priors.describe(self.design.names)

    def rule(self, posterior: Posterior) -> LinkForecast:
        return LinkForecast(posterior, self.priors.coordinates, self.link)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        eta = RowMap(self.design.matrix[rows], self.priors.coordinates, self.offset[rows]).apply(points)
        y = self.design.response[rows]
        if self.design.trials is None:
            return self.likelihood(y).log(eta)
        trials, miss, hit = self.design.trials[rows], *(self.likelihood(0 * y + k).log(eta) for k in (0, 1))
        return _log_choose(trials, y) + y * hit + (trials - y) * miss

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        eta = RowMap(self.design.matrix, self.priors.coordinates, self.offset).apply(point)
        return replace(self.design, response=self.likelihood.simulate(rng, eta, self.design.trials))

    def draw_prior(self, rng: np.random.Generator) -> Array:
        return self.priors.draw(rng)


def _log_choose(trials: Array, events: Array) -> Array:
    return gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)
