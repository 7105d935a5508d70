import numpy as np
import pandas as pd
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.design.grouping import NEW_LEVEL
from bayeslin.inputs.tables.reader import read_table

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=24),
        "x": RNG.uniform(1, 2, size=24),
        "g": np.repeat([308, 9, 10], 8),
        "b": np.tile(np.repeat(["u", "v"], 4), 3),
        "c": np.tile(["p", "p", "q", "q"], 6),
    }
)
MORE = DATA.assign(one="k", same=DATA.g.map({308: "r", 9: "s", 10: "t"}), treated=(DATA.g > 9) * 1, zero=0)


def design(formula, data=DATA, **options):
    return build_design(formula, read_table(data), **options)


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("(1 | g)", [("g", ("Intercept",), ((0,),))]),
        ("(x | g)", [("g", ("Intercept", "x"), ((0, 1),))]),
        ("(0 + x | g)", [("g", ("x",), ((0,),))]),
        ("(x - 1|g)", [("g", ("x",), ((0,),))]),
        ("(-1+x|g)", [("g", ("x",), ((0,),))]),
        ("(1 + x || g)", [("g", ("Intercept", "x"), ((0,), (1,)))]),
        ("(1 | g) + (0 + x + log(x) | g)", [("g", ("Intercept", "x", "log(x)"), ((0,), (1, 2)))]),
        ("(b | g)", [("g", ("Intercept", "b[T.v]"), ((0, 1),))]),
        ("(0 + b | g)", [("g", ("b[u]", "b[v]"), ((0, 1),))]),
        ("(1 | factor(g))", [("factor(g)", ("Intercept",), ((0,),))]),
        ("(1 | g:b) + (0 + x | b:g)", [("g:b", ("Intercept", "x"), ((0,), (1,)))]),
        ("(1 | g/b/c)", [(name, ("Intercept",), ((0,),)) for name in ("g", "g:b", "g:b:c")]),
        ("(1 | c) + (1 | b:g)", [(name, ("Intercept",), ((0,),)) for name in ("c", "b:g")]),
    ],
)
def test_group_terms_have_the_meaning_of_lme4(terms, expected):
    made = design(f"y ~ {terms}")
    assert made.names == ("Intercept",)
    assert [(group.factor, group.columns, group.sets) for group in made.groups] == expected


@pytest.mark.parametrize("formula", ["y ~ (1|g) + x - 1", "y ~ 0 + (1|g) + x", "y ~ x + (1|g)-1"])
def test_a_group_term_does_not_bring_the_intercept_back(formula):
    assert design(formula).names == ("x",)


def test_levels_are_those_that_occur_and_rows_point_to_them():
    data = DATA[(DATA.g != 9) | (DATA.b == "u")]
    (group,) = design("y ~ (x | g:b)", data).groups
    assert group.levels == ("9:u", "10:u", "10:v", "308:u", "308:v")
    assert [group.levels[at] for at in group.index] == (data.g.astype(str) + ":" + data.b).tolist()
    assert np.array_equal(group.values, np.column_stack([np.ones(len(data)), data.x]))


def test_a_gap_drops_the_row_and_whole_numbers_keep_their_spelling(tmp_path):
    DATA.assign(g=DATA.g.mask(DATA.index == 3)).to_csv(tmp_path / "gaps.csv", index=False)
    made = design("y ~ . + (1 | g)", tmp_path / "gaps.csv")
    assert made.names == ("Intercept", "x", "b[T.v]", "c[T.q]")
    assert (made.rows_dropped, made.groups[0].levels) == (1, ("9", "10", "308"))


def test_long_identifiers_are_not_merged_by_rounding(tmp_path):
    data = DATA.assign(g=DATA.g + 10**18)
    data.to_csv(tmp_path / "long.csv", index=False)
    for source in (data, tmp_path / "long.csv"):
        made = design("y ~ (1 | g)", source)
        assert made.groups[0].levels == tuple(str(10**18 + g) for g in (9, 10, 308))
        new = read_table({"g": [10**18 + 10, 10**18 + 309]})
        assert made.encoder.groupings(new, np.ones(2, bool))[0].index.tolist() == [1, NEW_LEVEL]


@pytest.mark.parametrize("labels", [("1.1", "1.10"), ("007", "7")])
def test_labels_that_are_the_same_number_are_not_merged_in_silence(labels, tmp_path):
    DATA.assign(g=[*labels, "2"] * 8).to_csv(tmp_path / "plots.csv", index=False)
    with pytest.raises(InputError, match="'{}', '{}' are the same number".format(*labels)):
        design("y ~ (1 | g)", tmp_path / "plots.csv")
    assert design("y ~ (1 | g)", DATA.assign(g=["308", "308.0", "2"] * 8)).groups[0].levels == ("2", "308")


