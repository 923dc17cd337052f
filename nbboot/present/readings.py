"""What a result shows, judged once for every sentence and chart that depends on it."""

from collections.abc import Iterable, Iterator
from enum import Enum

import numpy as np
import pandas as pd
import xarray as xr

from nbboot.present.reasons import reason
from nbboot.present.result import Result
from nbboot.results import schema
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, say
from nbboot.words.names import METRICS, in_sentence, name_of

FEW_ROWS = 30
FEW_GROUPS = 10
FEW_IN_CLASS = 10
FEW_IN_SMALL_CLASS = 25
SMALL_CLASS = 0.15
# Shares of the loss that twice the rows would remove.
WORTH_HAVING = 0.05
AT_MOST_SMALL = 0.1
AT_MOST_MODEST = 0.25
# A level within this share of the chosen one's loss does as well, however sure the difference is.
AS_GOOD = 0.04
# These rules walk along the levels, so they mean nothing for levels without an order.
_NEED_ORDER = ("one_se", "elbow")


def training_groups(result: Result) -> int | None:
    groups: int | None = result.facts["training_groups"] or result.facts["group_count"]
    return groups


def has_uneven_groups(result: Result) -> bool:
    return bool((result.facts["effective_groups"] or FEW_GROUPS) <= FEW_GROUPS / 2)


def rare_classes(result: Result) -> dict[str, int]:
    counts = result.facts["training_class_counts"] or result.facts["class_counts"] or []
    small = SMALL_CLASS * sum(counts) * 2 / max(2, len(counts))
    least = max(FEW_IN_CLASS, min(FEW_IN_SMALL_CLASS, small))
    classes = zip(result.facts["labels"] or [], counts, strict=True)
    return {label: rows for label, rows in classes if rows < least}


def is_scarce(result: Result) -> bool:
    groups = training_groups(result)
    few_groups = groups is not None and (groups < FEW_GROUPS or has_uneven_groups(result))
    return few_groups or result.training_rows < FEW_ROWS or bool(rare_classes(result))


def has_headline(result: Result) -> bool:
    """Whether the result holds the performance of one model."""
    return "performance" in result.ds and "model" not in result.ds.dims


def has_open_top(result: Result) -> bool:
    """Whether the rows cannot bound the loss of the model, or of any of those compared."""
    if "performance" not in result.ds:
        return False
    bounds = result.ds["performance_interval"].sel(metric=result.outcome.loss_metric)
    return bool(np.isinf(bounds).any())


def lead_metric(result: Result) -> str:
    """The figure to quote: where squared errors have no bound, one that holds."""
    return "mae" if has_open_top(result) else result.outcome.headline_metric


def has_signal(result: Result) -> bool:
    """Whether the model, or the best of those compared, is shown to beat using no model."""
    if "performance" not in result.ds:
        return True
    loss, fair = result.outcome.error_metric, result.fair_metric
    if "improvement" not in result.ds:
        return any(beats_baseline(result, metric) for metric in (loss, fair))
    gain, least, _ = result.with_bounds("improvement")
    if fair != loss:
        return least > 0 or beats_baseline(result, fair)
    return least > 0 or (gain > 0 and ranks_cases(result))


def ranks_cases(result: Result) -> bool:
    """Whether the AUC is clearly above chance, which a rare class shows before the loss can."""
    if not has_headline(result) or "auc" not in result.names("metric"):
        return False
    return result.with_bounds("performance", metric="auc")[1] > 0.5


def is_beaten(result: Result) -> bool:
    """Whether `Auto` was found to do clearly better."""
    return "shortfall" in result


def beats_baseline(result: Result, metric: str) -> bool:
    gaps = result.ds["performance_interval"].sel(metric=metric) - result.baseline(metric)
    return bool((gaps > 0 if result.higher_is_better(metric) else gaps < 0).all("bound").any())


def is_exact(result: Result) -> bool:
    """Whether the error is mere rounding, whose parts mean nothing."""
    if not has_headline(result):
        return False
    metric = result.outcome.error_metric
    return float(result.ds["performance"].sel(metric=metric)) <= 1e-10 * result.baseline(metric)


def known_metrics(result: Result) -> list[str]:
    """Those with a value, in the order a reader wants them."""
    present = result.ds["performance"].dropna("metric", how="all")["metric"].values.tolist()
    return [metric for metric in [*METRICS, *result.own_metrics] if metric in present]


