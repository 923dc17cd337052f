"""What was run, on which rows, and what in them calls for care."""

import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from nbboot.present.privacy import TO_SHOW, class_names
from nbboot.present.readings import (
    FEW_GROUPS,
    FEW_ROWS,
    has_uneven_groups,
    more_rows,
    rare_classes,
    training_groups,
)
from nbboot.present.result import Result
from nbboot.present.topic import Block, Judgement, Method, Paragraph, Table, Topic
from nbboot.results import schema
from nbboot.results.contents.run import MODEL_RESULTS
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, finding_n, listed, paragraph, say, say_n

ROWS_AN_INPUT = 5
# Rounded measurements repeat now and then by chance, and a few fits always stop early.
CHANCE_DUPLICATES = 0.03
# With this share of copies, the error is that of rows which the model has seen.
MANY_DUPLICATES = 0.2
TOLERATED_UNCONVERGED = 0.05
# Weights are uneven if under this share of the rows holds half of them.
HOLDING_HALF = 0.1
MOST_LISTED = 12
_PREPARATION = {
    "filled": N_("Empty cells were filled from the training rows of each fit alone."),
    "coded": N_("Text was coded as numbers from the training rows of each fit alone."),
}
ROLE_NAMES = {
    "target": N_("Target"),
    "input": N_("Input"),
    "groups": N_("Groups"),
    "time": N_("Time"),
    "weights": N_("Weights"),
    "event": N_("Event"),
    "exposure": N_("Exposure"),
    "left_out": N_("Left out"),
}
_KINDS = {"number": N_("number"), "category": N_("category"), "date": N_("date")}
# Each guess as a cell of the table, and as a sentence of the verdict.
_GUESSES = {
    "empty": (N_("it is empty"), N_("Left out for being empty: {columns:quoted}.")),
    "row_numbers": (
        N_("it numbers the rows"),
        N_("Left out as row numbers: {columns:quoted} (--inputs overrides this)."),
    ),
    "row_names": (
        N_("its text differs in most rows"),
        N_(
            "Left out as text that differs in most rows: {columns:quoted} (convert any numbers or "
            "dates; --inputs overrides this)."
        ),
    ),
    "sparse_text": (
        N_("most of its cells are empty"),
        N_("Left out as remarks on few rows: {columns:quoted} (--inputs overrides this)."),
    ),
    "many_codes": (
        N_("it has too many codes to learn from"),
        N_(
            "Left out for having too many codes to learn from: {columns:quoted} (if it is a "
            "measurement, name it in --inputs)."
        ),
    ),
    "survey_weight": (
        N_("it is a survey's weight"),
        N_(
            "Left out as a survey's weight: {columns:quoted}. To weight the rows by it, give it as "
            "--weights; if it is a measurement, name it in --inputs."
        ),
    ),
    "code_name": (
        N_("its name says that it holds codes"),
        N_(
            "Taken as categories, since the name says that the numbers are codes: {columns:quoted} "
            "(rename one that is a measurement)."
        ),
    ),
    "text_dates": (N_("its text spells dates"), N_("Taken as dates: {columns:quoted}.")),
    "text_numbers": (N_("its text spells numbers"), N_("Taken as numbers: {columns:quoted}.")),
    "leading_zeros": (
        N_("it has leading zeros"),
        N_("Taken as categories, since the numbers have leading zeros: {columns:quoted}."),
    ),
}
_REASONS = {
    "given": N_("your choice"),
    "subjects": N_("it names subjects that repeat"),
    "other_target": N_("it belongs to another target"),
} | {why: reason for why, (reason, _) in _GUESSES.items()}
_SUBJECTS = {
    "column": N_(
        "Rows with the same {column:quoted} were kept together, as {groups} groups. If the rows "
        "are independent, use --no-groups (groups=False)."
    ),
    "stem": N_(
        "Rows whose {column:quoted} differs only in its ending were kept together, as {groups} "
        "groups. If the rows are independent, use --no-groups (groups=False)."
    ),
    "copies": N_(
        "Rows that are near copies with one target were kept together, as {groups} groups. If the "
        "rows are independent, use --no-groups (groups=False)."
    ),
}


