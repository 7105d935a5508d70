"""How far each parameter depends on the prior: one sentence, and a table."""

from bayeslin.grading.criticism.sensitivity import SENSITIVE, Sensitivity
from bayeslin.report.kit.blocks import Cell, Inline, Part, Tabular
from bayeslin.report.kit.words import fixed, listing, shorten

_MOST_SHOWN = 6
_CAPTION = (
    "How much each parameter's posterior changes when the prior is made slightly weaker or stronger, by "
    f"ArviZ's power-scaling. From {SENSITIVE} up, which is tinted, the prior is helping to decide it. That "
    "is no fault if the prior says what you know. The last two columns extend the trend to a prior with half "
    "the weight, which for a normal prior is 1.4 times as wide. A far wider one can change much more."
)


def sensitivity_blocks(found: Sensitivity | None) -> list[Part]:
    if found is None:
        return []
    header: list[Inline] = [
        "parameter",
        Cell("sensitivity", "to the prior"),
        Cell("mean moves", "in sds"),
        Cell("sd changes", "by a factor of"),
    ]
    label = "Each parameter's sensitivity to the prior"
    sensitive = found.sensitive
    everything = [_row(found, at) for at in range(len(found.names))]
    if not sensitive:
        lead = "No parameter is sensitive to the prior: a slightly different one gives the same answer."
        return [lead, Tabular(header, everything, _CAPTION, folded=label)]
    names = listing([shorten(found.names[at]) for at in sensitive])
    lead = f"The prior helps to decide {names}."
    if len(sensitive) == len(found.names) > 1:
        lead = "The prior helps to decide every parameter."
    if len(everything) <= _MOST_SHOWN:
        return [lead, Tabular(header, everything, _CAPTION)]
    worst = [_row(found, at) for at in sensitive[:_MOST_SHOWN]]
    return [lead, Tabular(header, worst, _CAPTION), Tabular(header, everything, folded=label)]


def _row(found: Sensitivity, at: int) -> list[Inline]:
    tone = "fair" if found.distances[at] >= SENSITIVE else ""
    changes = fixed(found.shifts[at], 2, "+"), fixed(found.widenings[at], 2)
    return [found.names[at], Cell(fixed(found.distances[at]), tone=tone), *changes]
