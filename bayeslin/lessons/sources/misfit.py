"""A good approximation of a bad model."""

# %%
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, table, verdicts

SEED = 1
DISPERSIONS = [0, 0.02, 0.05, 0.1, 0.25, 0.5]  # 0 is Poisson
EXPERIMENTS, COUNTS, RATE = 60, 10, 25  # simulated experiments, the counts in each, and their true mean
DISTANCES = [0, 3, 6, 10, 20, 40]  # of two bad readings from the line, in sds of the noise
ROWS, SLOPE = 30, 2  # of that line

# %% text
say(r"""
## The question

> A verdict of *good* says that a method found the model's posterior. What if the model is wrong? How large
> is that error beside the approximation's, and what would warn us of it?

## Counts that vary too much

A Poisson model has no parameter for its noise: once the mean is known, so is the variance. The negative
binomial lets each row's rate vary about the mean, by an amount that the *dispersion* $\delta$ sets. In both,
$\ln\mu$ is linear in the inputs.

$$\text{Poisson:}\;\; \mathrm{var}[t] = \mu \qquad
\text{negative binomial:}\;\; \mathrm{var}[t] = \mu + \delta\,\mu^2$$

Tippett (1950) counted the breaks in yarn on looms with two wools, at three tensions. Does wool B break less
often than wool A? We fit both models, and grade the Laplace approximation of each.
""")

# %%
looms = bayeslin.dataset("warpbreaks")
formula, FAMILIES = "breaks ~ wool + tension", ["poisson", "negative-binomial"]

results = {
    family: bayeslin.check(formula, looms, family=family, methods="laplace", seed=SEED) for family in FAMILIES
}
true = {family: result.fit("importance") for family, result in results.items()}
rough = {family: result.fit("laplace") for family, result in results.items()}
choice = bayeslin.choose(formula, looms, family=FAMILIES, methods="laplace", seed=SEED)

# %% drawing
WOOL, NAMES = "wool[T.B]", {"poisson": "Poisson", "negative-binomial": "Negative binomial"}
kinds = looms.groupby(["wool", "tension"], sort=False)
settings, place = kinds.head(1), kinds.ngroup()
beside = place + 0.06 * (kinds.cumcount() - 4)
ranges = {family: fit.predict(settings)[["q025", "q975"]].to_numpy() for family, fit in true.items()}
inside = {family: looms.breaks.between(*ends[place].T) for family, ends in ranges.items()}


def draw_wool() -> Panels:
    for family, name in NAMES.items():
        plot = Plot(name, "breaks with wool B, over those with A", None, (0.5, 1.25))
        plot.density(np.exp(true[family].draws(10_000)[WOOL]), "importance", "true posterior", filled=True)
        plot.density(np.exp(rough[family].draws(40_000)[WOOL]), "laplace")
        plot.upright(1, "no difference")
        yield plot


def draw_looms() -> Panels:
    for family, name in NAMES.items():
        plot = Plot(name, "wool and tension (low, medium, high)", "breaks", ylim=(0, 80))
        for at, (low, high) in enumerate(ranges[family]):
            plot.band(at + np.array([-0.38, 0.38]), low, high, "blue", "95% of new looms", tint=0.22)
        hit = inside[family]
        plot.points(beside[hit], looms.breaks[hit], "black", "inside", markersize=4)
        plot.points(beside[~hit], looms.breaks[~hit], "orange", "outside", markersize=6)
        plot.axes.set_xticks(range(len(settings)), settings.wool + " " + settings.tension)
        yield plot


caption = "For the wool, Laplace is close to each model's posterior. It is the models that disagree."
figure(draw_wool, "One question, two answers", caption)
caption = """Each model's forecast, beside the looms that it was fitted to. If the model is right, about one
    loom in twenty falls outside, or fewer."""
figure(draw_looms, "Ask each model to predict its own data", caption)
wool = {family: fit.summary().loc[WOOL] for family, fit in true.items()}
ranking = choice.summary().set_index("family")
compared = {
    name: {
        "Laplace’s verdict": verdicts(results[family])["laplace"],
        "B over A, 95%": "{:.2f} to {:.2f}".format(*np.exp(wool[family][["q025", "q975"]])),
        "looms outside": f"{(~inside[family]).sum()} of {len(looms)}",
        "LOO": ranking.loc[family, "elpd"],
    }
    for family, name in NAMES.items()
}
table(pd.DataFrame(compared), "A higher LOO is a better prediction of rows that were left out.", ".1f")

