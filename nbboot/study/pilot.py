"""The pilot: the fit that stands for the true function, chosen by held-out error.

The family's own levels compete with `Auto`'s kinds, so the pilot sees what the family cannot.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from nbboot.data.sample import Sample
from nbboot.data.screening import equal_rows
from nbboot.engine.workers import Arrays, Stage
from nbboot.models.auto.family import Auto, FittedKind, fit_kinds
from nbboot.models.user.adapter import as_family
from nbboot.outcomes.base import Adjustment, Noise, PilotRows
from nbboot.populations.base import Population
from nbboot.populations.splits import Splits
from nbboot.stats.choice import contest_of, lowest
from nbboot.stats.error_interval import critical_value, memorises
from nbboot.stats.metrics import HeldOut
from nbboot.study.cross_validation import CrossValidation, cross_validate
from nbboot.study.headline import Headline
from nbboot.study.study import Study

# Rivals learn from at most this many rows, which keeps a quick model's analysis quick.
MOST_ROWS = 3_000
# Up to this many rows, refitting them on the study's own folds is cheap enough.
MOST_REFITTED = 1_000
# With fewer rows than this for each input, tuning on every row flatters the closed form too much.
WIDE = 8

# A rival must remove this share of the loss, and at this confidence remove some.
WORTH_A_CHANGE, CONFIDENCE = 0.05, 0.9
# Past this many rows the closed form flatters it so little that a sure win needs no refits.
ENOUGH_ROWS = 500
# A loss under this share of the baseline's leaves nothing worth removing.
ALL_BUT_EXACT = 1e-8

# Along one input, trees that win by fewer standard errors have mostly chased the noise.
SMOOTH_LEAD = 2.0
# Nearer to interpolation than this mean leverage, residuals say little about the noise.
MOST_LEVERAGE = 0.5
# Keeps a residual finite at a row that the fit passes through.
LEAST_ROOM = 1e-3

# Neighbours are sought for this many rows, among that many.
MOST_ASKED, MOST_SEARCHED = 200, 2_000
# With this ratio of the nearest row's squared distance to a random one's, anything may hide.
SPARSE = 0.08
# If the loss falls as slowly as rows ** -0.15, ten doublings' worth of the last one is to come.
DOUBLINGS = 10
# What neighbours have in common counts only past this many standard errors, beyond chance.
BEYOND_CHANCE = 2.5

Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Kinds:
    """Some of `Auto`'s kinds, as the engine's workers get them. A fit learns from the first
    `MOST_ROWS` of its rows in this `order`."""

    sample: Sample
    names: tuple[str, ...]
    order: np.ndarray

    def fit(self, rows: np.ndarray) -> list[FittedKind]:
        kept = np.zeros(len(rows), dtype=bool)
        kept[self.order[rows[self.order]][:MOST_ROWS]] = True
        return list(fit_kinds(self.sample, kept, self.names).values())

    @cached_property
    def to_all_rows(self) -> list[FittedKind]:
        """A checkpoint holds no models, so after one they are fitted again if a rival wins."""
        return self.fit(np.ones(len(self.sample), dtype=bool))

    def predict(self, place: int, x: np.ndarray) -> np.ndarray:
        return self.to_all_rows[place].predict(x)


def _closed_form(kinds: Kinds, chunk: range) -> Arrays:
    """The `held_out` (kind, row, output), and by name the leverage of each kind that has one."""
    fits = kinds.to_all_rows
    leverages = {fit.name: fit.leverage for fit in fits if fit.leverage is not None}
    return leverages | {"held_out": np.array([fit.held_out for fit in fits])}


def _one_fold(kinds: Kinds, splits: Splits, chunk: range) -> Arrays:
    x = kinds.sample.x[splits.tested(chunk)[2]]
    return {"held_out": np.array([fit.predict(x) for fit in kinds.fit(splits.training(chunk)[0])])}


@dataclass(frozen=True, eq=False)
class Rivals:
    """The models that may beat the study's own. Each fit is made when it is first needed."""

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
        is_doubtful = rows < WIDE * inputs or self.study.outcome.has_long_tail
        return self.can_refit and is_doubtful and bool(self.names)

    @cached_property
    def kinds(self) -> Kinds:
        sample = self.study.sample
        return Kinds(sample, self.names, self.study.rng("pilot").permutation(len(sample)))

    @cached_property
    def closed_form(self) -> Arrays:
        self.study.expect(0, 1)
        stage = Stage("rivals", _closed_form, (self.kinds,), range(1), 1)
        [(_, found)] = self.study.engine.run(stage)
        return found

    @property
    def held_out(self) -> np.ndarray:
        """(kind, row, output). The closed form keeps groups whole, but lets later rows teach."""
        return self.across_folds if self.study.folds.ordered else self.closed_form["held_out"]

    @cached_property
    def across_folds(self) -> np.ndarray:
        """(kind, row, output) from refits on the study's own folds; NaN where none tests a row."""
        sample, splits = self.study.sample, self.study.folds.first(1).splits
        held_out = np.full((len(self.names), len(sample), sample.outputs), np.nan)
        self.study.expect(0, len(splits))
        stage = Stage("rivals' folds", _one_fold, (self.kinds, splits), range(len(splits)), 1)
        for chunk, found in self.study.engine.run(stage):
            held_out[:, splits.tested(chunk)[2]] = found["held_out"]
        return held_out


