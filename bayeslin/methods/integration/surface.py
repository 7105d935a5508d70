"""Several hyperparameters: a surface fitted through the runs, and checked on new ones.

A grid would need thousands of runs. Instead a proposal is bent to the posterior of h, and the log of
their ratio, which is then small and smooth, is interpolated. Rounds of evenly spread runs are added
until the surface has predicted a round before seeing it.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from bayeslin.core.errors import ComputationError
from bayeslin.core.fit import Fit
from bayeslin.methods.integration.runs import (
    MATTERS,
    NEGLIGIBLE,
    USUAL_RUNS,
    Run,
    Runs,
    all_converged,
    handed_over,
)
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.quadrature import scrambled_normals
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.copula import QUANTILES, Copula
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.mixture import Mixture, Nearest, Scattered

_CLOSE = 0.05
"""The root mean square error in the log density, over the posterior, at which the surface is accepted."""
_ROUGH = 0.35
_STEADY = 0.02
"""A rough surface is accepted once a round of runs moves no mean or sd by more than this many sds."""
_MOST_RUNS = 2048
_MOST_ROUGH_RUNS = 128
"""In one round; and the same where outliers can make the evidence jump, so that more runs seldom help."""
_SAMPLE = 1 << 14
_SOFT_FLOOR = 3.0
_CORRELATED = 0.15
_CORNER = 0.5
"""Log sds closer than this are already at the corner of their ridge, and the lines see both ways from it."""
_LEAST_ARM = 1e-3
_NO_SOLUTION = "it found no solution over most of the posterior. Use importance or nuts."


def over_surface(runs: Runs) -> Fit:
    peaks = [top for guess in runs.target.guesses if (top := runs.peak(guess))]
    if not peaks:
        raise ComputationError(_NO_SOLUTION)
    peak, shape = max(peaks, key=lambda found: found[0].log_evidence)
    size = len(peak.hyper)
    runs.begin("following the tails", USUAL_RUNS * size)
    arms = _arms(runs, peak)
    surface = _from_lines(runs, peak, shape, arms)
    count = 1 << int(np.ceil(np.log2(8 * size)))
    for round_ in itertools.count():
        points = surface.proposal.place(_spread(size, count, seed=round_ + 1))
        runs.begin(f"round {round_ + 1}, which may not be the last", count)
        latest = [found for hyper in points if (found := runs.at(hyper, peak))]
        if len(latest) < count / 2:
            raise ComputationError(_NO_SOLUTION)
        error = surface.error(latest)
        before = surface.sample[0]
        surface = surface.plus(latest).adapted()
        steady = round_ > 1 and error < _ROUGH and _movement(before, surface.sample[0]) < _STEADY
        settled = error < _CLOSE or steady
        if settled or count >= min(128 << size, _MOST_RUNS if runs.target.structured else _MOST_ROUGH_RUNS):
            break
        # Each run holds a Gaussian, which with crossed factors can take many megabytes.
        latest.clear()
        if round_:
            count *= 2
    sample, log_evidence = surface.sample
    nodes = np.array([run.hyper for run in latest])
    conditional = Nearest(nodes, tuple(run.solution.q for run in latest), runs.target.shifted_axes)
    marginal = Scattered(conditional.points, _node_weights(conditional, sample), sample)
    # A second peak that the surface has not covered holds mass that is missing from the answer.
    covered = all(_is_covered(run, peak, sample) for run, _ in peaks)
    covered = covered and all(_holds_arm(arm, peak, shape, sample) for arm in arms)
    converged = bool(settled and covered and all_converged(latest))
    return Fit(Mixture(marginal, conditional), log_evidence, converged=converged)


@dataclass(frozen=True, eq=False)
class _Arm:
    """Where the data fix only the sum of two variances, the posterior of their logs is shaped like an L."""

    giver: int
    taker: int
    runs: list[Run]


def _arms(runs: Runs, peak: Run) -> list[_Arm]:
    """Ridges that hold mass after they have turned a corner, which no straight line from the peak follows."""
    arms = []
    for giver, taker in itertools.permutations(runs.target.rivals, 2):
        if peak.hyper[giver] - peak.hyper[taker] > _CORNER:
            equal = (np.logaddexp(2 * peak.hyper[giver], 2 * peak.hyper[taker]) - np.log(2)) / 2
            corner = runs.at(handed_over(peak.hyper, giver, taker, equal), peak)
            if corner and corner.log_evidence > peak.log_evidence - MATTERS:
                arms.append(_Arm(giver, taker, [peak, *runs.ridge(peak, giver, taker)]))
    return arms


def _holds_arm(arm: _Arm, peak: Run, shape: Gaussian, sample: Draws) -> bool:
    """Whether the sample has about as much mass past the corner as the ridge's height there implies."""
    past = [run for run in arm.runs if run.hyper[arm.giver] < run.hyper[arm.taker]]
    if len(past) < 2:
        return True
    levels = np.array([run.hyper[arm.giver] for run in past])
    heights = np.exp([run.log_evidence - peak.log_evidence for run in past])
    # The ridge is taken to be as wide there as at the peak, where the taker runs along it.
    implied = -np.trapezoid(heights, levels) / np.sqrt(2 * np.pi * shape.cov[arm.taker, arm.taker])
    held = sample.weights @ (sample.points[:, arm.giver] < levels[0])
    return bool(implied < _LEAST_ARM or held > implied / (1 + implied) / 3)


