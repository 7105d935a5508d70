"""The conjugate distribution of a generative classifier's shares, means and shared covariance."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv, gammainccinv, gammaln, multigammaln, stdtrit

from bayeslin.core.parameters import Parameters
from bayeslin.core.posterior import Posterior
from bayeslin.core.summary import LEVELS, Levels, Summary
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.sigmoid import log_normalised
from bayeslin.posteriors.gaussian import LOG_TWO_PI


def log_diagonal(roots: Array) -> Array:
    return np.log(np.diagonal(roots, axis1=1, axis2=2))


@dataclass(frozen=True, eq=False)
class ClassCoordinates:
    """θ = (centred log shares but the last, the means, log Aᵢᵢ², the Aᵢⱼ below the diagonal).

    A Aᵀ is the precision of the standardised inputs (x − centre) / spread. θ holds the means in the
    data's units; `unpack` standardises them.
    """

    classes: int
    centre: Array
    spread: Array

    @property
    def splits(self) -> Array:
        return np.cumsum([self.classes - 1, self.classes * len(self.centre), len(self.centre)])

    @property
    def dimension(self) -> int:
        return int(self.splits[-1]) + len(self.below[0])

    @property
    def below(self) -> tuple[Array, Array]:
        return np.tril_indices(len(self.centre), -1)

    def unpack(self, points: Array) -> tuple[Array, Array, Array]:
        """(m, K) log shares, (m, K, p) means and (m, p, p) A."""
        logits, means, log_squares, below = np.split(points, self.splits, axis=1)
        root = np.exp(log_squares / 2)[:, :, None] * np.eye(len(self.centre))
        root[:, *self.below] = below
        log_shares = log_normalised(np.column_stack([logits, -logits.sum(axis=1)]))
        return log_shares, (means.reshape(len(points), self.classes, -1) - self.centre) / self.spread, root

    def pack(self, log_shares: Array, means: Array, root: Array) -> Array:
        logits = (log_shares - log_shares.mean(axis=1, keepdims=True))[:, :-1]
        means = (self.centre + self.spread * means).reshape(len(means), -1)
        return np.hstack([logits, means, 2 * log_diagonal(root), root[:, *self.below]])

    def constrain(self, points: Array) -> Array:
        """Shares, means and the covariance's upper triangle, in the data's units."""
        log_shares, _, root = self.unpack(points)
        inverse = np.linalg.inv(root) * self.spread
        cov = (inverse.mT @ inverse)[:, *np.triu_indices(len(self.centre))]
        return np.hstack([np.exp(log_shares), points[:, self.splits[0] : self.splits[1]], cov])

    def statistics(self, inputs: Array, counts: Array) -> tuple[Array, Array, Array]:
        """Each class's size and standardised mean, and the scatter about those, from (K, n) counts."""
        standard, sizes = (inputs - self.centre) / self.spread, counts.sum(axis=1)
        means = counts @ standard / np.where(sizes > 0, sizes, 1)[:, None]
        gaps = standard - means[counts.argmax(axis=0)]
        return sizes, means, (gaps.T * counts.sum(axis=0)) @ gaps

    def generate(self, rng: np.random.Generator, points: Array) -> tuple[Array, Array]:
        """One class and one row of inputs at each θ."""
        log_shares, means, root = self.unpack(points)
        labels = np.argmax(log_shares + rng.gumbel(size=log_shares.shape), axis=1)
        noise = np.linalg.solve(root.mT, rng.standard_normal((len(points), len(self.centre), 1)))[..., 0]
        return labels, self.centre + self.spread * (means[np.arange(len(points)), labels] + noise)

    def log_joint(self, points: Array, inputs: Array) -> Array:
        """(m, n, K): log πₖ N(x | μₖ, Σ)."""
        log_shares, means, root = self.unpack(points)
        # The rows go last, since NumPy is slow along a short axis.
        gaps = (root.mT @ ((inputs - self.centre) / self.spread).T)[:, None] - (means @ root)[..., None]
        log_det = (log_diagonal(root) - np.log(self.spread) - LOG_TWO_PI / 2).sum(axis=1)
        return ((log_shares + log_det[:, None])[..., None] - np.einsum("mkpn,mkpn->mkn", gaps, gaps) / 2).mT


