"""The decisions as plain arrays, for the sentences, tables and charts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.results.numbers import percent_figures
from nbboot.topics.reading import Result

# A class that is predicted under this share of the times that it occurs is all but never predicted.
HARDLY = 0.15
RATE_NAMES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "Positive predictive value",
    "npv": "Negative predictive value",
}


def has_decisions(result: Result) -> bool:
    return "confusion" in result.ds


@dataclass(frozen=True, eq=False)
class Decisions:
    """An output is the positive one of two classes, or each one of more. Use `result.once`."""

    result: Result

    @cached_property
    def labels(self) -> list[str]:
        return list(self.result.facts["labels"])

    @property
    def shown(self) -> list[int]:
        """The places of the outputs whose own decisions may be given."""
        return [k for k in range(len(self.outputs)) if k not in self.result.withheld.decisions]

    @property
    def outputs(self) -> list[str]:
        return self.labels[1:] if self.result.outcome.has_threshold else self.labels

    @cached_property
    def counts(self) -> np.ndarray:
        """(actual, predicted)"""
        return self.result.ds["confusion"].transpose("actual", "predicted").values

    @cached_property
    def members(self) -> np.ndarray:
        """The scored rows of each class."""
        return np.asarray(self.counts.sum(axis=1).round())

    @property
    def prevalence(self) -> np.ndarray:
        """Each output's share of the scored rows."""
        return np.asarray((self.members / self.members.sum())[-len(self.outputs) :])

    @property
    def thresholds(self) -> np.ndarray:
        return self.result.ds["threshold"].values

    def nearest(self, threshold: float) -> int:
        return int(np.abs(self.thresholds - threshold).argmin())

    @cached_property
    def neglected(self) -> list[int]:
        """The places of the classes that are never, or all but never, predicted."""
        places = np.flatnonzero(self.counts.sum(axis=0) < HARDLY * self.members).tolist()
        return [place for place in places if place not in self.result.withheld.decisions]

    def commonest(self, most: int) -> list[int]:
        """The places of the commonest outputs that have rows, in their own order."""
        order = sorted(self.shown, key=lambda place: -self.prevalence[place])[:most]
        return sorted(int(place) for place in order if self.prevalence[place])

    def figures(self, variable: str, output: int = 0) -> np.ndarray:
        """(3, ...): the estimate and its bounds."""
        ds = self.result.ds
        value, bounds = ds[variable].variable, ds[f"{variable}_interval"].variable
        if "label" in value.dims:
            value, bounds = value.isel(label=output), bounds.isel(label=output)
        return np.concatenate([value.values[None], bounds.transpose("bound", ...).values])

    def rate_text(self, variable: str, output: int = 0) -> str:
        return share_text(self.figures(variable, output))


def share_figures(figures: np.ndarray) -> tuple[str, str]:
    """A share and its range. These are counted, so none of the cases is 0% and no mere bound."""
    value, span = percent_figures(*figures)
    return value if figures[0] else "0%", span


def share_text(figures: np.ndarray) -> str:
    if np.isnan(figures[0]):
        return "undefined"
    value, span = share_figures(figures)
    return value if span == value else f"{value} ({span})"


def rows_text(rows: float) -> str:
    """A mean count, with a decimal only where whole rows would hide it."""
    return f"{rows:.1f}" if 0 < rows < 0.95 else f"{rows:,.0f}"