def role_cells(role: Mapping[str, str]) -> list[str]:
    """A column's name, what it was taken for, as what kind, and why."""
    kind = say(_KINDS[role["kind"]]) if role["role"] in ("target", "input") else ""
    why = say(_REASONS[role["why"]]) if role["why"] else ""
    return [role["column"], say(ROLE_NAMES[role["role"]]), kind, why]


def _guesses(result: Result) -> Iterator[Finding]:
    if subjects := result.settings["subjects"]:
        how, groups = subjects["how"], result.facts["group_count"]
        yield finding(f"subjects.{how}", _SUBJECTS[how], column=subjects["column"], groups=groups)
    for why, (_, message) in _GUESSES.items():
        if columns := [role["column"] for role in result.facts["roles"] if role["why"] == why]:
            yield finding(f"guessed.{why}", message, columns=columns)


def _role_table(result: Result) -> Table:
    """A wide table shows its guesses, target, groups and time, and counts the other columns."""
    roles, notes = result.facts["roles"], []
    if len(roles) > MOST_LISTED:
        plain = [
            r for r in roles if r["why"] in ("", "given") and r["role"] in ("input", "left_out")
        ]
        telling = sorted((r for r in roles if r not in plain), key=lambda r: r["why"] == "given")
        roles, rest = telling[:MOST_LISTED], telling[MOST_LISTED:] + plain
        inputs = sum(role["role"] == "input" for role in rest)
        message = N_("Further columns: {inputs} taken as inputs, and {others} not.")
        notes = [say(message, inputs=inputs, others=len(rest) - inputs)] if rest else []
    heads = [say("Column"), say("Taken for"), say("As"), say("Why")]
    return Table(say("What each column was taken for"), heads, list(map(role_cells, roles)), notes)


def _leaking(result: Result) -> str:
    """An input that gives a small class away would say who is in it."""
    if result.withheld.everything:
        return say("an input")
    return say("{names:quoted}", names=result.facts["leaks"])


def _suspects(result: Result) -> list[str]:
    """The values are spelt as in the table, so that they can be searched for."""
    return [
        say("{values} in {input:quoted}", values=[f"{code:.12g}" for code in codes], input=name)
        for name, codes in result.facts["suspect_codes"].items()
    ]


def _copies(result: Result) -> float:
    """The rows that repeat another, beyond those that chance would give."""
    return float(result.facts["duplicate_rows"] - result.facts["chance_duplicates"])


def _flaw(result: Result) -> Judgement | None:
    """What makes the figures wrong, whatever they say."""
    facts = result.facts
    step = finding("next.leave_out", "Next, leave out any such input, and run again.")
    if facts["leaks"]:
        message = N_("{target:quoted} seems to be given away by {inputs}.")
        reason = finding("given_away", message, target=result.target, inputs=_leaking(result))
        message = N_("Next, leave out what is not known when a prediction is needed.")
        step = finding("next.leak", message)
    elif codes := _suspects(result):
        message = N_("These figures may be wrong: {codes} may stand for missing.")
        reason = finding("coded_gaps", message, codes=codes)
        step = finding("next.gaps", "Next, empty those cells if it does, and run again.")
    elif facts["identifiers"]:
        message = N_("The model can learn the table's order from {inputs:quoted}.")
        reason = finding("identified", message, inputs=facts["identifiers"])
    elif _copies(result) >= MANY_DUPLICATES * facts["rows"]:
        message = N_("So many rows repeat another that the model is tested on rows it has seen.")
        reason = finding("copied", message)
        step = finding("next.copies", "Next, drop the copies or group them, and run again.")
    else:
        return None
    return Judgement("invalid", reason, step)


def _weighting(result: Result) -> Iterator[Finding]:
    if weighting := result.facts["weighting"]:
        message = N_("Every figure is weighted, so the {rows} rows count as about {effective}.")
        rows, effective = result.facts["rows"], round(weighting["effective"])
        yield finding("weighted", message, rows=rows, effective=effective)


