"""TeX in a notebook as MathML, which a browser draws with no script and no network."""

import re
from typing import Any

from nbconvert.filters.markdown_mistune import IPythonRenderer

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
