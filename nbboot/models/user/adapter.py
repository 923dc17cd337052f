"""Whatever the user passes as a model, as a family."""

from typing import Any

from nbboot.data.sample import Sample
from nbboot.errors import InputError
from nbboot.models.family import Family, Fitter
from nbboot.models.user.fitter import EstimatorFitter
from nbboot.models.user.isolation import quiet, seeded
from nbboot.models.user.maker import Maker, call, is_function
from nbboot.models.user.parts import common_output, kind_of, stable_text
from nbboot.models.user.training import has_exposure, refuse_unweighted
from nbboot.models.user.trial import sets_own_threshold
from nbboot.outcomes.survival import Survival


def as_family(model: Any) -> Family:
    """From a family, an estimator, or a function of no arguments that makes either."""
    made = call(model) if not isinstance(model, Family) and is_function(model) else model
    return made if isinstance(made, Family) else Single(model)


class Single(Family):
    """One estimator, as a family with a single level."""

    foreign = takes_gaps = True

    def __init__(self, estimator: Any) -> None:
        self.maker = Maker.of(estimator)
        # What a function makes is not kept: its random weights would differ in every checkpoint.
        made = self.maker.checked()
        self._name, self._kind = type(made).__name__, kind_of(made)
        self.output = common_output([made])

    def __repr__(self) -> str:
        source = self.maker.source
        if not self.maker.calls:
            return written(source)
        name = getattr(source, "__name__", "")
        return name if name.isidentifier() else f"lambda: {written(self.maker.checked())}"

    @property
    def name(self) -> str:
        return self._name

    @property
    def is_classifier(self) -> bool:
        return self._kind == "classifier"

    def task_for(self, task: str) -> str:
        if task == "auto" and self._kind == "survival":
            return Survival.task
        return super().task_for(task)

    def check(self, sample: Sample) -> None:
        self._check_kind(sample)
        if sample.weights is not None or has_exposure(sample):
            by_exposure = "It would learn rates, each weighted by its exposure"
            reason = by_exposure if sample.weights is None else "The rows have weights"
            for level in self.grid(sample):
                refuse_unweighted(self.maker_at(level).checked(), reason)

    def _check_kind(self, sample: Sample) -> None:
        task, is_timed = sample.outcome.task, isinstance(sample.outcome, Survival)
        if is_timed and self._kind != "survival":
            raise InputError(
                f"{self.name} cannot learn from follow-up times, some of which are censored. Use "
                "nbboot.Cox(), nbboot.Auto(), or an estimator of scikit-survival's, such as "
                "RandomSurvivalForest. One of your own needs predict_survival_function."
            )
        if self._kind == "survival" and not is_timed:
            raise InputError(
                f"{self.name} predicts survival, but task={task!r}. Give the follow-up time as "
                "the target, and how each ended as event (--event)."
            )
        if sample.has_classes and self._kind == "regressor":
            raise InputError(
                f"{self.name} predicts numbers, but the target {sample.target!r} holds classes. "
                "Use a classifier, or pass task='regression' if it is a quantity."
            )
        if self.is_classifier and not sample.has_classes:
            remedy = "Use a regressor" if sample.outcome.options else "Leave task out"
            raise InputError(f"{self.name} predicts classes, but task={task!r}. {remedy}.")

    def grid(self, sample: Sample) -> tuple[Any, ...]:
        return (0,)

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        return EstimatorFitter(
            sample, levels, list(map(self.maker_at, levels)), self.output_on(sample)
        )

    def output_on(self, sample: Sample) -> str:
        """What is read from a classifier. Every level counts, whichever of them are fitted."""
        if self._kind == "survival":
            return "probability"
        if not sample.has_classes or self.output == "label":
            return self.output
        with quiet(), seeded(0):
            makers = (self.maker_at(level).settled() for level in self.grid(sample))
            decides = any(sets_own_threshold(maker, sample, self.output) for maker in makers)
        return "label" if decides else self.output

    def maker_at(self, level: Any) -> Maker:
        return self.maker

    def estimator(self, level: Any = 0, task: str = "auto") -> Any:
        """A fresh, unfitted copy of the user's estimator, with no filling or coding around it."""
        return self.maker_at(level)()


def written(estimator: Any) -> str:
    """Its repr on one line, and the same in every process."""
    text = " ".join(repr(estimator).split())
    plain = " object at 0x" in text or text.startswith("<")
    return f"{type(estimator).__name__}()" if plain else stable_text(text)
