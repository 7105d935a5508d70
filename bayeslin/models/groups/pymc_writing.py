"""The group effects' PyMC writing, from the raw columns and the user's text.

The NumPy writing has the LKJ density in closed form. Here it is built from its beta-distributed partial
correlations, and each effect is normal given those before it.
"""

from itertools import combinations
from typing import Any

import numpy as np

from bayeslin.inputs.design import Design
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.models.priors.pymc_writing import WIDTH, response_unit, weighted_moments
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec
from bayeslin.terms.priors.table import POSITIVE_PRIORS


def add_groups(request: PriorRequest, design: Design) -> Any:
    """Add each grouping's variables to the model being built. Returns their sum in the linear predictor."""
    import pymc as pm

    total: Any = 0.0
    for number, (grouping, scaling) in enumerate(zip(design.groups, request.design.groups, strict=True)):
        means, spreads = weighted_moments(scaling.values, request.design.counts)
        scales = WIDTH * response_unit(request)[1] / np.where(spreads > 0, spreads, np.abs(means))
        sds = []
        for column, (name, scale) in enumerate(zip(grouping.sd_names, scales, strict=True)):
            spec = request.groups[name] or PriorSpec(name, "half_student_t", (3, scale))
            arguments = map(np.float64, spec.arguments)
            sds.append(POSITIVE_PRIORS[spec.kind].to_pymc(pm, f"sd_{number}_{column}", *arguments))
        for columns in grouping.sets:
            for column, effects in _add_set(request, grouping, number, columns, sds).items():
                values = grouping.values[:, column]
                total = total + (
                    effects[grouping.index] if (values == 1).all() else effects[grouping.index] * values
                )
    return total


def _add_set(
    request: PriorRequest, grouping: Grouping, number: int, columns: tuple[int, ...], sds: list[Any]
) -> dict[int, Any]:
    import pymc as pm

    partials = {}
    for (j, i), name in zip(
        combinations(range(len(columns)), 2), grouping.correlation_names(columns), strict=True
    ):
        spec = request.groups[name]
        shape = np.float64((spec.arguments[0] if spec else 1) + (len(columns) - 2 - j) / 2)
        partials[j, i] = pm.Beta(f"partial_{number}_{columns[j]}_{columns[i]}", shape, shape)
    effects = {}
    standardised: list[Any] = []
    for i, column in enumerate(columns):
        mean: Any = 0.0
        sd = sds[column]
        for j, earlier in enumerate(standardised):
            mean = mean + sd * (2 * partials[j, i] - 1) * earlier
            sd = sd * 2 * pm.math.sqrt(partials[j, i] * (1 - partials[j, i]))
        effects[column] = pm.Normal(f"b_{number}_{column}", mean, sd, shape=len(grouping.levels))
        standardised.append((effects[column] - mean) / sd)
    return effects
