"""The coefficients of any fit that is linear in its inputs, read off its predictions.

Terms that are linearly dependent have none of their own. A table's numbers are rounded, so a
relation counts if it holds to within their rounding.
"""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri

from nbboot.data.gaps import Filling, has_gaps_to_learn, with_calendar, with_marking
from nbboot.data.layout import NEVER_MARKED, Input
from nbboot.data.sample import Resamples, Sample
from nbboot.models.filling import calendar_resamples
from nbboot.models.fitter import Coefficients, Fitter, all_rows, slices
from nbboot.models.linear.least_squares import DEPENDENT, orthonormalise
from nbboot.stats.units import length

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


@dataclass(frozen=True)
class _Term:
    """What changes when input `place` goes from its base value to `probe`, `step` units away."""

    name: str
    place: int
    probe: float
    is_slope: bool = False
    step: float = 1.0


def read_coefficients(
    bind: Callable[[Sample], Fitter], sample: Sample, resamples: Resamples | None, shrunk: bool
) -> Coefficients:
    """`bind` makes a fitter of one level that takes gaps. For classes it predicts log odds against
    the first."""
    chunk = calendar_resamples(sample.layout, all_rows() if resamples is None else resamples)
    sample = with_fixed_terms(sample)
    fitter, design = bind(sample), TermMatrix(sample)
    owners = [
        p if i.date_place is None else i.date_place for p, i in enumerate(sample.layout.inputs)
    ]
    found = fitter.refit(chunk, design.probes()).prediction[:, 0].mT
    found[..., 1:] -= found[..., :1]
    known = np.empty((len(chunk), found.shape[-1]), dtype=bool)
    for some in slices(len(chunk), 24 * len(sample) * found.shape[-1]):
        x = sample.x[None] if chunk.x is None else chunk.x[some]
        columns, weights = design.columns(x), chunk[some].weights(sample)
        if shrunk:
            at_held = np.take_along_axis(columns, weights.argmax(axis=1)[:, None, None], axis=2)
            known[some] = ((columns != at_held) & (weights > 0)[:, None]).any(axis=2)
            known[some, 0] = True
        else:
            # As in R, a term that earlier ones explain is left out, and they take its share.
            columns = columns * np.sqrt(weights)[:, None]
            basis = orthonormalise(columns)
            found[some] = found[some] @ columns @ basis.q.mT @ basis.transform
            known[some] = basis.q.any(axis=2)
        known[some] &= design.has_references(x, weights)
    errors, robust, residual_df = None, None, np.inf
    if resamples is None and not shrunk:
        errors, robust, residual_df = _standard_errors(sample, design, found[0])
        errors[:, ~known[0]] = np.nan
    return Coefficients(
        terms=design.names,
        sources=(None, *(owners[term.place] for term in design.terms)),
        estimate=np.where(known[:, None], found @ design.to_units(), np.nan),
        are_log_odds=sample.has_classes,
        shrunk=shrunk,
        standard_error=errors,
        residual_df=residual_df,
        robust_error=robust,
        ratio="odds" if sample.has_classes else None,
    )


def with_fixed_terms(sample: Sample) -> Sample:
    """Every resample then has the sample's terms, though it may hold fewer gaps."""
    sample = with_calendar(with_marking(sample))
    learnt = has_gaps_to_learn(sample.layout, sample.x, sample.weights)
    marked = zip(sample.layout.inputs, learnt, strict=True)
    inputs = (replace(item, least_gaps=1 if enough else NEVER_MARKED) for item, enough in marked)
    return replace(sample, layout=replace(sample.layout, inputs=tuple(inputs)))


