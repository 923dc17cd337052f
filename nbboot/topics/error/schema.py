"""The headline, its interval, and the other estimates of the error."""

from collections.abc import Iterator

import xarray as xr

from nbboot.outcomes.choose import OUTCOMES
from nbboot.results.declarations import Coordinate, Entry, Schema, Variable, differ
from nbboot.results.schema import BOUNDS, settings_of


def _performance_holds(ds: xr.Dataset) -> Iterator[str]:
    outcome = OUTCOMES[settings_of(ds)["task"]]
    for metric in (outcome.loss_metric, outcome.headline_metric):
        if metric not in ds["metric"].values:
            yield f"the metric {metric!r} is gone"
    performance = ds["performance"]
    loss = performance.sel(metric=outcome.loss_metric)
    if differ(outcome.restore(None).as_error(loss), performance.sel(metric=outcome.error_metric)):
        yield f"its {outcome.error_metric!r} is not that of its {outcome.loss_metric!r}"
    bounds = ds["performance_interval"].sel(metric=outcome.loss_metric)
    lower, upper = (bounds.sel(bound=bound) for bound in BOUNDS)
    if ((loss < lower * 0.999) | (loss > upper * 1.001)).any():
        yield "'performance' lies outside its interval"


def _baseline_is_there(ds: xr.Dataset) -> Iterator[str]:
    if "baseline" not in ds["scheme"].values:
        yield "the scheme 'baseline' is gone"


HEADLINE = Schema(
    "The error on new data",
    ("validation", "comparison"),
    "The headline comes from nested cross-validation, which chooses the level afresh in every "
    "fold. Only a comparison has the dimension `model`.",
    variables=(
        Variable("performance", "model? metric", "performance on new data", required=True),
        Variable(
            "performance_interval",
            "model? metric bound",
            "interval of performance",
            "Where the rows cannot bound a squared error, that end is infinite.",
            required=True,
        ),
    ),
    coordinates=(Coordinate("metric", "measure of performance"),),
    settings=(
        Entry("metric", "the first metric that was asked for by name"),
        Entry("headline_repeats", "the repeats of the folds that the headline uses"),
    ),
    facts=(Entry("higher_is_better", "the metrics for which a higher value is better", []),),
    checks=(_performance_holds,),
)

ESTIMATES = Schema(
    "Other estimates of the error",
    ("validation",),
    variables=(
        Variable(
            "estimates",
            "scheme metric",
            "other estimates of performance",
            "They hold the chosen level fixed, and are NaN where a scheme does not apply.",
            required=True,
        ),
        Variable("improvement", "", "share of the no-model loss that the model removes"),
        Variable("improvement_interval", "bound", "interval of the improvement"),
        Variable("error_draws", "draw", "held-out loss of resampled rows"),
        Variable("error_se", "", "standard error of the held-out loss"),
        Variable("error_bias", "", "bootstrap bias of the held-out loss"),
        Variable("error_rms", "", "root mean squared error of the held-out loss"),
    ),
    coordinates=(Coordinate("scheme", "way of estimating performance"),),
    facts=(Entry("misleading", "the reason for each scheme that misleads for this model", {}),),
    checks=(_baseline_is_there,),
)

SCHEMAS = (HEADLINE, ESTIMATES)
