"""Maximum margin and kernels, beside the Bayesian boundary."""

# %%
from typing import Any

import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider

SEED = 1
ROWS, NOISE = 80, 0.25  # of the two crescents
COSTS = [0.01, 0.03, 0.1, 1, 10, 100]  # C, the price of entering the margin
GAMMAS = [0.1, 0.3, 1, 3, 10, 30]  # γ: the larger, the narrower the kernel
PRIOR_SD = 3  # of the Bayesian model's log odds

# %% text
say(r"""
## The question

> When many boundaries separate two classes, which should we choose? One answer is to take the one with the
> most room on each side. Another is not to choose, but to average over them all. How do the two compare?

## The widest street

Let the labels be $t_n = \pm 1$ and the score be
$y(\mathbf{x}) = \mathbf{w}^\mathrm{T}\boldsymbol{\phi}(\mathbf{x}) + b$. Scale the weights so that the
nearest points have $t_n y_n = 1$. Their distance from the boundary, the *margin*, is then
$1 / \Vert\mathbf{w}\Vert$, and the widest margin solves

$$\text{minimise}\;\; \frac{1}{2}\Vert\mathbf{w}\Vert^2 \qquad \text{subject to}\;\; t_n\,y(\mathbf{x}_n)
\geq 1$$

Give each constraint a Lagrange multiplier $a_n \geq 0$. Then
$\mathbf{w} = \sum a_n t_n \boldsymbol{\phi}(\mathbf{x}_n)$ and $\sum a_n t_n = 0$, and the multipliers
maximise the *dual*

$$\sum_n a_n - \frac{1}{2}\sum_n\sum_m a_n a_m t_n t_m\,k(\mathbf{x}_n, \mathbf{x}_m) \qquad
k(\mathbf{x}, \mathbf{x}') = \boldsymbol{\phi}(\mathbf{x})^\mathrm{T}\boldsymbol{\phi}(\mathbf{x}')$$

A multiplier is zero unless its point touches the margin. Those that do are the *support vectors*.
""")

# %%
rng = np.random.default_rng(SEED)
signs = np.resize([-1, 1], 30)
cloud = pd.DataFrame(rng.normal(0, 0.8, (30, 2)) + np.outer(signs, [1, 0.7]), columns=["u", "v"])
apart = cloud.assign(t=signs)[signs * (cloud.u + 0.7 * cloud.v) > 0.5]  # clear a street between the classes

hard = bayeslin.fit("t ~ u + v", apart, method="max-margin")
bayes = bayeslin.fit("t ~ u + v", apart, method="importance", prior=f"normal(0, {PRIOR_SD})", seed=SEED)

# %% drawing
axis = np.linspace(-3.2, 3.2, 65)
plane = pd.DataFrame({"u": np.tile(axis, len(axis)), "v": np.repeat(axis, len(axis))})


def scatter(title: str, data: pd.DataFrame, width: float = 3.2) -> Plot:
    plot = Plot(title, "u", "v", (-width, width), (-0.8 * width, 0.8 * width))
    for sign, look in ((-1, "blue"), (1, "orange")):
        plot.points(
            data.u[data.t == sign],
            data.v[data.t == sign],
            look,
            f"class {sign:+}".replace("-", "−"),
            markersize=5,
        )
    return plot


def street(title: str, fit: Any, data: pd.DataFrame, width: float = 3.2) -> Plot:
    plot, score = scatter(title, data, width), fit.predict(plane)["score"]
    plot.shade(axis, axis, score, [-1.001, -1, 1, 1.001])
    plot.contour(axis, axis, score, [0], "black", "boundary")
    support = data.iloc[np.array(fit.to_dict()["support_rows"]) - 1]
    plot.rings(support.u, support.v)
    return plot


def chances(title: str, fit: Any, data: pd.DataFrame, width: float = 3.2) -> Plot:
    plot, chance = scatter(title, data, width), fit.predict(plane)["P(1)"]
    plot.shade(axis, axis, chance, [0.1, 0.25, 0.4, 0.6, 0.75, 0.9])
    plot.contour(axis, axis, chance, [0.5], "black", "boundary")
    return plot


def draw_street() -> Panels:
    yield street("Maximum margin", hard, apart)
    plot = chances("Bayesian logistic regression", bayes, apart)
    for b, w_u, w_v in bayes.draws(14).to_numpy():
        plot.line(-(b + w_v * axis[[0, -1]]) / w_u, axis[[0, -1]], "grey", "posterior draws", linewidth=0.7)
    yield plot


