"""A maximum that lies in a limit: a dispersion of zero, or infinite degrees of freedom.

There the log likelihood is level in h, the parameter's logarithm, so Newton's method would creep on for
ever. It is stopped early, and each parameter is tried far out. One that loses nothing is held there.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bayeslin.core.errors import InputError, Note
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.newton import Maximum
from bayeslin.terms.likelihoods import Likelihood

ROUGHLY = 1e-3
"""The Newton decrement at which a first search stops."""
_FAR = 10.0
"""In h. What was left to gain after the first search is then about 1e-8."""
_LEVEL = 1e-5
_RUN_AWAY = 12.0
"""A search that fails this far below its start in h was following a likelihood that has no bound."""
_SAME_HEIGHT = 1e-3
_RIVAL = 3.0
"""In log likelihood: a maximum that is lower by less than this explains the data about as well."""
_SIMPLER = {("negative-binomial", "dispersion"): "poisson", ("student", "nu"): "gaussian"}

Climb = Callable[[Array, Array, float], Maximum]
"""(a point, the axes that may move, a tolerance) → the maximum over those axes."""


@dataclass(frozen=True, eq=False)
class Summit:
    """Where one search ended. The point's last coordinates are h."""

    point: Array
    value: float
    root: Array | None
    """S, with S Sᵀ the sampling covariance and zero rows for what is held. None if there is none."""
    converged: bool
    iterations: int
    limits: dict[int, float] = field(default_factory=dict)
    """0 or infinity, for each axis of h that is held."""
    vanishing: int | None = None
    """The axis of h along which the search fell without end, if it did."""


def ascend(climb: Climb, value: Callable[[Array], float], start: Array, own: int, tolerance: float) -> Summit:
    """Climb from `start`, whose last `own` coordinates are h."""
    first = len(start) - own
    free = np.arange(len(start))
    point = start.copy()
    limits: dict[int, float] = {}
    peak = climb(point, free, ROUGHLY if own else tolerance)
    iterations = peak.iterations
    point = peak.point.copy()
    if own and peak.converged:
        for axis in range(own):
            if side := _level_side(value, point, first + axis):
                point[first + axis] += side * _FAR
                limits[axis] = np.inf if side > 0 else 0.0
        free = np.setdiff1d(free, [first + axis for axis in limits])
        peak = climb(point, free, tolerance)
        iterations += peak.iterations
        point[free] = peak.point
    root = None
    if peak.root is not None:
        root = np.zeros((len(point), len(free)))
        root[free] = peak.root.apply(np.eye(len(free))).T
    fall = (start - point)[first:]
    vanishing = int(fall.argmax()) if own and not peak.converged and fall.max() > _RUN_AWAY else None
    return Summit(point, peak.value, root, peak.converged, iterations, limits, vanishing)


def _level_side(value: Callable[[Array], float], point: Array, axis: int) -> int:
    """+1 or −1 if the likelihood is level, and no lower, far out on that side; and otherwise 0."""
    here = value(point)
    for side in (-1, 1):
        step = side * np.eye(len(point))[axis]
        far = value(point + _FAR * step)
        if far > here - _LEVEL and abs(value(point + (_FAR + 1) * step) - far) < _LEVEL:
            return side
    return 0


def highest(summits: Sequence[Summit], likelihood: Likelihood, method: str) -> tuple[Summit, list[Note]]:
    """The best of several searches, and the warnings that they call for."""
    names = likelihood.free.names
    settled = sorted((each for each in summits if each.converged), key=lambda each: -each.value)
    vanishing = next((names[each.vanishing] for each in summits if each.vanishing is not None), None)
    if not settled and vanishing:
        raise unbounded(method, vanishing)
    best = settled[0] if settled else max(summits, key=lambda each: each.value)
    notes = [_limit_note(likelihood.name, names[axis], limit) for axis, limit in best.limits.items()]
    if vanishing:
        notes.append(
            Note(
                "unbounded-likelihood",
                f"This is only a local maximum: the likelihood rises for ever as {vanishing} falls, "
                "by fitting some rows exactly. That happens with few rows or many equal responses. Check "
                "the estimates against --method auto.",
            )
        )
    if rivals := [each for each in settled if _SAME_HEIGHT < best.value - each.value < _RIVAL]:
        notes.append(
            Note(
                "several-maxima",
                f"The likelihood has another maximum, whose log is lower by only "
                f"{best.value - rivals[0].value:.2g}. The estimates and standard errors describe the highest "
                "that was found, and ignore the other. Use `check`, whose posterior weighs them all.",
            )
        )
    return best, notes


def unbounded(method: str, name: str) -> InputError:
    return InputError(
        f"{method} has no estimate: the formula can fit so many of the rows exactly that the likelihood "
        f"rises for ever as {name} falls. Look for repeated responses, or use fewer columns, another family "
        "or --method auto."
    )


def _limit_note(family: str, name: str, limit: float) -> Note:
    simpler = _SIMPLER.get((family, name))
    meaning = f", where this model is that of --family {simpler}" if simpler else ""
    return Note(
        "boundary-estimate",
        f"The likelihood is highest with {name} {'infinite' if limit else 'at 0'}{meaning}. It has no "
        "standard error there, and the others take it as known. --method auto averages over its values.",
    )
