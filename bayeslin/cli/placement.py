"""The options that say where work runs."""

import argparse

OPTIONS = ("jobs", "scheduler")


def add_options(parser: argparse.ArgumentParser, title: str = "where to run") -> None:
    add = parser.add_argument_group(title).add_argument
    add("--jobs", metavar="N", type=int, help="on N local processes, which needs Dask; 1 is this process")
    add("--scheduler", metavar="ADDRESS", help="on a running Dask cluster, such as tcp://127.0.0.1:8786")
