"""A result, checked once and then read by verdicts, cautions and charts."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast

import numpy as np
import xarray as xr

from nbboot.errors import InputError
from nbboot.outcomes.base import Outcome
from nbboot.outcomes.choose import OUTCOMES
from nbboot.results import schema
from nbboot.results.contents import declarations
from nbboot.results.quoting import Quoter
from nbboot.words.messages import listed, say, say_n
from nbboot.words.names import METRICS, about, level_labels, level_title, metric_estimate
from nbboot.words.numbers import Estimate, confidence_text

T = TypeVar("T")
MOST_RANKED = 12
# Levels of these sorts are names.
_NAMED = ("model", "kind of model")


def check_whole(ds: xr.Dataset) -> None:
    outcome = OUTCOMES.get(schema.settings_of(ds).get("task", ""))
    declared = declarations(schema.kind_of(ds), outcome.questions if outcome else None)
    if problem := next(declared.problems(ds), None):
        raise InputError(
            f"This result was sliced or changed after it was made: {problem}. "
            "Use the whole result, or run the analysis again on the part you want."
        )


class Withheld(NamedTuple):
    """The places of the classes that are `small`, and of those that get no `decisions`, which may
    be one more. With `everything`, the model itself describes a few people, as the importance of
    the named `inputs` would."""

    small: Sequence[int] = ()
    decisions: Sequence[int] = ()
    everything: bool = False
    inputs: Sequence[str] = ()


class Result:
    """`settings` and `facts` hold every declared key. `show_rows` lets charts show the data."""

    # Set by `privacy.public`, whose results hold less than was stored.
    is_public = False
    withheld = Withheld()

    def __init__(self, ds: xr.Dataset, show_rows: bool = False) -> None:
        check_whole(ds)
        self.ds = ds
        self.kind = schema.kind_of(ds)
        self.settings = declarations(self.kind).settings_of(ds)
        self.facts = declarations(self.kind).facts_of(ds)
        self.show_rows = show_rows
        self._made: dict[Callable[..., Any], Any] = {}

    def as_public(self, ds: xr.Dataset, facts: dict[str, Any], withheld: Withheld) -> "Result":
        view = copy(self)
        vars(view).pop("outcome", None)
        view.ds, view.facts, view.quoter, view._made = ds, facts, self.quoter, {}
        view.is_public, view.withheld = True, withheld
        return view

    @cached_property
    def quoter(self) -> Quoter:
        inputs = self.facts.get("inputs") or ()
        cells = {cell for item in inputs for cell in item["categories"] or ()}
        return Quoter(
            {item["name"] for item in inputs}, cells | {*(self.facts.get("labels") or ())}
        )

    def quote(self, code: str) -> str:
        """Python that may hold the user's estimator."""
        return code if self.show_rows else self.quoter.code(code)

    def quote_formula(self, model: dict[str, Any] | None = None) -> str | None:
        """The result's own, or that in the settings of a compared `model`."""
        own = self.settings if model is None else model
        return (None if self.show_rows else own.get("shown_formula")) or own.get("formula")

    def quote_model(self, phrase: str) -> str:
        """An older format's 'Ridge with alpha = 3', without the level if that may hold data."""
        family, _, level = phrase.partition(" with ")
        return phrase if self.may_name(level.partition(" = ")[2], "") else family

    def may_name(self, level: str, level_name: str) -> bool:
        """A level is named by its user or by nbboot, or else is the text of a parameter's value."""
        return self.show_rows or level_name in _NAMED or self.quoter.is_plain(level)

    def once(self, make: Callable[["Result"], T]) -> T:
        """What `make` gives for this result, shared by all who ask."""
        if make not in self._made:
            self._made[make] = make(self)
        return cast(T, self._made[make])

    def __contains__(self, variable: str) -> bool:
        """Whether the variable is there and holds at least one value."""
        return variable in self.ds and bool(self.ds[variable].notnull().any())

    def names(self, dimension: str) -> list[str]:
        return [str(name) for name in self.ds[dimension].values]

    @cached_property
    def outcome(self) -> Outcome:
        kind = OUTCOMES[self.settings["task"]]
        return kind.restore(self.facts["labels"], self.facts.get("outcome"))

    @property
    def terms(self) -> dict[str, Any]:
        """What an outcome's words may name."""
        column, exposure = str(self.settings["target"]), self.settings.get("exposure")
        unit = say("unit of exposure") if exposure else say("row")
        if isinstance(exposure, str):
            unit = say("unit of {exposure}", exposure=exposure)
        state = self.outcome.state
        time = say("{time} (days)", time=column) if state.get("in_days") else column
        terms = {"time": time, "horizon": state.get("horizon"), "unit": unit}
        subject = self.outcome.words.subject
        return terms | {"target": say(subject, **terms) if subject else column}

    def word(self, message: str, **numbers: Any) -> str:
        """One of the outcome's words."""
        return message and say(message, **self.terms | numbers)

    @property
    def target(self) -> str:
        """What is predicted, for a reader."""
        return str(self.terms["target"])

    @property
    def labels(self) -> list[str]:
        """The classes, for a reader."""
        return list(map(say, self.outcome.words.classes)) or self.facts["labels"] or []

    @property
    def is_weighted(self) -> bool:
        """Whether rows count unequally in a score, by the user's weights or for censoring."""
        return bool(self.settings.get("weights")) or "follow_up" in self.outcome.questions

    @property
    def new_cases(self) -> str:
        """What the error is estimated for."""
        groups = self.settings["groups"]
        if self.settings["time"]:
            return say("later data from new groups") if groups else say("later data")
        return say("new groups") if groups else say("new data")

    @property
    def loss_name(self) -> str:
        return say(self.outcome.loss_name)

    @property
    def simulated(self) -> bool:
        return "prediction" in self.ds and self.settings["population"] == "known"

    @property
    def training_rows(self) -> int:
        if self.facts["training_rows"] is not None:
            return int(self.facts["training_rows"])
        held_out = int(self.ds["is_test"].sum()) if "is_test" in self.ds else 0
        return int(self.facts["rows"]) - held_out

    @property
    def confidence(self) -> str:
        return confidence_text(self.settings["confidence"])

    @property
    def own_metrics(self) -> list[str]:
        return [name for name in self.names("metric") if name not in METRICS]

    @property
    def main_metric(self) -> str:
        """What models are ranked by: the metric asked for if there is one, else the fair one."""
        for name in self.asked_metrics:
            if about(name).ideal is None and self.is_known(name):
                return name
        return self.fair_metric if self.is_known(self.fair_metric) else self.outcome.error_metric

    def is_known(self, metric: str) -> bool:
        return bool(self.ds["performance"].sel(metric=metric).notnull().all())

    @property
    def asked_metrics(self) -> list[str]:
        named = [name for name in self.names("metric") if name == self.settings["metric"]]
        return list(dict.fromkeys(named + self.own_metrics))

    @property
    def fair_metric(self) -> str:
        """The loss, unless a model gives no probabilities for the Brier score to judge."""
        held = self.names("metric") if "metric" in self.ds.dims else METRICS
        fair = (name for name in self.outcome.fair_metrics(self.facts["output"]) if name in held)
        return next(fair, self.outcome.error_metric)

    def higher_is_better(self, metric: str) -> bool:
        return about(metric).higher_is_better or metric in self.facts["higher_is_better"]

    def with_bounds(self, variable: str, **where: Any) -> tuple[float, float, float]:
        """A figure, and the two ends of `<variable>_interval`."""
        lower, upper = self.ds[f"{variable}_interval"].sel(where).values
        return float(self.ds[variable].sel(where)), float(lower), float(upper)

    def estimate(self, metric: str, variable: str = "performance", **where: Any) -> Estimate:
        return metric_estimate(metric, self.with_bounds(variable, metric=metric, **where))

    def baseline(self, metric: str) -> float:
        if "baseline" in self.ds:
            return float(self.ds["baseline"].sel(metric=metric))
        return float(self.ds["estimates"].sel(scheme="baseline", metric=metric))

    @property
    def family(self) -> str:
        return str(self.settings["family"])

    @property
    def level_name(self) -> str:
        """Without the steps that lead to a pipeline's parameter."""
        return str(self.settings["level_name"]).rpartition("__")[2]

    @property
    def level_title(self) -> str:
        """`level_name` for a reader."""
        return level_title(self.level_name)

    @cached_property
    def levels(self) -> list[str]:
        labels = level_labels(self.ds["complexity"].values.tolist())
        return [
            label if self.may_name(label, self.level_name) else f"#{place}"
            for place, label in enumerate(labels, 1)
        ]

    @property
    def has_choice(self) -> bool:
        return len(self.levels) > 1

    @property
    def presumes_average(self) -> bool:
        """Whether `Auto` chose, with its average as the kind to beat."""
        return self.settings.get("family") == "Auto" and "average" in self.levels

    def place_of(self, level: Any) -> int | None:
        found = np.flatnonzero(self.ds["complexity"].values == np.asarray(level))
        return int(found[0]) if len(found) else None

    @cached_property
    def parts(self) -> np.ndarray:
        """(complexity, part): the cube's parts, averaged over its points."""
        loss = self.ds["expected_loss"]
        means = [schema.point_mean(self.ds, self.ds[p].broadcast_like(loss)) for p in schema.PARTS]
        return np.stack([mean.values for mean in means], axis=-1)

    @cached_property
    def focus(self) -> int:
        """The place of the chosen level; in a bare cube, of the one with the least error."""
        if "chosen" in self.ds:
            return self.place_of(self.ds["chosen"].values) or 0
        return int(np.argmin(np.nan_to_num(self.parts.sum(axis=1), nan=np.inf)))

    @property
    def ordered(self) -> bool:
        """Whether each level is more complex than the last. If not, the levels are names."""
        return bool(self.settings["ordered"])

    @cached_property
    def ranking(self) -> list[int]:
        """The levels' places, the best first: by held-out loss, or in a bare cube by total loss."""
        if "score" in self.ds:
            losses = self.ds["score"].sel(criterion="cv").values
        else:
            losses = self.parts.sum(axis=1)
        return list(map(int, np.argsort(losses, kind="stable")))

    @cached_property
    def shown(self) -> list[int]:
        """The places that a chart lists: all in order, or the best few if they have no order."""
        if self.ordered:
            return list(range(len(self.levels)))
        best = self.ranking[:MOST_RANKED]
        return best if self.focus in best else [*best[:-1], self.focus]

    def is_range(self, places: Sequence[int]) -> bool:
        """Whether these levels can be given by their two ends."""
        numbers = self.ordered and self.ds["complexity"].dtype.kind in "iuf"
        return numbers and len(places) > 2 and places[-1] - places[0] == len(places) - 1

    def level_phrase(self, *places: int, joint: Literal["and", "or"] = "and") -> str:
        """'degree 3', '3 to 6 neighbours', 'max_depth = 2, 4 and None' or "'additive'"."""
        labels = [self.levels[place] for place in places or (self.focus,)]
        style: Literal["standard", "or"] = "or" if joint == "or" else "standard"
        if not self.ordered:
            return listed((say("{name:quoted}", name=label) for label in labels), style=style)
        if self.is_range(places):
            values = say("{low} to {high}", low=labels[0], high=labels[-1])
        else:
            values = listed(labels, len(labels), style)
        # A count agrees with its value, and a name with how many values follow it.
        n, named = 1 if labels == ["1"] else 2, len(labels) if joint == "and" else 1
        match self.level_name:
            case "degrees of freedom":
                return say_n("{k} degree of freedom", "{k} degrees of freedom", n=n, k=values)
            case "hidden units":
                return say_n("{k} hidden unit", "{k} hidden units", n=n, k=values)
            case "neighbours":
                return say_n("{k} neighbour", "{k} neighbours", n=n, k=values)
            case "degree":
                return say_n("degree {values}", "degrees {values}", n=named, values=values)
            case "alpha":
                return say_n("alpha {values}", "alphas {values}", n=named, values=values)
        return say("{name} = {values}", name=self.level_title, values=values)

    def model_at(self, place: int) -> str:
        if not self.ordered and self.level_name in _NAMED:
            return say("the model {name:quoted}", name=self.levels[place])
        if not self.has_choice:
            return self.family
        return say("{family} with {level}", family=self.family, level=self.level_phrase(place))

    @property
    def model_phrase(self) -> str:
        return self.model_at(self.focus)
