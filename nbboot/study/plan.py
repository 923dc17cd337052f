"""How many fits each step of an analysis gets."""

from dataclasses import dataclass

from nbboot.checks.arguments import whole
from nbboot.models.family import Fitter

# Past this many rows, one pass of five folds is as steady as many passes of ten are below it.
MANY_ROWS = 5_000
# Up to this many rows the luck of the folds counts for most, so they get the most repeats.
FEW_ROWS = 500
# Refits in the cube: this many leave a variance 6% of Monte Carlo error, and a slow model's 14%.
REPLICATES, SLOW_REPLICATES = 500, 100
# The populations that were not asked for only show a mean over the points, which needs fewer.
SIDE_REPLICATES, SLOW_SIDE_REPLICATES, LARGE_SIDE_REPLICATES = 100, 50, 20
# The nested loop costs the most fits, and gains little from further repeats than these.
SLOW_INNER_REPEATS = 4
# Leaving out one row at a time is worth its fits up to this many rows.
MOST_LEFT_OUT, SLOW_MOST_LEFT_OUT = 1_000, 200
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
        large, side = rows > MANY_ROWS, SLOW_SIDE_REPLICATES if slow else SIDE_REPLICATES
        if folds is None:
            folds = 5 if large else 10
        if repeats is None:
            repeats = 1 if large else 10 if rows <= FEW_ROWS else 3
        if replicates is None:
            replicates = SLOW_REPLICATES if slow else REPLICATES
        repeats, replicates = whole("repeats", repeats), whole("replicates", replicates, least=2)
        return cls(
            folds=whole("folds", folds, least=3),
            repeats=repeats,
            inner_repeats=min(repeats, SLOW_INNER_REPEATS) if slow else repeats,
            replicates=replicates,
            side_replicates=min(replicates, LARGE_SIDE_REPLICATES if large else side),
            bootstraps=min(replicates, SLOW_REPLICATES) if large else replicates,
            learning_repeats=1 if slow else min(repeats, 3),
            most_left_out=SLOW_MOST_LEFT_OUT if slow else MOST_LEFT_OUT,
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
