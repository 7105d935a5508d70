"""Softmax regression: P(class k) ∝ exp(wₖᵀφ).

Only differences between the wₖ matter, so they are made to sum to zero: W = V Cᵀ, where the K − 1
orthonormal contrasts C are orthogonal to the ones. An isotropic prior on V then favours no class.
θ is V, in the prior's coordinates, row by row.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bayeslin.core.errors import InputError, Note
from bayeslin.core.parameters import Linear, Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.core.target import Target
from bayeslin.inputs.design import Design
from bayeslin.models.existence import examine_classes
from bayeslin.models.forecasts import ClassForecast
from bayeslin.models.model import DataModel, Writing, observe
from bayeslin.models.priors import pymc_writing
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.request import PriorRequest
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion
from bayeslin.numerics.sigmoid import log_normalised
from bayeslin.posteriors.gaussian import LOG_TWO_PI
from bayeslin.targets.coordinates import Coordinates


def contrasts(classes: int) -> Array:
    """Helmert's (K, K − 1) orthonormal contrasts."""
    steps = np.arange(1, classes)
    unscaled = np.triu(np.ones((classes, classes - 1))) - steps * np.eye(classes, classes - 1, -1)
    return unscaled / np.sqrt(steps * (steps + 1))


def log_probabilities(points: Array, rows: Array) -> Array:
    """(m, K, n) from m points and n rows."""
    v = points.reshape(len(points), rows.shape[1], -1)
    w = contrasts(v.shape[2] + 1) @ v.transpose(0, 2, 1)
    scores = (w.reshape(-1, rows.shape[1]) @ rows.T).reshape(len(points), w.shape[1], len(rows))
    return log_normalised(scores)


@dataclass(frozen=True, eq=False)
class SoftmaxTarget(Target):
    rows: Array
    counts: Array
    """(K, n): each row's weight, in its class's place."""
    precision: Array
    parameters: Parameters
    proper: bool

    @property
    def cost(self) -> int:  # type: ignore[override]
        return self.counts.size

    def starts(self) -> list[Array]:
        return [np.zeros(self.dimension)]

    def log_prior(self, points: Array) -> Array:
        constant = (np.log(self.precision[self.precision > 0]) - LOG_TWO_PI).sum() / 2
        return constant - points**2 @ self.precision / 2

    def _log_density(self, points: Array) -> Array:
        likelihood = log_probabilities(points, self.rows).reshape(len(points), -1) @ self.counts.ravel()
        return self.log_prior(points) + likelihood

    def _gradient(self, points: Array) -> Array:
        """Φᵀ(T − Y), as for two classes."""
        missed = self.counts - self.counts.sum(axis=0) * np.exp(log_probabilities(points, self.rows))
        by_class = (missed @ self.rows).transpose(0, 2, 1)
        return (by_class @ contrasts(len(self.counts))).reshape(points.shape) - points * self.precision

    def expand(self, point: Array) -> Expansion:
        def curvature() -> DenseCurvature:
            """Σₙ φφᵀ ⊗ Cᵀ(diag y − yyᵀ)C."""
            c, y = contrasts(len(self.counts)), np.exp(log_probabilities(point[None], self.rows)[0])
            centred, weights = c[:, :, None] - c.T @ y, y * self.counts.sum(axis=0)
            free = c.shape[1]
            total = np.empty((self.rows.shape[1], free) * 2)
            for a in range(free):
                for b in range(a + 1):
                    spread = (weights * centred[:, a] * centred[:, b]).sum(axis=0)
                    total[:, a, :, b] = total[:, b, :, a] = (self.rows.T * spread) @ self.rows
            return DenseCurvature(total.reshape(self.dimension, -1) + np.diag(self.precision))

        return replace(super().expand(point), curvature=curvature)


