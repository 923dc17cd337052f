"""The codes that a result stores, in words: why a figure is left out or misleads, and the pilot."""

from nbboot.present.result import Result
from nbboot.words.language import N_, gettext
from nbboot.words.messages import say
from nbboot.words.numbers import localised

REASONS = {
    "given_constant": N_("A given constant is not fitted to the data."),
    "different_kinds": N_("It has no common scale across different kinds of model."),
    "too_many_weights": N_("It needs the curvature of too many weights."),
    "self_tuning": N_(
        "The kinds of model tune themselves, and share no way to count their parameters."
    ),
    "weighted_rows": N_("Rows with weights have no likelihood."),
    "censored": N_("Risk by a horizon has no likelihood where some rows are censored before it."),
    "no_parameters": N_("Nearest neighbours have no parameters to put a prior on."),
    "keeps_rows": N_("Nearest neighbours keep the rows themselves, so there is no model to code."),
    "undescribed": N_("The model does not say how many parameters it has, or how likely they are."),
    "too_many_fits": N_(
        "It takes one fit a row, which is too many for this model on this many rows."
    ),
    "dependent_rows": N_("Leaving out one row would let its group, or later rows, train the fit."),
    "earlier_rows": N_("It would score fits on rows that come before their training rows."),
    "only_labels": N_("It needs scores or probabilities, and the model gives only labels."),
    "same_target": N_("Every row has the same target."),
    "vague_slope": N_(
        "Within each class, the predicted probabilities tell too little to have a slope."
    ),
    "small_class": N_("It would describe a class of fewer than five people."),
    "training_rows": N_("It scores the fit on the rows that it learnt from."),
    "chose_level": N_("The level was chosen by this very score, which flatters it."),
    "memorises": N_("It leans on the training error, and this model memorises its training rows."),
    "splits_inside": N_(
        "The model splits its rows again inside, where copies of a row fall on both sides."
    ),
}


def reason(code: str) -> str:
    """A whole sentence. What is no code was worded by the user's own family, or an old format."""
    return gettext(REASONS[code]) if code in REASONS else code


def pilot_name(result: Result) -> str:
    """The fit that stood for the truth, as a noun phrase."""
    pilot = result.facts["pilot"]
    name, level = str(pilot["name"]), pilot.get("level")  # formats 1 and 2 hold a whole phrase
    if name == "kernel_smoother":
        name = say("kernel smoother")
    elif name == "Auto" and level:
        name = say("Auto's {kind:quoted} model", kind=level)
    elif level:
        name = say(
            "{family} with {setting} = {level}",
            family=name,
            setting=gettext(pilot["level_name"]),
            level=localised(str(level)),
        )
    return say("{model}, recalibrated", model=name) if pilot.get("recalibrated") else name
