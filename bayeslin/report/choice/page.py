"""The page of a choice between models."""

from bayeslin.choice.analysis import ChoiceAnalysis
from bayeslin.choice.findings import CHOICE_WARNINGS
from bayeslin.choice.ranking import Ranking
from bayeslin.choice.records import FACTOR, Choice, Contender
from bayeslin.report.alerts import alert_blocks, other_warnings
from bayeslin.report.choice import figures, words
from bayeslin.report.kit.blocks import Badge, Cell, Facts, Folded, Inline, Part, Section, Tabular, Text
from bayeslin.report.kit.drawing import drawing
from bayeslin.report.kit.page import page
from bayeslin.report.kit.words import MISSING, count, error, fixed, listing, shorten
from bayeslin.report.model_words import prior_tables

_MOST_ROWS = 15
_HEADINGS = ["log evidence", "probability", "LOO elpd", "difference", "its se", "stacking weight"]


def choice_page(analysis: ChoiceAnalysis) -> str:
    choice = analysis.choice
    makers = (_answer, _methods, _prior, _rows, _coefficients, _models)
    with drawing():
        sections = [section for make in makers if (section := make(analysis))]
    return page(words.title(choice), sections, "choosing between models", " · ".join(words.facts(choice)))


def _answer(analysis: ChoiceAnalysis) -> Section:
    choice = analysis.choice
    rows: list[list[Inline]] = []
    for model in words.in_rank_order(choice):
        codes = dict.fromkeys(f"⚠\u00a0{note.code}" for note in model.notes)
        name = Cell(f"{model.number}: {shorten(model.label, 200)}", " ".join(codes))
        if status := words.status_word(model):
            rows.append([name, Cell(status, tone="poor"), *[""] * (len(_HEADINGS) - 1)])
        else:
            rows.append([name, *_numbers(choice.ranking, model.number)])
    caption = (
        "The probability takes the ranked models to be equally likely before the data, and one of them to be "
        f"true. elpd is the log probability of each {_unit(choice)} when it is left out, summed: higher "
        "predicts better. The stacking weights are those of the average that predicts best; they "
        f"are not probabilities. All are by the reference: {words.references(choice)}."
    )
    if note := words.known_groups_note(choice):
        caption += f" {note}"
    others = other_warnings(analysis.warnings)
    blocks: list[Part] = [
        Text(analysis.advice, "lead"),
        *alert_blocks(analysis.warnings),
        *(Text(note.message, "warning") for note in others if note.code not in CHOICE_WARNINGS),
        *Tabular(["model", *_HEADINGS], rows, caption).cut(_MOST_ROWS, "models"),
        *(Text(note.message, "warning") for note in others if note.code in CHOICE_WARNINGS),
        *figures.ranking_figure(choice),
    ]
    return Section("The choice", blocks)


def _unit(choice: Choice) -> str:
    return "group" if choice.blocks else "row"


def _numbers(ranking: Ranking, number: int) -> list[Inline]:
    """The best of each kind is in bold."""
    texts = words.ranked_numbers(ranking, number)
    best = [ranking.best_evidence, ranking.best_evidence, ranking.best_loo, None, None, None]
    return [Cell(text, tone="strong" if number == at else "") for text, at in zip(texts, best, strict=True)]


def _pick(ranked: list[int], ours: list[int]) -> Cell:
    differs = ranked and ours and ranked[0] != ours[0]
    return Cell(words.pick(ranked, ours), tone="fair" if differs else "")


def _methods(analysis: ChoiceAnalysis) -> Section | None:
    choice = analysis.choice
    if not choice.by_method:
        return None
    ours = choice.ranking
    rows: list[list[Inline]] = [
        ["the reference", words.pick(ours.by_evidence, []), words.pick(ours.by_loo, []), "", ""]
    ]
    details: list[Part] = []
    for name, theirs in choice.by_method.items():
        fitted = [model for model in words.in_rank_order(choice) if name in model.found.methods]
        good = sum(model.found.verdicts[name] == "good" for model in fitted)
        rows.append(
            [
                Cell(name, "lower bounds" if theirs.bounds else ""),
                _pick(theirs.by_evidence, ours.by_evidence),
                _pick(theirs.by_loo, ours.by_loo),
                error(analysis.largest_errors.get(name)),
                f"{good} of {len(fitted)}",
            ]
        )
        table = [[str(each.number), _verdict(each, name), *_numbers(theirs, each.number)] for each in fitted]
        details += [Text(name, "heading"), Tabular(["model", "posterior", *_HEADINGS], table, text_columns=2)]
    header = [
        "under",
        "the evidence picks",
        "LOO picks",
        "largest error of the log evidence",
        "posterior good in",
    ]
    caption = "Each method ranks the models by its own numbers."
    rankings = choice.by_method.values()
    if any({*ours.by_evidence} - {*r.by_evidence} or {*ours.by_loo} - {*r.by_loo} for r in rankings):
        caption += " If it could not rank them all, the table says how many; with one, it picks none."
    if any(score.evidence and score.evidence.kind == "bound" for r in rankings for score in r.scores):
        caption += " Lower bounds are ranked only against each other."
    caption += " The last column counts the models on which the method's posterior is graded good."
    blocks: list[Part] = [
        Tabular(header, rows, caption),
        *figures.error_figure(analysis),
        Folded("Each method's own ranking", details),
    ]
    return Section("Does the method change it?", blocks)


