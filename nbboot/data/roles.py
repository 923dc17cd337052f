"""What each column of a table is taken for, as what kind, and why.

A guess needs a name or values that can hardly mean anything else, since one that harms an ordinary
table is worse than none.
"""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.checks.columns import (
    AMOUNTS,
    holds_numbers,
    is_identifier,
    is_numbering,
    may_number_rows,
    names_things,
    words_of,
)
from nbboot.errors import InputError

NEARLY_ALL = 0.9  # a count that was typed in has a few slips
SPARSEST_COUNT = 3  # a shuffled count still fills its range, even if two rows in three were removed
BODY_SPREAD = 0.35  # the weights of people or cars vary by less than this share of their mean
LEAST_DURATIONS = 8
MOST_ENDINGS = 4
SAME_ORDER = 0.99  # a rank correlation that only rounding keeps from 1


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# Names are in English and Spanish, without accents.
_CODE = re.compile(
    r"(.* )?(code|zip|zipcode|postcode|postal|fips|plz|sku|naics|isco|icd|codigo)( no| num)?"
    r"|(codigo|clave|fips) .*|[a-z]*(county|product|area|item|store|postal)code"
    # Alone, or with a unit or a place of sampling, COD is a water's chemical oxygen demand.
    r"|cod (de )?(post|prov|mun|com|dep|dpto|dist|reg|pais|ine|prod|cli|art|tienda)\w*"
    r"|county|district|region|province|municipality|(census )?tract"
    r"|condado|distrito|provincia|municipio|comuna"
)
# Matched against a name without its spaces.
# A sample or a case may be put on the scales, and `dwt` may be a dad's.
_EITHER_WEIGHT = re.compile(
    r"(final|base)?(sample|samp|design|respondent|case|p|d|an)(weights?|wgh?t|wt)"
)
_SURVEY_WEIGHT = re.compile(
    r"(final|base)?(survey|svy|sampling|prob|probability|poststrat\w*|ps"
    r"|rak(ed?|ing)|expansion|analysis|household|hh|pop|population|ip|per)"
    r"(weights?|wgh?t|wt)|weight(survey|sampling|design)|(final|fnl)(wgt|wt)|ipt?w|pspwght"
    r"|wt(int|mec)(yr|prp)|wtss(all|nr)?|llcpwt|(peso|pesos)(de|del|dela)?(muestr(al|ales|eo)"
    r"|encuesta|diseno)|ponder(a|ador|acion)(muestral|final)?|fexp|facexp|factorel"
    r"|(factor|fac)(de)?(exp|expansion|elevacion|ponderacion)"
)
_WEIGHT = re.compile(r"(final|person)?(weights?|wgh?t|wt|pw|peso)(final)?")
_SURVEY = _set("psu stratum strata fpc respondent estrato upm conglomerado encuestado")
_BODY = _set("height length bmi altura talla estatura longitud imc")

_DURATIONS = _set(
    "time times days weeks months years duration stop tstop tiempo dias semanas meses anos anios "
    "duracion"
)
_PERIODS = _set("day week month tenure")
_FOLLOW_UP = _set(
    "survival surv follow followup fu stime dtime rtime lenfol tte ttr supervivencia sobrevida "
    "seguimiento os pfs dfs rfs"
)
_CENSORING = _set(
    "censored censor censoring cens cnsr uncensored censurado censurada censura censurados"
)
_ENDINGS = _set(
    "event death dead died deceased alive survived relapse relapsed recur recurrence progression "
    "failure failed fail fustat fstat vital rejection evento muerte muerto fallecido "
    "fallecimiento defuncion exitus vivo recaida recidiva fallo falla rechazo"
)
_FATES = _set("event dead died death deceased alive evento muerto muerte fallecido exitus vivo")
_STATES = _set("status stat delta outcome estado estatus desenlace")
_FILLERS = _set(
    "to of in until at is up last overall total free observed obs indicator flag occurred right "
    "de del en hasta la el al global"
)


@dataclass(frozen=True)
class Role:
    """`role` is target, input, left_out or the option that names it, such as groups or event.

    `kind` is number, category or date.
    `why` is "given" for the user's own choice, "" for a plain input, and else the code of a guess.
    """

    column: Hashable
    role: str
    kind: str
    why: str = ""


