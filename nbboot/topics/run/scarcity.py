"""Where the data are too few for sure figures, whatever more of them would do for the model."""

from nbboot.topics.reading import Result

FEW_ROWS = 30
FEW_GROUPS = 10
FEW_IN_CLASS = 10
FEW_IN_SMALL_CLASS = 25
SMALL_CLASS = 0.15


def training_groups(result: Result) -> int | None:
    groups: int | None = result.facts["training_groups"] or result.facts["group_count"]
    return groups


def has_uneven_groups(result: Result) -> bool:
    return bool((result.facts["effective_groups"] or FEW_GROUPS) <= FEW_GROUPS / 2)


def rare_classes(result: Result) -> dict[str, int]:
    counts = result.facts["training_class_counts"] or result.facts["class_counts"] or []
    small = SMALL_CLASS * sum(counts) * 2 / max(2, len(counts))
    least = max(FEW_IN_CLASS, min(FEW_IN_SMALL_CLASS, small))
    classes = zip(result.facts["labels"] or [], counts, strict=True)
    return {label: rows for label, rows in classes if rows < least}


def is_scarce(result: Result) -> bool:
    groups = training_groups(result)
    few_groups = groups is not None and (groups < FEW_GROUPS or has_uneven_groups(result))
    return few_groups or result.training_rows < FEW_ROWS or bool(rare_classes(result))
