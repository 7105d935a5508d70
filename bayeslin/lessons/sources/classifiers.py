"""Three ways to classify."""

# %%
import numpy as np
import pandas as pd
from scipy.stats import norm

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider

SEED = 1
ROWS, OUTLIERS = 100, 10
GAP = 3.0  # between the two classes' centres, in sds
DISTANCES = [0, 3, 6, 9, 12, 15]  # how far the outliers are moved
SIZES, INPUTS, REPEATS = [20, 30, 50, 100, 200], 5, 60  # for the part on little data

# %% text
say(r"""
## The question

> Three classic methods all draw a straight boundary between two classes. If the shape is the same, why does
> it matter which one we use?

## Three routes to a line

Each method scores an input by $a = \mathbf{w}^\mathrm{T}\mathbf{x} + w_0$, and chooses class 1 where $a > 0$.
They differ in how they find the weights. In the formulas, $t_n$ is $+1$ for class 1 and $-1$ for class 0.

**Least squares** treats the labels as numbers, and fits a regression.

$$\text{minimise}\;\; \sum_n (a_n - t_n)^2$$

The **generative** classifier, or linear discriminant analysis (LDA), models the inputs: each class is a
Gaussian, and both share one covariance. By Bayes' theorem the log odds of class 1 are then linear.

$$p(\mathbf{x} \mid \mathcal{C}_k) = \mathcal{N}(\mathbf{x} \mid \boldsymbol{\mu}_k, \mathbf{\Sigma}) \qquad
\mathbf{w} = \mathbf{\Sigma}^{-1}(\boldsymbol{\mu}_1 - \boldsymbol{\mu}_0)$$

**Logistic regression** is *discriminative*: it assumes linear log odds, and nothing about the inputs. There
is no closed form, so Newton's method (IRLS) is used.

$$p(\mathcal{C}_1 \mid \mathbf{x}) = \sigma(a) = \frac{1}{1 + e^{-a}} \qquad
\text{minimise}\;\; \sum_n \ln(1 + e^{-t_n a_n})$$

We simulate two Gaussian classes. So we know the best possible boundary, and the true error rate of any other.
""")

# %%
rng = np.random.default_rng(SEED)
METHODS = {"least squares": "discriminant", "generative": "lda", "logistic": "laplace"}  # laplace: the mode


def simulate(rows: int, inputs: int = 2) -> pd.DataFrame:
    t = np.arange(rows) % 2
    x = rng.normal(size=(rows, inputs))
    x[:, 0] += GAP * (t - 0.5)  # only the first input tells the classes apart
    return pd.DataFrame(x).add_prefix("x").assign(t=t)


def weights(data: pd.DataFrame, name: str) -> np.ndarray:
    # A very wide prior keeps the logistic weights finite: see the first exercise.
    prior = "normal(0, 100)" if name == "logistic" else None
    return bayeslin.fit("t ~ .", data, method=METHODS[name], prior=prior).summary().to_numpy()[:, 0]


def error_rate(w: np.ndarray) -> float:
    """Within each class the score is Gaussian, so no test set is needed."""
    return norm.cdf((np.array([w[0], -w[0]]) - w[1] * GAP / 2) / np.linalg.norm(w[1:])).mean()


# %% text
say("""
## Points that are too right

Add a few more points to class 1, and move them away, deep into their own side of the boundary. They are the
easiest points of all to classify. They should change nothing.
""")

# %%
clean, extra = simulate(ROWS), simulate(2 * OUTLIERS).query("t == 1")
moved = {
    distance: pd.concat([clean, extra.assign(x0=extra.x0 + distance, x1=extra.x1 - 0.6 * distance)])
    for distance in DISTANCES
}
lines = {distance: {name: weights(data, name) for name in METHODS} for distance, data in moved.items()}

# %% drawing
LOOKS = {"least squares": "grey", "generative": "green", "logistic": "black"}
far, heights, scores = max(DISTANCES), np.array([-50, 50]), np.linspace(-2.5, 5, 151)


def scatter(plot: Plot, data: pd.DataFrame) -> None:
    for label, look in enumerate(("blue", "orange")):
        rows = data[data.t == label]
        plot.points(rows.x0, rows.x1, look, f"class {label}", markersize=4.5, alpha=0.8, zorder=1)


