"""The options of the analyses, each declared once.

A declaration gives the option's entry in `help()`, its flag in the commands and the magics, its key
in a batch file, its notebook parameter, its control in the app and its row in the manual. An
analysis takes it by naming it in its signature.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from textwrap import fill
from typing import Any, Literal, TypeVar

from nbboot.checks import arguments
from nbboot.data.prepare import MISSING
from nbboot.outcomes.choose import TASKS
from nbboot.words.language import LANGUAGES, N_

Function = TypeVar("Function", bound=Callable[..., Any])

# "page" options decide the page, and are in the command that repeats it. "machine" options
# only say where the work is done. Both are notebook parameters; "delivery" options are not.
Scope = Literal["page", "machine", "delivery"]

# Repeats `populations.kinds.NAMES`, for whose imports `nbboot --help` should not wait.
_POPULATIONS = {
    "nonparametric": N_("Nonparametric"),
    "parametric": N_("Parametric"),
    "smoothed": N_("Smoothed"),
    "model": N_("Model-based"),
}
POPULATIONS = tuple(_POPULATIONS)
_GAPS = {"keep": N_("Keep rows with gaps"), "drop": N_("Drop rows with gaps")}


@dataclass(frozen=True)
class Control:
    """An option's place in the app: a `menu` of values and their labels, or a box with a `hint`.

    An option that names columns gets a menu of the table's. The app's messages call the option by
    its `label`. All the words are in the catalogue.
    """

    label: str
    menu: Mapping[str, str] = field(default_factory=dict)
    hint: str = ""


@dataclass(frozen=True)
class Option:
    """`kind` checks a value that is given as text, and `takes` says what Python accepts."""

    kind: arguments.Kind
    metavar: str | None
    help: str
    default: Any = None
    takes: str = "str"
    control: Control | None = None
    scope: Scope = "page"
    names_columns: bool = False

    @property
    def summary(self) -> str:
        """The first sentence of `help`, for a flag and a tooltip."""
        return self.help.partition(". ")[0].removesuffix(".") + "."


def option(*values: Any, **named: Any) -> Any:
    """A dataclass's field, declared by the arguments of `Option`."""
    about = Option(*values, **named)
    return field(default=about.default, metadata={"option": about})


def switch(help: str, **named: Any) -> Any:
    return option(arguments.switch, None, help, False, **named)


def column(help: str, control: Control | None = None) -> Any:
    takes = "column name or array-like"
    return option(arguments.column, "COL", help, None, takes, control, names_columns=True)


def columns(help: str, control: Control) -> Any:
    return option(arguments.texts, "A,B", help, (), "list of str", control, names_columns=True)


def language_option(usual: str) -> Any:
    help = f"The language of the verdict, charts and page: {' or '.join(LANGUAGES)}. {usual}"
    return option(arguments.choice(*LANGUAGES), "|".join(LANGUAGES), help)


