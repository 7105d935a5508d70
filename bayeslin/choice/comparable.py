"""Evidence and LOO are probabilities of the data, so they compare only models of the same data."""

from collections.abc import Mapping

import numpy as np

from bayeslin.core.errors import InputError
from bayeslin.inputs.design import Design
from bayeslin.inputs.spelling import quote
from bayeslin.models.model import DataModel


def check_comparable(models: Mapping[int, DataModel]) -> None:
    """`models` are by their numbers."""
    if not models:
        return
    first, *others = models
    for number in others:
        if reason := _obstacle(models[first], models[number]):
            raise InputError(f"Models {first} and {number} cannot be compared: {reason}")


def _obstacle(one: DataModel, other: DataModel) -> str | None:
    if reason := _other_response(one.design, other.design):
        return reason
    if one.generative != other.generative:
        return (
            "a generative model gives the probability of the inputs and the classes together, and a "
            "conditional one only that of the classes. Leave the generative family out."
        )
    if one.generative and set(one.design.names) != set(other.design.names):
        return (
            "a generative model gives the probability of its inputs too, and these have different inputs. "
            "To choose the inputs, use --family logistic or softmax."
        )
    if _is_discrete(one) != _is_discrete(other):
        discrete, continuous = (one, other) if _is_discrete(one) else (other, one)
        return (
            f"the {discrete.family} family gives each response a probability, and the {continuous.family} "
            "family a density, whose size depends on the units. Use families that are all discrete or all "
            "continuous."
        )
    return None


def _other_response(one: Design, other: Design) -> str | None:
    same_values = one.classes == other.classes and np.array_equal(one.response, other.response)
    if one.response_name != other.response_name and not same_values:
        if _same_labels(one, other):
            return _other_event(one, other)
        return (
            f"their responses differ, {quote(one.response_name)} and {quote(other.response_name)}, so they "
            "give the probabilities of different data. Give every formula the same left side. For a skewed "
            "positive response, try --family gaussian,gamma in place of a logarithm."
        )
    if not _same_trials(one, other):
        return (
            "they do not count the events out of the same trials, so they give the probabilities of "
            "different data. Give every formula the same left side, or use --trials."
        )
    return _other_event(one, other)


def _other_event(one: Design, other: Design) -> str | None:
    if None in (one.event, other.event) or one.event == other.event:
        return None
    return (
        f"their events differ, {quote(one.event)} and {quote(other.event)}, so their coefficients would "
        "have opposite meanings. Give every formula the same left side, and use --event."
    )


def _same_labels(one: Design, other: Design) -> bool:
    """Whether every row is in the same class, however the classes are ordered."""
    if one.classes is None or other.classes is None or one.trials is not None or other.trials is not None:
        return False
    ours, theirs = (np.array(each.classes)[each.response.astype(int)] for each in (one, other))
    return bool((ours == theirs).all())


def _same_trials(one: Design, other: Design) -> bool:
    if one.trials is None or other.trials is None:
        return one.trials is other.trials
    return np.array_equal(one.trials, other.trials)


def _is_discrete(model: DataModel) -> bool:
    return model.design.classes is not None or model.likelihood.discrete  # type: ignore[attr-defined]