@dataclass(frozen=True, eq=False)
class BetterModel:
    """`held_out` is the rival's, at the headline's rows. `gain` is the share of the model's loss
    that it removes, and its bounds."""

    kind: str
    held_out: HeldOut
    gain: np.ndarray


def challenge(rivals: Rivals, headline: Headline) -> BetterModel | None:
    """The closed form flatters a rival, whose settings saw every row, so on few rows it only
    picks the cases that are worth refits."""
    mean = headline.held_out.units.mean
    baseline = mean(headline.row_losses(headline.baseline))
    if not rivals.names or mean(headline.losses) <= ALL_BUT_EXACT * baseline:
        return None
    if len(rivals.study.sample) > ENOUGH_ROWS and not rivals.are_flattered:
        plain = _winner(rivals, rivals.held_out, headline, WORTH_A_CHANGE)
        if plain is not None or not rivals.can_refit:
            return plain
    if _winner(rivals, rivals.held_out, headline) is None:
        return None
    return _winner(rivals, rivals.across_folds, headline)


def _winner(
    rivals: Rivals, held_out: np.ndarray, headline: Headline, least: float = 0.0
) -> BetterModel | None:
    """`held_out` is (kind, row, output); the gain's lower bound must pass `least`."""
    study, outer, rows = rivals.study, headline.folds, headline.rows
    losses, fold = study.loss(held_out), outer.folds.fold[0]

    def pick(known: np.ndarray) -> int:
        return int(contest_of(losses[:, known], study.units.take(known), study.rounding).chosen)

    # Each fold's kind is picked without it, so being the best of several earns nothing.
    prediction = np.full(held_out.shape[1:], np.nan)
    for one in np.unique(fold[rows]):
        others = (fold >= 0) & (fold < one) if outer.folds.ordered else fold != one
        prediction[fold == one] = held_out[pick(others), fold == one]
    rival = outer.held_out(prediction[None], rows)
    gain = _gain(rival, headline)
    if gain[0] >= WORTH_A_CHANGE and gain[1] > least:
        return BetterModel(rivals.names[pick(fold >= 0)], rival, gain)
    return None