# %% text
simple, flexible = FAMILIES
by_method = abs(rough[simple].summary().loc[WOOL, "sd"] / wool[simple]["sd"] - 1)
by_model = wool[flexible]["sd"] / wool[simple]["sd"]
held, missed = (fits[flexible].summary().loc["dispersion"] for fits in (true, rough))
too_low = (held["mean"] - missed["mean"]) / held["sd"]
told = {note["code"]: note["message"] for note in results[simple].to_dict()["warnings"]}
doubt = {family: (fit.draws(10_000)[WOOL] > 0).mean() for family, fit in true.items()}
worded = {family: f"{p:.1%}" if p >= 0.001 else "under 0.1%" for family, p in doubt.items()}
say(f"""
Could wool B be the worse one? The Poisson model gives that a probability of {worded[simple]}, and the
negative binomial {worded[flexible]}.

On the Poisson model Laplace is *{verdicts(results[simple])["laplace"]}*, and gets the sd of the wool's weight
right to {by_method:.1%}. But under the negative binomial that sd is {by_model:.1f} times as large, and LOO
puts the Poisson model {-ranking.loc[simple, "elpd_difference"]:.0f} ±
{ranking.loc[simple, "difference_se"]:.0f} behind. On the better model Laplace is
*{verdicts(results[flexible])["laplace"]}*: it puts the dispersion {too_low:.1f} sds too low. As in lesson 2,
the joint mode forgets that the weights have absorbed some of the noise. To choose a model by its verdict
would be to choose the wrong one.

A verdict cannot see this fault, since its reference is the posterior of the same model. It takes a comparison
with the data. `check` makes a few, and warns: “{told["overdispersed"]}”
""")

# %% text
say(r"""
## How often is the interval right?

With simulated counts we know the truth. We run many small experiments, and give each a rate of its own to
estimate. They share one dispersion, which the negative binomial learns from all of them. The Poisson interval
is too narrow by the root of the ratio of the variances, so with $\Phi$ as the normal distribution function,
the share of its “95%” intervals that hold the truth is about

$$2\,\Phi\left(\frac{1.96}{\sqrt{1 + \delta\,\mu}}\right) - 1$$
""")

# %%
own_rates: dict[str, Any] = {"formula": "t ~ 0 + C(experiment)", "prior": "normal(0, 10)", "seed": SEED}


def simulate(dispersion: float, counts: int = COUNTS) -> pd.DataFrame:
    """Every dispersion gets the same luck, so that only the dispersion changes."""
    experiment = np.repeat(np.arange(EXPERIMENTS), counts)
    luck = np.random.default_rng(SEED).uniform(size=len(experiment))
    law = stats.nbinom(1 / dispersion, 1 / (1 + dispersion * RATE)) if dispersion else stats.poisson(RATE)
    return pd.DataFrame({"experiment": experiment, "t": law.ppf(luck)})


def intervals(summary: pd.DataFrame) -> pd.DataFrame:
    rates = np.exp(summary[["q025", "q975"]].head(EXPERIMENTS))
    return rates.assign(holds=(rates["q025"] < RATE) & (rates["q975"] > RATE))


graded, found = {}, {}
for dispersion in DISPERSIONS:
    data = simulate(dispersion)
    graded[dispersion] = bayeslin.check(data=data, family="poisson", methods="laplace", **own_rates)
    wider = bayeslin.fit(data=data, family="negative-binomial", method="nested-laplace", **own_rates)
    found[dispersion] = [intervals(fit.summary()) for fit in (graded[dispersion].fit("laplace"), wider)]

# %% drawing
covered = pd.DataFrame({d: [each["holds"].mean() for each in pair] for d, pair in found.items()}, FAMILIES)


