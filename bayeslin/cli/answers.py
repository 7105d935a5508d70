"""The options that say what `fit`, `check` and `compare` are to report."""

import argparse

KEYWORDS = ("quantity", "effect", "level", "sampler")


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to report").add_argument
    add(
        "--quantity",
        metavar="NAME=EXPR",
        action="append",
        help="an expression of the parameters, such as 'OR=exp(x)', or a probability, such as "
        "'P=exp(x) > 1.5'. Put back-ticks around a name like `g[T.b]`; repeatable",
    )
    add(
        "--effect",
        metavar="COLUMN",
        action="append",
        help="the change in the predicted mean, averaged over the rows: a slope, or each level against the "
        "baseline; repeatable",
    )
    add("--level", metavar="P", type=float, help="of the intervals, such as 0.9. Grading always uses 0.95")


def add_sampler_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--sampler",
        metavar="auto|pymc",
        help="what NUTS evaluates: auto may use bayeslin's own compiled code, checked against PyMC; "
        "pymc runs on PyMC's graph alone",
    )
