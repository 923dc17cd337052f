"""Whether what `validate` says of variance, noise, more rows and a better model is true.

python -m tests.benchmarks.claims [--samples 10] [--tables tuning] [--cache FOLDER]

Each sample has 100 real rows. "fixed" is `Spline` for numbers and `Logistic` for classes. For speed
the runs have one repeat and 12 replicates; what is true of each table is kept in the cache.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.results.schema import facts_of
from tests.benchmarks.real_tables import FRESH, TABLES
from tests.benchmarks.true_claims import NEW_ROWS, ROWS, coded, family_of, mean_loss, truth_of

CHOICES = {"tuning": TABLES, "fresh": FRESH, "all": TABLES | FRESH}


def true_loss(family, level, sample, new):
    fitter, once = family.bind(sample, (level,)), Resamples(np.array([0]))
    at, targets = coded(new, sample)
    return mean_loss(targets, fitter.refit(once, at).prediction[0, 0])


def judge(name, model, number, cache):
    table, truth = CHOICES["all"][name], truth_of(name, model, cache)
    (few, rest), family = table.split(ROWS, number), family_of(model, table)
    options = {"repeats": 1, "replicates": 12, "rng": number, "progress": False}
    ds = nbboot.validate(family, few, table.target, **options)
    sample, new = prepare(few, table.target, missing="keep"), rest[:NEW_ROWS]
    loss, gain = true_loss(family, ds.chosen.item(), sample, new), truth["gain"]
    variance = truth["variance"].get(str(ds.chosen.item()), np.nan)
    (least, most), noise = ds.share_interval.loc["variance"].values, truth_of(name, "noise", cache)
    lower, upper = ds.gain_interval.values
    headline = ds.performance.sel(metric=sample.outcome.loss_metric)
    rival = facts_of(ds).get("beaten_by")
    return {
        "table": name,
        "model": model,
        "true gain": gain,
        "gain": ds.gain.item(),
        "gain held": lower <= gain <= upper,
        "width": upper - lower,
        "variance over true": ds.share.loc["variance"].item() / variance,
        "variance held": least <= variance <= most,
        "variance width": most - least,
        "noise too high": ds.share_interval.loc["noise", "lower"].item() > noise / loss,
        "noise over headline": bool(ds.noise.mean() > headline),
        "beaten": bool(rival),
        "falsely": bool(rival and true_loss(nbboot.Auto(), rival["kind"], sample, new) > loss),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=10)
    parser.add_argument("--tables", choices=CHOICES, default="all")
    parser.add_argument("--models", nargs="+", default=["auto", "fixed"])
    parser.add_argument("--cache", default=Path(tempfile.gettempdir()) / "nbboot-claims")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", nbboot.FitWarning)
    found = []
    for name in CHOICES[asked.tables]:
        for model in asked.models:
            runs = pd.DataFrame(judge(name, model, n, asked.cache) for n in range(asked.samples))
            print(summary(runs).to_csv(header=not found), end="", flush=True)
            found.append(runs)
    runs = pd.concat(found)
    runs["table"] = np.where(runs["table"].isin(TABLES), "tuning", "fresh")
    print(summary(runs).to_csv(header=False))


def summary(runs):
    """Shares of the samples, and the medians of the other figures."""
    figures = runs.drop(columns=["table", "model"])
    how = {name: "mean" if figures[name].dtype == bool else "median" for name in figures}
    return runs.groupby(["table", "model"]).agg(how).round(2)


if __name__ == "__main__":
    main()
