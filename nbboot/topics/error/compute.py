"""The headline with its interval, and the estimates that are set beside it."""

import numpy as np

from nbboot.study.cross_validation import inner_fits
from nbboot.study.inquiry import Inquiry
from nbboot.study.measures import check_threshold, unavailable, with_rmse
from nbboot.topics.error.estimates import bootstrap_fits, fill_estimates


def plan(inquiry: Inquiry) -> None:
    study = inquiry.study
    check_threshold(inquiry.asked.threshold, study.family, study.fitter.output)
    study.expect(inner_fits(study), bootstrap_fits(study))


def fill(inquiry: Inquiry) -> None:
    draft, asked, headline = inquiry.draft, inquiry.asked, inquiry.headline
    draft.absent |= unavailable(inquiry.study.fitter.output, asked.metrics)
    reasons = {metric.name: metric.why_absent(headline.held_out) for metric in asked.metrics}
    draft.absent = {name: why for name, why in reasons.items() if why} | draft.absent
    metrics = [metric for metric in asked.metrics if metric.name not in draft.absent]
    found = with_rmse({m.name: headline.performance(m, asked.confidence) for m in metrics})
    draft.coords["metric"] = list(found)
    draft.put_estimate("performance", np.array(list(found.values())))
    draft.put_estimate("improvement", headline.improvement(asked.confidence))
    draft.settings.update(
        confidence=asked.confidence, threshold=asked.threshold, headline_repeats=headline.repeats
    )
    draft.facts["higher_is_better"] = [m.name for m in metrics if m.higher_is_better]
    fill_estimates(inquiry, [metric.at(inquiry.study.sample.x) for metric in metrics])
