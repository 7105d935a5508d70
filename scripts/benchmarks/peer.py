"""The plain PyMC script that `compare` is timed against: `peer.py pima.csv FOLDER`."""

import sys
from pathlib import Path

import arviz_plots
import arviz_stats
import nutpie
import pandas as pd
import pymc as pm
import pymc_extras
from arviz_base import convert_to_datatree

data, folder = pd.read_csv(sys.argv[1]), Path(sys.argv[2])
inputs = data.drop(columns="type")
inputs = ((inputs - inputs.mean()) / inputs.std()).assign(Intercept=1.0)
with pm.Model(coords={"name": inputs.columns}) as model:
    w = pm.Normal("w", 0, 2.5, dims="name")
    pm.Bernoulli("y", logit_p=pm.math.dot(inputs.to_numpy(), w), observed=(data["type"] == "Yes").astype(int))

compiled, draws, ess = nutpie.compile_pymc_model(model), 3200, 0.0
while ess < 10_000:
    trace = convert_to_datatree(nutpie.sample(compiled, draws=draws, chains=4, seed=1, progress_bar=False))
    ess = float(arviz_stats.ess(trace)["w"].min())
    draws = int(draws * 11_000 / ess)
with model:
    laplace = pymc_extras.fit_laplace(optimize_method="trust-exact", progressbar=False, random_seed=1)
    advi = pm.fit(progressbar=False, random_seed=1).sample(1000)

fits = {"nuts": trace, "laplace": convert_to_datatree(laplace), "advi": convert_to_datatree(advi)}
for fit in fits.values():
    print(arviz_stats.summary(fit, var_names="w", kind="stats"))
arviz_plots.plot_dist(fits, var_names="w", backend="matplotlib").savefig(folder / "marginals.png")
arviz_plots.plot_forest(trace, var_names="w", backend="matplotlib").savefig(folder / "intervals.png")
