"""A suite's TOML file, checked and expanded to one `SuiteEntry` for each comparison."""

import csv
import io
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from bayeslin.core.errors import InputError, choose
from bayeslin.inputs.datasets import DATASETS, Dataset

FORMAT_VERSION = 1
MOST_ENTRIES = 10_000
_KINDS: dict[str, tuple[type, ...]] = {
    "text": (str,),
    "a whole number": (int,),
    "true or false": (bool,),
    "text or a number": (str, int, float, bool),
    "a column or a number": (str, int, float),
    "text or a list of texts": (str, list),
    "a number": (float, int),
    "text or a list": (str, list),
    "a list": (list,),
    "a list or a table": (list, dict),
}
_OPTIONS = (
    "family event prior standardize noise_sd noise_cov trials weights offset "
    "sep decimal encoding sheet skip names header_rows"
)
_SHARED = dict.fromkeys(_OPTIONS.split(), "text") | {
    **dict.fromkeys(("data", "formula", "prior", "methods", "require", "names"), "text or a list of texts"),
    **dict.fromkeys(("ess", "seed", "skip", "header_rows"), "a whole number"),
    **dict.fromkeys(("standardize", "draws"), "true or false"),
    **dict.fromkeys(("event", "sheet"), "text or a number"),
    **dict.fromkeys(("command", "pymc", "sampler"), "text"),
    **dict.fromkeys(("quantity", "effect"), "text or a list of texts"),
    "order": "text or a list",
    "level": "a number",
    **dict.fromkeys(("noise_sd", "trials"), "a column or a number"),
    "priors": "a list or a table",
}
"""The keys of an entry that the top of the file may also have, as defaults."""
_OF_ENTRY = _SHARED | {"title": "text", "name": "text"}
_OF_SUITE = _SHARED | {
    **dict.fromkeys(("title", "intro"), "text"),
    **dict.fromkeys(("entry", "link"), "a list"),
    "format_version": "a whole number",
}
_OF_LINK = dict.fromkeys(("title", "href", "about"), "text")
_NOT_OPTIONS = ("data", "formula", "priors", "command", "pymc", "require", "draws", "title", "name")
_FOR_ANY_MODEL = ("methods", "ess", "require", "draws", "level", "sampler")
_NAME = re.compile(r"\w[\w-]{0,79}")


@dataclass(frozen=True, eq=False)
class SuiteEntry:
    """One comparison. Paths are as the file spells them, relative to its `folder`."""

    folder: Path
    name: str
    """Its folder among the results."""
    title: str
    command: str
    data: str | None
    dataset: Dataset | None
    formula: str | None
    prior_label: str
    options: dict[str, Any]
    """Keyword arguments of `compare`."""
    pymc: str | None
    require: list[str]
    draws: bool

    @property
    def data_path(self) -> Path:
        """A file named - is not standard input."""
        if self.dataset:
            return self.dataset.path
        path = self.folder / Path(str(self.data)).expanduser()
        return path.absolute() if str(path) == "-" else path


@dataclass(frozen=True, eq=False)
class Suite:
    path: Path
    title: str
    intro: str
    links: list[dict[str, str]]
    seed: int | None
    entries: list[SuiteEntry]


def read_suite(path: Path) -> Suite:
    top = _checked(_load(path), _OF_SUITE, str(path))
    defaults = {key: value for key, value in top.items() if key in _SHARED and key != "seed"}
    entries: dict[str, SuiteEntry] = {}
    for number, table in enumerate(top.get("entry") or [{}], 1):
        where = f"entry {number} of {path}" if top.get("entry") else str(path)
        own = _checked(table, _OF_ENTRY, where)
        for entry in _expand(_inherited(defaults, own) | own, path.parent, where):
            entry = _distinct(entry, entries, "name" in own and entry.name == own["name"], where)
            entries[entry.name.casefold()] = entry
            if len(entries) > MOST_ENTRIES:
                raise InputError(f"{path} makes more than {MOST_ENTRIES:,} comparisons. Split it.")
    links = [_link(table, f"link {number} of {path}") for number, table in enumerate(top.get("link", []), 1)]
    title, intro = top.get("title", path.stem), top.get("intro", "")
    return Suite(path, title, intro, links, top.get("seed"), list(entries.values()))


def _load(path: Path) -> dict[str, Any]:
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the suite {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}. Correct it.") from None
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {document['format_version']!r}, and this bayeslin reads "
            f"{FORMAT_VERSION}. Upgrade bayeslin."
        )
    return document


def _checked(table: Any, keys: dict[str, str], where: str) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise InputError(f"Cannot read {where}. Write each as a table, under [[entry]] or [[link]].")
    checked = {}
    for given, value in table.items():
        key = given.replace("-", "_")
        try:
            kind = choose(keys, key, "key")
        except InputError as error:
            raise InputError(f"In {where}: {error}") from None
        if type(value) not in _KINDS[kind] or (kind.endswith("texts") and not _is_texts(value)):
            raise InputError(f"In {where}, {given} is {repr(value)[:60]}. Give {kind}.")
        if key in checked:
            raise InputError(f"In {where}, {key} is given twice, in two spellings. Keep one.")
        checked[key] = value
    return checked


