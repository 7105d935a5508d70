"""Options that several commands share."""

import argparse
import shlex
from dataclasses import fields
from typing import Any

from bayeslin.core.fit import DEFAULT_ESS
from bayeslin.models import FAMILIES
from bayeslin.models.request import Request

FORMULA_HELP = "such as 'y ~ x1 + log(x2) + (1 | group)'; 'y ~ .' uses every other column"
DATA_HELP = (
    "a CSV or other text file, a workbook (xlsx, xls, ods), a Parquet or Feather file, a file of R (rds, "
    "rda), Stata, SPSS or SAS; or - for standard input"
)


def add_model_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the model").add_argument
    add("--family", metavar="NAME", help=f"{', '.join(FAMILIES)}; by default, from the response")
    add(
        "--event", metavar="VALUE", help="the class coded 1; by default true, yes, or the later in sort order"
    )
    add(
        "--order",
        metavar="A,B,C",
        help="an ordinal response's levels, lowest first; numbers and ordered categoricals have their own",
    )
    add(
        "--prior",
        metavar="SPEC",
        action="append",
        help="'normal(0, 10)' for every coefficient, 'Intercept=flat' for one, 'sigma=half_cauchy(2.5)' for "
        "the noise; repeatable. By default, normal(0, 2.5) on standardised columns",
    )
    add(
        "--standardize",
        action="store_true",
        help="give each column mean 0 and sd 1; priors and results are on that scale",
    )
    add(
        "--noise-sd",
        metavar="S|COL",
        type=_number_or_column,
        help="the noise's known sd: a number, or a column with each row's, as in a meta-analysis",
    )
    add("--noise-cov", metavar="FILE", help="the noise's known covariance: an N x N CSV with no header")
    add(
        "--trials",
        metavar="COL|N",
        help="a column or a number: the response is the count, or the proportion, of events in so many "
        "trials",
    )
    add("--weights", metavar="COL", help="frequency weights")
    add("--offset", metavar="COL", help="a known term of the predictor, such as 'log(exposure)'")


def _number_or_column(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("reading the file (each is worked out if not given)").add_argument
    add("--sep", metavar="CHAR", help="the separator, such as ';' or tab")
    add("--decimal", metavar="CHAR", help="the decimal mark, '.' or ','")
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    add("--sheet", metavar="NAME", help="the workbook's sheet, or the data frame in an .rda file")
    add("--skip", metavar="N", type=int, help="how many lines stand above the header")
    add("--names", metavar="A,B,C", help="the columns' names, for a file that has no header")
    add(
        "--header-rows",
        metavar="N",
        type=int,
        help="the first row names the columns, and the next N - 1 are passed over",
    )


def add_sampling_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ess", metavar="N", type=int, help=f"the ESS that a sampler must reach (default {DEFAULT_ESS:,})"
    )
    parser.add_argument("--seed", metavar="N", type=int, help="the same seed gives the same numbers")


def add_placement_options(parser: argparse.ArgumentParser, title: str = "where to run") -> None:
    add = parser.add_argument_group(title).add_argument
    add("--jobs", metavar="N", type=int, help="on N local processes, which needs Dask; 1 is this process")
    add("--scheduler", metavar="ADDRESS", help="on a running Dask cluster, such as tcp://127.0.0.1:8786")


def given(arguments: argparse.Namespace, *names: str) -> dict[str, Any]:
    """Those of these options that the user gave."""
    values = {name: getattr(arguments, name, None) for name in names}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def keywords(arguments: argparse.Namespace, *more: str) -> dict[str, Any]:
    """The model's, the reader's and the sampler's options, and `more`, as the Python API takes them."""
    return given(arguments, *(field.name for field in fields(Request)), "ess", "seed", *more)


def command_line(arguments: argparse.Namespace, seed: int) -> str:
    """The command that was run, with the seed that repeats it."""
    chosen = ["--seed", str(seed)] if arguments.seed is None else []
    return shlex.join(["bayeslin", *arguments.words, *chosen])
