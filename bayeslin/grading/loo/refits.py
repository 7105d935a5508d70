"""Leaving a unit out by fitting again, under the same prior.

    log p(unit | the rest) = log p(all the data) − log p(the rest)

Unlike an average over the new posterior, this is as accurate for an outlier as for any other row. An
improper prior's constant cancels.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from bayeslin.core.errors import ComputationError, InputError, NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.progress import metered
from bayeslin.grading.loo.record import Loo
from bayeslin.grading.loo.units import weights_of
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.methods.importance.samples import LEAST_ESS
from bayeslin.methods.table import METHODS, Method
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array
from bayeslin.targets.groups.target import as_grouped

MOST_REFITS = 30
_SPARE = 5
"""So many of the refits left over go to the most doubtful other units; or as many again as were needed."""
_MANY_ROWS = 20_000
"""From here importance sampling is slow, and EP's errors in two evidences cancel."""


@dataclass(frozen=True, eq=False)
class _Evidences:
    """Of one model's data under other weights, all by one method."""

    method: Method
    whole: tuple[float, float]
    others: dict[bytes, tuple[float, float]] = field(default_factory=dict)


_KNOWN: WeakKeyDictionary[DataModel, _Evidences] = WeakKeyDictionary()
"""The methods of one model mostly need the same refits."""


def refit(model: DataModel, found: Loo, index: Array | None, most: int, settings: Settings) -> Loo:
    """`index` is each row's block, if blocks are left out. Raises NotApplicable if LOO must be withheld."""
    what = "row" if index is None else "group"
    needed = found.unreliable_rows
    if needed > most:
        raise NotApplicable(
            f"{needed:,} of the {len(found.counts):,} {what}s move the posterior too far for importance "
            f"sampling (their k-hat is high), and at most {most:,} are refitted. Outliers, a family that "
            "allows too little spread, levels with one row, or nearly as many parameters as rows can be the "
            "cause. Raise --refits to get a LOO"
        )
    doubtful = np.flatnonzero(~found.unreliable & (found.doubt > 1))
    spare = doubtful[np.argsort(-found.doubt[doubtful])][: min(most - needed, max(_SPARE, needed))]
    if model.design.groups and index is None and model.target.proper:
        # With group effects a refit is slow, and one row is worth it only if there may be no posterior.
        spare = spare[:0]
    chosen = np.append(np.flatnonzero(found.unreliable), spare)
    if not len(chosen):
        return found
    pointwise = found.pointwise.copy()
    refitted = np.zeros(len(pointwise), bool)
    variance = found.mc_error**2
    quiet = Settings(settings.seed, LEAST_ESS)
    label = f"LOO: refitting without each of {len(chosen):,} {what}s"
    settings.progress(label)
    for unit in metered(chosen, settings.progress, label, "refits"):
        rows = np.array([unit]) if index is None else np.flatnonzero(index == unit)
        try:
            pointwise[unit], error = _left_out(model, rows, index is not None, quiet)
        except InputError as reason:
            raise NotApplicable(
                f"without {_named(model, rows, what)} the model cannot be fitted, so nothing predicts it. "
                f"{str(reason).removesuffix('.')}"
            ) from None
        except ComputationError as reason:
            if not found.unreliable[unit]:
                continue
            raise NotApplicable(
                f"{_named(model, rows, what)} has a high k-hat, and the fit without it failed: {reason}"
            ) from None
        refitted[unit] = True
        variance += (found.counts[unit] * error) ** 2
    if refitted.any():
        # Every refit is set against the same evidence of all the data, so that one error adds up.
        variance += (found.counts[refitted].sum() * _KNOWN[model].whole[1]) ** 2
    unreliable = np.zeros_like(refitted)
    error = float(np.sqrt(variance))
    return replace(found, pointwise=pointwise, unreliable=unreliable, refitted=refitted, mc_error=error)


