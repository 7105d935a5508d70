"""The Gaussian generative classifier under its conjugate prior.

    class ~ Categorical(π),   x | class k ~ N(μₖ, Σ)
    π ~ Dirichlet(1),   μₖ | Σ ~ N(x̄, 2.5² Σ),   Σ ~ InverseWishart(p + 2, diag(sd²))

Σ's prior mean is each column's own variance, so units do not matter. The evidence is that of the
inputs and classes together.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import softmax

from bayeslin.core.errors import InputError, Note
from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.inputs.design import Design
from bayeslin.models.forecasts import ClassForecast
from bayeslin.models.model import DataModel, Writing, container, observe
from bayeslin.models.priors import pymc_writing
from bayeslin.models.priors.coefficients import DEFAULT_WIDTH, checked_moments
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.gaussian import LOG_TWO_PI
from bayeslin.posteriors.normal_wishart import ClassCoordinates, NormalWishart, log_diagonal


class GenerativeTarget(Target):
    """Prior times likelihood, from each class's count, mean and scatter."""

    def __init__(self, prior: NormalWishart, inputs: Array, counts: Array, names: tuple[str, ...]) -> None:
        self.prior = prior
        coordinates = self.coordinates = prior.coordinates
        self.parameters = Parameters().plus(
            "value", names, coordinates.dimension, Curved(coordinates.constrain), "other"
        )
        self.cost = 4 * coordinates.dimension
        self.sizes, self.centres, self.scatter = coordinates.statistics(inputs, counts)
        self.posterior, self.log_evidence = prior.updated(self.sizes, self.centres, self.scatter)

    def conjugate(self) -> tuple[Posterior, float]:
        return self.posterior, self.log_evidence

    def starts(self) -> list[Array]:
        total, size = self.sizes.sum(), len(self.scatter)
        root = np.linalg.cholesky(np.linalg.inv((self.scatter + np.eye(size)) / (total + 1)))
        shares = (self.sizes + 1) / (total + len(self.sizes))
        return [self.coordinates.pack(np.log(shares)[None], self.centres[None], root[None])[0]]

    def _log_density(self, points: Array) -> Array:
        log_shares, means, root = self.coordinates.unpack(points)
        log_det = log_diagonal(root).sum(axis=1)
        squares = np.square((means - self.centres) @ root).sum(axis=2) @ self.sizes
        squares += (self.scatter @ root * root).sum(axis=(1, 2))
        constant = np.log(self.coordinates.spread).sum() + len(self.scatter) * LOG_TWO_PI / 2
        likelihood = log_shares @ self.sizes + self.sizes.sum() * (log_det - constant) - squares / 2
        return self.prior.log_density(points) + likelihood

    def log_prior(self, points: Array) -> Array:
        """Of the shares, the means and the covariance: without the Jacobian from those to θ."""
        log_shares, _, root = self.coordinates.unpack(points)
        size = len(self.scatter)
        to_precision = log_diagonal(root) @ (size + 1 - np.arange(size))
        log_det_cov = 2 * (np.log(self.coordinates.spread) - log_diagonal(root)).sum(axis=1)
        to_cov = (size + 1) * (log_det_cov - np.log(self.coordinates.spread).sum())
        to_shares = np.log(self.coordinates.classes) + log_shares.sum(axis=1)
        return self.prior.log_density(points) - to_shares - to_precision - to_cov

    def _gradient(self, points: Array) -> Array:
        """Prior times likelihood is the conjugate posterior, but for a constant."""
        return self.posterior.gradient(points)


@dataclass(frozen=True, eq=False)
class GenerativeForecast(ClassForecast):
    """P(k | x) is a ratio of averaged densities E[πₖ N(x | μₖ, Σ)], not an average of ratios."""

    posterior: Posterior
    coordinates: ClassCoordinates
    columns: Array

    def constrain(self, points: Array) -> Array:
        return self.coordinates.constrain(points)

    def probabilities(self, points: Array, matrix: Array) -> Array:
        return softmax(self.coordinates.log_joint(points, matrix[:, self.columns]), axis=2)

    def generate(self, rng: np.random.Generator, size: int) -> tuple[Array, Array]:
        """New classes and inputs, each from a posterior draw of its own."""
        return self.coordinates.generate(rng, self.posterior.draw(rng, size))

    @np.errstate(divide="ignore")
    def moments(self, matrix: Array, offset: Array) -> tuple[Array, None]:
        inputs = matrix[:, self.columns]
        if isinstance(self.posterior, NormalWishart):
            return softmax(self.posterior.log_predictive(inputs), axis=1), None
        points, weights = self.posterior.representatives()
        total = np.full((len(inputs), self.coordinates.classes), -np.inf)
        for some in blocks(len(points), total.size * inputs.shape[1]):
            joint = self.coordinates.log_joint(points[some], inputs) + np.log(weights[some, None, None])
            top = np.maximum(joint.max(axis=0), np.finfo(float).min)
            total = np.logaddexp(total, top + np.log(np.exp(joint - top).sum(axis=0)))
        return softmax(total, axis=1), None


