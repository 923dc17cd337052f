"""Mail a report, or write the mail as a draft."""

import os
from collections.abc import Iterable
from pathlib import Path

from nbboot.checks.arguments import several
from nbboot.errors import InputError
from nbboot.report.mail.message import compose, read_digest
from nbboot.report.mail.settings import find_sender, find_server, given_sender, parse_recipients
from nbboot.report.mail.smtp import Letter, deliver
from nbboot.report.mail.smtp import MailError as MailError
from nbboot.results.files import Readers, check_destination, replacing

FilePath = str | os.PathLike[str]


def check(to: str | Iterable[str], *, eml: FilePath | None = None) -> None:
    """Raise `InputError` for an address or a setting that `send` would refuse. Sends nothing."""
    parse_recipients(to)
    if eml is None:
        find_sender(find_server())
        return
    given_sender()
    draft = check_destination(eml, "eml")
    if draft.exists() and draft.suffix.lower() != ".eml":
        raise InputError(
            f"eml={str(eml)!r} is another kind of file, and would be lost. "
            "Give a name that ends in .eml."
        )


def send(
    report: FilePath,
    to: str | Iterable[str],
    *,
    eml: FilePath | None = None,
    language: str | None = None,
) -> None:
    """Mail a report's first screen, with the page attached.

    The environment names the server (``NBBOOT_SMTP_URL``), the sender (``NBBOOT_MAIL_FROM``) and
    the login (``NBBOOT_SMTP_PASSWORD``, or ``NBBOOT_SMTP_TOKEN`` for OAuth). A draft needs none.

    Parameters
    ----------
    report : str or path-like
        An HTML page written by nbboot. No other file is ever sent.
    to : str or iterable of str
        One address or several, each as ``ana@example.org`` or ``Ana Ruiz <ana@example.org>``.
    eml : str or path-like, optional
        Write a draft to this file, to open in a mail program, and send nothing.
    language : str, optional
        "en" or "es", for the mail's own sentences; by default the page's. The verdict and the
        cautions are quoted from the page, so write that in the same language.

    Returns
    -------
    None
        Every recipient was reached, or the draft was written.

    Raises
    ------
    InputError
        If an address, a setting or the page is not valid. Nothing is sent.
    nbboot.report.mail.MailError
        If any recipient was not reached. Its ``refused`` and ``delivered`` list the addresses.

    Examples
    --------
    >>> from pathlib import Path
    >>> import nbboot
    >>> result = nbboot.bootstrap([3, 5, 7, 18, 43, 85, 91, 98], "mean", replicates=200, rng=0)
    >>> page = result.nbboot.report("hours.html", static=True)
    >>> nbboot.send(page, "bo@example.org", eml="hours.eml")
    >>> "To: bo@example.org" in Path("hours.eml").read_text()
    True
    """
    to = several(to)  # it is read twice
    check(to, eml=eml)
    recipients = parse_recipients(to)
    if not isinstance(report, str | os.PathLike):
        raise InputError(
            f"report is a {type(report).__name__}. Give the path of a page, such as the one that "
            "ds.nbboot.report returns."
        )
    digest = read_digest(Path(report), language)
    if eml is None:
        server = find_server()
        deliver(Letter(digest, find_sender(server), recipients), server)
        return
    message = compose(digest, given_sender(), recipients)
    message["X-Unsent"] = "1"  # opens as a draft to send, not as mail received
    with replacing(eml, Readers.of(Path(report), Path(eml))) as draft:
        draft.write_bytes(message.as_bytes())
