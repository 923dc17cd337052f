"""How many fits each step of an analysis gets."""

from dataclasses import dataclass

from nbboot.checks.arguments import whole
from nbboot.models.family import Fitter

# Past this many rows, one pass of five folds is as steady as many passes of ten are below it.
MANY_ROWS = 5_000
# Up to this many rows the luck of the folds counts for most, so they get the most repeats.
FEW_ROWS = 500
# Dear fits repeat their folds until about this many rows were held out, which steadies the figures.
LEAN_HELD_OUT = 600


@dataclass(frozen=True)
class Plan:
    """How many fits a level each step gets."""

    folds: int
    repeats: int
    inner_repeats: int
    replicates: int
    side_replicates: int
    bootstraps: int
    learning_repeats: int
    most_left_out: int

    @classmethod
    def choose(
        cls,
        fitters: list[Fitter],
        folds: int | None = None,
        repeats: int | None = None,
        replicates: int | None = None,
    ) -> "Plan":
        """One plan for fitters that share a sample; the slowest sets it."""
        rows, slow = len(fitters[0].sample), any(fitter.slow for fitter in fitters)
        if any(fitter.lean for fitter in fitters):
            return cls._lean(rows, folds, repeats, replicates)
        large = rows > MANY_ROWS
        if folds is None:
            folds = 5 if large else 10
        if repeats is None:
            repeats = 1 if large else 10 if rows <= FEW_ROWS else 3
        if replicates is None:
            replicates = 100 if slow else 500
        repeats, replicates = whole("repeats", repeats), whole("replicates", replicates, least=2)
        return cls(
            folds=whole("folds", folds, least=3),
            repeats=repeats,
            inner_repeats=min(repeats, 4) if slow else repeats,
            replicates=replicates,
            side_replicates=min(replicates, 20 if large else 50 if slow else 100),
            bootstraps=min(replicates, 100) if large else replicates,
            learning_repeats=1 if slow else min(repeats, 3),
            most_left_out=200 if slow else 1_000,
        )

    @classmethod
    def _lean(
        cls, rows: int, folds: int | None, repeats: int | None, replicates: int | None
    ) -> "Plan":
        """The fewest fits that keep the figures steady. More rows need fewer."""
        if folds is None:  # the inner loop fits every pair of folds
            folds = 10 if rows <= FEW_ROWS else 8 if rows <= 2_000 else 5
        if repeats is None:
            repeats = min(max(round(LEAN_HELD_OUT / rows), 1), 4)
        if replicates is None:
            replicates = 40 if rows <= FEW_ROWS else 30
        repeats, replicates = whole("repeats", repeats), whole("replicates", replicates, least=2)
        return cls(
            folds=whole("folds", folds, least=3),
            repeats=repeats,
            inner_repeats=min(repeats, 2 if rows < 200 else 1),
            replicates=replicates,
            side_replicates=min(replicates, max(8, replicates // 4)),
            bootstraps=min(replicates, max(20, replicates // 2)),
            learning_repeats=1,
            most_left_out=0,
        )
