"""From a result to the study of its chosen level, and the check that it is the same model."""

import warnings
from typing import Any

import numpy as np

from nbboot.data.gaps import filled
from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import FitWarning, InputError
from nbboot.final.rebuilding import as_validated, rebuilt
from nbboot.final.rows import training_sample
from nbboot.models.blocks import all_rows
from nbboot.models.family import Family
from nbboot.models.fitter import Kept
from nbboot.stats.decomposition import squared_loss
from nbboot.study.plan import Plan
from nbboot.study.study import Study
from nbboot.topics.reading import Result

# Two fits' distance, as a share of the targets' spread: the most that rounding explains, and the
# most that another machine or another version of a library does.
ROUNDING, DRIFT = 1e-5, 0.02
# Later repeats of the folds are never used, whatever a file says.
MOST_REPEATS = 10


def chosen_study(result: Result, model: Any) -> Study:
    """Its fitter has the chosen level alone, and its seed is the result's."""
    sample, level = training_sample(result), result.ds["chosen"].item()
    family = rebuilt(result) if model is None else as_validated(model, result)
    if model is not None:
        level = _own_level(family, level, sample, result)
    fitter, settings = family.bind(sample, (level,)), result.settings
    plan = Plan.choose([fitter], max(settings["folds"], 3), min(settings["repeats"], MOST_REPEATS))
    return Study(family, fitter, Refits(Engine(settings["seed"], progress=False)), plan)


def _own_level(family: Family, chosen: Any, sample: Sample, result: Result) -> Any:
    if family.name == result.family:
        family.check(sample)
        for level in family.grid(sample if family.takes_gaps else filled(sample)):
            if level == chosen or str(level) == chosen:
                return level
    raise _another_model(family, result)


def _another_model(family: Family, result: Result) -> InputError:
    validated = result.settings["model"]
    problem = f"model={family!r} is not the model of this result, which is {validated}"
    if repr(family) == validated:
        problem = f"model={family!r} no longer predicts what it did when it was validated"
    return InputError(f"{problem}. Give the model that was validated, or validate this one.")


def checked_fit(study: Study, result: Result, given: bool) -> Kept:
    """The fit to all rows. `given` says that the user passed the model, which may be another."""

    def fit() -> Kept:
        return study.fitter.keep(all_rows(study.refits.full_seed))

    kept, sample = fit(), study.sample
    distance = _distance(kept, sample, result)
    if given and repr(study.family) != result.settings["model"]:
        # All models that learn their rows by heart predict alike there.
        if (
            distance > ROUNDING
            or _relative(kept(sample.x)[0] - sample.targets(), sample) < ROUNDING
        ):
            raise _another_model(study.family, result)
    elif distance > DRIFT:
        # A model with randomness that no seed reaches differs from itself too.
        if given and _relative(kept(sample.x)[0] - fit()(sample.x)[0], sample) < distance / 10:
            raise _another_model(study.family, result)
        warnings.warn(
            f"{result.family} no longer fits exactly as it did when it was validated, so the "
            "result's figures are those of a slightly different fit. Validate it again to be sure.",
            FitWarning,
            stacklevel=3,
        )
    return kept


def _distance(kept: Kept, sample: Sample, result: Result) -> float:
    """From the result's own fit; where that is not stored, between their training errors."""
    ds = result.ds.isel(complexity=result.focus)
    if "fitted" in ds:
        at = ds["x"].transpose("point", "input").values
        stored = ds["fitted"].transpose("point", ...).values.reshape(len(at), -1)
        return _relative(kept(at)[0] - stored, sample)
    loss = squared_loss(sample.targets(), kept(sample.x)[0]).mean()
    stored = ds["score"].sel(criterion="train").values
    return _relative(np.atleast_2d(np.sqrt(loss) - np.sqrt(stored)), sample)


def _relative(differences: np.ndarray, sample: Sample) -> float:
    spread = sample.targets().var(axis=0).sum()
    return float(np.sqrt((differences**2).sum(axis=-1).mean() / spread))
