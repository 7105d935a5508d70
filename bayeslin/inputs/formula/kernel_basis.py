"""A kernel basis, which lets a linear model draw the boundaries of a kernel machine."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeslin.inputs import limits
from bayeslin.inputs.formula.transform import StatefulTransform, choice, number, spread, whole
from bayeslin.numerics.arrays import Array

_LEAST_EIGENVALUE = 1e-10


@dataclass(frozen=True)
class KernelBasis(StatefulTransform):
    """φⱼ(x) = k(x, cⱼ), for centres cⱼ among the training rows; x is (n, d).

    k is exp(−γ‖x − c‖²), (1 + xᵀc)^degree or xᵀc. Whitened, φ(x) = K^(−1/2) k(x) with K the kernel
    among the centres, so that φ(x)ᵀφ(x′) is Nyström's approximation of k(x, x′) and ‖w‖² is the
    norm that a maximum-margin classifier penalises. Williams and Seeger (2001).
    """

    centers: list[list[float]]
    kind: str
    gamma: float
    degree: int
    whitening: list[list[float]]
    several_inputs = True

    @classmethod
    def learn(
        cls,
        x: Array,
        counts: Array,
        df: Any = 20,
        kind: Any = "rbf",
        gamma: Any = None,
        degree: Any = 3,
        whiten: Any = False,
    ) -> "KernelBasis":
        spread(x[:, np.ptp(x, axis=0).argmax()])
        mean = np.average(x, axis=0, weights=counts)
        if gamma is None:
            gamma = float(1 / np.average((x - mean) ** 2, axis=0, weights=counts).sum())
        centers = _spread_out(np.unique(x, axis=0), whole(df, "df", 1, limits.BASIS_SIZE))
        kind = choice(kind, "kind", ("rbf", "poly", "linear"))
        degree = whole(degree, "degree", 1, limits.DEGREE)
        basis = cls(centers.tolist(), kind, number(gamma, "gamma", positive=True), degree, [])
        if not whiten:
            return basis
        values, vectors = np.linalg.eigh(basis(centers))
        kept = values > _LEAST_EIGENVALUE * values[-1]
        root = vectors[:, kept] / np.sqrt(values[kept])
        # The symmetric root keeps a column for each centre; a kernel of lower rank has fewer.
        return replace(basis, whitening=(root @ vectors.T if kept.all() else root[:, ::-1]).tolist())

    @property
    def labels(self) -> range:
        return range(1, len(self.whitening[0] if self.whitening else self.centers) + 1)

    def __call__(self, x: Array) -> Array:
        limits.check_memory(8 * len(x) * len(self.centers), "The kernel basis", "Use a smaller df.")
        centers = np.array(self.centers)
        if choice(self.kind, "kind", ("rbf", "poly", "linear")) == "rbf":
            squares = sum((mine[:, None] - theirs) ** 2 for mine, theirs in zip(x.T, centers.T, strict=True))
            values = np.exp(-self.gamma * squares)
        else:
            values = x @ centers.T if self.kind == "linear" else (1 + x @ centers.T) ** self.degree
        return values @ np.array(self.whitening) if self.whitening else values


def _spread_out(points: Array, count: int) -> Array:
    """The most central point, then each time the one farthest from those chosen (Gonzalez, 1985)."""
    if count >= len(points):
        return points
    chosen = [int(((points - points.mean(axis=0)) ** 2).sum(axis=1).argmin())]
    nearest = np.full(len(points), np.inf)
    while len(chosen) < count:
        nearest = np.minimum(nearest, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        chosen.append(int(nearest.argmax()))
    return points[sorted(chosen)]
