import io

import bayeslin
from bayeslin.report.terminal import comparison_text, print_comparison
from tests.report import runs


def test_the_table_has_every_method_with_its_numbers_in_80_columns():
    comparison = runs.challenger()
    lines = comparison_text(comparison).splitlines()
    assert max(map(len, lines)) <= 80
    assert "event: 1, 23 rows" in lines[1] and any(line.startswith("Declined exact") for line in lines)
    for name, method in comparison.methods.items():
        cells = next(line for line in lines if line.startswith(f"{name} ")).split()
        assert cells[1] == method.grade.verdict + "*" * method.grade.borderline
        assert cells[2:5] == [f"{size:.3f}" for size in method.grade.errors]
    assert f"Use {comparison.recommended}:" in " ".join(lines)


def test_users_text_is_neither_markup_nor_control(capsys):
    print_comparison(runs.hostile())
    printed = capsys.readouterr().out
    assert "event: [/red]<i>$\\nope$\\x1b[31m" in printed and "\x1b" not in printed


def test_colour_on_a_terminal_and_ascii_where_nothing_else_can_be_written(monkeypatch):
    class Terminal(io.TextIOWrapper):
        def isatty(self):
            return True

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setattr("sys.stdout", screen := Terminal(io.BytesIO(), "ascii", write_through=True))
    print_comparison(runs.challenger())
    assert b"\x1b[1;31mpoor" in screen.buffer.getvalue()


def test_a_small_coefficient_and_a_long_name_are_printed_whole():
    name = "[bold]" + "n" * 60
    result = bayeslin.fit(
        "y ~ .", {name: [1e6, 2e6, 3e6, 4e6], "y": [2.1, 3.9, 5.9, 8.1]}, method="least-squares"
    )
    text = repr(result)
    assert "2.000e-6" in text and "[bold]nnn" in text and "R²" in text
    assert max(map(len, text.splitlines())) <= 80
