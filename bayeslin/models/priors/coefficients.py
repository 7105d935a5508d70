"""From what the user asked for to one prior for each parameter, and those priors' two writings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.design import Design
from bayeslin.inputs.design.naming import named_columns
from bayeslin.models.priors.text import NOISE_NAMES, PriorSpec, parse_prior
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.linear_gaussian import cholesky_of
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.factors import AxisMap, Factors
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS

DEFAULT_WIDTH = 2.5


@dataclass(frozen=True, eq=False)
class PriorRequest:
    """The user's priors, read but not yet matched to columns."""

    specs: dict[str | None, PriorSpec]
    noise: PriorSpec | None = None
    gaussian: tuple[Array, Array] | None = None

    @classmethod
    def read(cls, prior: Any, has_noise: bool) -> "PriorRequest":
        """From text, a list of texts, {parameter: text}, and (m0, S0) or anything with `mean` and `cov`."""
        specs: dict[str | None, PriorSpec] = {}
        gaussians = []
        for item in _items(prior):
            if not isinstance(item, str):
                gaussians.append(_mean_and_cov(item))
                continue
            spec = parse_prior(item, has_noise)
            key = "sigma" if has_noise and spec.parameter in NOISE_NAMES else spec.parameter
            if specs.setdefault(key, spec) != spec:
                raise InputError(f"Two priors cover {key or 'every coefficient'}. Keep one of them.")
            if spec.scaled and not has_noise:
                raise InputError(
                    f"The prior {item!r} uses sigma, but this model has no noise. Give a number."
                )
        noise = specs.pop("sigma", None) if has_noise else None
        if len(gaussians) + bool(specs) > 1:
            raise InputError("A full N(m0, S0) covers every coefficient. Give no other prior for them.")
        return cls(specs, noise, gaussians[0] if gaussians else None)


@dataclass(frozen=True, eq=False)
class CoefficientPriors:
    """Independent priors on the coordinates u, one for each column of the design."""

    specs: tuple[PriorSpec, ...]
    coordinates: Coordinates
    defaulted: Array

    @classmethod
    def resolve(
        cls, request: PriorRequest, design: Design, centre: float = 0.0, spread: float = 1.0
    ) -> "CoefficientPriors":
        """The default is N(0, 2.5 spread) on standardised columns, about `centre` for the intercept."""
        if request.gaussian is not None:
            return cls._correlated(*request.gaussian, design.names)
        named = _by_column(request.specs, design)
        chosen = [named.get(name, request.specs.get(None)) for name in design.names]
        defaulted = np.array([spec is None for spec in chosen])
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

    def factors(self, scaled: bool) -> tuple[Factors, ...]:
        """The NumPy writing, at σ = 1: log p(u) is the sum of these and `log_constant`."""
        result = []
        for kind, is_scaled, axes in self.groups():
            term = COEFFICIENT_PRIORS[kind].term
            if term is not None and is_scaled == scaled:
                standardise = AxisMap(axes, self.location[axes], self.scale[axes], len(self.specs))
                result.append(Factors(term(self.df[axes]), standardise, np.ones(len(axes))))
        return tuple(result)

    @property
    def log_constant(self) -> float:
        return float(-np.log(self.scale[~self.flat]).sum())

    def to_pymc(self, sigma: Any = 1.0) -> tuple[Any, dict[str, Array]]:
        """The PyMC writing: the vector w, and which of its entries each free variable holds."""
        import pymc as pm
        import pytensor.tensor as pt

        mixing, centre, at = self.coordinates.mixing, self.coordinates.centre, self.coordinates.intercept
        if mixing is not None:
            w = pm.MvNormal("w", mixing @ self.location, chol=mixing * self.scale)
            return w, {"w": np.arange(len(self.specs))}
        model, w, layout = pm.modelcontext(None), pt.zeros(len(self.specs)), {}

        def add(name: str, kind: str, scaled: bool, axes: Array, shift: Any = 0.0) -> Any:
            df, location, scale = (_shared(part[axes]) for part in (self.df, self.location, self.scale))
            stock = COEFFICIENT_PRIORS[kind].stock
            prior = stock(pm, df, location - shift, scale * sigma if scaled else scale, len(axes))
            layout[name] = axes
            variable = model.register_rv(prior, name)
            return variable if len(axes) == len(self.specs) else pt.set_subtensor(w[axes], variable)

        for kind, scaled, axes in self.groups():
            if len(slopes := axes[axes != at]):
                w = add(f"w_{kind}{'_sigma' * scaled}", kind, scaled, slopes)
        if at is not None:
            w = add("intercept", self.specs[at].kind, False, np.array([at]), pt.dot(w, centre))
        return w, layout

    def draw(self, rng: np.random.Generator, sigma: float = 1.0) -> Array:
        u = np.empty(len(self.specs))
        for kind, scaled, axes in self.groups():
            draw = COEFFICIENT_PRIORS[kind].draw
            if draw is None:
                raise InputError("Nothing can be drawn from a flat prior. Give a proper one.")
            u[axes] = self.location[axes] + self.scale[axes] * (sigma if scaled else 1) * draw(
                rng, self.df[axes]
            )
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


def _shared(values: Array) -> Any:
    """One number for several equal ones. PyTensor 2.38 trips over a constant vector, and says so loudly."""
    return values[0] if (values == values[0]).all() else values


def _items(prior: Any) -> list[Any]:
    if prior is None:
        return []
    if isinstance(prior, Mapping):
        return [f"{name}={text}" for name, text in prior.items()]
    if isinstance(prior, list | tuple):
        is_pair = len(prior) == 2 and not any(isinstance(item, str) for item in prior)
        return [prior] if is_pair else list(prior)
    return [prior]


def _mean_and_cov(item: Any) -> tuple[Array, Array]:
    try:
        mean, cov = (item.mean, item.cov) if hasattr(item, "cov") else item
        return np.atleast_1d(np.asarray(mean, float)), np.atleast_2d(np.asarray(cov, float))
    except (TypeError, ValueError):
        raise InputError("Cannot read the prior. Give text such as 'normal(0, 10)', or (m0, S0).") from None


def _by_column(specs: dict[str | None, PriorSpec], design: Design) -> dict[str, PriorSpec]:
    """The named priors, column by column. The narrowest kind of name wins."""
    found = {named_columns(key, design): spec for key, spec in specs.items() if key is not None}
    if len(found) < len(specs.keys() - {None}):
        raise InputError("Two priors name the same parameter in different spellings. Keep one of them.")
    return {
        column: found[kind, columns] for kind, columns in sorted(found, reverse=True) for column in columns
    }
