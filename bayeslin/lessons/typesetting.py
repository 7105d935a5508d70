"""Markdown with TeX formulas, to HTML.

Formulas are drawn as SVG outlines by matplotlib's mathtext, so that they look the same on a projector
or a phone with no mathematical font. Each glyph is stored once in a page.
"""

import re

import numpy as np
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from matplotlib.font_manager import FontProperties
from matplotlib.path import Path
from matplotlib.textpath import TextToPath
from numpy.typing import ArrayLike

_FORMULA = re.compile(r"\$\$(.+?)\$\$|\$(.+?)\$([.,;:)?]*)", re.DOTALL)
_SLOT = re.compile("(?:<p>\ue000(\\d+)\ue002</p>)|\ue000(\\d+)\ue001")
_OPERATOR = re.compile(r"\\(sum|prod|int|max)(?![a-z])([_^](\{[^}]*\}|\w))*")
_RELATION = re.compile(r" (=|\\approx|\\propto|\\leq|\\geq) ")
_COMMANDS = {Path.MOVETO: "M", Path.LINETO: "L", Path.CURVE3: "Q", Path.CURVE4: "C"}
_UNITS_IN_EM = TextToPath.FONT_SCALE


class Typesetter:
    """For one page, which must include `glyphs()` once all its text is set."""

    def __init__(self) -> None:
        self._markdown = MarkdownIt("commonmark", {"html": False})
        self._outliner, self._font = TextToPath(), FontProperties(math_fontfamily="stix")
        self._glyphs: dict[str, tuple[int, str]] = {}

    def html(self, markdown: str) -> Markup:
        formulas: list[str] = []

        def set_aside(found: re.Match[str]) -> str:
            # Markdown would read a formula's underscores and stars as emphasis.
            formulas.append(self._display(found[1]) if found[1] else self._inline(found[2], found[3]))
            return f"\ue000{len(formulas) - 1}" + ("\ue002" if found[1] else "\ue001")

        text = self._markdown.render(_FORMULA.sub(set_aside, markdown))
        return Markup(_SLOT.sub(lambda slot: formulas[int(slot[1] or slot[2])], text))

    def glyphs(self) -> Markup:
        paths = "".join(f'<path id="g{number}" d="{outline}"/>' for number, outline in self._glyphs.values())
        return Markup(f'<svg class="glyphs" aria-hidden="true"><defs>{paths}</defs></svg>')

    def _inline(self, tex: str, punctuation: str) -> str:
        return f'<span class="formula">{self._svg(tex)}{punctuation}</span>'

    def _display(self, tex: str) -> str:
        """On a narrow screen, a line breaks at each \\qquad."""
        parts = (self._svg(part.replace(r"\frac", r"\dfrac")) for part in tex.split(r"\qquad"))
        return f'<div class="formulas">{"".join(parts)}</div>'

    def _svg(self, tex: str) -> str:
        tex = " ".join(tex.split())
        placed, shapes, rules = self._outliner.get_glyphs_mathtext(self._font, f"${_spaced(tex)}$")
        marks, corners = [f'<path d="{_outline(*rule)}"/>' for rule in rules], [np.zeros((1, 2))]
        corners += [np.array(points)[:-1] for points, _ in rules]
        for name, x, y, scale in placed:
            points, codes = shapes[name]
            if len(points):
                number, _ = self._glyphs.setdefault(name, (len(self._glyphs), _outline(points, codes)))
                sized = "" if scale == 1 else f" scale({scale:.3g})"
                marks.append(f'<use href="#g{number}" transform="translate({x:.0f} {-y:.0f}){sized}"/>')
                corners.append(points[codes != Path.CLOSEPOLY] * scale + (x, y))
        (left, bottom), (right, top) = np.vstack(corners).min(axis=0) - 3, np.vstack(corners).max(axis=0) + 3
        style = f"width:{(right - left) / _UNITS_IN_EM:.2f}em;vertical-align:{bottom / _UNITS_IN_EM:.2f}em"
        box = f"{left:.0f} {-top:.0f} {right - left:.0f} {top - bottom:.0f}"
        label = f'role="img" aria-label="{escape(tex)}"'
        return f'<svg class="tex" {label} style="{style}" viewBox="{box}">{"".join(marks)}</svg>'


def _spaced(tex: str) -> str:
    """mathtext leaves out TeX's thin spaces around operators and relations, and shrinks primes."""
    tex = _OPERATOR.sub(r"\\,\g<0>\\,", tex.replace("'", r"\prime "))
    return _RELATION.sub(r"\\hspace{0.1}\g<0>\\hspace{0.1}", tex)


def _outline(points: ArrayLike, codes: ArrayLike) -> str:
    """An SVG path, whose y points down."""
    steps = []
    for numbers, code in Path(points, codes).iter_segments(simplify=False):
        flipped = np.reshape(numbers, (-1, 2)) * (1, -1)
        steps.append(
            _COMMANDS[code] + " ".join(f"{v:z.1f}" for v in flipped.flat) if code in _COMMANDS else "Z"
        )
    return "".join(steps)
