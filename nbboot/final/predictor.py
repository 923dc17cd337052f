"""Predictions for any number of coded rows, unseen categories included."""

from dataclasses import dataclass

import numpy as np

from nbboot.data.layout import UNSEEN
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.fitter import Kept

# Rows are predicted this many at a time, which bounds the memory.
BLOCK = 5_000
# This many known values stand in for an unknown one, so their shares count to within 5%.
STAND_INS = 20


@dataclass(frozen=True, eq=False)
class RowPredictor:
    """A model that `takes_unseen` categories has its own way with them, unless it then fails."""

    sample: Sample
    takes_unseen: bool

    def __call__(self, kept: Kept, x: np.ndarray) -> np.ndarray:
        """(fit, row, output)."""
        rows = x if len(x) else self.sample.x[:1]
        starts = range(0, len(rows), BLOCK)
        try:
            blocks = [self._block(kept, rows[start : start + BLOCK]) for start in starts]
        except Exception as error:  # the user's code may raise anything
            raise InputError(
                f"The model cannot predict these rows ({type(error).__name__}: {error}). "
                "Look for values of a kind that the validated table did not have."
            ) from error
        return np.concatenate(blocks, axis=1)[:, : len(x)]

    def _block(self, kept: Kept, x: np.ndarray) -> np.ndarray:
        unseen = (x == UNSEEN) & ~self.sample.layout.numeric
        if not unseen.any():
            return kept(x)
        if self.takes_unseen:
            try:
                return kept(x)
            except Exception:  # as an encoder that refuses unknown categories does
                return self._averaged(kept, x, unseen)
        return self._averaged(kept, x, unseen)

    def _averaged(self, kept: Kept, x: np.ndarray, unseen: np.ndarray) -> np.ndarray:
        """The mean over known categories, each as often as it was among the rows."""
        places = ((np.arange(STAND_INS) + 0.5) / STAND_INS * len(self.sample)).astype(int)
        stand_ins, rows = np.sort(self.sample.x, axis=0)[places], unseen.any(axis=1)
        found = np.array(kept(np.where(unseen, stand_ins[0], x)))
        for values in stand_ins[1:]:
            found[:, rows] += kept(np.where(unseen[rows], values, x[rows]))
        found[:, rows] /= STAND_INS
        return found
