"""Bayesian logistic regression on the Challenger data."""

# %%
import numpy as np
import pandas as pd
from scipy.special import expit

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, table, verdicts

SEED = 1
LAUNCH = 31  # °F
PRIOR_SD = 5  # of the log odds at 70 °F, and of their change over 10 °F
TOLERANCES = [0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.5]  # the largest risk that we might accept

# %% text
flights = bayeslin.dataset("challenger")
say(f"""
## The question

> The space shuttle Challenger was lost in January 1986, when O-rings in a booster failed on a very cold
> morning. What did the earlier flights say about a launch at {LAUNCH} °F? And would it have mattered how the
> posterior was computed?

We have {len(flights)} flights, of which {flights.fail.sum()} had an O-ring failure (Dalal, Fowlkes and
Hoadley, 1989). None of those destroyed a shuttle: “failure” here means damage to at least one ring. The
coldest launch was at {flights.temperature.min()} °F.
""")

# %% text
say(r"""
## A posterior with no closed form

The chance of a failure is $y = \sigma(\mathbf{w}^\mathrm{T}\boldsymbol{\phi})$, where $\sigma$ is the
logistic function and $\boldsymbol{\phi}$ holds a 1 and the temperature. With a Gaussian prior, and $t_n = 1$
for a failure,

$$p(\mathbf{w} \mid \mathbf{t}) \propto \mathcal{N}(\mathbf{w} \mid \mathbf{m}_0, \mathbf{S}_0)
\prod_n y_n^{t_n}(1 - y_n)^{1 - t_n}$$

This is not Gaussian, and cannot be normalised by algebra. Three methods replace it with a Gaussian.
**Laplace** takes the mode, and the curvature there as the precision:

$$q(\mathbf{w}) = \mathcal{N}(\mathbf{w} \mid \mathbf{w}_\mathrm{MAP}, \mathbf{S}_N) \qquad \mathbf{S}_N^{-1}
= \mathbf{S}_0^{-1} + \sum_n y_n(1 - y_n)\,\boldsymbol{\phi}_n\boldsymbol{\phi}_n^\mathrm{T}$$

**Variational Bayes** (VB) puts a Gaussian-shaped lower bound under each flight's factor, and makes the
bounds as tight as it can. **Expectation propagation** (EP) replaces each factor in turn with the Gaussian
one that gives the same posterior mean and variance. **NUTS** draws from the posterior itself, and is the
judge.
""")

# %%
flights = bayeslin.dataset("challenger")
formula, prior = "fail ~ I((temperature - 70) / 10)", f"normal(0, {PRIOR_SD})"

result = bayeslin.compare(formula, flights, prior=prior, methods="laplace,vb,ep", seed=SEED)
fits = {m: bayeslin.fit(formula, flights, method=m, prior=prior, seed=SEED) for m in ("laplace", "vb", "ep")}
fits["nuts"] = bayeslin.fit(formula, flights, method="nuts", prior=prior, ess=40_000, seed=SEED)

# %% drawing
draws = {method: fit.draws(100_000).to_numpy() for method, fit in fits.items()}
FAST, grades = ("laplace", "vb", "ep"), result.summary()
lows, highs = np.quantile(draws["nuts"], [0.0003, 0.9997], axis=0) + [[-0.3, 0], [0.6, 1]]


def draw_posterior() -> Panels:
    slope, (across, up) = "slope: log odds for each 10 °F", zip(lows, highs, strict=True)
    joint = Plot("Both weights", "log odds at 70 °F", slope, across, up)
    alone = Plot("The slope", slope, None, up)
    joint.points(draws["nuts"][:1200, 0], draws["nuts"][:1200, 1], "grey", markersize=2.4, alpha=0.6)
    alone.density(draws["nuts"][:, 1], "nuts", filled=True)
    for method in FAST:
        joint.ellipse(draws[method].mean(axis=0), np.cov(draws[method].T), method)
        alone.density(draws[method][:, 1], method)
    alone.upright(0, "no effect of temperature")
    yield from (joint, alone)


caption = """Ellipses hold 95% of each Gaussian. The posterior is skewed: the data all but rule out a slope
    above zero, but not a very steep one. Laplace sits at the peak, VB is too narrow, and EP has the right
    mean and spread."""
figure(draw_posterior, "Three Gaussians for one skewed posterior", caption)
caption = """The worst error over both weights, in posterior sds; the sd's error is relative. A verdict is
    good if the three errors are within 0.1, 0.1 and 0.25. It is poor if any is above 0.3, 0.25 or 0.75, and
    otherwise fair."""
