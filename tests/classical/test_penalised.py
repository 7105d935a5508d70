import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import minimize
from sklearn.linear_model import Lasso, LassoCV, Ridge, RidgeCV, lars_path

from bayeslin.classical.lasso.estimator import _deal
from bayeslin.core.errors import InputError
from tests.classical.designs import design, fit, linear_data

SHAPES = [(60, 4), (20, 50)]
both = pytest.mark.parametrize("method", ["ridge", "lasso"])


@both
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("penalize_intercept", [False, True])
def test_agrees_with_scikit_learn_in_both_forms(method, shape, penalize_intercept):
    data = design(*linear_data(*shape))
    free = not penalize_intercept
    oracle = Ridge(9) if method == "ridge" else Lasso(9 / 2 / shape[0], tol=1e-14, max_iter=10**6)
    oracle.set_params(fit_intercept=free).fit(data.matrix[:, int(free) :], data.response)
    expected = np.append([oracle.intercept_] * free, oracle.coef_)
    bound = np.sum(np.abs(oracle.coef_) ** (2 if method == "ridge" else 1))
    for form in ({"penalty": 9}, {"bound": bound}):
        result = fit(method, data, penalize_intercept=penalize_intercept, **form)
        assert_allclose(result.estimate, expected, atol=1e-8)
        assert ((result.estimate == 0) == (expected == 0)).all()
        assert_allclose([result.details["penalty"], result.details["bound"]], [9, bound], 1e-6)


@pytest.mark.parametrize(
    ("method", "prior", "penalty"),
    [("ridge", stats.norm(0, 0.3), 1.5**2 / 0.3**2), ("lasso", stats.laplace(0, 0.1), 2 * 1.5**2 / 0.1)],
)
def test_is_the_map_under_its_prior(method, prior, penalty):
    data = design(*linear_data(30, 2))

    def surprise(w):
        return -stats.norm.logpdf(data.response, data.matrix @ w, 1.5).sum() - prior.logpdf(w[1:]).sum()

    mode = minimize(surprise, np.ones(3), method="Nelder-Mead", options={"xatol": 1e-8, "fatol": 1e-12})
    assert_allclose(fit(method, data, penalty=penalty).estimate, mode.x, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_lasso_path_has_the_knots_of_lars(shape):
    inputs, target = linear_data(*shape)
    alphas, _, weights = lars_path(inputs - inputs.mean(axis=0), target - target.mean(), method="lasso")
    path = fit("lasso", design(inputs, target), penalty=1).details["path"]
    assert_allclose(path["penalty"], 2 * len(target) * alphas, atol=1e-7)
    for column, expected in enumerate(weights):
        assert_allclose(path["estimates"].get(f"x{column}", 0), expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(200))
def test_the_lasso_is_optimal_under_ties_duplicates_and_any_units(seed):
    rng = np.random.default_rng(seed)
    count, width = rng.integers(3, 16), rng.integers(2, 25)
    inputs = rng.integers(0, 2, (count, width)) * 10.0 ** (rng.integers(-3, 4, width) * (seed % 2))
    target, penalty = rng.integers(0, 3, count), 10 ** rng.uniform(-3, 0.5)
    data = design(inputs, target)
    estimate = fit("lasso", data, penalty=penalty).estimate
    pull, weights = 2 * (target - data.matrix @ estimate) @ inputs / penalty, estimate[1:]
    assert np.abs(pull).max() <= 1 + 1e-5
    assert_allclose(pull[weights != 0], np.sign(weights[weights != 0]), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_is_accurate_when_units_differ(shape):
    inputs, target = linear_data(*shape)
    inputs[:, 1:3] *= [1e14, 1e-6]
    centred = inputs - inputs.mean(axis=0)
    lengths = np.hypot(np.linalg.norm(centred, axis=0), 2)
    stacked = np.vstack([centred, 2 * np.eye(shape[1])]) / lengths
    expected = np.linalg.lstsq(stacked, np.append(target, np.zeros(shape[1])))[0] / lengths
    assert_allclose(fit("ridge", design(inputs, target), penalty=4).estimate[1:], expected, 1e-6)


def test_ridge_standard_errors_are_those_of_its_linear_map():
    data = design(*linear_data())
    result = fit("ridge", data, penalty=30)
    gain = np.linalg.solve(data.matrix.T @ data.matrix + np.diag([0, 30, 30, 30, 30]), data.matrix.T)
    remainder = np.eye(60) - data.matrix @ gain
    variance = np.sum((remainder @ data.response) ** 2) / np.sum(remainder**2)
    assert_allclose(result.se**2, variance * np.sum(gain**2, axis=1))


@pytest.mark.parametrize("shape", SHAPES)
def test_ridge_cross_validation_agrees_with_scikit_learn(shape):
    inputs, target = linear_data(*shape)
    details = fit("ridge", design(inputs, target), penalty="cv").details
    oracle = RidgeCV(details["cv"]["penalty"], store_cv_results=True).fit(inputs, target)
    assert_allclose(details["cv"]["error"], oracle.cv_results_.mean(axis=0), 1e-6)
    assert details["penalty"] == oracle.alpha_


def test_lasso_cross_validation_agrees_with_scikit_learn_on_the_same_folds():
    inputs, target = linear_data(60, 8)
    details = fit("lasso", design(inputs, target), penalty="cv", seed=3).details
    folds = _deal(np.ones(60), np.random.default_rng(3))
    assert (folds.sum(axis=0) == 1).all()
    splits = [(np.flatnonzero(1 - fold), np.flatnonzero(fold)) for fold in folds]
    oracle = LassoCV(alphas=np.array(details["cv"]["penalty"]) / 120, cv=splits, tol=1e-12).fit(
        inputs, target
    )
    assert_allclose(details["cv"]["error"], oracle.mse_path_.mean(axis=1), 1e-6)
    assert details["penalty"] == pytest.approx(120 * oracle.alpha_)


@both
def test_the_ends_of_the_path(method):
    data = design(*linear_data())
    loose = fit(method, data, bound=1e9)
    assert_allclose(loose.estimate, np.linalg.lstsq(data.matrix, data.response)[0])
    assert (loose.details["penalty"], loose.notes[0].code) == (0, "bound-inactive")
    assert_allclose(fit(method, data, bound=0).estimate, [data.response.mean(), 0, 0, 0, 0])


@both
@pytest.mark.parametrize("form", [{"penalty": 1}, {"penalty": "cv"}, {"bound": 1}])
def test_constant_columns_and_responses_get_no_weight(method, form):
    assert_allclose(fit(method, design([0.1] * 4, [1, 2, 3, 6]), **form).estimate, [3, 0])
    assert_allclose(fit(method, design([1, 2, 3, 6], [0.1] * 4), **form).estimate, [0.1, 0])


def test_the_lasso_names_columns_that_could_share_a_weight():
    inputs, target = linear_data()
    (note,) = fit("lasso", design(inputs[:, [0, 1, 0]], target), penalty=5).notes
    assert note.code == "collinear"
    assert note.message.startswith("x0, x2 ")


@both
@pytest.mark.parametrize(
    "options", [{}, {"penalty": 1, "bound": 1}, {"penalty": -1}, {"penalty": "best"}, {"bound": np.nan}]
)
def test_bad_requests_are_refused(method, options):
    with pytest.raises(InputError, match="--penalty|--bound"):
        fit(method, design(*linear_data()), **options)
