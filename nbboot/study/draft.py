"""A result under construction: its variables, settings and facts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import xarray as xr

from nbboot.data.prepare import is_name
from nbboot.data.sample import Sample
from nbboot.data.screening import screen
from nbboot.models.family import Family
from nbboot.results.schema import stamp
from nbboot.study.study import Study


@dataclass
class Draft:
    """`sample` is the whole one, held-out rows included."""

    sample: Sample
    variables: dict[str, Any] = field(default_factory=dict)
    coords: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)
    absent: dict[str, str] = field(default_factory=dict)

    def put(self, name: str, dims: str, values: Any) -> None:
        self.variables[name] = (dims.split(), values)

    def put_outputs(self, name: str, dims: str, values: np.ndarray) -> None:
        """Values whose last axis is the output: `label` for three or more classes, else dropped."""
        if self.sample.outputs == 1:
            self.put(name, dims, values[..., 0])
        else:
            self.put(name, f"{dims} label", values)
            self.coords["label"] = [str(label) for label in self.sample.labels or ()]

    def note_dependence(self, groups: Any, time: Any) -> None:
        for name, given in (("groups", groups), ("time", time)):
            self.settings[name] = str(given) if is_name(given) else given is not None or None

    def describe(self, study: Study) -> None:
        """Record the study's model, its levels and the data."""
        self.settings.update(describe_model(study.family))
        if self.sample.has_classes:
            self.facts["output"] = study.fitter.output
        self.coords.update(complexity=list(study.levels), row=self.sample.rows)
        self.put("y", "row", self.sample.y)

    def finish(self, study: Study, analysis: str, kind: str) -> xr.Dataset:
        sample = self.sample
        settings = {
            "analysis": analysis,
            "task": "classification" if sample.has_classes else "regression",
            "target": sample.target,
            "groups": None,
            "time": None,
            "seed": study.engine.seed,
        }
        facts = _data_facts(sample) | _training_facts(study) | study.refits.report()
        facts |= self.facts | {"absent": self.absent}
        ds = xr.Dataset(self.variables, self.coords)
        return stamp(ds, kind, sample.fingerprint(), settings | self.settings, facts)


def describe_model(family: Family) -> dict[str, str]:
    return {"model": repr(family), "family": family.name, "level_name": family.level_name}


def _training_facts(study: Study) -> dict[str, Any]:
    """Of the rows that a holdout leaves, which are the ones that cautions must count."""
    sample = study.sample
    facts = screen(sample) | {"training_rows": len(sample)}
    if sample.labels is not None:
        facts["training_class_counts"] = np.bincount(sample.y.astype(int), None, len(sample.labels))
    if sample.groups is not None:
        facts.update(
            training_groups=study.units.count, effective_groups=study.units.effective_count
        )
    return facts


def _data_facts(sample: Sample) -> dict[str, Any]:
    labels = sample.labels
    return {
        "rows": len(sample),
        "rows_dropped": sample.rows_dropped,
        "inputs": [
            {
                "name": str(item.name),
                "categories": None if item.categories is None else list(map(str, item.categories)),
                "date": item.is_date,
            }
            for item in sample.layout.inputs
        ],
        "labels": None if labels is None else list(map(str, labels)),
        "class_counts": None if labels is None else np.bincount(sample.y.astype(int)),
        "group_count": None if sample.groups is None else sample.groups.max() + 1,
    }