def declared(*groups: Any) -> dict[str, Option]:
    return {item.name: item.metadata["option"] for group in groups for item in fields(group)}


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """What the table's columns are for. Every analysis of a model on a table takes these."""

    inputs: tuple[str, ...] = columns(
        "The columns to predict from; by default, all that can serve. Row numbers, row names and a "
        "survey's weights are left out unless they are named here.",
        Control(N_("Inputs")),
    )
    exclude: tuple[str, ...] = columns(
        "Columns to leave out of the inputs.", Control(N_("Leave out"))
    )
    categories: tuple[str, ...] = columns(
        "Inputs that are labels, though they look like numbers. A name such as `zip code` is "
        "enough without it.",
        Control(N_("Categories")),
    )
    reference: tuple[str, ...] = option(
        arguments.pairs,
        "COL=LABEL",
        "The category that an input's others are set against in the coefficients, such as "
        'race=white. In Python, that is `{"race": "white"}`. It changes no prediction.',
        (),
        takes="dict",
        control=Control(N_("Reference"), hint=N_("input=category")),
    )
    formula: str | None = option(
        arguments.text,
        "TERMS",
        'The terms of a linear model, such as "cr(age, df=3) + dose * sex". The columns that it '
        "names are the inputs, and a name with spaces goes in backticks. In a comparison it goes "
        "to the linear models, and `inputs` adds columns for the others.",
        control=Control(N_("Formula"), hint="cr(age, df=3) + dose * sex"),
    )
    groups: str | None = column(
        "The group of each row, such as a patient, whose rows stay together in every split and "
        "resample. At least 3 groups are needed. By default they are the subjects that the table "
        "shows, if any; `False` says that the rows are independent.",
        Control(N_("Groups")),
    )
    time: str | None = column(
        "When each row was observed, so that a fit is scored only on later rows. It holds numbers, "
        "datetimes or ISO dates. With `groups` too, the later rows are those of other groups.",
        Control(N_("Time")),
    )
    weights: str | None = column(
        "How many cases of the population each row stands for. Only their ratios matter, and a "
        "row of weight 0 is left out.",
        Control(N_("Weights")),
    )
    event: str | None = column(
        "How each follow-up ended, where the target is its time. It holds 0 and 1, false and true, "
        "1 and 2 as in R, or labels. With several kinds of ending, `positive` names the one to "
        'predict, 0 or "censored" is censoring, and the rest compete.',
        Control(N_("Event")),
    )
    horizon: float | None = option(
        arguments.amount,
        "TIME",
        "The time by which the risk of the event is judged. By default it is the latest round one "
        "that the follow-up supports.",
        takes="float",
        control=Control(N_("Horizon"), hint=N_("in the target's unit")),
    )
    exposure: str | None = column(
        "What a count is in proportion to, such as the years insured. The target is then counts.",
        Control(N_("Exposure")),
    )
    order: tuple[str, ...] = option(
        arguments.texts,
        "A,B,C",
        "The classes from the lowest to the highest, where they have an order.",
        (),
        takes="list of labels",
        control=Control(N_("Order"), hint=N_("low,fair,good")),
    )
    task: str = option(
        arguments.choice(*TASKS),
        "NAME",
        f'What the target holds: {", ".join(TASKS)}. With "auto", it holds classes if it is text, '
        "boolean, categorical or two-valued, or if the model is a classifier.",
        "auto",
        control=Control(N_("Task"), {name: name.title() for name in TASKS}),
    )
    missing: str = option(
        arguments.choice(*MISSING),
        "keep|drop",
        'Whether to keep or drop a row with an empty input. After "drop", the result holds for '
        "complete rows only. A row with no target, group or time is always left out.",
        "keep",
        control=Control(N_("Missing"), _GAPS),
    )
    positive: str | None = option(
        arguments.text,
        "LABEL",
        "The positive one of two classes, or the ending to predict. By default it is the label "
        'that names the event, such as "case" or "dead", then the later of an ordered categorical, '
        "then the last when sorted.",
        takes="label",
        control=Control(N_("Positive"), hint=N_("class or ending to predict")),
    )


@dataclass(frozen=True, kw_only=True)
class StakeOptions:
    """What `validate`, `compare` and `evaluate` judge a model by."""

    costs: Mapping[str, float] | None = option(
        arguments.costs,
        "FP,FN",
        "What a false positive and a false negative cost, such as 1,5. In Python, that is "
        '`{"false_positive": 1, "false_negative": 5}`. They set the threshold to FP / (FP + FN), '
        "and add the metric `cost`, the mean for a case.",
        takes="dict",
        control=Control(N_("Costs"), hint=N_("false alarm, miss: 1,5")),
    )
    good_enough: float | str | None = option(
        arguments.amount_or_percentage,
        "ERROR",
        "The largest error that you could live with. It is an RMSE (on a long tail, the mean "
        'absolute error), an error rate such as 0.1 or "10%", or with `costs` the mean cost of a '
        "case.",
        takes="float or str",
        control=Control(N_("Good enough"), hint=N_("largest error")),
    )