def _verdict(model: Contender, method: str) -> Inline:
    if not model.found.methods[method].converged:
        return Cell("did not converge", tone="poor")
    return Badge(model.found.verdicts[method])


def _prior(analysis: ChoiceAnalysis) -> Section | None:
    choice = analysis.choice
    if not (figure := figures.width_figure(analysis)):
        return None
    ours = choice.ranking.by_evidence
    picks = {
        width: words.pick(choice.by_width[width].by_evidence, ours) if width in choice.by_width else MISSING
        for width in (1 / FACTOR, FACTOR)
    }
    narrow, wide = (text.replace(MISSING, "none that can be trusted") for text in picks.values())
    text = f"The evidence picks model {ours[0]} under the priors as given"
    if narrow == wide == f"model {ours[0]}":
        text += f", and also with their scales divided or multiplied by {FACTOR:g}."
    else:
        text += f", {narrow} with their scales divided by {FACTOR:g}, and {wide} with them multiplied."
    return Section("Does the prior change it?", [text, *figure])


def _rows(analysis: ChoiceAnalysis) -> Section | None:
    if (found := analysis.deciding) is None:
        return None
    unit = _unit(analysis.choice)
    text = (
        f"Model {found.best} leads model {found.rival} by {fixed(found.gap.size, 1)} in elpd, and predicts "
        f"{found.ahead:,} of the {count(len(found.gaps), unit)} better."
    )
    if found.decisive:
        outcome = "lead" if found.rest >= 0 else "trail"
        text += (
            f" Without the {count(found.decisive, unit)} most in its favour, it would {outcome} by "
            f"{fixed(abs(found.rest), 1)}."
        )
    rows = [
        [*(shorten(value, 30) for value in values.values()), fixed(found.gaps[at], 2, "+")]
        for at, values in zip(found.listed, found.described, strict=True)
    ]
    header = [*(shorten(name, 24) for name in found.described[0]), f"model {found.best} less {found.rival}"]
    caption = f"The {unit}s that favour each model most."
    blocks: list[Part] = [
        text,
        Tabular(header, rows, caption),
        figures.deciding_figure(analysis, found, unit),
    ]
    return Section(f"The {unit}s that make the difference", blocks)


def _coefficients(analysis: ChoiceAnalysis) -> Section | None:
    blocks: list[Part] = []
    if analysis.quantities:
        caption = "The quantities and effects that were asked for, in each model that can give them."
        blocks += Tabular(*words.quantity_table(analysis), caption).cut(3 * _MOST_ROWS, "rows")
    if analysis.coefficients:
        blocks.append(figures.coefficient_figure(analysis))
    return Section("Estimates across models", blocks) if blocks else None


def _models(analysis: ChoiceAnalysis) -> Section:
    choice = analysis.choice
    blocks: list[Part] = [
        Folded(f"{model.number}: {shorten(model.label, 120)}{_remark(model)}", _model(model, _unit(choice)))
        for model in choice.models
    ]
    versions = listing([" ".join(pair) for pair in choice.versions.items()], 99)
    blocks += [
        Text("To reproduce it", "heading"),
        Text(choice.command, "code"),
        Facts({"Seed": str(choice.seed), "Versions": versions}),
    ]
    return Section("The models", blocks)


def _remark(model: Contender) -> str:
    remark = words.status_word(model) or (count(len(model.notes), "warning") if model.notes else "")
    return f" ({remark})" if remark else ""


def _model(model: Contender, unit: str) -> list[Part]:
    found = model.found
    facts: dict[str, Inline] = {"Formula": model.formula, "Family": model.family or MISSING}
    if reference := found.reference:
        trust = f"not trusted: {'; '.join(reference.doubts)}" if reference.doubts else "trusted"
        facts["Parameters"] = f"{len(found.names):,}"
        facts["Reference"] = f"{reference.phrase}, {trust}"
    if evidence := found.score.evidence:
        noise = f", with a Monte Carlo error of {error(evidence.se)}" if evidence.se else ""
        facts["Log evidence"] = fixed(evidence.value) + noise
    if loo := found.score.loo:
        refitted = int(loo.refitted.sum())
        facts["LOO"] = (
            f"elpd {fixed(loo.elpd, 1)} ± {fixed(loo.se, 1)}, with a Monte Carlo error of "
            f"{fixed(loo.mc_error, 2)}; {fixed(loo.p_loo, 1)} effective parameters; "
            f"{count(refitted, unit) if refitted else 'no ' + unit} refitted"
        )
    elif found.score.withheld:
        facts["LOO"] = f"None: {found.score.withheld}"
    facts |= {f"No LOO by {name}": each.withheld for name, each in found.methods.items() if each.withheld}
    facts |= {f"Declined: {name}": reason for name, reason in found.declined.items()}
    facts |= {f"No {asked}": reason for asked, reason in model.not_given.items()}
    messages = [found.error] if found.error else [note.message for note in model.notes]
    return [*(Text(message, "warning") for message in messages), Facts(facts), *prior_tables(model.priors)]