caption = """The margin is half the width of the white street, and support vectors are ringed. In the second
    panel, the shades change where the probability of class +1 passes 10, 25, 40, 60, 75 and 90%. They fan
    out away from the data, where the plausible boundaries disagree."""
figure(draw_street, "One best boundary, or all the plausible ones", caption)

# %% text
found = hard.to_dict()
say(rf"""
The margin is {found["margin"]:.2f}, and just {len(found["support_rows"])} of the {len(apart)} points hold it
up. The two boundaries are alike, but only the Bayesian one says how sure it is.

## When the classes overlap

Then no street is empty. A *soft* margin lets a point in, at a price $C$ for each unit by which $t_n y_n$
falls short of 1. In the dual, this only adds the limit $a_n \leq C$. It also reveals a family likeness: the
soft margin (first) and the mode of a logistic posterior with a prior sd of $s$ (second) both minimise a loss
plus a ridge penalty.
""")

# %% text
say(r"""
$$C\sum_n \max(0,\, 1 - t_n y_n) + \frac{1}{2}\Vert\mathbf{w}\Vert^2 \qquad
s^2\sum_n \ln(1 + e^{-t_n y_n}) + \frac{1}{2}\Vert\mathbf{w}\Vert^2$$
""")


# %%
def crescents(rows: int) -> pd.DataFrame:
    t, angle = np.resize([-1, 1], rows), rng.uniform(0, np.pi, rows)
    u, v = t * (np.cos(angle) - 0.5), t * (np.sin(angle) - 0.2)
    return pd.DataFrame({"u": rng.normal(u, NOISE), "v": rng.normal(v, NOISE), "t": t})


def error_rate(fit: Any, data: pd.DataFrame) -> float:
    return (fit.predict(data)["class"].astype(int) != data.t).mean()


train, test = crescents(ROWS), crescents(4000)
soft = {cost: bayeslin.fit("t ~ u + v", train, method="max-margin", cost=cost) for cost in COSTS}


# %% drawing
def draw_soft(cost: float) -> Panels:
    yield street("The soft margin", soft[cost], train, 2.3)
    depth, result = np.linspace(-3, 4, 141), soft[cost].to_dict()
    losses = Plot("What a point costs", "t × score", "loss", (-3, 4), (-0.15, 4))
    losses.line(depth, np.maximum(0, 1 - depth), "green", "hinge loss")
    losses.line(depth, np.logaddexp(0, -depth), "purple", "logistic loss")
    placed = train.t * soft[cost].predict(train)["score"]
    losses.points(placed, np.maximum(0, 1 - placed), "black", markersize=4, alpha=0.6)
    yield losses
    yield f"""Margin {result["margin"]:.2f}, with {len(result["support_rows"])} support vectors among {ROWS}
        points."""


caption = """A low price buys a wide street with many points in it. The hinge is exactly zero beyond 1, so
    points out there (dots on the flat part) have no say. The logistic loss never quite reaches zero, so
    every point has some."""
slider(draw_soft, "Cost C", COSTS, 1, "The price of a wide street", caption)

# %% text
say(r"""
## Kernels

No straight line suits these data. But the dual, and the score, use the features only through $k$. So we can
choose the kernel and never compute the features, even if there are infinitely many, as with the Gaussian
kernel:

$$k(\mathbf{x}, \mathbf{x}') = \exp(-\gamma\,\Vert\mathbf{x} - \mathbf{x}'\Vert^2) \qquad
y(\mathbf{x}) = \sum_n a_n t_n\,k(\mathbf{x}, \mathbf{x}_n) + b$$

The Bayesian model can use the same kernel, as basis functions centred on the data. With `whiten=True`, the
log odds at the data have the prior of a Gaussian process with covariance $s^2 k$, plus an intercept. We fit
it by expectation propagation, and set $C = s^2$.
""")

# %%
machines, models = {}, {}
for gamma in GAMMAS:
    machines[gamma] = bayeslin.fit(
        "t ~ u + v", train, method="max-margin", kernel="rbf", gamma=gamma, cost=PRIOR_SD**2
    )
    formula = f"t ~ kernel(u, v, df={ROWS}, gamma={gamma}, whiten=True)"
    models[gamma] = bayeslin.fit(formula, train, method="ep", prior=f"normal(0, {PRIOR_SD})", seed=SEED)

evidence = pd.Series({gamma: model.to_dict()["log_evidence"] for gamma, model in models.items()})
best = evidence.idxmax()

# %% drawing
rates = pd.DataFrame(
    [
        [error_rate(machines[g], test), error_rate(models[g], test), error_rate(machines[g], train)]
        for g in GAMMAS
    ],
    index=GAMMAS,
    columns=["margin", "bayes", "training"],
)