def _gain(rival: HeldOut, headline: Headline) -> np.ndarray:
    """Unless the loss is fair to the model, as it is to probabilities, decisions are compared."""
    outcome, fair = headline.study.outcome, headline.study.fitter.output == "probability"
    loss = outcome.loss if fair else outcome.decision_loss
    theirs, own = (loss(h.targets, h.prediction).mean(axis=0) for h in (rival, headline.held_out))
    if not own.any():
        return np.zeros(3)
    units = rival.units
    theirs, own = theirs / units.mean(own), own / units.mean(own)
    ratio = float(units.mean(theirs))
    critical = critical_value(CONFIDENCE, units.effective_count) * headline.inflation()
    if not fair:  # a few errors against none is no certainty, though their ratio is zero
        half = critical * float(units.standard_error(own - theirs))
        return np.asarray(np.minimum(1 - ratio + np.array([0, -half, half]), 1))
    se = float(units.standard_error(theirs / (ratio or 1) - own))
    return np.asarray(1 - ratio * np.exp(critical * min(se, 2) * np.array([0, 1, -1])))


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
    """

    name: Name
    predict: Predict
    held_out: np.ndarray
    fitted: np.ndarray | None = None
    leverage: np.ndarray | None = None


def needs_folds(study: Study) -> bool:
    """Whether the family's held-out error takes refits, for want of a closed form."""
    return not study.sample.independent or study.smoother is None


def _best_level(study: Study, fitted: np.ndarray, folds: CrossValidation | None) -> Entrant:
    smoother = study.smoother
    if folds is not None and needs_folds(study):
        held_out, errors = folds.prediction[:, 0], folds.contest.mean
    else:
        assert smoother is not None
        held_out = smoother.left_out[..., None]
        errors = _mean_loss(study, held_out)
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


def _mean_loss(study: Study, prediction: np.ndarray) -> np.ndarray:
    """(...) over the rows that have a (..., row, output) prediction; NaN if none has."""
    losses = study.loss(prediction)
    known = study.units.mean(~np.isnan(losses))
    total = study.units.mean(np.where(np.isnan(losses), 0, losses))
    return np.asarray(total / np.where(known > 0, known, np.nan))


def _name(study: Study, place: int) -> Name:
    family = study.family
    if len(study.levels) == 1 and not isinstance(family, Auto):
        return Name(family.name)
    return Name(family.name, family.level_name, str(study.levels[place]).removesuffix(".0"))


def _rival_entrants(rivals: Rivals, refitted: bool) -> list[Entrant]:
    """Those `refitted` on the folds go without leverage, which knows nothing of their tuning."""
    return [
        Entrant(
            Name("Auto", Auto.level_name, kind),
            partial(rivals.kinds.predict, place),
            (rivals.across_folds if refitted else rivals.held_out)[place],
            leverage=None if refitted else rivals.closed_form.get(kind),
        )
        for place, kind in enumerate(rivals.names)
    ]


def _recalibrated(entrant: Entrant, adjust: Adjustment) -> Entrant:
    return Entrant(
        entrant.name._replace(recalibrated=True),
        lambda x: adjust(entrant.predict(x)),
        adjust(entrant.held_out),
        None if entrant.fitted is None else adjust(entrant.fitted),
    )


