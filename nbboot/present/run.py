"""What was run, on which rows, and what in them calls for care."""

from collections.abc import Iterator

from nbboot.present.privacy import TO_SHOW, class_names
from nbboot.present.readings import (
    FEW_GROUPS,
    FEW_ROWS,
    has_uneven_groups,
    or_more_rows,
    rare_classes,
    training_groups,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Doubt, Method, Topic
from nbboot.results import schema
from nbboot.results.caution import Severity
from nbboot.results.contents.run import MODEL_RESULTS
from nbboot.words.names import listed, quoted
from nbboot.words.numbers import count, percent

ROWS_AN_INPUT = 5


# Rounded measurements repeat now and then by chance, and a few fits always stop early.
CHANCE_DUPLICATES = 0.03
TOLERATED_UNCONVERGED = 0.05
_SMALL_NUMBERS = "no one two three four five six seven eight nine"


def leaking(result: Result) -> str:
    """An input that gives a small class away would say who is in it."""
    return "an input" if result.withheld.everything else quoted(result.facts["leaks"])


def _leak_cautions(result: Result) -> str:
    leaks = result.facts["leaks"]
    identifiers = [name for name in result.facts["identifiers"] if name not in leaks]
    sentences = []
    if leaks:
        sentences.append(
            f"{result.subject} is all but given away by {leaking(result)}, so the error may be "
            "far too low. Leave out any input that is not known when a prediction is needed."
        )
        sentences += [TO_SHOW] * result.withheld.everything
    if identifiers:
        roles = [role for role in ("time", "groups") if not result.settings[role]]
        instead = f", or pass it as {' or '.join(roles)} if that is what it is" if roles else ""
        sentences.append(
            f"The rows seem to be numbered or named by {quoted(identifiers)}. A model can learn "
            "the table's order from a row identifier, which new data will not share. Leave it "
            f"out of the inputs{instead}."
        )
    if any(item["categories"] and item["name"] in identifiers for item in result.facts["inputs"]):
        sentences.append("If it holds numbers or dates written as text, convert it.")
    return " ".join(sentences)


def codes_phrase(result: Result) -> str:
    """Such as: -999 in 'age'."""
    codes = result.facts["suspect_codes"]
    return listed(
        f"{listed(f'{value:.12g}' for value in values)} in '{name}'"
        for name, values in codes.items()
    )


def _suspect_codes(result: Result) -> str:
    if not result.facts["suspect_codes"]:
        return ""
    return (
        f"The repeated {codes_phrase(result)} lies far from the other values, as a code for a "
        "missing value would, but was used as a measurement. If it is a code, replace it with NaN "
        "and run again."
    )


def _few_groups(result: Result) -> str:
    groups = training_groups(result)
    if groups is None:
        return ""
    if groups >= FEW_GROUPS:
        uneven = has_uneven_groups(result)
        return _uneven_groups(groups, result.facts["effective_groups"]) if uneven else ""
    number = _SMALL_NUMBERS.split()[groups]
    left = " to learn from" if "is_test" in result.ds else ""
    reach = "cannot tell" if groups <= 5 else "give only a rough idea of"
    return (
        f"There are only {groups} groups{left}, and {number} groups {reach} how a new group will "
        f"do, however many rows each has. Collect at least {FEW_GROUPS} groups."
    )


def _uneven_groups(groups: int, effective: float) -> str:
    return (
        f"Most rows belong to a few of the {groups:,} groups, which therefore tell as much about a "
        f"new group as about {count(round(effective), 'group')} of equal size would. Collect more "
        "groups, or use a sample of the largest ones' rows."
    )


def _duplicate_rows(result: Result) -> str:
    copies = result.facts["duplicate_rows"]
    beyond_chance = copies - result.facts["chance_duplicates"]
    if beyond_chance < max(2, CHANCE_DUPLICATES * result.facts["rows"]):
        return ""
    remedy = (
        "give them one group" if result.settings["groups"] else "keep them together with groups"
    )
    return (
        f"{copies:,} of the {result.facts['rows']:,} rows repeat an earlier row. If they are "
        "copies, the model is tested on rows it has seen and the error is too low. Drop the "
        f"copies, or {remedy}."
    )


def _few_rows(result: Result) -> str:
    rows, inputs = result.training_rows, len(result.facts["inputs"])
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
            f"rows it got. Use fewer inputs{or_more_rows(result)}."
        )
    return ""


