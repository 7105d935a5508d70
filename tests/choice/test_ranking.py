"""The rules of ranking, warning and advising, on made-up scores."""

from types import SimpleNamespace

import numpy as np
import pytest

from bayeslin.choice.advice import advice
from bayeslin.choice.findings import warnings_of
from bayeslin.choice.ranking import Evidence, Ranking, Score
from bayeslin.choice.records import Answer, Assessment, Choice, Contender
from bayeslin.choice.stacking import stacking_weights

ROWS = 100


def loo(elpd, spread=0.0, noise=0.0):
    """Against one with no spread, its difference has about the standard error `spread`."""
    pointwise = elpd / ROWS + spread / ROWS**0.5 * (-1) ** np.arange(ROWS)
    return SimpleNamespace(elpd=elpd, pointwise=pointwise, counts=np.ones(ROWS), mc_error=noise)


def scores(evidences, loos=(None, None), se=0.0, kind="estimate"):
    return [Score(Evidence(value, se, kind), each) for value, each in zip(evidences, loos, strict=True)]


def choice_of(reference, method=None, narrow=None, hyper=((), (), ())):
    wide = [score.evidence for score in reference]
    narrow = [Evidence(value) for value in narrow] if narrow else wide
    answer = Answer("importance", None, None, ())
    models = []
    for at, score in enumerate(reference):
        found = Assessment(answer, score, widths={0.25: narrow[at], 4.0: wide[at]}, hyperparameters=hyper[at])
        models.append(Contender(at, f"y ~ x{at}", "logistic", f"y ~ x{at}", {}, {}, found, ()))
    by_width = {width: Ranking([Score(each) for each in own]) for width, own in ((0.25, narrow), (4.0, wide))}
    return Choice(
        models, Ranking(reference), {"laplace": Ranking(method or reference)}, by_width, {}, None, 1, ()
    )


def codes(choice):
    return {note.code for note in warnings_of(choice)} - {"loo-withheld"}


CLEAR = [loo(-50), loo(-70, 3)]


def test_a_clear_winner_is_chosen():
    choice = choice_of(scores([-10, -20], CLEAR))
    assert codes(choice) == set()
    assert advice(choice) == (
        "Choose model 0 (y ~ x0): the evidence gives it a probability of over 0.999, and LOO puts it "
        "20.0 ± 3.0 ahead of model 1. Neither the method nor the width of the coefficients' prior changes "
        "the choice."
    )


@pytest.mark.parametrize(
    ("reference", "close"),
    [
        (scores([-10, -11]), True),
        (scores([-10, -11.5]), False),
        (scores([-10, -11.5], se=0.2), True),
        (scores([-10, -20], [loo(-50), loo(-53, 0.1)]), True),
        (scores([-10, -20], [loo(-50), loo(-57, 4)]), True),
        (scores([-10, -20], [loo(-50), loo(-57, 3)]), False),
        (scores([-10, -20], [loo(-50), loo(-57, 3, noise=0.6)]), True),
        (scores([-10, -20, -30], [loo(-50), loo(-57, 1), loo(-60, 9)]), True),
    ],
)
def test_too_close_allows_for_both_kinds_of_error(reference, close):
    assert ("too-close" in codes(choice_of(reference))) == close


def test_a_narrow_lead_is_not_a_choice():
    assert advice(choice_of(scores([-10, -10.5], [loo(-50), loo(-51, 2)]))).startswith("It is too close")
    assert advice(choice_of(scores([-10, -12], [loo(-50), loo(-51, 2)]))).startswith("Model 0 (y ~ x0) leads")


@pytest.mark.parametrize("groups", [2, 3, 5, 40])
def test_equally_good_models_are_seldom_told_apart_however_few_the_groups(groups):
    def by_group(values):
        return Score(None, SimpleNamespace(elpd=values.sum(), pointwise=values, counts=ones, mc_error=0))

    ones = np.ones(groups)
    pairs = np.random.default_rng(0).normal(0, 50, (500, 2, groups))
    clear = [not Ranking([by_group(each) for each in pair]).close_by_loo() for pair in pairs]
    assert np.mean(clear) == pytest.approx(0.0455, abs=0.025)


def test_the_same_model_twice_is_a_tie():
    text = advice(choice_of(scores([-10, -10], [loo(-50, noise=0.05), loo(-50.03, noise=0.05)])))
    assert "ties with model 1" in text and "leads" not in text


