"""Mail a report, or write the mail as a draft."""

import os
from collections.abc import Iterable
from pathlib import Path

from nbboot.errors import InputError
from nbboot.report.mail.digest import read_digest
from nbboot.report.mail.message import compose
from nbboot.report.mail.settings import find_sender, find_server, parse_recipients
from nbboot.report.mail.smtp import MailError as MailError
from nbboot.report.mail.smtp import deliver
from nbboot.results.files import check_destination, replacing

FilePath = str | os.PathLike[str]


def check(to: str | Iterable[str], *, eml: FilePath | None = None) -> None:
    """Raise `InputError` for an address or a setting that `send` would refuse. Sends nothing."""
    parse_recipients(to)
    if eml is None:
        find_sender(find_server())
        return
    find_sender(None)
    draft = check_destination(eml, "eml")
    if draft.exists() and draft.suffix.lower() != ".eml":
        raise InputError(
            f"eml={str(eml)!r} is another kind of file, and would be lost. "
            "Give a name that ends in .eml."
        )


def send(report: FilePath, to: str | Iterable[str], *, eml: FilePath | None = None) -> None:
    """Mail a report's verdict and main charts, with the page attached.

    The server is named by `NBBOOT_SMTP_URL`, `NBBOOT_SMTP_PASSWORD` and `NBBOOT_MAIL_FROM`.

    Parameters
    ----------
    report
        An HTML page written by nbboot. No other file is ever sent.
    to
        One address or several.
    eml
        Write a draft there, to open in a mail program, and send nothing.

    Raises
    ------
    MailError
        If any recipient was not reached. Its `delivered` lists those who were.
    """
    to = list(to) if isinstance(to, Iterable) and not isinstance(to, str) else to
    check(to, eml=eml)
    recipients = parse_recipients(to)
    if not isinstance(report, str | os.PathLike):
        raise InputError(
            f"report is a {type(report).__name__}. Give the path of a page, such as the one that "
            "ds.nbboot.report returns."
        )
    digest = read_digest(Path(report))
    server = find_server() if eml is None else None
    sender = find_sender(server)
    message = compose(digest, sender, recipients)
    if eml is not None:
        message["X-Unsent"] = "1"  # opens as a draft to send, not as mail received
        with replacing(eml) as draft:
            draft.write_bytes(message.as_bytes())
    elif server is not None and sender is not None:
        deliver(message.as_bytes(), sender.addr_spec, [r.addr_spec for r in recipients], server)
