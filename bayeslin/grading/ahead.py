"""The reference's fit, begun in a second process if there is one, while the approximations are fitted."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayeslin.core.fit import Fit, Settings, silent
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.second_process import LENT, Progress
from bayeslin.methods.nuts.postponing import postponed_checks
from bayeslin.methods.table import METHODS, Method
from bayeslin.models.model import Model
from bayeslin.models.request import suitable_threads


def begin_fit(method: Method, model: Model, settings: Settings) -> Callable[[], Fit]:
    """A function that gives the fit, which is the same in either process."""
    second = LENT.get()
    # A user's PyMC model is compiled in this process.
    if second is None or model.data_model is None:
        return partial(method.fit, model, settings)
    # A copy has none of what the model has worked out and kept.
    copy = replace(model)  # type: ignore[type-var]
    second.begin(_fit_then_check, method.name, copy, replace(settings, progress=silent))
    return second.answer


def _fit_then_check(progress: Progress, name: str, model: Model, settings: Settings) -> Iterator[Fit]:
    """The draws are graded and drawn while PyMC is loaded to check them."""
    with suitable_threads(), quiet_libraries(), np.errstate(all="ignore"):
        with postponed_checks() as checks:
            fit = METHODS[name].fit(model, replace(settings, progress=progress))
        yield fit
        progress("Checking the draws against PyMC")
        for check in checks:
            check()
