"""The cube of refits, and the parts of the error that follow from it."""

from collections.abc import Iterator

import numpy as np
import xarray as xr

from nbboot.outcomes.choose import OUTCOMES
from nbboot.results.schema import (
    PARTS,
    Coordinate,
    Entry,
    Schema,
    Variable,
    differ,
    estimate,
    facts_of,
    point_mean,
    settings_of,
)


def _cube_is_whole(ds: xr.Dataset) -> Iterator[str]:
    if differ(ds["bias2"] + ds["variance"] + ds["noise"], ds["expected_loss"]):
        yield "its parts do not add up to 'expected_loss'"
    if ds.sizes["replicate"] != (asked := settings_of(ds)["replicates"]):
        yield f"it holds {ds.sizes['replicate']} of its {asked} replicates"
    if ds.sizes["input"] != len(facts_of(ds)["inputs"]):
        yield "some of its inputs are gone"
    if _variance_is_foreign(ds.isel(point=slice(3))):
        yield "'variance' is not that of its predictions"


def _variance_is_foreign(ds: xr.Dataset) -> bool:
    refits = ds["prediction"].transpose("replicate", "complexity", "point", ...).values
    outcome = OUTCOMES[settings_of(ds)["task"]].restore(facts_of(ds)["labels"])
    refits = outcome.coordinates(refits.reshape(*refits.shape[:3], -1).astype(float))
    moments, stored = outcome.moments(), ds["variance"].transpose("complexity", "point").values
    moments.add(refits)
    stored = stored / (ds["point_exposure"].values if "point_exposure" in ds else 1)
    # A result without `bias2_se` divided by the count of refits, and not by one less.
    count = np.where(moments.count > 1, moments.count, np.nan)
    spread = moments.losses(refits[0], count)[1] * (count / (count - ("bias2_se" in ds)))[..., 0]
    rounding = 1e-12 * np.fmax.reduce(refits**2).sum(axis=-1)
    return bool((abs(spread - stored) > 0.01 * abs(stored) + rounding).any())


def _shares_are_the_cubes(ds: xr.Dataset) -> Iterator[str]:
    if "split" in ds:
        own = ds["split"].reindex(population=[settings_of(ds)["population"]])
        if differ(own.sel(part="variance").values[0], point_mean(ds, ds["variance"])):
            yield "'split' is not the average over its points"
    if "share" not in ds:
        return
    if ds["share"].notnull().any() and differ(ds["share"].sum(), 1, 1e-6):
        yield "'share' does not add up to 1"
    at_choice = ds.sel(complexity=ds["chosen"])
    variance = ds["share"].sel(part="variance") * point_mean(ds, at_choice["expected_loss"])
    if np.isfinite(variance) and differ(variance, point_mean(ds, at_choice["variance"])):
        yield "'share' is not that of the chosen level"


