"""Transforms that learn from the training rows and keep what they learnt.

Each is a record of plain numbers, which is all that a saved fit stores. `learn` takes the input
x, (n,) or (n, d), and the rows' counts, so that a weighted row acts as a repeated one.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.formula.kernel_basis import KernelBasis
from bayeslin.inputs.formula.splines import BSpline, CyclicSpline, NaturalBSpline, NaturalSpline
from bayeslin.inputs.formula.transform import StatefulTransform, number, numbers, spread, whole
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class Center(StatefulTransform):
    """x − mean."""

    mean: float

    @classmethod
    def learn(cls, x: Array, counts: Array) -> "Center":
        return cls(float(np.average(x, weights=counts)))

    def __call__(self, x: Array) -> Array:
        return x - self.mean


@dataclass(frozen=True)
class Scale(StatefulTransform):
    """(x − mean) / sd, with divisor n − ddof."""

    mean: float
    sd: float

    @classmethod
    def learn(cls, x: Array, counts: Array, center: Any = True, scale: Any = True, ddof: Any = 1) -> "Scale":
        mean = float(np.average(x, weights=counts)) if center is True else number(center, "center")
        if not isinstance(scale, bool):
            return cls(mean, number(scale, "scale", positive=True))
        if not scale:
            return cls(mean, 1.0)
        spread(x)
        freedom = counts.sum() - number(ddof, "ddof")
        return cls(
            mean, float(np.sqrt(counts @ (x - mean) ** 2 / (freedom if freedom > 0 else counts.sum())))
        )

    def __call__(self, x: Array) -> Array:
        return (x - self.mean) / self.sd


@dataclass(frozen=True)
class Polynomial(StatefulTransform):
    """Polynomials of degree 1, 2, … that are orthonormal over the training rows, or raw powers.

    By the three-term recurrence b[k+1] p[k+1] = (x − a[k]) p[k] − b[k] p[k−1], with p[0] = 1 / b[0].
    """

    degree: int
    shifts: list[float]
    norms: list[float]

    @classmethod
    def learn(cls, x: Array, counts: Array, degree: Any = 1, raw: Any = False) -> "Polynomial":
        degree = whole(degree, "degree", 1, limits.DEGREE)
        if raw:
            return cls(degree, [], [])
        if degree >= (distinct := len(np.unique(x))):
            raise InputError(f"the degree must be below the number of distinct values, {distinct}")
        shifts, norms = [], [float(np.sqrt(counts.sum()))]
        before, last = np.zeros(len(x)), np.full(len(x), 1 / norms[0])
        for _ in range(degree):
            shifts.append(float(counts @ (x * last**2)))
            following = (x - shifts[-1]) * last - norms[-1] * before
            norms.append(float(np.sqrt(counts @ following**2)))
            before, last = last, following / norms[-1]
        return cls(degree, shifts, norms)

    @classmethod
    def fixed_by(cls, options: dict[str, Any]) -> bool:
        return bool(options.get("raw"))

    @property
    def labels(self) -> range:
        return range(1, self.degree + 1) if self.norms else range(self.degree)

    def __call__(self, x: Array) -> Array:
        if not self.norms:
            return x[:, None] ** np.arange(1, self.degree + 1)
        columns = [np.zeros(len(x)), np.full(len(x), 1 / self.norms[0])]
        for k in range(self.degree):
            columns.append(
                ((x - self.shifts[k]) * columns[-1] - self.norms[k] * columns[-2]) / self.norms[k + 1]
            )
        return np.column_stack(columns[2:])


@dataclass(frozen=True)
class _Local(StatefulTransform):
    """Copies of one shape at centres μ, evenly spaced over the data unless given, with a width s."""

    centers: list[float]
    width: float
    width_per_gap: ClassVar[float]

    @classmethod
    def learn(
        cls, x: Array, counts: Array, df: Any = None, width: Any = None, centers: Any = None
    ) -> "_Local":
        if df is not None and centers is not None:
            raise InputError("give df or centers, not both")
        if centers is not None:
            places = np.array(numbers(centers, "centers"))
        elif (size := whole(9 if df is None else df, "df", 1, limits.BASIS_SIZE)) == 1:
            places = np.array([x.min() + spread(x) / 2])
        else:
            places = x.min() + np.linspace(0, spread(x), size)
        if width is None:
            gap = np.ptp(places) / (len(places) - 1) if np.ptp(places) else spread(x) / 2
            width = float(gap * cls.width_per_gap)
        return cls(places.tolist(), number(width, "width", positive=True))

    @property
    def labels(self) -> range:
        return range(1, len(self.centers) + 1)

    def distances(self, x: Array) -> Array:
        return (x[:, None] - np.array(self.centers)) / self.width


class Gaussian(_Local):
    """φⱼ(x) = exp(−(x − μⱼ)² / 2s²). Bishop (2006), equation 3.4."""

    width_per_gap = 1.0

    def __call__(self, x: Array) -> Array:
        return np.exp(-(self.distances(x) ** 2) / 2)


class Sigmoid(_Local):
    """φⱼ(x) = σ((x − μⱼ) / s), with σ the logistic function. Bishop (2006), equation 3.5."""

    width_per_gap = 0.5

    def __call__(self, x: Array) -> Array:
        return np.exp(-np.logaddexp(0, -self.distances(x)))


SCALINGS: dict[str, Any] = {"center": Center, "scale": Scale}
BASES: dict[str, Any] = {
    "poly": Polynomial,
    "gaussian": Gaussian,
    "sigmoid": Sigmoid,
    "bs": BSpline,
    "ns": NaturalBSpline,
    "cr": NaturalSpline,
    "cc": CyclicSpline,
    "kernel": KernelBasis,
}
TRANSFORMS = SCALINGS | BASES
