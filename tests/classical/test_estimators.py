"""What every estimator in the table must do."""

import json
from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayeslin
from bayeslin.classical import ESTIMATORS, Options
from bayeslin.core.errors import InputError
from bayeslin.storage.version1 import RECORDS
from tests import zoo
from tests.classical.designs import class_data, design, fit, predict

NEEDS = {"gls": {"noise_sd": 2}, "ridge": {"penalty": 3}, "lasso": {"penalty": 3}, "max-margin": {"cost": 1}}
INPUTS, LABELS = class_data(60)
COUNTS = np.random.default_rng(0).integers(1, 4, 60)
every = pytest.mark.parametrize("method", ESTIMATORS)


def run(method, inputs=INPUTS, response=LABELS, **extras):
    data = design(inputs, response, "binary" if "binary" in ESTIMATORS[method].kinds else "numeric", **extras)
    return fit(method, data, **NEEDS.get(method, {})), data


def assert_same(one, other):
    assert_allclose([one.estimate, one.se], [other.estimate, other.se], atol=1e-8)


@every
@pytest.mark.parametrize("intercept", [True, False])
def test_the_result_can_be_reported_and_saved(method, intercept):
    result, data = run(method, intercept=intercept)
    assert len(result.names) == len(result.estimate) == len(result.se)
    assert json.loads(json.dumps(result.details, allow_nan=False)) == result.details
    assert type(result.rule) in [record.kind for record in RECORDS.values()]
    assert set(ESTIMATORS[method].options) <= {field.name for field in fields(Options)}
    predictions = predict(result, data)
    guess = predictions.values["mean"] > 0.5 if predictions.label is None else predictions.label
    assert not intercept or np.mean(guess == LABELS) > 0.6
    nothing = result.rule.predict(data.matrix[:0], np.zeros(0))
    assert all(len(values) == 0 for values in nothing.values.values())


@every
def test_weights_are_repeated_rows_in_any_order(method):
    repeated = np.random.default_rng(1).permutation(np.repeat(np.arange(60), COUNTS))
    assert_same(run(method, weights=COUNTS)[0], run(method, INPUTS[repeated], LABELS[repeated])[0])


@every
def test_trials_are_repeated_rows_or_refused(method):
    if "binary" not in ESTIMATORS[method].kinds:
        with pytest.raises(InputError, match="--trials"):
            run(method, trials=COUNTS)
        return
    events = np.minimum(2 * LABELS, COUNTS)
    outcomes = np.concatenate([np.arange(count) < hits for count, hits in zip(COUNTS, events, strict=True)])
    long = run(method, np.repeat(INPUTS, COUNTS, axis=0), outcomes)[0]
    assert_same(run(method, response=events, trials=COUNTS)[0], long)


@every
def test_an_offset_moves_the_intercept_or_is_refused(method):
    if method in ("discriminant", "lda", "max-margin"):
        with pytest.raises(InputError, match="--offset"):
            run(method, offset=np.ones(60))
        return
    shifted = run(method, offset=np.full(60, 50))[0]
    shifted.estimate[0] += 50
    assert_allclose(shifted.estimate, run(method)[0].estimate, atol=1e-9)


@pytest.mark.parametrize("method", ["least-squares", "gls", "irls", "ml", "reml", "discriminant", "lda"])
def test_collinear_columns_are_named(method):
    with pytest.raises(InputError, match="x0, x2 are collinear"):
        run(method, np.column_stack([INPUTS, 1e6 * INPUTS[:, 0]]))
    with pytest.raises(InputError, match="rows"):
        run(method, *class_data(6, 9))


@pytest.mark.parametrize(
    ("formula", "options", "says"),
    [
        ("t ~ x + z", {"method": "lasso", "penalty": "cv"}, "Cross-validating: 5 of 10 folds (50%), about"),
        ("t ~ x + z", {"method": "lasso", "penalty": 1}, "Following the Lasso's path: 2 of at most 3 knots"),
        ("b ~ x + z", {"method": "max-margin", "cost": 1}, "Finding the margin: 3 Newton steps"),
        ("t ~ x", {"method": "ml", "family": "student"}, "Climbing to the maximum: 1 of"),
    ],
)
def test_an_estimator_says_how_far_it_is(monkeypatch, formula, options, says):
    monkeypatch.setattr("bayeslin.core.progress._PAUSE_SECONDS", 0)
    said = []
    bayeslin.fit(formula, zoo.frame(), progress=said.append, **options)
    assert any(line.startswith(says) for line in said)
