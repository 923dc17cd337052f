"""The commands that hand out notebooks: `lab` and `notebook`."""

from pathlib import Path

import click

from nbboot.cli.terminal import A_PATH, say
from nbboot.options.bootstrap import BootstrapRun
from nbboot.options.validation import ValidationRun

NOTEBOOKS = [Path(kind.notebook_name).stem for kind in (ValidationRun, BootstrapRun)]


@click.command()
@click.argument("folder", type=A_PATH, default="nbboot-tutorials")
@click.option("--port", type=click.IntRange(1, 65535), metavar="N", help="[default: 8888]")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option("--allow-root", is_flag=True, help="Start even as root, as in a container.")
def lab(folder: Path, port: int | None, no_browser: bool, allow_root: bool) -> None:
    """Copy the tutorials into a folder, and open JupyterLab there."""
    from nbboot.report.notebook.lab import copy_tutorials, open_lab, require_lab

    require_lab()
    copied = copy_tutorials(folder)
    say(f"Tutorials copied to {folder}: {len(copied)}. Any that were there are kept as they are.")
    flags = {f"--port={port}": port, "--no-browser": no_browser, "--allow-root": allow_root}
    open_lab(folder, [flag for flag, wanted in flags.items() if wanted])


@click.command()
@click.argument("kind", type=click.Choice(NOTEBOOKS), default=NOTEBOOKS[0])
@click.option("-o", "--output", metavar="FILE", type=A_PATH, help="[default: KIND.ipynb]")
def notebook(kind: str, output: Path | None) -> None:
    """Copy a report notebook, to extend and pass to --notebook."""
    from nbboot.report.notebook.lab import copy_notebook

    say(f"Wrote {copy_notebook(f'{kind}.ipynb', output)}")
