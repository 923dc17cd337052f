"""Read a column of labels, in which `NA` or `None` may be a label like any other."""

import re
import unicodedata
from collections import Counter, defaultdict

import numpy as np
import pandas as pd

from nbboot.tables.grid import Column, as_text
from nbboot.words.notes import note

# Spellings of a missing number that are also words, names or symbols.
ALSO_LABELS = frozenset({"Na", "Nan", "Nat", "nat", "NAT", "Null"})
TRUTHS = {"true": True, "false": False}
PLAIN_WORDS = frozenset(
    {"yes", "no", "true", "false", "male", "female", "low", "med", "high", "pos", "neg", "pass"}
    | {"fail", "ok", "on", "off", "si", "sí", "good", "bad"}
)
REGIONS = frozenset({"eu", "europe", "emea", "apac", "asia", "latam"})
RARE = 0.2


def read_labels(column: Column, gaps: set[str], notes: list[str]) -> pd.Series:
    """`gaps` are the spellings that stand for a missing number elsewhere in the file."""
    texts = [unicodedata.normalize("NFC", as_text(value)) for value in column.values]
    sure = {text for text, gap in zip(texts, column.missing, strict=True) if not gap}
    doubtful = set(texts) - sure - {""}
    kept = {text for text in doubtful if _is_label(text, sure, gaps)}
    if kept:
        notes.append(note("missing_word_kept", column=column.name))
    if doubtful - kept:
        notes.append(note("missing_word", column=column.name))
    counts: Counter[str] = Counter()
    for text, count in zip(texts, column.counts.tolist(), strict=True):
        if text in sure or text in kept:
            counts[text] += count
    if all(text.lower() in TRUTHS for text in counts):
        truths = [TRUTHS.get(text.lower(), np.nan) for text in texts]
        return column.spread(np.array(truths, dtype=object if column.missing.any() else bool))
    labels = _merge_spellings(counts, column.name, notes)
    return column.spread(np.array([labels.get(text, np.nan) for text in texts], dtype=object))


def _is_label(text: str, others: set[str], gaps: set[str]) -> bool:
    lowered = {other.lower() for other in others}
    if text == "NA":  # North America or Namibia, among other codes
        codes = all(re.fullmatch("[A-Z]{2,5}", other) for other in others)
        return bool(lowered & REGIONS) or (codes and not lowered <= PLAIN_WORDS)
    if text.strip("-") == "":
        return "+" in others
    return text not in gaps and (text in ALSO_LABELS or text.lower() in ("none", "nil", "missing"))


def plainly(text: str) -> str:
    """What labels have in common that look alike: they differ in spaces or in Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


def loosely(text: str) -> str:
    """What labels have in common that differ only in case, spacing or a final period."""
    return plainly(text).casefold().rstrip(".")


def _merge_spellings(counts: Counter[str], name: str, notes: list[str]) -> dict[str, str]:
    """Each label's usual spelling. Case can carry meaning (Aa, aa), so only slips are merged."""
    alike = defaultdict(list)
    plain: Counter[str] = Counter()
    for text, count in counts.most_common():
        alike[loosely(text)].append(text)
        plain[plainly(text)] += count
    labels = {}
    for key, spellings in alike.items():
        usual, seen = spellings[0], dict[str, str]()
        for text in spellings:
            is_rare = plain[plainly(text)] <= RARE * plain[plainly(usual)]
            slip = key in PLAIN_WORDS or (len(key) > 2 and is_rare)
            labels[text] = usual if slip else seen.setdefault(plainly(text), text)
    if len(set(labels.values())) < len(labels):
        notes.append(note("labels_merged", column=name))
    if len(set(labels.values())) > len(alike):
        notes.append(note("labels_kept_apart", column=name))
    return labels
