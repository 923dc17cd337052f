"""What is at stake: the price of each mistake, and the error that the user could live with."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nbboot.checks import arguments
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.stats.metrics import HeldOut, Metric, names_of
from nbboot.study.answer import Answer


@dataclass(frozen=True)
class Stakes:
    threshold: float = 0.5
    costs: dict[str, float] | None = None
    good_enough: float | None = None

    @classmethod
    def read(cls, sample: Sample, threshold: Any, costs: Any, good_enough: Any) -> Self:
        if costs is not None:
            costs = arguments.costs("costs", costs)
            if threshold is not None:
                raise InputError(
                    f"threshold={threshold} does not go with costs, which set it. Give one of them."
                )
            # From the costs alone, so that no row both tunes the threshold and scores it.
            threshold = costs["false_positive"] / sum(costs.values())
        threshold = arguments.fraction("threshold", 0.5 if threshold is None else threshold, 0.5)
        if (costs or threshold != 0.5) and not sample.outcome.has_threshold:
            given = "costs" if costs else f"threshold={threshold}"
            raise InputError(f"{given} only applies to two classes. Leave it out.")
        is_rate = sample.outcome.judges_labels and costs is None
        return cls(threshold, costs, None if good_enough is None else _limit(good_enough, is_rate))

    @property
    def settings(self) -> dict[str, Any]:
        return dict(vars(self))

    def check_output(self, model: str, output: str) -> None:
        if output == "probability" or not (self.costs or self.threshold != 0.5):
            return
        name, need = "threshold", f"threshold={self.threshold} is a probability"
        if self.costs:
            name, need = "costs", "costs set a threshold on the probability"
        raise InputError(
            f"{need}, and {model} gives only {output}s. "
            f"Wrap it in CalibratedClassifierCV, or leave {name} out."
        )

    def metrics(self, sample: Sample, own: Any = None) -> list[Metric]:
        metrics = sample.outcome.metrics(self.threshold)
        if self.costs:
            from nbboot.stats.class_metrics import Cost

            metrics.append(Cost(**self.costs))
        if own is None:
            return metrics
        from nbboot.study.user_metric import user_metrics

        return metrics + user_metrics(own, sample, self.threshold, names_of(metrics))

    def answer(self, models: list[tuple[HeldOut, float]]) -> Answer:
        """From each model's predictions of the same rows, and its intervals' critical value."""
        found = Answer(settings=self.settings)
        if not self.costs and self.threshold == 0.5:
            return found
        from nbboot.stats.class_metrics import Cost

        cost = Cost(**self.costs) if self.costs else Cost(self.threshold, 1 - self.threshold)
        targets, units = models[0][0].targets, models[0][0].units
        savings = np.array([cost.saving(held, critical) for held, critical in models])
        found.put_estimate("cost_saving", savings if len(models) > 1 else savings[0])
        found.put(blanket_cost=units.mean(cost.blankets(targets)))
        found.coords["blanket"] = ["all_negative", "all_positive"]
        found.facts["costed_rows"] = len(targets)
        return found


def _limit(given: Any, is_rate: bool) -> float:
    limit = arguments.amount_or_percentage("good_enough", given)
    if isinstance(limit, str) and not is_rate:
        raise InputError(
            f"good_enough={given!r} is a percentage, which suits only an error rate. Give a plain "
            "number, in the units of the error that the verdict quotes."
        )
    value = float(limit[:-1]) / 100 if isinstance(limit, str) else limit
    if is_rate and value >= 1:
        raise InputError(
            f"good_enough={given!r} is not valid for an error rate. Give one such as 0.1 or '10%'."
        )
    return value
