"""Bayes' theorem for Gaussians."""

# %%
import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, table

SEED = 1
ROWS = 20
INTERCEPT, SLOPE = -0.3, 0.5  # the line that makes the data
NOISE_SD = 0.2  # σ, which the model is told
PRIOR_SD = 0.7  # of each weight

# %% text
say(r"""
## The question

> Points arrive one at a time from a straight line, with noise. What should we believe about the line after
> one point, after two, after many? And can algebra alone give the whole answer?

## One theorem

Let $\mathbf{x}$ be Gaussian, and let $\mathbf{y}$ be a linear function of $\mathbf{x}$ plus Gaussian noise.
$\mathbf{\Lambda}$ and $\mathbf{L}$ are precisions, the inverses of covariances.

$$p(\mathbf{x}) = \mathcal{N}(\mathbf{x} \mid \boldsymbol{\mu}, \mathbf{\Lambda}^{-1}) \qquad
p(\mathbf{y} \mid \mathbf{x}) = \mathcal{N}(\mathbf{y} \mid \mathbf{Ax} + \mathbf{b}, \mathbf{L}^{-1})$$

The log of their product is quadratic, so everything else is Gaussian too. Completing the square gives what
to expect of $\mathbf{y}$ before it is seen,

$$p(\mathbf{y}) = \mathcal{N}(\mathbf{y} \mid \mathbf{A}\boldsymbol{\mu} + \mathbf{b},\;
\mathbf{L}^{-1} + \mathbf{A}\mathbf{\Lambda}^{-1}\mathbf{A}^\mathrm{T})$$

and what to believe of $\mathbf{x}$ afterwards:

$$p(\mathbf{x} \mid \mathbf{y}) = \mathcal{N}(\mathbf{x} \mid \mathbf{m}, \mathbf{\Sigma}) \qquad
\mathbf{\Sigma}^{-1} = \mathbf{\Lambda} + \mathbf{A}^\mathrm{T}\mathbf{LA} \qquad
\mathbf{m} = \mathbf{\Sigma}\,(\mathbf{\Lambda}\boldsymbol{\mu}
+ \mathbf{A}^\mathrm{T}\mathbf{L}(\mathbf{y} - \mathbf{b}))$$

In words: **precisions add**, and the new mean weighs the prior and the data by their precisions.

## One point at a time

A line with noise, $t = w_0 + w_1 x + \varepsilon$, is a case of the theorem. The unknown is the pair of
weights $\mathbf{w}$, the observation is $t$, $\mathbf{A}$ is the row $(1, x)$, $\mathbf{b}$ is zero and
$\mathbf{L}$ is $1/\sigma^2$. The posterior is Gaussian again, so it can serve as the prior of the next point.
""")

# %%
rng = np.random.default_rng(SEED)
x = rng.uniform(-1, 1, ROWS)
t = INTERCEPT + SLOPE * x + rng.normal(0, NOISE_SD, ROWS)

mean, precision = np.zeros(2), np.eye(2) / PRIOR_SD**2
beliefs = [(mean, np.linalg.inv(precision))]
for x_n, t_n in zip(x, t, strict=True):
    system = bayeslin.LinearGaussian(mean, precision, [[1, x_n]], 0, NOISE_SD**-2)
    posterior = system.conditional([t_n])
    mean, precision = posterior.mean, posterior.precision  # the next point's prior
    beliefs.append((mean, posterior.cov))

# %% drawing
reach = max(2.7 * PRIOR_SD, 1.2 * abs(INTERCEPT), 1.2 * abs(SLOPE))
grid, across = np.linspace(-1, 1, 41), np.array([-reach, reach])
basis, normals = np.column_stack([np.ones(41), grid]), rng.normal(size=(8, 2))


