"""The binary tables of R, Stata, SPSS, SAS and Arrow, each through its library."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayeslin.core.errors import BayeslinError, InputError, Note
from bayeslin.inputs.spelling import fold, in_formula, listing, quote
from bayeslin.inputs.tables import cells
from bayeslin.inputs.tables.frames import from_arrow, from_frame
from bayeslin.inputs.tables.table import Table

_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}


@dataclass(frozen=True)
class Saved:
    """A file's content, and the options that bear on these formats."""

    data: bytes
    name: str
    decimal: str | None
    encoding: str | None
    sheet: str | int | None


@dataclass(frozen=True)
class Format:
    title: str
    start: bytes
    """A pattern for the file's first bytes."""
    reader: Callable[[Saved], Table]

    def read(self, saved: Saved) -> Table:
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                return self.reader(saved)
        except (BayeslinError, MemoryError):
            raise
        except Exception as error:  # The libraries pass on whatever their parsers raise.
            cause = quote(str(error).partition("\n")[0] or type(error).__name__, 200)
            raise InputError(
                f"Cannot read {saved.name} as {self.title} file: {cause}. If it is damaged, save it again, "
                "or as CSV. If its text is at fault, give --encoding."
            ) from None


def find_format(data: bytes) -> Format | None:
    return next((each for each in _FORMATS if re.match(each.start, data)), None)


def _read_feather(saved: Saved) -> Table:
    from pyarrow import feather

    return from_arrow(feather.read_table(pa.BufferReader(saved.data)), saved.decimal, saved.name)


def _read_stat(function: str, saved: Saved) -> Table:
    import pyreadstat

    frame, about = getattr(pyreadstat, function)(io.BytesIO(saved.data), encoding=saved.encoding)
    return _with_labels(frame, about.variable_value_labels, saved)


def _with_labels(frame: pd.DataFrame, labels: Mapping[str, Mapping[Any, str]], saved: Saved) -> Table:
    """A column is categorical if each value has a label. Ages with 99 for "refused" stay numbers."""
    remarks = {}
    for column, meanings in labels.items():
        values = {value for value in frame[column].dropna().unique() if value != ""}
        labelled = sorted(values & meanings.keys())
        if labelled and len(labelled) == len(values):
            frame[column] = _categories(frame[column], {code: meanings[code] for code in labelled})
        elif labelled:
            examples = listing((f"{cells.as_text(code)} = {meanings[code]}" for code in labelled), 4)
            remarks[column] = Note(
                "partly-labelled",
                f"Only some values of {quote(column)} have labels ({examples}), so its codes are used as "
                f"they stand. Empty any that mean a missing value; C({in_formula(column)}) gives categories.",
            )
    return replace(from_frame(frame, saved.decimal, saved.name), remarks=remarks)


def _categories(codes: pd.Series, meanings: dict[Any, str]) -> pd.Categorical:
    """In the order of the codes, so that of 0 and 1 the event is 1. Codes that share a label stay apart."""
    uses = Counter(meanings.values())
    levels = [
        label if label.strip() and uses[label] == 1 else f"{label} ({cells.as_text(code)})".strip()
        for code, label in meanings.items()
    ]
    positions = pd.Index(list(meanings)).get_indexer(pd.Index(codes))
    return pd.Categorical.from_codes(positions, pd.Index(levels), ordered=True)


@dataclass(frozen=True)
class _RFrame:
    columns: Mapping[str, Any]
    names: list[str]


def _read_r(saved: Saved) -> Table:
    import rdata

    content = rdata.conversion.convert(
        rdata.parser.parse_data(saved.data), _R_CLASSES, default_encoding=saved.encoding
    )
    chosen = _r_frame(content, saved)
    if len(chosen.columns) < len(chosen.names):
        repeated = Counter(chosen.names).most_common(1)[0][0]
        raise InputError(f"The name {quote(repeated)} is repeated in {saved.name}. Give each column its own.")
    columns, labels, faults = {}, {}, {}
    for key, values in chosen.columns.items():
        name = str(key)
        if isinstance(values, pd.Series):
            labels[name] = values.attrs["meanings"]
        columns[name] = _r_vector(values)
        if columns[name] is None:
            faults[name] = (
                f"The column {quote(name)} of {saved.name} is a list or a matrix. Save one value a cell."
            )
    if len(faults) == len(columns):
        raise InputError(f"The data frame in {saved.name} has no plain column. Save one value a cell.")
    return replace(_with_labels(pd.DataFrame(columns), labels, saved), faults=faults)


