"""`prior-conflict`: a prior that the user gave is at odds with the data.

The check is Box's: were the parameters drawn from the prior, how often would the data point as far
from it as these do? It is made for each parameter, and for all the normal priors together.
"""

import numpy as np
from scipy.special import chdtrc, ndtr

from bayeslin.core.errors import Note
from bayeslin.grading.criticism.profiles import tensions
from bayeslin.grading.criticism.subject import Subject
from bayeslin.grading.criticism.widening import Mode, Widening
from bayeslin.grading.criticism.words import figure, joined, prior_option, rounded_up
from bayeslin.numerics.arrays import Array
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS

CODE = "prior-conflict"
LEVEL = 0.01
LEAST_SHIFT = 0.3
"""In posterior sds. A prior that moves the fit by less does no harm, however wrong it is."""
_LOOSE = 2.0
"""The data do not settle a parameter whose sd is so many times as large without its prior."""
_FAR_NARROWER = 20.0
_MOST_OPTIONS = 3
_STEPS = np.linspace(-12, 12, 2401)


def prior_conflict(subject: Subject, widening: Widening) -> Note | None:
    # A coefficient that is held in the wrong place inflates sigma, so the coefficients come first.
    return _cuts(subject, widening) or _coefficients(subject, widening) or _hyperparameters(subject)


def _coefficients(subject: Subject, widening: Widening) -> Note | None:
    given = widening.given
    if not widening.may_matter(given):
        return None
    wide = widening.mode(np.ones_like(given))
    draws = subject.coefficient_draws
    estimate, variance = wide.of(np.eye(len(given)))
    shifts = np.abs(estimate - draws.mean(axis=0)) / draws.std(axis=0)
    suspects = np.flatnonzero(given & (shifts > LEAST_SHIFT))
    if not len(suspects):
        return None
    chances = np.array([_chance(widening, at, estimate[at], variance[at]) for at in suspects.tolist()])
    order = np.argsort(chances, kind="stable")
    culprits = suspects[order[chances[order] < LEVEL / given.sum()]]
    if not len(culprits) and _together(widening, wide) < LEVEL:
        # The priors that the fit strains against most.
        strain = np.abs(draws.mean(axis=0) - widening.location)[suspects] / widening.scale[suspects]
        order = np.argsort(-strain, kind="stable")
        culprits = suspects[order[strain[order] > strain.max() / 2]]
    return _note(subject, widening, wide, culprits) if len(culprits) else None


def _chance(widening: Widening, axis: int, estimate: float, variance: float) -> float:
    """Of an estimate so far out on either side, if the parameter is drawn from its prior."""
    column = widening.columns[axis]
    gap = abs(estimate - widening.location[axis]) / widening.scale[axis]
    error = np.sqrt(variance) / widening.scale[axis]
    if widening.normal[axis]:
        return float(2 * ndtr(-gap / np.hypot(1, error)))
    term = COEFFICIENT_PRIORS[widening.priors.specs[column].kind].term
    assert term is not None
    values = np.sinh(_STEPS)
    masses = np.exp(term(widening.priors.df[[column]]).log(values)) * np.cosh(_STEPS)
    return float(2 * masses @ ndtr((values - gap) / error) / masses.sum())


def _together(widening: Widening, wide: Mode) -> float:
    """The same by the likelihood ratio, which also sees many small conflicts, and separated outcomes.

    With normal noise twice its log is chi-squared. It is taken at half that, as with few events for each
    column it runs larger.
    """
    if not widening.normal[widening.given].all():
        return 1.0
    # Separated outcomes are at odds with every proper prior, so there the rival is only the default's width.
    if _is_separated(widening.subject):
        wide = widening.mode(np.ones_like(widening.given), by=1.0)
    gain = wide.height - widening.mode(~widening.given).height
    return float(chdtrc(widening.given.sum(), max(gain, 0)))


def _note(subject: Subject, widening: Widening, wide: Mode, culprits: Array) -> Note:
    design = subject.design
    names, columns, matrix = widening.reported
    estimate, variance = wide.of(matrix)
    draws = (matrix @ subject.coefficient_draws.T).T
    shifts = np.abs(estimate - draws.mean(axis=0)) / draws.std(axis=0)
    chosen = list(dict.fromkeys(widening.columns[culprits].tolist()))
    worst = int(np.argmax(np.where(columns == chosen[0], shifts, -1)))
    spec = widening.priors.specs[chosen[0]]
    correlated = widening.priors.coordinates.mixing is not None
    listed = joined([design.names[column] for column in chosen])
    if correlated:
        opening = f"The prior N(m0, S0) is at odds with the data on {listed}"
    elif len(chosen) == 1:
        opening = f"The prior {spec} on {listed} is at odds with the data"
    else:
        opening = f"The priors on {listed} are at odds with the data"
    size = _pull(names[worst], estimate[worst], np.sqrt(variance[worst]), draws[:, worst])
    remedy = "Check m0 and S0, or leave the prior out."
    if not correlated:
        remedy = f"Check the prior's units and sign, or replace it with {_wider(widening, wide, chosen)}."
    return Note(CODE, f"{opening}: {size}. {remedy}")


def _pull(name: str, estimate: float, error: float, draws: Array) -> str:
    """What the data alone say, with their standard error, beside the fit's draws."""
    fitted, sd = draws.mean(), draws.std()
    gap = abs(estimate - fitted)
    if error > max(gap, _LOOSE * sd):
        way = "above" if estimate > fitted else "below"
        return f"they favour {name} far {way} the {fitted:.3g} that the fit gives"
    alone = f"alone they put {name} near {estimate:.3g}"
    if f"{estimate:.3g}" == f"{fitted:.3g}":
        return f"{alone}, and the prior moves it by {figure(gap / sd)} posterior sds"
    return f"{alone}, and the prior pulls it to {fitted:.3g}, which is {figure(gap / sd)} posterior sds away"