def _named(model: DataModel, rows: Array, what: str) -> str:
    row = f"data row {model.design.rows[rows[0]] + 1:,}"
    return row if what == "row" else f"the group of {row}"


def _left_out(model: DataModel, rows: Array, whole_block: bool, settings: Settings) -> tuple[float, float]:
    """The log predictive density, and its Monte Carlo error apart from that of the whole data's evidence."""
    if model not in _KNOWN:
        _KNOWN[model] = _choose_method(model, settings)
    known = _KNOWN[model]

    def evidence(new_weights: Array) -> tuple[float, float]:
        key = rows.tobytes() + new_weights.tobytes()
        if key not in known.others:
            weights = weights_of(model.design).astype(float)
            weights[rows] = new_weights
            # Draws of its own keep each refit's error apart from the others'.
            own = replace(settings, seed=settings.seed + 1 + int(rows[0]))
            known.others[key] = _evidence(known.method, reweighted(model, weights), own)
        return known.others[key]

    weights = weights_of(model.design)[rows]
    without, error = evidence(np.zeros(len(rows)) if whole_block else np.maximum(weights - 1, 0))
    if whole_block or weights[0] >= 1:
        return known.whole[0] - without, error
    with_one, other_error = evidence(np.ones(1))
    return with_one - without, float(np.hypot(error, other_error))


def _choose_method(model: DataModel, settings: Settings) -> _Evidences:
    """The first that gives the whole data's evidence. It is estimated more closely than the others are."""
    many = len(model.design.response) >= _MANY_ROWS
    closely = replace(settings, ess=4 * LEAST_ESS)
    for name in ("exact", "ep") if many else ("exact",):
        with suppress(ComputationError):
            return _Evidences(METHODS[name], _evidence(METHODS[name], model, closely))
    return _Evidences(METHODS["importance"], _evidence(METHODS["importance"], model, closely))


def _evidence(method: Method, model: DataModel, settings: Settings) -> tuple[float, float]:
    """And its error. `Method.fit` would withhold it under an improper prior."""
    grouped = as_grouped(model.target)
    run: Any = method.run if grouped is None else method.with_groups
    try:
        fit: Fit = run(model, settings) if grouped is None else run(model, grouped, settings)
    except NotApplicable as reason:
        raise ComputationError(str(reason)) from None
    except (ArithmeticError, np.linalg.LinAlgError):
        raise ComputationError("a matrix was singular to machine precision") from None
    if not fit.converged or fit.log_evidence is None or not np.isfinite(fit.log_evidence):
        raise ComputationError("; ".join(fit.doubts) or f"{method.phrase} did not converge")
    return fit.log_evidence, fit.log_evidence_se or 0.0


def reweighted(model: DataModel, weights: Array) -> DataModel:
    """With other frequency weights, where zero drops a row. The whole data still scale the default priors."""
    design = model.design
    kept = np.flatnonzero(weights)
    if not len(kept):
        raise ComputationError("no rows are left")

    def some(values: Array | None) -> Any:
        return None if values is None else values[kept]

    smaller = replace(
        design,
        matrix=np.asfortranarray(design.matrix[kept]),
        response=design.response[kept],
        trials=some(design.trials),
        weights=None if (weights[kept] == 1).all() else weights[kept],
        offset=some(design.offset),
        rows=design.rows[kept],
        inputs=design.inputs.iloc[kept],
        groups=tuple(_occupied(grouping[kept]) for grouping in design.groups),
        noise_sd=some(design.noise_sd),
    )
    changes: dict[str, Any] = {"design": smaller}
    if (root := getattr(model, "noise_root", None)) is not None:
        changes["noise_root"] = np.linalg.cholesky(root[kept] @ root[kept].T)
    return replace(model, **changes)  # type: ignore[type-var]


def _occupied(grouping: Grouping) -> Grouping:
    """Without the levels that have no rows left."""
    used, index = np.unique(grouping.index, return_inverse=True)
    return replace(grouping, levels=tuple(grouping.levels[level] for level in used), index=index)