@dataclass(frozen=True, eq=False)
class NormalWishart(Posterior):
    """π ~ Dirichlet(counts), Σ ~ InverseWishart(df, scatter), μₖ ~ N(meansₖ, Σ / strengthsₖ)."""

    coordinates: ClassCoordinates
    counts: Array
    means: Array
    strengths: Array
    df: float
    scatter: Array

    def updated(self, sizes: Array, centres: Array, scatter: Array) -> tuple["NormalWishart", float]:
        """The posterior after data with these statistics, and the log evidence."""
        strengths, gaps = self.strengths + sizes, centres - self.means
        scatter = self.scatter + scatter + (gaps.T * (self.strengths * sizes / strengths)) @ gaps
        means = self.means + gaps * (sizes / strengths)[:, None]
        after = NormalWishart(
            self.coordinates, self.counts + sizes, means, strengths, self.df + sizes.sum(), scatter
        )
        per_row = len(scatter) * LOG_TWO_PI / 2 + np.log(self.coordinates.spread).sum()
        return after, float(after._log_normaliser - self._log_normaliser - sizes.sum() * per_row)

    @property
    def _log_normaliser(self) -> float:
        size = len(self.scatter)
        shares = gammaln(self.counts).sum() - gammaln(self.counts.sum())
        wishart = multigammaln(self.df / 2, size) - self.df / 2 * np.linalg.slogdet(self.scatter / 2)[1]
        return shares + wishart + size / 2 * (LOG_TWO_PI - np.log(self.strengths)).sum()

    def log_density(self, points: Array) -> Array:
        """Including the Jacobians: K Π πₖ for the shares, and Π Aᵢᵢ^(p + 1 − i) for the precision."""
        log_shares, means, root = self.coordinates.unpack(points)
        classes = self.coordinates.classes
        powers = self.df - np.arange(len(self.scatter)) + classes
        squares = np.square((means - self.means) @ root).sum(axis=2) @ self.strengths
        squares += (self.scatter @ root * root).sum(axis=(1, 2))
        constant = np.log(classes) - classes * np.log(self.coordinates.spread).sum() - self._log_normaliser
        return constant + log_shares @ self.counts + log_diagonal(root) @ powers - squares / 2

    def gradient(self, points: Array) -> Array:
        """Of the log density, in θ."""
        log_shares, means, root = self.coordinates.unpack(points)
        by_share = self.counts - self.counts.sum() * np.exp(log_shares)
        weighted = (means - self.means) * self.strengths[:, None]
        by_mean = -(weighted @ root @ root.mT / self.coordinates.spread).reshape(len(points), -1)
        by_root = -(self.scatter + (means - self.means).mT @ weighted) @ root
        powers = self.df - np.arange(len(self.scatter)) + self.coordinates.classes
        by_diagonal = (np.diagonal(by_root * root, axis1=1, axis2=2) + powers) / 2
        by_logit = by_share[:, :-1] - by_share[:, -1:]
        return np.hstack([by_logit, by_mean, by_diagonal, by_root[:, *self.coordinates.below]])

    def draw(self, rng: np.random.Generator, size: int) -> Array:
        """Bartlett's decomposition."""
        p = len(self.scatter)
        bartlett = np.tril(rng.standard_normal((size, p, p)), -1)
        bartlett += np.sqrt(rng.chisquare(self.df - np.arange(p), (size, p)))[:, :, None] * np.eye(p)
        root = np.linalg.cholesky(np.linalg.inv(self.scatter)) @ bartlett
        steps = rng.standard_normal((size, *self.means.shape)) @ np.linalg.inv(root)
        means = self.means + steps / np.sqrt(self.strengths)[:, None]
        return self.coordinates.pack(np.log(rng.dirichlet(self.counts, size)), means, root)

    def summarise(self, parameters: Parameters, rng: np.random.Generator, levels: Levels = LEVELS) -> Summary:
        """Beta, Student-t and inverse gamma marginals. Only covariances' quantiles need draws."""
        spread, total = self.coordinates.spread, self.counts.sum()
        below = np.array(levels)[:, None]
        share = self.counts / total
        ends = betaincinv(self.counts, total - self.counts, below)
        shares = [share, np.sqrt(share * (1 - share) / (total + 1)), *ends]
        scatter = self.scatter * np.outer(spread, spread)
        free = self.df - len(spread)
        centre = (self.coordinates.centre + spread * self.means).ravel()
        width = np.sqrt(np.diag(scatter) / self.strengths[:, None]).ravel()
        ends = centre + stdtrit(free + 1, below) * width / np.sqrt(free + 1)
        means = [centre, width / np.sqrt(free - 1), *ends]
        i, j = np.triu_indices(len(spread))
        variance = (free + 1) * scatter[i, j] ** 2 + (free - 1) * scatter[i, i] * scatter[j, j]
        sd = np.sqrt(variance / (free * (free - 1) ** 2 * (free - 3) if free > 3 else np.nan))
        covs = [scatter[i, j] / (free - 1), sd, *scatter[i, j] / 2 / gammainccinv((free + 1) / 2, below)]
        rows = Summary.exact(*np.hstack([shares, means, covs])).rows
        errors = np.zeros_like(rows)
        sampled = super().summarise(parameters, rng, levels)
        between = len(share) + len(centre) + np.flatnonzero(i != j)
        rows[2:, between] = sampled.rows[2:, between]
        errors[2:4, between] = sampled.errors[2:, between]
        return Summary.of_rows(rows, errors)

    def log_predictive(self, inputs: Array) -> Array:
        """(n, K): log E[πₖ N(x | μₖ, Σ)] up to a constant: a share times a multivariate Student-t."""
        gaps = ((inputs - self.coordinates.centre) / self.coordinates.spread)[:, None] - self.means
        distance = (gaps @ np.linalg.inv(self.scatter) * gaps).sum(axis=2)
        shrink = self.strengths / (self.strengths + 1)
        heights = np.log(self.counts) + len(self.scatter) / 2 * np.log(shrink)
        return heights - (self.df + 1) / 2 * np.log1p(shrink * distance)
