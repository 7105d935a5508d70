"""`suite`."""

import argparse
import os
import zlib
from pathlib import Path
from typing import Any

from bayeslin.cli import options
from bayeslin.cli.model_file import load_model
from bayeslin.cli.output import print_json, print_table, print_warnings, progress, warn
from bayeslin.report.kit.words import shorten


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE.toml", help="the suite. If an entry has `pymc`, that file is run as code")
    add(
        "--out",
        metavar="DIR",
        help="the folder for the index and the reports, where a later run resumes; by default this "
        "file's own under bayeslin-reports/",
    )
    add("--seed", metavar="N", type=int, help="instead of the file's, or of the one that --out has recorded")
    options.add_placement_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from bayeslin.studies.suite.run import run_suite

    folder = arguments.out
    if folder is None and not arguments.json:
        folder = _usual_folder(Path(arguments.file))
    asked = options.given(arguments, "seed", "jobs", "scheduler")
    try:
        with progress() as show:
            document = run_suite(arguments.file, folder, progress=show, load_model=load_model, **asked)
    except KeyboardInterrupt:
        if folder is None:
            raise
        warn("\nInterrupted. Finished entries are kept: run the same command to resume.")
        return 130
    entries = document["entries"]
    for entry in entries:
        print_warnings(entry, f" in {entry['name']}")
        if entry["status"] == "failed":
            warn(f"Error in {entry['name']}: {entry['error']}")
        elif entry["unmet"]:
            warn(f"Requirement not met in {entry['name']}: {', '.join(entry['unmet'])}.")
    if arguments.json:
        print_json(document)
    else:
        _print(document)
        print(f"Index: {Path(folder) / 'index.html'}")
    return max(entry["exit_status"] for entry in entries)


def _usual_folder(file: Path) -> Path:
    """The same on every run, so that the next resumes; and not that of another file of the same name."""
    return Path("bayeslin-reports") / f"{file.stem[:40]}-{zlib.crc32(os.fsencode(file.resolve())):08x}"


def _print(document: dict[str, Any]) -> None:
    from bayeslin.studies.suite.page import graded_methods, has_groups, tally

    entries = document["entries"]
    methods = graded_methods(entries)
    rows = [
        [
            shorten(entry["name"], 36),
            entry.get("recommended", entry["status"]),
            *(_verdicts(entry.get("methods", {}).get(name, {})) for name in methods),
        ]
        for entry in entries
    ]
    summary = tally(entries)
    if reused := sum(entry["reused"] for entry in entries):
        summary += f", {reused:,} reused"
    summary += f". Seed {document['seed']}."
    if has_groups(entries):
        summary += " Two verdicts are the population's, then the groups'."
    print_table([["entry", "use", *methods], *rows], "left", summary)


def _verdicts(method: dict[str, Any]) -> str:
    return "/".join(method[key] for key in ("verdict", "group_verdict") if key in method) or "-"
