"""A suite's index: each entry's verdicts, evidence, LOO and warnings, linked to its report."""

import re
from collections import Counter
from pathlib import Path
from typing import Any
from urllib.parse import quote

from markupsafe import escape

from bayeslin.core.errors import Note
from bayeslin.inputs.datasets import Dataset
from bayeslin.methods.table import METHODS
from bayeslin.report.advice import scale_facts
from bayeslin.report.alerts import alert, notes_of
from bayeslin.report.kit.blocks import Cell
from bayeslin.report.kit.page import render
from bayeslin.report.kit.words import MISSING, count, fixed, shorten
from bayeslin.studies.suite.file import Suite


def index_page(suite: Suite, document: dict[str, Any]) -> str:
    entries = document["entries"]
    methods = graded_methods(entries)
    datasets = [entry.dataset for entry in suite.entries]
    return render(
        "suite.html",
        Path(__file__).with_name("templates"),
        title=suite.title,
        kicker="suite",
        subtitle=tally(entries),
        footer=f"From {suite.path.name}, with seed {document['seed']}.",
        intro=[" ".join(text.split()) for text in re.split(r"\n\s*\n", suite.intro) if text.strip()],
        links=suite.links,
        methods=methods,
        entries=[entry | _shown(entry, dataset) for entry, dataset in zip(entries, datasets, strict=True)],
        datasets=list(dict.fromkeys(filter(None, datasets))),
        totals={name: _total(name, entries, "verdict") for name in methods},
        group_totals={name: _total(name, entries, "group_verdict") for name in methods},
        grouped=has_groups(entries),
        shorten=shorten,
    )


def linked_to_index(page: str, href: str = "../index.html") -> str:
    """Any of bayeslin's pages, with a link at its top and at its foot. Alone, a page has none.

    The link does not give the index's title, which can change while the reports are kept.
    """
    link = f'<p class="back"><a rel="index" href="{escape(href)}">← Back to the index</a></p>'
    return page.replace("<header>", f"<header>\n{link}", 1).replace("<footer>", f"<footer>\n{link}", 1)


def graded_methods(entries: list[dict[str, Any]]) -> list[str]:
    return [name for name in METHODS if any(name in entry.get("methods", ()) for entry in entries)]


def has_groups(entries: list[dict[str, Any]]) -> bool:
    return any("group_verdict" in found for entry in entries for found in entry.get("methods", {}).values())


def tally(entries: list[dict[str, Any]]) -> str:
    counts = {
        "failed": sum(entry["status"] == "failed" for entry in entries),
        "not run yet": sum(entry["status"] == "waiting" for entry in entries),
        "short of a requirement": sum(bool(entry.get("unmet")) for entry in entries),
    }
    return ", ".join([count(len(entries), "comparison"), *(f"{n:,} {w}" for w, n in counts.items() if n)])


def _shown(entry: dict[str, Any], dataset: Dataset | None) -> dict[str, Any]:
    numbers = {"log evidence": Cell(fixed(entry.get("log_evidence"), 2)), "LOO elpd": _loo(entry.get("loo"))}
    return {
        "href": quote(entry.get("report") or ""),
        "facts": _facts(entry, dataset),
        "numbers": numbers,
        "notices": _notices(entry) if entry["status"] == "done" else [],
    }


def _notices(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """The warnings under their headlines: those of the whole report, and then each method's own.

    A warning about one method opens with its name, which is all that a stored result keeps of that.
    """
    general: list[Note] = []
    own: dict[str, list[Note]] = {}
    for note in notes_of(entry):
        name = note.message.partition(" ")[0]
        if name in entry["methods"]:
            own.setdefault(name, []).append(note)
        else:
            general.append(note)
    notices = [
        {"headline": f"About {name} only: {_codes(notes)}", "notes": notes, "general": False}
        for name, notes in own.items()
    ]
    if not general:
        return notices
    ungraded = "" if entry["reference"]["trusted"] else "Not graded, as the reference is not trusted."
    headline = " ".join(filter(None, [ungraded, alert(general)])) or _codes(general)
    return [{"headline": f"⚠ {headline}", "notes": general, "general": True}, *notices]


def _codes(notes: list[Note]) -> str:
    return ", ".join(dict.fromkeys(note.code for note in notes))


def _loo(loo: dict[str, Any] | None) -> Cell:
    if loo is None:
        return Cell(MISSING)
    unreliable = count(loo["unreliable_rows"], "unreliable row") if loo["unreliable_rows"] else ""
    return Cell(f"{fixed(loo['elpd'], 1)} ± {fixed(loo['se'], 1)}", unreliable)


def _facts(entry: dict[str, Any], dataset: Dataset | None) -> str:
    model = entry.get("model", {})
    data = dataset.title if dataset else entry["data"]
    facts = [
        data != entry["title"] and shorten(data, 80),
        model.get("family"),
        model.get("rows_used") and count(model["rows_used"], "row"),
        *scale_facts(model),
        entry["prior"] and f"prior: {shorten(entry['prior'], 80)}",
        entry["command"] == "check" and "by check",
    ]
    return " · ".join(filter(None, facts))


def _total(method: str, entries: list[dict[str, Any]], key: str) -> str:
    """Of the entries in which it was graded: unknown says nothing against a method."""
    grades = [entry.get("methods", {}).get(method, {}) for entry in entries]
    verdicts = Counter(found[key] for found in grades if found.get(key, "unknown") != "unknown")
    return f"{verdicts['good']:,} of {verdicts.total():,}" if verdicts else "–"
