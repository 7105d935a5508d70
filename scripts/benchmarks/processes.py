"""Whole processes, each beside its peer: warm caches, then empty ones."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from bayeslin.inputs.datasets import DATASETS

Command = list[str]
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


def measure() -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        pima = ["type ~ .", str(DATASETS["pima"].path), "--seed", "1"]
        commands = [
            [BAYESLIN, "compare", *pima, "--out", folder],
            [BAYESLIN, "check", *pima, "--json"],
            [sys.executable, str(Path(__file__).with_name("peer.py")), pima[1], folder],
        ]
        compare, check, peer, choose = warm([*commands, choosing(pima[1])], 3)
        cold_compare, cold_check, cold_peer = map(cold, commands)
    helping, numpy = warm([[BAYESLIN, "--help"], [sys.executable, "-c", "import numpy"]], 15)
    rows = [
        ("`compare` on Pima, full report", compare[0], peer[0], "s"),
        ("the same, empty compile caches", cold_compare, cold_peer, "s"),
        ("the same, peak memory", compare[1], peer[1], "MB"),
        ("`check --json` on Pima", check[0], peer[0], "s"),
        ("the same, empty compile caches", cold_check, cold_peer, "s"),
        ("`choose --json`, ten models on Pima, beside that `check`", choose[0], check[0], "s"),
        ("`bayeslin --help`", helping[0], numpy[0], "s"),
    ]
    return [dict(zip(("work", "ours", "peer", "unit"), row, strict=True)) for row in rows]
