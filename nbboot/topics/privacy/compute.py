"""Record whose rows a result describes."""

from nbboot.study.inquiry import Inquiry


def plan(inquiry: Inquiry) -> None:
    """It needs no fit of its own."""


def fill(inquiry: Inquiry) -> None:
    draft = inquiry.draft
    if inquiry.asked.cross_validates:
        draft.facts["scored_rows"] = inquiry.headline.nested.rows.sum()
    elif draft.sample.groups is not None:
        draft.put(row_group=draft.sample.groups)
