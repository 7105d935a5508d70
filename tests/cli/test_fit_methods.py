"""`fit` with no method, and with nodes."""

import json

from bayeslin.cli import main
from tests.classical.mixed_data import grouped_frame


def test_the_method_is_chosen_unless_it_is_named(tmp_path, capsys):
    path = tmp_path / "data.csv"
    grouped_frame().to_csv(path, index=False)
    assert main(["fit", "y ~ x", str(path), "--json"]) == 0
    chosen = json.loads(capsys.readouterr().out)
    assert chosen["method"] == "exact" and chosen["chosen_because"]
    assert main(["fit", "b ~ x + (1 | g)", str(path), "--method", "ml", "--nodes", "3", "--json"]) == 0
    named = json.loads(capsys.readouterr().out)
    assert named["nodes"] == 3 and "chosen_because" not in named
    assert main(["fit", "b ~ x + (1 | g)", str(path), "--nodes", "3"]) == 2
    assert "auto does not use --nodes, which is for ml" in capsys.readouterr().err
