"""Can I use this model, and what should I do next?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from nbboot.outcomes.words import GUESSING
from nbboot.present.learning import WORTH_COLLECTING
from nbboot.present.privacy import scored, training
from nbboot.present.readings import (
    AT_MOST_SMALL,
    FEW_GROUPS,
    NEGLIGIBLE,
    Merit,
    acted_metric,
    acts_on_labels,
    falls_back,
    has_signal,
    is_beaten,
    is_exact,
    is_priced,
    is_scarce,
    judged,
    merit_of_actions,
    merit_of_predictions,
    outlook,
    quoted_metric,
    ranks_cases,
    training_groups,
)
from nbboot.present.result import Result
from nbboot.present.split import measured_parts, noise_is_bound
from nbboot.present.topic import Code, Judgement, Paragraph, Topic
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say
from nbboot.words.names import in_sentence
from nbboot.words.numbers import Rate, confidence_text, figure

# A class is seldom found if the model misses more of its cases than it finds.
SELDOM = 0.5

_LEADS = {
    "use": N_("Fit to use."),
    "unproven": N_("Not proven."),
    "do_not_use": N_("Do not use."),
    "invalid": N_("Not valid."),
}
# In place of the outcome's own words: for two classes, and where their mistakes have a price.
_OF_TWO_CLASSES = {
    "behind": N_("The model's yes and no were no better than guessing on these rows."),
    "no_better": N_("The model's yes and no are no better than guessing."),
}
_OF_COSTS = GUESSING | {
    "better": N_("Acting on the model costs less than treating every case alike."),
    "ahead": N_("The model's saving over treating every case alike may be luck."),
    "behind": N_("On these rows, the model saved nothing over treating every case alike."),
    "no_better": N_("The model saves nothing over treating every case alike."),
}
_RANKS = N_("It does rank the cases better than chance.")
HUGE_MISSES = N_("A few huge misses put its RMSE at {error.point}, though.")
_LIMITS = {
    "within": N_("Its {metric} is within your limit of {limit}."),
    "near": N_("Its {metric} of {error.point} is not shown to be within your limit of {limit}."),
    "over": N_("Its {metric} of {error.point} is over your limit of {limit}."),
}


@dataclass(frozen=True)
class Decision:
    """Whether to use a model: `code` is "use", "unproven", "do_not_use" or "invalid"."""

    code: str
    reason: str
    next_step: str

    def __post_init__(self) -> None:
        vars(self)["_title"] = say(_LEADS[self.code])  # now, in the language of the sentences

    @classmethod
    def of(cls, judged: Judgement) -> "Decision":
        reason, next_step = (paragraph(sentences(part)) for part in judged[1:])
        return cls(judged.code, reason, next_step)

    @property
    def title(self) -> str:
        """The code in words, with which the verdict begins."""
        return str(vars(self)["_title"])


def sentences(part: Paragraph) -> list[Finding]:
    return part if isinstance(part, list) else [part]


def lead(judged: Judgement) -> Finding:
    return finding("decision." + judged.code, _LEADS[judged.code])


def _lacks_saving(result: Result) -> bool:
    """An older result may have a threshold, and no figures for the decisions made at it."""
    return is_priced(result) and "cost_saving" not in result.ds and "confusion" not in result.ds


def _reaches_guessing(result: Result) -> bool:
    """Whether the quoted range holds no model's error, which a reader would take for a tie."""
    metric = quoted_metric(result)
    return result.estimate(metric, **judged(result)).upper > result.baseline(metric)


def _against_none(result: Result, merit: Merit) -> Finding:
    outcome, name = result.outcome, merit.name.lower()
    if _lacks_saving(result):
        message = GUESSING[name]
    elif is_priced(result):
        message = _OF_COSTS[name]
    elif outcome.judges_labels and outcome.has_threshold and name in _OF_TWO_CLASSES:
        message = _OF_TWO_CLASSES[name]
    elif falls_back(result) and merit in (Merit.AHEAD, Merit.BEHIND):
        message = N_("Once its few huge misses count, the model is not shown to beat guessing.")
    else:
        is_paired = merit is Merit.BETTER and _reaches_guessing(result)
        message = outcome.words.merits["paired" if is_paired else name]
    return finding("reason." + name, message)


def _against_limit(result: Result) -> Finding | None:
    if (limit := result.settings.get("good_enough")) is None:
        return None
    metric = quoted_metric(result)
    error = result.estimate(metric, **judged(result))
    place = "within" if error.upper <= limit else "over" if error.lower > limit else "near"
    given = confidence_text(limit) if isinstance(error, Rate) else figure(limit, digits=10)
    message = _LIMITS[place]
    return finding("limit." + place, message, metric=in_sentence(metric), error=error, limit=given)


def _past_limit(result: Result) -> Iterator[Finding]:
    """On a long tail the limit is set against the MAE, and its giver may have meant the RMSE."""
    if falls_back(result) and (limit := result.settings.get("good_enough")):
        typical, error = (result.estimate(name, **judged(result)) for name in ("mae", "rmse"))
        if typical.upper <= limit < error.value:
            yield finding("limit.tail", HUGE_MISSES, error=error)


