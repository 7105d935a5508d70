"""Choosing a model."""

# %%
import numpy as np
import pandas as pd

import bayeslin
from bayeslin.lessons.kit import Panels, Plot, exercise, figure, say, slider, table

SEED = 1
INPUTS = ["glu", "npreg", "bmi", "ped", "age", "bp", "skin"]  # each model adds the next one
PRIOR_SDS = [0.1, 0.3, 1, 10, 1000, 100_000]  # of each weight, with the inputs standardised
USUAL = 1  # the one of them for the first table
TUMOUR_SD = 2.5  # the prior sd in the part on approximations

# %% text
say(r"""
## The question

> A model with one more input always fits the data at least as well. So how do we decide that an input is
> worth having? And can the answer turn on the prior, or on the approximation that we happened to use?

## Four scores

The **evidence** is the probability that a model gave to the data before it saw them. **Laplace's estimate**
of it is the height of the posterior's peak times its volume. With $M$ weights, and $\mathbf{A}$ as the
curvature at the mode,

$$\ln\, p(\mathbf{t}) \approx \ln\, p(\mathbf{t} \mid \mathbf{w}_\mathrm{MAP}) + \ln\, V \qquad
V = p(\mathbf{w}_\mathrm{MAP})\,\sqrt{|2\pi\mathbf{A}^{-1}|}$$

The first term rewards fit. The second is a penalty, for $V$ is roughly the share of the prior that the data
leave standing. $\mathbf{A}$ grows in step with the number of rows $N$. Keep only what grows with $N$, and the
prior drops out, which leaves the **Bayesian information criterion**. We write it on the evidence's scale;
most software prints $-2$ times this.

$$\text{BIC} = \ln\, p(\mathbf{t} \mid \mathbf{w}_\mathrm{ML}) - \frac{M}{2}\ln N$$

**Leave-one-out cross-validation** (LOO) asks another question: how well is each row predicted from all the
others? The log evidence is a sum of predictions too, but each is made from the earlier rows only, and the
first from the prior alone.

$$\text{LOO} = \sum_n \ln\, p(t_n \mid \mathbf{t}_{-n}) \qquad
\ln\, p(\mathbf{t}) = \sum_n \ln\, p(t_n \mid t_1, \ldots, t_{n-1})$$

We predict diabetes in Pima women (Smith and others, 1988), and add one measurement at a time: glucose,
pregnancies, body mass, family history, age, blood pressure and skin fold. `choose` finds each model's
evidence by importance sampling, and its LOO by reweighting the same draws.
""")

# %%
pima = bayeslin.dataset("pima")
sizes = pd.RangeIndex(1, len(INPUTS) + 1, name="inputs")
formulas = ["type ~ " + " + ".join(INPUTS[:size]) for size in sizes]

fit_alone = [bayeslin.fit(each, pima, method="ml").to_dict()["log_likelihood"] for each in formulas]
bic = np.array(fit_alone) - (sizes + 1) / 2 * np.log(len(pima))

choices = {
    sd: bayeslin.choose(
        formulas, pima, prior=f"normal(0, {sd})", standardize=True, methods="laplace", seed=SEED
    )
    for sd in PRIOR_SDS
}

# %% drawing
ranked = {sd: choice.summary().set_index(sizes) for sd, choice in choices.items()}
scores = {
    sd: pd.DataFrame(
        {
            "evidence": ranked[sd]["log_evidence"],
            "Laplace": [model["methods"]["laplace"]["log_evidence"] for model in choice.to_dict()["models"]],
            "BIC": bic,
            "LOO": ranked[sd]["elpd"],
        }
    )
    for sd, choice in choices.items()
}
picks = pd.DataFrame({sd: found.idxmax() for sd, found in scores.items()})
added = pd.Index([f"{size}: {'+ ' * (size > 1)}{INPUTS[size - 1]}" for size in sizes], name="inputs")
caption = f"""All are logarithms, and higher is better. The prior sd is {USUAL}. The column “fit” is the log
    likelihood at its maximum, with no penalty."""
table(scores[USUAL].assign(fit=fit_alone).set_index(added), caption, ".1f")

