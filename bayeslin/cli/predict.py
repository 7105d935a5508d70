"""`predict`."""

import argparse
import re
import sys
from pathlib import Path
from typing import Any

import pandas as pd

import bayeslin
from bayeslin.cli import options
from bayeslin.cli.output import print_json, print_warnings
from bayeslin.core.errors import InputError, Note
from bayeslin.grading.comparison import SCHEMA, describe_notes, plain
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models.request import READING
from bayeslin.storage.files import check_file, write_files

_FORMULA_START = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"[+-]?[0-9]+\.?[0-9]*")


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
    out = None if arguments.out is None else check_file(arguments.out)
    inputs = [Path(name) for name in (arguments.file, arguments.data) if name and Path(name).exists()]
    if out is not None and out.exists() and any(out.samefile(path) for path in inputs):
        raise InputError(f"--out names {out}, an input, which would be lost. Give another name.")
    fitted = bayeslin.load(arguments.file)
    if arguments.generate is None:
        table = read_table(arguments.data, **options.given(arguments, *READING))
        frame, notes = fitted._predict(table, arguments.effects)
        notes = (*table.notes, *notes)
    else:
        frame, notes = fitted.generate(arguments.generate, arguments.seed), ()
    result = fitted.to_dict()
    empty = frame.isna().all(axis=1).to_numpy()
    if empty.any():
        lacking = f"{empty.sum():,} of {len(frame):,} rows lack a value that the model needs"
        notes += (Note("rows-not-predicted", f"{lacking}, so their predictions are empty."),)
    warnings = describe_notes(notes)
    warnings += [note for note in result["warnings"] if note["code"] in ("not-converged", "not-good")]
    print_warnings({"warnings": warnings})
    if out is not None:
        write_files({out: _csv(frame)})
    if arguments.json:
        classes = result["model"]["classes"] if arguments.generate is None else None
        records = zip(frame.to_dict("records"), empty, strict=True)
        rows = [None if blank else _row(row, classes or []) for row, blank in records]
        print_json({"schema": SCHEMA, "event": result["model"]["event"], "rows": rows, "warnings": warnings})
    elif out is None:
        sys.stdout.write(_csv(frame))
    return 0


def _row(row: dict[Any, Any], classes: list[str]) -> dict[str, Any]:
    probabilities = {name: row.pop(f"P({name})") for name in classes if f"P({name})" in row}
    return plain(row | ({"probabilities": probabilities} if probabilities else {}))


def _csv(frame: pd.DataFrame) -> str:
    frame = frame.rename(columns=_as_text)
    if "class" in frame:
        frame.isetitem(0, frame.iloc[:, 0].map(_as_text, na_action="ignore").to_numpy())
    return frame.to_csv(index=False, lineterminator="\n")


def _as_text(text: str) -> str:
    """An apostrophe stops a spreadsheet from running text as a formula. A plain number cannot be one."""
    return f"'{text}" if _FORMULA_START.match(text) and not _NUMBER.fullmatch(text) else text
