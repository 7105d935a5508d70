"""formulaic, evaluating the same formula itself, is the oracle for names and numbers."""

import formulaic
import numpy as np
import pandas as pd
import pytest

from bayeslin.core.errors import InputError
from bayeslin.inputs import limits
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table


def sample(rows, seed):
    random = np.random.default_rng(seed)
    numbers = {name: random.uniform(1, 3, rows) for name in ["y", "x", "z", "dose-mg", "Sepal.Length"]}
    groups = {"g": list("abc"), "h": ["No", "Yes"], "k": [1, 2, 10], "flag": [True, False]}
    return pd.DataFrame(numbers | {name: random.choice(values, rows) for name, values in groups.items()})


DATA = sample(80, 0)
NEW = sample(30, 1).assign(x=np.linspace(1.2, 2.8, 30))


@pytest.mark.parametrize(
    "right",
    [
        ".",
        ". - x - g",
        "0 + .",
        "1",
        "x - 1",
        "x:z + x",
        "x*z*h",
        "g*h",
        "g:h",
        "0 + g:h",
        "0 + g + h",
        "x:g",
        "g/x",
        "g:h:C(k)",
        "h + g:h:C(k) + x:g:h",
        "(x + z + g)**2",
        "(x + z + h)^3 - x:z",
        "(. - Sepal.Length - k - flag)**2",
        "I(x**2) + {x*z} + I(-x/ (1+z))",
        "log(x) + np.log10(z) + exp(x)",
        "`dose-mg` + log(`dose-mg`):g",
        "Sepal.Length",
        "I(x > 2)",
        "C(x > 2)",
        "I((x > 2) & (z <= 2))",
        "I(g == 'a')",
        "np.sin(2*np.pi*x)",
        "C(k)",
        "0 + C(k)",
        "C(g, contr.treatment('b'))",
        "C(g, Treatment(reference='c'))",
        "C(k, contr.treatment(base=10))",
        "C(g, contr.sum)*x",
        "C(g, levels=['c', 'a', 'b'])",
        "scale(x) + center(log(z))",
        "I(scale(x)**2)",
        "scale(x, ddof=0)",
        "scale(x, center=False)",
        "poly(x, 4)",
        "poly(x, degree=2):g",
        "poly(x, 3, raw=True)",
        "bs(x, df=6)",
        "bs(x, df=4, degree=1)",
        "bs(x, knots=[1.5, 2])",
        "bs(x, df=5, include_intercept=True)",
        "0 + bs(x, df=5, include_intercept=True)",
        "bs(x, 5):poly(z, 2)",
        "bs(x, knots=[2], lower_bound=1.5, extrapolation='extend')",
        "bs(x, df=5, lower_bound=1.5, extrapolation='clip')",
        "0 + cr(x, df=5)",
        "0 + cc(x, df=5)",
        "cr(x, df=4, constraints='center')",
        "0 + cr(x, knots=[2], lower_bound=1.5, upper_bound=2.5)",
    ],
)
def test_columns_equal_formulaics(right):
    design = build_design(f"y ~ {right}", read_table(DATA))
    expected = formulaic.model_matrix(f"y ~ {right}", DATA).rhs
    assert design.names == tuple(expected.columns)
    np.testing.assert_allclose(design.matrix, expected.to_numpy(float), atol=1e-11)
    later = expected.model_spec.get_model_matrix(NEW).to_numpy(float)
    np.testing.assert_allclose(design.encoder.encode(read_table(NEW)).matrix, later, atol=1e-11)


def test_names_match_whatever_their_case_and_padding():
    table = read_table(DATA.rename(columns={"x": " Body Mass ", "z": "µg"}))
    design = build_design("Y ~ `body mass` + sqrt(sepal.length) + log(µg)", table)
    assert design.names == ("Intercept", "Body Mass", "sqrt(Sepal.Length)", "log(`µg`)")
    np.testing.assert_allclose(design.matrix[:, 2], DATA["Sepal.Length"] ** 0.5)


def test_an_exact_name_wins_and_a_doubtful_one_is_refused():
    table = read_table(DATA.rename(columns={"x": "ab", "z": "AB"}))
    assert build_design("y ~ AB", table).matrix[:, 1].tolist() == DATA.z.tolist()
    with pytest.raises(InputError, match="'ab', 'AB'"):
        build_design("y ~ Ab", table)


