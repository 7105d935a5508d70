"""ArviZ's plots, drawn on the kit's own axes so that pyplot is never used."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes

from bayeslin.numerics.arrays import Array
from bayeslin.report.kit.styles import SERIES, SHADE, Style

_POINTS = 4000
_ROW = 0.058
"""The share of a panel's height that each interval takes."""
_TALLEST = 1.6
"""A density is cut off at this multiple of the first one's peak."""


def overlay_marginals(
    panels: Sequence[Axes], draws: Sequence[Array], styles: Sequence[Style], centre: str, shade: bool
) -> None:
    """Densities above 95% intervals, from each method's (draws, panels). `shade` fills the first."""
    from arviz_plots import plot_dist

    values = np.array([_even(each) for each in draws])
    data = _dataset(values[:, :, None], "method", "panel", "chain", "draw")
    rows = _ROW * np.arange(len(styles), 0, -1) - 0.01
    colours, markers = [s.colour for s in styles], [s.marker for s in styles]
    collection = _collection(panels, data, "method", color=colours, y=list(rows), marker=markers)
    plot_dist(
        xr.DataTree.from_dict({"posterior": data}),
        plot_collection=collection,
        sample_dims=["chain", "draw"],
        kind="kde",
        point_estimate=centre,
        ci_kind="eti",
        ci_prob=0.95,
        aes_by_visuals={
            "dist": ["color"],
            "credible_interval": ["color", "y"],
            "point_estimate": ["color", "y", "marker"],
        },
        visuals={
            "title": False,
            "point_estimate_text": False,
            "remove_axis": False,
            "point_estimate": {"size": 26, "width": 0},
        },
        stats={"dist": {"bw": "scott", "grid_len": 200}, "point_estimate": {"round_to": "none"}},
    )
    for at, axes in enumerate(panels):
        _arrange(axes, values[:, at], styles, shade)


def _even(draws: Array) -> Array:
    """(panels, _POINTS) evenly spaced quantiles, as ArviZ needs equal sizes. Far tails are drawn in."""
    ordered, places = np.sort(draws, axis=0).T, np.arange(len(draws))
    levels = (np.arange(_POINTS) + 0.5) / _POINTS * len(draws) - 0.5
    values = np.array([np.interp(levels, places, column) for column in ordered])
    low, high = np.quantile(values, [0.025, 0.975], axis=1, keepdims=True)
    return np.clip(values, low - 1.5 * (high - low), high + 1.5 * (high - low))


def _arrange(axes: Axes, values: Array, styles: Sequence[Style], shade: bool) -> None:
    """Give the intervals a strip of their own below the densities, and keep the first method in view."""
    densities, intervals = axes.lines[: len(styles)], axes.lines[len(styles) :]
    for artist in intervals:
        artist.set(transform=axes.get_xaxis_transform(), linewidth=1.5, solid_capstyle="butt")
    for dot in axes.collections:
        dot.set(offset_transform=axes.get_xaxis_transform(), zorder=3)
    for line, style in zip(densities, styles, strict=True):
        line.set_linestyle(style.linestyle)
    if shade:
        densities[0].set_linewidth(1.1)
        axes.fill_between(*densities[0].get_data(), color=SHADE, linewidth=0, zorder=1)
    peaks = np.array([np.max(line.get_ydata()) for line in densities])
    top = 1.05 * min(peaks.max(), _TALLEST * (peaks[0] if shade else np.median(peaks)))
    strip = _ROW * (len(styles) + 0.8)
    lows, highs = np.quantile(values, [0.025, 0.975], axis=1)
    lows, highs = lows - 0.2 * (highs - lows), highs + 0.2 * (highs - lows)
    reach = highs[0] - lows[0] if shade else np.inf
    seen = (highs > lows[0] - reach) & (lows < highs[0] + reach)
    low, high = max(lows[seen].min(), lows[0] - reach), min(highs[seen].max(), highs[0] + reach)
    axes.set(
        xlim=(low - 0.04 * (high - low), high + 0.04 * (high - low)), ylim=(-top * strip / (1 - strip), top)
    )
    for at in np.flatnonzero(~seen).tolist():
        x, side, words = (
            (0, "left", "← off the scale") if highs[at] < low else (1, "right", "off the scale →")
        )
        y = _ROW * (len(styles) - at) - 0.01
        axes.text(
            x, y, words, transform=axes.transAxes, color=styles[at].colour, size=8, va="center", ha=side
        )


def overlay_ranks(panels: Sequence[Axes], draws: Array) -> None:
    """Each chain's rank distribution function less the uniform one, from (chains, draws, panels)."""
    from arviz_plots import plot_rank

    data = _dataset(draws.transpose(2, 0, 1), "panel", "chain", "draw")
    # Newer versions thin for themselves and default to a test in place of the band.
    newer = (
        {"method": "envelope", "thin": False} if "method" in inspect.signature(plot_rank).parameters else {}
    )
    plot_rank(
        xr.DataTree.from_dict({"posterior": data}),
        plot_collection=_collection(panels, data, "chain", color=[s.colour for s in SERIES[: len(draws)]]),
        sample_dims=["chain", "draw"],
        visuals=dict.fromkeys(("title", "xlabel", "remove_axis", "credible_interval"), False),
        stats={"ecdf_pit": {"n_simulations": 1, "n_chains": 1}},
        **newer,
    )
    for axes in panels:
        for line, style in zip(axes.lines, SERIES, strict=False):
            line.set(linestyle=style.linestyle, linewidth=1.2, drawstyle="default")


def _dataset(values: Array, *dims: str) -> xr.Dataset:
    """Positions serve as labels, so that no user's name passes through ArviZ."""
    labels = {dim: np.arange(size) for dim, size in zip(dims[:2], values.shape, strict=False)}
    return xr.Dataset({"value": (dims, values)}, labels)


def _collection(panels: Sequence[Axes], data: xr.Dataset, by: str, **looks: list[Any]) -> Any:
    from arviz_plots import PlotCollection

    targets = np.empty(len(panels), object)
    targets[:] = panels
    places = xr.DataTree(xr.Dataset({"plot": ("panel", targets)}, {"panel": np.arange(len(panels))}))
    return PlotCollection(data, places, aes={look: [by] for look in looks}, backend="matplotlib", **looks)
