"""`Torch` with two hidden layers and default training: its speed, and its error on real tables.

    python -m tests.benchmarks.torch_networks speed [--replicates 200]
    python -m tests.benchmarks.torch_networks accuracy [--rows 200] [--samples 2] [--tables ...]

Both families choose their level, and get their headline, from the same five nested folds.
Times are processor time on one thread. With --device cuda they are wall time.
"""

import argparse
import time

import numpy as np
import pandas as pd
from torch import nn

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.fitter import all_rows
from nbboot.results.schema import facts_of
from tests.benchmarks.real_tables import HELD_BACK, TABLES, TUNING

WIDTHS = [4, 8, 16, 32]
SINGLE_FITS = 8


def two_layers(inputs, outputs, width, activation=nn.ReLU):
    first, second = nn.Linear(inputs, width), nn.Linear(width, width)
    return nn.Sequential(first, activation(), second, activation(), nn.Linear(width, outputs))


def silu_layers(inputs, outputs, width):
    return two_layers(inputs, outputs, width, nn.SiLU)


class Subclassed(nn.Module):
    """The same network, written so that it is batched by vmap."""

    def __init__(self, inputs, outputs, width):
        super().__init__()
        self.layers = two_layers(inputs, outputs, width)

    def forward(self, x):
        return self.layers(x)


def speed(replicates, device):
    clock = time.process_time if device == "cpu" else time.perf_counter
    rng = np.random.default_rng(0)
    x = rng.normal(size=(200, 8))
    y = np.sin(x[:, 0]) + x[:, 1] * x[:, 2] + rng.normal(0, 0.5, 200)

    def single_fits(family, count):
        start = clock()
        for seed in range(count):
            drawn = y + rng.normal(0, 0.3, 200)
            for width in WIDTHS:
                model = family.estimator(width, task="regression").set_params(random_state=seed)
                model.fit(x, drawn).predict(x)
        return (clock() - start) / count / len(WIDTHS)

    def stacks_of_one(family):
        """The batched code given one replicate at a time; it spares autograd where it can."""
        fitter, start = family.bind(prepare(x, y)), clock()
        for seed in range(SINGLE_FITS // 2):
            fitter.refit(all_rows(seed), x)
        return (clock() - start) / (SINGLE_FITS // 2) / len(WIDTHS)

    print("ms a refit   decompose  estimator's fit (SiLU: 10x)  a stack of one")
    for build in silu_layers, two_layers, Subclassed:
        family = nbboot.Torch(build, WIDTHS, device=device)
        single_fits(family, 1)  # pays for the imports
        before = single_fits(family, SINGLE_FITS // 2)
        start = clock()
        ds = nbboot.decompose(family, x, y, replicates=replicates, rng=0, progress=False)
        batched = (clock() - start) / facts_of(ds)["fits"]
        looped = (before + single_fits(family, SINGLE_FITS // 2)) / 2
        loops = [f"{1e3 * t:14.0f} {t / batched:5.1f}x" for t in (looped, stacks_of_one(family))]
        print(f"{build.__name__:12} {1e3 * batched:9.1f}", *loops, flush=True)


def new_rows_loss(family, level, table, sample, rest):
    """The level's mean squared error, or Brier score, on the rest of the table."""
    x, y = rest.drop(columns=table.target), rest[table.target].to_numpy()
    model = family.estimator(level)
    model.fit(sample.drop(columns=table.target), sample[table.target])
    if not table.has_classes:
        return np.mean((model.predict(x) - y) ** 2)
    misses = (model.predict_proba(x) - (y[:, None] == model.classes_)) ** 2
    return misses.sum(axis=1).mean() / (2 if len(model.classes_) == 2 else 1)


def one_sample(name, rows, number, device):
    table, network = TABLES[name], nbboot.Network()
    family = nbboot.Torch(two_layers, WIDTHS, device=device)
    sample, rest = table.split(rows, number)
    models = {"torch": family, "network": network}
    ds = nbboot.compare(
        models, sample, table.target, folds=5, repeats=1, rng=number, progress=False
    )
    ours, theirs = (
        new_rows_loss(model, int(ds.chosen.sel(model=key).item()), table, sample, rest)
        for key, model in models.items()
    )
    headline = ds.sel(model="torch", metric="brier" if table.has_classes else "mse")
    lower, upper = headline.performance_interval.values
    return {
        "over Network": ours / theirs,
        "headline over truth": headline.performance.item() / ours,
        "covered": lower <= ours <= upper,
    }


def accuracy(names, rows, samples, device):
    def summary(label, runs):
        frame = pd.DataFrame(runs)
        ratio, headline = np.exp(np.log(frame.drop(columns="covered")).mean())
        covered = f"{frame.covered.sum()}/{len(frame)}"
        print(f"{label:16} {ratio:12.3f} {headline:19.3f} {covered:>8}", flush=True)

    print(f"{'':16} over Network headline over truth  covered   (target 1.1, and about 1)")
    runs = {}
    for name in names:
        runs[name] = [one_sample(name, rows, number, device) for number in range(samples)]
        summary(name, runs[name])
    for label, group in ("TUNING", TUNING), ("HELD_BACK", HELD_BACK):
        if some := [run for name in names if name in group for run in runs[name]]:
            summary(label, some)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=["speed", "accuracy"])
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--samples", type=int, default=2)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--device", default="cpu")
    given = parser.parse_args()
    if given.figure == "speed":
        speed(given.replicates, given.device)
    else:
        accuracy(given.tables, given.rows, given.samples, given.device)


if __name__ == "__main__":
    main()