@pytest.mark.parametrize("g", [[308, 9, 7], [308.0, 9.0, 7.5], ["308.0", "9", "new"]])
def test_new_rows_find_their_levels_however_they_are_typed(g):
    encoder = design("y ~ (1 | g/b)").encoder
    outer, inner = encoder.groupings(read_table({"g": g, "b": ["v", "w", "u"]}), np.ones(3, bool))
    assert outer.index.tolist() == [2, 0, NEW_LEVEL]
    assert inner.index.tolist() == [5, NEW_LEVEL, NEW_LEVEL]


def test_slopes_are_standardised_as_fixed_columns_are():
    made = design("y ~ x + (x | g)", standardize=True)
    assert np.allclose(made.groups[0].values, made.matrix)
    assert np.allclose(made.encoder.groupings(read_table(DATA), DATA.index < 2)[0].values, made.matrix[:2])
    assert not made.notes
    assert [note.code for note in design("y ~ (x || g)", standardize=True).notes] == ["centred-group-slopes"]


def test_the_limit_on_levels_does_not_count_groups():
    rows = np.arange(4 * limits.LEVELS)
    made = design("y ~ (1 | g)", {"y": np.sin(rows), "g": rows // 2})
    assert len(made.groups[0].levels) == 2 * limits.LEVELS


@pytest.mark.parametrize("term", ["(0 + treated | g)", "(0 + factor(treated) || g)"])
def test_a_lone_slope_that_is_constant_in_groups_is_a_warning(term):
    assert [note.code for note in design(f"y ~ {term}", MORE).notes] == ["slope-constant-in-groups"]


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ("(1 | one)", "has one level"),
        ("(treated | g)", "never varies within a group"),
        ("(treated || g)", "never varies within a group"),
        ("(0 + same | g)", "never varies within a group"),
        ("(0 + zero | g)", "is 0 in every row"),
        ("(x + I(2 * x) | g)", "combination of the others"),
        ("(1 | g) + (1 | g)", "given twice"),
        ("(1 | g) + (x | g)", "given twice"),
        ("(1 | g:b) + (1 | b:g)", "given twice"),
        ("(1 | g/b) + (1 | g)", "given twice"),
        ("(1 | g) + (1 | same)", "same groups"),
        ("(1 | g/one)", "same groups"),
        ("(1 | x)", "looks continuous"),
        ("(1 | y)", "also on the right"),
        ("(y | g)", "also on the right"),
        ("0 + (1 | g)", "no fixed term"),
        ("(0 | g)", "gives no column"),
        ("1 | g", "brackets of its own"),
        ("(1 | g", "bracket"),
        ("x * (1 | g)", "only be added"),
        ("x - (1 | g)", "only be added"),
        ("(1 | g):x", "only be added"),
        ("(x + (1 | g))", "inside other brackets"),
        ("(1 | g | b)", "one bar"),
        ("(1 ||| g)", "one bar"),
        ("(| g)", "before its bar"),
        ("(1 |)", "after it"),
        ("(1 | g + b)", "crossed factors"),
        ("(g | 1)", "cannot follow the bar"),
        ("(. | g)", "dot cannot"),
        ("(offset(x) | g)", "offset"),
        ("(1 | poly(x, 2))", "cannot be a grouping factor"),
        ("(1 | relevel(b, ref='v'))", "no options"),
        ("(1 | gg)", "no column 'gg'"),
        ("(C(x) | g)", "the limit is 20"),
    ],
)
def test_bad_group_terms_are_refused_with_their_cause(terms, cause):
    with pytest.raises(InputError, match=cause):
        design(f"y ~ {terms}", MORE)


def test_too_many_effects_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "EFFECTS", 7)
    with pytest.raises(InputError, match="8 effects; the limit is 7"):
        design("y ~ (x | g) + (1 | b)")


def test_each_row_has_its_own_noise():
    data = DATA[["y", "x"]].assign(se=DATA.x.mask(DATA.index == 0) / 2)
    made = design("y ~ .", data, noise_sd="se")
    assert (made.names, made.rows_dropped) == (("Intercept", "x"), 1)
    assert np.array_equal(made.noise_sd, data.se[1:])
    assert np.allclose(design("y ~ 1", data, noise_sd="sqrt(x)").noise_sd, np.sqrt(data.x))
    with pytest.raises(InputError, match=r"--noise-sd 'se' is 0 at row 1.*positive"):
        design("y ~ x", data.fillna(0), noise_sd="se")
