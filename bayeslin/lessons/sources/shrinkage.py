"""Gauss–Markov, ridge and Lasso."""

# %%
from typing import Any

import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, say, slider, verdicts

SEED = 1
ROWS, REPEATS = 20, 120  # the size of a simulated data set, and how many are made
WEIGHTS = np.array([1.0, 0.3])  # the true ones
CORRELATION = 0.95  # between the two inputs
PENALTIES = [0, 0.3, 1, 3, 10, 100]
PRIOR_SCALES = [0.25, 0.5, 1, 2, 4, 8]  # of the Laplace prior, in the last part

# %% text
say(r"""
## The question

> Least squares is the best unbiased linear estimator. Why would anyone choose a biased one? And when the
> Lasso sets a weight to exactly zero, should we believe it?

## The best that an unbiased estimator can do

Let $\mathbf{t} = \mathbf{\Phi w} + \boldsymbol{\varepsilon}$, where the noise has mean zero and covariance
$\mathbf{R}$. The **Gauss–Markov theorem** says that among estimators that are linear in $\mathbf{t}$ and
right on average, none varies less than

$$\hat{\mathbf{w}} = (\mathbf{\Phi}^\mathrm{T}\mathbf{R}^{-1}\mathbf{\Phi})^{-1}
\mathbf{\Phi}^\mathrm{T}\mathbf{R}^{-1}\mathbf{t} \qquad
\mathrm{cov}[\hat{\mathbf{w}}] = (\mathbf{\Phi}^\mathrm{T}\mathbf{R}^{-1}\mathbf{\Phi})^{-1}$$

When $\mathbf{R} = \sigma^2\mathbf{I}$ this is ordinary least squares. But what we care about is the distance
from the truth, and that has two parts. The theorem holds the first at zero, whatever that does to the second.

$$\mathrm{E}\,\Vert\hat{\mathbf{w}} - \mathbf{w}\Vert^2 = \text{bias}^2 + \text{variance}$$

**Ridge** ($p = 2$) and the **Lasso** ($p = 1$) accept some bias, by adding a penalty on large weights:

$$\text{minimise}\;\; \sum_n (t_n - \mathbf{w}^\mathrm{T}\boldsymbol{\phi}_n)^2 + \lambda \sum_j |w_j|^p$$

To see the trade, we keep two correlated inputs fixed, draw the noise afresh many times, and fit each time.
""")

# %%
rng = np.random.default_rng(SEED)
white = np.linalg.qr(rng.normal(size=(ROWS, 2))).Q * np.sqrt(ROWS)  # two uncorrelated columns
design = white @ np.linalg.cholesky([[1, CORRELATION], [CORRELATION, 1]]).T
inputs = pd.DataFrame(design, columns=["a", "b"])
samples = [inputs.assign(t=design @ WEIGHTS + rng.normal(size=ROWS)) for _ in range(REPEATS)]


def estimate(data: pd.DataFrame, method: str, **options: Any) -> np.ndarray:
    fit = bayeslin.fit("t ~ 0 + a + b", data, method=method, **options)
    return fit.summary()["estimate"].to_numpy()


clouds = {
    penalty: np.array([estimate(data, "ridge", penalty=penalty) for data in samples]) for penalty in PENALTIES
}


# %% drawing
def risk(penalty: float) -> tuple[float, float]:
    """Ridge's squared bias and variance, in closed form for noise of sd 1."""
    gain = np.linalg.solve(design.T @ design + penalty * np.eye(2), design.T)
    return np.sum((gain @ design @ WEIGHTS - WEIGHTS) ** 2), np.sum(gain**2)


sweep = np.geomspace(0.01, 200, 120)
bias, variance = np.array([risk(penalty) for penalty in sweep]).T
simulated = {penalty: np.mean(np.sum((cloud - WEIGHTS) ** 2, axis=1)) for penalty, cloud in clouds.items()}
ideal, reach = sweep[np.argmin(bias + variance)], 3 * np.sqrt(risk(0)[1] / 2)


