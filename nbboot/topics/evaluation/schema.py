"""The final model's figures on a second table, beside those that it promised."""

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable

SCHEMAS = (
    Schema(
        "A test on other rows",
        ("evaluation",),
        "The final model's `evaluate` gives it. It holds no row of either table.",
        variables=(
            Variable("performance", "metric", "performance on these rows", required=True),
            Variable(
                "performance_interval", "metric bound", "interval of performance", required=True
            ),
            Variable(
                "baseline", "metric", "performance of the training rows' average", required=True
            ),
            Variable(
                "promised",
                "metric",
                "performance that the validation promised",
                "It is NaN for a model from `select`, which promises nothing.",
                required=True,
            ),
            Variable("promised_interval", "metric bound", "interval that was promised"),
            Variable("coverage", "", "share of a quantity's rows inside their intervals"),
            Variable("coverage_interval", "bound", "interval of that share"),
            Variable(
                "shift",
                "input",
                "distance between the input's values here and in training",
                "It is the largest difference in the share of rows below a value, near the middle, "
                "in a category, or empty.",
                required=True,
            ),
            Variable(
                "shifted", "input", "whether that is beyond chance, and over 0.1", required=True
            ),
        ),
        coordinates=(
            Coordinate("metric", "measure of performance"),
            Coordinate("input", "name of the input"),
        ),
        settings=(
            Entry("task", "`regression` or `classification`"),
            Entry("target", "the target's name"),
            Entry("model", "the validated model's `repr`"),
            Entry("family", "its name"),
            Entry("chosen_model", "the chosen level, in words"),
            Entry("threshold", "the probability above which the positive label is predicted", 0.5),
            Entry("missing", "whether rows with an empty input were kept or dropped", "keep"),
            Entry("metric", "the first metric that the validation asked for by name"),
        ),
        facts=(
            Entry("labels", "the classes as text, with the positive one last of two; or `null`"),
            Entry("output", "what a classifier gives, as in the validation", absent="probability"),
            Entry("higher_is_better", "the metrics for which a higher value is better", []),
            Entry("training_rows", "the rows that the model learnt from"),
            Entry("lacking", "the validation's `groups` or `time` that this table lacks", []),
            Entry("shifts", "how each shifted input differs, in words", absent={}),
            Entry("extrapolated_rows", "the rows that are marked as extrapolated", absent=0),
            Entry("seen_rows", "the rows that equal a training row, target included", absent=0),
            Entry("chance_seen_rows", "as many of those as coarse columns may give by chance", 0),
        ),
    ),
)
