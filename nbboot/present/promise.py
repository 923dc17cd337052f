"""Can the final model be used on rows like those that it was tested on?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

from nbboot.present.decision import HUGE_MISSES, seldom_found
from nbboot.present.readings import (
    FEW_GROUPS,
    FEW_ROWS,
    NEGLIGIBLE,
    acted_metric,
    acts_on_labels,
    is_exact,
    is_priced,
    is_telling,
    known_metrics,
    lead_metric,
    normal_critical_value,
)
from nbboot.present.result import Result
from nbboot.present.topic import Judgement
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding
from nbboot.words.names import in_sentence
from nbboot.words.numbers import Estimate, Share, confidence_text

# The chance that any of the tests finds a promise broken, on rows like the validated ones.
FALSE_ALARMS = 0.01
# Beyond chance, this share of the rows must repeat a training row before it is more than a stray.
MANY_SEEN = 0.1
# A small sample's own risk is often off by nearly this factor on the odds.
FAR_ODDS = 1.5
# "Most" predictions. A skewed target has as many on one side, but there the misses still balance.
MOST, UNBALANCED = 2 / 3, 0.5
# An error this many times the promised one is in doubt, even where chance could explain it.
MUCH_WORSE = 1.5
MOST_REASONS = 3

_RATES = {
    "sensitivity": N_("It finds {now:percent} of the cases, against {promised:percent} promised."),
    "specificity": N_("It clears {now:percent} of non-cases, against {promised:percent} promised."),
}
_SIDES = {
    "too_low": N_("{count} of the {rows} predictions are too low."),
    "too_high": N_("{count} of the {rows} predictions are too high."),
}
_STEPS = {
    "unseen": N_("Test it on rows that it has not seen."),
    "leak": N_("Leave that input out, and validate again."),
    "again": N_("Validate again, with rows like these included."),
    "recalibrate": N_(
        "If the columns mean what they did, recalibrate it on these rows (--recalibrate)."
    ),
    "inputs": N_("Find better inputs, and validate again."),
    "costs": N_("Give the costs of its mistakes, and validate again."),
    "these_costs": N_("Validate again with these costs, so that it decides as tested here."),
    "rows": N_("Test it on more rows."),
    "groups": N_("Test it on more groups."),
    "watch": N_("Test it again when the cases change."),
}


def promised_error(result: Result, metric: str) -> Estimate | None:
    promised = result.estimate(metric, "promised")
    return None if math.isnan(promised.value) else promised


def repeats_training(result: Result) -> bool:
    facts = result.facts
    rows, chance = facts["rows"], facts["chance_seen_rows"]
    # Where rows often repeat, their count varies here, and so does the training rows' own share.
    variance = chance * (1 - chance / rows) * (1 + rows / facts["training_rows"])
    return bool(facts["seen_rows"] - chance >= max(2, MANY_SEEN * rows, 3 * math.sqrt(variance)))


def rows_worth(result: Result, rows: str = "rows") -> float:
    """As many equal rows as would tell the same."""
    return float(result.facts[f"effective_{rows}"] or result.facts[rows])


def total(result: Result, code: str) -> Finding:
    message = N_("The counts add up to {ratio} times what it expects.")
    return finding(code, message, ratio=Estimate(*result.with_bounds("observed_ratio")))


def mean_risk(result: Result, code: str) -> Finding:
    return finding(
        code,
        "By {time:quoted} = {horizon:exact}, its risks average {predicted:percent}, and the "
        "observed risk is {observed}.",
        predicted=float(result.ds["mean_probability"]),
        observed=Share(*result.with_bounds("observed")),
        **result.terms,
    )


def has_other_threshold(result: Result) -> bool:
    return result.settings["model_threshold"] not in (None, result.settings["threshold"])


def _excess(first: tuple[float, float, float], second: tuple[float, ...]) -> float:
    """How far the first is above the second, where 1 is what both intervals explain together."""
    return (first[0] - second[0]) / (
        math.hypot(first[0] - first[1], second[2] - second[0]) or 1e-300
    )


@dataclass(frozen=True, eq=False)
class Standing:
    """How the model stands against its promise, no model and `good_enough`. Use `result.once`."""

    result: Result

    @cached_property
    def lead(self) -> str:
        """The first figure that has a top, both here and in any promise."""
        result = self.result
        first = result.outcome.error_metric if result.outcome.words.basis else acted_metric(result)
        for metric in [first, *known_metrics(result)]:
            tops = (result.estimate(metric, name).upper for name in ("performance", "promised"))
            if not any(map(math.isinf, tops)):
                return metric
        return lead_metric(result)

    @property
    def limited(self) -> str:
        """The figure that `good_enough` limits."""
        return acted_metric(self.result) if self.result.outcome.words.basis else self.lead

    @cached_property
    def _beyond_chance(self) -> float:
        """The excess that a breach takes: Bonferroni's correction over all the tests made."""
        ds = self.result.ds
        tests = len({self.lead, self.result.outcome.error_metric})
        tests += sum(f"promised_{name}" in ds for name in _RATES)
        tests += 2 * (ds["observed"].size if "observed" in ds else 1)
        return NormalDist().inv_cdf(1 - FALSE_ALARMS / tests) / normal_critical_value(self.result)

    @cached_property
    def _risen(self) -> tuple[float, str]:
        """The excess and the metric. Decisions can be as promised while probabilities are not."""
        result = self.result
        found = [
            (_excess(result.estimate(metric), result.estimate(metric, "promised")), metric)
            for metric in (self.lead, result.outcome.error_metric)
        ]
        passing = (one for least in (self._beyond_chance, 1) for one in found if one[0] > least)
        return next(passing, (0, self.lead))

    @property
    def metric(self) -> str:
        """The one to show."""
        return self.lead if is_exact(self.result) else self._risen[1]

    @cached_property
    def _signs(self) -> list[tuple[float, Finding]]:
        """What is not as the validation led one to expect, each with its excess."""
        if is_exact(self.result):
            return []
        found, (excess, metric) = [*self._off_total(), *self._off_level()], self._risen
        found += self._fallen_rates()
        error, promised = (self.result.estimate(metric, n) for n in ("performance", "promised"))
        if excess or (self._is_above_promise and error.value > MUCH_WORSE * promised.value):
            code = "promise.broken" if excess > self._beyond_chance else "promise.doubtful"
            message = N_("The {metric} is {error.point}, against {promised.point} promised.")
            told = finding(
                code, message, metric=in_sentence(metric), error=error, promised=promised
            )
            found.insert(1, (excess, told))
        return found

    @property
    def breaches(self) -> list[Finding]:
        return [sign for excess, sign in self._signs if excess > self._beyond_chance]

    @property
    def doubts(self) -> list[Finding]:
        """What looks worse than promised, on rows that cannot tell it from chance."""
        return [sign for excess, sign in self._signs if excess <= self._beyond_chance]

    @property
    def _is_above_promise(self) -> bool:
        error, promised = (self.result.estimate(self.lead, n) for n in ("performance", "promised"))
        return error.value > promised.upper and not is_exact(self.result)

    @property
    def held(self) -> bool | None:
        """None where nothing was promised, or these rows cannot tell."""
        if not promised_error(self.result, self.lead):
            return None
        if self.breaches:
            return False
        return None if self.doubts or self._is_above_promise or self.advantage[0] <= 0 else True

    @cached_property
    def advantage(self) -> tuple[float, float, float]:
        """Over no model. An older result has no paired figure."""
        if "advantage" in self.result.ds:
            return self.result.with_bounds("advantage")
        value, lower, upper = self.result.estimate(self.lead)
        baseline = self.result.baseline(self.lead)
        return baseline - value, baseline - upper, baseline - lower

    @property
    def beats_guessing(self) -> bool:
        """These rows show it alone, or together with the validation's (Stouffer's method)."""
        (value, lower, _), result = self.advantage, self.result
        promised = promised_error(result, self.lead)
        # At a threshold, a promised error rate says nothing of what acting on the model saves.
        is_unrelated = is_priced(result) and self.lead != "cost"
        if value <= 0 or lower > 0 or not promised or self._is_above_promise or is_unrelated:
            return lower > 0
        margin = max(promised.upper - promised.value, math.ulp(1))
        earlier = (result.baseline(self.lead) - promised.value) / margin
        return value / (value - lower) + earlier > math.sqrt(2)

    @property
    def is_slight(self) -> bool:
        """Whether the error is so near to no model's that the gain cannot matter."""
        result = self.result
        if acts_on_labels(result):
            return False
        left = result.estimate(self.lead).value / result.baseline(self.lead)
        return bool(result.outcome.as_loss(left) > 1 - NEGLIGIBLE)

    def _fallen_rates(self) -> Iterator[tuple[float, Finding]]:
        for name, message in _RATES.items():
            if name in self.result and f"promised_{name}" in self.result:
                now, promised = map(self.result.with_bounds, (name, f"promised_{name}"))
                if MUCH_WORSE * now[0] < promised[0] and now[0] < promised[1]:
                    told = finding(f"fallen.{name}", message, now=now[0], promised=promised[0])
                    yield _excess(promised, now), told

    def _off_total(self) -> Iterator[tuple[float, Finding]]:
        result = self.result
        if "observed_ratio" in result and not result.withheld.everything:
            ratio, low, high = result.with_bounds("observed_ratio")
            if low > FAR_ODDS or high < 1 / FAR_ODDS:
                # The training rows' total was a matter of chance too.
                both = math.sqrt(1 + rows_worth(result) / rows_worth(result, "training_rows"))
                margin = both * abs((low if ratio > 1 else high) - ratio)
                yield abs(ratio - 1) / margin, total(result, "off_total")

    def _off_level(self) -> Iterator[tuple[float, Finding]]:
        result = self.result
        if "mean_miss" in result:
            miss, rows = float(result.ds["mean_miss"]), result.facts["rows"]
            side = "too_low" if miss > 0 else "too_high"
            share, least, _ = result.with_bounds(side)
            if least > MOST and abs(miss) > UNBALANCED * result.estimate("mae").value:
                told = finding(side, _SIDES[side], count=round(share * rows), rows=rows)
                yield (share - MOST) / (share - least), told
        if "observed" not in result or result.withheld.everything:
            return
        ds = result.ds
        said, observed = (ds[name].values.reshape(-1) for name in ("mean_probability", "observed"))
        lower, upper = ds["observed_interval"].transpose("bound", ...).values.reshape(2, -1)
        for place in abs(said - observed).argsort()[::-1]:
            p, low, high = said[place], lower[place], upper[place]
            is_far = p * (1 - high) > FAR_ODDS * high * (1 - p)
            is_far |= low * (1 - p) > FAR_ODDS * p * (1 - low)
            if is_far and place not in result.withheld.decisions:
                # The training rows' share of the class was a matter of chance too.
                own = normal_critical_value(result) * math.sqrt(
                    p * (1 - p) / rows_worth(result, "training_rows")
                )
                margin = math.hypot(own, (high if p > high else low) - observed[place])
                told = finding(
                    "miscalibrated",
                    "The predicted chance of {label:quoted} averages {predicted:percent}, but "
                    "{observed:percent} was observed.",
                    label=result.facts["labels"][place - len(said)],
                    predicted=p,
                    observed=observed[place],
                )
                if result.outcome.words.subject:
                    told = mean_risk(result, "miscalibrated")
                yield abs(p - observed[place]) / margin, told
                return

    def figures(self) -> Finding:
        result, metric = self.result, self.lead
        error, promised = result.estimate(metric), promised_error(result, metric)
        message = N_("On these {rows} rows the {metric} is {shown}, against {none} with no model.")
        if promised:
            message = N_(
                "On these {rows} rows the {metric} is {shown}, against {promised.point} promised "
                "and {none} with no model."
            )
        numbers = {"rows": result.facts["rows"], "metric": in_sentence(metric), "error": error}
        numbers |= {"promised": promised, "none": error.beside(result.baseline(metric))}
        shown = error if is_telling(error) else error.point
        return finding("evaluation.error", message, shown=shown, **numbers)

    def against_limit(self, code: str, message: str) -> Finding:
        limit, metric = self.result.settings["good_enough"], self.limited
        shown = confidence_text(limit) if metric == "error_rate" else limit
        return finding(code, message, metric=in_sentence(metric), limit=shown)


