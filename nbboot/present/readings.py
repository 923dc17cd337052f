"""What a result shows, judged once for every sentence and chart that depends on it."""

import math
from enum import Enum

import numpy as np
import xarray as xr

from nbboot.present.reasons import reason
from nbboot.present.result import Result
from nbboot.results import schema
from nbboot.words.names import METRICS, capital, listed, name_of

FEW_ROWS = 30
FEW_GROUPS = 10
FEW_IN_CLASS = 10
FEW_IN_SMALL_CLASS = 25
SMALL_CLASS = 0.15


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


PROMISING = 0.1  # a share of the baseline's loss that is worth having, were it certain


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
        return any(_beats_baseline(result, metric) for metric in (loss, fair))
    gain, least, _ = result.with_bounds("improvement")
    if fair != loss:
        return least > 0 or _beats_baseline(result, fair)
    return least > 0 or (gain > 0 and ranks_cases(result))


def ranks_cases(result: Result) -> bool:
    """Whether the AUC is clearly above chance, which a rare class shows before the loss can."""
    if not has_headline(result) or "auc" not in result.names("metric"):
        return False
    return result.with_bounds("performance", metric="auc")[1] > 0.5


def is_beaten(result: Result) -> bool:
    """Whether `Auto` was found to do clearly better."""
    return "shortfall" in result


def _beats_baseline(result: Result, metric: str) -> bool:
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
    reasons: dict[str, list[str]] = {}
    for name, code in result.facts["absent"].items():
        if name in names:
            reasons.setdefault(reason(code), []).append(name_of(name))
    return [
        f"Left out: {listed(left)}. {capital(why).rstrip('.')}." for why, left in reasons.items()
    ]


def bounds_of(ds: xr.Dataset, variable: str, prefix: str = "") -> dict[str, xr.DataArray]:
    bounds = ds[f"{variable}_interval"]
    return {prefix + bound: bounds.sel(bound=bound, drop=True) for bound in schema.BOUNDS}


def cross_validation(result: Result, repeats: int | None, nested: bool = False) -> str:
    """The way in which rows were held out."""
    folds, inner = result.settings["folds"], "nested " if nested else ""
    if result.settings["time"]:
        return (
            f"{inner}forward validation, in which each of {folds} consecutive blocks of time was "
            "predicted from earlier rows only"
        )
    if result.settings["groups"] and folds == training_groups(result):
        return f"{inner}leave-one-group-out cross-validation"
    text = f"{inner}{folds}-fold cross-validation{' by group' if result.settings['groups'] else ''}"
    return f"{text}, repeated {repeats} times" if repeats and repeats > 1 else text


# Shares of the loss that twice the rows would remove.
WORTH_HAVING = 0.05
AT_MOST_SMALL = 0.1
AT_MOST_MODEST = 0.25


class Outlook(Enum):
    """Each value opens the verdict's sentence."""

    HELPS = "More data would help"
    MAY_HELP = "More data may help"
    UNCLEAR = "It is unclear whether more data would help"
    SURER = "More data would mainly make these figures surer"
    UNLIKELY = "More data is unlikely to help much"
    LITTLE = "More data would help little"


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
    if is_scarce(result):
        return Outlook.SURER
    return Outlook.LITTLE if upper < AT_MOST_SMALL else Outlook.UNLIKELY


def or_more_rows(result: Result) -> str:
    """The end of a remedy, unless the verdict says that more rows would not help."""
    futile = outlook(result) in (Outlook.UNLIKELY, Outlook.LITTLE)
    return "" if futile else ", or collect more rows"


# A level within this share of the chosen one's loss does as well, however sure the difference is.
AS_GOOD = 0.04
# Under this training Brier score the classes are separated, and a weaker penalty only shouts.
SEPARATED = 0.01
# These rules walk along the levels, so they mean nothing for levels without an order.
_NEED_ORDER = ("one_se", "elbow")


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


def open_end(result: Result) -> str | None:
    """The end of the grid, "simple" or "complex", past which a better model could lie."""
    edge: str | None = result.facts["grid_edge"]
    if not edge or not result.ordered or result.facts["alike_levels"]:
        return None
    if edge == "simple":  # still simpler is no model at all
        return edge if has_signal(result) else None
    fit = float(result.ds["score"].reindex(criterion=["train"]).min())
    return None if math.isfinite(result.outcome.largest_loss) and fit < SEPARATED else edge