@dataclass(frozen=True, eq=False)
class GenerativeClassifier(DataModel):
    design: Design
    prior_design: Design
    """The data that scale the prior. A study keeps them while it simulates others."""

    family = "generative"
    generative = True
    likelihood_text = "class ~ Categorical(share), and inputs ~ N(the class's mean, one shared covariance)"

    @cached_property
    def prior(self) -> NormalWishart:
        design = self.prior_design
        columns, classes = _input_columns(design), len(design.classes or ())
        if not len(columns):
            raise InputError("The generative model describes the inputs, and the formula has none. Add one.")
        centre, spread = checked_moments(
            design.matrix[:, columns], design.counts, [design.names[j] for j in columns]
        )
        if (spread == 0).any():
            name = design.names[columns[np.argmin(spread)]]
            raise InputError(f"{name} is constant, so it has no Gaussian distribution. Leave it out.")
        ones, size = np.ones(classes), len(columns)
        coordinates = ClassCoordinates(classes, centre, spread)
        return NormalWishart(
            coordinates, ones, np.zeros((classes, size)), ones / DEFAULT_WIDTH**2, size + 2.0, np.eye(size)
        )

    @property
    def inputs(self) -> Array:
        return self.design.matrix[:, _input_columns(self.design)]

    @cached_property
    def target(self) -> GenerativeTarget:
        design, classes = self.design, self.design.classes or ()
        inputs = [design.names[column] for column in _input_columns(design)]
        names = [f"share[{label}]" for label in classes]
        names += [f"mean[{label}, {name}]" for label in classes for name in inputs]
        names += [f"cov[{one}, {other}]" for one, other in combinations_with_replacement(inputs, 2)]
        counts = (design.response == np.arange(len(classes))[:, None]) * design.counts
        return GenerativeTarget(self.prior, self.inputs, counts, tuple(names))

    def to_pymc(self) -> Writing:
        """PyMC has no inverse Wishart, so the precision is built from Bartlett's chi-squares and normals."""
        import pymc as pm
        import pytensor.tensor as pt

        scaling = self.prior_design
        centre, spread = pymc_writing.weighted_moments(
            scaling.matrix[:, _input_columns(scaling)], scaling.counts
        )
        labels = self.design.response.astype(int)
        classes = len(self.design.classes or ())
        size = len(centre)
        below = np.tril_indices(size, -1)
        with pm.Model() as model:
            known = container("labels", labels)
            shares = pm.Dirichlet("shares", np.ones(classes))
            root = pt.diag(pt.sqrt(pm.ChiSquared("diagonal", size + 2.0 - np.arange(size))))
            if size > 1:
                root = pt.set_subtensor(root[below], pm.Normal("below", shape=len(below[0])))
            # With precision R Rᵀ, Σ = R⁻ᵀR⁻¹; MvNormal is given the covariance itself.
            inverse = pt.linalg.solve_triangular(root, np.diag(spread), lower=True)
            cov = pm.Deterministic("covariance", pt.dot(inverse.T, inverse))
            means = pm.MvNormal("means", centre, cov=pymc_writing.WIDTH**2 * cov, shape=(classes, size))
            observe("class", pm.Categorical.dist(shares, shape=len(labels)), known, self.design.weights)
            observe("inputs", pm.MvNormal.dist(means[known], cov=cov), self.inputs, self.design.weights)
        coordinates = self.prior.coordinates
        parts = np.split(np.eye(coordinates.dimension), coordinates.splits)
        return Writing(model, dict(zip(("shares", "means", "diagonal", "below"), parts, strict=True)))

    @property
    def notes(self) -> tuple[Note, ...]:
        return self.design.notes

    @property
    def prior_text(self) -> dict[str, str]:
        coordinates = self.prior.coordinates
        centre = ", ".join(f"{value:.4g}" for value in coordinates.centre)
        variances = ", ".join(f"{value:.4g}" for value in coordinates.spread**2)
        return {
            "share": "dirichlet(1 for each class)",
            "mean": f"normal(({centre}), {DEFAULT_WIDTH}² × cov), for each class",
            "cov": f"inverse_wishart({self.prior.df:g}, diag({variances}))",
        }

    def rule(self, posterior: Posterior) -> GenerativeForecast:
        return GenerativeForecast(posterior, self.prior.coordinates, _input_columns(self.design))

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        """Of each row's inputs and class together."""
        joint = self.prior.coordinates.log_joint(points, self.inputs[rows])
        return joint[:, np.arange(len(rows)), self.design.response[rows].astype(int)]

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        matrix = self.design.matrix.copy()
        points = np.tile(point, (len(matrix), 1))
        labels, matrix[:, _input_columns(self.design)] = self.prior.coordinates.generate(rng, points)
        return replace(self.design, matrix=matrix, response=labels.astype(float))

    def draw_prior(self, rng: np.random.Generator) -> Array:
        return self.prior.draw(rng, 1)[0]


def _input_columns(design: Design) -> Array:
    return np.flatnonzero(np.arange(len(design.names)) != design.intercept)
