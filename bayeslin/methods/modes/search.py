"""The search for every mode that matters.

A heavy-tailed prior either shrinks its coefficient or lets it go, so there can be a mode for each
subset of coefficients. A heavy-tailed likelihood either fits a row or ignores it. A density with
no known structure is climbed from draws of its prior.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, compress, product
from typing import Any

import numpy as np
from scipy.special import softmax

from bayeslin.core.errors import NotApplicable
from bayeslin.core.progress import Meter, current_progress, metered
from bayeslin.core.target import Target
from bayeslin.methods.modes.outliers import plane_starts, swap_starts
from bayeslin.methods.modes.peaks import Mode, climb, first_peaks, mode_at, rough_mode
from bayeslin.methods.modes.shrinkage import Contest, find_contest, softened_modes
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.newton import Maximum
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import LatentTarget, as_latent

NEGLIGIBLE = 1e-3
"""A share of the mass, or of a variance, that no grade would notice."""
_LABEL = "Searching for modes"
_MOST_SUBSETS = 256
_MOST_WORK = 1e9
"""For all subsets together, in multiplications of one Hessian each."""
_MOST_STEPS = 50
_FEWEST_CLIMBS = 8
_FEW_ROWS = 1000
_LATE_MASS = 0.02
"""If the later half of a search finds this much, there is probably more."""
_SAME_MODE = 0.1
_SAME_BASIN = 0.7
"""Both in sds of a known mode."""
_PRIOR_STARTS = 32
_MOST_FAILURES = 3
_DEEP_VALLEY = 3.0
"""How far the log density must fall between two modes to keep a sampler from crossing freely."""


def shares_of(modes: Sequence[Mode]) -> Array:
    return softmax([mode.log_evidence for mode in modes])


def influence(parts: Sequence[Gaussian], shares: Array) -> Array:
    """For each part of a mixture, the larger of its share of the mass and of any axis's variance."""
    if len(parts) == 1:
        return np.ones(1)
    from scipy import sparse

    means = np.array([part.mean for part in parts])
    axes = sparse.eye_array(means.shape[1], format="csr")
    squares = np.square(means - shares @ means) + [part.root.variances(axes) for part in parts]
    return shares * np.maximum((squares / (shares @ squares)).max(axis=1), 1)


@np.errstate(all="ignore")
def find_modes(target: Target) -> "ModeSearch":
    """The search runs once for a target."""
    peaks = first_peaks(target) if target.smooth else []

    def run() -> dict[str, Any]:
        # A target that kept a reference to itself would keep its data in memory after use.
        return {name: value for name, value in vars(_search(target, peaks)).items() if name != "target"}

    return ModeSearch(target, **target.shared.get("modes", run))


def _search(target: Target, peaks: Sequence[Maximum]) -> "ModeSearch":
    search = ModeSearch(target, complete=target.structured)
    if target.smooth:
        search.record(peaks)
    else:
        for start in target.starts():
            search.climb_from(start)
    # A prior at odds with the data gives sigma a mode at each extreme, and maybe more between.
    for one, other in combinations(search.found[:2], 2):
        for part in (0.2, 0.4, 0.6, 0.8):
            search.climb_from(one.mean + part * (other.mean - one.mean))
    latent = as_latent(target)
    if latent is not None and not latent.structured:
        search.over_outliers(latent)
    elif not target.structured:
        search.from_prior()
    if target.heavy_priors(np.zeros(target.dimension)) is not None:
        search.over_subsets()
    return search


def hessian_cost(target: Target) -> int:
    return (target.cost + target.dimension) * target.dimension**2


def separated(target: Target, one: Mode, other: Mode) -> bool:
    """Whether a deep valley lies on the line between two modes."""
    heights = target.log_density(np.linspace(one.mean, other.mean, 33))
    return bool(heights.min() < min(heights[0], heights[-1]) - _DEEP_VALLEY)


