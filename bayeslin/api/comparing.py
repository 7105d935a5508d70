"""`compare` and `check`."""

import os
import platform
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np

from bayeslin import __version__
from bayeslin.api.asking import Texts, Wanted, read_model, read_settings
from bayeslin.api.result import Result
from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import InputError, choose
from bayeslin.core.fit import Settings
from bayeslin.grading.run import run_comparison
from bayeslin.methods.table import METHODS, REFERENCES
from bayeslin.models.model import Model
from bayeslin.models.request import suitable_threads
from bayeslin.storage.trees import read_draws
from bayeslin.targets.groups.target import as_grouped
from bayeslin.targets.latent import as_latent

DEFAULT = "default"
"""Among the methods to grade, it stands for those that are graded unasked."""
_LIBRARIES = ("numpy", "scipy", "pandas", "formulaic", "arviz-stats", "arviz-plots")


def compare(
    formula: Any,
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    approximations: Mapping[str, Any] | None = None,
    quantity: Texts = None,
    effect: Texts = None,
    level: float | None = None,
    sampler: str | None = None,
    ess: int | None = None,
    seed: int | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Result:
    """Grade each approximation of a model's posterior against NUTS.

    formula, data: a formula with a data frame or a file's path; or a PyMC or Bambi model alone.
    methods: names, as a list or "a,b". By default all that apply, except advi and pathfinder;
        quadrature only with group effects, and nested-laplace only with those or with a family's own
        parameters, such as a dispersion. The name "default" stands for those.
    approximations: {label: ArviZ DataTree} of draws made by other tools, to be graded too.
    quantity: texts such as "OR=exp(x)" or "P=exp(x) > 1.5", each an expression of the parameters.
    effect: columns whose change in the predicted mean, averaged over the rows, is wanted.
        Both are reported under `quantities`, and count in each verdict.
    level: of an interval to give as `low` and `high`, beside the 95% one by which methods are graded.
    sampler: "pymc" makes NUTS run on PyMC's own graph alone.
    ess: the bulk ESS that the reference must reach; 10,000 by default.
    seed: the same seed gives the same numbers. One is chosen and recorded if none is given.
    progress: called with a line of text at each stage; `print` will do.
    options: family, event, prior, standardize, noise_sd, noise_cov, trials, weights and offset; and
        for reading a file, sep, decimal, encoding, sheet, skip, names and header_rows. Each is as on
        the command line.
    """
    wanted = Wanted.of(quantity, effect)
    settings = read_settings(seed, ess, progress, level, sampler, REFERENCES["compare"].chains)
    given = {"quantity": quantity, "effect": effect, "level": level, "sampler": sampler, "ess": ess}
    return _grade("compare", formula, data, methods, approximations, wanted, settings, options, given)


def check(
    formula: Any,
    data: Any = None,
    *,
    methods: str | Sequence[str] | None = None,
    approximations: Mapping[str, Any] | None = None,
    quantity: Texts = None,
    effect: Texts = None,
    level: float | None = None,
    sampler: str | None = None,
    ess: int | None = None,
    seed: int | None = None,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> Result:
    """As `compare`, against importance sampling: no MCMC, and PyMC is imported only for its own models."""
    wanted = Wanted.of(quantity, effect)
    settings = read_settings(seed, ess, progress, level, sampler, REFERENCES["check"].chains)
    given = {"quantity": quantity, "effect": effect, "level": level, "sampler": sampler, "ess": ess}
    return _grade("check", formula, data, methods, approximations, wanted, settings, options, given)


def asked_names(methods: str | Sequence[str] | None) -> list[str]:
    if methods is None:
        return [DEFAULT]
    if isinstance(methods, str):
        return [name.strip() for name in methods.split(",") if name.strip()]
    return list(methods)


def method_names(
    methods: str | Sequence[str] | None, reference: str, grouped: bool = False, own_parameters: bool = False
) -> list[str]:
    """The methods to grade, in the table's order."""
    asked = asked_names(methods)
    chosen = [choose(METHODS, name, "method to grade") for name in asked if name != DEFAULT]
    if DEFAULT in asked:
        chosen += [
            each
            for each in METHODS.values()
            if not each.needs_pymc
            and (grouped or not each.for_groups or (own_parameters and each.for_own_parameters))
        ]
    if not METHODS[reference].needs_pymc and (
        slow := [method.name for method in chosen if method.needs_pymc]
    ):
        raise InputError(
            f"{slow[0]} is one of PyMC's own methods, which check never runs. Use compare for it."
        )
    return [name for name, method in METHODS.items() if method in chosen and name != reference]


def names_for(model: Model, methods: str | Sequence[str] | None, reference: str) -> list[str]:
    """The methods to grade, with the default ones that suit this model."""
    latent = as_latent(model.target)
    own_parameters = latent is not None and latent.hyper_size > 0 and not latent.only_noise
    return method_names(methods, reference, as_grouped(model.target) is not None, own_parameters)


def _grade(
    command: str,
    formula: Any,
    data: Any,
    methods: str | Sequence[str] | None,
    approximations: Mapping[str, Any] | None,
    wanted: Wanted,
    settings: Settings,
    options: dict[str, Any],
    given: dict[str, Any],
) -> Result:
    """`options` are the model's. `given` are the other keywords that the call must repeat."""
    method = REFERENCES[command]
    reference = method.name
    names = method_names(methods, reference)
    if not isinstance(approximations, Mapping | None):
        raise InputError('Give approximations as a dictionary, such as {"mine": datatree}.')
    if not names and not approximations:
        raise InputError(f"There is nothing to grade: {reference} is the reference. Name another method.")
    model, quantities = read_model(formula, data, options, wanted, settings, to_grade=True)
    names = names_for(model, methods, reference)
    # Far in a tail, numbers overflow. What is not finite is diagnosed and reported, not warned of.
    with suitable_threads(), explained_caches(), np.errstate(all="ignore"):
        outside = {
            str(label): read_draws(str(label), draws, model)
            for label, draws in (approximations or {}).items()
        }
        reserved = {*names, reference, *(name for name, each in METHODS.items() if each.exact)}
        if taken := [label for label in outside if label in reserved]:
            raise InputError(
                f"The label {taken[0]!r} is the name of one of bayeslin's methods. Choose another."
            )
        if quantities:
            for label, draws in outside.items():
                quantities.check_draws(label, draws)
        comparison = run_comparison(model, reference, names, outside, settings, quantities)
    call = call_text(command, formula, data, options | {"methods": methods, **given, "seed": settings.seed})
    packages = [*_LIBRARIES, *method.packages, *([] if model.data_model else ["pymc"])]
    packages += [package for name in names for package in METHODS[name].packages]
    return Result(replace(comparison, command=call, versions=versions_of(packages)))


def call_text(function: str, formula: Any, data: Any, options: dict[str, Any]) -> str:
    def text(value: Any, otherwise: str) -> str:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        simple = isinstance(value, str | int | float | list | tuple | dict) and len(repr(value)) < 500
        return repr(value) if simple else otherwise

    words = [text(formula, "model"), *([] if data is None else [text(data, "frame")])]
    words += [
        f"{name}={text(value, name)}"
        for name, value in options.items()
        if value is not None and value is not False
    ]
    return f"bayeslin.{function}({', '.join(words)})"


def versions_of(libraries: Sequence[str]) -> dict[str, str]:
    found = {"bayeslin": __version__, "python": platform.python_version()}
    for library in libraries:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found
