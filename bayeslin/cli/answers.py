"""The options that say what `fit`, `check` and `compare` are to report."""

import argparse
import warnings
from pathlib import Path

from bayeslin.api.fitted import Fitted
from bayeslin.api.result import Result
from bayeslin.api.tables import check_table
from bayeslin.cli import options
from bayeslin.core.errors import InputError

KEYWORDS = ("quantity", "effect", "level", "sampler")


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to report").add_argument
    add(
        "--quantity",
        metavar="NAME=EXPR",
        action="append",
        help="an expression of the parameters, such as 'OR=exp(x)', or a probability, such as "
        "'P=exp(x) > 1.5'. Put back-ticks around a name like `g[T.b]`; repeatable",
    )
    add(
        "--effect",
        metavar="COLUMN",
        action="append",
        help="the change in the predicted mean, averaged over the rows: a slope, or each level against the "
        "baseline; repeatable",
    )
    add("--level", metavar="P", type=float, help="of the intervals, such as 0.9. Grading always uses 0.95")
    add("--table", metavar="FILE", help="write the estimates to a .csv, .md (Markdown) or .tex (LaTeX) file")


def add_sampler_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sampler",
        metavar="auto|pymc",
        help="what NUTS evaluates: auto may use bayeslin's own compiled code, checked against PyMC; "
        "pymc runs on PyMC's graph alone",
    )


def table_file(arguments: argparse.Namespace) -> Path | None:
    """--table, checked before any work. It is often a CSV, as the data are."""
    if arguments.table is None:
        return None
    path = check_table(arguments.table)
    for other in map(Path, options.given(arguments, "data", "noise_cov", "save").values()):
        other = other.expanduser()
        if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
            raise InputError(f"--table names {other}, which would be lost. Give the table another name.")
    return path


def write_table(source: Fitted | Result, path: Path) -> None:
    """The command prints the warnings itself."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        source.table(path)
