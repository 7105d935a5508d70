"""Predictions for raw rows from a weighted average of fits."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.api.fitted import Fitted
from bayeslin.api.predicting import group_inputs_of, series_as_frame
from bayeslin.choice.average import Member, average_regression
from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.summary import LEVELS
from bayeslin.inputs.tables.reader import read_table
from bayeslin.inputs.tables.table import Table
from bayeslin.models.request import READING
from bayeslin.numerics.arrays import Array


def predict_stacked(
    fits: Sequence[Fitted],
    weights: Array,
    data: Any,
    effects: str,
    level: float | None,
    reading: Mapping[str, Any],
) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    for name in reading:
        choose(dict.fromkeys(READING), name, "option")
    needed = [
        name for fit in fits for name in (*fit._encoder.inputs, *group_inputs_of(fit._encoder, effects))
    ]
    if isinstance(data, pd.Series):
        data = series_as_frame(data, tuple(dict.fromkeys(needed)))
    table = read_table(data, **reading)
    frames, notes = zip(*(fit._predict(table, effects, level) for fit in fits), strict=True)
    usable = ~table.missing(needed)
    frames = tuple(frame[usable] for frame in frames)
    classes = [fit._result["model"]["classes"] for fit in fits]
    if all(classes) and level is not None:
        raise InputError("An average of classifiers has no intervals. Leave out level, or use fit(number).")
    if all(classes):
        found = _classes(frames, weights, classes)
    elif any(classes):
        raise InputError(
            "Some of the models that have weight predict a class, and others a number, so they have no "
            "average. Use fit(number).predict, or choose among families of one kind."
        )
    elif usable.any():
        members = [
            _member(fit, weight, frame, table, needed, effects)
            for fit, weight, frame in zip(fits, weights, frames, strict=True)
        ]
        levels = LEVELS if level is None else (*LEVELS, (1 - level) / 2, (1 + level) / 2)
        found = pd.DataFrame(average_regression(members, levels).T, frames[0].index, frames[0].columns)
    else:
        found = frames[0]
    found = found.reindex(range(len(table)))
    if isinstance(data, pd.DataFrame) and len(data) == len(found):
        found.index = data.index
    return found, tuple(dict.fromkeys(note for some in notes for note in some))


def _classes(frames: Sequence[pd.DataFrame], weights: Array, classes: Sequence[list[str]]) -> pd.DataFrame:
    """By name, as two families may order the classes differently, or one may have a class with no rows."""
    names = list(dict.fromkeys(name for own in sorted(classes, key=len, reverse=True) for name in own))
    columns = [f"P({name})" for name in names]
    each = np.array([frame.reindex(columns=columns, fill_value=0.0).to_numpy(float) for frame in frames])
    probabilities = np.tensordot(weights, each, 1)
    found = pd.DataFrame(probabilities, frames[0].index, columns)
    found.insert(0, "class", np.array(names, object)[probabilities.argmax(axis=1)])
    return found


def _member(
    fit: Fitted, weight: float, frame: pd.DataFrame, table: Table, needed: Sequence[str], effects: str
) -> Member:
    matrix, offset, usable = fit._encoder.encode(table, needed)
    groups = fit._encoder.groupings(table, usable) if group_inputs_of(fit._encoder, effects) else ()
    return Member(weight, fit._rule, matrix, offset, groups, frame.to_numpy(float).T)
