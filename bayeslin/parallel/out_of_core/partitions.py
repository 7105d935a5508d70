"""A Parquet data set as partitions, each read a batch of rows at a time and never whole."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.rows import no_rows
from bayeslin.inputs.tables.layout import column_name
from bayeslin.inputs.tables.parquet import Source, conform, find_files, reading, shared_columns
from bayeslin.numerics.arrays import Array

BATCH_CELLS = 1 << 19
"""Of the table, or of the design if that is wider: 4 MB."""
PARTITION_CELLS = 1 << 23
"""Small row groups of a file are taken together up to this, so that a task is worth sending."""


@dataclass(frozen=True)
class Partition:
    path: str
    size: int
    """The file's, in bytes: a worker that sees another size sees another file."""
    row_groups: tuple[int, ...]
    first_row: int
    keys: dict[str, str | None]
    """The columns that key=value folders give."""


def batches(
    source: Source, partition: Partition, columns: Sequence[str], width: int = 1
) -> Iterator[tuple[pa.Table, Array]]:
    """Batches of these columns, each with its rows' positions. `width` is the design's."""
    wanted = pa.schema([each for each in source.schema if column_name(each.name) in columns])
    size, start = max(BATCH_CELLS // max(len(wanted), width), 1), partition.first_row
    if not Path(partition.path).is_file() or Path(partition.path).stat().st_size != partition.size:
        raise InputError(
            f"A worker finds {partition.path} missing or changed. Every worker must see the same data "
            "at the same path, as on a shared file system, and it must not change during the fit."
        )
    with (
        reading(partition.path),
        pyarrow.parquet.ParquetFile(partition.path, buffer_size=1 << 16, pre_buffer=False) as file,
    ):
        stored = [name for name in wanted.names if name in file.schema_arrow.names]
        for batch in file.iter_batches(size, partition.row_groups, stored, use_threads=False):
            yield conform(batch, wanted, partition.keys), start + np.arange(len(batch))
            start += len(batch)
            # Arrow would keep some 100 MB that it has finished with, and Dask counts that.
            pa.default_memory_pool().release_unused()


def open_partitions(data: Any, decimal: str | None) -> tuple[Source, list[Partition]]:
    """From the files' footers alone. The partitions depend on the data, and never on the workers."""
    name = _checked_name(data)
    partitions, rows = [], 0
    with reading(name):
        files = find_files(str(Path(name).expanduser().absolute()), name)
        source = shared_columns(files, name, decimal)
        for file in files:
            fragment = file.fragment
            size, sizes = Path(fragment.path).stat().st_size, [g.num_rows for g in fragment.row_groups]
            for groups in _runs(sizes, PARTITION_CELLS // max(len(fragment.physical_schema), 1)):
                partitions.append(Partition(fragment.path, size, groups, rows, file.keys))
                rows += sum(sizes[group] for group in groups)
    if not rows:
        raise no_rows(name)
    return source, partitions


def _checked_name(data: Any) -> str:
    remedy = "Leave out --jobs and --scheduler, or save the data as Parquet and give its path."
    if not isinstance(data, str | os.PathLike) or data == "-":
        raise InputError(f"Only a Parquet file or folder has partitions to sum over. {remedy}")
    name = os.fsdecode(data)
    path = Path(name).expanduser()
    if not name or not (os.path.isdir(path) or os.path.isfile(path)):  # noqa: PTH112, PTH113
        raise InputError(f"There is no file or folder {name}. Check the path.")
    if path.is_file():
        with reading(name), path.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise InputError(f"{name} is not Parquet, so it has no partitions to sum over. {remedy}")
    return name


def _runs(sizes: list[int], most: int) -> Iterator[tuple[int, ...]]:
    run: list[int] = []
    total = 0
    for group, size in enumerate(sizes):
        if run and total + size > most:
            yield tuple(run)
            run, total = [], 0
        if size:
            run.append(group)
            total += size
    if run:
        yield tuple(run)