def _rare_class(result: Result) -> str:
    if not (rare := rare_classes(result)):
        return ""
    left, many = " to learn from" if "is_test" in result.ds else "", len(result.facts["labels"]) > 2
    seen = [f"'{label}' has only {count(rows, 'row')}{left}" for label, rows in rare.items()]
    finding = f"The class {listed(seen)}"
    if result.withheld.small:  # the other classes' counts would give its own
        names = listed(class_names(result, list(rare)))
        finding = f"Some classes have very few rows{left}: {names}"
        finding = finding if many or len(rare) > 1 else f"The class {names} has very few rows{left}"
    return (
        f"{finding}. Figures that rest on so few cases are rough, and a low error rate can hide "
        f"missing them all. Collect more of them{', or merge classes' if many else ''}."
    )


def _failed_fits(result: Result) -> str:
    failed = result.facts["failed_fits"]
    if not failed:
        return ""
    # The failure's own message can quote a cell, and cautions are mailed.
    return (
        f"{failed:,} of {result.facts['fits']:,} fits failed and were left out, which can make the "
        "model look steadier than it is. The first failure is under first_error in the result's "
        "facts; fix its cause, or drop the levels that fail."
    )


def _unconverged(result: Result) -> str:
    stopped, fits = result.facts["unconverged_fits"], result.facts["fits"]
    if stopped <= TOLERATED_UNCONVERGED * fits:
        return ""
    return (
        f"{percent(stopped / fits)} of the fits stopped before they converged, so the model may "
        "look worse than it is. Use a stronger penalty or allow more steps."
    )


def _not_probabilities(result: Result) -> str:
    if result.facts["output"] not in ("score", "label"):
        return ""
    subject = "A model" if result.kind == "comparison" else "The model"
    return (
        f"{subject} gives {result.facts['output']}s, not probabilities, so its Brier score, log "
        "loss and calibration do it no justice, nor does a split or a choice of level that rests "
        "on them. Wrap it in CalibratedClassifierCV if you need them."
    )


def _rows_dropped(result: Result) -> str:
    dropped = result.facts["rows_dropped"]
    if not dropped:
        return ""
    rows = f"{count(dropped, 'row')} of {dropped + result.facts['rows']:,}"
    verb = "was" if dropped == 1 else "were"
    if result.settings["missing"] == "drop":
        return (
            f"{rows} had missing cells and {verb} dropped, so the result holds for complete rows "
            "only. Keep rows with gaps (missing='keep'), or fill the cells in."
        )
    needed = ["target", *(role for role in ("groups", "time") if result.settings[role])]
    return (
        f"{rows} had no value for the {listed(needed, joint='or')} and {verb} dropped. If such "
        "rows differ from the rest, the result does not hold for them: fill them in if you can."
    )


DOUBTS = (
    Doubt("leak", Severity.MISLEADING, _leak_cautions),
    Doubt("suspect_codes", Severity.MISLEADING, _suspect_codes),
    Doubt("few_groups", Severity.ROUGH, _few_groups),
    Doubt("duplicate_rows", Severity.ROUGH, _duplicate_rows),
    Doubt("few_rows", Severity.ROUGH, _few_rows),
    Doubt("rare_class", Severity.ROUGH, _rare_class),
    Doubt("failed_fits", Severity.ROUGH, _failed_fits),
    Doubt("unconverged", Severity.IMPROVABLE, _unconverged),
    Doubt("not_probabilities", Severity.NOTE, _not_probabilities),
    Doubt("rows_dropped", Severity.NOTE, _rows_dropped),
)


_STEPS = {"filled": "fills empty cells", "coded": "codes text as numbers"}


def _data(result: Result) -> str:
    facts = result.facts
    names = [item["name"] for item in facts["inputs"]]
    inputs = f"{count(len(names), 'input')} ({listed(names, most=12)})"
    if result.simulated:
        return f"Samples of {facts['rows']:,} rows with {inputs} were drawn from a known function."
    rows = count(facts["rows"], "row" if facts["rows_with_gaps"] else "complete row")
    text = f"We predicted {result.target} from {inputs} in {rows}"
    if dropped := facts["rows_dropped"]:
        verb = "was" if dropped == 1 else "were"
        text += f"; {count(dropped, 'row')} {verb} dropped for missing values"
    text += "."
    labels = facts["labels"] or []
    if labels:
        classes = [f"'{k}' ({n:,})" for k, n in zip(labels, facts["class_counts"], strict=True)]
        if result.withheld.small:
            classes = class_names(result, labels)
        positive = f", with '{labels[-1]}' as positive" if len(labels) == 2 else ""
        text += f" The classes were {listed(classes, most=12)}{positive}."
    if "is_test" in result:
        text += (
            f" A test set of {count(result.ds['is_test'].sum(), 'row')} was set aside first, and "
            "used once, to score the chosen model."
        )
    return text


