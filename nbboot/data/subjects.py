"""Which rows are of one subject, and so must not be split between fitting and testing.

A firm, a state or a site is not a subject by its name. A table often holds all that there are, and
its next rows are about the same ones, so such a column stays a category.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtrc, gammainc

from nbboot.checks import columns
from nbboot.checks.columns import holds_numbers, is_identifier, words_of
from nbboot.checks.limits import LARGEST

# Fewer labels may be kinds of something, unless a name such as `patient` leaves no doubt.
LEAST_SUBJECTS, LEAST_NAMED = 8, 5
# A smaller share of repeated rows flatters no model.
LEAST_REPEATED = 0.02
# Independent rows must show a pattern this seldom before it counts.
CHANCE = 1e-6

_SUBJECTS = """
    subject subj sub participant patient person individual respondent volunteer donor specimen
    animal mouse rat id uid pid ptid usubjid identifier sujeto paciente participante individuo
    especimen proband probandin teilnehmer versuchsperson patientin sujet individu
    soggetto paziente sujeito
"""
SUBJECTS = frozenset(_SUBJECTS.split())
# These may also head a count or a kind: `child` can be the number of children.
_BEINGS = """
    sample case child infant baby student pupil woman man mother employee worker customer client
    user member athlete player speaker listener chick cow calf pig dog cat sheep horse rabbit monkey
    bird fish plant tree pt pat muestra probe echantillon
"""
BEINGS = frozenset(_BEINGS.split())
FILLERS = (
    columns.FILLERS | columns.NUMBERINGS | {"label", "key", "del", "du", "unique", "anon", "codigo"}
)
# What an experimenter sets or a survey covers. Its repeats are honest, however it is coded.
_SETTINGS = """
    treatment treat trt condition dose level genotype gen line cultivar hybrid env environment
    location loc state product model type category question stimulus zip postcode diagnosis
