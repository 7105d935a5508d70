from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from bayeslin.core.errors import InputError
from tests.classical.designs import design, fit, linear_data, predict


def exact_solution(matrix, target):
    """The normal equations, in rational arithmetic."""
    both = np.array([[Fraction(value) for value in row] for row in np.column_stack([matrix, target])])
    system = both[:, :-1].T @ both
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system = system - np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:, -1].astype(float)


def test_agrees_with_statsmodels_intervals_included():
    data = design(*linear_data())
    result, oracle = fit("least-squares", data), sm.OLS(data.response, data.matrix).fit()
    assert_allclose([result.estimate, result.se], [oracle.params, oracle.bse])
    assert result.details["r_squared"] == pytest.approx(oracle.rsquared)
    expected = oracle.get_prediction(data.matrix).summary_frame()
    columns = ["mean", "mean_se", "obs_ci_lower", "obs_ci_upper"]
    assert_allclose(list(predict(result, data).values.values()), expected[columns].T)


@pytest.mark.parametrize(("x", "degree"), [(np.linspace(-8.8, -3.1, 82), 10), (1.7e9 + np.arange(50), 1)])
def test_ill_conditioned_columns_keep_their_digits(x, degree):
    data = design(np.vander(x, degree + 1)[:, :-1], np.sin(x) + np.random.default_rng(0).normal(size=len(x)))
    assert_allclose(fit("least-squares", data).estimate, exact_solution(data.matrix, data.response), 1e-7)


def test_known_noise_gives_normal_intervals():
    data = design(np.ones(4), [1, 2, 3, 4], intercept=False)
    values = predict(fit("least-squares", data, noise_sd=2), data).values
    assert_allclose(values["q975"], 2.5 + 1.959963985 * np.sqrt(4 + 1))


def test_a_saturated_fit_has_no_standard_errors():
    result = fit("least-squares", design([0, 1], [1, 3]))
    assert_allclose(result.estimate, [1, 2])
    assert np.isnan(result.se).all()
    assert [note.code for note in result.notes] == ["saturated"]


def test_gls_agrees_with_statsmodels():
    data = design(*linear_data())
    covariance = 2 * 0.7 ** np.abs(np.subtract.outer(np.arange(60), np.arange(60)))
    result = fit("gls", data, noise_cov=covariance)
    oracle = sm.GLS(data.response, data.matrix, sigma=covariance).fit()
    assert_allclose([result.estimate, result.se**2], [oracle.params, oracle.normalized_cov_params.diagonal()])
    assert np.isnan(predict(result, data).values["q025"]).all()


def test_gls_refuses_unknown_noise_and_weights():
    with pytest.raises(InputError, match="--noise-cov"):
        fit("gls", design(*linear_data()))
    with pytest.raises(InputError, match="--weights"):
        fit("gls", design(*linear_data(), weights=np.full(60, 2)), noise_cov=np.eye(60))
