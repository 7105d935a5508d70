import json

import numpy as np
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.design.encoder_format import read_encoder, write_encoder
from bayeslin.inputs.tables.reader import read_table

DATA = read_table({"x": [1, 2, 3, 6], "g": ["07", "b", "b", "c"], "t": [1, 2, 4, 8], "y": [1, 2, 4, 3]})

# Written by the first release. Every later one must read it, and give the same numbers.
SAVED = {
    "formula": "y ~ center(x) + g",
    "columns": ["Intercept", "center(x)", "g[T.b]", "g[T.c]"],
    "factors": [{"expression": "center(x)"}, {"column": "g", "levels": ["07", "b", "c"]}],
    "blocks": [[], [{"factor": 0, "reduced": False}], [{"factor": 1, "reduced": True}]],
    "transforms": {"center(x)": {"mean": 3.0}},
    "offset": {"expression": "log2(t)"},
    "scaling": None,
}


def test_the_saved_layout():
    encoder = build_design(SAVED["formula"], DATA, offset="log2(t)").encoder
    assert write_encoder(encoder) == SAVED
    assert encoder.inputs == ("x", "g", "t")
    assert not build_design("y ~ log(x) + g", DATA).encoder.transforms


def test_new_rows_keep_their_places():
    new = read_table({"G": ["C", "b", None, "07"], "x": [10, None, 1, 0], "t": [2, 2, 2, 8]})
    matrix, offset, usable = read_encoder(SAVED).encode(new)
    assert (matrix.tolist(), offset.tolist()) == ([[1, 7, 0, 1], [1, -3, 0, 0]], [1, 3])
    assert usable.tolist() == [True, False, False, True]
    assert read_encoder(SAVED).encode(read_table({"g": ["b"], "x": ["NA"], "t": [1]})).matrix.shape == (
        0,
        4,
    )


def test_a_level_that_looks_like_a_number_is_still_a_level():
    assert read_encoder(SAVED).encode(read_table({"g": [7], "x": [3], "t": [1]})).matrix.tolist() == [
        [1, 0, 0, 0]
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"g": ["b", "zebra"]}, "'zebra' at row 2"),
        ({"x": ["a", "b"]}, "'a' in row 1.*not a number"),
        ({"t": [1, 0]}, "infinite"),
    ],
)
def test_bad_new_rows(change, message):
    with pytest.raises(InputError, match=message):
        read_encoder(SAVED).encode(read_table({"g": ["b", "c"], "x": [1, 2], "t": [1, 1]} | change))


@pytest.mark.parametrize(
    "right",
    [
        "1",
        "x*g",
        "scale(log(x))",
        "poly(center(x), 2)",
        "poly(x, 2, raw=True)",
        "gaussian(x, 3):g",
        "sigmoid(x)",
        "bs(x, 4)",
        "cr(x, 3)",
        "cc(x, 3, constraints='center')",
        "kernel(x, scale(t), whiten=True)",
        "C(t, contr.sum)",
        "I(g == 'b')",
    ],
)
def test_a_loaded_encoder_gives_the_same_numbers_for_any_subset(right):
    design = build_design(f"y ~ {right}", DATA, standardize=":" not in right and "*" not in right)
    loaded = read_encoder(json.loads(json.dumps(write_encoder(design.encoder), allow_nan=False)))
    assert np.array_equal(loaded.encode(DATA).matrix, design.matrix)
    np.testing.assert_allclose(
        loaded.encode(read_table(DATA.frame[3:])).matrix, design.matrix[3:], atol=1e-13
    )


@pytest.mark.parametrize(
    "change",
    [
        {"formula": "y ~ I(x * __import__('math').pi)"},
        {"offset": {"expression": "__import__('math').pi * t"}},
        {"factors": [{"expression": "x.sum()"}, SAVED["factors"][1]]},
        {"factors": [SAVED["factors"][0], {"column": "g", "levels": ["07", "b", {"a": 1}]}]},
        {"transforms": {}},
        {"transforms": {"center(x)": {"mean": "3"}}},
        {"transforms": {"center(x)": {"mean": float("nan")}}},
        {"blocks": [[]]},
        {"scaling": {"mean": [0] * 4, "sd": [1, 0, 1, 1]}},
    ],
)
def test_damage_is_refused(change):
    with pytest.raises(InputError, match="damaged"):
        read_encoder(SAVED | change)


LOGIC = read_table({"y": [1, 2, 4, 3], "g": [0, 1, 0, 1], "h": [0, 1, 1, 0], "flag": [0, 1, 0, 1]})


@pytest.mark.parametrize("inside", ["g == h & flag", "flag | g != h", "(g) == (h) & (flag)"])
def test_logic_beside_a_comparison_needs_brackets(inside):
    with pytest.raises(InputError, match="comparison in brackets"):
        build_design(f"y ~ I({inside})", LOGIC)
    with pytest.raises(InputError, match="comparison in brackets"):
        build_design("y ~ g", LOGIC, weights=f"I({inside})")


@pytest.mark.parametrize(
    ("inside", "expected"),
    [("(g == h) & flag", [0, 1, 0, 0]), ("g == (h & flag)", [1, 1, 1, 0]), ("(h & flag) == g", [1, 1, 1, 0])],
)
def test_brackets_settle_logic_and_a_saved_formula_needs_none(inside, expected):
    saved = write_encoder(build_design(f"y ~ 0 + I({inside})", LOGIC).encoder)
    saved["formula"] = "y ~ 0 + I(g == h & flag)"
    assert read_encoder(saved).encode(LOGIC).matrix[:, 0].tolist() == expected
