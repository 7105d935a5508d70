"""The working model: the fit's likelihood on some of its rows, refitted to see what is left over.

Its coefficients have next to no prior, so that a prior's pull is not taken for misfit. Group effects
keep theirs, and the hyperparameters are held at their posterior means. At the mode it is a weighted
least-squares fit with a hat matrix H, and its residuals have the covariance I − H. That allows for
residuals being shrunken by the effects, as well as by the coefficients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.parameters import Parameters
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.newton import maximise
from bayeslin.numerics.roots import CovarianceRoot, multiply
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors
from bayeslin.targets.groups.effects import DataMap, EffectFactors, Effects, level_rows
from bayeslin.targets.latent import LatentTarget
from bayeslin.targets.maps import AxisMap, RowMap
from bayeslin.terms.likelihoods import Likelihood
from bayeslin.terms.priors.normal import Normal

_LINK_REACH = 1000.0
"""The prior sd of a change in η, which keeps a mode in being where outcomes are separated."""
_NOISE_REACH = 1e4
"""The same under the identity link, in sds of the response."""
_RANK = 1e-11
_TOLERANCE = 1e-6
_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Groups:
    """The group effects on the working rows."""

    effects: tuple[Effects, ...]
    nest: tuple[int, ...]
    """Those that are eliminated block by block, finest first."""
    hyper: Array
    start: Array

    def after(self, coefficients: int) -> list[Effects]:
        """Placed after so many coefficients."""
        move = coefficients - self.effects[0].place.start
        return [
            replace(each, place=replace(each.place, start=each.place.start + move)) for each in self.effects
        ]


@dataclass(frozen=True, eq=False)
class Basis:
    """Orthogonal columns of unit size that span the design on the kept rows."""

    columns: Array
    centre: Array
    weights: Array
    """From the design's centred columns, after a column of ones if there is an intercept."""
    unseen: Array
    """A mask of the rows that have a direction of the design to themselves, which no kept row has."""

    @classmethod
    def of(cls, matrix: Array, kept: Array, intercept: bool) -> "Basis":
        some = slice(None) if kept.all() else kept
        centre = matrix[some].mean(axis=0) if intercept else np.zeros(matrix.shape[1])
        columns = np.column_stack([np.full(len(matrix), float(intercept)), matrix - centre])
        products = columns[some].T @ columns[some]
        lengths = np.sqrt(np.diag(products))
        used = lengths > 0
        lengths = lengths[used]
        values, vectors = np.linalg.eigh(products[used][:, used] / np.outer(lengths, lengths))
        if values[0] > 1e-6:
            sizes = np.sqrt(values)
        else:
            # Products square the condition number, and raw powers of a year cannot afford that.
            _, sizes, rows = np.linalg.svd(np.linalg.qr(columns[some][:, used] / lengths, mode="r"))
            sizes = np.pad(sizes, (0, len(rows) - len(sizes)))
            vectors = rows.T
        directions = np.zeros((len(used), len(sizes)))
        directions[used] = vectors / lengths[:, None]
        seen = sizes > _RANK
        unseen = np.zeros(len(matrix), bool)
        left = columns[~kept]
        unseen[~kept] = left[:, ~used].any(axis=1) | (np.abs(left @ directions[:, ~seen]) > 1e-7).any(axis=1)
        weights = directions[:, seen] * np.sqrt(kept.sum()) / sizes[seen]
        return cls(columns @ weights, centre, weights, unseen)


