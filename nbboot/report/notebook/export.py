"""An executed notebook as one self-contained page, with its code hidden."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import nh3
import vl_convert
from bs4 import BeautifulSoup
from nbconvert import TemplateExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

from nbboot.charts.marks import Spec
from nbboot.charts.render import mime_bundle
from nbboot.checks.limits import can_draw_pictures
from nbboot.report.resources import resource

_WIDGET = "application/vnd.jupyter.widget-view+json"
# Altair's default renderer loads Vega from a CDN, then calls it with the spec.
_ALTAIR_CALL = re.compile(r"vegaEmbed.*?^\s*\}\)\((?=\{)", re.DOTALL | re.MULTILINE)
_NO_PICTURE = (
    "This chart has no picture, because a limit on memory (ulimit -v)",
    "kept one from being drawn. It appears where the page runs scripts,",
    "in a report that was made without --static.",
)


@dataclass(frozen=True)
class Shown:
    """At most one of `image`, `html`, `markdown` and `text` is set."""

    image: str = ""
    alt: str = ""
    size: dict[str, Any] = field(default_factory=dict)
    spec: Spec | None = None
    caption: str = ""
    mail: bool = False
    html: str = ""
    ours: bool = False
    markdown: str = ""
    text: str = ""


def shown(output: dict[str, Any]) -> Shown:
    if output["output_type"] == "stream":
        return Shown(text=output["text"] if output["name"] == "stdout" else "")
    data, metadata = output.get("data", {}), output.get("metadata", {})
    if metadata.get("nbboot", {}).get("notebook_only"):
        return Shown()
    spec = _spec(data)
    if spec and "image/png" not in data:
        if not can_draw_pictures():
            return _without_picture(spec, metadata)
        try:
            data, metadata = mime_bundle(spec, str(spec.get("description", "A chart")))
        except ValueError:
            return Shown(text="A chart could not be drawn here. Its data must be in the notebook.")
    if not spec and "text/html" in data:
        return Shown(html=data["text/html"], ours="nbboot" in metadata)
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if kind in data:
            return _picture(kind, data[kind], metadata, spec)
    if "text/markdown" in data:
        return Shown(markdown=data["text/markdown"])
    return Shown(text="" if _WIDGET in data else data.get("text/plain", ""))


def _spec(data: dict[str, Any]) -> Spec | None:
    for kind, content in data.items():
        if kind.startswith("application/vnd.vegalite."):
            return dict(content)
    call = _ALTAIR_CALL.search(data.get("text/html", ""))
    if call is None:
        return None
    try:
        return dict(json.JSONDecoder().raw_decode(call.string, call.end())[0])
    except json.JSONDecodeError:
        return None


def _without_picture(spec: Spec, metadata: dict[str, Any]) -> Shown:
    """A notice holds the chart's place until the page's script draws it. Mail leaves it out."""
    lines = "".join(
        f'<text x="16" y="{30 + 22 * place}">{line}</text>'
        for place, line in enumerate(_NO_PICTURE)
    )
    notice = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="520" height="96" '
        f'font-family="sans-serif" font-size="14" fill="#545b64">{lines}</svg>'
    )
    about = {"alt": " ".join(_NO_PICTURE)} | metadata.get("image/png", {})
    role = metadata.get("nbboot", {}) | {"mail": False}
    return _picture("image/svg+xml", notice, {"image/svg+xml": about, "nbboot": role}, spec)


def _picture(kind: str, content: str, metadata: dict[str, Any], spec: Spec | None) -> Shown:
    if kind == "image/svg+xml":
        content = base64.b64encode(content.encode()).decode()
    about, role = metadata.get(kind, {}), metadata.get("nbboot", {})
    return Shown(
        image=f"data:{kind};base64,{''.join(content.split())}",
        alt=about.get("alt", "A picture"),
        size={side: about[side] for side in ("width", "height") if side in about},
        # Without its label, the page's own Vega-Lite draws the spec and logs no warning.
        spec=spec and {key: value for key, value in spec.items() if key != "$schema"},
        caption=role.get("caption", ""),
        mail=role.get("mail", False),
    )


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


# What lies between the dollar signs of "$5 or $10" and of "$5-$10".
_BETWEEN_PRICES = re.compile(r"\d.*[\s\-\u2013/(]", re.DOTALL)


class MathsRenderer(IPythonRenderer):
    """Markdown as Jupyter draws it. A formula that cannot be read stays as it was written."""

    def inline_math(self, body: str) -> str:
        if _BETWEEN_PRICES.fullmatch(body):
            return super().inline_math(body)
        return _mathml(body, "inline") or super().inline_math(body)

    def block_math(self, body: str) -> str:
        return _mathml(body, "block") or super().block_math(body)

    def latex_environment(self, name: str, body: str) -> str:
        whole = body if name.startswith("equation") else f"\\begin{{{name}}}{body}\\end{{{name}}}"
        return _mathml(whole, "block") or super().latex_environment(name, body)


def latex_as_markdown(output: dict[str, Any]) -> dict[str, Any]:
    """An output such as `IPython.display.Math`, whose TeX stands between dollar signs."""
    data = output.get("data", {})
    if "text/latex" not in data:
        return output
    return {**output, "data": {"text/markdown": data["text/latex"], **data}}


def _mathml(tex: str, display: str) -> str | None:
    from latex2mathml.converter import convert

    # It knows `aligned`, the usual way to line up equations, only by this other name.
    tex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", tex)
    try:
        return convert(tex, display=display)
    except Exception:  # its errors share no base class
        return None


HIDING_TAGS = {"remove-cell", "remove_cell"}
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'"
)


def export(notebook_node: Any, *, static: bool = False) -> str:
    """Markdown cells and outputs appear, but for cells tagged `remove-cell` and for stderr.

    `static` leaves out the scripts, so that the charts stay pictures.
    """
    cells = [c for c in notebook_node.cells if not HIDING_TAGS & set(c.metadata.get("tags", ()))]
    exporter = TemplateExporter(
        template_name="report",
        template_file="index.html.j2",
        extra_template_basedirs=[str(resource("templates"))],
        filters={"shown": _shown, "inert": inert, "markdown": _markdown},
        default_preprocessors=[],
        exclude_input=True,
        exclude_raw=True,
    )
    script = "" if static else page_script()
    resources = {"title": _title(cells), "script": script, "policy": _policy(script)}
    visible = type(notebook_node)(notebook_node, cells=cells)
    return str(exporter.from_notebook_node(visible, resources)[0])


@cache
def page_script() -> str:
    """Vega and the code that starts it. This is slow, so a caller with idle time can ask early."""
    starter = (resource("templates") / "report" / "charts.js").read_text(encoding="utf-8")
    return vl_convert.javascript_bundle(starter)


def _shown(output: dict[str, Any]) -> Shown:
    return shown(latex_as_markdown(output))


def _markdown(source: str, attachments: dict[str, Any] | None = None) -> str:
    renderer = MathsRenderer(
        escape=False, attachments=attachments, embed_images=True, exclude_anchor_links=True
    )
    return str(MarkdownWithMath(renderer=renderer).render(source))


def _title(cells: list[Any]) -> str:
    roles = (o.get("metadata", {}).get("nbboot", {}) for c in cells for o in c.get("outputs", ()))
    return next((str(role["title"]) for role in roles if "title" in role), "nbboot report")


def _policy(script: str) -> str:
    if not script:
        return _POLICY
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"{_POLICY}; script-src 'sha256-{digest}' 'unsafe-eval'"  # Vega compiles expressions
