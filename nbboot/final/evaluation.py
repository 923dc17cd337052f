"""The final model on a table with known targets: its figures, and how the inputs have shifted."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from scipy.special import kolmogorov

from nbboot.data.prepare import Subgroups
from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.engine.runner import Stream
from nbboot.final.mending import own_units, unmoved
from nbboot.populations.splits import units_of
from nbboot.present.held_out import Pairs, stretches_of
from nbboot.present.privacy import public
from nbboot.present.readings import FEW_ROWS, acts_on_labels
from nbboot.present.result import Result
from nbboot.questions import decisions, run, subgroups
from nbboot.questions.stakes import Stakes
from nbboot.results.contents import declarations
from nbboot.results.people import People
from nbboot.stats.bootstrap.shares import wilson
from nbboot.stats.class_metrics import Cost
from nbboot.stats.count_metrics import LEAST_EXPECTED
from nbboot.stats.error_interval import critical_value
from nbboot.stats.link_line import LinkLine
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.stats.metrics import HeldOut, MeanLoss, Metric, by_name
from nbboot.stats.new_cases import quantile
from nbboot.stats.units import Units
from nbboot.study.answer import Answer
from nbboot.study.headline import usable_metrics
from nbboot.study.scoring import as_given, scored
from nbboot.words.language import ENGLISH, speaking

# The chance of naming any input at all, where none has shifted.
FALSE_ALARMS = 0.05
# Large tables tell any difference from chance; under this one it hardly matters to a model.
LEAST_SHIFT = 0.1
_CARRIED = ("task", "target", "model", "family", "threshold", "confidence", "seed")
_RATES = ("sensitivity", "specificity")

# One thing, such as an input's values or its rows' units, in the old table and in the new one.
Pair = list[Any]


@dataclass(frozen=True, eq=False)
class Promise:
    """What an evaluation keeps of the result that the model came from."""

    settings: dict[str, Any]
    output: str
    figures: dict[str, tuple[float, float, float]]

    @classmethod
    def of(cls, result: Result) -> Self:
        settings = {name: result.settings[name] for name in _CARRIED}
        settings["leaked"] = bool(result.facts["leaks"])
        if result.has_choice:
            with speaking(ENGLISH):  # afresh, since `result` keeps the labels that it has worded
                level = Result(result.ds, result.show_rows).levels[result.focus]
            settings["chosen_model"] = {"level_name": result.level_name, "level": level}
        return cls(settings, result.facts["output"], _figures(result))

    def renewed(self, tested: Result) -> Self:
        """That of a recalibration, from its cross-fitted evaluation."""
        settings = self.settings | {"recalibration": tested.settings["recalibration"]}
        return replace(self, settings=settings, figures=_figures(tested))

    def stakes(self, old: Sample, validated: dict[str, Any], costs: Any, limit: Any) -> Stakes:
        """The validation's, but for those that are given."""
        own = Stakes(validated["threshold"], validated.get("costs"), validated.get("good_enough"))
        given = Stakes.read(old, None, own.costs if costs is None else costs, limit)
        given.check_output(self.settings["family"], self.output)
        if given.costs != own.costs:
            return given
        return replace(own, good_enough=given.good_enough or own.good_enough)


def _figures(result: Result) -> dict[str, tuple[float, float, float]]:
    metrics = result.names("metric") if "performance" in result.ds else []
    figures = {name: result.with_bounds("performance", metric=name) for name in metrics}
    if result.outcome.has_threshold and acts_on_labels(result) and "sensitivity" in public(result):
        figures |= {name: result.with_bounds(name) for name in _RATES}
    return figures


