"""NUTS on a model with group effects, in coordinates where it meets no funnel."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings, spaced_draws
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.summary import Summary
from bayeslin.core.target import Target
from bayeslin.methods.groups import peaks
from bayeslin.methods.groups.conditional import Conditional
from bayeslin.methods.groups.importance import require_few_crossed, unbiased_integrator
from bayeslin.methods.groups.integrals import Integrator
from bayeslin.methods.groups.proposal import Proposal, solution_at
from bayeslin.methods.groups.recentring import Recentred
from bayeslin.methods.groups.shrinking import Shrunk
from bayeslin.methods.groups.tally import kept_draws
from bayeslin.methods.nuts.bridge import bridge
from bayeslin.methods.nuts.checking import Placing, Writings
from bayeslin.methods.nuts.compiling import LOADING, Compiled, log_joint_of, pymc_density, traced_sampler
from bayeslin.methods.nuts.nutpie_sampler import NutpieSampler
from bayeslin.methods.nuts.protocol import CHAINS, Sampler
from bayeslin.methods.nuts.sampler import Chains, run_chains
from bayeslin.models.foreign.graphs import cut_from, value_shapes
from bayeslin.models.model import Model, container
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.sparse import BlockRoot
from bayeslin.posteriors.draws import Draws
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.posteriors.grouped import GroupedPosterior
from bayeslin.targets.groups.target import GroupedTarget

MOST_EFFECTS = 10_000
"""NUTS keeps every draw of every effect."""
_ATTEMPTS = ((0.85, 300), (0.95, 600), (0.99, 1500))
_MANY_LEVELS = 20
_LEAST_YIELD = 0.002
"""Below this ESS for each gradient, the exact change of variables repays its cost."""
_HYPER_SD = 0.4
"""Of a log sd, until warm-up has measured it. With many levels this spreads the chains' starts widely."""
_BRIDGE_DRAWS = 1000
"""From each chain."""


