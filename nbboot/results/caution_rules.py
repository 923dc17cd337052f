"""Reasons to doubt a model's result. Each rule says what it saw, then the remedy, or nothing."""

from collections.abc import Callable

from nbboot.results.caution import Caution
from nbboot.results.numbers import count, percent
from nbboot.results.verdicts import has_signal
from nbboot.results.wording import listed, quoted
from nbboot.topics.reading import Result

FEW_ROWS = 30
ROWS_AN_INPUT = 5
FEW_GROUPS = 10
FEW_IN_CLASS = 10
FEW_IN_SMALL_CLASS = 25
SMALL_CLASS = 0.15
# Rounded measurements repeat now and then by chance, and a few fits always stop early.
CHANCE_DUPLICATES = 0.03
TOLERATED_UNCONVERGED = 0.05
WIDE_LOSS_RATIO = 9

_SMALL_NUMBERS = "no one two three four five six seven eight nine"


def model_cautions(result: Result) -> list[Caution]:
    """The gravest first."""
    seen = ((code, rule(result)) for code, rule in _RULES.items())
    return [Caution(code, message) for code, message in seen if message]


def _leak(result: Result) -> str:
    leaks = result.facts.get("leaks") or []
    identifiers = [name for name in result.facts.get("identifiers") or [] if name not in leaks]
    sentences = []
    if leaks:
        sentences.append(
            f"{result.subject} is all but given away by {quoted(leaks)}, so the error may be far "
            "too low. Leave out any input that is not known when a prediction is needed."
        )
    if identifiers:
        sentences.append(
            f"The rows seem to be numbered or named by {quoted(identifiers)}. A model can learn "
            "the table's order from a row identifier, which new data will not share. Leave it "
            "out of the inputs, or pass it as time or groups if that is what it is."
        )
    if any(item["categories"] and item["name"] in identifiers for item in result.facts["inputs"]):
        sentences.append("If it holds numbers or dates written as text, convert it.")
    return " ".join(sentences)


def _no_signal(result: Result) -> str:
    if has_signal(result):
        return ""
    subject = "No model is" if result.kind == "comparison" else "The model is not"
    return (
        f"{subject} shown to predict {result.subject} better than {result.no_model}. "
        "Try other inputs or another kind of model, or collect more rows."
    )


def _few_groups(result: Result) -> str:
    groups = result.facts.get("training_groups") or result.facts.get("group_count")
    if groups is None:
        return ""
    if groups >= FEW_GROUPS:
        return _uneven_groups(groups, result.facts.get("effective_groups") or groups)
    number = _SMALL_NUMBERS.split()[groups]
    left = " to learn from" if "is_test" in result.ds else ""
    reach = "cannot tell" if groups <= 5 else "give only a rough idea of"
    return (
        f"There are only {groups} groups{left}, and {number} groups {reach} how a new group will "
        f"do, however many rows each has. Collect at least {FEW_GROUPS} groups."
    )


def _uneven_groups(groups: int, effective: float) -> str:
    if effective > FEW_GROUPS / 2:
        return ""
    return (
        f"Most rows belong to a few of the {groups:,} groups, which therefore tell as much about a "
        f"new group as about {count(round(effective), 'group')} of equal size would. Collect more "
        "groups, or use a sample of the largest ones' rows."
    )


def _duplicate_rows(result: Result) -> str:
    copies = result.facts.get("duplicate_rows") or 0
    beyond_chance = copies - (result.facts.get("chance_duplicates") or 0)
    if beyond_chance < max(2, CHANCE_DUPLICATES * result.facts["rows"]):
        return ""
    return (
        f"{copies:,} of the {result.facts['rows']:,} rows repeat an earlier row. If they are "
        "copies, the model is tested on rows it has seen and the error is too low. Drop the "
        "copies, or keep them together with groups."
    )


def _few_rows(result: Result) -> str:
    rows, inputs = result.training_rows, len(result.facts.get("inputs") or [])
    if result.simulated:
        return ""
    if rows < FEW_ROWS:
        return (
            f"There are only {rows} rows to learn from; under {FEW_ROWS}, even the intervals are "
            "rough. Keep the model simple, and collect more rows before relying on it."
        )
    if rows < ROWS_AN_INPUT * inputs:
        return (
            f"{rows:,} rows are few for {inputs:,} inputs, so the fit depends heavily on which "
            "rows it got. Use fewer inputs or a penalised model, or collect more rows."
        )
    return ""


