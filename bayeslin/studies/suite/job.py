"""One entry of a suite as a task. It carries its data out and its files back, so no disk is shared."""

import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import bayeslin
from bayeslin.api.commands import read_requirements, with_required, with_source
from bayeslin.api.failures import explain
from bayeslin.core.errors import InputError
from bayeslin.inputs.datasets import Dataset
from bayeslin.inputs.tables.reader import read_matrix, read_table
from bayeslin.models.request import READING, suitable_threads
from bayeslin.studies.suite.file import SuiteEntry
from bayeslin.studies.suite.page import linked_to_index

Loader = Callable[[Path], Any]
"""From a Python file to the PyMC model that it defines."""


@dataclass(frozen=True)
class EntryResult:
    """The files that an entry made, or why it made none."""

    files: dict[str, bytes]
    error: str = ""
    status: int = 0
    """The exit status of the same command run alone."""

    @classmethod
    def failed(cls, error: Exception) -> "EntryResult":
        return cls({}, *explain(error, "Run this entry alone to see more."))


def prepare(entry: SuiteEntry, seed: int, load_model: Loader | None = None) -> Callable[[], EntryResult]:
    """Read the entry's files here, where they are. The task that is returned can run anywhere."""
    try:
        options = options_of(entry, seed)
        task = partial(_run, entry.command, _command_line(entry, options), entry.dataset, entry.draws)
        if entry.pymc is not None:
            if load_model is None:
                raise InputError("A model file is code, which only the command `bayeslin suite` runs.")
            return partial(task, load_model(entry.folder / entry.pymc), **options)
        reading: dict[str, Any] = {key: options.get(key) for key in READING}
        table = read_table(entry.data_path, **reading)
        if "noise_cov" in options:
            path = entry.folder / options["noise_cov"]
            options["noise_cov"] = read_matrix(path, decimal=options.get("decimal"))
        table = replace(table, origin=replace(table.origin, name=str(entry.data)))
        return partial(task, entry.formula, table, **options)
    except Exception as error:
        failure = EntryResult.failed(error)
        return lambda: failure


def _run(
    command: str, line: str, dataset: Dataset | None, draws: bool, *model: Any, **options: Any
) -> EntryResult:
    try:
        # One BLAS thread wherever it runs, as the rounding would otherwise depend on the machine.
        with suitable_threads(), tempfile.TemporaryDirectory() as folder:
            result = getattr(bayeslin, command)(*model, **options)
            with_source(result, line, dataset).save(folder)
            kept = [path for path in Path(folder).iterdir() if draws or path.suffix != ".nc"]
            files = {path.name: path.read_bytes() for path in sorted(kept)}
            return EntryResult(
                files | {"report.html": linked_to_index(files["report.html"].decode()).encode()}
            )
    except Exception as error:  # If one entry fails, the others go on.
        return EntryResult.failed(error)


def options_of(entry: SuiteEntry, seed: int) -> dict[str, Any]:
    required = read_requirements(entry.require, entry.command)
    return with_required({"seed": seed} | entry.options, required, entry.command)


def _command_line(entry: SuiteEntry, options: dict[str, Any]) -> str:
    """The same comparison alone, from the suite's folder."""
    dataset = entry.dataset
    if dataset is None:
        words = [entry.command, *(["--pymc", entry.pymc] if entry.pymc else [entry.formula, entry.data])]
    elif (entry.command, entry.formula) == ("compare", dataset.formula) and (
        dataset.options.items() <= options.items() and not options.keys() & set(READING)
    ):
        words = ["demo", dataset.name]
    else:
        keywords = ", ".join(f"{key}={value!r}" for key, value in options.items())
        return f"bayeslin.{entry.command}({entry.formula!r}, bayeslin.dataset({dataset.name!r}), {keywords})"
    for key, value in options.items():
        flag = f"--{key.replace('_', '-')}"
        values = value if isinstance(value, list) else [value]
        if key == "standardize":
            words += [flag] if value else []
        elif key == "methods":
            words += [flag, ",".join(values)]
        else:
            words += [word for each in values for word in (flag, each)]
    return shlex.join(["bayeslin", *map(str, words)])