def boundary(plot: Plot, w: np.ndarray, name: str, linewidth: float) -> None:
    plot.line(-(w[0] + w[2] * heights) / w[1], heights, LOOKS[name], name, linewidth=linewidth)


def draw_outliers(distance: int) -> Panels:
    whole = Plot("All the data", "x0", "x1", (-GAP - 3, far + GAP + 2), (-0.6 * far - 4, 5))
    close = Plot("Close up", "x0", "x1", (-GAP - 1.5, GAP + 1.5), (-3.4, 3.4))
    for plot in (whole, close):
        scatter(plot, moved[distance])
        plot.upright(0, "best possible")
        for name, w in lines[distance].items():
            boundary(plot, w, name, linewidth=5 if name == "least squares" else 2)
        yield plot
    rates = ", ".join(f"{name} {error_rate(w):.1%}" for name, w in lines[distance].items())
    yield f"Error rate on new points from the two main clusters: {rates}."


def draw_losses() -> Panels:
    plot = Plot("", "t × score (negative is a mistake)", "cost of one point", ylim=(0, 6))
    plot.line(scores, (scores - 1) ** 2, "grey", "least squares", linewidth=3.5)
    plot.line(scores, np.logaddexp(0, -scores), "black", "logistic")
    plot.upright(0, "a point on the boundary")
    yield plot


caption = "The logistic boundary stays where it was. The other two turn together, and all but coincide."
slider(draw_outliers, "Distance of the outliers", DISTANCES, 12, "Outliers on the correct side", caption)
caption = (
    "The logistic cost fades to nothing for a point that is safely right. The squared error rises again."
)
figure(draw_losses, "Why: what each method pays for a point", caption)

# %% text
before, after = ({name: error_rate(w) for name, w in lines[d].items()} for d in (min(DISTANCES), far))
say(f"""
With the outliers at their farthest, the error rate of least squares has gone from
{before["least squares"]:.1%} to {after["least squares"]:.1%}, and that of the generative classifier from
{before["generative"]:.1%} to {after["generative"]:.1%}. Logistic regression goes from
{before["logistic"]:.1%} to {after["logistic"]:.1%}. Least squares turns the line to bring the outliers'
scores back towards 1. The generative model must account for them as part of one Gaussian, so they drag its
mean and stretch its covariance.

## Little data

So why ever model the inputs? Because a true assumption is worth data. Now there are no outliers, the classes
really are Gaussian, and there are {INPUTS} inputs. We train on {REPEATS} data sets of each size.
""")

# %%
RIVALS = ("generative", "logistic")
learnt = {}
for rows in SIZES:
    samples = [simulate(rows, INPUTS) for _ in range(REPEATS)]
    learnt[rows] = {name: [weights(data, name) for data in samples] for name in RIVALS}

trials = pd.concat({rows: pd.DataFrame(learnt[rows]).map(error_rate) for rows in SIZES}, names=["rows"])
average = trials.groupby("rows").mean()

# %% drawing
floor, unsure = norm.cdf(-GAP / 2), trials.groupby("rows").sem()


def draw_boundaries(rows: int) -> Panels:
    turn = np.linspace(0, np.pi, 31)
    for name in RIVALS:
        title = f"{name.capitalize()}: {average.loc[rows, name]:.1%} errors on average"
        plot = Plot(title, "x0", "x1", (-GAP - 1.2, GAP + 1.2), (-3.4, 3.4))
        for label, look in enumerate(("blue", "orange")):
            half = 2 * np.sin(turn)
            plot.band(GAP * (label - 0.5) + 2 * np.cos(turn), -half, half, look, f"class {label}")
        for w in learnt[rows][name][:30]:
            plot.line(-(w[0] + w[2] * heights) / w[1], heights, "black", linewidth=0.7, alpha=0.55)
        yield plot


def draw_learning() -> Panels:
    plot = Plot("", "training rows", "true error rate (%)", log="x")
    for name in average:
        low, high = (100 * (average[name] + side * unsure[name]) for side in (-1, 1))
        plot.band(SIZES, low, high, LOOKS[name], tint=0.13)
        plot.line(SIZES, 100 * average[name], LOOKS[name], name, marked=True)
    plot.line(SIZES, np.full(len(SIZES), 100 * floor), "guide", "best possible")
    yield plot


