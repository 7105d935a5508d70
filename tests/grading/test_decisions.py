from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from bayeslin.core.summary import Summary
from bayeslin.grading import decisions
from bayeslin.grading.comparison import Entry
from bayeslin.methods.exact import exact
from tests import zoo
from tests.report import runs


def loo(data, **options):
    model = zoo.model_of("t ~ x", data, noise_sd=0.8, prior="normal(0, 3)", **options)
    return model, decisions.leave_one_out(
        model, exact(model.target).posterior.draw(np.random.default_rng(0), 1000)
    )


@pytest.mark.parametrize("weights", [None, "w"])
def test_loo_is_what_refitting_without_each_observation_gives(weights):
    model, found = loo(zoo.frame(), weights=weights)
    matrix, y = (
        np.repeat(each, model.design.counts.astype(int), axis=0)
        for each in (model.design.matrix, model.design.response)
    )
    precision = np.linalg.inv(9 * matrix @ matrix.T + 0.64 * np.eye(len(y)))
    scores = stats.norm.logpdf(precision @ y / np.diag(precision), scale=np.diag(precision) ** -0.5)
    assert found.elpd == pytest.approx(scores.sum(), abs=0.2)
    assert found.se == pytest.approx(scores.std(ddof=1) * len(y) ** 0.5, rel=0.03) and not found.unreliable


def test_a_row_that_decides_the_fit_is_called_unreliable():
    data = zoo.frame()
    data.loc[0, ["x", "t"]] = 60, 5
    assert loo(data)[1].unreliable == 1


@pytest.mark.parametrize("case", ["default", "softmax"])
def test_draws_from_elsewhere_are_taken_back_to_the_models_coordinates(case):
    comparison = runs.of_case(case, "laplace")
    entry = replace(comparison.methods["laplace"], fit=None)
    points = decisions.posterior_of(comparison, entry).points
    assert comparison.model.target.parameters.constrain(points) == pytest.approx(entry.flat)


def test_a_sign_changes_only_beyond_monte_carlo_error():
    def entry(lows, error):
        return Entry(
            "", Summary(np.array([[1] * 3, [1] * 3, lows, [3] * 3]), np.full((4, 3), error)), None, None
        )

    changed = decisions.changed_signs(entry([0.01, 0.5, 0.9], 0), entry([-0.01, -0.1, 0.1], 0.02))
    assert changed.tolist() == [False, True, False]


def test_shifts_count_changed_classes_and_agree_with_the_json():
    ours, theirs = (np.column_stack([1 - p, p]) for p in np.array([[0.55, 0.9], [0.45, 0.7]]))
    found = decisions.shift((ours, None), (theirs, None))
    assert found.changed == 1 and found.gaps == pytest.approx([0.1, 0.2])
    comparison = runs.challenger()
    for name, shift in decisions.consequences(comparison, comparison.model, []).shifts.items():
        assert shift.largest == pytest.approx(comparison.methods[name].measures["prediction_error"])
