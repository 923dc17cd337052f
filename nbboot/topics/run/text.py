"""What was run, and on which rows."""

from collections.abc import Iterator

from nbboot.results import schema
from nbboot.results.numbers import count
from nbboot.results.wording import listed
from nbboot.topics.protocol import Method, Text
from nbboot.topics.reading import Result
from nbboot.topics.run.cautions import DOUBTS


def _data(result: Result) -> str:
    facts = result.facts
    names = [item["name"] for item in facts["inputs"]]
    inputs = f"{count(len(names), 'input')} ({listed(names, most=12)})"
    if result.simulated:
        return f"Samples of {facts['rows']:,} rows with {inputs} were drawn from a known function."
    dropped = facts["rows_dropped"]
    text = (
        f"We predicted {result.target} from {inputs} in {count(facts['rows'], 'complete row')}; "
        f"{count(dropped, 'row') if dropped else 'none'} {'was' if dropped == 1 else 'were'} "
        "dropped for missing values."
    )
    labels = facts["labels"] or []
    if labels:
        classes = [f"'{k}' ({n:,})" for k, n in zip(labels, facts["class_counts"], strict=True)]
        positive = f", with '{labels[-1]}' as positive" if len(labels) == 2 else ""
        text += f" The classes were {listed(classes, most=12)}{positive}."
    if "is_test" in result:
        text += (
            f" A test set of {count(result.ds['is_test'].sum(), 'row')} was set aside first, and "
            "used once, to score the chosen model."
        )
    return text


def _dependence(result: Result) -> str:
    sentences = []
    if result.settings["groups"]:
        groups = count(result.facts["group_count"], "group")
        sentences.append(f"The rows of each of {groups} stayed together in every split.")
    if result.settings["time"]:
        sentences.append("Each fit was scored only on rows later than those it was fitted to.")
    return " ".join(sentences)


def _model(result: Result) -> str:
    if "family" not in result.settings:
        return ""
    if not result.has_choice:
        return f"The model was {result.family}."
    grid = result.level_phrase(*range(len(result.levels)))
    return f"The model was {result.family}, at {len(result.levels)} levels of complexity ({grid})."


def cross_validation(result: Result) -> str:
    folds, repeats = result.settings["folds"], result.settings["repeats"] or 1
    text = f"{folds}-fold cross-validation" if folds else "cross-validation"
    return f"{text}, repeated {repeats} times" if repeats > 1 else text


def _software(result: Result) -> str:
    failed = result.facts["failed_fits"]
    left_out = (
        f"{failed:,} of {result.facts['fits']:,} fits failed and were left out. " if failed else ""
    )
    version = schema.versions_of(result.ds)["nbboot"]
    return f"{left_out}The analysis used nbboot {version} with seed {result.settings['seed']}."


def _methods(result: Result) -> Iterator[Method]:
    yield from (Method(write(result)) for write in (_data, _dependence, _model))
    yield Method(_software(result), closing=True)


TEXT = Text(applies=lambda result: "target" in result.settings, doubts=DOUBTS, methods=_methods)
