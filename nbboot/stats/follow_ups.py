"""New follow-ups that resemble a sample's, from each row's risk by a horizon."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nbboot.stats.censoring import CENSORED, COMPETING, EVENT, cumulative_incidence

# The multiples of the hazard by the horizon at which the rows' mean risk is worked out.
MULTIPLES = np.append(0, np.geomspace(1e-4, 1e4, 161))
# Risks are kept this far from 0 and 1, so that their hazards are finite.
CERTAIN = 1e-9


@dataclass(frozen=True, eq=False)
class FollowUps:
    """A row whose risk is p has had the event by each of `times` with chance 1 - (1 - p)^`shape`.

    Of the rows that never have it, the share `competing` has ended otherwise by then. No row is
    followed past the time at its `limit`. The rows with the event are the first of two `strata`.
    """

    strata: np.ndarray
    limit: np.ndarray
    times: np.ndarray
    shape: np.ndarray
    competing: np.ndarray

    @classmethod
    def like(
        cls,
        y: np.ndarray,
        weights: np.ndarray | None,
        risk: np.ndarray,
        horizon: float,
        rng: np.random.Generator,
    ) -> Self:
        """The rows' mean risk then rises as the sample's does. `risk` is (row, 1)."""
        times = np.unique(np.append(y[:, 0], [0, horizon]))

        def incidence(status: int) -> np.ndarray:
            ending = np.where(y[:, 1] == status, EVENT, COMPETING * (y[:, 1] != CENSORED))
            return cumulative_incidence(np.column_stack([y[:, 0], ending]), times, weights)

        events, hazard = incidence(EVENT), _hazard(risk)
        means = [np.average(-np.expm1(-hazard * one), weights=weights) for one in MULTIPLES]
        shape = np.interp(events, means, MULTIPLES)
        shape /= shape[times.searchsorted(horizon)] or 1
        competing = incidence(COMPETING) / max(1 - events[-1], CERTAIN)

        # A row that ended by itself would have been censored later, when the sample's rows are.
        is_censored = y[:, 1] == CENSORED
        gone = cumulative_incidence(np.column_stack([y[:, 0], is_censored]), times, weights)
        own = times.searchsorted(y[:, 0])
        later = gone.searchsorted(rng.uniform(np.append(0, gone)[own], 1)).clip(own, len(times) - 1)
        limit = np.where(is_censored, own, later)
        return cls((y[:, 1] != EVENT).astype(int), limit, times, shape, competing)

    def cuts(self, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return np.asarray(-np.expm1(-_hazard(truth) * self.shape[self.limit[rows]]))[..., None]

    def quantile(self, truth: np.ndarray, rows: np.ndarray, share: np.ndarray) -> np.ndarray:
        """Low shares have the event, and high ones end otherwise; the further out, the sooner."""
        hazard, limit = _hazard(truth), self.limit[rows]
        to_event = -np.log1p(-share.clip(max=1 - CERTAIN)) / hazard
        to_other = (1 - share) / np.maximum(np.exp(-hazard * self.shape[-1]), CERTAIN)
        endings = [to_event < self.shape[limit], to_other < self.competing[limit]]
        when = [
            np.interp(to_event, self.shape, self.times),
            np.interp(to_other, self.competing, self.times),
        ]
        time = np.select(endings, when, self.times[limit])
        return np.stack([time, np.select(endings, [EVENT, COMPETING], CENSORED)], axis=-1)


def _hazard(risk: np.ndarray) -> np.ndarray:
    return np.asarray(-np.log1p(-risk[..., 0].clip(CERTAIN, 1 - CERTAIN)))
