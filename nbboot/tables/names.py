"""What a column's name says about its values: that they name things, or number the rows."""

import re

# English, and the commonest words of Spanish, German and French.
_THINGS = """
    subject subj participant patient person individual respondent student pupil child employee
    customer client user member donor volunteer animal mouse rat cow bird fish plant tree specimen
    sample case record rec row line obs observation entry item serial seq sequence ref reference
    group cluster stratum block batch lot plot site station centre center clinic hospital ward
    school household family litter cage tank pen plate well farm herd team store room device run
    sujeto paciente muestra caso fila registro grupo lote parcela
    proband probe fall zeile gruppe sujet échantillon cas ligne groupe
"""
THINGS = frozenset(_THINGS.split())
IDENTIFIERS = frozenset({"id", "uid", "pid", "identifier", "key", "rowname", "rownames", "seqn"})
NUMBERINGS = frozenset(
    {"no", "nr", "num", "number", "nummer", "numero", "número", "numéro", "nro", "#", "code"}
    | {"index", "idx", "sno", "slno", "srno"}
)
FILLERS = frozenset({"s", "sl", "sr", "lfd", "study", "test", "de", "name", "names"})
AMOUNTS = frozenset({"per", "of", "n"})  # "cost per case" and "No. of plot" measure something
# What pandas, R and this reader call a column that has no name.
BLANK = re.compile(r"|unnamed: ?[\d.]+|\.\.\.\d+|column \d+_*|level_0|__index_level_\d__|_n_?")
GLUED = re.compile(r"(.+?)(id|no|nr|num|number|nummer)")


def names_things(name: str) -> bool:
    """True of `subject`, `Group code` and `zip_code`, but not of `subject age`."""
    words = _words(name)
    if not words or AMOUNTS.intersection(words):
        return False
    return is_identifier(name) or words[-1] in THINGS | (NUMBERINGS - {"index", "number"})


def is_identifier(name: str) -> bool:
    """True of `id`, `PassengerId` and `Case #`, which can be nothing else."""
    words = _words(name)
    if not words or AMOUNTS.intersection(words):
        return False
    numbered = not THINGS.isdisjoint(words) and not NUMBERINGS.isdisjoint(words)
    return words[-1] in IDENTIFIERS or words[0] == "id" or (numbered and may_number_rows(name))


def may_number_rows(name: str) -> bool:
    """True of a blank name, `No.`, `index` and `obs`, but not of `price index` or `week no`."""
    if BLANK.fullmatch(name.strip().casefold()):
        return True
    words = set(_words(name)) - FILLERS
    return bool(words) and words <= THINGS | NUMBERINGS | IDENTIFIERS


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub(r"№|\b[Nn][°º]", " no ", name))
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+|#", spaced.casefold()):
        glued = GLUED.fullmatch(word)
        words += glued.groups() if glued and glued[1] in THINGS else [word]
    return words
