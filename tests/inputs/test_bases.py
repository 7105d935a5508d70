import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics.pairwise import polynomial_kernel, rbf_kernel

from bayeslin.core.errors import InputError
from bayeslin.inputs.design.build import build_design
from bayeslin.inputs.tables.reader import read_table

X = np.linspace(0, 4, 21)
POINTS = np.random.default_rng(0).normal(size=(21, 2))
DATA = {"x": X, "a": POINTS[:, 0], "b": POINTS[:, 1], "y": X**2}


def basis(term, data=DATA):
    return build_design(f"y ~ 0 + {term}", read_table(data))


def test_gaussian_and_sigmoid_follow_their_formulas():
    gaps = X[:, None] - [0, 2, 4]
    np.testing.assert_allclose(basis("gaussian(x, 3)").matrix, np.exp(-(gaps**2) / 8))
    np.testing.assert_allclose(
        basis("gaussian(x, centers=[0, 2, 4], width=0.5)").matrix, np.exp(-2 * gaps**2)
    )
    np.testing.assert_allclose(basis("sigmoid(x, df=3)").matrix, expit(gaps))
    assert basis("sigmoid(x, 2)").names == ("sigmoid(x, 2)[1]", "sigmoid(x, 2)[2]")


@pytest.mark.parametrize(
    "term", ["poly(x, 8)", "gaussian(x)", "sigmoid(x)", "bs(x, 6)", "cr(x, 5)", "kernel(x, df=21)"]
)
def test_units_change_nothing(term):
    np.testing.assert_allclose(
        basis(term, DATA | {"x": 1e30 * (X + 7)}).matrix, basis(term).matrix, atol=1e-10
    )


@pytest.mark.parametrize(
    ("options", "gram"),
    [
        ("gamma=2", rbf_kernel(POINTS, gamma=2)),
        ("kind='poly', degree=2", polynomial_kernel(POINTS, degree=2, gamma=1)),
        ("kind='linear'", POINTS @ POINTS.T),
    ],
)
def test_kernel_columns_and_their_whitening(options, gram):
    plain = basis(f"kernel(a, b, df=21, {options})").matrix
    np.testing.assert_allclose(plain, gram[:, np.argsort(POINTS[:, 0])], atol=1e-12)
    whitened = basis(f"kernel(a, b, df=21, whiten=True, {options})").matrix
    np.testing.assert_allclose(whitened @ whitened.T, gram, atol=1e-8)
    assert whitened.shape[1] == np.linalg.matrix_rank(gram)


def test_kernel_centres_do_not_depend_on_row_order():
    backwards = {name: values[::-1] for name, values in DATA.items()}
    np.testing.assert_allclose(
        basis("kernel(a, b, df=5)", backwards).matrix[::-1], basis("kernel(a, b, df=5)").matrix
    )


@pytest.mark.parametrize("term", ["cr(x, 5)", "cc(x, 5)"])
def test_splines_that_sum_to_one_give_way_to_the_intercept(term):
    matrix = build_design(f"y ~ {term}", read_table(DATA)).matrix
    assert matrix.shape[1] == np.linalg.matrix_rank(np.hstack([matrix, basis(term).matrix])) == 5


def test_b_splines_do_not_extrapolate_unasked():
    with pytest.raises(InputError, match="5 lies outside its bounds, 0 to 4"):
        basis("bs(x, 5)").encoder.encode(read_table({"x": [1, 5]}))
