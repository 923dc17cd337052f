"""How often `compare` picks a winner among six models, each a line in one input of its own.

python -m tests.benchmarks.many_models [SAMPLES]
"""

import sys

import numpy as np

import nbboot

ROWS, MODELS, SLOPE = 100, 6, 0.5


class Line:
    def __init__(self, column):
        self.column = column

    def fit(self, X, y):
        x = X[:, self.column]
        self.centre_, self.level_ = x.mean(), y.mean()
        self.slope_ = (x - self.centre_) @ y / ((x - self.centre_) ** 2).sum()
        return self

    def predict(self, X):
        return self.level_ + self.slope_ * (X[:, self.column] - self.centre_)


def trial(seed, lead, **options):
    """The last input's slope is steeper by `lead`."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(ROWS, MODELS))
    y = SLOPE * x.sum(axis=1) + lead * x[:, -1] + 0.5 * rng.normal(size=ROWS)
    models = {f"input {column}": Line(column) for column in range(MODELS)}
    return nbboot.compare(models, x, y, rng=seed, progress=False, **options)


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 200
    for lead, seeds in ((0, count), (0.7, count // 4)):
        tied = np.array([trial(seed, lead, folds=5, repeats=1).tied for seed in range(seeds)])
        alone = tied.sum(axis=1) == 1
        print(
            f"lead {lead}, {seeds} samples: a sole winner {alone.mean():.3f}, the last model the "
            f"sole winner {(alone & tied[:, -1]).mean():.3f}, any model called worse "
            f"{(~tied.all(axis=1)).mean():.3f}"
        )
