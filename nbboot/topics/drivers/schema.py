"""Each input's importance and effect, and the coefficients of a linear model."""

from nbboot.results.declarations import Coordinate, Entry, Schema, Variable

SCHEMAS = (
    Schema(
        "What drives it",
        ("validation",),
        "All of it describes the chosen level. Inputs that stand in for each other share one "
        "importance, and the first of them has their curve.",
        variables=(
            Variable(
                "importance",
                "input",
                "share by which held-out loss rises without the input's information",
                "It is NaN for the inputs that were not measured, in a table of very many.",
            ),
            Variable("importance_interval", "input bound", "interval of the importance"),
            Variable(
                "effect",
                "input stretch label?",
                "mean held-out prediction when the input is set to the values of a stretch",
                "A stretch holds at least five rows. NaN pads the unused ones.",
            ),
            Variable("effect_interval", "input stretch bound label?", "band around the effect"),
            Variable(
                "effect_x",
                "input stretch",
                "mean of the input in the stretch",
                "A category is its position in the fact `inputs`.",
            ),
            Variable(
                "coefficient",
                "coefficient_term",
                "coefficient of a linear or logistic model, in the input's own units",
                "Without a penalty, it is infinite where the likelihood rises for ever, and NaN "
                "where the rows do not determine it.",
            ),
            Variable(
                "coefficient_interval",
                "coefficient_term bound",
                "interval of the coefficient",
                "An end is infinite where the rows set no bound.",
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
            Entry("overlaps", "the pairs of inputs that do so only in part", absent=[]),
            Entry("dependent", "the sets of inputs that are linearly dependent", absent=[]),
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
                "the category of each input that its others are set against",
            ),
        ),
    ),
)