def evaluation(
    promise: Promise,
    old: Sample,
    new: Sample,
    outputs: np.ndarray,
    *,
    basis: Sample,
    stakes: Stakes,
    inside: np.ndarray | None,
    extrapolated: np.ndarray,
    by: Subgroups | None,
    validated: dict[str, Any],
    given: dict[str, Any],
    is_cross_fitted: bool = False,
) -> xr.Dataset:
    """`outputs` (row, output) are those at the `new` rows of a model that learnt from the `old`.

    The rows of its `basis` set its level: the `old`, or those that it was recalibrated on.
    `inside` says which targets lie in their intervals, where those are for the target itself.
    `validated` holds the validation's settings, and `given` what has each role in this table.
    """
    threshold, confidence = stakes.threshold, promise.settings["confidence"]
    lacking = {role: validated.get(role) for role, one in given.items() if one is None}
    lacking = {role: name for role, name in lacking.items() if name}
    seen = [old] if is_cross_fitted or basis is old else [old, basis]
    answer = Answer(settings=dict(promise.settings), facts=_row_facts(seen, basis, new))
    analysis = "recalibrate" if is_cross_fitted else "evaluate"
    answer.settings.update(analysis=analysis, missing=validated["missing"])
    answer.settings |= {role: run.column_setting(given[role]) for role in given if role != "time"}
    answer.facts["lacking_weights"] = lacking.pop("weights", None)
    answer.facts.update(
        lacking=lacking, output=promise.output, extrapolated_rows=extrapolated.sum()
    )

    units = own_units(new)
    held = as_given(new, outputs, units)
    metrics, answer.absent = usable_metrics(stakes.metrics(new), promise.output, held)
    critical = critical_value(confidence, units.effective_count)
    # Nothing was promised of decisions at another threshold or price.
    void = ["error_rate", *_RATES] * (threshold != validated["threshold"])
    void += ["cost"] * (stakes.costs != validated.get("costs"))
    promise = replace(promise, figures={n: f for n, f in promise.figures.items() if n not in void})
    answer.settings["model_threshold"] = validated["threshold"]
    answer |= _performance(metrics, held, promise, basis) | stakes.answer([(held, critical)])
    answer |= decisions.answer(new, held, promise.output, threshold, confidence)
    intervals = [answer.variables[f"{name}_interval"] for name in ("performance", "promised")]
    answer |= _advantage(metrics, held, stakes, basis, critical, bool(np.isinf(intervals).any()))
    answer |= _agreement(new, held, promise.output, decisions.Sampling(units, confidence))
    if inside is not None:
        share, trials = units.mean(inside), np.array(_trials(inside, units))
        bounds = wilson(share, trials, critical)
        answer.put_estimate("coverage", np.array([share, *bounds]))

    sizes, answer.facts["shifts"] = find_shifts(old, new)
    answer.facts["median_ratios"] = _median_ratios(old, new, answer.facts["shifts"])
    names = answer.coords["input"] = new.layout.names
    answer.put(shift=sizes, shifted=[name in answer.facts["shifts"] for name in names])
    if by is not None:
        rng = Stream(promise.settings["seed"], "subgroups").generator()
        is_signed = new.outcome.link == "identity" and min(new.y.min(), outputs.min()) < 0
        answer.coords["aspect"] = ["difference" if is_signed else "ratio", "slope"]
        measure = partial(_calibration, unmoved(old), metrics, confidence, is_signed)
        answer |= subgroups.answer(by, new, held, metrics, confidence, rng, calibration=measure)
    return answer.as_result(declarations("evaluation"), new)


def _row_facts(seen: list[Sample], basis: Sample, new: Sample) -> dict[str, Any]:
    rows = np.vstack([np.column_stack([sample.x, sample.y]) for sample in (*seen, new)])
    before, now = np.split(equal_rows(np.nan_to_num(rows, nan=np.inf)), [-len(new)])
    repeating = (np.bincount(before)[before] > 1).mean()
    return {
        "rows": len(new),
        "rows_dropped": new.rows_dropped,
        "group_count": None if new.groups is None else new.groups.max() + 1,
        "labels": new.labels and list(map(str, new.labels)),
        "outcome": new.outcome.state,
        "effective_rows": units_of(new).effective_rows,
        "training_rows": len(seen[0]),
        "effective_training_rows": units_of(basis).effective_rows,
        "seen_rows": np.isin(now, before).sum(),
        "chance_seen_rows": round(repeating * len(new)),
    }