shown = grades[["verdict", "mean_error", "sd_error", "interval_error"]].assign(verdict=verdicts(result))
table(shown, caption, ".2f")

# %% text
say(r"""
## The forecast

The **plug-in** forecast uses the single most probable curve. The Bayesian one averages over all the curves
that the data allow, and is less extreme where they disagree.

$$\text{plug-in:}\;\; \sigma(\mathbf{w}_\mathrm{MAP}^\mathrm{T}\boldsymbol{\phi}) \qquad \text{Bayesian:}\;\;
\int \sigma(\mathbf{w}^\mathrm{T}\boldsymbol{\phi})\,p(\mathbf{w} \mid \mathbf{t})\,d\mathbf{w}$$
""")

# %%
degrees = np.union1d(np.arange(25, 121), [LAUNCH])
days = pd.DataFrame({"temperature": degrees}, index=degrees)
risk = pd.DataFrame({method: fit.predict(days)["P(1)"] for method, fit in fits.items()})

mode = fits["laplace"].summary()["mean"].to_numpy()
risk.insert(0, "plug-in", expit(mode[0] + mode[1] * (degrees - 70) / 10))

# %% drawing
LOOKS = {"nuts": "nuts", "plug-in": "purple"} | {method: method for method in FAST}
curves = expit(draws["nuts"][:10_000] @ [np.ones(len(degrees)), (degrees - 70) / 10])
stacked = flights.groupby(["temperature", "fail"]).cumcount() * 0.035


def draw_forecast() -> Panels:
    chance = Plot("The chance of a failure", "temperature (°F)", "probability", (25, 85), (-0.04, 1.04))
    low, high = np.quantile(curves, [0.025, 0.975], axis=0)
    chance.band(degrees, low, high, "grey", "95% of NUTS’s curves", tint=0.25)
    chance.points(flights.temperature, abs(flights.fail - stacked), "black", "flights", markersize=4.5)
    none = Plot("The chance of none, magnified", "temperature (°F)", "probability", (25, 65), log="y")
    for name, look in LOOKS.items():
        chance.line(degrees, risk[name], look, name)
        none.line(degrees[degrees <= 65], 1 - risk.loc[:65, name], look, name)
    for plot in (chance, none):
        plot.upright(LAUNCH, f"{LAUNCH} °F")
        yield plot


caption = (
    "Among the flights, the methods nearly agree. Far from them, the forecast rests on the posterior's tail."
)
figure(draw_forecast, "Forecasts, near the data and far from them", caption)
cold = risk.loc[LAUNCH]
odds = pd.DataFrame(
    {"chance of a failure": cold, "chance of none": [f"1 in {1 / (1 - p):,.0f}" for p in cold]}
)
table(odds.rename_axis("method"), f"The forecast for {LAUNCH} °F.", ".2%")

# %% text
safe = 1 - cold
say(f"""
Every method puts the chance of a failure at {cold.min():.0%} or more. They differ over the small chance of
none. The plug-in makes it {safe["nuts"] / safe["plug-in"]:.0f} times too small, because it ignores the doubt
about the slope. Laplace makes it {safe["laplace"] / safe["nuts"]:.1f} times too large, because its symmetric
tail gives weight to flat slopes that the data rule out. VB makes two errors that partly cancel here: its
slope is too flat, and it is too sure of it. So a poor method can be close on one forecast, though you cannot
know that without the truth.

## When does the error change a decision?

Suppose that the rule is to launch only if the risk is below some tolerance. If a delay costs $D$ and a
failure costs $F$, that tolerance is $D / F$. Each method then has a coldest day on which it would launch.
""")


# %%
def coldest(tolerance: float) -> pd.Series:
    """The first whole degree at which each method's risk is below the tolerance."""
    return risk.apply(lambda curve: curve.index[curve < tolerance].min())


limits = pd.DataFrame({tolerance: coldest(tolerance) for tolerance in TOLERANCES})


# %% drawing
def degree(limit: float) -> str:
    return f"{limit:.0f} °F" if np.isfinite(limit) else f"over {degrees[-1]} °F"


