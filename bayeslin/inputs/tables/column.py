"""One column, as numbers or as labels."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import InputError, Note
from bayeslin.inputs.spelling import fold, in_formula, number_label, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.origin import Origin
from bayeslin.inputs.tables.plain_numbers import plain_numbers
from bayeslin.numerics.arrays import Array

Rows = slice | Array
_PROBED = 1000


@dataclass(frozen=True)
class Labels:
    """Row i holds `levels[codes[i]]`. Every level occurs, and they are in their natural order."""

    codes: Array
    levels: list[str]

    @classmethod
    def of_numbers(cls, values: Array) -> "Labels":
        codes, distinct = pd.factorize(values, sort=True)
        if values.dtype == bool:
            return cls(codes, [str(bool(value)) for value in distinct])
        return cls(codes, [number_label(value) for value in distinct])

    def first_row(self, level: int) -> int:
        return int(np.argmax(self.codes == level))


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column that holds nothing but numbers and gaps."""

    name: str
    origin: Origin
    values: Array
    """In the frame's own type, so that no converted copy is kept."""
    notes: tuple[Note, ...] = ()
    is_text = False
    is_true_false = False
    all_numbers = True
    ordered = False
    declared_order = None

    @cached_property
    def _finite(self) -> bool:
        with np.errstate(all="ignore"):
            return self.values.dtype.kind != "f" or bool(np.isfinite(self.values @ self.values))

    @cached_property
    def gaps(self) -> Array | None:
        return None if self._finite else np.isnan(self.values)

    def numbers(self) -> Array:
        if not self._finite and (infinite := np.isinf(self.values)).any():
            raise _infinite(self, int(infinite.argmax()))
        return self.values.astype(float, copy=False)

    def labels(self, rows: Rows) -> Labels:
        return Labels.of_numbers(self.numbers()[rows])


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Any other column: row i holds `texts[codes[i]]`, or a gap where the code is −1."""

    name: str
    origin: Origin
    codes: Array
    texts: list[str]
    declared: bool = False
    """A frame's categorical column: its levels are labels, in their order, whatever they look like."""
    ordered: bool = False
    notes: tuple[Note, ...] = ()

    @cached_property
    def gaps(self) -> Array | None:
        return self.codes < 0 if (self.codes < 0).any() else None

    @property
    def declared_order(self) -> list[str] | None:
        """An ordered categorical's levels, with those that no row has."""
        return self.texts if self.ordered else None

    @property
    def is_true_false(self) -> bool:
        return all(text.lower() in cells.TRUTH for text in self.texts)

    @cached_property
    def _values(self) -> Array:
        """Each text as a number, or NaN."""
        if self.is_true_false:
            return np.array([cells.TRUTH[text.lower()] for text in self.texts])
        decimal = self.origin.decimal or cells.decimal_shown(self.texts) or self._settle_decimal()
        return cells.to_numbers(self.texts, decimal)

    def _settle_decimal(self) -> str:
        """1,234 and 1.234 can be read both ways, so the rest of the table has to decide."""
        marked = (text for text in self.texts if "," in text or "." in text)
        doubtful = next((text for text in marked if cells.is_number(text)), None)
        if doubtful is None:
            return "."
        shown, sep = self.origin.decimals_shown, self.origin.sep
        # A mark that the separator makes unlikely as a thousands mark is not overruled by other columns.
        unlikely = "," in doubtful if sep == ";" else "." in doubtful and sep in (",", None)
        if len(shown) == 1 and ((mark := next(iter(shown))) in doubtful or not unlikely):
            return mark
        if not shown and "," not in doubtful and sep != ";":
            return "."
        if not np.isfinite(cells.to_numbers(self.texts, ".")).mean() >= 0.5:
            return "."  # Words, for the most part: the mark does not matter.
        raise InputError(
            f"{quote(doubtful)} in {self._cell(self.texts.index(doubtful))} is ambiguous: its mark may be "
            "for decimals or for thousands. Give the decimal mark with --decimal . or --decimal ,"
        )

    @cached_property
    def is_text(self) -> bool:
        """Whether these are words, rather than numbers with perhaps a stray word among them."""
        if self.declared:
            return True
        numeric = ~np.isnan(self._values)
        used = self.codes[self.codes >= 0]
        if numeric.tolist() in ([True, False], [False, True]) and (~numeric[used]).sum() > 1:
            return True  # Two groups, such as 0 and 1+.
        return 2 * numeric[used].sum() < len(used) and numeric.sum() <= max(2, (~numeric).sum())

    @property
    def all_numbers(self) -> bool:
        return bool(np.isfinite(self._values).all())

    def numbers(self) -> Array:
        if np.isnan(self._values).any():
            raise self._stray(np.isnan(self._values))
        percent = np.array([text.endswith("%") for text in self.texts], dtype=bool)
        if percent.any() and (bare := ~percent & (self._values != 0)).any():
            raise InputError(
                f"{quote(self.texts[bare.argmax()])} in {self._cell(int(bare.argmax()))} has no % sign, "
                f"but {quote(self.texts[percent.argmax()])} has. Write the whole column one way."
            )
        if np.isinf(self._values).any():
            raise _infinite(self, int(np.argmax(self.codes == np.isinf(self._values).argmax())))
        return self._numbers

    @cached_property
    def _numbers(self) -> Array:
        return np.append(self._values, np.nan)[self.codes]

    def labels(self, rows: Rows) -> Labels:
        plain = all(cells.is_number(text) and text[-1].isdigit() for text in self.texts)
        if plain and not self.declared and self.all_numbers:
            return Labels.of_numbers(self.numbers()[rows])
        codes, used = pd.factorize(self.codes[rows], sort=True)
        return Labels(codes, [self.texts[code] for code in used])

    def checked(self) -> "TextColumn":
        """Itself, unless a cell holds a spreadsheet's error, which must not become a level."""
        errors = [
            cells.is_spreadsheet_error(text) and text.lower() not in cells.MISSING for text in self.texts
        ]
        if not any(errors) or not (found := np.append(errors, False)[self.codes]).any():
            return self
        code = self.codes[found.argmax()]
        raise InputError(
            f"{quote(self.texts[code])} in {self._cell(code)} is a spreadsheet's error, not a value. "
            "Correct such cells, or empty them to drop their rows."
        )

    def _cell(self, code: int) -> str:
        return f"{self.origin.place(int(np.argmax(self.codes == code)))}, column {quote(self.name)},"

    def _stray(self, words: Array) -> InputError:
        stray = np.append(words, False)[self.codes]
        code = self.codes[stray.argmax()]
        text = self.texts[code]
        others = f" (the first of {stray.sum():,} such cells)" if stray.sum() > 1 else ""
        remedy = f"Correct or empty the cell, or write C({in_formula(self.name)}) if these are categories."
        if cells.is_number(text):
            remedy = "Its decimal mark is not the column's. Correct the cell, or set the mark with --decimal."
        elif fold(text) == fold(self.name):
            remedy = "It repeats the header: delete that line."
        elif stray.argmax() == 0 and self.origin.header_line:
            remedy += (
                " If the header is further down, give the number of lines above it with --skip; if it has "
                "several rows, give their number with --header-rows."
            )
        elif stray.argmax() == 0 and self.origin.lines is not None:
            remedy += " If that line is a header, which --names should replace, give --header-rows 1."
        return InputError(f"{quote(text)} in {self._cell(code)} is not a number{others}. {remedy}")


