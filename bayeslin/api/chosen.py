"""What `choose` returns."""

import json
import numbers
import os
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayeslin.api.bayesian import as_fitted
from bayeslin.api.fitted import Fitted
from bayeslin.api.notebooks import framed
from bayeslin.api.stacked import predict_stacked
from bayeslin.choice.advice import advice
from bayeslin.choice.analysis import analyse_choice, findings_of
from bayeslin.choice.document import describe_choice
from bayeslin.choice.findings import models as named_models
from bayeslin.choice.records import Choice
from bayeslin.core.caches import explained_caches
from bayeslin.core.errors import InputError, Note
from bayeslin.models.model import DataModel
from bayeslin.storage.files import check_folder, write_files

_COLUMNS = (
    *("formula", "family", "status", "log_evidence", "log_evidence_se", "probability"),
    *("elpd", "elpd_difference", "difference_se", "stacking_weight"),
)
_NEGLIGIBLE_WEIGHT = 1e-6


class Chosen:
    """Several models, ranked. Printed, it is the terminal's table; in a notebook, the report."""

    def __init__(self, choice: Choice, models: list[DataModel | None]) -> None:
        self._choice = choice
        self._models = models

    @property
    def best(self) -> dict[str, int | None]:
        """The number, from 0, of the best model by "evidence" and by "loo"; None if two do not have it."""
        ranking = self._choice.ranking
        return {"evidence": ranking.best_evidence, "loo": ranking.best_loo}

    @property
    def advice(self) -> str:
        return advice(self._choice)

    def summary(self) -> pd.DataFrame:
        """One row for each model, in the order given."""
        frame = pd.DataFrame(self.to_dict()["models"], columns=list(_COLUMNS))
        return frame.astype(dict.fromkeys(_COLUMNS[3:], float)).rename_axis("model")

    def to_dict(self) -> dict[str, Any]:
        """What `--json` prints."""
        return describe_choice(self._choice)

    @np.errstate(all="ignore")
    def fit(self, model: int | str | None = None) -> Fitted:
        """A model's reference posterior, as a fit that predicts and saves. Nothing is fitted again.

        `model` is its number, or "evidence" or "loo" for the best by that. By default it is the best by both.
        """
        number = self._number(model)
        found, built = self._choice.models[number].found, self._models[number]
        if found.reference is None or built is None:
            raise InputError(f"There is no fit of model {number}, which failed. {found.error}")
        reference = found.reference
        notes = tuple(note for note in found.notes if note not in built.notes)
        because = f"It is the reference of model {number} in a choice between {len(self._models):,}."
        if reference.doubts:
            message = f"The reference is not trusted: {'; '.join(reference.doubts)}. Do not rely on this fit."
            notes += (Note("reference-untrusted", message),)
        fit = replace(reference.fit, notes=notes)
        return as_fitted(
            reference.method, fit, reference.summary, built, self._choice.seed, because, more=found.asked
        )

    def _number(self, model: int | str | None) -> int:
        best = self.best
        if isinstance(model, numbers.Integral) and not isinstance(model, bool):
            if 0 <= model < len(self._models):
                return int(model)
        elif model is None or (isinstance(model, str) and model in best):
            wanted = set(best.values()) if model is None else {best[str(model)]}
            found = [number for number in wanted if number is not None]
            if len(found) == 1:
                return found[0]
            if found:
                raise InputError(
                    f"The evidence picks model {best['evidence']}, and LOO model {best['loo']}. Say which: "
                    'give its number, "evidence" or "loo".'
                )
            raise InputError(
                "No model is the best, as fewer than two could be ranked. Give a model's number."
            )
        raise InputError(
            f"There is no model {model!r}. Give a number from 0 to {len(self._models) - 1}, "
            '"evidence" or "loo".'
        )

    def predict(
        self, data: Any, *, effects: str = "groups", level: float | None = None, **reading: Any
    ) -> pd.DataFrame:
        """As a fit's `predict`, by the average of the models under their stacking weights.

        The interval is that of the mixture, and `sd` includes the models' disagreement. A row is empty
        where a model that has any weight lacks an input.
        """
        weights = self._choice.ranking.weights
        if np.isnan(weights).all():
            raise InputError(
                "There are no stacking weights, as fewer than two models have a LOO. The result's warnings "
                "say why. To predict from one model, use fit(number).predict."
            )
        if missing := np.flatnonzero(np.isnan(weights)).tolist():
            warnings.warn(f"The average leaves out {named_models(missing)}, with no LOO.", stacklevel=2)
        used = np.flatnonzero(weights > _NEGLIGIBLE_WEIGHT).tolist()
        fits = [self.fit(number) for number in used]
        shares = weights[used] / weights[used].sum()
        frame, notes = predict_stacked(fits, shares, data, effects, level, reading)
        for note in notes:
            warnings.warn(note.message, stacklevel=2)
        return frame

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write report.html and result.json. Returns the report's path."""
        folder = check_folder(folder)
        document = json.dumps(self.to_dict(), indent=1, allow_nan=False) + "\n"
        write_files({folder / "report.html": self._page(), folder / "result.json": document})
        return folder / "report.html"

    def _page(self) -> str:
        with explained_caches():
            from bayeslin.report.choice.page import choice_page

        designs = [model.design if model else None for model in self._models]
        return choice_page(analyse_choice(self._choice, designs))

    def __repr__(self) -> str:
        from bayeslin.report.choice.terminal import choice_text

        return choice_text(findings_of(self._choice))

    def _repr_html_(self) -> str:
        return framed(self._page())
