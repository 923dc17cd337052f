"""What are a linear model's coefficients, and on how many rows does each rest?"""

import numpy as np

from nbboot.data.gaps import with_calendar
from nbboot.data.layout import Input
from nbboot.data.sample import Sample
from nbboot.models.family import Coefficients
from nbboot.models.linear.coefficients import TermMatrix
from nbboot.models.proportional.cox import CoxLikelihood, proportionality
from nbboot.results.people import People
from nbboot.stats.local_error import LEAST_ROWS
from nbboot.study.answer import Answer
from nbboot.study.coefficients import coefficient_bounds
from nbboot.study.study import Study

# Nobody reads more than this, and the final model gives them all on request.
MOST_TERMS = 300
# The chance that any input is named where all hazards are proportional.
FALSE_ALARMS = 0.01


def answer(study: Study, chosen: int, fit: Coefficients, confidence: float) -> Answer:
    found, sample = Answer(), with_calendar(study.sample)
    bounds = coefficient_bounds(study, chosen, fit, confidence)
    table, references = bounds.table(sample), {}
    rows, sources = np.full(len(fit.terms), len(sample)), np.array(fit.sources)
    if (design := TermMatrix(sample)).describes(fit):  # each cycle's terms are its own
        sources[fit.intercepts :] = [term.place for term in design.terms]
        if fit.ratio == CoxLikelihood.ratio:
            found.facts["not_proportional"] = _not_proportional(study, sample)
    causes = np.tile(np.array(fit.terms, dtype=object), (len(bounds.lower), 1))
    for place, (item, column) in enumerate(zip(sample.layout.inputs, sample.x.T, strict=True)):
        own = np.flatnonzero(sources == place)
        sizes = _sizes(item, column, People.of(sample.groups, len(sample)))
        if item.categories is not None:
            named = {f"{item.name} = {label}": label for label in item.categories}
            for term in (term for term in sizes if term in named and term not in fit.terms):
                # The intercept and every other category are measured from this one.
                measured = [*range(fit.intercepts), *own]
                rows[measured] = np.minimum(rows[measured], sizes[term])
                causes[bounds.by_reference & (sources == place)] = term
                if sizes[term] >= LEAST_ROWS:
                    references[str(item.name)] = str(named[term])
        # A family of the user's may name its terms otherwise, and then gets the fewest.
        fewest = min(sizes.values())
        rows[own] = np.minimum(rows[own], [sizes.get(fit.terms[term], fewest) for term in own])
    found.coords["coefficient_term"] = list(table.index)
    found.put_estimate("coefficient", table[["estimate", "lower", "upper"]].to_numpy())
    found.put(coefficient_rows=np.tile(rows, len(bounds.lower)))
    found.put(coefficient_for_truth=bounds.for_truth.ravel())
    found.put(coefficient_separates=bounds.separates.ravel())
    found.put(coefficient_dependent=np.tile(bounds.dependent, len(bounds.lower)))
    separating = np.flatnonzero(bounds.separates)
    found.facts["separating"] = {table.index[place]: causes.flat[place] for place in separating}
    found.facts["separated"] = bounds.together or bool(len(separating))
    found.facts["coefficients"] = {
        "log_odds": fit.are_log_odds,
        "ratio": "odds" if fit.are_log_odds else fit.ratio,
        "intercepts": fit.intercepts,
        "robust": bounds.robust,
        "shrunk": fit.shrunk,
        "references": references,
    }
    return found


def _not_proportional(study: Study, sample: Sample) -> list[str]:
    """A date's cycles are tested apart, and go by its name."""
    chances = proportionality(sample, None if sample.independent else study.units.codes)
    inputs = sample.layout.inputs
    places = (place for place, chance in chances.items() if chance * len(chances) < FALSE_ALARMS)
    owners = {
        place if inputs[place].date_place is None else inputs[place].date_place for place in places
    }
    return [str(item.name) for place, item in enumerate(inputs) if place in owners]


def _sizes(item: Input, column: np.ndarray, people: People) -> dict[str, int]:
    """The rows behind each term that the input could have."""
    empty = np.isnan(column)
    values, counts = np.unique(column[~empty], return_counts=True)
    if item.categories is None:
        # A number that is the same in all rows but a few is a rare category by another name.
        sizes = {str(item.name): int(counts.sum() - counts.max(initial=0))}
    else:
        if item.date_place is not None:  # a page cannot count the people behind a weekday
            is_common = np.isin(values, people.common_values(column))
            counts = np.where(is_common, counts, counts.clip(max=LEAST_ROWS - 1))
        labels = [item.categories[int(code)] for code in values]
        sizes = {f"{item.name} = {k}": int(n) for k, n in zip(labels, counts, strict=True)}
    gaps = int(min(empty.sum(), (~empty).sum()))
    return sizes | ({f"{item.name} is empty": gaps} if empty.any() else {})