def draw_trade(penalty: float) -> Panels:
    across, up = ((w - reach, w + reach) for w in WEIGHTS)
    cloud = Plot("Estimates from repeated data", "weight of a", "weight of b", across, up)
    unbiased, shrunk = clouds[min(PENALTIES)], clouds[penalty]
    cloud.points(unbiased[:, 0], unbiased[:, 1], "grey", "least squares", markersize=3.5, alpha=0.55)
    cloud.points(shrunk[:, 0], shrunk[:, 1], "blue", "ridge", markersize=3.5)
    cloud.points(WEIGHTS[0], WEIGHTS[1], "truth", "truth", markersize=10)
    yield cloud
    errors = Plot("Mean squared error", "penalty λ", "squared error", ylim=(0, 1.15 * risk(0)[1]), log="x")
    errors.line(sweep, bias, "orange", "bias²")
    errors.line(sweep, variance, "green", "variance")
    errors.line(sweep, bias + variance, "black", "their sum")
    errors.rings(max(penalty, sweep[0]), sum(risk(penalty)))
    yield errors
    squared, spread = np.round(risk(penalty), 2)
    yield f"""Bias² {squared:.2f} + variance {spread:.2f} = {squared + spread:.2f}. These {REPEATS} fits give
        {simulated[penalty]:.2f}."""


caption = """Least squares is centred on the truth, but scatters along the direction in which one input can
    stand in for the other. The penalty collapses that scatter long before it drags the cloud far from the
    truth. The ring follows the slider."""
slider(draw_trade, "Penalty λ", PENALTIES, ideal, "Bias against variance", caption)

# %% text
say(rf"""
Least squares has a mean squared error of {sum(risk(0)):.2f}. Ridge with $\lambda = {ideal:.1f}$ has
{sum(risk(ideal)):.2f}. The theorem is not contradicted, since ridge is biased and so was never in the
contest. In practice the truth is unknown, and $\lambda$ is chosen by cross-validation (`penalty="cv"`).
""")

# %% text
say(r"""
## Why the Lasso gives zeros

A penalty $\lambda$ is the Lagrange multiplier of a budget $\eta$. The same estimates solve

$$\text{minimise}\;\; \sum_n (t_n - \mathbf{w}^\mathrm{T}\boldsymbol{\phi}_n)^2 \qquad
\text{subject to}\;\; \sum_j |w_j|^p \leq \eta$$

The contours of the squared error are ellipses about the least-squares estimate. The answer is where the
smallest of them touches the region that the budget allows. From here on the data are real: the progress of
diabetes in a year (Efron, Hastie, Johnstone and Tibshirani, 2004). First, two standardised inputs.
""")

# %%
diabetes = bayeslin.dataset("diabetes")
scaled = (diabetes - diabetes.mean()) / diabetes.std()
pair = pd.DataFrame({"t": scaled["target"], "a": scaled["bmi"], "b": scaled["s6"]})

free = estimate(pair, "least-squares")
radii = [0.1, 0.2, 0.3, 0.4, 0.5]
ridge = {radius: estimate(pair, "ridge", bound=radius**2) for radius in radii}
lasso = {radius: estimate(pair, "lasso", bound=radius) for radius in radii}

# %% drawing
curvature, turn = pair[["a", "b"]].cov().to_numpy(), np.linspace(0, 2 * np.pi, 121)
circle = np.array([np.cos(turn), np.sin(turn)])
oval = np.linalg.solve(np.linalg.cholesky(curvature).T, circle)


