"""How much faster two workers validate a slow estimator than one. Needs two idle cores.

python -m tests.benchmarks.speed_workers
"""

import sys
import time

import numpy as np
import xarray as xr
from sklearn.ensemble import RandomForestRegressor

import nbboot

TARGET = 1.6


def validate(n_jobs):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 5, (150, 4))
    y = 4 * np.sin(1.5 * X[:, 0]) + X[:, 1] + rng.normal(size=len(X))
    start = time.perf_counter()
    ds = nbboot.validate(RandomForestRegressor(40), X, y, rng=0, n_jobs=n_jobs, progress=False)
    return ds, time.perf_counter() - start


def main():
    one, alone = validate(1)
    print(f"n_jobs=1: {alone:.1f} s")
    two, together = validate(2)
    print(f"n_jobs=2, starting the workers included: {together:.1f} s")
    xr.testing.assert_allclose(one, two, rtol=1e-12)
    print(f"speed-up {alone / together:.2f}x (target {TARGET}x); the results agree")
    return int(alone / together < TARGET)


if __name__ == "__main__":
    sys.exit(main())
