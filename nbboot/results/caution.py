"""A warning about a result."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Caution:
    """`code` is stable; `message` says what was seen and then the remedy."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message
