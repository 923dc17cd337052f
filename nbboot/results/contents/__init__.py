"""What each kind of result may hold. Its checks and docs/results.md follow from this."""

from functools import cache

from nbboot.results.contents import classes, error, model, run, split, statistic
from nbboot.results.schema import Declarations

SCHEMAS = (
    run.EVERY_RESULT,
    run.MODEL_RESULTS,
    run.ONE_MODEL,
    run.ROWS,
    run.ROWLESS_PEOPLE,
    statistic.STATISTIC,
    error.HEADLINE,
    error.ESTIMATES,
    error.EVALUATION,
    error.COMPARISON,
    error.STAKES,
    classes.DECISIONS,
    model.COMPLEXITY,
    split.CUBE,
    split.SHARES,
    error.LEARNING,
    model.DRIVERS,
    error.TRUST,
    error.SUBGROUPS,
    classes.PROBABILITIES,
)


@cache
def declarations(kind: str, questions: tuple[str, ...] | None = None) -> Declarations:
    """All that a result of this kind may hold; or, given an outcome's `questions`, what it does."""
    asked = (one for one in SCHEMAS if questions is None or one.question in ("", *questions))
    return Declarations(kind, asked)
