"""Coverage, width and bias of the headline beside naive cross-validation and corrected t.

    python -m tests.benchmarks.scoreboard [--samples 300] [--only WORD] [--jobs 2]

The truth is the error, on many new rows, of the model that was chosen and fitted to the sample.
Only the headline's share of `validate` is run; tests/analyses/test_scoreboard.py checks that it
gives the same figures.
"""

import argparse
import zlib

import joblib
import numpy as np
from scipy import stats

from nbboot.data.prepare import prepare
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.models.user.adapter import as_family
from nbboot.questions.stakes import Stakes
from nbboot.stats.metrics import HeldOut
from nbboot.stats.units import Units
from nbboot.study.cross_validation import cross_validate
from nbboot.study.headline import Headline
from nbboot.study.study import Plan, Study
from tests.benchmarks import ablations
from tests.benchmarks.worlds import WORLDS

METRICS = ("mse", "mae", "brier", "error_rate", "auc")
LEAST_COVERED = 0.84
HEADER = """\
| World | Metric | 90% | 95% | Naive 90% | Corrected t 90% | Width | Corrected t width | \
Top open | Error | Naive error |
|---|---|---|---|---|---|---|---|---|---|---|"""


def headline_of(model, x, y, groups, seed, time=None):
    """The study, the chosen level's place, and the headline, as `validate` makes them."""
    model = as_family(model)
    sample = prepare(x, y, missing="keep", groups=groups, time=time, task=model.task_for("auto"))
    fitter = model.bind(sample)
    with Engine(seed, progress=False) as engine:
        study = Study(model, fitter, Refits(engine), Plan.choose([fitter]))
        outer = cross_validate(study, study.folds, study.full_fit(sample.x)[0])
        return study, outer.chosen, Headline.measure(outer)


def naive(metric, own):
    """One pass of the winner's cross-validation, its rows taken as independent."""
    rows = Units(np.arange(len(own.targets)))
    found = metric.estimate(HeldOut(own.targets, own.prediction[:1], 0 * own.fold[:1], rows, own.x))
    half = stats.norm.ppf(0.95) * np.linalg.norm(found.deviations)
    return found.value + np.array([0, -half, half])


def corrected_t(metric, own):
    """Nadeau and Bengio's interval over all the winner's folds."""
    folds = np.unique(own.fold)
    scores = np.concatenate(
        [
            metric.value(
                own.targets, np.repeat(p[None], len(folds), 0), (f == folds[:, None]) * 1.0
            )
            for p, f in zip(own.prediction, own.fold, strict=True)
        ]
    )
    scores = scores[~np.isnan(scores)]
    se = scores.std(ddof=1) * np.sqrt(1 / len(scores) + 1 / (len(folds) - 1))
    return scores.mean() + stats.t.ppf(0.95, len(scores) - 1) * se * np.array([0, -1, 1])


def one_sample(name, number, ablate=False):
    """By metric: the truth, then (estimate, lower, upper) at 90%, 95%, naive and corrected t.

    With `ablate`, the records of `ablations` follow.
    """
    world, rng = WORLDS[name], np.random.default_rng([zlib.crc32(name.encode()), number])
    x, y, groups = world.sample(rng)
    while world.classes and np.bincount(y, minlength=2).min() < 2:
        x, y, groups = world.sample(rng)
    time = np.arange(len(y)) if world.in_time else None
    study, chosen, headline = headline_of(world.model, x, y, groups, number, time)
    new_x, new_y = world.new_rows(rng)
    prediction = study.refits.once("truth", study.at_level(chosen), new_x)[0]
    targets, metrics = study.sample.targets(new_y * 1.0), Stakes().metrics(study.sample)
    truth = [(m, m.value(targets, prediction)) for m in metrics if m.name in METRICS]
    found = {
        metric.name: np.hstack(
            [
                value,
                *(headline.performance(metric, confidence) for confidence in (0.9, 0.95)),
                naive(metric, headline.own),
                corrected_t(metric, headline.own),
            ]
        )
        for metric, value in truth
    }
    return (found, ablations.ablated(name, headline, truth, 0.9)) if ablate else found


def summarise(name, metric, table):
    truth = table[:, :1]
    estimate, lower, upper = table[:, 1:].reshape(len(table), 4, 3).transpose(2, 0, 1)
    covered = ((lower <= truth) & (truth <= upper)).mean(axis=0)
    width = np.median(upper - lower, axis=0) / np.median(upper[:, 2] - lower[:, 2])
    error = np.median(estimate / truth - 1, axis=0)
    cells = [f"{share:.2f}" for share in covered]
    cells[0] = cells[0] if covered[0] >= LEAST_COVERED else f"**{covered[0]:.3f}**"
    cells += [f"{width[0]:.2f}", f"{width[3]:.2f}", f"{np.isinf(upper[:, 0]).mean():.2f}"]
    print(
        f"| {name} | {metric} | {' | '.join(cells)} | {error[0]:+.0%} | {error[2]:+.0%} |",
        flush=True,
    )
    return covered[0], covered[2]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, default=300)
    parser.add_argument("--only", default="", help="run the worlds whose name holds this")
    parser.add_argument("--jobs", type=int, default=-1)
    options, covered, ablated = parser.parse_args(), [], []
    print(HEADER)
    for name in (name for name in WORLDS if options.only in name):
        calls = (joblib.delayed(one_sample)(name, n, ablate=True) for n in range(options.samples))
        samples, records = zip(*joblib.Parallel(options.jobs)(calls), strict=True)
        ablated += [record for some in records for record in some]
        for metric in samples[0]:
            shares = summarise(name, metric, np.array([found[metric] for found in samples]))
            covered += [shares] if metric in ("mse", "brier") else []
    (median, naive_median), least = np.median(covered, axis=0), min(covered)[0]
    print(f"\nThe loss at 90%: median {median:.3f}, least {least:.3f}, naive {naive_median:.3f}.")
    ablations.report(ablated, LEAST_COVERED)


if __name__ == "__main__":
    main()
