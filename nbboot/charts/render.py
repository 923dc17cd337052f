"""Turn a Vega-Lite spec into a picture or a notebook output, with no network."""

import base64
import io
from typing import Any

import vl_convert
from PIL import Image

from nbboot.charts.figure import Spec

# JupyterLab bundles Vega-Lite 5 and shows a placeholder for a spec that is labelled 6.
VEGA_LITE = "application/vnd.vegalite.v5+json"
_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"
PIXEL_RATIO = 2


def png(spec: Spec) -> tuple[bytes, int, int]:
    """The picture, and its width and height in CSS pixels."""
    drawn = vl_convert.vegalite_to_png(spec, scale=PIXEL_RATIO, allowed_base_urls=[])
    image = Image.open(io.BytesIO(drawn))
    # A palette makes the file a quarter of the size, which keeps a page fit for mail.
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    small = io.BytesIO()
    flat.convert("RGB").quantize(64, Image.Quantize.MAXCOVERAGE).save(small, "PNG")
    return small.getvalue(), image.width // PIXEL_RATIO, image.height // PIXEL_RATIO


def mime_bundle(spec: Spec, alt: str = "A chart") -> tuple[dict[str, Any], dict[str, Any]]:
    """A notebook output's data and metadata: live in JupyterLab, a picture anywhere else."""
    picture, width, height = png(spec)
    data = {
        VEGA_LITE: spec | {"$schema": _SCHEMA},
        "image/png": base64.b64encode(picture).decode(),
        "text/plain": alt,
    }
    return data, {"image/png": {"width": width, "height": height, "alt": alt}}
