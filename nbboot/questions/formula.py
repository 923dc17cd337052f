"""Which of a formula's terms rest on enough people for a page to name them?"""

import ast

from nbboot.models.formula import Formulated
from nbboot.results.people import People
from nbboot.study.answer import Answer
from nbboot.study.study import Study


def mark_terms(study: Study, found: Answer) -> None:
    """Adds to `found`, which has the coefficients. A term's name may hold a category's label."""
    assert isinstance(study.family, Formulated)
    design = study.family.design(study.sample)
    people = People.of(study.sample.groups, len(study.sample))
    common = [people.varies(column) for column in design.sample.x.T]
    for cells, columns in design.baselines():
        if not people.common(cells)[cells[cells >= 0]].all():
            common = [is_common and place not in columns for place, is_common in enumerate(common)]
    found.facts["formula_terms"] = dict(zip(design.sample.layout.names, common, strict=True))
    for factor in design.factors:
        is_category = factor.levels is not None and factor.names(True) != [factor.name]
        if is_category and factor.labels and people.enough(factor.columns(design.x)[0] > 0):
            names = study.sample.layout.names
            [place, *_] = factor.places.values()
            name = names[place] if isinstance(factor.node, ast.Name) else factor.name
            found.facts["coefficients"]["references"][name] = factor.labels[0]
