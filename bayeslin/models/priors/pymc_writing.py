"""The priors' PyMC writing.

It starts from the raw columns and the user's text, and shares no number with the NumPy writing. The
repetition is deliberate: a mistake in either one then shows as a disagreement.
"""

import math
from typing import Any

import numpy as np

from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec, parse_prior
from bayeslin.numerics.arrays import Array
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS, POSITIVE_PRIORS

WIDTH = 2.5
CUT_WIDTH = 5.0


def add_own(request: PriorRequest, defaults: dict[str, str]) -> dict[str, Any]:
    """Add the likelihood's unknown parameters to the model being built, and return them by name."""
    import pymc as pm

    variables = {}
    for name, spec in request.own.items():
        if spec is None and name == "sigma":
            spec = PriorSpec(name, "exponential", (response_unit(request)[1],))
        spec = spec or parse_prior(f"{name}={defaults[name]}", [name])
        variables[name] = POSITIVE_PRIORS[spec.kind].to_pymc(pm, name, *map(np.float64, spec.arguments))
    return variables


def add_coefficients(request: PriorRequest, sigma: Any = None) -> tuple[Any, dict[str, Array]]:
    """Add the coefficients. Returns the vector w, and which of its entries each free variable holds."""
    import pymc as pm
    import pytensor.tensor as pt

    design = request.design
    size = len(design.names)
    if request.gaussian is not None:
        mean, cov = request.gaussian
        root = request.widen * np.linalg.cholesky((cov + cov.T) / 2)
        return pm.MvNormal("w", mean, chol=root), {"w": np.arange(size)}

    means, sds = weighted_moments(design.matrix, design.counts)
    centre, spread = response_unit(request)
    # A constant column, such as the intercept's, is measured by its value.
    units = np.where(sds > 0, sds, np.where(means != 0, np.abs(means), 1.0))
    specs = [
        spec or PriorSpec(None, "normal", (centre if j == design.intercept else 0.0, WIDTH * spread / unit))
        for j, (spec, unit) in enumerate(zip(request.columns, units, strict=True))
    ]
    layout: dict[str, Array] = {}
    for column, spec in enumerate(specs):
        name = f"w_{spec.kind}_sigma" if spec.scaled else f"w_{spec.kind}"
        if column == design.intercept and (request.columns[column] is None or spec.kind == "flat"):
            name = "intercept"
        layout[name] = np.append(layout.get(name, np.empty(0, int)), column)

    w = pt.zeros(size)
    # The intercept comes last. Its prior is on the predictor at the columns' means, so it needs the slopes.
    for name in sorted(layout, key=lambda name: name == "intercept"):
        columns = layout[name]
        spec = specs[columns[0]]
        arguments = [_one_if_equal(each) for each in np.transpose([specs[j].arguments for j in columns])]
        if arguments:
            arguments[-1] = arguments[-1] * request.widen
        if spec.scaled:
            arguments[-1] = arguments[-1] * sigma
        if arguments and name == "intercept":
            arguments[0] = arguments[0] - pt.dot(w, means)
        variable = COEFFICIENT_PRIORS[spec.kind].to_pymc(pm, name, len(columns), *arguments)
        w = variable if len(columns) == size else pt.set_subtensor(w[columns], variable)
    return w, layout


def add_cuts(request: PriorRequest, w: Any, count: int, middle: int) -> Any:
    """Add an ordinal model's cuts, as one of them and the gaps between neighbours. w has no intercept."""
    import pymc as pm
    import pytensor.tensor as pt

    cuts = pm.Flat("middle_cut", shape=1)
    if count > 1:
        gaps_below = np.tri(count, count - 1, -1)
        cuts = cuts + pt.dot(gaps_below - gaps_below[middle], pm.HalfFlat("cut_gaps", shape=count - 1))
    spec = request.columns[0] or PriorSpec(None, "normal", (0.0, CUT_WIDTH))
    if spec.arguments:
        means = weighted_moments(request.design.matrix, request.design.counts)[0][1:]
        centred = cuts - pt.dot(w, means) if request.columns[0] is None and len(means) else cuts
        *shape, scale = map(np.float64, spec.arguments)
        with pm.Model(model=None):
            each = COEFFICIENT_PRIORS[spec.kind].to_pymc(pm, "cut", count, *shape, scale * request.widen)
        pm.Potential("cut_prior", pm.logp(each, centred).sum() + math.log(math.factorial(count)))
    return cuts


def weighted_moments(matrix: Array, counts: Array) -> tuple[Array, Array]:
    """Each column's mean and sd. Measuring from the first row makes a constant column's sd exactly zero."""
    gaps = matrix - matrix[0]
    shift = np.average(gaps, axis=0, weights=counts)
    total = counts.sum()
    sds = np.sqrt(counts @ (gaps - shift) ** 2 / (total - 1 if total > 1 else total))
    means = matrix[0] + shift
    return means, np.where(sds > 4e-16 * np.abs(means), sds, 0.0)


def response_unit(request: PriorRequest) -> tuple[float, float]:
    """The centre and the unit of the linear predictor."""
    design = request.design
    if design.kind == "positive":
        rates = design.response if design.offset is None else design.response * np.exp(-design.offset)
        return float(np.log(np.average(rates, weights=design.counts))), 1.0
    if design.kind != "numeric":
        return 0.0, 1.0
    y = design.response if design.offset is None else design.response - design.offset
    (mean,), (sd,) = weighted_moments(y[:, None], design.counts)
    return float(mean), float(sd)


def _one_if_equal(values: Array) -> Any:
    """PyTensor 2.38 trips over a constant vector, and says so loudly."""
    return values[0] if (values == values[0]).all() else values