def draw_belief(seen: int) -> Panels:
    centre, cov = beliefs[seen]
    weights = Plot("What we believe of the weights", "intercept", "slope", (-reach, reach), (-reach, reach))
    if seen:
        allowed, slack = t[seen - 1] - x[seen - 1] * across, 1.96 * NOISE_SD
        weights.axes.fill_betweenx(across, allowed - slack, allowed + slack, color="#f9e5d6", linewidth=0)
        weights.ellipse(*beliefs[seen - 1], "guide", "belief before the newest point")
    weights.ellipse(centre, cov, "blue", "belief now")
    weights.points(INTERCEPT, SLOPE, "truth", "true weights", markersize=7)
    yield weights

    lines = Plot("The lines that it stands for", "x", "t", (-1, 1), (t.min() - 0.8, t.max() + 0.8))
    sd = np.sqrt(np.sum(basis @ cov * basis, axis=1))
    lines.band(grid, basis @ centre - 1.96 * sd, basis @ centre + 1.96 * sd, "blue", "95% band of the line")
    for w in centre + normals @ np.linalg.cholesky(cov).T:
        lines.line(grid, basis @ w, "blue", linewidth=0.7, alpha=0.7)
    lines.line(grid, INTERCEPT + SLOPE * grid, "truth", "true line")
    lines.points(x[:seen], t[:seen], "black")
    lines.points(x[:seen][-1:], t[:seen][-1:], "orange", "newest point", markersize=10)
    yield lines
    sds = np.sqrt(np.diag(cov))
    yield f"Intercept {centre[0]:.2f} ± {sds[0]:.2f}, slope {centre[1]:.2f} ± {sds[1]:.2f} (mean ± sd)."


steps = sorted({min(seen, ROWS) for seen in (0, 1, 2, 3, 4, 6, 9, 14, ROWS)})
caption = """Each point of the first panel is a whole line in the second. Ellipses hold 95% of the belief.
    The newest point is explained by any weights in the orange strip, and the belief shrinks to where the
    strip crosses the old ellipse. The thin lines are drawn from the belief."""
slider(draw_belief, "Points seen", steps, 2, "Learning a line", caption)

# %% text
after_one, after_all = (np.sqrt(np.linalg.eigvalsh(beliefs[seen][1])) for seen in (1, ROWS))
say(f"""
One point cannot fix two weights. It squeezes the belief in one direction, from an sd of {PRIOR_SD:.2f} to
{after_one[0]:.2f}, and leaves the other at {after_one[1]:.2f}: the line may still pivot about that point.
After {ROWS} points, even the least certain direction has an sd of {after_all[1]:.3f}.

## Does a sampler agree?

The No-U-Turn Sampler (NUTS) knows none of this algebra. It is given only the log density, and
explores it by following gradients. If the two routes agree, each is a check on the other.
""")

# %%
data = pd.DataFrame({"x": x, "t": t})
prior = f"normal(0, {PRIOR_SD})"
result = bayeslin.compare("t ~ x", data, prior=prior, noise_sd=NOISE_SD, methods="exact", seed=SEED)
draws = result.datatree()["posterior"]["w"].to_numpy().reshape(-1, 2)

# %% drawing
final_sd = np.sqrt(np.diag(posterior.cov))
spans = [(m - 4 * s, m + 4 * s) for m, s in zip(mean, final_sd, strict=True)]


def draw_agreement() -> Panels:
    joint = Plot("Both weights", "intercept", "slope", spans[0], spans[1])
    joint.points(draws[::12, 0], draws[::12, 1], "grey", markersize=2.6)
    for mass in (0.5, 0.95):
        joint.ellipse(mean, posterior.cov, "blue", "algebra", mass)
    yield joint
    slope, z = Plot("The slope alone", "slope", None, spans[1]), np.linspace(-4, 4, 120)
    slope.line(mean[1] + final_sd[1] * z, np.exp(-(z**2) / 2) / (final_sd[1] * np.sqrt(2 * np.pi)), "blue")
    slope.density(draws[:, 1], "nuts", "NUTS draws", filled=True)
    yield slope


