"""Markdown with TeX formulas, to HTML.

Formulas are SVG outlines, so that they look the same on a projector or a phone with no mathematical font.
"""

import re
from typing import Any
from xml.etree import ElementTree

import ziamath
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.dollarmath import dollarmath_plugin

_UNITS_IN_EM = 24


class Typesetter:
    """For one page, which must include `glyphs()` once all its text is set. Each glyph is stored once."""

    def __init__(self) -> None:
        self._markdown = MarkdownIt("commonmark", {"html": False})
        self._markdown.use(dollarmath_plugin, allow_labels=False, renderer=self._formula)
        self._glyphs: dict[str, str] = {}

    def html(self, markdown: str) -> Markup:
        """Punctuation joins the formula before it, so that no line starts with a comma."""
        return Markup(
            re.sub(r"</svg></span>([.,;:)?]+)", r"</svg>\1</span>", self._markdown.render(markdown))
        )

    def glyphs(self) -> Markup:
        return Markup(f'<svg class="glyphs" aria-hidden="true">{"".join(self._glyphs.values())}</svg>')

    def _formula(self, tex: str, options: dict[str, Any]) -> str:
        """On a narrow screen, a displayed formula breaks at each \\qquad."""
        inline = not options["display_mode"]
        return "".join(self._svg(" ".join(part.split()), inline) for part in tex.split(r"\qquad"))

    def _svg(self, tex: str, inline: bool) -> str:
        svg = ziamath.Latex(_respelt(tex), _UNITS_IN_EM, color="currentColor", inline=inline).svgxml()
        for glyph in svg.findall("symbol"):
            self._glyphs[glyph.attrib["id"]] = ElementTree.tostring(glyph, "unicode")
            svg.remove(glyph)
        box = svg.attrib["viewBox"]
        _, top, width, height = (float(number) / _UNITS_IN_EM for number in box.split())
        style = f"width:{width:.2f}em;vertical-align:{-(top + height):.2f}em"
        svg.attrib = {"class": "tex", "role": "img", "aria-label": tex, "style": style, "viewBox": box}
        return ElementTree.tostring(svg, "unicode")


def _respelt(tex: str) -> str:
    """ziamath slants a bold product such as \\mathbf{Ax}, and sets \\sim as a tilde with no space."""
    tex = re.sub(r"\\mathbf\{(\\\w+ |\w)(\w)\}", r"\\mathbf{\1}\\mathbf{\2}", tex)
    return re.sub(r"\\sim\b", r"\\thicksim", tex)
