from dataclasses import replace

import numpy as np
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.classical import ESTIMATORS, Options
from bayeslin.methods.table import REFERENCES
from bayeslin.models.request import Request
from bayeslin.studies.regimes.columns import columns_sections, on_independence
from bayeslin.studies.regimes.figure import draw_map, draw_needs
from bayeslin.studies.regimes.page import study_page
from bayeslin.studies.regimes.record import Outcome, Regimes, verdict_of
from bayeslin.studies.regimes.study import run_study as regime_map
from bayeslin.studies.scenarios import Label, built_in_scenarios, logistic_model, own_scenarios

CHALLENGER = ("fail ~ temperature", bayeslin.dataset("challenger"))
QUICK = {"methods": "laplace", "replicates": 1, "ess": 4000, "seed": 1}


def outcome(error):
    return Outcome("unknown") if error is None else Outcome("good" if error <= 1 else "fair", error)


def line(*errors):
    cells = {"laplace": [[(outcome(error),) for error in errors]]}
    return Regimes(
        1, 100, {"rows_used": 5}, (10, 100, 1000), (Label("prior_factor", 1, True),), cells, {}, []
    )


def test_laplace_needs_more_rows_when_events_are_rare():
    found = regime_map(rows=[30, 2000], **QUICK)
    lines = found.to_dict()["methods"]["laplace"]
    verdicts = {(each["varies"], each["value"]): [c["verdict"] for c in each["cells"]] for each in lines}
    assert verdicts["columns", 4] == verdicts["event_rate", 0.5] == ["poor", "good"]
    assert verdicts["event_rate", 0.05] == ["poor", "fair"]
    assert "over 2,000 with 5% events" in found.answer
    signs = [text.get_text() for text in draw_map(found, "laplace").texts]
    assert signs == [{"good": "✓", "fair": "≈", "poor": "✕"}[v] for each in verdicts.values() for v in each]


def test_the_users_own_design():
    found = regime_map(*CHALLENGER, **QUICK | {"methods": "exact,laplace"}, rows=[23, 3000])
    assert [verdict_of(cell) for cell in found.cells["laplace"][found.usual]] == ["poor", "good"]
    assert found.answer.startswith("On data like your 23 rows, Laplace is good from about")
    assert list(found.declined) == ["exact"]


def test_own_scenarios_keep_the_rows_the_fit_and_the_priors_units():
    model = Request(weights="w").model(CHALLENGER[0], CHALLENGER[1].assign(w=[23] + [1] * 22))
    narrow, usual, _ = (each.make(np.random.default_rng(1), 20_000) for each in own_scenarios(model))
    assert usual.prior_text == model.prior_text
    assert narrow.priors.scale == pytest.approx(0.4 * model.priors.scale)
    assert (usual.design.rows == 0).mean() == pytest.approx(23 / 45, abs=0.02)
    assert usual.design.response.mean() == pytest.approx(7 / 45, abs=0.02)


def test_built_in_data_have_the_event_rate_asked_for():
    model = logistic_model(np.random.default_rng(1), 50_000, columns=4, event_rate=0.05, prior_sd=1)
    assert model.design.response.mean() == pytest.approx(0.05, abs=0.004)


@pytest.mark.parametrize(
    ("options", "slopes"),
    [({"correlation": 0.5}, [1.5 / 10**0.5] * 4), ({"columns_that_matter": 1}, [1.5, 0, 0, 0])],
)
def test_built_in_data_have_the_correlation_and_slopes_asked_for(options, slopes):
    model = logistic_model(np.random.default_rng(1), 30_000, columns=4, event_rate=0.5, prior_sd=9, **options)
    correlation = options.get("correlation", 0)
    expected = correlation + (1 - correlation) * np.eye(4)
    assert np.cov(model.design.matrix[:, 1:].T) == pytest.approx(expected, abs=0.03)
    assert ESTIMATORS["ml"].fit(model.design, Options("logistic")).estimate[1:] == pytest.approx(
        slopes, abs=0.06
    )


def built_in(method, usual, others):
    """A map of the built-in scenarios, from errors at 10, 100, 1,000 and 10,000 rows."""
    labels = tuple(scenario.label for scenario in built_in_scenarios())
    errors = [others.get(label.text, usual) for label in labels]
    cells = {method: [[(outcome(error),) for error in each] for each in errors]}
    return Regimes(1, 100, None, (10, 100, 1000, 10_000), labels, cells, {}, [])


