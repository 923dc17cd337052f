"""The pilot: the fit that stands for the true function, chosen by held-out error.

The family's own levels compete with `Auto`'s kinds, so the pilot sees what the family cannot.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.models.auto.family import Auto
from nbboot.models.auto.learner import FittedKind, fit_kinds
from nbboot.models.user.adapter import as_family
from nbboot.populations.base import Population
from nbboot.stats.calibration import log_odds, logistic_line
from nbboot.stats.choice import LEAN, contest_of, lowest
from nbboot.stats.decomposition import all_classes, decide
from nbboot.stats.error_interval import critical_value
from nbboot.stats.memorising import memorises
from nbboot.stats.metrics import HeldOut
from nbboot.stats.noise import (
    MOST_LEVERAGE,
    NoiseCurve,
    class_noise,
    fit_noise,
    hidden_between_rows,
    hidden_past_curve,
    power_for_noise,
    sharpened,
    smooth_curves,
)
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation, cross_validate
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


# Settings that were tuned on every row flatter a closed-form score by about this many rows' loss.
TUNING_ROWS = 5

Predict = Callable[[np.ndarray], np.ndarray]

# The noise may follow any of this many inputs; more would only add chances of a false pattern.
NOISE_INPUTS = 30
# Keeps a residual finite at a row that the fit passes through.
LEAST_ROOM = 1e-3
# Past this ratio of held-out to training loss, scaling the residuals up would only magnify luck.
MOST_OPTIMISM = 4
# The best of several is flattered by luck, so within this many standard errors the family wins.
TIE = 1.0
# Along one input, trees that win by less than this have mostly chased the noise.
TIE_FOR_SMOOTH = 2.0


class Name(NamedTuple):
    """A family's `name`, and its `level` where it has several."""

    name: str
    level_name: str | None = None
    level: str | None = None
    recalibrated: bool = False


@dataclass(frozen=True, eq=False)
class Entrant:
    """`held_out` is (row, output), NaN where there is none. `leverage` is (row,), if known.

    `fitted` is its fit to all rows; a rival's is None, since only the winner's is needed.
    In the contest, its held-out loss is multiplied by `handicap`.
    """

    name: Name
    predict: Predict
    held_out: np.ndarray
    fitted: np.ndarray | None = None
    leverage: np.ndarray | None = None
    handicap: float = 1.0


def needs_folds(study: Study) -> bool:
    """Whether the family's held-out error takes refits, for want of a closed form."""
    return not study.sample.independent or study.smoother is None


def best_level(study: Study, fitted: np.ndarray, folds: CrossValidation | None) -> Entrant:
    smoother = study.smoother
    if folds is not None and needs_folds(study):
        held_out, errors = folds.prediction[:, 0], folds.contest.mean
    else:
        assert smoother is not None
        held_out = smoother.left_out[..., None]
        errors = mean_of_known(study.loss(held_out), axis=1)
    if smoother is not None:
        too_free = smoother.leverage.mean(axis=1) > MOST_LEVERAGE
        errors = np.where(too_free & ~too_free.all(), np.nan, errors)
    place, calls = int(lowest(errors)), count()

    def predict(x: np.ndarray) -> np.ndarray:
        stage = f"{study.name}pilot {next(calls)}"
        values = study.refits.once(stage, study.at_level(place), x)[0]
        study.require(not np.isnan(values).any(), "as the pilot")
        return np.asarray(values)

    leverage = None if smoother is None else smoother.leverage[place]
    return Entrant(_name(study, place), predict, held_out[place], fitted[place], leverage)


def _name(study: Study, place: int) -> Name:
    family = study.family
    if len(study.levels) == 1 and not isinstance(family, Auto):
        return Name(family.name)
    return Name(family.name, family.level_name, str(study.levels[place]).removesuffix(".0"))


def rival_entrants(rivals: Rivals, refitted: bool) -> list[Entrant]:
    """Those `refitted` on the folds go without leverage, which knows nothing of their tuning."""
    if not rivals.names:
        return []
    held_out = rivals.across_folds if refitted else rivals.held_out
    handicap = 1 if refitted else 1 + TUNING_ROWS / len(rivals.study.sample)
    return [
        Entrant(
            Name("Auto", Auto.level_name, fit.name),
            fit.predict,
            held,
            leverage=None if refitted else fit.leverage,
            handicap=1 if fit.name == "linear" else handicap,
        )
        for fit, held in zip(rivals.fits, held_out, strict=True)
    ]


