"""A command's model: a formula and data, or the PyMC model that a user's Python file defines."""

import argparse
import runpy
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bayeslin.cli import options
from bayeslin.core.caches import cache_error
from bayeslin.core.errors import InputError
from bayeslin.core.quiet import quiet_libraries


def add_model_arguments(parser: argparse.ArgumentParser, verb: str) -> None:
    add = parser.add_argument
    add("formula", metavar="FORMULA", help=options.FORMULA_HELP, nargs="?")
    add("data", metavar="DATA", help=options.DATA_HELP, nargs="?")
    add(
        "--pymc",
        metavar="FILE.py",
        help=f"{verb} the one PyMC model that this file defines, instead of a formula. "
        "The file is run as code: use only one that you trust",
    )


def given_model(arguments: argparse.Namespace, show: Callable[[str], None]) -> tuple[Any, ...]:
    """The first arguments of the Python function."""
    if arguments.pymc:
        if arguments.formula:
            raise InputError("--pymc brings its own model and data. Leave the formula and the data out.")
        show(f"Running {arguments.pymc}")
        return (load_model(Path(arguments.pymc)),)
    if arguments.data is None:
        raise InputError(
            f"Give a formula and a data file, as in: bayeslin {arguments.command} 'y ~ x' data.csv"
        )
    return arguments.formula, arguments.data


def load_model(path: Path) -> Any:
    """The file is run as a module, so what stands under its `__main__` guard is not."""
    if not path.is_file():
        raise InputError(
            f"There is no file {path}. Give the path of a Python file that defines a PyMC model."
        )
    with quiet_libraries():
        import pymc as pm

        sys.path.insert(0, str(path.resolve().parent))
        try:
            names = runpy.run_path(str(path), run_name="bayeslin_model")
        except (Exception, SystemExit) as error:
            if explained := cache_error(error):
                raise explained from None
            lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
            where = f" at line {lines[-1]}" if lines else ""
            raise InputError(
                f"{path} failed{where}: {type(error).__name__}: {error}. Mend it so that it runs."
            ) from None
    bambi = getattr(sys.modules.get("bambi"), "Model", ())
    models = {id(value): (name, value) for name, value in names.items() if isinstance(value, bambi)}
    inner = [value.backend.model for _, value in models.values() if value.backend is not None]
    for name, value in names.items():
        if isinstance(value, pm.Model) and value.parent is None and not any(value is each for each in inner):
            models[id(value)] = name, value
    if len(models) == 1:
        return next(iter(models.values()))[1]
    listed = ", ".join(name for name, _ in models.values())
    found = f"{len(models)} models ({listed})" if models else "no PyMC model"
    raise InputError(
        f"{path} defines {found}. Leave exactly one at its top level, as in `with pm.Model() as model:`."
    )
