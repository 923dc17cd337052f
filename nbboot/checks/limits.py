"""The sizes past which nbboot refuses, and the check against available memory."""

from nbboot.checks.memory import free_memory
from nbboot.errors import InputError

MIN_ROWS = 8
MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_COLUMNS = 2_000
MAX_CATEGORY_LEVELS = 500
MAX_CLASSES = 50
MAX_POLYNOMIAL_TERMS = 1_000
MAX_LEVELS = 200
CUBE_POINTS = 2_000
LARGEST = 1e140  # squares and their sums stay finite


def require_memory(size: float, what: str, remedy: str) -> None:
    """Refuse an array of `size` bytes that would take over half of the free memory."""
    free = free_memory()
    if size > free / 2:
        raise InputError(
            f"{what} would take {size / 1e9:,.1f} GB, more than half of the {free / 1e9:,.1f} GB "
            f"of free memory. {remedy}"
        )