def _performance(metrics: list[Metric], held: HeldOut, promise: Promise, old: Sample) -> Answer:
    confidence = promise.settings["confidence"]
    found = by_name(metrics, lambda metric: scored(metric, held, confidence, metric.tail(held)))
    guess = _guess(old, held)
    # With no model, the commonest class is predicted whatever the threshold is.
    plain = [metric for metric in old.outcome.metrics(0.5) if metric.ideal is None]
    baseline = by_name(plain, lambda metric: metric.value_on(held, guess[None])[0])
    baseline |= {m.name: m.without_model(held, False) for m in metrics if m.name == "cost"}
    answer = Answer(coords={"metric": list(found)})
    answer.put_estimate("performance", np.array(list(found.values())))
    answer.put_estimate("promised", np.array([promise.figures.get(n, [np.nan] * 3) for n in found]))
    answer.put(baseline=[float(baseline.get(name, np.nan)) for name in found])
    answer.facts["higher_is_better"] = [m.name for m in metrics if m.higher_is_better]
    for name in filter(promise.figures.get, _RATES if old.outcome.has_threshold else ()):
        answer.put_estimate(f"promised_{name}", np.array(promise.figures[name]))
    return answer


def _guess(old: Sample, held: HeldOut) -> np.ndarray:
    guess = old.outcome.guess(old.targets(), units_of(old).counts)
    return np.broadcast_to(guess, held.prediction[0].shape)


def _advantage(
    metrics: list[Metric],
    held: HeldOut,
    stakes: Stakes,
    old: Sample,
    critical: float,
    is_open: bool,
) -> Answer:
    """What the model saves on each row, against the best that could be done without one."""
    answer = Answer()
    if stakes.costs or stakes.threshold != 0.5:  # a threshold implies the mistakes' costs
        cost = Cost(stakes.threshold, 1 - stakes.threshold)
        answer.put_estimate("advantage", cost.saving(held, critical))
        return answer
    name = "error_rate" if old.outcome.judges_labels else old.outcome.loss_metric
    if is_open and old.outcome.is_quantity:  # a few wild rows would decide a difference of squares
        name = "mae"
    [loss] = [one.loss for one in metrics if isinstance(one, MeanLoss) and one.name == name]
    saved = loss(held.targets, _guess(old, held)) - loss(held.targets, held.prediction[0])
    half = critical * held.units.standard_error(saved)
    answer.put_estimate("advantage", held.units.mean(saved) + half * np.array([0, -1, 1]))
    return answer


def _agreement(new: Sample, held: HeldOut, output: str, sampling: decisions.Sampling) -> Answer:
    """The predictions beside what happened: on the whole, and in stretches of five people."""
    answer, said, happened = Answer(), held.prediction[0], held.targets
    outcome, units, people = new.outcome, held.units, People.of(new.groups, len(new))

    def share(hits: np.ndarray, among: np.ndarray) -> np.ndarray:
        return decisions.share(units.sums(hits * among), units.sums(among), sampling)

    everyone = np.ones(len(new))
    has_probabilities = outcome.has_classes and output == "probability"
    if has_probabilities:
        observed = np.array([share(column, everyone) for column in happened.T])
        answer.put(mean_probability=np.average(said, axis=0, weights=new.weights))
        answer.put(observed=observed[:, 0], observed_interval=observed[:, 1:].T)
    if outcome.is_quantity or outcome.has_order:
        predicted, measured = (
            outcome.on_scale(happened, one) for one in (said, outcome.observed(happened))
        )
        miss = measured - predicted
        if "dispersion" in outcome.questions:  # most rare counts are 0, and so under their mean
            answer.put_estimate("observed_ratio", _ratio(measured, predicted, sampling))
        elif outcome.is_quantity:
            answer.put_estimate("too_low", share(miss > 0, everyone))
            answer.put_estimate("too_high", share(miss < 0, everyone))
            answer.put(mean_miss=units.mean(miss))
        if people.varies(measured) and (
            len(pairs := Pairs.of_people(predicted, measured, people, new.weights)) > 1
        ):
            answer.put(stretch_predicted=pairs.predicted, stretch_observed=pairs.measured)
            answer.put(stretch_spread=pairs.spread)
    elif has_probabilities:
        likeliest, known = (np.arange(len(new)), said.argmax(axis=1)), units.counts > 0
        stretch = np.full(len(new), -1)
        stretch[known] = stretches_of(said[likeliest][known], people.take(known))
        members = [(stretch == place) * 1.0 for place in range(stretch.max() + 1)]
        shares = np.reshape([share(happened[likeliest], rows) for rows in members], (-1, 3))
        means = [units.mean(said[likeliest] * rows) / units.mean(rows) for rows in members]
        answer.put(stretch_predicted=means, stretch_observed=shares[:, 0])
        answer.put(stretch_band=shares[:, 1:])
    return answer


