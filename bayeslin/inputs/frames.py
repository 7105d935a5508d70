"""Tables whose columns are typed already: data frames and Parquet."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.layout import column_name
from bayeslin.inputs.table import Table


def from_frame(source: Any, decimal: str | None, name: str = "the data") -> Table:
    """Wrap a frame without copying it. Its index is not a column."""
    frame = source.to_pandas() if hasattr(source, "to_pandas") else source
    if isinstance(frame, pd.Series):
        frame = frame.to_frame()
    records = isinstance(frame, list) and all(isinstance(row, Mapping) for row in frame)
    if isinstance(frame, Mapping) or records or getattr(getattr(frame, "dtype", None), "names", None):
        one_row = isinstance(frame, Mapping) and all(map(pd.api.types.is_scalar, frame.values()))
        try:
            frame = pd.DataFrame([frame] if one_row else dict(frame) if isinstance(frame, Mapping) else frame)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"The columns do not make a table ({error}). Give each as a list of one length."
            ) from None
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Cannot read data from a value of type {type(source).__name__}. Give a file's path, a data "
            "frame, or a dict of named columns."
        )
    if frame.columns.nlevels > 1:
        raise InputError("The frame has several levels of column names. Give each column one name.")
    hidden = [level for level in frame.index.names if level is not None]
    advice = f"{hidden[0]!r} is the frame's index: use reset_index() to make it a column." if hidden else ""
    return Table(frame, tuple(map(column_name, frame.columns)), name, decimal=decimal, advice=advice)


def from_parquet(source: str | bytes, decimal: str | None, name: str) -> Table:
    """A Parquet file's content, or a local file or folder of them with any key=value subfolders."""
    import pyarrow.dataset
    import pyarrow.fs
    import pyarrow.parquet

    try:
        if isinstance(source, bytes):
            file = pyarrow.parquet.ParquetFile(pa.BufferReader(source))
            rows, schema, read = file.metadata.num_rows, file.schema_arrow, file.read
        else:
            local = pyarrow.fs.LocalFileSystem()
            data = pyarrow.dataset.dataset(source, format="parquet", filesystem=local, partitioning="hive")
            if not data.files:
                raise InputError(f"{name} is a folder with no Parquet files in it. Give a file's name.")
            # The first file's schema would otherwise hide the columns that only later ones have.
            schemas = [data.schema, *(part.physical_schema for part in data.get_fragments())]
            schema = pa.unify_schemas(schemas, promote_options="permissive")
            data = pyarrow.dataset.dataset(source, schema, "parquet", local, partitioning="hive")
            rows, read = data.count_rows(), data.to_table
        what = f"Reading the {rows:,} rows and {len(schema):,} columns of {name}"
        limits.check_memory(
            8 * rows * len(schema), what, "Use fewer, or fit over its partitions with --jobs."
        )
        frame = read().to_pandas(split_blocks=True)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"Cannot read {name} as Parquet: {cause}. Give an intact file, or a folder of only those."
        ) from None
    return from_frame(frame, decimal, name)
