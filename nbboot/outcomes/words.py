"""What a reader is told about each kind of target."""

from dataclasses import dataclass

from nbboot.words.language import N_


@dataclass(frozen=True)
class Words:
    """Messages for `say` and `finding`."""

    # The error to expect; and the same where it is mere rounding.
    headline: str
    exact: str
    # The error of using no model, and the share of its loss that the model removes.
    baseline: str
    improvement: str
    headline_title: str
    error_title: str
    # What `Outcome.tamed` does, for the methods.
    taming: tuple[str, ...] = ()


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
)
COUNT_WORDS = ORDERED_WORDS = SURVIVAL_WORDS = NUMBER_WORDS
