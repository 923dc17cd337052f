"""Any estimator behind the batched interface, by materialising each resample's rows."""

import warnings
from typing import Any

import numpy as np

from nbboot.data.sample import Resamples, Sample, as_rows
from nbboot.errors import FitError
from nbboot.models.family import Fits, Fitter
from nbboot.models.fitter import EachKept, Kept, KeptFit, NotProbabilities
from nbboot.models.user.isolation import quiet, seeded
from nbboot.models.user.maker import Maker
from nbboot.models.user.memory import refuse_trained
from nbboot.models.user.parts import is_dear, parts, splits_inside
from nbboot.models.user.training import TakesNoWeights, Training
from nbboot.models.user.trial import choose_training, without_weights

PREPARATIONS = ("filled", "coded")


class EstimatorFitter(Fitter):
    """`makers` holds one for each level. `output` is what is read from classifiers."""

    slow = takes_unseen = True
    max_chunk = 4

    def __init__(
        self, sample: Sample, levels: tuple[Any, ...], makers: list[Maker], output: str
    ) -> None:
        super().__init__(sample, levels)
        if sample.has_classes:
            self.output = output
        with quiet(), seeded(0):
            self.trainings = [choose_training(maker.settled(), sample, output) for maker in makers]
            pieces = [part for training in self.trainings for part in parts(training.maker())]
        for training in self.trainings:
            refuse_trained(training, without_weights(sample))
        self.splits_inside = any(splits_inside(piece, len(sample)) for piece in pieces)
        self.lean = any(map(is_dear, pieces))
        done = {step for training in self.trainings for step in training.feed.preparation}
        self.preparation = tuple(step for step in PREPARATIONS if step in done)

    def refit(self, resamples: Resamples, at: np.ndarray) -> Fits:
        from sklearn.exceptions import ConvergenceWarning

        shape = (len(resamples), len(self.levels), at.shape[-2], self.sample.outputs)
        prediction, unconverged, errors = np.full(shape, np.nan), 0, []
        for level, training in enumerate(self.trainings):
            with quiet(), training.isolated(), warnings.catch_warnings(record=True) as caught:
                for replicate in range(len(resamples)):
                    points = at if at.ndim == 2 else at[replicate]
                    warnings.simplefilter("always")
                    caught.clear()
                    try:
                        found = self._fit_one(training, resamples, replicate, points)
                        prediction[replicate, level] = found
                    except (NotProbabilities, TakesNoWeights):
                        raise
                    except Exception as error:  # the user's code may raise anything
                        errors.append((replicate, level, f"{type(error).__name__}: {error}"))
                    unconverged += any(issubclass(w.category, ConvergenceWarning) for w in caught)
        return Fits(prediction, unconverged, min(errors)[-1] if errors else "")

    def draws_globally(self) -> bool:
        return any(any(training.draws) for training in self.trainings)

    def made_of(self) -> list[Any]:
        with quiet(), seeded(0):
            return parts(self.trainings[0].maker())

    def keep(self, resamples: Resamples) -> Kept:
        return EachKept.of(self._keep_one, resamples)

    def _keep_one(self, one: Resamples) -> KeptFit:
        [training], sample = self.trainings, self.sample
        (rows, weights), seed = as_rows(one.weights(sample)[0]), int(one.seeds[0])
        try:
            with quiet(), training.isolated(), warnings.catch_warnings(action="ignore"):
                return training.run(seed, sample, rows, (sample.x, sample.y), None, weights)
        except TakesNoWeights:
            raise
        except Exception as error:  # the user's code may raise anything
            problem = f"{type(error).__name__}: {error}"
            raise FitError(f"The model could not be fitted. {problem}") from error

    def _fit_one(
        self, training: Training, resamples: Resamples, replicate: int, at: np.ndarray
    ) -> np.ndarray:
        sample, seed = self.sample, int(resamples.seeds[replicate])
        x = sample.x if resamples.x is None else resamples.x[replicate]
        y = sample.y if resamples.y is None else resamples.y[replicate]
        rows, weights = as_rows(resamples[replicate : replicate + 1].weights(sample)[0])
        if sample.has_classes and y.ndim == 1 and np.ptp(y[rows]) == 0:
            return sample.targets(y[rows[:1]])  # most classifiers refuse a single class
        return training.run(seed, sample, rows, (x, y), at, weights).predict(at)
