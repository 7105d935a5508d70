"""What the lessons show their results with, on a script that computes nothing."""

import io
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from bayeslin.lessons import LESSONS, Lesson
from bayeslin.lessons.compact import compacted
from bayeslin.lessons.kit import Plot, table, verdicts
from bayeslin.lessons.outputs import DESTINATION
from bayeslin.lessons.running import run_lesson
from bayeslin.report.kit.drawing import drawing, panel
from tests.browser import open_page
from tests.lessons.firefox import END, HOME, RIGHT, open_in_firefox

SCRIPT = """# %%
from bayeslin.lessons.kit import Plot, say, slider, sliders

# %% text
say("## The question")

# %% drawing
def draw(slope, intercept=0):
    plot = Plot("A line", "x", "y")
    plot.line([0, 1], [intercept, intercept + slope], "blue")
    yield plot
    yield f"Slope {slope}, intercept {intercept}."

slider(draw, "Slope", [1, 2, 3], 2, "One knob", "")
sliders(draw, {"Slope": [1, 2], "Intercept": [4, 5, 6]}, [2, 5], "Two knobs", "")
"""
SHOWN = """[...document.querySelectorAll('.readout')]
    .filter(each => getComputedStyle(each).visibility == 'visible').map(each => each.textContent)"""


def test_sliders_work_in_firefox(tmp_path, monkeypatch):
    script, page, profile = tmp_path / "lines.py", tmp_path / "lines.html", tmp_path / "profile"
    script.write_text(SCRIPT)
    monkeypatch.setattr(Lesson, "path", script)
    page.write_text(run_lesson(1).page(), encoding="utf-8")
    profile.mkdir()
    with open_in_firefox(page, profile) as browser:
        assert browser.evaluate(SHOWN) == ["Slope 2, intercept 0.", "Slope 2, intercept 5."]
        browser.press("figure:nth-of-type(1) input", END)
        browser.press("figure:nth-of-type(2) label:nth-child(1) input", HOME)
        browser.press("figure:nth-of-type(2) label:nth-child(2) input", RIGHT)
        assert browser.evaluate(SHOWN) == ["Slope 3, intercept 0.", "Slope 1, intercept 6."]
        assert browser.evaluate("[...document.querySelectorAll('.knob b')].map(b => b.innerText)") == [*"316"]
        assert browser.evaluate("[...document.images].filter(image => image.naturalWidth).length") == 9


def test_a_borderline_verdict_keeps_its_mark_in_words_tables_and_tiles():
    grades = pd.DataFrame({"verdict": ["poor", "fair"], "borderline": [True, False]}, ["ep", "vb"])
    words = verdicts(SimpleNamespace(summary=lambda: grades))
    assert words.to_dict() == {"ep": "poor (borderline)", "vb": "fair"}

    shown = []
    token = DESTINATION.set(shown.append)
    table(words.to_frame(), "")
    DESTINATION.reset(token)
    forms = shown[0].forms()
    assert forms["text/plain"].split("\n")[1:] == ["ep\tpoor (borderline)", "vb\tfair"]
    assert re.findall('class="(?:badge )?(poor|fair|borderline)"', forms["text/html"]) == [
        *("poor", "borderline", "fair")
    ]

    plot = Plot("", "", "")
    plot.verdicts(words.to_frame())
    assert [text.get_text() for text in plot.axes.texts] == ["poor*", "fair"]


@pytest.mark.parametrize("look", ["black", "truth", "grey", "guide", "blue", "orange", "green", "purple"])
def test_an_upright_line_looks_like_no_other(look):
    plot = Plot("", "", "")
    plot.line([0, 1], [0, 0], look)
    plot.upright(0)
    level, upright = plot.axes.lines
    assert level.get_color() != upright.get_color()


def test_a_compacted_panel_looks_the_same_in_half_the_bytes():
    x = np.linspace(-3, 3, 200)
    with drawing():
        plot = Plot("", "x < 3 & 'more'", '"y" #1, 50%', ylim=(-0.8, 1.5))
        plot.band(x, np.sin(x), 1.2, "grey")
        plot.line(x, np.where(np.abs(x) < 1, np.nan, np.cos(3 * x)), "orange")
        plot.points(x[::10], np.sin(x[::10]), "blue")
        plot.ellipse([0, 0], [[0.3, 0.05], [0.05, 0.05]], "black")
        whole = panel(plot.axes, "")
    small = compacted(whole)
    assert len(small.image) < len(whole.image) / 2
    with open_page(f'<img src="{whole.image}"><br><img src="{small.image}">') as page:
        page.add_style_tag(content="img { position: absolute; top: 0; left: 0; background: white }")
        pictures = []
        for _ in range(2):
            pictures.append(imread(io.BytesIO(page.locator("img").last.screenshot())))
            page.locator("img").last.evaluate("image => image.remove()")
    assert pictures[0].std() > 0.05 and (np.abs(pictures[0] - pictures[1]) > 0.3).mean() < 0.001


def test_the_manual_lists_every_lesson():
    manual = (LESSONS["bases"].path.parents[3] / "docs" / "lessons.md").read_text(encoding="utf-8")
    assert re.findall(r"^\| (\d+) \| `(\w+)`", manual, re.M) == [
        (str(lesson.number), name) for name, lesson in LESSONS.items()
    ]
