"""When Laplace fails."""

# %%
import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, table, verdicts

SEED = 1
ROWS = [20, 60, 200, 600, 2000]
COLUMNS = [1, 3, 8, 20]
SIGNAL = 2.0  # the sd of the true log odds
REPEATS = 3  # data sets for each square of the map
PRIOR_SDS = [0.25, 0.5, 1, 2.5, 5, 10, 20]  # for the part on separation
WIDE = 5  # the one of them at which every method is tried

# %% text
say(r"""
## The question

> With enough data, a logistic posterior is nearly Gaussian and the Laplace approximation is nearly right. How
> much is enough? When does it fail, and what does a better answer cost?

## Measuring an error

Laplace keeps the second derivative of the log posterior and drops the third, which is the skew. For $N$ rows
of logistic regression, with fitted probabilities $y_n$, along a direction in which row $n$ has the input
$x_n$,

$$\text{kept:}\;\; \sum_n y_n(1 - y_n)\,x_n^2 \qquad
\text{dropped:}\;\; \sum_n y_n(1 - y_n)(1 - 2y_n)\,x_n^3$$

Both grow as $N$, while the posterior's width shrinks as $1/\sqrt{N}$. Across that width, the dropped term is
of size $1/\sqrt{N}$. But a row counts only as much as $y_n(1 - y_n)$, so one that is predicted with
certainty does not count at all. We measure the damage in the posterior's own sds, and take the worst
parameter:

$$\text{mean error} = \max_j \frac{|\,\text{approximate mean}_j - \text{true mean}_j\,|}{\text{true sd}_j}$$

Up to 0.1 is *good*, above 0.3 is *poor*, and between them is *fair*. For the relative error of an sd, the
limits are 0.1 and 0.25. For the shift of an end of a 95% interval, they are 0.25 and 0.75 sds. The worst of
the three errors sets the verdict.

`check` finds the truth by importance sampling, and says *unknown* if it cannot trust its own answer. The
truth has a little sampling noise, and a verdict that this could change is *borderline*.

## Few rows, many columns

We simulate data sets of many shapes. The signal is equally strong in each, and is shared out among the
columns.
""")

# %%
rng = np.random.default_rng(SEED)


def simulate(rows: int, columns: int) -> pd.DataFrame:
    x = rng.normal(size=(rows, columns))
    log_odds = SIGNAL * x.sum(axis=1) / np.sqrt(columns)
    return pd.DataFrame(x).add_prefix("x").assign(t=rng.logistic(size=rows) < log_odds)


def grade(data: pd.DataFrame) -> pd.DataFrame:
    result = bayeslin.check("t ~ .", data, methods="laplace,vb,ep", ess=4000, seed=SEED)
    return result.summary().assign(in_words=verdicts(result))


grades = pd.concat(
    grade(simulate(rows, columns)).reset_index().assign(rows=rows, columns=columns)
    for rows in ROWS
    for columns in COLUMNS
    for _ in range(REPEATS)
)

