"""Spline bases, equal to formulaic's `bs`, `cr` and `cc`, and to R's `ns`. SciPy evaluates them."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.formula.transform import StatefulTransform, choice, number, numbers, spread, whole
from bayeslin.numerics.arrays import Array

_ROUNDING = 1e-12


@dataclass(frozen=True)
class BSpline(StatefulTransform):
    """B-splines on `knots`, the two bounds included, with inner knots at quantiles of x."""

    knots: list[float]
    degree: int
    include_intercept: bool
    extrapolation: str

    @classmethod
    def learn(
        cls,
        x: Array,
        counts: Array,
        df: Any = None,
        knots: Any = None,
        degree: Any = 3,
        include_intercept: Any = False,
        lower_bound: Any = None,
        upper_bound: Any = None,
        extrapolation: Any = "raise",
    ) -> "BSpline":
        degree = whole(degree, "degree", 0, limits.DEGREE)
        least = degree + bool(include_intercept)
        inner = None if df is None else whole(df, "df", max(least, 1), limits.BASIS_SIZE) - least
        knots = _knots(x, counts, inner, knots, lower_bound, upper_bound)
        extrapolation = choice(extrapolation, "extrapolation", ("raise", "clip", "extend"))
        return cls(knots, degree, bool(include_intercept), extrapolation)

    @property
    def labels(self) -> range:
        return range(0 if self.include_intercept else 1, len(self.knots) + self.degree - 1)

    @property
    def spans_intercept(self) -> bool:
        return self.include_intercept

    def __call__(self, x: Array) -> Array:
        from scipy import interpolate

        low, high = self.knots[0], self.knots[-1]
        inside = np.clip(x, low, high)
        if self.extrapolation == "raise" and (outside := np.abs(x - inside) > _ROUNDING * (high - low)).any():
            raise InputError(
                f"{x[outside][0]:g} lies outside its bounds, {low:g} to {high:g}. Fit with a wider "
                "lower_bound and upper_bound, with extrapolation='extend' or 'clip', or with cr"
            )
        x = x if self.extrapolation == "extend" else inside
        knots = np.pad(self.knots, whole(self.degree, "degree", 0, limits.DEGREE), mode="edge")
        basis = interpolate.BSpline.design_matrix(x, knots, self.degree, extrapolate=True)
        return basis.toarray()[:, self.labels.start :]


@dataclass(frozen=True)
class NaturalSpline(StatefulTransform):
    """Column j is the natural cubic spline that is 1 at knot j and 0 at the others.

    It is a straight line beyond the bounds. The columns sum to one; `constraints="center"` takes
    instead the combinations orthogonal to `means`, the training means. Wood (2017), section 5.3.1.
    """

    knots: list[float]
    means: list[float]
    cyclic: ClassVar[bool] = False

    @classmethod
    def learn(
        cls,
        x: Array,
        counts: Array,
        df: Any = None,
        knots: Any = None,
        lower_bound: Any = None,
        upper_bound: Any = None,
        constraints: Any = None,
    ) -> "NaturalSpline":
        centred = constraints is not None
        if centred:
            choice(constraints, "constraints", ("center",))
        if df is None and knots is None:
            raise InputError("give the number of columns, as in df=5, or a list of knots")
        inner = None if df is None else whole(df, "df", 2, limits.BASIS_SIZE) - 2 + centred + cls.cyclic
        distinct = np.unique(x)
        spline = cls(_knots(distinct, np.ones(len(distinct)), inner, knots, lower_bound, upper_bound), [])
        if not centred:
            return spline
        limits.check_memory(8 * len(x) * len(spline.knots), "The spline basis", "Use a smaller df.")
        return cls(spline.knots, np.average(spline(x), axis=0, weights=counts).tolist())

    @property
    def labels(self) -> range:
        return range(1, len(self.knots) + 1 - self.cyclic - bool(self.means))

    @property
    def spans_intercept(self) -> bool:
        return not self.means

    def __call__(self, x: Array) -> Array:
        from scipy.interpolate import CubicSpline

        heights = np.eye(len(self.knots) - self.cyclic)
        if self.means:
            heights = np.linalg.qr(np.array(self.means)[:, None], mode="complete")[0][:, 1:]
        if self.cyclic:
            return CubicSpline(self.knots, np.vstack([heights, heights[0]]), bc_type="periodic")(x)
        return _straight_beyond(CubicSpline(self.knots, heights, bc_type="natural"), self.knots, x)


class CyclicSpline(NaturalSpline):
    """The same with the two bounds joined smoothly, for an input such as the hour of the day."""

    cyclic = True


@dataclass(frozen=True)
class NaturalBSpline(StatefulTransform):
    """R's ns: the combinations of cubic B-splines that have no curvature at the bounds.

    They are straight lines beyond the bounds, which are the first and last of `knots`.
    """

    knots: list[float]
    intercept: bool
    learns_from_every_row = True

    @classmethod
    def learn(
        cls,
        x: Array,
        counts: Array,
        df: Any = None,
        knots: Any = None,
        intercept: Any = False,
        boundary_knots: Any = None,
    ) -> "NaturalBSpline":
        least = 1 + bool(intercept)
        inner = None if df is None else whole(df, "df", least, limits.BASIS_SIZE) - least
        bounds: list[Any] = [None, None]
        if boundary_knots is not None:
            bounds = sorted(numbers(boundary_knots, "Boundary.knots"))
            if len(bounds) != 2 or bounds[0] == bounds[1]:
                raise InputError("Boundary.knots must be two different numbers, as in c(0, 10)")
        given = [knots] if isinstance(knots, int | float) else knots
        return cls(_knots(x, counts, inner, given, *bounds), bool(intercept))

    @classmethod
    def fixed_by(cls, options: dict[str, Any]) -> bool:
        return options.get("df") is None and options.get("boundary_knots") is not None

    @property
    def labels(self) -> range:
        return range(1, len(self.knots) + self.intercept)

    @property
    def spans_intercept(self) -> bool:
        return self.intercept

    def __call__(self, x: Array) -> Array:
        from scipy import interpolate

        bounds, knots = [self.knots[0], self.knots[-1]], np.pad(self.knots, 3, mode="edge")
        chosen = np.eye(len(self.knots) + 2)[:, 0 if self.intercept else 1 :]
        curvatures = interpolate.BSpline(knots, chosen, 3)(bounds, 2)
        spline = interpolate.BSpline(knots, chosen @ _complement(curvatures.T), 3)
        return _straight_beyond(spline, self.knots, x)


def _straight_beyond(spline: Any, knots: list[float], x: Array) -> Array:
    """The spline between the outer knots, and its tangents beyond them."""
    inside = np.clip(x, knots[0], knots[-1])
    return spline(inside) + (x - inside)[:, None] * spline(inside, 1)


def _complement(columns: Array) -> Array:
    """An orthonormal basis of what is orthogonal to the columns.

    Householder's reflections are written out because their signs choose the basis. R takes a pivot of
    zero as positive, where LAPACK goes by the zero's sign.
    """
    rotation = np.eye(len(columns))
    for step, column in enumerate(columns.T):
        normal = (column @ rotation)[step:]
        normal[0] += np.linalg.norm(normal) * (-1 if normal[0] < 0 else 1)
        rotation[:, step:] -= np.outer(rotation[:, step:] @ normal, 2 * normal / (normal @ normal))
    return rotation[:, columns.shape[1] :]


def _knots(x: Array, counts: Array, inner: int | None, given: Any, low: Any, high: Any) -> list[float]:
    """The bounds, with the given knots or `inner` evenly spaced quantiles between them."""
    if inner is not None and given is not None:
        raise InputError("give df or knots, not both")
    if low is None or high is None:
        spread(x)
    low = float(x.min()) if low is None else number(low, "lower_bound")
    high = float(x.max()) if high is None else number(high, "upper_bound")
    if not (within := (x >= low) & (x <= high)).any():
        raise InputError("no row lies between its bounds, so widen them")
    if given is None:
        given = _quantiles(x[within], counts[within], np.linspace(0, 1, (inner or 0) + 2)[1:-1]).tolist()
        if given and not low < given[0] <= given[-1] < high:
            raise InputError("its input has too few distinct values for so many knots. Use a smaller df")
        return [low, *given, high]
    knots = [low, *sorted(numbers(given, "knots")), high]
    if not (np.diff(knots) > 0).all():
        raise InputError(f"the knots must differ and lie strictly between the bounds, {low:g} and {high:g}")
    return knots


def _quantiles(x: Array, counts: Array, levels: Array) -> Array:
    """NumPy's default quantiles of the sample in which x[i] is repeated counts[i] times."""
    order = np.argsort(x)
    ends = np.cumsum(counts[order] / min(1, counts.min()))
    position = levels * (ends[-1] - 1)
    below, above = (
        x[order][np.minimum(np.searchsorted(ends, np.floor(position) + step, side="right"), len(x) - 1)]
        for step in (0, 1)
    )
    return below + (position % 1) * (above - below)