@dataclass(frozen=True, kw_only=True)
class MetricOptions(StakeOptions):
    """How `validate` and `compare` score a model."""

    threshold: float | None = option(
        arguments.share_like(0.5),
        "P",
        "The probability above which the positive one of two classes is predicted: 0.5, unless "
        "the costs set it.",
        takes="float",
        control=Control(N_("Cut-off"), hint=N_("a probability, such as 0.5")),
    )
    metric: str | None = option(
        arguments.text,
        "NAME",
        "A metric to report beside the usual ones: a built-in one, a scikit-learn scorer or your "
        "own function, which a command takes as module:function. A function takes "
        "`(y_true, y_pred)` or `(estimator, X, y)`.",
        takes="str, callable, list or dict",
    )


@dataclass(frozen=True, kw_only=True)
class ValidationOptions:
    """What `validate` adds. `select`, `decompose` and `simulate` take some of them."""

    population: str = option(
        arguments.choice(*POPULATIONS),
        "NAME",
        f'How resamples are drawn: {", ".join(POPULATIONS)}. "model" keeps the observed inputs and '
        "draws new targets, while the others draw the inputs again too.",
        "model",
        takes="str or population",
        control=Control(N_("Population"), _POPULATIONS),
    )
    by: str | None = column(
        "A column, such as the site, whose groups each get their own figures. It changes no fit, "
        "and it stays an input unless `inputs` leaves it out.",
        Control(N_("Score by")),
    )
    holdout: float | None = option(
        arguments.share_like(0.3),
        "SHARE",
        "A share of the rows to keep back, on which the chosen model is scored once.",
        takes="float",
        control=Control(N_("Holdout"), hint=N_("such as 0.3")),
    )
    replicates: int | None = option(
        arguments.replicates,
        "B",
        "The number of resamples that the model is refitted to: 500, or fewer for a slow model. "
        "By default `validate` gives an estimator of your own at most 100 and `Auto()` at most 40, "
        "while `decompose` gives every model 500.",
        takes="int",
        control=Control(N_("Resamples"), hint=N_("up to 500")),
    )


@dataclass(frozen=True, kw_only=True)
class StatisticOptions:
    """How `bootstrap` and `assess` resample."""

    by: str | None = column(
        "A column with two groups, to give the difference between them. That is the statistic in "
        "the group whose label sorts last, minus the statistic in the other."
    )
    positive: str | None = option(
        arguments.text,
        "LABEL",
        'The label that a share counts. By default it is "yes", True or 1, or else the last of two '
        "labels in sorted order.",
        takes="label",
    )
    population: str = option(
        arguments.choice(*POPULATIONS),
        "NAME",
        f"What to resample from: {', '.join(POPULATIONS)}. An instance of `Nonparametric`, "
        "`Parametric`, `Smoothed` or `ModelBased` has settings of its own.",
        "nonparametric",
        takes="str or population",
    )
    strata: str | None = column("Resample within each stratum, so that each keeps its size.")
    groups: str | None = column("Draw whole groups, such as all the rows of one patient.")
    block: float | None = option(
        arguments.amount,
        "ROWS",
        "Treat the rows as one series, and draw blocks of this mean length.",
        takes="float",
    )
    replicates: int | str = option(
        arguments.replicates_or_exact,
        "B",
        'The number of resamples, or "exact" for every possible one. That suits very few rows.',
        2000,
        takes='int or "exact"',
    )


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """What the analyses of a model and of a statistic share."""

    confidence: float = option(
        arguments.share_like(0.95),
        "LEVEL",
        "The confidence of the intervals.",
        0.95,
        takes="float",
    )
    language: str | None = language_option("By default it is English.")
    n_jobs: int | None = option(
        arguments.workers,
        "N",
        "The number of worker processes; -1 is one for each core. It changes no figure. Without "
        "it, the commands, the magics and the app start workers once a run proves long.",
        takes="int",
        scope="machine",
    )
    checkpoint: str | None = option(
        arguments.path,
        "DIR",
        "A folder that keeps finished work, so that an interrupted run can resume.",
        takes="str or path",
        scope="machine",
    )