"""
SETTINGS = (
    set(words_of(" ".join([*columns.THINGS, *columns.OTHER_THINGS, *columns.MEASURES, _SETTINGS])))
    - SUBJECTS
    - BEINGS
    - {"record", "ref", "reference", "serial"}
)
KNOWN = SUBJECTS | BEINGS | SETTINGS
PREFIXES = SUBJECTS | BEINGS | {"p", "s"}
WORD = re.compile(r"\D{2,}")
CODE = re.compile(r"([^\W\d_]+)[-_ #]?\d+")
STEM = re.compile(r"^(.*?\d+)(?:[-_./ ]+[^\W\d_]*[-_ ]?\d{0,3}|[^\W\d_]+\d{0,2})(?:\.[a-z]{3,4})?$")

# Near copies are at most this far from each other, as a share of the way to the next row.
NEAR = 0.55
# Values are alike within this share of the usual difference between two rows.
ALIKE = 0.1
# Fewer sets of equal rows, such as rows of zeros, are a feature of the distribution.
LEAST_SETS = 5
MOST_COPIES = 32
MOST_COLUMNS = 64
MOST_DISTANCES = 4_000_000


@dataclass(frozen=True, eq=False)
class Subjects:
    """`codes` holds a group from 0 for each row of the table; a row with no subject has its own.

    `how` is "column" (the values of `column` name the subjects), "stem" (they do without their
    last part, as in `S01-2`) or "copies" (near copies with one target; `column` is None).
    """

    codes: np.ndarray
    column: Hashable | None
    how: str


def find_subjects(
    table: pd.DataFrame, target: pd.Series, inputs: Sequence[Hashable], in_time: bool = False
) -> Subjects | None:
    """The subjects that the table shows, or None where its rows look independent.

    `table` is the user's whole table, and may hold the target. `target` has a value for each of its
    rows, by position; both may have gaps. `inputs` names the columns in use. The caller leaves
    `column` out of the inputs, and recodes `codes` if it drops rows.

    Rows that are validated forward `in_time` are a panel, whose subjects' pasts may fairly predict
    their futures. So there subjects count only where each has one target.
    """
    target = target if holds_numbers(target) else _hashable(target)
    y = _numbers(target)
    named = [
        (strength, -found.codes.max(), -place, found)
        for place, (name, cells) in enumerate(table.items())
        if name != target.name
        for strength, found in _named(name, cells, table, y)
    ]
    for *_, found in sorted(named, key=lambda item: item[:3], reverse=True):
        if _can_hold_out(found.codes, target) and not (in_time and _changes(found.codes, target)):
            return found
    codes = _copies(table, target, inputs)
    if codes is None or codes.max() + 1 < LEAST_SUBJECTS or not _can_hold_out(codes, target):
        return None
    return Subjects(codes, None, "copies")


def same_subjects(
    table: pd.DataFrame,
    target: pd.Series,
    inputs: Sequence[Hashable],
    column: Hashable | None,
    how: str,
) -> np.ndarray | None:
    """The groups of a later table, by the `column` and `how` that the first one gave.

    None where the table lacks that column, or shows no near copies.
    """
    if how == "copies":
        return _copies(table, target, inputs)
    return _codes(table[column], how) if column in table.columns else None


def _codes(cells: pd.Series, how: str) -> np.ndarray:
    codes, labels = pd.factorize(_hashable(cells))
    if how == "stem":
        stems = np.array([_stem(str(label)) for label in labels.tolist()], dtype=object)
        codes = np.append(pd.factorize(stems)[0], -1)[codes]
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0])


def _hashable(cells: pd.Series) -> pd.Series:
    """A column that is not in use may hold anything, even lists."""
    return cells.astype("string") if cells.dtype == object else cells


def _stem(label: str) -> str:
    return parts[1] if (parts := STEM.match(label.strip())) else label.strip()


def _numbers(cells: pd.Series) -> np.ndarray:
    """Numbers as they are, and a code for anything else. NaN is a gap."""
    if cells.dtype.kind in "iuf" or holds_numbers(cells):
        values = cells.to_numpy(dtype=float, na_value=np.nan)
        return np.where(np.abs(values) <= LARGEST, values, np.nan)
    codes = pd.factorize(_hashable(cells))[0]
    return np.where(codes < 0, np.nan, codes)


def _can_hold_out(codes: np.ndarray, target: pd.Series) -> bool:
    """Whether enough rows repeat to matter, and enough subjects are left to learn from."""
    known = target.notna().to_numpy()
    codes, sizes = codes[known], np.bincount(codes[known])
    subjects, rows = np.count_nonzero(sizes), len(codes)
    if subjects < LEAST_NAMED or rows - subjects < max(2, LEAST_REPEATED * rows):
        return False
    if 3 * sizes.max() > rows:
        return False
    if holds_numbers(target) and 2 < target.nunique() != target.max() - target.min() + 1:
        return True
    # A class that is all one subject could never be predicted.
    classes = pd.factorize(target[known])[0]
    spread = np.bincount(np.unique(classes * len(sizes) + codes) // len(sizes))
    return bool((spread[classes] > 1).mean() > 0.5)


def _changes(codes: np.ndarray, target: pd.Series) -> bool:
    """Whether the target changes within subjects by more than a repeated measurement would."""
    y = pd.Series(_numbers(target))
    return bool(y.groupby(codes).var().mean() > ALIKE**2 * y.var())


def _named(
    name: Hashable, cells: pd.Series, table: pd.DataFrame, y: np.ndarray
) -> Iterator[tuple[int, Subjects]]:
    """The subjects that one column may name, and how plainly: its name counts most."""
    words = _words(str(name))
    numeric = cells.dtype.kind in "iuf"
    plain = bool(words) and words <= SUBJECTS | BEINGS
    if cells.dtype.kind in "mMb" or (not plain and not words.isdisjoint(SETTINGS)):
        return
    if numeric and (not (plain or is_identifier(str(name))) or (cells % 1).any()):
        return
    is_named = plain and bool(words & SUBJECTS - columns.IDENTIFIERS - {"sub"})
    first = [str(label).strip() for label in _hashable(cells.iloc[:200]).dropna().unique()]
    stems = [_stem(label) for label in first]
    for how, labels in [("column", first), *([("stem", stems)] if stems != first else [])]:
        prefixes = {code[1].casefold() if (code := CODE.fullmatch(x)) else "" for x in labels}
        coded = bool(prefixes) and "" not in prefixes
        if not (plain or coded or is_identifier(str(name))):
            continue
        codes = _codes(cells, how)
        sizes = np.bincount(codes)
        if not (LEAST_NAMED if is_named else LEAST_SUBJECTS) <= len(sizes) < len(codes):
            continue
        # A letter after a few of the numbers marks an insertion, as in a street.
        parted = coded or 2 * len(set(first) - set(labels)) > len(first)
        if how == "stem" and not (parted and _has_stems(cells, len(sizes))):
            continue
        if sum(map(bool, map(WORD.fullmatch, labels))) > len(labels) / 2:
            # Words may be kinds, as the subjects of a school are.
            people = bool(words & SUBJECTS - {"subject"})
            sure = len(sizes) ** 2 >= len(codes) and (people or _even(sizes))
        else:
            in_runs = np.count_nonzero(np.diff(codes)) < len(sizes)
            sure = bool(coded or words & SUBJECTS or in_runs or _even(sizes))
        if plain and sure:
            yield 2 + bool(words - columns.IDENTIFIERS), Subjects(codes, name, how)
        elif (coded and prefixes <= PREFIXES) or _are_alike(codes, name, table, y):
            yield 1, Subjects(codes, name, how)


def _words(name: str) -> set[str]:
    """The words that tell what a column is of: `SUBJID` and `subject no.` are of subjects."""
    words: set[str] = set()
    for word in words_of(re.sub(r"\b[Nn][°º]", " ", name)):
        glued = columns.GLUED.fullmatch(word)
        words |= set(glued.groups()) if glued and glued[1] in KNOWN else {word}
    return words - FILLERS


def _has_stems(cells: pd.Series, stems: int) -> bool:
    """Whether the labels name rows and their stems subjects, not subjects and their sites."""
    labels = _hashable(cells).nunique()
    return bool(stems < labels <= stems**2 and labels > cells.count() / 1.5)


def _even(sizes: np.ndarray) -> bool:
    """Labels come about equally often, as the values of a count do not."""
    return bool(sizes.var() < (sizes.mean() - 1) / 3)


def _are_alike(codes: np.ndarray, name: Hashable, table: pd.DataFrame, y: np.ndarray) -> bool:
    """Whether rows with one label all but share their target, or a measurement such as age."""
    rows = np.flatnonzero(codes < 200)[:2000]
    codes, y = codes[rows], y[rows]
    others = table.iloc[rows].drop(columns=[name]).select_dtypes("number").iloc[:, :MOST_COLUMNS]
    for values in (y, *(_numbers(cells) for _, cells in others.items())):
        known = ~np.isnan(values)
        labels, z = pd.factorize(codes[known])[0], values[known]
        count = labels.max(initial=-1) + 1
        if not 1 < count < len(z):
            continue
        # A setting takes few values, and the label's own number takes all in a row.
        if values is not y and (len(np.unique(z)) <= count / 2 or np.ptp(z) == count - 1):
            continue
        within = ((z - (np.bincount(labels, z) / np.bincount(labels))[labels]) ** 2).sum()
        noise, total = within / (len(z) - count), z.var() * len(z)
        if noise < ALIKE**2 * z.var():
            ratio = (total - within) / (count - 1) / max(noise, 1e-12 * z.var())
            if fdtrc(count - 1, len(z) - count, ratio) < CHANCE:
                return True
    return False


def _copies(
    table: pd.DataFrame, target: pd.Series, inputs: Sequence[Hashable]
) -> np.ndarray | None:
    used = table.loc[:, table.columns.isin(list(inputs))]
    used = used.iloc[:, :: -(-used.shape[1] // MOST_COLUMNS) or 1]
    kept = [c for name, c in used.items() if c.dtype.kind not in "mM" and not _is_id(name)]
    if not kept:
        return None
    x = np.array([_numbers(cells) for cells in (*kept, target)]).T
    numeric = np.array([holds_numbers(cells) for cells in (*kept, target)])
    # Those who have an id of their own and give the same coarse answers are separate people.
    has_ids = any(_is_id(name) and _hashable(cells).is_unique for name, cells in table.items())
    return near_copies(x, numeric, coarse=not has_ids)


def _is_id(name: Hashable) -> bool:
    return is_identifier(str(name)) or set() < _words(str(name)) <= SUBJECTS


def near_copies(x: np.ndarray, numeric: np.ndarray, coarse: bool) -> np.ndarray | None:
    """A group for each row, if more rows have near copies with their target than chance gives.

    The last column of `x` is the target. Those that are not `numeric` hold codes. Copies are sought
    in the measurements, since scans differ in their number, and then if `coarse` in every column.
    """
    rows = np.flatnonzero(~np.isnan(x[:, -1]))
    if len(rows) < LEAST_SUBJECTS + LEAST_SETS:
        return None
    z, steps, measured = _standardised(x[rows])
    varied, measured = np.isfinite(steps), measured & numeric
    every = np.r_[varied[:-1], measured[-1]]
    for use in (measured, every) if coarse and (every != measured).any() else (measured,):
        if not (varied[-1] and use[:-1].any()):
            continue
        inputs = z[:, :-1][:, use[:-1]]
        codes = _linked(z[:, use], z[:, -1], steps[use].max(), bool(use[-1]))
        if codes is not None and _are_copies(codes, z[:, varied], inputs):
            every_row = -1 - np.arange(len(x))
            every_row[rows] = codes
            return np.asarray(pd.factorize(every_row)[0])
    return None


def _are_copies(codes: np.ndarray, z: np.ndarray, inputs: np.ndarray) -> bool:
    """Whether the groups are copies that would flatter a model, and not a dense part of the table.

    `z` holds every column, the target last, and `inputs` those in which the groups were found.
    """
    order, y, sizes = np.lexsort([_shuffled(len(z)), codes]), z[:, -1], np.bincount(codes)[codes]
    pairs = np.flatnonzero(np.diff(codes[order]) == 0)
    pairs = pairs[_shuffled(len(pairs))[: _affordable(len(z))]]
    rows, mates = order[pairs], order[pairs + 1]
    # Equal settings with different results are the honest repeats of an experiment.
    settings = pd.util.hash_pandas_object(pd.DataFrame(inputs), index=False).to_numpy()
    varies = pd.Series(y).groupby(settings).transform("nunique").to_numpy() > 1
    if varies[rows].mean() > 0.5 or (sizes[rows] > MOST_COPIES).mean() > 0.25:
        return False

    # Differences are shares of the usual one. A column that differs more numbers the scans.
    some = _shuffled(len(z))[:2000]
    usual = pd.DataFrame(z[some]).diff().abs().mean()
    *within, own = pd.DataFrame(z[rows] - z[mates]).abs().mean() / usual
    shares = np.array([share for share in within if share <= 1])
    nearest, distances = _neighbours(inputs, rows, min(MOST_COPIES, len(z) - 1))
    each, outside = np.arange(len(rows)), (codes[nearest] != codes[rows, None]).argmax(axis=1)
    others = np.abs(y[rows] - y[nearest[each, outside]]).mean() / usual.iloc[-1]
    if not len(shares) or (shares < NEAR).mean() < 0.8 or others <= max(4 * own, ALIKE):
        return False
    # In one or two inputs, groups overlap however close their rows are.
    gap = distances[each, outside - 1] < NEAR * distances[each, outside]
    lie_apart = (gap & (outside == sizes[rows])).mean() > 0.5
    return bool(lie_apart or (shares.mean() < 1.5 * ALIKE and others > NEAR))


def _shuffled(count: int) -> np.ndarray:
    return np.random.default_rng(0).permutation(count)


def _affordable(rows: int) -> int:
    """How many rows can be compared with all the others."""
    return max(MOST_DISTANCES // rows, 16)


def _standardised(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The columns in units of their spread, the finest step of each, and which are measurements.

    A column that is constant, or that counts the rows, has an infinite step.
    """
    z, steps, measured = x.T.copy(), np.full(x.shape[1], np.inf), np.zeros(x.shape[1], dtype=bool)
    for place, column in enumerate(z):
        known = np.sort(column[~np.isnan(column)])
        gaps = np.diff(known)
        gaps = gaps[gaps > 1e-9 * gaps.sum()]
        counts = bool((gaps == 1).all())
        if not len(gaps) or (counts and len(gaps) == len(known) - 1):
            continue
        centre = known[len(known) // 2]
        spread = np.abs(known - centre).mean()
        z[place], steps[place] = (column - centre) / spread, gaps.min() / spread
        measured[place] = len(gaps) + 1 >= (2 if counts else 1) * LEAST_SUBJECTS
    return z.T, steps, measured


def _neighbours(z: np.ndarray, probes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each probe's nearest rows, itself first, and how far they are in the cells that both have."""
    known, filled = ~np.isnan(z), np.nan_to_num(z)
    squares = -2 * filled[probes] @ filled.T
    if known.all():
        lengths = (z**2).sum(axis=1)
        squares += lengths
        squares += lengths[probes, None]
    else:
        has = known.astype(float)
        squares += filled[probes] ** 2 @ has.T + has[probes] @ (filled**2).T
        shared = has[probes] @ has.T
        squares *= z.shape[1] / np.maximum(shared, 1)
        squares[shared <= known.sum(axis=1).max() / 2] = np.inf
    squares[np.arange(len(probes)), probes] = -1
    nearest = np.argpartition(squares, count, axis=1)[:, : count + 1]
    order = np.argsort(np.take_along_axis(squares, nearest, 1), axis=1)
    nearest = np.take_along_axis(nearest, order, 1)
    return nearest, np.sqrt(np.take_along_axis(squares, nearest, 1).clip(0))


def _chances(distances: np.ndarray, apart: np.ndarray, columns: int) -> np.ndarray:
    """(probe, k): how often independent rows would put a probe's k nearest so far from the rest.

    Among rows that fill d dimensions, whatever their density, the k-th neighbour is within a share
    t of the way to the next with probability t^(kd). Those k all have the probe's very target as
    often as the further neighbours do. `apart` is the difference in the target. Both arrays are
    (probe, neighbour), nearest first.
    """
    logs, count = np.log(distances), distances.shape[1]
    growth = (logs[:, -1:] - logs[:, count // 2 - 1 : -1]).mean()
    in_one = np.log(count / np.arange(count // 2, count)).mean()
    dimensions = np.clip(in_one / max(growth, 1e-9), 1, columns)
    ratios, k = distances[:, :-1] / distances[:, 1:], np.arange(1, count)
    further = ((apart == 0).sum(axis=1, keepdims=True) - k + 1) / (count - k + 2)
    ties = np.where(np.maximum.accumulate(apart[:, :-1], axis=1) == 0, further, 1)
    return np.where(ratios < NEAR, ratios ** (k * dimensions) * ties ** np.minimum(k, 2), 1)


def _linked(z: np.ndarray, y: np.ndarray, step: float, is_quantity: bool) -> np.ndarray | None:
    """Groups of near rows with one target, if more such sets lie apart than chance gives.

    Rows that are equal count as one `step` apart, since rounding hides the rest.
    """
    count = min(len(z) // LEAST_SUBJECTS + 4, MOST_COPIES)
    nearest, distances = _neighbours(z, _shuffled(len(z))[: _affordable(len(z))], count)
    compared = np.isfinite(distances[:, -1])
    if not compared.any():
        return None
    nearest, distances = nearest[compared], distances[compared]
    tolerance = 2 * ALIKE * np.median(np.abs(y - y[_shuffled(len(y))])) * is_quantity
    apart = np.abs(y[nearest] - y[nearest[:, :1]])
    spreads = np.maximum.accumulate(apart, axis=1)
    chances = _chances(distances[:, 1:].clip(max(step, 1e-6)), apart[:, 1:], z.shape[1])
    chances[spreads[:, 1:-1] > tolerance] = 1
    mates, chances = chances.argmin(axis=1) + 1, chances.min(axis=1)

    # One row speaks for each set. A set of any size might have lain apart, hence the logarithm.
    inside = np.arange(count + 1) <= mates[:, None]
    order = np.argsort(chances)[: np.count_nonzero(chances < 1)]
    firsts = np.where(inside, nearest, len(z)).min(axis=1)[order]
    sets = order[np.sort(np.unique(firsts, return_index=True)[1])]
    expected = len(nearest) * np.log(count) * chances[sets]
    tails = gammainc(np.arange(1, len(sets) + 1), expected)[LEAST_SETS - 1 :]
    if tails.min(initial=1) > CHANCE:
        return None
    sets = sets[: len(sets) - tails[::-1].argmin()]

    # Where rows as near as these often differ in their target, the sets agree by chance.
    reach = distances[sets, mates[sets]]
    differ = apart[:, 1:] > tolerance
    if differ[distances[:, 1:] <= np.median(reach) + 1e-6].mean() >= differ.mean() / 2:
        return None

    # Copies that lie beside other rows are found by the reach of those that lie apart.
    from scipy import sparse, spatial  # slow to import, and seldom needed

    radius = 2 * np.quantile(reach, 0.75) + 1e-6
    whole = np.flatnonzero(~np.isnan(z).any(axis=1))
    tree = spatial.KDTree(z[whole], balanced_tree=False)
    far, near = tree.query(z[whole], mates[sets].max() + 2, distance_upper_bound=radius)
    found, close = np.isfinite(far), distances <= radius
    close[sets] |= inside[sets]
    first = np.r_[whole[found.nonzero()[0]], nearest[close.nonzero()[0], 0]]
    second = np.r_[whole[near[found]], nearest[close]]
    same = np.abs(y[first] - y[second]) <= 2 * np.quantile(spreads[sets, mates[sets]], 0.9)
    links = sparse.coo_array((same[same], (first[same], second[same])), shape=(len(z), len(z)))
    return np.asarray(sparse.csgraph.connected_components(links, directed=False)[1])
