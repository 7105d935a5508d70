"""Each lesson is run once: its claims are checked, and its page is used as a reader would use it."""

import re
import warnings
from itertools import product

import nbformat
import pytest

from bayeslin.lessons import LESSONS
from bayeslin.lessons.running import run_lesson
from tests.browser import PHONE, open_page, overflow
from tests.lessons.claims import check


@pytest.mark.parametrize("name", LESSONS)
def test_lesson(name, capsys):
    with warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", RuntimeWarning)
        run = run_lesson(name)
        html = run.page()
    assert capsys.readouterr().out == ""
    assert [str(w.message) for w in raised if "lessons" in w.filename] == []
    check(name, run.variables)
    assert_keys_differ(run)
    nbformat.validate(nbformat.reads(run.notebook(), as_version=4))
    assert len(html.encode()) < 700_000

    with open_page(html) as page:
        assert_complete(page, run)
        assert_answers_unfold(page)
        for figure in page.locator("figure:has(input)").all():
            assert_slides(page, figure)
        assert not overflow(page)
        page.set_viewport_size({"width": PHONE, "height": 660})
        assert not overflow(page)
        for figure in page.locator("figure:has(input)").all():
            assert_fits_the_screen(page, figure)
        assert_prints_stills(page)


def assert_keys_differ(run):
    """No two entries of a legend look alike."""
    for output in (output for _, outputs in run.cells for output in outputs):
        looks = [(key.style, key.area) for key in getattr(output, "legend", ())]
        assert len(set(looks)) == len(looks), output.title


def assert_fits_the_screen(page, figure):
    knobs, frames = (figure.locator(part).bounding_box() for part in (".knobs", ".frames"))
    assert knobs["height"] + frames["height"] + 8 <= page.viewport_size["height"]


def assert_complete(page, run):
    headings = page.locator("h2").all_inner_texts()
    assert headings[0] == "The question" and headings[-2:] == ["What to take away", "Exercises"]
    assert page.locator(".math.block svg").count() >= 2 and page.locator("figure input").count() >= 1
    assert page.evaluate(
        "[...document.querySelectorAll('use')].every(u => document.querySelector(u.href.baseVal))"
    )
    prose = " ".join(page.locator("main p, main li, figcaption, td").all_text_contents())
    assert not re.findall(r"[$\\{}\ue000-\ue002]|\*\*|\b(?:nan|inf)\b", prose)
    assert not re.findall(r"probability of (?:0|100)(?:\.0+)?%|\b0\.0% of", prose), "rounded to a certainty"
    assert page.locator("main ol").count() == 0, "a number at the start of a line has begun a list"
    shown = page.locator("pre").all_text_contents()
    assert [cell.source for cell, _ in run.cells if cell.kind in ("code", "drawing")] == shown[:-3]


def assert_answers_unfold(page):
    answers = page.locator(".exercise details").all()
    assert len(answers) == 3
    for answer in answers:
        assert answer.locator("p").first.is_hidden()
        answer.locator("summary").press("Enter")
        assert answer.locator("p").first.is_visible() and answer.locator("pre").is_visible()


def assert_slides(page, figure):
    knobs, frames = figure.locator("input").all(), figure.locator(".frame")
    seen, heights = [], set()
    settings = product(*(range(int(knob.get_attribute("max")) + 1) for knob in knobs))
    last = [None] * len(knobs)
    for at, setting in enumerate(settings):
        for knob, was, now in zip(knobs, last, setting, strict=True):
            if now != was:
                knob.press("ArrowRight" if now else "Home")
        last = setting
        assert figure.locator(".frame:visible").count() == 1 and frames.nth(at).is_visible()
        values = frames.nth(at).get_attribute("data-value").split()
        assert figure.locator(".knob b").all_inner_texts() == values
        assert [knob.get_attribute("aria-valuetext") for knob in knobs] == values
        seen.append(frames.nth(at).locator(".plots").inner_html())
        heights.add(round(figure.bounding_box()["height"]))
    assert len(set(seen)) == len(seen) == frames.count() >= 5 and len(heights) == 1


def assert_prints_stills(page):
    page.emulate_media(media="print")
    assert page.locator("input:visible").count() == 0
    assert page.locator(".frame:visible").count() == page.locator("figure").count()
    assert page.locator(".knob b:visible").count() == page.locator("input").count()
