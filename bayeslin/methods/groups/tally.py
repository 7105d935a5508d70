"""The effects' marginals and some joint draws, gathered as weighted points go by."""

import numpy as np

from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.methods.groups.integrals import Integrals
from bayeslin.methods.groups.proposal import Points, Proposal
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws

_BINS = 128
_REACH = 5.0
"""Bins are even in asinh((effect − centre) / sd), as far as this."""


def kept_draws(effects: int) -> int:
    """How many joint draws a fit keeps for predicting."""
    return int(np.clip(2_000_000 // effects, 256, 4096))


class Tally:
    """It counts every node of every group's integral, so it is more precise than as many draws would be."""

    def __init__(self, proposal: Proposal, rng: np.random.Generator) -> None:
        self.conditional = proposal.conditional
        self.rng = rng
        first = self.conditional.target.coefficients
        centre = proposal.effects.interval.mean(axis=0)
        self.centres = [centre[each - first] for each in self.conditional.positions]
        self.scales = [proposal.effects.spread[each - first] for each in self.conditional.positions]
        self.sums = [np.zeros((4, len(each))) for each in self.centres]
        self.bins = [np.zeros(len(each) * _BINS) for each in self.centres]
        self.wanted = kept_draws(len(centre))
        self.kept: list[Array] = []

    def add(self, points: Points, found: Integrals, weights: Array) -> None:
        conditional = self.conditional
        for own, masses in zip(conditional.stages, found.masses(conditional), strict=True):
            masses = np.fmax(masses * weights.reshape(-1, *[1] * (masses.ndim - 1)), 0)
            flat = masses.reshape(-1, masses.shape[-1])
            for a in own:
                z = (found.effects[a] - self.centres[a]) / self.scales[a]
                z = np.where(masses > 0, z, 0).reshape(flat.shape)
                squares = z * z
                self.sums[a][0] += flat.sum(axis=0)
                for total, power in zip(self.sums[a][1:], (z, squares, squares * squares), strict=True):
                    total += np.einsum("kl,kl->l", flat, power)
                bins = np.clip((np.arcsinh(z) / _REACH + 1) * (_BINS / 2), 0, _BINS - 1).astype(int)
                np.add.at(self.bins[a], (bins + _BINS * np.arange(z.shape[1])).ravel(), flat.ravel())
        if sum(map(len, self.kept)) < self.wanted:
            latent = conditional.assemble(points.dense, found.draw(conditional, self.rng))
            self.kept.append(np.hstack([latent, points.hyper]))

    def joint(self, weights: Array) -> Draws:
        points = np.vstack(self.kept)[: self.wanted]
        weights = weights[: len(points)]
        return Draws(points[weights > 0], weights[weights > 0] / weights.sum())

    def summary(self, points: Points, weights: Array, levels: Levels) -> Summary:
        """Of all the effects. The errors are those of independent draws, which are larger than its own."""
        conditional = self.conditional
        target = conditional.target
        values, errors = np.zeros((2, 2 + len(levels), target.effect_span.stop))
        edges = np.linspace(-_REACH, _REACH, _BINS + 1)
        noise = np.linalg.norm(weights)
        doubt = 2 * noise * np.sqrt(LEVELS[0] * LEVELS[1])
        for a, positions in enumerate(conditional.positions):
            total = self.sums[a][0]
            mean, second, fourth = self.sums[a][1:] / total
            sd = np.sqrt(second - mean**2)
            below = (
                np.cumsum(np.pad(self.bins[a].reshape(-1, _BINS), ((0, 0), (1, 0))), axis=1) / total[:, None]
            )
            low, ends, high = (
                np.sinh([_crossing(below, edges, np.clip(level + shift, 1e-9, 1 - 1e-9)) for level in levels])
                for shift in (-doubt, 0, doubt)
            )
            values[:, positions] = self.scales[a] * np.array([mean, sd, *ends])
            values[0, positions] += self.centres[a]
            values[2:, positions] += self.centres[a]
            of_sd = np.sqrt(fourth - second**2) / (2 * sd)
            errors[:, positions] = self.scales[a] * np.array([noise * sd, noise * of_sd, *(high - low) / 4])
        if len(crossed := conditional.dense[: -target.coefficients]):
            sampled = Summary.of_draws(points.dense[:, : len(crossed)], weights, levels)
            values[:, crossed] = sampled.rows
            errors[: len(sampled.errors), crossed] = sampled.errors
        return Summary.of_rows(values[:, target.effect_span], errors[:, target.effect_span]).within(
            target.effect_tails
        )


def _crossing(below: Array, edges: Array, level: float) -> Array:
    """Where each row's distribution function reaches the level."""
    after = np.argmax(below >= level, axis=1)
    low, high = (below[np.arange(len(below)), at] for at in (after - 1, after))
    return edges[after - 1] + (edges[1] - edges[0]) * (level - low) / (high - low)