def draw_budget(radius: float) -> Panels:
    for name, power, found in (("Ridge: a disc", 2, ridge[radius]), ("Lasso: a diamond", 1, lasso[radius])):
        plot = Plot(
            name, "weight of body mass", "weight of blood sugar", (-0.55, 1.1), (-0.75, 0.9), size="square"
        )
        edge = radius * circle[:, :61] / np.linalg.norm(circle[:, :61], power, axis=0)
        plot.band(edge[0], -edge[1], edge[1], "blue", "within the budget", tint=0.3)
        plot.axes.axhline(0, color="#9aa3ae", linewidth=0.6)
        plot.axes.axvline(0, color="#9aa3ae", linewidth=0.6)
        touching = np.sqrt((found - free) @ curvature @ (found - free))
        for share, width in ((1 / 3, 0.6), (2 / 3, 0.6), (1, 1.5)):
            x, y = free[:, None] + share * touching * oval
            plot.line(x, y, "grey", "equal squared error", linewidth=width)
        plot.points(free[0], free[1], "black", "least squares")
        plot.points(found[0], found[1], "orange", "estimate", markersize=9)
        yield plot
    yield "Ridge ({:.2f}, {:.2f}). Lasso ({:.2f}, {:.2f}).".format(*ridge[radius], *lasso[radius])


caption = """An ellipse can touch a disc anywhere, but it often meets a diamond at a corner, where a weight
    is exactly zero. The budget η is the radius for the Lasso, and its square for ridge."""
slider(draw_budget, "Radius of the region", radii, 0.2, "The geometry of a budget", caption)

# %% text
say(r"""
## A mode is not a posterior

Divide the penalised error by $-2\sigma^2$, and it is a log likelihood plus a log prior. So each estimate is
the *mode* of a posterior: ridge under a Gaussian prior, and the Lasso under a Laplace prior.

$$w_j \sim \mathcal{N}(0, s^2) \;\Leftrightarrow\; \lambda = \sigma^2 / s^2 \qquad
p(w_j) \propto e^{-|w_j| / b} \;\Leftrightarrow\; \lambda = 2\sigma^2 / b$$

Now take every input, and set the Lasso beside the whole posterior of which it is the mode.
""")

# %%
sigma = bayeslin.fit("target ~ .", diabetes, method="least-squares").to_dict()["residual_sd"]
modes, posteriors = {}, {}
for b in PRIOR_SCALES:
    mode = bayeslin.fit("target ~ .", diabetes, method="lasso", standardize=True, penalty=2 * sigma**2 / b)
    prior = [f"laplace(0, {b})", "Intercept=flat"]
    fit = bayeslin.fit(
        "target ~ .", diabetes, method="importance", standardize=True, prior=prior, noise_sd=sigma, seed=SEED
    )
    modes[b] = mode.summary()["estimate"].drop("Intercept")
    posteriors[b] = fit.draws(20_000).drop(columns="Intercept")

