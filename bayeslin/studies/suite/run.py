"""Run a suite: every entry that is not finished already, and the index after each."""

import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bayeslin import __version__
from bayeslin.core.fit import Settings
from bayeslin.grading.comparison import SCHEMA
from bayeslin.grading.grades import MEETS
from bayeslin.models.request import settings_of
from bayeslin.parallel.workers import Lost, check_placement, open_workers
from bayeslin.storage.files import check_folder, write_files
from bayeslin.studies.suite import state
from bayeslin.studies.suite.file import Entry, Suite, read_suite
from bayeslin.studies.suite.job import Done, Loader, prepare, requirements, run_job
from bayeslin.studies.suite.page import index_page

_INDEX_SECONDS = 2.0


def run_suite(
    file: str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[str], None] | None = None,
    load_model: Loader | None = None,
) -> dict[str, Any]:
    """Returns what `--json` prints. With no `out`, nothing is written and nothing is resumed.

    The seed is the first of: an entry's own, this one, the file's, the one recorded in `out`, a new one.
    """
    check_placement(jobs, scheduler)
    suite, folder = read_suite(Path(file)), None if out is None else check_folder(out)
    seeds = (seed, suite.seed, state.recorded_seed(folder) if folder else None)
    settings = settings_of(next((each for each in seeds if each is not None), None), None, progress)
    fingerprints = state.Fingerprints(suite.path.parent, settings.seed)
    marks = {entry: fingerprints.of(entry) if folder else None for entry in suite.entries}
    rows = {entry: _resumed(entry, folder, marks[entry]) for entry in suite.entries}
    todo = [entry for entry, row in rows.items() if row["status"] == "waiting"]

    def publish() -> dict[str, Any]:
        document = _document(suite, settings.seed, list(rows.values()))
        if folder is not None:
            text = json.dumps(document, indent=1, allow_nan=False) + "\n"
            write_files({folder / "index.html": index_page(suite, document), folder / "result.json": text})
        return document

    if folder is not None:
        state.record_seed(folder, settings.seed)
    publish()
    published = time.monotonic()
    for number, (entry, done) in enumerate(_run(todo, suite, settings, jobs, scheduler, load_model), 1):
        if done.error:
            rows[entry] |= {"status": "failed", "error": done.error, "exit_status": done.status}
        else:
            if folder is not None:
                state.store(folder / entry.name, marks[entry], done.files)
            rows[entry] |= _graded(entry, json.loads(done.files["result.json"]), folder is not None)
        if time.monotonic() - published > _INDEX_SECONDS:
            publish()
            published = time.monotonic()
        settings.progress(f"Finished {number:,} of {len(todo):,}: {entry.name}")
    return publish()


def _run(
    todo: list[Entry],
    suite: Suite,
    settings: Settings,
    jobs: int | None,
    scheduler: str | None,
    load_model: Loader | None,
) -> Iterator[tuple[Entry, Done]]:
    """A PyMC model's file is code beside the suite, so it runs here whatever the cluster."""
    portable, folder = [entry for entry in todo if entry.pymc is None], suite.path.parent
    if portable:
        with open_workers(jobs, scheduler, settings.progress) as workers:
            settings.progress(f"Running {len(todo):,} of {len(suite.entries):,} comparisons")
            for at, done in workers.each(run_job, (prepare(e, folder, settings.seed) for e in portable)):
                yield portable[at], Done.failed(done) if isinstance(done, Lost) else done
    for entry in todo:
        if entry.pymc is not None:
            yield entry, run_job(prepare(entry, folder, settings.seed, load_model))


def _resumed(entry: Entry, folder: Path | None, fingerprint: str | None) -> dict[str, Any]:
    row = {
        "name": entry.name,
        "title": entry.title,
        "command": entry.command,
        "data": entry.data or entry.pymc,
        "formula": entry.formula,
        "prior": entry.prior_label or None,
        "status": "waiting",
        "reused": False,
    }
    if folder is None or not state.finished(folder / entry.name, fingerprint):
        return row
    result = json.loads((folder / entry.name / "result.json").read_bytes())
    return row | _graded(entry, result, True) | {"reused": True}


def _graded(entry: Entry, result: dict[str, Any], written: bool) -> dict[str, Any]:
    keys = ("verdict", "borderline", "mean_error", "sd_error", "interval_error")
    methods = {name: {key: found[key] for key in keys} for name, found in result["methods"].items()}
    unmet = [
        f"{name}={level}"
        for name, level in requirements(entry)
        if methods.get(name, {}).get("verdict") not in MEETS[level]
    ]
    return {
        "status": "done",
        "exit_status": int(bool(unmet)),
        "report": f"{entry.name}/report.html" if written else None,
        "seed": result["seed"],
        "model": {key: value for key, value in result["model"].items() if key != "priors"},
        "reference": {key: result["reference"][key] for key in ("name", "trusted")},
        "methods": methods,
        **{key: result[key] for key in ("declined", "recommended", "warnings")},
        "unmet": unmet,
    }


def _document(suite: Suite, seed: int, rows: list[dict[str, Any]]) -> dict[str, Any]:
    return {"schema": SCHEMA, "bayeslin": __version__, "title": suite.title, "seed": seed, "entries": rows}
