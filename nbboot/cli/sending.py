"""`nbboot send`."""

from pathlib import Path

import click

from nbboot.cli.terminal import say
from nbboot.options.run import Run


@click.command()
@click.argument("page", metavar="REPORT.html")
@click.argument("more", metavar="", nargs=-1)
@click.option("--to", metavar="ADDRESS...", multiple=True, required=True, help="One or more.")
@click.option("--eml", metavar="FILE", help=Run.options()["eml"].help)
def send(page: str, more: tuple[str, ...], to: tuple[str, ...], eml: str | None) -> None:
    """Mail a report.

    The server is set by NBBOOT_SMTP_URL, the sender by NBBOOT_MAIL_FROM, and the login by
    NBBOOT_SMTP_PASSWORD or NBBOOT_SMTP_TOKEN.
    """
    mail_page(Path(page).expanduser(), (*to, *more), eml)


def mail_page(page: Path, to: tuple[str, ...], eml: str | None) -> None:
    from nbboot.report import mail

    mail.send(page, to, eml=eml)
    say(f"Wrote the draft {eml}." if eml else f"Sent to {', '.join(to)}.")
