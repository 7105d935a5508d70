"""The rows of delimited text. Arrow parses them for as long as each line is one full row."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslin.core.progress import Meter
from bayeslin.inputs.tables.heading import Heading
from bayeslin.inputs.tables.layout import Body, Layout, find_layout, gather_body
from bayeslin.inputs.tables.records import SAMPLE, Record, split_records
from bayeslin.numerics.arrays import on_threads

_BLOCK = 1 << 20
"""Characters that a thread parses at once: few enough that no copy of them leaves the cache."""


def read_delimited(
    text: str, sep: str, name: str, first_line: int, heading: Heading, progress: Callable[[str], None]
) -> tuple[Layout, Body]:
    head = list(islice(split_records(text, sep, name, first_line), 2 * SAMPLE))
    written = dict(enumerate(text[: 1 << 19].split("\n", 2 * SAMPLE)[:-1], first_line))
    layout = find_layout(head, name, heading, written)
    if len(head) < 2 * SAMPLE:
        return layout, gather_body(head, layout, name)
    body = _quick_body(text, sep, name, head, layout, progress)
    return layout, body or gather_body(_records(text, sep, name, first_line, progress), layout, name)


def line_start(text: str, skipped: int) -> int:
    """Where the text goes on after so many lines."""
    start = 0
    for _ in range(min(skipped, len(text))):
        start = text.find("\n", start) + 1 or len(text)
    return start


def _records(
    text: str, sep: str, name: str, first_line: int, progress: Callable[[str], None]
) -> list[Record]:
    meter = Meter(progress, f"Reading {name}", first_line + text.count("\n", 0, -1), "lines")
    records = []
    for record in split_records(text, sep, name, first_line):
        records.append(record)
        meter.reach(record.line)
    return records


def _quick_body(
    text: str, sep: str, name: str, head: list[Record], layout: Layout, progress: Callable[[str], None]
) -> Body | None:
    """From the first block that has anything but full rows, such as a footnote, it goes record by record."""
    if layout.start == len(head):
        return None
    width, first = len(layout.names), head[layout.start]
    if width == 1 or not sep.isascii() or "---" in "".join(first.cells):
        return None
    edges = list(_block_edges(text, line_start(text, first.line - head[0].line)))
    parts = _full_blocks(text, edges, sep, width, Meter(progress, f"Reading {name}", len(edges) - 1, "MB"))
    while parts and not _ends_in_data(parts[-1]):
        parts.pop()
    if not parts:
        return None
    table = pa.concat_tables(parts)
    lines = np.arange(first.line, first.line + len(table))
    end = edges[len(parts)]
    if end == edges[-1]:
        return Body(table.to_pandas(types_mapper=pd.ArrowDtype), lines)
    # The last full row is read again, since a footnote is told by what stands above it.
    records = _records(text[text.rfind("\n", 0, end - 1) + 1 :], sep, name, int(lines[-1]), progress)
    rest = gather_body(records, Layout(0, layout.line, layout.names), name)
    last = pa.table([pa.array(column, pa.string()) for _, column in rest.frame.items()], schema=table.schema)
    frame = pa.concat_tables([table[:-1], last]).to_pandas(types_mapper=pd.ArrowDtype)
    return Body(frame, np.append(lines[:-1], rest.lines), rest.notes)


def _block_edges(text: str, start: int) -> Iterator[int]:
    while start < len(text):
        yield start
        start = text.find("\n", start + _BLOCK) + 1 or len(text)
    yield start


def _full_blocks(text: str, edges: list[int], sep: str, width: int, meter: Meter) -> list[pa.Table]:
    """The blocks before the first in which some line is not one full row."""
    parts = []
    for part in on_threads(partial(_full_rows, text, sep, width), list(pairwise(edges))):
        if part is None:
            break
        parts.append(part)
        meter.advance()
    return parts


def _full_rows(text: str, sep: str, width: int, edges: tuple[int, int]) -> pa.Table | None:
    from pyarrow import csv

    block = text[slice(*edges)]
    if edges[1] == len(text):
        block = block.rstrip("\n") + "\n"
    quoted = '"' in block
    if _has_padding(block, sep, quoted):
        return None
    data = block.encode()
    names = [str(index) for index in range(width)]
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=len(data) + 1, use_threads=False),
            csv.ParseOptions(delimiter=sep, newlines_in_values=quoted),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowException:
        return None
    if len(table) != np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")):
        return None
    is_in_quotes = table.columns[-1][-1].as_py().endswith("\n")
    return None if is_in_quotes else table


def _has_padding(block: str, sep: str, quoted: bool) -> bool:
    """Arrow takes each space of a run for a separator, and a quote after a space for text."""
    if sep != " ":
        return quoted and ' "' in block
    return "\t" in block or "  " in " " + block.replace("\n", " ")


def _ends_in_data(table: pa.Table) -> bool:
    """Whether its last row can be neither a footnote nor a rule."""
    filled = [cell for column in table.columns if (cell := column[-1].as_py().strip())]
    return len(filled) > 1 and not all("---" in cell for cell in filled)
