"""The embedded data sets. Importing this loads neither pandas nor NumPy, so listing them is instant."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Dataset:
    """A data set, and a model of it that is worth a comparison."""

    name: str
    title: str
    formula: str
    options: dict[str, Any] = field(hash=False)
    """Keyword arguments of `compare`."""
    about: str
    credit: str
    licence: str

    @property
    def path(self) -> Path:
        return Path(__file__).with_name("data") / f"{self.name}.csv"

    def load(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.read_csv(self.path)


_ALL = [
    Dataset(
        "pima",
        "Diabetes in Pima women",
        "type ~ .",
        {},
        "532 women, 7 measurements: the usual benchmark of Bayesian logistic regression.",
        "Smith, Everhart, Dickson, Knowler and Johannes (1988), from the R package MASS",
        "GPL-2 or GPL-3",
    ),
    Dataset(
        "challenger",
        "O-ring failures before Challenger",
        "fail ~ temperature",
        {},
        "23 shuttle flights, 7 with a failure: few events and a skewed posterior.",
        "Dalal, Fowlkes and Hoadley (1989), from the R package vcd",
        "GPL-2",
    ),
    Dataset(
        "executions",
        "Executions in US states, 1946 to 1950",
        "executed ~ time + income + lfp + southern",
        {"prior": "normal(0, 10)", "standardize": True},
        "44 states; every southern one had executions, so the data are quasi-separated.",
        "McManus (1985) and Maddala (2001), from the R package AER",
        "GPL-2 or GPL-3",
    ),
    Dataset(
        "breast-cancer",
        "Wisconsin breast cancer diagnosis",
        "diagnosis ~ .",
        {},
        "569 tumours, 30 correlated features that separate the classes.",
        "Wolberg, Street and Mangasarian (1995), UCI Machine Learning Repository, from scikit-learn",
        "CC BY 4.0",
    ),
    Dataset(
        "wells",
        "Switching wells in Bangladesh",
        "switch ~ .",
        {},
        "3,020 households, 4 predictors: many rows for each coefficient.",
        "Gelman and Hill (2007), from the R package carData",
        "GPL-2 or later",
    ),
    Dataset(
        "diabetes",
        "Progression of diabetes",
        "target ~ .",
        {},
        "442 patients, 10 measurements in their own units: linear regression with unknown noise.",
        "Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn",
        "none stated by the authors; distributed in scikit-learn (BSD-3-Clause)",
    ),
    Dataset(
        "mcycle",
        "A simulated motorcycle crash",
        "accel ~ gaussian(times, 10)",
        {},
        "133 readings of head acceleration in a crash test: one input and a basis.",
        "Silverman (1985), from the R package MASS",
        "GPL-2 or GPL-3",
    ),
    Dataset(
        "penguins",
        "Palmer penguins",
        "species ~ bill_length_mm + body_mass_g",
        {"family": "softmax"},
        "344 penguins of three species; two birds were not measured.",
        "Gorman, Williams and Fraser (2014), from the R package palmerpenguins by Horst, Hill and Gorman",
        "CC0",
    ),
    Dataset(
        "warpbreaks",
        "Breaks in yarn during weaving",
        "breaks ~ wool + tension",
        {"family": "poisson"},
        "54 looms, two wools and three tensions: counts.",
        "Tippett (1950), from R's datasets package",
        "GPL-2 or GPL-3",
    ),
    Dataset(
        "toenail",
        "Two treatments of toenail infection",
        "outcome ~ treatment * time + (1 | patientID)",
        {"event": "moderate or severe"},
        "294 patients, 1,908 visits: few binary rows a group and a large group sd, where Laplace fails.",
        "De Backer, De Vroey, Lesaffre, Scheys and De Keyser (1998), from the R package HSAUR3",
        "GPL-2",
    ),
    Dataset(
        "sleepstudy",
        "Reaction times under sleep deprivation",
        "Reaction ~ Days + (Days | Subject)",
        {},
        "18 subjects on 10 days: correlated intercepts and slopes.",
        "Belenky and others (2003), from the R package lme4",
        "GPL-2 or later",
    ),
    Dataset(
        "synth",
        "Ripley's two classes (simulated)",
        "yc ~ xs + ys",
        {},
        "250 simulated points in the plane, in two overlapping classes.",
        "Ripley (1996), from the R package MASS",
        "GPL-2 or GPL-3",
    ),
]
DATASETS: dict[str, Dataset] = {dataset.name: dataset for dataset in _ALL}
