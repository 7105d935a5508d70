"""The grades that `--require`, or a suite's `require`, demands."""

from collections.abc import Iterable

from bayeslin.api.comparing import method_names
from bayeslin.core.errors import InputError
from bayeslin.grading.grades import MEETS


def read_requirements(texts: Iterable[str], reference: str) -> dict[str, str]:
    """{method: least grade} from texts such as "laplace=good,ep=fair". Of two for a method, good holds."""
    required: dict[str, str] = {}
    for text in (part for each in texts for part in each.split(",")):
        name, _, level = (word.strip() for word in text.partition("="))
        if level not in MEETS:
            raise InputError(f"Cannot require {text!r}. Write it as laplace=good or laplace=fair.")
        if not method_names([name], reference):
            raise InputError(f"{name} is the reference here, so it gets no grade. Require another method.")
        if required.get(name) != "good":
            required[name] = level
    return required
