"""The bootstrap distribution of a trained model's error."""

from collections.abc import Callable
from os import PathLike
from typing import Any

import xarray as xr

from nbboot.analyses.options import OF_A_STATISTIC, described
from nbboot.data.prepare import is_name
from nbboot.engine.progress import ProgressOption
from nbboot.errors import InputError
from nbboot.populations.base import Population
from nbboot.populations.kinds import as_population
from nbboot.populations.observed import Observed
from nbboot.results.call import recorded
from nbboot.statistic.metrics import ask_of_metric
from nbboot.statistic.question import read_design
from nbboot.statistic.run import Request, run


@recorded
@described(
    OF_A_STATISTIC,
    y=("array-like", "The true values or labels, one for each row."),
    predicted=(
        "array-like or DataFrame",
        'The predicted values or labels. For "auc", "brier" and "log_loss", the probability of the '
        "positive label, or the output of `predict_proba`: one column for each class, in sorted "
        'order or named by the labels. "auc" takes any score.',
    ),
    metric=(
        "str or callable",
        '"mse", "rmse", "mae", "mean_error" or "r2" for numbers; "error_rate" for labels; "auc", '
        '"brier" or "log_loss" for probabilities; or a function of `(y, predicted)`. The "mse" of '
        "probabilities is their Brier score.",
    ),
    positive=(
        "label",
        "Of two labels, the one whose probability is `predicted`. By default it is the last in "
        "sorted order, as in scikit-learn.",
    ),
    # There is no table whose columns could be named.
    **{name: ("array-like", OF_A_STATISTIC[name][1]) for name in ("strata", "groups")},
)
def assess(
    y: Any,
    predicted: Any,
    *,
    metric: str | Callable[..., Any] = "mse",
    positive: Any = None,
    population: str | Population = "nonparametric",
    replicates: int | str = 2000,
    n: int | None = None,
    strata: Any = None,
    groups: Any = None,
    block: float | None = None,
    confidence: float = 0.95,
    side_by_side: bool = False,
    language: str | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: str | PathLike[str] | None = None,
) -> xr.Dataset:
    """Estimate how sure a trained model's test error is, from its held-out predictions.

    Predictions for rows that the model was trained on flatter it.

    Returns
    -------
    xarray.Dataset
        A result of kind "bootstrap", with `estimate`, its standard error `se`, its `bias`, the
        recommended `interval` and the `draws`. ``ds.nbboot.verdict()`` puts them in words.

    Examples
    --------
    >>> import nbboot
    >>> y = ["ill", "well", "ill", "well", "well", "ill", "well", "well"]
    >>> risk = [0.9, 0.2, 0.6, 0.7, 0.1, 0.8, 0.3, 0.4]
    >>> ds = nbboot.assess(y, risk, metric="auc", positive="ill", rng=0)
    >>> round(float(ds.estimate), 3)
    0.933
    """
    chosen, targets = as_population(population), Observed(y, "y")
    outputs = Observed(predicted, "predicted")
    if len(targets) != len(outputs):
        raise InputError(
            f"y has {len(targets)} values and predicted has {len(outputs)}. Give one a row."
        )
    for name, value in {"strata": strata, "groups": groups}.items():
        if is_name(value):
            raise InputError(f"{name}={value!r} names a column of no table. Give the labels.")
    design = read_design([targets], n, strata, groups, block)
    question = ask_of_metric(metric, targets, outputs, positive, design, chosen)
    request = Request("assess", question, chosen, replicates, confidence, side_by_side)
    return run(request, rng, n_jobs, progress, checkpoint)
