"""What a suite leaves beside its results, so that a later run redoes only what has changed.

An entry's state holds a fingerprint of all that decides its numbers, and a digest of each file. The
entry is finished only if both still match, so a run may be killed at any moment.
"""

import hashlib
import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import bayeslin
from bayeslin.core.errors import InputError
from bayeslin.storage.files import write_files
from bayeslin.studies.suite.file import SuiteEntry
from bayeslin.studies.suite.job import options_of

FORMAT_VERSION = 1
STATE = "state.json"
_SUITE, _ENTRY = "bayeslin-suite", "bayeslin-suite-entry"
_OUTPUTS = ("report.html", "result.json", "posteriors.nc")


def recorded_seed(out: Path) -> int | None:
    seed = _read(out / STATE, _SUITE).get("seed")
    return seed if type(seed) is int else None


def record_seed(out: Path, seed: int) -> None:
    write_files({out / STATE: _text(_SUITE, {"seed": seed})})


def fingerprints(entries: list[SuiteEntry], seed: int) -> dict[SuiteEntry, str]:
    """An entry that has none always runs: a model file can read anything, and a fault must be told."""
    digest = cache(_digest_all)
    found = {}
    for entry in (entry for entry in entries if entry.pymc is None):
        with suppress(OSError, ValueError, RuntimeError):
            options = options_of(entry, seed)
            digests = [digest(entry.data_path)]
            if "noise_cov" in options:
                digests.append(digest(entry.folder / options["noise_cov"]))
            # This list is part of format version 1.
            decisive = [bayeslin.__version__, entry.command, entry.data, entry.formula, options, entry.draws]
            text = json.dumps([*decisive, digests], sort_keys=True)
            found[entry] = hashlib.sha256(text.encode()).hexdigest()
    return found


def finished(folder: Path, fingerprint: str | None) -> bool:
    state = _read(folder / STATE, _ENTRY)
    files = state.get("files")
    if fingerprint is None or state.get("fingerprint") != fingerprint or not isinstance(files, dict):
        return False
    try:
        return all(_digest(folder / name) == files.get(name) for name in {*_OUTPUTS[:2], *files})
    except (OSError, ValueError):
        return False


def store(folder: Path, fingerprint: str | None, files: dict[str, bytes]) -> None:
    """Draws that an earlier run of the suite left are removed, as they belong to other numbers."""
    earlier = _read(folder / STATE, _ENTRY).get("files")
    digests = {name: hashlib.sha256(files[name]).hexdigest() for name in _OUTPUTS if name in files}
    state = _text(_ENTRY, {"fingerprint": fingerprint, "files": digests})
    write_files({**{folder / name: files[name] for name in digests}, folder / STATE: state})
    for name in _OUTPUTS:
        if isinstance(earlier, dict) and name in earlier and name not in files:
            with suppress(OSError):
                (folder / name).unlink()


def _text(kind: str, content: dict[str, Any]) -> str:
    return json.dumps({"format": kind, "format_version": FORMAT_VERSION, **content}, indent=1) + "\n"


def _read(path: Path, kind: str) -> dict[str, Any]:
    """Empty if it is missing or damaged, so that the work is redone. Nobody else's file is overwritten."""
    try:
        state = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    if not isinstance(state, dict) or state.get("format") != kind:
        raise InputError(f"{path} is not this suite's state, and would be lost. Choose another --out.")
    if state.get("format_version") != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {state.get('format_version')}, and this bayeslin reads "
            f"{FORMAT_VERSION}. Upgrade bayeslin, or choose another --out."
        )
    return state


def _digest_all(path: Path) -> Any:
    if not path.is_dir():
        return _digest(path)
    return {str(file.relative_to(path)): _digest(file) for file in path.rglob("*") if file.is_file()}


def _digest(path: Path) -> str:
    if not path.is_file():  # Reading a pipe here would leave nothing for the comparison.
        raise FileNotFoundError(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