@dataclass(frozen=True, eq=False)
class Pilot:
    """`error` is its held-out loss, and `training_error` its loss on the rows that it learnt from.

    `residuals` are scaled up to the size of the true errors. The share `hidden` of the `noise` may
    be pattern that it has not found. `repeats` is the noise among equal inputs, and its bound.
    """

    name: Name
    predict: Predict
    fitted: np.ndarray
    residuals: np.ndarray
    noise: Noise
    error: float
    training_error: float
    hidden: float = 1.0
    repeats: tuple[float, float] | None = None

    def mean_noise(self, sample: Sample, rows: np.ndarray | slice = slice(None)) -> float:
        """At these rows. Censored ones count too, since the noise needs no target."""
        exposure, weights = sample.outcome.exposure(sample.y), sample.weights
        noise = self.noise(sample.x[rows], self.fitted[rows], exposure[rows])
        return float(np.average(noise, weights=None if weights is None else weights[rows]))

    def capped(self, ceiling: float, sample: Sample, rows: np.ndarray | slice) -> "Pilot":
        """With no more noise at these rows than `ceiling`, a loss that some model has reached."""
        if self.mean_noise(sample, rows) <= ceiling:
            return self
        ceiling *= 1 - 1e-9  # so that rounding cannot lift it back
        weights = None if sample.weights is None else sample.weights[rows]
        adjust = sample.outcome.sharpening(self.fitted[rows], weights, ceiling)
        fitted = adjust(self.fitted)
        scale = min(ceiling / (replace(self, fitted=fitted).mean_noise(sample, rows) or 1), 1)
        return replace(
            self,
            predict=lambda x: adjust(self.predict(x)),
            fitted=fitted,
            residuals=self.residuals * np.sqrt(scale),
            noise=lambda *at: scale * self.noise(*at),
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
    headline: Headline | None = None,
) -> Pilot:
    """The best of the `source`'s levels, and of the `rivals` unless the user named the pilot.

    `fitted` and `headline` are those of the rivals' study, and `rows` the cube's points.
    """
    is_named, folds = source is not rivals.study, headline.folds if headline else None
    if is_named:
        fitted, folds = source.full_fit(source.sample.x)[0], None
    if folds is None and needs_folds(source):
        source.expect(len(source.folds.first(1).splits))
        folds = cross_validate(source, source.folds.first(1), fitted)
    pilot = fit_pilot(source, fitted, folds, None if is_named else rivals)
    # No model's error can lie below the noise.
    ceiling = pilot.error
    if headline is not None:
        ceiling = min(ceiling, float(headline.held_out.units.mean(headline.losses)))
    pilot = pilot.capped(ceiling, source.sample, slice(None))
    pilot = pilot if rows is None else pilot.capped(ceiling, source.sample, rows)
    pilot = replace(pilot, repeats=repeat_noise(source.sample))
    return replace(pilot, hidden=_hidden_share(source, pilot))


def fit_pilot(
    study: Study, fitted: np.ndarray, folds: CrossValidation | None, rivals: Rivals | None = None
) -> Pilot:
    """`fitted` is the family's fit to all rows. Without `rivals`, only its levels compete."""
    sample = study.sample
    own = _best_level(study, fitted, folds)
    winner, error, rows = _contest(study, [own]) if rivals is None else _among(own, rivals)

    truth = winner.predict(sample.x) if winner.fitted is None else winner.fitted
    training = float(study.units.take(rows).mean(study.loss(truth)[rows]))
    by_heart = _memorises(replace(winner, fitted=truth), study)
    if by_heart:
        truth = np.where(np.isnan(winner.held_out), truth, winner.held_out)
    residuals = study.outcome.misses(sample.y, truth)[:, -1]
    if winner.leverage is not None and sample.independent:
        residuals = residuals / np.sqrt(np.maximum(1 - winner.leverage, LEAST_ROOM))
    elif not by_heart and training:
        # The noise lies about halfway, in ratio, between the training and the held-out loss.
        residuals = residuals * (error / training) ** 0.25
    noise = study.outcome.noise(PilotRows(sample.x, sample.y, sample.weights, truth, residuals))
    return Pilot(winner.name, winner.predict, truth, residuals, noise, error, training)


def _among(own: Entrant, rivals: Rivals) -> tuple[Entrant, float, np.ndarray]:
    study, sample = rivals.study, rivals.study.sample
    if adjust := study.outcome.recalibration(sample.targets(), own.held_out, sample.score_weights):
        own = _recalibrated(own, adjust)
    found = _contest(study, [own, *_rival_entrants(rivals, refitted=False)])
    if found[0] is not own and rivals.are_flattered:
        return _contest(study, [own, *_rival_entrants(rivals, refitted=True)])
    return found


def _contest(study: Study, entrants: list[Entrant]) -> tuple[Entrant, float, np.ndarray]:
    """The winner, its held-out loss, and the rows on which all were scored.

    The best of several is flattered by luck, so the first wins a tie: one standard error.
    """
    own, held_out = entrants[0], np.stack([entrant.held_out for entrant in entrants])
    rows = ~np.isnan(held_out[..., 0]).any(axis=0)
    losses = study.loss(held_out)[:, rows]
    if len(entrants) > 1 and _memorises(own, study) and np.isnan(own.held_out).any():
        losses[0] = np.nan  # it has no honest value for the rows that were never held out
    result = contest_of(losses, study.units.take(rows), study.rounding)
    lead = SMOOTH_LEAD if study.sample.x.shape[1] == 1 else 1
    place = 0 if result.within(lead)[0] else int(result.chosen)
    return entrants[place], float(result.mean[place]), rows


