"""`predict`."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

import bayeslin
from bayeslin.api.fitted import UNRELIABLE
from bayeslin.api.predicting import USUAL_LEVEL
from bayeslin.cli import options
from bayeslin.cli.output import print_json, print_warnings, progress
from bayeslin.core.errors import InputError, Note
from bayeslin.core.progress import Meter
from bayeslin.grading.comparison import SCHEMA, describe_notes, plain
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models.request import READING
from bayeslin.numerics.arrays import blocks
from bayeslin.report.alerts import model_warnings, notes_of
from bayeslin.report.export import spreadsheet_text
from bayeslin.storage.files import check_file, write_files


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a fit saved by `bayeslin fit --save`")
    add("data", metavar="DATA", nargs="?", help=options.DATA_HELP)
    add("--out", metavar="FILE.csv", help="write the CSV there, instead of to standard output")
    add(
        "--effects",
        metavar="groups|zero",
        default="groups",
        help="with group terms: each row gets its groups' effects (the default), or all effects are zero, "
        "which needs no grouping column",
    )
    add(
        "--level",
        metavar="P",
        type=float,
        help="add intervals of this probability, such as 0.9: of a new observation, or of each class's "
        "probability",
    )
    add(
        "--intervals",
        action="store_true",
        help="add intervals of the mean, or of each class's probability; 0.95 unless --level is given",
    )
    add(
        "--generate",
        metavar="N",
        type=int,
        help="instead of predicting, draw N examples from a generative classifier",
    )
    add("--seed", metavar="N", type=int, help="for --generate; by default the fit's own")
    options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if (arguments.data is None) == (arguments.generate is None):
        raise InputError(
            "Give either the rows to predict for, as in `bayeslin predict fit.json new.csv`, or --generate N."
        )
    asks_intervals = arguments.level is not None or arguments.intervals
    if asks_intervals and arguments.generate is not None:
        raise InputError(
            "--generate draws examples, which have no intervals. Leave out --level and --intervals."
        )
    out = None if arguments.out is None else check_file(arguments.out)
    inputs = [Path(name) for name in (arguments.file, arguments.data) if name and Path(name).exists()]
    if out is not None and out.exists() and any(out.samefile(path) for path in inputs):
        raise InputError(f"--out names {out}, an input, which would be lost. Give another name.")
    fitted = bayeslin.load(arguments.file)
    with progress() as show:
        if arguments.generate is None:
            table = read_table(arguments.data, progress=show, **options.given(arguments, *READING))
            frame, notes = fitted._predict(
                table, arguments.effects, arguments.level, arguments.intervals, show
            )
            notes = (*table.notes, *notes)
        else:
            frame, notes = fitted.generate(arguments.generate, arguments.seed), ()
        text = _csv(frame, show) if out is not None or not arguments.json else ""
    result = fitted.to_dict()
    empty = frame.isna().all(axis=1).to_numpy()
    if empty.any():
        lacking = f"{empty.sum():,} of {len(frame):,} rows lack a value that the model needs"
        notes += (Note("rows-not-predicted", f"{lacking}, so their predictions are empty."),)
    warnings = describe_notes((*notes, *model_warnings(notes_of(result))))
    warnings += [note for note in result["warnings"] if note["code"] in UNRELIABLE]
    print_warnings({"warnings": warnings})
    if out is not None:
        write_files({out: text})
    if arguments.json:
        classes = result["model"]["classes"] if arguments.generate is None else None
        records = zip(frame.to_dict("records"), empty, strict=True)
        rows = [None if blank else _row(row, classes or []) for row, blank in records]
        document = {"schema": SCHEMA, "event": result["model"]["event"]}
        if asks_intervals:
            document["level"] = arguments.level or USUAL_LEVEL
        print_json(document | {"rows": rows, "warnings": warnings})
    elif out is None:
        sys.stdout.write(text)
    return 0


def _row(row: dict[Any, Any], classes: list[str]) -> dict[str, Any]:
    by_class = {}
    for end in ("", "_low", "_high"):
        if found := {name: row.pop(f"P({name}){end}") for name in classes if f"P({name}){end}" in row}:
            by_class[f"probabilities{end}"] = found
    return plain(row | by_class)


def _csv(frame: pd.DataFrame, show: Callable[[str], None]) -> str:
    frame = frame.rename(columns=spreadsheet_text)
    if "class" in frame:
        frame.isetitem(0, frame.iloc[:, 0].map(spreadsheet_text, na_action="ignore").to_numpy())
    meter = Meter(show, "Writing the predictions", len(frame), "rows")
    parts = [frame[:0].to_csv(index=False, lineterminator="\n")]
    for rows in blocks(*frame.shape):
        parts.append(frame.iloc[rows].to_csv(index=False, header=False, lineterminator="\n"))
        meter.reach(rows.stop)
    return "".join(parts)
