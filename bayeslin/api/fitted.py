"""What `fit` and `load` return."""

import copy
import os
import warnings
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from bayeslin.api.asking import read_level
from bayeslin.api.notebooks import framed
from bayeslin.api.predicting import NewRows, read_rows
from bayeslin.api.tables import estimates_table
from bayeslin.classical import ESTIMATORS
from bayeslin.classical.rules import GaussianClassesRule
from bayeslin.core.errors import InputError, Note, choose
from bayeslin.core.fit import Fit, silent
from bayeslin.core.predictions import Rule
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.class_values import values_of_names
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.tables.table import Table
from bayeslin.models.generative import GenerativeForecast
from bayeslin.models.model import Forecast, Model
from bayeslin.models.readable import readable_pymc
from bayeslin.models.request import settings_of, whole
from bayeslin.storage.fits import write_fit
from bayeslin.storage.inference_data import Groups, all_groups, posterior_of_rule

if TYPE_CHECKING:
    from bayeslin.grading.estimates import Estimates

MOST_DRAWS = 1_000_000
UNRELIABLE = ("not-converged", "not-good")
"""The warnings that go with whatever is made from a fit."""
_NO_DATA = "a fit that was loaded, or summed over partitions, does not hold its data"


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
        self._model = _bare(model)
        self._found = found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_model": _bare(self._model)}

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

    def table(self, to: str | os.PathLike[str] = "markdown") -> str:
        """The estimates as "csv", "markdown" or "latex". Given a .csv, .md or .tex file, it writes that."""
        from bayeslin.report.alerts import doubts_of_estimates, notes_of

        caveats = [*self._caveats(), *doubts_of_estimates(notes_of(self._result))]
        _warn(caveats)
        return estimates_table(self._estimates(), caveats, to)

    def predict(
        self,
        data: Any,
        *,
        effects: str = "groups",
        level: float | None = None,
        intervals: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """One row for each row of `data`; it is empty where an input is missing.

        A regression has `mean` and `sd` of the regression function, and `q025` and `q975` of a new
        observation. A classifier has `class`, and `P(name)` for each class or else a `score`.
        `class` is always text; `classify` gives it in the response's own type.

        `level`, such as 0.9, adds `low` and `high` of a new observation. `intervals` adds `mean_low` and
        `mean_high`, at that level or else at 0.95. For a classifier, either adds `P(name)_low` and
        `P(name)_high`.

        Each row gets its groups' effects. For a group that the fit never saw, the effect is a new draw
        from the population of groups, and a warning counts such rows. `effects="zero"` sets every
        effect to zero, and needs no grouping column.

        A Series is one row or, for a model of one input, the column of that name.
        """
        table, index = read_rows(data, self._encoder, effects, reading)
        frame, notes = self._predict(table, effects, level, intervals)
        _warn(note.message for note in notes)
        return frame.set_axis(index)

    def _predict(
        self,
        table: Table,
        effects: str,
        level: float | None = None,
        intervals: bool = False,
        progress: Callable[[str], None] = silent,
    ) -> tuple[pd.DataFrame, tuple[Note, ...]]:
        level = read_level(level)
        if (level or intervals) and not hasattr(self._rule, "intervals"):
            raise InputError(
                f"{self._result['method']} has no intervals for its predictions. Leave out --level and "
                "--intervals, or fit with a Bayesian method."
            )
        rows = NewRows.of(table, self._encoder, effects)
        classes = self._result["model"]["classes"]
        return rows.predictions(cast(Rule, self._rule), classes, level, intervals, progress), rows.notes

    def draw_predictions(
        self,
        data: Any,
        size: int = 4000,
        seed: int | None = None,
        *,
        of: str = "observation",
        effects: str = "groups",
        **reading: Any,
    ) -> pd.DataFrame:
        """One row for each draw from the posterior, and one column for each row of `data`.

        They are new observations, which for a classifier are classes, as text. With of="mean" they are the
        regression function or, under `P(name)` for each class, its probability. With one seed, both come
        from the same draws of the parameters. Rows of one new group share its effect.
        """
        of_mean = choose({"observation": False, "mean": True}, of, "value of `of`")
        self._require_posterior()
        size = whole(size, "size", 1, MOST_DRAWS)
        table, index = read_rows(data, self._encoder, effects, reading)
        rows = NewRows.of(table, self._encoder, effects)
        classes = self._result["model"]["classes"]
        found = rows.draws(cast(Forecast, self._rule), classes, of_mean, size, self._rng(seed))
        _warn(note.message for note in rows.notes)
        frames = {name: frame.set_axis(index).T.rename_axis("draw") for name, frame in found.items()}
        return frames[""] if "" in frames else pd.concat(frames, axis=1)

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
        self._require_posterior()
        size = whole(size, "size", 1, MOST_DRAWS)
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
        size = whole(size, "size", 1, MOST_DRAWS)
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

    def to_arviz(self, *, draws: int | None = None, seed: int | None = None) -> Any:
        """What the installed ArviZ takes: InferenceData before version 1, and a DataTree since.

        It has the posterior, with any group effects, the log likelihood and log prior, the observed data and
        predictive draws. A warning says if any is left out. By default there are 4,000 draws, or all of
        NUTS's, and fewer if the observations are many.
        """
        self._require_posterior()
        size = None if draws is None else whole(draws, "draws", 1, MOST_DRAWS)
        if self._model is not None and self._found is not None:
            groups = all_groups(self._model, self._found, size, self._rng(seed))
        else:
            names = list(self._result["parameters"])
            rule = cast(Forecast, self._rule)
            posterior = posterior_of_rule(names, self._encoder, rule, size, self._rng(seed))
            groups = Groups({"posterior": posterior}, [f"There is only the posterior: {_NO_DATA}."])
        marks = {"method": self._result["method"], "converged": int(self._result["converged"])}
        if caveats := self._caveats():
            marks["warning"] = " ".join(caveats)
        _warn([*caveats, *groups.cautions])
        return groups.for_arviz(marks)

    def to_pymc(self) -> Any:
        """The PyMC model. For a formula, each parameter is a deterministic of its own name."""
        if (method := self._result["method"]) in ESTIMATORS:
            raise InputError(f"{method} is a classical estimator, with no priors. Use a Bayesian method.")
        if self._model is None:
            raise InputError(f"There is no PyMC model: {_NO_DATA}. Fit again to data that are in memory.")
        return readable_pymc(self._model)

    def _require_posterior(self) -> None:
        if (method := self._result["method"]) in ESTIMATORS:
            raise InputError(f"{method} gives a point estimate, with no posterior. Use a Bayesian method.")

    def _caveats(self) -> list[str]:
        """Why the method's numbers should not be relied on. They go wherever the numbers do."""
        return [note["message"] for note in self._result["warnings"] if note["code"] in UNRELIABLE]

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

        estimates = self._estimates()
        return fit_page(
            analyse_fit(self._shown(), self._rule, self._design, estimates, self._model, self._found)
        )

    def __repr__(self) -> str:
        from bayeslin.grading.fit_analysis import effects_of
        from bayeslin.report.terminal import fit_text

        shown = self._shown()
        return fit_text(shown, effects_of(shown), self._estimates())

    def _repr_html_(self) -> str:
        return framed(self._page())


def _bare(model: Any) -> Model | None:
    """A copy of a formula's model drops what it has cached, which may be large and cannot be pickled."""
    return replace(model) if model and model.data_model else model


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
