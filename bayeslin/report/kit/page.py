"""From blocks, or a template, to one HTML file that needs nothing else."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from bayeslin import __version__
from bayeslin.report.kit.blocks import Section
from bayeslin.report.kit.styles import SHAPES
from bayeslin.report.kit.words import clean


def page(
    title: str, sections: Sequence[Section], kicker: str = "", subtitle: str = "", footer: str = ""
) -> str:
    """The usual layout: a heading, a list of contents, and numbered sections."""
    return render(
        "base.html", title=title, sections=sections, kicker=kicker, subtitle=subtitle, footer=footer
    )


def render(template: str, folder: Path | None = None, **context: Any) -> str:
    """A template from report/templates, or from `folder`. base.html needs a `title`."""
    usual = {"sections": (), "kicker": "", "subtitle": "", "footer": ""}
    return _environment(folder).get_template(template).render(usual | context)


@cache
def _environment(folder: Path | None) -> Environment:
    environment = Environment(
        loader=FileSystemLoader([*([folder] if folder else []), Path(__file__).with_name("templates")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_printable,
    )
    environment.globals.update(version=__version__, shapes=SHAPES, kind_of=lambda item: type(item).__name__)
    return environment


def _printable(value: Any) -> Any:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return "\n".join(map(clean, value.split("\n")))
