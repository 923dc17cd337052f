"""What every result records about its run, and what a model's result records about its rows."""

from nbboot.results.schema import (
    BOUNDS,
    KINDS,
    MODEL_KINDS,
    ONE_MODEL_KINDS,
    Coordinate,
    Entry,
    Schema,
    Variable,
)

EVERY_RESULT = Schema(
    "Every result",
    KINDS,
    coordinates=(Coordinate("bound", "end of an interval", tuple(BOUNDS)),),
    settings=(
        Entry("analysis", "the function that was called"),
        Entry("call", "the Python call that repeats the run, with names in place of the data"),
        Entry("seed", "the seed, which repeats the run when it is passed as `rng`"),
        Entry("groups", "the name of the groups' column, `true` for an array, or `null`"),
        Entry("language", "the language in which it is shown by default; `null` is English"),
        Entry("confidence", "the confidence of every interval", absent=0.95),
    ),
    facts=(
        Entry("rows", "the rows that were used, held-out ones included"),
        Entry("rows_dropped", "the rows that were left out for empty cells", absent=0),
        Entry("group_count", "the number of groups, or `null`"),
        Entry(
            "fits", "the fits that were made, or the resamples on which a statistic was computed"
        ),
        Entry("failed_fits", "how many of those failed", absent=0),
        Entry("first_error", "the message of the first failure"),
        Entry("absent", "a code for why each criterion, metric or interval is left out", absent={}),
        Entry(
            "source",
            "for a run from a file: the `table`'s name, `notes` on what was assumed in reading it "
            "and in choosing the model, and the `command`",
        ),
    ),
)

MODEL_RESULTS = Schema(
    "Every result about a model",
    MODEL_KINDS,
    settings=(
        Entry("task", "`regression`, `classification`, `survival`, `counts` or `ordinal`"),
        Entry("target", "the target's name"),
        Entry("targets", "the names of all the targets, where several shared their folds"),
        Entry("time", "the name of the time column, `true` for an array, or `null`"),
        Entry("weights", "the same for the weights"),
        Entry("event", "the same for how each follow-up ended"),
        Entry("exposure", "the same for the exposure of a count"),
        Entry("reference", "by input, the category that the user set its others against"),
        Entry(
            "subjects",
            "where nbboot found the groups: their `column`, and `how` they show, which is by the "
            "whole `column`, by its `stem`, or as near `copies`",
        ),
        Entry("missing", "whether rows with an empty input were kept or dropped", absent="drop"),
        Entry("folds", "the number of folds"),
        Entry("repeats", "how often the folds were drawn afresh"),
        Entry("threshold", "the probability above which the positive label is predicted", 0.5),
    ),
    facts=(
        Entry(
            "inputs",
            "for each input: its `name`, its `categories` or `null`, and whether it is a `date`, "
            "whose values are days since 1970",
        ),
        Entry(
            "roles",
            "for each `column` of the table: its `role`, its `kind`, and a code for `why`",
            absent=[],
        ),
        Entry("rows_void", "the rows that were left out for a weight or an exposure of 0", 0),
        Entry("rare_reference", "whether a `reference` has too few people to name", absent=False),
        Entry("usual_order", "for plain classes that seem to have an order: places in `labels`"),
        Entry("gaps", "the number of empty cells in each input that has any", absent={}),
        Entry("rows_with_gaps", "the rows that were kept with an empty input", absent=0),
        Entry("preparation", "whether your estimator's inputs were `filled` or `coded`", absent=[]),
        Entry("labels", "the classes as text, with the positive one last of two; or `null`"),
        Entry(
            "outcome",
            "for survival: the `horizon`, whether it `is_picked` by nbboot, whether durations "
            "were taken `in_days`, and the `endings`, "
            "which give each label's status: 0 is censored, 1 the event and 2 a competing one",
            absent={},
        ),
        Entry(
            "follow_up",
            "for survival: the rows that by the horizon were `censored`, had the `event` or a "
            "`competing` one, or were still `followed`; and whether all these `are_common`",
        ),
        Entry(
            "weighting",
            "with weights: as many rows of equal weight as would be `effective` alike, the "
            "fewest that hold `half` of the weight, and whether the table `is_tally` of cases",
        ),
        Entry("class_counts", "the rows in each class"),
        Entry(
            "output",
            "whether a classifier gives a `probability`, a squashed `score` or a hard `label`",
            absent="probability",
        ),
        Entry("training_rows", "the rows that a holdout leaves to learn from"),
        Entry("training_class_counts", "those rows by class"),
        Entry("training_groups", "the groups among those rows"),
        Entry("effective_groups", "as many groups of equal size as would tell the same"),
        Entry("duplicate_rows", "rows that copy an earlier one and can land in another fold", 0),
        Entry("chance_duplicates", "as many copies as coarse columns may give by chance", 0),
        Entry("leaks", "the inputs that give the target away", absent=[]),
        Entry("identifiers", "the inputs that number or name the rows", absent=[]),
        Entry("suspect_codes", "by column, repeated values that may stand for an empty cell", {}),
        Entry("few_values", "how many values a target taken as a quantity has, if only a few"),
        Entry("unconverged_fits", "the fits that stopped at their limit of steps", absent=0),
    ),
)

