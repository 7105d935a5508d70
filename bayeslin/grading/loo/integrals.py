"""Integrals over one level's effects, of the likelihood of some of its rows.

The effects are Λ u, with u standard normal. Arrays are (points, rows or sets), with any axes of u last.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln

from bayeslin.grading.loo.rules import Rule
from bayeslin.methods.groups.conditional import Segments
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import Likelihood

_CLOSE = 0.01
"""The squared length, in sds, of a last Newton step. The nodes need only lie about the mode."""
_MOST_STEPS = 60
_LEAST_LOG = -1e100


@dataclass(frozen=True, eq=False)
class Responses:
    """Rows' log likelihood in η. A row of binomial counts is one row, with its constant."""

    likelihood: Likelihood
    """It observes y."""
    trials: Array | None

    def __getitem__(self, rows: Array) -> "Responses":
        return Responses(self.likelihood[rows], None if self.trials is None else self.trials[rows])

    def given(self, hyper: Array) -> "Responses":
        return replace(self, likelihood=self.likelihood.given(hyper))

    def log(self, eta: Array) -> Array:
        if self.trials is None:
            return self.likelihood.log(eta)
        return self._constant + sum(count * each.log(eta) for count, each in self._outcomes)

    def derivatives(self, eta: Array) -> tuple[Array, Array, Array]:
        """The log, its slope, and minus its second derivative or zero if that is negative."""
        if self.trials is None:
            value, slope, second = self.likelihood.derivatives(eta)
        else:
            parts = [count * np.array(each.derivatives(eta)) for count, each in self._outcomes]
            value, slope, second = parts[0] + parts[1]
            value = value + self._constant
        return value, slope, np.maximum(-second, 0)

    @property
    def _outcomes(self) -> list[tuple[Array, Likelihood]]:
        y = self.likelihood.y
        misses, hits = (self.likelihood.observing(np.full(len(y), outcome)) for outcome in (0.0, 1.0))
        return [(self.trials - y, misses), (y, hits)]

    @property
    def _constant(self) -> Array:
        assert self.trials is not None
        y = self.likelihood.y
        return gammaln(self.trials + 1) - gammaln(y + 1) - gammaln(self.trials - y + 1)


@dataclass(frozen=True, eq=False)
class Peak:
    """Of each set's integrand."""

    mode: Array
    root: Array
    """R, triangular, with R Rᵀ the inverse of the curvature."""


@dataclass(frozen=True, eq=False)
class Integrands:
    """N(u | 0, I) Π p(y | rest + loadings · u)^count, for sets of rows that lie one after another."""

    responses: Responses
    hyper: Array
    sets: Segments
    counts: Array
    rest: Array
    loadings: Array

    def eta(self, u: Array) -> Array:
        return self.rest + np.einsum("srk,srk->sr", self.loadings, self._by_row(u))

    def spreads(self, peak: Peak) -> Array:
        """How each row's η moves with the standardised effects."""
        return np.einsum("srk,srkl->srl", self.loadings, self._by_row(peak.root))

    def step_from(self, eta: Array) -> Peak:
        """The peak if each row's log likelihood were its parabola at this η."""
        eta = np.broadcast_to(eta, self.rest.shape)
        _, slope, curvature = self.responses.given(self.hyper).derivatives(eta)
        return self._parabola(eta, slope, curvature)

    def climb(self, start: Array) -> Peak:
        """Newton's method on every set at once, from the parabolas at `start`."""
        u = np.nan_to_num(self.step_from(start).mode, posinf=0, neginf=0)
        value, aim = self._expand(u)
        length = np.ones_like(value)
        for _ in range(_MOST_STEPS):
            step = length[..., None] * (aim.mode - u)
            moving = np.square(_solve(aim.root, step)).sum(axis=-1) > _CLOSE
            if not moving.any():
                break
            new_value, new_aim = self._expand(u + step)
            climbs = new_value >= value
            value = np.where(climbs, new_value, value)
            u = np.where(climbs[..., None], u + step, u)
            aim = Peak(
                np.where(climbs[..., None], new_aim.mode, aim.mode),
                np.where(climbs[..., None, None], new_aim.root, aim.root),
            )
            length = np.where(climbs, 1, length / 2)
        return Peak(u + length[..., None] * (aim.mode - u), aim.root)

    def at_nodes(self, peak: Peak, rule: Rule) -> tuple[Array, Array]:
        """Each row's log likelihood and each set's log mass. The nodes are the second axis."""
        eta = self.eta(peak.mode)[:, None] + _at(rule, self.spreads(peak))
        logs = np.fmax(self.responses.given(self.hyper[:, None]).log(eta), _LEAST_LOG)
        masses = self.sets.total(logs * self.counts) + rule.log_weights[:, None]
        for axis in range(peak.mode.shape[-1]):
            masses -= np.square(peak.mode[:, None, :, axis] + _at(rule, peak.root[:, :, axis])) / 2
            masses += np.log(peak.root[:, None, :, axis, axis])
        return logs, masses

    def _expand(self, u: Array) -> tuple[Array, Peak]:
        eta = self.eta(u)
        logs, slope, curvature = self.responses.given(self.hyper).derivatives(eta)
        value = self.sets.total(self.counts * np.fmax(logs, _LEAST_LOG)) - np.square(u).sum(axis=-1) / 2
        return value, self._parabola(eta, slope, curvature)

    def _parabola(self, eta: Array, slope: Array, curvature: Array) -> Peak:
        weighted = self.loadings * (self.counts * curvature)[..., None]
        precision = self._by_set(weighted[..., None] * self.loadings[..., None, :])
        root = _inverse_root(precision + np.eye(precision.shape[-1]))
        pull = self.counts * (slope + curvature * (eta - self.rest))
        shift = np.einsum("sjkl,sjk->sjl", root, self._by_set(self.loadings * pull[..., None]))
        return Peak(np.einsum("sjkl,sjl->sjk", root, shift), root)

    def _by_set(self, values: Array) -> Array:
        return np.add.reduceat(values, self.sets.starts, axis=1)

    def _by_row(self, values: Array) -> Array:
        return np.repeat(values, self.sets.sizes, axis=1)


def _at(rule: Rule, vectors: Array) -> Array:
    """(points, nodes, ·): each vector's product with each node."""
    if vectors.shape[-1] == 1:
        return rule.nodes * vectors[:, None, :, 0]
    return rule.nodes @ vectors.mT


def _inverse_root(precision: Array) -> Array:
    """Upper triangular. Unlike LAPACK's, a matrix that has overflowed spoils only its own root."""
    size = precision.shape[-1]
    root = np.zeros_like(precision)
    for j in range(size):
        # Gram–Schmidt, in the inner product that the precision defines.
        overlaps = np.einsum("...k,...kl->...l", precision[..., j, :j], root[..., :j, :j])
        root[..., :j, j] = -np.einsum("...kl,...l->...k", root[..., :j, :j], overlaps)
        root[..., j, j] = 1
        pivot = np.maximum(precision[..., j, j] - np.square(overlaps).sum(axis=-1), 1)
        root[..., j] /= np.sqrt(pivot)[..., None]
    return root


def _solve(upper: Array, vectors: Array) -> Array:
    result = np.zeros_like(vectors)
    for j in reversed(range(vectors.shape[-1])):
        result[..., j] = (vectors[..., j] - (upper[..., j, :] * result).sum(axis=-1)) / upper[..., j, j]
    return result
