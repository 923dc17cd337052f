"""Find, by trial fits, the form in which an estimator takes a sample."""

import operator
import re
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.data.layout import Input
from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.fitter import PROBABILITY_SLACK
from nbboot.models.user.grouping import Grouping
from nbboot.models.user.isolation import quiet, seed_generators
from nbboot.models.user.maker import Maker
from nbboot.models.user.parts import comes_from, has_threshold, is_standard, library, parts
from nbboot.models.user.picking import picked_by
from nbboot.models.user.training import (
    Feed,
    Reader,
    TakesNoWeights,
    TargetForm,
    Training,
    ends_in_network,
    feeds,
    has_awkward_names,
    has_exposure,
    has_text,
)
from nbboot.models.user.weighting import gains_by_routing
from nbboot.outcomes.counts import Counts
from nbboot.outcomes.numbers import Numbers
from nbboot.outcomes.ordered import Ordered
from nbboot.stats.decomposition import all_classes

# These only choose which error is shown when no form works.
_OF_GAPS = re.compile(r"NaN|\bNaT|\bNA\b|missing value|converge in Linear", re.IGNORECASE)
_OF_TEXT = re.compile(r"convert|dtype|'str'|strings?\b|non-numeric|Timestamp", re.IGNORECASE)
_OF_CHANGES = re.compile(r"column|feature.names|KeyError|DataFrame|shapes? ", re.IGNORECASE)


def choose_training(maker: Maker, sample: Sample, output: str) -> Training:
    """The form of the inputs and targets, and then the way in which any weights go."""
    if sample.weights is None and not has_exposure(sample):
        return _choose_form(maker, sample, output)
    plain = without_weights(sample)
    training, estimator = _choose_form(maker, plain, output), maker()
    routes = gains_by_routing(estimator) and not training.config.get("enable_metadata_routing")
    errors = []
    for way in [replace(training, routes=True)] * routes + [training]:
        errors.append(_failure(way, sample))
        if not errors[-1]:
            return way
    if _failure(training, plain):  # the run's own fits will show that error
        return training
    raise TakesNoWeights(
        f"{type(estimator).__name__} can be fitted, but not with the rows' weights or exposure as "
        f"its sample_weight ({errors[-1]}). Use a model that can, such as nbboot.Auto()."
    )


def without_weights(sample: Sample) -> Sample:
    """Counts become their rates, as plain numbers."""
    if isinstance(sample.outcome, Counts):
        sample = replace(sample, y=sample.outcome.values(sample.y), outcome=Numbers())
    return replace(sample, weights=None)


def _choose_form(maker: Maker, sample: Sample, output: str) -> Training:
    """The first way that works, or else the one whose fits fail with the estimator's own error."""
    options = _options(maker, sample, output)
    if len(options) == 1:
        return options[0]
    if _reads_labels_as_numbers(maker, sample, output):
        options.sort(key=lambda training: not training.feed.codes)
    failures: list[tuple[Training, str]] = []
    for training in options:
        if training.feed.codes and (problem := _too_many_categories(sample)):
            if any(_OF_TEXT.search(error) for _, error in failures) or not failures:
                raise InputError(problem)
        elif error := _failure(training, sample):
            failures.append((training, error))
        else:
            return training
    own = [each for each, error in failures if not _blames_form(error, each.feed, sample)]
    return own[0] if own else failures[0][0]


def _reads_labels_as_numbers(maker: Maker, sample: Sample, output: str) -> bool:
    """A model that would refuse a category spelt in words takes one of digits for a quantity."""
    inputs = sample.layout.inputs
    if not any(map(_has_digits, inputs)):
        return False
    picked = picked_by(maker())
    worded = [_in_words(i) if _has_digits(i) and not picked(i.name) else i for i in inputs]
    if all(map(operator.is_, worded, inputs)):
        return False
    sample = replace(sample, layout=replace(sample.layout, inputs=tuple(worded)))
    uncoded = (one for one in _options(maker, sample, output) if not one.feed.codes)
    return all(_failure(training, sample) for training in uncoded)


def _has_digits(item: Input) -> bool:
    if not item.guards_digits or len(item.categories or ()) <= 2:
        return False
    return bool(pd.to_numeric(pd.Series(item.categories).map(str), errors="coerce").notna().all())


def _in_words(item: Input) -> Input:
    words = tuple(f"label {category}" for category in item.categories or ())
    is_categorical = isinstance(item.dtype, pd.CategoricalDtype)
    dtype = pd.CategoricalDtype(words, item.dtype.ordered) if is_categorical else item.dtype
    return replace(item, categories=words, dtype=dtype if dtype.kind == "O" else np.dtype(object))


