"""Random streams whose draws do not depend on how the work is cut up."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from nbboot.errors import InputError

BLOCK_NUMBERS = 2**15
MAX_BLOCK = 128


def resolve_seed(rng: Any) -> int:
    """The integer that stands for `rng` (SPEC 7) and repeats the run when passed as `rng`."""
    try:
        generator = np.random.default_rng(rng)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"rng={rng!r} is not valid. Give a whole number from 0, or a numpy Generator."
        ) from error
    return int(rng) if isinstance(rng, Integral) else int(generator.integers(2**53))


def block_size(rows: int) -> int:
    """Replicates that share a generator. Changing this changes every seed's draws."""
    return max(1, min(MAX_BLOCK, BLOCK_NUMBERS // rows))


@dataclass(frozen=True)
class Stream:
    """One named source of randomness within a run."""

    seed: int
    name: str

    def generator(self, index: int = 0) -> np.random.Generator:
        key = (zlib.crc32(self.name.encode()), index)
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def blocks(
        self, replicates: range, rows: int
    ) -> Iterator[tuple[np.random.Generator, range, slice]]:
        """Each block that `replicates` touch: its generator, its replicates, the part wanted.

        The caller draws the whole block and keeps the part, so that a replicate's draws depend
        on the seed and its own number alone.
        """
        size = block_size(rows)
        for index in range(replicates.start // size, -(-replicates.stop // size)):
            start = index * size
            wanted = slice(max(replicates.start - start, 0), replicates.stop - start)
            yield self.generator(index), range(start, start + size), wanted