def kind_of(column: pd.Series) -> str:
    if column.dtype.kind == "m" or holds_numbers(column):
        return "number"
    held = pd.api.types.infer_dtype(column, skipna=True)
    is_date = column.dtype.kind == "M" or held in ("date", "datetime", "period")
    return "date" if is_date else "category"


def as_labels(column: pd.Series) -> pd.Series:
    """Numbers or dates as a category. Whole numbers that a gap made floats are whole again."""
    if kind_of(column) == "category":
        return column
    if column.dtype.kind == "f" and all(map(float.is_integer, column.dropna().tolist())):
        cells = [cell if pd.isna(cell) else int(cell) for cell in column]
        column = pd.Series(cells, column.index, object, column.name)
    return column.astype(object).astype("category")


def as_dates(column: pd.Series) -> pd.Series:
    return pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)


def guess_role(name: Hashable, table: pd.DataFrame, drops_rows: bool, is_listed: bool) -> Role:
    """For a column that may be an input. One that the user listed as such is never left out.

    `drops_rows` says that a row with an empty input will be dropped.
    """
    column = table[name]
    kind, filled = kind_of(column), column.dropna()
    is_code = kind == "number" and _is_code(str(name), filled)
    if kind == "category" and _holds_iso_dates(filled):
        return Role(name, "input", "date", "text_dates")
    if not is_listed and (fault := _fault(column, kind, table, drops_rows)):
        return Role(name, "left_out", kind, fault)
    if is_code or (kind == "category" and _has_leading_zeros(filled)):
        if filled.nunique() <= min(limits.MAX_CATEGORY_LEVELS, len(filled) / 2):
            return Role(name, "input", "category", "code_name" if is_code else "leading_zeros")
        if not is_listed:
            return Role(name, "left_out", "category", "many_codes")
    return Role(name, "input", kind)


def _fault(column: pd.Series, kind: str, table: pd.DataFrame, drops_rows: bool) -> str:
    filled = column.dropna()
    if filled.empty:
        return "empty"
    if column.dtype.kind in "mMbc" or kind == "date":
        return ""
    if kind == "number":
        name, values = str(column.name), filled.to_numpy(dtype=float)
        if _numbers_rows(name, values, len(column)):
            return "row_numbers"
        return "survey_weight" if _is_survey_weight(name, values, table.columns) else ""
    try:
        if filled.nunique() > len(filled) / 2:
            return "row_names"
    except TypeError:  # a cell holds a list, which `Layout` refuses by name
        return ""
    # Remarks, whose gaps would cost most rows.
    return "sparse_text" if drops_rows and len(filled) < len(column) / 2 else ""


def _numbers_rows(name: str, values: np.ndarray, rows: int) -> bool:
    """In a sorted table, a row's number gives its target away."""
    if (values != np.rint(values)).any():
        return False
    if is_identifier(name):
        return len(np.unique(values)) > rows / 2
    # "index" or "obs" may be a measurement, so it must also behave as a count does.
    if len(np.unique(values)) < NEARLY_ALL * rows:
        return False
    # "cell number" rises too, but not one by one.
    if not may_number_rows(name) or words_of(name) == ["number"]:
        return is_numbering(name) and bool(np.ptp(values) * NEARLY_ALL <= rows)
    steps = np.diff(values)
    in_order = max((steps > 0).mean(), (steps < 0).mean()) >= NEARLY_ALL if len(steps) else False
    return bool(in_order or np.ptp(values) <= SPARSEST_COUNT * rows)


def _is_code(name: str, filled: pd.Series) -> bool:
    words = words_of(name)
    is_short = words == ["cp"]  # a Spanish postcode, or a heat capacity
    is_shared_id = is_identifier(name) and filled.nunique() <= len(filled) / 2
    is_named = _CODE.fullmatch(" ".join(words)) or is_shared_id or is_short
    if not is_named or AMOUNTS.intersection(words) or filled.dtype.kind == "m":
        return False
    values = np.unique(filled.to_numpy(dtype=float))
    # Two values are the same to a model either way.
    is_whole = len(values) > 2 and values[0] >= 0 and (values == np.rint(values)).all()
    return bool(is_whole and (not is_short or (values[0] >= 1000 and values[-1] >= 10_000)))


def is_varied_text(column: pd.Series) -> bool:
    """Text that would be left out as row names, though its name does not say that it is those."""
    is_text = pd.api.types.infer_dtype(column, skipna=True) == "string"
    name, filled = str(column.name), column.dropna()
    is_named = names_things(name) or _CODE.fullmatch(" ".join(words_of(name)))
    return is_text and not is_named and filled.nunique() > len(filled) / 2


