import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeslin.report.kit.words import clean, correlation, duration, error, listing, number, shorten


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (2e-6, None, "2.00e-6"),
        (0.036, None, "0.0360"),
        (-9.9996, None, "-10.0"),
        (1.5e9, None, "1.50e9"),
        (1234567.89, 0.2, "1234567.89"),
        (0, None, "0"),
        (math.nan, None, "–"),
        (None, None, "–"),
    ],
)
def test_number(value, spread, text):
    assert number(value, spread) == text


@settings(derandomize=True)
@given(st.floats(1e-300, 1e300))
def test_a_number_keeps_three_digits_at_any_size(value):
    assert float(number(value)) == pytest.approx(value, rel=0.0051, abs=0)


def test_rounding_hides_no_limit():
    assert (error(0.104), error(1e-7), correlation(-0.99996)) == ("0.104", "<0.001", "-0.999960")


def test_phrases():
    assert (duration(0.0012), duration(61.2)) == ("1.2 ms", "61 s")
    assert [listing(names, 3) for names in ("", "a", "abc", "abcde")] == [
        "",
        "a",
        "a, b and c",
        "a, b and 3 more",
    ]
    assert clean("a\x1b[31m\u202eé") == "a\\x1b[31m\\u202eé"
    assert shorten("x" * 99 + "[T.B]", 20) == "x" * 13 + "…x[T.B]"
