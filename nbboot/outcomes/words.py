"""What a reader is told about each kind of target."""

from collections.abc import Mapping
from dataclasses import dataclass

from nbboot.words.language import N_

# Why to use the model or not, by its merit. It is better when "paired", though its own interval
# reaches no model's error.
GUESSING = {
    "better": N_("The model does better than guessing."),
    "paired": N_("Compared on the same rows, the model does better than guessing."),
    "slight": N_("The model's lead over guessing may be too small to matter."),
    "ahead": N_("The model's lead over guessing may be luck."),
    "behind": N_("The model did no better than guessing on these rows."),
    "no_better": N_("The model is no better than guessing."),
}


@dataclass(frozen=True)
class Words:
    """Messages for `say` and `finding`. An empty one is not said.

    Any may name the `target`, a follow-up's `time` and `horizon`, or a rate's `unit`.
    """

    # The error to expect; and the same where it is mere rounding.
    headline: str
    exact: str
    # The error of using no model, and the share of its loss that the model removes.
    baseline: str
    improvement: str
    headline_title: str
    error_title: str
    merits: Mapping[str, str]
    baseline_title: str = N_("by guessing")
    # What the decision goes by, where that is not the figure which the verdict quotes.
    basis: str = ""
    # What is predicted, where that is not the target itself; and classes that nbboot named.
    subject: str = ""
    classes: tuple[str, ...] = ()
    # How to read the metrics, and how they were scored.
    metrics: str = ""
    scoring: tuple[str, ...] = ()
    # What `Outcome.tamed` does, for the methods.
    taming: tuple[str, ...] = ()
    # What a linear model's coefficient changes, where that is no odds of one class.
    linear_score: str = ""

    # The axis of a prediction, where the outcome's own title will not do.
    prediction: str = ""
    # Predicted against measured, in the units of `Outcome.on_scale`.
    predicted: str = N_("Predicted {target}")
    measured: str = N_("Measured {target}")
    scale: str = ""
    # The chart of calibration.
    calibration: str = N_("Are the probabilities honest?")
    probability: str = N_("Predicted probability")
    share: str = N_("Observed share")

    # Where a probability above a threshold is acted on.
    cost: str = N_(
        "On {cases}, expect its mistakes on {target:quoted} to cost about {error.point} a case "
        "({confidence} interval {error.span})."
    )
    blankets: str = N_(
        "Calling every case {negative:quoted} would cost {all_negative}, and calling every case "
        "{positive:quoted} {all_positive}."
    )
    threshold: str = N_(
        "That is with {label:quoted} predicted above a probability of {threshold:exact}, which "
        "prices a missed case at {price} false alarms."
    )
    benefit: str = N_("Is acting on the model worthwhile?")


NUMBER_WORDS = Words(
    headline=N_(
        "On {cases}, expect predictions of {target:quoted} to be off by about {error.point} "
        "(root mean squared error; {confidence} interval {error.span})."
    ),
    exact=N_("On {cases}, expect predictions of {target:quoted} to be exact, but for rounding."),
    baseline=N_("Always guessing the average would be off by {baseline}."),
    improvement=N_("On held-out rows, the model removes {gain:percent} of the squared error."),
    headline_title=N_("Typical error (RMSE)"),
    error_title=N_("RMSE of {target}"),
    merits=GUESSING,
    taming=(N_("In the estimate, each miss was capped at the chosen level's largest."),),
)

_WRONG = N_(
    "On {cases}, expect about {error.point} of predictions of {target:quoted} to be wrong "
    "({confidence} interval {error.span})."
)
CLASS_WORDS = Words(
    headline=_WRONG,
    exact=_WRONG,
    baseline=N_("Always guessing the commonest class would miss {baseline}."),
    improvement=N_(
        "On held-out rows, the model removes {gain:percent} of the error in the probabilities."
    ),
    headline_title=N_("Error rate"),
    error_title=N_("Brier score"),
    merits=GUESSING
    | dict.fromkeys(
        ("better", "paired"), N_("The model picks the right class more often than guessing.")
    ),
)

