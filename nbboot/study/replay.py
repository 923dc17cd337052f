"""Call a user's function or scorer on predictions that were made earlier."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from nbboot.data.layout import Layout
from nbboot.data.screening import equal_rows
from nbboot.outcomes.replays import MakeReplay


@dataclass(frozen=True, eq=False)
class Caller:
    """A `soft` function gets probabilities in place of labels."""

    function: Callable[..., Any]
    layout: Layout
    replay: MakeReplay
    soft: bool
    is_scorer: bool

    def __call__(self, targets: np.ndarray, prediction: np.ndarray, x: np.ndarray) -> Any:
        # scikit-learn's own scorers never look at the rows, which are dear to decode.
        rows = (
            x
            if hasattr(self.function, "_score_func") or not self.is_scorer
            else self.layout.decode(x)
        )

        def recall(asked: Any) -> np.ndarray:
            return np.asarray(
                prediction.copy() if asked is rows else prediction[self._find(asked, x)]
            )

        estimator = self.replay(recall)
        y = estimator.observed(targets)
        if self.is_scorer:
            return self.function(estimator, rows, y)
        return self.function(y, estimator.undecided(rows) if self.soft else estimator.predict(rows))

    def _find(self, asked: Any, x: np.ndarray) -> np.ndarray:
        """The places in `x` of some of its rows: by their index if they kept it, else by value."""
        coded = self.layout.encode(asked)
        if isinstance(asked, pd.DataFrame) and asked.index.isin(range(len(x))).all():
            places = asked.index.to_numpy(dtype=int)
            if np.array_equal(coded, x[places], equal_nan=True):
                return np.asarray(places)
        if np.array_equal(coded, x, equal_nan=True):
            return np.arange(len(x))
        codes = equal_rows(np.concatenate([x, coded]))
        place_of = np.full(codes.max() + 1, -1)
        place_of[codes[: len(x)]] = np.arange(len(x))
        if (place_of[codes[len(x) :]] < 0).any():
            raise LookupError("it asked for a prediction at a row that is not in X")
        return np.asarray(place_of[codes[len(x) :]])
