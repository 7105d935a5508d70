"""The model with no priors, written in standard normal effects: b = Λ v, where Λ Λᵀ is b's covariance.

Λ multiplies the design, so nothing is divided by an sd, and a singular Λ is as good as any other. Its
entries are free of constraints: changing the sign of a column changes nothing, so the likelihood is
smooth at the boundary, and a search can end there.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from bayeslin.models.glm import outcomes
from bayeslin.models.groups.model import GroupedModel
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.triangles import inverse_triangle, triangle
from bayeslin.targets.groups.effects import Effects
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget
from bayeslin.terms.likelihoods import Likelihood
from bayeslin.terms.likelihoods.gaussian import GaussianNoise

_START = 1.5
"""On the diagonal: a level's effect is about twice as large as the error in measuring it."""


class _NoPrior:
    tail = 0.0
    inverse_gamma = None

    def log(self, points: Array) -> Array:
        return np.zeros(points.shape[:-1])

    def gradient(self, points: Array) -> Array:
        return np.zeros_like(points)


@dataclass(frozen=True, eq=False)
class Spherical:
    """A `shape` is the free entries of every grouping's Λ, in coordinates that have no units.

    Unknown Gaussian noise is set to one, so Λ is then relative to sigma. Any other likelihood's
    parameters are searched for, from `guess`.
    """

    model: GroupedModel
    guess: Array = field(default_factory=lambda: np.empty(0))
    """In the model's coordinates h."""

    @cached_property
    def base(self) -> GroupedTarget:
        """The target at Λ = I."""
        target = self.model.target
        own = self.model.group_priors.parameters
        prior = LatentTarget(
            (),
            outcomes(self.model.design)[3],
            target.parameters.latent.then(own),
            (_NoPrior(),) * len(own.blocks),
        )
        likelihood = target.likelihood
        if target.noise_axis is not None:
            return replace(target, prior=prior, likelihood=GaussianNoise(y=likelihood.y, sigma=1.0))
        return replace(target, prior=prior, likelihood=self._likelihood(self.guess))

    def likelihood(self, own: Array) -> Likelihood:
        """At these values of its own parameters, if any are searched for."""
        return self._likelihood(own) if len(own) else self.base.likelihood

    def _likelihood(self, own: Array) -> Likelihood:
        return self.model.target.likelihood.given(
            np.append(np.zeros(self.model.group_priors.parameters.dimension), own)
        )

    @property
    def hyper(self) -> Array:
        """Sds of one, and no correlation."""
        return np.zeros(self.base.prior.hyper_size)

    @cached_property
    def entries(self) -> list[tuple[int, int, int]]:
        """The grouping, row and column of each coordinate of a shape."""
        return [
            (number, row, column)
            for number, group in enumerate(self.base.groups)
            for columns in group.covariance.sets
            for row in columns
            for column in columns
            if column <= row
        ]

    @property
    def start(self) -> Array:
        return np.array([_START if row == column else 0.0 for _, row, column in self.entries])

    @cached_property
    def frames(self) -> list[Array]:
        """Lower triangles that make each set's columns orthogonal, with unit information in a level."""
        likelihood = self.base.likelihood
        typical = np.zeros(len(likelihood.y)) if likelihood.kind == "binary" else likelihood.linked()
        information = -self.base.counts * likelihood.derivatives(typical)[2]
        return [_frame(group, information / group.place.count) for group in self.base.groups]

    def triangles(self, shape: Array) -> list[Array]:
        """Each Λ, in its frame. Far from zero, a shape is its logarithm, so large sds are soon reached."""
        found = [np.zeros_like(frame) for frame in self.frames]
        for value, (number, row, column) in zip(np.sinh(shape), self.entries, strict=True):
            found[number][row, column] = value
        # An entry below the diagonal is relative to its column's scale, which straightens ridges.
        for part in found:
            if len(part) > 1:
                part += np.tril(part, -1) * (np.hypot(1, np.diag(part)) - 1)
        return found

    def signed_roots(self, shape: Array) -> list[Array]:
        """Each Λ, smooth in the shape: its diagonal may be negative."""
        return [frame @ part for frame, part in zip(self.frames, self.triangles(shape), strict=True)]

    def signs(self, shape: Array) -> Array:
        """What takes the standard effects of `signed_roots` to those of `roots`, and back."""
        pairs = zip(self.base.groups, self.triangles(shape), strict=True)
        return np.concatenate([np.tile(np.where(np.diag(t) < 0, -1, 1), g.place.count) for g, t in pairs])

    def slope_in_shape(self, shape: Array, by_roots: list[Array]) -> Array:
        """A gradient in the shape, from one in the entries of `signed_roots`."""
        by_triangles = [frame.T @ each for frame, each in zip(self.frames, by_roots, strict=True)]
        slope = np.cosh(shape) * [by_triangles[number][row, column] for number, row, column in self.entries]
        for at, (number, row, column) in enumerate(self.entries):
            if row > column:
                scale = self.entries.index((number, column, column))
                slope[scale] += slope[at] * np.tanh(shape[at]) * np.sinh(shape[scale])
                slope[at] *= np.cosh(shape[scale])
        return slope

    def roots(self, shape: Array, floor: float = 0.0) -> list[Array]:
        """Each Λ. With a `floor` under its diagonal, it has an inverse."""
        found = []
        for frame, part in zip(self.frames, self.triangles(shape), strict=True):
            part = part * np.where(np.diag(part) < 0, -1, 1)
            np.fill_diagonal(part, np.maximum(np.diag(part), floor))
            found.append(frame @ part)
        return found

    def target(self, roots: list[Array], own: Array) -> GroupedTarget:
        """At these Λ, and these values of the likelihood's own parameters if any are searched for."""
        pairs = zip(self.base.groups, roots, strict=True)
        groups = tuple(replace(group, values=group.values @ root) for group, root in pairs)
        return replace(self.base, groups=groups, likelihood=self.likelihood(own))

    def given(self, shape: Array) -> LatentTarget:
        """In the coefficients and standard effects, at `guess`. It takes less making than a `target`."""
        data: Any = self._given.factors[0]
        turned = replace(data.map, rows=data.map.rows.turned(self.roots(shape)))
        return replace(self._given, factors=(replace(data, map=turned), *self._given.factors[1:]))

    @cached_property
    def _given(self) -> LatentTarget:
        return self.base.joint.given(self.hyper)

    def sds_and_correlations(self, roots: list[Array]) -> Array:
        """In the model's order. An effect that does not vary has no correlation."""
        found: list[float] = []
        for group, root in zip(self.base.groups, roots, strict=True):
            sds = np.linalg.norm(root, axis=1)
            found.extend(sds)
            directions = root / np.where(sds > 0, sds, np.nan)[:, None]
            for columns in group.covariance.sets:
                found.extend(directions[i] @ directions[j] for i, j in combinations(columns, 2))
        return np.array(found)

    def hyper_of(self, roots: list[Array]) -> Array:
        """The model's own coordinates for invertible Λ: log sds, and inverse tanh of partial correlations."""
        found: list[float] = []
        for group, root in zip(self.base.groups, roots, strict=True):
            found.extend(np.log(np.linalg.norm(root, axis=1)))
            for columns in group.covariance.sets:
                pairs = combinations(columns, 2)
                found.extend(np.arcsinh(root[i, j] / np.linalg.norm(root[i, j + 1 :])) for j, i in pairs)
        return np.array(found)


def _frame(group: Effects, weights: Array) -> Array:
    frame = np.zeros((group.place.size,) * 2)
    for columns in group.covariance.sets:
        backwards = list(reversed(columns))
        upper = inverse_triangle(triangle(weights, group.values[:, backwards]))
        frame[np.ix_(backwards, backwards)] = upper * np.sign(np.diag(upper))
    return frame
