"""From a Parquet data set to a model that sums over its partitions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.errors import InputError, NotApplicable, Note
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.build import _centring_notes
from bayeslin.inputs.design.empty_cells import omission_notes, zero_columns
from bayeslin.inputs.tables.reader import read_table
from bayeslin.models import DEFAULT_FAMILY
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.model import DataModel
from bayeslin.models.request import READING, Request, suitable_threads
from bayeslin.numerics.columns import column_moments
from bayeslin.parallel.out_of_core.deciding_rows import deciding_rows, take
from bayeslin.parallel.out_of_core.partitions import Partition, open_partitions
from bayeslin.parallel.out_of_core.sums import PartitionedLinear, stand_in
from bayeslin.parallel.out_of_core.survey import Reading, Survey, refuse_loose_numbers, survey_partition
from bayeslin.parallel.workers import Workers

SUMMED_METHODS = ("exact", "laplace")
MOST_COLUMNS = 2000
_IN_MEMORY = "Leave out --jobs and --scheduler to fit it in memory."


@dataclass(frozen=True, eq=False)
class Plan:
    """A request that can be served, checked before any worker is started."""

    formula: str
    request: Request
    reading: Reading
    partitions: list[Partition]

    @classmethod
    def of(cls, formula: str, data: Any, method: str, request: Request) -> "Plan":
        if method not in SUMMED_METHODS:
            raise NotApplicable(
                f"Only exact and laplace sum over partitions, and {method} does not. {_IN_MEMORY}"
            )
        if request.noise_cov is not None:
            raise NotApplicable(f"A noise covariance ties the partitions' rows to one another. {_IN_MEMORY}")
        _check_kind(request.kind)
        read_table({"x": []}, **{name: getattr(request, name) for name in READING})  # Checks the options.
        source, partitions = open_partitions(data, request.decimal)
        given = {name: getattr(request, name) for name in ("trials", "weights", "offset")}
        return cls(formula, request, Reading.of(source, formula, given), partitions)

    def model(
        self, method: str, workers: Workers, progress: Callable[[str], None]
    ) -> tuple[DataModel, dict[str, Any]]:
        """The model, and the JSON's totals of the data that it stands for."""
        passes = _Passes(workers, self.partitions, progress)
        reading, survey = self.reading, passes.survey(self.reading)
        if (fewer := reading.without_empty(survey.tally)) is not reading:
            reading, survey = fewer, passes.survey(fewer)
        sample = self._sample(reading, survey)
        family = self.request.family or DEFAULT_FAMILY[sample.kind]
        if method == "exact" and sample.kind != "numeric":
            raise NotApplicable(
                f"exact does not apply to this {family} model: this likelihood has no conjugate prior. "
                "Use --method laplace."
            )
        moments = stand_in(sample, partial(passes.sweep, reading, sample))
        if self.request.standardize:
            encoder = replace(sample.encoder, omitted=zero_columns(sample.encoder, moments.matrix))
            kept = encoder.without_omitted(moments.matrix.copy())
            encoder = encoder.with_scaling(*column_moments(kept, moments.counts))
            notes = (*sample.notes, *omission_notes(encoder), *_centring_notes(encoder))
            sample, moments = (
                replace(
                    each,
                    matrix=encoder.rescale(encoder.without_omitted(each.matrix.copy())),
                    names=encoder.names,
                    encoder=encoder,
                    notes=notes,
                )
                for each in (sample, moments)
            )
        model = self.request.model_of(moments, len(moments.response))
        if isinstance(model, GeneralisedLinear) and sample.kind != "numeric":
            if model.own_priors:
                raise NotApplicable(f"A {family} model is not summed over partitions. {_IN_MEMORY}")
            sweep = partial(passes.sweep, reading, sample)
            rows = deciding_rows(sample, moments, model.priors, sweep)
            model = PartitionedLinear(rows, model.likelihood, model.request, sweep)
        weight_sum = None
        if sample.weights is not None:
            weight_sum = sum(passes.sweep(reading, sample, "Summing the weights", _weight_sum))
        return model, {"rows_used": survey.tally.used, "weight_sum": weight_sum}

    def _sample(self, reading: Reading, survey: Survey) -> Design:
        """The witnesses' design, which has the columns, classes and warnings of the whole."""
        dropped, source = survey.tally.notes(reading), reading.source
        table = source.table(survey.witnesses, survey.positions, every_column=True)
        refuse_loose_numbers(reading, table)
        unscaled = replace(self.request, standardize=False)
        design = unscaled.design(self.formula, table, self.request.kind, admit=_admit)
        notes: list[Note] = sorted([*dropped, *design.notes], key=lambda note: note.code != "column-ignored")
        return replace(
            design,
            inputs=design.inputs.iloc[:0],
            rows_dropped=source.rows - survey.tally.used,
            notes=tuple(notes),
        )


def _weight_sum(designs: Iterator[Design]) -> float:
    return sum(float(design.weights.sum()) for design in designs if design.weights is not None)


def _admit(kind: str, columns: int, classes: int) -> None:
    _check_kind(kind)
    if columns > MOST_COLUMNS:
        raise InputError(
            f"The design has {columns:,} columns, and a fit over partitions is limited to "
            f"{MOST_COLUMNS:,}. Use fewer columns or levels."
        )


def _check_kind(kind: str | None) -> None:
    if kind == "classes":
        raise NotApplicable(f"A softmax or generative model is not summed over partitions. {_IN_MEMORY}")


@dataclass(eq=False)
class _Passes:
    workers: Workers
    partitions: list[Partition]
    progress: Callable[[str], None]
    made: int = 0

    def survey(self, reading: Reading) -> Survey:
        found: list[Survey] = []
        for part in self._over("Finding the levels", partial(survey_partition, reading)):
            found = [*found, part] if len(found) < 32 else [Survey.joined(reading, [*found, part])]
        return Survey.joined(reading, found)

    def sweep(self, reading: Reading, sample: Design, name: str, function: Any) -> Iterator[Any]:
        agreed = take(sample, np.empty(0, int))
        return self._over(name, lambda partition: function(reading.designs(partition, agreed)))

    def _over(self, name: str, function: Callable[[Partition], Any]) -> Iterator[Any]:
        self.made += 1
        jobs = ((function, partition) for partition in self.partitions)
        for done, result in enumerate(self.workers.map(_apply, jobs), 1):
            self.progress(f"{name}: pass {self.made}, partition {done:,} of {len(self.partitions):,}")
            yield result


def _apply(job: tuple[Callable[[Partition], Any], Partition]) -> Any:
    function, partition = job
    with suitable_threads(), np.errstate(all="ignore"):
        return function(partition)
