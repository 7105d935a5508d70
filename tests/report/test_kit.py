import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

from bayeslin.grading.diagnostics import rank_limit
from bayeslin.grading.pair import region
from bayeslin.methods.table import METHODS
from bayeslin.report.figures.arviz_panels import overlay_marginals, overlay_ranks
from bayeslin.report.kit.blocks import Badge, Link, Section, Tabular
from bayeslin.report.kit.drawing import canvas, drawing, log_axis, panel
from bayeslin.report.kit.page import page, render
from bayeslin.report.kit.styles import SHAPES, style_of
from tests.report.runs import images_of


def labels(x, log=False):
    with drawing():
        axes = canvas("$x$ <b>\x00", None)
        axes.plot(x, [0, 1])
        if log:
            log_axis(axes, "x")
        (svg,) = images_of(panel(axes, "").image + '"')
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")]


def test_names_and_ticks_are_plain_text():
    assert labels([0, 4e-6]) == ["0", "1e−6", "2e−6", "3e−6", "4e−6", "$x$ <b>\\x00"]
    assert labels([0.001, 1], log=True)[:-1] == ["0.001", "0.01", "0.1", "1"]
    assert "1000000.2" in labels([1e6, 1e6 + 0.4])


def test_the_users_matplotlib_settings_neither_leak_in_nor_change():
    def image():
        with drawing():
            return panel(canvas("x", "y"), "").image

    plain = image()
    with matplotlib.rc_context({"text.usetex": True, "font.size": 30, "svg.fonttype": "path"}):
        assert image() == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_no_two_methods_look_alike_in_grey():
    for one, other in combinations(map(style_of, METHODS), 2):
        assert one.dash != other.dash and one.marker != other.marker and one.marker in SHAPES


def test_blocks_are_escaped_and_long_tables_lose_no_row():
    rows = [[f"<row {at}>", Link(Badge("poor", True), 'a"b.html')] for at in range(30)]
    html = page("<t>", [Section("s", Tabular(["a", "b"], rows).cut(10, "rows"))])
    assert all(f"&lt;row {at}&gt;" in html for at in range(30))
    assert "20 more rows" in html and "borderline" in html and 'a"b' not in html and "<t>" not in html


def test_a_template_elsewhere_extends_the_base(tmp_path):
    (tmp_path / "own.html").write_text('{% extends "base.html" %}{% block content %}{{ word }}{% endblock %}')
    html = render("own.html", tmp_path, title="t", word="<w>")
    assert "&lt;w&gt;" in html and "--accent" in html


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_overlays_draw_true_densities_and_intervals_from_unequal_samples(unit):
    rng, styles = np.random.default_rng(0), [style_of("nuts"), style_of("ep")]
    draws = [unit * rng.normal(0, 1, (40_000, 1)), unit * rng.normal(1, 2, (9000, 1))]
    with drawing():
        overlay_marginals([axes := canvas()], draws, styles, "mean", True)
    peaks = [line.get_ydata().max() * unit for line in axes.lines[:2]]
    assert peaks == pytest.approx([0.399, 0.199], rel=0.06)
    ends = np.array([line.get_xdata() for line in axes.lines[2:]]) / unit
    assert ends == pytest.approx(np.array([[-1.96, 1.96], [-2.92, 4.92]]), abs=0.15)


def test_the_rank_band_holds_mixed_chains_and_not_a_shifted_one():
    draws = np.random.default_rng(0).normal(size=(4, 500, 2))
    draws[0, :, 1] += 0.5
    with drawing():
        overlay_ranks(panels := [canvas(), canvas()], draws)
    mixed, shifted = (max(np.abs(line.get_ydata()).max() for line in axes.lines) for axes in panels)
    assert mixed < rank_limit(4, 500, 2) < shifted


def test_the_rank_band_is_left_about_once_in_a_hundred_runs():
    chain = np.random.default_rng(0).permuted(np.tile(np.arange(2000) % 4, (2000, 1)), axis=1)
    gaps = [
        np.abs((chain == k).cumsum(axis=1) / 500 - np.arange(1, 2001) / 2000).max(axis=1) for k in range(4)
    ]
    assert 0.003 < (np.max(gaps, axis=0) > rank_limit(4, 500, 1)).mean() < 0.016


def test_a_region_is_the_95_percent_ellipse_of_a_gaussian():
    cov = np.array([[1e-12, -0.95], [-0.95, 1e12]])
    draws = np.random.default_rng(0).normal(size=(10_000, 2)) @ (root := np.linalg.cholesky(cov)).T
    (outline,) = region(draws)
    assert np.linalg.norm(np.linalg.solve(root, outline.T), axis=0) == pytest.approx(2.448, abs=0.2)


def test_the_terminal_needs_no_plotting_library():
    code = (
        "import sys, bayeslin.report.terminal; print([m for m in sys.modules if m.startswith(('matplotlib', "
        "'arviz'))])"
    )
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "[]\n"
    )
