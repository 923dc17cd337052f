"""Each level's scores, and the choice among them."""

from collections.abc import Iterator

import xarray as xr

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable, differ


def _choice_holds(ds: xr.Dataset) -> Iterator[str]:
    levels = ds["complexity"].values.tolist()
    if "cv" not in ds["criterion"].values:
        yield "the criterion 'cv' is gone"
    picks = [ds["chosen"].item(), *ds["choice"].dropna("rule").values.tolist()]
    yield from (f"the level {pick!r} is not in its grid" for pick in picks if pick not in levels)
    if ds["tied"].dtype.kind != "b" or not ds["tied"].any():
        yield "'tied' no longer marks the best levels"
    for name in ("win_share", "prior", "posterior"):
        if name in ds and ds[name].notnull().any() and differ(ds[name].sum(), 1, 1e-6):
            yield f"{name!r} does not add up to 1"


SCHEMAS = (
    Schema(
        "The choice of level",
        ("selection", "validation"),
        variables=(
            Variable(
                "score",
                "criterion complexity",
                "score of each level",
                "Lower is better. The criteria are `train`, `cv`, `loo`, `aic`, `bic`, "
                "`regularized`, `mdl` and `bayes`, where each applies.",
                required=True,
            ),
            Variable("cv_se", "complexity", "standard error of the cross-validated loss"),
            Variable("choice", "rule", "level that each rule picks", required=True),
            Variable("chosen", "", "level that nbboot recommends", required=True),
            Variable(
                "tied",
                "complexity",
                "whether the level ties with the best",
                "A tie is within one paired standard error of the best `cv` score.",
                required=True,
            ),
            Variable("win_share", "complexity", "share of resamples that choose the level"),
            Variable(
                "effective_df",
                "complexity",
                "effective degrees of freedom",
                "The score `regularized` is `train + penalty * effective_df`.",
            ),
            Variable("penalty_choice", "penalty", "level that the regularised error picks"),
            Variable("model_bits", "complexity", "bits that describe the model"),
            Variable(
                "data_bits",
                "complexity",
                "bits that describe the targets, given the model",
                "The score `mdl` is the sum of the two.",
            ),
            Variable("log_evidence", "complexity", "log of the marginal likelihood"),
            Variable(
                "prior",
                "complexity",
                "prior probability of the level",
                "The score `bayes` is `-log(prior) - log_evidence`.",
            ),
            Variable("posterior", "complexity", "posterior probability of the level"),
            Variable("is_test", "row", "whether the holdout kept the row back"),
            Variable("test_error", "", "chosen model's loss on the rows that were kept back"),
        ),
        coordinates=(
            Coordinate("criterion", "way of scoring a level"),
            Coordinate("rule", "rule that picks a level"),
            Coordinate("penalty", "price of a degree of freedom"),
        ),
        settings=(
            Entry("holdout", "the share of the rows that was kept back, or `null`"),
            Entry("penalty", "the price of a degree of freedom in `regularized`"),
        ),
        facts=(
            Entry("alike_levels", "whether all the levels predict the same", absent=False),
            Entry(
                "grid_edge",
                "`simple` or `complex` when the best level is at an end of the grid that could be "
                "extended, and otherwise `null`",
            ),
        ),
        checks=(_choice_holds,),
    ),
)