def handling(result: Result) -> str:
    """What was done about empty cells and text."""
    facts, sentences = result.facts, []
    if rows := facts["rows_with_gaps"]:
        kept = "was kept" if rows == 1 else "were kept"
        sentences.append(
            f"{count(rows, 'row')} with empty cells (in {quoted(facts['gaps'])}) {kept}."
        )
    if steps := [_STEPS[step] for step in facts["preparation"]]:
        sentences.append(
            f"The estimator was wrapped in a step that {listed(steps)}, which learnt from the "
            "training rows of each fit alone."
        )
    if rows and "filled" not in facts["preparation"]:
        sentences.append("The model dealt with them inside each fit, from its training rows alone.")
    return " ".join(sentences)


def _dependence(result: Result) -> str:
    if not result.settings["groups"]:
        return ""
    groups = count(result.facts["group_count"], "group")
    return f"The rows formed {groups}, and no fit was scored on a group that it had learnt from."


def _class_shares(result: Result) -> str:
    if not result.facts["labels"] or "folds" not in result.settings or result.settings["time"]:
        return ""
    return (
        "Folds were stratified by class, and training rows were left out at random where that was "
        "needed to give every fold's fit the same class shares."
    )


def _model(result: Result) -> str:
    if "family" not in result.settings:
        return ""
    if not result.has_choice:
        return f"The model was {result.family if result.ordered else result.model_phrase}."
    if not result.ordered:
        return f"{result.family} was tried in {len(result.levels)} forms ({quoted(result.levels)})."
    grid = result.level_phrase(*range(len(result.levels)))
    return f"The model was {result.family}, at {len(result.levels)} levels of complexity ({grid})."


def _fewer_rows(result: Result) -> str:
    learnt, rows = result.facts.get("learnt_rows") or (), result.training_rows
    limited = [place for place, used in enumerate(learnt) if used < rows]
    if not limited or len(learnt) != len(result.levels):
        return ""
    return (
        f"Each fit of {result.level_phrase(*limited)} learnt from a random "
        f"{max(learnt[place] for place in limited):,} of the {rows:,} rows, to bound its cost."
    )


def _software(result: Result) -> str:
    failed = result.facts["failed_fits"]
    left_out = (
        f"{failed:,} of {result.facts['fits']:,} fits failed and were left out. " if failed else ""
    )
    version = schema.versions_of(result.ds)["nbboot"]
    return f"{left_out}The analysis used nbboot {version} with seed {result.settings['seed']}."


def _methods(result: Result) -> Iterator[Method]:
    parts = (_data, handling, _dependence, _class_shares, _model)
    yield from (Method(write(result)) for write in parts)
    yield Method(_software(result), closing=True)


def _leak(result: Result) -> Iterator[str]:
    if leaks := result.facts["leaks"]:
        verb = "seems" if len(leaks) == 1 or result.withheld.everything else "seem"
        yield f"Do not rely on this yet: {leaking(result)} {verb} to give {result.subject} away."


def _assumptions(result: Result) -> Iterator[str]:
    if fewer := _fewer_rows(result):
        yield fewer
    if result.facts["suspect_codes"]:
        yield f"These figures may be wrong: {codes_phrase(result)} looks like a code for missing."
    if values := result.facts["few_values"]:
        yield (
            f"{result.subject} has only {values} whole values, and was taken as a quantity. If "
            "they are classes, use a classifier with task='classification', or --task "
            "classification on the command line."
        )


def _section(result: Result) -> Iterator[Block]:
    if result.outcome.has_threshold:
        negative, positive = result.facts["labels"]
        yield f"The positive class is '{positive}', not '{negative}': every probability is of it."
    yield handling(result)


TOPIC = Topic(
    kinds=MODEL_RESULTS.kinds,
    verdict=_leak,
    postscript=_assumptions,
    doubts=DOUBTS,
    methods=_methods,
    section=_section,
)
