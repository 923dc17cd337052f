"""`ds.nbboot`: the door from a result to its verdict, charts, explorer and report."""

from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from nbboot.errors import InputError
from nbboot.results.caution import Caution
from nbboot.results.language import shown_in, with_language

if TYPE_CHECKING:
    from nbboot.present.decision import Decision


@xr.register_dataset_accessor("nbboot")  # type: ignore[no-untyped-call]
class Accessor:
    """Reads a result; nothing here refits a model."""

    def __init__(self, ds: xr.Dataset) -> None:
        self._ds = ds

    @property
    def decision(self) -> "Decision | None":
        """Whether to use the model, why, and what to do next.

        Returns
        -------
        Decision or None
            Its `code` is "use", "unproven", "do_not_use" or "invalid", and its `reason` and
            `next_step` are sentences. A result that judges no model has none.

        Examples
        --------
        >>> import nbboot
        >>> x, y = [1, 2, 3, 4, 5] * 8, [2, 3, 7, 8, 9, 1, 5, 5, 9, 12] * 4
        >>> nbboot.validate(nbboot.Linear(), x, y, rng=0).nbboot.decision.code
        'use'
        """
        from nbboot.present.findings import decision

        with shown_in(self._ds):
            return decision(self._ds)

    def verdict(self, *, language: str | None = None) -> str:
        """Say what the result means, in a few plain sentences.

        Parameters
        ----------
        language : str, optional
            "en" or "es". By default it is the result's own.

        Returns
        -------
        str
            One paragraph a line, with figures rounded to what their intervals support.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> ds.nbboot.verdict()[:16]
        'The mean is 3.88'
        """
        from nbboot.present.findings import verdict

        with shown_in(self._ds, language):
            return verdict(self._ds)

    @property
    def cautions(self) -> list[Caution]:
        """Reasons to doubt the result, the gravest first.

        Returns
        -------
        list of Caution
            Each has a stable `code`, a `severity`, and a `message` that names the remedy.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> [caution.code for caution in ds.nbboot.cautions]
        ['few_rows']
        """
        from nbboot.present.findings import cautions

        with shown_in(self._ds):
            return cautions(self._ds)

    def in_language(self, language: str) -> Any:
        """Give the same result with another language as its own.

        Parameters
        ----------
        language : str
            "en" or "es".

        Returns
        -------
        xarray.Dataset or xarray.DataTree
            A copy that shares the figures. Its `decision`, `cautions`, card and all else are in
            this language, also once it is saved.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> "3,88" in ds.nbboot.in_language("es").nbboot.verdict()
        True
        """
        return with_language(self._ds, language)

    def summary(self) -> pd.DataFrame:
        """Give the main figures as a table, without rounding.

        Returns
        -------
        pandas.DataFrame
            A row for each metric, level or statistic, by the kind of result.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> float(ds.nbboot.summary().loc["mean", "estimate"])
        3.875
        """
        from nbboot.present.findings import summary

        return summary(self._ds)

    def plot(
        self, kind: str | None = None, *, show_rows: bool = False, language: str | None = None
    ) -> Any:
        """Draw one of the result's charts.

        Parameters
        ----------
        kind : str, optional
            The chart, such as "complexity", "split" or "learning"; by default the main one. The
            error for an unknown kind names those that the result has.
        show_rows : bool, default False
            Whether the chart "fits" also shows the rows, at most 1,000 of them, and
            figures about fewer than five people are shown.
        language : str, optional
            "en" or "es". By default it is the result's own.

        Returns
        -------
        altair.LayerChart or altair.VConcatChart
            A chart that draws in JupyterLab with no network.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> ds.nbboot.plot("distribution").title["text"]
        'The sampling distribution'
        """
        from nbboot.present.findings import plot

        with shown_in(self._ds, language):
            return plot(self._ds, kind, show_rows=show_rows)

    def explore(self, *, language: str | None = None) -> Any:
        """Open the result in a widget for JupyterLab, whose controls refit nothing.

        Parameters
        ----------
        language : str, optional
            "en" or "es". By default it is the result's own.

        Returns
        -------
        ipywidgets.Widget
            Shown when it ends a notebook cell. ``control(label)`` gives a control to set from code.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> explorer = ds.nbboot.explore()
        >>> explorer.control("Confidence").value = 0.9
        >>> explorer.panels()[1].title
        'Each method at 90%'
        """
        from nbboot.jupyter.explore import explore

        with shown_in(self._ds, language):
            return explore(self._ds)

    def report(
        self,
        path: str | PathLike[str],
        *,
        title: str | None = None,
        show_rows: bool = False,
        static: bool = False,
        language: str | None = None,
    ) -> Path:
        """Write the result as one HTML page that needs no network.

        Parameters
        ----------
        path : str or path-like
            The file to write, whose name ends in ``.html``.
        title : str, optional
            The heading. By default it names the target or the statistic.
        show_rows : bool, default False
            Whether the chart of the fits also shows the rows, at most 1,000 of them, and
            figures about fewer than five people are shown.
        static : bool, default False
            Whether to leave out the scripts, so that charts are pictures with no tooltips.
        language : str, optional
            "en" or "es". By default it is the result's own.

        Returns
        -------
        pathlib.Path
            The page that was written.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> ds.nbboot.report("digits.html", static=True).name
        'digits.html'
        """
        from nbboot.report.page import write_page

        with shown_in(self._ds, language):
            return write_page(self._ds, path, title=title, show_rows=show_rows, static=static)

    def export(
        self, folder: str | PathLike[str], *, show_rows: bool = False, language: str | None = None
    ) -> Path:
        """Write the page's figures as SVG and PNG, its tables as CSV, and its words as text.

        Parameters
        ----------
        folder : str or path-like
            Made if need be. An earlier export there is replaced, and no other file is touched.
        show_rows : bool, default False
            Whether to show rows, and figures about fewer than five people, as in `report`.
        language : str, optional
            "en" or "es". By default it is the result's own.

        Returns
        -------
        pathlib.Path
            The folder. For two classes or survival, it also has a TRIPOD+AI checklist.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> (ds.nbboot.export("digits") / "figure-01-distribution.svg").exists()
        True
        """
        from nbboot.report.paper import export

        with shown_in(self._ds, language):
            return export(self._ds, folder, show_rows=show_rows)

    def save(self, path: str | PathLike[str]) -> Path:
        """Write the result to a netCDF file that `nbboot.load` reads. It holds the data.

        Parameters
        ----------
        path : str or path-like
            The file to write, whose name ends in ``.nc``.

        Returns
        -------
        pathlib.Path
            The file that was written.

        Examples
        --------
        >>> import nbboot
        >>> ds = nbboot.bootstrap([3, 1, 4, 1, 5, 9, 2, 6], "mean", rng=0)
        >>> float(nbboot.load(ds.nbboot.save("digits.nc"))["estimate"])
        3.875
        """
        from nbboot.results.storage import save

        return save(self._ds, path)


