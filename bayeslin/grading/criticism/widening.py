"""The coefficients' posterior mode under wider priors, with the hyperparameters held at their means."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.target import Target
from bayeslin.grading.criticism.sample import likelihood_on
from bayeslin.grading.criticism.subject import Subject
from bayeslin.models.priors.coefficients import DEFAULT_WIDTH, CoefficientPriors, response_moments
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.columns import column_moments
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.numerics.newton import maximise
from bayeslin.numerics.roots import CovarianceRoot
from bayeslin.targets.factors import Factors
from bayeslin.targets.maps import AxisMap
from bayeslin.terms.priors.normal import Normal

FAR_WIDER = 1e6
"""A cubic in calendar years needs coefficients some 10⁵ times the default's scale."""
_CHEAP = 200_000
"""Rows times parameters. Up to this, refitting costs less than deciding whether to."""
_WEAK = 0.2
"""If the log prior's sd over the posterior is below this, no wider prior moves anything by 0.3 sd."""
_TOLERANCE = 1e-4
_ITERATIONS = 40


@dataclass(frozen=True, eq=False)
class Mode:
    point: Array
    """The coefficients in the prior's coordinates, and then any group effects."""
    root: CovarianceRoot
    height: float
    """The log likelihood, less half of each coefficient's squared distance from its prior's centre."""

    def of(self, rows: Any) -> tuple[Array, Array]:
        """The means and variances of some combinations of the coefficients."""
        rows = sparse.csr_array(rows, copy=True)
        rows.resize(rows.shape[0], len(self.point))
        return rows @ self.point, self.root.variances(rows)


@dataclass(frozen=True, eq=False)
class Widening:
    """Arrays have one entry for each of the prior's coordinates: with classes, for each contrast."""

    subject: Subject
    priors: CoefficientPriors

    @cached_property
    def columns(self) -> Array:
        """The column of the design that each coordinate belongs to."""
        count = len(self.priors.specs)
        return np.repeat(np.arange(count), self.subject.coefficient_draws.shape[1] // count)

    @cached_property
    def location(self) -> Array:
        return self.priors.location[self.columns]

    @cached_property
    def scale(self) -> Array:
        """A multiple of sigma is taken at sigma's mean."""
        if not self.priors.scaled.any():
            return self.priors.scale[self.columns]
        sigma = likelihood_on(self.subject, slice(None)).sigma
        return self.priors.scale * np.where(self.priors.scaled, sigma, 1.0)

    @cached_property
    def cuts(self) -> Array:
        """The intercept of an ordinal model. Its prior is that of all the cuts, and is checked apart."""
        design = self.subject.design
        return (self.columns == design.intercept) & (design.kind == "ordered")

    @cached_property
    def defaulted(self) -> Array:
        return self.priors.defaulted[self.columns].astype(bool) & ~self.cuts

    @cached_property
    def given(self) -> Array:
        """Those with a proper prior from the user."""
        return ~self.defaulted & ~self.cuts & np.isfinite(self.scale)

    @cached_property
    def normal(self) -> Array:
        normal = np.array([spec.kind in ("normal", "flat") for spec in self.priors.specs])
        return normal[self.columns] & ~self.cuts

    @cached_property
    def reported(self) -> tuple[list[str], Array, Any]:
        """The coefficients that people read: their names, their columns, and the matrix that gives them."""
        design, parameters = self.subject.design, self.subject.model.target.parameters
        if design.kind == "classes":
            columns = np.repeat(np.arange(len(design.names)), len(design.classes or ()))
            return list(parameters.names), columns, parameters.matrix
        known = set(parameters.names)
        columns = np.flatnonzero([name in known for name in design.names])
        return [design.names[at] for at in columns], columns, self.priors.coordinates.matrix[columns]

    def may_matter(self, chosen: Array) -> bool:
        """False only where a wider prior on these coordinates cannot move the posterior."""
        if not chosen.any():
            return False
        target = self.subject.model.target
        if target.cost * target.dimension <= _CHEAP:
            return True
        distances = ((self.subject.coefficient_draws - self.location) / self.scale)[:, chosen]
        return bool(np.square(distances).sum(axis=1).std() / 2 > _WEAK)

    def mode(self, widened: Array, by: float = FAR_WIDER) -> Mode:
        """With the priors of these coordinates `by` times as wide as their own or the default, if wider.

        Any other prior that is not normal has a normal stand in for it, about the posterior's mean.
        """
        stands_in = ~self.normal & ~widened
        location = np.where(stands_in, self.subject.latent_mean[: len(widened)], self.location)
        usual = self.scale if self.defaulted[widened].all() else np.maximum(self.scale, self.default_scale)
        scale = np.where(widened, by * usual, self.scale)
        target = self._target(location, scale)
        peak = maximise(target.expand, self.subject.latent_mean, _TOLERANCE, _ITERATIONS)
        if peak.root is None:
            raise NotPositiveDefinite
        # Softmax's density has the prior's normalising constant in it, and the latent target's has not.
        constant = 0.0 if self.subject.latent else np.log(scale[np.isfinite(scale)]).sum()
        return Mode(peak.point, peak.root, peak.value + constant)

    def _target(self, location: Array, scale: Array) -> Target:
        subject = self.subject
        if subject.latent is None:
            target: Any = subject.model.target
            return replace(target, precision=scale**-2)
        given = subject.latent.given(subject.hyper)
        others = [group for group in given.factors if not isinstance(group.map, AxisMap)]
        axes = np.flatnonzero(np.isfinite(scale))
        standardise = AxisMap(axes, location[axes], scale[axes], given.dimension)
        prior = Factors(Normal(), standardise, np.ones(len(axes)), is_prior=True)
        return replace(given, factors=(*others, prior))

    @cached_property
    def default_scale(self) -> Array:
        design = self.subject.design
        sd = column_moments(design.matrix, design.counts)[1]
        return (DEFAULT_WIDTH * response_moments(design)[1] / np.where(sd > 0, sd, 1.0))[self.columns]
