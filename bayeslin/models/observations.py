"""The data as single observations, with each one's log likelihood and a replicate of it at every draw."""

from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np

from bayeslin.inputs.design import Design
from bayeslin.models.generative import GenerativeClassifier
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.groups.model import GroupedModel
from bayeslin.models.model import DataModel
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.posteriors.draws import Draws
from bayeslin.terms.likelihoods import Likelihood

_CELLS = 1 << 20


@dataclass(frozen=True, eq=False)
class _GivenEffects(GeneralisedLinear):
    """Its θ is the joint target's. Given the effects, rows are independent."""

    grouped: GroupedModel

    def _at(self, points: Array, rows: Array | slice) -> tuple[Array, Likelihood]:
        grouped = self.grouped
        u, hyper = np.split(points, [grouped.groups[-1].place.stop], axis=-1)
        eta = grouped.flat.predictor(rows).apply(u[..., : len(self.design.names)])
        for group in grouped.groups:
            for effects, values in zip(group.columns_of(u), group.values.T, strict=True):
                eta = eta + effects[..., group.index[rows]] * values[rows]
        return eta, grouped._placed(self.likelihood_at(rows)).given(hyper)


def count_observations(design: Design) -> int:
    """A row of weight w is w observations. Under weights that are not whole, each row is one."""
    if design.weights is None or has_fractional_weights(design):
        return len(design.response)
    return int(design.weights.sum())


def has_fractional_weights(design: Design) -> bool:
    return design.weights is not None and bool((design.weights % 1).any())


def by_observation(model: DataModel) -> DataModel:
    """The same model with a row for each observation. Its points include any group effects."""
    design = model.design
    if design.weights is not None and not has_fractional_weights(design):
        copies = np.repeat(np.arange(len(design.weights)), design.weights.astype(int))
        model = replace(cast(Any, model), design=_copied(design, copies))
    if not design.groups:
        return model
    grouped = cast(GroupedModel, model)
    return _GivenEffects(grouped.design, grouped.likelihood, grouped.request, grouped)


def _copied(design: Design, rows: Array) -> Design:
    def taken(values: Array | None) -> Any:
        return None if values is None else values[rows]

    return replace(
        design,
        matrix=design.matrix[rows],
        response=design.response[rows],
        trials=taken(design.trials),
        weights=None,
        offset=taken(design.offset),
        rows=design.rows[rows],
        inputs=design.inputs.iloc[rows],
        groups=tuple(grouping[rows] for grouping in design.groups),
        noise_sd=taken(design.noise_sd),
    )


@np.errstate(all="ignore")
def log_likelihoods(model: DataModel, points: Array) -> Array:
    """(m, rows)."""
    rows = np.arange(len(model.design.response))
    logs = np.empty((len(points), len(rows)))
    # With correlated noise every call inverts the covariance, and the rows are few.
    cells = _CELLS if model.independent_rows else logs.size
    for some in blocks(len(points), len(rows), cells):
        logs[some] = model.log_likelihood(points[some], rows)
    return logs


@np.errstate(all="ignore")
def replicates(model: DataModel, points: Array, rng: np.random.Generator) -> Array:
    """(m, rows): new responses to the same inputs."""
    design = model.design
    responses = np.empty((len(points), len(design.response)))
    if model.generative:
        # Its own simulation would draw new inputs too.
        rule = cast(GenerativeClassifier, model).rule(Draws.unweighted(points))
        for some in blocks(len(points), design.matrix.size, _CELLS):
            responses[some] = rule.predictions_at(rng, points[some], design.matrix).observation
        return responses
    for at, point in enumerate(points):
        responses[at] = model.simulate(rng, point).response
    return responses