Column = NumberColumn | TextColumn


def read_column(series: pd.Series, name: str, origin: Origin) -> Column:
    """Interpret a frame's column. One of NumPy numbers is not copied."""
    if isinstance(series.dtype, pd.ArrowDtype) and pa.types.is_dictionary(series.dtype.pyarrow_dtype):
        series = pa.array(series).to_pandas()
    dtype = series.dtype
    if (seconds := _seconds(series)) is not None:
        note = Note("duration-in-seconds", f"The column {quote(name)} holds durations, taken in seconds.")
        return NumberColumn(name, origin, seconds, (note,))
    if dtype.kind in "iuf":
        plain = isinstance(dtype, np.dtype)
        values = series.to_numpy() if plain else series.to_numpy(dtype=float, na_value=np.nan)
        return NumberColumn(name, origin, values)
    if isinstance(dtype, pd.CategoricalDtype):
        codes, texts = series.cat.codes.to_numpy(), [cells.as_text(value) for value in dtype.categories]
        return TextColumn(
            name, origin, *_merge(codes, texts, sort=False), True, bool(dtype.ordered)
        ).checked()
    if (numbers := plain_numbers(series, origin.decimal)) is not None:
        return NumberColumn(name, origin, numbers)
    if pd.api.types.is_object_dtype(dtype):
        # As text first: lists cannot be hashed, and True would be merged with 1.
        series = series.map(lambda value: cells.as_text(value, origin.decimal or "."), na_action="ignore")
    codes, distinct = pd.factorize(series)
    texts = [cells.as_text(value) for value in distinct.tolist()]
    return TextColumn(name, origin, *_merge(codes, texts, sort=True)).checked()


def _seconds(series: pd.Series) -> Array | None:
    """The values of a column of durations. A workbook has empty text in its gaps."""
    if series.dtype == object and any(isinstance(cell, timedelta) for cell in series.head(_PROBED)):
        gaps = series.map(lambda cell: isinstance(cell, str) and cell.strip().lower() in cells.MISSING)
        if pd.api.types.infer_dtype(series[~gaps]) == "timedelta":
            series = pd.to_timedelta(series.mask(gaps))
    if series.dtype.kind != "m":
        return None
    return (series / pd.Timedelta(seconds=1)).to_numpy(dtype=float, na_value=np.nan)


def _merge(codes: Array, texts: list[str], sort: bool) -> tuple[Array, list[str]]:
    """Recode so that equal texts share a code, and the spellings of missing have −1."""
    missing = cells.are_missing(texts) if sort else [not text for text in texts]
    kept = list(dict.fromkeys(text for text, gone in zip(texts, missing, strict=True) if not gone))
    index = {text: code for code, text in enumerate(sorted(kept) if sort else kept)}
    return np.array([*(index.get(text, -1) for text in texts), -1])[codes], list(index)


def _infinite(column: Column, row: int) -> InputError:
    return InputError(
        f"The value in {column.origin.place(row)}, column {quote(column.name)}, is infinite. "
        "Correct it, or empty the cell to drop the row."
    )
