"""A notebook's Markdown as HTML. Only a page that has some pays for importing nbconvert."""

import re
from typing import Any

from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath

# What lies between the dollar signs of "$5 or $10" and of "$5-$10".
_BETWEEN_PRICES = re.compile(r"\d.*[\s\-\u2013/(]", re.DOTALL)


def from_markdown(source: str, attachments: dict[str, Any] | None = None) -> str:
    renderer = MathsRenderer(
        escape=False, attachments=attachments, embed_images=True, exclude_anchor_links=True
    )
    return str(MarkdownWithMath(renderer=renderer).render(source))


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


def _mathml(tex: str, display: str) -> str | None:
    from latex2mathml.converter import convert

    # It knows `aligned`, the usual way to line up equations, only by this other name.
    tex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", tex)
    try:
        return convert(tex, display=display)
    except Exception:  # its errors share no base class
        return None
