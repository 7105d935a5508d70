"""How often `check` and `compare` agree, on real and simulated problems from easy to hard.

    .venv/bin/pip install -c scripts/constraints.txt -e '.[dev,bench]'
    .venv/bin/python scripts/agreement.py [WORD ...] [--problems flat|grouped|families] [--jobs 2]

It prints the Markdown of docs/agreement.md. Words pick problems by name. Each result is kept in the
cache as it ends, and a later run reuses it: after changing bayeslin, delete that folder. The problems
with grid truths, far modes and shoulders are in hidden_mass.py.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from multiprocessing import get_context
from pathlib import Path

from agreements import families, flat, grouped
from agreements.problem import Run
from agreements.tables import Outcome, flat_tables, grouped_tables

COMMANDS = ("check", "compare")
KINDS = {
    "flat": (flat, flat_tables),
    "grouped": (grouped, grouped_tables),
    "families": (families, flat_tables),
}


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("words", nargs="*")
    add("--problems", choices=KINDS, help="by default every kind")
    add("--only", choices=COMMANDS, help="run only this command; the tables need both")
    add("--seed", type=int, default=1)
    add("--ess", type=int, help="that the references must reach; by default the commands' own")
    add("--jobs", type=int, default=1, help="processes")
    add("--cache", type=Path, default=Path("bayeslin-reports/agreement"), help="default: %(default)s")
    add("--tables", action="store_true", help="run nothing, and print the tables of what the cache has")
    return parser.parse_args()


def perform(runs: list[Run], jobs: int) -> None:
    """A run that fails is reported and left out of the cache, and the others go on."""
    pool = ProcessPoolExecutor(jobs, mp_context=get_context("spawn"))
    try:
        futures = {pool.submit(run.perform): run for run in runs}
        for number, future in enumerate(as_completed(futures), 1):
            run = futures[future]
            text = f"FAILED: {future.exception()!r}" if future.exception() else future.result()
            print(f"{number}/{len(runs)} {run.command} {run.problem.name}: {text}", file=sys.stderr)
    finally:
        pool.shutdown(cancel_futures=True)


def main() -> None:
    arguments = read_arguments()
    chosen = {}
    for kind in [arguments.problems] if arguments.problems else KINDS:
        problems = KINDS[kind][0]
        chosen[kind] = [
            [Run(problem, command, arguments.seed, arguments.ess, arguments.cache) for command in COMMANDS]
            for problem in (*problems.real(), *problems.simulated())
            if not arguments.words or any(word in problem.name for word in arguments.words)
        ]
    runs = [run for pairs in chosen.values() for pair in pairs for run in pair]
    asked = [run for run in runs if arguments.only in (None, run.command)]
    if not asked:
        sys.exit("No problem's name has any of those words.")
    if not arguments.tables:
        todo = [run for run in asked if not run.path.exists()]
        print(
            f"Reusing {len(asked) - len(todo)} of {len(asked)} results in {arguments.cache}", file=sys.stderr
        )
        perform(todo, arguments.jobs)
    for kind, pairs in chosen.items():
        outcomes = [
            Outcome(check.problem.name, check.result(), compare.result())
            for check, compare in pairs
            if check.path.exists() and compare.path.exists()
        ]
        if outcomes:
            print(f"## {len(outcomes)} of {len(pairs)} {kind} problems", end="\n\n")
            print(*KINDS[kind][1](outcomes), sep="\n\n", end="\n\n")
    if missing := [f"{run.command} {run.problem.name}" for run in asked if not run.path.exists()]:
        sys.exit(f"These have no result, so their problems are not in the tables: {'; '.join(missing)}.")


if __name__ == "__main__":
    main()