_RISKS = N_(
    "On {cases}, expect a {metric} of about {error.point} ({confidence} interval {error.span})."
)
SURVIVAL_WORDS = Words(
    headline=_RISKS,
    exact=_RISKS,
    baseline=N_("One risk for everyone scores {baseline}."),
    improvement=N_("On held-out rows, the model removes {gain:percent} of the error in the risks."),
    headline_title=N_("Brier score"),
    error_title=N_("Brier score at {horizon:exact}"),
    merits={
        "better": N_("The model beats one risk for everyone."),
        "paired": N_("On the same rows, the model beats one risk for everyone."),
        "slight": N_("The model's lead over one risk for everyone may be too small to matter."),
        "ahead": N_("The model's lead over one risk for everyone may be luck."),
        "behind": N_("On these rows, the model did no better than one risk for everyone."),
        "no_better": N_("The model is no better than one risk for everyone."),
    },
    baseline_title=N_("one risk for all"),
    subject=N_("event by {time} = {horizon:exact}"),
    classes=(N_("no event"), N_("event")),
    metrics=N_("The Brier score and the AUC are those at {time:quoted} = {horizon:exact}."),
    linear_score=N_("the log hazard of the event"),
    prediction=N_("Risk by {time} = {horizon:exact}"),
    calibration=N_("Are the risks by {time} = {horizon:exact} honest?"),
    probability=N_("Predicted risk"),
    share=N_("Observed risk"),
    cost=N_(
        "On {cases}, expect acting on its risks to cost about {error.point} a case "
        "({confidence} interval {error.span})."
    ),
    blankets=N_("Treating no one would cost {all_negative}, and everyone {all_positive}."),
    threshold=N_(
        "Treating at a risk above {threshold:exact} prices a missed event at {price} false alarms."
    ),
    benefit=N_("Is acting on the risk by {time} = {horizon:exact} worthwhile?"),
)

_COUNTS = N_(
    "On {cases}, expect a row's count of {target:quoted} to be missed by about {error.point} on "
    "average ({confidence} interval {error.span})."
)
COUNT_WORDS = Words(
    headline=_COUNTS,
    exact=_COUNTS,
    baseline=N_("One flat rate would miss by {baseline}."),
    improvement=N_("On held-out rows, the model removes {gain:percent} of the deviance."),
    headline_title=N_("Average miss (MAE)"),
    error_title=N_("Poisson deviance"),
    merits={
        "better": N_("The model does better than one flat rate."),
        "paired": N_("Compared on the same rows, the model does better than one flat rate."),
        "slight": N_("The model's lead over one flat rate may be too small to matter."),
        "ahead": N_("The model's lead over one flat rate may be luck."),
        "behind": N_("The model did no better than one flat rate on these rows."),
        "no_better": N_("The model is no better than one flat rate."),
    },
    baseline_title=N_("one flat rate"),
    basis=N_(
        "The decision goes by the Poisson deviance, which weighs a miss by the count expected: "
        "{error.point} against {baseline}."
    ),
    metrics=N_("The misses are in counts, with each row at its own exposure."),
    scoring=(
        N_(
            "The target was a count, and the model predicted its rate per {unit}. Predictions were "
            "scored by the mean Poisson deviance of the expected counts, against one flat rate."
        ),
    ),
    linear_score=N_("the log of the rate per {unit}"),
    prediction=N_("{target} per {unit}"),
    predicted=N_("Expected {target}"),
    measured=N_("Observed {target}"),
    scale=N_("Both axes are counts, not rates."),
)

_STEPS = N_(
    "On {cases}, expect the predicted {target:quoted} to be about {error.point} steps off on "
    "average ({confidence} interval {error.span})."
)
ORDERED_WORDS = Words(
    headline=_STEPS,
    exact=_STEPS,
    baseline=N_("Always guessing the median class would be {baseline} off."),
    improvement=CLASS_WORDS.improvement,
    headline_title=N_("Average miss, in steps"),
    error_title=N_("Ranked probability score"),
    merits=GUESSING,
    basis=N_(
        "The decision goes by the ranked probability score, which charges for probability put "
        "far from the true class: {error.point} against {baseline}."
    ),
    metrics=N_("A miss is counted in steps, from the likeliest class to the true one."),
    scoring=(
        N_(
            "The classes were taken in that order. Their probabilities were scored by the ranked "
            "probability score: the mean, over the cuts between classes, of the Brier score of "
            "lying below the cut."
        ),
    ),
    linear_score=N_("the log odds of a higher class of {target:quoted}"),
    predicted=N_("Predicted step of {target}"),
    measured=N_("Observed step of {target}"),
    scale=N_("The steps run from 1 for {lowest:quoted} to {steps} for {highest:quoted}."),
)
