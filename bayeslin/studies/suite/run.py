"""Run a suite: every entry that is not finished already, and the index after each."""

import json
import os
import time
from collections.abc import Callable, Iterator
from operator import call
from pathlib import Path
from typing import Any

from bayeslin import __version__
from bayeslin.api.commands import read_requirements, unmet
from bayeslin.core.progress import duration
from bayeslin.grading.comparison import SCHEMA
from bayeslin.models.request import settings_of
from bayeslin.parallel.placement import check_placement, open_workers
from bayeslin.parallel.workers import Lost
from bayeslin.storage.files import check_folder, write_files
from bayeslin.studies.suite import state
from bayeslin.studies.suite.file import SuiteEntry, read_suite
from bayeslin.studies.suite.job import EntryResult, Loader, prepare
from bayeslin.studies.suite.page import index_page

_INDEX_SECONDS = 2.0
_GRADE = ("verdict", "borderline", "mean_error", "sd_error", "interval_error")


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
    suite = read_suite(Path(file))
    folder = None if out is None else check_folder(out)
    seeds = (seed, suite.seed, state.recorded_seed(folder) if folder else None)
    settings = settings_of(next((each for each in seeds if each is not None), None), None, progress)
    fingerprints = state.fingerprints(suite.entries, settings.seed) if folder else {}
    rows = {entry: _resumed(entry, folder, fingerprints.get(entry)) for entry in suite.entries}
    todo = [entry for entry, row in rows.items() if row["status"] == "waiting"]

    def results() -> Iterator[tuple[SuiteEntry, EntryResult]]:
        """A PyMC model's file is code beside the suite, so it runs here whatever the cluster."""
        if portable := [entry for entry in todo if entry.pymc is None]:
            with open_workers(jobs, scheduler, settings.progress) as workers:
                settings.progress(f"Running {len(todo):,} of {len(suite.entries):,} comparisons")
                for at, done in workers.each(call, (prepare(entry, settings.seed) for entry in portable)):
                    yield portable[at], EntryResult.failed(done) if isinstance(done, Lost) else done
        for entry in todo:
            if entry.pymc is not None:
                yield entry, prepare(entry, settings.seed, load_model)()

    def publish() -> dict[str, Any]:
        document = {"schema": SCHEMA, "bayeslin": __version__, "title": suite.title, "seed": settings.seed}
        document["entries"] = list(rows.values())
        if folder is not None:
            text = json.dumps(document, indent=1, allow_nan=False) + "\n"
            write_files({folder / "index.html": index_page(suite, document), folder / "result.json": text})
        return document

    if folder is not None:
        state.record_seed(folder, settings.seed)
    publish()
    started = published = time.monotonic()
    for number, (entry, done) in enumerate(results(), 1):
        if done.error:
            rows[entry] |= {"status": "failed", "error": done.error, "exit_status": done.status}
        else:
            if folder is not None:
                state.store(folder / entry.name, fingerprints.get(entry), done.files)
            rows[entry] |= _graded(entry, json.loads(done.files["result.json"]), folder is not None)
        if time.monotonic() - published > _INDEX_SECONDS:
            publish()
            published = time.monotonic()
        left = (time.monotonic() - started) * (len(todo) - number) / number
        rest = f" (about {duration(left)} left)" if number < len(todo) else ""
        settings.progress(f"Finished {number:,} of {len(todo):,}{rest}: {entry.name}")
    return publish()


def _resumed(entry: SuiteEntry, folder: Path | None, fingerprint: str | None) -> dict[str, Any]:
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


def _graded(entry: SuiteEntry, result: dict[str, Any], written: bool) -> dict[str, Any]:
    keys = [*_GRADE, *(f"group_{key}" for key in _GRADE)]
    methods = {
        name: {key: found[key] for key in keys if key in found} for name, found in result["methods"].items()
    }
    missed = unmet(read_requirements(entry.require, entry.command), result)
    return {
        "status": "done",
        "exit_status": 1 if missed else 0,
        "report": f"{entry.name}/report.html" if written else None,
        "seed": result["seed"],
        "model": {key: value for key, value in result["model"].items() if key != "priors"},
        "reference": {key: result["reference"][key] for key in ("name", "trusted")},
        **_scores(result["reference"]),
        "methods": methods,
        **{key: result[key] for key in ("declined", "recommended", "warnings")},
        "unmet": [f"{name}={level}" for name, level in missed.items()],
    }


def _scores(reference: dict[str, Any]) -> dict[str, Any]:
    """A result that the first release stored has no LOO."""
    keys = ("log_evidence", "log_evidence_se", "loo")
    return {key: reference.get(key) if reference["trusted"] else None for key in keys}