def test_the_curve_is_the_table_and_answers_between_its_columns():
    others = {"1 column": (0.5,) * 4, "2 columns": (2, 2, 2, None), "16 columns": (9, 4, 2, 0.5)}
    found = built_in("laplace", (4, 2, 0.5, 0.1), others)
    curve = draw_needs(found).lines[0].get_xydata()
    np.testing.assert_array_equal(curve, [(1, 10), (2, np.nan), (4, 320), (8, 320), (16, 3200)])
    assert "with 10 columns, Laplace needs about 680 rows" in study_page(found, "")  # 320 × 10^log₂(10/8)
    unbounded = built_in("laplace", (4, 2, 0.5, 0.1), {"16 columns": (9, 4, 2, 2)})
    assert "with 10 columns" not in columns_sections(unbounded)[0].blocks[0]


def test_equal_slopes_are_called_kind_only_if_they_were():
    usual = (4, 2, 0.5, 0.1)
    (section,) = columns_sections(built_in("laplace", usual, {"1 of 16 matters": (9, 4, 2, 0.5)}))
    assert "about 320 rows, but about 3,200 if one of them has the whole signal" in section.blocks[0]
    assert "kind" not in columns_sections(built_in("laplace", usual, {}))[0].blocks[0]


def test_fewer_rows_with_more_columns_is_explained_only_where_it_was_found():
    usual = (0.9, 1.3, 0.4, 0.1)
    assert len(columns_sections(built_in("ep", usual, {}))) == 1
    hump = {"16 columns": (0.3, 0.8, 0.4, 0.1)}
    _, section = columns_sections(built_in("ep", usual, hump))
    text = " ".join(section.blocks[:2])
    assert "1.30 times the limit of good with 8 columns, and 0.80 with 16" in text
    assert "more accurate" not in text
    _, section = columns_sections(built_in("ep", usual, {"16 columns": (0.3, 0.8, 0.6, 0.1)}))
    assert "at 1,000 rows its error is 0.40 with 1 column, and 0.60 with 16" in section.blocks[1]


def test_independent_columns_are_said_to_flatter_only_a_method_that_they_do():
    usual = (4, 2, 0.5, 0.1)
    flattered = on_independence(built_in("mean-field", usual, {"correlation 0.5": (3, 3, 3, 3)}))
    assert "flatters mean-field" in flattered
    assert "about 320 rows with independent columns, and over 10,000 with correlation 0.5" in flattered
    assert "flatters" not in on_independence(built_in("mean-field", usual, {}))


def test_an_untrusted_reference_gives_unknown(monkeypatch):
    real = REFERENCES["check"]
    doubtful = replace(real, run=lambda *given: replace(real.run(*given), doubts=("planted",)))
    monkeypatch.setitem(REFERENCES, "check", doubtful)
    found = regime_map(*CHALLENGER, rows=[500], **QUICK)
    assert {verdict_of(each[0]) for each in found.cells["laplace"]} == {"unknown"}
    assert "no answer" in found.answer
    assert {text.get_text() for text in draw_map(found, "laplace").texts} == {"?"}


def test_a_posterior_that_does_not_exist_gives_unknown():
    found = regime_map(*CHALLENGER, prior="flat", rows=[2, 3000], **QUICK)
    ((few,), (many,)) = found.cells["laplace"][0]
    assert (few.verdict, many.verdict) == ("unknown", "good")
    assert "does not exist" in few.reason


@pytest.mark.parametrize(
    ("errors", "need"),
    [
        ((4, 2, 0.5), "320"),
        ((0.9, 0.5, 0.1), "≤ 10"),
        ((0.5, 2, 0.5), "320"),
        ((0.5, 0.5, 2), "> 1,000"),
        ((2, None, 0.5), "1,000"),
        ((0.5, 0.5, None), "unknown"),
    ],
)
def test_rows_needed(errors, need):
    assert line(*errors).need("laplace", 0) == need


def test_a_cell_is_never_better_than_most_of_its_replicates():
    for verdicts, expected in {
        "good poor": "poor",
        "good unknown": "unknown",
        "good fair good": "good",
    }.items():
        assert verdict_of([Outcome(each) for each in verdicts.split()]) == expected


@pytest.mark.parametrize(
    ("options", "match"),
    [({"rows": [1]}, "--rows"), ({"rows": []}, "--rows"), ({"methods": "importance"}, "nothing to grade")],
)
def test_refusals(options, match):
    with pytest.raises(InputError, match=match):
        regime_map(**options)
