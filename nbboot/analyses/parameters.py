"""What `help()` says of each parameter that several analyses share."""

import inspect
from collections.abc import Callable
from textwrap import fill
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

SHARED = {
    "model": (
        "Family, estimator or callable",
        "A family such as `Auto()` or `Spline()`, any object with `fit` and `predict`, or a "
        "function of no arguments that makes a fresh one. Your object is never changed.",
    ),
    "X": (
        "DataFrame or array",
        "One row a case; a vector is one input. Text, booleans and categoricals are categories, "
        "and dates count as days. A pandas, polars or Arrow table keeps its column names.",
    ),
    "y": (
        "array or str",
        "The target, or the name of its column in `X`. Rows are matched by position.",
    ),
    "inputs": (
        "list of str, optional",
        "The columns of `X` to predict from. By default, all but those named as `y`, `groups` or "
        "`time`.",
    ),
    "missing": (
        '{"keep", "drop"}, default "keep"',
        "What happens to a row with an empty input. A row with no target is always left out.",
    ),
    "groups": (
        "array or str, optional",
        "The group of each row, such as a patient. A group's rows stay together in every split.",
    ),
    "time": (
        "array or str, optional",
        "When each row was observed. A fit is then scored only on later rows.",
    ),
    "by": (
        "array or str, optional",
        "A column, such as the site, whose groups each get their own figures. It changes no fit, "
        "and a column named here stays an input unless `inputs` leaves it out.",
    ),
    "task": (
        '{"auto", "regression", "classification"}, default "auto"',
        'With "auto", the target holds classes if it is text, boolean, categorical or two-valued, '
        "or if the model is a classifier.",
    ),
    "positive": ("label, optional", "The positive one of two labels; by default the last sorted."),
    "population": (
        'str or population, default "model"',
        'How resamples are drawn: "model" keeps the observed inputs and draws new targets, while '
        '"nonparametric", "parametric" and "smoothed" draw the inputs again too.',
    ),
    "at": (
        "DataFrame or array, optional",
        "Inputs at which to split the error, in place of the rows.",
    ),
    "replicates": (
        "int, optional",
        "How many resamples the model is refitted to: 500, or fewer for a slow model.",
    ),
    "folds": ("int, optional", "The number of folds; 10 by default, and 5 past 5,000 rows."),
    "repeats": (
        "int, optional",
        "How often the folds are drawn afresh; 10 by default, or fewer if fits are dear.",
    ),
    "holdout": (
        "float, optional",
        "A share of the rows to keep back, on which the chosen model is scored once.",
    ),
    "penalty": (
        "float, optional",
        "The price of a degree of freedom in the criterion `regularized`. By default it is twice "
        "the noise over the rows.",
    ),
    "prior": (
        "list, dict or callable, optional",
        "The weight of each level in the criterion `bayes`. By default they are 1, 1/2, 1/3 and so "
        "on, simplest first.",
    ),
    "metric": (
        "str, callable, list or dict, optional",
        "Metrics of your own, beside the built-in ones: a function of `(y_true, y_pred)`, a "
        "function of `(estimator, X, y)`, or a scikit-learn scorer or its name.",
    ),
    "threshold": (
        "float, default 0.5",
        "The probability above which the positive one of two labels is predicted.",
    ),
    "confidence": ("float, default 0.95", "The confidence of every interval."),
    "rng": (
        "int or numpy.random.Generator, optional",
        "The source of randomness. The seed that was used is kept in the result.",
    ),
    "n_jobs": ("int, optional", "How many processes fit at once, or -1 for every core."),
    "progress": (
        "bool or callable, optional",
        "Whether to show a progress bar, or a function of `(done, total)` to call instead.",
    ),
    "checkpoint": ("path, optional", "A folder in which to keep finished work, to resume from."),
}


def described(**own: tuple[str, str]) -> Callable[[Function], Function]:
    """Write the docstring's section of parameters, from `SHARED` and the function's `own`."""

    def describe(function: Function) -> Function:
        lines = ["Parameters", "----------"]
        for name in inspect.signature(function).parameters:
            kind, meaning = (SHARED | own)[name]
            lines += [
                f"{name} : {kind}",
                fill(meaning, 92, initial_indent="    ", subsequent_indent="    "),
            ]
        lead, heading, rest = (inspect.getdoc(function) or "").partition("Returns\n-------")
        function.__doc__ = lead + "\n".join(lines) + f"\n\n{heading}{rest}"
        return function

    return describe
