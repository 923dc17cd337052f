"""`ds.nbboot`: the door from a result to its verdict, charts, explorer and report."""

from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from nbboot.results.caution import Caution


@xr.register_dataset_accessor("nbboot")  # type: ignore[no-untyped-call]
class Accessor:
    """Reads a result; nothing here refits a model."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    def verdict(self) -> str:
        """What the result means, in a few plain sentences."""
        from nbboot.topics.findings import verdict

        return verdict(self._ds)

    @property
    def cautions(self) -> list[Caution]:
        """Reasons for doubt, each with a `code` and a `message` that names the remedy."""
        from nbboot.topics.findings import cautions

        return cautions(self._ds)

    def summary(self) -> pd.DataFrame:
        """The main figures as a table."""
        from nbboot.topics.findings import summary

        return summary(self._ds)

    def plot(self, kind: str | None = None, *, show_rows: bool = False) -> Any:
        """An altair chart; by default the main one. `show_rows` adds the data's points."""
        from nbboot.charts.catalog import plot

        return plot(self._ds, kind, show_rows=show_rows)

    def explore(self) -> Any:
        """A widget for JupyterLab."""
        from nbboot.jupyter.explore import explore

        return explore(self._ds)

    def report(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        show_rows: bool = False,
        static: bool = False,
    ) -> Path:
        """Write one self-contained HTML page. `static` leaves out the scripts."""
        from nbboot.report.page import write_page

        return write_page(self._ds, path, title=title, show_rows=show_rows, static=static)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write a netCDF file that `nbboot.load` reads. It holds the data."""
        from nbboot.results.storage import save

        return save(self._ds, path)
