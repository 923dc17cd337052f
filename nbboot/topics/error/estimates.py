"""The other estimates of performance, to set beside the headline."""

import numpy as np

from nbboot.populations.nonparametric import Nonparametric
from nbboot.stats.metrics import Metric
from nbboot.stats.schemes import SCHEMES, BootstrapScores
from nbboot.study.inquiry import Inquiry
from nbboot.study.measures import with_rmse
from nbboot.study.study import Study

RESAMPLED = ("oob", "632", "632plus", "optimism_corrected")
# This many resamples of the losses give their spread to about 2%.
ERROR_DRAWS = 1_000


def bootstrap_fits(study: Study) -> int:
    return study.plan.bootstraps if study.sample.time is None else 0


def fill_estimates(inquiry: Inquiry, metrics: list[Metric]) -> None:
    draft, study, headline = inquiry.draft, inquiry.study, inquiry.headline
    fitted, targets = inquiry.fitted.rows[inquiry.chosen], study.sample.targets()
    scores = _bootstrap(study, inquiry.chosen, metrics)
    table = {}
    for metric, score in zip(metrics, scores, strict=True):
        found = score.estimates(fitted) | {
            "apparent": float(metric.value(targets, fitted)),
            "cv": metric.held_out_value(headline.own),
            "baseline": headline.without_model(metric),
        }
        if study.sample.time is not None:
            found |= dict.fromkeys(RESAMPLED, np.nan)
        table[metric.name] = np.array([found[scheme] for scheme in SCHEMES])
    if "mse" in table:  # wild refits can push the optimism past the error itself
        table["mse"] = table["mse"].clip(0)
    draft.coords["scheme"] = list(SCHEMES)
    draft.put(estimates=np.column_stack(list(with_rmse(table).values())))
    if study.sample.time is not None:
        reason = "It would score fits on rows that come before their training rows."
        draft.absent |= dict.fromkeys(RESAMPLED, reason)
    draft.facts["misleading"] = _misleading(inquiry)
    _error_distribution(inquiry)


def _bootstrap(study: Study, chosen: int, metrics: list[Metric]) -> list[BootstrapScores]:
    sample = study.sample
    scores = [BootstrapScores(metric, sample.targets()) for metric in metrics]
    draws = study.draws("bootstrap", Nonparametric().plain_world(sample), sample.x)
    replicates = range(bootstrap_fits(study))
    for chunk, values in study.refits.run("bootstrap", study.at_level(chosen), draws, replicates):
        worked = ~np.isnan(values[:, 0, 0, 0])
        counts = draws.request(chunk)[0].weights(sample)
        for score in scores if worked.any() else ():
            score.add(values[worked, 0], counts[worked])
    return scores


def _misleading(inquiry: Inquiry) -> dict[str, str]:
    reasons = {"apparent": "It scores the fit on the rows that it learnt from."}
    if len(inquiry.study.levels) > 1:
        reasons["cv"] = "The level was chosen by this very score, which flatters it."
    if inquiry.memorises:
        reason = "It leans on the training error, and this model memorises its training rows."
        reasons |= dict.fromkeys(("632", "optimism_corrected"), reason)
    if inquiry.study.at_level(inquiry.chosen).splits_inside:
        reason = "The model splits its rows again inside, where copies of a row fall on both sides."
        reasons |= dict.fromkeys(RESAMPLED, reason)
    return reasons


def _error_distribution(inquiry: Inquiry) -> None:
    """The held-out loss of resampled rows, with its standard error, bias and RMS error."""
    rng, losses = inquiry.study.rng("error draws"), inquiry.headline.losses
    units = inquiry.headline.held_out.units.batched(rng)
    counts = units.resample(rng, ERROR_DRAWS)
    draws = counts @ units.sums(losses) / (counts @ units.sizes)
    scale = losses.mean() or 1
    deviation = (draws - losses.mean()) / scale
    inquiry.draft.put(
        error_draws=draws,
        error_se=scale * deviation.std(ddof=1),
        error_bias=scale * deviation.mean(),
        error_rms=scale * np.sqrt((deviation**2).mean()),
    )