def _r_frame(content: Any, saved: Saved) -> _RFrame:
    """The data frame that was saved alone, or among other objects."""
    alone = not isinstance(content, dict)
    objects = {"": content} if alone else content
    frames = {str(name): each for name, each in objects.items() if isinstance(each, _RFrame)}
    if not frames:
        raise InputError(f"There is no data frame in {saved.name}. In R, save as.data.frame() of the table.")
    if alone or saved.sheet is None:
        if len(frames) > 1:
            raise InputError(
                f"{saved.name} has several data frames: {listing(frames, 20)}. Choose one with --sheet."
            )
        return next(iter(frames.values()))
    for name in sorted(frames, key=lambda name: name != saved.sheet):
        if fold(name) == fold(str(saved.sheet)):
            return frames[name]
    raise InputError(
        f"There is no data frame {quote(saved.sheet)} in {saved.name}. Give --sheet one of "
        f"{listing(frames, 20)}."
    )


def _r_vector(values: Any) -> pd.Series | None:
    """None if a row has several values. `scale` gives a matrix of one column."""
    if isinstance(values, pd.Categorical | pd.Index):
        return pd.Series(values)
    if not hasattr(values, "shape") or values.size != len(values):
        return None
    return pd.Series(values.ravel() if np.ma.isMaskedArray(values) else np.asarray(values).ravel())


def _r_numbers(values: Any) -> Any:
    return np.ma.filled(np.ma.asarray(values).astype(float), np.nan)


def _r_factor(codes: Any, about: Mapping[str, Any]) -> pd.Categorical:
    """Of two levels, R takes the second as the event, ordered or not."""
    levels = ["NA" if level is None else str(level) for level in about["levels"]]
    positions = np.nan_to_num(_r_numbers(codes)).astype(int) - 1
    ordered = "ordered" in about["class"] or len(levels) == 2
    return pd.Categorical.from_codes(positions, pd.Index(levels), ordered=ordered)


def _r_labelled(codes: Any, about: Mapping[str, Any]) -> Any:
    """A column that haven brought from Stata, SPSS or SAS. No other becomes a Series."""
    labels = about.get("labels")
    if labels is None or not hasattr(labels, "coords"):  # The library keeps the names of numbers only.
        return codes
    codes = _r_numbers(codes)
    low, high = about.get("na_range", (np.inf, np.inf))
    missing = np.isin(codes, about.get("na_values", [])) | ((low <= codes) & (codes <= high))
    series = pd.Series(np.where(missing, np.nan, codes))
    series.attrs["meanings"] = {code: str(label) for label, code in labels.to_series().items()}
    return series


def _r_integer64(values: Any, about: Mapping[str, Any]) -> Any:
    """bit64, which data.table uses for large whole numbers, keeps their bits in doubles."""
    whole = np.asarray(values, float).view(np.int64)
    return np.ma.masked_equal(whole, np.iinfo(np.int64).min)


_R_CLASSES: dict[str | bytes, Callable[[Any, Mapping[str, Any]], Any]] = {
    "data.frame": lambda columns, about: _RFrame(columns or {}, list(about["names"])),
    "factor": _r_factor,
    "Date": lambda days, about: pd.to_datetime(_r_numbers(days), unit="D", errors="coerce"),
    "POSIXct": lambda seconds, about: pd.to_datetime(_r_numbers(seconds), unit="s", errors="coerce"),
    "difftime": lambda spans, about: pd.to_timedelta(_r_numbers(spans) * _SECONDS[about["units"][0]], "s"),
    "haven_labelled": _r_labelled,
    "integer64": _r_integer64,
}
_FORMATS = (
    Format("an R", rb"RD[XAB][23]\r?\n|X\n\0\0\0[\x02\x03]|B\n[\x02\x03]\0\0\0", _read_r),
    Format("an R", rb"A\r?\n[23]\r?\n\d{6}\r?\n(131840|197888)\r?\n", _read_r),
    Format("a Stata", rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01", partial(_read_stat, "read_dta")),
    Format("an SPSS", rb"\$FL[23]", partial(_read_stat, "read_sav")),
    Format("a SAS", rb"\0{12}\xc2\xea\x81\x60", partial(_read_stat, "read_sas7bdat")),
    Format("a SAS transport", rb"HEADER RECORD\*{7}LIB", partial(_read_stat, "read_xport")),
    Format("a Feather", rb"ARROW1\0\0|FEA1\0", _read_feather),
)
