"""How wrong will the model be? The headline, other estimates beside it, and where it is larger."""

import numpy as np

from nbboot.data.sample import Sample
from nbboot.populations.kinds import Nonparametric
from nbboot.stats.local_error import BINS, bin_input, local_error
from nbboot.stats.metrics import HeldOut, MeanLoss, Metric, by_name
from nbboot.stats.units import mean_of_known
from nbboot.study.answer import Answer
from nbboot.study.headline import Headline
from nbboot.study.scoring import as_given
from nbboot.study.study import Study

SCHEMES = ["apparent", "cv", "oob", "632", "632plus", "optimism_corrected", "baseline"]
IN_BAG = 0.632
RESAMPLED = ("oob", "632", "632plus", "optimism_corrected")
# This many resamples of the losses give their spread to about 2%.
ERROR_DRAWS = 1_000


def point632(apparent: float, out_of_bag: float) -> float:
    return (1 - IN_BAG) * apparent + IN_BAG * out_of_bag


def point632_plus(apparent: float, out_of_bag: float, no_information: float) -> float:
    """Efron and Tibshirani (1997), equation 32, for a loss: lower is better."""
    plain = point632(apparent, out_of_bag)
    if not (out_of_bag > apparent and no_information > apparent):
        return plain
    gap = min(out_of_bag, no_information) - apparent
    overfit = gap / (no_information - apparent)
    return plain + gap * (1 - IN_BAG) * IN_BAG * overfit / (1 - (1 - IN_BAG) * overfit)


class BootstrapScores:
    """One metric over fits to resampled rows, gathered a chunk at a time.

    `fitted` holds the predictions of the fit to all rows.
    """

    def __init__(self, metric: Metric, fitted: HeldOut) -> None:
        self.metric, self.fitted = metric, fitted
        self.optimism: list[np.ndarray] = [np.empty(0)]
        self.omitted: list[np.ndarray] = [np.empty(0)]
        self.row_losses, self.row_times = np.zeros((2, len(fitted.targets)))

    def add(self, prediction: np.ndarray, counts: np.ndarray) -> None:
        """(replicate, row, output) predictions of fits that saw each row `counts` times."""
        metric, fitted, out = self.metric, self.fitted, counts == 0
        if isinstance(metric, MeanLoss):
            losses, mean = metric.loss(fitted.targets, prediction), fitted.units.mean
            drawn = mean(counts)
            trained = mean(losses * counts) / np.where(drawn, drawn, np.nan)
            self.optimism.append(trained - mean(losses))
            self.row_losses += (losses * out).sum(axis=0)
            self.row_times += out.sum(axis=0)
            return
        trained = metric.value_on(fitted, prediction, counts)
        self.optimism.append(trained - metric.value_on(fitted, prediction))
        if (some := out.any(axis=1)).any():
            self.omitted.append(metric.value_on(fitted, prediction[some], out[some] * 1.0))

    def estimates(self) -> dict[str, float]:
        """By scheme."""
        fitted, seen = self.fitted, self.row_times > 0
        apparent = float(self.metric.value_on(fitted, fitted.prediction[0]))
        by_row = fitted.units.mean_of_known(
            self.row_losses / np.where(seen, self.row_times, np.nan)
        )
        out_of_bag = float(by_row) if seen.any() else _mean(np.concatenate(self.omitted))
        sign = -1 if self.metric.higher_is_better else 1
        no_information = self.metric.no_information(fitted)
        return {
            "apparent": apparent,
            "oob": out_of_bag,
            "632": point632(apparent, out_of_bag),
            "632plus": sign
            * point632_plus(*(sign * np.array([apparent, out_of_bag, no_information]))),
            "optimism_corrected": apparent - _mean(np.concatenate(self.optimism)),
        }


def _mean(values: np.ndarray) -> float:
    return float(mean_of_known(values, 0)) if len(values) else np.nan


def fits(study: Study) -> int:
    return study.plan.bootstraps if study.sample.time is None else 0


def answer(headline: Headline, metrics: list[Metric], confidence: float) -> Answer:
    performance = headline.performances(metrics, confidence)
    found = Answer(
        coords={"metric": list(performance)},
        settings={"headline_repeats": headline.repeats},
        facts={
            "higher_is_better": [metric.name for metric in metrics if metric.higher_is_better],
            "scored_rows": headline.rows.sum(),
            "misleading": _misleading(headline),
        },
    )
    found.put_estimate("performance", np.array(list(performance.values())))
    found.put_estimate("improvement", headline.improvement(confidence))
    found |= _estimates(headline, metrics)
    return found | _error_distribution(headline) | _along_inputs(headline, confidence)