# %% text
usual, pick = scores[USUAL], picks[USUAL]
slip = (usual["Laplace"] - usual["evidence"]).abs().max()
runner_up = ranked[USUAL].loc[usual["LOO"].drop(pick["LOO"]).idxmax()]
say(f"""
The fit alone never stops rising. The evidence is highest with {pick["evidence"]} inputs, its Laplace estimate
with {pick["Laplace"]}, BIC with {pick["BIC"]} and LOO with {pick["LOO"]}. With {len(pima)} rows the
posteriors are nearly Gaussian, and Laplace is never more than {slip:.2f} from the evidence.

Do not make much of a narrow win. If all the models were equally likely beforehand, the evidence gives its
favourite a probability of {ranked[USUAL]["probability"].max():.0%}. LOO's favourite leads the next by
{-runner_up["elpd_difference"]:.1f}, with a standard error of {runner_up["difference_se"]:.1f}.

## The width of the prior

Once a prior is much wider than the posterior, widening it further hardly moves the estimates. But it goes on
thinning the prior's density at the peak, and the evidence pays for that once for each weight.
""")

# %% drawing
LOOKS = {"evidence": "black", "Laplace": "laplace", "BIC": "purple", "LOO": "green"}
lowest = min((found - found.max()).min(axis=None) for found in scores.values())


def draw_width(sd: float) -> Panels:
    behind = scores[sd] - scores[sd].max()
    curves = Plot("Each score, from its best", "inputs", "log score", ylim=(lowest - 2, 2))
    for name, look in LOOKS.items():
        curves.line(sizes, behind[name], look, name, marked=True)
    chances = Plot("By the evidence", "inputs", "probability of the model", ylim=(0, 1))
    for size, probability in ranked[sd]["probability"].items():
        chances.band(size + np.array([-0.35, 0.35]), 0, probability, "black", tint=0.6)
    for plot in (curves, chances):
        plot.axes.set_xticks(sizes)
        yield plot
    yield "Inputs chosen: " + "; ".join(f"{name} {size}" for name, size in picks[sd].items()) + "."


caption = """Laplace's curve lies on the evidence's. BIC ignores the prior, and never moves. LOO moves only
    while the prior is tight enough to hold the weights back."""
slider(draw_width, "Prior sd", PRIOR_SDS, 1000, "The same data, another winner", caption)

# %% text
tight, loose = min(PRIOR_SDS), max(PRIOR_SDS)
drift = (scores[loose] - usual).abs().max()
say(f"""
Under a prior sd of {tight} the evidence picks {picks[tight]["evidence"]} inputs, and under {loose:,} it
picks {picks[loose]["evidence"]}. Between sds of {USUAL} and {loose:,} the log evidence changes by up to
{drift["evidence"]:.1f}, and LOO by at most {drift["LOO"]:.1f}. A wide enough prior makes the smallest model
win, whatever the data say. This is *Lindley's paradox*. The evidence is doing its job: a prior is part of a
model, and one that expects huge effects is a bad model of these data.
""")

# %% text
tumours = bayeslin.dataset("breast-cancer")
say(f"""
## When the approximation changes the choice

An error in the log evidence is harmless if every model shares it. It changes the choice when it *differs*
between two models by more than the gap between them. So we need a harder problem: {len(tumours)} breast
tumours, whose measurements all but separate the benign from the malignant (Wolberg, Street and Mangasarian,
1995). Each feature of the cell nuclei is given as a worst value, a standard error and a mean. We start with
three of the worst values, then take all of them, then add the errors, and then the means.
""")

# %%
tumours = bayeslin.dataset("breast-cancer")
worst, errors, means = (list(tumours.filter(like=word)) for word in ("worst", "error", "mean"))
sets = [["worst_area", "worst_smoothness", "worst_texture"], worst, worst + errors, worst + errors + means]

evidences = {}
for inputs in sets:
    formula, prior = "diagnosis ~ " + " + ".join(inputs), f"normal(0, {TUMOUR_SD})"
    result = bayeslin.check(
        formula, tumours, prior=prior, standardize=True, methods="laplace,vb,ep", ess=4000, seed=SEED
    )
    truth = result.to_dict()["reference"]["log_evidence"]
    evidences[len(inputs)] = {"truth": truth, **result.summary()["log_evidence"]}

# %% drawing
evidence = pd.DataFrame(evidences).T
shortfall = evidence.drop(columns="truth").rsub(evidence["truth"], axis=0)
winners = evidence.idxmax()


