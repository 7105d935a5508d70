"""Rebuild reports/ from scripts/gallery.toml: comparisons, a choice, both studies, lessons and pictures.

    .venv/bin/python scripts/gallery.py
    .venv/bin/python scripts/gallery.py --trial FOLDER    # a rough one in FOLDER/published, to try a change

It needs the dev extra, and chromium on the path. It works in a draft folder, which a second run
resumes if the first fails, and replaces reports/ only at the end. Lessons print timings, so run it on an
idle machine.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tomllib
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

from bayeslin.cli import main as bayeslin
from bayeslin.inputs.datasets import DATASETS
from bayeslin.lessons import LESSONS
from bayeslin.lessons.compact import compacted
from bayeslin.lessons.running import run_lesson
from bayeslin.report.kit.blocks import Panel
from bayeslin.studies.suite.page import graded_methods, linked_to_index

ROOT = Path(__file__).resolve().parent.parent
DRAFT = ROOT / "bayeslin-reports" / "gallery"
MOST_BYTES = 15_000_000
COMMANDS = {
    "choice": 'choose "breaks ~ tension" "breaks ~ wool * tension" warpbreaks.csv '
    "--family poisson,negative-binomial --methods laplace,ep",
    "regimes": "study regimes --jobs 2",
    "calibration": "study calibration --jobs 2",
}
"""The pages that are not the suite's, by their folders. gallery.toml links to each."""
TRIAL_OPTIONS = {
    "choice": "--ess 1000",
    "regimes": "--replicates 1 --rows 10,100 --ess 1000",
    "calibration": "--replicates 20",
}
PICTURES = {
    "report": ("toenail/report.html", None, "The top of a report, on the toenail data"),
    "marginals": (
        "executions/report.html",
        "Marginals and intervals",
        "Marginals under separation, where every Gaussian fails",
    ),
    "regimes": (
        "regimes/report.html",
        "Rows needed against columns",
        "How many rows each method needs, against the number of columns",
    ),
}
"""Each one's page, words of its figure's title (None for the top of the page), and its description."""
PICTURE_WIDTH = 1000
"""Wide enough for three panels across, and narrow enough for the text to be legible in a README."""


def run(command: str) -> None:
    if status := bayeslin(shlex.split(command)):
        sys.exit(status)


def build(trial: bool) -> None:
    """Paths are relative to the draft, as the pages print the commands that made them."""
    suite = (ROOT / "scripts" / "gallery.toml").read_text(encoding="utf-8")
    if trial:
        suite = f"ess = 1000\n{suite}"
    suite += "".join(
        f"\n[[link]]\ntitle = {json.dumps(f'Lesson {lesson.number}: {lesson.title}')}\n"
        f'href = "lessons/{name}.html"\nabout = {json.dumps(lesson.summary, ensure_ascii=False)}\n'
        for name, lesson in LESSONS.items()
    )
    Path("gallery.toml").write_text(suite, encoding="utf-8")
    run("suite gallery.toml --jobs 2 --out reports")
    shutil.copy(DATASETS["warpbreaks"].path, "warpbreaks.csv")
    for name, command in COMMANDS.items():
        if not (page := Path(f"reports/{name}/report.html")).exists():
            run(f"{command} {TRIAL_OPTIONS[name] if trial else ''} --seed 1 --out {page.parent}")
            page.write_text(linked_to_index(page.read_text(encoding="utf-8")), encoding="utf-8")
    Path("reports/lessons").mkdir(exist_ok=True)
    for name in LESSONS:
        if not (page := Path(f"reports/lessons/{name}.html")).exists():
            page.write_text(run_lesson(name).page(gallery="../index.html"), encoding="utf-8")


def publish(folder: Path) -> None:
    """The pages alone, with their figures in fewer bytes. The JSON is only for programs and for resuming."""
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree("reports", folder, ignore=shutil.ignore_patterns("*.json"))
    for page in folder.glob("*/report.html"):
        text = re.sub(
            r'(?<=src=")data:image/svg\+xml;base64,[^"]*',
            lambda image: compacted(Panel(image[0], "", 0, 0)).image,
            page.read_text(encoding="utf-8"),
        )
        page.write_text(text, encoding="utf-8")


