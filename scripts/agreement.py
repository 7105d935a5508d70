"""How often `check` and `compare` agree, on real and simulated problems from easy to hard.

    .venv/bin/python scripts/agreement.py [WORD ...] [--seed N]

It prints the Markdown of docs/agreement.md. Words pick problems by name. The problems with grid
truths, far modes and shoulders are in hidden_mass.py.
"""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import bayeslin
from bayeslin.inputs.datasets import DATASETS


@dataclass(frozen=True)
class Problem:
    name: str
    formula: str
    data: pd.DataFrame
    options: dict[str, Any] = field(default_factory=dict)


def real() -> Iterator[Problem]:
    for name, dataset in DATASETS.items():
        yield Problem(name, dataset.formula, dataset.load(), dataset.options)

    def variant(name: str, label: str, formula: str = "", rows: int = 0, **options: Any) -> Problem:
        data = DATASETS[name].load()
        data = data.sample(rows, random_state=0) if rows else data
        return Problem(f"{name}, {label}", formula or DATASETS[name].formula, data, options)

    lasso = ["laplace(0, 0.2*sigma)", "Intercept=flat", "sigma=jeffreys"]
    yield variant("pima", "30 rows", rows=30)
    yield variant("pima", "100 rows", rows=100)
    yield variant("pima", "interactions", "type ~ (npreg + glu + bp + skin + bmi + ped + age)**2")
    yield variant("pima", "probit", family="probit")
    yield variant("pima", "Laplace prior", prior="laplace(0, 0.2)", standardize=True)
    yield variant("challenger", "flat prior", prior="flat")
    yield variant("challenger", "cloglog", family="cloglog")
    yield variant("challenger", "binomial", "n_failures ~ temperature + pressure", trials="n_rings")
    yield variant("challenger", "Poisson", "n_failures ~ temperature", family="poisson")
    yield variant("executions", "default prior")
    yield variant("executions", "t(7) prior", prior="student_t(7, 0, 2.5)", standardize=True)
    yield variant("executions", "Cauchy prior", prior="cauchy(0, 2.5)", standardize=True)
    yield variant("breast-cancer", "prior sd 10", prior="normal(0, 10)", standardize=True)
    yield variant("breast-cancer", "60 rows", rows=60)
    yield variant("diabetes", "Bayesian Lasso", prior=lasso, standardize=True)
    yield variant("diabetes", "Cauchy prior", prior=["cauchy(0, 2)", "Intercept=flat"], standardize=True)
    yield variant("diabetes", "16 rows", rows=16)
    yield variant("penguins", "generative", family="generative")
    yield variant(
        "penguins", "separated", "species ~ bill_length_mm + bill_depth_mm + flipper_length_mm + body_mass_g"
    )
    yield variant("synth", "kernel basis", "yc ~ kernel(xs, ys)")


