"""Measure bayeslin beside its peers in one run, and print the table of docs/speed.md.

    .venv/bin/pip install -c scripts/constraints.txt -e '.[dev,bench]'
    .venv/bin/python scripts/benchmark.py [PART ...]

Run it when nothing else is running.
"""

import os
import platform
import sys
from importlib import import_module
from importlib.metadata import version
from multiprocessing import get_context

PARTS = ("processes", "sampling", "scaling", "max_margin", "reading", "lme4", "many_rows")


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"


def print_rows(part: str) -> None:
    for row in import_module(f"benchmarks.{part}").measure():
        ours, peer = (f"{figure(row[side])} {row['unit']}" for side in ("ours", "peer"))
        print(f"| {row['work']} | {ours} | {peer} | {row['ours'] / row['peer']:.2f} |", flush=True)


def main() -> None:
    if unknown := set(sys.argv[1:]) - set(PARTS):
        sys.exit(f"There is no part {unknown.pop()!r}. Choose from: {', '.join(PARTS)}.")
    libraries = ", ".join(f"{name} {version(name)}" for name in ("pymc", "nutpie", "numpy", "scikit-learn"))
    print(f"Python {platform.python_version()}, {libraries}; {os.cpu_count()} cores.\n")
    print("| Work | bayeslin | Beside | Ratio |\n|---|--:|--:|--:|", flush=True)
    for part in sys.argv[1:] or PARTS:
        # On Linux a child's peak memory starts from its parent's, so no part runs where another has.
        process = get_context("spawn").Process(target=print_rows, args=(part,))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(f"The part {part!r} failed.")


if __name__ == "__main__":
    main()
