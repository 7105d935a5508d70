"""Where an inner method starts at a new h: at what its solutions at other h foretell."""

from collections import deque
from dataclasses import replace

import numpy as np

from bayeslin.methods.integration import Inner, Solution
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.latent import LatentTarget

_MOST_KEPT = 8_000_000
"""Numbers in all the solutions that are remembered, unless the fewest that serve have more."""
_FEWEST, _MOST = 4, 48
_NOISE = 1e-4
"""The relative error of a solution."""
_REACH = 0.7
"""In h. Further than this from all that is known, the given start is as good."""


def with_foretold_starts(joint: LatentTarget, inner: Inner) -> Inner:
    """Only where there is one solution at each h, so that the start cannot change the answer."""
    if joint.gaussian or joint.heavy_tailed or not joint.structured:
        return inner
    size = joint.latent_size + 2 * joint.cost
    known: deque[tuple[Array | float, Array, list[Array]]] = deque(
        maxlen=min(max(_MOST_KEPT // size, _FEWEST), _MOST)
    )

    def started(given: LatentTarget, near: Solution | None) -> Solution:
        if near is not None and len(known) > 1:
            hypers, means, states = zip(*known, strict=True)
            gaps = np.array(hypers) - given.held
            if np.linalg.norm(gaps, axis=1).min() < _REACH:
                shares = _shares(gaps)
                closest = states[int(np.linalg.norm(gaps, axis=1).argmin())]
                sites = [_blend(shares, each, old) for old, *each in zip(closest, *states, strict=True)]
                near = replace(near, q=Gaussian(shares @ np.array(means), near.q.root), state=sites or None)
        found = inner(given, near)
        if found.converged:
            known.append((given.held, found.q.mean, found.state or []))
        return found

    return started


def _shares(gaps: Array) -> Array:
    """Weights that sum to one, and cancel two terms of a Taylor series at least cost in the third."""
    i, j = np.triu_indices(gaps.shape[1])
    terms = np.hstack([gaps, gaps[:, i] * gaps[:, j] / 2])
    left = np.linalg.norm(gaps, axis=1) ** 3 / 6 + _NOISE
    shares = np.linalg.solve(terms @ terms.T + np.diag(left**2), np.ones(len(gaps)))
    return shares / shares.sum()


def _blend(shares: Array, sites: list[Array], closest: Array) -> Array:
    """A site whose precision would fall by half stays as it was."""
    blend = sum(share * site for share, site in zip(shares, sites, strict=True))
    return np.where(blend[0] > closest[0] / 2, blend, closest)  # type: ignore[index]
