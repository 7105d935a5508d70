"""`demo`, `compare` and `check`."""

import argparse
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import bayeslin
from bayeslin.api.comparing import method_names
from bayeslin.api.requirements import read_requirements
from bayeslin.api.result import Result
from bayeslin.cli import options
from bayeslin.cli.model_file import load_model
from bayeslin.cli.output import new_folder, print_json, print_warnings, progress, warn
from bayeslin.core.errors import InputError, choose
from bayeslin.grading.grades import MEETS
from bayeslin.inputs.datasets import DATASETS
from bayeslin.methods.table import METHODS
from bayeslin.storage.files import check_folder


def configure(parser: argparse.ArgumentParser) -> None:
    command, add = parser.get_default("command"), parser.add_argument
    if command == "demo":
        add("name", nargs="?", default="pima", metavar="NAME", help=f"{', '.join(DATASETS)} (default pima)")
        add("--list", action="store_true", help="describe the data sets, with their credits")
    else:
        add("formula", metavar="FORMULA", help=options.FORMULA_HELP, nargs="?")
        add("data", metavar="DATA", help=options.DATA_HELP, nargs="?")
        add(
            "--pymc",
            metavar="FILE.py",
            help="grade the one PyMC model that this file defines, instead of a formula. "
            "The file is run as code: use only one that you trust",
        )
    usual = method_names(None, "importance" if command == "check" else "nuts")
    others = [name for name in METHODS if name not in usual and name != "nuts" and command != "check"]
    add(
        "--methods",
        metavar="A,B",
        help=f"by default all that apply of {', '.join(usual)}"
        + f"; on request {', '.join(others)}" * bool(others),
    )
    add(
        "--require",
        metavar="METHOD=GRADE",
        action="append",
        default=[],
        help="exit with 1 unless it is good, or at least fair; repeatable",
    )
    elsewhere = "" if command == "check" else "; by default a new one under bayeslin-reports/"
    add("--out", metavar="DIR", help=f"the folder for the report{elsewhere}")
    options.add_sampling_options(parser)
    options.add_model_options(parser)
    if command != "demo":
        options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.command == "demo" and arguments.list:
        return _list_datasets(arguments.json)
    reference = "importance" if arguments.command == "check" else "nuts"
    required = read_requirements(arguments.require, reference)
    asked = options.model_options(arguments) | options.given(arguments, "ess", "seed", "methods")
    if missing := [name for name in required if name not in method_names(arguments.methods, reference)]:
        asked["methods"] = [*method_names(arguments.methods, reference), *missing]
    folder = arguments.out
    if folder is None and reference == "nuts" and not arguments.json:
        folder = new_folder(
            Path(next(iter(options.given(arguments, "name", "pymc", "data").values()), "")).stem
        )
    if folder is not None:
        check_folder(folder)
    with progress() as show:
        result = _compare(arguments, asked | {"progress": show})
        if folder is not None:
            show("Drawing the report")
            report = result.save(folder)
    document = result.to_dict()
    print_warnings(document)
    if arguments.json:
        print_json(document)
    else:
        from bayeslin.report.terminal import print_comparison

        print_comparison(result._comparison)
        if folder is not None:
            print(f"Report: {report}")
    return _enforce(required, document)


def _compare(arguments: argparse.Namespace, asked: dict[str, Any]) -> Result:
    credit = ""
    if arguments.command == "demo":
        dataset = choose(DATASETS, arguments.name, "data set")
        result = bayeslin.compare(dataset.formula, dataset.path, **dataset.options | asked)
        credit = f"{dataset.title}. {dataset.credit}. Licence: {dataset.licence}."
    elif getattr(arguments, "pymc", None):
        if arguments.formula:
            raise InputError("--pymc brings its own model and data. Leave the formula and the data out.")
        result = getattr(bayeslin, arguments.command)(load_model(Path(arguments.pymc)), **asked)
    elif arguments.data is None:
        raise InputError(
            f"Give a formula and a data file, as in: bayeslin {arguments.command} 'y ~ x' data.csv"
        )
    else:
        result = getattr(bayeslin, arguments.command)(arguments.formula, arguments.data, **asked)
    seed = [] if arguments.seed is not None else ["--seed", str(result._comparison.seed)]
    return Result(
        replace(result._comparison, command=shlex.join(["bayeslin", *arguments.words, *seed]), credit=credit)
    )


def _enforce(required: dict[str, str], document: dict[str, Any]) -> int:
    status = 0
    for name, level in required.items():
        verdict = document["methods"].get(name, {}).get("verdict")
        if verdict not in MEETS[level]:
            found = f"is {verdict}" if verdict else f"declined ({document['declined'][name]})"
            warn(f"Requirement not met: {name} {found}, and {level} was required.")
            status = 1
    return status


def _list_datasets(as_json: bool) -> int:
    keys = ("name", "title", "formula", "about", "credit", "licence")
    if as_json:
        print_json(
            {"datasets": [{key: getattr(dataset, key) for key in keys} for dataset in DATASETS.values()]}
        )
        return 0
    for dataset in DATASETS.values():
        print(
            f"{dataset.name}: {dataset.title}\n  {dataset.formula}\n  {dataset.about}\n  {dataset.credit}. "
            f"Licence: {dataset.licence}."
        )
    return 0
