"""How often the warnings about a model fire: on data from the model, and on data with a known fault.

    .venv/bin/python scripts/false_alarms.py [RUNS] [WORD ...]

It prints Markdown for docs/warnings.md. Words pick scenarios by name. RUNS is 100 unless given; those
with a fault, and those with group effects, get two fifths as many.
"""

import sys
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr, softmax

from bayeslin.core.errors import BayeslinError, NotApplicable
from bayeslin.core.fit import Fit, Settings
from bayeslin.grading.criticism import criticise
from bayeslin.methods.laplace import local_laplace
from bayeslin.methods.table import METHODS
from bayeslin.models import FAMILIES
from bayeslin.models.model import DataModel
from bayeslin.models.request import Request, suitable_threads
from bayeslin.numerics.arrays import Array

Rng = np.random.Generator
SIZES = [(25, 2), (100, 10), (300, 3), (2000, 20)]
PARABOLA = "y ~ year + I(year**2)"
LABELS = np.array(["a", "b", "c", "d"])


def response(family: str, rng: Rng, eta: Array) -> Array:
    """Written apart from bayeslin's own simulators."""
    n = len(eta)
    draw: dict[str, Callable[[], Array]] = {
        "gaussian": lambda: 10 + eta + rng.normal(size=n),
        "student": lambda: 10 + eta + rng.standard_t(4, n),
        "logistic": lambda: rng.binomial(1, expit(eta)),
        "probit": lambda: rng.binomial(1, ndtr(0.6 * eta)),
        "cloglog": lambda: rng.binomial(1, -np.expm1(-np.exp(0.7 * eta - 0.5))),
        "poisson": lambda: rng.poisson(np.exp(1 + eta / 2)),
        "negative-binomial": lambda: rng.negative_binomial(2, 2 / (2 + np.exp(1.5 + eta / 2))),
        "gamma": lambda: rng.gamma(3, np.exp(2 + eta / 2) / 3),
        "beta": lambda: rng.beta(15 * expit(eta / 2), 15 * expit(-eta / 2)),
        "ordinal": lambda: np.digitize(eta + rng.logistic(size=n), [-1.2, 0, 1.2]),
        "softmax": lambda: LABELS[rng.multinomial(1, softmax(np.outer(eta, [-0.7, 0, 0.7]), 1)).argmax(1)],
    }
    return draw[family]()


def inputs(rng: Rng, rows: int, columns: int) -> tuple[pd.DataFrame, Array]:
    """Correlated columns, of which every third is skewed; and a predictor with an sd near 1."""
    x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
    x[:, 1::3] = np.exp(0.6 * x[:, 1::3]) - 1.2
    return pd.DataFrame(x).add_prefix("x"), x @ rng.choice([-1.0, 1.0], columns) / np.sqrt(columns)


@dataclass(frozen=True)
class Scenario:
    table: str
    row: str
    column: str
    formula: str
    data: Callable[[Rng], pd.DataFrame]
    options: dict[str, Any] = field(default_factory=dict)
    wanted: str | None = None
    """The warning that should fire."""
    from_prior: bool = False
    """Whether to replace the response by one from parameters that are drawn from the prior."""

    def model(self, rng: Rng) -> DataModel:
        model = Request.of(self.options).model(self.formula, self.data(rng))
        if self.from_prior:
            return replace(model, design=model.simulate(rng, model.draw_prior(rng)))  # type: ignore[type-var]
        return model


def plain(family: str, rows: int, columns: int) -> Callable[[Rng], pd.DataFrame]:
    def data(rng: Rng) -> pd.DataFrame:
        if family == "generative":
            classes = rng.integers(3, size=rows)
            x = rng.normal(size=(rows, columns)) + 0.5 * rng.normal(size=(rows, 1))
            x += rng.normal(size=(3, columns))[classes] / np.sqrt(columns)
            return pd.DataFrame(x).add_prefix("x").assign(y=LABELS[classes])
        frame, eta = inputs(rng, rows, columns)
        return frame.assign(y=response(family, rng, eta))

    return data


def made(rows: int, y: Callable[..., Array], levels: int = 10) -> Callable[[Rng], pd.DataFrame]:
    """Two inputs, x and z, and columns for every option. `y` is given the generator and the frame."""

    def data(rng: Rng) -> pd.DataFrame:
        group = np.arange(rows) % levels
        columns = {
            "x": rng.normal(size=rows),
            "z": rng.normal(size=rows),
            "year": 1990 + np.arange(rows) % 31,
            "g": group,
            "b": rng.normal(size=levels)[group],
            "slope": rng.normal(size=levels)[group],
            "u": rng.normal(size=levels)[group],
            "m": rng.integers(2, 30, rows),
            "w": rng.integers(1, 6, rows),
            "s": rng.uniform(0.5, 2, rows),
            "e": rng.normal(size=rows),
        }
        frame = pd.DataFrame(columns)
        return frame.assign(y=y(rng, frame))

    return data


