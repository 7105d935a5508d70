"""Reading priors such as `normal(0, 10)`, `Intercept=flat` and `sigma=half_cauchy(2.5)`."""

import difflib
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayeslin.core.errors import InputError
from bayeslin.terms.priors.table import COEFFICIENT_PRIORS, POSITIVE_PRIORS

_NUMBER = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?"
_CALL = re.compile(r"([a-z_][a-z0-9_-]*)(?:\((.*)\))?")
_MULTIPLE = re.compile(rf"(?:({_NUMBER})\*)?sigma|sigma\*({_NUMBER})")
_NAMED = re.compile(r"(.*)=([^=()]*(?:\([^()]*\))?\s*)", re.DOTALL)
_LONGEST = 1000
_EXTREME = 1e100


@dataclass(frozen=True)
class PriorSpec:
    parameter: str | None
    """None for every coefficient."""
    kind: str
    arguments: tuple[float, ...]
    scaled: bool = False
    """Whether the scale is a multiple of sigma."""

    def widened(self, by: float) -> "PriorSpec":
        if by == 1 or not self.arguments:
            return self
        return replace(self, arguments=(*self.arguments[:-1], self.arguments[-1] * by))

    def __str__(self) -> str:
        words = [f"{argument:.4g}" for argument in self.arguments]
        if self.kind == "exponential":  # Stan and PyMC write its rate in this place.
            words[0] = f"mean={words[0]}"
        if self.scaled:
            words[-1] += "*sigma"
        return f"{self.kind}({', '.join(words)})" if words else self.kind


def parse_prior(text: str, own: Sequence[str] = (), grouped: bool = False) -> PriorSpec:
    """One `--prior`. `own` names the likelihood's parameters; any other name is a column's."""
    if len(text) > _LONGEST:
        raise InputError(f"A prior is {len(text):,} characters long. Write it as, say, normal(0, 10).")
    named = _NAMED.fullmatch(text)
    parameter, body = (named[1].strip().strip("`"), named[2]) if named else (None, text)
    call = _CALL.fullmatch(re.sub(r"\s*([(),*=])\s*", r"\1", body.strip().lower()))
    if not call or parameter == "":
        raise InputError(
            f"Cannot read the prior {text!r}. Write it as normal(0, 10), with plain numbers in order, "
            "or as Intercept=flat for one parameter."
        )
    written = (parameter or "").lower()
    is_positive = written in own or (written == "sigma2" and "sigma" in own)
    if is_positive:
        parameter = "sigma" if written == "sigma2" else written
    of_groups = group_parameter(written)
    if of_groups and not grouped and "|" in written.replace("*", "|"):
        raise InputError(
            f"The prior {text!r} is for group effects, and the formula has none. Add a term such as "
            "(1 | g), or leave the prior out."
        )
    if of_groups == "cor" and grouped:
        if call[1] != "lkj" or not call[2]:
            raise InputError(f"In the prior {text!r}, correlations take only lkj(shape), as in lkj(2).")
        return PriorSpec(parameter, "lkj", (_number(call[2], "the shape", text),))
    is_positive |= of_groups == "sd" and grouped
    kind = _kind(call[1], text, written if is_positive else None)
    expected = (POSITIVE_PRIORS[kind] if is_positive else COEFFICIENT_PRIORS[kind]).arguments
    words = call[2].split(",") if call[2] else []
    if len(words) != len(expected):
        spelling = f"{kind}({', '.join(expected)})" if expected else kind
        raise InputError(f"The prior {text!r} has {len(words)} numbers. Write it as {spelling}.")
    if kind == "exponential":
        return PriorSpec(parameter, kind, (_exponential_mean(words[0], text),))
    multiple = _MULTIPLE.fullmatch(words[-1]) if words and not is_positive else None
    if multiple:
        words[-1] = multiple[1] or multiple[2] or "1"
    numbers = tuple(_number(word, role, text) for word, role in zip(words, expected, strict=True))
    return PriorSpec(parameter, kind, numbers, bool(multiple))


def named_parameter(text: str) -> str | None:
    """The name before the = of one `--prior`, if it has one."""
    named = _NAMED.fullmatch(text[:_LONGEST])
    return named[1].strip().strip("`") if named else None


def group_parameter(name: str) -> str:
    """sd or cor, if the name is that of a group's parameter; otherwise empty."""
    found = re.fullmatch(r"(sd|cor)\s*\(.*\)", name.lower(), re.DOTALL)
    return found[1] if found else ""


def _exponential_mean(word: str, text: str) -> float:
    role, _, value = word.rpartition("=")
    if role not in ("", "mean", "rate"):
        raise InputError(
            f"In the prior {text!r}, exponential takes mean= or rate=, not {role}=. Use one of those."
        )
    number = _number(value, role or "mean", text)
    return 1 / number if role == "rate" else number


def _kind(word: str, text: str, positive: str | None) -> str:
    known = list(COEFFICIENT_PRIORS)
    if positive:
        suffix = "2" if positive == "sigma2" else ""
        known = [kind for kind, family in POSITIVE_PRIORS.items() if family.suffix == suffix]
    spellings = {name.replace("_", ""): name for name in (*COEFFICIENT_PRIORS, *POSITIVE_PRIORS)}
    kind = spellings.get(re.sub("[_-]", "", word), word)
    if kind in known:
        return kind
    if kind in POSITIVE_PRIORS:
        raise InputError(
            f"In the prior {text!r}, {kind} is for a scale, such as the noise of a gaussian model. "
            f"Write it as sigma{POSITIVE_PRIORS[kind].suffix}={kind}..., or use one of: {', '.join(known)}."
        )
    close = difflib.get_close_matches(word, known, n=1)
    hint = f" Did you mean {close[0]}?" if close else ""
    raise InputError(
        f"The prior {text!r} names no distribution for {positive or 'a coefficient'}.{hint} "
        f"Use one of: {', '.join(known)}."
    )


def _number(word: str, role: str, text: str) -> float:
    value = float(word) if re.fullmatch(_NUMBER, word) else math.nan
    if not abs(value) <= _EXTREME:
        raise InputError(f"In the prior {text!r}, {role} is {word!r}. Give a plain number, below 1e100.")
    if role != "m" and value < 1 / _EXTREME:
        raise InputError(f"In the prior {text!r}, {role} is {word}. It must be positive, and above 1e-100.")
    return value