def test_columns_may_be_named_like_functions_or_like_anything():
    names = ["log", "C", "class", "2020", "a`b", "f0", "log(x)", "."]
    frame = pd.DataFrame(np.random.default_rng(0).uniform(size=(9, 9)), columns=["y", *names])
    assert build_design("y ~ .", read_table(frame)).names == ("Intercept", *names)
    design = build_design("y ~ 0 + log(log) + class + `2020`", read_table(frame))
    np.testing.assert_array_equal(design.matrix.T, [np.log(frame["log"]), frame["class"], frame["2020"]])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x^2", "I(x**2)"),
        ("y ~ x**3", "I(x**3)"),
        ("y ~ (x)^2", "I(x**2)"),
        ("y ~ dose-mg", "`dose-mg`"),
        ("y ~ log(Dose-mg)", "`dose-mg`"),
        ("body mass ~ x", "`body mass`"),
        ("y ~ Sepal.Lenght", "Did you mean Sepal.Length"),
        ("y ~ . - typo", "no column 'typo'"),
        ("y ~ x z", "no operator"),
        ("y ~ 2*x", "I(2 * x)"),
        ("y ~ 2:x", "I(2 * x)"),
        ("y ~ x + 1 | g", "brackets of its own"),
        ("x + z", "one ~"),
        ("y ~", "one ~"),
        ("", "one ~"),
        ("y + z ~ x", "one response"),
        ("y ~ x + y", "also on the right"),
        ("y ~ 0", "no term"),
        ("y ~ x +", "out of place"),
        ("y ~ (x", "out of place"),
        ("y ~ log(x", "out of place"),
        ("y ~ factr(k)", "did you mean factor"),
        ("y ~ I(x - x.mean())", "center(x)"),
        ("y ~ log(g)", "not a number"),
        ("y ~ sqrt(x, 2)", "1 argument"),
        ("y ~ I(3 * x %% 2)", "Add brackets"),
        ("y ~ I(poly(x, 2))", "several columns"),
        ("y ~ I(g == 'd')", "never 'd'"),
        ("y ~ C(g, Treatment('d'))", "not a level"),
        ("y ~ C(g, levels=['a'])", "not a level"),
        ("y ~ poly(k, 3)", "distinct"),
        ("y ~ bs(x, size=3)", "df, knots"),
        ("y ~ bs(x, df=z)", "plain number"),
        ("y ~ log(x - x)", "log(x - x) is infinite at row 1"),
        ("y ~ I(sqrt(-x) > 0)", "undefined"),
        ("y ~ I(x * 9**9**9)", "infinite"),
    ],
)
def test_a_mistake_is_shown_the_right_way(formula, message):
    with pytest.raises(InputError) as caught:
        build_design(formula, read_table(DATA.assign(dose=1, mg=2, **{"body mass": 3})))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "code",
    [
        "open({path}, 'w')",
        "I(x * __import__('pathlib').Path({path}).touch())",
        "np.save({path}, x)",
        "x.to_csv({path})",
        "C(g, levels=[open({path}, 'w')])",
        "C(g, open({path}, 'w'))",
        "bs(x, df=open({path}, 'w'))",
        "log(x, out=open({path}, 'w'))",
        "I([open({path}, 'w') for _ in x])",
        "I((lambda: open({path}, 'w'))())",
        "I(f'{{open({path})}}')",
        "I(x.__class__)",
        "x[0]",
        "I((z := x))",
        "log(*x)",
        "bs(x, **z)",
        "I('a' * x)",
    ],
)
def test_a_formula_is_not_a_program(tmp_path, code):
    with pytest.raises(InputError):
        build_design("y ~ " + code.format(path=repr(str(tmp_path / "ran"))), read_table(DATA))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "right",
    [
        "x + " * 30_000 + "x",
        "(" * 500 + "x" + ")" * 500,
        "I(" + "-" * 500 + "x)",
        "I(x" + " + x" * 500 + ")",
        ".^99",
        ".*.*.*.*.*.*.",
        "*".join(f"I(x + {n})" for n in range(40)),
        "poly(x, 1000000000)",
        "bs(x, df=1000000000)",
        "kernel(x, df=1000000)",
        " + ".join(f"gaussian(x + {n}, 2000)" for n in range(3000)),
        "C(x):C(z):C(`dose-mg`)",
        ":".join(f"C(x > {n})" for n in range(30)),
    ],
    ids=lambda right: right[:20],
)
def test_limits(right):
    with pytest.raises(InputError, match="limit"):
        build_design(f"y ~ {right}", read_table(DATA))


def test_levels_and_memory_are_limited(monkeypatch):
    table = read_table({"x": np.arange(3000), "y": np.arange(3000)})
    with pytest.raises(InputError, match="3,000 levels; the limit"):
        build_design("y ~ C(x)", table)
    monkeypatch.setattr(limits, "machine_memory", lambda: 1e6)
    with pytest.raises(InputError, match="3,000 rows and 101 columns would need about"):
        build_design("y ~ gaussian(x, 100)", table)
