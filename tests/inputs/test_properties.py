"""Seeded properties: any input gives a finite design or an InputError, with no Python warning."""

import copy
import csv
import io
import os
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.design.encoder_format import read_encoder, write_encoder
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.tables.reader import read_matrix, read_table

pytestmark = pytest.mark.filterwarnings("error")
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=int(os.environ.get("EXAMPLES", "250"))
)
TABLE = read_table(
    {"x": [1, 2, 3, 5, 8, 0], "a b": [2, 1, None, 1, 2, 1e200], "g": list("pqrpqr"), "y": [1, 2, 4, 3, 9, 7]}
)


def joined(pieces, size):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


def check_or_refuse(formula, table, **options):
    try:
        design = build_design(formula, table, **options)
    except InputError:
        return
    assert np.isfinite(design.matrix).all()
    assert np.isfinite(design.response).all()
    loaded = read_encoder(write_encoder(design.encoder))
    matrix = loaded.rescale(loaded.unscaled(Scope(table, design.rows, loaded.transforms)))
    assert np.array_equal(matrix, design.matrix)
    again = loaded.groupings(table, np.isin(np.arange(len(table)), design.rows))
    for group, same in zip(design.groups, again, strict=True):
        assert np.isfinite(group.values).all()
        assert set(group.index) == set(range(len(group.levels)))
        assert sorted(sum(group.sets, ())) == list(range(len(group.columns)))
        assert (same.effect_names, same.sets) == (group.effect_names, group.sets)
        assert np.array_equal(same.index, group.index)
        assert np.array_equal(same.values, group.values)


CELLS = [
    "",
    " ",
    "x",
    "y",
    "1",
    "2",
    "0",
    "-2.5",
    "1,5",
    "1.234",
    "NA",
    "-",
    "inf",
    "1e999",
    "a",
    "Total",
    "true",
    "5%",
    "#",
    "é",
    "2024-01-01",
]
TEXT = joined([*CELLS, *',,,;;\t|"\n\n\n\r\0', "x,y\n", "1,2\n", "sep=", "---"], 30)
GRID = st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=2), max_size=6)


@seeded
@given(
    TEXT.map(str.encode)
    | st.binary(max_size=40)
    | GRID.map(lambda rows: "\n".join(map(";".join, ["xy", *rows])).encode()),
    st.sampled_from([{}, {}, {"sep": ","}, {"decimal": ","}, {"skip": 1}, {"encoding": "utf-16"}]),
)
def test_any_file_is_read_or_refused(tmp_path_factory, content, options):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    with suppress(InputError):
        assert np.isfinite(read_matrix(path)).all()
    try:
        table = read_table(path, **options)
    except InputError:
        return
    assert len(table.origin.lines) == len(table)
    check_or_refuse("y ~ .", table)


VALUES = st.sampled_from(
    [
        *CELLS,
        None,
        np.nan,
        np.inf,
        pd.NA,
        pd.NaT,
        True,
        False,
        1,
        2.5,
        10**400,
        b"\xff",
        (1,),
        1j,
        pd.Timestamp(0),
    ]
)


@seeded
@given(
    st.lists(st.tuples(VALUES, VALUES), max_size=5),
    st.sampled_from([None, "numeric", "count", "binary", "classes"]),
    st.booleans(),
)
def test_any_frame_is_read_or_refused(rows, kind, standardize):
    frame = pd.DataFrame(rows, columns=["x", "y"], dtype=object)
    check_or_refuse("y ~ .", read_table(frame), kind=kind, standardize=standardize)


