"""`compare` with NUTS in a second process."""

import json
from dataclasses import dataclass, fields

from bayeslin.api import comparing, paging
from bayeslin.cli import main
from bayeslin.grading.analysis import analyse
from bayeslin.inputs.datasets import DATASETS
from bayeslin.models.glm import GeneralisedLinear
from bayeslin.report.comparison_page import comparison_page

COMPARE = ["compare", "fail ~ temperature", str(DATASETS["challenger"].path), "--ess=400", "--seed=1"]


def untimed(value):
    if not isinstance(value, dict):
        return value
    return {key: untimed(each) for key, each in value.items() if "second" not in key}


def test_two_processes_give_the_numbers_and_the_page_of_one(tmp_path, monkeypatch, capsys):
    documents = []
    pages = []
    begin_page = paging.begin_page

    def drawn_both_ways(comparison):
        pages.append(comparison_page(analyse(comparison)))
        return begin_page(comparison)

    asked = ["--methods=laplace,importance", "--quantity=OR=exp(temperature)", "--json", f"--out={tmp_path}"]
    for side_by_side in (False, True):
        assert main([*COMPARE, *asked], side_by_side) == 0
        documents.append(untimed(json.loads(capsys.readouterr().out)))
        monkeypatch.setattr(paging, "begin_page", drawn_both_ways)
    assert documents[0] == documents[1]
    assert pages == [(tmp_path / "report.html").read_text(encoding="utf-8")]


@dataclass(frozen=True, eq=False)
class Miswritten(GeneralisedLinear):
    def to_pymc(self, add_effects=None):
        import pymc as pm

        writing = super().to_pymc(add_effects)
        pm.Potential("mistake", pm.math.constant(0.01), model=writing.model)
        return writing


def test_nothing_is_written_if_the_check_against_pymc_fails(tmp_path, monkeypatch, capsys):
    read_model = comparing.read_model

    def miswritten(*arguments, **options):
        model, quantities = read_model(*arguments, **options)
        return Miswritten(**{each.name: getattr(model, each.name) for each in fields(model)}), quantities

    monkeypatch.setattr(comparing, "read_model", miswritten)
    outputs = ["--out", str(tmp_path / "report"), "--table", str(tmp_path / "table.csv"), "--json"]
    assert main([*COMPARE, "--methods=laplace", *outputs], side_by_side=True) == 3
    printed = capsys.readouterr()
    assert "differs from the PyMC writing by 0.01" in printed.err
    assert not printed.out
    assert not list(tmp_path.iterdir())
