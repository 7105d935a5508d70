"""`study calibration` and `study regimes`."""

import argparse
import json
import shlex
from typing import TYPE_CHECKING, Any

from bayeslin.cli import options, placement
from bayeslin.cli.output import new_folder, print_json, print_warnings, progress
from bayeslin.cli.plain_table import print_sentence, print_table
from bayeslin.core.errors import InputError, choose
from bayeslin.storage.files import check_folder, write_files

if TYPE_CHECKING:
    from bayeslin.studies.calibration.record import Calibration
    from bayeslin.studies.regimes.record import Regimes

_STUDIES = {
    "calibration": "do each method's intervals hold the truth as often as they claim?",
    "regimes": "how much data until each method is good?",
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("study", metavar="STUDY", help=" ".join(f"{name}: {about}" for name, about in _STUDIES.items()))
    add("formula", metavar="FORMULA", nargs="?", help="study your own model instead of the stock one")
    add("data", metavar="DATA", nargs="?", help=options.DATA_HELP)
    add("--methods", metavar="A,B", help="by default all that apply, except advi and pathfinder")
    add(
        "--replicates",
        metavar="N",
        type=int,
        help="data sets: in all for calibration (default 200), for each cell of regimes (default 3)",
    )
    add("--rows", metavar="N,N", type=sizes, help="for regimes, the sizes to try (default 10 to 10000)")
    add("--ess", metavar="N", type=int, help="that samplers must reach (calibration 400, regimes 10000)")
    add("--seed", metavar="N", type=int, help="the same seed gives the same numbers")
    add("--out", metavar="DIR", help="the folder for the page; by default a new one under bayeslin-reports/")
    placement.add_options(parser)
    options.add_model_options(parser)
    options.add_reading_options(parser)


def sizes(text: str) -> list[int]:
    return [int(part) for part in text.split(",")]


def run(arguments: argparse.Namespace) -> int:
    choose(_STUDIES, arguments.study, "study")
    regimes = arguments.study == "regimes"
    if arguments.rows is not None and not regimes:
        raise InputError("--rows is for `study regimes`; calibration uses the design's rows. Leave it out.")
    folder = arguments.out
    if folder is None and not arguments.json:
        folder = new_folder(arguments.study)
    folder = None if folder is None else check_folder(folder)
    asked = options.model_options(arguments)
    asked |= options.given(arguments, "methods", "replicates", "rows", "ess", "seed", *placement.OPTIONS)
    with progress() as show:
        found = _study(regimes)(arguments.formula, arguments.data, progress=show, **asked)
        document = found.to_dict()
        if folder is not None:
            show("Drawing the page")
            seed = [] if arguments.seed is not None else ["--seed", str(found.seed)]
            page = _page(regimes)(found, shlex.join(["bayeslin", *arguments.words, *seed]))
            result = json.dumps(document, allow_nan=False) + "\n"
            write_files({folder / "report.html": page, folder / "result.json": result})
    print_warnings(document)
    if arguments.json:
        print_json(document)
        return 0
    print_table(_regime_rows(found) if regimes else _calibration_rows(found))
    print_sentence(f"{found.answer} (Seed {found.seed}.)")
    print(f"Report: {folder and folder / 'report.html'}")
    return 0


def _study(regimes: bool) -> Any:
    from bayeslin.studies.calibration.study import calibrate
    from bayeslin.studies.regimes.study import regime_map

    return regime_map if regimes else calibrate


def _page(regimes: bool) -> Any:
    from bayeslin.studies.calibration.page import calibration_page
    from bayeslin.studies.regimes.page import regime_page

    return regime_page if regimes else calibration_page


def _regime_rows(found: "Regimes") -> list[list[str]]:
    rows = [
        [found.scenarios[line].text, *(found.need(method, line) for method in found.cells)]
        for line in found.distinct
    ]
    return [["rows until good", *found.cells], *rows]


def _calibration_rows(found: "Calibration") -> list[list[str]]:
    rows = [
        [
            name,
            ranks.verdict,
            f"{ranks.coverage(0.95)[:-1].mean():.0%}",
            *(f"{number:,}" for number in (len(ranks.values), ranks.unconverged, ranks.declined)),
        ]
        for name, ranks in found.methods.items()
    ]
    return [["method", "ranks", "95% interval held", "fitted", "not converged", "declined"], *rows]