def draw_intervals(dispersion: float) -> Panels:
    at = np.arange(1, EXPERIMENTS + 1)
    for name, rates in zip(NAMES.values(), found[dispersion], strict=True):
        holds, ends = rates["holds"].to_numpy(), rates[["q025", "q975"]].to_numpy().T
        plot = Plot(f"{name}: {holds.mean():.0%} hold the truth", "experiment", "rate", ylim=(0, 2.6 * RATE))
        plot.line([0, EXPERIMENTS + 1], [RATE, RATE], "truth", "true rate", linewidth=1.2)
        for which, look, label in ((holds, "grey", "holds it"), (~holds, "blue", "misses it")):
            # One line with gaps in it makes a smaller picture than many lines.
            broken = np.vstack([ends[:, which], np.full(which.sum(), np.nan)])
            plot.line(np.repeat(at[which], 3), broken.T.ravel(), look, label, linewidth=2)
        yield plot
    yield f"Laplace's verdict on the Poisson model: {verdicts(graded[dispersion])['laplace']}."


caption = """Each bar is one experiment's 95% interval. As the counts grow noisier the Poisson intervals
    scatter but do not widen. The approximation is as accurate as ever."""
slider(draw_intervals, "Dispersion δ", DISPERSIONS, 0.25, "Sure, and wrong", caption)

# %% text
most = max(DISPERSIONS)
expected = 2 * stats.norm.cdf(1.96 / np.sqrt(1 + most * RATE)) - 1
scatter = np.sqrt(expected * (1 - expected) / EXPERIMENTS)
say(f"""
At a dispersion of {most}, the Poisson intervals hold the truth in {covered.loc[simple, most]:.0%} of the
experiments, and the negative binomial's in {covered.loc[flexible, most]:.0%}. For Poisson the formula gives
{expected:.0%}, and with {EXPERIMENTS} experiments luck can move that by {200 * scatter:.0f} points.
""")

# %% text
say(r"""
## Outliers

A wrong model can move the estimate too. Under normal noise, a row pulls on the line in proportion to its
residual $r$, without limit. Under Student's $t$ with $\nu$ degrees of freedom the pull rises, and then fades:

$$\text{normal:}\;\; \frac{r}{\sigma^2} \qquad \text{Student:}\;\; \frac{(\nu + 1)\,r}{\nu\sigma^2 + r^2}$$

We spoil two readings of a straight line. For the normal model we use `exact`, so there is no approximation to
blame. The Student-t model learns $\nu$ from the data.
""")

# %%
rng = np.random.default_rng(SEED)
x = np.linspace(-1, 1, ROWS)
clean, spoilt = SLOPE * x + rng.normal(size=ROWS), np.isin(np.arange(ROWS), [ROWS - 5, ROWS - 2])
readings = {distance: pd.DataFrame({"x": x, "t": clean - distance * spoilt}) for distance in DISTANCES}

lines = {
    distance: {
        "normal": bayeslin.fit("t ~ x", data, family="gaussian", method="exact", seed=SEED),
        "Student-t": bayeslin.fit("t ~ x", data, family="student", method="importance", ess=2500, seed=SEED),
    }
    for distance, data in readings.items()
}

# %% drawing
LOOKS = {"normal": "orange", "Student-t": "blue"}
slopes = {d: {name: fit.summary().loc["x"] for name, fit in fits.items()} for d, fits in lines.items()}


def draw_outliers(distance: int) -> Panels:
    data = readings[distance]
    fitted = Plot("The fitted lines", "x", "t")
    fitted.points(x[~spoilt], data.t[~spoilt], "black", "readings", markersize=4)
    fitted.points(x[spoilt], data.t[spoilt], "purple", "spoilt readings")
    slope = Plot("The posterior of the slope", "slope", None, (SLOPE - 12, SLOPE + 4))
    for name, fit in lines[distance].items():
        w = fit.summary()["mean"]
        fitted.line(x, w["Intercept"] + w["x"] * x, LOOKS[name], name)
        slope.density(fit.draws(5000)["x"], LOOKS[name], name)
    slope.upright(SLOPE, "true slope")
    yield from (fitted, slope)
    each = "; ".join(f"{name} {s['mean']:.1f} ± {s['sd']:.1f}" for name, s in slopes[distance].items())
    yield f"Slope, mean ± sd: {each}."


