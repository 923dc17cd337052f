"""What a reader is told about each kind of target."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Words:
    """Templates for `str.format`. A sentence about the headline follows "On new data, "."""

    headline: str
    exact: str
    baseline: str
    # What the model removes a share of, just after the baseline was given.
    baseline_loss: str
    headline_title: str
    error_title: str
    # What `Outcome.tamed` does, for the methods.
    taming: str = ""


_WRONG = "expect about {estimate} of predictions of {subject} to be wrong ({interval})."

NUMBER_WORDS = Words(
    headline="expect predictions of {subject} to be off by about {estimate} "
    "(root mean squared error; {interval}).",
    exact="expect predictions of {subject} to be exact, but for rounding.",
    baseline="Always guessing the average would be off by {baseline}.",
    baseline_loss="that squared error",
    headline_title="Typical error (RMSE)",
    error_title="RMSE of {target}",
    taming=", and no miss counts in the estimate for more than that level's largest",
)
CLASS_WORDS = Words(
    headline=_WRONG,
    exact=_WRONG,
    baseline="Always guessing the commonest class would miss {baseline}.",
    baseline_loss="the no-model Brier score",
    headline_title="Error rate",
    error_title="Brier score",
)
