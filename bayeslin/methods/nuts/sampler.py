"""A model under NUTS: run to the ESS asked for, diagnosed, and retried with safer settings."""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.target import Target
from bayeslin.methods.best import as_gaussian, best_posterior
from bayeslin.methods.ep import ep
from bayeslin.methods.exact import exact
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.modes.coverage import Coverage
from bayeslin.methods.nuts.bridge import bridge
from bayeslin.methods.nuts.checking import check_writings
from bayeslin.methods.nuts.compiling import Compiled, compile_model
from bayeslin.methods.nuts.diagnostics import LEAST_BFMI, LEAST_ESS, MOST_RHAT, diagnose, doubts_of
from bayeslin.methods.nuts.postponing import now_or_later
from bayeslin.methods.nuts.protocol import CHAINS, Sampler
from bayeslin.methods.nuts.second_opinion import second_opinion
from bayeslin.methods.vb import vb
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.curvature import NotPositiveDefinite
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian

_ATTEMPTS: tuple[tuple[float, int], ...] = ((0.8, 150), (0.95, 600), (0.99, 1500), (0.999, 2000))
"""The acceptance rate to aim for, and the warm-up."""
_DISPERSION = 2.5
"""Chains start up to this many of the approximation's sds from its centre, in every direction."""
_MOST_DRAWS_PER_ESS = 30
_MOST_CELLS = 40_000_000
_TRIAL_DRAWS = 250


@dataclass(frozen=True, eq=False)
class Chains:
    points: Array
    """(chains, draws, dimension)."""
    stats: dict[str, Array]
    seconds: float

    def __add__(self, more: "Chains") -> "Chains":
        stats = {name: np.hstack([values, more.stats[name]]) for name, values in self.stats.items()}
        return Chains(np.hstack([self.points, more.points]), stats, self.seconds + more.seconds)

    @property
    def flat(self) -> Array:
        return self.points.reshape(-1, self.points.shape[2])


def nuts(model: Model, settings: Settings) -> Fit:
    target = model.target
    rng = settings.rng("nuts")
    if target.dimension > MOST_PARAMETERS:
        raise NotApplicable(f"NUTS here is limited to {MOST_PARAMETERS:,} parameters")
    with quiet_libraries():
        compiled = compile_model(model, settings)
        started = time.perf_counter()
        coverage = Coverage(target)
        several = len(coverage.modes) > 1
        approximation = (
            coverage.modes[0] if several else best_posterior(target, (exact, local_laplace, ep, vb))
        )
        shape = as_gaussian(approximation, target)
        seconds = time.perf_counter() - started
        # With no approximation to whiten by, a short warm-up cannot be enough.
        attempts = _ATTEMPTS if approximation else _ATTEMPTS[1:]
        attempts = attempts[:1] if coverage.doubts else attempts
        chains, diagnostics, doubts = run_chains(compiled, shape, target, settings, rng, attempts)
        diagnostics["sampling_seconds"] += seconds
        draws = Draws.unweighted(chains.flat, CHAINS)
        disagreements, advice = second_opinion(target, coverage, draws, not doubts, settings)
        doubts += coverage.doubts + disagreements
        evidence = error = None
        if target.proper and not doubts and len(draws.points) > 8 * target.dimension:
            settings.progress("Estimating the evidence")
            evidence, error = bridge(target, chains.points, chains.stats["lp"], rng)
    diagnostics |= coverage.diagnostics(trusted=not doubts) | advice
    return Fit(
        draws,
        evidence,
        log_evidence_se=error,
        converged=not doubts,
        has_true_tails=True,
        diagnostics=diagnostics,
        doubts=doubts,
        notes=coverage.notes,
        sampler_stats=chains.stats,
    )