def photograph(folder: Path, browser: str) -> None:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": PICTURE_WIDTH, "height": 900}, device_scale_factor=1.5, offline=True
        )
        for name, (source, figure, _) in PICTURES.items():
            page.goto((folder / source).as_uri())
            path = folder / "pictures" / f"{name}.png"
            if figure is not None:
                page.locator("figure", has_text=figure).first.screenshot(path=path)
                continue
            page.add_style_tag(content=".back, nav { display: none; }")  # Links are no use in a picture.
            bottom = page.locator(".findings").first.evaluate("list => list.getBoundingClientRect().bottom")
            page.screenshot(
                path=path, full_page=True, clip={"x": 0, "y": 0, "width": PICTURE_WIDTH, "height": bottom}
            )


def readme(entries: list[dict[str, Any]], links: list[dict[str, str]]) -> str:
    """Methods are listed by verdict, as a column for each would not fit across a git host's page."""
    verdicts = ("good", "fair", "poor", "unknown")

    def graded(entry: dict[str, Any], verdict: str) -> str:
        found = entry["methods"]
        names = [name for name in graded_methods([entry]) if found[name]["verdict"] == verdict]
        return ", ".join(f"{name}\\*" if found[name]["borderline"] else name for name in names)

    rows = [["Comparison", "Use", *verdicts], ["---"] * (len(verdicts) + 2)]
    for entry in entries:
        name = f"[{entry['title']}]({entry['report']})<br>`{entry['data']}`, {entry['model']['family']}"
        rows.append([name, f"**{entry['recommended']}**", *(graded(entry, verdict) for verdict in verdicts)])
    return "\n\n".join(
        [
            "# Gallery",
            "Open `index.html` from a clone: a git host shows these pages as source. "
            "`scripts/gallery.py` rebuilds "
            "them all. The data keep [their own credits and licences](../bayeslin/inputs/data/README.md).",
            "\n".join(f"| {' | '.join(row)} |" for row in rows),
            "\\* Borderline: Monte Carlo error could change it. A method that is not listed declined or was "
            "not run. With group effects, the verdicts are on the population parameters.",
            *(f"**{about}.**\n\n![{about}](pictures/{name}.png)" for name, (_, _, about) in PICTURES.items()),
            "## A choice, the studies and the lessons",
            "".join(f"- [{link['title']}]({link['href']})\n" for link in links),
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Rebuild reports/.")
    parser.add_argument("--trial", metavar="FOLDER", type=Path, help="build a rough one there instead")
    trial = parser.parse_args().trial
    browser = shutil.which("chromium") or sys.exit("The pictures need chromium on the path.")
    draft = (trial or DRAFT).resolve()
    draft.mkdir(parents=True, exist_ok=True)
    os.chdir(draft)
    build(trial is not None)
    published = draft / "published"
    publish(published)
    photograph(published, browser)
    entries = json.loads(Path("reports/result.json").read_text(encoding="utf-8"))["entries"]
    links = tomllib.loads(Path("gallery.toml").read_text(encoding="utf-8"))["link"]
    (published / "README.md").write_text(readme(entries, links), encoding="utf-8")
    size = sum(path.stat().st_size for path in published.rglob("*.*"))
    print(f"The gallery is {size / 1e6:.1f} MB.")
    if size > MOST_BYTES:
        sys.exit(
            f"That is over {MOST_BYTES / 1e6:.0f} MB. Leave an entry out, and delete its folder in {draft}."
        )
    if trial is None:
        shutil.rmtree(ROOT / "reports", ignore_errors=True)
        shutil.move(published, ROOT / "reports")
        os.chdir(ROOT)
        shutil.rmtree(draft)
        print("Wrote reports/.")


if __name__ == "__main__":
    main()
