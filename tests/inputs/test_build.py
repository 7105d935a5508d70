import tracemalloc

import numpy as np
import pandas as pd
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.design.response import read_response
from bayeslin.inputs.formula.evaluation import Scope
from bayeslin.inputs.formula.expressions import Expression
from bayeslin.inputs.tables.reader import read_table


def design_of(formula, columns, **options):
    return build_design(formula, read_table(columns), **options)


@pytest.mark.parametrize(
    ("values", "options", "classes", "coded"),
    [
        ([0.0, 1.0, 1.0], {}, ("0", "1"), [0, 1, 1]),
        (["10", "2", "2.0"], {}, ("2", "10"), [1, 0, 0]),
        ([-1, 1, -1], {"event": "-1.0"}, ("1", "-1"), [1, 0, 1]),
        ([True, False, True], {}, ("False", "True"), [1, 0, 1]),
        (["TRUE", "false", "true", "true"], {"event": False}, ("true", "false"), [0, 1, 0, 0]),
        (["Yes", "no ", "YES", "Yes", "NO", "no"], {}, ("no", "Yes"), [1, 0, 1, 1, 0, 0]),
        (["true", "unproven", "true"], {}, ("unproven", "true"), [1, 0, 1]),
        (["alive", "Dead", "alive"], {}, ("alive", "Dead"), [0, 1, 0]),
        (["alive", "Dead", "alive"], {"event": "ALIVE"}, ("Dead", "alive"), [1, 0, 1]),
        (["0", "1+", "0", "1+", "0"], {}, ("0", "1+"), [0, 1, 0, 1, 0]),
        (pd.Categorical(["low", "high"], ["low", "high"], ordered=True), {}, ("low", "high"), [0, 1]),
        (pd.Categorical(["yes", "no"], ["yes", "no", "unused"]), {}, ("no", "yes"), [1, 0]),
        ([0, 0], {"kind": "binary"}, ("0", "1"), [0, 0]),
    ],
)
def test_binary_codings(values, options, classes, coded):
    design = design_of("y ~ 1", {"y": values}, **options)
    assert (design.kind, design.classes, design.response.tolist()) == ("binary", classes, coded)


@pytest.mark.parametrize(
    ("formula", "values", "kind", "expected"),
    [
        ("y", [1, 2, 10], None, ("numeric", None, [1, 2, 10])),
        ("y", [1, 2, 1], "numeric", ("numeric", None, [1, 2, 1])),
        ("y", [0, 2, 10], "count", ("count", None, [0, 2, 10])),
        ("y", [10, 2, 1], "classes", ("classes", ("1", "2", "10"), [2, 1, 0])),
        ("y", ["b", "a"], "classes", ("classes", ("a", "b"), [1, 0])),
        ("y", ["c", "B", "a", "c", "C"], None, ("classes", ("a", "B", "c"), [2, 1, 0, 2, 2])),
        ("C(y)", [10, 2, 1], None, ("classes", ("1", "2", "10"), [2, 1, 0])),
        ("log2(y)", [1, 2, 8], None, ("numeric", None, [0, 1, 3])),
        ("I(y > 1)", [1, 2, 8], None, ("binary", ("False", "True"), [0, 1, 1])),
    ],
)
def test_kinds_of_response(formula, values, kind, expected):
    design = design_of(f"{formula} ~ 1", {"y": values}, kind=kind)
    assert (design.kind, design.classes, design.response.tolist()) == expected


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2, 3, 1], {"kind": "binary"}, "has 3"),
        (["1", "2", "x", "4"], {}, "'x' in row 3"),
        (["0", "1", "l", "1"], {"kind": "binary"}, "'l' in row 3"),
        (list("abab"), {"kind": "numeric"}, "holds text"),
        (list("abab"), {"event": "c"}, "one of 'a', 'b'"),
        ([1, 2, 3, 4], {"kind": "numeric", "event": 1}, "--event"),
        ([1, 2.5, 3, 4], {"kind": "count"}, "2.5 at row 2"),
        (["yes", "no", "yse", "no"], {}, "'yse' at row 3.*softmax"),
        (["1 kg", "2 kg", "2 kg", "7 kg"], {}, "unit"),
        ([3, 3, 3, 3], {}, "only one value"),
        ([1, 2, 5, 0], {"trials": "n"}, "more than its 4 trials"),
        ([0.5, 2, 1, 0], {"trials": "n"}, "whole numbers"),
        ([1, 2, 3, 0], {"trials": "n", "kind": "count"}, "--trials"),
        ([1, 2, 3, 0], {"weights": "w"}, "negative, -1, at row 2"),
        ([1, 2, 3, 0], {"offset": "log(w)"}, "row 2 of the data, where w is -1"),
    ],
)
def test_bad_responses_and_options(values, options, message):
    with pytest.raises(InputError, match=message):
        design_of("y ~ 1", {"y": values, "n": [4] * 4, "w": [1, -1, 1, 1]}, **options)