ONE_MODEL = Schema(
    "Results about one model",
    ONE_MODEL_KINDS,
    variables=(
        Variable("y", "row column?", "target", "A class is its position in the fact `labels`."),
        Variable("row_weight", "row", "weight of the row", "The weights have a mean of 1."),
        Variable("row_group", "row", "number of the row's group"),
    ),
    coordinates=(
        Coordinate("complexity", "level of the model"),
        Coordinate("row", "position in the table"),
        Coordinate("column", "part of a target that has several"),
        Coordinate("input", "name of the input"),
        Coordinate("label", "class"),
    ),
    settings=(
        Entry("model", "the model's `repr`"),
        Entry("family", "the model's name, such as `Polynomial`"),
        Entry("level_name", "what a level measures, such as `degree`"),
        Entry("formula", "the terms, if the model was specified beforehand by a formula"),
        Entry("shown_formula", "the formula for others, if it names a category of a few people"),
        Entry("ordered", "whether each level is more complex than the one before", absent=True),
    ),
    facts=(Entry("learnt_rows", "for each level, how many of the training rows a fit uses"),),
)

ROWS = Schema(
    "The rows",
    ("selection", "validation"),
    "With `y`, these are all that `final_model` needs to fit the chosen level again.",
    variables=(
        Variable("row_inputs", "row input", "inputs of each row", "They are coded as `x` is."),
        Variable("row_trains", "row", "whether the final model learns from the row"),
        Variable("row_time", "row", "rank of the row's time"),
        Variable(
            "probe_inputs",
            "probe_table probe input",
            "points at and between the rows",
            "They are kept for a model of your own, so that `final_model` can know it again.",
        ),
        Variable(
            "probe_prediction",
            "probe_table probe label?",
            "the chosen level's prediction at each probe",
            "It is NaN for a table of probes that the model refuses.",
        ),
        Variable(
            "model_weights",
            "model_weight",
            "weights of the chosen `Network`",
            "Its training follows rounding, so another processor would find others.",
        ),
    ),
    settings=(
        Entry(
            "spec",
            "the `model`'s name and `arguments` as data, "
            "with `own` in the place of any object of yours",
        ),
    ),
    facts=(
        Entry("layout", "the inputs' names, types and categories, as they were in the table"),
        Entry("reading", "how a file spelt each column; every later table is read in the same way"),
        Entry("label_values", "the classes, with the type that they had in the table"),
        Entry("probed_level", "the place in `complexity` of the level with probes or weights"),
        Entry(
            "network",
            "a chosen network's `layers`, its number of `weights`, and how it was trained",
        ),
        Entry("outline", "a digest of how that level's model is written"),
    ),
)


ROWLESS_PEOPLE = Schema(
    "The people in a result that holds no rows",
    ("comparison", "evaluation"),
    facts=(Entry("small_classes", "the places in `labels` of classes of under five people", []),),
)
