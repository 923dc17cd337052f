"""What is true of each real table: the most noise, the variance, and the gain from more rows."""

import functools
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.auto.family import fit_kinds
from nbboot.populations.splits import make_folds, units_of
from nbboot.stats.choice import contest_of
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from tests.benchmarks.real_tables import FRESH, TABLES
from tests.benchmarks.worlds import World, friedman, plane

ROWS, PAIRS, NEW_ROWS = 100, 40, 2_500


def family_of(name, table):
    if name == "auto":
        return nbboot.Auto()
    return nbboot.Logistic() if table.has_classes else nbboot.Spline()


def least_loss(table):
    """The best kind's loss on a fifth of the table, having learnt from the rest."""
    sample = prepare(table.frame, table.target, missing="keep")
    test = np.arange(len(sample)) % 5 == 0
    kinds = fit_kinds(sample, ~test).values()
    found = [np.where(test[:, None], kind.fitted, kind.held_out) for kind in kinds]
    return float(squared_loss(sample.targets(), np.array(found)).mean(axis=1).min())


def fit_levels(family, sample, at):
    """Each level's predictions, and the one that `select` picks. `Auto` skips its folds."""
    if isinstance(family, nbboot.Auto):
        kinds = fit_kinds(sample)
        held_out = np.array([kind.held_out for kind in kinds.values()])
        losses = squared_loss(sample.targets(), held_out)
        found = {name: kind.predict(at) for name, kind in kinds.items()}
        return found, list(kinds)[contest_of(losses, units_of(sample), 0).chosen]
    fitter, splits = family.bind(sample), make_folds(sample, 10, 1, np.random.default_rng(0)).splits
    fits = range(len(splits))
    fit, place, row = splits.tested(fits)
    held_out = fitter.refit(*splits.request(fits)).prediction[fit, :, place]
    losses = squared_loss(sample.targets()[row, None], held_out).T
    fitted = fitter.refit(Resamples(np.array([0])), at).prediction[0]
    found = dict(zip(map(str, fitter.levels), fitted, strict=True))
    return found, list(found)[contest_of(losses, units_of(sample), 0).chosen]


def coded(new, sample):
    """The inputs and targets of the table `new`."""
    y = new[sample.target].to_numpy()
    if sample.labels is not None:
        y = np.array([sample.labels.index(label) for label in y])
    x = sample.layout.encode(new.drop(columns=sample.target))
    return x, sample.outcome.targets(y.astype(float))


def mean_loss(targets, prediction):
    return float(mean_of_known(squared_loss(targets, prediction).ravel(), axis=0))


def true_figures(table, family):
    """The median gain over `PAIRS` samples, and each level's share of variance among their fits."""
    new, gains, fits = table.frame[: min(NEW_ROWS, len(table.frame) // 2)], [], {}
    others = replace(table)
    others.frame = table.frame[len(new) :].reset_index(drop=True)
    for number in range(PAIRS):
        few, rest = others.split(ROWS, 1_000 + number)
        losses = []
        for rows in few, pd.concat([few, rest[:ROWS]]):
            sample = prepare(rows, table.target, missing="keep")
            at, targets = coded(new, sample)
            found, chosen = fit_levels(family, sample, at)
            losses.append(mean_loss(targets, found[chosen]))
            for level in found if rows is few else ():
                fits.setdefault(level, []).append(found[level])
        gains.append(1 - losses[1] / losses[0])
    variance = {
        level: np.nanvar(some, axis=0, ddof=1).sum(-1).mean() / mean_loss(targets, np.array(some))
        for level, some in fits.items()
        if len(some) >= 5
    }
    return {"gain": np.median(gains), "variance": variance}


def truth_of(name, what, cache):
    """`what` is "noise" for `least_loss`, or a model for its `true_figures`."""
    path, table = Path(cache) / f"{name} {what}.json", (TABLES | FRESH)[name]
    if not path.exists():
        found = (
            least_loss(table) if what == "noise" else true_figures(table, family_of(what, table))
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())


# Here twice the rows change what can be learnt, and not only how surely.
STEEP = {
    "Friedman": World(nbboot.Auto(), 100, friedman),
    "wide": World(nbboot.Ridge(), 40, plane(np.full(50, 0.5))),
}


@functools.cache
def true_gain(name, samples=30):
    world, rng = STEEP[name], np.random.default_rng(0)
    new_x, new_y = world.new_rows(rng, 3_000)

    def loss(rows):
        chosen = nbboot.select(world.model, *world.new_rows(rng, rows), repeats=1, rng=rng)
        return np.mean((nbboot.final_model(chosen).predict(new_x) - new_y) ** 2)

    now, then = (np.mean([loss(k * world.rows) for _ in range(samples)]) for k in (1, 2))
    return 1 - then / now
