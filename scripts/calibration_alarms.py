"""Print how often the calibration study fails a correct method.

    .venv/bin/python scripts/calibration_alarms.py

The posterior is normal, and the truth and the draws both come from it.
"""

import numpy as np

from bayeslin.studies.calibration.ranks import DRAWS, Ranked, Ranks, ranked

STUDIES = 25_000
POOL = 60_000
"""Each study takes its replicates at random from so many."""
SIZES = (20, 200)
POSTERIORS = {
    "10 independent parameters": (10, 0.0),
    "3 parameters with correlation 0.9": (3, 0.9),
}


def replicate(rng: np.random.Generator, parameters: int, correlation: float) -> Ranked:
    own = rng.standard_normal((1 + DRAWS, parameters))
    shared = rng.standard_normal((1 + DRAWS, 1))
    points = np.sqrt(1 - correlation) * own + np.sqrt(correlation) * shared
    log_likelihood = -(points**2).sum(axis=1)
    return ranked(np.column_stack([points, log_likelihood]), rng)


def main() -> None:
    rng = np.random.default_rng(2)
    print(f"| Posterior | {' | '.join(f'{size} ranks' for size in SIZES)} |")
    print("|---|" + "--:|" * len(SIZES))
    for name, posterior in POSTERIORS.items():
        pool = [replicate(rng, *posterior) for _ in range(POOL)]
        shares = []
        for size in SIZES:
            studies = rng.integers(POOL, size=(STUDIES, size))
            shares.append(
                np.mean([Ranks.of([pool[at] for at in each]).verdict == "fails" for each in studies])
            )
        print(f"| {name} | {' | '.join(f'{share:.2%}' for share in shares)} |", flush=True)


if __name__ == "__main__":
    main()
