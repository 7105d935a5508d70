import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import bayeslin
from bayeslin.models.priors.text import PriorSpec, parse_prior
from tests.zoo import frame, model_of


@pytest.mark.parametrize(
    ("text", "spec"),
    [
        ("normal(0, 10)", PriorSpec(None, "normal", (0, 10))),
        (" Normal ( -1e-2 , .5 * sigma ) ", PriorSpec(None, "normal", (-0.01, 0.5), True)),
        ("laplace(0, sigma)", PriorSpec(None, "laplace", (0, 1), True)),
        ("`a=b`=flat", PriorSpec("a=b", "flat", ())),
        ("g[T.b] = StudentT(3, 0, 2)", PriorSpec("g[T.b]", "student_t", (3, 0, 2))),
        ("sigma2=inverse_gamma(3, 2)", PriorSpec("sigma", "inverse_gamma", (3, 2))),
    ],
)
def test_priors_are_read(text, spec):
    assert parse_prior(text, ["sigma"]) == spec


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ("normal(0)", r"normal\(m, sd\)"),
        ("normal(0, -1)", "positive"),
        ("normal(0, 1e999)", "plain number"),
        ("normal(0, 1 0)", "plain number"),
        ("nromal(0, 1)", "Did you mean normal"),
        ("half_cauchy(1)", "sigma=half_cauchy"),
        ("sigma=inverse_gamma(1, 1)", "sigma2=inverse_gamma"),
        ("sigma=normal(0, 1)", "half_normal"),
        ("sigma=exponential(scale=2)", "mean= or rate="),
        ("sigma=exponential(rate=0)", "rate is 0"),
        ("exponential(rate=2)", "sigma=exponential"),
        ("intercpt=flat", "Did you mean Intercept"),
        (["flat", "normal(0, 1)"], "Two priors"),
        (["x=flat", "X=normal(0, 1)"], "Two priors"),
        (["sigma=flat", "sigma2=inverse_gamma(1, 1)"], "Two priors"),
        (([0.0], [[1.0]]), "2 finite means"),
        (([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (3, "Cannot read"),
    ],
)
def test_a_bad_prior_is_refused_with_its_remedy(prior, words):
    with pytest.raises(bayeslin.InputError, match=words):
        model_of("t ~ x", frame(), prior=prior)


PIECES = [
    "normal",
    "flat",
    "student_t",
    "sigma=exponential(",
    "rate=",
    "mean=",
    "sigma",
    "sigma2",
    "x",
    "(",
    ")",
    ",",
    "=",
    "*",
    "-",
    "1",
    "0",
    "e9",
    ".",
    " ",
]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.text() | st.lists(st.sampled_from(PIECES)).map("".join), st.booleans())
def test_any_text_is_a_prior_or_an_input_error(text, has_noise):
    try:
        spec = parse_prior(text, ["sigma"] if has_noise else [])
    except bayeslin.InputError as error:
        assert str(error)
    else:
        assert np.isfinite(spec.arguments).all()


def test_the_default_prior_is_the_stated_one_on_standardised_columns():
    data = frame()
    model, w, sigma = model_of("t ~ x", data), np.array([0.4, 0.6]), 0.8
    point = np.array([w[0] + w[1] * data.x.mean(), w[1], np.log(sigma)])
    want = stats.norm(data.t.mean(), 2.5 * data.t.std()).logpdf(point[0])
    want += stats.norm(0, 2.5 * data.t.std() / data.x.std()).logpdf(w[1])
    want += stats.expon(scale=data.t.std()).logpdf(sigma) + np.log(sigma)
    want += stats.norm(w[0] + w[1] * data.x, sigma).logpdf(data.t).sum()
    assert model.target.log_density(point[None])[0] == pytest.approx(want)
    np.testing.assert_allclose(model.target.parameters.constrain(point[None])[0], [*w, sigma])


SEPARATED = pd.DataFrame({"x": [-3, -2, -1, 1, 2, 3], "y": [0, 0, 0, 1, 1, 1], "k": list("aabbcc")})


