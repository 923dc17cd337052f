"""What a classifier decides, and whether its probabilities can be believed."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from nbboot.results.schema import RATES, Coordinate, Schema, Variable, differ, estimate, facts_of


def _decisions_are_whole(ds: xr.Dataset) -> Iterator[str]:
    if "confusion" not in ds:
        return
    yield from (f"{name!r} is gone" for name in RATES if name not in ds)
    counts, classes = ds["confusion"], len(facts_of(ds)["labels"])
    if set(counts.dims) != {"actual", "predicted"} or counts.shape != (classes, classes):
        yield "'confusion' no longer has every class"
    found = np.diag(counts) / counts.sum("predicted").where(lambda rows: rows > 0).values
    if differ(found[-ds["sensitivity"].size :], ds["sensitivity"]):
        yield "'sensitivity' is not that of 'confusion'"
    if "sensitivity_curve" in ds and not ds.sizes.get("threshold"):
        yield "the dimension 'threshold' is gone"


DECISIONS = Schema(
    "Decisions",
    ("validation", "evaluation"),
    "Only a result about classes has these, and all come from the predictions behind "
    "`performance`. Of two classes they describe the positive one, at the run's `threshold`. "
    "With more, the likeliest class is predicted, and each is set against the rest. A model "
    "that gives only scores has no net benefit and no intercept, and one that gives only "
    "labels has no curves either.",
    variables=(
        *estimate("sensitivity", "label?", "share of the class's rows that are found"),
        *estimate("specificity", "label?", "share of the other rows that are cleared"),
        *estimate(
            "ppv",
            "label?",
            "positive predictive value",
            "It is NaN for a class that is never predicted.",
        ),
        *estimate(
            "npv",
            "label?",
            "negative predictive value",
            "It is NaN for a class that is always predicted.",
        ),
        *estimate(
            "confusion",
            "actual predicted",
            "rows of each class by their prediction",
            "It is the mean over the repeats of the folds, so it need not be whole.",
        ),
        *estimate(
            "sensitivity_curve",
            "threshold label?",
            "sensitivity at each threshold",
            "Against one minus `specificity_curve`, it is the ROC curve.",
        ),
        *estimate("specificity_curve", "threshold label?", "specificity at each threshold"),
        *estimate(
            "net_benefit",
            "threshold label?",
            "net benefit of acting on the model",
            "It is true positives less false ones times the threshold's odds, over all rows.",
        ),
        Variable(
            "net_benefit_all",
            "threshold label?",
            "net benefit of treating every row",
            "That of treating none is zero.",
        ),
        *estimate(
            "calibration_intercept",
            "label?",
            "shift of the log odds that would make them right on average",
            "It is above zero when the probabilities are too low.",
        ),
    ),
    coordinates=(
        Coordinate("threshold", "probability above which a class is predicted"),
        Coordinate("label", "class"),
        Coordinate("actual", "true class"),
        Coordinate("predicted", "predicted class"),
    ),
    checks=(_decisions_are_whole,),
)


PROBABILITIES = Schema(
    "Probabilities",
    ("validation",),
    "Only a result about classes has these.",
    variables=(
        Variable(
            "calibration",
            "probability label?",
            "observed share at each held-out probability",
            "It is NaN where the model predicts no such probability.",
        ),
        Variable("calibration_band", "probability bound label?", "band around that share"),
        Variable(
            "calibration_apparent",
            "probability label?",
            "observed share for the fit to all rows",
        ),
        Variable("instability", "point", "mean distance of the refits from the fit to all rows"),
        Variable("flip", "point", "share of the refits that decide otherwise"),
        Variable("flip_share", "", "mean share of the refits that decide otherwise"),
    ),
    coordinates=(Coordinate("probability", "predicted probability"),),
)
