"""What the page of one fit shows."""

from bayeslin.classical import ESTIMATORS
from bayeslin.methods.table import METHODS


def method_title(name: str) -> str:
    known = METHODS.get(name) or ESTIMATORS.get(name)
    return known.title if known else name


def ungraded(name: str) -> bool:
    return name in METHODS and METHODS[name].approximate
