"""Designs straight from arrays, so that the estimators are tested apart from the reader."""

import numpy as np

from bayeslin.classical import ESTIMATORS, Options
from bayeslin.inputs.design import Design


def design(inputs, response, kind="numeric", intercept=True, weights=None, trials=None, offset=None):
    inputs = np.asarray(inputs, dtype=float).reshape(len(response), -1)
    names = tuple(f"x{column}" for column in range(inputs.shape[1]))
    response = np.asarray(response, dtype=float)
    classes = {"binary": ("no", "yes"), "classes": tuple("abcdef"[: int(response.max()) + 1])}.get(kind)
    trials, weights, offset = (None if x is None else np.asarray(x, float) for x in (trials, weights, offset))
    return Design(
        formula="y ~ .",
        matrix=np.column_stack([np.ones(len(response)), inputs]) if intercept else inputs,
        names=("Intercept", *names) if intercept else names,
        intercept=0 if intercept else None,
        kind=kind,
        response=response,
        response_name="y",
        classes=classes,
        trials=trials,
        weights=weights,
        offset=offset,
        rows=np.arange(len(response)),
        rows_dropped=0,
        inputs=None,
        encoder=None,
        notes=(),
    )


def fit(method, data, **options):
    return ESTIMATORS[method].run(data, Options(**options))


def predict(result, data):
    return result.rule.predict(
        data.matrix, np.zeros(len(data.matrix)) if data.offset is None else data.offset
    )


def linear_data(count=60, width=4, seed=0):
    rng = np.random.default_rng(seed)
    inputs = rng.normal(size=(count, width)) + rng.normal(size=(count, 1)) + rng.normal(size=width)
    return inputs, 1 + inputs[:, :3] @ [2, -1, 0.5][:width] + rng.normal(size=count)


def class_data(count=120, width=2, classes=2, seed=0, spread=1.0):
    rng = np.random.default_rng(seed)
    labels = np.arange(count) % (classes + 1) % classes
    return spread * rng.normal(size=(classes, width))[labels] + rng.normal(size=(count, width)), labels
