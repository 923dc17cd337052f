"""The main figures of a model's result, as one table."""

import pandas as pd
import xarray as xr

from nbboot.results import schema
from nbboot.topics.reading import Result


def model_summary(result: Result) -> pd.DataFrame:
    builders = {
        "cube": _parts,
        "selection": _scores,
        "validation": _performance,
        "comparison": _comparison,
    }
    return builders[result.kind](result)


def _parts(result: Result) -> pd.DataFrame:
    table = pd.DataFrame(result.parts, result.ds.indexes["complexity"], schema.PARTS)
    return table.assign(expected_loss=result.parts.sum(axis=1))


def _scores(result: Result) -> pd.DataFrame:
    ds = result.ds
    table = ds["score"].transpose("complexity", "criterion").to_pandas().rename_axis(columns=None)
    extras = {
        name: ds[name].values for name in ("win_share", "posterior", "tied") if name in result
    }
    return table.assign(**extras, chosen=(ds["complexity"] == ds["chosen"]).values)


def _with_bounds(ds: xr.Dataset, variable: str, prefix: str = "") -> dict[str, xr.DataArray]:
    bounds = ds[f"{variable}_interval"]
    return {prefix + bound: bounds.sel(bound=bound, drop=True) for bound in schema.BOUNDS}


def _performance(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **_with_bounds(ds, "performance")}
    columns["baseline"] = ds["estimates"].sel(scheme="baseline", drop=True)
    return xr.Dataset(columns).to_dataframe()[list(columns)]


def _comparison(result: Result) -> pd.DataFrame:
    ds = result.ds
    columns = {"estimate": ds["performance"], **_with_bounds(ds, "performance")}
    columns |= {"difference": ds["difference"], **_with_bounds(ds, "difference", "difference_")}
    return xr.Dataset(columns).to_dataframe(["model", "metric"])[list(columns)]
