"""What the schema's names are called in front of a reader."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from nbboot.words.language import N_, gettext
from nbboot.words.numbers import Estimate, Rate, figure, interval_figures, rough

METRICS = {
    "rmse": N_("root mean squared error"),
    "mse": N_("mean squared error"),
    "mae": N_("mean absolute error"),
    "r2": N_("R²"),
    "error_rate": N_("error rate"),
    "brier": N_("Brier score"),
    "log_loss": N_("log loss"),
    "auc": N_("AUC"),
    "calibration_slope": N_("calibration slope"),
}
_SHORT = {
    "rmse": N_("RMSE"),
    "mse": N_("MSE"),
    "mae": N_("MAE"),
    "calibration_slope": N_("Slope"),
    "train": N_("Train"),
    "cv": N_("CV"),
    "loo": N_("LOO"),
    "regularized": N_("Reg."),
    "mdl": N_("MDL"),
    "bayes": N_("Bayes"),
}
SCHEMES = {
    "baseline": N_("no model"),
    "apparent": N_("training rows"),
    "cv": N_("cross-validation"),
    "oob": N_("out-of-bag"),
    "632": N_(".632"),
    "632plus": N_(".632+"),
    "optimism_corrected": N_("optimism-corrected"),
}
RULES = {
    "train": N_("training error"),
    "cv": N_("cross-validation"),
    "one_se": N_("one-SE rule"),
    "elbow": N_("elbow"),
    "loo": N_("leave-one-out"),
    "aic": N_("AIC"),
    "bic": N_("BIC"),
    "regularized": N_("regularised error"),
    "mdl": N_("description length"),
    "bayes": N_("Bayesian"),
}
PARTS = {"bias2": N_("bias"), "variance": N_("variance"), "noise": N_("noise")}
# What each of the levels of `Auto` is.
AUTO_KINDS = {
    "linear": N_("a straight line in each input, with a penalty"),
    "additive": N_("a smooth curve for each input"),
    "kernel": N_("smooth curves, with interactions between the inputs"),
    "trees": N_("gradient-boosted decision trees"),
    "blend": N_("the average of interacting smooth curves and decision trees"),
}
POPULATIONS = {
    "known": N_("samples from the known truth"),
    "nonparametric": N_("rows drawn from the sample with replacement"),
    "parametric": N_("inputs from a fitted distribution, with targets drawn around the pilot"),
    "smoothed": N_("jittered rows, with targets drawn around the pilot"),
    "model": N_("the observed inputs, with new targets drawn around the pilot"),
}


_NAMES = METRICS | SCHEMES | RULES


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def in_sentence(key: Any) -> str:
    """A metric, scheme or rule; a name that is the user's own stays as it is."""
    return gettext(_NAMES[key]) if key in _NAMES else str(key)


def name_of(key: Any) -> str:
    """`in_sentence`, for a heading or a label."""
    return capital(in_sentence(key)) if key in _NAMES else str(key)


def short_name(key: str) -> str:
    """`name_of`, for the head of a narrow column."""
    return gettext(_SHORT[key]) if key in _SHORT else name_of(key)


def shortened(items: Iterable[str], most: int) -> list[str]:
    """At most `most` words, of which the last may be '4 more'."""
    words = list(items)
    return [*words[: most - 1], f"{len(words) - most + 1} more"] if len(words) > most else words


def listed(items: Iterable[str], most: int = 6, joint: str = "and") -> str:
    """'a, b and c'; a long list ends in 'and 4 more'."""
    words = shortened(items, most)
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(names: Iterable[Any]) -> str:
    return listed(f"'{name}'" for name in names)


def level_labels(levels: Sequence[Any]) -> list[str]:
    """Levels as text, with the fewest digits that keep them apart."""
    if any(isinstance(level, str) for level in levels):
        return [str(level) for level in levels]
    for digits in range(3, 16):
        labels = [
            str(int(v)) if v % 1 == 0 and abs(v) < 1e6 else figure(v, digits=digits) for v in levels
        ]
        if len(set(labels)) == len(labels):
            break
    return labels


def metric_estimate(metric: str, figures: Iterable[Any]) -> Estimate:
    """From a metric's value and its two bounds."""
    return (Rate if metric == "error_rate" else Estimate)(*map(float, figures))


def metric_figures(metric: str, estimate: Any, lower: Any, upper: Any) -> tuple[str, ...]:
    """A metric and its bounds as text; an error rate is a percentage."""
    if metric != "error_rate":
        return interval_figures(estimate, lower, upper)
    texts = interval_figures(*(100 * float(value) for value in (estimate, lower, upper)))
    return tuple(text if text == "n/a" else f"{text}%" for text in texts)


def metric_span(metric: str, estimate: Any, lower: Any, upper: Any) -> str:
    """'20 to 27', or '20 or more' where the top is open."""
    _, low, high = metric_figures(metric, estimate, lower, upper)
    if math.isinf(upper):
        return f"{low} or more"
    return f"{high} or less" if math.isinf(lower) else f"{low} to {high}"


def metric_text(metric: str, estimate: Any, lower: Any, upper: Any) -> str:
    figures = metric, estimate, lower, upper
    return f"{metric_figures(*figures)[0]} ({metric_span(*figures)})"


def like_headline(value: Any, estimate: float, lower: float, upper: float) -> str:
    """`value` rounded as `estimate` is in its interval, but never to a single digit.

    >>> like_headline(292.7, 296.1, 265, 324), like_headline(0.0521, 0.058, 0.03, 0.12)
    ('293', '0.052')
    """
    if not (math.isfinite(estimate) and estimate > 0):
        return rough(value)
    # Whole numbers are written out, so only their rounding tells which digits count.
    printed = interval_figures(estimate, lower, upper)[0]
    place = math.floor(math.log10(estimate)) - 1
    if "." in printed and "e" not in printed:
        place = min(place, -len(printed.partition(".")[2]))
    else:
        shown = float(printed.replace(",", ""))
        while not math.isclose(round(shown, -place), shown, rel_tol=1e-13):
            place -= 1
    return figure(value, 10.0 ** (place + 1))


def beside(metric: str, value: Any, lower: Any, upper: Any) -> str:
    """A figure that is read next to an interval, rounded as that interval is."""
    number, low, high = float(value), float(lower), float(upper)
    if math.isinf(high - low):  # an open interval has no width to round by
        return rough(number)
    half = max((high - low) / 2, abs(number - low) / 20)  # far off, fine digits mean nothing
    half = min(half, max(abs(number), abs(low)) / 2) or half  # it keeps a digit of its own
    return metric_figures(metric, number, number - half, number + half)[0]
