"""What can go wrong. Every message gives the cause and a remedy."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

Value = TypeVar("Value")


class BayeslinError(Exception):
    """Base of the errors that bayeslin raises on purpose."""


class InputError(BayeslinError, ValueError):
    """The data or the request is at fault (exit status 2)."""


class NotApplicable(InputError):
    """A method declines a model; the message is the reason."""


class ComputationError(BayeslinError, RuntimeError):
    """The request was sound but the computation failed (exit status 3)."""


@dataclass(frozen=True)
class Note:
    """A warning that travels with a result. Programs match `code`; people read `message`."""

    code: str
    message: str


def choose(table: Mapping[str, Value], name: object, what: str) -> Value:
    """The table's entry for a name that a user gave, or an error that lists the choices."""
    if isinstance(name, str) and name in table:
        return table[name]
    from difflib import get_close_matches

    close = get_close_matches(str(name).lower(), table, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InputError(f"There is no {what} {name!r}.{hint} Choose from: {', '.join(table)}.")