def _doubtful_weights(result: Result) -> Iterator[Finding]:
    weighting, rows = result.facts["weighting"], result.facts["rows"]
    if weighting and weighting["is_tally"]:
        yield finding(
            "frequencies",
            "No two rows are alike, as in a table of frequencies. If so, each row's cases are held "
            "out together, and the error is too high. Repeat each row once for each of its cases, "
            "and leave the weights out.",
        )
    if weighting and (
        weighting["half"] < HOLDING_HALF * rows or weighting["effective"] < FEW_ROWS <= rows / 2
    ):
        yield finding(
            "uneven_weights",
            "A few rows carry most of the weight, so the fit and its figures rest on them, and the "
            "intervals are rough. Check the largest weights, or trim them.",
        )


def _usual_order(result: Result) -> Iterator[Finding]:
    if not (places := result.facts["usual_order"]):
        return
    if result.withheld.small:  # the order would name them
        message = N_("The classes look ordered. To use their order, give --task ordinal.")
        yield finding("usual_order.unnamed", message)
    else:
        order = shlex.quote(",".join(result.labels[place] for place in places))
        message = N_("The classes look ordered. To use that, give --order {order}.")
        yield finding("usual_order", message, order=order)


def _assumptions(result: Result) -> Iterator[Paragraph]:
    yield list(_weighting(result))
    yield list(_guesses(result))
    learnt, rows = result.facts.get("learnt_rows") or (), result.training_rows
    limited = [place for place, used in enumerate(learnt) if used < rows]
    if limited and len(learnt) == len(result.levels):
        yield finding(
            "subsampled",
            "Each fit of {levels} learnt from a random {used} of the {rows} rows, to save time.",
            levels=result.level_phrase(*limited),
            used=max(learnt[place] for place in limited),
            rows=rows,
        )
    yield list(_usual_order(result))
    if values := result.facts["few_values"]:
        yield finding(
            "few_values",
            "{target:quoted} has only {values} whole values, and was taken as a quantity. If they "
            "are classes, use a classifier with task='classification', or --task classification.",
            target=result.target,
            values=values,
        )


def _doubtful_inputs(result: Result) -> Iterator[Finding]:
    facts = result.facts
    if facts["leaks"]:
        yield finding(
            "leak",
            "{target:quoted} is all but given away by {inputs}, so the error may be far too low. "
            "Leave out any input that is not known when a prediction is needed.",
            target=result.target,
            inputs=_leaking(result),
        )
        if result.withheld.everything:
            yield finding("leak.withheld", TO_SHOW)
    if identifiers := [name for name in facts["identifiers"] if name not in facts["leaks"]]:
        yield finding(
            "leak.identifier",
            "The rows seem to be numbered or named by {inputs:quoted}. A model can learn the "
            "table's order from a row identifier, which new data will not share. Leave it out.",
            inputs=identifiers,
        )
        if free := [option for option in ("time", "groups") if not result.settings[option]]:
            yield finding("leak.role", "Or pass it as {options:or}, if it is that.", options=free)
    if any(item["categories"] and item["name"] in identifiers for item in facts["inputs"]):
        yield finding("leak.text", "If it holds numbers or dates written as text, convert it.")
    if codes := _suspects(result):
        yield finding(
            "suspect_codes",
            "The repeated {codes} lies far from the other values, as a code for a missing value "
            "would, but was used as a measurement. If it is a code, replace it with NaN.",
            codes=codes,
        )


def _dependent_rows(result: Result) -> Iterator[Finding]:
    facts, groups = result.facts, training_groups(result)
    if groups is not None and groups < FEW_GROUPS:
        yield finding(
            "few_groups",
            "There are only {groups} groups to learn from, too few to tell well how a new group "
            "will do, however many rows each has. Collect at least {enough} groups.",
            groups=groups,
            enough=FEW_GROUPS,
        )
    elif groups is not None and has_uneven_groups(result):
        yield finding(
            "few_groups.uneven",
            "Most rows belong to a few of the {groups} groups, which count for only about "
            "{effective} of equal size. Collect more groups, or sample the largest ones' rows.",
            groups=groups,
            effective=round(facts["effective_groups"]),
        )
    copies = facts["duplicate_rows"]
    if _copies(result) >= max(2, CHANCE_DUPLICATES * facts["rows"]):
        yield finding(
            "duplicate_rows",
            "{copies} of the {rows} rows repeat an earlier row. If they are copies, the model is "
            "tested on rows it has seen and the error is too low. Drop the copies, or put each in "
            "one group with its original.",
            copies=copies,
            rows=facts["rows"],
        )


