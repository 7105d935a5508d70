"""Whether noise that the model takes as even grows or shrinks with the prediction; and other scales."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import stdtr

from bayeslin.grading.criticism.words import response_in_formula
from bayeslin.grading.criticism.working import Working
from bayeslin.inputs.design import Design
from bayeslin.numerics.arrays import Array

LEAST_RATIO = 2.0
_LEAST_ROWS = 20
_MOST_LEVERAGE = 0.9


def spread_ratio(working: Working, level: float) -> float | None:
    """The residuals' size in the top third of the predictions over that in the bottom third, if it matters.

    The test is of their rank correlation with the predictions, which a few outliers do not sway.
    """
    if not working.free_scale or working.likelihood.link != "identity":
        return None
    rows = working.kept & (working.leverage < _MOST_LEVERAGE)
    count = int(rows.sum())
    # Group effects follow their own rows' residuals, so they are left out of the predictions.
    fitted = (working.fixed + working.offset)[rows]
    if min(count, working.freedom) < _LEAST_ROWS or not np.ptp(fitted) > 1e-9 * np.abs(fitted).max():
        return None
    sizes = np.abs(working.y - working.eta)[rows] / np.sqrt(1 - working.leverage[rows])
    if not np.median(sizes) > 1e-9 * np.abs(fitted).max():
        return None
    places = _ranks(np.round((fitted - fitted.min()) / np.ptp(fitted), 9))
    correlation = np.corrcoef(places, _ranks(sizes))[0, 1]
    # Residuals that share a coefficient or an effect are alike in size, so they count for fewer.
    freedom = min(count, working.freedom) - 2
    statistic = abs(correlation) * np.sqrt(freedom / (1 - correlation**2))
    if not 2 * stdtr(freedom, -statistic) < level:
        return None
    low, high = np.quantile(places, [1 / 3, 2 / 3])
    bottom, top = (places <= low, places >= high) if low < high else (places < low, places > high)
    if not bottom.any() or not top.any():
        bottom, top = places < places.mean(), places > places.mean()
    ratio = float(sizes[top].mean() / sizes[bottom].mean())
    return ratio if (ratio if correlation > 0 else 1 / ratio) > LEAST_RATIO else None


def other_scales(design: Design, working: Working) -> Iterator[tuple[str, Working]]:
    """The same model of the response's logarithm or root, where those exist."""
    y = working.y
    if not working.free_scale or working.likelihood.link != "identity" or working.offset.any() or y.min() < 0:
        return
    name = response_in_formula(design)
    scales = {f"log({name})": np.log(y), f"sqrt({name})": np.sqrt(y), f"log({name} + 1)": np.log1p(y)}
    for response, values in scales.items():
        if np.isfinite(values).all():
            # In the response's own units, sigma and the groups' sds still suit it.
            values = y.mean() + (values - values.mean()) * y.std() / values.std()
            yield response, replace(working, likelihood=working.likelihood.observing(values))


def _ranks(values: Array) -> Array:
    """Ties share their mean rank."""
    _, index, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[index]