# For each parameter, what it takes and what it means.
Entries = dict[str, tuple[str, str]]


def _entries(*groups: Any) -> Entries:
    return {name: (about.takes, about.help) for name, about in declared(*groups).items()}


# The parameters written out below are Python's alone.
_OF_ALL = _entries(RunOptions) | {
    "rng": (
        "int or numpy.random.Generator",
        "The seed. Without one, a seed is drawn and recorded in the result.",
    ),
    "progress": (
        "bool or callable",
        "Whether to show a progress bar, or a function of `(done, total)` to call instead.",
    ),
}
OF_A_STATISTIC = {
    **_OF_ALL,
    **_entries(StatisticOptions),
    "n": ("int", "Treat the data as a whole known population, and draw samples of this size."),
    "side_by_side": ("bool", "Add a summary under each of the other populations that applies."),
}
OF_A_MODEL = {
    **_OF_ALL,
    **_entries(DataOptions, MetricOptions, ValidationOptions),
    "model": (
        "Family, estimator or callable",
        "A family such as `Auto()` or `Spline()`, any object with `fit` and `predict`, or a "
        "function of no arguments that makes a fresh one. Your object is never changed.",
    ),
    "X": (
        "DataFrame or array-like",
        "One row a case; a vector is one input. Text, booleans and categoricals are categories, "
        "and a date gives its trend and cycles. A pandas, polars or Arrow table keeps its names.",
    ),
    "y": (
        "column name, list of names or array-like",
        "The target. Rows are matched by position, and never by index. Several names or columns "
        "give a DataTree with a result for each, on the same folds. The model, and an option that "
        "describes a target, may then be a dict by target.",
    ),
    "at": ("DataFrame or array-like", "Inputs at which to split the error, in place of the rows."),
    "folds": (
        "int",
        "The number of folds. By default it is 10, and 5 past 5,000 rows. A costly model such as "
        "`Auto()` gets 8 past 500 rows, and 5 past 2,000. `time` or few groups can leave fewer.",
    ),
    "repeats": (
        "int",
        "How often the folds are drawn afresh. By default it is 10, then 3 past 500 rows, and 1 "
        "past 5,000 rows or with `time`. A costly model such as `Auto()` gets at most 4.",
    ),
    "penalty": (
        "float",
        "The price of a degree of freedom in the criterion `regularized`. By default it is twice "
        "the noise over the rows.",
    ),
    "prior": (
        "list, dict or callable",
        "The weight of each level in the criterion `bayes`. By default they are 1, 1/2, 1/3 and so "
        "on, simplest first.",
    ),
}


def described(shared: Entries, **own: tuple[str, str]) -> Callable[[Function], Function]:
    """Write a docstring's section of parameters. The defaults are those of the signature."""

    def describe(function: Function) -> Function:
        lines = ["Parameters", "----------"]
        for name, parameter in inspect.signature(function).parameters.items():
            takes, meaning = (shared | own)[name]
            if parameter.default is None:
                takes += ", optional"
            elif parameter.default is not parameter.empty:
                takes += f", default {parameter.default!r}"
            indented = fill(meaning, 92, initial_indent="    ", subsequent_indent="    ")
            lines += [f"{name} : {takes}", indented]
        lead, heading, rest = (inspect.getdoc(function) or "").partition("Returns\n-------")
        function.__doc__ = lead + "\n".join(lines) + f"\n\n{heading}{rest}"
        return function

    return describe
