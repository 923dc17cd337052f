"""The other estimates of performance, to set beside the headline."""

import numpy as np

from nbboot.models.user.adapter import Single
from nbboot.populations.nonparametric import Nonparametric
from nbboot.stats.decomposition import decide, squared_loss
from nbboot.stats.metrics import Metric
from nbboot.stats.schemes import SCHEMES, BootstrapScores
from nbboot.study.draft import Draft
from nbboot.study.headline import Headline, with_rmse
from nbboot.study.study import Study
from nbboot.topics.split.compute import draws_of

RESAMPLED = ("oob", "632", "632plus", "optimism_corrected")
ERROR_DRAWS = 1_000
# Below this share of the held-out loss, the training loss shows a model that memorises.
MEMORISES = 0.5


def bootstrap_fits(study: Study) -> int:
    return study.plan.bootstraps if study.sample.time is None else 0


def fill_estimates(
    draft: Draft,
    study: Study,
    headline: Headline,
    metrics: list[Metric],
    fit: tuple[int, np.ndarray],
) -> None:
    """`fit` is the chosen level's place and its (row, output) fit to all rows."""
    (chosen, fitted), targets = fit, study.sample.targets()
    scores = _bootstrap(study, chosen, metrics)
    table = {}
    for metric, score in zip(metrics, scores, strict=True):
        found = score.estimates(fitted) | {
            "apparent": float(metric.value(targets, fitted)),
            "cv": metric.held_out_value(headline.own),
            "baseline": baseline_value(metric, headline),
        }
        if study.sample.time is not None:
            found |= dict.fromkeys(RESAMPLED, np.nan)
        table[metric.name] = np.array([found[scheme] for scheme in SCHEMES])
    if "mse" in table:  # wild refits can push the optimism past the error itself
        table["mse"] = table["mse"].clip(0)
    draft.coords["scheme"] = SCHEMES
    draft.put("estimates", "scheme metric", np.column_stack(list(with_rmse(table).values())))
    if study.sample.time is not None:
        reason = "It would score fits on rows that come before their training rows."
        draft.absent |= dict.fromkeys(RESAMPLED, reason)
    draft.facts["misleading"] = _misleading(study, chosen, memorises(study, headline, fitted))
    _error_distribution(draft, study, headline)


def memorises(study: Study, headline: Headline, fitted: np.ndarray) -> bool:
    training = squared_loss(study.sample.targets(), fitted).mean()
    return bool(training < MEMORISES * headline.losses.mean())


def baseline_value(metric: Metric, headline: Headline) -> float:
    """A constant has no slope; its other figures are measured like any model's."""
    if metric.name == "error_rate":
        return _commonest_class_misses(headline)
    return (
        np.nan if metric.name == "calibration_slope" else metric.held_out_value(headline.baseline)
    )


def _commonest_class_misses(headline: Headline) -> float:
    """Among even classes, the commonest outside a fold is the rarest inside it, so folds would
    make guessing look worse than it is. Only in time must the guess come from earlier rows."""
    held = headline.baseline
    guess = held.prediction if headline.ordered else held.targets.mean(axis=0)
    return float(np.mean(decide(guess, 0.5) != decide(held.targets, 0.5)))


def _bootstrap(study: Study, chosen: int, metrics: list[Metric]) -> list[BootstrapScores]:
    sample = study.sample
    scores = [BootstrapScores(metric, sample.targets()) for metric in metrics]
    world = Nonparametric().plain_world(sample)
    draws, replicates = draws_of(study, "bootstrap", world, sample.x), range(bootstrap_fits(study))
    for chunk, values in study.refits.run("bootstrap", study.at_level(chosen), draws, replicates):
        worked = ~np.isnan(values[:, 0, 0, 0])
        counts = draws.request(chunk)[0].weights(sample)
        for score in scores if worked.any() else ():
            score.add(values[worked, 0], counts[worked])
    return scores


def _misleading(study: Study, chosen: int, by_heart: bool) -> dict[str, str]:
    reasons = {"apparent": "It scores the fit on the rows that it learnt from."}
    if len(study.levels) > 1:
        reasons["cv"] = "The level was chosen by this very score, which flatters it."
    if by_heart:
        reason = "It leans on the training error, and this model memorises its training rows."
        reasons |= dict.fromkeys(("632", "optimism_corrected"), reason)
    if isinstance(study.family, Single) and _splits_inside(study, chosen):
        reason = "The model splits its rows again inside, where copies of a row fall on both sides."
        reasons |= dict.fromkeys(RESAMPLED, reason)
    return reasons


def _splits_inside(study: Study, chosen: int) -> bool:
    estimator = study.family.estimator(study.levels[chosen])
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    named = [(key.split("__")[-1], value) for key, value in params.items()]
    return any(
        name == "cv" or (name == "early_stopping" and value is True) for name, value in named
    )


def _error_distribution(draft: Draft, study: Study, headline: Headline) -> None:
    """The held-out loss of resampled rows: its se (5.6), bias (5.7) and RMS error (5.8)."""
    rng, losses = study.rng("error draws"), headline.losses
    units = headline.held_out.units.batched(rng)
    counts = units.resample(rng, ERROR_DRAWS)
    draws = counts @ units.sums(losses) / (counts @ units.sizes)
    scale = losses.mean() or 1
    deviation = (draws - losses.mean()) / scale
    draft.put("error_draws", "draw", draws)
    draft.put("error_se", "", scale * deviation.std(ddof=1))
    draft.put("error_bias", "", scale * deviation.mean())
    draft.put("error_rms", "", scale * np.sqrt((deviation**2).mean()))
