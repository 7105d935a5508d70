"""`lesson`."""

import argparse
from pathlib import Path

from bayeslin.cli.output import output_folder, print_json, progress
from bayeslin.core.errors import InputError
from bayeslin.lessons import LESSONS, find_lesson
from bayeslin.storage.files import Content, write_files


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("name", metavar="NAME", nargs="?", help="a lesson's name or number; with none, they are listed")
    add("--out", metavar="DIR", help="write DIR/NAME.html; by default, in a new folder of bayeslin-reports/")
    add("--notebook", action="store_true", help="also write the lesson as a Jupyter notebook, NAME.ipynb")
    add("--seed", metavar="N", type=int, help="for other simulated data and other draws")


def run(arguments: argparse.Namespace) -> int:
    if arguments.name is None:
        return _list(arguments)
    lesson = find_lesson(arguments.name)
    folder = output_folder(arguments, f"lesson-{lesson.name}")
    if folder is None and arguments.notebook:
        raise InputError("With --json, nothing is written unless --out says where. Add --out DIR.")
    page = folder and folder / f"{lesson.name}.html"
    notebook = page.with_suffix(".ipynb") if page and arguments.notebook else None
    from bayeslin.lessons.running import run_lesson

    with progress() as show:
        show(f"Running lesson {lesson.number}, {lesson.title}")
        done = run_lesson(lesson.name, arguments.seed)
        contents: dict[Path, Content] = {page: done.page()} if page else {}
        write_files(contents | ({notebook: done.notebook()} if notebook else {}))
    if arguments.json:
        document = {"schema": 1, "name": lesson.name, "title": lesson.title, "seed": done.seed}
        print_json(document | {"page": page and str(page), "notebook": notebook and str(notebook)})
    else:
        print(f"Lesson: {page}" + (f"\nNotebook: {notebook}" if notebook else ""))
    return 0


def _list(arguments: argparse.Namespace) -> int:
    if arguments.out is not None or arguments.notebook or arguments.seed is not None:
        raise InputError(f"Say which lesson to write: {', '.join(LESSONS)}, or its number.")
    if arguments.json:
        print_json({"lessons": [{"name": name, "title": lesson.title} for name, lesson in LESSONS.items()]})
        return 0
    for name, lesson in LESSONS.items():
        print(f"{lesson.number:<4}{name:<13}{lesson.title}")
    print("\nWrite one with:  bayeslin lesson NAME [--notebook]")
    return 0
