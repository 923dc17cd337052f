"""Measures of a predicted risk by a horizon."""

from nbboot.stats import error_interval as forms
from nbboot.stats.class_metrics import Auc
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.metrics import MeanLoss, Metric


def survival_metrics() -> list[Metric]:
    return [MeanLoss("brier", squared_loss, forms.brier, limits=(0, 1)), Auc()]
