"""The NumPy writing of the coefficients' priors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.linear_gaussian import cholesky_of
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import Factors, ScaledFactors
from bayeslin.targets.maps import AxisMap
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS

DEFAULT_WIDTH = 2.5


@dataclass(frozen=True, eq=False)
class CoefficientPriors:
    """Independent priors on the coordinates u, one for each column of the design."""

    specs: tuple[PriorSpec, ...]
    coordinates: Coordinates
    defaulted: Array

    @classmethod
    def resolve(cls, request: PriorRequest) -> "CoefficientPriors":
        if request.gaussian is None:
            priors = cls._independent(request.columns, request.design)
        else:
            priors = cls._correlated(*request.gaussian, request.design.names)
        return replace(priors, specs=tuple(spec.widened(request.widen) for spec in priors.specs))

    @classmethod
    def _independent(cls, chosen: tuple[PriorSpec | None, ...], design: Design) -> "CoefficientPriors":
        """The default is N(0, 2.5 spread) on standardised columns, about `centre` for the intercept."""
        centre, spread = response_moments(design)
        defaulted = np.array([spec is None for spec in chosen], bool)
        if defaulted.any() and not spread > 0:
            raise InputError(
                f"{design.response_name} is constant, so the default prior, which is scaled by its sd, "
                "does not exist. Check the response, or give --prior."
            )
        mean, sd = checked_moments(design.matrix, design.counts, design.names)
        widths = DEFAULT_WIDTH * spread / np.where(sd > 0, sd, np.where(mean != 0, np.abs(mean), 1.0))
        specs = tuple(
            spec or PriorSpec(None, "normal", (centre if j == design.intercept else 0.0, widths[j]))
            for j, spec in enumerate(chosen)
        )
        at = design.intercept
        # A flat intercept is flat wherever it is measured, and centring conditions the algebra.
        if at is not None and (defaulted[at] or specs[at].kind == "flat"):
            mean[at] = 0
            return cls(specs, Coordinates(len(specs), at, mean), defaulted)
        return cls(specs, Coordinates(len(specs)), defaulted)

    @classmethod
    def _correlated(cls, mean: Array, cov: Array, names: tuple[str, ...]) -> "CoefficientPriors":
        """S0 = T D Tᵀ, so that u = T⁻¹w has the diagonal covariance D."""
        size = len(names)
        try:
            lower = cholesky_of(cov, size)
        except NotPositiveDefinite:
            lower = None
        if lower is None or mean.shape != (size,) or not np.isfinite(mean).all():
            raise InputError(
                f"N(m0, S0) needs {size} finite means and a symmetric, positive definite {size} × {size} "
                f"covariance, in the order {', '.join(names)}."
            )
        mixing = lower / np.diag(lower)
        pairs = zip(np.linalg.solve(mixing, mean), np.diag(lower), strict=True)
        specs = tuple(PriorSpec(None, "normal", pair) for pair in pairs)
        return cls(specs, Coordinates(size, mixing=mixing), np.zeros(size, bool))

    @cached_property
    def location(self) -> Array:
        return np.array([spec.arguments[-2] if spec.arguments else 0.0 for spec in self.specs])

    @cached_property
    def scale(self) -> Array:
        return np.array([spec.arguments[-1] if spec.arguments else np.inf for spec in self.specs])

    @cached_property
    def df(self) -> Array:
        """Moments exist below this order: 0 if flat, inf if the tails are light."""
        return np.array(
            [s.arguments[0] if len(s.arguments) == 3 else COEFFICIENT_PRIORS[s.kind].df for s in self.specs]
        )

    @cached_property
    def scaled(self) -> Array:
        return np.array([spec.scaled for spec in self.specs])

    @property
    def flat(self) -> Array:
        return self.df == 0

    def groups(self) -> Iterator[tuple[str, bool, Array]]:
        """Each kind of prior in use, whether it scales with sigma, and the axes that have it."""
        keys = [(spec.kind, spec.scaled) for spec in self.specs]
        for key in dict.fromkeys(keys):
            yield *key, np.flatnonzero([other == key for other in keys])

    def factors(self, noise_axis: int = 0) -> Iterator[Factors]:
        """log p(u) is the sum of these and `log_constant`. log σ is the hyperparameter at `noise_axis`."""
        for kind, scaled, axes in self.groups():
            if (term := COEFFICIENT_PRIORS[kind].term) is None:
                continue
            standardise = AxisMap(axes, self.location[axes], self.scale[axes], len(self.specs))
            parts = term(self.df[axes]), standardise, np.ones(len(axes))
            if scaled:
                yield ScaledFactors(*parts, is_prior=True, axis=noise_axis, copies=len(axes))
            else:
                yield Factors(*parts, is_prior=True)

    @property
    def log_constant(self) -> float:
        return float(-np.log(self.scale[~self.flat]).sum())

    def draw(self, rng: np.random.Generator, sigma: float = 1.0) -> Array:
        u = np.empty(len(self.specs))
        for kind, scaled, axes in self.groups():
            draw = COEFFICIENT_PRIORS[kind].draw
            if draw is None:
                raise InputError("Nothing can be drawn from a flat prior. Give a proper one.")
            scale = self.scale[axes] * sigma if scaled else self.scale[axes]
            u[axes] = self.location[axes] + scale * draw(rng, self.df[axes])
        return u

    def describe(self, names: Sequence[str]) -> dict[str, str]:
        """Each coefficient's prior, in the units of the design's own columns."""
        mixing, at = self.coordinates.mixing, self.coordinates.intercept
        if mixing is not None:
            pairs = zip(
                names, mixing @ self.location, np.linalg.norm(mixing * self.scale, axis=1), strict=True
            )
            return {name: f"normal({m:.4g}, {sd:.4g}), as part of N(m0, S0)" for name, m, sd in pairs}
        words = [str(spec) for spec in self.specs]
        if at is not None and self.defaulted[at] and len(words) > 1:
            words[at] += " with every other column at its mean"
        return dict(zip(names, words, strict=True))


def checked_moments(matrix: Array, counts: Array, names: Sequence[str]) -> tuple[Array, Array]:
    """Each column's mean and sd, unless its squares would overflow or vanish."""
    with np.errstate(all="ignore"):
        mean, sd = column_moments(matrix, counts)
    size = np.abs(mean) + sd
    for column in np.flatnonzero(~((size > 1e-100) & (size < 1e100))).tolist():
        if largest := np.abs(matrix[:, column]).max():
            raise InputError(
                f"The values of {names[column]} are around {largest:.0e}, too extreme to compute with. "
                "Rescale it, or leave it out."
            )
    return mean, sd


def response_moments(design: Design) -> tuple[float, float]:
    """The centre and the unit of the linear predictor: a numeric response's mean and sd, or 0 and 1.

    A positive response has units too, so its centre is the log of its mean.
    """
    if design.kind == "positive":
        logs = np.log(design.response) - (0 if design.offset is None else design.offset)
        return float(logsumexp(logs, b=design.counts / design.counts.sum())), 1.0
    if design.kind != "numeric":
        return 0.0, 1.0
    y = design.response if design.offset is None else design.response - design.offset
    (mean,), (sd,) = checked_moments(y[:, None], design.counts, [design.response_name])
    return float(mean), float(sd)