def _holds_iso_dates(filled: pd.Series) -> bool:
    if pd.api.types.infer_dtype(filled) != "string" or filled.empty:
        return False
    is_spelt = all(re.match(r"\d{4}-\d\d-\d\d", cell) for cell in filled.unique())
    return is_spelt and bool(as_dates(filled).notna().all())


def _has_leading_zeros(filled: pd.Series) -> bool:
    if pd.api.types.infer_dtype(filled) != "string" or filled.empty:
        return False
    labels = filled.unique()
    return all(map(str.isdigit, labels)) and any(re.match(r"0\d", label) for label in labels)


def _is_survey_weight(name: str, values: np.ndarray, columns: Iterable[Hashable]) -> bool:
    """A plain `weight` must average one, or stand beside a survey's design and no body."""
    joined = "".join(words_of(name))
    if not any(kind.fullmatch(joined) for kind in (_SURVEY_WEIGHT, _EITHER_WEIGHT, _WEIGHT)):
        return False
    if values.min() < 0 or not 0 < values.mean() < np.inf:
        return False
    beside = {word for other in columns for word in words_of(other)}
    off = abs(values.mean() - 1)
    is_uneven = values.std() > BODY_SPREAD * values.mean()
    is_scaled = off < 0.005 and values.std() > 0.1  # packs of 1 kg average one too
    if _EITHER_WEIGHT.fullmatch(joined):
        return bool(is_uneven or is_scaled or beside & _SURVEY)
    if _SURVEY_WEIGHT.fullmatch(joined):
        return True
    if beside & _BODY:
        return False
    return bool(is_scaled or (beside & _SURVEY and (is_uneven or off < 0.1)))


def refuse_follow_up(target: pd.Series, others: Iterable[pd.Series], time: Hashable) -> None:
    """Stop where the target is one half of a follow-up time and how it ended.

    `others` are the inputs, and the column called `time` that orders the rows.
    """

    def remedy(duration: pd.Series, ending: pd.Series) -> str:
        return (
            f"To predict the risk of the event, make {duration.name!r} the target, and give "
            f"{ending.name!r} as --event (event=)."
        )

    for other in others:
        way_on = "name the inputs with --inputs (inputs=)"
        if other.name != time:
            way_on += f", or leave {other.name!r} out with --exclude (exclude=)"
        if _is_follow_up(target, other):
            raise InputError(
                f"The target {target.name!r} looks like a follow-up time, and {other.name!r} like "
                "how it ended. Where it was cut short, the true time is longer, so predictions "
                f"would be too low. {remedy(target, other)} "
                f"To go on all the same, {way_on}."
            )
        if _is_follow_up(other, target):
            harm = (
                "It is no date by which to order the rows, so leave --time out."
                if other.name == time
                else "It is not known beforehand, and as an input it would flatter the model."
            )
            raise InputError(
                f"The target {target.name!r} looks like how a follow-up ended, and {other.name!r} "
                f"like how long it lasted. {harm} {remedy(other, target)} "
                f"To go on without it, {way_on}."
            )


def refuse_later_news(time: pd.Series, event: pd.Series, inputs: list[pd.Series]) -> None:
    """Stop where inputs tell how a follow-up went, as a second time and its flag do."""
    if kind_of(time) != "number":
        return
    for start in inputs:
        is_named = _parts(start.name) - {"time"} in ({"start"}, {"tstart"})
        if is_named and kind_of(start) == "number" and _starts_late(start, time):
            raise InputError(
                f"{start.name!r} and {time.name!r} look like the two ends of a stretch of "
                "follow-up, but every row must be followed from time 0. Give one row for each "
                f"subject. To go on all the same, leave {start.name!r} out with --exclude "
                "(exclude=)."
            )
    times = [one for one in inputs if _is_follow_up(one, event) or _shares_times(one, time)]
    flags = [one for one in inputs if _tells_ending(one, event, bool(times))]
    if names := list(dict.fromkeys(repr(one.name) for one in (*times, *flags))):
        raise InputError(
            f"What is in {', '.join(names)} seems to be known only after the follow-up, so as an "
            "input it would flatter the model. Leave it out with --exclude (exclude=). If it was "
            "known at the start, name the inputs with --inputs (inputs=)."
        )


