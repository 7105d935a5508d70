"""Gaussians too large to keep by the hundred. Each keeps what it takes to make its root again."""

from dataclasses import dataclass, replace
from typing import Any

from bayeslin.methods.integration import Inner, Solution
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.targets.latent import LatentTarget


@dataclass(frozen=True, eq=False)
class RemadeRoot:
    """Every use factorises a matrix, so for several, take `made` first."""

    given: LatentTarget
    mean: Array
    sites: list[Array] | None
    """EP's. Without them, the curvature is that at the mean."""
    log_det: float

    def made(self) -> CovarianceRoot:
        if self.sites is None:
            return self.given.expand(self.mean).curvature().inverse_root()
        return self.given.curvature([site[0] for site in self.sites]).inverse_root()

    def apply(self, z: Array) -> Array:
        return self.made().apply(z)

    def apply_transpose(self, x: Array) -> Array:
        return self.made().apply_transpose(x)

    def whiten(self, x: Array) -> Array:
        return self.made().whiten(x)

    def variances(self, rows: Any) -> Array:
        return self.made().variances(rows)


def with_remade_roots(inner: Inner) -> Inner:
    def light(given: LatentTarget, near: Solution | None) -> Solution:
        found = inner(given, near)
        root = RemadeRoot(given, found.q.mean, found.state, found.q.root.log_det)
        return replace(found, q=replace(found.q, root=root))

    return light
