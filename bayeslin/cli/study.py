"""`study calibration` and `study regimes`. Each study is a package with a `run_study` and a `study_page`."""

import argparse
import json
from importlib import import_module

from bayeslin.cli import options
from bayeslin.cli.output import output_folder, print_json, print_table, print_warnings, progress
from bayeslin.core.errors import InputError, choose
from bayeslin.storage.files import write_files

_STUDIES = {
    "calibration": "do each method's intervals hold the truth as often as they claim?",
    "regimes": "how much data until each method is good?",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=" ".join(f"{name}: {about}" for name, about in _STUDIES.items()))
    add("formula", metavar="FORMULA", nargs="?", help="study your own model instead of the built-in one")
    add("data", metavar="DATA", nargs="?", help=options.DATA_HELP)
    add("--groups", action="store_true", help="the built-in model is one with group effects, (1 | g)")
    add("--methods", metavar="A,B", help="by default all that apply, except advi and pathfinder")
    add(
        "--replicates",
        metavar="N",
        type=int,
        help="data sets: in all for calibration (default 200), for each cell of regimes (default 3)",
    )
    add(
        "--rows",
        metavar="N,N",
        type=sizes,
        help="for regimes, the sizes to try (default 10 to 10000); with --groups, of one group (2 to 30)",
    )
    add("--ess", metavar="N", type=int, help="that samplers must reach (calibration 400, regimes 10000)")
    add("--seed", metavar="N", type=int, help="the same seed gives the same numbers")
    add("--out", metavar="DIR", help="the folder for the page; by default a new one under bayeslin-reports/")
    options.add_placement_options(parser)
    options.add_model_options(parser)
    options.add_reading_options(parser)


def sizes(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def run(arguments: argparse.Namespace) -> int:
    name = arguments.study
    choose(_STUDIES, name, "study")
    if arguments.rows is not None and name != "regimes":
        raise InputError("--rows is for `study regimes`; calibration uses the design's rows. Leave it out.")
    folder = output_folder(arguments, name)
    asked = options.keywords(arguments, "groups", "methods", "replicates", "rows", "jobs", "scheduler")
    with progress() as show:
        study = import_module(f"bayeslin.studies.{name}.study")
        found = study.run_study(arguments.formula, arguments.data, progress=show, **asked)
        document = found.to_dict()
        if folder is not None:
            show("Drawing the page")
            drawing = import_module(f"bayeslin.studies.{name}.page")
            page = drawing.study_page(found, options.command_line(arguments, found.seed))
            result = json.dumps(document, allow_nan=False) + "\n"
            write_files({folder / "report.html": page, folder / "result.json": result})
    print_warnings(document)
    if arguments.json:
        print_json(document)
        return 0
    print_table(found.overview(), "right", f"{found.answer} (Seed {found.seed}.)")
    print(f"Report: {folder and folder / 'report.html'}")
    return 0
