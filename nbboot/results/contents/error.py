"""How wrong a model is: on new data, on a second table, beside others, by size and by group."""

from collections.abc import Iterator

import xarray as xr

from nbboot.outcomes.choose import OUTCOMES
from nbboot.results.schema import (
    BOUNDS,
    Coordinate,
    Entry,
    Schema,
    Variable,
    differ,
    estimate,
    settings_of,
)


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
        *estimate(
            "performance",
            "model? metric",
            "performance on new data",
            "Where the rows cannot bound a squared error, that end of the interval is infinite.",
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
        *estimate("improvement", "", "share of the no-model loss that the model removes"),
        Variable(
            "held_out",
            "row label?",
            "prediction of the row by models that had not seen it",
            "It is the mean over the repeats of the nested cross-validation, and for classes a "
            "probability. It is NaN for a row that was not scored: one of a holdout, or of the "
            "earliest blocks of time.",
        ),
        Variable("error_draws", "draw", "held-out loss of resampled rows"),
        Variable("error_se", "", "standard error of the held-out loss"),
        Variable("error_bias", "", "bootstrap bias of the held-out loss"),
        Variable("error_rms", "", "root mean squared error of the held-out loss"),
    ),
    coordinates=(Coordinate("scheme", "way of estimating performance"),),
    facts=(
        Entry("misleading", "a code for why each scheme misleads for this model", {}),
        Entry("scored_rows", "the rows behind the headline; with `time`, the latest"),
    ),
    checks=(_baseline_is_there,),
)


EVALUATION = Schema(
    "A test on other rows",
    ("evaluation",),
    "The final model's `evaluate` gives it. It holds no row of either table. A saved "
    "recalibration is one too, and does hold rows: its own in the variables that start with "
    "`recalibration_`, and the whole result that it mends in those that start with `original_`.",
    variables=(
        *estimate("performance", "metric", "performance on these rows", required=True),
        Variable("baseline", "metric", "performance of the training rows' average", required=True),
        Variable(
            "promised",
            "metric",
            "performance that the validation promised",
            "It is NaN for a model from `select`, which promises nothing.",
            required=True,
        ),
        Variable("promised_interval", "metric bound", "interval that was promised"),
        *estimate("promised_sensitivity", "", "sensitivity that the validation promised"),
        *estimate("promised_specificity", "", "specificity that the validation promised"),
        *estimate(
            "advantage",
            "",
            "mean loss that the model saves over no model",
            "The loss is the outcome's own, on a long tail the absolute miss, or a wrong class. At "
            "a threshold other than 0.5, a false positive costs the threshold, and a false "
            "negative one minus that.",
        ),
        *estimate("too_low", "", "share of a quantity's predictions that are too low"),
        *estimate("too_high", "", "share that are too high"),
        Variable("mean_miss", "", "mean of the target minus its prediction"),
        *estimate("observed_ratio", "", "total of the counts over that of the expected ones"),
        Variable("mean_probability", "label?", "mean predicted probability of the class, or risk"),
        Variable("observed", "label?", "share of the rows that are of the class, or observed risk"),
        Variable("observed_interval", "bound label?", "interval of that share"),
        Variable(
            "stretch_predicted",
            "stretch",
            "mean prediction in a stretch of five people or more",
            "Of three or more classes, it is the probability of the likeliest.",
        ),
        Variable("stretch_observed", "stretch", "mean target, or observed share, in the stretch"),
        Variable("stretch_band", "stretch bound", "interval of an observed share"),
        Variable("stretch_spread", "stretch", "1.25 mean absolute deviations of the misses there"),
        *estimate("coverage", "", "share of a quantity's rows inside their intervals"),
        Variable(
            "shift",
            "input",
            "distance between the input's values here and in training",
            "It is the largest difference in the share of rows below a value, near the middle, "
            "in a category, or empty.",
            required=True,
        ),
        Variable("shifted", "input", "whether that is beyond chance, and over 0.1", required=True),
    ),
    coordinates=(
        Coordinate("metric", "measure of performance"),
        Coordinate("input", "name of the input"),
        Coordinate("column", "part of a target that has several"),
    ),
    settings=(
        Entry("task", "that of the validation"),
        Entry("target", "the target's name"),
        Entry("weights", "the name of this table's weights, `true` for an array, or `null`"),
        Entry("event", "the same for how each follow-up ended"),
        Entry("exposure", "the same for the exposure of a count"),
        Entry("model", "the validated model's `repr`"),
        Entry("family", "its name"),
        Entry("chosen_model", "the chosen `level` and its `level_name`, where there was a choice"),
        Entry("threshold", "the probability above which the positive label is predicted", 0.5),
        Entry(
            "recalibration",
            "for a recalibrated model: the `rows` behind it, its `link`, `intercepts` and `slope`",
        ),
        Entry("leaked", "whether an input seemed to give the validation's target away", False),
        Entry("model_threshold", "the final model's own, which other `costs` leave as it is"),
        Entry("missing", "whether rows with an empty input were kept or dropped", "keep"),
        Entry("metric", "the first metric that the validation asked for by name"),
    ),
    facts=(
        Entry("labels", "the classes as text, with the positive one last of two; or `null`"),
        Entry("outcome", "for survival, the `horizon` and `endings` of the validation", absent={}),
        Entry("output", "what a classifier gives, as in the validation", absent="probability"),
        Entry("higher_is_better", "the metrics for which a higher value is better", []),
        Entry("effective_rows", "as many rows as tell the same, given weights and censoring"),
        Entry("training_rows", "the rows that the model learnt from"),
        Entry("effective_training_rows", "the same for those, or for a recalibration's rows"),
        Entry("original", "in a saved recalibration, the attributes of the result that it mends"),
        Entry("lacking_weights", "the validation's setting `weights`, if this table lacks them"),
        Entry(
            "lacking", "the validation's settings `groups` and `time`, if this table lacks them", {}
        ),
        Entry("shifts", "a code for how each shifted input differs", absent={}),
        Entry("median_ratios", "a shifted input's median here, over that in training", absent={}),
        Entry("extrapolated_rows", "the rows that are marked as extrapolated", absent=0),
        Entry("seen_rows", "the rows that equal a training row, target included", absent=0),
        Entry("chance_seen_rows", "as many of those as coarse columns may give by chance", 0),
    ),
)