CUBE = Schema(
    "The cube",
    ("cube", "validation"),
    "The cube holds every refit's prediction at every level and point. The points are the rows, "
    "unless `at` gives others.",
    variables=(
        Variable(
            "prediction",
            "replicate complexity point label?",
            "prediction of each refit",
            "It is NaN where the fit failed.",
            required=True,
        ),
        Variable("fitted", "complexity point label?", "fit to all rows", required=True),
        Variable(
            "truth",
            "point label?",
            "what stands for the true function",
            "This is the pilot, except in a simulation.",
            required=True,
        ),
        Variable(
            "noise",
            "point",
            "noise variance",
            "It is the loss that the truth gets, and an upper bound unless the fact `noise_floor` "
            "holds.",
            required=True,
        ),
        Variable(
            "bias2",
            "complexity point",
            "squared bias",
            "It is the loss of the mean refit against the truth; rates take a geometric mean. "
            "What a finite number of refits adds by chance is taken out.",
            required=True,
        ),
        Variable("variance", "complexity point", "variance of the refits", required=True),
        Variable("bias2_se", "complexity", "Monte Carlo standard error of the mean `bias2`"),
        Variable("variance_se", "complexity", "Monte Carlo standard error of the mean `variance`"),
        Variable(
            "expected_loss",
            "complexity point",
            "expected loss",
            "It equals `bias2 + variance + noise`.",
            required=True,
        ),
        Variable("variance_data", "complexity point", "a network's variance due to the data"),
        Variable(
            "variance_start", "complexity point", "a network's variance due to its starting weights"
        ),
        Variable(
            "zero_one",
            "complexity term",
            "parts of a classifier's error rate",
            "`bias`, the signed `variance` and `noise` add up to `loss`.",
        ),
        Variable(
            "x",
            "point input",
            "inputs at each point",
            "A category is its position in the fact `inputs`, and an empty cell is NaN.",
            required=True,
        ),
        Variable(
            "point_row", "point", "row that each point is", "It is absent when `at` was given."
        ),
        Variable(
            "point_weight",
            "point",
            "weight of the point's row",
            "Means over the points are weighted by it.",
        ),
        Variable(
            "point_exposure",
            "point",
            "exposure at which the point's loss is taken",
            "It is the row's own, or the mean one when `at` was given.",
        ),
        Variable(
            "extrapolated",
            "point",
            "whether the point is outside the data",
            "It is outside an input's range, or has an unseen category.",
        ),
        Variable(
            "curve_x",
            "input step",
            "grid along each input",
            "The other inputs are held at their median or commonest value. NaN pads the unused "
            "steps, and the inputs past the twentieth.",
        ),
        Variable("curves", "curve complexity input step label?", "first refits on that grid"),
        Variable("curve_fitted", "complexity input step label?", "fit to all rows on that grid"),
        Variable("curve_truth", "input step label?", "truth on that grid"),
        Variable(
            "split",
            "population complexity part",
            "parts of the loss under each population",
            "`validate` and `simulate(check=True)` give it. The populations that were not asked "
            "for get at most 100 replicates, and `validate` skips them for your own estimator.",
        ),
    ),
    coordinates=(
        Coordinate("replicate", "number of the resample"),
        Coordinate("point", "number of the point"),
        Coordinate("population", "estimate of the population"),
        Coordinate("part", "part of the loss", tuple(PARTS)),
        Coordinate("term", "part of the error rate", ("bias", "variance", "noise", "loss")),
    ),
    settings=(
        Entry("replicates", "the number of refits in the cube"),
        Entry(
            "population",
            "`nonparametric`, `parametric`, `smoothed` or `model`; `known` in a simulation",
        ),
        Entry("population_repr", "the population with its settings"),
    ),
    facts=(
        Entry("fixed_inputs", "whether the replicates keep the observed inputs"),
        Entry(
            "pilot",
            "the fit that stands for the truth: its family's `name`, `level_name` and `level`, "
            "whether it was `recalibrated`, its held-out `error`, "
            "`repeat_noise`, the noise seen among rows with equal inputs (or `null`), and "
            "`hidden`, the share of the noise that may be unfound pattern",
        ),
        Entry("separable", "whether the pilot is sure enough for bias to be measured from it"),
        Entry(
            "noise_floor",
            "whether the data show that the noise is no unfound pattern; if not, it is an upper "
            "bound",
        ),
        Entry("refused_population", "the population asked for, if the model refused its targets"),
    ),
    checks=(_cube_is_whole,),
    question="split",
)

SHARES = Schema(
    "Shares of the error",
    ("validation",),
    variables=(
        *estimate("share", "part", "share of the chosen level's loss"),
        Variable(
            "shortfall",
            "",
            "share of the model's loss that `Auto` removes",
            "It is there only if `Auto` is clearly better. For a classifier without probabilities "
            "it is a share of the error rate.",
        ),
        Variable("shortfall_interval", "bound", "90% interval of the shortfall", confidence=0.9),
    ),
    facts=(
        Entry(
            "beaten_by",
            "if `Auto` is clearly better than the model: its best `kind`, and its `performance` "
            "on the same held-out rows, by metric",
        ),
    ),
    checks=(_shares_are_the_cubes,),
    question="split",
)
