"""The saved fit: one JSON file that holds data and no code. docs/fitting.md describes it.

A rule is stored as a tree of tagged records, which `version1` and its successors list. A fit is written
in the lowest version that can hold it.
"""

import base64
import hashlib
import json
import os
from pathlib import Path
from typing import Any, cast

import numpy as np

from bayeslin import __version__
from bayeslin.core.errors import InputError
from bayeslin.core.predictions import Rule
from bayeslin.inputs.design.encoder import Encoder
from bayeslin.inputs.design.encoder_format import read_encoder, write_encoder
from bayeslin.inputs.design.grouping import NEW_LEVEL, GroupRule
from bayeslin.storage import version1, version2, version3
from bayeslin.storage.files import write_files
from bayeslin.storage.version1 import Record
from bayeslin.terms.likelihoods import Likelihood

FORMAT = "bayeslin-fit"
FORMAT_VERSION = 3

_RECORDS = {1: version1.RECORDS, 2: version2.RECORDS, 3: version3.RECORDS}
_ARRAYS = {"f": "<f8", "i": "<i8", "u": "<i8", "b": "|b1"}


def write_fit(path: str | os.PathLike[str], result: dict[str, Any], encoder: Encoder, rule: Rule) -> Path:
    tags: set[str] = set()
    content = {"result": result, "encoder": write_encoder(encoder), "rule": _encode(rule, tags)}
    version = min(number for number, records in _RECORDS.items() if tags <= records.keys())
    if encoder.groups:
        version = max(version, 2)
    header = {"format": FORMAT, "format_version": version, "written_by": __version__}
    write_files(
        {Path(path): json.dumps(header | {"sha256": _checksum(content)} | content, allow_nan=False) + "\n"}
    )
    return Path(path)


def read_fit(path: str | os.PathLike[str]) -> tuple[dict[str, Any], Encoder, Rule]:
    remedy = "Restore it from a copy, or fit again with --save."
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read the saved fit {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError):
        raise InputError(
            f"{path} is damaged, or is not a saved fit: it is not whole JSON. {remedy}"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a saved fit. Make one with `bayeslin fit ... --save FILE`.")
    version = document.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this bayeslin ({__version__}) reads. "
            "Upgrade bayeslin."
        )
    content = {key: document.get(key) for key in ("result", "encoder", "rule")}
    if version not in tuple(_RECORDS) or document.get("sha256") != _checksum(content):
        raise InputError(f"{path} is damaged: its content no longer matches its checksum. {remedy}")
    encoder = read_encoder(document["encoder"])
    try:
        result, rule = document["result"], _decode(document["rule"], _RECORDS[document["format_version"]])
        with np.errstate(all="ignore"):
            trial = rule.predict(np.zeros((1, len(encoder.names))), np.zeros(1))
            if encoder.groups:
                _try_groups(encoder, cast(GroupRule, rule))
        if trial.label is not None:
            classes = result["model"]["classes"]
            classes[trial.label[0]]
            if encoder.class_values is not None and len(encoder.class_values) != len(classes):
                raise ValueError
    except InputError:
        raise
    except Exception:  # Whatever is wrong with it, the cause and the remedy are the same.
        raise InputError(f"{path} is damaged: its parts do not fit together. {remedy}") from None
    return result, encoder, rule


def _try_groups(encoder: Encoder, rule: GroupRule) -> None:
    """One row in each factor's last level, and one in a new level."""
    groups = [
        group.grouping(np.array([len(group.levels) - 1, NEW_LEVEL]), np.ones((2, len(group.columns))))
        for group in encoder.groups
    ]
    rule.for_rows(groups).predict(np.zeros((2, len(encoder.names))), np.zeros(2))


def _checksum(content: dict[str, Any]) -> str:
    """Of the values in their order, so that a file that has only been re-indented still opens."""
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def _encode(value: Any, tags: set[str]) -> Any:
    """Adds the tags of the records that it writes to `tags`."""
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAYS:
        kind = _ARRAYS[value.dtype.kind]
        return {
            "array": kind,
            "shape": value.shape,
            "base64": base64.b64encode(value.astype(kind).tobytes()).decode(),
        }
    if isinstance(value, float | np.floating):
        return float(value) if np.isfinite(value) else {"float": str(float(value))}
    if isinstance(value, tuple):
        return [_encode(item, tags) for item in value]
    if isinstance(value, np.integer | np.bool_):
        return value.item()
    if value is None or isinstance(value, int | str):
        return value
    stored_as = Likelihood if isinstance(value, Likelihood) else type(value)
    for tag, record in _RECORDS[FORMAT_VERSION].items():
        if stored_as is record.kind and (fields := record.write(value)) is not None:
            tags.add(tag)
            return {"record": tag, "fields": {name: _encode(item, tags) for name, item in fields.items()}}
    if callable(value):
        raise InputError(
            "A fit with your own kernel cannot be saved, as a saved fit holds no code. Use a named kernel."
        )
    raise InputError(
        f"This fit cannot be saved: the file format has no record for its {type(value).__name__}. "
        "Nothing was written. Fit with another method to save it."
    )


def _decode(value: Any, records: dict[str, Record]) -> Any:
    if isinstance(value, list):
        return tuple(_decode(item, records) for item in value)
    if not isinstance(value, dict):
        return value
    if "record" in value:
        return records[value["record"]].read(
            **{name: _decode(item, records) for name, item in value["fields"].items()}
        )
    if value.get("array") in _ARRAYS.values():
        return np.frombuffer(base64.b64decode(value["base64"]), value["array"]).reshape(value["shape"]).copy()
    return float(value["float"])