def _first_model_leads(ds: xr.Dataset) -> Iterator[str]:
    if ds.sizes["model"] < 2 or ds["model"].values[0] != next(iter(settings_of(ds)["models"])):
        yield "it no longer has the first model, followed by another"
    if differ(ds["difference"].isel(model=0).fillna(0), 0):
        yield "the first model differs from itself"


def _every_rival_is_there(ds: xr.Dataset) -> Iterator[str]:
    if "pair_difference" in ds and ds["rival"].values.tolist() != list(settings_of(ds)["models"]):
        yield "'rival' no longer has every model"


COMPARISON = Schema(
    "The comparison of models",
    ("comparison",),
    variables=(
        *estimate(
            "difference",
            "model metric",
            "performance minus the first model's",
            "Both are scored on the same rows, and the intervals hold for all the models at once.",
            required=True,
        ),
        *estimate("pair_difference", "model rival metric", "performance minus the rival's"),
        *estimate("improvement", "model", "share of the no-model loss that the model removes"),
        Variable(
            "best",
            "",
            "model with the best estimate",
            "It is judged by the metric that the verdict names.",
        ),
        Variable("tied", "model", "whether the model is the best, or cannot be told from it"),
        Variable("baseline", "metric", "performance with no model", required=True),
        Variable("chosen", "model", "chosen level, as text"),
    ),
    coordinates=(
        Coordinate("model", "name of the model"),
        Coordinate("rival", "name of the model that is subtracted"),
    ),
    settings=(
        Entry("models", "the `model`, `family`, `level_name` and any `formula` of each model"),
    ),
    facts=(Entry("last_value", "with `time`, the errors of guessing the last known target"),),
    checks=(_first_model_leads, _every_rival_is_there),
)


