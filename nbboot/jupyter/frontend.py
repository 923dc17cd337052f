"""What is on the other end of the kernel, and how a chart reaches it without a network."""

import os
from typing import Any

from IPython.core.getipython import get_ipython


def _request() -> dict[str, Any] | None:
    """The message that the kernel is answering, or None outside a kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return None if kernel is None else dict(kernel.get_parent().get("content", {}))


def is_unattended() -> bool:
    """Whether papermill or nbconvert runs the notebook: nobody is there to answer `input()`."""
    request = _request() or {}
    # Voila runs it in the same way, but for a reader. It sets this in any kernel, preheated or not.
    return request.get("allow_stdin") is False and "VOILA_PREHEAT" not in os.environ


def is_watched() -> bool:
    return _request() is not None and not is_unattended()


def enable_offline_altair() -> None:
    """Draw your own altair charts as nbboot draws its own: offline, in the same theme."""
    import altair as alt

    from nbboot.charts import theme
    from nbboot.charts.render import mime_bundle

    def render(spec: dict[str, Any], **_: Any) -> Any:
        themed = spec | {"config": theme.config() | {"aria": True} | spec.get("config", {})}
        return theme.in_page_colours(mime_bundle(themed))

    alt.renderers.register("nbboot", render)
    alt.renderers.enable("nbboot")
