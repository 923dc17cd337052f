"""How often `assess`'s 95% interval holds the true AUC of normal scores.

python -m tests.benchmarks.coverage_auc
"""

import numpy as np
from scipy.special import ndtri

import nbboot

SAMPLES = 300
# Positive rows, negative rows, and the true AUC.
CASES = [(15, 15, 0.7), (10, 50, 0.8), (30, 70, 0.9), (10, 30, 0.95)]


def coverage(positives, negatives, auc):
    y, held = np.repeat([1, 0], [positives, negatives]), 0
    for seed in range(SAMPLES):
        score = np.random.default_rng(seed).normal(np.sqrt(2) * ndtri(auc) * y)
        ds = nbboot.assess(y, score, metric="auc", replicates=1000, rng=seed, progress=False)
        held += bool(ds.interval[0] <= auc <= ds.interval[1])
    return held / SAMPLES


if __name__ == "__main__":
    for case in CASES:
        print("{} positive, {} negative, AUC {}:".format(*case), f"{coverage(*case):.3f}")