def _is_texts(value: Any) -> bool:
    return isinstance(value, str) or (isinstance(value, list) and all(isinstance(v, str) for v in value))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _inherited(defaults: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """An entry's own prior replaces either form of the default, and a PyMC model takes no model options."""
    if "pymc" in own:
        return {key: defaults[key] for key in _FOR_ANY_MODEL if key in defaults}
    replaced = {"prior", "priors"} if own.keys() & {"prior", "priors"} else set()
    return {key: value for key, value in defaults.items() if key not in replaced}


def _check_entry(table: dict[str, Any], where: str) -> None:
    command = table.get("command", "compare")
    if command not in ("compare", "check"):
        raise InputError(f'In {where}, command is {command!r}. Give "compare" or "check".')
    if not _NAME.fullmatch(name := table.get("name", "unnamed")):
        raise InputError(f"In {where}, {name!r} cannot name a folder. Use up to 80 letters, digits, - and _.")
    if "pymc" in table and table.keys() & {"data", "formula"}:
        raise InputError(f"In {where}, pymc brings its own model and data. Drop the others.")
    if not table.keys() & {"data", "pymc"}:
        raise InputError(f'There is no data in {where}. Give data = "file.csv", or an embedded set\'s name.')
    if empty := [key for key in ("data", "formula", "priors", "pymc") if not table.get(key, True)]:
        raise InputError(f"In {where}, {empty[0]} is empty. Fill it, or take it out.")


def _expand(table: dict[str, Any], folder: Path, where: str) -> Iterator[SuiteEntry]:
    """data × formula × priors."""
    _check_entry(table, where)
    axes = [_listed(table.get("data")), _listed(table.get("formula")), _priors(table, where)]
    for data, formula, (label, prior) in product(*axes):
        dataset = DATASETS[data] if data in DATASETS and not (folder / data).is_file() else None
        options = {key: value for key, value in table.items() if key not in _NOT_OPTIONS} | prior
        for key in ("names", "order"):
            if isinstance(options.get(key), list):
                options[key] = _as_one_option(options[key])
        source = table.get("pymc", data)
        parts = [Path(source).stem, formula or "", label]
        if formula is None and dataset is not None:
            formula, options = dataset.formula, dataset.options | options
        elif formula is None and data is not None:
            raise InputError(
                f"There is no formula for {data} in {where}. Give one; only the embedded data sets "
                f"({', '.join(DATASETS)}) bring their own."
            )
        if options.get("prior") in ("default", []):
            del options["prior"]
        title = table.get("title") or (dataset.title if dataset else source)
        if "title" in table and len(axes[0]) > 1:
            title += f": {parts[0]}"
        yield SuiteEntry(
            folder=folder,
            name=_folder_name(table.get("name"), parts, [len(axis) > 1 for axis in axes]),
            title=title,
            command=table.get("command", "compare"),
            data=data,
            dataset=dataset,
            formula=formula,
            prior_label=label or "; ".join(_listed(options.get("prior", []))),
            options=options,
            pymc=table.get("pymc"),
            require=_listed(table.get("require", [])),
            draws=table.get("draws", True),
        )


def _as_one_option(names: list[str]) -> str:
    """As --names and --order take them, so that the report's command repeats the comparison."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(names)
    return line.getvalue()


def _folder_name(name: str | None, parts: list[str], varied: list[bool]) -> str:
    """The user's name and whatever varies under it; or else all the parts."""
    kept = [_slug(part) for part, varies in zip(parts, varied, strict=True) if varies or name is None]
    return "-".join(filter(None, [name, *kept])) or "entry"


def _priors(table: dict[str, Any], where: str) -> list[tuple[str, dict[str, Any]]]:
    """Each alternative's label and option."""
    if "priors" not in table:
        return [("", {})]
    if "prior" in table:
        raise InputError(f"{where} has both prior (one model's) and priors (alternatives). Keep one.")
    given = table["priors"]
    values = list(given.values()) if isinstance(given, dict) else given
    if not all(map(_is_texts, values)):
        raise InputError(f'In {where}, each of priors must be text or a list of texts, or "default".')
    labels = given if isinstance(given, dict) else ["; ".join(_listed(value)) for value in values]
    return [(label, {"prior": value}) for label, value in zip(labels, values, strict=True)]


def _slug(text: str) -> str:
    return re.sub(r"\W+", "-", text.lower(), flags=re.ASCII).strip("-")[:40].strip("-")


def _distinct(entry: SuiteEntry, earlier: dict[str, SuiteEntry], chosen: bool, where: str) -> SuiteEntry:
    if chosen and entry.name.casefold() in earlier:
        raise InputError(f"In {where}, the name {entry.name!r} is taken by an earlier entry. Choose another.")
    name, number = entry.name, 1
    while name.casefold() in earlier:
        number += 1
        name = f"{entry.name}-{number}"
    return replace(entry, name=name)


def _link(table: Any, where: str) -> dict[str, str]:
    link = _checked(table, _OF_LINK, where)
    if not (link.get("title") and link.get("href")):
        raise InputError(f"There is no title or no href in {where}. Give both.")
    if not re.match(r"https?://|[^:]*(/|$)", link["href"]):
        raise InputError(f"In {where}, href is {link['href']!r}. Give a relative path, or a web address.")
    return link
