"""How complex should the model be? Every criterion for that choice, side by side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from nbboot.checks.arguments import number
from nbboot.errors import InputError
from nbboot.models.fitter import all_rows
from nbboot.populations.splits import leave_one_out
from nbboot.stats import choice
from nbboot.study.answer import Answer
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.study import MOST_LEFT_OUT, Holdout, Study

CRITERIA = ("train", "cv", "loo", "aic", "bic", "regularized", "mdl", "bayes")
PENALTY_STEPS = np.geomspace(1e-3, 1e3, 61)
# An end of the grid is an edge only if the loss still falls by this share on the way to it.
STILL_FALLING = 1e-3
# Predictions that differ by less than this share of the target's spread differ by rounding alone.
ALIKE = 1e-7


Prior = Mapping[Any, float] | Callable[[Any], float] | Any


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


def fits(study: Study) -> int:
    return _left_out_fits(study) * len(study.levels)


def _left_out_fits(study: Study) -> int:
    rows = len(study.sample)
    return rows if study.sample.independent and rows <= study.plan.most_left_out else 0


def answer(folds: CrossValidation, preferences: Preferences, holdout: Holdout) -> Answer:
    found = _score_levels(folds, preferences)
    found.settings["holdout"] = holdout.share
    if (test := holdout.test) is not None:  # only the chosen level meets these rows, once
        study = folds.study
        prediction = study.refits.once("holdout", study.at_level(folds.chosen), test.x)[0]
        losses = test.outcome.loss(test.targets(), prediction)
        found.put(
            is_test=holdout.is_test, test_error=np.average(losses, weights=test.score_weights)
        )
    return found


def _score_levels(folds: CrossValidation, preferences: Preferences) -> Answer:
    found = Answer()
    study, losses, result = folds.study, folds.losses, folds.contest
    se = folds.units.standard_error(losses)
    scores = {"train": study.units.mean(study.loss(folds.fitted)), "cv": result.mean}
    scores |= _leave_one_out(found, study)
    scores |= _from_description(found, folds, preferences)
    scores = {c: np.where(folds.usable, scores[c], np.nan) for c in CRITERIA if c in scores}

    # An exact fit stays exact at higher levels; rounding must not pick among them.
    floored = {
        name: np.maximum(scores[name], study.rounding) for name in ("cv", "loo") if name in scores
    }
    picks = {name: int(choice.lowest(values)) for name, values in (scores | floored).items()}
    del picks["train"]
    picks |= {"one_se": choice.one_se(floored["cv"], se), "elbow": choice.elbow(floored["cv"], se)}
    levels = np.array(study.levels)
    found.coords.update(criterion=list(scores), rule=list(picks))
    found.put(score=np.array(list(scores.values())), cv_se=se, tied=result.within(1))
    found.put(choice=levels[list(picks.values())], chosen=levels[folds.chosen])
    shares = choice.win_shares(losses, folds.units, folds.rule, study.rng("wins"))
    found.put(win_share=shares)
    found.settings.update(folds=folds.folds.count, repeats=folds.folds.repeats)
    found.facts["grid_edge"] = _edge(study, floored["cv"])
    found.facts["alike_levels"] = _alike(folds)
    return found


def _alike(folds: CrossValidation) -> bool:
    held_out = folds.prediction[folds.usable]
    spread = np.nan_to_num(np.ptp(held_out, axis=0)).max()
    return bool(len(held_out) > 1 and spread <= ALIKE * np.sqrt(folds.study.no_model_loss))


def _edge(study: Study, scores: np.ndarray) -> str | None:
    best = int(choice.lowest(scores))
    if not study.family.ordered or len(scores) < 2 or best not in (0, len(scores) - 1):
        return None
    falling = scores[best - 1 if best else 1] > scores[best] * (1 + STILL_FALLING)
    if not falling or study.family.is_limit(study.levels[best]):
        return None
    if best and study.family.level_name in ("degree", "degrees of freedom"):
        # A curve through every value that an input takes has nothing left to bend to.
        values = max(len(np.unique(column[~np.isnan(column)])) for column in study.sample.x.T)
        if study.levels[best] >= values - 1:
            return None
    return "complex" if best else "simple"


def _leave_one_out(found: Answer, study: Study) -> dict[str, np.ndarray]:
    """Of the textbook's model, as AIC and BIC are, so that all three agree with R."""
    sample = study.sample
    if (textbook := study.family.untamed()) is not study.family:
        study = replace(study, family=textbook, fitter=textbook.bind(sample, study.levels))
    if _left_out_fits(study):
        splits = leave_one_out(sample, study.rng("leave one out"))
        prediction = predict_held_out(study.refits, "leave one out", study.fitter, splits)[:, 0]
    elif sample.independent and study.smoother is not None:
        prediction = study.smoother.left_out[..., None]
    elif (nearly := _nearly_left_out(study)) is not None:
        prediction = nearly
    else:
        found.absent["loo"] = "too_many_fits" if sample.independent else "dependent_rows"
        return {}
    return {"loo": study.units.mean_of_known(study.loss(prediction))}