caption = "The ellipses should hold 50% and 95% of the draws, some of which are shown."
figure(draw_agreement, "NUTS against the algebra", caption)
routes = {"algebra": [*mean, *final_sd], "NUTS": [*draws.mean(axis=0), *draws.std(axis=0)]}
numbers = pd.DataFrame(routes, index=["intercept, mean", "slope, mean", "intercept, sd", "slope, sd"])
table(numbers, f"The posterior after all {ROWS} points, by two routes.", ".4f")

# %% text
inside = np.mean(np.sum((draws - mean) @ precision * (draws - mean), axis=1) < -2 * np.log(0.05))
gap, ess = np.max(np.abs(draws.mean(axis=0) - mean) / final_sd), result.to_dict()["reference"]["ess_min"]
say(f"""
The 95% ellipse holds {inside:.1%} of the {len(draws):,} draws, and the means differ by at most {gap:.3f}
posterior sds. That is the sampler's own noise: its draws are worth {ess:,.0f} independent ones, which fix a
mean to about {ess**-0.5:.3f} sds. (That can exceed the number of draws, as NUTS tends to jump from one side
of the mean to the other.)

## What to take away

- With a Gaussian prior, a linear model and Gaussian noise of known size, the posterior is exactly Gaussian.
- Precisions add. Each point sharpens the belief in one direction, and no point ever widens it.
- Today's posterior is tomorrow's prior, so the data need not be kept: a mean and a precision say it all.
- NUTS finds the same answer without the algebra. That is why it can be the judge in later lessons, where
  there is no algebra to be had.

## Exercises
""")

# %% exercise
design = np.column_stack([np.ones(ROWS), x])
whole = bayeslin.LinearGaussian(np.zeros(2), PRIOR_SD**-2, design, 0, NOISE_SD**-2)
difference = np.abs(whole.conditional(t).mean - mean).max()
exercise(
    "Would the belief differ if the points came in another order, or all at once?",
    rf"""No. The posterior is the prior times one factor for each point, and a product does not depend on its
    order. One update, with all {ROWS} rows in $\mathbf{{A}}$, gives the same mean up to rounding: the
    largest difference is {difference:.1g}.""",
)

# %% exercise
slope_sd = {}
for at in (-1, 0, 1):
    further = bayeslin.LinearGaussian(mean, precision, [[1, at]], 0, NOISE_SD**-2)
    slope_sd[at] = np.sqrt(further.conditional([0]).cov[1, 1])  # any value of t gives the same
exercise(
    """You may measure one more point, at any $x$ from $-1$ to $1$. Where will it teach you most about the
    slope? Must you see $t$ to know?""",
    rf"""At an end. The slope's sd, now {final_sd[1]:.4f}, falls to {slope_sd[-1]:.4f} for a point at the
    left end and to {slope_sd[1]:.4f} at the right, but is still {slope_sd[0]:.4f} after one in the middle.
    The formula for $\mathbf{{\Sigma}}$ has no $\mathbf{{y}}$ in it, so the experiment can be planned before
    anything is measured.""",
)

# %% exercise
told = bayeslin.fit("t ~ x", data, method="exact", prior=prior, noise_sd=NOISE_SD / 4)
told_sd, told_evidence = told.summary().loc["x", "sd"], told.to_dict()["log_evidence"]
evidence = result.to_dict()["methods"]["exact"]["log_evidence"]
exercise(
    r"Tell the model that $\sigma$ is a quarter of its true size. Does the posterior notice the mistake?",
    rf"""It does not. The slope's sd shrinks from {final_sd[1]:.3f} to {told_sd:.3f} however badly the line
    fits, and NUTS would agree: a sampler checks the computation, not the model. What does notice is the
    marginal $p(\mathbf{{y}})$, called the *evidence*. Its log falls from {evidence:.1f} to
    {told_evidence:.1f}. The next lesson puts it to work.""",
)
