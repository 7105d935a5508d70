"""A panel's SVG in a third of the bytes, since a slider holds a picture for each of its frames.

matplotlib names every element, repeats every style and keeps points that lie on a straight line.
Nothing that is left out here moves a mark by more than about a tenth of a point.
"""

import base64
import re
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from urllib.parse import quote
from xml.etree import ElementTree

import numpy as np
from markupsafe import Markup
from matplotlib.path import Path

from bayeslin.report.kit.blocks import Panel

_NAMESPACE = "http://www.w3.org/2000/svg"
_NUMBER = r"-?\d*\.?\d+"
_STRAIGHT = r"[MLz\d\s.-]+"
_STRAY = 0.1
"""Points. A vertex is dropped if it is this close to the line through its neighbours."""


def compacted(panel: Panel) -> Panel:
    sheet = ElementTree.fromstring(base64.b64decode(panel.image.partition(",")[2]))
    writer = _Writer()
    body = "".join(part for element in sheet for part in writer.parts(element))
    size = " ".join(f"{name}='{sheet.attrib[name]}'" for name in ("width", "height", "viewBox"))
    svg = f"<svg xmlns='{_NAMESPACE}' {size}><style>{writer.style_sheet()}</style>{body}</svg>"
    # Base64 would add a third. This leaves no character that is special between double quotes in HTML.
    return replace(panel, image=Markup("data:image/svg+xml," + quote(svg, safe=" '=:;,/()*")))


class _Writer:
    """For one picture. It numbers the styles and the ids as it meets them."""

    def __init__(self) -> None:
        self._styles: dict[str, int] = {}
        self._ids: dict[str, int] = {}

    def style_sheet(self) -> str:
        return "".join(f".s{number}{{{style}}}" for style, number in self._styles.items())

    def parts(self, element: ElementTree.Element) -> Iterator[str]:
        tag = _local(element.tag)
        given = {_local(name): value for name, value in element.attrib.items()}
        if tag == "g":
            given.pop("id", None)
        if given.get("transform", "").startswith("rotate(-0 "):
            del given["transform"]
        if tag == "path" and re.fullmatch(_STRAIGHT, given.get("d", "")):
            given["d"] = _outline(given["d"])
        inside = "".join(part for child in element for part in self.parts(child))
        inside += escape((element.text or "").strip(), quote=False)
        attributes = "".join(self._attribute(name, value) for name, value in given.items())
        if tag == "g" and not attributes:
            yield inside
        elif inside:
            yield f"<{tag}{attributes}>{inside}</{tag}>"
        else:
            yield f"<{tag}{attributes}/>"

    def _attribute(self, name: str, value: str) -> str:
        if name == "style":
            style = re.sub(r"(?<=[:;,]) ", "", value)
            return f" class='s{self._styles.setdefault(style, len(self._styles))}'"
        if name == "id":
            value = self._id(value)
        elif name in ("href", "clip-path"):
            value = re.sub(r"(?<=#)\w+", lambda found: self._id(found[0]), value)
        elif name in ("x", "y"):
            value = f"{round(float(value), 1):g}"
        return f" {name}='{escape(value)}'"

    def _id(self, name: str) -> str:
        return f"i{self._ids.setdefault(name, len(self._ids))}"


def _outline(data: str) -> str:
    """A path of straight lines, as steps from each vertex to the next."""
    pieces = []
    for piece in data.split("M")[1:]:
        line = Path(np.array(re.findall(_NUMBER, piece), float).reshape(-1, 2))
        line.simplify_threshold = _STRAY
        # The last vertex of a cleaned path only marks its end.
        tenths = np.rint(10 * np.asarray(line.cleaned(simplify=True).vertices)[:-1])
        first, *steps = (f"{x / 10:g} {y / 10:g}" for x, y in np.diff(tenths, axis=0, prepend=0).astype(int))
        pieces.append(f"M{first}")
        if steps := [step for step in steps if step != "0 0"]:
            pieces.append("l" + " ".join(steps))
        if "z" in piece:
            pieces.append("z")
    return "".join(pieces).replace(" -", "-").replace(" 0.", " .").replace("-0.", "-.")


def _local(name: str) -> str:
    return name.rpartition("}")[2]