def draw_methods() -> Panels:
    level = Plot("The evidence", "inputs", "log evidence")
    level.line(evidence.index, evidence["truth"], "black", "truth", marked=True)
    short = Plot("How far each falls short", "inputs", "truth less the estimate")
    for method in shortfall:
        level.line(evidence.index, evidence[method], method, marked=True)
        short.line(evidence.index, shortfall[method], method, marked=True)
    level.rings(winners, evidence.max())
    for plot in (level, short):
        plot.axes.set_xticks(evidence.index)
        yield plot


caption = """Rings mark each method's choice. Variational Bayes (VB) gives a lower bound, which grows looser
    as inputs are added. Laplace and expectation propagation (EP) stay close to the truth."""
figure(draw_methods, "A bound that prefers small models", caption)

# %% text
right, bound = winners["truth"], winners["vb"]
lead = evidence.loc[right, "truth"] - evidence.loc[bound, "truth"]
say(f"""
The true evidence picks {right} inputs, Laplace {winners["laplace"]}, EP {winners["ep"]} and VB {bound}.
In truth the data are {np.exp(lead):,.0f} times as probable with {right} inputs as with {bound}. But VB's
bound is {shortfall.loc[right, "vb"]:.1f} too low for the one, and only {shortfall.loc[bound, "vb"]:.1f} for
the other.
From {evidence.index[0]} inputs to {evidence.index[-1]}, Laplace's shortfall grows too, from
{shortfall["laplace"].iloc[0]:.2f} to {shortfall["laplace"].iloc[-1]:.2f}, which would be enough to turn a
close race.

## What to take away

- The evidence asks which model, prior included, best expected the data. LOO asks which will predict best.
  They need not agree.
- The evidence depends on the prior's width, however many rows there are. Use it with priors that you
  believe, and try others. BIC only hides that choice.
- An approximate evidence is safe when its errors differ by much less than the gaps between the models. A
  lower bound can be far looser for one model than for another.
- `choose` ranks by each method and under narrower and wider priors, and warns if the winner changes.

## Exercises
""")

# %% exercise
wider = sorted(PRIOR_SDS)[-2]
fall = (scores[wider] - scores[loose])["evidence"]
each = np.log(loose / wider)
exercise(
    f"Predict how far each model's log evidence falls when the prior sd goes from {wider:,} to {loose:,}.",
    rf"""The prior's density at the peak is divided by {loose / wider:,g} for each weight, the intercept too,
    and nothing else changes. So it falls by {each:.2f} for each: by {each * (sizes[0] + 1):.1f} for the
    smallest model, and {each * (sizes[-1] + 1):.1f} for the largest. The computed falls are
    {fall.iloc[0]:.1f} and {fall.iloc[-1]:.1f}. Under a flat prior there is no evidence at all.""",
)


# %% exercise
def laplace_evidence(formula: str, data: pd.DataFrame, sd: float) -> float:
    fit = bayeslin.fit(formula, data, method="laplace", prior=f"normal(0, {sd})", standardize=True)
    return fit.to_dict()["log_evidence"]


gaps = pd.Series({sd: laplace_evidence(formulas[-1], pima, sd) - bic[-1] for sd in np.arange(1, 6.5, 0.5)})
implied = gaps.abs().idxmin()
exercise(
    "BIC seems to need no prior. Under what prior sd does the largest Pima model's evidence agree with it?",
    f"""About {implied:g}, where they differ by {abs(gaps[implied]):.1f}. BIC acts like a prior that holds as
    much information as one row of the data. That is often reasonable, but it is a prior all the same.""",
)

# %% exercise
rng, tries, chosen = np.random.default_rng(SEED), 100, formulas[pick["evidence"] - 1]
with_noise = [
    laplace_evidence(chosen + " + noise", pima.assign(noise=rng.normal(size=len(pima))), USUAL)
    for _ in range(tries)
]
factors = np.exp(np.array(with_noise) - usual.loc[pick["evidence"], "Laplace"])
exercise(
    f"Offer the best Pima model {tries} columns of pure noise, one at a time. Does the evidence refuse them?",
    f"""Most of them. A typical one multiplies the evidence by {np.median(factors):.2f}. But it rises for
    {(factors > 1).sum()} of the {tries}, and the luckiest multiplies it by {factors.max():.1f}. The penalty
    pays for one weight, and not for the search. If you try many inputs and expect few to matter, give each
    such model a small prior probability.""",
)