def simulated() -> Iterator[Problem]:
    def draw(
        rows: int,
        columns: int,
        signal: float = 1.5,
        intercept: float = 0.0,
        kind: str = "binary",
        rho: float = 0.0,
        df: float = 0,
    ) -> pd.DataFrame:
        rng = np.random.default_rng([rows, columns])
        x = rng.standard_t(df, (rows, columns)) if df else rng.normal(size=(rows, columns))
        x = np.sqrt(1 - rho) * x + np.sqrt(rho) * rng.normal(size=(rows, 1))
        weights = rng.normal(size=columns)
        eta = intercept + signal * x @ weights / np.linalg.norm(weights)
        if kind == "binary":
            y = rng.binomial(1, expit(eta))
        else:
            y = rng.poisson(np.exp(eta)) if kind == "count" else eta + rng.normal(size=rows)
        return pd.DataFrame(x).add_prefix("x").assign(y=y)

    wide: dict[str, Any] = {"prior": "normal(0, 10)"}
    for name, data, options in [
        ("easy, 2000 × 3", draw(2000, 3), {}),
        ("300 × 10", draw(300, 10), {}),
        ("15 × 2", draw(15, 2), {}),
        ("rare events, 1000 × 5", draw(1000, 5, 1, -5), {}),
        ("correlated, 100 × 10", draw(100, 10, rho=0.95), {}),
        ("Cauchy inputs, 80 × 4", draw(80, 4, df=1), {}),
        ("separated, 20 × 1", draw(20, 1, 100), wide),
        ("separated, 50 × 5", draw(50, 5, 100), wide),
        ("separated, 200 × 2, prior sd 100", draw(200, 2, 1000), {"prior": "normal(0, 100)"}),
        ("separated, 30 × 3, t(3) prior", draw(30, 3, 100), {"prior": "student_t(3, 0, 2.5)"}),
        ("200 × 60", draw(200, 60, 3), {}),
        ("wide, 20 × 40", draw(20, 40), {}),
        ("wide, 50 × 100", draw(50, 100), {"prior": "normal(0, 1)"}),
        ("wide, 30 × 40, Laplace prior", draw(30, 40), {"prior": "laplace(0, 0.5)"}),
        ("60 × 15, Cauchy prior", draw(60, 15), {"prior": "cauchy(0, 0.5)"}),
        ("Poisson, mostly zeros, 40 × 4", draw(40, 4, 1, -2, "count"), {"family": "poisson"}),
        ("linear, 10 × 2, flat priors", draw(10, 2, kind="linear"), {"prior": ["flat", "sigma=jeffreys"]}),
        ("linear, 6 × 2, flat priors", draw(6, 2, kind="linear"), {"prior": ["flat", "sigma=jeffreys"]}),
        (
            "linear, wide, 20 × 40, Lasso",
            draw(20, 40, 3, kind="linear"),
            {"prior": "laplace(0, 0.3)", "noise_sd": 1.0},
        ),
        ("linear, wide, 15 × 25", draw(15, 25, 3, kind="linear"), {}),
    ]:
        yield Problem(f"simulated: {name}", "y ~ .", data, options)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Outcome:
    name: str
    checked: dict[str, Any]
    compared: dict[str, Any]

    @property
    def pairs(self) -> dict[str, tuple[str, str, bool]]:
        """Each method's verdict under check and under compare, and whether either is borderline."""
        both = {name: (one, self.compared["methods"][name]) for name, one in self.checked["methods"].items()}
        return {
            n: (a["verdict"], b["verdict"], a["borderline"] or b["borderline"]) for n, (a, b) in both.items()
        }

    @property
    def clear(self) -> dict[str, tuple[str, str]]:
        return {
            name: (a, b) for name, (a, b, near) in self.pairs.items() if not near and "unknown" not in (a, b)
        }

    @property
    def importance(self) -> str:
        """Its verdict against NUTS, where both are trusted."""
        method = self.compared["methods"]["importance"]
        return (
            method["verdict"] + " (borderline)" * method["borderline"]
            if method["converged"]
            else "not trusted"
        )

    def row(self) -> str:
        check, nuts = self.checked["reference"], self.compared["reference"]
        differing = [f"{name}: {a} / {b}" + "*" * near for name, (a, b, near) in self.pairs.items() if a != b]
        cells = [
            self.name,
            str(len(check["parameters"])),
            f"{check['khat']:.2f}" if check["khat"] is not None else "–",
            ("tempered" if "temper" in check["adaptation"] else "direct")
            if check["trusted"]
            else "**not trusted**",
            "trusted" if nuts["trusted"] else "**not trusted**",
            f"{sum(a == b for a, b in self.clear.values())} of {len(self.clear)}",
            "; ".join(differing) if check["trusted"] and nuts["trusted"] else "",
            self.importance,
        ]
        return f"| {' | '.join(cells)} |"


def totals(outcomes: list[Outcome]) -> str:
    clear = [pair for outcome in outcomes for pair in outcome.clear.values()]
    same = sum(a == b for a, b in clear)
    pairs = [pair[:2] for outcome in outcomes for pair in outcome.pairs.values()]
    unknown = sum(not outcome.checked["reference"]["trusted"] for outcome in outcomes)
    graded = [o.importance for o in outcomes if o.importance not in ("not trusted", "unknown")]
    return "\n".join(
        [
            "| Measure | Target | Measured |",
            "|---|---|---|",
            f"| The same verdict, where neither is borderline | 95% | {same / len(clear):.1%} ({same} of "
            f"{len(clear)}) |",
            f"| `good` where NUTS says `poor` | never | {pairs.count(('good', 'poor'))} of {len(pairs)} |",
            f"| `unknown` from `check` | at most 10% | {unknown / len(outcomes):.0%} ({unknown} of "
            f"{len(outcomes)} problems) |",
            "| `importance` is `good` against NUTS, where both are trusted | always | "
            f"{sum(v.startswith('good') for v in graded)} of {len(graded)} |",
        ]
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    arguments, outcomes = parser.parse_args(), []
    for problem in (*real(), *simulated()):
        if not arguments.words or any(word in problem.name for word in arguments.words):
            runs = [
                run(problem.formula, problem.data, seed=arguments.seed, **problem.options).to_dict()
                for run in (bayeslin.check, bayeslin.compare)
            ]
            outcomes.append(Outcome(problem.name, *runs))
            print(
                outcomes[-1].row(),
                f"{runs[0]['reference']['seconds']:.1f} s, {runs[1]['reference']['seconds']:.1f} s",
                file=sys.stderr,
            )
    print(totals(outcomes), end="\n\n")
    print(
        "| Problem | Parameters | k-hat | `check` | NUTS | Agree | Differ (`check` / `compare`) | "
        "`importance` |"
    )
    print("|---|--:|--:|---|---|---|---|---|", *(outcome.row() for outcome in outcomes), sep="\n")


if __name__ == "__main__":
    main()
