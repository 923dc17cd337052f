"""How a model's result was made, as a paragraph for a paper."""

from nbboot.results import schema
from nbboot.results.numbers import count
from nbboot.results.wording import POPULATIONS, listed, quoted
from nbboot.topics.reading import Result

_SOURCES = {
    "Bates et al., 2024": (
        "Bates, S., Hastie, T. and Tibshirani, R. (2024). Cross-validation: what does it estimate "
        "and how well does it do it? Journal of the American Statistical Association 119, "
        "1434-1445."
    ),
    "Booth, Butler and Hall, 1994": (
        "Booth, J. G., Butler, R. W. and Hall, P. (1994). Bootstrap methods for finite "
        "populations. Journal of the American Statistical Association 89, 1282-1289."
    ),
    "Efron and Tibshirani, 1993": (
        "Efron, B. and Tibshirani, R. J. (1993). An Introduction to the Bootstrap. Chapman & Hall."
    ),
    "Efron and Tibshirani, 1997": (
        "Efron, B. and Tibshirani, R. (1997). Improvements on cross-validation: the .632+ "
        "bootstrap method. Journal of the American Statistical Association 92, 548-560."
    ),
    "Geman et al., 1992": (
        "Geman, S., Bienenstock, E. and Doursat, R. (1992). Neural networks and the bias/variance "
        "dilemma. Neural Computation 4, 1-58."
    ),
    "Politis and Romano, 1994": (
        "Politis, D. N. and Romano, J. P. (1994). The stationary bootstrap. Journal of the "
        "American Statistical Association 89, 1303-1313."
    ),
}


def references(paragraph: str) -> list[str]:
    """The works that `paragraph` cites."""
    return [source for citation, source in _SOURCES.items() if citation in paragraph]


def model_methods(result: Result) -> str:
    writers = (_data, _dependence, _model, _choice, _error, _decomposition, _software)
    return " ".join(filter(None, (write(result) for write in writers)))


def _data(result: Result) -> str:
    facts = result.facts
    names = [item["name"] for item in facts.get("inputs") or []]
    inputs = f"{count(len(names), 'input')} ({listed(names, most=12)})"
    if result.simulated:
        return f"Samples of {facts['rows']:,} rows with {inputs} were drawn from a known function."
    dropped = facts.get("rows_dropped") or 0
    text = (
        f"We predicted {result.target} from {inputs} in {count(facts['rows'], 'complete row')}; "
        f"{count(dropped, 'row') if dropped else 'none'} {'was' if dropped == 1 else 'were'} "
        "dropped for missing values."
    )
    labels = facts.get("labels") or []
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
    if result.settings.get("groups"):
        groups = count(result.facts["group_count"], "group")
        sentences.append(f"The rows of each of {groups} stayed together in every split.")
    if result.settings.get("time"):
        sentences.append("Each fit was scored only on rows later than those it was fitted to.")
    return " ".join(sentences)


def _model(result: Result) -> str:
    if result.kind == "comparison":
        return f"The models {quoted(result.names('model'))} were scored on the same splits."
    if not result.has_choice:
        return f"The model was {result.family}."
    grid = result.level_phrase(*range(len(result.levels)))
    return f"The model was {result.family}, at {len(result.levels)} levels of complexity ({grid})."


def _cross_validation(result: Result) -> str:
    folds, repeats = result.settings.get("folds"), result.settings.get("repeats") or 1
    text = f"{folds}-fold cross-validation" if folds else "cross-validation"
    return f"{text}, repeated {repeats} times" if repeats > 1 else text


def _choice(result: Result) -> str:
    if "chosen" not in result or result.kind == "comparison":
        return ""
    if not result.has_choice:
        return (
            f"It was scored by {_cross_validation(result)}." if result.kind == "selection" else ""
        )
    return (
        f"The level ({result.level_phrase()}) was chosen on the {result.loss_name} in "
        f"{_cross_validation(result)}, preferring the simpler of levels that scored about equally."
    )


def _error(result: Result) -> str:
    if "performance" not in result:
        return ""
    text = (
        f"Error on new data and its {result.confidence} interval were estimated by nested "
        f"{_cross_validation(result)} (after Bates et al., 2024)"
    )
    if result.kind == "comparison":
        return (
            f"{text}, with any choice of complexity repeated inside each fold. Differences from "
            "the first model are paired; their intervals are not adjusted for multiple comparisons."
        )
    if result.has_choice:
        text += (
            ", with the choice of level repeated inside each fold; the interval spans both that "
            "estimate and the chosen level's own score"
        )
        if result.settings["task"] == "regression":
            text += ", and no miss counts in the estimate for more than that level's largest"
    return (
        f"{text}. Bootstrap estimates (Efron and Tibshirani, 1997) are given beside it for "
        "comparison."
    )


def _decomposition(result: Result) -> str:
    if "prediction" not in result.ds:
        return ""
    made_of = POPULATIONS.get(str(result.settings.get("population")), "resamples")
    text = (
        f"The {result.loss_name} was divided into bias, variance and noise (Geman et al., 1992) "
        f"by refitting to {result.ds.sizes['replicate']:,} "
    )
    if result.simulated:
        return f"{text}{made_of}."
    pilot = (result.facts.get("pilot") or {}).get("name", "a flexible fit")
    return (
        f"{text}bootstrap samples (Efron and Tibshirani, 1993) made of {made_of}. Bias was "
        f"measured from a pilot fit ({pilot}), so structure that the pilot misses counts as noise."
    )


def _software(result: Result) -> str:
    failed = result.facts.get("failed_fits")
    left_out = (
        f"{failed:,} of {result.facts['fits']:,} fits failed and were left out. " if failed else ""
    )
    version = schema.versions_of(result.ds)["nbboot"]
    return f"{left_out}The analysis used nbboot {version} with seed {result.settings.get('seed')}."