# %% drawing
usual = sorted(PRIOR_SCALES)[len(PRIOR_SCALES) // 3]
zeros = modes[usual].index[modes[usual] == 0]
chosen = (posteriors[usual].mean().abs() / posteriors[usual].std())[
    zeros if len(zeros) else slice(None)
].idxmax()


def draw_posterior(b: float) -> Panels:
    draws, at = posteriors[b], np.arange(len(modes[b]))[::-1]
    forest = Plot("Every weight", "weight", "", (-25, 35))
    forest.upright(0, "zero")
    forest.line(draws.quantile([0.025, 0.975]).to_numpy(), [at, at], "blue", "posterior, 95%", linewidth=2.2)
    forest.points(draws.mean(), at, "blue", "posterior mean")
    forest.points(modes[b], at - 0.3, "orange", "Lasso", markersize=7)
    forest.axes.set_yticks(at, draws.columns)
    yield forest
    one = Plot(f"The weight of “{chosen}”", "weight", None, (-18, 8))
    # A histogram, since smoothing would round off the kink at zero.
    heights, edges = np.histogram(draws[chosen], np.arange(-18, 8.1, 0.5))
    one.band(np.repeat(edges, 2)[1:-1], 0, np.repeat(heights, 2), "grey", "posterior draws", tint=0.4)
    one.axes.set_ylim(bottom=0)
    one.upright(0)
    one.points(modes[b][chosen], 0, "orange", markersize=11, clip_on=False)
    yield one
    yield f"""Exact zeros: {(modes[b] == 0).sum()} of the Lasso's {len(at)} weights, and
        {(draws == 0).sum().sum()} in {len(draws):,} posterior draws."""


caption = """A smaller b is a stronger penalty. The Lasso's weights stick at zero, while the posterior slides
    towards it and never arrives. Inputs s1 to s6 are blood measurements."""
slider(
    draw_posterior,
    "Prior scale b",
    PRIOR_SCALES,
    usual,
    "A sparse mode, and a posterior that is not",
    caption,
)

# %% text
negative = (posteriors[usual][chosen] < 0).mean()
say(f"""
At $b = {usual}$ the Lasso drops {len(zeros)} of the {len(modes[usual])} inputs, among them “{chosen}”. Yet
under the very same model, that weight is {"negative" if negative > 0.5 else "positive"} with probability
{max(negative, 1 - negative):.0%}. The prior's sharp peak catches the mode, but a single point holds no
probability.

## What to take away

- Gauss–Markov makes least squares the best of the *unbiased* linear estimators. A little bias can buy a much
  smaller error, above all when inputs are correlated.
- A penalty, a budget and a prior are three views of one estimate.
- The Lasso's zeros come from the corners of its budget. They belong to the mode and not to the posterior, and
  do not show that an input has no effect.

## Exercises
""")

# %% exercise
noise_sd = np.resize([0.3, 3.0], ROWS)  # a good instrument and a poor one, in turn
R = np.diag(noise_sd**2)
mixed = [inputs.assign(t=design @ WEIGHTS + rng.normal(0, noise_sd)) for _ in range(REPEATS)]
plain = np.array([estimate(data, "least-squares")[0] for data in mixed])
weighted = np.array([estimate(data, "gls", noise_cov=R)[0] for data in mixed])
promised = bayeslin.fit("t ~ 0 + a + b", mixed[0], method="gls", noise_cov=R).summary().loc["a", "se"]
exercise(
    """Every other row is measured with ten times the noise. Is ordinary least squares still unbiased? Still
    best?""",
    rf"""Unbiased, but no longer best. The first weight is truly {WEIGHTS[0]:.2f}. Over {REPEATS} data sets,
    ordinary least squares averages {plain.mean():.2f} with an sd of {plain.std():.2f}. The Gauss–Markov
    estimator, which knows $\mathbf{{R}}$, averages {weighted.mean():.2f} with an sd of {weighted.std():.2f};
    the theorem promises {promised:.2f}.""",
)

# %% exercise
shrunk = estimate(samples[0], "ridge", penalty=4)
bayes = bayeslin.fit("t ~ 0 + a + b", samples[0], method="exact", prior="normal(0, 0.5)", noise_sd=1)
means = bayes.summary()["mean"].to_numpy()
exercise(
    r"""With $\sigma = 1$, which prior matches ridge at $\lambda = 4$? Does its mode differ from its mean, as
    the Lasso's does?""",
    rf"""The prior has $s = \sigma / \sqrt{{\lambda}} = 0.5$. The posterior is then Gaussian, so its mode is
    its mean. On the first simulated data set ridge gives ({shrunk[0]:.4f}, {shrunk[1]:.4f}), and the
    posterior mean is ({means[0]:.4f}, {means[1]:.4f}).""",
)

# %% exercise
kinked = bayeslin.check("t ~ 0 + a + b", pair, prior="laplace(0, 0.01)", noise_sd=0.8, seed=SEED)
declined = kinked.to_dict()["declined"]
exercise(
    "Could the Laplace *approximation* put error bars on the Lasso? Ask `check`.",
    f"""No. It needs the curvature at the mode, and the prior has a kink at zero, just where the Lasso's
    weights like to sit. The method declines: “{declined["laplace"]}”. Expectation propagation (EP)
    uses averages instead of derivatives, and here it is graded *{verdicts(kinked)["ep"]}*.""",
)