def smooth_entrants(sample: Sample) -> list[Entrant]:
    """Only for independent rows of one numeric input with no gaps."""
    x = sample.x[:, 0]
    if sample.x.shape[1] > 1 or not (
        sample.independent and sample.layout.numeric[0] and x.std() > 0
    ):
        return []
    return [
        Entrant(Name("kernel_smoother"), curve, curve.left_out[:, None], leverage=curve.leverage)
        for curve in smooth_curves(x, sample.y)
    ]


def calibrated(entrant: Entrant, targets: np.ndarray) -> Entrant:
    """Noise is p(1 - p), which timid probabilities would overstate and bold ones understate."""
    link = _calibrator(log_odds(entrant.held_out), targets)
    return Entrant(
        entrant.name._replace(recalibrated=True),
        lambda x: link(log_odds(entrant.predict(x))),
        link(log_odds(entrant.held_out)),
        None if entrant.fitted is None else link(log_odds(entrant.fitted)),
    )


def _calibrator(scores: np.ndarray, targets: np.ndarray) -> Predict:
    """Scores to probabilities, by a logistic line fitted to the held-out scores (Platt)."""
    shares, known = targets.mean(axis=0), ~np.isnan(scores[:, 0])
    softened = (targets[known] * known.sum() + 0.5) / (known.sum() + 1)
    intercept, slope = logistic_line((scores[known] - shares).T, softened.T)

    def probabilities(values: np.ndarray) -> np.ndarray:
        # Leaving a row out moves the mean against it; a falling line would feed on that.
        p = np.where(slope > 0, expit(intercept + slope * (values - shares)), shares + 0 * values)
        return np.asarray(p / all_classes(p).sum(axis=-1, keepdims=True))

    return probabilities


