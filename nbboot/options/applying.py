"""The options of `nbboot predict` and `nbboot evaluate`, which apply a saved model to a table."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import xarray as xr

from nbboot.analyses.options import StakeOptions, column, language_option, option, switch
from nbboot.checks import arguments
from nbboot.errors import InputError
from nbboot.options import models
from nbboot.options.option import export_option
from nbboot.options.reading import Reading
from nbboot.options.user_code import load_reference


@dataclass(frozen=True, kw_only=True)
class Applying(Reading):
    result: str = option(
        arguments.path, "RESULT.nc", "A saved result of report or validate.", scope="delivery"
    )
    table: str = option(
        arguments.path, "NEW_TABLE", "A CSV, Excel, SPSS, Stata, SAS or Parquet file."
    )
    model: str | None = option(
        arguments.text, "MODULE:OBJECT", "Your own model, as it was validated."
    )
    exposure: str | None = column("For counts; by default the validation's column.")

    def load(self) -> tuple[xr.Dataset, Any]:
        """The saved result, and its final model."""
        from nbboot.final.model import final_model
        from nbboot.results.storage import load

        ds = load(self.result)
        if self.model is None:
            return ds, final_model(ds)
        own = models.own_model(load_reference("model", self.model), None, None)
        return ds, final_model(ds, own.value)


@dataclass(frozen=True, kw_only=True)
class Predicting(Applying):
    output: str | None = option(arguments.path, "FILE.csv", "By default, TABLE-predictions.csv.")
    confidence: float = option(arguments.share_like(0.95), "LEVEL", "Of every interval.", 0.95)


@dataclass(frozen=True, kw_only=True)
class Evaluating(StakeOptions, Applying):
    subcommand: ClassVar[str] = "evaluate"
    title: ClassVar[None] = None

    target: str | None = column("The target, if it has another name than in the validation.")
    event: str | None = column("How each follow-up ended; by default the validation's column.")
    weights: str | None = column("The rows' weights; by default the validation's column, if any.")
    by: str | None = column("Also give figures for each value of this column.")
    groups: str | None = column(
        "Rows of one group belong together; by default as in the validation."
    )
    no_groups: bool = switch("The rows are independent, even if the validated ones were not.")
    recalibrate: bool = switch(
        "Also fit the model's level and slope to this table, into TABLE-recalibrated.nc.",
        scope="delivery",
    )
    output: str | None = option(
        arguments.path, "FILE.html", "By default, TABLE-evaluate.html.", scope="delivery"
    )
    language: str | None = language_option("By default it is the validation's.")
    show_rows: bool = switch("Show small groups on the page.")
    static: bool = switch("A small page without scripts.", scope="delivery")
    export: str | None = export_option()
    json: bool = switch("Print one JSON object.", scope="delivery")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.groups and self.no_groups:
            raise InputError(f"groups={self.groups!r} does not go with --no-groups. Give one.")

    def command(self) -> str:
        """It names no folder, since the page is passed on."""
        files = [Path(self.result).name, Path(self.table).name]
        return shlex.join(["nbboot", self.subcommand, *files, *self.page_flags()])
