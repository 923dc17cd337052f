"""An executed notebook as one self-contained page, with its code hidden."""

import base64
import hashlib
import json
import re
from dataclasses import dataclass, field
from html import escape
from textwrap import wrap
from typing import Any

from nbboot.charts.bundle import vega_script
from nbboot.charts.marks import Spec
from nbboot.charts.render import mime_bundle
from nbboot.checks.limits import can_draw_pictures
from nbboot.report.notebook.markup import inert, strip_ansi
from nbboot.report.resources import resource, templates
from nbboot.words.messages import say

_WIDGET = "application/vnd.jupyter.widget-view+json"
# Altair's default renderer loads Vega from a CDN, then calls it with the spec.
_ALTAIR_CALL = re.compile(r"vegaEmbed.*?^\s*\}\)\((?=\{)", re.DOTALL | re.MULTILINE)
HIDING_TAGS = {"remove-cell", "remove_cell"}
_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'"
)


@dataclass(frozen=True)
class Shown:
    """At most one of `image`, `html`, `markdown`, `text` and `folded` is set."""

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
    folded: tuple["Shown", ...] = ()
    summary: str = ""
    anchor: str = ""


def export(notebook: Any, *, static: bool = False) -> str:
    """Markdown cells and outputs appear, but for cells tagged `remove-cell` and for stderr.

    `static` leaves out the scripts, so that the charts stay pictures.
    """
    parts, titles = [], []
    for cell in notebook["cells"]:
        if HIDING_TAGS & set(cell["metadata"].get("tags", ())):
            continue
        if cell["cell_type"] == "markdown":
            parts.append(_markdown(cell["source"], cell.get("attachments")))
        for output in cell.get("outputs", ()):
            parts.append(shown(output))
            titles.append(output.get("metadata", {}).get("nbboot", {}).get("title"))
    script = "" if static else _script()
    title = next(filter(None, titles), say("nbboot report"))
    values = {"title": title, "parts": parts, "script": script, "policy": _policy(script)}
    page = templates().get_template("report/index.html.j2")
    return page.render(values, inert=inert, strip_ansi=strip_ansi)


def _markdown(source: str, attachments: dict[str, Any] | None = None) -> Shown:
    from nbboot.report.notebook.markdown import from_markdown

    return Shown(markdown=from_markdown(source, attachments))


def _script() -> str:
    starter = resource("templates") / "report" / "charts.js"
    return vega_script() + starter.read_text(encoding="utf-8")


def _policy(script: str) -> str:
    if not script:
        return _POLICY
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return f"{_POLICY}; script-src 'sha256-{digest}' 'unsafe-eval'"  # Vega compiles expressions


def shown(output: dict[str, Any]) -> Shown:
    if output.get("output_type") == "stream":
        return Shown(text=output["text"] if output["name"] == "stdout" else "")
    data, metadata = output.get("data", {}), output.get("metadata", {})
    if metadata.get("nbboot", {}).get("notebook_only"):
        return Shown()
    if fold := metadata.get("nbboot", {}).get("fold"):
        inside = tuple(map(shown, fold["outputs"]))
        return Shown(folded=inside, summary=fold["summary"], anchor=fold["anchor"])
    spec = _spec(data)
    if spec and "image/png" not in data:
        if not can_draw_pictures():
            return _without_picture(spec, metadata)
        try:
            data, metadata = mime_bundle(spec, str(spec.get("description", say("A chart"))))
        except ValueError:
            failed = say("A chart could not be drawn here. Its data must be in the notebook.")
            return Shown(text=failed)
    if not spec and "text/html" in data:
        return Shown(html=data["text/html"], ours="nbboot" in metadata)
    for kind in ("image/png", "image/jpeg", "image/svg+xml"):
        if kind in data:
            return _picture(kind, data[kind], metadata, spec)
    for kind in ("text/markdown", "text/latex"):  # the TeX stands between dollar signs
        if kind in data:
            return _markdown(data[kind])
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
    text = say(
        "This chart has no picture, because a limit on memory (ulimit -v) kept one from being "
        "drawn. It appears where the page runs scripts, in a report that was made without --static."
    )
    lines = "".join(
        f'<text x="16" y="{30 + 22 * place}">{escape(line)}</text>'
        for place, line in enumerate(wrap(text, 70))
    )
    notice = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="520" height="118" '
        f'font-family="sans-serif" font-size="14" fill="#545b64">{lines}</svg>'
    )
    about = {"alt": text} | metadata.get("image/png", {})
    role = metadata.get("nbboot", {}) | {"mail": False}
    return _picture("image/svg+xml", notice, {"image/svg+xml": about, "nbboot": role}, spec)


def _picture(kind: str, content: str, metadata: dict[str, Any], spec: Spec | None) -> Shown:
    if kind == "image/svg+xml":
        content = base64.b64encode(content.encode()).decode()
    about, role = metadata.get(kind, {}), metadata.get("nbboot", {})
    return Shown(
        image=f"data:{kind};base64,{''.join(content.split())}",
        alt=about.get("alt", say("A picture")),
        size={side: about[side] for side in ("width", "height") if side in about},
        # Without its label, the page's own Vega-Lite draws the spec and logs no warning.
        spec=spec and {key: value for key, value in spec.items() if key != "$schema"},
        caption=role.get("caption", ""),
        mail=role.get("mail", False),
    )