def sets_own_threshold(maker: Maker, sample: Sample, output: str) -> bool:
    """Whether a classifier's `predict` is seen to name a class that is not its likeliest."""
    if not any(map(_may_decide, parts(maker()))):
        return False
    sample = without_weights(sample)
    training = _choose_form(maker, sample, output)
    # Some rows are held out, since a model may be sure of all that it has learnt.
    rows = np.setdiff1d(np.arange(len(sample)), np.argsort(sample.y, kind="stable")[1::2])
    with training.isolated(), warnings.catch_warnings(action="ignore"):
        try:
            fitted = training.run(0, sample, rows, (sample.x, sample.y), sample.x)
            chances = all_classes(fitted.predict(sample.x))
            seed_generators(0)
            named = replace(
                fitted, reader=Reader(training.form.spelling(sample.labels, sample.y[rows]))
            ).predict(sample.x)
        except Exception:  # the run's own fits will show the error
            return False
    passed_over = chances.max(axis=1) - (chances * all_classes(named)).sum(axis=1)
    return bool((passed_over > PROBABILITY_SLACK).any())


def _may_decide(part: Any) -> bool:
    predicts = hasattr(part, "predict") and library(part) not in ("catboost", "keras")
    return has_threshold(part) or (predicts and not is_standard(part))


def _may_read_dates(part: Any) -> bool:
    """Whether it may want a table as it came. To the others, a date is at best a large number."""
    picks = ("ColumnTransformer", "FunctionTransformer", "Encoder")
    return not is_standard(part) or type(part).__name__.endswith(picks)


def _options(maker: Maker, sample: Sample, output: str) -> list[Training]:
    estimator = maker()
    pieces = parts(estimator)
    grouping = Grouping.of(estimator, sample.groups is not None)
    libraries = tuple(
        name for name in ("torch", "skorch", "keras") if any(comes_from(p, name) for p in pieces)
    )

    def ways(inputs: list[Feed], forms: list[TargetForm], single: bool = False) -> list[Training]:
        return [
            Training(maker, feed, form, output, grouping, single, libraries)
            for feed in inputs
            for form in forms
        ]

    inputs = feeds(sample, reads_dates=any(map(_may_read_dates, pieces)))
    given, dense = TargetForm(), TargetForm(numbered=True, dense=True)
    if sample.has_classes and sample.outcome.columns:  # follow-ups have only one form
        return ways(inputs, [given])
    if "skorch" in libraries:
        dtype = None if any(map(ends_in_network, pieces)) else np.float32
        forms = [TargetForm(True, dtype=np.float32, column=column) for column in (True, False)]
        if sample.has_classes:
            forms = [TargetForm(True, dtype=np.int64), *reversed(forms)]
        # The last is for a network in double precision, or one that embeds whole numbers.
        return ways(feeds(sample, dtype), forms, single=True) + ways(feeds(sample)[:1], [given])
    if any(comes_from(piece, "xgboost") for piece in pieces):
        return ways(inputs, [dense])
    if comes_from(estimator, "lightgbm") and has_awkward_names(sample.layout):
        return ways(feeds(sample, float), [given])  # it would complain past `quiet`, from C
    spellings = [form.spelling(sample.labels, sample.y) for form in (given, dense)]
    same = sample.labels is None or np.array_equal(*np.array(spellings, dtype=object))
    if same or all(map(is_standard, pieces)):
        return ways(inputs, [given])
    # A model that heeds the order of the classes takes it from how they sort.
    return ways(inputs, [dense, given] if isinstance(sample.outcome, Ordered) else [given, dense])


def _failure(training: Training, sample: Sample) -> str:
    """The error of a fit to all rows, or nothing if it works."""
    with quiet(), training.isolated(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            rows, data = np.arange(len(sample)), (sample.x, sample.y)
            training.run(0, sample, rows, data, sample.x, sample.weights).predict(sample.x)
        except Exception as error:  # the user's code may raise anything
            return f"{type(error).__name__}: {error}"
    # PyTorch only warns when it compares every output with every target.
    return next((str(w.message) for w in caught if "target size" in str(w.message)), "")


def _blames_form(error: str, feed: Feed, sample: Sample) -> bool:
    leaves_gaps = bool((feed.gappy & ~feed.fills).any())
    return bool(
        (leaves_gaps and _OF_GAPS.search(error))
        or (has_text(sample.layout) and not feed.codes and _OF_TEXT.search(error))
        or (feed.preparation and _OF_CHANGES.search(error))
    )


def _too_many_categories(sample: Sample) -> str:
    for item in sample.layout.inputs:
        if (count := len(item.categories or ())) > limits.MAX_CATEGORY_LEVELS:
            return (
                f"The model takes no text, and input {item.name!r} has {count:,} categories; "
                f"nbboot codes at most {limits.MAX_CATEGORY_LEVELS}. Merge the rare ones, leave "
                "the column out, or put an encoder in a pipeline."
            )
    return ""
