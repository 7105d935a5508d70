import json

import pytest

import bayeslin
from bayeslin.cli import main
from tests.browser import PHONE, open_page, overflow

QUICK = {
    "calibration": ["--methods", "laplace,vb", "--replicates", "20"],
    "regimes": ["--methods", "laplace,vb", "--replicates", "1", "--rows", "20,200", "--ess", "2500"],
}


@pytest.mark.parametrize("study", QUICK)
def test_writes_a_page_and_json_and_the_recorded_seed_repeats_them(study, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    bayeslin.dataset("challenger").rename(columns={"temperature": "<b>$t$"}).to_csv("own.csv", index=False)
    words = ["study", study, "fail ~ `<b>$t$`", "own.csv", *QUICK[study]]
    assert main(words) == 0
    (folder,) = (tmp_path / "bayeslin-reports").iterdir()
    assert folder.name in capsys.readouterr().out
    written = json.loads((folder / "result.json").read_text())
    assert (written["schema"], written["study"]) == (1, study)
    with open_page(folder / "report.html", PHONE) as page:
        assert page.inner_text(".lead") == written["answer"]
        assert "<b>$t$" in page.inner_text("main")
        assert page.locator("figure").count() == page.locator("figcaption").count() == 2
        assert not overflow(page)
    assert main([*words, "--seed", str(written["seed"]), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == written
    assert list((tmp_path / "bayeslin-reports").iterdir()) == [folder]


@pytest.mark.parametrize(
    ("words", "message"),
    [(["regime"], "Did you mean regimes"), (["calibration", "--rows", "5"], "--rows is for")],
)
def test_a_faulty_request_exits_with_2(words, message, capsys):
    assert main(["study", *words]) == 2
    assert message in capsys.readouterr().err
