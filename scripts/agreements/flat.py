"""Problems with no group effects."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from agreements.problem import Problem
from bayeslin.inputs.datasets import DATASETS


def real() -> Iterator[Problem]:
    for name, dataset in DATASETS.items():
        if "|" not in dataset.formula:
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
