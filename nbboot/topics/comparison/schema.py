"""Each model's difference from the first."""

from collections.abc import Iterator

import xarray as xr

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable, differ
from nbboot.results.schema import settings_of


def _first_model_leads(ds: xr.Dataset) -> Iterator[str]:
    if ds.sizes["model"] < 2 or ds["model"].values[0] != next(iter(settings_of(ds)["models"])):
        yield "it no longer has the first model, followed by another"
    if differ(ds["difference"].isel(model=0).fillna(0), 0):
        yield "the first model differs from itself"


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
                required=True,
            ),
            Variable("baseline", "metric", "performance with no model", required=True),
            Variable("chosen", "model", "chosen level, as text"),
        ),
        coordinates=(Coordinate("model", "name of the model"),),
        settings=(Entry("models", "the `model`, `family` and `level_name` of each model"),),
        checks=(_first_model_leads,),
    ),
)