def _step(code: str) -> Finding:
    return finding(f"next.{code}", _STEPS[code])


def _to_mend(result: Result, signs: list[Finding], otherwise: str = "again") -> Finding:
    is_level_off = any(sign.code in ("miscalibrated", "off_total", *_SIDES) for sign in signs)
    may_mend = result.facts["output"] == "probability" and result.settings["analysis"] == "evaluate"
    return _step("recalibrate" if is_level_off and may_mend else otherwise)


def _to_do_better(result: Result) -> Finding:
    """Probabilities that rank the cases may serve at another threshold."""
    outcome = result.outcome
    is_plain = outcome.has_threshold and outcome.judges_labels and not is_priced(result)
    ranks = "auc" in result.names("metric") and result.estimate("auc").lower > 0.5
    may_move = is_plain and ranks and result.facts["output"] == "probability"
    return _step("costs" if may_move else "inputs")


def _too_few(result: Result) -> tuple[Finding, Finding] | None:
    """With its remedy."""
    if (result.facts["group_count"] or FEW_GROUPS) < FEW_GROUPS / 2:
        return finding("too_few_groups", "There are too few groups to tell."), _step("groups")
    # Guessing is never wrong on rows of the commonest class alone.
    is_one_class = "error_rate" in result.names("metric") and result.baseline("error_rate") in (
        0,
        1,
    )
    is_one_class |= "observed" in result and float(result.ds["observed"].max()) in (0, 1)
    if rows_worth(result) < FEW_ROWS or result.withheld.everything or is_one_class:
        return finding("too_few", "There are too few cases to tell."), _step("rows")
    return None


