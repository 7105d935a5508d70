"""What can go wrong. Every message gives the cause and a remedy."""

from dataclasses import dataclass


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
