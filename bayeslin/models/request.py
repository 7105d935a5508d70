"""From a formula, data and the user's options to a design and a model."""

import contextlib
import numbers
import os
import re
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, choose
from bayeslin.core.fit import DEFAULT_ESS, Settings, silent
from bayeslin.inputs import limits
from bayeslin.inputs.design import Design, ResponseKind
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_matrix, read_table
from bayeslin.inputs.tables.table import Table
from bayeslin.models import DEFAULT_FAMILY, FAMILIES, check_size
from bayeslin.models.groups.model import with_groups
from bayeslin.models.linear import KnownNoise
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.linear_gaussian import cholesky_of

READING = ("sep", "decimal", "encoding", "sheet", "skip", "names", "header_rows")
_MOST_ESS = 1_000_000
_OTHER_NAMES = {
    "gaussian": ("normal",),
    "logistic": ("bernoulli", "binomial", "logit", "binary"),
    "negative-binomial": ("negbinomial", "negbinom", "negbin", "nbinom", "nbinom2", "nb", "nb2"),
    "student": ("student-t", "students-t", "t"),
    "ordinal": ("cumulative", "ordered", "ordered-logit", "ordered-logistic", "ologit", "polr"),
    "softmax": ("categorical", "multinomial"),
}
"""What R, brms, Bambi, PyMC and Stata call the families."""


@dataclass(frozen=True, eq=False)
class Request:
    """The options that `compare`, `check` and `fit` share."""

    family: str | None = None
    event: Any = None
    prior: Any = None
    standardize: bool = False
    noise_sd: float | str | None = None
    """A number, or the column that has each row's."""
    noise_cov: Any = None
    trials: str | int | None = None
    weights: str | None = None
    offset: str | None = None
    sep: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    skip: int | None = None
    names: str | Sequence[str] | None = None
    header_rows: int | None = None
    order: str | Sequence[Any] | None = None
    """An ordinal response's levels, lowest first."""

    def __post_init__(self) -> None:
        """From here on a family has one name. As --event implies a binary family, --order implies ordinal."""
        if self.family is not None:
            object.__setattr__(self, "family", family_name(self.family))
        elif self.order is not None:
            object.__setattr__(self, "family", family_name("ordinal"))
        if self.order is not None and self.kind != "ordered":
            raise InputError(
                f"--order is for an ordinal response, and the {self.family} family has no use for it. "
                "Leave it out, or give --family ordinal."
            )

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Request":
        known = dict.fromkeys(field.name for field in fields(cls))
        for name in options:
            choose(known, name, "option")
        return cls(**options)

    @property
    def has_known_noise(self) -> bool:
        return self.noise_sd is not None or self.noise_cov is not None

    @property
    def noise_column(self) -> str | None:
        return self.noise_sd if isinstance(self.noise_sd, str) else None

    @property
    def kind(self) -> ResponseKind | None:
        """What the options say of the response; None leaves it to the data."""
        if self.family is None:
            return "numeric" if self.has_known_noise else None
        family = FAMILIES[self.family]
        if self.has_known_noise and not family.takes_known_noise:
            raise InputError(f"The {self.family} family has no noise. Leave out --noise-sd and --noise-cov.")
        return family.kind

    def table(self, data: Any, progress: Callable[[str], None] = silent) -> Table:
        if data is None:
            raise InputError("A formula needs data. Give a file's path or a data frame after it.")
        return read_table(data, progress=progress, **{name: getattr(self, name) for name in READING})

    def design(self, formula: str, table: Table, kind: ResponseKind | None, **agreed: Any) -> Design:
        if not isinstance(formula, str):
            raise InputError(
                f"The formula is a {type(formula).__name__}. Give text such as 'y ~ x', then the data."
            )
        columns: dict[str, Any] = {
            name: getattr(self, name) for name in ("event", "order", "trials", "weights", "offset")
        }
        columns["noise_sd"] = self.noise_column
        return build_design(
            formula, table, kind=kind, standardize=bool(self.standardize), **columns, **agreed
        )

    def model(self, formula: str, data: Any, to_grade: bool = False) -> DataModel:
        """A model that is too large, to fit or `to_grade`, is refused before its design is made."""
        table = self.table(data)
        admit = partial(check_size, self.family, to_grade=to_grade)
        return self.model_of(self.design(formula, table, self.kind, admit=admit), len(table))

    def model_of(self, design: Design, table_rows: int) -> DataModel:
        family = FAMILIES[self.family or DEFAULT_FAMILY[design.kind]]
        model = family.build(design, self.prior, self.known_noise(design, table_rows))
        if design.groups:
            model = with_groups(model)
        model.prior_text  # noqa: B018  Working out the priors refuses those that cannot be, before any long work.
        return model

    def known_noise(self, design: Design, table_rows: int) -> KnownNoise:
        """σ, or the lower Cholesky factor of the covariance of the rows that are used.

        None if the noise is unknown, or if the design has each row's.
        """
        if self.noise_cov is None:
            return (
                None if self.noise_sd is None or self.noise_column is not None else _noise_sd(self.noise_sd)
            )
        if self.noise_sd is not None:
            raise InputError("--noise-sd and --noise-cov both give the noise. Keep one of them.")
        cov, used = _matrix(self.noise_cov, self.decimal, self.encoding), len(design.rows)
        if cov.shape not in ((table_rows,) * 2, (used + design.rows_dropped,) * 2, (used, used)):
            shape = " × ".join(map(str, cov.shape))
            raise InputError(
                f"The noise covariance is {shape}, but the data have {table_rows} rows. "
                "Give it one row and column for each."
            )
        if len(cov) != used:
            if len(cov) != table_rows:
                raise InputError(
                    "The data have both empty and incomplete rows, so the noise covariance cannot be "
                    "matched to them. Remove the empty rows."
                )
            cov = cov[np.ix_(design.rows, design.rows)]
        try:
            return cholesky_of(cov, used)
        except NotPositiveDefinite:
            raise InputError(
                "The noise covariance is not symmetric and positive definite. Check its entries."
            ) from None


