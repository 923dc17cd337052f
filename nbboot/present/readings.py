"""What a result shows, judged once for every sentence and chart that depends on it."""

import math
from collections.abc import Iterable, Iterator
from enum import Enum
from statistics import NormalDist

import numpy as np
import pandas as pd
import xarray as xr
from scipy.special import betainc

from nbboot.present.reasons import reason
from nbboot.present.result import Result
from nbboot.results import schema
from nbboot.results.standing import standing
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, say
from nbboot.words.names import METRICS, in_sentence, name_of
from nbboot.words.numbers import Estimate, Rate, Share

# A model is shown to be better, or no better, by a one-sided bound at this level.
SURE = 0.95
# A gain in the loss under this share, which is 1% of a typical error, is not worth a model.
NEGLIGIBLE = 0.02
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
# A share's range that is wider than this tells a reader nothing.
WIDEST_RANGE = 0.5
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


def effective_share(result: Result) -> float:
    """What the user's weights leave of the rows' worth."""
    weighting = result.facts.get("weighting")
    return float(weighting["effective"] / result.facts["rows"]) if weighting else 1.0


def is_scarce(result: Result) -> bool:
    groups = training_groups(result)
    few_groups = groups is not None and (groups < FEW_GROUPS or has_uneven_groups(result))
    rows = result.training_rows * effective_share(result)
    return few_groups or rows < FEW_ROWS or bool(rare_classes(result))


def has_headline(result: Result) -> bool:
    """Whether the result holds the performance of one model."""
    return "performance" in result.ds and "model" not in result.ds.dims


def has_open_top(result: Result) -> bool:
    """Whether the rows cannot bound the loss of the model, or of any of those compared."""
    if "performance" not in result.ds:
        return False
    bounds = result.ds["performance_interval"].sel(metric=result.outcome.loss_metric)
    return bool(np.isinf(bounds).any())


def falls_back(result: Result) -> bool:
    """Whether the usual figure has no bound, so that the mean absolute error is quoted instead."""
    return has_open_top(result) and result.outcome.headline_metric != "mae"


def lead_metric(result: Result) -> str:
    """The figure to quote: where squared errors have no bound, one that holds."""
    return "mae" if falls_back(result) else result.outcome.headline_metric


def acted_metric(result: Result) -> str:
    """The error that the user lives with."""
    return "cost" if result.settings.get("costs") else result.outcome.headline_metric


def quoted_metric(result: Result) -> str:
    """That of the figure which the verdict quotes, and which `good_enough` limits."""
    return lead_metric(result) if falls_back(result) else acted_metric(result)


def is_telling(error: Estimate) -> bool:
    """Whether the range is worth a reader's time."""
    return error.upper - error.lower < (
        WIDEST_RANGE if isinstance(error, Rate | Share) else math.inf
    )


def telling_span(error: Estimate) -> str:
    """What a tile has under its figure."""
    return error.span if is_telling(error) else say("a rough guess")


def is_priced(result: Result) -> bool:
    """A threshold prices the two mistakes, as costs do."""
    return bool(result.settings.get("costs") or result.settings["threshold"] != 0.5)


def acts_on_labels(result: Result) -> bool:
    """Whether the class that the model picks is what counts, and not just its probabilities."""
    return result.outcome.judges_labels or is_priced(result)


def judged(result: Result) -> dict[str, str]:
    """Selects the best of the models in a comparison."""
    if "model" not in result.ds.dims:
        return {}
    losses = result.ds["performance"].sel(metric=result.main_metric)
    if "pair_difference" in result.ds:
        return {"model": standing(result.ds, result.main_metric).best}
    sign = -1 if result.higher_is_better(result.main_metric) else 1
    return {"model": str((sign * losses).idxmin().item())}


class Merit(Enum):
    """How the model does against the best that could be done with none.

    It is surely BETTER; surely better, but perhaps by a SLIGHT amount; AHEAD or BEHIND, which may
    be luck; or surely NO_BETTER.
    """

    BETTER, SLIGHT, AHEAD, BEHIND, NO_BETTER = range(5)

    @classmethod
    def of(cls, gain: float, least: float, most: float, negligible: float = 0) -> "Merit":
        """From a gain and its one-sided bounds."""
        if gain <= 1e-9 * abs(most):
            return cls.NO_BETTER if most <= negligible else cls.BEHIND
        return cls.BETTER if least > negligible else cls.SLIGHT if least > 0 else cls.AHEAD

    @property
    def is_sure_gain(self) -> bool:
        return self in (Merit.BETTER, Merit.SLIGHT)


def normal_critical_value(result: Result) -> float:
    return NormalDist().inv_cdf((1 + result.settings["confidence"]) / 2)


def _one_sided(result: Result, figures: Iterable[float]) -> np.ndarray:
    """A figure and its interval, with each bound moved to where it alone holds at `SURE`."""
    value, *bounds = figures
    ratio = NormalDist().inv_cdf(SURE) / normal_critical_value(result)
    return np.array([value, *(value + ratio * (bound - value) for bound in bounds)])


