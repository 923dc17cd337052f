"""A final model's pickle, which names `nbboot.final.model.unpickle` and the fit's own classes.

Its other records go by the tags below, so that their classes are free to move. To rename one of
their fields, or an attribute of the model, raise `VERSION` and convert in `unpack`.
"""

from dataclasses import fields
from typing import Any

from nbboot.data.layout import Input, Layout
from nbboot.data.sample import Sample
from nbboot.final.evaluation import Promise
from nbboot.final.evidence import ProbabilityEvidence, RowPredictor
from nbboot.final.mending import Mending
from nbboot.outcomes.choose import OUTCOMES
from nbboot.stats import new_cases
from nbboot.stats.link_line import LinkLine
from nbboot.stats.new_counts import CountMisses

VERSION = 1
RECORDS: dict[str, Any] = {
    **OUTCOMES,
    "sample": Sample,
    "layout": Layout,
    "input": Input,
    "promise": Promise,
    "predictor": RowPredictor,
    "probability_evidence": ProbabilityEvidence,
    "recalibration": new_cases.Recalibration,
    "misses": new_cases.Misses,
    "count_misses": CountMisses,
    "input_effects": new_cases.InputEffects,
    "mending": Mending,
    "link_line": LinkLine,
    "band": new_cases.Band,
    "trend": new_cases.Trend,
    "gap_pattern": new_cases.GapPattern,
}
_TAGS = {kind: tag for tag, kind in RECORDS.items()}


def pack(value: Any) -> Any:
    if type(value) in _TAGS:
        held = {field.name: pack(getattr(value, field.name)) for field in fields(value)}
        return {"record": _TAGS[type(value)], "fields": held}
    return type(value)(map(pack, value)) if type(value) in (list, tuple) else value


def unpack(value: Any) -> Any:
    """What was never packed, as in a released pickle, stays as it is."""
    match value:
        case {"record": tag, "fields": held}:
            return RECORDS[tag](**{name: unpack(part) for name, part in held.items()})
    return type(value)(map(unpack, value)) if type(value) in (list, tuple) else value