def _wider(widening: Widening, wide: Mode, columns: list[int]) -> str:
    """Priors with the same centres that cover what the data say."""
    estimate, variance = wide.of(np.eye(len(widening.columns)))
    fitted = widening.subject.coefficient_draws.mean(axis=0)
    # An estimate that the data do not bound, as under separation, says nothing of a scale.
    bounded = variance < np.square(estimate - fitted)
    gaps = np.maximum(np.abs(np.where(bounded, estimate, fitted) - widening.location), widening.scale)
    gaps = np.where(bounded, gaps, np.maximum(gaps, widening.default_scale))
    specs = widening.priors.specs
    if specs[columns[0]].parameter is None or len(columns) > _MOST_OPTIONS:
        alike = np.array([spec == specs[columns[0]] for spec in specs])[widening.columns]
        reach = (np.abs(widening.location) + gaps)[alike & (bounded | (widening.columns == columns[0]))]
        name = specs[columns[0]].parameter
        prefix = "" if name is None else f"{name}="
        return prior_option(f"{prefix}normal(0, {rounded_up(reach.max()):g})")
    options: dict[str, None] = {}
    for column in columns:
        alike = np.array([spec == specs[column] for spec in specs])[widening.columns]
        scale = rounded_up(gaps[alike].max())
        options[f"{specs[column].parameter}=normal({widening.priors.location[column]:g}, {scale:g})"] = None
    return " ".join(map(prior_option, options))


def _cuts(subject: Subject, widening: Widening) -> Note | None:
    """Under the model a posterior draw is distributed as the prior, so no cut should be far out in it."""
    if not widening.cuts.any() or widening.priors.defaulted[0] or widening.priors.flat[0]:
        return None
    block = subject.model.target.parameters.blocks[-1]
    draws = block.constrain(subject.draws)
    means, sds = draws.mean(axis=0), draws.std(axis=0)
    gaps = np.abs(means - widening.location[0])
    worst = int(gaps.argmax())
    spec = widening.priors.specs[0]
    term = COEFFICIENT_PRIORS[spec.kind].term
    assert term is not None
    logs = term(widening.priors.df[:1]).log((draws[:, worst] - widening.location[0]) / widening.scale[0])
    chance = _chance(widening, 0, means[worst], sds[worst] ** 2)
    if chance > LEVEL / len(means) or logs.std() < LEAST_SHIFT:
        return _cuts_through_slopes(subject, widening)
    wider = prior_option(f"cut(*)=normal({widening.location[0]:g}, {rounded_up(max(2 * gaps[worst], 5)):g})")
    return Note(
        CODE,
        f"The prior {spec} on the cuts is at odds with the data: they pull {block.names[worst]} out to "
        f"{means[worst]:.3g}, which is {figure(gaps[worst] / widening.scale[0])} times the prior's scale "
        f"from its centre. Replace it with {wider}.",
    )


def _cuts_through_slopes(subject: Subject, widening: Widening) -> Note | None:
    """Where a column is far from zero, the cuts can keep to their prior by holding its slope down."""
    names, _, matrix = widening.reported
    if not names:
        return None
    estimate, variance = widening.mode(np.ones_like(widening.given)).of(np.eye(len(widening.given)))
    draws = (matrix @ subject.coefficient_draws.T).T
    slopes = matrix @ estimate
    shifts = np.abs(slopes - draws.mean(axis=0)) / draws.std(axis=0)
    worst = int(shifts.argmax())
    # The middle cut is minus the intercept. A prior far narrower than its error decides it, conflict or not.
    decides = variance[0] > (_FAR_NARROWER * widening.scale[0]) ** 2 and shifts[worst] > _FAR_NARROWER
    at_odds = _chance(widening, 0, -estimate[0], variance[0]) < LEVEL and shifts[worst] > LEAST_SHIFT
    if not at_odds and not (decides and estimate[0] ** 2 > variance[0] and not _is_separated(subject)):
        return None
    return Note(
        CODE,
        f"The prior {widening.priors.specs[0]} on the cuts is at odds with the data. It holds where every "
        f"column is zero, and so pulls {names[worst]} from {slopes[worst]:.3g} to "
        f"{draws[:, worst].mean():.3g}. Leave it out, as the default holds at the columns' means, or give "
        "--standardize.",
    )


def _is_separated(subject: Subject) -> bool:
    return any(note.code == "separation" for note in subject.model.notes)


def _hyperparameters(subject: Subject) -> Note | None:
    written = subject.request.own | subject.request.groups
    level = LEVEL / max(sum(spec is not None for spec in written.values()), 1)
    found = [
        each for each in tensions(subject, given=True) if each.shift > LEAST_SHIFT and each.chance < level
    ]
    if not found:
        return None
    worst = min(found, key=lambda each: each.chance)
    spec = written[worst.name]
    # One prior, such as sd(*), may cover several parameters.
    alike = [each for each in found if written[each.name] == spec]
    wider = "lkj(1)"
    if spec.kind != "lkj":
        wider = f"half_cauchy({rounded_up(max(each.preferred for each in alike)):g})"
    return Note(
        CODE,
        f"The prior {spec} on {joined([each.name for each in alike])} is at odds with the data: alone they "
        f"put {worst.name} near {worst.preferred:.3g}, and the prior pulls it to {worst.fitted:.3g}, which "
        f"is {figure(worst.shift)} posterior sds away. Check the prior's units, or replace it with "
        f"{prior_option(f'{spec.parameter}={wider}')}.",
    )
