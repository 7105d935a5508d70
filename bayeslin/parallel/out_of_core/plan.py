"""From a Parquet data set to a model that sums over its partitions."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np

from bayeslin.core.errors import InputError, NotApplicable
from bayeslin.core.progress import Meter
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.empty_cells import zero_columns
from bayeslin.inputs.design.response import read_response
from bayeslin.inputs.design.rows import usable_rows
from bayeslin.inputs.formula.parser import Formula, parse_formula
from bayeslin.inputs.tables.parquet import Source
from bayeslin.methods.table import METHODS
from bayeslin.models import DEFAULT_FAMILY
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, suitable_threads
from bayeslin.numerics.columns import column_moments
from bayeslin.parallel.out_of_core.deciding_rows import deciding_rows, take
from bayeslin.parallel.out_of_core.partitions import Partition, batches, open_partitions
from bayeslin.parallel.out_of_core.scan import Scan, refuse_learning, refuse_loose_numbers, scan_partition
from bayeslin.parallel.out_of_core.sums import PartitionedLinear, stand_in
from bayeslin.parallel.workers import Workers
from bayeslin.terms.likelihoods import LIKELIHOODS

SUMMED_METHODS = [name for name, method in METHODS.items() if method.over_partitions]
MOST_COLUMNS = 2000
_SCANS_HELD = 32
_IN_MEMORY = "Leave out --jobs and --scheduler to fit it in memory."


@dataclass(frozen=True, eq=False)
class Plan:
    """A request that can be served, checked before any worker is started."""

    formula: Formula
    request: Request
    source: Source
    partitions: list[Partition]

    @classmethod
    def of(cls, formula: str, data: Any, method: str, request: Request) -> "Plan":
        if method not in SUMMED_METHODS:
            raise NotApplicable(
                f"Only exact and laplace sum over partitions, and {method} does not. {_IN_MEMORY}"
            )
        if request.noise_cov is not None:
            raise NotApplicable(f"A noise covariance ties the partitions' rows to one another. {_IN_MEMORY}")
        if request.noise_column is not None:
            raise NotApplicable(f"The sums over partitions take one noise sd for all rows. {_IN_MEMORY}")
        _check_kind(request.kind)
        likelihood = LIKELIHOODS.get(request.family or "")
        if likelihood is not None and (likelihood.default_priors or likelihood.kind == "ordered"):
            raise NotApplicable(
                f"The {request.family} family has parameters of its own, and the sums over partitions are "
                f"only for coefficients. {_IN_MEMORY}"
            )
        request.table({"x": []})  # This checks the options of reading.
        source, partitions = open_partitions(data, request.decimal)
        given = {name: getattr(request, name) for name in ("trials", "weights", "offset")}
        parsed = parse_formula(formula, source.table(source.schema.empty_table()), given)
        if parsed.groups:
            raise NotApplicable(
                f"A group's effect ties its rows in different partitions together. {_IN_MEMORY}"
            )
        refuse_learning(parsed)
        return cls(parsed, request, source, partitions)

    def model(
        self, method: str, workers: Workers, progress: Callable[[str], None]
    ) -> tuple[DataModel, dict[str, Any]]:
        """The model, and the JSON's totals of the data that it stands for."""
        passes = _Passes(workers, self.source, self.partitions, progress)
        scan = passes.scan(self.formula)
        formula, empty = self.formula.without_empty(lambda name: scan.tally.gaps[name] == self.source.rows)
        if empty:
            scan = passes.scan(formula)
        sample = self._sample(formula, scan)
        family = self.request.family or DEFAULT_FAMILY[sample.kind]
        if METHODS[method].exact and sample.kind != "numeric":
            raise NotApplicable(
                f"exact does not apply to this {family} model: this likelihood has no conjugate prior. "
                "Use --method laplace."
            )
        moments = stand_in(sample, partial(passes.sweep, formula, sample))
        if self.request.standardize:
            encoder = replace(sample.encoder, omitted=zero_columns(sample.encoder, moments.matrix))
            kept = encoder.without_omitted(moments.matrix.copy())
            encoder = encoder.with_scaling(*column_moments(kept, moments.counts))
            notes = (*sample.notes, *encoder.notes())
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
        if sample.kind != "numeric":
            model = cast(GeneralisedLinear, model)  # Only classes have other models, and they were refused.
            if model.own_priors:
                raise NotApplicable(f"A {family} model is not summed over partitions. {_IN_MEMORY}")
            sweep = partial(passes.sweep, formula, sample)
            rows = deciding_rows(sample, moments, model.priors, sweep)
            model = PartitionedLinear(rows, model.likelihood, model.request, sweep)
        weight_sum = None
        if sample.weights is not None:
            weight_sum = sum(passes.sweep(formula, sample, "Summing the weights", _weight_sum))
        return model, {"rows_used": scan.tally.used, "weight_sum": weight_sum}

    def _sample(self, formula: Formula, scan: Scan) -> Design:
        """The sample's design, which has the columns, classes and warnings of the whole."""
        dropped = scan.tally.notes(formula, self.source.name)
        table = self.source.table(scan.sample, scan.positions, every_column=True)
        refuse_loose_numbers(formula, table)
        unscaled = replace(self.request, standardize=False)
        design = unscaled.design(formula.text, table, self.request.kind, admit=_admit)
        notes = tuple(sorted([*dropped, *design.notes], key=lambda note: note.code != "column-ignored"))
        return replace(design, inputs=design.inputs.iloc[:0], rows_dropped=scan.tally.dropped, notes=notes)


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
    source: Source
    partitions: list[Partition]
    progress: Callable[[str], None]
    made: int = 0

    def scan(self, formula: Formula) -> Scan:
        found: list[Scan] = []
        for part in self._over("Finding the levels", partial(scan_partition, formula, self.source)):
            found.append(part)
            if len(found) > _SCANS_HELD:
                found = [Scan.joined(formula, self.source, found)]
        return Scan.joined(formula, self.source, found)

    def sweep(self, formula: Formula, sample: Design, name: str, function: Any) -> Iterator[Any]:
        designs = partial(_designs, formula, self.source, take(sample, np.empty(0, int)))
        return self._over(name, lambda partition: function(designs(partition)))

    def _over(self, name: str, function: Callable[[Partition], Any]) -> Iterator[Any]:
        self.made += 1
        jobs = ((function, partition) for partition in self.partitions)
        label = f"{name}, pass {self.made}"
        self.progress(label)
        meter = Meter(self.progress, label, len(self.partitions), "partitions")
        for result in self.workers.map(_apply, jobs):
            meter.advance()
            yield result


def _designs(formula: Formula, source: Source, agreed: Design, partition: Partition) -> Iterator[Design]:
    """Each batch's usable rows, with the columns, scaling and classes of `agreed`."""
    for batch, positions in batches(source, partition, formula.columns, len(agreed.names)):
        scope, _ = usable_rows(formula, source.table(batch, positions))
        if not len(scope.rows):
            continue
        scope = replace(scope, transforms=agreed.encoder.transforms)
        extras: dict = {key: scope.numbers(expression) for key, expression in formula.options.items()}
        response = read_response(
            formula.response,
            scope,
            agreed.kind,
            None,
            extras.get("trials"),
            agreed.classes,
            agreed.proportions,
        )
        matrix = agreed.encoder.rescale(agreed.encoder.unscaled(scope))
        yield replace(agreed, matrix=matrix, response=response.values, rows=positions[scope.rows], **extras)


def _apply(job: tuple[Callable[[Partition], Any], Partition]) -> Any:
    function, partition = job
    with suitable_threads(), np.errstate(all="ignore"):
        return function(partition)
