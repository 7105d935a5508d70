"""NUTS on a model with group effects, in coordinates where it meets no funnel."""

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
from bayeslin.methods.groups.proposal import Proposal
from bayeslin.methods.groups.recentring import Recentred
from bayeslin.methods.groups.shrinking import Shrunk
from bayeslin.methods.groups.tally import kept_draws
from bayeslin.methods.nuts.bridge import bridge
from bayeslin.methods.nuts.checking import Writings
from bayeslin.methods.nuts.compiling import LOADING, Compiled, log_joint_of, pymc_density, traced_sampler
from bayeslin.methods.nuts.nutpie_sampler import NutpieSampler
from bayeslin.methods.nuts.protocol import CHAINS, Sampler
from bayeslin.methods.nuts.sampler import run_chains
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
_BRIDGE_DRAWS = 1000
"""From each chain."""


def nuts(model: Model, target: GroupedTarget, settings: Settings) -> Fit:
    require_few_crossed(target)
    if (count := len(target.effect_names)) > MOST_EFFECTS:
        raise NotApplicable(
            f"NUTS here is limited to {MOST_EFFECTS:,} group effects, and the model has {count:,}"
        )
    rng = settings.rng("nuts")
    proposal = Proposal.of(target, settings)
    start = _shape(proposal)
    settings.progress("Compiling the PyMC model" if settings.only_pymc else LOADING)
    with quiet_libraries():
        prepare = _in_graph if settings.only_pymc else _recentred
        moved, compiled = prepare(model, proposal.conditional, start)
        chains, diagnostics, doubts = run_chains(compiled, start, moved, settings, rng, _ATTEMPTS)
        doubts += peaks.doubts(target)
        points = moved.joint_points(chains.flat)[0]
        evidence = error = None
        if target.proper and not doubts:
            settings.progress("Estimating the evidence")
            evidence, error = _evidence(proposal, points.reshape(chains.points.shape), rng)
        effects = Summary.of_chains(points[:, target.effect_span].reshape(CHAINS, -1, count), settings.levels)
    by_chain = points.reshape(chains.points.shape)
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


def _shape(proposal: Proposal) -> Gaussian:
    """z is about standard normal, and h is where the approximation has it."""
    target = proposal.conditional.target
    size = target.joint.hyper_size
    hyper = proposal.copula.place(np.random.default_rng(0).standard_normal((2000, size)))
    low, centre, high = np.quantile(hyper, [0.16, 0.5, 0.84], axis=0)
    sd = np.append(np.ones(target.joint.latent_size), np.minimum((high - low) / 2, 1))
    return Gaussian(np.append(np.zeros(len(sd) - size), centre), BlockRoot(sd[:, None, None]))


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


def _recentred(model: Model, conditional: Conditional, start: Gaussian) -> tuple[Any, Compiled]:
    recentred = Recentred(conditional)
    joint = conditional.target.joint
    scale = start.root.apply(np.ones(recentred.dimension))

    def at(_: Gaussian, multiple: float) -> Sampler:
        return traced_sampler(joint, lambda z: recentred.traced(start.mean + multiple * scale * z), multiple)

    writings = Writings(joint, lambda points: pymc_density(model.to_pymc(), points), recentred.joint_points)
    return recentred, Compiled(at, "compiled", writings, reshapes=False)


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
