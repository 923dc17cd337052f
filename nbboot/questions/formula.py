"""Which of a formula's terms rest on enough people for a page to name them?"""

import ast

import numpy as np

from nbboot.models.formula import Formulated
from nbboot.results.people import People
from nbboot.study.answer import Answer
from nbboot.study.formula import names_few
from nbboot.study.study import Study


def mark_terms(study: Study, found: Answer) -> None:
    """Adds to `found`, which has the coefficients. A term's name may hold a category's label."""
    assert isinstance(study.family, Formulated)
    design = study.family.design(study.sample)
    people = People.of(study.sample.groups, len(study.sample))
    terms, inputs = design.sample.layout.names, study.sample.layout.names
    common = np.array([people.varies(column) for column in design.sample.x.T])
    for cells, affected in design.baselines():
        if not people.common(cells)[cells[cells >= 0]].all():
            common &= ~affected
    for factor in design.factors:
        if names_few(factor, design, people):
            common &= [factor.name not in term for term in terms]
    found.facts["formula_terms"] = dict(zip(terms, common.tolist(), strict=True))
    for factor in design.factors:
        is_category = factor.levels is not None and factor.names(True) != [factor.name]
        is_category &= not names_few(factor, design, people)
        if is_category and factor.labels and people.enough(factor.columns(design.x)[0] > 0):
            [place, *_] = factor.places.values()
            name = inputs[place] if isinstance(factor.node, ast.Name) else factor.name
            found.facts["coefficients"]["references"][name] = factor.labels[0]
    if named := found.facts.get("not_proportional"):  # by input, and not by term
        places = set().union(*(design.sources[terms.index(term)] for term in named))
        found.facts["not_proportional"] = [inputs[place] for place in sorted(places)]
