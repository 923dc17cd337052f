"""An input's stored bins, which count rows, as bins that others may see."""

from statistics import NormalDist

import numpy as np
import pandas as pd

from nbboot.results.people import People
from nbboot.topics.reading import Result


def shown_bins(
    result: Result, place: int, column: np.ndarray, people: People
) -> tuple[pd.DataFrame, np.ndarray]:
    """The bins with their losses, and each scored row's bin or -1.

    A bin has `guests` if it also counts a few rows that lie outside it.
    """
    table = _stored(result, place)
    start, end = table["start"].to_numpy(), table["end"].to_numpy()
    stored = np.full(len(column), -1)
    for part in table.index:  # ranges rise, so a later one takes over from an earlier one
        if start[part] < end[part]:
            stored[(column >= start[part]) | np.isclose(column, start[part], 1e-12, 0)] = part
        else:
            stored[np.isnan(column) if np.isnan(start[part]) else column == start[part]] = part
    in_range = np.isin(stored, np.flatnonzero(start < end))
    own = np.where(in_range, people.joined(np.where(in_range, stored, -1)), stored)
    parts = people.pooled(own)
    table.loc[-1] = _rest(result, table, len(column))
    found = []
    for part in np.unique(parts[parts >= 0]):
        members, hosts = (table.loc[np.unique(stored[of == part])] for of in (parts, own))
        edges = {"start": hosts["start"].iloc[0], "end": hosts["end"].iloc[-1]}
        found.append(edges | _together(members, result) | {"guests": len(members) > len(hosts)})
    return pd.DataFrame(found, columns=[*table.columns, "guests"]), parts


def _stored(result: Result, place: int) -> pd.DataFrame:
    names = ["local_error", "local_rows", "local_bounds", "local_interval"]
    local = result.ds[names].isel(input=place).transpose("bound", "bin")
    (start, end), (lower, upper) = local["local_bounds"].values, local["local_interval"].values
    table = pd.DataFrame({"start": start, "end": end, "rows": local["local_rows"].values})
    table = table.assign(error=local["local_error"].values, lower=lower, upper=upper)
    table = table[(table["rows"] > 0) & np.isfinite(table["error"])].reset_index(drop=True)
    # Results of format 1 hold the outer edges, which give away the least and the greatest value.
    ranges = table.index[table["start"] < table["end"]]
    table.loc[ranges[:1], "start"], table.loc[ranges[-1:], "end"] = -np.inf, np.inf
    return table


def _rest(result: Result, table: pd.DataFrame, scored: int) -> dict[str, float]:
    """The rows of no stored bin. Their mean loss is taken to be unsure by its own size."""
    rows = scored - table["rows"].sum()
    whole = float(result.ds["performance"].sel(metric=result.outcome.loss_metric))
    loss = max(whole * scored - table["rows"] @ table["error"], 0) / max(rows, 1)
    factor = np.exp(NormalDist().inv_cdf((1 + result.settings["confidence"]) / 2))
    return {"rows": rows, "error": loss, "lower": loss / factor, "upper": loss * factor}


def _together(members: pd.DataFrame, result: Result) -> dict[str, float]:
    """Several bins as one. Their intervals are factors, which add as standard errors do."""
    rows, loss, lower, upper = members[["rows", "error", "lower", "upper"]].to_numpy().T
    if len(members) == 1 or not (total := rows @ loss):
        return {"rows": rows.sum(), "error": loss[0], "lower": lower[0], "upper": upper[0]}
    known = lower > 0
    reaches = (rows * loss / total)[known] * np.log(loss[known] / lower[known])
    # One group's rows can be in several bins, whose errors then go together.
    factor = np.exp(reaches.sum() if result.settings["groups"] else np.linalg.norm(reaches))
    mean = total / rows.sum()
    top = min(mean * factor, result.outcome.largest_loss)
    return {"rows": rows.sum(), "error": mean, "lower": mean / factor, "upper": top}
