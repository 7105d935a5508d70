import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import Lasso

from bayeslin.classical.lasso.sparse_mode import sparse_mode
from bayeslin.core.errors import NotApplicable
from tests.zoo import model_of


def table(rows, columns):
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(2, 1, (rows, columns))).add_prefix("x")
    return inputs, 2 * inputs["x0"] - inputs["x1"] - 2 + rng.logistic(size=rows)


def mode(model):
    return model.priors.coordinates.coefficients(sparse_mode(model.target))


@pytest.mark.parametrize(("rows", "columns"), [(80, 8), (15, 30)])
def test_with_gaussian_noise_it_is_the_lasso(rows, columns):
    inputs, y = table(rows, columns)
    found = mode(
        model_of("y ~ .", inputs.assign(y=y), noise_sd=1.5, prior=["laplace(0, 0.2)", "Intercept=flat"])
    )
    oracle = Lasso(1.5**2 / 0.2 / rows, tol=1e-13, max_iter=100_000).fit(inputs, y)
    assert found == pytest.approx(np.append(oracle.intercept_, oracle.coef_), abs=1e-7)
    assert ((found[1:] == 0) == (oracle.coef_ == 0)).all() and 0 < (found == 0).sum() < columns


@pytest.mark.parametrize("centre", [0, 0.3])
def test_a_logistic_mode_meets_the_conditions_for_an_optimum(centre):
    inputs, y = table(80, 8)
    model = model_of("y ~ .", inputs.assign(y=y > 0), prior=f"laplace({centre}, 0.3)")
    found, design = mode(model), model.design
    pull, tied = 0.3 * (design.response - expit(design.matrix @ found)) @ design.matrix, found == centre
    assert 0 < tied.sum() < 9 and (np.abs(pull[tied]) <= 1).all()
    assert pull[~tied] == pytest.approx(np.sign(found - centre)[~tied], abs=1e-6)


def test_a_tight_prior_leaves_nothing():
    inputs, y = table(30, 3)
    assert not mode(model_of("y ~ .", inputs.assign(y=y > 0), prior="laplace(0, 0.001)")).any()


@pytest.mark.parametrize("prior", [["normal(0, 1)"], ["laplace(0, 1)", "x0=cauchy(0, 1)"]])
def test_it_declines_without_a_kink_or_with_several_modes(prior):
    inputs, y = table(30, 3)
    with pytest.raises(NotApplicable):
        mode(model_of("y ~ .", inputs.assign(y=y > 0), prior=prior))
