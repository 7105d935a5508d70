"""The scale that a model's coefficients are on, and what their exponentials are called."""

import re
from dataclasses import dataclass
from typing import Any

from bayeslin.models import FAMILIES
from bayeslin.numerics.arrays import Array
from bayeslin.terms.likelihoods import LIKELIHOODS

ORDERED_FAMILIES = {name for name, family in FAMILIES.items() if family.kind == "ordered"}
"""For results in JSON, which record only the name."""
_RESPONSE = re.compile(r"(?:`[^`]*`|[^~])*")
_COUNTED_CLASSES = ("failure", "success")
"""Those of a response that counts events in trials."""
_WORDS = {
    ("numeric", "identity"): ("units of {response}", "", "the mean of {response}"),
    ("binary", "logit"): ("log odds", "odds ratio", "the odds of {event}"),
    ("binary", "probit"): ("probit", "", "the probit of the probability of {event}"),
    ("binary", "cloglog"): ("log hazard", "hazard ratio", "the hazard of {event}"),
    ("count", "log"): ("log rate", "rate ratio", "the mean of {response}"),
    ("positive", "log"): ("log mean", "ratio of means", "the mean of {response}"),
    ("proportion", "logit"): (
        "log odds of the mean",
        "odds ratio",
        "the odds of the mean of {response}",
    ),
    ("ordered", "logit"): ("log odds", "odds ratio", "the odds of a higher level of {response}"),
    ("classes", "softmax"): ("log odds", "odds ratio", "the odds of {response} = {level} against {first}"),
}
"""By the kind of response and the link: the scale, the name of a ratio, and what an input changes."""


@dataclass(frozen=True)
class Scale:
    family: str
    link: str
    kind: str
    response: str
    event: str
    """Such as "type = Yes"; empty unless the response is binary."""
    classes: tuple[str, ...]

    @property
    def name(self) -> str:
        """Such as "log odds"."""
        return self._words[0].format(response=self.response)

    @property
    def units(self) -> str:
        """What a change is counted in."""
        return self.name if self.link in ("identity", "logit", "softmax") else f"{self.name} units"

    @property
    def ratio(self) -> str:
        """Such as "odds ratio"; empty if the link has none."""
        return self._words[1]

    @property
    def by_class(self) -> bool:
        """Whether each class has coefficients of its own, which sum to zero over the classes."""
        return self.link == "softmax"

    @property
    def cumulative(self) -> bool:
        return self.kind == "ordered"

    def mean(self, predictor: Array) -> Array:
        """The response's mean, or the event's probability, for a model of one linear predictor."""
        return predictor if self.link == "identity" else LIKELIHOODS[self.family].mean(predictor)

    def outcome(self, level: str = "") -> str:
        """What a coefficient adds to, or its ratio multiplies."""
        first = self.classes[0] if self.classes else ""
        return self._words[2].format(response=self.response, event=self.event, level=level, first=first)

    @property
    def _words(self) -> tuple[str, str, str]:
        return _WORDS.get((self.kind, self.link), (f"{self.link} units", "", "the linear predictor"))


def scale_of(model: dict[str, Any]) -> Scale | None:
    """From the `model` of a result's JSON. None unless it is a regression on a design's columns."""
    family = FAMILIES.get(model["family"])
    if family is None or family.generative:
        return None
    link = "softmax" if family.kind == "classes" else "identity"
    if model["family"] in LIKELIHOODS:
        link = LIKELIHOODS[model["family"]].link
    response = _RESPONSE.findall(model["formula"])[0].strip()
    if response.count("`") == 2:
        response = response.strip("`")
    event = ""
    if model["event"] is not None:
        counted = tuple(model["classes"]) == _COUNTED_CLASSES
        event = "a success" if counted else f"{response} = {model['event']}"
    return Scale(model["family"], link, family.kind, response, event, tuple(model["classes"] or ()))