caption = """The normal line follows the two readings wherever they go. The Student-t line follows them a
    little way, and then lets go. Watch the vertical scale. Neither is centred on the true slope even at a
    distance of 0, since the other readings are noisy too."""
slider(draw_outliers, "Distance of two readings", DISTANCES, 20, "An exact answer, led astray", caption)

# %% text
near, far = min(DISTANCES), max(DISTANCES)
nu = {distance: fits["Student-t"].summary().loc["nu", "mean"] for distance, fits in lines.items()}
alerts = {note["code"]: note["message"] for note in lines[far]["normal"].to_dict()["warnings"]}
say(rf"""
The true slope is {SLOPE}, and by the luck of this sample the unspoilt readings give
{slopes[near]["normal"]["mean"]:.1f} ± {slopes[near]["normal"]["sd"]:.1f}. No model can undo that luck, so we
ask how far each moves from there. Moving the two readings by {far} sds takes the normal model's slope
to {slopes[far]["normal"]["mean"]:.1f}. The Student-t slope goes from {slopes[near]["Student-t"]["mean"]:.1f}
to {slopes[far]["Student-t"]["mean"]:.1f}: what gives way is $\nu$, which falls from {nu[near]:.0f} to
{nu[far]:.1f}. The normal fit comes with a warning: “{alerts["outliers"]}”

## What to take away

- There are two errors: from the approximation to the posterior, and from the model to the world. A verdict
  measures only the first, and the second can be far larger.
- Noise that the model does not allow for makes its intervals too narrow. Outliers move a normal model's
  estimates.
- Compare a model's predictions with the data, read its warnings, and try a more flexible family.
- A better model is often harder to approximate. Keep the model, and use a better method.

## Exercises
""")

# %% exercise
plenty = bayeslin.fit(data=simulate(most, 10 * COUNTS), family="poisson", method="laplace", **own_rates)
still = intervals(plenty.summary())["holds"].mean()
exercise(
    f"Keep the dispersion at {most}, and give each experiment ten times the counts. Does Poisson recover?",
    f"""No. Its intervals hold the truth in {still:.0%} of the experiments, and the formula still gives
    {expected:.0%}. The estimates improve, but the intervals shrink just as fast. More data do not cure a
    wrong model.""",
)

# %% exercise
narrow, broad = ((rates["q975"] - rates["q025"]).mean() for rates in found[min(DISPERSIONS)])
premiums = broad / narrow, slopes[near]["Student-t"]["sd"] / slopes[near]["normal"]["sd"]
first = simulate(0).head(COUNTS)
alone = [bayeslin.fit("t ~ 1", first, family=family, method="importance", seed=SEED) for family in FAMILIES]
tight, loose = (np.ptp(fit.summary().loc["Intercept", ["q025", "q975"]].to_numpy()) for fit in alone)
exercise(
    "What does the flexible model cost when the simple one is right?",
    f"""Little, if there are data enough to take it to its limit, which is the simple one. On
    {EXPERIMENTS * COUNTS} true Poisson counts, the negative binomial's intervals are {premiums[0]:.2f} times
    as wide. On the unspoilt line, the sd of the Student-t slope is {premiums[1]:.2f} times the normal one.
    But one experiment's {COUNTS} counts cannot rule out a dispersion: fitted alone, the first one's interval
    for the log of the rate is {loose / tight:.1f} times as wide.""",
)

# %% exercise
hidden, own = rng.normal(size=(2, 400))
study = pd.DataFrame({"x": hidden + own, "t": 2 * hidden + rng.normal(size=400)})
fooled = bayeslin.check("t ~ x", study, methods="exact", seed=SEED)
effect, codes = fooled.fit("exact").summary().loc["x"], [n["code"] for n in fooled.to_dict()["warnings"]]
exercise(
    """A hidden cause drives both $x$ and $t$, and $x$ itself has no effect. Will a verdict or a warning
    tell us?""",
    f"""No. The slope is {effect["mean"]:.2f} ± {effect["sd"]:.2f}, its verdict is
    *{verdicts(fooled)["exact"]}*, and the warnings are: {", ".join(codes) or "none"}. The model describes
    these data correctly, and would predict well. What is wrong is to read its slope as the effect of changing
    $x$, and no test of these two columns can show that.""",
)