def _nearly_left_out(study: Study) -> np.ndarray | None:
    sample = study.sample
    if not sample.independent or study.fitter.lean or len(sample) > MOST_LEFT_OUT:
        return None
    return study.fitter.nearly_left_out(all_rows().weights(sample)[0])


def _from_description(
    found: Answer, folds: CrossValidation, preferences: Preferences
) -> dict[str, np.ndarray]:
    study = folds.study
    scores: dict[str, np.ndarray] = {}
    about = study.fitter.describe(study.refits.full_seed)
    if about.df is None:
        reason = about.absent.get("df", "undescribed")
        found.absent |= dict.fromkeys(("aic", "bic", "regularized"), reason)
    else:
        scores |= _information(study, folds.fitted, about.df)
        scores["regularized"] = _regularized(found, folds, about.df, preferences.penalty)
    if about.model_bits is None or about.data_bits is None:
        found.absent["mdl"] = about.absent.get("bits", "undescribed")
    else:
        found.put(model_bits=about.model_bits, data_bits=about.data_bits)
        scores["mdl"] = about.model_bits + about.data_bits
    if about.log_evidence is None:
        found.absent["bayes"] = about.absent.get("log_evidence", "undescribed")
    else:
        with np.errstate(divide="ignore"):  # a level that the prior rules out scores infinity
            scores["bayes"] = -np.log(preferences.prior) - about.log_evidence
        odds = np.nan_to_num(np.exp(np.nanmin(scores["bayes"]) - scores["bayes"]))
        found.put(log_evidence=about.log_evidence, prior=preferences.prior)
        found.put(posterior=odds / odds.sum())
    return scores


def _information(study: Study, fitted: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
    """AIC and BIC as R gives them: in regression the noise variance counts as a parameter."""
    sample = study.sample
    deviance = sample.outcome.deviance(sample.targets(), fitted, study.rounding)
    df = df + sample.outcome.nuisance_parameters
    return {"aic": deviance + 2 * df, "bic": deviance + np.log(len(sample)) * df}


def _regularized(
    found: Answer, folds: CrossValidation, df: np.ndarray, penalty: float | None
) -> np.ndarray:
    """E' = error + penalty x complexity; by default with Mallows's penalty, 2 x noise / rows."""
    study = folds.study
    error = study.units.mean(study.loss(folds.fitted))
    usual = 2 * max(np.nanmin(folds.contest.mean), study.rounding) / study.units.effective_rows
    penalties = usual * PENALTY_STEPS
    path = choice.lowest(error + penalties[:, None] * df)
    found.settings["penalty"] = usual if penalty is None else penalty
    found.coords["penalty"] = penalties
    found.put(effective_df=df, penalty_choice=np.array(study.levels)[path])
    return np.asarray(error + found.settings["penalty"] * df)
