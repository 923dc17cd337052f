"""What of a formula's text others may see."""

from nbboot.data.formula import without_labels
from nbboot.models.formula import Design, Factor, Formulated
from nbboot.results.people import People
from nbboot.study.study import Study


def names_few(factor: Factor, design: Design, people: People) -> bool:
    """Whether its settings name a category of a few people."""
    named = factor.columns(design.x)[: factor.named]
    return not all(people.enough(column > 0) for column in named)


def settings(study: Study) -> dict[str, str]:
    assert isinstance(study.family, Formulated)
    text, design = study.family.formula, study.family.design(study.sample)
    people = People.of(study.sample.groups, len(study.sample))
    is_telling = any(names_few(factor, design, people) for factor in design.factors)
    return {"formula": text} | ({"shown_formula": without_labels(text)} if is_telling else {})
