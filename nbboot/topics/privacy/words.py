"""How a page speaks of what it leaves off."""

from nbboot.stats.local_error import LEAST_ROWS
from nbboot.topics.reading import Result

UNNAMED = "(a small class)"
TO_SHOW = "For your own use, the option show_rows leaves nothing off."


def too_few(result: Result) -> str:
    return f"fewer than {LEAST_ROWS} {'groups' if result.settings['groups'] else 'rows'}"


def small_class(result: Result) -> str:
    some = result.settings.get("time") or "is_test" in result.ds
    return f"A class has {too_few(result)}{' among those learnt from or scored' if some else ''}"


def class_names(result: Result, labels: list[str]) -> list[str]:
    """In quotes, with those that are not named as one."""
    named = [f"'{label}'" for label in labels if label != UNNAMED]
    unnamed = len(result.withheld.small) if UNNAMED in labels else 0
    return named + [f"{unnamed} too small to name"] * bool(unnamed)