# %% drawing
ORDER = ["good", "fair", "poor", "unknown"]
best_first = grades.assign(rank=grades["verdict"].map(ORDER.index)).sort_values(["rank", "mean_error"])
squares = best_first.groupby(["method", "columns", "rows"])
middle = squares[["verdict", "in_words"]].agg(lambda found: found.iloc[len(found) // 2])
errors = squares["mean_error"].median()["laplace"].unstack()


def draw_map() -> Panels:
    for method, title in (("laplace", "Laplace"), ("vb", "VB"), ("ep", "EP")):
        plot = Plot(title, "rows", "columns", size="small")
        plot.verdicts(middle["in_words"][method].unstack())
        yield plot


def draw_errors() -> Panels:
    plot = Plot("", "rows", "Laplace's mean error (sds)", log="xy")
    for at, (columns, error) in enumerate(errors.iterrows()):
        look = ("blue", "green", "purple", "orange")[at % 4]
        plot.line(ROWS, error, look, f"{columns} column" + "s" * (columns != 1), marked=True)
    for limit in (0.1, 0.3):
        plot.line(ROWS, np.full(len(ROWS), limit), "guide", "limits of good and poor", linewidth=1.1)
    yield plot


caption = f"""Each square is the middle verdict of {REPEATS} simulated data sets, under bayeslin's default
    prior. A star marks one that is borderline."""
figure(draw_map, "The regime map", caption)
caption = """Both axes are logarithmic. Once rows are plentiful, ten times as many cut the error to about a
    third, while more columns raise it."""
figure(draw_errors, "How fast Laplace improves", caption)

# %% text
narrow, broad, some = min(COLUMNS), max(COLUMNS), ROWS[len(ROWS) // 2]
good = (middle["verdict"] == "good").groupby("method").sum()
ends = squares["interval_error"].median()["ep"].xs(min(ROWS), level="rows")
say(f"""
At {some} rows, Laplace's mean is off by {errors.loc[narrow, some]:.2f} sds in the narrowest model, and by
{errors.loc[broad, some]:.2f} with {broad} columns. Of the {errors.size} squares, Laplace is good in
{good["laplace"]}, VB in {good["vb"]} and EP in {good["ep"]}. VB has a fault of its own, which rows do not
cure: its bound is more sharply curved than the likelihood wherever a prediction is confident, so its sds are
too small. They are worst along the direction of the signal. With many columns each weight has only a small
part in that direction, and so VB can reach *fair*.

More columns need not hurt EP. At {min(ROWS)} rows, the worst end of its intervals is off by
{ends.drop(broad).max():.2f} sds in one of the narrower models, but by {ends[broad]:.2f} with {broad} columns.
EP aims at the mean and the sd, and leaves out each weight's skew. With many columns a weight mixes many
directions, whose skews average out. For a map of your own design, run `bayeslin study regimes`.
""")

# %% text
states = bayeslin.dataset("executions")
south = states[states.southern == "yes"]
say(f"""
## Separation

Which of {len(states)} US states carried out executions from 1946 to 1950 (McManus, 1985)? All {len(south)}
southern states did. So the likelihood never stops rising as the weight of “southern” grows.
The data build a wall on one side, and on the other only the prior holds the posterior in.
""")

# %%
states = bayeslin.dataset("executions")
formula = "executed ~ time + income + lfp + southern"
methods = "laplace,ep,skew-ep"
walls = {
    sd: bayeslin.check(
        formula, states, prior=f"normal(0, {sd})", standardize=True, methods=methods, seed=SEED
    )
    for sd in PRIOR_SDS
}

# %% drawing
SOUTH = "southern[T.yes]"
drift = pd.DataFrame({sd: result.summary()["interval_error"] for sd, result in walls.items()})


def draw_wall(sd: float) -> Panels:
    found = {
        method: bayeslin.fit(
            formula, states, method=method, prior=f"normal(0, {sd})", standardize=True, seed=SEED
        ).draws(40_000)[SOUTH]
        for method in ("importance", *methods.split(","))
    }
    span = found["laplace"].quantile(0.001), found["importance"].quantile(0.998)
    shape = Plot("The weight of “southern”", "weight", None, span)
    shape.density(found.pop("importance"), "importance", "true posterior", filled=True)
    trend = Plot("The worst end of a 95% interval", "prior sd", "error (sds)", log="x")
    for method, draws in found.items():
        shape.density(draws, method)
        trend.line(PRIOR_SDS, drift.loc[method], method, marker=".")
    trend.upright(sd, "this prior")
    yield from (shape, trend)
    yield "Verdicts: " + "; ".join(f"{m} {v}" for m, v in verdicts(walls[sd]).items()) + "."


caption = """The wider the prior, the farther the posterior spreads from the wall, while its mode stays close
    by. Watch the horizontal scale. Laplace sits at the joint mode of all the weights, which need not be the
    peak of one weight's curve. EP finds the mean but not the shape, and under a wide prior it is too narrow;
    skew-ep leans EP's Gaussian to one side."""
slider(draw_wall, "Prior sd", PRIOR_SDS, 10, "A wall on one side, the prior on the other", caption)

# %% text
tight, loose = min(PRIOR_SDS), max(PRIOR_SDS)
say(f"""
Under a prior sd of {tight}, the ends of Laplace's intervals are off by at most
{drift.loc["laplace", tight]:.2f} sds. Under {loose}, one is off by {drift.loc["laplace", loose]:.2f}. A
vague prior is not the cautious choice here: it sets the size of the answer, and makes that answer hard to
compute.

## What a better answer costs

Now we run every method on these data, with a prior sd of {WIDE}, and let NUTS judge. `mean-field` and
`gaussian-vb` are the diagonal and the full Gaussian nearest to the posterior in KL divergence. The `skew`
methods move probability from one side of a Gaussian to the other. `importance` draws from a wide
approximation, and weights each draw by how wrong that was.
""")

# %%
result = bayeslin.compare(formula, states, prior=f"normal(0, {WIDE})", standardize=True, seed=SEED)
scores, reference = result.summary(), result.to_dict()["reference"]

# %% drawing
scores["milliseconds"] = 1000 * scores["seconds"]
times = [*scores["milliseconds"], 1000 * reference["sampling_seconds"]]


def draw_costs() -> Panels:
    for error, label, limit in (
        ("mean_error", "The mean", 0.1),
        ("interval_error", "The 95% interval", 0.25),
    ):
        plot = Plot(label, "time (ms)", "error (sds)", ylim=(0, 1.08 * scores[error].max()), log="x")
        plot.band([min(times) / 2, 2 * max(times)], 0, limit, "green", "good", tint=0.15)
        for method, row in scores.iterrows():
            plot.points(row["milliseconds"], row[error], str(method), markersize=8, clip_on=False)
        plot.points(1000 * reference["sampling_seconds"], 0, "nuts", markersize=8, clip_on=False)
        yield plot


caption = """Lower and farther left is better. NUTS is the judge, so its error is drawn as zero; its time
    leaves out compiling. Times are from the machine that made this page, and vary from run to run."""
figure(draw_costs, "Error against time", caption)
shown = scores[["verdict", "mean_error", "sd_error", "interval_error"]].assign(verdict=verdicts(result))
table(
    shown.assign(time=scores["milliseconds"].map("{:,.1f} ms".format)),
    """A verdict is set by the worst of the three errors. The judge here is NUTS, and on the slider it was
    importance sampling, so a borderline verdict can fall on the other side of its limit.""",
    ".2f",
)

# %% text
passing = verdicts(result)[scores["verdict"] == "good"]
passed = ", ".join(f"`{method}`" + words.removeprefix("good") for method, words in passing.items()) or "none"
say(f"""
Laplace took {scores.loc["laplace", "milliseconds"]:.1f} ms, and NUTS
{1000 * reference["sampling_seconds"]:,.0f} ms. EP cuts the error of the mean from
{scores.loc["laplace", "mean_error"]:.2f} sds to {scores.loc["ep", "mean_error"]:.2f}. But its sds are up to
{scores.loc["ep", "sd_error"]:.0%} short, and a Gaussian has no long tail, so an end of an interval is still
{scores.loc["ep", "interval_error"]:.2f} sds out. Graded good here: {passed}.

On so small a problem NUTS is quick once it is compiled, and there is little reason to approximate. But it
passes over all the rows many thousands of times, where Laplace needs about ten passes. With many rows, or
many models to fit, that is the difference between seconds and minutes.

## What to take away

- Laplace needs many *informative* rows for each column. Few rows, many columns, rare events and separation
  are all ways of having too few.
- Under separation the prior is the only limit on a weight. Choose it with care.
- EP is good over far more of the map. When the posterior is strongly skewed, no Gaussian will do, and it
  takes importance sampling or NUTS.
- Checking costs little beside being wrong. Run `check` before you rely on an approximation.

## Exercises
""")

# %% exercise
pool = simulate(3 * max(ROWS), 3)
common = pool.head(max(ROWS))
rare = pd.concat([pool[pool.t].head(10), pool[~pool.t].head(max(ROWS) - 10)])
usual_error, rare_error = (grade(data).loc["laplace", "mean_error"] for data in (common, rare))
exercise(
    f"Keep {max(ROWS):,} rows and 3 columns, but make the event rare. Is Laplace as good as before?",
    f"""No. With {common.t.sum():,} events its mean error is {usual_error:.2f} sds, and with {rare.t.sum()}
    it is {rare_error:.2f}. Almost every row now has $y_n$ near zero, and adds almost no curvature. Count the
    rarer class, not the rows.""",
)

# %% exercise
try:
    bayeslin.check(formula, states, prior="flat", seed=SEED)
except bayeslin.InputError as error:
    refusal = str(error)
exercise(
    "If a wide prior causes the trouble, why not use a flat one and let the data speak?",
    f"""Then there is no posterior at all. The likelihood levels off as the weight grows, so its integral is
    infinite. A sampler would drift away and still print numbers. bayeslin refuses: “{refusal}”""",
)

# %% exercise
last = errors.loc[broad, max(ROWS)]
larger = grade(simulate(4 * max(ROWS), broad)).loc["laplace", "mean_error"]
exercise(
    f"""With {broad} columns and {max(ROWS):,} rows, Laplace's mean error is {last:.2f}. Predict it for four
    times the rows.""",
    rf"""By the $1/\sqrt{{N}}$ law it should halve, to {last / 2:.2f}. One simulation gives {larger:.2f}, of
    which a little is the noise of the check itself. More data are a slow cure, and a better method is a
    quick one.""",
)
