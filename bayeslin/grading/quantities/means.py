"""The response's mean, or each class's probability, at each of many θ and in each of many rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from bayeslin.grading.quantities.changes import Coded
from bayeslin.models.model import DataModel
from bayeslin.models.softmax import log_probabilities
from bayeslin.numerics.arrays import Array
from bayeslin.posteriors.draws import Draws
from bayeslin.targets.groups.covariance import as_array

_REACH = 5.5
"""Of the trapezoid rule over a new group's effects, in sds."""
_MOST_NODES = 201


@dataclass(frozen=True, eq=False)
class Means:
    """With group terms, each row's mean is averaged over the population of groups, as a new group's is."""

    model: DataModel

    @cached_property
    def _rule(self) -> Any:
        """For the model's coordinates, likelihood and covariances. Its posterior is never used."""
        return self.model.rule(Draws.unweighted(np.zeros((1, self.model.target.dimension))))

    @property
    def classes(self) -> tuple[str, ...]:
        """Empty if there is one mean: a binary response has only the event's probability."""
        design = self.model.design
        return () if design.kind == "binary" else tuple(design.classes or ())

    @property
    def link(self) -> str | None:
        """None if there is no single linear predictor."""
        return None if self.model.design.kind == "classes" else self._rule.likelihood.link

    @property
    def integrates(self) -> bool:
        """Whether the average over the groups has no closed form."""
        return bool(self.model.design.groups) and self.link not in ("identity", "log")

    @property
    def cost(self) -> int:
        """About how many floats one row takes at one θ."""
        return max(len(self.classes), 1) * (len(self.model.design.names) if self.model.generative else 1)

    def at(self, points: Array, rows: Coded, scores: Array | None) -> Array:
        """(m, classes or 1, n). `scores` gives each row one group, so many sds from the typical one."""
        rule = self._rule
        if self.model.generative:
            return softmax(rule.coordinates.log_joint(points, rows.matrix[:, rule.columns]), axis=2).mT
        matrix = rule.coordinates.design_rows(rows.matrix)
        if self.link is None:
            return np.exp(log_probabilities(points, matrix))
        coefficients, hyper = np.split(points, [matrix.shape[1]], axis=1)
        eta = coefficients @ matrix.T + rows.offset
        likelihood = rule.likelihood.given(hyper)
        if not rows.group_values:
            return self._given(likelihood, eta)
        variance = np.zeros_like(eta)
        for values, covariance in zip(rows.group_values, rule.covariances, strict=True):
            root = as_array(covariance.root(hyper))
            pairs = values[:, :, None] * values[:, None, :]
            variance += (root @ root.mT).reshape(len(root), -1) @ pairs.reshape(len(values), -1).T
        if not self.integrates:
            return self._given(likelihood, eta + variance / 2 if self.link == "log" else eta)
        sd = np.sqrt(np.maximum(variance, 0))
        if scores is not None:
            return self._given(likelihood, eta + sd * scores)
        nodes, weights = self._trapezoid(hyper)
        return np.asarray(
            sum(
                weight * self._given(likelihood, eta + sd * node)
                for node, weight in zip(nodes, weights, strict=True)
            )
        )

    def _given(self, likelihood: Any, eta: Array) -> Array:
        if not self.classes:
            return likelihood.mean(eta)[:, None]
        return likelihood.probabilities(eta).mT

    def _trapezoid(self, hyper: Array) -> tuple[Array, Array]:
        """Nodes about one unit of the predictor apart. They depend on θ alone, so slopes stay smooth."""
        variance = 0.0
        for size, covariance in zip(self._largest_values, self._rule.covariances, strict=True):
            variance += np.square(size @ np.abs(as_array(covariance.root(hyper)))).sum(axis=-1).max()
        count = min(2 * _REACH * np.sqrt(1 + variance) + 2, _MOST_NODES)
        nodes = np.linspace(-_REACH, _REACH, int(count))
        weights = np.exp(-(nodes**2) / 2)
        return nodes, weights / weights.sum()

    @cached_property
    def _largest_values(self) -> list[Array]:
        return [np.abs(grouping.values).max(axis=0) for grouping in self.model.design.groups]
