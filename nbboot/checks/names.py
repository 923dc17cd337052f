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
# These name things too, but where they count up they may well be inputs, as a trial is in learning.
_OTHER_THINGS = """
    trial session visit unit class classroom pair twin dyad couple cohort replicate rep arm country
    region district county village town city firm company shop branch lab laboratory machine
    operator rater judge observer teacher doctor mother dam sire dog cat pig sheep horse chick nest
    colony field transect quadrat strain variety subjects participants patients groups plots
    teilnehmer versuchsperson participante
"""
OTHER_THINGS = frozenset(_OTHER_THINGS.split())
# A number or an index of one of these measures something, even where it counts up.
_MEASURES = """
    year quarter month week day hour minute second time period season date age dose cycle step
    epoch iteration generation visit session atomic mass price
"""
MEASURES = frozenset(_MEASURES.split())
IDENTIFIERS = frozenset({"id", "uid", "pid", "identifier", "key", "rowname", "rownames", "seqn"})
NUMBERINGS = frozenset(
    {"no", "nr", "num", "number", "nummer", "numero", "número", "numéro", "nro", "#", "code"}
    | {"index", "idx", "sno", "slno", "srno", "nbr", "sn"}
)
FILLERS = frozenset({"s", "sl", "sr", "lfd", "study", "test", "de", "name", "names", "col"})
AMOUNTS = frozenset({"per", "of", "n"})  # "cost per case" and "No. of plot" measure something
# What pandas, R and this reader call a column that has no name.
BLANK = re.compile(r"|unnamed: ?[\d.]+|\.\.\.\d+|column \d+_*|level_0|__index_level_\d__|_n_?")
GLUED = re.compile(r"(.+?)(id|no|nr|num|number|nummer)")


def names_things(name: str) -> bool:
    """True of `subject`, `Group code` and `zip_code`, but not of `subject age`."""
    words = _words(name)
    if not words or AMOUNTS.intersection(words):
        return False
    named = THINGS | OTHER_THINGS | (NUMBERINGS - {"index", "number"})
    return is_identifier(name) or words[-1] in named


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


def is_numbering(name: str) -> bool:
    """True of `Flower no.` and `image index`, but not of `week no` or `No. of children`."""
    words = set(_words(name))
    return not NUMBERINGS.isdisjoint(words) and words.isdisjoint(AMOUNTS | MEASURES)


def _words(name: str) -> list[str]:
    spelt = re.sub(r"№|\b[Nn][°º]|^[Ss]/[Nn]$", " no ", name)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", spelt)
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+|#", spaced.casefold()):
        glued = GLUED.fullmatch(word)
        words += glued.groups() if glued and glued[1] in THINGS else [word]
    return words