def nuts(model: Model, target: GroupedTarget, settings: Settings) -> Fit:
    require_few_crossed(target)
    if (count := len(target.effect_names)) > MOST_EFFECTS:
        raise NotApplicable(
            f"NUTS here is limited to {MOST_EFFECTS:,} group effects, and the model has {count:,}"
        )
    rng = settings.rng("nuts")
    with quiet_libraries():
        moved, chains, diagnostics, doubts = _sample(model, target, settings, rng)
        doubts += peaks.doubts(target)
        points = moved.joint_points(chains.flat)[0]
        evidence = error = None
        if target.proper and not doubts:
            proposal = Proposal.of(target, settings)
            settings.progress("Estimating the evidence")
            evidence, error = _evidence(proposal, points.reshape(chains.points.shape), rng)
        effects = Summary.of_chains(points[:, target.effect_span].reshape(CHAINS, -1, count), settings.levels)
    by_chain: Array = points.reshape(chains.points.shape)
    kept = np.concatenate(by_chain[:, spaced_draws(by_chain.shape[1], kept_draws(count) // CHAINS)])
    return Fit(
        GroupedPosterior(
            Draws.unweighted(target.population_of(points), CHAINS), Draws.unweighted(kept, CHAINS)
        ),
        evidence,
        log_evidence_se=error,
        converged=not doubts,
        has_true_tails=True,
        effects=effects.within(target.effect_tails),
        diagnostics=diagnostics,
        doubts=doubts,
        sampler_stats=chains.stats,
    )


def _sample(
    model: Model, target: GroupedTarget, settings: Settings, rng: np.random.Generator
) -> tuple[Shrunk | Recentred, Chains, dict[str, Any], tuple[str, ...]]:
    """In the cheap coordinates, if they suit the model and their chains are trusted; or in the exact."""
    settings.progress("Compiling the PyMC model" if settings.only_pymc else LOADING)
    seconds = 0.0
    if not settings.only_pymc and _suits_shrinking(target):
        started = time.perf_counter()
        hyper = peaks.rough_peaks(target)[0]
        shrunk = Shrunk.about(target, hyper, solution_at(target, hyper).q)
        start = _shape(target, hyper, np.full(len(hyper), _HYPER_SD))
        seconds += time.perf_counter() - started
        compiled = _traced(model, target, start, shrunk.joint_points, shrunk.joint_points)
        chains, found, doubts = run_chains(
            compiled, start, shrunk, settings, rng, _ATTEMPTS[:1], _LEAST_YIELD
        )
        seconds += found["sampling_seconds"]
        if not doubts and found["ess_min"] >= settings.ess:
            return shrunk, chains, found | {"sampling_seconds": seconds}, doubts
    started = time.perf_counter()
    proposal = Proposal.of(target, settings)
    drawn = proposal.copula.place(np.random.default_rng(0).standard_normal((2000, target.joint.hyper_size)))
    low, centre, high = np.quantile(drawn, [0.16, 0.5, 0.84], axis=0)
    start = _shape(target, centre, np.minimum((high - low) / 2, 1))
    seconds += time.perf_counter() - started
    if settings.only_pymc:
        moved, compiled = _in_graph(model, proposal.conditional, start)
    else:
        moved = Recentred(proposal.conditional)
        compiled = _traced(model, target, start, moved.traced, moved.joint_points)
    chains, found, doubts = run_chains(compiled, start, moved, settings, rng, _ATTEMPTS)
    return moved, chains, found | {"sampling_seconds": seconds + found["sampling_seconds"]}, doubts


def _suits_shrinking(target: GroupedTarget) -> bool:
    """It moves one effect at a time, which is not enough where few levels, nesting or slopes tie them."""
    simple = all(group.place.count >= _MANY_LEVELS and group.place.size == 1 for group in target.groups)
    return (
        simple and len(target.nest) == 1 and target.joint.structured and len(peaks.rough_peaks(target)) == 1
    )


def _shape(target: GroupedTarget, hyper: Array, hyper_sd: Array) -> Gaussian:
    """z is about standard normal."""
    size = target.joint.latent_size
    sd = np.append(np.ones(size), hyper_sd)
    return Gaussian(np.append(np.zeros(size), hyper), BlockRoot(sd[:, None, None]))


def _in_graph(model: Model, conditional: Conditional, start: Gaussian) -> tuple[Any, Compiled]:
    """The change of variables is part of PyMC's graph, and PyTensor differentiates the whole."""
    import nutpie
    import pymc as pm
    import pytensor.tensor as pt
    from pytensor.graph.replace import graph_replace

    writing = model.to_pymc()
    target = conditional.target
    shrunk = Shrunk.about(target, conditional.hyper, Gaussian(conditional.mean, conditional._root))
    size = shrunk.dimension
    scale = start.root.apply(np.ones(size))
    to_values = writing.sparse_matrix.tocoo()
    log_joint = log_joint_of(writing)
    with pm.Model(model=None, check_bounds=False) as flat:
        point = start.mean + container("scale", scale) * pm.Flat("z", shape=size)
        theta, log_jacobian = shrunk.joint_points(point, pt)
        values = pt.zeros(size)[to_values.row].inc(to_values.data * theta[to_values.col])
        pieces = cut_from(values, writing.model, value_shapes(writing.model))
        pm.Potential("log_joint", graph_replace(log_joint, pieces, strict=False) + log_jacobian)
    compiled = nutpie.compile_pymc_model(flat)
    writings = Writings(target.joint, place=shrunk.joint_points)
    return shrunk, Compiled(
        lambda _, by: NutpieSampler(compiled.with_data(scale=by * scale)), "pymc", writings, reshapes=False
    )


def _traced(
    model: Model, target: GroupedTarget, start: Gaussian, traced: Placing, place: Placing
) -> Compiled:
    """`traced` is `place`, in a form that can be recorded."""
    scale = start.root.apply(np.ones(len(start.mean)))

    def at(_: Gaussian, multiple: float) -> Sampler:
        return traced_sampler(target.joint, lambda z: traced(start.mean + multiple * scale * z), multiple)

    writings = Writings(target.joint, lambda points: pymc_density(model.to_pymc(), points), place)
    return Compiled(at, "compiled", writings, reshapes=False)


@dataclass(frozen=True, eq=False)
class _Collapsed(Target):
    """z of w and h, with the nest integrated out. A Gaussian can bridge to this, unlike the joint."""

    integrator: Integrator

    def _log_density(self, points: Array) -> Array:
        conditional = self.integrator.conditional
        z, hyper = np.split(points, [len(conditional.dense)], axis=1)
        dense, log_jacobian = conditional.place_many(hyper, z)
        return self.integrator.log_density(dense, hyper) + log_jacobian


def _evidence(proposal: Proposal, chains: Array, rng: np.random.Generator) -> tuple[float, float]:
    collapsed = _Collapsed(unbiased_integrator(proposal, rng, quiet=0.01))
    conditional = proposal.conditional
    chains = chains[:, :: max(chains.shape[1] // _BRIDGE_DRAWS, 1)]
    hyper = np.concatenate(chains)[:, conditional.target.effect_span.stop :]
    dense = np.concatenate(chains)[:, conditional.dense]
    z = [conditional.whiten_dense(hyper[some], dense[some]) for some in blocks(len(dense), conditional.cost)]
    chains = np.hstack([np.vstack(z), hyper]).reshape(*chains.shape[:2], -1)
    half = chains.shape[1] // 2
    # The first half only shapes the bridge's Gaussian, and needs no density.
    logs = np.zeros(chains.shape[:2])
    logs[:, half:] = collapsed.log_density(np.concatenate(chains[:, half:])).reshape(len(chains), -1)
    return bridge(collapsed, chains, logs, rng)
