"""PyMC's ADVI and pymc-extras' Pathfinder, with the defaults that their users get."""

import contextlib
import io
from inspect import signature
from typing import Any

import numpy as np

from bayeslin.core.errors import ComputationError, NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.progress import Meter
from bayeslin.core.quiet import quiet_libraries
from bayeslin.models.foreign import graphs
from bayeslin.models.model import Model, Writing
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.roots import DenseRoot
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.groups.target import as_grouped

_STEPS = 10_000
_WINDOW = 1000
_STEEP = 2.0
"""A mean gradient, in its own sds. For draws of the right width, that is their error in posterior sds."""


def advi(model: Model, settings: Settings) -> Fit:
    """`pm.fit()`: a mean-field Gaussian after 10,000 noisy steps, whether or not it has settled."""
    with quiet_libraries():
        import pymc as pm

        writing = model.to_pymc()
        meter = Meter(settings.progress, "Fitting advi", _STEPS, "steps")
        try:
            fitted = pm.fit(
                _STEPS,
                model=writing.model,
                random_seed=_seed(settings, "advi"),
                progressbar=False,
                callbacks=[lambda *_: meter.advance()],
            )
        except FloatingPointError:
            raise ComputationError(
                "ADVI's optimiser ran into NaN. Try --standardize, or mean-field."
            ) from None
        mean, sd = fitted.mean.eval(), fitted.std.eval()
    values = [writing.model.rvs_to_values[variable] for variable in writing.model.free_RVs]
    order = np.r_[tuple(fitted.groups[0].ordering[value.name][1] for value in values)]
    inverse = np.linalg.inv(writing.matrix)
    # PyMC makes no test of convergence. This one asks whether the loss was still falling.
    before, last = fitted.hist[-2 * _WINDOW :].reshape(2, -1)
    noise = np.sqrt((before.var() + last.var()) / _WINDOW)
    return Fit(
        Gaussian(inverse @ mean[order], DenseRoot(inverse * sd[order])),
        -float(last.mean()),
        "bound",
        log_evidence_se=float(last.std() / np.sqrt(_WINDOW)),
        converged=bool(before.mean() - last.mean() < 3 * noise),
        iterations=len(fitted.hist),
    )


def pathfinder(model: Model, settings: Settings) -> Fit:
    """`fit_pathfinder()`: four L-BFGS paths, and 1,000 draws resampled by importance."""
    with quiet_libraries(), contextlib.redirect_stdout(io.StringIO()):
        try:
            from pymc_extras import fit_pathfinder
        except ImportError:
            raise NotApplicable(
                "it needs pymc-extras: install the extra, pip install '.[pathfinder]'"
            ) from None
        writing = model.to_pymc()
        # The paths run one after another: in other processes, they would need the caller's main guard.
        newer = "parallel" in signature(fit_pathfinder).parameters
        serial = {"parallel": False} if newer else {"concurrent": None}
        seed = _seed(settings, "pathfinder")
        try:
            found = fit_pathfinder(model=writing.model, random_seed=seed, progressbar=False, **serial)
        except TypeError:
            if not graphs.has_dims(writing.model.basic_RVs):
                raise
            raise NotApplicable("pymc-extras' Pathfinder cannot run a model written with pymc.dims") from None
        except (ValueError, RuntimeError) as error:
            cause = str(error).splitlines()[0]
            raise ComputationError(f"Pathfinder failed ({cause}). Try --standardize.") from None
        points = _unconstrain(writing, found["posterior"])
    doubts = _slope_doubts(model, points)
    return Fit(Draws.unweighted(points), converged=not doubts, doubts=doubts)


def _slope_doubts(model: Model, points: Array) -> tuple[str, ...]:
    """Under the posterior the gradient has mean zero. Pathfinder makes no test of where its paths ended."""
    grouped = as_grouped(model.target)
    gradients = (grouped.joint if grouped else model.target).gradient(points)
    if (np.abs(gradients.mean(axis=0)) <= _STEEP * gradients.std(axis=0)).all():
        return ()
    return ("its draws lie on a slope of the posterior, as they do when the data are far from unit scale",)


def _seed(settings: Settings, purpose: str) -> int:
    return int(settings.rng(purpose).integers(2**30))


def _unconstrain(writing: Writing, posterior: Any) -> Array:
    """θ, from draws of the free variables on their own scales."""
    import pytensor

    variables = writing.model.free_RVs
    values = [graphs.unconstrained(writing.model, variable) for variable in variables]
    forward = pytensor.function(variables, values, mode="FAST_COMPILE", on_unused_input="ignore")
    arrays = [posterior[variable.name].to_numpy() for variable in variables]
    draws = zip(*(array.reshape(-1, *array.shape[2:]) for array in arrays), strict=True)
    flat = np.array([np.concatenate([np.ravel(part) for part in forward(*draw)]) for draw in draws])
    return np.linalg.solve(writing.matrix, flat.T).T
