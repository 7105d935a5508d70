"""nutpie with low-rank adaptation, for many_rows.py: `many_rows_peer.py DATA.csv FAMILY DRAWS OUT.json`.

With 0 for DRAWS it makes a few short iterations, which tell only the time of a gradient.
"""

import inspect
import json
import sys
import time
from pathlib import Path

import numpy as np
import nutpie
import pandas as pd
from arviz_stats.base import array_stats
from cases import Case

path, family, draws, out = sys.argv[1:]
data = pd.read_csv(path)
case = Case("", "", "y", " ".join(data.columns.drop("y")), family)
compiled = nutpie.compile_pymc_model(case.peer_model(data))
newer = "adaptation" in inspect.signature(nutpie.sample).parameters
low_rank = {"adaptation": "low_rank"} if newer else {"low_rank_modified_mass_matrix": True}
length = {"draws": int(draws)} if int(draws) else {"draws": 10, "tune": 20, "maxdepth": 4}
started = time.perf_counter()
trace = nutpie.sample(compiled, chains=4, seed=1, progress_bar=False, **low_rank, **length)
found = {
    "seconds": time.perf_counter() - started,
    "ess": float(array_stats.ess(np.moveaxis(trace["posterior"]["w"].to_numpy(), -1, 0)).min()),
    "warm_up_gradients": int(trace["warmup_sample_stats"]["n_steps"].sum()),
    "gradients": int(trace["sample_stats"]["n_steps"].sum()),
}
Path(out).write_text(json.dumps(found))