@dataclass(frozen=True, eq=False)
class SoftmaxForecast(ClassForecast):
    posterior: Posterior
    coordinates: Coordinates

    def constrain(self, points: Array) -> Array:
        v = points.reshape(len(points), self.coordinates.size, -1)
        return self.coordinates.coefficients(contrasts(v.shape[2] + 1) @ v.mT).mT.reshape(len(points), -1)

    def probabilities(self, points: Array, matrix: Array) -> Array:
        return np.exp(log_probabilities(points, self.coordinates.design_rows(matrix))).mT

    def moments(self, matrix: Array, offset: Array) -> tuple[Array, None]:
        points, weights = self.posterior.representatives()
        rows = self.coordinates.design_rows(matrix)
        result = np.zeros((points.shape[1] // rows.shape[1] + 1, len(rows)))
        for some in blocks(len(points), result.size):
            result += np.tensordot(weights[some], np.exp(log_probabilities(points[some], rows)), 1)
        return result.T, None


@dataclass(frozen=True, eq=False)
class SoftmaxRegression(DataModel):
    design: Design
    request: PriorRequest

    family = "softmax"
    likelihood_text = (
        "P(class k) ∝ exp(ηₖ), where ηₖ is the sum of each of class k's coefficients times its column. "
        "A column's coefficients sum to zero over the classes"
    )

    def __post_init__(self) -> None:
        usual = all(spec.kind in ("normal", "flat") for spec in self.priors.specs)
        if not usual or self.priors.location.any() or self.priors.coordinates.mixing is not None:
            raise InputError(
                "Softmax coefficients sum to zero over the classes, and only normal(0, sd) or flat then "
                "treats every class alike. Use one of those as the prior."
            )

    @cached_property
    def priors(self) -> CoefficientPriors:
        return CoefficientPriors.resolve(self.request)

    @property
    def classes(self) -> tuple[str, ...]:
        return self.design.classes or ()

    @cached_property
    def target(self) -> SoftmaxTarget:
        from scipy import sparse

        self.notes  # noqa: B018  Working these out refuses a posterior that does not exist.
        design = self.design
        classes = len(self.classes)
        names = tuple(f"{name}[{label}]" for name in design.names for label in self.classes)
        matrix = sparse.kron(self.priors.coordinates.matrix, contrasts(classes), "csr")
        parameters = Parameters().plus("w", names, matrix.shape[1], Linear(matrix), "coefficient")
        counts = (design.response == np.arange(classes)[:, None]) * design.counts
        precision = np.repeat(self.priors.scale**-2, classes - 1)
        rows = self.priors.coordinates.design_rows(design.matrix)
        return SoftmaxTarget(rows, counts, precision, parameters, not self.priors.flat.any())

    def to_pymc(self) -> Writing:
        import pymc as pm
        from scipy.linalg import helmert

        design, free = self.design, len(self.classes) - 1
        layout: dict[str, Array] = {}
        to_coefficients = np.kron(self.priors.coordinates.matrix.toarray(), np.eye(free))
        with pm.Model() as model:
            columns = []
            for k in range(free):
                with pm.Model(f"contrast{k}"):
                    w, axes = pymc_writing.add_coefficients(self.request)
                columns.append(w)
                layout |= {
                    f"contrast{k}::{name}": to_coefficients[at * free + k] for name, at in axes.items()
                }
            scores = pm.math.dot(
                design.matrix, pm.math.dot(pm.math.stack(columns, axis=1), helmert(free + 1))
            )
            observe("y", pm.Categorical.dist(logit_p=scores), design.response.astype(int), design.weights)
        return Writing(model, layout)

    @cached_property
    def notes(self) -> tuple[Note, ...]:  # type: ignore[override]
        return self.design.notes + examine_classes(self.design, self.priors, contrasts(len(self.classes)))

    @property
    def prior_text(self) -> dict[str, str]:
        described = self.priors.describe(self.design.names)
        return {name: f"{text}, on each contrast" for name, text in described.items()}

    def rule(self, posterior: Posterior) -> SoftmaxForecast:
        return SoftmaxForecast(posterior, self.priors.coordinates)

    def log_likelihood(self, points: Array, rows: Array) -> Array:
        logs = log_probabilities(points, self.target.rows[rows])
        return logs[:, self.design.response[rows].astype(int), np.arange(len(rows))]

    def simulate(self, rng: np.random.Generator, point: Array) -> Design:
        chances = softmax(log_probabilities(point[None], self.target.rows)[0].T, axis=1)
        return replace(self.design, response=rng.multinomial(1, chances).argmax(axis=1).astype(float))

    def draw_prior(self, rng: np.random.Generator) -> Array:
        return np.column_stack([self.priors.draw(rng) for _ in self.classes[1:]]).ravel()
