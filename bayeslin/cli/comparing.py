"""`demo`, `compare` and `check`."""

import argparse
from contextlib import nullcontext
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import bayeslin
from bayeslin.api.commands import read_requirements, unmet, with_required, with_source
from bayeslin.api.comparing import method_names
from bayeslin.api.result import Result
from bayeslin.cli import answers, options
from bayeslin.cli.model_file import add_model_arguments, given_model
from bayeslin.cli.output import output_folder, print_json, print_warnings, progress, warn
from bayeslin.core.errors import choose
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.second_process import Progress, SecondProcess, loading
from bayeslin.inputs.datasets import DATASETS
from bayeslin.methods.table import ARVIZ_LIBRARIES, METHODS, REFERENCES
from bayeslin.storage.files import write_files

_FOR_PAGES = ("bayeslin.api.paging", "matplotlib.backends.backend_svg")


def configure(parser: argparse.ArgumentParser) -> None:
    command = parser.get_default("command")
    add = parser.add_argument
    if command == "demo":
        add("name", nargs="?", default="pima", metavar="NAME", help=f"{', '.join(DATASETS)} (default pima)")
        add("--list", action="store_true", help="describe the data sets, with their credits")
    else:
        add_model_arguments(parser, "grade")
    reference = REFERENCES[_function(command)]
    usual = method_names(None, reference.name)
    grouped = method_names(None, reference.name, grouped=True)
    about = f"by default all that apply of {', '.join(usual)}"
    about += f"; with group effects also {', '.join(name for name in grouped if name not in usual)}"
    own = method_names(None, reference.name, own_parameters=True)
    about += f"; with a dispersion, nu or cuts also {', '.join(name for name in own if name not in usual)}"
    if reference.needs_pymc:
        others = [name for name in METHODS if name not in (*grouped, reference.name)]
        about += f"; on request {', '.join(others)}"
    add("--methods", metavar="A,B", help=f"{about}. The name default stands for the default ones")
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
    if reference.chains:
        answers.add_sampler_option(parser)
    answers.add_answer_options(parser)
    options.add_model_options(parser)
    if command != "demo":
        options.add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.command == "demo" and arguments.list:
        return _list_datasets(arguments.json)
    function = _function(arguments.command)
    required = read_requirements(arguments.require, function)
    asked = with_required(options.keywords(arguments, "methods", *answers.KEYWORDS), required, function)
    source = next(iter(options.given(arguments, "name", "pymc", "data").values()), "")
    folder = output_folder(arguments, Path(source).stem if function == "compare" else None)
    table = answers.table_file(arguments)
    with progress() as show:
        second = arguments.second_process
        # Nothing is written inside this block, since the check of NUTS against PyMC ends only with it.
        with (
            second.lent(show, partial(_load_libraries, second, show, bool(folder)))
            if second
            else nullcontext()
        ):
            result = _compare(arguments, asked | {"progress": show})
            files = {}
            if folder is not None:
                show("Drawing the report")
                files = result._files(folder)
        write_files(files)
        has_estimates = result._comparison.best is not None
        if table is not None and has_estimates:
            answers.write_table(result, table)
    document = result.to_dict()
    print_warnings(document, beside_table=not arguments.json)
    if arguments.json:
        print_json(document)
    else:
        from bayeslin.grading.estimates import comparison_estimates
        from bayeslin.report.terminal import print_comparison

        print_comparison(result._comparison, comparison_estimates(result._comparison))
        if table is not None and has_estimates:
            print(f"Table: {arguments.table}")
        if folder is not None:
            print(f"Report: {folder / 'report.html'}")
    missed = unmet(required, document)
    for name, level in missed.items():
        graded = document["methods"].get(name)
        found = f"is {graded['verdict']}" if graded else f"declined ({document['declined'][name]})"
        warn(f"Requirement not met: {name} {found}, and {level} was required.")
    if table is not None and not has_estimates:
        warn(f"{arguments.table} was not written, as no estimates can be trusted. See the warnings.")
        return 3
    return 1 if missed else 0


def _load_libraries(second: SecondProcess, show: Progress, with_report: bool) -> None:
    """Those that each process will need once NUTS has run."""
    if with_report:
        second.begin(loading, (*_FOR_PAGES, "arviz_plots", "arviz_plots.backend.matplotlib"))
    show("Loading ArviZ")
    with quiet_libraries():
        for module in (*ARVIZ_LIBRARIES, *((*_FOR_PAGES, "h5netcdf", "h5py") if with_report else ())):
            import_module(module)


def _function(command: str) -> str:
    return "compare" if command == "demo" else command


def _compare(arguments: argparse.Namespace, asked: dict[str, Any]) -> Result:
    command = arguments.command
    dataset = None
    if command == "demo":
        dataset = choose(DATASETS, arguments.name, "data set")
        result = bayeslin.compare(dataset.formula, dataset.path, **dataset.options | asked)
    else:
        result = getattr(bayeslin, command)(*given_model(arguments, asked["progress"]), **asked)
    return with_source(result, options.command_line(arguments, result._comparison.seed), dataset)


def _list_datasets(as_json: bool) -> int:
    keys = ("name", "title", "formula", "about", "credit", "licence")
    listed = [{key: getattr(dataset, key) for key in keys} for dataset in DATASETS.values()]
    if as_json:
        print_json({"datasets": listed})
    else:
        for each in listed:
            print("{name}: {title}\n  {formula}\n  {about}\n  {credit}. Licence: {licence}.".format(**each))
    return 0
