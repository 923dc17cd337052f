"""Columns that are linearly dependent, exactly or up to the rounding of their digits."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from nbboot.models.linear.least_squares import DEPENDENT

# Rounding counts for at most this share of a column's spread. A coarser column is a scale or a
# count, which others may well predict to within one step.
COARSEST = 0.1
# The chance of missing a relation that is true to rounding, or of taking a loose one for it.
RISK = 1e-3
# Where the rows are too few to test all columns at once, each is tested with this many others.
MOST_PARTNERS = 12
# More columns than this are not searched one by one.
MOST_SEARCHED = 500
_DIGITS_READ = 1_000


@dataclass(frozen=True, eq=False)
class Relation:
    """`weights` times the `columns` is a constant, and none of them can be spared."""

    columns: np.ndarray
    weights: np.ndarray
    constant_is_zero: bool


def relations(x: np.ndarray) -> list[Relation]:
    """Those among (row, column) `x`. Each holds in every row that has no NaN in its columns."""
    rounding = np.array([_rounding_error(column) for column in x.T])
    complete = (~np.isnan(x).any(axis=1)).sum()
    blocks = [np.arange(x.shape[1])]
    if complete < 2 * x.shape[1] <= 2 * MOST_SEARCHED:
        blocks += _partners(x)
    suspects = {
        tuple(block[circuit])
        for block in blocks
        for circuit in _circuits(_in_tolerances(x[:, block], rounding[block])[0])
    }
    found = []
    for columns in map(np.array, sorted(suspects)):
        # Rows with gaps only in other columns have not been heard yet.
        centred, means, tolerances = _in_tolerances(x[:, columns], rounding[columns])
        _, singular, vectors = np.linalg.svd(centred, full_matrices=False)
        if singular[-1] <= 1:
            least = np.linalg.svd(centred + means, compute_uv=False)[-1]
            found.append(Relation(columns, vectors[-1] / tolerances, bool(least <= 1)))
    return found


def _rounding_error(column: np.ndarray) -> float:
    """Its standard deviation, from the decimals or significant digits that the values have."""
    values = column[~np.isnan(column)][:_DIGITS_READ]
    if len(np.unique(values)) <= 2:
        return 0.0
    values = np.abs(values[values != 0])
    leading = np.floor(np.log10(values))
    mantissas = (values / 10.0**leading)[:, None] * 10.0 ** np.arange(15)
    with np.errstate(over="ignore"):
        precision = 1e-7 if (values.astype(np.float32) == values).all() else 1e-14
    decimals = (np.abs(mantissas - np.rint(mantissas)) <= precision * mantissas).argmax(axis=1)
    places = np.maximum(leading - decimals.max(), (leading - decimals).min())
    return float(10.0 ** places.max() * np.sqrt(np.mean(100.0 ** (places - places.max())) / 12))


def _in_tolerances(
    x: np.ndarray, rounding: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The complete rows, centred, their means, and the unit of both: for each column, the length
    that its rounding errors can have. A relation is then a singular value of at most 1."""
    x = x[~np.isnan(x).any(axis=1)]
    spare = len(x) - x.shape[1]
    if spare < 1:  # any columns would be dependent
        return np.zeros((0, x.shape[1])), np.zeros_like(rounding), np.ones_like(rounding)
    ranges = np.ptp(x, axis=0)
    centred = np.where(ranges > 0, x - x.mean(axis=0), 0)
    spread = ranges * (centred / np.where(ranges > 0, ranges, 1)).std(axis=0)
    tolerances = np.minimum(
        rounding * np.sqrt(chdtri(len(x), RISK)),
        COARSEST * spread * np.sqrt(chdtri(spare, 1 - RISK)),
    ).clip(DEPENDENT * spread * np.sqrt(len(x)))
    tolerances[ranges == 0] = 1
    return centred / tolerances, x.mean(axis=0) / tolerances, tolerances


def _circuits(centred: np.ndarray) -> list[np.ndarray]:
    """Smallest dependent sets, until the columns less one of each set are independent."""
    left, found = np.flatnonzero(centred.any(axis=0)), []
    factor = np.asarray(np.linalg.qr(centred, mode="r")) if len(left) else centred

    def is_dependent(columns: np.ndarray) -> bool:
        return len(columns) > 1 and np.linalg.svd(factor[:, columns], compute_uv=False)[-1] <= 1

    while is_dependent(left):
        weights = np.linalg.svd(factor[:, left], full_matrices=False)[2][-1]
        left = left[np.argsort(-np.linalg.norm(factor[:, left] * weights, axis=0), kind="stable")]
        circuit = left[: bisect_left(range(len(left)), True, key=lambda n: is_dependent(left[:n]))]
        # Up to rounding, two columns can each be spared and yet not both.
        while not is_dependent(circuit[needed := _needed(factor[:, circuit])]) and not all(needed):
            circuit = np.delete(circuit, np.flatnonzero(~needed)[-1])
        found.append(np.sort(circuit[needed]))
        left = left[left != circuit[needed][0]]
    return found


def _needed(factor: np.ndarray) -> np.ndarray:
    """The columns without which there would be one relation fewer.

    They have a negative diagonal in the inverse of the Gram matrix less the identity.
    """
    _, singular, vectors = np.linalg.svd(factor, full_matrices=False)
    return np.asarray((1 / (singular**2 - 1)) @ vectors**2 < 0)


def _partners(x: np.ndarray) -> list[np.ndarray]:
    """Each column with the few others that predict it best, by forward selection."""
    values = np.ma.masked_invalid(x)
    values = (values - values.mean(axis=0)) / np.ptp(values.filled(0), axis=0)
    unit = (values / np.ma.sqrt(np.square(values).sum(axis=0))).filled(0)
    gram, blocks = unit.T @ unit, []
    for column in np.flatnonzero(unit.any(axis=0)):
        block, loadings = [column], np.zeros((0, len(gram)))
        for _ in range(min(MOST_PARTNERS, len(x) // 4)):
            left = np.diag(gram) - np.square(loadings).sum(axis=0)
            shared = gram[column] - loadings[:, column] @ loadings
            gain = np.square(shared) / np.where(left > DEPENDENT, left, np.inf)
            gain[block] = 0
            if gain[best := gain.argmax()] <= DEPENDENT**2:
                break
            block.append(best)
            loading = (gram[best] - loadings[:, best] @ loadings) / np.sqrt(left[best])
            loadings = np.vstack([loadings, loading])
        blocks.append(np.sort(block))
    return blocks