def tallied(rng: Rng) -> pd.DataFrame:
    x = rng.integers(6, size=1000)
    return pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x / 5))}).value_counts().reset_index(name="w")


def families() -> Iterator[Scenario]:
    for family in FAMILIES:
        for rows, columns in SIZES:
            data = plain(family, rows, columns)
            yield Scenario(
                "Family", f"`{family}`", f"{rows:,} × {columns}", "y ~ .", data, {"family": family}
            )


def hard_cases() -> Iterator[Scenario]:
    def case(name: str, data: Any, formula: str = "y ~ x + z", **options: Any) -> Scenario:
        return Scenario("Hard case", name, "Fired", formula, data, options)

    def counts(rng: Rng, d: pd.DataFrame) -> Array:
        return rng.poisson(d.m * np.exp(d.x / 2 - 1))

    yield case("gaussian, 8 rows", made(8, lambda r, d: d.x + d.e))
    yield case("gaussian, 60 × 40", plain("gaussian", 60, 40), "y ~ .")
    yield case("logistic, 150 × 40", plain("logistic", 150, 40), "y ~ .")
    yield case("logistic, often separated", made(30, lambda r, d: r.binomial(1, expit(5 * d.x))))
    yield case("logistic, 2% events", made(1500, lambda r, d: r.binomial(1, expit(d.x - 4.5))))
    yield case("poisson, 90% zeros", made(300, lambda r, d: r.poisson(np.exp(d.x - 2.5))), family="poisson")
    yield case("a line in year, fitted with its square", made(62, lambda r, d: d.year / 10 + d.e), PARABOLA)
    yield case("trials", made(30, lambda r, d: r.binomial(d.m, expit(d.x - 1))), trials="m")
    yield case("an offset", made(100, counts), family="poisson", offset="log(m)")
    yield case("known noise", made(40, lambda r, d: d.x + d.s * d.e), noise_sd="s")
    yield case("weights, gaussian", made(100, lambda r, d: d.x + d.e), weights="w")
    yield case("weights, poisson", made(100, counts), family="poisson", offset="log(m)", weights="w")
    yield case("a table of frequencies", tallied, "y ~ x", family="poisson", weights="w")


def with_groups() -> Iterator[Scenario]:
    def case(name: str, levels: int, each: int, y: Any, terms: str = "(1 | g)", **options: Any) -> Scenario:
        data = made(levels * each, y, levels)
        row = f"{name}, {levels} groups of {each}"
        return Scenario("Group effects", row, "Fired", f"y ~ x + u + {terms}", data, options)

    def of(family: str) -> Callable[..., Array]:
        return lambda rng, d: response(family, rng, (0.7 * d.x + d.b).to_numpy())

    yield case("gaussian", 8, 10, of("gaussian"))
    yield case("gaussian", 100, 2, of("gaussian"))
    yield case("gaussian with slopes", 20, 8, lambda r, d: d.b + (1 + d.slope) * d.x + d.e, "(x | g)")
    yield case("logistic", 300, 3, lambda r, d: r.binomial(1, expit(d.x + 2 * d.b - 1)))
    yield case("trials", 15, 4, lambda r, d: r.binomial(d.m, expit(d.b - 1)), trials="m")
    yield case("poisson", 30, 5, of("poisson"), family="poisson")
    yield case("poisson", 150, 1, of("poisson"), family="poisson")
    yield case("gamma", 20, 6, of("gamma"), family="gamma")


def from_priors() -> Iterator[Scenario]:
    def case(family: str, rows: int, columns: int, *prior: str, terms: str = ".") -> Scenario:
        data = plain(family, rows, columns) if terms == "." else made(rows, lambda r, d: d.e)
        row = f"{', '.join(f'`{each}`' for each in prior) or 'the default'}; {family}, {rows} × {columns}"
        options = {"family": family, "prior": list(prior)}
        return Scenario(
            "Parameters from the prior", row, "Fired", f"y ~ {terms}", data, options, from_prior=True
        )

    yield case("logistic", 60, 3)
    yield case("gaussian", 30, 3)
    yield case("logistic", 100, 10, "normal(0.2, 0.5)")
    yield case("poisson", 50, 3, "normal(0.3, 0.3)")
    yield case("softmax", 100, 3, "normal(0, 0.5)")
    yield case("gaussian", 30, 3, "normal(1, 0.3)", "sigma=half_normal(1)")
    yield case("gaussian", 30, 10, "normal(0, 0.3*sigma)", "sigma2=inverse_gamma(20, 20)")
    yield case("logistic", 100, 5, "laplace(0, 0.3)")
    yield case("logistic", 100, 5, "student_t(3, 0, 0.3)")
    yield case("gaussian", 100, 1, "normal(0, 1)", "sd(*)=half_normal(1)", terms="x + (1 | g)")


