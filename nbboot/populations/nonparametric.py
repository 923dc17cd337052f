"""The population as copies of the sample."""

from dataclasses import dataclass
from typing import ClassVar

from nbboot.checks.arguments import whole


@dataclass(frozen=True)
class Nonparametric:
    """Copies of the sample.

    `size` is the N of a finite population. When N is under 20n and no multiple of n, the rows
    that complete the population are drawn afresh every `refresh` replicates.
    """

    name: ClassVar[str] = "nonparametric"

    size: int | None = None
    refresh: int = 100

    def __post_init__(self) -> None:
        if self.size is not None:
            object.__setattr__(self, "size", whole("size", self.size))
        object.__setattr__(self, "refresh", whole("refresh", self.refresh))