def seldom_found(result: Result) -> Iterator[Finding]:
    """Of three or more classes; the verdict has the rates for two."""
    if "sensitivity" not in result or result.outcome.has_threshold or not acts_on_labels(result):
        return
    shares, labels = result.ds["sensitivity"].values, result.facts["labels"]
    order = np.argsort(shares, kind="stable").tolist()
    if seldom := [k for k in order if shares[k] < SELDOM and k not in result.withheld.decisions]:
        message = N_("{share:percent} of the {label:quoted} cases")
        found = [say(message, share=shares[k], label=labels[k]) for k in seldom]
        message = N_("It finds only {found}.")
        yield finding("seldom_found", message, found=found, labels=[labels[k] for k in seldom])


def _more_rows(result: Result) -> Finding:
    rows = N_("Next, collect more rows: twice as many would cut the error by about {cut:percent}.")
    groups = N_(
        "Next, collect more groups: twice as many would cut the error by about {cut:percent}."
    )
    # The gain is a share of the loss, and a reader thinks of the error, which may be its root.
    cut = 1 - float(result.outcome.as_error(1 - float(result.ds["gain"])))
    return finding("next.rows", groups if result.settings["groups"] else rows, cut=cut)


def _to_settle(result: Result) -> Finding:
    rows = N_("Next, collect more rows to settle it.")
    groups = N_("Next, collect more groups to settle it.")
    return finding("next.settle", groups if result.settings["groups"] else rows)


def _is_specified(result: Result) -> bool:
    """A model that was fixed beforehand would lose that standing if these rows changed it."""
    return bool(result.settings.get("formula"))


def _to_improve(result: Result) -> Finding:
    """From the largest part of the error."""
    if is_exact(result) or (_is_specified(result) and has_signal(result)):
        return finding("next.check", "Next, check it on new rows.")
    parts = measured_parts(result) if "share" in result and not _is_specified(result) else {}
    largest = max(parts, key=lambda part: parts[part], default="")
    gain = float(result.ds["gain"]) if outlook(result) in WORTH_COLLECTING else 0
    if largest == "bias2":
        return finding("next.richer", "Next, try a richer model: this one misses a pattern.")
    if largest == "variance" and not (gain and result.has_choice):
        message = N_("Next, try a simpler model: this one follows its rows too closely.")
        return finding("next.simpler", message)
    # Without a floor, what is unexplained may be pattern that more rows would bring out.
    needs_rows = largest == "variance" or (gain >= AT_MOST_SMALL and noise_is_bound(result))
    # With no signal, what more rows take off the error only brings it down to guessing's.
    if needs_rows and has_signal(result):
        return _more_rows(result)
    return finding("next.inputs", "To improve it, find inputs that say more about the target.")


def _to_use_ranking(result: Result) -> Finding:
    if result.facts["output"] != "probability":
        message = N_("Next, use a model that gives probabilities, and give a threshold or costs.")
        return finding("next.probabilities", message)
    if result.outcome.has_threshold:
        return finding("next.costs", "Next, give a threshold, or the costs of the two mistakes.")
    message = N_("Next, set the class that matters against the rest, and give costs.")
    return finding("next.two_classes", message)


def _is_promising(result: Result) -> bool:
    """Whether the estimates would do, if only they were surer."""
    metric, limit = quoted_metric(result), result.settings.get("good_enough")
    error = result.estimate(metric, **judged(result)).value
    if result.once(merit_of_actions) in (Merit.BEHIND, Merit.NO_BETTER):
        return False
    basis = result.outcome.error_metric if result.outcome.words.basis else metric
    own = result.estimate(basis, **judged(result)).value
    is_ahead = acts_on_labels(result) or own < (1 - NEGLIGIBLE) * result.baseline(basis)
    return bool(is_ahead and (limit is None or error <= limit))


def _fails_holdout(result: Result) -> bool:
    """Whether the rows kept back did worse than the interval allows, and too badly to be of use."""
    if "test_error" not in result:
        return False
    metric, limit = result.outcome.error_metric, result.settings.get("good_enough")
    useful = min(
        result.baseline(metric), limit if limit and acted_metric(result) == metric else np.inf
    )
    error = result.outcome.as_error(float(result.ds["test_error"]))
    return bool(error > max(result.estimate(metric).upper, useful))


def _last_value(result: Result) -> dict[str, float] | None:
    ds, outcome = result.ds, result.outcome
    if "follow_up" in outcome.questions:  # the last rows' ends are not known yet
        return None
    if "row_time" not in ds:  # a comparison holds no rows
        return result.facts.get("last_value")
    from nbboot.stats.last_value import last_value_errors

    rows, own = result.once(training), ds["row_trains"].values
    time, exposure = ds["row_time"].values[own], outcome.exposure(ds["y"].values)[own]
    folds, classes = result.settings["folds"], bool(outcome.labels)
    return last_value_errors(rows.y, time, scored(result), folds, classes, rows.weights, exposure)


