"""What the files of a Parquet data set hold together. Reading it whole and by partitions both start here."""

import base64
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.dataset
import pyarrow.fs

from bayeslin.core.errors import BayeslinError, InputError, Note
from bayeslin.inputs import limits
from bayeslin.inputs.spelling import in_formula, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.frames import index_columns, typed_table
from bayeslin.inputs.tables.layout import column_name
from bayeslin.inputs.tables.origin import Origin
from bayeslin.inputs.tables.plain_numbers import decimals_as_floats
from bayeslin.inputs.tables.table import Table
from bayeslin.numerics.arrays import Array

_NO_KEY = "__HIVE_DEFAULT_PARTITION__"
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")


@dataclass(frozen=True, eq=False)
class File:
    fragment: Any
    keys: dict[str, str | None]
    """The columns that its key=value folders give."""


@dataclass(frozen=True, eq=False)
class Source:
    """What the files have in common. `conform` gives each column its one type in every file."""

    name: str
    decimal: str | None
    rows: int
    schema: pa.Schema
    categories: frozenset[str]
    """Those that are categories, though their type does not say so."""
    faults: dict[str, str]
    remarks: dict[str, Note]
    index: list[str]

    def table(self, rows: pa.Table, positions: Array | None = None, every_column: bool = False) -> Table:
        """All the rows, or those at `positions`. `every_column` adds those that were not read, as gaps."""
        categories = self.categories.intersection(rows.column_names)
        for name in categories:
            rows = rows.set_column(rows.column_names.index(name), name, rows[name].dictionary_encode())
        frame = rows.to_pandas(split_blocks=True, ignore_metadata=True, use_threads=False)
        for name in categories:
            levels = frame[name].cat.categories
            frame[name] = frame[name].cat.reorder_categories(sorted(levels, key=_natural_order))
        if every_column:
            frame = frame.reindex(columns=self.schema.names)
        origin = Origin(frame, self.name, self.decimal, positions=positions)
        return typed_table(origin, self.index, faults=self.faults, remarks=self.remarks)


def read_parquet(source: str | bytes, decimal: str | None, name: str) -> Table:
    """A Parquet file's content, or a local file or folder of them with any key=value subfolders."""
    with reading(name):
        files = find_files(source, name)
        shared = shared_columns(files, name, decimal)
        rows, width = shared.rows, len(shared.schema)
        what = f"Reading the {rows:,} rows and {width:,} columns of {name}"
        limits.check_memory(8 * rows * width, what, "Use fewer, or fit over its partitions with --jobs.")
        parts = [conform(file.fragment.to_table(), shared.schema, file.keys) for file in files]
        return shared.table(pa.concat_tables(parts))


def find_files(source: str | bytes, name: str) -> list[File]:
    """Only folders inside the one that was named give keys."""
    if isinstance(source, bytes):
        return [File(pyarrow.dataset.ParquetFileFormat().make_fragment(pa.py_buffer(source)), {})]
    dataset = pyarrow.dataset.dataset(source, format="parquet", filesystem=pyarrow.fs.LocalFileSystem())
    if not dataset.files:
        raise InputError(f"{name} is a folder with no Parquet files in it. Give a file's name.")
    files = []
    for fragment in dataset.get_fragments():
        folders = Path(fragment.path).relative_to(source).parts[:-1]
        pairs = (map(unquote, folder.split("=", 1)) for folder in folders if "=" in folder)
        files.append(File(fragment, {key: None if value == _NO_KEY else value for key, value in pairs}))
    return files


