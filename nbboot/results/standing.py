"""Which of the models in a comparison is best, and which the data cannot tell from it."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from nbboot.outcomes.choose import OUTCOMES
from nbboot.results.schema import facts_of, settings_of
from nbboot.stats.metrics import names_of


@dataclass(frozen=True)
class Standing:
    """`ranked` has every model, the best first. `tied` and `beaten` divide the others."""

    ranked: list[str]
    tied: list[str]
    beaten: list[str]

    @property
    def best(self) -> str:
        return self.ranked[0]


def standing(ds: xr.Dataset, metric: str = "") -> Standing:
    """By default the metric is the one that was asked for, or else one that is fair to all."""
    settings, facts, performance = settings_of(ds), facts_of(ds), ds["performance"]
    outcome = OUTCOMES[settings["task"]].restore(facts["labels"])
    built_in, names = outcome.metrics(0.5), ds["metric"].values.tolist()
    ideals = {one.name: one.ideal for one in built_in if one.ideal is not None}
    if not metric:
        asked = [settings.get("metric") or "", *(n for n in names if n not in names_of(built_in))]
        wanted = [*asked, *outcome.fair_metrics(facts.get("output", "probability"))]
        known = ds["metric"][performance.notnull().all("model")].values.tolist()
        metric = next((n for n in wanted if n in known and n not in ideals), outcome.error_metric)
    losses = performance.sel(metric=metric).values
    if metric in ideals:
        losses = np.abs(losses - ideals[metric])
    elif metric in facts["higher_is_better"]:
        losses = -losses
    best, *others = ds["model"].values[np.argsort(losses, kind="stable")].tolist()
    gaps = ds["pair_difference_interval"].sel(model=others, rival=best, metric=metric).values
    beaten = [model for model, (low, high) in zip(others, gaps, strict=True) if low > 0 or high < 0]
    return Standing([best, *others], [model for model in others if model not in beaten], beaten)