def _scarce_rows(result: Result) -> Iterator[Finding]:
    rows, inputs = result.training_rows, len(result.facts["inputs"])
    if rows < FEW_ROWS and not result.simulated:
        yield finding(
            "few_rows",
            "There are only {rows} rows to learn from; under {enough}, even the intervals are "
            "rough. Keep the model simple, and collect more rows.",
            rows=rows,
            enough=FEW_ROWS,
        )
    elif rows < ROWS_AN_INPUT * inputs and not result.simulated:
        yield finding(
            "few_rows.inputs",
            "{rows} rows are few for {inputs} inputs, so the fit depends heavily on which rows it "
            "got. Use fewer inputs.",
            rows=rows,
            inputs=inputs,
        )
        yield from more_rows(result, "few_rows")
    if not result.outcome.words.classes and (rare := rare_classes(result)):
        yield finding_n(
            "rare_class",
            "There are very few rows to learn from in one class: {classes}.",
            "There are very few rows to learn from in {n} classes: {classes}.",
            n=len(rare),
            classes=_classes(result, rare),
        )
        message = N_("A low error rate can hide missing so few cases altogether. Collect more.")
        yield finding("rare_class.remedy", message)
        if len(result.facts["labels"]) > 2:
            yield finding("rare_class.merge", "Or merge classes.")


def _classes(result: Result, rows: dict[str, int]) -> list[str]:
    if result.withheld.small:  # the other classes' counts would give its own
        return class_names(result, list(rows))
    return [say("{label:quoted} ({rows})", label=label, rows=n) for label, n in rows.items()]


def _troubled_fits(result: Result) -> Iterator[Finding]:
    facts = result.facts
    if facts["failed_fits"]:  # the failure's own message can quote a cell, and cautions are mailed
        yield finding(
            "failed_fits",
            "{failed} of {fits} fits failed and were left out, which can make the model look "
            "steadier than it is. The first failure is under first_error in the result's facts; "
            "fix its cause, or drop the levels that fail.",
            failed=facts["failed_fits"],
            fits=facts["fits"],
        )
    if facts["unconverged_fits"] > TOLERATED_UNCONVERGED * facts["fits"]:
        yield finding(
            "unconverged",
            "{share:percent} of the fits stopped before they converged, so the model may look "
            "worse than it is. Use a stronger penalty or allow more steps.",
            share=facts["unconverged_fits"] / facts["fits"],
        )
    if facts["output"] in ("score", "label"):
        yield finding(
            "not_probabilities",
            "A model here gives no probabilities, so its Brier score, log loss and calibration do "
            "it no justice, nor does a split or a choice of level that rests on them. Wrap it in "
            "CalibratedClassifierCV if you need them.",
        )


def _dropped_rows(result: Result) -> Iterator[Finding]:
    if void := result.facts["rows_void"]:
        yield finding_n(
            "rows_dropped.void",
            "{n} row has a weight or an exposure of 0, and was left out.",
            "{n} rows have a weight or an exposure of 0, and were left out.",
            n=void,
        )
    if not (dropped := result.facts["rows_dropped"]):
        return
    yield finding_n(
        "rows_dropped",
        "{n} row of {rows} had missing cells and was dropped.",
        "{n} rows of {rows} had missing cells and were dropped.",
        n=dropped,
        rows=dropped + void + result.facts["rows"],
    )
    if result.settings["missing"] == "drop":
        message = N_("The result holds for complete rows only. To keep all, use missing='keep'.")
        yield finding("rows_dropped.incomplete", message)
    else:
        yield finding(
            "rows_dropped.needed",
            "Every row needs its target, and any group, time, event or exposure. If those rows "
            "differ from the rest, the result does not hold for them: fill them in if you can.",
        )


def _cautions(result: Result) -> Iterator[Finding]:
    of_rows = (_dependent_rows, _scarce_rows, _doubtful_weights)
    for check in (_doubtful_inputs, *of_rows, _troubled_fits, _dropped_rows):
        yield from check(result)


