"""The bootstrap's speed against scipy's in the same run, and its peak memory.

python -m tests.benchmarks.speed_bootstrap
"""

import subprocess
import sys
import time

import numpy as np
from scipy import stats

import nbboot

REPLICATES = 5_000
TARGETS = {1_000: 1.5, 10_000: 5.0}
MEMORY_MB = 500
# A child's ru_maxrss starts from its parent's, so the peak is read from Linux's own record.
MEMORY_RUN = """
import numpy, nbboot
nbboot.bootstrap(numpy.random.default_rng(0).normal(size=50_000), "mean", replicates=10_000)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def seconds(run):
    start = time.process_time()
    run()
    return time.process_time() - start


def race(n, rounds):
    x = np.random.default_rng(0).exponential(size=n)
    runs = (
        lambda: nbboot.bootstrap(x, "mean", replicates=REPLICATES, progress=False),
        lambda: stats.bootstrap((x,), np.mean, n_resamples=REPLICATES, method="BCa"),
    )
    return np.min([[seconds(run) for run in runs] for _ in range(rounds)], axis=0)


def main():
    met = []
    for n, target in TARGETS.items():
        ours, theirs = race(n, 15 if n <= 1_000 else 2)
        met.append(theirs / ours >= target)
        print(
            f"mean, n = {n:,}: {ours * 1e3:.0f} ms against scipy's {theirs * 1e3:.0f} ms of CPU, "
            f"{theirs / ours:.1f}x (target {target}x)"
        )
    run = subprocess.run([sys.executable, "-c", MEMORY_RUN], capture_output=True, check=True)
    peak = int(run.stdout) * 1024 / 1e6
    met.append(peak < MEMORY_MB)
    print(f"50,000 values, 10,000 replicates: peak {peak:.0f} MB (target under {MEMORY_MB} MB)")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