def test_the_advice_names_a_prior_that_matters_and_was_not_varied():
    hyper = [("sigma",), ("sigma", "sd(Intercept | g)")]
    assert "not varied ('sd(Intercept | g)')" in advice(choice_of(scores([-10, -13.5]), hyper=hyper))
    assert "not varied" not in advice(choice_of(scores([-10, -30]), hyper=hyper))


def test_the_criteria_can_disagree():
    text = advice(choice_of(scores([-20, -10], CLEAR)))
    assert text.startswith("The criterion changes the choice: the evidence picks model 1")
    assert "LOO picks model 0" in text


def test_a_model_with_no_loo_has_not_lost_by_loo():
    text = advice(choice_of(scores([-20, -30, -10], [*CLEAR, None])))
    assert "they do not rank the same models" in text
    assert "no LOO for model 2" in text
    assert not advice(choice_of(scores([-10, -30, -12], [*CLEAR, None]))).startswith("Choose")


def test_a_method_changes_the_choice_only_beyond_monte_carlo_error():
    choice = choice_of(scores([-10, -12]), scores([-13, -12]))
    assert "choice-depends-on-method" in codes(choice)
    assert "laplace would pick model 1" in advice(choice)
    assert "choice-depends-on-method" in codes(
        choice_of(scores([-1, -9], CLEAR), scores([-1, -9], CLEAR[::-1]))
    )
    assert codes(choice_of(scores([-10, -10.01], se=0.02), scores([-10.01, -10]))) == {"too-close"}


def test_a_method_that_lacks_the_best_model_says_nothing():
    reference = scores([-10, -20, -21], [None] * 3)
    choice = choice_of(reference, [Score(), *scores([-22, -21])])
    assert codes(choice) == set()
    assert "method" not in advice(choice)


def test_a_choice_that_rests_on_the_prior_is_not_made():
    choice = choice_of(scores([-10, -20], CLEAR), narrow=[-30, -29])
    assert codes(choice) == {"choice-depends-on-prior"}
    assert advice(choice).startswith("Model 0 (y ~ x0) leads")
    assert "model 1 under one 4 times narrower" in advice(choice)


def test_a_bound_is_ranked_only_among_bounds():
    bounds = scores([-1, -2], kind="bound")
    assert (Ranking(bounds).bounds, Ranking(bounds).by_evidence) == (True, [0, 1])
    mixed = Ranking([bounds[0], *scores([-6, -5])])
    assert mixed.by_evidence == [2, 1]
    assert np.isnan(mixed.probability[0])


@pytest.mark.parametrize("scale", [1, 0.37, 1e6])
def test_stacking_weights_maximise_the_weighted_log_score(scale):
    rng = np.random.default_rng(0)
    y = np.append(rng.normal(-1, 1, 60), rng.normal(1.5, 1, 40))
    logs = -((y - np.array([[-1], [1.5], [0], [9]])) ** 2) / 2
    copies = scale * rng.integers(1, 4, len(y)) * np.where(y > 0, 2, 1)
    expected = np.full(4, 0.25)
    for _ in range(5000):
        shares = expected[:, None] * np.exp(logs)
        expected = shares / shares.sum(axis=0) @ copies / copies.sum()
    np.testing.assert_allclose(stacking_weights(logs - 2000, copies), expected, atol=0.005)


def test_stacking_weights_tell_similar_models_apart_on_millions_of_rows():
    """The average that predicts best gives the events their observed share."""
    chances = np.array([[0.5, 0.5], [0.499, 0.501]])
    weights = stacking_weights(np.log(chances), 2e6 * np.array([0.4992, 0.5008]))
    np.testing.assert_allclose(weights, [0.2, 0.8], atol=0.005)


def test_stacking_weights_are_the_best_on_many_rows_with_outliers():
    """ArviZ alone misses the maximum in about one of ten such problems."""
    rng = np.random.default_rng(0)
    for _ in range(12):
        y = rng.standard_t(5, 10_000)
        means, sds = rng.normal(0, 0.5, (5, 1)), rng.lognormal(0, 0.3, (5, 1))
        logs = -(((y - means) / sds) ** 2) / 2 - np.log(sds)
        densities = np.exp(logs - logs.max(axis=0))
        weights = stacking_weights(logs, np.ones(len(y)))
        assert (densities / (weights @ densities)).mean(axis=1).max() < 1.0001
