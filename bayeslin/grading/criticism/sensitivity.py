"""How far each parameter depends on the prior, by ArviZ's power-scaling. Only a page computes this."""

from dataclasses import dataclass

import numpy as np

from bayeslin.core.fit import MOST_PARAMETERS, Fit, Settings
from bayeslin.models.log_prior import log_prior
from bayeslin.models.model import Model
from bayeslin.numerics.arrays import Array

SENSITIVE = 0.05
"""ArviZ's threshold."""
_POWERS = (0.99, 1.01)
_DRAWS = 4000
_MOST_CELLS = 400_000
_LEAST_DRAWS = 1000
_CONSTANT = 1e-7


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """One entry for each parameter, in the model's order."""

    names: tuple[str, ...]
    distances: Array
    """How fast its distribution changes with the prior's power: what `psense` gives."""
    shifts: Array
    """How far its mean moves, in posterior sds, if the power is halved; to first order."""
    widenings: Array
    """The factor by which its sd then grows."""

    @property
    def sensitive(self) -> list[int]:
        """The most sensitive first."""
        return [
            int(at) for at in np.argsort(-self.distances, kind="stable") if self.distances[at] >= SENSITIVE
        ]


@np.errstate(all="ignore")
def sensitivity(model: Model, fit: Fit, settings: Settings) -> Sensitivity | None:
    """None for a PyMC model, for one with too many parameters, and where the prior is flat."""
    from arviz_stats.base import array_stats

    parameters = model.target.parameters
    if model.data_model is None or len(parameters.names) > MOST_PARAMETERS:
        return None
    count = int(np.clip(_MOST_CELLS // len(parameters.names), _LEAST_DRAWS, _DRAWS))
    points = fit.posterior.draw(settings.rng("sensitivity"), count)
    values, logs = parameters.constrain(points), log_prior(model.data_model, points)
    usable = np.isfinite(logs) & np.isfinite(values).all(axis=1)
    values, logs = values[usable], logs[usable]
    if len(logs) < count / 2 or not np.ptp(logs) > _CONSTANT:
        return None
    logs = logs - logs.mean()
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    # ArviZ takes (parameters, chains, draws).
    series = np.nan_to_num(standard).T[:, None]
    weights = []
    for power in _POWERS:
        smoothed = np.exp(array_stats.power_scale_lw(logs, alpha=power))
        weights.append(np.broadcast_to(smoothed / smoothed.sum(), series.shape))
    distances = np.nan_to_num(array_stats.power_scale_sense(series, *weights, *_POWERS))
    # The slope of a posterior mean in the power is its covariance with the log prior.
    of_mean, of_square = (series[:, 0] ** k @ logs / len(logs) for k in (1, 2))
    return Sensitivity(parameters.names, distances, -of_mean / 2, 0.5 ** (of_square / 2))