def test_rows_are_dropped_together_and_reported():
    nan = np.nan
    columns = {
        "y": [1, nan, 2, 0, 1, 0, 3],
        "x": [1, 2, nan, 4, 5, 6, 8],
        "n": [2, 2, 2, 0, 2, 2, 3],
        "w": [1, 1, 1, 1, 0, 2.5, 1],
        "t": [1, 1, 1, 1, 1, 2, 4],
    }
    design = design_of("y ~ .", columns, trials="N", weights="w", offset="log2(t)")
    assert (design.names, design.rows.tolist(), design.rows_dropped) == (("Intercept", "x"), [0, 5, 6], 4)
    assert design.inputs.to_dict("list") == {"x": [1, 6, 8]}
    assert [design.response.tolist(), design.counts.tolist(), design.offset.tolist()] == [
        [1, 0, 3],
        [2, 5, 3],
        [0, 1, 2],
    ]
    note, fractional = design.notes
    assert (note.code, fractional.code) == ("rows-dropped", "fractional-weights")
    assert all(
        part in note.message
        for part in ["4 of 7", "1 in 'y'", "1 in 'x'", "'n' equal to 0", "'w' equal to 0"]
    )


def test_dropped_rows_teach_nothing():
    design = design_of("y ~ center(x) + g", {"y": [1, 2, 4, None], "x": [1, 2, 3, 99], "g": list("abac")})
    assert design.matrix.tolist() == [[1, -1, 0], [1, 0, 1], [1, 1, 0]]
    with pytest.raises(InputError, match="2 in 'x'"):
        design_of("y ~ x", {"y": [1, 2], "x": [None, None]})


@pytest.mark.parametrize(
    "right",
    ["x + g", "scale(x)", "poly(x, 3)", "bs(x, 6)", "cr(x, 4, constraints='center')", "kernel(x, df=4)"],
)
@pytest.mark.parametrize("standardize", [False, True])
def test_weighted_rows_equal_repeated_rows(right, standardize):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"x": random.normal(size=20), "y": range(20), "g": list("ab") * 10, "w": random.integers(1, 5, 20)}
    )
    weighted = design_of(f"y ~ {right}", frame, weights="w", standardize=standardize)
    repeated = design_of(f"y ~ {right}", frame.loc[frame.index.repeat(frame.w)], standardize=standardize)
    np.testing.assert_allclose(weighted.matrix.repeat(frame.w, axis=0), repeated.matrix, atol=1e-12)
    if standardize:
        assert (repeated.matrix[:, 0] == 1).all()
        np.testing.assert_allclose(repeated.matrix[:, 1:].mean(axis=0), 0, atol=1e-12)
        np.testing.assert_allclose(repeated.matrix[:, 1:].std(axis=0, ddof=1), 1)


