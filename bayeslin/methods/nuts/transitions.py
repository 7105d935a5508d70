"""The transitions of multinomial NUTS (Hoffman and Gelman, 2014; Betancourt, 2017), compiled.

They run on any program of `kernels` that gives a value and a gradient. Positions are q, with z = scale q,
and the mass matrix in q is the identity.
"""

import math
from typing import NamedTuple

import numba
import numpy as np

from bayeslin.kernels.machine import call
from bayeslin.numerics.arrays import Array

MOST_DEPTH = 10
STATES = 1 << MOST_DEPTH
"""A trajectory has at most this many. The one at time t, which may be negative, is in row t mod STATES."""
_DIVERGENCE = 1000.0
"""An error in the energy above this is a divergence."""
_JITTER = 0.1
"""Each transition's step differs by up to this share, so that trajectories seldom close on themselves."""
# Dual averaging of the log step: γ, t₀ and κ in Hoffman and Gelman.
_SHRINKAGE = 0.05
_DELAY = 10
_FORGETTING = 0.75
COUNT, SHORTFALL, CENTRE, LOG_STEP, MEAN_LOG_STEP = range(5)
"""The entries of `Chain.tuning`."""


class Chain(NamedTuple):
    address: int
    code: Array
    table: Array
    memory: Array
    scale: Array
    position: Array
    """(STATES, d). Between transitions, the chain is at row 0."""
    momentum: Array
    gradient: Array
    log_density: Array
    energy: Array
    tuning: Array


@numba.njit(fastmath={"reassoc", "contract"}, error_model="numpy", no_cpython_wrapper=True, _nrt=False)
def _leapfrog(chain: Chain, old: int, new: int, step: float) -> None:
    q, p, g, memory = chain.position, chain.momentum, chain.gradient, chain.memory
    size = len(chain.scale)
    for i in range(size):
        p[new, i] = p[old, i] + step / 2 * g[old, i]
        q[new, i] = q[old, i] + step * p[new, i]
        memory[i] = chain.scale[i] * q[new, i]
    call(chain.address, chain.code.ctypes, chain.table.ctypes, memory.ctypes, 0)
    kinetic = 0.0
    for i in range(size):
        g[new, i] = chain.scale[i] * memory[size + 1 + i]
        p[new, i] += step / 2 * g[new, i]
        kinetic += p[new, i] ** 2 / 2
    chain.log_density[new] = memory[size]
    chain.energy[new] = kinetic - memory[size]


@numba.njit(fastmath={"reassoc", "contract"}, no_cpython_wrapper=True, _nrt=False)
def _turns(q: Array, p: Array, one: int, other: int) -> bool:
    """Whether the states at these two times have begun to approach each other."""
    early = min(one, other) % STATES
    late = max(one, other) % STATES
    at_early = at_late = 0.0
    for i in range(q.shape[1]):
        at_early += (q[late, i] - q[early, i]) * p[early, i]
        at_late += (q[late, i] - q[early, i]) * p[late, i]
    return at_early < 0 or at_late < 0


@numba.njit(no_cpython_wrapper=True, _nrt=False)
def _tree_turns(q: Array, p: Array, last: int, direction: int, length: int) -> bool:
    """Across the tree that ends at `last`, and across each half with one state of the other."""
    first = last - direction * (length - 1)
    middle = last - direction * (length // 2)
    if _turns(q, p, first, last):
        return True
    return length > 2 and (_turns(q, p, first, middle + direction) or _turns(q, p, middle, last))


@numba.njit(error_model="numpy", no_cpython_wrapper=True)
def _transition(chain: Chain, step: float, rng: np.random.Generator) -> tuple[int, int, float, bool]:
    """From row 0: the row that is drawn, the number of steps, their mean acceptance, and any divergence."""
    q, p = chain.position, chain.momentum
    energy = -chain.log_density[0]
    for i in range(q.shape[1]):
        p[0, i] = rng.standard_normal()
        energy += p[0, i] ** 2 / 2
    chain.energy[0] = energy
    earliest = latest = drawn = steps = 0
    log_weight = accepted = 0.0
    for depth in range(MOST_DEPTH):
        direction = 1 if rng.random() < 0.5 else -1
        time = latest if direction > 0 else earliest
        candidate = 0
        new_log_weight = -np.inf
        for count in range(1, (1 << depth) + 1):
            _leapfrog(chain, time % STATES, (time + direction) % STATES, direction * step)
            time += direction
            steps += 1
            gain = energy - chain.energy[time % STATES]
            if not -_DIVERGENCE < gain < np.inf:
                return drawn, steps, accepted / steps, True
            accepted += math.exp(min(gain, 0.0))
            new_log_weight = np.logaddexp(new_log_weight, gain)
            if count == 1 or rng.random() < math.exp(gain - new_log_weight):
                candidate = time % STATES
            # Each subtree that this state completes must not turn. If one does, the new half is dropped.
            length = 2
            while count % length == 0:
                if _tree_turns(q, p, time, direction, length):
                    return drawn, steps, accepted / steps, False
                length *= 2
        # The new half is favoured, which moves the chain further.
        if rng.random() < math.exp(new_log_weight - log_weight):
            drawn = candidate
        log_weight = np.logaddexp(log_weight, new_log_weight)
        earliest = min(earliest, time)
        latest = max(latest, time)
        if _tree_turns(q, p, time, direction, 2 << depth):
            break
    return drawn, steps, accepted / steps, False


@numba.njit(cache=True, nogil=True, error_model="numpy")
def advance(
    chain: Chain, rng: np.random.Generator, accept: float, points: Array, gradients: Array, stats: Array
) -> None:
    """Fill rows of z and of statistics. In warm-up, `gradients` has rows too, and the step is tuned."""
    tuning = chain.tuning
    warming = len(gradients) > 0
    for i in range(len(chain.scale)):
        chain.momentum[0, i] = chain.gradient[0, i] = 0.0
    _leapfrog(chain, 0, 0, 0.0)
    for draw in range(len(points)):
        step = math.exp(tuning[LOG_STEP if warming else MEAN_LOG_STEP])
        step *= 1 + _JITTER * (2 * rng.random() - 1)
        drawn, steps, accepted, diverged = _transition(chain, step, rng)
        chain.log_density[0] = chain.log_density[drawn]
        for i in range(len(chain.scale)):
            chain.position[0, i] = chain.position[drawn, i]
            chain.gradient[0, i] = chain.gradient[drawn, i]
            points[draw, i] = chain.scale[i] * chain.position[0, i]
        for column, value in enumerate(
            (chain.log_density[0], chain.energy[drawn], 1.0 * diverged, 1.0 * steps, step)
        ):
            stats[draw, column] = value
        if warming:
            for i in range(len(chain.scale)):
                gradients[draw, i] = chain.gradient[0, i] / chain.scale[i]
            tuning[COUNT] += 1
            count = tuning[COUNT]
            tuning[SHORTFALL] += (accept - accepted - tuning[SHORTFALL]) / (count + _DELAY)
            tuning[LOG_STEP] = tuning[CENTRE] - math.sqrt(count) / _SHRINKAGE * tuning[SHORTFALL]
            tuning[MEAN_LOG_STEP] += count**-_FORGETTING * (tuning[LOG_STEP] - tuning[MEAN_LOG_STEP])
