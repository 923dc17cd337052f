"""The population as a fitted model plus drawn errors."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, ClassVar

from nbboot.checks.arguments import one_of
from nbboot.errors import InputError
from nbboot.models.family import Family
from nbboot.populations.errors import ERROR_KINDS
from nbboot.populations.smoothed import check_flag


@dataclass(frozen=True)
class ModelBased:
    """A fitted model plus drawn errors; the inputs stay as observed.

    `model` is a family or any estimator, and predicts the column `target` from the others.
    `errors` is "wild", "nonparametric", "parametric" or "smoothed". `leverage` divides each
    residual by sqrt(1 - leverage), since a fit's residuals are smaller than its errors.
    """

    name: ClassVar[str] = "model"

    model: Any = None
    target: Hashable | None = None
    errors: str = "wild"
    leverage: bool = True

    def __post_init__(self) -> None:
        one_of("errors", self.errors, ERROR_KINDS)
        check_flag("leverage", self.leverage)
        fits = hasattr(self.model, "fit") and hasattr(self.model, "predict")
        if not (self.model is None or fits or isinstance(self.model, Family)):
            raise InputError(
                f"model={self.model!r} is not a model. Give a family such as nbboot.Linear(), "
                "or an object with fit and predict."
            )
        if not isinstance(self.target, Hashable):
            raise InputError(
                f"target is a {type(self.target).__name__}, not a column's name. "
                "Put the target in the table and give its name or position."
            )
