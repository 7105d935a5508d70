"""What a comparison shows of a model's groups: how little each level says, and what lme4 would report."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bayeslin.classical.mixed import maximum_likelihood, restricted_likelihood
from bayeslin.core.errors import ComputationError, InputError, NotApplicable, Note
from bayeslin.core.summary import LEVELS, Summary
from bayeslin.inputs.design.grouping import Grouping
from bayeslin.models.groups.model import GroupedModel
from bayeslin.numerics.arrays import Array


@dataclass(frozen=True)
class OneSided:
    """A factor's levels whose rows all have one outcome, which bounds their intercepts on one side only."""

    factor: str
    levels: int
    count: int
    observations: float
    """The median over all the levels."""
    sd: float
    """The reference's median, on the scale of the linear predictor."""
    skewness: float
    """The reference's median over these levels; positive if the long tail is on the unbounded side."""


@dataclass(frozen=True)
class SdShape:
    """Of the logarithm of one sd."""

    factor: str
    levels: int
    mean: float
    sd: float
    skewness: float
    mode_shift: float
    """In its own sds: how far it moves when the coefficients are held at their best."""


@dataclass(frozen=True, eq=False)
class Classical:
    """The estimate that lme4 gives by default."""

    restricted: bool
    """Whether it is REML's."""
    estimate: Array
    """(parameters,), like `se`. NaN where there is none."""
    se: Array
    gaps: Array
    """From the reference's means, in its sds."""
    notes: tuple[Note, ...] = ()
    refusal: str = ""


@dataclass(frozen=True, eq=False)
class GroupFindings:
    coefficients: int
    binary: bool
    normal_effects: bool
    """Whether the effects' posterior is exactly normal, given the hyperparameters."""
    one_sided: list[OneSided]
    sds: dict[int, SdShape]
    """The reference's, by place among the parameters."""
    baseline_sds: dict[int, SdShape]
    """The baseline method's, if it ran."""
    classical: Classical


@np.errstate(all="ignore")
def find(
    model: GroupedModel, summary: Summary, effects: Summary, draws: Array, baseline: Array | None
) -> GroupFindings:
    """From the reference's summaries and (draws, parameters), and the baseline method's draws."""
    design, names = model.design, model.target.parameters.names
    signs = model.likelihood.recession(design.response, 1 if design.trials is None else design.trials)
    # By Cornish and Fisher, a skewness γ moves both ends of an interval by γ (z² − 1) / 6 sds.
    moved = (effects.interval.mean(axis=0) - effects.mean) / effects.sd
    skewness = 6 * moved / (ndtri(LEVELS[1]) ** 2 - 1)
    ends = np.cumsum([len(each.levels) * len(each.columns) for each in design.groups])
    one_sided = []
    for grouping, own in zip(design.groups, np.split(skewness, ends[:-1]), strict=True):
        for column, name in enumerate(grouping.sd_names):
            if signs is not None and (grouping.values[:, column] == 1).all():
                by_level = own[column :: len(grouping.columns)]
                sds = draws[:, names.index(name)]
                one_sided.append(_one_sided(grouping, signs, design.counts, by_level, sds))
    return GroupFindings(
        len(model.target.parameters.positions("coefficient")),
        design.kind == "binary",
        model.target.joint.gaussian,
        one_sided,
        _sd_shapes(model, draws),
        {} if baseline is None else _sd_shapes(model, baseline),
        _classical(model, summary),
    )


def _sd_shapes(model: GroupedModel, draws: Array) -> dict[int, SdShape]:
    """To first order the mode is −E[z d²] / 2 from the mean, where d is the Mahalanobis distance."""
    coefficients = draws[:, model.target.parameters.positions("coefficient")]
    basis = np.linalg.qr(coefficients - coefficients.mean(axis=0))[0]
    distances = len(draws) * np.square(basis).sum(axis=1)
    shapes = {}
    for grouping in model.design.groups:
        for at in map(model.target.parameters.names.index, grouping.sd_names):
            logs = np.log(draws[:, at])
            z = (logs - logs.mean()) / logs.std()
            skewness, shift = (z**3).mean(), -(z * distances).mean() / 2
            shapes[at] = SdShape(
                grouping.factor, len(grouping.levels), logs.mean(), logs.std(), skewness, shift
            )
    return shapes


def _one_sided(grouping: Grouping, signs: Array, counts: Array, skewness: Array, sds: Array) -> OneSided:
    side = np.bincount(grouping.index, signs) / np.bincount(grouping.index)
    chosen = np.abs(side) == 1
    return OneSided(
        grouping.factor,
        len(grouping.levels),
        int(chosen.sum()),
        float(np.median(np.bincount(grouping.index, counts))),
        float(np.median(sds)),
        float(np.median((side * skewness)[chosen])) if chosen.any() else np.nan,
    )


def _classical(model: GroupedModel, reference: Summary) -> Classical:
    """lmer's default is REML, and glmer's is maximum likelihood by Laplace's method."""
    restricted = model.likelihood.conjugate
    names = model.target.parameters.names
    estimate, se, gaps = np.full((3, len(names)), np.nan)
    try:
        found = restricted_likelihood(model) if restricted else maximum_likelihood(model)
    except (InputError, NotApplicable, ComputationError) as reason:
        return Classical(restricted, estimate, se, gaps, refusal=str(reason))
    places = [names.index(name) for name in found.names]
    estimate[places] = found.estimate
    se[places] = found.se
    gaps = (estimate - reference.mean) / reference.spread
    return Classical(restricted, estimate, se, gaps, found.notes)
