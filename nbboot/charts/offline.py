"""Altair charts that draw in JupyterLab with no network, whatever altair's renderer is."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from nbboot.charts import theme
from nbboot.charts.figure import Figure
from nbboot.charts.marks import Spec
from nbboot.charts.render import mime_bundle


def _themed(spec: Spec, context: dict[str, Any] | None) -> Spec:
    """The theme joins at the last moment: altair refuses to combine charts that have a config."""
    if not (context or {}).get("top_level", True):
        return spec
    own, base = spec.get("config", {}), theme.config()
    merged = {k: base[k] | v for k, v in own.items() if isinstance(base.get(k), dict)}
    return spec | {"config": base | own | merged}


class _Offline:
    def to_dict(self, validate: bool = True, **options: Any) -> Spec:
        spec = super().to_dict(validate, **options)  # type: ignore[misc]
        return spec if options.get("format") == "vega" else _themed(spec, options.get("context"))

    def _repr_mimebundle_(self, *_: Any, **__: Any) -> Any:
        spec = self.to_dict(validate=False, context={"pre_transform": False})
        return theme.in_page_colours(mime_bundle(spec, spec.get("description", "")))


class LayerChart(_Offline, alt.LayerChart):
    pass


class VConcatChart(_Offline, alt.VConcatChart):
    pass


def _layered(figure: Figure) -> LayerChart:
    spec = {key: figure.spec[key] for key in ("title", "data", "width", "height")}
    layers = [alt.Chart.from_dict(layer, validate=False) for layer in figure.layers]
    return LayerChart(layer=layers, description=figure.alt, **spec)


def as_altair(figures: Sequence[Figure]) -> Any:
    with alt.utils.schemapi.debug_mode(False):
        charts = [_layered(figure) for figure in figures]
        chart: Any = charts[0]
        if len(charts) > 1:
            chart = VConcatChart(vconcat=charts, description=" ".join(f.alt for f in figures))
        if locale := theme.in_locale():  # it is drawn later, when another language may be spoken
            chart.config = locale
        return chart