caption = """Each line was learnt from one data set, and is drawn with the other inputs at zero. The discs
    reach two sds from each class's centre. The tighter the bundle, the less a method depends on its luck."""
slider(draw_boundaries, "Training rows", SIZES, 50, "The same data sets, two bundles of boundaries", caption)
caption = """Averages, with bands of one standard error. Least squares is not drawn: with classes of equal
    size its boundary is exactly the generative one."""
figure(draw_learning, "Learning curves when the Gaussian model is true", caption)

# %% text
some, excess = SIZES[len(SIZES) // 2], average - floor
say(f"""
No classifier can beat {floor:.1%}. With {some} rows the generative one is
{100 * excess.loc[some, "generative"]:.1f} percentage points above that, and logistic regression
{100 * excess.loc[some, "logistic"]:.1f}. Logistic regression learns mostly from the few points near the
boundary, while the generative model learns from every point. That is the same trait that made it fragile.

A generative model can also do what the others cannot: invent new inputs. That
gives a simple test of its assumption. Do the invented data look like the real ones?
""")

# %%
model = bayeslin.fit("t ~ .", moved[max(DISTANCES)], method="lda")
invented = model.generate(ROWS + OUTLIERS, seed=SEED)
invented["t"] = invented["class"].astype(int)


# %% drawing
def draw_invented() -> Panels:
    for title, data in (
        ("The data, with outliers", moved[far]),
        ("Invented by the model fitted to them", invented),
    ):
        plot = Plot(title, "x0", "x1", (-far, far + GAP + 2), (-0.6 * far - 4, 0.6 * far))
        scatter(plot, data)
        yield plot


figure(
    draw_invented,
    "What the generative model believes",
    "They look nothing alike, so its boundary should not be trusted.",
)

# %% text
say("""
## What to take away

- The three boundaries have one form, but come from different assumptions.
- Least squares punishes points for being too right, and its scores are not probabilities.
- A generative model learns faster when its picture of the inputs is true, and is misled when it is not.
- Logistic regression assumes least, and shrugs off outliers on the correct side. It pays with a need for
  more data, or for a prior.

## Exercises
""")

# %% exercise
refused = 0
for _ in range(REPEATS):
    try:
        bayeslin.fit("t ~ .", simulate(min(SIZES), INPUTS), method="irls")
    except bayeslin.InputError:
        refused += 1
exercise(
    f"Fit logistic regression with no prior (`irls`) to {min(SIZES)} rows. What goes wrong?",
    f"""In {refused} of {REPEATS} data sets there is no answer. A plane separates the classes perfectly, and
    doubling the weights then lowers every point's cost, so the weights run off to infinity. This is called
    *separation*. A proper prior cures it, and lesson 7 shows what kind of posterior it leaves.""",
)

# %% exercise
ratios = lines[far]["generative"][1:] / lines[far]["least squares"][1:]
exercise(
    "In the first figure, two of the boundaries always point the same way. Is that luck?",
    rf"""No. With two classes, least squares also gives weights in the direction
    $\mathbf{{\Sigma}}^{{-1}}(\boldsymbol{{\mu}}_1 - \boldsymbol{{\mu}}_0)$, which is Fisher's discriminant.
    With the farthest outliers, the generative weights are {ratios[0]:.4f} and {ratios[1]:.4f} times the
    least-squares ones. Only the thresholds differ, and only when the classes differ in size.""",
)

# %% exercise
mislabelled = pd.concat([clean, moved[far].tail(OUTLIERS).assign(t=0)])
damaged = error_rate(weights(mislabelled, "logistic"))
exercise(
    "Give the farthest outliers the *wrong* label. Is logistic regression still safe?",
    f"""No: its error rate goes from {after["logistic"]:.1%} to {damaged:.1%}. On the wrong side its cost
    grows in proportion to the distance, without limit, so a few distant mistakes can outweigh all the other
    points. It is robust to easy points, not to wrong labels.""",
)
