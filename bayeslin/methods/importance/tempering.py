"""Annealed importance sampling (Neal, 2001), for posteriors that no one proposal covers.

Each particle passes alone through the densities q^(1−β) p^β, taking one Hamiltonian step at each.
Nothing is resampled, so the particles stay independent, and k-hat and the ESS mean what they say.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.progress import Meter
from bayeslin.core.target import Target
from bayeslin.methods.importance.proposals import Blend, Student, blend
from bayeslin.methods.importance.samples import EFFICIENT, LEAST_ESS, PILOT, Sample, weigh
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.gaussian import Gaussian

LEAPFROGS = 4
_MOST_WORK = 2e10
"""Factor evaluations that tempering may spend: a few minutes."""
_MOST_GAIN = 3.0
"""How many times as efficient as its best late pilot a real run might be. Pilots mostly flatter it."""
_CELLS = 1 << 15
"""Of the particles that move together. A step holds about ten such arrays, and they should fit the cache."""
_WIDE = 128
"""With more parameters the time goes on matrix products, which need many particles at once."""


def tempered(
    target: Target,
    student: Student,
    guards: list[tuple[Student, float]],
    wanted: float,
    most: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Sample]:
    """Pilot runs tune the step, the proposal and the number of stages; then longer and longer real ones.

    If the pilots show that no affordable run could be trusted, the better of the last two is all there is.
    """
    cost = target.cost + max(20, 5 * len(guards)) * target.dimension
    affordable = _MOST_WORK / ((LEAPFROGS + 1) * cost)
    stages = 4
    step = 0.8 * target.dimension**-0.25

    def run(size: int, label: str) -> tuple[Sample, float]:
        label = f"{label}, {size:,} draws through {stages} stages"
        settings.progress(label)
        meter = Meter(settings.progress, label, size * stages, "moves")
        *weighted, acceptance = anneal(
            target, blend(student, guards), student.shape, stages, step, size, rng, meter
        )
        return weigh(target, f"tempering in {stages} stages", *weighted), acceptance

    pilots = []
    while True:
        pilot, acceptance = run(PILOT // 2, "Tuning the tempering")
        pilots.append(pilot)
        step *= np.exp(2 * (acceptance - 0.7))
        student = student.matched(pilot.points, pilot.smoothed)
        if pilot.efficiency > EFFICIENT or stages >= 256 or 2 * stages * 4 * LEAST_ESS > affordable:
            break
        stages *= 2
    best = max(pilots[-2:], key=lambda each: each.efficiency)
    for _ in range(2):
        size = int(
            max(min(1.3 * wanted / pilot.efficiency, 4 * wanted, most, affordable / stages), PILOT + 1)
        )
        if _MOST_GAIN * best.efficiency * size < LEAST_ESS:
            reason = (
                f"tempering was given up, as its longest run would reach an ESS of only about "
                f"{best.efficiency * size:,.0f}"
            )
            yield replace(best, given_up=reason)
            return
        sample, _ = run(size, "Tempering")
        yield sample
        student = student.matched(sample.points, sample.smoothed)
        stages *= 4
        if not sample.doubts or stages > 512 or stages * 2 * LEAST_ESS > affordable:
            return


def anneal(
    target: Target,
    proposal: Student | Blend[Student],
    shape: Gaussian,
    stages: int,
    step: float,
    size: int,
    rng: np.random.Generator,
    meter: Meter,
) -> tuple[Array, Array, float]:
    """The points, their log weights and the acceptance rate. Moves are whitened by `shape`."""
    mean = shape.mean
    scale = shape.root

    def logs(z: Array) -> Array:
        points = mean + scale.apply(z)
        return np.array([proposal.log_density(points), np.maximum(target.log_density(points), -1e300)])

    def slopes(z: Array) -> Array:
        points = mean + scale.apply(z)
        return _finite(
            np.array([scale.apply_transpose(each.gradient(points)) for each in (proposal, target)])
        )

    @np.errstate(all="ignore")
    def move(some: slice, beta: float, steps: Array, momentum: Array, least_gain: Array) -> int:
        """One Hamiltonian step for some of the particles, in place. Returns how many took it."""
        moved, pushed, force = z[some], momentum, gradient[:, some]
        push = steps / 2 * ((1 - beta) * force[0] + beta * force[1])
        for _ in range(LEAPFROGS):
            pushed = pushed + push
            moved = np.clip(_finite(moved + steps * pushed), -1e100, 1e100)
            force = slopes(moved)
            push = steps / 2 * ((1 - beta) * force[0] + beta * force[1])
            pushed += push
        there = logs(moved)
        gain = (
            np.array([1 - beta, beta]) @ (there - here[:, some]) + (momentum**2 - pushed**2).sum(axis=1) / 2
        )
        keep = least_gain < gain
        kept = some.start + np.flatnonzero(keep)
        z[kept], gradient[:, kept], here[:, kept] = moved[keep], force[:, keep], there[:, keep]
        return len(kept)

    z = scale.whiten(proposal.draw(rng, size) - mean)
    here = logs(z)
    gradient = slopes(z)
    log_weights = np.zeros(size)
    accepted = 0
    # Stages crowd at both ends, where one density's tails meet the other's.
    betas = np.sin(np.linspace(0, np.pi / 2, stages + 1)) ** 2
    for before, beta in zip(betas[:-1], betas[1:], strict=True):
        log_weights += (beta - before) * (here[1] - here[0])
        # Each particle has a step of its own: walls need short ones and tails long ones.
        steps = step * np.exp(rng.uniform(-1, 0.7, (size, 1)))
        momentum = rng.standard_normal(z.shape)
        least_gain = np.log(rng.random(size))
        for some in blocks(size, min(z.shape[1], _WIDE), _CELLS):
            accepted += move(some, beta, steps[some], momentum[some], least_gain[some])
            meter.advance(some.stop - some.start)
    return mean + scale.apply(z), log_weights, accepted / (size * stages)


def _finite(values: Array) -> Array:
    return values if np.isfinite(values).all() else np.nan_to_num(values)
