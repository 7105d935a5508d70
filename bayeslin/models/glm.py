"""Generalised linear models: y depends on η = wᵀφ + offset through one scalar likelihood."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayeslin.core.errors import InputError, Note
from bayeslin.core.parameters import Linear, Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.inputs.design import Design
from bayeslin.models.existence import Existence, examine
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.model import DataModel, Writing, observe
from bayeslin.models.priors import pymc_writing
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.hyper import PositivePrior, own_priors
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array
from bayeslin.targets.factors import Factors, LikelihoodFactors
from bayeslin.targets.latent import LatentTarget
from bayeslin.targets.maps import RowMap
from bayeslin.terms.likelihoods import Likelihood


@dataclass(frozen=True, eq=False)
class GeneralisedLinear(DataModel):
    design: Design
    likelihood: Likelihood
    request: PriorRequest

    @classmethod
    def build(cls, likelihood: Likelihood, design: Design, prior: Any) -> "GeneralisedLinear":
        request = PriorRequest.read(prior, design, list(likelihood.default_priors))
        model = cls(design, likelihood.with_unknown(request.own), request)
        for name, each in model.own_priors.items():
            if not each.proper:
                raise InputError(f"Under {name}={each.spec} there may be no posterior. Give a proper prior.")
        return model

    @property
    def family(self) -> str:
        return self.likelihood.name

    @property
    def single_predictor(self) -> tuple[Likelihood, PriorRequest] | None:
        return (self.likelihood, self.request) if self.independent_rows else None

    @cached_property
    def priors(self) -> CoefficientPriors:
        return CoefficientPriors.resolve(self.request)

    @cached_property
    def own_priors(self) -> dict[str, PositivePrior]:
        return own_priors(self.request, self.likelihood.default_priors)

    # The NumPy writing.

    @cached_property
    def target(self) -> LatentTarget:
        hyperpriors = tuple(self.own_priors.values())
        return LatentTarget(
            *self.factors(),
            self.coefficient_parameters.then(self.likelihood.free),
            hyperpriors,
            tails=self.tails(),
            guesses=self.guesses() if hyperpriors else (),
            proper=not self.priors.flat.any() and all(prior.proper for prior in hyperpriors),
        )

    @property
    def coefficient_parameters(self) -> Parameters:
        names = self.design.names
        return Parameters().plus(
            "w", names, len(names), Linear(self.priors.coordinates.matrix), "coefficient"
        )

    def likelihood_at(self, rows: Array | slice) -> Likelihood:
        """With each of these rows' own noise, if that is known."""
        noise = self.design.noise_sd
        return self.likelihood if noise is None else replace(self.likelihood, sigma=noise[rows])  # type: ignore[call-arg]

    def factors(self) -> tuple[tuple[Factors, ...], float]:
        """The likelihood's factors, then the prior's; and the constant that goes with them."""
        data, constant = self.data_factors()
        noise_axis = list(self.own_priors).index("sigma") if "sigma" in self.own_priors else 0
        return (data, *self.priors.factors(noise_axis)), constant + self.priors.log_constant

    def data_factors(self) -> tuple[Factors, float]:
        return likelihood_factors(self.design, self.likelihood, self.predictor(slice(None)))

    def predictor(self, rows: Array | slice) -> RowMap:
        return RowMap(self.design.matrix[rows], self.priors.coordinates, self.offset[rows])

    def guesses(self) -> tuple[Array, ...]:
        return (np.log([getattr(self.likelihood, name) for name in self.own_priors]),)

    def tails(self) -> Array:
        return np.append(self.existence.tails, np.full(len(self.own_priors), np.inf))

    @cached_property
    def existence(self) -> Existence:
        most = 1 if self.design.trials is None else self.design.trials
        signs = self.likelihood.recession(self.design.response, most)
        return examine(self.design.matrix, signs, self.priors, self.design.names)

    # The PyMC writing.

    def to_pymc(self, add_effects: Callable[[], Any] | None = None) -> Writing:
        import pymc as pm

        design = self.design
        with pm.Model() as model:
            known = self.likelihood_at(slice(None))
            own = {name: np.asarray(getattr(known, name), float) for name in known.default_priors}
            own |= pymc_writing.add_own(self.request, self.likelihood.default_priors)
            w, columns = pymc_writing.add_coefficients(self.request, own.get("sigma"))
            eta = pm.math.dot(design.matrix, w)
            if add_effects is not None:
                eta = eta + add_effects()
            if design.offset is not None:
                eta = eta + design.offset
            y = design.response if design.kind == "numeric" else design.response.astype(int)
            observe("y", self.pymc_likelihood(eta, own), y, design.weights)
        return Writing(model, self._layout(columns))

    def pymc_likelihood(self, eta: Any, own: dict[str, Any]) -> Any:
        return self.likelihood.to_pymc(eta, self.design.trials, **own)

    def _layout(self, columns: dict[str, Array]) -> dict[str, Array]:
        size = len(self.design.names)
        identity = np.eye(size + len(self.own_priors))
        to_coefficients = self.priors.coordinates.matrix @ identity[:size]
        layout = {name: to_coefficients[chosen] for name, chosen in columns.items()}
        for name, row in zip(self.own_priors, identity[size:], strict=True):
            # A prior may be written for the square, whose logarithm is twice as large.
            layout |= {name: row[None], f"{name}2": 2 * row[None]}
        return layout

    # Describing, predicting and simulating.

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.design.notes + self.existence.notes

    @property
    def predictor_text(self) -> str:
        return "wᵀφ" if self.design.offset is None else "wᵀφ + offset"

    @property
    def likelihood_text(self) -> str:
        return f"{self.likelihood.formula}, with η = {self.predictor_text}"

    @property
    def prior_text(self) -> dict[str, str]:
        text = self.priors.describe(self.design.names)
        for prior in self.own_priors.values():
            text |= prior.text
        return text

    def rule(self, posterior: Posterior) -> LinearForecast:
        return LinearForecast(posterior, self.priors.coordinates, self.likelihood)

    def _at(self, points: Array, rows: Array | slice) -> tuple[Array, Likelihood]:
        """η of some rows, and the likelihood with its parameters set."""
        u, hyper = np.split(points, [len(self.design.names)], axis=-1)
        return self.predictor(rows).apply(u), self.likelihood_at(rows).given(hyper)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        eta, likelihood = self._at(points, rows)
        y = self.design.response[rows]
        if self.design.trials is None:
            return likelihood.observing(y).log(eta)
        trials = self.design.trials[rows]
        miss, hit = (likelihood.observing(np.full(len(y), outcome)).log(eta) for outcome in (0.0, 1.0))
        return _log_choose(trials, y) + y * hit + (trials - y) * miss

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        eta, likelihood = self._at(point, slice(None))
        return replace(self.design, response=likelihood.draw(rng, eta, self.design.trials))

    def draw_prior(self, rng: np.random.Generator) -> Array:
        hyper = np.concatenate([np.empty(0), *(prior.draw(rng) for prior in self.own_priors.values())])
        sigma = getattr(self.likelihood.given(hyper), "sigma", 1.0)
        return np.append(self.priors.draw(rng, sigma), hyper)


