"""Annealed importance sampling (Neal, 2001), for posteriors that no one proposal covers.

Each particle passes alone through the densities q^(1−β) p^β, taking one Hamiltonian step at each.
Nothing is resampled, so the particles stay independent, and k-hat and the ESS mean what they say.
"""

from collections.abc import Iterator

import numpy as np

from bayeslin.core.fit import Settings
from bayeslin.core.target import Target
from bayeslin.methods.importance.proposals import Blend, Student, blend
from bayeslin.methods.importance.samples import EFFICIENT, LEAST_ESS, PILOT, Sample, weigh
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian

LEAPFROGS = 4
_MOST_WORK = 2e10
"""Factor evaluations that tempering may spend: a few minutes."""


def tempered(
    target: Target,
    student: Student,
    guards: list[tuple[Student, float]],
    wanted: float,
    most: int,
    settings: Settings,
    rng: np.random.Generator,
) -> Iterator[Sample]:
    """Pilot runs tune the step, the proposal and the number of stages; then longer and longer real ones."""
    cost = target.cost + max(20, 5 * len(guards)) * target.dimension
    affordable = _MOST_WORK / ((LEAPFROGS + 1) * cost)
    stages = 4
    step = 0.8 * target.dimension**-0.25

    def run(size: int) -> tuple[Sample, float]:
        *weighted, acceptance = anneal(target, blend(student, guards), student.shape, stages, step, size, rng)
        return weigh(target, f"tempering in {stages} stages", *weighted), acceptance

    while True:
        settings.progress(f"Tuning importance sampling with {stages} tempering stages")
        pilot, acceptance = run(PILOT // 2)
        step *= np.exp(2 * (acceptance - 0.7))
        student = student.matched(pilot.points, pilot.smoothed)
        if pilot.efficiency > EFFICIENT or stages >= 256 or 2 * stages * 4 * LEAST_ESS > affordable:
            break
        stages *= 2
    for _ in range(2):
        size = int(
            max(min(1.3 * wanted / pilot.efficiency, 4 * wanted, most, affordable / stages), PILOT + 1)
        )
        settings.progress(f"Importance sampling: {size:,} draws through {stages} tempering stages")
        sample, _ = run(size)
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
) -> tuple[Array, Array, float]:
    """The points, their log weights and the acceptance rate. Moves are whitened by `shape`."""
    mean = shape.mean
    scale = shape.root

    def logs(z: Array) -> Array:
        points = mean + scale.apply(z)
        return np.array([proposal.log_density(points), np.maximum(target.log_density(points), -1e300)])

    def slopes(z: Array) -> Array:
        points = mean + scale.apply(z)
        return np.nan_to_num([scale.apply_transpose(each.gradient(points)) for each in (proposal, target)])

    z = scale.whiten(proposal.draw(rng, size) - mean)
    here = logs(z)
    gradient = slopes(z)
    log_weights = np.zeros(size)
    accepted = 0.0
    # Stages crowd at both ends, where one density's tails meet the other's.
    betas = np.sin(np.linspace(0, np.pi / 2, stages + 1)) ** 2
    for before, beta in zip(betas[:-1], betas[1:], strict=True):
        log_weights += (beta - before) * (here[1] - here[0])
        # Each particle has a step of its own: walls need short ones and tails long ones.
        steps = step * np.exp(rng.uniform(-1, 0.7, (size, 1)))
        momentum = rng.standard_normal(z.shape)
        moved, pushed, force = z, momentum, gradient
        with np.errstate(all="ignore"):
            for _ in range(LEAPFROGS):
                pushed = pushed + steps / 2 * ((1 - beta) * force[0] + beta * force[1])
                moved = np.clip(np.nan_to_num(moved + steps * pushed), -1e100, 1e100)
                force = slopes(moved)
                pushed = pushed + steps / 2 * ((1 - beta) * force[0] + beta * force[1])
            there = logs(moved)
            gain = np.array([1 - beta, beta]) @ (there - here) + (momentum**2 - pushed**2).sum(axis=1) / 2
        keep = np.log(rng.random(size)) < gain
        z[keep], gradient[:, keep], here[:, keep] = moved[keep], force[:, keep], there[:, keep]
        accepted += keep.mean() / stages
    return mean + scale.apply(z), log_weights, accepted