@seeded
@given(
    st.lists(st.tuples(*[st.integers(-(10**9), 10**9).map(lambda n: n / 100)] * 2), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from([".", ".,", ". ", ",", ",.", ",'"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([[], [["Größen 2024"]], [["A title", "", ""], []]]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_saving_gives_the_same_numbers(rows, sep, marks, encoding, end, title, quoting):
    style = str.maketrans({".": marks[0], ",": marks[1:]})
    text = io.StringIO()
    body = [[f"{value:,.2f}".translate(style) for value in row] + ["a, b; c"] for row in rows]
    csv.writer(text, delimiter=sep, lineterminator=end, quoting=quoting).writerows(
        [*title, ["x", "y", "note"], *body]
    )
    design = build_design(
        "y ~ 0 + x", read_table(io.BytesIO(text.getvalue().encode(encoding))), kind="numeric"
    )
    assert list(zip(design.matrix[:, 0], design.response, strict=True)) == rows


WORDS = [
    "x",
    "g",
    "y",
    "`a b`",
    ".",
    "0",
    "1",
    "2",
    "'p'",
    "True",
    "None",
    "[1, 2]",
    "df=",
    "np.pi",
    "TRUE",
    "1:3",
    "c(",
    "splines::",
    "%in%",
    "**",
    "==",
    " ",
    *"+-*/:^~|(()),{}`'\\",
]
CALLS = [
    "I(",
    "C(",
    "log(",
    "scale(",
    "poly(",
    "bs(",
    "cr(",
    "cc(",
    "gaussian(",
    "sigmoid(",
    "kernel(",
    "maximum(",
    "factor(",
    "as.factor(",
    "relevel(",
    "ns(",
    "offset(",
    "cbind(",
    "contr.sum",
]
OPTIONS = [
    "",
    "df=",
    "degree=",
    "knots=",
    "centers=",
    "width=",
    "gamma=",
    "levels=",
    "lower_bound=",
    "whiten=",
    "kind=",
    "scale=",
    "ddof=",
    "labels=",
    "ref=",
    "intercept=",
    "Boundary.knots=",
]
LITERALS = [
    "0",
    "1",
    "3",
    "-1",
    "2.5",
    "1e-300",
    "1e299",
    "True",
    "None",
    "'p'",
    "[]",
    "[1, 2]",
    "[2, 2]",
    "['p', None]",
    "x",
    "Sum",
    "TRUE",
    "F",
    "NULL",
    "c()",
    "c(1, 5)",
    "c('r', 'q', 'p')",
    "8:0",
]
CALL = st.builds(
    lambda call, column, options: f"{call}{', '.join([column, *map(''.join, options)])})",
    st.sampled_from(CALLS[:-1]),
    st.sampled_from(
        ["x", "x", "g", "`a b`", "x > 2", "scale(x)", "x * 0", "1", "-x^2", "factor(g)", "x == TRUE", "x / 8"]
    ),
    st.lists(st.tuples(st.sampled_from(OPTIONS), st.sampled_from(LITERALS)), max_size=2),
)
TERMS = st.recursive(
    CALL | st.sampled_from(WORDS[:8]),
    lambda part: st.builds("({}{}{})".format, part, st.sampled_from("+-*/:^"), part),
    max_leaves=4,
)


@seeded
@given(st.sampled_from(["y ~ ", "y ~ ", ""]), joined(WORDS + CALLS, 9) | st.text(max_size=12))
def test_any_text_as_a_formula_is_built_or_refused(start, rest):
    check_or_refuse(start + rest, TABLE)


@seeded
@given(
    st.just("y") | CALL,
    CALL | TERMS,
    st.sampled_from(["offset", "weights", "trials"]),
    st.none() | CALL | st.sampled_from([8, "8", 0.5, "-1"]),
    st.booleans(),
)
def test_any_well_formed_formula_is_built_or_refused(left, right, option, expression, standardize):
    check_or_refuse("y ~ " + right, TABLE, standardize=standardize, full_rank=not standardize)
    check_or_refuse(left + " ~ x", TABLE, **{option: expression})


FACTORS = st.recursive(
    st.sampled_from(["g", "g", "x", "`a b`", "factor(x)", "I(x > 2)"]) | CALL,
    lambda part: st.builds("{}{}{}".format, part, st.sampled_from("::/"), part),
    max_leaves=3,
)
BARS = st.builds(
    "({}{}{}{})".format,
    st.sampled_from(["", "1 + ", "0 + "]),
    st.sampled_from(["1", "1", "x", "x", "scale(x)", "I(x > 2)"]) | TERMS,
    st.sampled_from(["|", "||"]),
    FACTORS,
)


@seeded
@given(st.sampled_from(["", "x + ", ". + ", "0 + "]), st.lists(BARS, min_size=1, max_size=2), st.booleans())
def test_any_group_terms_are_built_or_refused(fixed, bars, standardize):
    check_or_refuse(f"y ~ {fixed}{' + '.join(bars)}", TABLE, standardize=standardize)


@seeded
@given(joined(["(1|g)", "(x", "|g)", "(", ")", "|", "||", " g ", " x ", *"01+-:/*.^"], 7))
def test_any_bars_and_brackets_are_built_or_refused(text):
    check_or_refuse(f"y ~ {text}", TABLE)


POWERS = st.recursive(
    st.sampled_from(["x", "2", "0.5"]),
    lambda part: (
        st.builds(str.format, st.sampled_from(["-{}", "({})"]), part)
        | st.builds("{}{}{}".format, part, st.sampled_from("+-*/^^"), part)
    ),
    max_leaves=5,
)


@seeded
@given(POWERS)
def test_a_caret_binds_as_a_power_does(text):
    found = []
    for spelling in (text, text.replace("^", "**")):
        with suppress(InputError):
            found.append(build_design(f"y ~ I({spelling})", TABLE).matrix.tolist())
    assert found[:1] == found[1:]


SAVED = write_encoder(
    build_design(
        "y ~ poly(x, 2) + g:scale(x) + bs(x, 4) + cr(x, 3) + sigmoid(x, 2) + kernel(x, df=2, whiten=True)"
        " + ns(x, 3) + factor(g, labels='L'):I(x > 2):I(x < 2) + (scale(x) || g) + (1 | g:I(x > 2))",
        TABLE,
        offset="x",
        full_rank=True,
    ).encoder
)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)) if isinstance(data, list) else ():
        yield (key,)
        yield from ((key, *rest) for rest in places(data[key]))


@seeded
@given(
    st.sampled_from(list(places(SAVED))),
    st.sampled_from([None, True, -1, 0, 10**30, 1e308, "", "x", "open('f')", [], [1], [[1]], {}]),
)
def test_any_damage_to_a_saved_encoder_is_harmless_or_refused(place, value):
    data = part = copy.deepcopy(SAVED)
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    with suppress(InputError):
        encoder = read_encoder(data)
        matrix, _, usable = encoder.encode(TABLE, encoder.group_inputs)
        assert all(np.isfinite(group.values).all() for group in encoder.groupings(TABLE, usable))
        assert matrix.shape == (6, len(SAVED["columns"]))
        assert np.isfinite(matrix).all()