def faults() -> Iterator[Scenario]:
    def case(
        wanted: str, name: str, y: Any, formula: str = "y ~ x + z", **options: Any
    ) -> Iterator[Scenario]:
        for rows in (31, 100, 500):
            row = f"`{wanted}`: {name}"
            yield Scenario("Fault", row, f"{rows} rows", formula, made(rows, y), options, wanted)

    def line(rng: Rng, d: pd.DataFrame) -> Array:
        return d.x + d.e

    def parabola(rng: Rng, d: pd.DataFrame) -> Array:
        return ((d.year - 2005) / 9) ** 2 + d.e

    def doubled(rng: Rng, d: pd.DataFrame) -> Array:
        return rng.negative_binomial(np.exp(1.5 + d.x / 3), 0.5)

    def noisy_trials(rng: Rng, d: pd.DataFrame) -> Array:
        return rng.binomial(d.m, expit(d.x / 2 + 0.6 * d.e))

    def stray_count(rng: Rng, d: pd.DataFrame) -> Array:
        return rng.poisson(np.exp(1.5 + d.x / 3)) + 25 * (d.index == 0)

    def bent_odds(rng: Rng, d: pd.DataFrame) -> Array:
        return rng.binomial(1, expit(0.5 * d.x**2 - 0.5))

    yield from case("prior-dominates", "a parabola in calendar years", parabola, PARABOLA)
    yield from case("prior-conflict", "a slope of 1 under `normal(0, 0.2)`", line, prior="x=normal(0, 0.2)")
    yield from case(
        "prior-conflict", "sigma 1 under `half_normal(0.2)`", line, prior="sigma=half_normal(0.2)"
    )
    yield from case("overdispersed", "counts with twice the variance", doubled, family="poisson")
    yield from case("overdispersed", "trials, with noise of sd 0.6 in the log odds", noisy_trials, trials="m")
    yield from case("outliers", "one row 6 sds out", lambda r, d: d.x + d.e + 6 * (d.index == 0))
    yield from case(
        "outliers", "one row in 20 is 8 sds out", lambda r, d: d.x + d.e + 8 * (d.index % 20 == 0)
    )
    yield from case("outliers", "one count near 5 is 25 too high", stray_count, family="poisson")
    yield from case("poor-fit", "0.5 x² left out, gaussian", lambda r, d: d.x + 0.5 * d.x**2 + d.e)
    yield from case("poor-fit", "0.5 x² left out, logistic", bent_odds)
    yield from case("poor-fit", "0.7 x z left out", lambda r, d: d.x + d.z + 0.7 * d.x * d.z + d.e)
    yield from case("poor-fit", "a log-normal response", lambda r, d: np.exp(0.6 * d.x + 0.4 * d.e))


def quick_fit(model: DataModel, settings: Settings) -> Fit:
    if model.design.groups:
        return METHODS["laplace"].fit(model, settings)
    try:
        return METHODS["exact"].fit(model, settings)
    except NotApplicable:
        return local_laplace(model.target) if model.target.smooth else METHODS["ep"].fit(model, settings)


def codes(scenario: Scenario, seed: int) -> list[str] | None:
    """None if the simulated data cannot be fitted, as when only one class occurs."""
    settings = Settings(seed)
    stream = zlib.crc32(f"{scenario.row} {scenario.column}".encode())
    try:
        model = scenario.model(np.random.default_rng([seed, stream]))
        fit = quick_fit(model, settings)
    except BayeslinError:
        return None
    return [note.code for note in criticise(model, fit, settings)]


def print_table(scenarios: list[Scenario], runs: int) -> None:
    cells: dict[str, dict[str, str]] = defaultdict(dict)
    by_code = Counter[str]()
    total = all_fired = 0
    for scenario in scenarios:
        count = runs * 2 // 5 if scenario.wanted or "|" in scenario.formula else runs
        found = [each for seed in range(count) if (each := codes(scenario, seed)) is not None]
        fired = sum(scenario.wanted in each if scenario.wanted else bool(each) for each in found)
        own = Counter(code for each in found for code in each)
        print(scenario.row, scenario.column, f"{fired}/{len(found)}", dict(own), file=sys.stderr, flush=True)
        cells[scenario.row][scenario.column] = f"{fired}/{len(found)}"
        by_code += own
        total += len(found)
        all_fired += fired
    columns = list(dict.fromkeys(scenario.column for scenario in scenarios))
    print(f"| {scenarios[0].table} | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for row, found_in in cells.items():
        print(f"| {row} | {' | '.join(found_in.get(column, '') for column in columns)} |")
    counts = ", ".join(f"`{code}` {count}" for code, count in by_code.most_common())
    print(f"\nIn all: {all_fired:,} of {total:,} runs, or {all_fired / total:.1%} ({counts}).\n", flush=True)


def main(runs: int, words: list[str]) -> None:
    for table in (hard_cases, from_priors, with_groups, families, faults):
        chosen = [
            each
            for each in table()
            if all(word in f"{each.table} {each.row} {each.column}" for word in words)
        ]
        if chosen:
            print_table(chosen, runs)


if __name__ == "__main__":
    with suitable_threads(), np.errstate(all="ignore"):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 100, sys.argv[2:])
