"""Every criterion for the choice of complexity, side by side."""

from dataclasses import replace

import numpy as np

from nbboot.populations.splits import leave_one_out
from nbboot.stats import choice
from nbboot.stats.decomposition import squared_loss
from nbboot.stats.units import mean_of_known
from nbboot.study.cross_validation import CrossValidation, predict_held_out
from nbboot.study.draft import Draft
from nbboot.study.inquiry import Inquiry
from nbboot.study.study import Study
from nbboot.topics.complexity.preferences import Preferences

CRITERIA = ("train", "cv", "loo", "aic", "bic", "regularized", "mdl", "bayes")
PENALTY_STEPS = np.geomspace(1e-3, 1e3, 61)
# An end of the grid is an edge only if the loss still falls by this share on the way to it.
STILL_FALLING = 1e-3
# Predictions that differ by less than this share of the target's spread differ by rounding alone.
ALIKE = 1e-7


def left_out_fits(study: Study) -> int:
    rows = len(study.sample)
    return rows if study.sample.independent and rows <= study.plan.most_left_out else 0


def plan(inquiry: Inquiry) -> None:
    study = inquiry.study
    _preferences(inquiry)
    study.expect(len(study.folds.splits) + left_out_fits(study))


def fill(inquiry: Inquiry) -> None:
    _score_levels(inquiry.draft, inquiry.outer, inquiry.fitted.rows, _preferences(inquiry))
    _score_holdout(inquiry)


def _preferences(inquiry: Inquiry) -> Preferences:
    return Preferences.check(inquiry.asked.penalty, inquiry.asked.prior, inquiry.study.levels)


def _score_holdout(inquiry: Inquiry) -> None:
    """Only the chosen level meets the held-out rows, once."""
    draft, study, is_test = inquiry.draft, inquiry.study, inquiry.holdout.is_test
    draft.settings["holdout"] = inquiry.asked.holdout
    if is_test is not None:
        test = draft.sample.take(is_test)
        prediction = study.refits.once("holdout", study.at_level(inquiry.chosen), test.x)[0]
        draft.put(is_test=is_test, test_error=squared_loss(test.targets(), prediction).mean())


def _score_levels(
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
    draft.put(score=np.array(list(scores.values())))
    draft.put(cv_se=se)
    draft.put(choice=levels[list(picks.values())])
    draft.put(chosen=levels[folds.chosen])
    draft.put(tied=result.within(1))
    shares = choice.win_shares(losses, folds.units, study.rounding, study.rng("wins"))
    draft.put(win_share=shares)
    draft.settings.update(folds=folds.folds.count, repeats=folds.folds.repeats)
    draft.facts["grid_edge"] = _edge(study, floored["cv"])
    draft.facts["alike_levels"] = _alike(folds)


def _alike(folds: CrossValidation) -> bool:
    held_out = folds.prediction[folds.usable]
    spread = np.nan_to_num(np.ptp(held_out, axis=0)).max()
    return bool(len(held_out) > 1 and spread <= ALIKE * folds.study.sample.y.std())


def _edge(study: Study, scores: np.ndarray) -> str | None:
    best = int(choice.lowest(scores))
    if not study.family.ordered or len(scores) < 2 or best not in (0, len(scores) - 1):
        return None
    falling = scores[best - 1 if best else 1] > scores[best] * (1 + STILL_FALLING)
    if not falling or study.family.is_limit(study.levels[best]):
        return None
    return "complex" if best else "simple"


def _leave_one_out(draft: Draft, study: Study) -> dict[str, np.ndarray]:
    """Of the textbook's model, as AIC and BIC are, so that all three agree with R."""
    sample = study.sample
    if (textbook := study.family.untamed()) is not study.family:
        study = replace(study, family=textbook, fitter=textbook.bind(sample, study.levels))
    if left_out_fits(study):
        splits = leave_one_out(sample, study.rng("leave one out"))
        prediction = predict_held_out(study.refits, "leave one out", study.fitter, splits)[:, 0]
    elif sample.independent and study.smoother is not None:
        prediction = study.smoother.left_out[..., None]
    else:
        draft.absent["loo"] = (
            "It takes one fit a row, which is too many for this model on this many rows."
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
        draft.put(model_bits=about.model_bits)
        draft.put(data_bits=about.data_bits)
        scores["mdl"] = about.model_bits + about.data_bits
    if about.log_evidence is None:
        draft.absent["bayes"] = about.absent.get("log_evidence", unknown)
    else:
        with np.errstate(divide="ignore"):  # a level that the prior rules out scores infinity
            scores["bayes"] = -np.log(preferences.prior) - about.log_evidence
        odds = np.nan_to_num(np.exp(np.nanmin(scores["bayes"]) - scores["bayes"]))
        draft.put(log_evidence=about.log_evidence)
        draft.put(prior=preferences.prior)
        draft.put(posterior=odds / odds.sum())
    return scores


def _information(study: Study, fitted: np.ndarray, df: np.ndarray) -> dict[str, np.ndarray]:
    """AIC and BIC as R gives them: in regression the noise variance counts as a parameter."""
    sample = study.sample
    deviance = sample.outcome.deviance(sample.targets(), fitted, study.rounding)
    df = df + sample.outcome.nuisance_parameters
    return {"aic": deviance + 2 * df, "bic": deviance + np.log(len(sample)) * df}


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
    draft.put(effective_df=df)
    draft.put(penalty_choice=np.array(study.levels)[path])
    return np.asarray(error + draft.settings["penalty"] * df)
