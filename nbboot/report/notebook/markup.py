"""Text and HTML from a notebook, as markup that runs nothing and fetches nothing."""

import re

import nh3
from bs4 import BeautifulSoup

_LAYOUT = "address label main meter picture progress section style tfoot"
_DRAWING = """svg g defs title desc path rect circle ellipse line polyline polygon text tspan
    clipPath linearGradient stop marker use"""
_MATHS = """math mi mn mo ms mtext mrow mfrac msqrt mroot msub msup msubsup munder mover
    munderover mtable mtr mtd mspace mstyle"""
_ATTRIBUTES = """class id style title lang dir role tabindex open hidden align valign border
    width height value min max display mathvariant viewBox preserveAspectRatio transform d points
    x y dx dy x1 x2 y1 y2 cx cy r rx ry offset fill stroke opacity href
    accent columnalign displaystyle linethickness maxsize minsize scriptlevel stretchy"""
_PREFIXES = "aria- data- clip- fill- font- marker- stop- stroke- text- dominant-"
_ANSI = re.compile(r"\x1b\[.*?[@-~]")


def strip_ansi(text: str) -> str:
    return _ANSI.sub("", text)


def inert(markup: str) -> str:
    return nh3.clean(
        _with_embedded_pictures_only(markup),
        tags=nh3.ALLOWED_TAGS | set(f"{_LAYOUT} {_DRAWING} {_MATHS}".split()),
        clean_content_tags={"script"},  # not style, with which pandas formats a table
        attributes=nh3.ALLOWED_ATTRIBUTES | {"*": set(_ATTRIBUTES.split())},
        generic_attribute_prefixes=set(_PREFIXES.split()),
        url_schemes={"data", "http", "https", "mailto"},
        attribute_filter=_without_loads,
    )


def _with_embedded_pictures_only(markup: str) -> str:
    """Any other would show as broken, so its description takes its place."""
    soup = BeautifulSoup(markup, "html.parser")
    outside = soup.select("img:not([src^='data:'])")
    for image in outside:
        image.replace_with(str(image.get("alt") or ""))
    return str(soup) if outside else markup


def _without_loads(tag: str, attribute: str, value: str) -> str | None:
    """A picture must be embedded, and only a link may point outside the page."""
    embedded = value.strip().lower().startswith("data:")
    if attribute == "src":
        return value if embedded else None
    if attribute == "href" and (embedded or (tag != "a" and not value.startswith("#"))):
        return None
    return value
