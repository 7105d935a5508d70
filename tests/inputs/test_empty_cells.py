"""Interactions with a combination of levels that never occurs. The coefficients are those of R 4.2.2's lm."""

import numpy as np
import pytest

import bayeslin
from tests.inputs.test_r_formulas import DATA

IN_R = {
    ("hi", 2): (
        "g[T.hi]:factor(k)[T.2]",
        [5.603333, 6.12, 0.416667, -0.866667, 0.071667, 1.27, -4.475, -1.111667],
    ),
    ("ctl", 2): (
        "g[T.lo]:factor(k)[T.2]",
        [5.603333, 6.12, 0.416667, 0.403333, 0.071667, 0.368333, -4.475, -1.111667],
    ),
    ("ctl", 1): (
        "g[T.lo]:factor(k)[T.3]",
        [6.715, 5.008333, -0.695, -1.978333, -1.04, 2.75, 2.381667, -3.363333],
    ),
}


def without(cell):
    return DATA[(DATA.g != cell[0]) | (DATA.k != cell[1])]


def warning(fit):
    return {note["code"]: note["message"] for note in fit.to_dict()["warnings"]}.get("empty-cell")


@pytest.mark.parametrize("cell", IN_R)
def test_the_column_that_r_leaves_out_is_left_out(cell):
    fit = bayeslin.fit("y ~ g * factor(k)", without(cell), method="least-squares")
    assert IN_R[cell][0] in warning(fit)
    np.testing.assert_allclose(fit.summary()["estimate"], IN_R[cell][1], atol=1e-6)


@pytest.mark.parametrize("cell", IN_R)
@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("formula", "method"),
    [
        ("y ~ g * factor(k)", "least-squares"),
        ("y ~ g:factor(k)", "least-squares"),
        ("s ~ g * factor(k)", "irls"),
    ],
)
def test_only_the_cells_with_rows_are_predicted(cell, standardize, formula, method, tmp_path):
    data = without(cell)
    family = "poisson" if method == "irls" else "gaussian"
    fit = bayeslin.fit(formula, data, method=method, family=family, standardize=standardize)
    fit = bayeslin.load(fit.save(tmp_path / "fit.json"))
    np.testing.assert_allclose(
        fit.predict(data)["mean"], data.groupby(["g", "k"])[formula[0]].transform("mean")
    )
    with pytest.raises(bayeslin.InputError, match="Nothing can be predicted for row 2"):
        fit.predict({"g": ["lo", cell[0]], "k": [3, cell[1]]})


def test_a_bayesian_fit_keeps_the_column_unless_it_is_standardised():
    data, name = without(("hi", 2)), IN_R["hi", 2][0]
    kept = bayeslin.fit("y ~ g * factor(k)", data, method="exact", prior="normal(0, 10)")
    assert kept.summary().loc[name, "sd"] == pytest.approx(10) and not warning(kept)
    scaled = bayeslin.fit("y ~ g * factor(k)", data, method="exact", standardize=True)
    assert name in warning(scaled) and name not in scaled.summary().index
    with pytest.raises(bayeslin.InputError, match="Nothing can be predicted"):
        scaled.predict({"g": "hi", "k": 2})


def test_a_level_with_one_row_has_no_slope():
    fit = bayeslin.fit("y ~ x * g", DATA[:17], method="least-squares")
    assert fit.predict(DATA[16:17])["mean"].item() == pytest.approx(DATA.y[16])
    with pytest.raises(bayeslin.InputError, match="Nothing can be predicted"):
        fit.predict(DATA[17:18])


def test_other_collinearity_is_still_refused():
    with pytest.raises(bayeslin.InputError, match="collinear"):
        bayeslin.fit("y ~ g * factor(k) + x + I(2 * x)", without(("hi", 2)), method="least-squares")
