"""The commands that apply a saved model to a second table: `predict` and `evaluate`."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from nbboot.cli.terminal import say
from nbboot.options.applying import Applying, Evaluating, Predicting

_FILES = ("result", "table")


def _parameters(kind: type[Applying]) -> list[click.Parameter]:
    files = [click.Argument([name], metavar=kind.options()[name].metavar) for name in _FILES]
    return [*files, *(flag for flag in kind.flags() if flag.name not in _FILES)]


@click.command(params=_parameters(Predicting))
def predict(**options: Any) -> None:
    """Predict the rows of a second table, with intervals, into a CSV.

    \b
    nbboot predict crashes-report.nc new.csv -o predictions.csv
    """
    from nbboot.report import sheet

    run = Predicting.from_mapping(options)
    path = sheet.sheet_path(run.output, str(run.table), str(run.result))
    say(str(run.final).strip("<>"))
    table = run.read()
    predictions = run.predictions(table)
    cells, doubts = run.cells_with_points(table)
    written, renamed = sheet.beside_table(cells, predictions)
    sheet.write_sheet(written, path, str(run.table))
    for note in [*table.notes, *doubts, *renamed]:
        say(note)
    if outside := int(predictions["extrapolated"].sum()):
        say(f"Rows outside the validated data, marked as extrapolated: {outside:,}.")
    click.echo(f"Wrote {path}. Rows predicted: {len(predictions):,}.")


@click.command(params=_parameters(Evaluating))
def evaluate(**options: Any) -> None:
    """Test a saved model on a table with known targets, and write the page.

    \b
    nbboot evaluate crashes-report.nc next-year.csv --by site
    """
    from nbboot.report import printing
    from nbboot.report.destination import Destination, spare
    from nbboot.report.page import write_page

    run = Evaluating.from_mapping(options)
    destination = Destination(Destination.page_for(run.output, str(run.table), "evaluate"))
    spare([destination.page], [run.table, run.result], "output")
    destination.check_page()
    with redirect_stdout(sys.stderr):  # whatever the user's module prints
        ds = run.evaluation()
    destination.check_page()  # again, since a refit can take long
    write_page(ds, destination.page, show_rows=run.show_rows, static=run.static)
    for note in printing.notes(ds):
        say(note)
    click.echo(printing.as_printed(ds, run.json, run.show_rows))
    say(f"Wrote {destination.page}.")
