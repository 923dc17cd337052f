"""A warning about a result."""

from dataclasses import dataclass
from enum import IntEnum


class Severity(IntEnum):
    """How much a caution takes away from a result. The greatest is shown first."""

    NOTE = 1  # worth knowing, though the figures stand
    IMPROVABLE = 2  # another run may do better
    ROUGH = 3  # the figures are less sure than they look
    USELESS = 4  # the model is not shown to be worth having
    MISLEADING = 5  # the figures may be plain wrong


@dataclass(frozen=True)
class Caution:
    """`code` is stable; `message` says what was seen and then the remedy."""

    code: str
    message: str
    severity: Severity = Severity.NOTE

    def __str__(self) -> str:
        return self.message
