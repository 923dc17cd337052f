"""An executed notebook as one self-contained page, with its code hidden."""

import base64
import hashlib
from functools import cache
from typing import Any

import vl_convert
from nbconvert import TemplateExporter
from nbconvert.filters.markdown_mistune import MarkdownWithMath

from nbboot.report.notebook.maths import MathsRenderer, latex_as_markdown
from nbboot.report.notebook.outputs import Shown, shown
from nbboot.report.notebook.sanitising import inert
from nbboot.report.resources import resource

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