def outcomes(design: Design) -> tuple[Array | slice, Array, Array, float]:
    """Rows, their y, their counts and a constant. Trials become weighted events and non-events."""
    y = design.response
    counts = np.ones(len(y)) if design.weights is None else design.weights
    if design.trials is None:
        return slice(None), y, counts, 0.0
    by_outcome = counts * np.array([design.trials - y, y])
    outcome, rows = np.nonzero(by_outcome)
    return (
        rows,
        outcome.astype(float),
        by_outcome[outcome, rows],
        float(counts @ _log_choose(design.trials, y)),
    )


def likelihood_factors(design: Design, likelihood: Likelihood, predictor: RowMap) -> tuple[Factors, float]:
    """The likelihood as factors and a constant."""
    rows, y, counts, constant = outcomes(design)
    predictor = predictor.subset(rows)
    if likelihood.free.blocks:
        return LikelihoodFactors(likelihood.observing(y), predictor, counts), constant
    data = Factors(likelihood.observing(y), predictor, counts)
    # A row of zeros has no variance for EP or VB to work with, and its likelihood is a constant.
    if design.intercept is None and (blank := ~predictor.matrix.any(axis=1)).any():
        constant += data[np.flatnonzero(blank)].expand(np.zeros(len(design.names)))[0]
        data = data[np.flatnonzero(~blank)]
    return data, constant


def _log_choose(trials: Array, events: Array) -> Array:
    return gammaln(trials + 1) - gammaln(events + 1) - gammaln(trials - events + 1)
