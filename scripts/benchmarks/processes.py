"""Whole processes, each beside its peer: Pima in detail, then `compare` on every other case."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from bayeslin.inputs.datasets import DATASETS
from benchmarks.cases import CASES, Case

Command = list[str]
Row = tuple[str, float, float, str]
"""The work, our figure, the peer's, and their unit."""
BAYESLIN = str(Path(sys.executable).with_name("bayeslin"))


def run(command: Command, environment: dict[str, str] | None = None) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (environment or {}))
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode()[-2000:]}")
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def warm(commands: list[Command], repeats: int) -> list[tuple[float, float]]:
    """Medians after one run to fill the caches. The commands take turns, so that drift hits all alike."""
    rounds = [[run(command) for command in commands] for _ in range(repeats + 1)][1:]
    return [
        (statistics.median(s for s, _ in runs), max(m for _, m in runs)) for runs in zip(*rounds, strict=True)
    ]


def cold(command: Command) -> float:
    with tempfile.TemporaryDirectory() as cache:
        return run(command, {"NUMBA_CACHE_DIR": cache, "PYTENSOR_FLAGS": f"base_compiledir={cache}"})[0]


def choosing(pima: str) -> Command:
    """Ten logistic models: seven that add one column after another, and three with further terms."""
    columns = ["glu", "bmi", "ped", "npreg", "age", "bp", "skin"]
    terms = [" + ".join(columns[:size]) for size in range(1, len(columns) + 1)]
    terms += [f"{terms[4]} + {more}" for more in ("I(age**2)", "glu:ped", "npreg:age")]
    return [BAYESLIN, "choose", *(f"type ~ {each}" for each in terms), pima, "--seed", "1", "--json"]


def commands_of(case: Case, folder: Path) -> tuple[Command, Command]:
    """`compare` and the plain script, on one file."""
    data = folder / f"{case.name}.csv"
    case.data().to_csv(data, index=False)
    out = folder / case.name
    out.mkdir()
    ours = [BAYESLIN, "compare", case.formula, str(data), *case.flags, "--seed", "1", "--out", str(out)]
    return ours, [sys.executable, str(Path(__file__).with_name("peer.py")), case.name, str(data), str(out)]


def pima_rows(compare: Command, peer: Command) -> list[Row]:
    pima = str(DATASETS["pima"].path)
    check = [BAYESLIN, "check", "type ~ .", pima, "--seed", "1", "--json"]
    ours, checked, theirs, chosen = warm([compare, check, peer, choosing(pima)], 3)
    cold_compare, cold_check, cold_peer = map(cold, (compare, check, peer))
    helping, numpy = warm([[BAYESLIN, "--help"], [sys.executable, "-c", "import numpy"]], 15)
    return [
        ("`compare` on Pima, full report", ours[0], theirs[0], "s"),
        ("the same, empty compile caches", cold_compare, cold_peer, "s"),
        ("the same, peak memory of the largest process", ours[1], theirs[1], "MB"),
        ("`check --json` on Pima", checked[0], theirs[0], "s"),
        ("the same, empty compile caches", cold_check, cold_peer, "s"),
        ("`choose --json`, ten models on Pima, beside that `check`", chosen[0], checked[0], "s"),
        ("`bayeslin --help`", helping[0], numpy[0], "s"),
    ]


def case_rows(commands: dict[str, tuple[Command, Command]]) -> Iterator[Row]:
    """One run each. Short runs first fill the peer's compile caches, side by side as they are not timed.

    Ours are left as Pima filled them, since no family has anything of its own to compile.
    """
    short = [[*peer, "--short"] for _, peer in commands.values()]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(run, short))
    for name, (ours, peer) in commands.items():
        yield f"`compare`, {name}: {CASES[name].source}", run(ours)[0], run(peer)[0], "s"


def summary_rows(rows: list[Row]) -> list[Row]:
    ours = statistics.geometric_mean(row[1] for row in rows)
    peer = statistics.geometric_mean(row[2] for row in rows)
    worst = max(rows, key=lambda row: row[1] / row[2])
    return [
        (f"the geometric mean of {len(rows)} cases", ours, peer, "s"),
        (f"the worst: {worst[0]}", *worst[1:]),
    ]


def all_rows(folder: Path) -> Iterator[Row]:
    commands = {name: commands_of(case, folder) for name, case in CASES.items()}
    of_pima = pima_rows(*commands.pop("logistic"))
    yield from of_pima
    cases = of_pima[:1]
    for row in case_rows(commands):
        cases.append(row)
        yield row
    yield from summary_rows(cases)


def measure() -> Iterator[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        for row in all_rows(Path(folder)):
            yield dict(zip(("work", "ours", "peer", "unit"), row, strict=True))
