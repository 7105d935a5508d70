"""One list of priors for several models, which need not all have the parameters that it names."""

from collections.abc import Sequence
from typing import Any

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.naming import named_columns
from bayeslin.inputs.spelling import listing
from bayeslin.models.model import DataModel
from bayeslin.models.priors.request import prior_items
from bayeslin.models.priors.text import named_parameter


def priors_for_each(prior: Any, models: Sequence[DataModel | None]) -> list[list[Any]]:
    """`models` have the default priors. One that could not be built is None, and is given everything."""
    chosen: list[list[Any]] = [[] for _ in models]
    for item in prior_items(prior):
        name = named_parameter(item) if isinstance(item, str) else None
        takers = [at for at, model in enumerate(models) if not name or not model or _has(model, name)]
        if not takers:
            known = dict.fromkeys(each for model in models if model for each in model.prior_text)
            raise InputError(
                f"A prior names {name!r}, which is not a parameter or term of any of the models. They have "
                f"{listing(known, 12)}."
            )
        for at in takers:
            chosen[at].append(item)
    return chosen


def _has(model: DataModel, name: str) -> bool:
    names = [_squeezed(each) for each in model.prior_text]
    wanted = _squeezed(name)
    if wanted.endswith("(*)"):
        kind = wanted.removesuffix("(*)")
        return any(each.startswith((f"{kind}(", f"{kind}[")) for each in names)
    if wanted in names or (wanted == "sigma2" and "sigma" in names):
        return True
    try:
        columns = named_columns(name, model.design)[1]
    except InputError:
        return False
    # A design may hold a column that the model does not report, as an ordinal one holds its intercept.
    return any(column in model.prior_text for column in columns)


def _squeezed(name: str) -> str:
    return "".join(name.lower().replace("`", "").split())