def _from_lines(runs: Runs, peak: Run, shape: Gaussian, arms: list[_Arm]) -> "_Surface":
    """Move each hyperparameter in turn, and the others as they would follow it. This finds long tails."""
    sd = np.sqrt(np.diag(shape.cov))
    correlations = shape.cov / np.outer(sd, sd)
    found = [peak, *(run for arm in arms for run in arm.runs)]
    quantiles = []
    for axis, alone in enumerate(np.diag(sd)):
        lines = []
        for side in (-1, 1):
            line = [peak, *runs.walk(peak, side * correlations[axis] * sd, growth=1.2)]
            if len(line) < 2:
                raise ComputationError(_NO_SOLUTION)
            lines.append(line)
            # Once an sd is nearly zero the others stop following it, so its ridge bends towards its axis.
            if np.abs(np.delete(correlations[axis], axis)).max() > _CORRELATED:
                lines.append([*line[:2], *runs.walk(line[1], side * alone, growth=1.4)])
        found += [run for line in lines for run in line]
        quantiles.append(_quantiles_along(lines, axis, [a for a in arms if axis in (a.giver, a.taker)]))
    scores = Gaussian(0 * sd, DenseRoot(np.linalg.cholesky(correlations)))
    proposal = Copula.through(np.transpose(quantiles), scores)
    return _Surface(proposal, np.empty((0, len(sd))), np.empty(0)).plus(list(dict.fromkeys(found)))


def _quantiles_along(lines: list[list[Run]], axis: int, arms: list[_Arm]) -> Array:
    """Of a density that is as high as the highest of the lines and arms."""
    from scipy.interpolate import Akima1DInterpolator

    ends = [run.hyper[axis] for line in (*lines, *(arm.runs for arm in arms)) for run in line]
    grid = np.linspace(min(ends), max(ends), 2000)
    heights = np.full(len(grid), -np.inf)
    # A line to the left and one to the right make a whole one.
    half = len(lines) // 2
    for left, right in zip(lines[:half], lines[half:], strict=True):
        nodes, values = np.transpose(sorted((run.hyper[axis], run.log_evidence) for run in left + right[1:]))
        heights = np.fmax(heights, Akima1DInterpolator(nodes, values, method="makima")(grid))
    for arm in arms:
        nodes, values = np.transpose(sorted((run.hyper[axis], run.log_evidence) for run in arm.runs))
        heights = np.fmax(heights, np.interp(grid, nodes, values, left=-np.inf, right=-np.inf))
    return np.interp(QUANTILES, np.cumsum(softmax(heights)), grid)


def _widening(size: int) -> float:
    """Points are spread this much wider than the proposal, to cover its tails."""
    return 1 + 0.5 / size**0.5


def _spread(size: int, count: int, seed: int) -> Array:
    return _widening(size) * scrambled_normals(size, count, seed)


def _log_weights(z: Array) -> Array:
    """The log of the proposal's density over that of the spread points."""
    widening = _widening(z.shape[1])
    return z.shape[1] * np.log(widening) - (1 - widening**-2) * np.square(z).sum(axis=1) / 2


def _movement(before: Draws, after: Draws) -> float:
    old, new = (Gaussian.matching(each.points, each.weights) for each in (before, after))
    old_sd, new_sd = (np.sqrt(np.diag(each.cov)) for each in (old, new))
    return float(np.abs(np.array([new.mean - old.mean, new_sd - old_sd]) / new_sd).max())


@dataclass(frozen=True, eq=False)
class _Surface:
    proposal: Copula
    points: Array
    heights: Array

    def plus(self, runs: list[Run]) -> "_Surface":
        points = np.vstack([self.points, *(run.hyper for run in runs)])
        return _Surface(self.proposal, points, np.append(self.heights, [run.log_evidence for run in runs]))

    def adapted(self) -> "_Surface":
        """With the proposal bent towards what the surface says, which costs no runs."""
        sample = self.sample[0]
        # A few heavy points are more likely a bulge in the surface than a feature of the posterior.
        weights = np.minimum(sample.weights, 50 / _SAMPLE)
        weights /= weights.sum()
        return _Surface(Copula.matching(sample.points, weights), self.points, self.heights)

    @cached_property
    def sample(self) -> tuple[Draws, float]:
        """Weighted points from the posterior of h, and the log evidence."""
        z = _spread(self.points.shape[1], _SAMPLE, seed=0)
        logs = self._log_ratio(z) + _log_weights(z)
        return Draws(self.proposal.place(z), softmax(logs)), float(logsumexp(logs) - np.log(_SAMPLE))

    def error(self, runs: list[Run]) -> float:
        """Of its predictions at new runs, weighted by the larger of the true and the predicted density."""
        z, log_proposal = self.proposal.whiten(np.array([run.hyper for run in runs]))
        true = np.array([run.log_evidence for run in runs]) - log_proposal
        predicted = self._log_ratio(z)
        weights = softmax(np.maximum(true, predicted) + _log_weights(z))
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
        # Steep walls would make the surface ring, so values far below the usual are squeezed.
        floor = np.median(ratios) - 1
        squeezed = np.maximum(ratios, floor) - _SOFT_FLOOR * np.log1p(
            np.maximum(floor - ratios, 0) / _SOFT_FLOOR
        )
        slack = 1e-5 * np.exp(np.maximum(fall[kept] - z.shape[1] / 2, 0))
        fitted = RBFInterpolator(z[kept], squeezed, kernel="cubic", degree=1, smoothing=slack)

        def log_ratio(at: Array) -> Array:
            found = np.clip(fitted(at), squeezed.min(), squeezed.max())
            return np.maximum(found, floor) - _SOFT_FLOOR * np.expm1(
                np.maximum(floor - found, 0) / _SOFT_FLOOR
            )

        return log_ratio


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
