"""Ordinal regression: P(y ≤ k) = σ(cutₖ − wᵀφ − offset), with no intercept among the coefficients.

The cuts have independent priors, put in order. In the NumPy writing the design's intercept stands for
their position (see terms/likelihoods/ordinal.py), so it carries their prior. The PyMC writing has the
cuts themselves.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import gammaln

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.models.existence import Existence, examine
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.models.model import Writing, observe
from bayeslin.models.priors import pymc_writing
from bayeslin.models.priors.coefficients import CoefficientPriors
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.margins import cut_margins
from bayeslin.targets.coordinates import Coordinates
from bayeslin.targets.cuts import CutFactors, GapJacobian
from bayeslin.targets.factors import Factors
from bayeslin.targets.latent import Hyperprior
from bayeslin.targets.maps import SharedAxisMap
from bayeslin.terms.likelihoods.ordinal import Ordinal
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS

_DEFAULT_CUT = PriorSpec(None, "normal", (0.0, 5.0))


def ordinal_regression(design: Design, prior: Any) -> "OrdinalRegression":
    assert design.classes is not None
    likelihood = Ordinal.for_levels(design.response, design.counts, len(design.classes))
    return OrdinalRegression(design, likelihood, PriorRequest.read(prior, design))


@dataclass(frozen=True, eq=False)
class OrdinalRegression(GeneralisedLinear):
    likelihood: Ordinal

    @property
    def cut_count(self) -> int:
        return self.likelihood.levels - 1

    @cached_property
    def slope_request(self) -> PriorRequest:
        design = self.request.design
        slopes = replace(design, matrix=design.matrix[:, 1:], names=design.names[1:], intercept=None)
        return replace(self.request, design=slopes, columns=self.request.columns[1:])

    # The NumPy writing.

    @cached_property
    def priors(self) -> CoefficientPriors:
        """The intercept's is that of each cut. By default it holds with every column at its mean."""
        design = self.request.design
        slopes = CoefficientPriors.resolve(self.slope_request)
        given = self.request.columns[0]
        spec = (given or _DEFAULT_CUT).widened(self.request.widen)
        centre = np.append(0, np.average(design.matrix[:, 1:], axis=0, weights=design.counts))
        centred = given is None or given.kind == "flat"
        coordinates = Coordinates(len(centre), 0, centre) if centred else Coordinates(len(centre))
        if slopes.coordinates.mixing is not None:
            mixing = np.eye(len(centre))
            mixing[1:, 1:] = slopes.coordinates.mixing
            coordinates = Coordinates(len(centre), mixing=coordinates.matrix @ mixing)
        return CoefficientPriors(
            (spec, *slopes.specs), coordinates, np.append(given is None, slopes.defaulted)
        )

    @property
    def hyperpriors(self) -> tuple[Hyperprior, ...]:
        return (GapJacobian(),)

    def prior_factors(self, likelihood: Any) -> tuple[tuple[Factors, ...], float]:
        priors, count = self.priors, self.cut_count
        slopes = replace(priors, specs=(PriorSpec(None, "flat", ()), *priors.specs[1:]))
        term = COEFFICIENT_PRIORS[priors.specs[0].kind].term
        if term is None:
            return tuple(slopes.factors()), slopes.log_constant
        first = np.zeros(count, int)
        place = SharedAxisMap(first, -priors.location[first], priors.scale[first], len(priors.specs))
        cuts = CutFactors(term(priors.df[first]), place, np.ones(count), is_prior=True, likelihood=likelihood)
        # Independent cuts fall in any one order with probability 1 / count!.
        constant = gammaln(count + 1) - count * np.log(priors.scale[0])
        return (cuts, *slopes.factors()), slopes.log_constant + constant

    def tails(self) -> Array:
        return self.existence.tails

    @cached_property
    def existence(self) -> Existence:
        """Each row keeps η below the cut above it, and above the cut below it: two binary outcomes."""
        design, priors = self.design, self.priors
        present, level = np.unique(design.response.astype(int), return_inverse=True)
        count, size = len(present) - 1, len(design.names) - 1
        names = self.parameters.names
        specs = (*priors.specs[1:], *[priors.specs[0]] * count)
        found = Existence((), np.full(size, np.inf))
        if count:
            found = examine(
                *cut_margins(priors.coordinates.design_rows(design.matrix)[:, 1:], level, count),
                CoefficientPriors(specs, Coordinates(len(specs)), np.zeros(len(specs), bool)),
                (*names[:size], *(names[size + k] for k in present[:-1])),
            )
        outer = (np.arange(self.cut_count) < present[0]) | (np.arange(self.cut_count) >= present[-1])
        if outer.any() and priors.flat[0]:
            raise InputError(
                f"The posterior does not exist under a flat prior: no row lies beyond "
                f"{names[size + outer.argmax()]}. Leave the cuts' prior out, or drop that level."
            )
        least = found.tails.min(initial=np.inf)
        cuts = np.where(outer, min(least, priors.df[0]), least)
        return Existence(found.notes, np.append(found.tails[:size], cuts))

    # The PyMC writing.

    def to_pymc(self, add_effects: Callable[[], Any] | None = None) -> Writing:
        import pymc as pm

        design, size = self.design, len(self.design.names)
        with pm.Model() as model:
            w, columns = pymc_writing.add_coefficients(self.slope_request) if size > 1 else (np.empty(0), {})
            cuts = pymc_writing.add_cuts(self.request, w, self.cut_count, self.likelihood.anchor)
            eta = self.offset + (pm.math.dot(design.matrix[:, 1:], w) if size > 1 else 0)
            if add_effects is not None:
                eta = eta + add_effects()
            observe(
                "y", self.pymc_likelihood(eta, {"cuts": cuts}), design.response.astype(int), design.weights
            )
        identity = np.eye(size + self.cut_count - 1)
        to_coefficients = self.priors.coordinates.matrix @ identity[:size]
        layout = {name: to_coefficients[1:][chosen] for name, chosen in columns.items()}
        layout["middle_cut"] = -to_coefficients[:1]
        if self.cut_count > 1:
            layout["cut_gaps"] = identity[size:]
        return Writing(model, layout)

    # Describing and simulating.

    @property
    def coefficient_text(self) -> dict[str, str]:
        design = self.design
        cut = f"{self.priors.specs[0]}, put in order"
        if self.priors.defaulted[0] and len(design.names) > 1:
            cut += ", with every column at its mean"
        slopes = CoefficientPriors.resolve(self.slope_request).describe(design.names[1:])
        return slopes | dict.fromkeys(self.parameters.hyper.names, cut)

    def draw_prior(self, rng: np.random.Generator) -> Array:
        draws = np.array([self.priors.draw(rng) for _ in range(self.cut_count)])
        cuts = np.sort(draws[:, 0])
        return np.r_[-cuts[self.likelihood.anchor], draws[0, 1:], np.log(np.diff(cuts))]
