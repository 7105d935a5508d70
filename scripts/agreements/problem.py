"""One problem, and its results in the cache."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

import bayeslin
from bayeslin.storage.files import write_files


@dataclass(frozen=True)
class Problem:
    name: str
    formula: str
    data: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Run:
    """`check` or `compare` on one problem."""

    problem: Problem
    command: str
    seed: int
    ess: int | None
    cache: Path

    @property
    def path(self) -> Path:
        """The name changes with the problem and the settings, but not with bayeslin's code."""
        problem = self.problem
        decisive = json.dumps([problem.formula, problem.data.to_csv(), problem.options, self.seed, self.ess])
        label = "".join(letter if letter.isalnum() and letter.isascii() else "-" for letter in problem.name)
        digest = hashlib.sha256(decisive.encode()).hexdigest()[:12]
        return self.cache / f"{label}.{digest}.{self.command}.json"

    def result(self) -> dict[str, Any]:
        return json.loads(self.path.read_bytes())

    def perform(self) -> str:
        """Returns a line of progress."""
        problem = self.problem
        command = getattr(bayeslin, self.command)
        started = time.process_time()
        result = command(problem.formula, problem.data, seed=self.seed, ess=self.ess, **problem.options)
        document = result.to_dict()
        seconds = time.process_time() - started
        write_files({self.path: json.dumps(document)})
        trust = "trusted" if document["reference"]["trusted"] else "NOT TRUSTED"
        verdicts = ", ".join(f"{name} {each['verdict']}" for name, each in document["methods"].items())
        return f"{seconds:.1f} CPU s, {trust}; {verdicts}"
