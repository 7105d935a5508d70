"""The plain PyMC script that `compare` is timed against: `peer.py CASE DATA.csv FOLDER [--short]`.

A short run only fills the compile caches.
"""

import sys
from pathlib import Path

import arviz_plots
import arviz_stats
import nutpie
import pandas as pd
import pymc as pm
import pymc_extras
from arviz_base import convert_to_datatree
from cases import CASES

model = CASES[sys.argv[1]].peer_model(pd.read_csv(sys.argv[2]))
folder = Path(sys.argv[3])
short = "--short" in sys.argv
names = [variable.name for variable in model.free_RVs]

compiled = nutpie.compile_pymc_model(model)
wanted = 100 if short else 10_000
draws = 200 if short else 3200
ess = 0.0
while ess < wanted:
    trace = convert_to_datatree(nutpie.sample(compiled, draws=draws, chains=4, seed=1, progress_bar=False))
    sizes = arviz_stats.ess(trace, var_names=names)
    ess = min(float(sizes[name].min()) for name in names)
    draws = int(draws * 1.1 * wanted / ess)
with model:
    laplace = pymc_extras.fit_laplace(optimize_method="trust-exact", progressbar=False, random_seed=1)
    advi = pm.fit(10 if short else 10_000, progressbar=False, random_seed=1).sample(1000)

fits = {"nuts": trace, "laplace": convert_to_datatree(laplace), "advi": convert_to_datatree(advi)}
for fit in fits.values():
    print(arviz_stats.summary(fit, var_names=names, kind="stats"))
arviz_plots.plot_dist(fits, var_names=names, backend="matplotlib").savefig(folder / "marginals.png")
arviz_plots.plot_forest(trace, var_names=names, backend="matplotlib").savefig(folder / "intervals.png")