def left_out(result: Result, names: list[str]) -> list[str]:
    """Why things were left out, with those that share a reason together."""
    by_reason: dict[str, list[str]] = {}
    for name, code in result.facts["absent"].items():
        if name in names:
            by_reason.setdefault(code, []).append(name_of(name))
    return [
        say("Left out: {names}. {reason}", names=left, reason=reason(code))
        for code, left in by_reason.items()
    ]


def keyed(figures: Iterable[float]) -> dict[str, float]:
    """A figure and its bounds, as `--json` has them."""
    return dict(zip(("estimate", *schema.BOUNDS), map(float, figures), strict=True))


def by_metrics(result: Result, variable: str, **where: str) -> dict[str, dict[str, float]]:
    return {
        name: keyed(result.estimate(name, variable, **where)) for name in result.names("metric")
    }


def read_out(metric: str, table: pd.DataFrame) -> str:
    """The rows of a forest chart, for someone who cannot see it."""
    figures = "; ".join(table["name"] + " " + table["tip"])
    return say("By {metric}: {figures}.", metric=in_sentence(metric), figures=figures)


def bounds_of(ds: xr.Dataset, variable: str, prefix: str = "") -> dict[str, xr.DataArray]:
    bounds = ds[f"{variable}_interval"]
    return {prefix + bound: bounds.sel(bound=bound, drop=True) for bound in schema.BOUNDS}


def cross_validation(result: Result, repeats: int | None) -> str:
    """The way in which rows were held out."""
    folds, groups = result.settings["folds"], result.settings["groups"]
    if result.settings["time"]:
        return say("forward validation over {folds} consecutive blocks of time", folds=folds)
    if groups and folds == training_groups(result):
        return say("leave-one-group-out cross-validation")
    plain, grouped = (
        N_("{folds}-fold cross-validation"),
        N_("{folds}-fold cross-validation by group"),
    )
    scheme = say(grouped if groups else plain, folds=folds)
    return (
        say("{n} repeats of {scheme}", n=repeats, scheme=scheme) if (repeats or 1) > 1 else scheme
    )


class Outlook(Enum):
    HELPS = N_("More data would help.")
    MAY_HELP = N_("More data may help.")
    UNCLEAR = N_("It is unclear whether more data would help.")
    SURER = N_("More data would mainly make these figures surer.")
    LITTLE = N_("More data is unlikely to help much.")


def outruns_gain(result: Result) -> bool:
    """Whether the curve's last step, less than a doubling, clearly gained more than the range."""
    if "learning_curve" not in result or result.ds["learning_curve"].size < 2:
        return False
    before, last = result.ds["learning_curve"].values[-2:]
    clear = before - last > result.ds["learning_se"].values[-1]
    return bool(clear and last < before * (1 - result.with_bounds("gain")[2]))


def outlook(result: Result) -> Outlook:
    if "gain" not in result:
        return Outlook.UNCLEAR
    gain, lower, upper = result.with_bounds("gain")
    if upper >= AT_MOST_SMALL and gain >= WORTH_HAVING:
        return Outlook.HELPS if lower >= WORTH_HAVING else Outlook.MAY_HELP
    if upper >= AT_MOST_MODEST or outruns_gain(result):
        return Outlook.UNCLEAR
    return Outlook.SURER if is_scarce(result) else Outlook.LITTLE


def more_rows(result: Result, caution: str) -> Iterator[Finding]:
    """A caution's last remedy, unless the verdict says that more rows would not help."""
    if outlook(result) is not Outlook.LITTLE:
        yield finding(caution + ".more_rows", "Or collect more rows.")


def held_out_losses(result: Result) -> np.ndarray:
    return result.ds["score"].sel(criterion="cv").values


def as_good(result: Result) -> np.ndarray:
    """For each level, whether it does about as well as the chosen one, which is among them."""
    losses = held_out_losses(result)
    return np.asarray(result.ds["tied"].values | (losses <= (1 + AS_GOOD) * losses[result.focus]))


def picks(result: Result) -> dict[str, int]:
    """The place of each rule's level."""
    rules = [rule for rule in result.names("rule") if result.ordered or rule not in _NEED_ORDER]
    places = {rule: result.place_of(result.ds["choice"].sel(rule=rule).values) for rule in rules}
    return {rule: place for rule, place in places.items() if place is not None}