STAKES = Schema(
    "What is at stake",
    ("validation", "comparison", "evaluation"),
    "The option `costs` gives these variables, and the metric `cost`. Each is a mean for a case, "
    "and `costed_rows` times it is the total. A `threshold` other than 0.5 gives the variables "
    "too, where a false positive costs the threshold and a false negative the rest of 1.",
    variables=(
        Variable("blanket_cost", "blanket", "cost of deciding every case alike"),
        *estimate("cost_saving", "model?", "saving over the cheaper blanket choice"),
    ),
    coordinates=(Coordinate("blanket", "decision that is made for every case"),),
    settings=(
        Entry("costs", "the cost of a `false_positive` and of a `false_negative`, or `null`"),
        Entry("good_enough", "the largest RMSE, error rate or cost that would do, or `null`"),
    ),
    facts=(Entry("costed_rows", "the rows whose decisions were priced"),),
)


LEARNING = Schema(
    "More data",
    ("validation",),
    variables=(
        Variable("learning_curve", "size", "held-out loss of the chosen level"),
        Variable("learning_se", "size", "standard error of the learning curve"),
        *estimate(
            "gain",
            "",
            "share of the loss that twice the rows would remove",
            "The same analysis runs on them, and may choose a richer level.",
        ),
        *estimate(
            "error_at_twice",
            "",
            "error to expect from twice the rows",
            "It is an RMSE, or for classes a Brier score. Its interval takes the headline as "
            "given.",
        ),
        Variable("goal_error", "goal", "an error to aim for, in the same units"),
        *estimate(
            "rows_needed",
            "goal",
            "rows that it would take to reach that error",
            "It is NaN where the learning curve does not support a figure. The top of its "
            "interval is infinite if the goal may be out of reach.",
        ),
    ),
    coordinates=(
        Coordinate("size", "rows to learn from"),
        Coordinate("goal", "share by which the error is to fall"),
    ),
)


SUBGROUPS = Schema(
    "The error in each group",
    ("validation", "evaluation"),
    "The option `by` gives these. Groups of under five rows are pooled, as are all but the 50 "
    "largest, and a pool of under five rows is left out. The variables that start with "
    "`shown_` are the page's: each of their groups has five people, and no row is left out.",
    variables=(
        *estimate("subgroup_performance", "subgroup metric", "performance in the group"),
        Variable("subgroup_rows", "subgroup", "rows of the group that were scored"),
        *estimate("shown_performance", "shown_subgroup metric", "performance on the page"),
        *estimate(
            "subgroup_calibration",
            "subgroup aspect",
            "an evaluation's calibration in the group",
            "It has the `ratio` of observed to predicted, or for a target that can be negative "
            "their `difference`, and the `slope`.",
        ),
        *estimate("shown_calibration", "shown_subgroup aspect", "calibration on the page"),
        Variable("shown_rows", "shown_subgroup", "rows behind that"),
        Variable("row_shown", "row", "place of a validation's row in `shown_subgroup`, or -1"),
    ),
    coordinates=(
        Coordinate("subgroup", "value of the column `by`"),
        Coordinate("aspect", "measure of calibration"),
        Coordinate("shown_subgroup", "value of the column `by`, or a pool of values"),
    ),
    settings=(Entry("by", "the name of the column whose groups get their own figures"),),
    facts=(
        Entry("pooled_subgroups", "how many groups were pooled", absent=0),
        Entry("unshown_rows", "the rows of a pool that is too small to show", absent=0),
        Entry(
            "worst_subgroup",
            "the `name` of the group whose misses stand out most, the `chance` that some group "
            "would stand out as far if all were served alike, and the figures of the `rest`",
        ),
        Entry("shown_subgroups", "those three facts, for the groups on the page"),
    ),
)


TRUST = Schema(
    "Where the error is larger",
    ("validation",),
    "Bins that are unused, or hold under five rows, have 0 rows and are NaN otherwise. "
    "A table with gaps has one more bin, the last, for the rows where the input is empty.",
    variables=(
        Variable("local_error", "input bin", "held-out loss in the bin"),
        Variable("local_interval", "input bin bound", "interval of the bin's loss"),
        Variable("local_rows", "input bin", "rows in the bin"),
        Variable(
            "local_bounds",
            "input bin bound",
            "rounded edges of the bin",
            "The end bins are open, with an infinite edge. For a category, both are its "
            "position, and for the empty cells both are NaN.",
        ),
    ),
)
