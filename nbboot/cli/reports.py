"""The commands that write reports: `report`, `bootstrap`, `demo` and `batch`."""

from pathlib import Path
from typing import Any

import click

from nbboot.cli.sending import mail_page
from nbboot.cli.terminal import A_PATH, say
from nbboot.options import demos, kinds
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.run import Run
from nbboot.options.validation import ValidationRun

DEMO_OPTIONS = ("output", "static", "json", "show_rows", "seed", "email", "eml")


@click.command(params=ValidationRun.flags())
def report(**options: Any) -> None:
    """Validate a model on a table, and write the report.

    \b
    nbboot report crashes.csv --target accel --model polynomial
    """
    _produce(ValidationRun.from_mapping(options))


@click.command(params=BootstrapRun.flags())
def bootstrap(**options: Any) -> None:
    """Find how sure a statistic is, and write the report.

    \b
    nbboot bootstrap failures.csv --column hours --statistic median
    """
    _produce(BootstrapRun.from_mapping(options))


@click.command(params=[flag for flag in ValidationRun.flags() if flag.name in DEMO_OPTIONS])
@click.argument("name", type=click.Choice(list(demos.RUNS)), default="sine")
def demo(name: str, **options: Any) -> None:
    """Write a report on an example, with no file and no network."""
    _produce(ValidationRun.from_mapping(options | demos.demo_options(name)))


@click.command()
@click.argument("runs", metavar="RUNS.toml", type=A_PATH)
@click.option("-o", "--output", metavar="FOLDER", type=A_PATH, help="[default: RUNS-reports]")
@click.option("--n-jobs", metavar="N", help="Runs at a time; by default one a core, up to 8.")
def batch(runs: Path, output: Path | None, n_jobs: str | None) -> None:
    """Write the reports that a file lists, and an index of them."""
    from nbboot.report.batch.run import run_batch

    folder = output or Path(f"{runs.stem}-reports")
    folder = folder.expanduser().resolve() if ".." in folder.parts else folder
    rows = run_batch(runs, folder, kinds.workers("n_jobs", n_jobs) if n_jobs else None, say)
    ready = sum(bool(row.record) for row in rows)
    click.echo(f"{ready} of {len(rows)} reports are ready: {folder / 'index.html'}")
    if troubled := [row.job.label for row in rows if row.problem]:
        raise click.ClickException(f"Failed to finish or to mail: {'; '.join(troubled)}.")


def _produce(run: Run) -> None:
    from nbboot.report import printing, production
    from nbboot.report.destination import Destination

    production.check(run)
    for limitation in production.limitations():
        say(limitation)
    say(f"Working on {run.table} ...")
    ds, destination = production.produce(run), Destination.of(run)
    for note in printing.notes(ds):
        say(note)
    click.echo(printing.as_printed(ds, run.json, run.show_rows))
    say(f"Wrote {destination.page}. The .nc and .ipynb beside it are as private as the table.")
    if run.email:
        mail_page(destination.page, run.email, run.eml)