@dataclass(frozen=True, eq=False)
class Working:
    """Arrays have one entry for each of its rows."""

    likelihood: Likelihood
    """It observes the rows' responses, and has its own parameters set."""
    rows: Array
    """Among the design's."""
    matrix: Array
    intercept: bool
    offset: Array
    start: Array
    """The fit's η, less the offset and any group effects."""
    trials: Array | None
    weights: Array
    copies: Array
    """How many independent observations each row stands for."""
    kept: Array
    """A mask of the rows that are fitted."""
    free_scale: bool
    """Whether the size of the noise was estimated."""
    groups: Groups | None = None

    @property
    def y(self) -> Array:
        return self.likelihood.y

    def without(self, rows: Array) -> "Working":
        kept = self.kept.copy()
        kept[rows] = False
        return replace(self, kept=kept) if len(rows) else self

    def with_columns(self, added: Array, removed: Array | None = None, intercept: bool = False) -> "Working":
        """Columns that are removed become zero, so that the others keep their places."""
        matrix = np.column_stack([self.matrix, added])
        if removed is not None:
            matrix[:, removed] = 0
        changed = replace(self, matrix=matrix, intercept=self.intercept or intercept)
        columns = changed.basis.columns
        return replace(
            changed, start=columns @ (self.fixed[self.kept] @ columns[self.kept]) / self.kept.sum()
        )

    # The refit.

    @cached_property
    def basis(self) -> Basis:
        return Basis.of(self.matrix, self.kept, self.intercept)

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return self.basis.columns.shape[1]

    @property
    def _width(self) -> int:
        """The number of coefficients and effects."""
        return self.size + (0 if self.groups is None else len(self.groups.start))

    @cached_property
    def map(self) -> Any:
        if self.groups is None:
            return RowMap(self.basis.columns, Coordinates(self.size), self.offset + self.start)
        placed = self.groups.after(self.size)
        return DataMap(level_rows(self.basis.columns, placed, self.groups.nest), self.offset + self.start)

    @cached_property
    def _target(self) -> LatentTarget:
        rows = np.flatnonzero(self.kept)
        likelihood, counts = self.likelihood[rows], self.weights[rows]
        if self.trials is not None:
            by_outcome = counts * np.array([self.trials[rows] - likelihood.y, likelihood.y])
            outcome, at = np.nonzero(by_outcome)
            likelihood = likelihood.observing(outcome.astype(float))
            counts = by_outcome[outcome, at]
            rows = rows[at]
        whole = self.trials is None and self.kept.all()
        factors = [Factors(likelihood, self.map if whole else self.map.subset(rows), counts)]
        width = self._width
        reach = _LINK_REACH
        if self.likelihood.link == "identity":
            reach = _NOISE_REACH * (np.abs(self.y - self.offset).max() or 1.0)
        axes = AxisMap(np.arange(self.size), np.zeros(self.size), np.full(self.size, reach), width)
        factors.append(Factors(Normal(), axes, np.ones(self.size), is_prior=True))
        if self.groups is not None:
            for group in self.groups.after(self.size):
                ones = np.ones(group.place.stop - group.place.start)
                prior = EffectFactors(Normal(), axes, ones, is_prior=True, effects=group, width=width)
                factors.append(prior.given(self.groups.hyper))
        parameters = Parameters().plus("u", (), width, None, "coefficient")  # type: ignore[arg-type]
        return LatentTarget(tuple(factors), 0.0, parameters)

    @cached_property
    def _peak(self) -> tuple[Array, float]:
        start = np.append(np.zeros(self.size), [] if self.groups is None else self.groups.start)
        if not self.likelihood.log_concave:
            start = self._target.scored_from(start)
        peak = maximise(self._target.expand, start, _TOLERANCE, _ITERATIONS)
        return peak.point, peak.value

    @property
    def change(self) -> Array:
        """Of the coefficients on the basis, from the fit's."""
        return self._peak[0][: self.size]

    @property
    def height(self) -> float:
        """The log density at the mode. Like AIC, its prior charges about 1 for each coefficient."""
        return self._peak[1]

    @cached_property
    def eta(self) -> Array:
        return self.map.apply(self._peak[0])

    @cached_property
    def fixed(self) -> Array:
        """η, less the offset and any group effects."""
        return self.start + self.basis.columns @ self.change

    # What is left over.

    def information_at(self, eta: Array) -> Array:
        """Fisher's, in one observation of each row."""
        likelihood = self.likelihood
        if not likelihood.classifies:
            return likelihood.observing(likelihood.mean(eta)).scoring_precision(eta) * np.ones(len(eta))
        total = np.zeros(len(eta))
        for level, chance in enumerate(likelihood.probabilities(eta).T):
            total += chance * likelihood.observing(np.full(len(eta), float(level))).first_derivative(eta) ** 2
        return total if self.trials is None else total * self.trials

    @cached_property
    def information(self) -> Array:
        information = np.maximum(self.information_at(self.eta), 1e-300)
        if self.likelihood.log_concave:
            return information
        # Heavy tails bend less on average than at their peak.
        observed = -self.likelihood.derivatives(self.eta)[2][self.kept].sum()
        return information * np.clip(observed / information[self.kept].sum(), 0.1, 1)

    @cached_property
    def roots(self) -> Array:
        """The square roots of the least-squares weights."""
        return np.where(self.kept, np.sqrt(self.weights * self.information), 0)

    @cached_property
    def residuals(self) -> Array:
        """Each row's score in η, over its sd: Pearson's residual, for the usual families."""
        if self.trials is None:
            scores = self.likelihood.first_derivative(self.eta)
        else:
            miss, hit = (
                self.likelihood.observing(np.full(len(self.y), outcome)).first_derivative(self.eta)
                for outcome in (0.0, 1.0)
            )
            scores = self.y * hit + (self.trials - self.y) * miss
        return np.where(self.kept, scores * np.sqrt(self.weights / self.information), 0)

    @cached_property
    def _root(self) -> CovarianceRoot:
        data, *priors = self._target.factors
        whole = replace(self._target, factors=(Factors(data.term, self.map, self.roots**2), *priors))
        return whole.curvature([np.ones(len(group.counts)) for group in whole.factors]).inverse_root()

    @cached_property
    def variances(self) -> Array:
        """Of each row's η."""
        return np.where(self.basis.unseen, np.inf, self.map.variances(self._root))

    @property
    def covariance(self) -> Array:
        """Of the coefficients on the basis."""
        return multiply(self._root, np.eye(self.size, self._width))[:, : self.size]

    @cached_property
    def leverage(self) -> Array:
        """The diagonal of H."""
        return np.where(self.kept, np.minimum(self.variances * self.roots**2, 1), 0)

    @cached_property
    def freedom(self) -> float:
        """The residuals' degrees of freedom."""
        return float((self.copies - self.leverage)[self.kept].sum())

    def unexplained(self, columns: Array) -> Array:
        """(I − H) times (k, rows) weighted columns."""
        steps = multiply(self._root, self.map.transpose(columns * self.roots))
        return columns - self.map.change(steps) * self.roots

    def misses(self, other: "Working") -> float:
        """The root mean square of the differences between two fits' means."""
        gaps = self.likelihood.mean(self.eta) - other.likelihood.mean(other.eta)
        counts = self.weights if self.trials is None else self.weights * self.trials
        return float(np.sqrt(np.average(gaps[self.kept] ** 2, weights=counts[self.kept])))