def _rare_class(result: Result) -> str:
    counts = result.facts.get("training_class_counts") or result.facts.get("class_counts") or []
    left = " to learn from" if "is_test" in result.ds else ""
    least = max(
        FEW_IN_CLASS, min(FEW_IN_SMALL_CLASS, SMALL_CLASS * sum(counts) * 2 / max(2, len(counts)))
    )
    rare = [
        f"'{label}' has only {count(rows, 'row')}{left}"
        for label, rows in zip(result.facts.get("labels") or [], counts, strict=True)
        if rows < least
    ]
    if not rare:
        return ""
    return (
        f"The class {listed(rare)}. Figures that rest on so few cases are rough, and a low error "
        "rate can hide missing them all. Collect more of them, or merge classes."
    )


def _failed_fits(result: Result) -> str:
    failed = result.facts.get("failed_fits")
    if not failed:
        return ""
    # The failure's own message can quote a cell, and cautions are mailed.
    return (
        f"{failed:,} of {result.facts['fits']:,} fits failed and were left out, which can make the "
        "model look steadier than it is. The first failure is under first_error in the result's "
        "facts; fix its cause, or drop the levels that fail."
    )


def _unconverged(result: Result) -> str:
    stopped, fits = result.facts.get("unconverged_fits") or 0, result.facts.get("fits") or 0
    if stopped <= TOLERATED_UNCONVERGED * fits:
        return ""
    return (
        f"{percent(stopped / fits)} of the fits stopped before they converged, so the model may "
        "look worse than it is. Use a stronger penalty or allow more steps."
    )


def _grid_edge(result: Result) -> str:
    edge = result.facts.get("grid_edge")
    if not edge:
        return ""
    end, beyond = ("simplest", "simpler") if edge == "simple" else ("most complex", "more complex")
    return (
        f"The best score came from the {end} level tried, so a {beyond} model may do better "
        "still. Extend the complexity grid that way and run again."
    )


def _wide_interval(result: Result) -> str:
    if result.kind != "validation" or result.has_classes:
        return ""
    _, lower, upper = result.with_bounds("performance", metric="mse")
    if not upper > WIDE_LOSS_RATIO * lower > 1e-12 * result.baseline("mse"):
        return ""
    return (
        "The error's interval is very wide, so its figure is only a rough guide. A few wild "
        "predictions can cause that: look for outliers and rows at the edge of the data, and try "
        "a simpler model. Otherwise, collect more data."
    )


def _extrapolation(result: Result) -> str:
    if "extrapolated" not in result or not result.ds["extrapolated"].any():
        return ""
    outside = result.ds["extrapolated"]
    return (
        f"Of the {count(outside.size, 'point')} asked for, {int(outside.sum()):,} fell outside the "
        "inputs' range or had an unseen category. Predictions there are extrapolation, however "
        "narrow their band. Collect rows there, or leave those points out."
    )


def _not_probabilities(result: Result) -> str:
    if not result.has_classes or result.facts.get("output") not in ("score", "label"):
        return ""
    subject = "A model" if result.kind == "comparison" else "The model"
    return (
        f"{subject} gives {result.facts['output']}s, not probabilities, so its Brier score, log "
        "loss and calibration do it no justice, nor does a split or a choice of level that rests "
        "on them. Wrap it in CalibratedClassifierCV if you need them."
    )


def _refused_population(result: Result) -> str:
    refused = result.facts.get("refused_population")
    if not refused:
        return ""
    return (
        f"The model cannot be fitted to targets drawn by population='{refused}', which stray past "
        f"the bounds of {result.subject}. The split comes from resampled rows instead, which can "
        "overstate variance. Pass population='nonparametric' to accept that."
    )


def _undefined_metric(result: Result) -> str:
    if "performance" not in result.ds:
        return ""
    names = [name for name in result.names("metric") if not result.is_known(name)]
    if not names:
        return ""
    return (
        f"No figure could be computed for {quoted(names)} from the held-out predictions. Use a "
        "metric that takes every value that the model can predict."
    )


def _rows_dropped(result: Result) -> str:
    dropped = result.facts.get("rows_dropped")
    if not dropped:
        return ""
    return (
        f"{count(dropped, 'row')} of {dropped + result.facts['rows']:,} had missing cells and "
        f"{'was' if dropped == 1 else 'were'} dropped, so the result holds for complete rows only. "
        "Fill the cells in, or leave out the columns with gaps."
    )


_RULES: dict[str, Callable[[Result], str]] = {
    "leak": _leak,
    "no_signal": _no_signal,
    "few_groups": _few_groups,
    "duplicate_rows": _duplicate_rows,
    "few_rows": _few_rows,
    "rare_class": _rare_class,
    "failed_fits": _failed_fits,
    "undefined_metric": _undefined_metric,
    "wide_interval": _wide_interval,
    "extrapolation": _extrapolation,
    "grid_edge": _grid_edge,
    "unconverged": _unconverged,
    "not_probabilities": _not_probabilities,
    "refused_population": _refused_population,
    "rows_dropped": _rows_dropped,
}
