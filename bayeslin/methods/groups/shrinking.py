"""A change of variables for group effects that is cheap, and simple enough to write into PyMC's graph.

Each effect is measured from a mean that shrinks as its group's sd falls, in units of the spread that it
has at that sd. That takes the funnel out of one effect at a time. The ties between effects stay, so NUTS
takes more steps here than in `recentring`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.target import Target
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import multiply
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.groups.target import GroupedTarget


@dataclass(frozen=True, eq=False)
class Shrunk(Target):
    """The joint target in (z of the coefficients, z of the effects, h)."""

    target: GroupedTarget
    hyper: Array
    mean: Array
    """Of u, at that h."""
    follow: Array
    """(coefficients, u): how u moves with the coefficients' z."""
    information: Array
    """How much the rows add to each effect's precision."""

    @classmethod
    def about(cls, target: GroupedTarget, hyper: Array, latent: Gaussian) -> "Shrunk":
        """`latent` approximates u at this h."""
        size = target.coefficients
        span = target.effect_span
        root = latent.on_axes(np.arange(size)).root
        follow = root.whiten(multiply(latent.root, np.eye(size, span.stop)).T).T
        effects = sparse.eye_array(span.stop - size, span.stop, k=size, format="csr")
        variances = latent.root.variances(effects)
        # What is left given the coefficients can be lost in rounding.
        left = np.maximum(variances - np.square(follow[:, span]).sum(axis=0), 1e-12 * variances)
        information = np.maximum(1 / left - np.exp(-2 * hyper[_sd_axes(target)]), 0)
        return cls(target, hyper, latent.mean, follow, information)

    @cached_property
    def parameters(self) -> Parameters:  # type: ignore[override]
        joint = self.target.joint.parameters
        place = Curved(lambda points: joint.constrain(self.joint_points(points)[0]))
        return Parameters().plus("value", joint.names, joint.dimension, place, "other")

    def joint_points(self, points: Any, library: Any = np) -> tuple[Any, Any]:
        """θ of the joint target, and the log Jacobian. `library` is NumPy or `pytensor.tensor`."""
        span = self.target.effect_span
        axes = _sd_axes(self.target)
        hyper = points[..., span.stop :]
        weight = 1.0
        if (noise := self.target.noise_axis) is not None:
            weight = library.exp(2 * (self.hyper[noise] - hyper[..., noise : noise + 1]))
        precision = weight * self.information + library.exp(-2 * hyper)[..., axes]
        shrinkage = weight * (self.information + np.exp(-2 * self.hyper[axes])) / precision
        centre = self.mean + library.dot(points[..., : span.start], self.follow)
        effects = shrinkage * centre[..., span] + points[..., span] / library.sqrt(precision)
        constant = np.linalg.slogdet(self.follow[:, : span.start])[1]
        log_jacobian = constant - library.log(precision).sum(axis=-1) / 2
        return library.concatenate([centre[..., : span.start], effects, hyper], axis=-1), log_jacobian

    def _log_density(self, points: Array) -> Array:
        placed, log_jacobian = self.joint_points(points)
        return self.target.joint.log_density(placed) + log_jacobian


def _sd_axes(target: GroupedTarget) -> Array:
    """For each effect, where the log of its sd is in h."""
    return np.concatenate(
        [
            np.tile(each.covariance.start + np.arange(each.place.size), each.place.count)
            for each in target.groups
        ]
    )