def test_standardising_leaves_the_users_frame_and_the_inputs_raw():
    frame = pd.DataFrame({"x": [1.0, 2, 3], "c": 1.0, "y": [1, 2, 4]})
    design = design_of("y ~ x", frame, standardize=True)
    assert design.matrix[:, 1].tolist() == [-1, 0, 1]
    assert frame.x.tolist() == design.inputs.x.tolist() == [1, 2, 3]
    with pytest.raises(InputError, match="'c' is constant"):
        design_of("y ~ x + c", frame, standardize=True)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("who", [f"P{n}" for n in range(30)]),
        ("id", range(30)),
        ("patientId", np.repeat(range(100, 115), 2)),
        ("index", range(1, 31)),
        ("day", pd.date_range("2024-01-01", periods=3).repeat(10)),
        ("day", ["31/01/2024", "01/02/2024"] * 15),
        ("mass", [f"{n % 14}.5 kg" for n in range(30)]),
    ],
)
def test_the_dot_does_not_sweep_in_identifiers_or_dates(name, values):
    columns = {name: values, "x": np.arange(30) ** 2, "y": np.arange(30)}
    with pytest.raises(InputError, match=rf"'{name}'.* \. - {name} "):
        design_of("y ~ .", columns)
    assert design_of(f"y ~ . - {name}", columns).names == ("Intercept", "x")
    assert len(design_of(f"y ~ 0 + C({name})", columns).names) == len(set(values))


def test_ordinary_columns_are_not_taken_for_identifiers():
    columns = {
        "acid": range(30),
        "year": range(1990, 2020),
        "index": np.arange(30) / 7,
        "dose": ["5mg", "10mg"] * 15,
    }
    assert len(design_of("y ~ .", columns | {"y": range(30)}).names) == 5
    assert design_of("y ~ . + id", {"id": range(9), "y": range(9)}).names == ("Intercept", "id")


@pytest.mark.parametrize(
    ("columns", "code"),
    [
        ({"g": ["Male", "male", "Female", "Male"]}, "similar-levels"),
        ({"g": list("aaaa")}, "one-level"),
        ({"y": ["cat", "dog", "cat", "dgo"]}, "rare-class"),
    ],
)
def test_warnings(columns, code):
    assert {note.code for note in design_of("y ~ .", {"y": [1, 2, 3, 4]} | columns).notes} == {code}


def test_a_scale_that_overflows_is_refused_not_turned_into_zeros():
    with pytest.raises(InputError, match="Rescale"):
        design_of("y ~ scale(x)", {"x": [1, 2, 1e200], "y": [1, 2, 3]})


def test_names_cannot_clash():
    columns = {"Intercept": [1, 2, 4], "y": [1, 2, 3], "g": list("aba"), "g[T.b]": [1, 2, 3]}
    with pytest.raises(InputError, match="- Intercept"):
        design_of("y ~ .", columns)
    with pytest.raises(InputError, match="Two design columns"):
        design_of("y ~ . - Intercept", columns)


@pytest.mark.parametrize(("dtype", "gap"), [(float, False), (float, True), ("float32", False)])
def test_a_numeric_frame_is_copied_once(dtype, gap):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40_000, 51)).astype(dtype)).add_prefix("x")
    frame.iloc[0, 3] = np.nan if gap else 0
    tracemalloc.start()
    design = design_of("x0 ~ .", frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.3 * design.matrix.nbytes
    assert np.array_equal(design.matrix[:, 1:], frame.to_numpy()[gap:, 1:])


def test_a_batch_takes_the_classes_of_the_whole():
    def code(values):
        scope = Scope(read_table({"y": values}), np.arange(len(values)), {})
        return read_response(Expression.of_column("y"), scope, "binary", None, None, ("b", "a")).values

    assert code(["a", "a"]).tolist() == [1, 1]
    with pytest.raises(InputError, match="'c' at row 3"):
        code(["a", "b", "c"])
