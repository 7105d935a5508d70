"""What a page is made of. Each record has a macro of the same name in templates/kit.html."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bayeslin.report.kit.styles import Style


@dataclass(frozen=True)
class Text:
    """A plain string is a paragraph; this is any other kind of text."""

    text: str
    kind: Literal["lead", "alert", "reading", "heading", "note", "warning", "code"]


@dataclass(frozen=True)
class Badge:
    verdict: str
    borderline: bool = False


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    """Smaller, on a line below."""
    tone: str = ""
    """fair or poor, to tint it; or strong."""


@dataclass(frozen=True)
class Link:
    content: str | Badge
    href: str


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    label: str
    style: Style
    area: bool = False


Inline = str | Badge | Cell | Link | Key


@dataclass(frozen=True)
class Tabular:
    """The first cell of a row names it. On a phone the other columns scroll past that one."""

    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]
    caption: str = ""
    text_columns: int = 1
    """So many are set to the left; the rest hold numbers."""
    folded: str = ""
    """If given, the table is folded away under this label, and is printed only if opened."""
    last_is_text: bool = False
    """Whether the last column is set to the left too."""

    def cut(self, most: int, noun: str) -> list["Tabular"]:
        """About `most` rows, and then the rest folded away."""
        if len(self.rows) <= most + 3:
            return [self] if self.rows else []
        label = f"{len(self.rows) - most:,} more {noun}"
        return [
            replace(self, rows=self.rows[:most]),
            replace(self, rows=self.rows[most:], caption="", folded=label),
        ]


@dataclass(frozen=True)
class Facts:
    items: Mapping[str, Inline]


@dataclass(frozen=True)
class Finding:
    subject: str
    badge: Badge | None
    text: str


@dataclass(frozen=True)
class Findings:
    items: Sequence[Finding]


@dataclass(frozen=True)
class Panel:
    image: str
    """A data URI."""
    alt: str
    width: int
    height: int
    title: str = ""


@dataclass(frozen=True)
class Figure:
    title: str
    caption: str
    """What it shows, and then how to read it."""
    panels: Sequence[Panel]
    legend: Sequence[Key] = ()


@dataclass(frozen=True)
class Folded:
    """Blocks folded away under a label. They are printed only if opened."""

    label: str
    blocks: Sequence["Part"]


Part = str | Text | Tabular | Facts | Findings | Figure | Folded


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Part]
