"""A choice in the terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from bayeslin.choice.analysis import Findings
from bayeslin.choice.records import FACTOR, Choice
from bayeslin.report.choice import words
from bayeslin.report.kit.words import MISSING, clean, count, error, shorten
from bayeslin.report.terminal import plain_text, print_parts
from bayeslin.report.terminal_tables import new_table, number_table

_HEADINGS = [
    "model",
    "log\nevidence",
    "probability",
    "LOO\nelpd",
    "difference",
    "its se",
    "stacking\nweight",
]


def choice_text(findings: Findings) -> str:
    """With its warnings, which the command prints to standard error instead."""
    return plain_text(_parts(findings), findings.warnings)


def print_choice(findings: Findings) -> None:
    print_parts(_parts(findings))


def _parts(findings: Findings) -> Iterator[RenderableType]:
    choice = findings.choice
    yield Text(words.title(choice), "bold")
    yield Text(", ".join(words.facts(choice)))
    yield Text(f"Reference: {words.references(choice)}, seed {choice.seed}")
    yield Text()
    yield _models(choice)
    yield Text()
    yield _ranking(choice)
    yield from (Text(line, "dim") for line in _footnotes(choice))
    if choice.ranking.by_evidence or choice.ranking.by_loo:
        yield from _picks(findings)
    if findings.quantities:
        yield Text()
        yield from number_table(*words.quantity_table(findings))
    yield Text()
    yield Text(clean(findings.advice), "bold")


def _models(choice: Choice) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(justify="right")
    table.add_column(overflow="fold")
    for model in choice.models:
        label = Text(shorten(model.label, 400))
        if codes := dict.fromkeys(note.code for note in model.notes):
            label.append(f"  [{', '.join(codes)}]", "yellow")
        table.add_row(Text(str(model.number)), label)
    return table


def _ranking(choice: Choice) -> Table:
    ranking = choice.ranking
    table = new_table(_HEADINGS, 1)
    for model in words.in_rank_order(choice):
        number = model.number
        if status := words.status_word(model):
            table.add_row(Text(str(number)), Text(status, "bold red"))
            continue
        cells = [Text(cell) for cell in words.ranked_numbers(ranking, number)]
        for column, best in ((1, ranking.best_evidence), (2, ranking.best_loo)):
            if number == best:
                cells[column].stylize("bold cyan")
        table.add_row(Text(str(number)), *cells)
    return table


def _footnotes(choice: Choice) -> Iterator[str]:
    unit = "group" if choice.blocks else "row"
    refitted = [
        f"{count(int(loo.refitted.sum()), unit)} of model {model.number}"
        for model in choice.models
        if (loo := model.found.score.loo) and loo.refitted.any()
    ]
    if note := words.known_groups_note(choice):
        yield note
    if refitted:
        yield f"Refitted for LOO: {', '.join(refitted)}."


def _picks(findings: Findings) -> Iterator[RenderableType]:
    choice = findings.choice
    ours = choice.ranking
    table = new_table(["under", "the evidence\npicks", "LOO\npicks", "largest error of\nthe log evidence"], 3)
    rows = [["the reference", words.pick(ours.by_evidence, []), words.pick(ours.by_loo, []), ""]]
    for name, theirs in choice.by_method.items():
        by_evidence = words.pick(theirs.by_evidence, ours.by_evidence)
        by_loo = words.pick(theirs.by_loo, ours.by_loo)
        if name in findings.largest_errors or theirs.by_evidence or theirs.by_loo:
            mark = " *" if theirs.bounds else ""
            rows.append([name + mark, by_evidence, by_loo, error(findings.largest_errors.get(name))])
    for width in (1 / FACTOR, FACTOR):
        if width in choice.by_width and ours.by_evidence:
            picked = words.pick(choice.by_width[width].by_evidence, ours.by_evidence)
            rows.append([f"prior scales {words.width_name(width)}", picked, "", ""])
    for row in rows:
        tones = ["", *("" if _same(row[at], rows[0][at]) else "bold yellow" for at in (1, 2)), ""]
        table.add_row(*map(Text, row, tones))
    yield Text()
    yield table
    if any(row[0].endswith("*") for row in rows):
        yield Text("* lower bounds on the evidence, ranked only against each other", "dim")


def _same(pick: str, reference: str) -> bool:
    return pick in ("", MISSING) or pick.split()[:2] == reference.split()