def _in_days(column: pd.Series) -> pd.Series:
    return (column / pd.Timedelta(days=1) if column.dtype.kind == "m" else column).astype(float)


def _starts_late(start: pd.Series, stop: pd.Series) -> bool:
    return bool((_in_days(start) > 0).any() and not (_in_days(start) > _in_days(stop)).any())


def _shares_times(column: pd.Series, time: pd.Series) -> bool:
    """Two follow-ups of one person often end together. Or it is the same one, in another unit."""
    if kind_of(column) != "number":
        return False
    both = pd.concat([_in_days(column), _in_days(time)], axis=1).dropna()
    own, other = both.to_numpy().T
    if len(np.unique(own[own == other])) >= LEAST_DURATIONS and (own == other).mean() > 0.1:
        return bool(min((own < other).mean(), (own > other).mean()) < 1 - NEARLY_ALL)
    is_varied = both.nunique().min() >= LEAST_DURATIONS
    return bool(is_varied and both.corr("spearman").iloc[0, 1] > SAME_ORDER)


def _tells_ending(column: pd.Series, event: pd.Series, has_time: bool) -> bool:
    """By its name, or by being the event under other labels. A "status" needs a time beside it."""
    both = pd.concat([column.astype("string"), event.astype("string")], axis=1).dropna()
    if not 2 <= (kinds := both.iloc[:, 0].nunique()) <= MOST_ENDINGS:
        return False
    words, pairs = _parts(column.name), both.value_counts()
    if words & (_ENDINGS | _CENSORING) and words <= _ENDINGS | _CENSORING | _STATES | _FOLLOW_UP:
        return True
    if has_time and any(re.fullmatch("[a-z]?(stat|status)", word) for word in words):
        return len(words - _FOLLOW_UP) == 1
    is_copy = len(pairs) == max(kinds, both.iloc[:, 1].nunique()) and both.iloc[:, 1].nunique() > 1
    return bool(is_copy and len(both) - pairs.max() >= LEAST_DURATIONS)


def _parts(name: Hashable) -> set[str]:
    """The words that matter, where "rfstime" is two."""
    words = re.sub(r"(?<=\w\w)(time|days|status)\b", r" \1", " ".join(words_of(name)))
    return set(words.split()) - _FILLERS


def _is_follow_up(time: pd.Series, flag: pd.Series) -> bool:
    timed, flagged = _parts(time.name), _parts(flag.name)
    is_t = str(time.name).casefold() == "t"  # T1 is as likely a thermometer
    is_censoring = bool(flagged & _CENSORING)
    if is_censoring:  # beside that, any name of a time will do
        is_named = timed == {"t"} or bool(timed & (_DURATIONS | _FOLLOW_UP | _PERIODS))
    else:
        is_named = (
            bool(timed & (_DURATIONS | _FOLLOW_UP) or is_t)
            and timed <= _DURATIONS | _FOLLOW_UP | _ENDINGS | {"t"}
            and bool(flagged)
            and flagged <= _ENDINGS | _STATES | _FOLLOW_UP
        )
    if not is_named or kind_of(time) != "number" or kind_of(flag) == "date":
        return False
    times = _in_days(time.dropna())
    endings = flag.dropna().astype(str).unique()
    if not 2 <= len(endings) <= MOST_ENDINGS or times.nunique() < 3 or times.min() < 0:
        return False
    if is_censoring or (timed & (_FOLLOW_UP | _ENDINGS) and flagged & _ENDINGS):
        return True
    if holds_numbers(flag):
        is_flag = bool(flag.dropna().isin(range(MOST_ENDINGS)).all())
    else:  # a status of "ok" or "married" ends nothing
        labels = {word for ending in endings for word in words_of(ending)}
        is_flag = bool(flagged & _ENDINGS or labels & (_FATES | _CENSORING | {"true"}))
    # Some follow-ups end early, and they do not step evenly as a clock or a schedule does.
    counts = times.value_counts().sort_index()
    is_schedule = counts.nunique() == 1 and len(np.unique(np.diff(counts.index).round(9))) == 1
    is_spread = len(counts) >= LEAST_DURATIONS and times.min() <= times.median() / 2
    is_hour_of_day = timed <= {"time", "tiempo"} and 23 <= times.max() < 24
    return is_flag and is_spread and not (is_schedule or is_hour_of_day)