def family_name(given: Any) -> str:
    """Our name for a family. Case, hyphens, underscores, dots and spaces do not matter."""
    for name in FAMILIES:
        if _letters(str(given)) in map(_letters, (name, *_OTHER_NAMES.get(name, ()))):
            return name
    choose(FAMILIES, given, "family")
    return str(given)


def _letters(name: str) -> str:
    return re.sub(r"[-_.'\s]", "", name.lower())


def settings_of(seed: int | None, ess: int | None, progress: Callable[[str], None] | None) -> Settings:
    seed = secrets.randbelow(1_000_000) if seed is None else whole(seed, "--seed", 0, 2**63 - 1)
    return Settings(
        seed, DEFAULT_ESS if ess is None else whole(ess, "--ess", 100, _MOST_ESS), progress or silent
    )


def whole(value: Any, option: str, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not least <= float(value) <= most
        or value % 1
    ):
        raise InputError(f"{option} is {value!r}. Give a whole number from {least:,} to {most:,}.")
    return int(value)  # type: ignore[call-overload]


@contextlib.contextmanager
def suitable_threads(columns: int = 0) -> Iterator[None]:
    """One BLAS thread unless the design is wide: more are slower, and the rounding would depend on how many.

    Many rows are shared among threads by `sum_blocks` instead.
    """
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1 if columns <= 1000 else None, "blas"):
        yield


def _noise_sd(value: Any) -> float:
    if not isinstance(value, numbers.Real) or not limits.LEAST_NOISE <= float(value) <= limits.MOST_NOISE:
        raise InputError(f"--noise-sd is {value!r}. Give a positive number, or a column's name.")
    return float(value)


def _matrix(given: Any, decimal: str | None, encoding: str | None) -> Array:
    if isinstance(given, str | os.PathLike):
        return read_matrix(given, decimal=decimal, encoding=encoding)
    try:
        return np.atleast_2d(np.asarray(given, float))
    except (TypeError, ValueError):
        raise InputError(
            "noise_cov is not a matrix of numbers. Give an array, or a CSV file's path."
        ) from None