def _by_metric(result: Result, metric: str) -> Merit:
    """Paired where the result allows it; the model's own interval is the cautious fallback."""
    ds, where, baseline = result.ds, judged(result), result.baseline(metric)
    sign = 1 if result.higher_is_better(metric) else -1
    if "pair_difference" in ds:
        # One of those compared may be no model. Then the comparison's own finding must stand.
        figures = ds["performance"].sel(metric=metric)
        for rival in ds["model"].values[np.isclose(figures, baseline, rtol=1e-9, atol=0)]:
            gap = result.with_bounds("pair_difference", metric=metric, rival=rival, **where)
            return Merit.of(sign * gap[0], *sorted(sign * bound for bound in gap[1:]))
    if metric == result.outcome.error_metric and "improvement" in ds:
        left = np.maximum(1 - np.array(result.with_bounds("improvement", **where)), 1e-300)
        gain, least, most = -np.expm1(_one_sided(result, np.log(left)))
        return Merit.of(gain, least, most, NEGLIGIBLE)
    own = _one_sided(result, result.with_bounds("performance", metric=metric, **where))
    gain, *bounds = sign * (own - baseline)
    return Merit.of(gain, min(bounds), max(bounds))


def _independent_share(result: Result, rows: float) -> float:
    """Rows in groups or in time count for as many as the error rate's interval implies."""
    if not (result.settings["groups"] or result.settings["time"]):
        return effective_share(result)
    _, low, high = result.with_bounds("performance", metric="error_rate")
    middle, half, z = (low + high) / 2, (high - low) / 2, normal_critical_value(result)
    return min(effective_share(result), z**2 * middle * (1 - middle) / half**2 / rows)


def _by_decisions(result: Result) -> Merit:
    """McNemar's exact test against giving every case one class, for each class in turn.

    A threshold prices the two mistakes, so that a win must be that much commoner than a loss.
    """
    counts = result.ds["confusion"].transpose("actual", "predicted").values
    counts = counts * _independent_share(result, counts.sum())
    right = np.diag(counts)
    wins, losses = right.sum() - right, counts.sum(axis=1) - right
    threshold = result.settings["threshold"]
    even = np.array([threshold, 1 - threshold]) if len(counts) == 2 else 0.5
    if (wins * (1 - even) - losses * even > 1e-9).all():
        is_sure = (betainc(wins, losses + 1, even) < 1 - SURE).all()
        return Merit.BETTER if is_sure else Merit.AHEAD
    is_sure = (betainc(losses + 1e-9, wins + 1, 1 - even) < 1 - SURE) | (wins + losses == 0)
    return Merit.NO_BETTER if is_sure.any() else Merit.BEHIND


def merit_of_predictions(result: Result) -> Merit:
    """Of the numbers, probabilities or scores that the model gives."""
    merit = _by_metric(result, result.fair_metric)
    # A few huge misses leave the squared error unsure; the figure then quoted may settle it.
    is_unsure = merit in (Merit.SLIGHT, Merit.AHEAD) and has_headline(result)
    if is_unsure and falls_back(result) and _by_metric(result, "mae") is Merit.BETTER:
        return Merit.BETTER
    return merit


def merit_of_actions(result: Result) -> Merit:
    """Of what the user will act on: the numbers, the classes, or the classes at their costs."""
    by_labels = result.outcome.judges_labels
    if by_labels and "confusion" in result.ds and not result.settings.get("costs"):
        return _by_decisions(result)
    if "cost_saving" in result.ds:
        saving = result.with_bounds("cost_saving", **judged(result))
        gain, least, most = _one_sided(result, saving)
        return Merit.of(gain, least, most)
    if by_labels and not is_priced(result):
        return _by_metric(result, result.outcome.headline_metric)
    return result.once(merit_of_predictions)


def has_signal(result: Result) -> bool:
    """Whether the model, or the best of those compared, is shown in any way to beat using none."""
    if "performance" not in result.ds:
        return True
    loss, fair = _by_metric(result, result.outcome.error_metric), result.once(merit_of_predictions)
    if any(merit.is_sure_gain for merit in (loss, fair, result.once(merit_of_actions))):
        return True
    return loss is Merit.AHEAD and ranks_cases(result)


def ranks_cases(result: Result) -> bool:
    """Whether the AUC is clearly above chance, which a rare class shows before the loss can."""
    return "auc" in result.names("metric") and _by_metric(result, "auc") is Merit.BETTER


def is_beaten(result: Result) -> bool:
    """Whether `Auto` was found to do clearly better."""
    return "shortfall" in result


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
    """A caution's last remedy, unless more rows would not help."""
    if outlook(result) is not Outlook.LITTLE:
        yield finding(caution + ".more_rows", "Or collect more rows.")


def held_out_losses(result: Result) -> np.ndarray:
    return result.ds["score"].sel(criterion="cv").values


def as_good(result: Result) -> np.ndarray:
    """For each level, whether it does about as well as the chosen one, which is among them.

    A level can be tied by being erratic, so none counts that scores worse than one that is not.
    """
    losses = held_out_losses(result)
    near = result.ds["tied"].values | (losses <= (1 + AS_GOOD) * losses[result.focus])
    return np.asarray(near & (losses < np.fmin.reduce(losses[~near], initial=np.inf)))


def picks(result: Result) -> dict[str, int]:
    """The place of each rule's level."""
    rules = [rule for rule in result.names("rule") if result.ordered or rule not in _NEED_ORDER]
    places = {rule: result.place_of(result.ds["choice"].sel(rule=rule).values) for rule in rules}
    return {rule: place for rule, place in places.items() if place is not None}
