"""Every criterion for the choice of complexity, side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from nbboot.checks.arguments import fraction, number
from nbboot.data.sample import Sample
from nbboot.engine.seeds import Stream
from nbboot.errors import InputError
from nbboot.populations.splits import hold_out, leave_one_out
from nbboot.stats import choice
from nbboot.stats.class_metrics import log_loss
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.draft import Draft
from nbboot.study.study import Study

Prior = Mapping[Any, float] | Callable[[Any], float] | Any

CRITERIA = ("train", "cv", "loo", "aic", "bic", "regularized", "mdl", "bayes")
PENALTY_STEPS = np.geomspace(1e-3, 1e3, 61)
# An end of the grid is an edge only if the loss still falls by this share on the way to it.
STILL_FALLING = 1e-3


@dataclass(frozen=True, eq=False)
class Holdout:
    """The rows that the analysis may use, and those kept back to test its choice."""

    share: float | None
    training: Sample
    is_test: np.ndarray | None

    @classmethod
    def draw(cls, sample: Sample, share: float | None, stream: Stream) -> "Holdout":
        if share is None:
            return cls(None, sample, None)
        share = fraction("holdout", share, 0.3)
        train, test = hold_out(sample, share, stream.generator())
        return cls(share, sample.take(train), test)

    def score(self, draft: Draft, study: Study, chosen: int) -> None:
        """Only the chosen level meets the held-out rows, once."""
        draft.settings["holdout"] = self.share
        if self.is_test is None:
            return
        test = draft.sample.take(self.is_test)
        prediction = study.refits.once("holdout", study.at_level(chosen), test.x)[0]
        draft.put("is_test", "row", self.is_test)
        draft.put("test_error", "", squared_loss(test.targets(), prediction).mean())


@dataclass(frozen=True, eq=False)
class Preferences:
    """The user's taste for simplicity: a price on each degree of freedom, and a prior."""

    penalty: float | None
    prior: np.ndarray

    @classmethod
    def check(cls, penalty: float | None, prior: Prior, levels: tuple[Any, ...]) -> "Preferences":
        price = None if penalty is None else number("penalty", penalty, least=0)
        if prior is None:
            weights = 1 / np.arange(1, len(levels) + 1)
        else:
            weights = np.array([number("prior", _count(w), 0) for w in _weights(prior, levels)])
        if not weights.any():
            raise InputError(f"prior={prior!r} is zero everywhere. Give some level a weight.")
        return cls(price, weights / weights.sum())


def _count(weight: Any) -> Any:
    return int(weight) if isinstance(weight, bool | np.bool_) else weight


def _weights(prior: Prior, levels: tuple[Any, ...]) -> list[Any]:
    if callable(prior):
        return [prior(level) for level in levels]
    if hasattr(prior, "keys"):
        named = {key if key in levels else str(key): value for key, value in dict(prior).items()}
        if set(named) == set(levels):
            return [named[level] for level in levels]
    elif np.asarray(prior).shape == (len(levels),):
        return list(np.asarray(prior).tolist())
    raise InputError(
        f"prior={prior!r} does not match the levels {list(levels)}. "
        "Give one weight for each, in that order or as a dict."
    )


def left_out_fits(study: Study) -> int:
    rows = len(study.sample)
    return rows if study.sample.independent and rows <= study.plan.most_left_out else 0


def fill_selection(
    draft: Draft, folds: CrossValidation, fitted: np.ndarray, preferences: Preferences
) -> None:
    """Score every criterion. `fitted` is the fit to all rows, at those rows."""
    study, losses, result = folds.study, folds.losses, folds.contest
    se = folds.units.standard_error(losses)
    scores = {"train": squared_loss(study.sample.targets(), fitted).mean(axis=1), "cv": result.mean}
    scores |= _leave_one_out(draft, study)
    scores |= _from_description(draft, folds, fitted, preferences)
    scores = {c: np.where(folds.usable, scores[c], np.nan) for c in CRITERIA if c in scores}

    # An exact fit stays exact at higher levels; rounding must not pick among them.
    floored = {
        name: np.maximum(scores[name], study.rounding) for name in ("cv", "loo") if name in scores
    }
    picks = {name: int(choice.lowest(values)) for name, values in (scores | floored).items()}
    del picks["train"]
    picks |= {"one_se": choice.one_se(floored["cv"], se), "elbow": choice.elbow(floored["cv"], se)}
    levels = np.array(study.levels)
    draft.coords.update(criterion=list(scores), rule=list(picks))
    draft.put("score", "criterion complexity", np.array(list(scores.values())))
    draft.put("cv_se", "complexity", se)
    draft.put("choice", "rule", levels[list(picks.values())])
    draft.put("chosen", "", levels[folds.chosen])
    draft.put("tied", "complexity", result.within(1))
    shares = choice.win_shares(losses, folds.units, study.rounding, study.rng("wins"))
    draft.put("win_share", "complexity", shares)
    draft.settings.update(folds=folds.folds.count, repeats=folds.folds.repeats)
    draft.facts["grid_edge"] = _edge(study, floored["cv"])


