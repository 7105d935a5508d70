"""A Gaussian for the coefficients and effects at any h, cheap enough to make at every draw.

It puts fixed Gaussian sites for the rows, and the true prior for the effects. Written as

    (w, b) = mean(h) + root(h) z

it takes the funnel out of the posterior: z is nearly standard normal, whatever h is. Quadrature and
importance sampling place their points by it, and neither needs it to be right.

w is the crossed effects and then the coefficients. b is the effects of the nest, whose columns are
eliminated one at a time, finest first. Levels lie along the last axis of every array.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from bayeslin.methods.integration import Solution
from bayeslin.numerics.arrays import Array, blocks
from bayeslin.numerics.curvature import RowCurvature
from bayeslin.posteriors.gaussian import Gaussian
from bayeslin.targets.groups.effects import Effects
from bayeslin.targets.groups.target import GroupedTarget
from bayeslin.targets.latent import LatentTarget

_MOST_FACTORISED = 100
_MOST_WORK = 2e6
"""w is factorised afresh at each h if it is no longer than the one, and that costs no more than the other."""


@dataclass(frozen=True, eq=False)
class Segments:
    """Items that lie in order, so that each stretch of them has one owner."""

    owners: Array

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.owners)

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def total(self, values: Array) -> Array:
        """For each owner, the sum over its items."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Array) -> Array:
        """For each item, its owner's value."""
        return np.repeat(values, self.sizes, axis=-1)


def _solve(triangles: Array, vectors: Array) -> Array:
    return np.linalg.solve(triangles, vectors[..., None])[..., 0]


@dataclass(frozen=True, eq=False)
class Elimination:
    """Column a, given the later ones, has mean shiftₐ / pivotₐ − Σ ratioₐc b_c and precision pivotₐ."""

    pivots: list[Any]
    ratios: list[dict[int, Any]]


