"""What is true of each real table: the most that its noise can be, and the gain from more rows."""

import json
from pathlib import Path

import numpy as np

import nbboot
from nbboot.data.prepare import prepare
from nbboot.data.sample import Resamples
from nbboot.models.auto.family import fit_kinds
from nbboot.populations.splits import make_folds, units_of
from nbboot.stats.choice import contest_of
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from tests.benchmarks.real_tables import TABLES

ROWS, PAIRS, NEW_ROWS = 100, 30, 2_500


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


def chosen_predictions(family, sample, at):
    """Of the level that the rule of `select` picks. For speed, `Auto` skips its folds."""
    if isinstance(family, nbboot.Auto):
        kinds = list(fit_kinds(sample).values())
        losses = squared_loss(sample.targets(), np.array([kind.held_out for kind in kinds]))
        return kinds[contest_of(losses, units_of(sample), 0).chosen].predict(at)
    fitter, splits = family.bind(sample), make_folds(sample, 10, 1, np.random.default_rng(0)).splits
    fits = range(len(splits))
    fit, place, row = splits.tested(fits)
    held_out = fitter.refit(*splits.request(fits)).prediction[fit, :, place]
    losses = squared_loss(sample.targets()[row, None], held_out).T
    level = fitter.levels[contest_of(losses, units_of(sample), 0).chosen]
    return family.bind(sample, (level,)).refit(Resamples(np.array([0])), at).prediction[0, 0]


def loss_on(new, sample, predict):
    """The mean loss on the table `new` of a function of coded inputs."""
    y = new[sample.target].to_numpy()
    if sample.labels is not None:
        y = np.array([sample.labels.index(label) for label in y])
    prediction = predict(sample.layout.encode(new.drop(columns=sample.target)))
    targets = sample.outcome.targets(y.astype(float))
    return mean_of_known(squared_loss(targets, prediction), axis=-1)


def true_gain(table, family, number):
    few, rest = table.split(ROWS, 1_000 + number)
    more, new = table.frame.loc[[*few.index, *rest.index[:ROWS]]], rest[ROWS : ROWS + NEW_ROWS]
    now, then = (
        loss_on(new, sample, lambda at, s=sample: chosen_predictions(family, s, at))
        for sample in (prepare(rows, table.target, missing="keep") for rows in (few, more))
    )
    return float(1 - then / now)


def truth_of(name, cache):
    """`noise`, and for "auto" and "fixed" the gain in each of `PAIRS` samples."""
    path, table = Path(cache) / f"{name}.json", TABLES[name]
    if not path.exists():
        found = {"noise": least_loss(table)}
        for model in ("auto", "fixed"):
            found[model] = [true_gain(table, family_of(model, table), n) for n in range(PAIRS)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(found))
    return json.loads(path.read_text())
