"""Follow-ups, some of which were cut short. `y` is (row, 2): the time, and how it ended."""

import numpy as np

CENSORED, EVENT, COMPETING = range(3)


def had_event(y: np.ndarray, horizon: float) -> np.ndarray:
    return np.asarray((y[..., 1] == EVENT) & (y[..., 0] <= horizon))


def life_table(
    y: np.ndarray, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct times, the weight at risk at each, and the (status, time) weight that ends."""
    times, place = np.unique(y[:, 0], return_inverse=True)
    cells = y[:, 1].astype(int) * len(times) + place
    ended = np.bincount(cells, weights, 3 * len(times)).reshape(3, -1).astype(float)
    return times, ended.sum(axis=0)[::-1].cumsum()[::-1], ended


def censoring_weights(
    y: np.ndarray, horizon: float, weights: np.ndarray | None = None
) -> np.ndarray:
    """Each row's weight, over its Kaplan-Meier chance of being followed for as long as it took to
    know its state at the horizon. A row censored before that gets 0. The total is unchanged."""
    if y[:, 0].max() == horizon:  # the study ended then, so whoever lasted was followed throughout
        y = y + np.outer((y == (horizon, CENSORED)).all(axis=1), (horizon + 1, 0))
    times, at_risk, ended = life_table(y, weights)
    # At a tie, an event comes before a censoring.
    exposed = at_risk - ended[EVENT] - ended[COMPETING]
    leaving = np.divide(ended[CENSORED], exposed, np.zeros(len(times)), where=ended[CENSORED] > 0)
    followed = np.append(1, np.cumprod(1 - leaving))
    is_over = y[:, 0] <= horizon
    chance = followed[np.minimum(times.searchsorted(y[:, 0]), times.searchsorted(horizon, "right"))]
    known = ~is_over | (y[:, 1] != CENSORED)
    return np.asarray(np.where(known, 1 if weights is None else weights, 0) / chance.clip(1e-300))


def cumulative_incidence(
    y: np.ndarray, at: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """The Aalen-Johansen risk of the event by each time. Without rivals it is Kaplan-Meier's."""
    times, at_risk, ended = life_table(y, weights)
    hazards = ended / np.where(at_risk > 0, at_risk, 1)
    free = np.append(1, np.cumprod(1 - hazards[EVENT] - hazards[COMPETING]))[:-1]
    return np.asarray(
        np.append(0, (free * hazards[EVENT]).cumsum())[times.searchsorted(at, "right")]
    )
