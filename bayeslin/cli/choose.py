"""`choose`."""

import argparse
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayeslin.api.choose import REFERENCE_NAMES, choose, fast_methods
from bayeslin.api.chosen import Chosen
from bayeslin.api.commands import read_requirements
from bayeslin.api.comparing import asked_names, method_names
from bayeslin.choice.analysis import findings_of
from bayeslin.choice.assess import CHOICE_ESS
from bayeslin.cli import answers, options
from bayeslin.cli.output import output_folder, print_json, print_warnings, progress, warn
from bayeslin.core.errors import InputError
from bayeslin.grading.grades import MEETS
from bayeslin.grading.loo import MOST_REFITS

_EPILOG = (
    "--family takes several names, as in poisson,negative-binomial, and tries each on each formula. "
    "A --prior that names a parameter goes to the models that have it. "
    "--table has the estimates of the model that is best by both criteria. Models are numbered from 0."
)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.epilog = _EPILOG
    usual = fast_methods(None, None, method_names(None, "importance", grouped=True))
    add = parser.add_argument
    add("formulas", metavar="FORMULA", nargs="+", help="one for each model, all with the same response")
    add("data", metavar="DATA", help=options.DATA_HELP)
    add(
        "--reference",
        metavar="NAME",
        help=f"{' or '.join(REFERENCE_NAMES)}; by default the exact posterior where it has a closed form, "
        "and importance sampling elsewhere",
    )
    add(
        "--methods",
        metavar="A,B",
        help="the fast methods to rank by as well; by default all that apply of "
        f"{', '.join(usual)}. The name default stands for those",
    )
    add("--leave-out", metavar="GROUP", help="leave out this column's groups whole, to score new groups")
    add(
        "--refits",
        metavar="N",
        type=int,
        help=f"refit up to N rows with a high k-hat; a model with more has no LOO (default {MOST_REFITS})",
    )
    add(
        "--require",
        metavar="METHOD=GRADE",
        action="append",
        default=[],
        help="exit with 1 unless it is good, or at least fair, on every model; repeatable",
    )
    add("--out", metavar="DIR", help="the folder for the report")
    add("--ess", metavar="N", type=int, help=f"the ESS that a sampler must reach (default {CHOICE_ESS:,})")
    add("--seed", metavar="N", type=int, help="the same seed gives the same numbers")
    answers.add_sampler_option(parser)
    answers.add_answer_options(parser)
    options.add_model_options(parser)
    options.add_reading_options(parser)
    options.add_placement_options(parser)


def run(arguments: argparse.Namespace) -> int:
    second = arguments.second_process
    with second.lent() if second else nullcontext():
        return _choose(arguments)


def _choose(arguments: argparse.Namespace) -> int:
    if "~" in arguments.data[1:] and not Path(arguments.data).expanduser().exists():
        raise InputError(
            "Give the data file after the formulas, as in: bayeslin choose 'y ~ x' 'y ~ z' data.csv"
        )
    required = read_requirements(arguments.require, "check")
    more = ("methods", "reference", "leave_out", "refits", "jobs", "scheduler", *answers.KEYWORDS)
    asked = options.keywords(arguments, *more)
    if required:
        asked["methods"] = [*asked_names(arguments.methods), *required]
    folder = output_folder(arguments, None)
    table = answers.table_file(arguments)
    with progress() as show:
        found = choose(arguments.formulas, arguments.data, progress=show, **asked)
        choice = replace(found._choice, command=options.command_line(arguments, found._choice.seed))
        result = Chosen(choice, found._models)
        if folder is not None:
            show("Drawing the report")
            report = result.save(folder)
    document = result.to_dict()
    print_warnings(document)
    if arguments.json:
        print_json(document)
    else:
        from bayeslin.report.choice.terminal import print_choice

        print_choice(findings_of(choice))
        if folder is not None:
            print(f"Report: {report}")
    if table is not None:
        _write_table(result, table)
    return _check_requirements(required, document["models"])


def _write_table(result: Chosen, path: Path) -> None:
    best = set(result.best.values()) - {None}
    if len(best) == 1:
        answers.write_table(result.fit(), path)
        warn(f"{path} has the estimates of model {best.pop()}.")
    else:
        warn(f"{path} was not written, as no one model is the best. Choose one, and run fit with --table.")


def _check_requirements(required: dict[str, str], models: list[dict[str, Any]]) -> int:
    status = 0
    for number, model in enumerate(models):
        for name, level in required.items():
            verdict = model["methods"].get(name, {}).get("verdict")
            if verdict not in MEETS[level]:
                found = f"is {verdict}" if verdict else "did not run"
                warn(f"Requirement not met in model {number}: {name} {found}, and {level} was required.")
                status = 1
    return status