@dataclass(eq=False)
class ModeSearch:
    target: Target
    complete: bool
    """Whether every kind of mode that the model can have was looked for."""
    found: list[Mode] = field(default_factory=list)
    contest: Contest | None = None
    overflowed: bool = False
    """Whether the search stopped while it was still finding separate modes that matter."""

    @property
    def modes(self) -> list[Mode]:
        """Those that matter, heaviest first."""
        ordered = sorted(self.found, key=lambda mode: -mode.log_evidence)
        return list(compress(ordered, influence(ordered, shares_of(ordered)) > NEGLIGIBLE)) if ordered else []

    @property
    def influence(self) -> Array:
        modes = self.modes
        return influence(modes, shares_of(modes))

    def near_known(self, point: Array, sds: float) -> bool:
        return any(np.linalg.norm(mode.root.whiten(point - mode.mean)) < sds for mode in self.found)

    def record(self, peaks: Sequence[Maximum]) -> bool:
        """Keep the new modes. False if no peak was a mode, new or not."""
        reached = False
        verify = self.target.log_density if self.target.differenced else None
        for peak in peaks:
            if np.isfinite(peak.value):
                with suppress(NotApplicable):
                    if not self.near_known(peak.point, _SAME_MODE):
                        self.found.append(mode_at(peak, verify))
                    reached = True
        return reached

    def climb_from(self, start: Array, steps: int = _MOST_STEPS) -> bool:
        """False if there is no mode above this start."""
        if self.target.smooth:
            return self.near_known(start, _SAME_BASIN) or self.record(climb(self.target, start, steps))
        point = self._ascend(start, rough_mode(self.target, start))
        if not self.near_known(point, np.sqrt(len(point))):
            self.found.append(rough_mode(self.target, point))
        return True

    def over_subsets(self) -> None:
        """Try every subset if the budget allows, and otherwise the likeliest."""
        budget = int(min(_MOST_SUBSETS, _MOST_WORK / hessian_cost(self.target)))
        if budget < 1:
            self.complete = False
            return
        self.contest = contest = find_contest(self.target)
        if contest is None:
            return
        size = len(contest.axes)
        affordable = 2**size <= budget
        self.complete = self.complete and affordable
        tried: set[tuple[bool, ...]] = set()
        known_early = self.found[:]
        meter = Meter(current_progress(), _LABEL, min(2**size, budget), "subsets", not affordable)
        for subset in product((False, True), repeat=size) if affordable else self._neighbours(contest):
            if subset in tried:
                continue
            if len(tried) == budget:
                self.overflowed = self._still_finding(known_early)
                break
            if len(tried) == budget // 2:
                known_early = self.found[:]
            tried.add(subset)
            for start in softened_modes(self.target, contest.widths(np.array(subset))):
                self.climb_from(start.mean)
            meter.advance()

    def _neighbours(self, contest: Contest) -> Iterator[tuple[bool, ...]]:
        """Subsets one step from the extremes and from each mode that matters, heaviest first."""
        size = len(contest.axes)
        flips = np.eye(size, dtype=bool)
        yield (False,) * size
        yield (True,) * size
        visited: list[Mode] = []
        extremes = [*flips, *~flips]
        while True:
            waiting = [mode for mode in self.modes if mode not in visited]
            if waiting:
                visited.append(waiting[0])
                released = contest.released(self.target, waiting[0].mean)
                yield from map(tuple, released ^ flips)
            elif not extremes:
                return
            # With one column shrunk and all the rest let go, whichever can stand in for it does.
            yield from map(tuple, extremes)
            extremes = []

    def _still_finding(self, known_early: list[Mode]) -> bool:
        """Whether the later half of a search found mass that a sampler would not have reached by itself."""
        modes = self.modes
        if len(modes) < 2:
            return False
        late = 0.0
        for mode, weight in zip(modes, self.influence, strict=True):
            others = (other for other in modes[:8] if other is not mode)
            if mode not in known_early and all(separated(self.target, mode, other) for other in others):
                late += weight
        return late > _LATE_MASS

    def over_outliers(self, target: LatentTarget) -> None:
        """From planes through many rows; then from each mode, by fitting a row that it ignores."""
        budget = int(np.clip(_MOST_WORK / hessian_cost(target), _FEWEST_CLIMBS, _MOST_SUBSETS))
        best = max((mode.log_evidence for mode in self.found), default=-np.inf)
        planes = plane_starts(target, target.starts()[0], target.latent_size) if target.hyper_size else ()
        for start in metered(list(planes), current_progress(), _LABEL, "starts"):
            # With many rows, a plane that is much worse for each of them cannot catch up.
            if target.cost < _FEW_ROWS or target.log_density(start[None])[0] > best - target.cost / 20:
                self._settle(target, start)
        visited: list[Mode] = []
        known_early = self.found[:]
        climbs = 0
        meter = Meter(current_progress(), _LABEL, budget, "climbs", may_end_early=True)
        while waiting := [mode for mode in self.modes if mode not in visited]:
            visited.append(waiting[0])
            u, hyper = np.split(waiting[0].mean, [target.latent_size])
            for start in swap_starts(target.given(hyper), u):
                climbs += 1
                if climbs == budget // 2:
                    known_early = self.found[:]
                if climbs > budget:
                    self.overflowed = self._still_finding(known_early)
                    return
                self._settle(target, np.append(start, hyper))
                meter.advance()
        self.complete = True

    def _settle(self, target: LatentTarget, start: Array) -> None:
        """Scoring steps in u stay in the start's own basin, and often show cheaply that it is a known one."""
        u, hyper = np.split(start, [target.latent_size])
        self.climb_from(np.append(target.given(hyper).softened().scored_from(u), hyper))

    def from_prior(self) -> None:
        points = self.target.prior_points(np.random.default_rng(0), 8 * _PRIOR_STARTS)
        if not len(points):
            return
        # The best draws, some at random, and some stretched: the data may lie far out in the prior's tail.
        centre = np.median(points, axis=0)
        best = points[np.argsort(-self.target.log_density(points))[: _PRIOR_STARTS // 4]]
        stretched = [centre + stretch * (points[-2:] - centre) for stretch in (5, 50, 1e3, 1e5)]
        starts = np.vstack([best, *stretched, points[: _PRIOR_STARTS // 2]])
        shape = self.found[0] if self.found else rough_mode(self.target, best[0])
        known_early = self.found[:]
        failures = 0
        starts = starts[np.isfinite(self.target.log_density(starts))]
        for count, start in enumerate(metered(starts, current_progress(), _LABEL, "starts")):
            if count == 3 * _PRIOR_STARTS // 4:
                known_early = self.found[:]
            # Newton's method differences the gradient, which is dear, so it only finishes the climb.
            point = self._ascend(start, shape)
            # A point far below the known modes is one where the climb stalled, or one of no mass.
            heights = self.target.log_density(np.array([point, *(mode.mean for mode in self.found)]))
            if heights[0] > heights.max() - 50 - 5 * len(point) and not self.climb_from(point, steps=20):
                failures += 1
                if failures == _MOST_FAILURES:
                    break
        self.overflowed = self._still_finding(known_early)

    def _ascend(self, start: Array, shape: Gaussian) -> Array:
        """By L-BFGS, in coordinates whitened by `shape`."""
        from scipy.optimize import minimize

        def descent(z: Array) -> tuple[float, Array]:
            point = (start + shape.root.apply(z))[None]
            value = self.target.log_density(point)[0]
            gradient = shape.root.apply_transpose(self.target.gradient(point)[0])
            if not (np.isfinite(value) and np.isfinite(gradient).all()):
                return 1e300, np.zeros_like(z)
            return -value, -gradient

        options = {"maxfun": 200, "ftol": 1e-12, "gtol": 1e-7}
        result = minimize(descent, np.zeros_like(start), jac=True, method="L-BFGS-B", options=options)
        return start + shape.root.apply(result.x)
