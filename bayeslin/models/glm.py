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
from bayeslin.models.exact_fits import check_dispersion, check_student
from bayeslin.models.existence import Existence, examine, few_rows_tails
from bayeslin.models.forecasts import LinearForecast
from bayeslin.models.model import DataModel, Writing, observe
from bayeslin.models.priors import pymc_writing
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.hyper import PositivePrior, own_priors
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.resistant import thinned
from bayeslin.targets.factors import Factors, LikelihoodFactors
from bayeslin.targets.latent import Hyperprior, LatentTarget
from bayeslin.targets.levels import with_levels
from bayeslin.targets.maps import RowMap
from bayeslin.terms.likelihoods import Likelihood

SUM_OF_TERMS = "the sum of each coefficient times its column"


@dataclass(frozen=True, eq=False)
class GeneralisedLinear(DataModel):
    design: Design
    likelihood: Likelihood
    request: PriorRequest

    @classmethod
    def build(cls, likelihood: Likelihood, design: Design, prior: Any) -> "GeneralisedLinear":
        request = PriorRequest.read(prior, design, list(likelihood.default_priors))
        for name in set(request.own) & set(design.names):
            raise InputError(
                f"The column {name} has the name of one of the {likelihood.name} family's parameters. "
                f"Rename it, or write I({name})."
            )
        model = cls(design, likelihood.with_unknown(request.own), request)
        for name, each in model.own_priors.items():
            if not each.proper and name != "sigma":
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
        return LatentTarget(
            *self.factors(),
            self.parameters,
            self.hyperpriors,
            tails=self.tails(),
            guesses=self.guesses() if self.hyperpriors else (),
            proper=self.proper,
            origin=self.origin,
        )

    @cached_property
    def parameters(self) -> Parameters:
        names = self.design.names
        transform = Linear(self.priors.coordinates.matrix)
        every = Parameters().plus("w", names, len(names), transform, "coefficient")
        coefficients, own = self.likelihood.reported(every, self.design.classes)
        return coefficients.then(own)

    @property
    def hyperpriors(self) -> tuple[Hyperprior, ...]:
        return tuple(self.own_priors.values())

    @property
    def proper(self) -> bool:
        return not self.priors.flat.any() and all(prior.proper for prior in self.own_priors.values())

    @cached_property
    def origin(self) -> Array | float:
        """Where the likelihood's spread is unknown, a search from far off would blame the gap on that."""
        design = self.design
        if not self.own_priors or self.likelihood.conjugate:
            return 0.0
        rows = thinned(len(design.response), len(design.names))
        centres = self.likelihood.observing(design.response[rows]).landmark()[0] - self.offset[rows]
        if design.intercept is None:
            return np.linalg.lstsq(self.predictor(rows)[:], centres)[0]
        return np.median(centres) * (np.arange(len(design.names)) == design.intercept)

    def likelihood_at(self, rows: Array | slice) -> Likelihood:
        """With each of these rows' own noise, if that is known."""
        noise = self.design.noise_sd
        return self.likelihood if noise is None else replace(self.likelihood, sigma=noise[rows])  # type: ignore[call-arg]

    def factors(self) -> tuple[tuple[Factors, ...], float]:
        """The likelihood's factors, then the prior's; and the constant that goes with them."""
        data, constant = self.data_factors()
        priors, prior_constant = self.prior_factors(self.likelihood)
        return (data, *priors), constant + prior_constant

    def prior_factors(self, likelihood: Likelihood) -> tuple[tuple[Factors, ...], float]:
        """And their constant. The likelihood says where its parameters are among the hyperparameters."""
        return tuple(self.priors.factors(likelihood.axis_of("sigma") or 0)), self.priors.log_constant

    def data_factors(self) -> tuple[Factors, float]:
        return likelihood_factors(self.design, self.likelihood, self.predictor(slice(None)))

    def predictor(self, rows: Array | slice) -> RowMap:
        return self._predictor.subset(rows)

    @cached_property
    def _predictor(self) -> RowMap:
        return with_levels(RowMap(self.design.matrix, self.priors.coordinates, self.offset))

    def guesses(self) -> tuple[Array, ...]:
        guesses = self.likelihood.observing(self.design.response).guesses(self.design.counts, self.offset)
        return tuple(np.log(np.hstack(list(guess.values()))) for guess in guesses)

    def tails(self) -> Array:
        """Where a likelihood's spread can grow without end, a flat coefficient costs it one row."""
        design = self.design
        observed = self.likelihood.observing(design.response)
        flat = int(self.priors.flat.sum())
        own = []
        for name, prior in self.own_priors.items():
            own.append(prior.tail + max(observed.decay(name, design.counts) - flat, 0))
            if own[-1] <= 0:
                raise InputError(
                    f"The posterior does not exist: {design.counts.sum():g} rows cannot settle {flat} "
                    f"coefficients with flat priors and {name}={prior.spec} too. Give proper priors."
                )
        return np.append(self.existence.tails, own)

    @cached_property
    def existence(self) -> Existence:
        design = self.design
        signs = self.likelihood.recession(design.response, 1 if design.trials is None else design.trials)
        found = examine(design.matrix, signs, self.priors, design.names)
        if self.likelihood.discrete or self.likelihood.conjugate:
            return found
        linked = self.likelihood.observing(design.response).linked() - self.offset
        if "nu" in self.own_priors:
            notes = check_student(design, linked, self.own_priors["sigma"])
            return Existence(
                found.notes + notes, np.minimum(found.tails, few_rows_tails(design, self.priors))
            )
        if "dispersion" in self.own_priors:
            check_dispersion(design, linked, self.own_priors["dispersion"])
        return found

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
            y = design.response.astype(int) if self.likelihood.discrete else design.response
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
        return SUM_OF_TERMS if self.design.offset is None else f"{SUM_OF_TERMS} + the offset"

    @property
    def likelihood_text(self) -> str:
        return f"{self.likelihood.formula}, where η is {self.predictor_text}"

    @property
    def coefficient_text(self) -> dict[str, str]:
        return self.priors.describe(self.design.names)

    @property
    def prior_text(self) -> dict[str, str]:
        text = self.coefficient_text
        for prior in self.own_priors.values():
            text |= prior.text
        return text

    def rule(self, posterior: Posterior) -> LinearForecast:
        tail = np.inf
        if self.likelihood.link == "identity":
            tail = np.asarray(self.target.tails)[: len(self.design.names)].min()
        elif self.likelihood.link == "log" and self.own_priors and np.isfinite(self.priors.df).any():
            # With no light-tailed prior to hold it, the mean has moments only below rows / dispersion.
            dispersion = np.exp(np.quantile(posterior.draw(np.random.default_rng(0), 4000)[:, -1], 0.999))
            tail = (self.design.counts.sum() - np.isfinite(self.priors.df).sum() + 1) / dispersion
        return LinearForecast(posterior, self.priors.coordinates, self.likelihood, float(tail))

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