def _edge(study: Study, scores: np.ndarray) -> str | None:
    best = int(choice.lowest(scores))
    if len(scores) < 2 or best not in (0, len(scores) - 1):
        return None
    falling = scores[best - 1 if best else 1] > scores[best] * (1 + STILL_FALLING)
    if not falling or study.family.is_limit(study.levels[best]):
        return None
    return "complex" if best else "simple"


def _leave_one_out(draft: Draft, study: Study) -> dict[str, np.ndarray]:
    sample = study.sample
    if left_out_fits(study):
        splits = leave_one_out(sample, study.rng("leave one out"))
        prediction = predict_held_out(study.refits, "leave one out", study.fitter, splits)[:, 0]
    elif sample.independent and study.smoother is not None:
        prediction = study.smoother.left_out[..., None]
    else:
        draft.absent["loo"] = (
            f"It takes one fit a row, and is left out past {study.plan.most_left_out:,} rows."
            if sample.independent
            else "Leaving out one row would let its group, or later rows, train the fit."
        )
        return {}
    return {"loo": mean_of_known(squared_loss(sample.targets(), prediction), axis=1)}


def _from_description(
    draft: Draft, folds: CrossValidation, fitted: np.ndarray, preferences: Preferences
) -> dict[str, np.ndarray]:
    study = folds.study
    scores: dict[str, np.ndarray] = {}
    about = study.fitter.describe(study.refits.full_seed)
    unknown = (
        f"{study.family.name} does not say how many parameters it has, or how likely they are."
    )
    if about.df is None:
        reason = about.absent.get("df", unknown)
        draft.absent |= dict.fromkeys(("aic", "bic", "regularized"), reason)
    else:
        scores |= _information(study, fitted, about.df)
        scores["regularized"] = _regularized(draft, folds, fitted, about.df, preferences.penalty)
    if about.model_bits is None or about.data_bits is None:
        draft.absent["mdl"] = about.absent.get("bits", unknown)
    else:
        draft.put("model_bits", "complexity", about.model_bits)
        draft.put("data_bits", "complexity", about.data_bits)
        scores["mdl"] = about.model_bits + about.data_bits
    if about.log_evidence is None:
        draft.absent["bayes"] = about.absent.get("log_evidence", unknown)
    else:
        with np.errstate(divide="ignore"):  # a level that the prior rules out scores infinity
            scores["bayes"] = -np.log(preferences.prior) - about.log_evidence
        odds = np.nan_to_num(np.exp(np.nanmin(scores["bayes"]) - scores["bayes"]))
        draft.put("log_evidence", "complexity", about.log_evidence)
        draft.put("prior", "complexity", preferences.prior)
        draft.put("posterior", "complexity", odds / odds.sum())
    return scores


def _information(study: Study, fitted: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
    """AIC and BIC as R gives them: in regression the noise variance counts as a parameter."""
    targets, rows = study.sample.targets(), len(study.sample)
    if study.sample.has_classes:
        deviance = 2 * log_loss(targets, fitted).sum(axis=1)
    else:
        error = np.maximum(squared_loss(targets, fitted).mean(axis=1), study.rounding)
        deviance, df = rows * (np.log(2 * np.pi * error) + 1), df + 1
    return {"aic": deviance + 2 * df, "bic": deviance + np.log(rows) * df}


def _regularized(
    draft: Draft, folds: CrossValidation, fitted: np.ndarray, df: np.ndarray, penalty: float | None
) -> np.ndarray:
    """E' = error + penalty x complexity; by default with Mallows's penalty, 2 x noise / rows."""
    study = folds.study
    error = squared_loss(study.sample.targets(), fitted).mean(axis=1)
    usual = 2 * max(np.nanmin(folds.losses.mean(axis=1)), study.rounding) / len(study.sample)
    penalties = usual * PENALTY_STEPS
    path = choice.lowest(error + penalties[:, None] * df)
    draft.settings["penalty"] = usual if penalty is None else penalty
    draft.coords["penalty"] = penalties
    draft.put("effective_df", "complexity", df)
    draft.put("penalty_choice", "penalty", np.array(study.levels)[path])
    return np.asarray(error + draft.settings["penalty"] * df)