class Conditional:
    """Rows are sorted by the nest, and so are its levels."""

    def __init__(self, target: GroupedTarget, hyper: Array, solution: Solution) -> None:
        self.target = target
        self.hyper = hyper
        self.order = np.lexsort([group.index for group in target.nest])
        self.segments: list[Segments] = []
        """Rows into the finest levels, and then each grouping's levels into the next one's."""
        self.positions: list[Array] = []
        """For each column of the nest, where its levels' effects stand in u."""
        self.stages: list[range] = []
        """The columns of each grouping."""
        rows = self.order
        for group in target.nest:
            changes = np.diff(group.index[rows], prepend=-1) != 0
            self.segments.append(Segments(np.cumsum(changes) - 1))
            rows = rows[changes]
            place = group.place
            self.stages.append(range(len(self.positions), len(self.positions) + place.size))
            self.positions += [place.start + group.index[rows] * place.size + a for a in range(place.size)]
        self.values = [column[self.order] for group in target.nest for column in group.values.T]
        self.dense = np.r_[
            (*(slice(g.place.start, g.place.stop) for g in target.crossed), slice(target.coefficients))
        ]
        """Where w stands in u."""
        rest = target.rows[self.order][:, self.dense]
        self.rest = rest.toarray() if len(self.dense) <= 64 else rest
        self.mean = solution.q.mean
        self._root = solution.q.root
        self._take_sites(target.joint.given(hyper), solution)

    def _take_sites(self, given: LatentTarget, solution: Solution) -> None:
        """Each row becomes exp(shift ζ − precision ζ² / 2), where ζ is η less the offset."""
        target = self.target
        latent = solution.q.mean
        sites = []
        for at, group in enumerate(given.factors[: 1 + len(target.prior.factors)]):
            a = group.map.apply(latent)
            if solution.state is None:
                _, slope, second = group.term.derivatives(a)
                tau = np.maximum(-second, 0)
            else:
                tau = np.maximum(solution.state[at][0], 0)
                slope = solution.state[at][1] - solution.state[at][0] * a
            sites.append((group.counts * tau, group.counts * (slope + tau * group.map.change(latent))))
        scale = target.row_scale if target.noise_axis is None else np.exp(-self.hyper[target.noise_axis])
        self.precision = (sites[0][0] * scale**2)[self.order]
        self.shift = (sites[0][1] * scale)[self.order]
        prior = RowCurvature.zero(len(latent))
        prior_shift = np.zeros(len(latent))
        for group, (tau, nu) in zip(given.factors[1:], sites[1:], strict=False):
            prior = group.map.add_curvature(prior, tau)
            prior_shift += group.map.transpose(nu)
        self.prior_precision = prior.diagonal[self.dense]
        self.prior_shift = prior_shift[self.dense]

    @cached_property
    def _information(self) -> dict[tuple[int, int], Array]:
        columns = range(len(self.values))
        return {
            (a, c): self.segments[0].total(self.precision * self.values[a] * self.values[c])
            for a in columns
            for c in columns[a:]
        }

    @cached_property
    def _pulls(self) -> list[tuple[Array, Any]]:
        """For each column: the finest levels' shifts, and the matrix by which w takes from them."""
        rows = self.segments[0]
        places = rows.owners, np.arange(len(self.shift))
        return [
            (rows.total(self.shift * each), sparse.csr_array((self.precision * each, places)) @ self.rest)
            for each in self.values
        ]

    def data_weight(self, hyper: Any) -> Any:
        """Gaussian noise changes how much the rows say."""
        axis = self.target.noise_axis
        return 1.0 if axis is None else np.exp(2 * (self.hyper[axis] - hyper[..., axis : axis + 1]))

    def eliminate(self, hyper: Any) -> Elimination:
        weight = self.data_weight(hyper)
        matrix = {pair: weight * entry for pair, entry in self._information.items()}
        pivots, ratios = [], []
        for number, (group, own) in enumerate(zip(self.target.nest, self.stages, strict=True)):
            if number:
                matrix = {
                    (a, c): self.segments[number].total(e) for (a, c), e in matrix.items() if a >= own[0]
                }
            precision = group.covariance.precision(hyper)
            for a in own:
                for c in own[a - own[0] :]:
                    matrix[a, c] = matrix[a, c] + precision[a - own[0]][c - own[0]]
            for a in own:
                later = range(a + 1, len(self.values))
                pivots.append(matrix[a, a])
                ratios.append({c: matrix[a, c] / matrix[a, a] for c in later})
                for c in later:
                    for d in range(c, len(self.values)):
                        matrix[c, d] = matrix[c, d] - matrix[a, c] * ratios[a][d]
        return Elimination(pivots, ratios)

    def _reduce(self, found: Elimination, shifts: list[Any]) -> list[Any]:
        """Carry right-hand sides through the elimination. Each ends over its own grouping's levels."""
        shifts = list(shifts)
        for number, own in enumerate(self.stages):
            if number:
                shifts[own[0] :] = [self.segments[number].total(shift) for shift in shifts[own[0] :]]
            for a in own:
                for c, ratio in found.ratios[a].items():
                    shifts[c] = shifts[c] - ratio * shifts[a]
        return shifts

    def place_nest(self, hyper: Any, dense: Array, z: list[Any]) -> tuple[list[Any], list[Any]]:
        """Each column's effects and log sds, from its z and (m, ·) points of w."""
        found = self.eliminate(hyper)
        weight = self.data_weight(hyper)
        pulls = [(shift - dense @ taken.T).reshape(*hyper.shape[:-1], -1) for shift, taken in self._pulls]
        shifts = self._reduce(found, [weight * pull for pull in pulls])
        effects: list[Any] = [None] * len(z)
        known: dict[int, Any] = {}
        for number in reversed(range(len(self.stages))):
            for a in reversed(self.stages[number]):
                mean = shifts[a] / found.pivots[a] - sum(
                    ratio * known[c] for c, ratio in found.ratios[a].items()
                )
                known[a] = effects[a] = mean + z[a] / np.sqrt(found.pivots[a])
            if number:
                known = {c: self.segments[number].spread(each) for c, each in known.items()}
        return effects, [-np.log(pivot) / 2 for pivot in found.pivots]

    def place_dense(self, hyper: Any, z: Any) -> tuple[Any, Any]:
        """w, with the nest integrated out, and the log Jacobian. β depends only on the last z."""
        if self._long:
            centre, ratio = self._stretch(hyper)
            root = self._dense_marginal[1]
            log_jacobian = np.log(ratio).sum(axis=-1) / 2 + np.log(np.abs(np.diag(root))).sum()
            return centre + np.sqrt(ratio) * (z @ root.T), log_jacobian
        lower, centre = self._factorise(hyper)
        log_jacobian = -np.log(np.diagonal(lower, axis1=-2, axis2=-1)).sum(axis=-1)
        return _solve(np.swapaxes(lower, -1, -2), centre + z), log_jacobian

    @property
    def cost(self) -> int:
        """About how many numbers it takes to place one point's w."""
        size = len(self.dense)
        if self._long:
            return size
        return size**2 + len(self.segments[0].sizes) * (1 + size * (len(self.values) - 1))

    @np.errstate(all="ignore")
    def place_many(self, hyper: Array, z: Array) -> tuple[Array, Array]:
        """`place_dense`, a few points at a time. The Jacobian is zero where h is too extreme."""
        dense = np.zeros_like(z)
        log_jacobian = np.full(len(z), -np.inf)
        for some in blocks(len(z), self.cost, cells=1 << 19):
            try:
                dense[some], log_jacobian[some] = self.place_dense(hyper[some], z[some])
            except np.linalg.LinAlgError:
                for at in range(some.start, some.stop):
                    with suppress(np.linalg.LinAlgError):
                        dense[at], log_jacobian[at] = self.place_dense(hyper[at], z[at])
        return dense, log_jacobian

    def whiten_dense(self, hyper: Array, dense: Array) -> Array:
        """The inverse of `place_dense`."""
        if self._long:
            centre, ratio = self._stretch(hyper)
            return solve_triangular(self._dense_marginal[1], ((dense - centre) / np.sqrt(ratio)).T).T
        lower, centre = self._factorise(hyper)
        return (lower * dense[..., None]).sum(axis=-2) - centre

    @property
    def _long(self) -> bool:
        size = len(self.dense)
        return (
            size > _MOST_FACTORISED or len(self.segments[0].sizes) * len(self.values) * size**2 > _MOST_WORK
        )

    def _factorise(self, hyper: Any) -> tuple[Any, Any]:
        """L, where L Lᵀ is the precision of w; and Lᵀ times its mean."""
        size = len(self.dense)
        wide = hyper[..., None, :]
        found = self.eliminate(wide)
        weight = self.data_weight(wide)
        # The last row and column carry the shift along with the precision.
        gram, couplings = self._bordered
        matrix = weight * gram + self._prior_block
        # The first column's coupling changes with h only by the weight, so its share is one product.
        taken = (weight**2 / found.pivots[0])[..., 0, :] @ self._first_squares
        matrix = matrix - taken.reshape(*hyper.shape[:-1], size + 1, size + 1)
        if len(couplings) > 1:
            shifts = self._reduce(found, [weight * each for each in couplings])
            for shift, pivot in zip(shifts[1:], found.pivots[1:], strict=True):
                matrix = matrix - np.matmul(shift / pivot, np.swapaxes(shift, -1, -2))
        for group in self.target.crossed:
            for a, row in enumerate(group.covariance.precision(wide)):
                for c, entry in enumerate(row):
                    matrix = matrix + entry * self._pattern(group, a, c)
        lower = np.linalg.cholesky(matrix[..., :size, :size])
        return lower, _solve(lower, matrix[..., :size, size])

    @cached_property
    def _bordered(self) -> tuple[Array, list[Array]]:
        rest = sparse.csr_array(self.rest)
        weighted = sparse.hstack([sparse.diags_array(self.precision) @ rest, self.shift[:, None]], "csr")
        gram = np.pad((rest.T @ weighted).toarray(), ((0, 1), (0, 0)))
        places = self.segments[0].owners, np.arange(len(self.shift))
        return gram, [(sparse.csr_array((each, places)) @ weighted).toarray().T for each in self.values]

    @cached_property
    def _first_squares(self) -> Array:
        """For each of the finest levels, the outer product of its first column's coupling."""
        coupling = self._bordered[1][0].T
        return (coupling[:, :, None] * coupling[:, None, :]).reshape(len(coupling), -1)

    @cached_property
    def _prior_block(self) -> Array:
        return np.pad(np.column_stack([np.diag(self.prior_precision), self.prior_shift]), ((0, 1), (0, 0)))

    def columns(self, group: Effects, column: int) -> Array:
        """Where one column of a crossed grouping stands in w."""
        (first,) = np.flatnonzero(self.dense == group.place.start)
        return first + column + group.place.size * np.arange(group.place.count)

    def _pattern(self, group: Effects, one: int, other: int) -> Array:
        pattern = np.zeros((len(self.dense) + 1,) * 2)
        pattern[self.columns(group, one), self.columns(group, other)] = 1
        return pattern

    def _stretch(self, hyper: Any) -> tuple[Any, Any]:
        """For a long w: the mean, and each variance over that at one h, by each effect's information."""
        mean, _, information = self._dense_marginal
        weight = self.data_weight(hyper)
        ratio: Any = np.ones(len(mean)) + 0 * hyper[..., :1]
        for group in self.target.crossed:
            now, then = group.covariance.precision(hyper), group.covariance.precision(self.hyper)
            for a in range(group.place.size):
                mask = np.isin(np.arange(len(mean)), self.columns(group, a))
                ratio = ratio + mask * ((information + then[a][a]) / (weight * information + now[a][a]) - 1)
        shrunk = np.arange(len(mean)) < len(mean) - self.target.coefficients
        return mean * (1 + shrunk * (weight * ratio - 1)), ratio

    @cached_property
    def _dense_marginal(self) -> tuple[Array, Array, Array]:
        """The root is upper triangular."""
        root: Any = self._root
        for _ in self.stages:
            root = root.rest
        # What is left once the nest is eliminated has the coefficients first.
        size = len(self.dense)
        reverse = Gaussian(np.zeros(size), root).on_axes(
            np.roll(np.arange(size), -self.target.coefficients)[::-1]
        )
        information = self.precision @ (self.rest * self.rest)
        return self.mean[self.dense], reverse.root.apply(np.eye(size)).T[::-1, ::-1], information

    def assemble(self, dense: Array, effects: list[Array]) -> Array:
        """u, from (m, ·) arrays."""
        latent = np.empty((len(dense), self.target.effect_span.stop))
        latent[:, self.dense] = dense
        for positions, values in zip(self.positions, effects, strict=True):
            latent[:, positions] = values
        return latent