def draw_kernel(gamma: float) -> Panels:
    yield street("Maximum margin", machines[gamma], train, 2.3)
    yield chances("Bayesian logistic regression", models[gamma], train, 2.3)
    margin, bayesian, _ = rates.loc[gamma]
    yield f"""Errors on new points: maximum margin {margin:.1%}, Bayesian {bayesian:.1%}. Log evidence
        {evidence[gamma]:.1f}."""


def draw_choice() -> Panels:
    errors = Plot("Errors", "γ", "error rate (%)", log="x")
    errors.line(GAMMAS, 100 * rates["margin"], "green", "maximum margin, new points", marked=True)
    errors.line(GAMMAS, 100 * rates["bayes"], "purple", "Bayesian, new points", marked=True)
    errors.line(GAMMAS, 100 * rates["training"], "grey", "maximum margin, training points", marked=True)
    score = Plot("The evidence", "γ", "log evidence", log="x")
    score.line(GAMMAS, evidence, "black", marked=True)
    for plot in (errors, score):
        plot.upright(best, "highest evidence")
        yield plot


caption = """Shades are as in the first figure. A wide kernel gives a nearly straight boundary, and a narrow
    one draws islands round single points. Where it has no data nearby, the Bayesian model falls back towards
    its prior."""
slider(draw_kernel, "Kernel γ", GAMMAS, best, "One kernel, two classifiers", caption)
caption = f"""Measuring the errors took {len(test):,} new points. The evidence used only the {ROWS}
    training points."""
figure(draw_choice, "Choosing the kernel's width", caption)

# %% text
say(rf"""
The evidence picks $\gamma = {best:g}$. There the maximum-margin classifier gets
{rates.loc[best, "margin"]:.1%} of new points wrong and the Bayesian one {rates.loc[best, "bayes"]:.1%},
against {error_rate(soft[max(COSTS)], test):.1%} for a straight line. The lowest error of either, at any
$\gamma$ tried, is {rates[["margin", "bayes"]].min(axis=None):.1%}. The training error is no guide: at
$\gamma = {max(GAMMAS)}$ it is {rates.loc[max(GAMMAS), "training"]:.1%}.

## What to take away

- The maximum-margin boundary depends only on its support vectors, so the fitted model is sparse.
- A kernel makes a linear method nonlinear, whether that method is Bayesian or not.
- With the same kernel, the two draw much the same boundary. The kernel matters more than the philosophy.
- The margin gives a score, and needs held-out data to tune. The Bayesian model keeps every point, and gives
  probabilities and an evidence in return.

## Exercises
""")

# %% exercise
support = apart.iloc[np.array(hard.to_dict()["support_rows"]) - 1]
again = bayeslin.fit("t ~ u + v", support, method="max-margin")
change = (again.summary()["estimate"] - hard.summary()["estimate"]).abs().max()
fewer = bayeslin.fit("t ~ u + v", support, method="importance", prior=f"normal(0, {PRIOR_SD})", seed=SEED)
sure = [fit.predict(apart[apart.t == 1])["P(1)"].mean() for fit in (bayes, fewer)]
exercise(
    "In the first figure, delete every point but the support vectors. What happens to each classifier?",
    f"""The margin's weights stay as they were, to within {change:.1g}: the deleted points had $a_n = 0$. The
    Bayesian model has lost information, and knows it. Its average probability for the points of class +1
    goes from {sure[0]:.0%} to {sure[1]:.0%}.""",
)

# %% exercise
total = sum(hard.to_dict()["dual"])
exercise(
    "Can you find the width of a hard margin from the multipliers alone?",
    rf"""Yes. Every support vector has $t_n y_n = 1$. Multiply by $a_n$ and add up: the term in $b$ vanishes,
    leaving $\Vert\mathbf{{w}}\Vert^2 = \sum a_n$. Here that sum is {total:.4f}, and one over its square root
    is {total**-0.5:.4f}. The fit reports a margin of {found["margin"]:.4f}.""",
)

# %% exercise
stretched = [data.assign(v=100 * data.v) for data in (train, test)]
careless = bayeslin.fit(
    "t ~ u + v", stretched[0], method="max-margin", kernel="rbf", gamma=best, cost=PRIOR_SD**2
)
worse = error_rate(careless, stretched[1])
exercise(
    "Measure $v$ in centimetres instead of metres, and keep the same kernel. Does it matter?",
    f"""Very much: the error on new points goes from {rates.loc[best, "margin"]:.1%} to {worse:.1%}. Margins
    and kernels are built on distance, and nearly all distance is now along $v$. Put the inputs on one scale
    first, with `standardize=True`.""",
)
