"""NUTS on the PyMC model with group effects, in coordinates where it meets no funnel.

It moves in (z, h), with the coefficients and effects at mean(h) + root(h) z. That is only a change of
variables, with its Jacobian, so a poor one costs time and not accuracy.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from bayeslin.core.errors import NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.core.parameters import Curved, Parameters
from bayeslin.core.quiet import quiet_libraries
from bayeslin.core.summary import Summary
from bayeslin.core.target import Target
from bayeslin.methods.groups import peaks
from bayeslin.methods.groups.conditional import NUMPY, Conditional, NumPyOperations, Segments
from bayeslin.methods.groups.importance import require_few_crossed, unbiased_integrator
from bayeslin.methods.groups.integrals import Integrator
from bayeslin.methods.groups.proposal import Proposal
from bayeslin.methods.groups.tally import kept_draws
from bayeslin.methods.nuts.bridge import bridge
from bayeslin.methods.nuts.compiling import Compiled, log_joint_of
from bayeslin.methods.nuts.sampler import CHAINS, run_chains
from bayeslin.models.foreign.graphs import value_shapes
from bayeslin.models.model import Model, Writing, container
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
    moved = _Moved(proposal.conditional)
    settings.progress("Compiling the PyMC model")
    with quiet_libraries():
        compiled = _compile(model.to_pymc(), moved)
        chains, diagnostics, doubts = run_chains(compiled, _shape(proposal), moved, settings, rng, _ATTEMPTS)
        doubts += peaks.doubts(target)
        points = moved.joint_points(chains.flat)[0]
        evidence = error = None
        if target.proper and not doubts:
            settings.progress("Estimating the evidence")
            evidence, error = _evidence(proposal, chains.points, rng)
        effects = Summary.of_chains(points[:, target.effect_span].reshape(CHAINS, -1, count))
    thinned = points[:: max(len(points) // kept_draws(count), 1)]
    return Fit(
        GroupedPosterior(Draws.unweighted(target.population_of(points), CHAINS), Draws.unweighted(thinned)),
        evidence,
        log_evidence_se=error,
        converged=not doubts,
        has_true_tails=True,
        effects=effects.within(target.effect_tails),
        diagnostics=diagnostics,
        doubts=doubts,
        sampler_stats=chains.stats,
    )


@dataclass(frozen=True, eq=False)
class _Moved(Target):
    """The joint target in NUTS's coordinates: z of the nest's columns, z of w, and h."""

    conditional: Conditional

    @cached_property
    def parameters(self) -> Parameters:  # type: ignore[override]
        joint = self.conditional.target.joint.parameters
        place = Curved(lambda points: joint.constrain(self.joint_points(points)[0]))
        return Parameters().plus("value", joint.names, joint.dimension, place, "other")

    def place(self, points: Any, ops: NumPyOperations) -> tuple[Any, list[Any], Any, Any]:
        """w, each of the nest's columns, h, and the log Jacobian."""
        conditional = self.conditional
        ends = np.cumsum([0, *map(len, conditional.positions), len(conditional.dense)])
        *z, dense_z = (points[..., start:stop] for start, stop in zip(ends[:-1], ends[1:], strict=True))
        hyper = points[..., ends[-1] :]
        dense, log_jacobian = conditional.place_dense(hyper, dense_z, ops)
        effects, log_sds = conditional.place_nest(hyper, ops.times(conditional.rest, dense), z, ops)
        return dense, effects, hyper, log_jacobian + sum(each.sum(axis=-1) for each in log_sds)

    def joint_points(self, points: Array) -> tuple[Array, Array]:
        result = np.empty_like(points)
        log_jacobian = np.empty(len(points))
        for some in blocks(len(points), self.conditional.cost, cells=1 << 19):
            dense, effects, hyper, log_jacobian[some] = self.place(points[some], NUMPY)
            result[some] = np.hstack([self.conditional.assemble(dense, effects), hyper])
        return result, log_jacobian

    def _log_density(self, points: Array) -> Array:
        placed, log_jacobian = self.joint_points(points)
        return self.conditional.target.joint.log_density(placed) + log_jacobian

    def _gradient(self, points: Array) -> Array:
        raise NotImplementedError("PyTensor differentiates this density")

    def starts(self) -> list[Array]:
        return [np.append(np.zeros(self.dimension - len(self.conditional.hyper)), self.conditional.hyper)]