def held_out(headline: Headline, whole: Sample) -> Answer:
    """Each row's held-out prediction. Not the tamed one, which depends on the row's own target."""
    scored = np.searchsorted(whole.rows, headline.study.sample.rows[headline.rows])
    prediction = np.full((len(whole), whole.outputs), np.nan)
    prediction[scored] = headline.nested.prediction.mean(axis=0)
    return Answer({"held_out": prediction})


def _estimates(headline: Headline, metrics: list[Metric]) -> Answer:
    study, chosen = headline.study, headline.folds.chosen
    fitted = as_given(study.sample, headline.folds.fitted[chosen], study.units)
    scores = [BootstrapScores(metric, fitted) for metric in metrics]
    _bootstrap(study, chosen, scores)
    absent = {} if study.sample.time is None else dict.fromkeys(RESAMPLED, "earlier_rows")

    def by_scheme(metric: Metric) -> np.ndarray:
        found = scores[metrics.index(metric)].estimates()
        found |= {"cv": metric.held_out_value(headline.own)}
        found |= {"baseline": headline.without_model(metric)}
        figures = np.array([np.nan if name in absent else found[name] for name in SCHEMES])
        # Wild refits can push the optimism past a squared error itself.
        return figures.clip(0) if metric.root else figures

    estimates = np.column_stack(list(by_name(metrics, by_scheme).values()))
    return Answer({"estimates": estimates}, {"scheme": list(SCHEMES)}, absent=absent)


def _bootstrap(study: Study, chosen: int, scores: list[BootstrapScores]) -> None:
    sample = study.sample
    draws = study.draws("bootstrap", Nonparametric().plain_world(sample), sample.x)
    replicates = range(fits(study))
    for chunk, values in study.refits.run("bootstrap", study.at_level(chosen), draws, replicates):
        worked = ~np.isnan(values[:, 0, 0, 0])
        counts = np.asarray(draws.request(chunk)[0].counts)
        for score in scores if worked.any() else ():
            score.add(values[worked, 0], counts[worked])


def _misleading(headline: Headline) -> dict[str, str]:
    reasons = {"apparent": "training_rows"}
    if len(headline.study.levels) > 1:
        reasons["cv"] = "chose_level"
    if headline.memorises:
        reasons |= dict.fromkeys(("632", "optimism_corrected"), "memorises")
    if headline.study.at_level(headline.folds.chosen).splits_inside:
        reasons |= dict.fromkeys(RESAMPLED, "splits_inside")
    return reasons


def _error_distribution(headline: Headline) -> Answer:
    """The held-out loss of resampled rows, with its standard error, bias and RMS error."""
    rng = headline.study.rng("error draws")
    losses, units = headline.losses, headline.held_out.units.batched(rng)
    counts = units.resample(rng, ERROR_DRAWS)
    sizes = counts @ units.sizes  # 0 for a draw of censored rows alone
    draws = np.divide(
        counts @ units.sums(losses), sizes, np.full(ERROR_DRAWS, headline.loss), where=sizes > 0
    )
    scale = headline.loss or 1
    deviation = (draws - headline.loss) / scale
    return Answer(
        {
            "error_draws": draws,
            "error_se": scale * deviation.std(ddof=1),
            "error_bias": scale * deviation.mean(),
            "error_rms": scale * np.sqrt((deviation**2).mean()),
        }
    )


def _along_inputs(headline: Headline, confidence: float) -> Answer:
    """The headline's loss in bins of each input."""
    study, sample = headline.study, headline.study.sample
    x, losses = sample.x[headline.rows], headline.losses
    critical = study.critical_value(confidence)
    critical *= np.sqrt(headline.held_out.units.design_effect(losses))
    bins = BINS + sample.has_gaps  # the last is for the rows whose cell is empty
    edges, found = np.full((x.shape[1], bins, 2), np.nan), []
    for column, numeric, bounds in zip(x.T, sample.layout.numeric, edges, strict=True):
        place, known = np.full(len(column), BINS), ~np.isnan(column)
        if known.any():
            place[known], used = bin_input(column[known], numeric)
            bounds[: len(used)] = used
        found.append(local_error(place, losses, headline.held_out.units.counts, critical, bins))
    rows, error, interval = map(np.array, zip(*found, strict=True))
    edges[rows == 0] = np.nan
    interval = np.minimum(interval, sample.outcome.largest_loss)
    return Answer(
        {
            "local_rows": rows,
            "local_error": error,
            "local_interval": interval,
            "local_bounds": edges,
        }
    )
