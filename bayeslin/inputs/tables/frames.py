"""Tables whose columns are typed already: data frames and Arrow tables."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import InputError
from bayeslin.inputs.tables.layout import column_name
from bayeslin.inputs.tables.origin import Origin
from bayeslin.inputs.tables.table import Table


def from_frame(source: Any, decimal: str | None, name: str = "the data") -> Table:
    """Wrap a frame without copying it. Its index is not a column."""
    if isinstance(source, pa.Table):
        return from_arrow(source, decimal, name)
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
    return typed_table(Origin(frame, name, decimal), frame.index.names)


def from_arrow(table: pa.Table, decimal: str | None, name: str) -> Table:
    index = index_columns(table.schema)
    frame = table.drop_columns(index).to_pandas(split_blocks=True, ignore_metadata=True)
    return typed_table(Origin(frame, name, decimal), index)


def typed_table(origin: Origin, index: Iterable[Any], **about: Any) -> Table:
    """A table named by its frame's columns. `index` names the levels of the index, which is left out."""
    hidden = [level for level in index if level is not None and column_name(level)]
    advice = f"{hidden[0]!r} is the frame's index: use reset_index() to make it a column." if hidden else ""
    return Table(origin, tuple(map(column_name, origin.frame.columns)), advice=advice, **about)


def index_columns(schema: pa.Schema) -> list[str]:
    """Those in which pandas has stored a frame's index."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [name for name in index if name in schema.names]
