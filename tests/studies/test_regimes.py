from dataclasses import replace

import numpy as np
import pytest

import bayeslin
from bayeslin import InputError
from bayeslin.methods.table import REFERENCES
from bayeslin.models.request import Request
from bayeslin.studies.regimes.figure import draw_map
from bayeslin.studies.regimes.record import Outcome, Regimes, verdict_of
from bayeslin.studies.regimes.study import run_study as regime_map
from bayeslin.studies.scenarios import Label, logistic_model, own_scenarios

CHALLENGER = ("fail ~ temperature", bayeslin.dataset("challenger"))
QUICK = {"methods": "laplace", "replicates": 1, "ess": 4000, "seed": 1}


def line(*errors):
    def outcome(error):
        return Outcome("unknown") if error is None else Outcome("good" if error <= 1 else "fair", error)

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
