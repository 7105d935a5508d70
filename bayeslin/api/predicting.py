"""From raw rows to a fit's predictions, their intervals, and draws of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
import pandas as pd

from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.predictions import IntervalRule, Rule
from bayeslin.core.progress import Meter
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.group_coding import part_labels
from bayeslin.inputs.design.grouping import NEW_LEVEL, Grouping, GroupRule
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.limits import check_memory
from bayeslin.inputs.spelling import fold, listing, quote
from bayeslin.inputs.tables.reader import read_table
from bayeslin.inputs.tables.table import Table
from bayeslin.models.groups.forecast import GroupForecast
from bayeslin.models.model import Forecast
from bayeslin.models.request import READING
from bayeslin.numerics.arrays import Array, blocks

USUAL_LEVEL = 0.95
_ROWS_AT_ONCE = 20_000
_USES_GROUPS = {"groups": True, "zero": False}


def read_rows(data: Any, encoder: Encoder, effects: str, reading: dict[str, Any]) -> tuple[Table, pd.Index]:
    """The table, and the index that its predictions get."""
    for name in reading:
        choose(dict.fromkeys(READING), name, "option")
    if isinstance(data, pd.Series):
        data = series_as_frame(data, (*encoder.inputs, *group_inputs_of(encoder, effects)))
    table = read_table(data, **reading)
    own = isinstance(data, pd.DataFrame) and len(data) == len(table)
    return table, data.index if own else pd.RangeIndex(len(table))


@dataclass(frozen=True, eq=False)
class NewRows:
    table: Table
    encoder: Encoder
    usable: Array
    """A mask of the table's rows that have every input."""
    matrix: Array
    offset: Array
    groups: tuple[Grouping, ...]
    """Empty if the effects are to be zero."""

    @classmethod
    def of(cls, table: Table, encoder: Encoder, effects: str) -> "NewRows":
        group_inputs = group_inputs_of(encoder, effects)
        for name in group_inputs:
            if not table.has(name) and all(map(table.has, encoder.inputs)):
                raise InputError(
                    f"There is no column {quote(name)} in {table.origin.name}, and the group terms need it. "
                    'Add it, or predict with the effects set to zero: --effects zero, or effects="zero".'
                )
        matrix, offset, usable = encoder.encode(table, group_inputs)
        if not usable.any():
            # One made-up row still tells which columns there are.
            return cls(table, encoder, usable, np.zeros((1, matrix.shape[1])), np.zeros(1), ())
        groups = encoder.groupings(table, usable) if group_inputs else ()
        return cls(table, encoder, usable, matrix, offset, groups)

    @np.errstate(all="ignore")
    def predictions(
        self,
        rule: Rule,
        classes: list[str] | None,
        level: float | None,
        intervals: bool,
        progress: Callable[[str], None],
    ) -> pd.DataFrame:
        meter = Meter(progress, "Predicting", len(self.matrix), "rows")
        frames = []
        for rows in blocks(len(self.matrix), 1, _ROWS_AT_ONCE):
            groups = tuple(group[rows] for group in self.groups)
            some = replace(self, matrix=self.matrix[rows], offset=self.offset[rows], groups=groups)
            frames.append(some._predicted(rule, classes, level, intervals))
            meter.reach(rows.stop)
        return self._in_place(pd.concat(frames).replace([np.inf, -np.inf], np.nan))

    def _predicted(
        self, rule: Rule, classes: list[str] | None, level: float | None, intervals: bool
    ) -> pd.DataFrame:
        if self.groups:
            rule = cast(GroupRule, rule).for_rows(self.groups)
        found = rule.predict(self.matrix, self.offset)
        columns = {}
        if found.label is not None:
            columns["class"] = np.array(classes, object)[found.label]
        if found.probabilities is not None:
            columns |= {f"P({name})": found.probabilities[:, k] for k, name in enumerate(classes or ())}
        columns |= found.values
        if level is not None or intervals:
            columns |= self._ends(cast(IntervalRule, rule), classes, level, intervals)
        return pd.DataFrame(columns)

    def _ends(
        self, rule: IntervalRule, classes: list[str] | None, level: float | None, of_mean: bool
    ) -> dict[str, Array]:
        share = level or USUAL_LEVEL
        found = rule.intervals(self.matrix, self.offset, ((1 - share) / 2, (1 + share) / 2))
        ends = {}
        if found.observation is None:
            ends = {f"P({name})_": found.mean[..., k] for k, name in enumerate(classes or ())}
        else:
            if level is not None:
                ends[""] = found.observation
            if of_mean:
                ends["mean_"] = found.mean
        return {
            f"{start}{side}": values
            for start, both in ends.items()
            for side, values in zip(("low", "high"), both, strict=True)
        }

    @np.errstate(all="ignore")
    def draws(
        self, rule: Forecast, classes: list[str] | None, of_mean: bool, size: int, rng: np.random.Generator
    ) -> dict[str, pd.DataFrame]:
        """(rows, draws) frames: one for each class's probability, or else just one."""
        what = f"{size:,} draws for each of {len(self.usable):,} rows"
        check_memory(32 * size * len(self.usable) * len(classes or [0]), what, "Ask for fewer draws or rows.")
        if self.groups:
            rule = cast(GroupForecast, rule).for_rows(self.groups, self._labels)
        found = rule.draw_predictions(rng, size, self.matrix, self.offset)
        if of_mean and classes:
            arrays = {f"P({name})": found.mean[..., k] for k, name in enumerate(classes)}
        elif of_mean:
            arrays = {"": found.mean}
        elif classes:
            arrays = {"": np.array(classes, object)[found.observation.astype(int)]}
        elif np.isnan(found.observation).all():
            raise InputError(
                "The training rows had different known noise, so a new row's is not known. Draw with "
                'of="mean", and add that row\'s own noise.'
            )
        else:
            arrays = {"": found.observation}
        return {name: self._in_place(pd.DataFrame(each.T, dtype=each.dtype)) for name, each in arrays.items()}

    def _in_place(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With an empty row wherever an input is missing."""
        places = np.flatnonzero(self.usable)
        return frame.iloc[: len(places)].set_axis(places).reindex(range(len(self.usable)))

    @cached_property
    def _labels(self) -> tuple[Array, ...]:
        """For each factor, numbers that are equal where the rows' levels are, new or not."""
        scope = Scope(self.table, np.flatnonzero(self.usable), self.encoder.transforms)
        codes = ([part_labels(part, scope).codes for part in group.parts] for group in self.encoder.groups)
        return tuple(pd.MultiIndex.from_arrays(each).factorize()[0] for each in codes)

    @property
    def notes(self) -> tuple[Note, ...]:
        new = np.array([group.index == NEW_LEVEL for group in self.groups])
        if not new.any():
            return ()
        table = self.table
        rows = np.flatnonzero(self.usable)[new.any(axis=0)]
        counts = zip(self.groups, new.sum(axis=1), strict=True)
        by_factor = ", ".join(f"{count:,} in {quote(group.factor)}" for group, count in counts if count)
        message = (
            f"{len(rows):,} of {len(table):,} rows {'is' if len(rows) == 1 else 'are'} in a group that the "
            f"fit never saw ({by_factor}), the first at {table.origin.place(int(rows[0]))}. Such a group's "
            "effect is a new draw from the population of groups, so the prediction is less certain."
        )
        return (Note("new-groups", message),)


def group_inputs_of(encoder: Encoder, effects: str) -> tuple[str, ...]:
    return encoder.group_inputs if choose(_USES_GROUPS, effects, "value of --effects") else ()


def series_as_frame(series: pd.Series, inputs: tuple[str, ...]) -> pd.DataFrame:
    wanted = set(map(fold, inputs))
    is_row = wanted <= {fold(label) for label in series.index if isinstance(label, str)}
    is_column = series.name is not None and wanted == {fold(str(series.name))}
    if is_column and not is_row:
        return series.to_frame()
    if is_row and (not is_column or len(series) == 1):
        return series.to_frame().T.infer_objects()
    raise InputError(
        f"The model needs {listing(inputs)}. A Series must be one row, with those names as its index, or "
        "the model's only input, with that name. Rename it, or give a data frame."
    )