def _shape(proposal: Proposal) -> Gaussian:
    """z is about standard normal, and h is where the approximation has it."""
    target = proposal.conditional.target
    size = target.joint.hyper_size
    hyper = proposal.copula.place(np.random.default_rng(0).standard_normal((2000, size)))
    low, centre, high = np.quantile(hyper, [0.16, 0.5, 0.84], axis=0)
    sd = np.append(np.ones(target.joint.latent_size), np.minimum((high - low) / 2, 1))
    return Gaussian(np.append(np.zeros(len(sd) - size), centre), BlockRoot(sd[:, None, None]))


class _PyTensorOperations(NumPyOperations):
    def __init__(self) -> None:
        import pytensor.tensor as pt

        self.xp = pt

    def total(self, values: Any, segments: Segments) -> Any:
        values = self.xp.as_tensor(values)
        if values.ndim == 1:
            return self.xp.zeros(len(segments.sizes))[segments.owners].inc(values)
        return self.xp.zeros((len(segments.sizes), values.shape[0]))[segments.owners].inc(values.T).T

    def spread(self, values: Any, segments: Segments) -> Any:
        return values[segments.owners]

    def times(self, matrix: Any, vectors: Any) -> Any:
        """A sparse matrix is gathered and summed."""
        if not sparse.issparse(matrix):
            return self.xp.dot(matrix, vectors)
        entries = matrix.tocoo()
        products = vectors[entries.col] * entries.data
        if np.array_equal(entries.row, np.arange(matrix.shape[0])):
            return products
        return self.xp.zeros(matrix.shape[0])[entries.row].inc(products)

    def cholesky(self, matrix: Any) -> Any:
        return self.xp.linalg.cholesky(matrix, on_error="nan")

    def solve(self, triangle: Any, vectors: Any, lower: bool) -> Any:
        return self.xp.linalg.solve_triangular(triangle, vectors, lower=lower, check_finite=False)


def _compile(writing: Writing, moved: _Moved) -> Compiled:
    import nutpie
    import pymc as pm
    from pytensor.graph.replace import graph_replace

    model, conditional = writing.model, moved.conditional
    size = moved.dimension
    ops = _PyTensorOperations()
    # Built first: inside another model's context, PyMC would register its helper variables there.
    log_joint = log_joint_of(writing)
    shapes = value_shapes(model)
    order = np.concatenate(
        [*conditional.positions, conditional.dense, np.arange(size - len(conditional.hyper), size)]
    )
    with pm.Model(model=None, check_bounds=False) as sampled:
        points = container("m", np.zeros(size)) + container("s", np.ones(size)) * pm.Flat("z", shape=size)
        dense, effects, hyper, log_jacobian = moved.place(points, ops)
        placed = ops.xp.concatenate([*effects, dense, hyper])
        replacements = {}
        for variable in model.free_RVs:
            value = model.rvs_to_values[variable]
            piece = ops.times(sparse.csr_array(writing.layout[variable.name])[:, order], placed)
            replacements[value] = value.type.filter_variable(piece.reshape(shapes[value.name]))
        pm.Potential("log_joint", graph_replace(log_joint, replacements, strict=False) + log_jacobian)
    compiled = nutpie.compile_pymc_model(sampled)
    return Compiled(
        lambda q, by: compiled.with_data(m=q.mean, s=by * q.root.apply(np.ones(size))), reshapes=False
    )


@dataclass(frozen=True, eq=False)
class _Collapsed(Target):
    """z of w and h, with the nest integrated out. A Gaussian can bridge to this, unlike the joint."""

    integrator: Integrator

    def _log_density(self, points: Array) -> Array:
        conditional = self.integrator.conditional
        z, hyper = np.split(points, [len(conditional.dense)], axis=1)
        dense, log_jacobian = conditional.place_many(hyper, z)
        return self.integrator.log_density(dense, hyper) + log_jacobian

    def _gradient(self, points: Array) -> Array:
        raise NotImplementedError("bridge sampling needs no gradient")

    def starts(self) -> list[Array]:
        return []


def _evidence(proposal: Proposal, chains: Array, rng: np.random.Generator) -> tuple[float, float]:
    collapsed = _Collapsed(unbiased_integrator(proposal, rng, quiet=0.01))
    nest = sum(map(len, proposal.conditional.positions))
    chains = chains[:, :: max(chains.shape[1] // _BRIDGE_DRAWS, 1), nest:]
    half = chains.shape[1] // 2
    # The first half only shapes the bridge's Gaussian, and needs no density.
    logs = np.zeros(chains.shape[:2])
    logs[:, half:] = collapsed.log_density(np.concatenate(chains[:, half:])).reshape(len(chains), -1)
    return bridge(collapsed, chains, logs, rng)
