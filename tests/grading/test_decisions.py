from dataclasses import replace

import numpy as np
import pytest

from bayeslin.core.summary import Summary
from bayeslin.grading import decisions
from bayeslin.grading.comparison import Entry
from tests.report import runs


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


def test_probabilities_that_print_alike_are_not_said_to_disagree():
    reference = np.array([0.9748, 0.97, 0.9, 0.99])
    differ = decisions._visibly_differ(np.array([[0.9752, 0.99, 0.96, 0.01]]), reference)
    assert differ.tolist() == [[False, True, False, True]]
