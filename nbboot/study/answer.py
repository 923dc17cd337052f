"""What a question gives back, and how answers become a result."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from nbboot.data.sample import Sample
from nbboot.results.people import People
from nbboot.results.schema import Declarations


@dataclass
class Answer:
    """Part of a result. `absent` gives the code of the reason for each figure that is left out.

    A variable that may have the dimension `label` comes with the output as its last axis.
    """

    variables: dict[str, Any] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)

    def __or__(self, other: "Answer") -> "Answer":
        return Answer(**{name: part | vars(other)[name] for name, part in vars(self).items()})

    def put(self, **variables: Any) -> None:
        self.variables |= variables

    def put_estimate(self, name: str, figures: np.ndarray) -> None:
        """`name` and its interval, from (..., 3) estimates with their lower and upper bounds."""
        self.put(**{name: figures[..., 0], f"{name}_interval": figures[..., 1:]})

    def as_result(self, declared: Declarations, sample: Sample) -> xr.Dataset:
        """`sample` is the whole one, held-out rows included. Only what is `declared` can go in."""
        variables, coords, outcome = dict(self.variables), dict(self.coords), sample.outcome
        if outcome.columns:
            coords["column"] = list(outcome.columns)
        if outcome.output_names:
            coords["label"] = outcome.output_names
        else:
            by_output = (n for n in self.variables if declared.variables[n].dims.endswith("label?"))
            variables |= {name: variables[name][..., 0] for name in by_output}
        facts = self.facts | {"absent": self.absent}
        if "small_classes" in declared.facts and (strata := outcome.strata(sample.y)) is not None:
            facts["small_classes"] = People.of(sample.groups, len(sample)).small_classes(strata)
        ds = declared.dataset(variables, coords)
        return declared.stamp(ds, sample.fingerprint(), self.settings, facts)


class Prepared(NamedTuple):
    """A sample, and what its result records of the call."""

    sample: Sample
    found: Answer
