import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeClassifier

from bayeslin.core.errors import InputError
from tests.classical.designs import class_data, design, fit, predict

sizes = pytest.mark.parametrize(("count", "kind"), [(2, "binary"), (3, "classes")])


@sizes
def test_the_discriminant_is_least_squares_on_indicators(count, kind):
    inputs, labels = class_data(classes=count)
    data = design(inputs, labels, kind)
    result = fit("discriminant", data)
    assert (predict(result, data).label == RidgeClassifier(0).fit(inputs, labels).predict(inputs)).all()
    last = 2.0 * labels - 1 if count == 2 else 1.0 * (labels == 2)
    oracle = sm.OLS(last, data.matrix).fit(cov_type="HC1")
    assert_allclose([result.estimate[-3:], result.se[-3:]], [oracle.params, oracle.bse])


@sizes
def test_lda_agrees_with_scikit_learn(count, kind):
    inputs, labels = class_data(classes=count)
    data = design(inputs, labels, kind)
    result, oracle = fit("lda", data), LinearDiscriminantAnalysis("lsqr").fit(inputs, labels)
    assert_allclose(result.details["class_priors"], oracle.priors_)
    assert_allclose(result.details["means"], oracle.means_)
    assert_allclose(result.details["covariance"], oracle.covariance_)
    assert_allclose(predict(result, data).probabilities, oracle.predict_proba(inputs))
    scores = data.matrix @ result.estimate.reshape(-1, 3).T
    scores = np.hstack([0 * scores, scores]) if count == 2 else scores
    assert_allclose(softmax(scores, axis=1), oracle.predict_proba(inputs))


@sizes
def test_refits_to_ldas_own_draws_scatter_as_its_standard_errors_say(count, kind):
    result = fit("lda", design(*class_data(600, classes=count, spread=2), kind))
    rng = np.random.default_rng(1)
    refits = [fit("lda", design(*result.rule.generate(rng, 600)[::-1], kind)).estimate for _ in range(600)]
    assert_allclose(np.std(refits, axis=0), result.se, rtol=0.12)
    assert (np.abs(np.mean(refits, axis=0) - result.estimate) < 0.3 * result.se).all()


def test_lda_names_a_column_that_is_constant_within_classes():
    inputs, labels = class_data()
    with pytest.raises(InputError, match="x2 is constant"):
        fit("lda", design(np.column_stack([inputs, 0.1 + labels]), labels, "binary"))