def shared_columns(files: list[File], name: str, decimal: str | None) -> Source:
    """From the files' footers alone. A stored column wins over a key of the same name."""
    holders: dict[str, dict[pa.DataType, list[File]]] = defaultdict(lambda: defaultdict(list))
    keys: dict[str, set[str]] = defaultdict(set)
    declared: dict[str, str] = {}
    index: list[str] = []
    for file in files:
        schema = file.fragment.physical_schema
        if len(set(schema.names)) < len(schema):
            raise InputError(f"Two columns of {name} have the same name. Give each column its own.")
        for field in schema:
            holders[field.name][field.type].append(file)
        for key, value in file.keys.items():
            keys[key].update([] if value is None else [value])
        declared |= _declared_kinds(file)
        index += index_columns(schema)
    types, faults, remarks = {}, {}, {}
    categories = {column for column, kind in declared.items() if kind == "categorical"}
    for column, by_type in holders.items():
        found = list(by_type)
        if len(found) > 1:
            found = [each for each in found if any(_has_values(file, column) for file in by_type[each])]
        types[column] = _common_type(found)
        if types[column] is None:
            types[column] = pa.null()
            places = (f"{each} in {Path(by_type[each][0].fragment.path).name}" for each in found)
            faults[column_name(column)] = (
                f"The column {quote(column)} of {name} is {', but '.join(places)}. Save it with one type."
            )
    for key in (key for key in keys if key not in holders):
        numeric = all(map(_PLAIN_NUMBER.fullmatch, keys[key]))
        if declared.get(key, "").startswith(("int", "uint", "float", "decimal")):
            types[key] = pa.float64()
        elif numeric and key not in declared:
            types[key] = pa.float64()
            remarks[column_name(key)] = Note(
                "numeric-key",
                f"The folder key {quote(key)} holds numbers, and the files do not say whether they are "
                f"categories. {in_formula(key)} alone is one slope; C({in_formula(key)}) gives levels.",
            )
        else:
            types[key] = pa.string()
            if all(map(cells.is_number, keys[key])):
                categories.add(key)
    schema = pa.schema({column: kind for column, kind in types.items() if column not in index})
    plain = {field.name for field in schema if _is_text(field.type) or _is_number(field.type)}
    rows = sum(file.fragment.metadata.num_rows for file in files)
    return Source(name, decimal, rows, schema, frozenset(categories & plain), faults, remarks, index)


def conform(rows: pa.Table | pa.RecordBatch, schema: pa.Schema, keys: dict[str, str | None]) -> pa.Table:
    """One file's rows, with these columns and types."""
    stored, filled = set(rows.schema.names), []
    for field in schema:
        if pa.types.is_null(field.type):
            values = pa.nulls(len(rows))
        elif field.name in stored:
            values = rows[field.name]
        else:
            values = pa.repeat(pa.scalar(keys.get(field.name), pa.string()), len(rows))
        if values.null_count == len(values):
            values = pa.nulls(len(values), field.type)
        elif pa.types.is_decimal(values.type):
            values = decimals_as_floats(values)
        # Whole numbers over 2⁵³ are rounded on their way to floats, as they would be in the design.
        filled.append(values.cast(field.type, safe=not pa.types.is_floating(field.type)))
    return pa.table(filled, schema=schema)


@contextmanager
def reading(name: str) -> Iterator[None]:
    try:
        yield
    except (BayeslinError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(".")
        raise InputError(
            f"Cannot read {name} as Parquet: {cause}. Give an intact file, or a folder of only those."
        ) from None


def _declared_kinds(file: File) -> dict[str, str]:
    """What the writer says that its columns were, in pandas's words.

    Parquet itself has no type for a key, and gives a dictionary of numbers back as plain numbers.
    """
    described = (file.fragment.physical_schema.pandas_metadata or {}).get("columns", [])
    kinds = {column.get("field_name", column["name"]): column["pandas_type"] for column in described}
    if written := (file.fragment.metadata.metadata or {}).get(b"ARROW:schema"):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        kinds |= {field.name: "categorical" for field in schema if pa.types.is_dictionary(field.type)}
    return kinds


def _has_values(file: File, column: str) -> bool:
    """A column of nothing but gaps is given whatever type its writer likes."""
    if pa.types.is_null(file.fragment.physical_schema.field(column).type):
        return False
    footer = file.fragment.metadata
    paths = [footer.schema.column(index).path for index in range(footer.num_columns)]
    if column not in paths:
        return True
    groups = (footer.row_group(index) for index in range(footer.num_row_groups))
    counts = [group.column(paths.index(column)).statistics for group in groups if group.num_rows]
    return any(each is None or not each.has_null_count or each.num_values for each in counts)


def _common_type(types: list[pa.DataType]) -> pa.DataType | None:
    """One that loses nothing of any of these, if there is one."""
    types = list(dict.fromkeys(pa.float64() if pa.types.is_decimal(each) else each for each in types))
    if len(types) <= 1:
        return types[0] if types else pa.null()
    if all(map(pa.types.is_dictionary, types)):
        return pa.dictionary(pa.int32(), pa.string(), all(each.ordered for each in types))
    types = [each.value_type if pa.types.is_dictionary(each) else each for each in types]
    if all(map(pa.types.is_signed_integer, types)):
        return pa.int64()
    if all(map(_is_number, types)):
        return pa.float64()
    if all(_is_text(each) or _is_number(each) for each in types):
        return pa.large_string()
    try:
        schemas = [pa.schema({"column": each}) for each in types]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return None


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary())


def _natural_order(level: object) -> tuple[float, str]:
    text = cells.as_text(level)
    return float(text) if re.fullmatch(r"-?\d+(\.\d+)?", text) else float("inf"), text
