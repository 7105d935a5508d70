"""Whether a grouped model has modes that take different rows for outliers."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayeslin.core.progress import metered
from bayeslin.methods.integration.runs import MATTERS, Run, Runs
from bayeslin.methods.modes.outliers import plane_starts, swap_starts
from bayeslin.methods.nested_laplace import at_mode
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import GroupedTarget

_SEARCHING = "Searching for other modes"
_FAR = 6.0
"""In sds of the main mode. A group's integral reaches a mode that is nearer than this."""
_VARIANCE = 0.1
"""What a far mode must add to the variance in its direction, as a share of the main mode's, to matter."""
_HOPELESS = 0.05
"""A start this much worse than the mode for each row, beyond `MATTERS`, is not climbed from."""


def has_rival_modes(target: GroupedTarget, hyper: Array, progress: Callable[[str], None]) -> bool:
    """`hyper` is the peak from which every method starts."""
    joint = target.joint
    if (main := Runs(joint, at_mode).at(hyper, None)) is None:
        return True
    mode = main.solution.q.mean

    def runs_from(start: Array) -> Runs:
        return Runs(replace(joint, origin=start), at_mode)

    for start in metered(swap_starts(joint.given(hyper), mode), progress, _SEARCHING, "starts"):
        if _is_rival(runs_from(start).at(hyper, None), main):
            return True
    points = list(plane_starts(joint, np.append(mode, hyper), target.coefficients))
    for point in metered(points, progress, _SEARCHING, "starts"):
        start, guess = np.split(point, [len(mode)])
        runs = runs_from(start)
        first = runs.at(guess, None)
        close = first and first.log_evidence > main.log_evidence - MATTERS - _HOPELESS * target.cost
        if first and close and _distance(first, main) > _FAR:
            peak = runs.peak(guess)
            if peak and _is_rival(peak[0], main):
                return True
    return False


def _distance(run: Run, main: Run) -> float:
    """In the sds of whichever is narrower."""
    step = run.solution.q.mean - main.solution.q.mean
    return max(float(np.linalg.norm(each.solution.q.root.whiten(step))) for each in (run, main))


def _is_rival(run: Run | None, main: Run) -> bool:
    if run is None or not run.solution.converged:
        return False
    distance = _distance(run, main)
    return distance > _FAR and run.log_evidence - main.log_evidence > np.log(_VARIANCE / distance**2)
