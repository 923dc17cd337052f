"""The headline's interval without each of its parts in turn, for both scoreboards."""

from functools import partial
from unittest import mock

import pandas as pd

from nbboot.stats import error_interval as forms
from nbboot.stats import metrics


def _without_own_score(nested, own, **others):
    return forms.Evidence(nested, nested, **others)


def _skew_alone(signs, *others, tail=metrics._tail):
    return tail(signs[:1], *others)


def _symmetric(margin):
    """The user's own metrics have this form, for which the MAE stands in."""

    def bounds(evidence):
        with mock.patch.object(forms, "SYMMETRIC_MARGIN", margin):
            return forms.plain(evidence)

    return partial(mock.patch.object, metrics.MeanAbsolute, "form", property(lambda _: bounds))


PATCHES = {
    "nothing": partial(mock.patch.object, forms, "MARGIN", forms.MARGIN),
    "the margin": partial(mock.patch.object, forms, "MARGIN", 1),
    "the covariance of folds": partial(mock.patch.object, forms, "MOST_SHARED_VARIANCE", 0),
    "the level's own score": partial(
        mock.patch, "nbboot.study.headline.Evidence", _without_own_score
    ),
    "the least standard error": partial(
        mock.patch.object, forms.Estimate, "se", property(lambda e: forms.length(e.deviations))
    ),
    "Geary's ratio": partial(mock.patch.object, metrics, "_tail", _skew_alone),
    "the floor that skew sets": partial(mock.patch.object, metrics, "UNSEEN_WEIGHT", 0),
    "the target's skewness": partial(mock.patch.object, metrics, "l_skewness", lambda _: 0),
    "the limit on the AUC's trials": partial(mock.patch.object, forms, "RANK_TRIALS", (1e9, 1e9)),
    "the lean of the MAE": _symmetric(forms.SYMMETRIC_MARGIN),
    "that, and the wider margin": _symmetric(forms.MARGIN),
}


def ablated(name, headline, truth, confidence):
    """A record for each part and each (metric, true value) of `truth`: is that value held?"""
    records, loss = [], headline.study.outcome.loss_metric
    for part, patch in PATCHES.items():
        with patch():
            for metric, value in truth:
                _, lower, upper = headline.performance(metric, confidence)
                kind = "loss" if metric.name == loss else metric.name
                records.append((part, kind, name, lower <= value <= upper))
    return records


def report(records, least):
    found = pd.DataFrame(records, columns=["without", "metric", "name", "covered"])
    shares = found.groupby(["metric", "without", "name"], sort=False).covered.mean()
    summary = shares.groupby(level=[0, 1], sort=False).agg(
        mean="mean", worst="min", on=lambda s: s.idxmin()[2], under=lambda s: (s < least).sum()
    )
    summary = summary.sort_index(level=0, sort_remaining=False)
    print(f"\nWithout each part, and how many are under {least}:\n{summary.round(3).to_string()}")