def _ratio(count: np.ndarray, expected: np.ndarray, sampling: decisions.Sampling) -> np.ndarray:
    """Observed over expected, with a score interval whose variance is at least Poisson's."""
    units = sampling.units
    usual = max(float(units.mean(expected)), LEAST_EXPECTED)
    ratio = float(units.mean(count)) / usual
    seen = (units.standard_error(count - ratio * expected) / usual) ** 2 / (ratio or np.inf)
    scale = critical_value(sampling.confidence, units.effective_count) ** 2
    scale *= max(seen, 1 / (usual * units.effective_rows))
    half = np.sqrt(scale * ratio + scale**2 / 4)
    return np.array([ratio, ratio + scale / 2 - half, ratio + scale / 2 + half]).clip(0)


def _calibration(
    line: LinkLine,
    metrics: list[Metric],
    confidence: float,
    is_signed: bool,
    rows: Sample,
    held: HeldOut,
) -> np.ndarray:
    """(2, 3) of one group: observed over predicted, or less it if `is_signed`; and the slope."""
    outcome, units, said = rows.outcome, held.units, held.prediction[0]
    observed, critical = (
        outcome.observed(held.targets),
        critical_value(confidence, units.effective_count),
    )
    predicted, measured = (outcome.on_scale(held.targets, one) for one in (said, observed))
    found, reach = np.full((2, 3), np.nan), critical * np.array([0, -1, 1])
    if line.link == "softmax":
        predicted, measured = said.max(axis=1), observed[np.arange(len(said)), said.argmax(axis=1)]
    if is_signed:
        miss = measured - predicted
        found[0] = units.mean(miss) + reach * units.standard_error(miss)
    elif line.link == "log":
        found[0] = _ratio(measured, predicted, decisions.Sampling(units, confidence))
    elif (usual := units.mean(predicted)) > 0:
        ratio = units.mean(measured) / usual
        error = units.standard_error(measured - ratio * predicted) / usual
        found[0] = ratio + reach * error
        if not (outcome.is_quantity or outcome.has_order):  # a share, which is often a small one
            sampling = decisions.Sampling(units, confidence)
            found[0] = decisions.share(units.sums(measured), units.sizes, sampling) / usual
    varies = np.ptp(said, axis=0).any() and np.ptp(observed[units.counts > 0], axis=0).any()
    if varies and len(rows) >= FEW_ROWS:  # a few rows separate too easily to have a slope
        if slopes := [metric for metric in metrics if metric.name == "calibration_slope"]:
            found[1] = scored(slopes[0], held, confidence)
        elif outcome.is_quantity or outcome.has_order:
            slope, error = line.free_slope(said, observed, outcome.exposure(rows.y), units)
            found[1] = slope + reach * error
    return found


def _median_ratios(old: Sample, new: Sample, shifts: dict[str, str]) -> dict[str, float]:
    """Of the positive inputs whose level has shifted. Two digits give no cell away."""
    found = {}
    for item, *columns in zip(old.layout.inputs, old.x.T, new.x.T, strict=True):
        if shifts.get(str(item.name)) in ("is_lower", "is_higher") and np.nanmin(columns[0]) >= 0:
            before, now = map(_median, columns, (old, new))
            if min(before, now) > 0:
                found[str(item.name)] = float(f"{now / before:.2g}")
    return found


def _median(column: np.ndarray, sample: Sample) -> float:
    known = ~np.isnan(column)
    return quantile(column[known], 0.5, None if sample.weights is None else sample.weights[known])


def _trials(values: np.ndarray, units: Units) -> float:
    """As many independent rows as would tell the same about `values`."""
    return len(values) / units.design_effect(values * 1.0)


class Shift(NamedTuple):
    """A difference between two shares of the rows, and its two-sided p-value."""

    code: str
    size: float
    p_value: float


