"""Build the message: plain text, HTML with inline charts, and the page attached."""

import base64
import re
from dataclasses import dataclass, replace
from email import policy
from email.header import Header
from email.headerregistry import Address
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from html import escape
from pathlib import Path
from typing import cast

from bs4 import BeautifulSoup, Tag

from nbboot.errors import InputError
from nbboot.report.mail.settings import is_international
from nbboot.report.resources import templates
from nbboot.words.language import LANGUAGES, speaking
from nbboot.words.messages import say, say_n

MAX_PAGE_BYTES = 15_000_000  # base64 adds a third, and most servers stop at 25 MB
PNG_PREFIX = "data:image/png;base64,"

# Bytes of markup that each part may fill. Gmail clips a body at 102 KB, and base64 adds a third.
TITLE_BYTES, CAPTION_BYTES, TEXT_BYTES, SECTION_BYTES = 600, 1_500, 4_000, 20_000
MARKUP_BYTES = 400  # around each paragraph

WIDTH = 640
LINE_LENGTH = 78

# Seven bits pass through every server, and headers that we encode ourselves stay as they are.
POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


@dataclass(frozen=True)
class InlineImage:
    png: bytes
    alt: str
    caption: str
    width: int


@dataclass(frozen=True)
class Digest:
    name: str
    page: bytes
    title: str
    verdict: list[str]
    cautions: list[str]
    charts: list[InlineImage]
    language: str | None = None


def read_digest(report: Path, language: str | None = None) -> Digest:
    shown = f"report={str(report)!r}"
    try:
        with report.expanduser().open("rb") as file:
            page = file.read(MAX_PAGE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{shown} cannot be read ({error.strerror}). Check the path.") from error
    # A notebook can quote a whole page, so the file itself must start as one.
    is_html = re.match(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", page, re.IGNORECASE)
    soup = BeautifulSoup(page.decode(errors="replace") if is_html else "", "html.parser")
    if not soup.select_one('meta[name="generator"][content="nbboot"]'):
        raise InputError(
            f"{shown} is not a page written by nbboot. Give the .html file; the .nc and .ipynb "
            "hold your data, and are never sent."
        )
    if len(page) > MAX_PAGE_BYTES:
        raise InputError(
            f"{shown} is over {MAX_PAGE_BYTES / 1e6:.0f} MB, which is too large to mail. "
            "Remove the largest outputs that were added to its notebook."
        )
    own = str(soup.html.get("lang")) if soup.html else ""
    if language is None and own in LANGUAGES:
        language = own
    with speaking(language):
        return replace(_digest(report.name, page, soup, shown), language=language)


def _digest(name: str, page: bytes, soup: BeautifulSoup, shown: str) -> Digest:
    try:
        charts = [_chart(image) for image in soup.select("figure[data-mail] img", limit=1)]
    except ValueError as error:
        raise InputError(f"{shown} has a damaged chart. Write the report again.") from error
    if not (verdict := _section(soup.select("#verdict p, #verdict [data-line]"))):
        raise InputError(f"{shown} has no verdict. Write the report again.")
    title = _shorten(soup.title.get_text() if soup.title else "", TITLE_BYTES)
    title = title or say("nbboot report")
    cautions = _section(soup.select("#cautions > ul li"), len(soup.select("#cautions details li")))
    return Digest(name, page, title, verdict, cautions, charts)


def _chart(image: Tag) -> InlineImage:
    png = base64.b64decode(str(image.get("src")).removeprefix(PNG_PREFIX), validate=True)
    figure = image.find_parent("figure")
    caption = figure.find("figcaption") if figure else None
    return InlineImage(
        png,
        alt=_shorten(str(image.get("alt", "")), CAPTION_BYTES),
        caption=_shorten(caption.get_text() if caption else "", CAPTION_BYTES),
        width=round(float(str(image.get("width") or int.from_bytes(png[16:20])))),
    )


def _section(items: list[Tag], folded: int = 0) -> list[str]:
    texts: list[str] = []
    room = SECTION_BYTES
    for item in items:
        text = _shorten(str(item.get("data-line") or item.get_text()), TEXT_BYTES)
        room -= _size(text) + MARKUP_BYTES
        if room < 0:
            break
        texts.append(text)
    left = len(items) + folded - len(texts)
    more = say_n("The attached report has {n} more.", "The attached report has {n} more.", n=left)
    return [*texts, more] if left else texts


def _size(text: str) -> int:
    return len(escape(text).encode())


def _shorten(text: str, size: int) -> str:
    """`text` on one line, cut to fill at most about `size` bytes of markup."""
    whole = short = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    while _size(short) > size:
        short = short[: len(short) * size // _size(short)]
    return short if short == whole else f"{short}\N{HORIZONTAL ELLIPSIS}"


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
    with speaking(digest.language):
        attached = say(
            "The full report, with its charts and methods, is attached as {file}. Save it and open "
            "it in a browser; it needs no connection.",
            file=attachment,
        )
        values = {"digest": digest, "attached": attached, "ids": ids, "width": WIDTH}
        text = templates().get_template("mail/body.txt.j2").render(values)
        html = templates().get_template("mail/body.html.j2").render(values)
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
