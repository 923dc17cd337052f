"""Which items of TRIPOD+AI a report covers. The numbers are the statement's, the words our own."""

from collections.abc import Iterator, Mapping

from nbboot.present.result import Result
from nbboot.words.language import N_
from nbboot.words.messages import say

SOURCE = (
    "Collins, G. S., Moons, K. G. M., Dhiman, P., et al. (2024). TRIPOD+AI statement. "
    "BMJ, 385, e078378. doi:10.1136/bmj-2023-078378"
)
ITEMS = {
    "1": N_("Title"),
    "2": N_("Abstract"),
    "3a": N_("Clinical context, and why a model is needed"),
    "3b": N_("Whom the model is for, and who will use it"),
    "3c": N_("Known inequalities in health"),
    "4": N_("Aims"),
    "5a": N_("Where the data came from"),
    "5b": N_("When the data were collected"),
    "6a": N_("Setting and centres"),
    "6b": N_("Who was eligible"),
    "6c": N_("Treatments given"),
    "7": N_("Preparing and checking the data"),
    "8a": N_("The outcome and its horizon"),
    "8b": N_("Who judged the outcome"),
    "8c": N_("Blinding when judging the outcome"),
    "9a": N_("How the candidate predictors were picked"),
    "9b": N_("What each predictor is"),
    "9c": N_("Who judged the predictors"),
    "10": N_("Why the study has this size"),
    "11": N_("Missing data"),
    "12a": N_("How the rows were used and split"),
    "12b": N_("How the predictors entered the model"),
    "12c": N_("The model, its tuning and its internal validation"),
    "12d": N_("Methods for differences between centres"),
    "12e": N_("Measures and plots of performance"),
    "12f": N_("Methods of updating the model"),
    "12g": N_("How the predictions were computed"),
    "13": N_("Any remedy for unequal classes"),
    "14": N_("Steps taken for fairness"),
    "15": N_("What the model gives, and any threshold"),
    "16": N_("How the test data differ from the training data"),
    "17": N_("Ethical approval and consent"),
    "18a": N_("Funding"),
    "18b": N_("Competing interests"),
    "18c": N_("Protocol"),
    "18d": N_("Registration"),
    "18e": N_("Access to the data"),
    "18f": N_("Access to the analysis code"),
    "19": N_("The part that patients and the public took"),
    "20a": N_("Flow of participants"),
    "20b": N_("Description of the participants"),
    "20c": N_("The predictors and outcome, against the training data"),
    "21": N_("Participants and events in each analysis"),
    "22": N_("The whole model, for others to use"),
    "23a": N_("Performance with intervals, in key subgroups too"),
    "23b": N_("Performance from centre to centre"),
    "24": N_("Results of updating the model"),
    "25": N_("What the results mean"),
    "26": N_("Limitations"),
    "27a": N_("Poor or absent inputs in practice"),
    "27b": N_("What users must do and know"),
    "27c": N_("Further research"),
}
DEVELOPMENT_ONLY = ("9a", "12a", "12b", "12c", "15", "22", "27a", "27b")
EVALUATION_ONLY = ("12f", "12g", "20c", "24")
_HEADINGS = {
    "covered": N_("The report covers these items:"),
    "partly": N_("The report covers these items partly:"),
    "author": N_("You must write these items, or say that they do not apply:"),
    "other": N_("These items belong to the other stage, development or testing on new data:"),
}


def applies(result: Result) -> bool:
    """No table says that it is clinical, so any real risk of one event has the checklist."""
    return result.kind != "bootstrap" and result.outcome.has_threshold and not result.simulated


def _reported(result: Result, places: Mapping[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """An item, the part of the page that speaks to it, and what that leaves to the author."""
    reasons, centres = N_("Add your reasons."), N_("This counts only if the groups are centres.")
    measuring = N_("Add how and when it was measured.")
    counts = N_("Add the counts that the report lacks, at each step.")
    is_test = result.kind == "evaluation"
    yield "8a", "methods", measuring
    yield "12e", "methods", reasons
    yield "12g", "methods", N_("Add where the model can be had.")
    yield from (("15", part, reasons) for part in ("benefit.csv", "decisions.csv"))
    yield "18f", "methods", N_("Add where your own code can be had.")
    yield "20a", "methods", counts
    yield "26", "results", N_("Add those of the design and the data, which no check can see.")
    is_whole = not (is_test or result.withheld.small or result.settings["time"])
    yield "21", "methods", "" if is_whole and "is_test" not in result else counts
    if is_test:
        yield "16", "shift", N_("Add differences in setting, eligibility and definitions.")
        yield "20c", "shift", N_("Add a table that describes both sets of data.")
        if result.settings["recalibration"]:
            yield "12f", "methods", reasons
            yield "24", "error", N_("Add where the model can be had.")
    else:
        yield "7", "table", N_("Add what was done before nbboot read the table.")
        yield "9b", "methods", measuring
        yield "12a", "methods", ""
        if "family" in result.settings:  # a comparison only names its models
            yield "12c", "methods", reasons
        if result.facts["preparation"] or result.quote_formula():
            yield "12b", "methods", N_("Add any scaling or transformation that it does not name.")
    if result.facts["rows_dropped"] or result.facts.get("rows_with_gaps"):
        yield "11", "methods", N_("Add why any data are missing or were left out.")
    yield "10", "more-data", N_("Add how the size was planned.")
    for part in ("equation.csv", "drivers.csv"):
        yield "22", part, N_("Add where the model can be had.")
    if by_group := "subgroups.csv" in places:
        yield "12d", "methods", centres
        yield "14", "subgroups", N_("Add why these groups matter, and what was done for them.")
        yield "23b", "subgroups", centres
    if "error.csv" in places:
        lack = "" if by_group else N_("Add the key subgroups, with --by.")
        yield from (("23a", part, lack) for part in ("error", "subgroups"))


def standing(result: Result, places: Mapping[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """Each item's number, its code in `_HEADINGS`, and its line. `places` has each part's files."""
    reported = [entry for entry in _reported(result, places) if entry[1] in places]
    other = DEVELOPMENT_ONLY if result.kind == "evaluation" else EVALUATION_ONLY
    for item, subject in ITEMS.items():
        line, own = f"{item}. {say(subject)}", [entry for entry in reported if entry[0] == item]
        if item in other or not own:
            yield item, "other" if item in other else "author", line
        else:
            files, lack = ", ".join(name for e in own for name in places[e[1]]), own[0][2]
            line = f"{line} ({files})" + (f"\n    {say(lack)}" if lack else "")
            yield item, "partly" if lack else "covered", line


def checklist(result: Result, places: Mapping[str, list[str]]) -> Iterator[str]:
    yield say(
        "TRIPOD+AI is the guideline for reporting a clinical prediction model. If yours is not "
        "clinical, ignore this file. The items are abridged here, so fill in the published list."
    )
    yield SOURCE
    items = list(standing(result, places))
    for code, heading in _HEADINGS.items():
        if lines := [line for _, own, line in items if own == code]:
            yield "\n".join([say(heading), *lines])
