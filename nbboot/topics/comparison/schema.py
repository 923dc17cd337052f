"""The differences between models, and which of them is best."""

from collections.abc import Iterator

import xarray as xr

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable, differ
from nbboot.results.schema import settings_of


def _first_model_leads(ds: xr.Dataset) -> Iterator[str]:
    if ds.sizes["model"] < 2 or ds["model"].values[0] != next(iter(settings_of(ds)["models"])):
        yield "it no longer has the first model, followed by another"
    if differ(ds["difference"].isel(model=0).fillna(0), 0):
        yield "the first model differs from itself"


def _every_rival_is_there(ds: xr.Dataset) -> Iterator[str]:
    if "pair_difference" in ds and ds["rival"].values.tolist() != list(settings_of(ds)["models"]):
        yield "'rival' no longer has every model"


SCHEMAS = (
    Schema(
        "The comparison of models",
        ("comparison",),
        variables=(
            Variable(
                "difference",
                "model metric",
                "performance minus the first model's",
                "Both are scored on the same rows.",
                required=True,
            ),
            Variable(
                "difference_interval",
                "model metric bound",
                "interval of the difference",
                "These intervals hold for all the models at once.",
                required=True,
            ),
            Variable("pair_difference", "model rival metric", "performance minus the rival's"),
            Variable(
                "pair_difference_interval",
                "model rival metric bound",
                "interval of the difference from the rival",
            ),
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
        settings=(Entry("models", "the `model`, `family` and `level_name` of each model"),),
        checks=(_first_model_leads, _every_rival_is_there),
    ),
)
