"""Which metrics an analysis reports."""

from typing import Any

import numpy as np

from nbboot.checks.arguments import fraction
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.stats.metrics import HeldOut, Metric

NEED_SCORES = ("auc", "calibration_slope", "log_loss")


def choose_metrics(sample: Sample, threshold: float, own: Any) -> list[Metric]:
    if fraction("threshold", threshold, 0.5) != 0.5 and not sample.outcome.has_threshold:
        raise InputError(f"threshold={threshold} only applies to two classes. Leave it out.")
    metrics = sample.outcome.metrics(threshold)
    if own is None:
        return metrics
    from nbboot.study.user_metric import user_metrics

    return metrics + user_metrics(own, sample, threshold, metric_names(metrics))


def metric_names(metrics: list[Metric]) -> list[str]:
    return list(with_rmse({metric.name: np.zeros(()) for metric in metrics}))


def with_rmse(by_metric: dict[str, Any]) -> dict[str, Any]:
    if "mse" not in by_metric:
        return by_metric
    return {"mse": by_metric["mse"], "rmse": np.sqrt(by_metric["mse"])} | by_metric


def asked_metric(own: Any) -> str | None:
    """The first metric asked for, if by name; a built-in one would otherwise leave no mark."""
    first = own[0] if isinstance(own, list | tuple) and own else own
    return first if isinstance(first, str) else None


def check_threshold(threshold: float, family: Family, output: str) -> None:
    if threshold != 0.5 and output != "probability":
        raise InputError(
            f"threshold={threshold} is a probability, and {family.name} gives only {output}s. "
            "Wrap it in CalibratedClassifierCV, or leave threshold out."
        )


def unavailable(output: str, metrics: list[Metric]) -> dict[str, str]:
    """The metrics that a classifier's kind of output cannot support, each with the reason."""
    if output != "label":
        return {}
    reason = "It needs scores or probabilities, and the model gives only labels."
    return {metric.name: reason for metric in metrics if metric.name in NEED_SCORES}


def usable_metrics(
    metrics: list[Metric], output: str, held: HeldOut
) -> tuple[list[Metric], dict[str, str]]:
    """Those that mean something for these predictions, and why each of the others does not."""
    absent = {metric.name: why for metric in metrics if (why := metric.why_absent(held))}
    absent |= unavailable(output, metrics)
    return [metric for metric in metrics if metric.name not in absent], absent
