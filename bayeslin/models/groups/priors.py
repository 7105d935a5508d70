"""The NumPy writing of the priors of the groups' sds and correlations, and whether they leave a posterior."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.core.parameters import Parameters, Positive
from bayeslin.inputs.design import Design
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.models.priors.coefficients import DEFAULT_WIDTH, checked_moments, response_moments
from bayeslin.models.priors.hyper import PositivePrior
from bayeslin.models.priors.request import PriorRequest
from bayeslin.models.priors.text import PriorSpec
from bayeslin.numerics.arrays import Array
from bayeslin.numerics.rank import column_basis
from bayeslin.targets.groups.covariance import Correlations, Covariance, Lkj

_DEFAULT_DF = 3.0


@dataclass(frozen=True, eq=False)
class GroupPriors:
    parameters: Parameters
    """For each grouping its sds, and then its correlations."""
    priors: tuple[PositivePrior | Lkj, ...]
    """One for each block."""
    sds: dict[str, PositivePrior]
    covariances: tuple[Covariance, ...]
    guess: Array
    text: dict[str, str]

    @classmethod
    def resolve(cls, request: PriorRequest) -> "GroupPriors":
        """By default an sd is half-t(3, 2.5 s / sd(x)), where s is the unit of the linear predictor."""
        design = request.design
        spread = response_moments(design)[1]
        parameters = Parameters()
        priors: list[PositivePrior | Lkj] = []
        sds, text = {}, {}
        covariances, guess = [], []
        for grouping in design.groups:
            covariances.append(Covariance(parameters.dimension, grouping.sets))
            mean, sd = checked_moments(grouping.values, design.counts, grouping.columns)
            units = (spread or 1.0) / np.where(sd > 0, sd, np.abs(mean))
            for name, unit in zip(grouping.sd_names, units, strict=True):
                default = PriorSpec(name, "half_student_t", (_DEFAULT_DF, DEFAULT_WIDTH * unit))
                sds[name] = PositivePrior(request.groups[name] or default)
                parameters = parameters.plus(name, [name], 1, Positive(), "hyperparameter")
                priors.append(sds[name])
                guess.append(np.log(unit / 2))
                text[name] = str(sds[name].spec)
            for columns in grouping.sets:
                if names := grouping.correlation_names(columns):
                    spec = request.groups[names[0]] or PriorSpec(None, "lkj", (1.0,))
                    transform = Correlations(len(columns))
                    parameters = parameters.plus(names[0], names, len(names), transform, "hyperparameter")
                    priors.append(Lkj(spec.arguments[0], len(columns)))
                    guess += [0.0] * len(names)
                    text |= dict.fromkeys(names, str(spec))
        return cls(parameters, tuple(priors), sds, tuple(covariances), np.array(guess), text)

    def tails(
        self, design: Design, flat: Array, signs: Array | None, other_improper: int
    ) -> dict[str, float]:
        """The order below which each sd has moments. Refuses a prior that leaves no posterior.

        For a large sd the likelihood falls as sd^−r, where r counts the levels that hold their effects in.
        """
        improper = [name for name, prior in self.sds.items() if not prior.proper]
        for name in improper:
            if self.sds[name].lower <= 0:
                raise InputError(
                    f"The posterior does not exist under {name}={self.sds[name].spec}: the data never rule "
                    "out an sd of zero, where that prior has infinite mass. Give a proper prior, such as "
                    "half_student_t(3, 2.5), or leave it out."
                )
            if signs is not None and len(self.sds) > 1:
                raise InputError(
                    f"Under {name}={self.sds[name].spec} the posterior may not exist: several effects "
                    "together may separate the outcomes. Give a proper prior, such as half_student_t(3, 2.5)."
                )
        tails = {}
        for grouping in design.groups:
            for column, name in enumerate(grouping.sd_names):
                levels = _informative_levels(grouping, column, design.matrix[:, flat], signs)
                # Scales with improper priors can also grow all together.
                together = len(improper) - 1 + other_improper if name in improper else 0
                tails[name] = levels + self.sds[name].tail - together
                if tails[name] <= 0:
                    raise InputError(
                        f"The posterior does not exist under {name}={self.sds[name].spec}: only {levels} "
                        f"levels of {grouping.factor} set any upper limit on that sd. Give a proper prior, "
                        "such as half_student_t(3, 2.5), or leave it out."
                    )
        return tails


def _informative_levels(grouping: Grouping, column: int, flat: Array, signs: Array | None) -> int:
    """Levels whose effect cannot run off for free, less those that flat coefficients can stand in for."""
    values = grouping.values[:, column]

    def by_level(terms: Array) -> Array:
        return np.bincount(grouping.index, terms, len(grouping.levels))

    ways = np.zeros(len(values)) if signs is None else signs * np.sign(values)
    stops_up, stops_down = (by_level((values != 0) & (ways != way)) > 0 for way in (1, -1))
    squares = np.maximum(by_level(values**2), 1e-300)
    within = np.zeros_like(flat)
    for at, x in enumerate(flat.T):
        left = x - values * (by_level(values * x) / squares)[grouping.index]
        within[:, at] = left if np.linalg.norm(left) > 1e-10 * np.linalg.norm(x) else 0
    return max(int((stops_up & stops_down).sum()) - len(column_basis(within).others), 0)
