"""The rows that a result holds, and whose they are."""

from dataclasses import dataclass

import numpy as np

from nbboot.results.people import People
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.topics.reading import Result


@dataclass(frozen=True, eq=False)
class HeldRows:
    """`x` is (row, input)."""

    x: np.ndarray
    y: np.ndarray
    people: People

    def take(self, rows: np.ndarray) -> "HeldRows":
        return HeldRows(self.x[rows], self.y[rows], self.people.take(rows))


def everyone(result: Result) -> People:
    """Along the dimension `row`."""
    groups = result.ds["row_group"].values if "row_group" in result.ds else None
    return People.of(groups, result.ds.sizes["row"], 1 if result.show_rows else LEAST_ROWS)


def at_points(result: Result) -> People:
    """Along the dimension `point`. A point that was asked for by `at` stands for itself."""
    people, ds = everyone(result), result.ds
    if "point_row" not in ds:
        return People.of(None, ds.sizes["point"], people.least)
    return people.take(np.searchsorted(ds["row"].values, ds["point_row"].values))


def knows_groups(result: Result) -> bool:
    """An older result may have had groups, and not hold them."""
    return not result.settings["groups"] or "row_group" in result.ds


def knows_rows(result: Result) -> bool:
    """Whether `training` and `scored` can be read. In format 1, only at times."""
    if "row_inputs" in result.ds:
        return True
    whole = "point_row" in result.ds and result.ds.sizes["point"] == result.training_rows
    return whole and not result.settings["time"] and knows_groups(result)


def training(result: Result) -> HeldRows:
    """The rows of a validation that the model learnt from. Format 1 has them as its points."""
    ds = result.ds
    if "row_inputs" in ds:
        x = ds["row_inputs"].transpose("row", "input").values
        return HeldRows(x, ds["y"].values, everyone(result)).take(ds["row_trains"].values)
    y = ds["y"].sel(row=ds["point_row"].values).values
    return HeldRows(ds["x"].transpose("point", "input").values, y, at_points(result))


def scored(result: Result) -> np.ndarray:
    """Which of the training rows are behind the headline."""
    ds = result.ds
    if "row_time" not in ds:
        return np.ones(len(result.once(training).y), dtype=bool)
    time = ds["row_time"].values[ds["row_trains"].values]
    count = result.facts["scored_rows"] or int(ds["local_rows"].sum("bin").max())
    return np.asarray(time >= np.sort(time)[-count])
