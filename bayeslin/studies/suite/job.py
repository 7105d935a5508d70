"""One entry of a suite as a task. It carries its data out and its files back, so no disk is shared."""

import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import bayeslin
from bayeslin.api.comparing import method_names
from bayeslin.api.requirements import read_requirements
from bayeslin.api.result import Result
from bayeslin.core.errors import BayeslinError, InputError
from bayeslin.inputs.tables.reader import read_matrix, read_table
from bayeslin.models.request import READING, suitable_threads
from bayeslin.storage.files import system_failure
from bayeslin.studies.suite.file import Entry

Loader = Callable[[Path], Any]
"""From a Python file to the PyMC model that it defines."""


@dataclass(frozen=True, eq=False)
class Job:
    command: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]
    draws: bool
    reproduce: str
    credit: str = ""


@dataclass(frozen=True)
class Done:
    """The files that a job made, or why it made none."""

    files: dict[str, bytes] = field(default_factory=dict)
    error: str = ""
    status: int = 0
    """The exit status of the same command run alone."""

    @classmethod
    def failed(cls, error: BaseException) -> "Done":
        if isinstance(error, BayeslinError):
            return cls(error=str(error), status=2 if isinstance(error, InputError) else 3)
        if isinstance(error, OSError):
            return cls(error=system_failure(error), status=3)
        cause = f"{type(error).__name__}: {error}"
        return cls(
            error=f"bayeslin failed unexpectedly ({cause}). Run this entry alone to see more.", status=3
        )


def run_job(job: Job | Done) -> Done:
    if isinstance(job, Done):
        return job
    try:
        # One BLAS thread wherever it runs, as the rounding would otherwise depend on the machine.
        with suitable_threads(), tempfile.TemporaryDirectory() as folder:
            found = getattr(bayeslin, job.command)(*job.arguments, **job.options)
            Result(replace(found._comparison, command=job.reproduce, credit=job.credit)).save(folder)
            kept = [path for path in Path(folder).iterdir() if job.draws or path.suffix != ".nc"]
            return Done({path.name: path.read_bytes() for path in sorted(kept)})
    except Exception as error:  # Whatever befalls one entry, the others go on.
        return Done.failed(error)


def prepare(entry: Entry, folder: Path, seed: int, load_model: Loader | None = None) -> Job | Done:
    """Read the entry's files here, where they are."""
    try:
        options = options_of(entry, seed)
        words = _reproduce(entry, options)
        if entry.pymc is not None:
            if load_model is None:
                raise InputError("A model file is code, which only the command `bayeslin suite` runs.")
            return Job(entry.command, (load_model(folder / entry.pymc),), options, entry.draws, words)
        table = read_table(data_path(entry, folder), **{key: options.get(key) for key in READING})
        if "noise_cov" in options:
            options["noise_cov"] = read_matrix(folder / options["noise_cov"], decimal=options.get("decimal"))
        dataset, table = entry.dataset, replace(table, source=str(entry.data))
        credit = f"{dataset.title}. {dataset.credit}. Licence: {dataset.licence}." if dataset else ""
        return Job(entry.command, (entry.formula, table), options, entry.draws, words, credit)
    except Exception as error:
        return Done.failed(error)


def data_path(entry: Entry, folder: Path) -> Path:
    if entry.dataset:
        return entry.dataset.path
    path = folder / Path(str(entry.data)).expanduser()
    return path.absolute() if str(path) == "-" else path


def options_of(entry: Entry, seed: int) -> dict[str, Any]:
    """A required method is graded, even if `methods` leaves it out."""
    options: dict[str, Any] = {"seed": seed} | entry.options
    graded = method_names(options.get("methods"), _reference(entry))
    if missing := [name for name, _ in requirements(entry) if name not in graded]:
        options["methods"] = list(dict.fromkeys([*graded, *missing]))
    return options


def requirements(entry: Entry) -> list[tuple[str, str]]:
    return list(read_requirements(entry.require, _reference(entry)).items())


def _reference(entry: Entry) -> str:
    return "importance" if entry.command == "check" else "nuts"


def _reproduce(entry: Entry, options: dict[str, Any]) -> str:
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
        flag, values = f"--{key.replace('_', '-')}", value if isinstance(value, list) else [value]
        if key == "standardize":
            words += [flag] * value
        else:
            values = [",".join(values)] if key == "methods" else values
            words += [word for each in values for word in (flag, str(each))]
    return shlex.join(["bayeslin", *map(str, words)])