class TargetsAccessor(Accessor):
    """`tree.nbboot`, for several targets. Each child has a `.nbboot` of its own too."""

    _ds: Any

    @property
    def results(self) -> dict[str, xr.Dataset]:
        """Each target's result, under the target's name just as the table has it."""
        from nbboot.results.targets import by_target

        return by_target(self._ds)

    @property
    def decision(self) -> "dict[str, Decision | None]":  # type: ignore[override]
        """Each target's decision."""
        return {name: Accessor(ds).decision for name, ds in self.results.items()}

    def verdict(self, *, language: str | None = None) -> str:
        """How many of the targets can be predicted, and then the verdict on each."""
        from nbboot.present import targets

        with shown_in(self._ds, language):
            return targets.verdict(targets.read(self._ds))

    @property
    def cautions(self) -> list[Caution]:
        """The cautions of all the targets, the gravest first. Each names those that it is about."""
        from nbboot.present import targets

        with shown_in(self._ds):
            return targets.cautions(targets.read(self._ds))

    def summary(self) -> pd.DataFrame:
        """The targets' summaries, one under the other."""
        tables = {name: Accessor(ds).summary() for name, ds in self.results.items()}
        return pd.concat(tables, names=["target"])

    def plot(
        self, kind: str | None = None, *, show_rows: bool = False, language: str | None = None
    ) -> Any:
        """A chart is about one target, so this says how to ask for it."""
        first = next(iter(self._ds.children))
        raise InputError(f"A chart is about one target. Use tree[{first!r}].nbboot.plot().")


@xr.register_datatree_accessor("nbboot")  # type: ignore[no-untyped-call,untyped-decorator]
def _of_tree(tree: Any) -> Accessor:
    return Accessor(tree.to_dataset()) if tree.is_leaf else TargetsAccessor(tree)
