"""What the commands `compare` and `check` add to the functions. A suite's entries get the same."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from bayeslin.api.comparing import asked_names, method_names
from bayeslin.api.result import Result
from bayeslin.core.errors import InputError, choose
from bayeslin.grading.grades import MEETS
from bayeslin.inputs.datasets import Dataset
from bayeslin.methods.table import METHODS, REFERENCES


def read_requirements(texts: Iterable[str], command: str) -> dict[str, str]:
    """{method: least grade} from texts such as "laplace=good,ep=fair". Of two for a method, good holds."""
    required: dict[str, str] = {}
    for text in (part for each in texts for part in each.split(",")):
        name, _, level = (word.strip() for word in text.partition("="))
        if level not in MEETS:
            raise InputError(f"Cannot require {text!r}. Write it as laplace=good or laplace=fair.")
        choose(METHODS, name, "method to grade")
        if not method_names([name], REFERENCES[command].name):
            raise InputError(f"{name} is the reference here, so it gets no grade. Require another method.")
        if required.get(name) != "good":
            required[name] = level
    return required


def with_required(options: dict[str, Any], required: Mapping[str, str], command: str) -> dict[str, Any]:
    """A required method is graded, even if `methods` leaves it out.

    The default methods depend on the model, which is not yet known, so they stay under the name "default".
    """
    graded = method_names(options.get("methods"), REFERENCES[command].name)
    missing = [name for name in required if name not in graded]
    return options | {"methods": asked_names(options.get("methods")) + missing} if missing else options


def unmet(required: Mapping[str, str], result: dict[str, Any]) -> dict[str, str]:
    verdicts = {name: method["verdict"] for name, method in result["methods"].items()}
    return {name: level for name, level in required.items() if verdicts.get(name) not in MEETS[level]}


def with_source(result: Result, command_line: str, dataset: Dataset | None) -> Result:
    """With the command that reproduces it, and the credit for an embedded data set."""
    credit = f"{dataset.title}. {dataset.credit}. Licence: {dataset.licence}." if dataset else ""
    return type(result)(replace(result._comparison, command=command_line, credit=credit))
