"""The four numbers by which each parameter's marginal is reported and graded."""

from dataclasses import dataclass, replace

import numpy as np

from bayeslin.numerics.arrays import Array, by_columns

STATISTICS = ("mean", "sd", "q025", "q975")
Levels = tuple[float, ...]
LEVELS = (0.025, 0.975)
"""Wherever a function takes `levels`, they are these, and perhaps then the two of an interval asked for."""
_OUTER = 1.3
"""The draws past so many sds usually hold both ends of an interval, and are a fifth of all."""


@dataclass(frozen=True, eq=False)
class Summary:
    """Arrays are (statistics, parameters), in the order of STATISTICS. NaN: it does not exist."""

    values: Array
    errors: Array
    """Monte Carlo standard errors; zero for a closed form."""
    asked: Array | None = None
    """(2, parameters): the interval at the level that was asked for. It is reported, and never graded."""

    @staticmethod
    def of_rows(values: Array, errors: Array) -> "Summary":
        """From the mean, the sd and the quantile at each of `levels`."""
        size = len(STATISTICS)
        return Summary(values[:size], errors[:size], values[size:] if len(values) > size else None)

    @classmethod
    def exact(cls, mean: Array, sd: Array, *quantiles: Array) -> "Summary":
        values = np.array([mean, sd, *quantiles], float)
        return cls.of_rows(np.where(np.isfinite(values), values, np.nan), np.zeros_like(values))

    @classmethod
    def joined(cls, parts: list["Summary"]) -> "Summary":
        return cls.of_rows(
            np.hstack([part.rows for part in parts]), np.hstack([part.errors for part in parts])
        )

    @classmethod
    def of_draws(cls, draws: Array, weights: Array, levels: Levels = LEVELS) -> "Summary":
        """From independent (m, parameters) draws whose weights sum to one; errors by the delta method."""
        parts = by_columns(draws, lambda columns, _: [_weighted(each, weights, levels) for each in columns])
        result: Array = np.concatenate(parts)
        return cls.of_rows(result[:, 0].T, result[:, 1].T)

    @classmethod
    def of_chains(cls, draws: Array, levels: Levels = LEVELS) -> "Summary":
        """From (chains, draws, parameters), with ArviZ's errors, which allow for autocorrelation."""
        from arviz_stats.base import array_stats

        flat, series = draws.reshape(-1, draws.shape[-1]), np.moveaxis(draws, -1, 0)
        values = [flat.mean(axis=0), flat.std(axis=0, ddof=1), *np.quantile(flat, levels, axis=0)]
        # ArviZ takes a series for constant by an absolute test, so it gets unit scales.
        unit = np.where(values[1] > 0, values[1], 1.0)
        series = (series - values[0][:, None, None]) / unit[:, None, None]
        with np.errstate(all="ignore"):
            # The sd's error follows from that of the squares, which mix far worse than draws that alternate
            # sides, as NUTS's do. ArviZ 0.x's own takes the ESS of the draws for theirs.
            errors = [array_stats.mcse(each, method="mean") for each in (series, series**2 / 2)]
            errors += [array_stats.mcse(series, method="quantile", prob=level) for level in LEVELS]
        return cls.of_rows(np.array(values), np.nan_to_num(errors) * unit)

    @property
    def rows(self) -> Array:
        """The inverse of `of_rows`."""
        return self.values if self.asked is None else np.vstack([self.values, self.asked])

    @property
    def mean(self) -> Array:
        return self.values[0]

    @property
    def sd(self) -> Array:
        return self.values[1]

    @property
    def interval(self) -> Array:
        return self.values[2:]

    @property
    def spread(self) -> Array:
        """The sd or, where none exists, that of a normal with the same 95% interval."""
        return np.where(np.isnan(self.sd), (self.values[3] - self.values[2]) / 3.92, self.sd)

    def within(self, tails: Array | float) -> "Summary":
        """Withhold what does not exist, given that only moments of order below `tails` do."""
        values = self.values.copy()
        values[0] = np.where(np.greater(tails, 1), values[0], np.nan)
        values[1] = np.where(np.greater(tails, 2), values[1], np.nan)
        return replace(self, values=values)

    def to_dict(self, names: tuple[str, ...]) -> dict[str, dict[str, float]]:
        keys = STATISTICS if self.asked is None else (*STATISTICS, "low", "high")
        columns = zip(names, self.rows.T.tolist(), strict=True)
        return {name: dict(zip(keys, column, strict=True)) for name, column in columns}


def _weighted(draws: Array, weights: Array, levels: Levels) -> Array:
    mean, squares = weights @ draws, weights**2
    gaps = (draws - mean) ** 2
    variance = weights @ gaps / max(1 - squares.sum(), 1e-300)
    sd = np.sqrt(variance)
    values = [mean, sd]
    errors = [np.sqrt(squares @ gaps), sd / 2 * np.sqrt(squares @ (gaps / variance - 1) ** 2) if sd else 0.0]
    margin = 2 * np.sqrt(squares.sum())
    ordered, below = _ordered(
        draws, weights, np.flatnonzero(gaps > _OUTER**2 * variance), mean, margin, levels
    )
    for level in levels:
        point = np.interp(level, below, ordered)
        doubt = np.sqrt(squares @ ((draws <= point) - level) ** 2)
        left, right = np.interp([level - 2 * doubt, level + 2 * doubt], below, ordered)
        values.append(point)
        errors.append((right - left) / 4)
    return np.array([values, errors])


def _ordered(
    draws: Array, weights: Array, outer: Array, mean: Array | float, margin: float, levels: Levels
) -> tuple[Array, Array]:
    """Ascending draws, and the weight below each. Only the `outer`, if they cover each level ± margin."""
    order = outer[np.argsort(draws[outer])]
    ordered, below = draws[order], np.cumsum(weights[order]) - weights[order] / 2
    if len(outer) == len(draws):
        return ordered, below
    lower = np.searchsorted(ordered, mean)
    below[lower:] += weights.sum() - weights[order].sum()
    if 0 < lower < len(order) and all(
        level + margin < below[lower - 1] or level - margin > below[lower] for level in levels
    ):
        return ordered, below
    return _ordered(draws, weights, np.arange(len(draws)), mean, margin, levels)
