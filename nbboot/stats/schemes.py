"""Bootstrap estimates of performance: out of bag, .632, .632+ and optimism-corrected."""

import numpy as np

from nbboot.stats.metrics import MeanLoss, Metric
from nbboot.stats.units import mean_of_known

SCHEMES = ["apparent", "cv", "oob", "632", "632plus", "optimism_corrected", "baseline"]
IN_BAG = 0.632


def point632(apparent: float, out_of_bag: float) -> float:
    return (1 - IN_BAG) * apparent + IN_BAG * out_of_bag


def point632_plus(apparent: float, out_of_bag: float, no_information: float) -> float:
    """Efron and Tibshirani (1997), equation 32, for a loss: lower is better."""
    plain = point632(apparent, out_of_bag)
    if not (out_of_bag > apparent and no_information > apparent):
        return plain
    gap = min(out_of_bag, no_information) - apparent
    overfit = gap / (no_information - apparent)
    return plain + gap * (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)


class BootstrapScores:
    """One metric over fits to resampled rows, gathered a chunk at a time."""

    def __init__(self, metric: Metric, targets: np.ndarray) -> None:
        self.metric, self.targets = metric, targets
        self.optimism: list[np.ndarray] = [np.empty(0)]
        self.omitted: list[np.ndarray] = [np.empty(0)]
        self.row_losses, self.row_times = np.zeros((2, len(targets)))

    def add(self, prediction: np.ndarray, counts: np.ndarray) -> None:
        """(replicate, row, output) predictions of fits that saw each row `counts` times."""
        metric, targets, out = self.metric, self.targets, counts == 0
        if isinstance(metric, MeanLoss):
            losses = metric.loss(targets, prediction)
            self.optimism.append((losses * counts).sum(1) / counts.sum(1) - losses.mean(1))
            self.row_losses += (losses * out).sum(axis=0)
            self.row_times += out.sum(axis=0)
            return
        trained = metric.value(targets, prediction, counts)
        self.optimism.append(trained - metric.value(targets, prediction))
        if (some := out.any(axis=1)).any():
            self.omitted.append(metric.value(targets, prediction[some], out[some] * 1.0))

    def estimates(self, fitted: np.ndarray) -> dict[str, float]:
        """By scheme, given the (row, output) fit to all rows."""
        apparent = float(self.metric.value(self.targets, fitted))
        seen = self.row_times > 0
        by_row = self.row_losses[seen] / self.row_times[seen]
        out_of_bag = _mean(by_row if seen.any() else np.concatenate(self.omitted))
        sign = -1 if self.metric.higher_is_better else 1
        no_information = self.metric.no_information(self.targets, fitted)
        return {
            "oob": out_of_bag,
            "632": point632(apparent, out_of_bag),
            "632plus": sign
            * point632_plus(*(sign * np.array([apparent, out_of_bag, no_information]))),
            "optimism_corrected": apparent - _mean(np.concatenate(self.optimism)),
        }


def _mean(values: np.ndarray) -> float:
    return float(mean_of_known(values, 0)) if len(values) else np.nan
