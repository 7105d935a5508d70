"""The quick way to read a column, for text that is all numbers as programs write them."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bayeslin.inputs.tables import cells
from bayeslin.numerics.arrays import Array, blocks, on_threads

_GAPS = ["", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "\\N", "?", "."]
_BLOCK = 1 << 15
_PROBED = 100
_MARKED = 50
"""Of the numbers that have a point or a comma, how many may show it to be the decimal mark."""


def plain_numbers(series: pd.Series, decimal: str | None) -> Array | None:
    """The values, with NaN in the gaps. None if some cell has to be looked at more closely."""
    try:
        texts = pa.chunked_array(pa.array(series, from_pandas=True))
        if pa.types.is_decimal(texts.type):
            texts = decimals_as_floats(texts)
        if pa.types.is_integer(texts.type) or pa.types.is_floating(texts.type):
            return texts.cast(pa.float64(), safe=False).to_numpy()
        if not (pa.types.is_string(texts.type) or pa.types.is_large_string(texts.type)):
            return None
        # A column of words ends here, before any pass over all of it.
        pc.replace_substring(_tidied(texts[:_PROBED]), ",", ".").cast(pa.float64())
        decimal = decimal or _decimal_shown(texts)
        return None if decimal is None else _parsed(texts, decimal)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return None


def decimals_as_floats(values: pa.Array) -> pa.Array:
    """Through text, since Arrow's own cast does not always give the nearest float."""
    return values.cast(pa.string()).cast(pa.float64())


def _parsed(texts: pa.ChunkedArray, decimal: str) -> Array:
    """Raises if a cell is neither a gap nor a number with this mark."""
    values = np.empty(len(texts))

    def parse(rows: slice) -> None:
        values[rows] = _floats(texts[rows], decimal).to_numpy()

    list(on_threads(parse, list(blocks(len(texts), 1, _BLOCK))))
    return values


def _floats(texts: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    if decimal == ",":
        texts = _tidied(texts)
        if pc.any(pc.match_substring(texts, ".")).as_py():
            raise ValueError("a point among decimal commas")
        return pc.replace_substring(texts, ",", ".").cast(pa.float64())
    try:
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:  # Tidying costs more than parsing, and most columns need none.
        return _tidied(texts).cast(pa.float64())


def _tidied(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    texts = pc.ascii_trim_whitespace(texts)
    return pc.if_else(pc.is_in(texts, pa.array(_GAPS, texts.type)), None, texts)


def _decimal_shown(texts: pa.ChunkedArray) -> str | None:
    """None if the first marks could all be for thousands. Whole numbers read alike under either mark."""
    marked = list(islice(_marked(texts), _MARKED))
    shown = (cells.decimal_shown([text]) for text in marked)
    return next(filter(None, shown), None) if marked else "."


def _marked(texts: pa.ChunkedArray) -> Iterator[str]:
    for rows in blocks(len(texts), 1, _BLOCK):
        joined = _joined(texts[rows])
        if b"." not in joined and b"," not in joined:
            continue
        for some in blocks(rows.stop - rows.start, 1, 10 * _PROBED):
            few = _tidied(texts[rows][some])
            yield from few.filter(pc.match_substring_regex(few, "[.,]"))[:_MARKED].to_pylist()


def _joined(texts: pa.ChunkedArray) -> bytes:
    """The cells end to end, in which a mark is found far sooner than cell by cell."""
    return bytes(pa.concat_arrays(texts.chunks).buffers()[2] or b"")
