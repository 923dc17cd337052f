"""Which rows are of one subject, and so must not be split between fitting and testing."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.checks.columns import IDENTIFIERS, NUMBERINGS, _words

# With fewer, holding subjects out tells too little.
LEAST_SUBJECTS = 8
_SUBJECTS = """
    subject subj participant patient person respondent donor animal mouse rat specimen sujeto
    paciente proband sujet
"""
SUBJECTS = frozenset(_SUBJECTS.split())
STEM = re.compile(r"^(.*\d.*?)[-_./ ](?:\d{1,2}|[A-Za-z])$")


@dataclass(frozen=True, eq=False)
class Subjects:
    """`codes` holds a group from 0 for each row of the table; a row with no subject has its own.

    `how` is "column" (the values of `column` name the subjects), "stem" (they do without their
    last part, as in `S01-2`) or "copies" (near copies with one target; `column` is None).
    """

    codes: np.ndarray
    column: Hashable | None
    how: str


def find_subjects(
    table: pd.DataFrame, target: pd.Series, inputs: Sequence[Hashable]
) -> Subjects | None:
    """The subjects that the table shows, or None where its rows look independent.

    `table` is the user's whole table, and may hold the target. `target` has a value for each of its
    rows, by position; both may have gaps. `inputs` names the columns in use. The caller leaves
    `column` out of the inputs, and recodes `codes` if it drops rows. `screening.screen` needs
    nothing but the sample's `groups`.
    """
    for name, cells in table.items():
        words = set(_words(str(name)))
        if name != target.name and words and words <= SUBJECTS | IDENTIFIERS | NUMBERINGS:
            for how in ("column", "stem") if words - NUMBERINGS else ():
                codes = _codes(cells, how)
                if LEAST_SUBJECTS <= codes.max(initial=0) + 1 < len(codes):
                    return Subjects(codes, name, how)
    return None


def same_subjects(
    table: pd.DataFrame,
    target: pd.Series,
    inputs: Sequence[Hashable],
    column: Hashable | None,
    how: str,
) -> np.ndarray | None:
    """The groups of a later table, by the `column` and `how` that the first one gave.

    None where the table lacks that column, or shows no near copies.
    """
    return _codes(table[column], how) if column in table.columns else None


def _codes(cells: pd.Series, how: str) -> np.ndarray:
    if how == "stem":
        cells = cells.astype("string").str.replace(STEM, r"\1", regex=True)
    codes = pd.factorize(cells)[0]
    return np.asarray(pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0])
