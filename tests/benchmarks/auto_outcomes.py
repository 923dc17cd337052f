"""Auto's loss for survival, counts and ordered classes, over the best peer's with hindsight.

    python -m tests.benchmarks.auto_outcomes [--held-back] [--weighted] [--samples 8] [--cache DIR]

The peers are the unpenalised linear model of scikit-survival or statsmodels, and a default forest
and booster. Each learns from 150 rows, and is scored on other rows by the outcome's own loss.
Losses are averaged over the samples before the best peer is picked.
"""

import argparse
import warnings
from pathlib import Path

import joblib
import numpy as np
from scipy.linalg import qr
from sklearn import ensemble

import nbboot
from nbboot.data.prepare import prepare
from nbboot.models.auto.family import fit_kinds
from tests.benchmarks.auto_accuracy import coder
from tests.benchmarks.outcome_tables import HELD_BACK, TABLES, TUNING

ROWS, NEW_ROWS = 150, 2_000


def parts(name, number, weighted):
    """The known rows with their options, and one sample that codes both them and the new rows."""
    table = TABLES[name]
    known, new = table.split(ROWS, number, weighted)
    options = table.options | ({"weights": "weight"} if weighted else {})
    both = table.frame.loc[[*known.index, *new.index[:NEW_ROWS]]]
    if weighted:
        both = both.assign(weight=[*known.weight, *new.weight[:NEW_ROWS]])
    return known, options, both, prepare(both, table.target, missing="keep", **options)


def loss(sample, prediction):
    y, outcome = sample.y[ROWS:], sample.outcome
    weights = outcome.score_weights(y, None if sample.weights is None else sample.weights[ROWS:])
    return float(np.average(outcome.loss(outcome.targets(y), prediction), weights=weights))


def full_rank(x, new):
    _, r, order = qr(x - x.mean(axis=0), mode="economic", pivoting=True)
    kept = order[np.abs(np.diag(r)) > 1e-6]
    return x[:, kept], new[:, kept]


def survival_peers(outcome, x, y, copies, new):
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.util import Surv

    def risk(model, x, new, takes_weights=False):
        """Competing causes get a model each, which are joined as Aalen and Johansen do."""
        rows = np.repeat(np.arange(len(x)), 1 if takes_weights else copies)
        steps = []
        for cause in outcome.causes:
            ended = Surv.from_arrays(y[rows, 1] == cause, y[rows, 0])
            model.fit(x[rows], ended, **({"sample_weight": copies} if takes_weights else {}))
            hazard = model.predict_cumulative_hazard_function(new, return_array=True)
            steps.append(np.diff(hazard[:, model.unique_times_ <= outcome.horizon], prepend=0))
        total = np.nan_to_num(sum(steps))
        ending = -np.diff(np.exp(-total.cumsum(axis=1)), prepend=1)
        return np.nansum(ending * steps[0] / total, axis=1)[:, None]

    return {
        "linear": risk(CoxPHSurvivalAnalysis(1e-4, ties="efron"), *full_rank(x, new)),
        "forest": risk(RandomSurvivalForest(random_state=0), x, new, takes_weights=True),
        "boosting": risk(GradientBoostingSurvivalAnalysis(random_state=0), x, new),
    }


def count_peers(outcome, x, y, copies, new):
    import statsmodels.api as sm

    design, at = (sm.add_constant(one, has_constant="add") for one in full_rank(x, new))
    glm = sm.GLM(y[:, 0], design, sm.families.Poisson(), exposure=y[:, 1], freq_weights=copies)
    found = {"linear": glm.fit().predict(at)}
    for peer, model in {
        "forest": ensemble.RandomForestRegressor(criterion="poisson", random_state=0),
        "boosting": ensemble.HistGradientBoostingRegressor(loss="poisson", random_state=0),
    }.items():
        unit = y[:, 1].mean()
        model.fit(x, y[:, 0] / y[:, 1] * unit, y[:, 1] / unit * copies / copies.mean())
        found[peer] = model.predict(new) / unit
    # A rate of zero would lose without bound, so the peers are spared it.
    least = y[:, 0].sum() / y[:, 1].sum() / 100
    return {peer: rates.clip(least)[:, None] for peer, rates in found.items()}


def ordinal_peers(outcome, x, y, copies, new):
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    (design, at), rows = full_rank(x, new), np.repeat(np.arange(len(x)), copies)
    fit = OrderedModel(y[rows], design[rows], distr="logit").fit(method="bfgs", disp=False)
    forest = ensemble.RandomForestClassifier(random_state=0).fit(x, y, copies)
    return {"linear": fit.predict(at), "forest": forest.predict_proba(new)}


PEERS = {"survival": survival_peers, "counts": count_peers, "ordinal": ordinal_peers}


def peer_losses(name, number, weighted):
    """The weights are whole multiples of the least, so a peer that takes none gets copies."""
    table, (known, _, both, sample) = TABLES[name], parts(name, number, weighted)
    x = coder().fit(known[table.inputs]).transform(both[table.inputs])
    weights = known.weight.to_numpy() if weighted else np.ones(ROWS)
    copies = np.rint(weights / weights.min()).astype(int)
    with warnings.catch_warnings(action="ignore"):
        found = PEERS[table.task](sample.outcome, x[:ROWS], sample.y[:ROWS], copies, x[ROWS:])
        return {peer: loss(sample, prediction) for peer, prediction in found.items()}


def auto_loss(name, number, weighted):
    """The kind that `select` chooses, and its loss."""
    known, options, _, sample = parts(name, number, weighted)
    kind = nbboot.select(nbboot.Auto(), known, TABLES[name].target, rng=number, **options).chosen
    [fit] = fit_kinds(sample, np.arange(len(sample)) < ROWS, [kind.item()]).values()
    return fit.name, loss(sample, fit.predict(sample.x[ROWS:]))


def report(tables, samples, weighted, peer_losses):
    ratios = []
    for name, table in tables.items():
        theirs = [peer_losses(name, number, weighted) for number in range(samples)]
        best = min(theirs[0], key=lambda peer: np.mean([one[peer] for one in theirs]))
        peer = np.array([one[best] for one in theirs])
        kinds, losses = zip(*(auto_loss(name, n, weighted) for n in range(samples)), strict=True)
        ratios.append(np.mean(losses) / peer.mean())
        error = np.std(losses - ratios[-1] * peer, ddof=1) / samples**0.5 / peer.mean()
        line = f"{table.task:<9}{name:<17}{ratios[-1]:.3f} (se {error:.3f}) of {best:<9}"
        print(line, ", ".join(kinds), flush=True)
    print(f"geometric mean {np.exp(np.log(ratios).mean()):.3f}, worst {max(ratios):.3f} (target 1)")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-back", action="store_true", help="the tables never tuned on")
    parser.add_argument("--weighted", action="store_true", help="draw rows with unequal chances")
    parser.add_argument("--samples", type=int, default=8)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' losses")
    given = parser.parse_args()
    cached = joblib.Memory(given.cache, verbose=0).cache(peer_losses)
    report(HELD_BACK if given.held_back else TUNING, given.samples, given.weighted, cached)