@dataclass(frozen=True, eq=False)
class Pilot:
    """`error` is its held-out loss, and `training_error` its loss on the rows that it learnt from.

    `residuals` are scaled up to the size of the true errors. All noise is multiplied by `scale`.
    """

    name: Name
    predict: Predict
    x: np.ndarray
    fitted: np.ndarray
    residuals: np.ndarray
    error: float
    training_error: float
    has_classes: bool
    scale: float = 1.0

    @cached_property
    def _noise_curve(self) -> NoiseCurve:
        return fit_noise(self._along(self.x, self.fitted), self.residuals)

    def _along(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """What the noise may follow. An empty cell gets a place below every value."""
        below = np.nan_to_num(np.fmin.reduce(self.x) - 1)
        return np.hstack([truth, np.where(np.isnan(x), below, x)[:, :NOISE_INPUTS]])

    def noise(self, x: np.ndarray, truth: np.ndarray) -> np.ndarray:
        if self.has_classes:
            return np.asarray(self.scale * class_noise(truth))
        return self._noise_curve(self._along(x, truth))

    def capped(self, ceiling: float, rows: np.ndarray | slice) -> "Pilot":
        """With no more noise at these rows than `ceiling`, a loss that some model has reached."""
        noise = float(self.noise(self.x[rows], self.fitted[rows]).mean())
        if noise <= ceiling:
            return self
        ceiling *= 1 - 1e-9  # so that rounding cannot lift it back
        if not self.has_classes:
            return replace(self, residuals=self.residuals * np.sqrt(ceiling / noise))
        power = power_for_noise(self.fitted[rows], ceiling)
        fitted = sharpened(self.fitted, power)
        scale = min(ceiling / (class_noise(fitted[rows]).mean() or 1), 1)
        return replace(
            self, predict=lambda x: sharpened(self.predict(x), power), fitted=fitted, scale=scale
        )


def pilot_study(study: Study, population: Population) -> Study:
    """The study whose levels compete for the pilot: the user's own pilot, if they gave one."""
    if population.pilot_model is None:
        return study
    family = as_family(population.pilot_model)
    return replace(study, family=family, fitter=family.bind(study.sample), name="pilot's ")


def find_pilot(
    source: Study,
    rivals: Rivals,
    fitted: np.ndarray,
    rows: np.ndarray | None,
    folds: CrossValidation | None = None,
    headline: Headline | None = None,
) -> Pilot:
    """The best of the `source`'s levels, and of the `rivals` unless the user named the pilot.

    `fitted`, `folds` and `headline` are those of the rivals' study, and `rows` the cube's points.
    """
    is_named = source is not rivals.study
    if is_named:
        fitted, folds = source.full_fit(source.sample.x)[0], None
    if folds is None and needs_folds(source):
        source.expect(len(source.folds.first(1).splits))
        folds = cross_validate(source, source.folds.first(1), fitted)
    pilot = fit_pilot(source, fitted, folds, None if is_named else rivals)
    # No model's error can lie below the noise.
    ceiling = pilot.error if headline is None else min(pilot.error, float(headline.losses.mean()))
    pilot = pilot.capped(ceiling, slice(None))
    return pilot if rows is None else pilot.capped(ceiling, rows)


def repeat_noise(sample: Sample) -> tuple[float, float] | None:
    return sample.outcome.repeat_noise(equal_rows(sample.x), sample.y)


def hidden_share(study: Study, pilot: Pilot) -> float:
    """How much of the noise may be pattern. Dense inputs, a flat learning curve and repeated
    inputs each limit it, and without them it may be all."""
    sample = study.sample
    misses, rng = sample.targets() - pilot.fitted, study.rng("noise floor")
    sparse, common = hidden_between_rows(sample.x, sample.layout.numeric, misses, study.units, rng)
    inputs, rows = sample.x.shape[1], study.units.effective_count
    unlearnt = hidden_past_curve(pilot.error, pilot.training_error, inputs, rows)
    hidden = min(min(sparse, unlearnt) + common, 1)
    if (repeats := repeat_noise(sample)) and (noise := pilot.noise(pilot.x, pilot.fitted).mean()):
        hidden = min(hidden, max(1 - repeats[1] / noise, 0))
    return float(hidden)


def fit_pilot(
    study: Study, fitted: np.ndarray, folds: CrossValidation | None, rivals: Rivals | None = None
) -> Pilot:
    """`fitted` is the family's fit to all rows. Without `rivals`, only its levels compete."""
    sample, targets = study.sample, study.sample.targets()
    own = best_level(study, fitted, folds)
    winner, error, rows = _contest(study, [own]) if rivals is None else _among(own, rivals)

    truth = winner.predict(sample.x) if winner.fitted is None else winner.fitted
    training = float(study.loss(truth)[rows].mean())
    by_heart = _memorises(replace(winner, fitted=truth), study)
    if by_heart:
        truth = np.where(np.isnan(winner.held_out), truth, winner.held_out)
    residuals = (targets - truth)[:, -1]
    if winner.leverage is not None and sample.independent:
        residuals = residuals / np.sqrt(np.maximum(1 - winner.leverage, LEAST_ROOM))
    elif not by_heart and training:
        # The noise lies about halfway, in ratio, between the training and the held-out loss.
        residuals = residuals * min(error / training, MOST_OPTIMISM) ** 0.25
    return Pilot(
        winner.name, winner.predict, sample.x, truth, residuals, error, training, sample.has_classes
    )


def _among(own: Entrant, rivals: Rivals) -> tuple[Entrant, float, np.ndarray]:
    study, kinds, tie = rivals.study, rival_entrants(rivals, refitted=False), TIE
    if study.sample.has_classes:
        own = calibrated(own, study.sample.targets())
    elif curves := smooth_entrants(study.sample):
        own, tie = _contest(study, [own, *kinds[:1], *curves], lean=TIE)[0], TIE_FOR_SMOOTH
    found = _contest(study, [own, *kinds], tie)
    if found[0] is not own and rivals.are_flattered:
        return _contest(study, [own, *rival_entrants(rivals, refitted=True)], tie)
    return found


def _contest(
    study: Study, entrants: list[Entrant], tie: float = TIE, lean: float = LEAN
) -> tuple[Entrant, float, np.ndarray]:
    """The winner, its held-out loss, and the rows on which all were scored.

    The first wins within `tie` standard errors of the best, and else the stiffest within `lean`.
    """
    own, held_out = entrants[0], np.stack([entrant.held_out for entrant in entrants])
    rows = ~np.isnan(held_out[..., 0]).any(axis=0)
    losses = study.loss(held_out)[:, rows]
    losses *= [[entrant.handicap] for entrant in entrants]
    if len(entrants) > 1 and _memorises(own, study) and np.isnan(own.held_out).any():
        losses[0] = np.nan  # it has no honest value for the rows that were never held out
    result = contest_of(losses, study.units.take(rows), study.rounding)
    place = 0 if result.within(tie)[0] else int(result.within(lean).argmax())
    return entrants[place], float(result.mean[place]), rows


def _memorises(entrant: Entrant, study: Study) -> bool:
    """Leverage tells how much of a row's own noise a fit has learnt, but not of its group's."""
    if entrant.fitted is None or (entrant.leverage is not None and study.sample.groups is None):
        return False
    held_out = mean_of_known(study.loss(entrant.held_out), axis=0)
    return memorises(study.loss(entrant.fitted).mean(), float(held_out))
