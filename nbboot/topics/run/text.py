"""What was run, and on which rows."""

from collections.abc import Iterator

from nbboot.results import schema
from nbboot.results.numbers import count
from nbboot.results.wording import listed, quoted
from nbboot.topics.privacy.words import class_names
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.run.cautions import DOUBTS, codes_phrase, leaking
from nbboot.topics.run.scarcity import training_groups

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


def cross_validation(result: Result, repeats: int | None, nested: bool = False) -> str:
    """The way in which rows were held out."""
    folds, inner = result.settings["folds"], "nested " if nested else ""
    if result.settings["time"]:
        return (
            f"{inner}forward validation, in which each of {folds} consecutive blocks of time was "
            "predicted from earlier rows only"
        )
    if result.settings["groups"] and folds == training_groups(result):
        return f"{inner}leave-one-group-out cross-validation"
    text = f"{inner}{folds}-fold cross-validation{' by group' if result.settings['groups'] else ''}"
    return f"{text}, repeated {repeats} times" if repeats and repeats > 1 else text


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


TEXT = Text(
    applies=lambda result: result.kind in schema.MODEL_KINDS,
    verdict=_leak,
    postscript=_assumptions,
    doubts=DOUBTS,
    methods=_methods,
)
