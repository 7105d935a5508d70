"""Columns keep their meaning in Parquet, whether it is read whole or by partitions."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.grading.criticism import MODEL_WARNINGS
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

K = np.tile([10, 2, 1], 4)
Y = np.select([K == 1, K == 2], [1.0, 5.0], 3.0) + np.repeat([0.5, -0.5], 6)
LEVELS = {"Intercept": 1, "k[T.2]": 4, "k[T.10]": 2}
SLOPE = dict(zip(["k", "Intercept"], np.polyfit(K, Y, 1), strict=True))


def assert_fits(path, expected, warnings=(), formula="y ~ k", **options):
    for placement in ({}, {"jobs": 1}):
        found = bayeslin.fit(formula, path, method="exact", prior="flat", noise_sd=1, **options, **placement)
        assert found.summary()["mean"].to_dict() == pytest.approx(expected)
        codes = [note["code"] for note in found.to_dict()["warnings"]]
        # These rows are made to test the reading, and need not suit the model.
        assert [code for code in codes if code not in MODEL_WARNINGS] == list(warnings)


def write(folder, *columns):
    for number, (k, y) in enumerate(zip(columns, np.split(Y, len(columns)), strict=True)):
        pq.write_table(pa.table({"y": y, "k": k}), folder / f"{number}.parquet")
    return folder


@pytest.mark.parametrize("keyed", [False, True])
def test_categories_that_are_numbers_stay_categories(tmp_path, keyed):
    frame = pd.DataFrame({"y": Y, "k": pd.Categorical(K)})
    frame.to_parquet(tmp_path / "data", partition_cols=["k"] if keyed else None)
    assert_fits(tmp_path / "data", LEVELS)


def test_an_arrow_dictionary_of_numbers_is_categories(tmp_path):
    coded = pa.array(K).dictionary_encode()
    assert_fits(write(tmp_path, coded), LEVELS)
    table = pa.table({"y": Y, "k": coded})
    for source in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert build_design("y ~ k", read_table(source)).names == ("Intercept", "k[T.2]", "k[T.1]")


def test_a_key_is_what_its_writer_says(tmp_path):
    pd.DataFrame({"y": Y, "k": K}).to_parquet(tmp_path / "numbers", partition_cols=["k"])
    assert_fits(tmp_path / "numbers", SLOPE)
    pq.write_to_dataset(pa.table({"y": Y, "k": K}), tmp_path / "unsaid", ["k"])
    assert_fits(tmp_path / "unsaid", SLOPE, ["numeric-key"])
    pq.write_to_dataset(pa.table({"y": Y, "k": [f"{k:02}" for k in K]}), tmp_path / "padded", ["k"])
    assert_fits(tmp_path / "padded", {"Intercept": 1, "k[T.02]": 4, "k[T.10]": 2})


def test_keys_are_unescaped_and_may_be_missing(tmp_path):
    pq.write_to_dataset(pa.table({"y": [1, 2, 3], "k": ["a/b c", None, "é"]}), tmp_path, ["k"])
    column = read_table(tmp_path).column("k")
    assert (column.texts, column.gaps.sum()) == (["a/b c", "é"], 1)


def test_a_key_may_be_a_column_too_and_outer_folders_give_none(tmp_path):
    folder = tmp_path / "run=7" / "data"
    for k in (1, 2, 10):
        (folder / f"k={k}").mkdir(parents=True)
        part = pd.DataFrame({"y": Y[k == K], "k": pd.Categorical([str(k)] * 4, ["1", "2", "10"])})
        part.to_parquet(folder / f"k={k}" / "part.parquet")
    assert_fits(folder, LEVELS, formula="y ~ .")
    assert read_table(folder / "k=1" / "part.parquet").columns == ("y", "k")


@pytest.mark.parametrize(
    "types",
    [
        (pa.int8(), pa.uint64()),
        (pa.int64(), pa.float32()),
        (pa.decimal128(22, 2), pa.float64()),
        (pa.decimal128(22, 2), pa.decimal128(30, 5)),
        (pa.string(), pa.int32()),
    ],
    ids=str,
)
def test_numbers_may_have_another_type_in_each_file(tmp_path, types):
    assert_fits(write(tmp_path, *(pa.array(K[:6]).cast(kind) for kind in types)), SLOPE)


@pytest.mark.parametrize(
    "other", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string(), ordered=True)], ids=str
)
def test_categories_may_have_another_type_in_each_file(tmp_path, other):
    words = pa.array(["a", "b", "c"] * 2)
    write(tmp_path, words.dictionary_encode(), words.cast(other))
    assert_fits(tmp_path, {"Intercept": 3, "k[T.b]": 2, "k[T.c]": -2})


def test_a_file_of_gaps_has_no_say_in_the_type(tmp_path):
    write(tmp_path, pa.nulls(6, pa.float64()), pa.array(["a", "b", "c"] * 2))
    assert_fits(tmp_path, {"Intercept": 2.5, "k[T.b]": 2, "k[T.c]": -2}, ["rows-dropped"])


def test_types_that_conflict_matter_only_in_a_column_that_is_used(tmp_path):
    write(tmp_path, pa.array(K[:6]), pa.array(K[:6]).cast(pa.timestamp("ms")))
    assert_fits(tmp_path, {"Intercept": 3}, formula="y ~ 1")
    for placement in ({}, {"jobs": 1}):
        with pytest.raises(InputError, match="'k' .* int64 in 0.parquet, but timestamp.* in 1.parquet"):
            bayeslin.fit("y ~ k", tmp_path, method="exact", **placement)


def test_decimals_are_numbers_whatever_the_decimal_mark(tmp_path):
    values = [Decimal(int(k)) + Decimal("0.001") for k in K]
    expected = SLOPE | {"Intercept": SLOPE["Intercept"] - SLOPE["k"] / 1000}
    assert_fits(write(tmp_path, pa.array(values)), expected, decimal=",")
    for series in (pd.Series(values), pd.Series(values, dtype=pd.ArrowDtype(pa.decimal128(6, 3)))):
        assert read_table({"k": series}, decimal=",").column("k").numbers()[:2].tolist() == [10.001, 2.001]


def test_durations_are_seconds(tmp_path):
    write(tmp_path, pa.array(K[:6], pa.duration("s")), pa.array(1000 * K[:6], pa.duration("ms")))
    assert_fits(tmp_path, SLOPE, ["duration-in-seconds"])
    spans = pd.Series(pd.to_timedelta([1.5, None], unit="min"))
    for series in (spans, spans.astype(object), spans.astype(pd.ArrowDtype(pa.duration("ms")))):
        np.testing.assert_array_equal(read_table({"k": series}).column("k").numbers(), [90, np.nan])
