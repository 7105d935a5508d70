"""Several hyperparameters: a surface fitted through the runs, and checked on new ones.

A grid would need thousands of runs. Instead a proposal is bent to the posterior of h, and the log of
their ratio, which is then small and smooth, is interpolated. Rounds of evenly spread runs are added
until the surface has predicted a round before seeing it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from bayeslin.core.errors import ComputationError
from bayeslin.core.fit import Fit
from bayeslin.methods.integration.runs import NEGLIGIBLE, Run, Runs, all_converged
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.quadrature import scrambled_normals
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, Nearest, Scattered

_TOLERANCE = 0.05
"""The root mean square error in the log density, over the posterior, at which the surface is accepted."""
_MOST_RUNS = 2048
"""In one round."""
_SAMPLE = 1 << 14
_SCORES = np.linspace(-12, 12, 961)
_KNOTS = np.linspace(-3, 3, 7)


def over_surface(runs: Runs) -> Fit:
    peaks = [top for guess in runs.target.guesses if (top := runs.peak(guess))]
    if not peaks:
        raise ComputationError("it found no solution near the posterior's peak. Use importance or nuts.")
    peak, shape = max(peaks, key=lambda found: found[0].log_evidence)
    surface = _Surface(_Proposal.of_gaussian(shape), peak.hyper[None], np.array([peak.log_evidence]))
    # Each line moves one hyperparameter, and the others as they would follow it. These find the long tails.
    for direction in shape.cov / np.sqrt(np.diag(shape.cov))[:, None]:
        for side in (-1, 1):
            surface = surface.plus(list(runs.walk(peak, side * direction, growth=1.3)))
    count = 1 << int(np.ceil(np.log2(8 * len(peak.hyper))))
    while True:
        surface = surface.adapted()
        points = surface.proposal.spread(count, seed=len(surface.points))[0]
        latest = [found for hyper in points if (found := runs.at(hyper, peak))]
        if len(latest) < count / 2:
            raise ComputationError("it found no solution over most of the posterior. Use importance or nuts.")
        error = surface.error(latest)
        # A first round has only the lines behind it, so it is held to a stricter test.
        settled = error < _TOLERANCE if surface.rounds else error < _TOLERANCE / 2
        surface = surface.plus(latest, rounds=1)
        if settled or count >= min(128 << len(peak.hyper), _MOST_RUNS):
            break
        if surface.rounds > 1:
            count *= 2
    sample, log_evidence = surface.adapted().sample
    conditional = Nearest(np.array([run.hyper for run in latest]), tuple(run.solution.q for run in latest))
    marginal = Scattered(conditional.points, _node_weights(conditional, sample), sample)
    # A second peak that the surface has not covered holds mass that is missing from the answer.
    covered = all(_is_covered(run, peak, sample) for run, _ in peaks)
    converged = bool(settled and covered and all_converged(latest))
    return Fit(Mixture(marginal, conditional), log_evidence, converged=converged)


@dataclass(frozen=True, eq=False)
class _Proposal:
    """A Gaussian copula: each hyperparameter is an increasing function of its own normal score."""

    values: Array
    """(hyperparameters, scores): each one's value at `_SCORES`."""
    scores: Gaussian

    @classmethod
    def of_gaussian(cls, shape: Gaussian) -> "_Proposal":
        sd = np.sqrt(np.diag(shape.cov))
        z = scrambled_normals(len(sd), 1024, seed=0)
        return cls(shape.mean[:, None] + np.outer(sd, _SCORES), Gaussian.matching(shape.root.apply(z) / sd))

    @classmethod
    def matching(cls, sample: Draws) -> "_Proposal":
        """Each function's log slope is a spline through the slopes between the sample's quantiles."""
        from scipy.interpolate import CubicSpline

        knots = np.quantile(
            sample.points, ndtr(_KNOTS), axis=0, weights=sample.weights, method="inverted_cdf"
        )
        slopes = np.maximum(np.diff(knots, axis=0), 1e-3 * np.ptp(knots, axis=0) + 1e-12)
        middles = (_KNOTS[1:] + _KNOTS[:-1]) / 2
        spline = CubicSpline(middles, np.log(slopes), bc_type="clamped")
        values = np.cumsum(np.exp(spline(np.clip(_SCORES, middles[0], middles[-1]))), axis=0)
        values *= _SCORES[1] - _SCORES[0]
        values = (values - values[len(values) // 2] + knots[len(knots) // 2]).T
        return cls(values, Gaussian.matching(_scores(values, sample.points), sample.weights))

    def whiten(self, points: Array) -> tuple[Array, Array]:
        """Independent standard normal coordinates, and the log density."""
        scores = _scores(self.values, points)
        slopes = np.gradient(self.values, _SCORES, axis=1)
        log_slopes = [np.interp(z, _SCORES, np.log(each)) for z, each in zip(scores.T, slopes, strict=True)]
        z = self.scores.root.whiten(scores - self.scores.mean)
        return z, self.scores.log_density(scores) - np.sum(log_slopes, axis=0)

    @property
    def widening(self) -> float:
        """Points are spread this much wider than the proposal, to cover its tails."""
        return 1 + 0.5 / len(self.values) ** 0.5

    def spread(self, count: int, seed: int) -> tuple[Array, Array]:
        """Evenly spread points, and their whitened coordinates."""
        z = self.widening * scrambled_normals(len(self.values), count, seed)
        scores = self.scores.mean + self.scores.root.apply(z)
        columns = [np.interp(score, _SCORES, each) for score, each in zip(scores.T, self.values, strict=True)]
        return np.column_stack(columns), z

    def log_weights(self, z: Array) -> Array:
        """The log of the proposal's density over that of the spread points."""
        return z.shape[1] * np.log(self.widening) - (1 - self.widening**-2) * np.square(z).sum(axis=1) / 2


@dataclass(frozen=True, eq=False)
class _Surface:
    proposal: _Proposal
    points: Array
    heights: Array
    rounds: int = 0

    def plus(self, runs: list[Run], rounds: int = 0) -> "_Surface":
        points = np.vstack([self.points, *(run.hyper for run in runs)])
        heights = np.append(self.heights, [run.log_evidence for run in runs])
        return _Surface(self.proposal, points, heights, self.rounds + rounds)

    def adapted(self) -> "_Surface":
        """With the proposal bent to what the surface says. This costs no runs."""
        surface = self
        for _ in range(3):
            surface = _Surface(_Proposal.matching(surface.sample[0]), self.points, self.heights, self.rounds)
        return surface

    @cached_property
    def sample(self) -> tuple[Draws, float]:
        """Weighted points from the posterior of h, and the log evidence."""
        points, z = self.proposal.spread(_SAMPLE, seed=0)
        logs = self._log_ratio(z) + self.proposal.log_weights(z)
        return Draws(points, softmax(logs)), float(logsumexp(logs) - np.log(_SAMPLE))

    def error(self, runs: list[Run]) -> float:
        """Of its predictions at new runs, weighted by the larger of the true and the predicted density."""
        z, log_proposal = self.proposal.whiten(np.array([run.hyper for run in runs]))
        true = np.array([run.log_evidence for run in runs]) - log_proposal
        predicted = self._log_ratio(z)
        weights = softmax(np.maximum(true, predicted) + self.proposal.log_weights(z))
        return float(np.sqrt(weights @ np.minimum((true - predicted) ** 2, 1)))

    @cached_property
    def _log_ratio(self) -> Callable[[Array], Array]:
        """log posterior − log proposal, as a function of the whitened coordinates."""
        from scipy.interpolate import RBFInterpolator

        z, log_proposal = self.proposal.whiten(self.points)
        top = self.heights.max()
        # A point counts if either density is worth having there. Far points need only be roughly met.
        fall = np.minimum(top - self.heights, np.square(z).sum(axis=1) / 2)
        kept = fall < 1.5 * NEGLIGIBLE + z.shape[1]
        ratios = (self.heights - log_proposal)[kept]
        ratios = np.maximum(ratios, np.median(ratios) - NEGLIGIBLE)
        slack = 1e-5 * np.exp(np.maximum(fall[kept] - z.shape[1] / 2, 0))
        fitted = RBFInterpolator(z[kept], ratios, kernel="cubic", degree=1, smoothing=slack)
        return lambda at: np.clip(fitted(at), ratios.min(), ratios.max())


def _scores(values: Array, points: Array) -> Array:
    return np.column_stack([np.interp(h, each, _SCORES) for h, each in zip(points.T, values, strict=True)])


def _node_weights(conditional: Nearest, sample: Draws) -> Array:
    """The mass nearest to each node, tilted so that the nodes have the sample's mean and covariance."""
    cells = np.bincount(conditional.nearest(sample.points), sample.weights, len(conditional.points))
    log_cells = np.log(np.maximum(cells, 1e-300))
    shape = Gaussian.matching(sample.points, sample.weights)
    z = shape.root.whiten(conditional.points - shape.mean)
    i, j = np.triu_indices(z.shape[1])
    gaps = np.hstack([z, z[:, i] * z[:, j] - (i == j)])
    # A little stiffness keeps the tilt finite where the nodes cannot meet every moment.
    stiffness = np.full(gaps.shape[1], 1e-3)

    def expand(tilt: Array) -> Expansion:
        weights = softmax(log_cells + gaps @ tilt)
        value = -logsumexp(log_cells + gaps @ tilt) - stiffness @ tilt**2 / 2
        curvature = RowCurvature(stiffness, gaps - weights @ gaps, weights)
        return Expansion(float(value), -weights @ gaps - stiffness * tilt, lambda: curvature)

    return softmax(log_cells + gaps @ maximise(expand, np.zeros(gaps.shape[1]), 1e-10).point)


def _is_covered(run: Run, peak: Run, sample: Draws) -> bool:
    low, high = np.quantile(
        sample.points, [1e-4, 1 - 1e-4], axis=0, weights=sample.weights, method="inverted_cdf"
    )
    return run.log_evidence < peak.log_evidence - 8 or bool(((run.hyper >= low) & (run.hyper <= high)).all())
