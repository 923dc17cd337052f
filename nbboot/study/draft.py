"""A result under construction: its variables, settings and facts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from nbboot.data.sample import Sample
from nbboot.results.declarations import Declarations
from nbboot.results.people import People


@dataclass
class Draft:
    """`sample` is the whole one, held-out rows included. Only what is `declared` can go in."""

    declared: Declarations
    sample: Sample
    variables: dict[str, Any] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)

    def put(self, **variables: Any) -> None:
        """A variable that may have the dimension `label` comes with the output as its last axis."""
        for name, values in variables.items():
            by_output = self.declared.variables[name].dims.endswith("label?")
            if by_output and self.sample.outputs > 1:
                self.coords["label"] = [str(label) for label in self.sample.labels or ()]
            single = by_output and self.sample.outputs == 1
            self.variables[name] = values[..., 0] if single else values

    def put_estimate(self, name: str, figures: np.ndarray) -> None:
        """`name` and its interval, from (..., 3) estimates with their lower and upper bounds."""
        self.put(**{name: figures[..., 0], f"{name}_interval": figures[..., 1:]})

    def finish(self) -> xr.Dataset:
        ds = self.declared.dataset(self.variables, self.coords)
        facts = self.facts | {"absent": self.absent}
        if "small_classes" in self.declared.facts and self.sample.labels:
            people = People.of(self.sample.groups, len(self.sample))
            facts["small_classes"] = people.small_classes(self.sample.y)
        return self.declared.stamp(ds, self.sample.fingerprint(), self.settings, facts)
