"""Choose how one notebook output appears on the page."""

import base64
import json
import re
from dataclasses import dataclass, field
from typing import Any

from nbboot.charts.marks import Spec
from nbboot.charts.render import mime_bundle
from nbboot.checks.memory import can_draw_pictures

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
