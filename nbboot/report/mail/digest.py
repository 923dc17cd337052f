"""What a mail shows of a report, taken from the page alone."""

import base64
import re
from dataclasses import dataclass
from html import escape
from pathlib import Path

from bs4 import BeautifulSoup, Tag

from nbboot.errors import InputError

MAX_PAGE_BYTES = 15_000_000  # base64 adds a third, and most servers stop at 25 MB
MAX_CHARTS = 4
PNG_PREFIX = "data:image/png;base64,"

# Bytes of markup that each part may fill. Gmail clips a body at 102 KB, and base64 adds a third.
TITLE_BYTES, CAPTION_BYTES, TEXT_BYTES, SECTION_BYTES = 600, 1_500, 4_000, 20_000
MARKUP_BYTES = 400  # around each paragraph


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


def read_digest(report: Path) -> Digest:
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
    try:
        charts = [_chart(image) for image in soup.select("figure[data-mail] img")[:MAX_CHARTS]]
    except ValueError as error:
        raise InputError(f"{shown} has a damaged chart. Write the report again.") from error
    if not (verdict := _section(soup.select("#verdict p"))):
        raise InputError(f"{shown} has no verdict. Write the report again.")
    title = _shorten(soup.title.get_text() if soup.title else "", TITLE_BYTES) or "nbboot report"
    return Digest(report.name, page, title, verdict, _section(soup.select("#cautions li")), charts)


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


def _section(items: list[Tag]) -> list[str]:
    texts: list[str] = []
    room = SECTION_BYTES
    for item in items:
        text = _shorten(item.get_text(), TEXT_BYTES)
        room -= _size(text) + MARKUP_BYTES
        if room < 0:
            return [*texts, f"The attached report has {len(items) - len(texts):,} more."]
        texts.append(text)
    return texts


def _size(text: str) -> int:
    return len(escape(text).encode())


def _shorten(text: str, size: int) -> str:
    """`text` on one line, cut to fill at most about `size` bytes of markup."""
    whole = short = " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())
    while _size(short) > size:
        short = short[: len(short) * size // _size(short)]
    return short if short == whole else f"{short}\N{HORIZONTAL ELLIPSIS}"
