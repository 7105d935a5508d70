"""What `fit`, `check` and `compare` all start from: the settings, the model and the quantities."""

import numbers
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.core.fit import Settings, check_gradable
from bayeslin.grading.quantities import Quantities
from bayeslin.grading.quantities.expressions import split_definition
from bayeslin.models.foreign import ForeignModel
from bayeslin.models.model import Model
from bayeslin.models.request import Request, settings_of

Texts = str | Sequence[str] | None
_LEAST_LEVEL = 0.01
_MOST_LEVEL = 0.999


@dataclass(frozen=True)
class Wanted:
    """The texts of --quantity and --effect, before there is a model to check them against."""

    quantities: tuple[str, ...]
    effects: tuple[str, ...]

    @classmethod
    def of(cls, quantity: Texts, effect: Texts) -> "Wanted":
        wanted = cls(_texts(quantity, "quantity", "OR=exp(x)"), _texts(effect, "effect", "x"))
        for text in wanted.quantities:
            split_definition(text)
        return wanted

    @property
    def option(self) -> str | None:
        """One of those that were given, for a refusal to name."""
        if self.quantities:
            return "--quantity"
        return "--effect" if self.effects else None


def read_settings(
    seed: int | None,
    ess: int | None,
    progress: Callable[[str], None] | None,
    level: float | None,
    sampler: str | None,
    runs_chains: bool,
) -> Settings:
    settings = replace(settings_of(seed, ess, progress), level=read_level(level))
    if sampler is not None:
        settings = replace(settings, sampler=sampler)
    if settings.only_pymc and not runs_chains:
        raise InputError(
            "--sampler says what NUTS runs on, and no NUTS runs here. Leave it out, or use compare or "
            "fit --method nuts."
        )
    return settings


def is_foreign(formula: Any, data: Any) -> bool:
    """Whether what stands in the formula's place is meant as a PyMC or Bambi model."""
    if type(formula).__module__.partition(".")[0] in ("pymc", "bambi"):
        return True
    return not isinstance(formula, str) and data is None


def read_model(
    formula: Any, data: Any, options: dict[str, Any], wanted: Wanted, settings: Settings, to_grade: bool
) -> tuple[Model, Quantities | None]:
    """Whatever is wrong with either is refused here, before any long work."""
    if is_foreign(formula, data):
        if data is not None or options:
            extra = "data" if data is not None else next(iter(options))
            raise InputError(f"A PyMC model brings its own data and priors. Leave {extra} out.")
        settings.progress("Reading the PyMC model")
        foreign = ForeignModel.of(formula)
        if to_grade:
            check_gradable(foreign.dimension)
        settings.progress("Compiling the PyMC model")
        foreign.target  # noqa: B018  Or else the first method would seem to be slow.
        return foreign, Quantities.of(foreign, wanted.quantities, wanted.effects, None)
    request = Request.of(options)
    table = request.table(data, settings.progress)
    model = request.model(formula, table, to_grade=to_grade)
    # Only effects need the raw columns again. Otherwise the table is freed on return.
    return model, Quantities.of(model, wanted.quantities, wanted.effects, table if wanted.effects else None)


def _texts(given: Any, keyword: str, example: str) -> tuple[str, ...]:
    if given is None:
        return ()
    texts = [given] if isinstance(given, str) else given
    if not isinstance(texts, Sequence) or not all(isinstance(each, str) for each in texts):
        raise InputError(
            f"{keyword} is a {type(given).__name__}. Give text or a list of texts: [{example!r}]."
        )
    return tuple(texts)


def read_level(given: Any) -> float | None:
    if given is None:
        return None
    if not isinstance(given, numbers.Real) or not _LEAST_LEVEL <= float(given) <= _MOST_LEVEL:
        raise InputError(
            f"--level is {given!r}. Give a probability from {_LEAST_LEVEL} to {_MOST_LEVEL}, such as 0.9 for "
            "a 90% interval."
        )
    return float(given)