def draw_decision(percent: float) -> Panels:
    limit, at = coldest(percent / 100), np.arange(len(LOOKS))[::-1]
    tail = Plot("The risk", "temperature (°F)", "chance of a failure (%)", (55, 110), (0.3, 100), log="y")
    rule = Plot("The decision", "temperature (°F)", "", (25, 110), (-0.6, len(LOOKS) - 0.4))
    tail.line([55, 110], [percent, percent], "guide", "tolerance")
    for row, (name, look) in zip(at, LOOKS.items(), strict=True):
        tail.line(degrees, 100 * risk[name], look, name)
        edge = np.nan_to_num(limit[name], nan=degrees[-1])
        rule.band([degrees[0], edge], row - 0.33, row + 0.33, "grey", "wait", tint=0.25)
        rule.band([edge, degrees[-1]], row - 0.33, row + 0.33, "blue", "launch", tint=0.65)
    rule.upright(LAUNCH, f"{LAUNCH} °F")
    rule.axes.set_yticks(at, list(LOOKS))
    yield from (tail, rule)
    yield "Coldest launch:  " + "; ".join(f"{name} {degree(limit[name])}" for name in LOOKS) + "."


caption = f"""A method launches where its curve is below the tolerance. At {LAUNCH} °F, the upright line, all
    of them wait. They part on warm days, and the more so the stricter the rule."""
percents = [100 * tolerance for tolerance in TOLERANCES]
slider(draw_decision, "Risk tolerated (%)", percents, 3, "The same rule under five forecasts", caption)

# %% text
strict, loose = min(TOLERANCES, key=lambda tolerance: abs(tolerance - 0.03)), max(TOLERANCES)
say(f"""
At {LAUNCH} °F the choice of method changes nothing, unless one would accept a risk above {cold.min():.0%}.
At a tolerance of {loose:.0%}, all five limits lie within {np.ptp(limits[loose]):.0f} °F. But at
{strict:.0%}, NUTS has its limit at {degree(limits[strict]["nuts"])}, the plug-in at
{degree(limits[strict]["plug-in"])}, and Laplace at {degree(limits[strict]["laplace"])}. The warmest flight
was at {flights.temperature.max()} °F, so these limits lean on the model as much as on the data.

## What to take away

- Average over the posterior. A plug-in forecast is overconfident, most of all far from the data.
- Few events make the posterior skewed. Laplace then misses its centre and VB its width. EP gets both, but no
  Gaussian can get the tails.
- An error changes a decision when the threshold falls between the approximate answer and the true one. That
  is most likely when the decision turns on a small probability.
- Here the warning was in the data, and the crudest method would have given it.

## Exercises
""")

# %% exercise
launch, by_prior = days.loc[[LAUNCH]], {}
for sd in (0.5, 1, 2.5, 10):
    other = bayeslin.fit(formula, flights, method="importance", prior=f"normal(0, {sd})", seed=SEED)
    by_prior[sd] = other.predict(launch)["P(1)"].item()
listed = ", ".join(f"{p:.1%} for a prior sd of {sd}" for sd, p in by_prior.items())
exercise(
    "Which moves the forecast more: the choice of method, or the choice of prior?",
    f"""In percentage points, the prior. The five methods span {cold.min():.1%} to {cold.max():.1%}. With an
    accurate method, the forecast is {listed}. As a ratio of the small chance of none, the methods differ by
    up to {safe.max() / safe.min():.0f} times, mostly through the plug-in, and these priors by
    {(1 - min(by_prior.values())) / (1 - max(by_prior.values())):.0f} times. None of them would have
    launched.""",
)

# %% exercise
damaged = flights[flights.fail == 1]
rings = {
    name: bayeslin.fit("n_failures ~ temperature", rows, trials="n_rings", method="importance", seed=SEED)
    for name, rows in (("damaged", damaged), ("all", flights))
}
colder_is_worse = {name: (fit.draws(40_000)["temperature"] < 0).mean() for name, fit in rings.items()}
exercise(
    """Model the *number* of damaged rings, and use only the flights that had some damage. It seems natural to
    study failures by looking at failures. What is lost?""",
    f"""The warning. From those {len(damaged)} flights, the probability that cold makes things worse is
    {colder_is_worse["damaged"]:.0%}. From all {len(flights)} it is {colder_is_worse["all"]:.1%}. The
    evidence lies in the flights with no damage, of which the coldest was at
    {flights[flights.fail == 0].temperature.min()} °F. No method of inference can make up for choosing rows
    by their outcome.""",
)

# %% exercise
harmless = {method: (w[:, 1] > 0).mean() for method, w in draws.items()}
exercise(
    """What is the probability that cold does no harm, so that the slope is positive? Guess first which
    methods overstate it.""",
    f"""NUTS gives {harmless["nuts"]:.2%}. Laplace gives {harmless["laplace"]:.2%} and EP
    {harmless["ep"]:.2%}: this is the posterior's short tail, which a Gaussian of the right width must
    overstate. VB gives {harmless["vb"]:.2%}, since it is too narrow on both sides.""",
)
