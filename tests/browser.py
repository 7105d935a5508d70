"""Pages opened in headless Chromium, offline.

    with open_page(html_or_path, PHONE) as page:    # a Playwright page
        assert not overflow(page)

Leaving the block fails the test if the page asked for anything outside itself, logged an error or has
a broken image.
"""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

DESKTOP, PHONE = 1280, 390


@contextmanager
def open_page(source, width=DESKTOP):
    """`source` is a page's text, or the Path of its file."""
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = source if isinstance(source, Path) else Path(folder) / "page.html"
        if path is not source:
            path.write_text(source, encoding="utf-8")
        browser = playwright.chromium.launch(executable_path=program)
        page, faults = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
        page.on(
            "request",
            lambda r: r.url.startswith("data:") or r.is_navigation_request() or faults.append(r.url),
        )
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        try:
            page.goto(path.resolve().as_uri())
            yield page
            faults += page.evaluate("[...document.images].filter(i => !i.naturalWidth).map(i => i.alt)")
        finally:
            browser.close()
    assert not faults


def overflow(page):
    """By how many pixels the page is wider than the window."""
    return page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
