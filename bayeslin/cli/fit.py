"""`fit`."""

import argparse
import json
from pathlib import Path

import bayeslin
from bayeslin.classical import ESTIMATORS
from bayeslin.cli import answers, options
from bayeslin.cli.model_file import add_model_arguments, given_model
from bayeslin.cli.output import print_json, print_warnings, progress
from bayeslin.core.errors import InputError
from bayeslin.methods.table import METHODS
from bayeslin.storage.files import check_file, check_folder, write_files

_OWN = ("penalty", "bound", "penalize_intercept", "kernel", "degree", "gamma", "cost", "nodes")


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_model_arguments(parser, "fit")
    add(
        "--method",
        metavar="M",
        help="auto, the default, is the cheapest Bayesian method that is known to be good. "
        f"Bayesian: {', '.join(METHODS)}. Classical: {', '.join(ESTIMATORS)}",
    )
    add("--save", metavar="FILE", help="save the fit, for `bayeslin predict`")
    add("--out", metavar="DIR", help="draw the fit in DIR/report.html, beside result.json")
    options.add_sampling_options(parser)
    answers.add_sampler_option(parser)
    answers.add_answer_options(parser)
    options.add_model_options(parser)
    add = parser.add_argument_group("ml").add_argument
    add(
        "--nodes",
        metavar="N",
        type=int,
        help="quadrature nodes for each group effect, as lme4's nAGQ (default 1)",
    )
    add = parser.add_argument_group("ridge and lasso").add_argument
    add("--penalty", metavar="LAMBDA", type=penalty, help="a number, or cv to choose it by cross-validation")
    add("--bound", metavar="ETA", type=float, help="instead, a bound on the sum of |w| or of w squared")
    add("--penalize-intercept", action="store_true", help="shrink the intercept too")
    add = parser.add_argument_group("max-margin").add_argument
    add("--kernel", metavar="NAME", help="linear (the default), poly or rbf")
    add("--degree", metavar="D", type=int, help="of the poly kernel (1 + x.x')^D")
    add("--gamma", metavar="G", type=float, help="of the rbf kernel exp(-G |x - x'|^2)")
    add("--cost", metavar="C", type=float, help="for a soft margin; without it the margin is hard")
    options.add_placement_options(parser, "summing exact or laplace over the partitions of Parquet data")
    options.add_reading_options(parser)


def penalty(text: str) -> float | str:
    return "cv" if text.lower() == "cv" else float(text)


def run(arguments: argparse.Namespace) -> int:
    if arguments.save is not None and arguments.pymc:
        raise InputError(
            "A saved fit predicts from a formula, and a PyMC model has none of bayeslin's. Leave out --save, "
            "and keep the numbers with --out or --json."
        )
    if arguments.save is not None and arguments.data is not None:
        saved, data = check_file(arguments.save), Path(arguments.data)
        if saved.exists() and data.exists() and saved.samefile(data):
            raise InputError("--save names the data file, which would be lost. Give the fit another name.")
    folder = None if arguments.out is None else check_folder(arguments.out)
    table = answers.table_file(arguments)
    asked = options.keywords(arguments, "method", "jobs", "scheduler", *answers.KEYWORDS, *_OWN)
    with progress() as show:
        fitted = bayeslin.fit(*given_model(arguments, show), progress=show, **asked)
        document = fitted.to_dict()
        if arguments.save is not None:
            fitted.save(arguments.save)
        if folder is not None:
            result = json.dumps(document, indent=1) + "\n"
            write_files({folder / "report.html": fitted._page(), folder / "result.json": result})
        if table is not None:
            answers.write_table(fitted, table)
    print_warnings(document, beside_table=not arguments.json)
    if arguments.json:
        print_json(document)
        return 0
    from bayeslin.grading.fit_analysis import effects_of
    from bayeslin.report.terminal import print_fit

    print_fit(document, effects_of(document), fitted._estimates())
    if arguments.save is not None:
        print(f"Saved: {arguments.save}")
    if table is not None:
        print(f"Table: {arguments.table}")
    if folder is not None:
        print(f"Report: {folder / 'report.html'}")
    return 0