def judge(result: Result) -> Judgement:
    if repeats_training(result):
        reason = finding("reason.seen", "Many of these rows are those that it learnt from.")
        return Judgement("invalid", reason, _step("unseen"))
    if result.settings["leaked"]:
        reason = finding("reason.leaked", "In the validation, an input gave the answer away.")
        return Judgement("invalid", reason, _step("leak"))

    standing, limit = result.once(Standing), result.settings["good_enough"] or math.inf
    (saved, _, most_saved), error = standing.advantage, result.estimate(standing.limited)
    worse, level = N_("Guessing does better here."), N_("It does no better than guessing here.")
    unsure = N_("It is not shown to do better than guessing.")
    if is_priced(result):
        worse = N_("Treating every case alike costs less here.")
        level = N_("It saves nothing here over treating every case alike.")
        unsure = N_("It is not shown to cost less than treating every case alike.")
    guessing = [finding("guessing", worse if most_saved < 0 else level)] * (saved <= 0)
    if standing.breaches:
        reasons = [*standing.breaches[: MOST_REASONS - len(guessing)], *guessing]
        return Judgement("do_not_use", reasons, _to_mend(result, standing.breaches))
    if error.lower > limit:
        message = N_("The {metric} is above the {limit} that is good enough.")
        reasons = [standing.against_limit("not_good_enough", message), standing.figures()]
        return Judgement("do_not_use", reasons, _step("inputs"))
    too_few = _too_few(result)
    if guessing and not too_few:
        reasons = [*guessing, *standing.doubts[:1], standing.figures()]
        step = _to_mend(result, standing.doubts) if standing.doubts else _to_do_better(result)
        if most_saved < 0:
            return Judgement("do_not_use", reasons, step)
        step = _to_mend(result, standing.doubts, "rows") if standing.doubts else step
        return Judgement("unproven", reasons, step)

    if too_few:
        return Judgement("unproven", [too_few[0], standing.figures()], too_few[1])
    doubts = list(standing.doubts)
    if doubts:
        doubts[1:] = [finding("promise.chance", "That may be chance.")]
    elif not standing.beats_guessing:
        doubts = [finding("guessing.unsure", unsure)]
    elif standing.is_slight:
        slight = finding("guessing.slight", "Its lead over guessing may be too small to matter.")
        return Judgement("unproven", [slight, standing.figures()], _step("inputs"))
    elif error.upper > limit:
        message = N_("The {metric} is not shown to be under the {limit} that is good enough.")
        doubts = [standing.against_limit("good_enough.unsure", message)]
    if doubts:
        return Judgement(
            "unproven", [*doubts, standing.figures()], _to_mend(result, doubts, "rows")
        )
    reasons = [standing.figures()]
    if is_priced(result) and standing.lead != "cost":
        message = N_("At its threshold, it costs less than treating every case alike.")
        reasons.insert(0, finding("saves", message))
    if standing.held:
        reasons.insert(0, finding("promise.held", "The promise held."))
    elif promised_error(result, standing.lead):
        reasons.append(finding("promise.unclear", "The rise may be chance."))
    if (
        result.outcome.error_metric == "rmse"
        and standing.lead == "mae"
        and (wild := result.estimate("rmse")).value > limit
    ):
        reasons.append(finding("limit.tail", HUGE_MISSES, error=wild))
    step = _step("these_costs" if has_other_threshold(result) else "watch")
    return Judgement("use", [*reasons, *seldom_found(result)], step)
