"""Whether the references find mass that is easy to miss: far modes, and low shoulders.

    .venv/bin/python scripts/hidden_mass.py [WORD ...] [--only check|compare] [--seed N]

Each problem's true means and sds come from a grid, with densities written here from SciPy's. It prints
Markdown for docs/agreement.md. Words pick problems by name.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, log_expit, logsumexp, softmax

import bayeslin

Truth = dict[str, tuple[float, float]]
TOLERANCE = 0.1
"""For a mean in sds, and for an sd as a ratio: what `good` allows."""
OUTCOMES = ("right", "unknown", "trusted and wrong")


@dataclass(frozen=True)
class Problem:
    kind: str
    name: str
    run: Callable[..., Any]
    """(check or compare, seed=…) → its result."""
    truth: Callable[[], Truth]


def axis(scale: float, estimate: float, error: float, count: int) -> np.ndarray:
    """Nodes that are dense both in the prior's peak and across the likelihood."""
    low = min(estimate, 0) - 8 * error
    high = max(estimate, 0) + 8 * error
    near = scale * np.sinh(np.linspace(np.arcsinh(low / scale), np.arcsinh(high / scale), count))
    return np.union1d(near, np.linspace(low, high, count))


def moments(axes: dict[str, np.ndarray], log_density: Callable[[np.ndarray], np.ndarray]) -> Truth:
    """By the trapezoid rule on the product of the axes."""
    points = np.stack(np.meshgrid(*axes.values(), indexing="ij"), axis=-1).reshape(-1, len(axes))
    cells = np.prod(np.meshgrid(*map(np.gradient, axes.values()), indexing="ij"), axis=0).ravel()
    logs = np.concatenate([log_density(some) for some in np.array_split(points, len(points) // 20_000 + 1)])
    weights = softmax(logs + np.log(cells))
    mean = weights @ points
    return dict(zip(axes, zip(mean, np.sqrt(weights @ (points - mean) ** 2), strict=True), strict=True))


def regression(
    kind: str, name: str, x: np.ndarray, y: np.ndarray, df: float, scale: float, **options: Any
) -> Problem:
    """With no intercept. Unknown noise has Jeffreys' prior, so that it integrates out in closed form."""
    data = pd.DataFrame(x).add_prefix("x").assign(y=y)
    names = list(data.columns[:-1])
    gram = x.T @ x
    linear = options["family"] == "gaussian"
    prior = [f"student_t({df}, 0, {scale})"]
    if linear and "noise_sd" not in options:
        prior.append("sigma=jeffreys")

    def log_likelihood(w: np.ndarray) -> np.ndarray:
        if options["family"] == "logistic":
            return log_expit((2 * y - 1) * (w @ x.T)).sum(axis=1)
        if options["family"] == "poisson":
            return (y * (w @ x.T) - np.exp(w @ x.T)).sum(axis=1)
        squares = y @ y - 2 * w @ (x.T @ y) + ((w @ gram) * w).sum(axis=1)
        if "noise_sd" in options:
            return -squares / (2 * options["noise_sd"] ** 2)
        return -len(y) / 2 * np.log(squares)

    def truth() -> Truth:
        if linear:
            estimates = np.linalg.solve(gram, x.T @ y)
            noise = options.get("noise_sd", np.sqrt(np.mean(y**2)))
        else:
            estimates = np.full(len(names), 4.0)
            noise = 4.0
        errors = noise * np.sqrt(np.diag(np.linalg.inv(gram)))
        count = {1: 4000, 2: 200, 3: 70}[len(names)]
        axes = {n: axis(scale, m, e, count) for n, m, e in zip(names, estimates, errors, strict=True)}
        return moments(axes, lambda w: log_likelihood(w) + stats.t.logpdf(w, df, 0, scale).sum(axis=1))

    return Problem(
        kind, name, lambda command, seed: command("y ~ 0 + .", data, prior=prior, seed=seed, **options), truth
    )


def with_estimates(
    estimates: list[float], rows: int, rho: float = 0.0, noise: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Columns of unit length and correlation `rho`, with exactly these least-squares estimates."""
    size = len(estimates)
    basis = np.linalg.qr(np.random.default_rng(rows).normal(size=(rows, size + 1)))[0]
    x = basis[:, :size] @ np.linalg.cholesky((1 - rho) * np.eye(size) + rho).T
    return x, x @ estimates + basis[:, size] * noise * np.sqrt(rows - size)


def regressions() -> Iterator[Problem]:
    known: dict[str, Any] = {"family": "gaussian", "noise_sd": 1.0}
    estimates: Any
    for estimates in ([14, 0.5, 9.3], [14, 9.5, 9], [9.2, -9.4, 9.6], [12, 8.5], [12, 10.5]):
        yield regression("some shrunk", f"{estimates}", *with_estimates(estimates, 16), 7, 0.01, **known)
    for estimates in ([4.0, 3.0], [8, 2.0, 3.5]):
        yield regression(
            "some shrunk", f"Cauchy, {estimates}", *with_estimates(estimates, 16), 1, 0.01, **known
        )
    for estimates in ([20, 20], [30, 13], [25, 16], [40, 14, 1]):
        x, y = with_estimates(estimates, 40)
        yield regression("unknown noise", f"{estimates}", x, y, 7, 0.01, family="gaussian")
    for rho, estimates in (
        (0.9, [8, 8]),
        (0.99, [7, 8]),
        (0.999, [5, 12]),
        (0.95, [6, 6, 6]),
        (-0.9, [30, 30]),
    ):
        x, y = with_estimates(estimates, 30, rho)
        yield regression("stand-ins", f"correlation {rho}, {estimates}", x, y, 4, 0.02, **known)
    for z in (10, 11, 11.5, 12, 12.5, 13):
        x, y = with_estimates([4e4 * 25, 4e4 * z], 400, noise=4e4)
        yield regression("dollars", f"t = 25 and {z}", 20 * x, y, 7, 2.5, family="gaussian")
    for z in (3, 4, 4.5, 5):
        x, y = with_estimates([1e3 * 20, 1e3 * z], 100, noise=1e3)
        yield regression("dollars", f"t(3), t = 20 and {z}", 10 * x, y, 3, 2.5, family="gaussian")
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(150, 2))
        y = rng.binomial(1, expit(x @ [2.5, 1.2]))
        yield regression("GLMs", f"logistic {seed}", x, y, 3, 0.01, family="logistic")
    for seed in range(2):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, size=(60, 2))
        y = rng.poisson(np.exp(x @ [2.0, 0.7]))
        yield regression("GLMs", f"Poisson {seed}", x, y, 3, 0.005, family="poisson")


def cauchy_location(y: list[float], command: Any, seed: int) -> Any:
    import pymc as pm

    with pm.Model() as model:
        pm.Cauchy("y", pm.Normal("t", 0, 50), 0.5, observed=y)
    return command(model, seed=seed)


def cauchy_truth(y: list[float]) -> Truth:
    return moments(
        {"t": np.linspace(-200, 200, 40_001)},
        lambda t: stats.norm.logpdf(t[:, 0], 0, 50) + stats.cauchy.logpdf(y, t, 0.5).sum(axis=1),
    )


def mixture(y: np.ndarray, share: float, command: Any, seed: int) -> Any:
    import pymc as pm

    with pm.Model() as model:
        pm.NormalMixture("y", [share, 1 - share], pm.Normal("mu", 0, 10, shape=2), 1.0, observed=y)
    return command(model, seed=seed)


def mixture_truth(y: np.ndarray, share: float) -> Truth:
    def log_density(mu: np.ndarray) -> np.ndarray:
        parts = stats.norm.logpdf(y[:, None, None], mu) + np.log([share, 1 - share])
        return logsumexp(parts, axis=2).sum(axis=0) + stats.norm.logpdf(mu, 0, 10).sum(axis=1)

    return moments(dict.fromkeys(("mu[0]", "mu[1]"), np.linspace(-5, 20, 251)), log_density)


def shrunk_mean(y: float, command: Any, seed: int) -> Any:
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("y", pm.StudentT("t", nu=3, mu=0, sigma=0.01), 1.0, observed=[y])
    return command(model, seed=seed)


def shrunk_truth(y: float) -> Truth:
    return moments(
        {"t": axis(0.01, y, 1, 4000)},
        lambda t: stats.t.logpdf(t[:, 0], 3, 0, 0.01) + stats.norm.logpdf(y, t[:, 0]),
    )


def pymc_models() -> Iterator[Problem]:
    near = [-0.3, 0.1, 0.4]
    for name, y in (
        ("two clusters", [*near, 19.8, 20.1, 20.4]),
        ("a heavier far cluster", [*near, 59.8, 60.1, 60.4, 60.0]),
        ("three clusters", [*near, 29.8, 30.1, 30.4, -40.2, -40.0, -39.7]),
    ):
        yield Problem(
            "PyMC", f"Cauchy location, {name}", partial(cauchy_location, y), partial(cauchy_truth, y)
        )
    rows = np.random.default_rng(0).normal(np.repeat([4.0, 11.0], [9, 11]))
    for share in (0.5, 0.3):
        run = partial(mixture, rows, share)
        yield Problem("PyMC", f"mixture, share {share}", run, partial(mixture_truth, rows, share))
    yield Problem("PyMC", "a shoulder at 3.5", partial(shrunk_mean, 3.5), partial(shrunk_truth, 3.5))


def error(reference: dict[str, Any], truth: Truth) -> float:
    found = reference["parameters"]
    return max(
        max(abs(found[name]["mean"] - mean), abs(found[name]["sd"] - sd)) / sd
        for name, (mean, sd) in truth.items()
    )


def outcome(reference: dict[str, Any], truth: Truth) -> str:
    if not reference["trusted"]:
        return "unknown"
    return "right" if error(reference, truth) < TOLERANCE else "trusted and wrong"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*")
    parser.add_argument("--only", choices=("check", "compare"))
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    commands = [arguments.only] if arguments.only else ["check", "compare"]
    counts: dict[tuple[str, str], Counter[str]] = {}
    for problem in (*regressions(), *pymc_models()):
        title = f"{problem.kind}: {problem.name}"
        if arguments.words and not any(word in title for word in arguments.words):
            continue
        truth = problem.truth()
        for command in commands:
            # With only Laplace to grade, no other method's evidence comes to the reference's aid.
            grade = partial(getattr(bayeslin, command), methods="laplace")
            reference = problem.run(grade, seed=arguments.seed).to_dict()["reference"]
            result = outcome(reference, truth)
            counts.setdefault((problem.kind, command), Counter())[result] += 1
            detail = f"error {error(reference, truth):.3f}, {reference.get('modes')} modes"
            print(f"{title}, {command}: {result} ({detail}, {reference['seconds']:.1f} s)", file=sys.stderr)
    print("| Problems | Command | Right | `unknown` | Trusted and wrong |\n|---|---|--:|--:|--:|")
    for (kind, command), count in counts.items():
        print(f"| {kind} | `{command}` | {' | '.join(str(count[each]) for each in OUTCOMES)} |")


if __name__ == "__main__":
    main()
