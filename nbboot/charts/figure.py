"""A chart and the words that go with it."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

Spec = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Figure:
    """`spec` is Vega-Lite, and draws nothing but `table`.

    `alt` says what the picture shows to someone who cannot see it; `caption` says how to read it.
    """

    table: pd.DataFrame
    spec: Spec
    alt: str
    caption: str
