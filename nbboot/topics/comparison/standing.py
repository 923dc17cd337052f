"""Which model did best, and which others the data cannot tell from it."""

from dataclasses import dataclass

import numpy as np

from nbboot.topics.reading import Result


@dataclass(frozen=True)
class Standing:
    """`ranked` has every model, the best first. `tied` and `beaten` divide the others."""

    ranked: list[str]
    tied: list[str]
    beaten: list[str]

    @property
    def best(self) -> str:
        return self.ranked[0]


def has_field(result: Result) -> bool:
    """Whether there are three or more models, and a difference for every pair of them."""
    return "pair_difference" in result.ds and result.ds.sizes["model"] > 2


def comparisons(result: Result) -> int:
    """How many the intervals allow for, whichever models were picked out afterwards."""
    return result.ds.sizes["rival"] - 1


def gap(result: Result, model: str, rival: str, metric: str) -> tuple[float, float, float]:
    return result.with_bounds("pair_difference", model=model, rival=rival, metric=metric)


def standing(result: Result, metric: str = "") -> Standing:
    metric, models = metric or result.main_metric, result.names("model")
    values = result.ds["performance"].sel(metric=metric).values
    losses = -values if result.higher_is_better(metric) else values
    if metric == "calibration_slope":
        losses = np.abs(values - 1)
    best, *others = (models[place] for place in np.argsort(losses, kind="stable"))
    bounds = {model: gap(result, model, best, metric)[1:] for model in others}
    beaten = [model for model, (lower, upper) in bounds.items() if lower > 0 or upper < 0]
    return Standing([best, *others], [model for model in others if model not in beaten], beaten)


def chosen_levels(result: Result) -> dict[str, str]:
    """By model, but for a level whose text may hold data."""
    about, levels = result.settings["models"], result.ds["chosen"].values.tolist()
    chosen = zip(result.names("model"), levels, strict=True)
    return {
        model: level
        for model, level in chosen
        if result.may_name(level, about[model]["level_name"])
    }
