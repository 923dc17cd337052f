"""Why a figure is left out, or misleads. A result stores only the code."""

from nbboot.present.result import Result
from nbboot.words.language import N_, gettext

REASONS = {
    "given_constant": N_("A given constant is not fitted to the data."),
    "different_kinds": N_("It has no common scale across different kinds of model."),
    "too_many_weights": N_("It needs the curvature of too many weights."),
    "self_tuning": N_(
        "The kinds of model tune themselves, and share no way to count their parameters."
    ),
    "weighted_rows": N_("Rows with weights have no likelihood."),
    "no_parameters": N_("Nearest neighbours have no parameters to put a prior on."),
    "keeps_rows": N_("Nearest neighbours keep the rows themselves, so there is no model to code."),
}


def reason(code: str) -> str:
    """A whole sentence. What is no code was worded by the user's own family, or an old format."""
    return gettext(REASONS[code]) if code in REASONS else code


def pilot_name(result: Result) -> str:
    """The fit that stood for the truth, as a noun phrase."""
    return str(result.facts["pilot"]["name"])
