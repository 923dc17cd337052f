"""What an evaluation says of a model that was recalibrated, and of calibration by group."""

import math
from collections.abc import Iterator

from nbboot.present.readings import FEW_ROWS
from nbboot.present.result import Result
from nbboot.present.topic import Method, Table
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, say
from nbboot.words.names import own_label
from nbboot.words.numbers import Estimate, whole


def is_cross_fitted(result: Result) -> bool:
    """Whether these are the very rows that the model was recalibrated on."""
    return bool(result.settings["analysis"] == "recalibrate")


def verdict(result: Result) -> Iterator[Finding]:
    if is_cross_fitted(result):
        yield finding(
            "recalibrated.here",
            "The model was recalibrated on these rows. Each was scored by a recalibration that had "
            "not seen it, and these figures take the place of the validation's.",
        )
    elif line := result.settings["recalibration"]:
        message = N_("The model was recalibrated on {rows} rows, and its promise comes from those.")
        yield finding("recalibrated", message, rows=line["rows"])


def methods(result: Result) -> Iterator[Method]:
    if line := result.settings["recalibration"]:
        message = N_(
            "The model was recalibrated on {rows} rows by an intercept and a slope on the scale of "
            "its link. The slope, {slope}, was shrunk toward no change by a normal prior. The "
            "figures on those rows come from cross-validating the recalibration."
        )
        yield Method(say(message, rows=line["rows"], slope=round(line["slope"], 2)))


def by_group(result: Result) -> Table:
    def cell(name: str, measure: str) -> str:
        figures = result.with_bounds("subgroup_calibration", subgroup=name, aspect=measure)
        return say("n/a") if math.isnan(figures[0]) else str(Estimate(*figures))

    titles = {
        "ratio": say("Observed over predicted"),
        "difference": say("Observed minus predicted"),
        "slope": say("Calibration slope"),
    }
    measures = result.names("aspect")
    rows = [
        [own_label(name), whole(size), *(cell(name, measure) for measure in measures)]
        for name, size in zip(
            result.names("subgroup"), result.ds["subgroup_rows"].values, strict=True
        )
    ]
    notes = [say("A slope under 1 means that the predictions are too extreme.")]
    if result.outcome.has_order:
        notes.append(say("The classes count as steps, from 1."))
    elif result.outcome.link == "softmax":
        notes.append(say("The ratio is that of each row's likeliest class."))
    if result.ds["subgroup_calibration"].isnull().any():
        message = N_(
            "A slope needs {rows} rows, and any figure needs {least} cases whose outcome differs "
            "from the group's usual one."
        )
        notes.append(say(message, rows=FEW_ROWS, least=LEAST_ROWS))
    caption = say(
        "Calibration in each group, with {confidence} intervals", confidence=result.confidence
    )
    return Table(
        caption,
        [result.settings["by"], say("Rows"), *(titles[one] for one in measures)],
        rows,
        notes,
    )
