"""How each entry of a comparison looks."""

from bayeslin.grading.comparison import Comparison, Entry
from bayeslin.report.kit.blocks import Key
from bayeslin.report.kit.styles import REFERENCE, Style, style_of
from bayeslin.report.kit.words import shorten


def entry_style(comparison: Comparison, entry: Entry) -> Style:
    if entry is comparison.reference:
        return REFERENCE
    outside = [method for method in comparison.methods.values() if method.fit is None]
    return style_of("", outside.index(entry)) if entry in outside else style_of(entry.name)


def entry_key(comparison: Comparison, entry: Entry) -> Key:
    label = f"{entry.name} (reference)" if entry is comparison.reference else shorten(entry.name)
    return Key(label, entry_style(comparison, entry))
