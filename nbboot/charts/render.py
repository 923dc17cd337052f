"""Turn a Vega-Lite spec into a picture or a notebook output, with no network."""

import base64
import io
from typing import Any

import numpy as np
import vl_convert
from PIL import Image

from nbboot.charts.marks import Spec
from nbboot.charts.painter import PIXEL_RATIO, drawn
from nbboot.checks.limits import can_draw_pictures
from nbboot.words.messages import say

# JupyterLab bundles Vega-Lite 5 and shows a placeholder for a spec that is labelled 6.
VEGA_LITE = "application/vnd.vegalite.v5+json"
_SCHEMA = "https://vega.github.io/schema/vega-lite/v5.json"
PALETTE_SIZE = 48
PRINT_DPI = 300


def png(spec: Spec) -> tuple[bytes, int, int]:
    """The picture, and its width and height in CSS pixels."""
    image = Image.open(io.BytesIO(drawn(spec)))
    flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    small = io.BytesIO()
    _indexed(flat).save(small, "PNG")
    return small.getvalue(), image.width // PIXEL_RATIO, image.height // PIXEL_RATIO


def for_print(spec: Spec) -> tuple[bytes, bytes]:
    """As SVG, and as a PNG in full colour with no transparency, which journals refuse."""
    svg = vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])
    image, picture = Image.open(io.BytesIO(vl_convert.svg_to_png(svg, ppi=PRINT_DPI))), io.BytesIO()
    paper = Image.new("RGB", image.size, "white")
    paper.paste(image, mask=image)
    paper.save(picture, "PNG", dpi=(PRINT_DPI, PRINT_DPI))
    return svg.encode(), picture.getvalue()


def _indexed(image: Image.Image) -> Image.Image:
    """A palette makes the file a quarter of the size, which keeps a page fit for mail.

    Pillow's own quantisers lose pale bands or tint the background. Here each new entry is the
    colour that is worst served so far, weighted by its area, so every flat fill stays exact.
    """
    pixels = np.asarray(image).view("<u4")[..., 0] & 0xFFFFFF
    packed, area = np.unique(pixels, return_counts=True)
    colours = ((packed[:, None] >> np.array([0, 8, 16])) & 0xFF).astype(float)
    gap, nearest = np.full(len(packed), 3 * 256.0**2), np.zeros(len(packed), np.uint8)
    palette = np.zeros((PALETTE_SIZE, 3), np.uint8)
    for entry in range(PALETTE_SIZE):
        palette[entry] = colours[np.argmax(area * gap)]
        distance = ((colours - palette[entry]) ** 2).sum(axis=1)
        nearest[distance < gap] = entry
        gap = np.minimum(gap, distance)
    lookup = np.zeros(2**24, np.uint8)
    lookup[packed] = nearest
    indexed = Image.fromarray(lookup[pixels])
    indexed.putpalette(palette.tobytes())
    return indexed


def mime_bundle(spec: Spec, alt: str = "") -> tuple[dict[str, Any], dict[str, Any]]:
    """A notebook output's data and metadata: live in JupyterLab, a picture anywhere else."""
    alt = alt or say("A chart")
    data = {VEGA_LITE: spec | {"$schema": _SCHEMA}, "text/plain": alt}
    if not can_draw_pictures():
        return data, {"image/png": {"alt": alt}}
    picture, width, height = png(spec)
    data["image/png"] = base64.b64encode(picture).decode()
    return data, {"image/png": {"width": width, "height": height, "alt": alt}}
