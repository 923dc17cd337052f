"""`Auto`'s kinds of model as rivals to the user's, and whether one clearly beats it on the same
held-out rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from nbboot.models.auto.family import Auto
from nbboot.models.auto.kinds import FittedKind, fit_kinds
from nbboot.stats.choice import contest_of
from nbboot.stats.decomposition import decide
from nbboot.stats.error_interval import critical_value
from nbboot.stats.metrics import HeldOut
from nbboot.study.cross_validation import CrossValidation
from nbboot.study.headline import Headline
from nbboot.study.study import Study

# Rivals learn from at most this many rows, which keeps a quick model's analysis quick.
MOST_ROWS = 3_000
# Up to this many rows, refitting them on the study's own folds is cheap enough.
MOST_REFITTED = 1_000
# With fewer rows than this for each input, tuning on every row flatters the closed form too much.
WIDE = 8

# A rival must remove this share of the loss, and at this confidence at least this share: a range
# that reads "0% to 15%" shows no clear win.
WORTH_A_CHANGE, CONFIDENCE, SURELY = 0.05, 0.9, 0.01
# The rivals' closed form learns from a ninth more rows, which may be worth this much.
HEAD_START = 0.04
# Past this many rows it is flattered so little that a win by more than that needs no refits.
ENOUGH_ROWS = 500
# A loss under this share of the baseline's leaves nothing worth removing.
ALL_BUT_EXACT = 1e-8


@dataclass(frozen=True, eq=False)
class Rivals:
    study: Study

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The kinds that the study does not try itself, simplest first."""
        study = self.study
        own = study.levels if isinstance(study.family, Auto) else ()
        return tuple(kind for kind in Auto().grid(study.sample) if kind not in own)

    @property
    def can_refit(self) -> bool:
        return len(self.study.sample) <= MOST_REFITTED

    @property
    def are_flattered(self) -> bool:
        """Whether a win by `held_out` needs confirming by `across_folds`."""
        rows, inputs = self.study.sample.x.shape
        return self.can_refit and bool(rows < WIDE * inputs) and bool(self.names)

    @cached_property
    def _order(self) -> np.ndarray:
        return self.study.rng("pilot").permutation(len(self.study.sample))

    def _fit(self, rows: np.ndarray) -> list[FittedKind]:
        kept = np.zeros(len(rows), dtype=bool)
        kept[self._order[rows[self._order]][:MOST_ROWS]] = True
        return list(fit_kinds(self.study.sample, kept, self.names).values())

    @cached_property
    def fits(self) -> list[FittedKind]:
        return self._fit(np.ones(len(self.study.sample), dtype=bool)) if self.names else []

    @cached_property
    def held_out(self) -> np.ndarray:
        """(kind, row, output). The closed form keeps groups whole, but lets later rows teach."""
        if self.study.folds.ordered:
            return self.across_folds
        return np.array([fit.held_out for fit in self.fits])

    @cached_property
    def across_folds(self) -> np.ndarray:
        """(kind, row, output) from refits on the study's own folds; NaN where none tests a row."""
        sample, splits = self.study.sample, self.study.folds.first(1).splits
        held_out = np.full((len(self.names), len(sample), sample.outputs), np.nan)
        for fit in (range(number, number + 1) for number in range(len(splits))):
            rows = splits.tested(fit)[2]
            kinds = self._fit(splits.training(fit)[0])
            held_out[:, rows] = [kind.predict(sample.x[rows]) for kind in kinds]
        return held_out


@dataclass(frozen=True, eq=False)
class BetterModel:
    """`held_out` is the rival's, at the headline's rows. `gain` is the share of the model's loss
    that it removes, and its bounds."""

    kind: str
    held_out: HeldOut
    gain: np.ndarray


def challenge(rivals: Rivals, outer: CrossValidation, headline: Headline) -> BetterModel | None:
    """The closed form flatters a rival, whose settings saw every row, so on few rows it only
    picks the cases that are worth refits."""
    baseline = headline.row_losses(headline.baseline).mean()
    if not rivals.names or headline.losses.mean() <= ALL_BUT_EXACT * baseline:
        return None
    if len(rivals.study.sample) > ENOUGH_ROWS and not rivals.are_flattered:
        plain = _winner(rivals, rivals.held_out, outer, headline, HEAD_START)
        if plain is not None or not rivals.can_refit:
            return plain
    if _winner(rivals, rivals.held_out, outer, headline, -HEAD_START) is None:
        return None
    return _winner(rivals, rivals.across_folds, outer, headline, SURELY)


def _winner(
    rivals: Rivals, held_out: np.ndarray, outer: CrossValidation, headline: Headline, least: float
) -> BetterModel | None:
    """`held_out` is (kind, row, output); the gain's lower bound must pass `least`."""
    study, rows = rivals.study, headline.nested.rows
    losses, fold = study.loss(held_out), outer.folds.fold[0]

    def pick(known: np.ndarray) -> int:
        return int(contest_of(losses[:, known], study.units.take(known), study.rounding).chosen)

    # Each fold's kind is picked without it, so being the best of several earns nothing.
    prediction = np.full(held_out.shape[1:], np.nan)
    for one in np.unique(fold[rows]):
        others = (fold >= 0) & (fold < one) if outer.folds.ordered else fold != one
        prediction[fold == one] = held_out[pick(others), fold == one]
    rival = outer.held_out(prediction[None], rows)
    gain = _gain(rival, headline, fair=study.fitter.output == "probability")
    if gain[0] >= WORTH_A_CHANGE and gain[1] > least:
        return BetterModel(rivals.names[pick(fold >= 0)], rival, gain)
    return None


def _gain(rival: HeldOut, headline: Headline, fair: bool) -> np.ndarray:
    """Unless the loss is `fair` to the model, as it is to probabilities, decisions are compared."""

    def losses(held: HeldOut) -> np.ndarray:
        if fair:
            return headline.row_losses(held)
        return np.asarray((decide(held.prediction, 0.5) != decide(held.targets, 0.5)).mean(axis=0))

    theirs, own = losses(rival), losses(headline.held_out)
    if not own.any():
        return np.zeros(3)
    ratio, units = theirs.mean() / own.mean(), rival.units
    critical = critical_value(CONFIDENCE, units.effective_count) * headline.inflation()
    if not fair:  # a few errors against none is no certainty, though their ratio is zero
        half = critical * float(units.standard_error((own - theirs) / own.mean()))
        return np.asarray(np.minimum(1 - ratio + np.array([0, -half, half]), 1))
    se = float(units.standard_error(theirs / (theirs.mean() or 1) - own / own.mean()))
    return np.asarray(1 - ratio * np.exp(critical * min(se, 2) * np.array([0, 1, -1])))
