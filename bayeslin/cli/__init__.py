"""The command line. A command is a module with `configure(parser)` and `run(arguments)`, and a line here.

Only the chosen command's module is imported, so that `bayeslin --help` is instant.
"""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import NoReturn

from bayeslin import __version__
from bayeslin.cli.streams import Stream, guarded_streams

COMMANDS = {
    "demo": ("comparing", "compare on an embedded real data set"),
    "compare": ("comparing", "grade every approximation against NUTS, and write the report"),
    "check": ("comparing", "the same grades with no MCMC, against importance sampling"),
    "choose": ("choose", "rank models by their evidence and LOO, and see what changes the choice"),
    "fit": ("fit", "fit one method, Bayesian or classical"),
    "predict": ("predict", "predict from a saved fit"),
    "suite": ("suite", "run many comparisons from a TOML file, with one index page"),
    "study": ("study", "simulation studies: calibration, and regimes"),
    "lesson": ("lesson", "write a lesson as a page or a notebook"),
}
_IN_SECOND_PROCESS = {
    "demo": "bayeslin.grading.ahead",
    "compare": "bayeslin.grading.ahead",
    "choose": "arviz_stats",
}
"""The commands that have a second process, and the module that it loads first."""
_EPILOG = """Start with:  bayeslin demo
Then:        bayeslin compare "y ~ x1 + x2" data.csv

Exit status: 0 done; 1 --require not met; 2 the input is at fault; 3 the computation failed."""


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"Error: {message}. See `{self.prog} --help`.\n")


def start() -> int:
    """The program. Its libraries make a million objects that live to the end, so collecting is put off."""
    gc.set_threshold(200_000, 20, 20)
    if not os.environ.get("BAYESLIN_DEBUG"):
        # NumPy's floating-point warnings name a line of code, which is of no use to the command's user.
        warnings.filterwarnings("ignore", ".* encountered in ", RuntimeWarning)
    status = main(side_by_side=(os.cpu_count() or 1) > 1)
    gc.freeze()
    return status


def main(argv: Sequence[str] | None = None, side_by_side: bool = False) -> int:
    """With `side_by_side`, some commands share their work with a second process."""
    words = list(sys.argv[1:] if argv is None else argv)
    with guarded_streams() as streams:
        try:
            status = _run(words, side_by_side)
        except SystemExit:  # This is how argparse ends, after --help too.
            if lost := _lost_output(streams):
                return lost
            raise
        return max(status, _lost_output(streams))


def _run(words: list[str], side_by_side: bool) -> int:
    try:
        if not words:
            _parser("").print_help()
            return 0
        with _second_process(words) if side_by_side else nullcontext() as second:
            arguments = _parser(words[0]).parse_args(words)
            arguments.words = words
            arguments.second_process = second
            return int(arguments.run(arguments) or 0)
    except KeyboardInterrupt:
        print("\nInterrupted. Earlier output is as it was.", file=sys.stderr)
        return 130
    except Exception as error:
        return _report(error)


def _second_process(words: list[str]) -> AbstractContextManager[object]:
    """It starts before the arguments are parsed, as that already loads libraries for a second."""
    options = {word.partition("=")[0] for word in words}
    if words[0] not in _IN_SECOND_PROCESS or options & {"-h", "--help", "--list", "--pymc"}:
        return nullcontext()
    from bayeslin.core.second_process import SecondProcess

    return SecondProcess(_IN_SECOND_PROCESS[words[0]])


def _lost_output(streams: Sequence[Stream]) -> int:
    """The exit status that a failed write calls for: that of any other place that cannot be written."""
    for stream in streams:
        stream.flush()
        if stream.failure is not None:
            from bayeslin.storage.files import unwritable

            return _report(unwritable(stream.title, stream.failure))
    return 0


def _parser(chosen: str) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="bayeslin",
        description="Grade fast Bayesian approximations of linear and logistic models against MCMC.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"bayeslin {__version__}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    for name, (module, summary) in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", allow_abbrev=False
        )
        if name == chosen:
            home = import_module(f"bayeslin.cli.{module}")
            command.set_defaults(run=home.run, command=name)
            home.configure(command)
            add = command.add_argument
            add("--json", action="store_true", help="print one JSON document and nothing else")
    return parser


def _report(error: Exception) -> int:
    from bayeslin.api.failures import explain
    from bayeslin.cli.output import warn

    if os.environ.get("BAYESLIN_DEBUG"):
        raise error
    message, status = explain(error, "Please report it, with what BAYESLIN_DEBUG=1 prints.")
    warn(f"Error: {message}")
    return status
