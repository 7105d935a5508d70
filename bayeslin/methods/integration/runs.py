"""Running the inner method at one h after another, and finding where its evidence peaks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from bayeslin.core.fit import silent
from bayeslin.core.progress import Meter
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import DenseCurvature
from bayeslin.numerics.newton import Expansion, maximise
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import LatentTarget

NEGLIGIBLE = 14.0
"""A fall in the log evidence beyond which there is no mass to speak of."""
MATTERS = 8.0
"""Within this fall, a run that has not converged spoils the whole."""
_STEP = 0.02
_FARTHEST = 15.0
_WIDEST = 2.0
USUAL_RUNS = 22
"""For each hyperparameter, once a normal peak has been found."""
_USUAL_STEPS = 5
"""Of Newton's method, on the way to the peak."""


@dataclass(frozen=True, eq=False)
class Solution:
    """What an inner method makes of a target with no hyperparameters left."""

    q: Gaussian
    log_evidence: float
    converged: bool = True
    iterations: int = 0
    state: Any = None
    """Whatever else helps the method to start from here at a nearby h."""


Inner = Callable[[LatentTarget, Solution | None], Solution]
"""(the target given h, the solution at a nearby h if there is one) → the solution."""


@dataclass(frozen=True, eq=False)
class Run:
    hyper: Array
    solution: Solution

    @property
    def log_evidence(self) -> float:
        return self.solution.log_evidence


@dataclass(eq=False)
class Runs:
    target: LatentTarget
    inner: Inner
    progress: Callable[[str], None] = silent
    iterations: int = 0
    """The inner method's, over all runs."""

    def __post_init__(self) -> None:
        self._meter = Meter(self.progress, "Integrating over the hyperparameters", None, "points")
        size = self.target.hyper_size
        to_peaks = _USUAL_STEPS * (1 + size + size**2) * len(self.target.guesses)
        self.begin("finding the peak", to_peaks + USUAL_RUNS * size)

    def begin(self, stage: str, left: int) -> None:
        """Name the runs that follow. About so many are `left`, in this stage and the later ones."""
        self._stage = stage
        self._meter.expect(left)

    def at(self, hyper: Array, near: Run | None) -> Run | None:
        """None where the method breaks down, as it may at an extreme h."""
        try:
            with np.errstate(all="ignore"):
                solution = self.inner(self.target.given(hyper), near.solution if near else None)
        except (ArithmeticError, np.linalg.LinAlgError):
            return None if near is None else self.at(hyper, None)
        self._meter.advance(detail=self._stage)
        self.iterations += solution.iterations
        return Run(hyper, solution) if np.isfinite(solution.log_evidence) else None

    def peak(self, guess: Array) -> tuple[Run, Gaussian] | None:
        """The best run on the way up from `guess`, and a Gaussian in h that is about as wide as the peak."""
        best = self.at(guess, None)
        if best is None:
            return None

        def height(hyper: Array) -> float:
            run = self.at(hyper, best)
            return run.log_evidence if run else -np.inf

        def expand(hyper: Array) -> Expansion:
            nonlocal best
            assert best is not None
            move = np.abs(hyper - best.hyper).max()
            # A second run at the best point could come out a shade lower, and leave the peak with no width.
            if move == 0:
                return _differenced(height, hyper, best.log_evidence)
            run = self.at(hyper, best) if move < _WIDEST else None
            if run is None or run.log_evidence < best.log_evidence - 1e-6:
                return Expansion(-np.inf, 0 * hyper, lambda: DenseCurvature(np.eye(len(hyper))))
            best = run
            return _differenced(height, hyper, run.log_evidence)

        found = maximise(expand, guess, tolerance=0.02, iterations=40)
        root = 0.1 * np.eye(len(guess)) if found.root is None else found.root.apply(np.eye(len(guess))).T
        left, widths, _ = np.linalg.svd(root)
        return best, Gaussian(best.hyper, DenseRoot(left * np.minimum(widths, _WIDEST)))

    def walk(self, start: Run, step: Array, growth: float) -> Iterator[Run]:
        """Runs along a line, each begun from the last, until the evidence is negligible."""
        last, hyper, top = start, start.hyper, start.log_evidence
        for _ in range(80):
            fall = top - last.log_evidence
            if fall > NEGLIGIBLE or np.abs(hyper - start.hyper).max() > _FARTHEST:
                return
            step = step * (max(growth, 1.5) if fall > 4 else growth)
            hyper = hyper + step
            if (run := self.at(hyper, last)) is None:
                return
            last, top = run, max(top, run.log_evidence)
            yield run

    def ridge(self, start: Run, giver: int, taker: int) -> Iterator[Run]:
        """Runs along the curve on which one sd hands its variance to another, until none is left."""
        last, step = start, 0.1
        while start.log_evidence - last.log_evidence < NEGLIGIBLE and step < _FARTHEST:
            hyper = handed_over(start.hyper, giver, taker, last.hyper[giver] - step)
            if (run := self.at(hyper, last)) is None:
                return
            last, step = run, 1.3 * step
            yield run


def handed_over(hyper: Array, giver: int, taker: int, level: float) -> Array:
    """h with one log sd lowered to `level`, and another raised so that the sum of their variances stays."""
    moved = hyper.copy()
    moved[giver] = level
    moved[taker] = np.log(np.exp(2 * hyper[taker]) + np.exp(2 * hyper[giver]) - np.exp(2 * level)) / 2
    return moved


def all_converged(runs: list[Run]) -> bool:
    top = max(run.log_evidence for run in runs)
    return all(run.solution.converged or run.log_evidence < top - MATTERS for run in runs)


def _differenced(height: Callable[[Array], float], point: Array, value: float) -> Expansion:
    """From the fewest runs that give central differences: two for each axis, and two for each pair."""
    steps = _STEP * np.eye(len(point))
    right, left = (np.array([height(point + side * step) for step in steps]) for side in (1, -1))

    def curvature() -> DenseCurvature:
        matrix = np.diag(2 * value - right - left)
        for i, j in combinations(range(len(point)), 2):
            both = 2 * value - height(point + steps[i] + steps[j]) - height(point - steps[i] - steps[j])
            matrix[i, j] = matrix[j, i] = (both - matrix[i, i] - matrix[j, j]) / 2
        return DenseCurvature(np.nan_to_num(matrix / _STEP**2, posinf=0, neginf=0))

    return Expansion(value, (right - left) / (2 * _STEP), curvature)