class TermMatrix:
    """The terms, measured from a base row of medians and reference categories."""

    def __init__(self, sample: Sample) -> None:
        self.layout = sample.layout
        filling = Filling.learn(sample.layout, sample.x)
        self.base = filling.values(sample.x)[0]
        marked = has_gaps_to_learn(sample.layout, sample.x, sample.weights)
        # A gap without a term of its own counts as the value that fills it.
        [fills] = filling.values(sample.x, all_rows().weights(sample), ~marked)
        self.stand_ins = np.where(marked, np.nan, fills)
        self.terms: list[_Term] = []
        markers = []
        for place, (item, column) in enumerate(zip(self.layout.inputs, sample.x.T, strict=True)):
            gaps = np.isnan(column)
            if not item.has_trend:
                continue
            if item.categories is None:
                base = self.base[place]
                probe = base + (np.ptp(np.where(gaps, base, column)) or max(abs(base), 1))
                self.terms.append(_Term(str(item.name), place, probe, True, probe - base))
            else:
                codes = _in_order(item, column[~gaps])
                self.base[place] = codes[0] if codes else np.nan
                for code in codes[1:]:
                    self.terms.append(_Term(f"{item.name} = {item.categories[code]}", place, code))
            if marked[place]:
                markers.append(_Term(f"{item.name} is empty", place, np.nan))
        self.terms += markers

    @property
    def names(self) -> tuple[str, ...]:
        return ("intercept", *(term.name for term in self.terms))

    def describes(self, fit: Coefficients) -> bool:
        """A family of the user's may have other terms."""
        is_named = fit.ratio is not None or fit.terms[:1] == self.names[:1]
        return is_named and fit.terms[fit.intercepts :] == self.names[1:]

    def values(self, x: np.ndarray) -> np.ndarray:
        """(row, term but the intercept) in the inputs' own units, and NaN where a cell is empty."""
        cells = x[:, [term.place for term in self.terms]]
        probes, gaps = np.array([term.probe for term in self.terms]), np.isnan(cells)
        values = np.where([term.is_slope for term in self.terms], cells, cells == probes)
        return np.where(np.isnan(probes), gaps, np.where(gaps, np.nan, values))

    def relations(self, x: np.ndarray) -> list[Relation]:
        """The dependent columns of `values`, as they are and as a fit sees them, filled."""
        values = self.values(x)
        if not np.isnan(values).any():
            return relations(values)
        fill = [self.base[term.place] if term.is_slope else 0 for term in self.terms]
        seen = self.values(np.where(np.isnan(x), self.stand_ins, x))
        return relations(values) + relations(np.where(np.isnan(seen), fill, seen))

    def probes(self) -> np.ndarray:
        """(term, input): the base row, and then that row with each term's one change."""
        probes = np.tile(self.base, (len(self.terms) + 1, 1))
        for row, term in zip(probes[1:], self.terms, strict=True):
            row[term.place] = term.probe
        return probes

    def columns(self, x: np.ndarray) -> np.ndarray:
        """(replicate, term, row) from (replicate, row, input)."""
        x = np.where(np.isnan(x), self.stand_ins, x)
        columns = np.ones((len(x), len(self.terms) + 1, x.shape[1]))
        for column, term in zip(columns.swapaxes(0, 1)[1:], self.terms, strict=True):
            values = x[..., term.place]
            if term.is_slope:
                column[:] = np.nan_to_num((values - self.base[term.place]) / term.step)
            else:
                column[:] = np.isnan(values) if np.isnan(term.probe) else values == term.probe
        return columns

    def basis(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(column, row) orthonormal columns that span the terms, the intercept first; and the
        (column, term) matrix that takes their coefficients to the terms' in own units."""
        basis = orthonormalise(self.columns(x[None]))
        kept = basis.q[0].any(axis=1)
        return basis.q[0, kept], basis.transform[0, kept] @ self.to_units()

    def has_references(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(replicate, term): whether the resample holds the category that it is set against."""
        held = ((x == self.base) & (weights > 0)[..., None]).any(axis=1) | self.layout.numeric
        return np.column_stack([held.all(axis=1), held[:, [term.place for term in self.terms]]])

    def to_units(self) -> np.ndarray:
        """The matrix that takes a row of changes from the base to coefficients in own units."""
        matrix = np.diag([1.0, *(1 / term.step for term in self.terms)])
        matrix[1:, 0] = [-self.base[t.place] / t.step if t.is_slope else 0 for t in self.terms]
        return matrix


def _in_order(item: Input, codes: np.ndarray) -> list[int]:
    """The codes that occur: any reference first, and then as a categorical column declares."""
    present: list[int] = np.unique(codes).astype(int).tolist()
    if hasattr(item.dtype, "categories"):
        labels, declared = item.categories or (), list(item.dtype.categories)
        present.sort(key=lambda code: declared.index(labels[code]))
    return sorted(present, key=lambda code: code != item.reference)


def _standard_errors(
    sample: Sample, design: TermMatrix, found: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """(output, term) from the inverse of the information; the same from the sandwich, if the rows
    have weights; and the residual degrees of freedom."""
    q, to_units = design.basis(sample.x)
    fitted, weights = found @ design.columns(sample.x[None])[0], all_rows().weights(sample)[0]
    residual_df, size, outputs = len(sample) - len(q), len(q), len(fitted)
    if sample.has_classes:
        fitted = np.exp(fitted - np.logaddexp(0, np.logaddexp.reduce(fitted)))
        curvature = (np.eye(outputs)[..., None] - fitted) * fitted[:, None]
    else:
        curvature = np.ones((1, 1, 1))
    residuals = sample.targets().T[-outputs:] - fitted
    information = np.block([[(q * weights * cell) @ q.T for cell in row] for row in curvature])
    readers = np.kron(np.eye(outputs), to_units.T)
    by_row = ((weights * residuals)[:, None] * q).reshape(outputs * size, -1)
    classical, robust = (e.reshape(outputs, -1) for e in errors_of(information, readers, by_row))
    if not sample.has_classes:
        classical *= length(residuals) / np.sqrt(residual_df) if residual_df else np.nan
    if sample.weights is not None:
        return classical, robust, residual_df
    return classical, None, np.inf if sample.has_classes else residual_df


def errors_of(
    information: np.ndarray, readers: np.ndarray, by_row: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The classical standard errors of (term, parameter) `readers`, and from the (parameter, row)
    gradients the sandwich's, as R's `svyglm` has them."""
    values, vectors = np.linalg.eigh(information)
    # Where classes separate there is next to no information, and the errors are vast.
    root, rows = vectors / np.sqrt(values.clip(1e-14)), by_row.shape[1]
    influence = readers @ root @ (root.T @ by_row)
    return length(readers @ root), length(influence) * np.sqrt(rows / (rows - 1))