def find_shifts(old: Sample, new: Sample) -> tuple[np.ndarray, dict[str, str]]:
    """Each input's largest difference, and the code of those that are clear, the largest first.

    Of an input's tests, the first that is clear gives the code, so the plainest come first.
    """
    # Censoring hides no input, so only the user's weights count.
    sizes, clear, units = [], [], [Units(units_of(one).codes, one.weights) for one in (old, new)]
    for place, item in enumerate(old.layout.inputs):
        found: list[Shift] = []
        columns = [sample.x[:, place] for sample in (old, new)]
        empty = [np.isnan(column) for column in columns]
        values = [column[~gaps] for column, gaps in zip(columns, empty, strict=True)]
        if min(map(len, values)) >= LEAST_ROWS:
            own = [whole.take(~gaps) for whole, gaps in zip(units, empty, strict=True)]
            is_number = item.categories is None
            found += _in_numbers(values, own, item.is_date) if is_number else _in_mix(values, own)
        if any(gaps.any() for gaps in empty):
            found.append(_in_share(empty, units, "is_empty_less_often", "is_empty_more_often"))
        sizes.append(max((shift.size for shift in found), default=0.0))
        limit = FALSE_ALARMS / len(old.layout.inputs) / max(len(found), 1)
        if codes := [code for code, size, p in found if p < limit and size > LEAST_SHIFT]:
            clear.append((-sizes[-1], place, str(item.name), codes[0]))
    return np.array(sizes), {name: code for *_, name, code in sorted(clear)}


def _in_numbers(values: Pair, units: Pair, is_date: bool) -> list[Shift]:
    codes = ("is_earlier", "is_later") if is_date else ("is_lower", "is_higher")
    level, middle = _in_order(values, units, *codes), np.median(np.concatenate(values))
    spread = _in_order([abs(side - middle) for side in values], units, "varies_less", "varies_more")
    # A change of spread alone leaves about half of the old values below a typical new one.
    shares = (_share_below(values[0], units[0], values[1], side) for side in ("left", "right"))
    below = units[1].mean(next(shares) + next(shares)) / 2
    if abs(below - 0.5) > LEAST_SHIFT:
        return [level._replace(code=codes[int(below > 0.5)]), spread]
    return [spread, level] if spread.size > level.size else [level, spread]


def _share_below(values: np.ndarray, units: Units, at: np.ndarray, side: Any) -> np.ndarray:
    order = np.argsort(values)
    passed = np.append(0, units.counts[order].cumsum())
    return np.asarray(passed[values[order].searchsorted(at, side)] / len(values))


def _in_order(values: Pair, units: Pair, down: str, up: str) -> Shift:
    """Kolmogorov and Smirnov's test, which ties only make more cautious."""
    pooled = np.sort(np.concatenate(values))
    old, new = (_share_below(*side, pooled, "right") for side in zip(values, units, strict=True))
    gap = float((old - new)[np.abs(old - new).argmax()])
    ranks: Pair = [np.searchsorted(pooled, side) for side in values]
    p_value = kolmogorov(abs(gap) / np.sqrt(sum(1 / count for count in map(_trials, ranks, units))))
    return Shift(up if gap > 0 else down, abs(gap), p_value)


def _in_mix(values: Pair, units: Pair) -> Iterator[Shift]:
    (old, new), mix = values, "has_another_mix_of_categories"
    categories, counts = np.unique(old, return_counts=True)
    # New categories turn up by chance about as often as the training rows met one just once.
    once, unseen = np.isin(old, categories[counts == 1]), ~np.isin(new, categories)
    if units[1].mean(unseen) > units[0].mean(once):
        yield _in_share([once, unseen], units, mix, "has_new_categories")
    for category, count in zip(categories, counts, strict=True):
        if count + np.count_nonzero(new == category) >= LEAST_ROWS:
            yield _in_share([old == category, new == category], units, mix, mix)


def _in_share(marks: Pair, units: Pair, down: str, up: str) -> Shift:
    from scipy.stats import fisher_exact

    shares = np.array([own.mean(side) for side, own in zip(marks, units, strict=True)])
    table = np.rint(np.array([shares, 1 - shares]) * list(map(_trials, marks, units))).astype(int)
    gap = float(shares[1] - shares[0])
    return Shift(up if gap > 0 else down, abs(gap), fisher_exact(table).pvalue)
