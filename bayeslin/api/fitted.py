"""What `fit` and `load` return."""

import copy
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.classical import ESTIMATORS
from bayeslin.classical.rules import GaussianClassesRule
from bayeslin.core.errors import InputError, choose
from bayeslin.core.predictions import Rule
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.class_values import values_of_names
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.spelling import fold, listing
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models.generative import GenerativeForecast
from bayeslin.models.request import READING, settings_of, whole
from bayeslin.storage.fits import write_fit

_MOST_DRAWS = 1_000_000


class Fitted:
    """One method's fit: its numbers, and what is needed to predict from raw rows."""

    def __init__(
        self, result: dict[str, Any], encoder: Encoder, rule: Rule, design: Design | None = None
    ) -> None:
        self._result, self._encoder, self._rule, self._design = result, encoder, rule, design
        if design is not None and result["method"] in ESTIMATORS and "group_effects" not in result:
            _refuse_unused(result["method"], design)

    def summary(self) -> pd.DataFrame:
        """One row for each parameter."""
        frame = pd.DataFrame.from_dict(self._result["parameters"], orient="index", dtype=float)
        return frame.rename_axis("parameter")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return copy.deepcopy(self._result)

    def predict(self, data: Any, **reading: Any) -> pd.DataFrame:
        """One row for each row of `data`; it is empty where an input is missing.

        A regression has `mean` and `sd` of the regression function, and `q025` and `q975` of a new
        observation. A classifier has `class`, and `P(name)` for each class or else a `score`.
        `class` is always text; `classify` gives it in the response's own type.

        A Series is one row or, for a model of one input, the column of that name.
        """
        for name in reading:
            choose(dict.fromkeys(READING), name, "option")
        if isinstance(data, pd.Series):
            data = _series_as_frame(data, self._encoder.inputs)
        matrix, offset, usable = self._encoder.encode(read_table(data, **reading))
        # With no usable row, one made-up row still tells which columns there are.
        rows = (matrix, offset) if len(matrix) else (np.zeros((1, matrix.shape[1])), np.zeros(1))
        with np.errstate(all="ignore"):
            found = self._rule.predict(*rows)
        classes = self._result["model"]["classes"]
        columns = {}
        if found.label is not None:
            columns["class"] = np.array(classes, object)[found.label]
        if found.probabilities is not None:
            columns |= {f"P({name})": found.probabilities[:, k] for k, name in enumerate(classes)}
        frame = pd.DataFrame(columns | found.values).iloc[: len(matrix)].replace([np.inf, -np.inf], np.nan)
        frame = frame.set_axis(np.flatnonzero(usable)).reindex(range(len(usable)))
        if isinstance(data, pd.DataFrame) and len(data) == len(frame):
            frame.index = data.index
        return frame

    def classify(self, data: Any, **reading: Any) -> pd.Series:
        """Each row's class, in the response's own type; None where an input is missing."""
        names = self._result["model"]["classes"]
        if names is None:
            raise InputError("This fit is a regression, which has no classes. Use predict.")
        value_of = dict(zip(names, self._encoder.class_values or values_of_names(names), strict=True))
        predicted = self.predict(data, **reading)["class"]
        values = [value_of.get(name) for name in predicted]
        return pd.Series(values, predicted.index, object if None in values else None, "class")

    def draws(self, size: int = 4000, seed: int | None = None) -> pd.DataFrame:
        """Draws from a Bayesian fit's posterior, one column for each parameter."""
        if (method := self._result["method"]) in ESTIMATORS:
            raise InputError(f"{method} gives a point estimate, with no posterior. Use a Bayesian method.")
        values = self._rule.draw(self._rng(seed), whole(size, "size", 1, _MOST_DRAWS))  # type: ignore[attr-defined]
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
        return write_fit(path, self._result, self._encoder, self._rule)

    def _rng(self, seed: int | None) -> np.random.Generator:
        return settings_of(self._result["seed"] if seed is None else seed, None, None).rng("draws")

    def _shown(self) -> dict[str, Any]:
        """The first release recorded the scaling only in the encoder."""
        model = self._result["model"] | {"standardized": self._encoder.scaling is not None}
        return self._result | {"model": model}

    def _page(self) -> str:
        from bayeslin.grading.fit_analysis import analyse_fit
        from bayeslin.report.fit_page import fit_page

        return fit_page(analyse_fit(self._shown(), self._rule, self._design))

    def __repr__(self) -> str:
        from bayeslin.report.terminal import fit_text

        return fit_text(self._shown())

    def _repr_html_(self) -> str:
        from bayeslin.api.result import framed

        return framed(self._page())


def _refuse_unused(method: str, design: Design) -> None:
    """An estimate that took no account of part of the model must not be shown."""
    if design.groups:
        raise InputError(f"{method} does not fit group terms. Leave them out, or change the method.")
    if design.noise_sd is not None:
        raise InputError(f"{method} takes one --noise-sd for all rows. Give a number, or change the method.")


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