def _memorises(entrant: Entrant, study: Study) -> bool:
    """Leverage tells how much of a row's own noise a fit has learnt, but not of its group's."""
    if entrant.fitted is None or (entrant.leverage is not None and study.sample.groups is None):
        return False
    training, held_out = _mean_loss(study, np.stack([entrant.fitted, entrant.held_out]))
    return memorises(training, held_out)


def repeat_noise(sample: Sample) -> tuple[float, float] | None:
    return sample.outcome.repeat_noise(equal_rows(sample.x), sample.y, sample.weights)


def _hidden_share(study: Study, pilot: Pilot) -> float:
    """How much of the noise may be pattern. Dense inputs, a flat learning curve and repeated
    inputs each limit it, and without them it may be all."""
    sample = study.sample
    misses = study.outcome.misses(sample.y, pilot.fitted)
    if sample.score_weights is not None:  # without which their mean is not zero
        misses = misses * sample.score_weights[:, None]
    sparse, common = _between_rows(study, misses)
    # Half the gap to the training error is what the last doubling of the rows gained. A fit that
    # has found nothing has no gap either, so each input counts as three parameters to learn.
    gained = (1 - pilot.training_error / pilot.error) / 2 if pilot.error else 0
    gained = max(gained, 3 * sample.x.shape[1] / study.units.effective_count)
    hidden = min(min(sparse, DOUBLINGS * gained) + common, 1)
    if (repeats := pilot.repeats) and (noise := pilot.mean_noise(sample)):
        hidden = min(hidden, max(1 - repeats[1] / noise, 0))
    return float(hidden)


def _between_rows(study: Study, misses: np.ndarray) -> tuple[float, float]:
    """Two shares of the (row, output) `misses`: what could hide in the gaps between neighbouring
    rows, and what neighbours are seen to have in common."""
    rows = study.rng("noise floor").permutation(len(misses))[:MOST_SEARCHED]
    misses, unit, asked = misses[rows], study.units.codes[rows], slice(MOST_ASKED)
    distance = _distances(study.sample.x[rows], study.sample.layout.numeric)
    typical = distance.mean()
    # A row of the same unit, or a copy, shares the noise too, and so tells nothing of it.
    copies = (distance == 0) & (misses[asked, None, 0] == misses[:, 0])
    distance[copies | (unit[asked, None] == unit)] = np.inf
    gaps = distance.min(axis=1)
    sparse = np.minimum(gaps, typical).mean() / typical / SPARSE if typical else 0.0
    # Among equally near rows each row takes a different one, the next after itself.
    nearest = distance == gaps[:, None]
    later = nearest & (np.arange(len(rows)) > np.arange(len(gaps))[:, None])
    neighbour = np.where(later.any(axis=1), later.argmax(axis=1), nearest.argmax(axis=1))
    misses = misses / (np.abs(misses).max() or 1)
    products = (misses[asked] * misses[neighbour]).sum(axis=1)
    products /= np.square(misses[asked]).sum(axis=1).mean() or 1
    common = products.mean() - BEYOND_CHANCE * products.std() / np.sqrt(len(products))
    return float(min(sparse, 1)), float(np.clip(common, 0, 1))


def _distances(x: np.ndarray, numeric: np.ndarray) -> np.ndarray:
    """(asked row, row), squared, with each input counting alike. Numbers go by their ranks."""
    distance = np.zeros((min(len(x), MOST_ASKED), len(x)), dtype=np.float32)
    for column, is_number in zip(x.T, numeric, strict=True):
        _, codes, ties = np.unique(column, return_inverse=True, return_counts=True)
        if is_number:
            ranks = (ties.cumsum() - ties / 2)[codes].astype(np.float32)
            apart = np.square(ranks[:MOST_ASKED, None] - ranks)
        else:
            apart = (codes[:MOST_ASKED, None] != codes).astype(np.float32)
        distance += apart / (apart.mean() or 1)
    return distance
