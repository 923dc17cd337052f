"""What the commands share in talking to the user."""

from pathlib import Path

import click

A_PATH = click.Path(path_type=Path)


def say(message: str) -> None:
    """Everything but the answer goes to stderr."""
    click.echo(message, err=True)
