"""Can I use this model, and what should I do next?"""

from dataclasses import dataclass

from nbboot.present.readings import has_signal
from nbboot.present.result import Result
from nbboot.present.topic import Judgement, Paragraph, Topic
from nbboot.words.language import N_
from nbboot.words.messages import Finding, finding, paragraph, say

_LEADS = {
    "use": N_("Fit to use."),
    "unproven": N_("Not proven."),
    "do_not_use": N_("Do not use."),
    "invalid": N_("Not valid."),
}


@dataclass(frozen=True)
class Decision:
    """Whether to use a model: `code` is "use", "unproven", "do_not_use" or "invalid"."""

    code: str
    reason: str
    next_step: str

    @classmethod
    def of(cls, judged: Judgement) -> "Decision":
        reason, next_step = (paragraph(sentences(part)) for part in judged[1:])
        return cls(judged.code, reason, next_step)

    @property
    def title(self) -> str:
        """The code in words, with which the verdict begins."""
        return say(_LEADS[self.code])


def sentences(part: Paragraph) -> list[Finding]:
    return part if isinstance(part, list) else [part]


def lead(judged: Judgement) -> Finding:
    return finding("decision." + judged.code, _LEADS[judged.code])


def _judge(result: Result) -> Judgement:
    if result.facts["leaks"]:
        reason = finding("reason.leak", "An input gives the answer away.")
        return Judgement("invalid", reason, finding("next.leak", "Leave it out and run again."))
    step = finding("next.inputs", "To do better, find better inputs.")
    if has_signal(result):
        return Judgement("use", finding("reason.beats", "It does better than guessing."), step)
    reason = finding("reason.unsure", "It is not shown to do better than guessing.")
    return Judgement("unproven", reason, step)


TOPIC = Topic(kinds=("validation", "comparison"), decision=_judge)
