"""What `fit` and `load` return."""

import copy
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from bayeslin.api.notebooks import framed
from bayeslin.classical import ESTIMATORS
from bayeslin.classical.rules import GaussianClassesRule
from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.fit import Fit
from bayeslin.core.predictions import Rule
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.class_values import values_of_names
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.grouping import NEW_LEVEL, Grouping, GroupRule
from bayeslin.inputs.spelling import fold, listing, quote
from bayeslin.inputs.tables.reader import read_table
from bayeslin.inputs.tables.table import Table
from bayeslin.models.generative import GenerativeForecast
from bayeslin.models.model import Forecast, Model
from bayeslin.models.request import READING, settings_of, whole
from bayeslin.numerics.arrays import Array
from bayeslin.storage.fits import write_fit

if TYPE_CHECKING:
    from bayeslin.grading.estimates import Estimates

_MOST_DRAWS = 1_000_000
_USES_GROUPS = {"groups": True, "zero": False}


class Fitted:
    """One method's fit: its numbers, and what is needed to predict from raw rows."""

    def __init__(
        self,
        result: dict[str, Any],
        encoder: Encoder | None,
        rule: Rule | None,
        design: Design | None = None,
        model: Model | None = None,
        found: Fit | None = None,
    ) -> None:
        """A PyMC model has no encoder or rule. A loaded, partitioned or classical fit has no model."""
        self._result = result
        self._coding = encoder
        self._rule = rule
        self._design = design
        # A copy drops what the methods cached, which may be large and cannot be pickled.
        self._model = replace(cast(Any, model)) if model and model.data_model else model
        self._found = found

    @property
    def _encoder(self) -> Encoder:
        if self._coding is None:
            raise InputError(
                "This is a fit of a PyMC or Bambi model, which has no formula of bayeslin's, so it cannot "
                "predict for new rows or be saved. Use draws(), or to_arviz() with PyMC's own tools."
            )
        return self._coding

    def summary(self) -> pd.DataFrame:
        """One row for each parameter. With group terms, these are the population parameters."""
        frame = pd.DataFrame.from_dict(self._result["parameters"], orient="index", dtype=float)
        return frame.rename_axis("parameter")

    def quantities(self) -> pd.DataFrame:
        """One row for each quantity and effect that was asked for, with the numbers of `summary`."""
        if not self._result.get("quantities"):
            raise InputError(
                'This fit has no quantities. Ask for some, as in quantity="OR=exp(x)" or effect="x".'
            )
        frame = pd.DataFrame.from_dict(self._result["quantities"], orient="index", dtype=float)
        return frame.rename_axis("quantity")

    def group_effects(self) -> pd.DataFrame:
        """One row for each group effect: its `factor`, `level` and `term`, and the numbers of `summary`."""
        if self._coding is None:
            raise InputError(
                "Any group effects of a PyMC or Bambi model are among its parameters. Use summary()."
            )
        if not self._encoder.groups:
            raise InputError("This fit has no group effects. Add a term such as (1 | g) to its formula.")
        places = {
            f"{column} | {group.factor}[{level}]": (group.factor, level, column)
            for group in self._encoder.groups
            for level in group.levels
            for column in group.columns
        }
        numbers = pd.DataFrame.from_dict(self._result["group_effects"], orient="index", dtype=float)
        labels = pd.DataFrame(list(places.values()), list(places), ["factor", "level", "term"])
        return labels.join(numbers).rename_axis("effect")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return copy.deepcopy(self._result)

    def predict(self, data: Any, *, effects: str = "groups", **reading: Any) -> pd.DataFrame:
        """One row for each row of `data`; it is empty where an input is missing.

        A regression has `mean` and `sd` of the regression function, and `q025` and `q975` of a new
        observation. A classifier has `class`, and `P(name)` for each class or else a `score`.
        `class` is always text; `classify` gives it in the response's own type.

        Each row gets its groups' effects. For a group that the fit never saw, the effect is a new draw
        from the population of groups, and a warning counts such rows. `effects="zero"` sets every
        effect to zero, and needs no grouping column.

        A Series is one row or, for a model of one input, the column of that name.
        """
        for name in reading:
            choose(dict.fromkeys(READING), name, "option")
        if isinstance(data, pd.Series):
            data = _series_as_frame(data, (*self._encoder.inputs, *self._group_inputs(effects)))
        frame, notes = self._predict(read_table(data, **reading), effects)
        for note in notes:
            warnings.warn(note.message, stacklevel=2)
        if isinstance(data, pd.DataFrame) and len(data) == len(frame):
            frame.index = data.index
        return frame

    def _group_inputs(self, effects: str) -> tuple[str, ...]:
        return self._encoder.group_inputs if choose(_USES_GROUPS, effects, "value of --effects") else ()

    def _predict(self, table: Table, effects: str) -> tuple[pd.DataFrame, tuple[Note, ...]]:
        group_inputs = self._group_inputs(effects)
        for name in group_inputs:
            if not table.has(name) and all(map(table.has, self._encoder.inputs)):
                raise InputError(
                    f"There is no column {quote(name)} in {table.origin.name}, and the group terms need it. "
                    'Add it, or predict with the effects set to zero: --effects zero, or effects="zero".'
                )
        matrix, offset, usable = self._encoder.encode(table, group_inputs)
        rule = cast(Rule, self._rule)
        notes: tuple[Note, ...] = ()
        if group_inputs and usable.any():
            groups = self._encoder.groupings(table, usable)
            rule = cast(GroupRule, rule).for_rows(groups)
            notes = _new_group_notes(groups, table, usable)
        # With no usable row, one made-up row still tells which columns there are.
        rows = (matrix, offset) if len(matrix) else (np.zeros((1, matrix.shape[1])), np.zeros(1))
        with np.errstate(all="ignore"):
            found = rule.predict(*rows)
        classes = self._result["model"]["classes"]
        columns = {}
        if found.label is not None:
            columns["class"] = np.array(classes, object)[found.label]
        if found.probabilities is not None:
            columns |= {f"P({name})": found.probabilities[:, k] for k, name in enumerate(classes)}
        frame = pd.DataFrame(columns | found.values).iloc[: len(matrix)].replace([np.inf, -np.inf], np.nan)
        return frame.set_axis(np.flatnonzero(usable)).reindex(range(len(usable))), notes

    def classify(self, data: Any, *, effects: str = "groups", **reading: Any) -> pd.Series:
        """Each row's class, in the response's own type; None where an input is missing."""
        class_values = self._encoder.class_values
        names = self._result["model"]["classes"]
        if names is None:
            raise InputError("This fit is a regression, which has no classes. Use predict.")
        value_of = dict(zip(names, class_values or values_of_names(names), strict=True))
        predicted = self.predict(data, effects=effects, **reading)["class"]
        values = [value_of.get(name) for name in predicted]
        return pd.Series(values, predicted.index, object if None in values else None, "class")

    def draws(self, size: int = 4000, seed: int | None = None) -> pd.DataFrame:
        """Draws from a Bayesian fit's posterior, one column for each row of `summary`."""
        if (method := self._result["method"]) in ESTIMATORS:
            raise InputError(f"{method} gives a point estimate, with no posterior. Use a Bayesian method.")
        size = whole(size, "size", 1, _MOST_DRAWS)
        if self._rule is None:
            assert self._model is not None and self._found is not None
            values = self._model.target.parameters.constrain(
                self._found.posterior.draw(self._rng(seed), size)
            )
        else:
            values = cast(Forecast, self._rule).draw(self._rng(seed), size)
        return pd.DataFrame(values, columns=list(self._result["parameters"]))

    def generate(self, size: int, seed: int | None = None) -> pd.DataFrame:
        """New examples from a generative classifier: the class, and the design's columns, unscaled."""
        rule, encoder = self._rule, self._encoder
        size = whole(size, "size", 1, _MOST_DRAWS)
        if not isinstance(rule, GaussianClassesRule | GenerativeForecast):
            raise InputError(
                "Only a generative classifier models its inputs. "
                "Fit with --method lda or --family generative."
            )
        labels, rows = rule.generate(self._rng(seed), size)
        kept = np.flatnonzero(np.arange(len(encoder.names)) != encoder.intercept)
        if encoder.scaling is not None:
            rows = encoder.scaling[0][kept] + encoder.scaling[1][kept] * rows
        frame = pd.DataFrame(rows, columns=[encoder.names[column] for column in kept])
        classes = np.array(self._result["model"]["classes"], object)
        frame.insert(0, "class", classes[labels], allow_duplicates=True)
        return frame

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one versioned JSON file, which `bayeslin.load` and `bayeslin predict` read."""
        return write_fit(path, self._result, self._encoder, cast(Rule, self._rule))

    def _rng(self, seed: int | None) -> np.random.Generator:
        return settings_of(self._result["seed"] if seed is None else seed, None, None).rng("draws")

    def _shown(self) -> dict[str, Any]:
        """The first release recorded the scaling only in the encoder."""
        if self._coding is None:
            return self._result
        model = self._result["model"] | {"standardized": self._coding.scaling is not None}
        return self._result | {"model": model}

    def _estimates(self) -> "Estimates":
        from bayeslin.grading.estimates import fit_estimates

        return fit_estimates(self._shown(), cast(Encoder, self._coding), self._rule, self._design)

    def _page(self) -> str:
        from bayeslin.grading.fit_analysis import analyse_fit
        from bayeslin.report.fit_page import fit_page

        return fit_page(analyse_fit(self._shown(), self._rule, self._design, self._estimates()))

    def __repr__(self) -> str:
        from bayeslin.grading.fit_analysis import effects_of
        from bayeslin.report.terminal import fit_text

        shown = self._shown()
        return fit_text(shown, effects_of(shown), self._estimates())

    def _repr_html_(self) -> str:
        return framed(self._page())


def _new_group_notes(groups: tuple[Grouping, ...], table: Table, usable: Array) -> tuple[Note, ...]:
    new = np.array([group.index == NEW_LEVEL for group in groups])
    if not new.any():
        return ()
    rows = np.flatnonzero(usable)[new.any(axis=0)]
    counts = zip(groups, new.sum(axis=1), strict=True)
    by_factor = ", ".join(f"{count:,} in {quote(group.factor)}" for group, count in counts if count)
    message = (
        f"{len(rows):,} of {len(table):,} rows {'is' if len(rows) == 1 else 'are'} in a group that the fit "
        f"never saw ({by_factor}), the first at {table.origin.place(int(rows[0]))}. Such a group's effect "
        "is a new draw from the population of groups, so the prediction is less certain."
    )
    return (Note("new-groups", message),)


def _series_as_frame(series: pd.Series, inputs: tuple[str, ...]) -> pd.DataFrame:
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
