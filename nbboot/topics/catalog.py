"""Which charts a result has, by name."""

from typing import Any

import xarray as xr

from nbboot.charts.figure import Figure
from nbboot.errors import InputError, suggest
from nbboot.topics import parts_of
from nbboot.topics.privacy.view import public
from nbboot.topics.privacy.words import TO_SHOW, too_few
from nbboot.topics.protocol import Chart
from nbboot.topics.reading import Result


def _declared(result: Result) -> list[Chart]:
    return [chart for module in parts_of(result.kind, "figures") for chart in module.CHARTS]


def _charts(result: Result) -> dict[str, Chart]:
    held = [chart for chart in _declared(result) if chart.applies(result)]
    return {chart.kind: chart for chart in sorted(held, key=lambda chart: not chart.leads(result))}


def kinds(result: Result) -> list[str]:
    """The charts that `result` has, the main one first."""
    return list(public(result).once(_charts))


def figures(result: Result, kind: str | None = None) -> list[Figure]:
    available = kinds(result)
    if kind is not None and kind not in available:
        if kind in kinds(Result(result.ds, show_rows=True)):
            raise InputError(f"kind={kind!r} would describe {too_few(result)}. {TO_SHOW}")
        remedies = (chart.remedy for chart in _declared(result) if chart.kind == kind)
        remedy = next(remedies, "") or suggest(kind, available)
        raise InputError(f"kind={kind!r} is not a chart of this result. {remedy}")
    view = public(result)
    drawn = view.once(_charts)[kind or available[0]].draw(view)
    return drawn if isinstance(drawn, list) else [drawn]


def plot(ds: xr.Dataset, kind: str | None = None, *, show_rows: bool = False) -> Any:
    """An altair chart that also draws offline in JupyterLab."""
    from nbboot.charts.offline import as_altair

    return as_altair(figures(Result(ds, show_rows), kind))
