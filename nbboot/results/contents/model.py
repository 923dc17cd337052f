"""How complex a model should be, and what drives it."""

from collections.abc import Iterator

import xarray as xr

from nbboot.results.schema import Coordinate, Entry, Schema, Variable, differ, estimate


def _choice_holds(ds: xr.Dataset) -> Iterator[str]:
    levels = ds["complexity"].values.tolist()
    if "cv" not in ds["criterion"].values:
        yield "the criterion 'cv' is gone"
    picks = [ds["chosen"].item(), *ds["choice"].dropna("rule").values.tolist()]
    yield from (f"the level {pick!r} is not in its grid" for pick in picks if pick not in levels)
    if ds["tied"].dtype.kind != "b" or not ds["tied"].any():
        yield "'tied' no longer marks the best levels"
    for name in ("win_share", "prior", "posterior"):
        if name in ds and ds[name].notnull().any() and differ(ds[name].sum(), 1, 1e-6):
            yield f"{name!r} does not add up to 1"


COMPLEXITY = Schema(
    "The choice of level",
    ("selection", "validation"),
    variables=(
        Variable(
            "score",
            "criterion complexity",
            "score of each level",
            "Lower is better. The criteria are `train`, `cv`, `loo`, `aic`, `bic`, "
            "`regularized`, `mdl` and `bayes`, where each applies.",
            required=True,
        ),
        Variable("cv_se", "complexity", "standard error of the cross-validated loss"),
        Variable("choice", "rule", "level that each rule picks", required=True),
        Variable("chosen", "", "level that nbboot recommends", required=True),
        Variable(
            "tied",
            "complexity",
            "whether the level ties with the best",
            "A tie is within one paired standard error of the best `cv` score.",
            required=True,
        ),
        Variable("win_share", "complexity", "share of resamples that choose the level"),
        Variable(
            "effective_df",
            "complexity",
            "effective degrees of freedom",
            "The score `regularized` is `train + penalty * effective_df`.",
        ),
        Variable("penalty_choice", "penalty", "level that the regularised error picks"),
        Variable("model_bits", "complexity", "bits that describe the model"),
        Variable(
            "data_bits",
            "complexity",
            "bits that describe the targets, given the model",
            "The score `mdl` is the sum of the two.",
        ),
        Variable("log_evidence", "complexity", "log of the marginal likelihood"),
        Variable(
            "prior",
            "complexity",
            "prior probability of the level",
            "The score `bayes` is `-log(prior) - log_evidence`.",
        ),
        Variable("posterior", "complexity", "posterior probability of the level"),
        Variable("is_test", "row", "whether the holdout kept the row back"),
        Variable("test_error", "", "chosen model's loss on the rows that were kept back"),
    ),
    coordinates=(
        Coordinate("criterion", "way of scoring a level"),
        Coordinate("rule", "rule that picks a level"),
        Coordinate("penalty", "price of a degree of freedom"),
    ),
    settings=(
        Entry("holdout", "the share of the rows that was kept back, or `null`"),
        Entry("penalty", "the price of a degree of freedom in `regularized`"),
    ),
    facts=(
        Entry("alike_levels", "whether all the levels predict the same", absent=False),
        Entry(
            "grid_edge",
            "`simple` or `complex` when the best level is at an end of the grid that could be "
            "extended, and otherwise `null`",
        ),
    ),
    checks=(_choice_holds,),
)


DRIVERS = Schema(
    "What drives it",
    ("validation",),
    "All of it describes the chosen level. Inputs that stand in for each other share one "
    "importance, and the first of them has their curve.",
    variables=(
        *estimate(
            "importance",
            "input",
            "share by which held-out loss rises without the input's information",
            "It is NaN for the inputs that were not measured, in a table of very many.",
        ),
        *estimate(
            "effect",
            "input stretch label?",
            "mean held-out prediction when the input is set to the values of a stretch",
            "A stretch holds at least five rows. NaN pads the unused ones.",
        ),
        Variable(
            "effect_x",
            "input stretch",
            "mean of the input in the stretch",
            "A category is its position in the fact `inputs`. A date is in days since 1970,"
            " unless the fact `effect_cycles` names it.",
        ),
        *estimate(
            "coefficient",
            "coefficient_term",
            "coefficient of a linear model, in the input's own units",
            "Without a penalty, it is infinite where the likelihood rises for ever, and NaN where"
            " the rows do not determine it. An end of its interval is infinite where the rows set"
            " no bound.",
        ),
        Variable(
            "coefficient_rows",
            "coefficient_term",
            "rows that the coefficient rests on",
            "For a category, it is the fewer of its own and its reference category's.",
        ),
        Variable(
            "coefficient_for_truth",
            "coefficient_term",
            "whether the interval is one for the true coefficient",
            "If not, it only shows how much a shrunken estimate varies.",
        ),
        Variable(
            "coefficient_separates",
            "coefficient_term",
            "whether the term separates the classes",
            "It is 1 if that drives the coefficient up, -1 if down, and otherwise 0.",
        ),
        Variable(
            "coefficient_dependent",
            "coefficient_term",
            "whether the term is linearly dependent on others, and so is not identified",
        ),
    ),
    coordinates=(Coordinate("coefficient_term", "term of the model"),),
    facts=(
        Entry("stand_ins", "the sets of inputs that stand in for each other", absent=[]),
        Entry(
            "effect_cycles",
            "for each date whose effect runs along a cycle, which one. Its `effect_x` then counts "
            "from 0: the `weekday` from Monday, the `season` in months, or the `time_of_day` in "
            "steps of two hours",
            absent={},
        ),
        Entry("overlaps", "the pairs of inputs that do so only in part", absent=[]),
        Entry("dependent", "the sets of inputs that are linearly dependent", absent=[]),
        Entry("formula_terms", "for each term of a formula, whether enough people stand behind it"),
        Entry("separated", "whether the terms separate the classes", absent=False),
        Entry(
            "separating",
            "for each coefficient that separates the classes, the term that is the cause: "
            "its own, or the category that it is set against",
            absent={},
        ),
        Entry(
            "coefficients",
            "whether they are `log_odds`, whether they are `shrunk`, and the `references`: "
            "the category of each input that its others are set against. A slope's exponential is "
            "the `ratio` of `odds`, `rate` or `hazard`, if any; the first `intercepts` terms are "
            "no slopes; and `robust` intervals allow for weights or overdispersion",
        ),
        Entry(
            "equation",
            "a linear model in full: its `link`, the `coefficients` of its `terms` for each score, "
            "the `fills` of empty cells, any `constants` and `limits`, and what a page may show",
        ),
        Entry(
            "not_proportional",
            "the inputs whose hazard ratio in `Cox` clearly changes with time",
            absent=[],
        ),
    ),
)
