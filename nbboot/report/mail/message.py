"""Build the message: plain text, HTML with inline charts, and the page attached."""

import re
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import cast

import jinja2

from nbboot.report.mail.digest import Digest
from nbboot.report.mail.settings import is_international
from nbboot.report.resources import resource

WIDTH = 640
LINE_LENGTH = 78

# Seven bits pass through every server, and headers that we encode ourselves stay as they are.
POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


def compose(digest: Digest, sender: Address | None, recipients: list[Address]) -> EmailMessage:
    # Left to itself, make_msgid would give away this machine's name.
    domain = sender.domain if sender and sender.domain.isascii() else "nbboot.invalid"
    addresses = [*recipients, sender] if sender else recipients
    message = EmailMessage(POLICY.clone(utf8=any(map(is_international, addresses))))
    _set_subject(message, digest.title)
    if sender:
        _set_addresses(message, "From", [sender])
    _set_addresses(message, "To", recipients)
    message["Date"] = formatdate(localtime=True)
    message.set_raw("Message-ID", make_msgid(domain=domain))

    attachment = _attachment_name(digest.name)
    ids = [make_msgid(domain="nbboot")[1:-1] for _ in digest.charts]
    values = {"digest": digest, "attachment": attachment, "ids": ids, "width": WIDTH}
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resource("templates") / "mail"),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        trim_blocks=True,
    )
    text, html = (
        templates.get_template(f"body.{kind}.j2").render(values) for kind in ("txt", "html")
    )
    message.set_content(text, cte="quoted-printable")
    message.add_alternative(html, subtype="html", cte="base64")
    body = cast(EmailMessage, message.get_body(["html"]))
    for number, (chart, name) in enumerate(zip(digest.charts, ids, strict=True), 1):
        file = f"chart-{number}.png"
        body.add_related(
            chart.png, "image", "png", cid=f"<{name}>", filename=file, disposition="inline"
        )
    if digest.charts:
        body.set_param("type", "text/html")
    message.add_attachment(
        digest.page, "text", "html", filename=attachment, params={"charset": "utf-8"}
    )
    return message


def _set_addresses(message: EmailMessage, header: str, addresses: list[Address]) -> None:
    """Python's own folding can encode a comma, which loses a recipient (cpython#100884)."""
    in_utf8 = cast("policy.EmailPolicy[EmailMessage]", message.policy).utf8
    written = [
        str(address)
        if in_utf8 or address.display_name.isascii()
        else f"{Header(address.display_name, 'utf-8').encode()} <{address.addr_spec}>"
        for address in addresses
    ]
    fits = len(f"{header}: {', '.join(written)}") <= LINE_LENGTH
    message.set_raw(header, (", " if fits else ",\n ").join(written))


def _set_subject(message: EmailMessage, title: str) -> None:
    if title.isascii() and "=?" not in title:
        message["Subject"] = title
    else:  # assignment would decode a title that looks like an encoded word, line breaks and all
        message.set_raw("Subject", Header(title, "utf-8", header_name="Subject").encode())


def _attachment_name(name: str) -> str:
    """A name that any system can save, and opens in a browser."""
    printable = "".join(c if c.isprintable() else "_" for c in Path(name).stem)
    return re.sub(r'[<>:"/\\|?*]', "_", printable).strip() + ".html"