def _trails_last_value(result: Result) -> bool:
    """In what the user will act on."""
    ds, best, last = result.ds, judged(result), _last_value(result)
    if not last or _lacks_saving(result):
        return False
    if result.outcome.has_order:  # a guess that is sure scores its steps off, over the most
        return last["mae"] / (len(result.labels) - 1) < result.estimate("rps", **best).value
    if not result.outcome.judges_labels:
        return last["mse"] < result.estimate("mse", **best).value
    if "cost_saving" not in ds:
        return last["too_high"] + last["too_low"] < result.estimate("error_rate", **best).value
    threshold, costs = result.settings["threshold"], result.settings["costs"]
    alarm, miss = (
        (costs["false_positive"], costs["false_negative"]) if costs else (threshold, 1 - threshold)
    )
    cost = alarm * last["too_high"] + miss * last["too_low"]
    return bool(cost < ds["blanket_cost"].min() - ds["cost_saving"].sel(best))


def _doubts(result: Result, merit: Merit) -> Iterator[tuple[Finding, Finding]]:
    """What else stands between the model and its use, each with its remedy."""
    if result.outcome.judges_labels and not is_priced(result):
        predictions = result.once(merit_of_predictions)
        if merit is not Merit.BETTER and ranks_cases(result):
            reason = finding("reason.ranks", _RANKS)
            yield reason, _to_use_ranking(result)
        elif merit is Merit.BETTER and not predictions.is_sure_gain:
            reason = finding("reason.probabilities", "But its probabilities are not shown to help.")
            calibrate = finding("next.calibrate", "Next, calibrate them, or try a simpler model.")
            yield reason, _to_settle(result) if predictions is Merit.AHEAD else calibrate
    if (
        not acts_on_labels(result)
        and merit in (Merit.BEHIND, Merit.NO_BETTER)
        and ranks_cases(result)
    ):
        step = finding("next.shrink", "Next, try a simpler model, whose risks may be more honest.")
        yield finding("reason.ranks", _RANKS), step
    if merit is Merit.BETTER and _lacks_saving(result):
        reason = finding("reason.unpriced", "But what it saves at this threshold is not known.")
        yield reason, finding("next.validate", "Next, validate it at this threshold.")
    if merit is Merit.BETTER and _trails_last_value(result):
        reason = finding("reason.last_value", "But the target's last known value does better.")
        yield reason, finding("next.lag", "Next, add the target's earlier values as inputs.")
    if merit is Merit.BETTER and _fails_holdout(result):
        reason = finding("reason.holdout", "But it did much worse on the held-out rows.")
        yield reason, finding("next.holdout", "Next, find out how those rows differ from the rest.")
    if merit is Merit.BETTER and (groups := training_groups(result)) and groups < FEW_GROUPS / 2:
        message = N_("But {groups} groups cannot show how it will do on a new one.")
        yield finding("reason.few_groups", message, groups=groups), _to_settle(result)


def _next_step(result: Result, code: str, remedies: list[Finding]) -> Finding:
    if is_beaten(result) and not _is_specified(result):
        message = N_("Next, switch to nbboot.Auto() or --model auto, which is clearly better here.")
        return finding("next.auto", message)
    if code != "use" and result.facts["usual_order"] and not is_priced(result):
        return finding("next.order", "Next, use the order of the classes.")
    if remedies:
        return remedies[0]
    if code == "unproven" and _is_promising(result):
        return _to_settle(result)
    if is_scarce(result) and not has_signal(result):
        return finding(
            "next.data", "Next, collect more data: there may be too little to learn from."
        )
    if judged(result) and has_signal(result):
        return finding("next.validate", "Next, validate it, to see what would improve it.")
    return _to_improve(result)


def _judge(result: Result) -> Judgement:
    merit, limit = result.once(merit_of_actions), _against_limit(result)
    if merit is not Merit.BETTER and (result.facts["weighting"] or {}).get("is_tally"):
        message = N_("Held out whole, the rows of a table of frequencies can hide a model's worth.")
        step = finding("next.expand", "Next, expand it to one row a case, and run again.")
        return Judgement("unproven", [finding("reason.frequencies", message)], step)
    doubts, best = list(_doubts(result, merit)), judged(result)
    place = limit.code if limit else "limit.within"
    is_outdone = merit is Merit.BEHIND and is_beaten(result) and not has_signal(result)
    code: Code = "unproven"
    if merit is Merit.NO_BETTER or place == "limit.over" or is_outdone:
        code = "do_not_use"
    elif merit is Merit.BETTER and place == "limit.within" and not doubts:
        code = "use"
    reasons = [
        finding("best", "{model:quoted} scores best.", **best) if best else None,
        _against_none(result, merit),
        *(reason for reason, _ in doubts),
        limit,
        *_past_limit(result),
        *seldom_found(result),
    ]
    step = _next_step(result, code, [remedy for _, remedy in doubts])
    return Judgement(code, list(filter(None, reasons)), step)


TOPIC = Topic(kinds=("validation", "comparison"), decision=_judge)
