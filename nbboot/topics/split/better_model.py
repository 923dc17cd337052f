"""What a reader is told when `Auto` clearly beats their model."""

from collections.abc import Iterator
from typing import Any

from nbboot.results.numbers import percent_with_range
from nbboot.results.wording import AUTO_KINDS, in_sentence, listed, metric_figures
from nbboot.topics.error.reading import is_beaten
from nbboot.topics.reading import Result


def _compared(result: Result, metric: str) -> str:
    own = float(result.ds["performance"].sel(metric=metric))
    theirs = result.facts["beaten_by"]["performance"][metric]
    gap = min(abs(own - theirs), max(min(own, theirs), own / 100) / 2)
    figures = (
        metric_figures(metric, value, value - gap, value + gap)[0] for value in (theirs, own)
    )
    return "{} {} against {}".format(in_sentence(metric), *figures)


def better_model(result: Result) -> str:
    if not is_beaten(result):
        return ""
    rival, outcome = result.facts["beaten_by"], result.outcome
    by_loss = result.fair_metric == outcome.error_metric
    loss = outcome.loss_name if by_loss else in_sentence(outcome.headline_metric)
    metrics = [
        metric
        for metric in dict.fromkeys([outcome.headline_metric, result.fair_metric, "auc"])
        if metric in rival["performance"] and metric in result.names("metric")
    ]
    gain = percent_with_range(*result.with_bounds("shortfall"), of=f"this model's {loss}")
    return (
        f"Another model is clearly better. On the same held-out rows, Auto removes {gain}: "
        f"{listed(_compared(result, metric) for metric in metrics)}. It picks '{rival['kind']}' "
        f"({AUTO_KINDS[rival['kind']]}). To get it, use nbboot.Auto() or --model auto."
    )


def how_compared(result: Result) -> str:
    if not is_beaten(result):
        return ""
    return (
        "The model was also set against nbboot's Auto on the same held-out rows; the range of "
        "Auto's gain is a paired 90% interval."
    )


def record(result: Result) -> Iterator[tuple[str, Any]]:
    if is_beaten(result):
        yield "beaten_by", result.facts["beaten_by"]