def run_chains(
    compiled: Compiled,
    shape: Gaussian,
    target: Target,
    settings: Settings,
    rng: np.random.Generator,
    attempts: tuple[tuple[float, int], ...] = _ATTEMPTS,
    least_yield: float = 0.0,
) -> tuple[Chains, dict[str, Any], tuple[str, ...]]:
    """The chains of the first attempt that is trusted, or of the last; their diagnostics; and any doubts.

    With `least_yield`, chains whose first draws give less ESS for each gradient are given up.
    """
    seconds = 0.0
    for accept, tune in attempts:
        sampler = compiled.at(shape, _DISPERSION)
        chains, diagnostics = _run(sampler, shape, target, accept, tune, settings, rng, least_yield)
        check = partial(check_writings, sampler, shape, _DISPERSION, chains.flat, chains.stats["lp"].ravel())
        seconds += chains.seconds
        if not (doubts := doubts_of(diagnostics)):
            break
        settings.progress(f"NUTS is not trusted yet: {doubts[0]}")
        if compiled.reshapes:
            shape = _reshaped(chains, shape)
    now_or_later(partial(check, compiled.writings))
    run = {"density": compiled.density, "target_accept": accept, "warmup": tune, "sampling_seconds": seconds}
    return chains, diagnostics | run, doubts


def _run(
    sampler: Sampler,
    shape: Gaussian,
    target: Target,
    accept: float,
    tune: int,
    settings: Settings,
    rng: np.random.Generator,
    least_yield: float,
) -> tuple[Chains, dict[str, Any]]:
    """Lengthen the chains until they have the ESS, or until more of the same could not be trusted."""
    wanted = max(settings.ess, LEAST_ESS)
    most = min(_MOST_DRAWS_PER_ESS * max(wanted, 2000), _MOST_CELLS // target.dimension) // CHAINS
    more_draws = sampler.start(accept, tune, rng, settings.progress)

    def sample(draws: float, label: str) -> Chains:
        started = time.perf_counter()
        z, stats = more_draws(int(draws), label)
        points = shape.mean + shape.root.apply(_DISPERSION * z)
        return Chains(points, stats, time.perf_counter() - started)

    # A retry may well fail too, and its steps are short, so it begins with few draws.
    first = min(max(-(-wanted // CHAINS), 500), most if accept < 0.99 else 500)
    first = _TRIAL_DRAWS if least_yield else first
    chains = sample(first, f"Sampling {CHAINS} chains of {first:,} draws")
    while True:
        found = _diagnose(chains, target)
        have = chains.points.shape[1]
        shortfall = max(wanted / found["ess_min"], LEAST_ESS / found["ess_tail_min"])
        if found["rhat_max"] >= MOST_RHAT:
            shortfall = max(shortfall, 1.5)
        hopeless = found["divergences"] or not found["rhat_max"] < 1.1 or not found["bfmi_min"] > LEAST_BFMI
        slow = have == first and found["ess_min"] < least_yield * chains.stats["n_steps"].sum()
        if shortfall <= 1 or slow or hopeless or have >= most:
            return chains, found
        more = min(max(have * (1.1 * shortfall - 1), 250), most - have)
        # An ESS from few draws is rough, so the chains are at most made five times as long.
        more = min(more, 4 * have)
        chains += sample(more, f"Sampling more, as the ESS is {found['ess_min']:,.0f} of {wanted:,}")


def _diagnose(chains: Chains, target: Target) -> dict[str, Any]:
    """Over the reported parameters."""
    values = target.parameters.constrain(chains.flat).T.reshape(-1, *chains.points.shape[:2])
    values = values / np.maximum(values.std(axis=(1, 2), keepdims=True), 1e-300)
    # A constrained parameter can be constant, as a Cholesky factor's corner is.
    values = values[np.ptp(values, axis=(1, 2)) > 0] if np.ptp(chains.points, axis=1).all() else values
    return diagnose(values, chains.stats)


def _reshaped(chains: Chains, otherwise: Gaussian) -> Gaussian:
    """The next attempt is whitened by this one's draws, if they are enough to estimate a covariance."""
    if len(chains.flat) < 20 * chains.flat.shape[1]:
        return otherwise
    distance = np.abs(otherwise.root.whiten(chains.flat - otherwise.mean)).max(axis=1)
    try:
        return Gaussian.matching(chains.flat[distance <= np.quantile(distance, 0.98)])
    except NotPositiveDefinite:
        return otherwise
