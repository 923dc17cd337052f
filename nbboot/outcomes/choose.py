"""From a target column and the option `task` to an outcome."""

from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks.columns import check_finite, holds_numbers
from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers

OUTCOMES: dict[str, type[Outcome]] = {kind.task: kind for kind in (Numbers, Classes)}
TASKS = ("auto", *OUTCOMES)


def code_target(
    column: pd.Series, task: str, positive: Any, rows: np.ndarray
) -> tuple[np.ndarray, Outcome]:
    what = f"The target {column.name!r}"
    if column.dtype.kind in "mM" and task != Classes.task:
        raise InputError(
            f"{what} holds dates or durations, whose errors would have no unit. "
            "Give numbers, such as days."
        )
    numeric = holds_numbers(column)
    if numeric:
        check_finite(what, column.to_numpy(dtype=float), rows)
    distinct = column.nunique()
    if distinct == 1:
        raise InputError(
            f"{what} is constant (always {column.iloc[0]}), so there is nothing to predict. "
            "Choose another target."
        )
    if task == "auto":
        task = Classes.task if not numeric or distinct == 2 else Numbers.task
    return OUTCOMES[task].code(column, positive, rows)
