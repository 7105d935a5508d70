import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from bayeslin.core.errors import InputError
from tests.classical.designs import class_data, design, fit, predict

LINKS = {"logistic": "Logit", "probit": "Probit", "cloglog": "CLogLog"}


@pytest.mark.parametrize("family", [*LINKS, "poisson"])
@pytest.mark.parametrize("most_trials", [1, 6])
def test_agrees_with_statsmodels(family, most_trials):
    rng = np.random.default_rng(0)
    inputs, offset, weights = rng.normal(size=(80, 2)), rng.normal(size=80) / 3, rng.integers(1, 4, 80)
    trials = rng.integers(1, most_trials + 1, 80)
    events = rng.binomial(trials, stats.norm.cdf(inputs[:, 0]))
    if family == "poisson":
        data = design(inputs, events, "count", weights=weights, offset=offset)
        observed, theirs = events, sm.families.Poisson()
    else:
        given = trials if most_trials > 1 else None
        data = design(inputs, events, "binary", weights=weights, offset=offset, trials=given)
        observed = np.column_stack([events, trials - events])
        theirs = sm.families.Binomial(getattr(sm.families.links, LINKS[family])())
    oracle = sm.GLM(observed, data.matrix, theirs, offset=offset, freq_weights=weights).fit(tol=1e-13)
    result = fit("irls", data, family=family)
    assert_allclose([result.estimate, result.se], [oracle.params, oracle.bse], atol=1e-7)
    assert result.details["log_likelihood"] == pytest.approx(oracle.llf)
    ours, expected = predict(result, data), oracle.get_prediction(data.matrix, offset=offset)
    if family == "poisson":
        assert_allclose([ours.values["mean"], ours.values["sd"]], [expected.predicted, expected.se], 1e-5)
        assert_allclose(ours.values["q975"], stats.poisson.ppf(0.975, expected.predicted), atol=1)
    else:
        assert_allclose(ours.probabilities[:, 1], expected.predicted, atol=1e-7)


@pytest.mark.parametrize("family", LINKS)
def test_units_origins_and_a_harmless_outlier_change_nothing(family):
    inputs, labels = class_data()
    plain = fit("irls", design(inputs, labels, "binary"), family=family)
    moved = fit("irls", design(inputs * [1e-9, 1] + [0, 1.7e9], labels, "binary"), family=family)
    assert_allclose(moved.estimate[1:] * [1e-9, 1], plain.estimate[1:], 1e-5)
    assert_allclose(moved.se[1:] * [1e-9, 1], plain.se[1:], 1e-5)
    far = design(np.vstack([inputs, -1e9 * plain.estimate[1:]]), np.append(labels, 0), "binary")
    assert_allclose(fit("irls", far, family=family).estimate, plain.estimate, 1e-5)


def test_huge_counts():
    counts = np.array([1e9, 1e9 + 2e4, 3e12, 3e12 + 2e6])
    result = fit("irls", design([0, 0, 1, 1], counts, "count"))
    assert_allclose(np.exp(np.cumsum(result.estimate)), [1e9 + 1e4, 3e12 + 1e6], 1e-11)


def test_separating_columns_are_named():
    inputs, labels = class_data()
    rare = (np.arange(120) < 9) * labels
    with pytest.raises(InputError, match="classes are separated by x2,"):
        fit("irls", design(np.column_stack([inputs, rare]), labels, "binary"))
    with pytest.raises(InputError, match="zero counts are separated by x0,"):
        fit("irls", design([0, 0, 1, 1], [3, 1, 0, 0], "count"))


def test_a_family_must_suit_the_response():
    with pytest.raises(InputError, match="poisson"):
        fit("irls", design(*class_data(), "binary"), family="poisson")