def _data(result: Result) -> Iterator[str]:
    facts = result.facts
    inputs = listed((item["name"] for item in facts["inputs"]), MOST_LISTED)
    drawn = N_("Samples of {rows} rows were drawn from a known function of {inputs}.")
    observed = N_("We predicted {target} from {inputs} in {rows} rows.")
    message = drawn if result.simulated else observed
    yield say(message, target=result.target, inputs=inputs, rows=facts["rows"])
    yield from map(str, list(_dropped_rows(result))[:1])
    if not result.outcome.words.classes and (labels := facts["labels"]):
        classes = _classes(result, dict(zip(labels, facts["class_counts"], strict=True)))
        yield say("The classes were {classes}.", classes=listed(classes, MOST_LISTED))
    yield from map(result.word, result.outcome.words.scoring)
    if facts["weighting"]:
        yield say(
            "Each row counted by its weight, in the fits and in the scores; rows stayed the unit "
            "of resampling. By Kish's formula, they were worth {effective} of equal weight.",
            effective=round(facts["weighting"]["effective"]),
        )
    if "is_test" in result:
        yield say_n(
            "A test set of {n} row was set aside first, and used once, to score the chosen model.",
            "A test set of {n} rows was set aside first, and used once, to score the chosen model.",
            n=int(result.ds["is_test"].sum()),
        )


def _handling(result: Result) -> Iterator[str]:
    """What was done about the classes, empty cells and text."""
    facts = result.facts
    if result.outcome.has_threshold and result.outcome.judges_labels:
        message = N_("The positive class is {positive:quoted}: every probability is of it.")
        yield say(message, positive=facts["labels"][-1])
    if rows := facts["rows_with_gaps"]:
        yield say_n(
            "{n} row with empty cells (in {inputs:quoted}) was kept.",
            "{n} rows with empty cells (in {inputs:quoted}) were kept.",
            n=rows,
            inputs=list(facts["gaps"]),
        )
        if "filled" not in facts["preparation"]:
            yield say("The model dealt with them inside each fit, from its training rows alone.")
    yield from (say(_PREPARATION[step]) for step in facts["preparation"])


def _design(result: Result) -> Iterator[str]:
    settings = result.settings
    if settings["groups"]:
        message = N_(
            "The rows formed {n} groups, and no fit was scored on one that it learnt from."
        )
        yield say(message, n=result.facts["group_count"])
    if result.facts["labels"] and "folds" in settings and not settings["time"]:
        yield say(
            "Folds were stratified by class, and training rows were left out at random where that "
            "was needed to give every fold's fit the same class shares."
        )
    if "family" in settings and result.has_choice:
        grid = result.level_phrase(*range(len(result.levels)))
        message = N_("The model was {family}, tried at {n} levels ({levels}).")
        yield say(message, family=result.family, n=len(result.levels), levels=grid)
    elif "family" in settings:
        yield say("We fitted {model}.", model=result.model_phrase)
    if formula := result.quote_formula():
        yield say("Its terms were specified beforehand, as {formula}.", formula=formula)


def _methods(result: Result) -> Iterator[Method]:
    yield Method(paragraph([*_data(result), *_handling(result), *_design(result)]))
    if failed := result.facts["failed_fits"]:
        message = N_("{failed} of {fits} fits failed and were left out.")
        yield Method(say(message, failed=failed, fits=result.facts["fits"]), closing=True)
    version, seed = schema.versions_of(result.ds)["nbboot"], str(result.settings["seed"])
    message = N_("The analysis used nbboot {version} with seed {seed}.")
    yield Method(say(message, version=version, seed=seed), closing=True)


def _record(result: Result) -> Iterator[tuple[str, Any]]:
    if weighting := result.facts["weighting"]:
        yield "effective_rows", weighting["effective"]
    if formula := result.quote_formula():
        yield "formula", formula


def _section(result: Result) -> Iterator[Block]:
    if result.facts["roles"]:
        yield _role_table(result)
    yield paragraph(_handling(result))


TOPIC = Topic(
    kinds=MODEL_RESULTS.kinds,
    decision=_flaw,
    postscript=_assumptions,
    cautions=_cautions,
    methods=_methods,
    record=_record,
    section=_section,
)