@pytest.mark.parametrize(
    ("formula", "data", "options", "words"),
    [
        ("y ~ x", SEPARATED, {"prior": "flat"}, "separated"),
        ("y ~ x", SEPARATED, {"prior": "x=flat"}, "separated"),
        ("k ~ x", SEPARATED, {"prior": "flat"}, "separated"),
        ("y ~ k", SEPARATED, {"prior": "flat", "family": "poisson"}, "separated"),
        ("t ~ x + I(2*x)", frame(), {"prior": "flat"}, "collinear"),
        ("t ~ x", frame(3), {"prior": ["flat", "sigma=flat"]}, "3 rows"),
        ("I(2*x + 1) ~ x", frame(), {}, "exactly"),
    ],
)
def test_a_posterior_that_does_not_exist_is_refused(formula, data, options, words):
    with pytest.raises(bayeslin.InputError, match=f"does not exist.*{words}"):
        bayeslin.fit(formula, data, method="laplace", **options)


def test_a_flat_intercept_is_fine_under_separation_but_named():
    result = bayeslin.fit("y ~ x", SEPARATED, method="laplace", prior="Intercept=flat").to_dict()
    assert [note["code"] for note in result["warnings"]] == ["separation"]
    assert result["log_evidence"] is None


def test_moments_that_do_not_exist_are_null():
    few = bayeslin.fit("t ~ x", frame(4), method="exact", prior=["flat", "sigma=jeffreys"]).to_dict()
    assert few["parameters"]["x"]["sd"] is None and few["parameters"]["x"]["mean"] is not None
    heavy = bayeslin.fit(
        "y ~ x", SEPARATED, method="importance", prior="cauchy(0, 2.5)", seed=1, ess=100
    ).to_dict()
    assert heavy["parameters"]["x"]["mean"] is None and heavy["parameters"]["x"]["q025"] > 0


def priors_of(formula, *priors):
    return model_of(formula, frame(), prior=list(priors)).prior_text


@pytest.mark.parametrize(
    ("right", "name", "covered"),
    [
        ("x * k", "k", "k["),
        ("x * k", "K : x", "x:k["),
        ("x + relevel(k, ref=2)", "relevel(k, ref = 2)", "relevel("),
        ("x + factor(k)", "k", "factor("),
        ("z + ns(x, 3)", "ns(x,3)", "ns("),
        ("z + poly(x, 2)", "x", "poly("),
        ("x + poly(x, 2, raw=TRUE):z", "x", "x"),
        ("x + I(x^2)", "I(x^2)", "I("),
    ],
)
def test_one_prior_covers_a_term(right, name, covered):
    found = priors_of(f"t ~ {right}", f"{name}=normal(0, 7)")
    expected = [column for column in found if column.startswith(covered)]
    assert expected and [column for column in found if found[column] == "normal(0, 7)"] == expected


def test_the_narrowest_name_wins_in_any_order():
    first, second = (name for name in priors_of("t ~ factor(k)") if "[" in name)
    given = [f"{first}=normal(0, 1)", "factor(k)=normal(0, 2)", "k=normal(0, 3)", "normal(0, 4)"]
    for priors in (given, given[::-1]):
        found = priors_of("t ~ factor(k)", *priors)
        assert [found[name] for name in (first, second, "Intercept")] == [
            f"normal(0, {s})" for s in (1, 2, 4)
        ]


@pytest.mark.parametrize("argument", ["0.02", "mean=0.02", "rate = 50"])
def test_an_exponential_prior_is_shown_by_its_mean(argument):
    model = model_of("t ~ x", frame(), prior=f"sigma=exponential({argument})")
    spec = model.own_priors["sigma"].spec
    assert spec == PriorSpec("sigma", "exponential", (0.02,))
    assert model.prior_text["sigma"] == "exponential(mean=0.02)"
    assert parse_prior(f"sigma={spec}", ["sigma"]) == spec
