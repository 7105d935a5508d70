"""What a page shows of the reference: each condition of trust, and its ranks or its weights."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.fit import Fit
from bayeslin.core.weights import khat_limit
from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.grading.few_draws import population_posterior
from bayeslin.grading.grades import GOOD
from bayeslin.grading.measures import spread_rows
from bayeslin.grading.trust import MODE_CODES
from bayeslin.methods.importance import samples as importance
from bayeslin.methods.nuts.diagnostics import LEAST_BFMI, LEAST_ESS, MOST_RHAT
from bayeslin.numerics.arrays import Array

_RANKED_DRAWS = 500
Condition = tuple[str, float, int, str, bool]
"""A diagnostic, its value, the decimals worth showing, what trust needs, and whether it has that."""


def conditions(comparison: Comparison, fit: Fit) -> list[Condition]:
    """The sampler's own, with its own thresholds; then any other that failed."""
    found = fit.diagnostics
    ess = found["ess_min"]
    if comparison.reference.traits.chains:
        rhat, tail, bfmi = found["rhat_max"], found["ess_tail_min"], found["bfmi_min"]
        rows = [
            ("Largest R-hat", rhat, 4, f"< {MOST_RHAT}", rhat < MOST_RHAT),
            ("Least bulk ESS", ess, 0, f"≥ {LEAST_ESS}", ess >= LEAST_ESS),
            ("Least tail ESS", tail, 0, f"≥ {LEAST_ESS}", tail >= LEAST_ESS),
            ("Divergences", found["divergences"], 0, "0", not found["divergences"]),
            ("Least E-BFMI", bfmi, 2, f"> {LEAST_BFMI}", bfmi > LEAST_BFMI),
        ]
    else:
        limit = khat_limit(found["draws"])
        rows = [
            ("Pareto k-hat", found["khat"], 2, f"< {limit:.2f}", found["khat"] < limit),
            ("ESS", ess, 0, f"≥ {importance.LEAST_ESS:,}", ess >= importance.LEAST_ESS),
        ]
    codes = comparison.doubt_codes
    if modes := sum(code in MODE_CODES for code in codes):
        rows.append(("Doubts about modes and their weights", modes, 0, "0", False))
    if missed := codes.count("missing-mass"):
        rows.append(("Signs of missing mass in the evidence", missed, 0, "0", False))
    if "noise" in codes:
        rows.append(("Noise floor ÷ limit for good", (comparison.noise_floor / GOOD).max(), 2, "≤ 1", False))
    return rows


@dataclass(frozen=True, eq=False)
class Ranks:
    """For the parameters whose chains differ most."""

    parameters: list[int]
    draws: Array
    """(chains, draws, parameters), thinned."""
    limit: float


def ranks(reference: Entry, fit: Fit) -> Ranks:
    draws = reference.draws
    chains, length, parameters = draws.shape
    # The band is for independent draws, so keep no more than the chains are worth.
    ess = min(fit.diagnostics["ess_min"], fit.diagnostics["ess_tail_min"])
    kept = spread_rows(length, int(np.clip(ess / chains, 100, _RANKED_DRAWS)))
    apart = np.nan_to_num(draws.mean(axis=1).std(axis=0) / reference.flat.std(axis=0), nan=-1)
    chosen = [at for at in np.argsort(-apart, kind="stable")[:3] if np.ptp(draws[..., at]) > 0] or [0]
    return Ranks(chosen, draws[:, kept][..., chosen], rank_limit(chains, len(kept), parameters))


def rank_limit(chains: int, draws: int, parameters: int) -> float:
    """What 1 run in 100 of mixed chains would pass anywhere: Kolmogorov's tail 2 exp(−2x²), shared
    among all chains and parameters. A chain is part of the pool, so its variance is (1 − 1/chains)/draws."""
    return float(np.sqrt((1 - 1 / chains) / draws * np.log(2 * chains * parameters / 0.01) / 2))


def carried_weight(fit: Fit) -> Array:
    """(draws + 1,): the share of the weight that the heaviest 0, 1, 2, … draws carry."""
    return np.append(0, np.sort(population_posterior(fit).representatives()[1])[::-1].cumsum())
