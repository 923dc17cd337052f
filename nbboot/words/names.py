"""What the schema's names are called in front of a reader."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from nbboot.words.language import N_, gettext
from nbboot.words.numbers import Estimate, Rate, figure


class Metric(NamedTuple):
    """How a metric is shown. One with an `ideal` is best there, and worse to either side."""

    name: str
    meaning: str = ""
    higher_is_better: bool = False
    ideal: float | None = None
    shown_as: type[Estimate] = Estimate


# In the order in which a reader wants them.
_ABOUT = {
    "rmse": Metric(
        N_("root mean squared error"),
        N_("Root mean squared error (RMSE) is in the target's units, and large misses weigh most."),
    ),
    "mse": Metric(N_("mean squared error")),
    "mae": Metric(N_("mean absolute error"), N_("Mean absolute error (MAE) is the average miss.")),
    "r2": Metric(N_("R²"), higher_is_better=True),
    "error_rate": Metric(N_("error rate"), shown_as=Rate),
    "brier": Metric(
        N_("Brier score"),
        N_("The Brier score is the mean squared error of the probabilities: 0 is perfect."),
    ),
    "deviance": Metric(
        N_("Poisson deviance"), N_("The deviance weighs each miss by the count that was expected.")
    ),
    "rps": Metric(
        N_("ranked probability score"),
        N_("The ranked probability score charges for probability put far from the true class."),
    ),
    "log_loss": Metric(N_("log loss")),
    "auc": Metric(
        N_("AUC"),
        N_("AUC is the chance that a positive case scores above a negative one."),
        higher_is_better=True,
    ),
    "concordance": Metric(
        N_("concordance"),
        N_("Concordance is the chance that, of two cases, the riskier has the event first."),
        higher_is_better=True,
    ),
    "calibration_slope": Metric(
        N_("calibration slope"),
        N_(
            "With a calibration slope under 1 the probabilities are too extreme; over 1, too timid."
        ),
        ideal=1.0,
    ),
}
METRICS = {key: metric.name for key, metric in _ABOUT.items()}
_SHORT = {
    "rmse": N_("RMSE"),
    "mse": N_("MSE"),
    "mae": N_("MAE"),
    "deviance": N_("Deviance"),
    "rps": N_("RPS"),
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
# What nbboot's own families call a level.
_LEVELS = (
    N_("model"),
    N_("kind of model"),
    N_("complexity"),
    N_("setting"),
    N_("degree"),
    N_("alpha"),
    N_("degrees of freedom"),
    N_("hidden units"),
    N_("neighbours"),
)
# What each of the levels of `Auto` is.
AUTO_KINDS = {
    "linear": N_("a straight line in each input, with a penalty"),
    "additive": N_("a smooth curve for each input"),
    "kernel": N_("smooth curves, with interactions between the inputs"),
    "trees": N_("gradient-boosted decision trees"),
    "blend": N_("the average of interacting smooth curves and decision trees"),
    "average": N_("a weighted average of a straight line, smooth curves and decision trees"),
}
POPULATIONS = {
    "known": N_("samples from the known truth"),
    "nonparametric": N_("rows drawn from the sample with replacement"),
    "parametric": N_("inputs from a fitted distribution, with targets drawn around the pilot"),
    "smoothed": N_("jittered rows, with targets drawn around the pilot"),
    "model": N_("the observed inputs, with new targets drawn around the pilot"),
}
# The parts of each cycle along which a date's effect can run.
CYCLE_PARTS = {
    "weekday": [
        N_("Monday"),
        N_("Tuesday"),
        N_("Wednesday"),
        N_("Thursday"),
        N_("Friday"),
        N_("Saturday"),
        N_("Sunday"),
    ],
    "season": [
        N_("January"),
        N_("February"),
        N_("March"),
        N_("April"),
        N_("May"),
        N_("June"),
        N_("July"),
        N_("August"),
        N_("September"),
        N_("October"),
        N_("November"),
        N_("December"),
    ],
}
# The cost is there only if it was asked for, so it ranks models as a metric of the user's does.
_NAMES = METRICS | {"cost": N_("cost")} | SCHEMES | RULES
# Programs select by these labels, so a result holds them as they are in every language.
_OWN_LABELS = {
    "intercept": N_("intercept"),
    "(?P<name>.+) is empty": N_("{name} is empty"),
    "(?P<name>.+): weekday": N_("{name}: weekday"),
    "(?P<name>.+): season": N_("{name}: season"),
    "(?P<name>.+): time of day": N_("{name}: time of day"),
    r"(?P<name>.+): weekday = (?P<part>\w+)": N_("{name}: weekday = {part}"),
    r"(?P<name>.+): season = (?P<part>\w+)": N_("{name}: season = {part}"),
    r"(?P<name>.+): time of day = (?P<part>\d\d:00)": N_("{name}: time of day = {part}"),
    r"(?P<name>.+): season (?P<wave>(sin|cos) \d)": N_("{name}: season {wave}"),
    r"(?P<name>.+): time of day (?P<wave>(sin|cos) \d)": N_("{name}: time of day {wave}"),
    r"(?P<name>.+) \+ others": N_("{name} + others"),
    r"\(empty\)": N_("(empty)"),
    r"\(small groups\)": N_("(small groups)"),
    r"\(a small class\)": N_("(a small class)"),
}


def about(metric: str) -> Metric:
    """A metric of the user's own has only its name; the result knows its direction."""
    return _ABOUT.get(metric) or Metric(metric)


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


def own_label(stored: str) -> str:
    """A term or a group that nbboot named, as a reader sees it. The user's text stays as it is."""
    for pattern, message in _OWN_LABELS.items():
        if found := re.fullmatch(rf"{pattern}(?P<rest> \(.*\))?", stored, re.DOTALL):
            named = found.groupdict()
            named |= {"part": cycle_part(named["part"])} if "part" in named else {}
            return gettext(message).format(**named) + (found["rest"] or "")
    return stored


def cycle_part(stored: str) -> str:
    """A weekday or a month as a reader sees it; anything else as it is."""
    return gettext(stored) if any(stored in parts for parts in CYCLE_PARTS.values()) else stored


def cycle_parts(cycle: str) -> list[str]:
    """What a date's `effect_x` counts along this cycle."""
    hours = [f"{hour}\N{EN DASH}{hour + 2}" for hour in range(0, 24, 2)]
    return list(map(cycle_part, CYCLE_PARTS.get(cycle, hours)))


def level_title(level_name: str) -> str:
    """The name of a user's own parameter stays as it is."""
    return gettext(level_name) if level_name in _LEVELS else level_name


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
    return about(metric).shown_as(*map(float, figures))
