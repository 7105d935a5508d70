"""Rebuild reports/ from scripts/gallery.toml: comparisons, both studies, the lessons and their pictures.

    .venv/bin/python scripts/gallery.py

It needs the dev extra, and chromium on the path. It works in a draft folder, which a second run
resumes, and replaces reports/ only at the end. Lessons print timings, so run it on an idle machine.
"""

import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from bayeslin.cli import main as bayeslin
from bayeslin.lessons import LESSONS
from bayeslin.lessons.running import run_lesson
from bayeslin.methods.table import METHODS

ROOT = Path(__file__).resolve().parent.parent
DRAFT = ROOT / "bayeslin-reports" / "gallery"
MOST_BYTES = 15_000_000
STUDIES = ("regimes", "calibration")
PICTURES = {
    "report": ("pima/report.html", None, "The top of a report, on the Pima data"),
    "marginals": ("executions/report.html", 0, "Marginals under separation, where every Gaussian fails"),
    "regimes": ("regimes/report.html", 0, "How much data until Laplace is good"),
}
"""Each one's page, which of its figures (None for the top of the page), and its description."""


def run(*words: str) -> None:
    if status := bayeslin(words):
        sys.exit(status)


def build() -> None:
    """Paths are relative to the draft, as the pages print the commands that made them."""
    links = "".join(
        f"\n[[link]]\ntitle = {json.dumps(f'Lesson {lesson.number}: {lesson.title}')}\n"
        f'href = "lessons/{name}.html"\nabout = {json.dumps(lesson.summary, ensure_ascii=False)}\n'
        for name, lesson in LESSONS.items()
    )
    Path("gallery.toml").write_text((ROOT / "scripts" / "gallery.toml").read_text() + links, encoding="utf-8")
    run("suite", "gallery.toml", "--out", "reports")
    for study in STUDIES:
        if not Path(f"reports/{study}/report.html").exists():
            run("study", study, "--seed", "1", "--jobs", "2", "--out", f"reports/{study}")
    Path("reports/lessons").mkdir(exist_ok=True)
    for name in LESSONS:
        if not (page := Path(f"reports/lessons/{name}.html")).exists():
            page.write_text(run_lesson(name).page(), encoding="utf-8")


def photograph(browser: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": 1000, "height": 760}, offline=True
        )
        for name, (source, figure, _) in PICTURES.items():
            page.goto(Path("reports", source).resolve().as_uri())
            subject = page if figure is None else page.locator("figure").nth(figure)
            subject.screenshot(path=f"reports/pictures/{name}.png")


def readme(entries: list[dict[str, Any]]) -> str:
    methods = [name for name in METHODS if any(name in entry["methods"] for entry in entries)]

    def verdict(found: dict[str, Any] | None) -> str:
        return "" if found is None else found["verdict"] + "\\*" * found["borderline"]

    rows = [["Comparison", "Family", *methods, "Use"], ["---"] * (len(methods) + 3)]
    for entry in entries:
        verdicts = [verdict(entry["methods"].get(name)) for name in methods]
        rows.append(
            [
                f"[{entry['title']}]({entry['report']})",
                entry["model"]["family"],
                *verdicts,
                f"**{entry['recommended']}**",
            ]
        )
    return "\n\n".join(
        [
            "# Gallery",
            "Open `index.html` from a clone: a git host shows these pages as source. "
            "`scripts/gallery.py` rebuilds "
            "them all. The data keep [their own credits and licences](../bayeslin/inputs/data/README.md).",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\\* Borderline: Monte Carlo error could change it. "
            "An empty cell is a method that declined or was not run.",
            *(f"**{about}.**\n\n![{about}](pictures/{name}.png)" for name, (_, _, about) in PICTURES.items()),
            "## Studies and lessons",
            "\n".join(
                [
                    *(f"- [Study: {study}]({study}/report.html)" for study in STUDIES),
                    *(
                        f"- [Lesson {each.number}: {each.title}](lessons/{name}.html)"
                        for name, each in LESSONS.items()
                    ),
                ]
            )
            + "\n",
        ]
    )


def main() -> None:
    browser = shutil.which("chromium") or sys.exit("The pictures need chromium on the path.")
    DRAFT.mkdir(parents=True, exist_ok=True)
    os.chdir(DRAFT)
    build()
    photograph(browser)
    entries = json.loads(Path("reports/result.json").read_text())["entries"]
    Path("reports/README.md").write_text(readme(entries), encoding="utf-8")
    # The pages hold every number; the JSON beside them is only for programs and for resuming.
    pages = [path for path in Path("reports").rglob("*.*") if path.suffix != ".json"]
    if (size := sum(path.stat().st_size for path in pages)) > MOST_BYTES:
        sys.exit(
            f"The gallery is {size / 1e6:.1f} MB, over its {MOST_BYTES / 1e6:.0f} MB. Leave an entry out."
        )
    shutil.rmtree(ROOT / "reports", ignore_errors=True)
    shutil.copytree("reports", ROOT / "reports", ignore=shutil.ignore_patterns("*.json"))
    print(f"Wrote reports/, {size / 1e6:.1f} MB. Delete {DRAFT.relative_to(ROOT)} before building it afresh.")


if __name__ == "__main__":
    main()
