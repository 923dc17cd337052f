"""Any list of models as one family, so that the headline pays for picking among them."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from nbboot.checks import limits
from nbboot.data.layout import Layout
from nbboot.data.sample import Resamples, Sample
from nbboot.errors import InputError, suggest
from nbboot.models.family import Coefficients, Description, Family, Fits, Fitter, Smoother
from nbboot.models.fitter import OUTPUTS, Kept
from nbboot.models.user.adapter import Single, as_family
from nbboot.models.user.fitter import PREPARATIONS
from nbboot.outcomes.choose import OUTCOMES
from nbboot.stats.decomposition import all_classes


class Candidates(Family):
    """Several models as the levels of one family.

    `validate` repeats the choice among them inside each fold, so the error that it reports pays
    for that choice. Of models that do equally well, the one given first is chosen.

    Parameters
    ----------
    models : dict
        The models by name, simplest first; at most 200. Each is an estimator, a family of one
        level such as ``nbboot.Ridge(1)``, or a function of no arguments that makes a fresh
        estimator. The names are the levels. If one classifier gives only labels, all are judged
        by their labels.

    See Also
    --------
    Sweep : One estimator over the values of its parameters.
    compare : The error of each of several models, and of their differences.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> models = nbboot.Candidates({"line": nbboot.Linear(), "parabola": nbboot.Polynomial(2)})
    >>> x = np.linspace(-2, 2, 40)
    >>> y = x**2 + np.random.default_rng(0).normal(0, 0.1, 40)
    >>> nbboot.select(models, x, y, rng=0).chosen.item()
    'parabola'
    """

    level_name = "model"
    tasks: ClassVar[tuple[str, ...]] = tuple(OUTCOMES)
    ordered = False
    # Each member fills them or not, as it would alone.
    takes_gaps = True

    def __init__(self, models: Mapping[str, Any]) -> None:
        if not isinstance(models, Mapping):
            raise InputError(
                f"models is a {type(models).__name__}. Give a dict from names to models, simplest "
                "first, such as {'line': nbboot.Linear(), 'forest': RandomForestRegressor()}."
            )
        if not 0 < len(models) <= limits.MAX_LEVELS:
            raise InputError(f"models must hold 1 to {limits.MAX_LEVELS} models. Change the dict.")
        self.members: dict[str, Family] = {}
        for name, model in models.items():
            if str(name) in self.members or not str(name).strip():
                raise InputError(f"models has the name {str(name)!r} twice, or blank. Rename it.")
            with _naming(str(name)):
                self.members[str(name)] = as_family(model)
        self.foreign = any(member.foreign for member in self.members.values())

    def __repr__(self) -> str:
        def written(member: Family) -> str:
            ours = type(member).__module__.startswith("nbboot.") and type(member) is not Single
            return f"nbboot.{member!r}" if ours else repr(member)

        listed = ", ".join(f"{name!r}: {written(member)}" for name, member in self.members.items())
        return f"Candidates({{{listed}}})"

    @property
    def is_classifier(self) -> bool:
        return any(member.is_classifier for member in self.members.values())

    def task_for(self, task: str) -> str:
        for member in self.members.values():
            task = member.task_for(task)
        return task

    def check(self, sample: Sample) -> None:
        for name, member in self.members.items():
            with _naming(name):
                member.check(sample)
                _only_level(member, sample)

    def grid(self, sample: Sample) -> tuple[str, ...]:
        return tuple(self.members)

    def is_limit(self, level: Any) -> bool:
        return True

    def most_rows(self, level: Any) -> int | None:
        member = self._member(level)
        return None if member.foreign else member.most_rows(_only_level(member, _any_sample()))

    def untamed(self) -> Family:
        return Candidates({name: member.untamed() for name, member in self.members.items()})

    def fitter(self, sample: Sample, levels: tuple[Any, ...]) -> Fitter:
        fitters = []
        for level in levels:
            with _naming(str(level)):
                fitters.append(self._member(level).bind(sample))
        # Those left out count too, so that a level predicts the same whichever are bound with it.
        outputs = [fitter.output for fitter in fitters]
        others = [member for name, member in self.members.items() if name not in levels]
        outputs += [member.output_on(sample) for member in others if isinstance(member, Single)]
        return CandidatesFitter(sample, levels, fitters, min(outputs, key=OUTPUTS.index))

    def estimator(self, level: Any = None, task: str = "auto") -> Any:
        """An unfitted estimator for the model of this name."""
        member = self._member(level)
        make = partial(member.estimator, _only_level(member, _any_sample()))
        return make() if task == "auto" else make(task)  # a family of the user's may take no task

    def coefficients(
        self, sample: Sample, level: Any, resamples: Resamples | None = None
    ) -> Coefficients | None:
        member = self._member(level)
        return member.coefficients(sample, _only_level(member, sample), resamples)

    def _member(self, level: Any) -> Family:
        name = str(level.item() if hasattr(level, "item") else level)
        if name not in self.members:
            raise InputError(f"level={name!r} is not a candidate. {suggest(name, self.members)}")
        return self.members[name]


class CandidatesFitter(Fitter):
    """Hands each chunk whole to the fitter of each model, so that a batched one stays batched."""

    def __init__(
        self, sample: Sample, levels: tuple[Any, ...], fitters: list[Fitter], output: str
    ) -> None:
        super().__init__(sample, levels)
        self.fitters = fitters
        if sample.has_classes:
            self.output = output
        self.slow = any(fitter.slow for fitter in fitters)
        self.lean = any(fitter.lean for fitter in fitters)
        self.random_start = any(fitter.random_start for fitter in fitters)
        self.splits_inside = any(fitter.splits_inside for fitter in fitters)
        self.takes_unseen = all(fitter.takes_unseen for fitter in fitters)
        self.max_chunk = min(fitter.max_chunk for fitter in fitters)
        done = {step for fitter in fitters for step in fitter.preparation}
        self.preparation = tuple(step for step in PREPARATIONS if step in done)

    @property
    def _decides(self) -> bool:
        """Probabilities have a smaller loss than labels that are as often right."""
        return self.output == "label"

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        each = [fitter.refit(resamples, at) for fitter in self.fitters]
        prediction = np.concatenate([fits.prediction for fits in each], axis=1)
        errors = [
            f"{name}: {fits.error}"
            for name, fits in zip(self.levels, each, strict=True)
            if fits.error
        ]
        return Fits(
            _decided(prediction) if self._decides else prediction,
            sum(fits.unconverged for fits in each),
            errors[0] if errors else "",
        )

    def keep(self, resamples: Resamples) -> Kept:
        [fitter] = self.fitters
        return self._as_judged(fitter.keep(resamples))

    def weights(self, one: Resamples) -> np.ndarray | None:
        return self.fitters[0].weights(one)

    def with_weights(self, one: Resamples, weights: np.ndarray) -> Kept:
        return self._as_judged(self.fitters[0].with_weights(one, weights))

    def made_of(self) -> list[Any]:
        return self.fitters[0].made_of()

    def _as_judged(self, kept: Kept) -> Kept:
        return _Deciding(kept) if self._decides else kept

    def working_bytes(self) -> int:
        return max(fitter.working_bytes() for fitter in self.fitters)

    def draws_globally(self) -> bool:
        return any(fitter.draws_globally() for fitter in self.fitters)

    def smoother(self) -> Smoother | None:
        found = [smoother for fitter in self.fitters if (smoother := fitter.smoother()) is not None]
        if len(found) < len(self.fitters) or self._decides:
            return None
        return Smoother(
            np.concatenate([smoother.leverage for smoother in found]),
            np.concatenate([smoother.left_out for smoother in found]),
        )

    def describe(self, seed: int) -> Description:
        return Description.lacking("different_kinds")


@dataclass(frozen=True, eq=False)
class _Deciding:
    inner: Kept

    def __call__(self, at: np.ndarray) -> np.ndarray:
        return _decided(self.inner(at))


def _decided(prediction: np.ndarray) -> np.ndarray:
    """Probability 1 for the likeliest class. A failed fit stays NaN."""
    every = all_classes(prediction)
    hard = np.eye(every.shape[-1])[every.argmax(axis=-1)][..., -prediction.shape[-1] :]
    return np.where(np.isnan(prediction), np.nan, hard)


def _only_level(member: Family, sample: Sample) -> Any:
    levels = member.grid(sample)
    if len(levels) > 1:
        raise InputError(
            f"{member.name} has {len(levels)} levels, and a candidate must have one. Give each "
            "level as a candidate of its own, or use nbboot.compare for whole families."
        )
    return levels[0]


def _any_sample() -> Sample:
    """For asking a family its one level, which was given and so depends on no data."""
    x = np.arange(100.0)
    layout = Layout.learn(pd.DataFrame({"x": x}), from_frame=False)
    return Sample(x[:, None], x, layout, np.arange(len(x)))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"Candidate {name!r}: {error}") from error
