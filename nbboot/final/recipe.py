"""From a result to the study of its chosen level, and the check that it is the same model."""

import warnings
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from nbboot.data.gaps import filled
from nbboot.data.layout import read_layout, read_values
from nbboot.data.sample import Sample
from nbboot.engine.refits import Refits
from nbboot.engine.runner import Engine
from nbboot.errors import FitError, FitWarning, InputError
from nbboot.final.migration import upgraded
from nbboot.models.family import Family
from nbboot.models.fitter import Kept, all_rows
from nbboot.models.formula import Formulated, takes_formula
from nbboot.models.specs import from_spec, is_fixed_by_spec
from nbboot.models.user.adapter import Single, as_family
from nbboot.models.user.parts import outline, stable_text
from nbboot.models.user.sweep import Sweep
from nbboot.present.result import Result
from nbboot.stats.error_interval import memorises
from nbboot.study.cross_validation import cross_validate
from nbboot.study.probes import probe, probe_points
from nbboot.study.study import Plan, Study

# Two fits' distance, as a share of the targets' spread: the most that rounding explains, and the
# most that another machine or another version of a library does.
ROUNDING, DRIFT = 1e-5, 0.02
# Nor may a drift pass this share of the validated error, which it then raises by about 3%.
DRIFT_OF_ERROR = 0.25
# A share of each input that is a little over the rounding of single precision.
NUDGE = 1e-6
# Later repeats of the folds are never used, whatever a file says.
MOST_REPEATS = 10
_UNBUILDABLE = (ValueError, TypeError, KeyError, RecursionError)


def training_sample(result: Result) -> Sample:
    """With a holdout, only the rows that it left to learn from."""
    result = upgraded(result)
    with suppress(KeyError, TypeError, ValueError, IndexError, ArithmeticError):
        sample = _stored_rows(result)
        if _is_sound(sample) and len(sample) == result.training_rows:
            return sample
    raise InputError(
        "This result was sliced or changed after it was made: its rows no longer fit what it says "
        "of them. Use the whole result, or run the analysis again."
    )


def _stored_rows(result: Result) -> Sample:
    ds = result.ds
    labels: Any = read_values(result.facts["label_values"])
    whole = Sample(
        x=ds["row_inputs"].transpose("row", "input").values.astype(float),
        y=ds["y"].values.astype(float),
        layout=read_layout(result.facts["layout"]),
        rows=ds["row"].values,
        target=str(result.settings["target"]),
        outcome=result.outcome.restore(labels, result.facts["outcome"]),
        weights=ds["row_weight"].values if "row_weight" in ds else None,
        groups=ds["row_group"].values if "row_group" in ds else None,
        time=ds["row_time"].values if "row_time" in ds else None,
        reading={"columns": {}} if result.facts["reading"] is None else result.facts["reading"],
    )
    return whole.take(ds["row_trains"].values.astype(bool))


def lost_units(sample: Sample, settings: dict[str, Any]) -> bool:
    """Whether the validation had groups or time that its result does not hold."""
    return sample.independent and bool(settings["groups"] or settings["time"])


def _is_sound(sample: Sample) -> bool:
    def are_codes(values: np.ndarray, names: tuple[Any, ...] | None) -> bool:
        return names is None or bool(np.isin(values[~np.isnan(values)], range(len(names))).all())

    columns = zip(sample.x.T, sample.layout.inputs, strict=True)
    return (
        all(are_codes(column, item.categories) for column, item in columns)
        and are_codes(sample.outcome.values(sample.y), sample.labels)
        and bool(np.isfinite(sample.y).all() and not np.isinf(sample.x).any())
    )


def chosen_study(result: Result, model: Any) -> Study:
    """Its fitter has the chosen level alone, and its seed is the result's."""
    sample, level = training_sample(result), result.ds["chosen"].item()
    if model is None:
        family = _built_in(result)
    else:
        family = _as_validated(model, result)
        level = _own_level(family, level, sample, result)
    fitter, settings = family.bind(sample, (level,)), result.settings
    plan = Plan.choose([fitter], max(settings["folds"], 3), min(settings["repeats"], MOST_REPEATS))
    return Study(family, fitter, Refits(Engine(settings["seed"], progress=False)), plan)


def _built_in(result: Result) -> Family:
    with suppress(*_UNBUILDABLE):
        family = as_family(from_spec(result.settings["spec"]))
        if family.level_name == result.settings["level_name"]:
            return family
    raise InputError(
        f"This result is of your own model, {result.family}, and a result holds no code. Give "
        "that model again: final_model(result, model), or --model module:object."
    )


def _as_validated(model: Any, result: Result) -> Family:
    """The user's model as a family. An estimator is swept again, if the result says that it was."""
    family = as_family(model)
    match result.settings["spec"]:
        case {"model": "Formulated", "arguments": {"formula": str(text)}} if takes_formula(family):
            return Formulated(family, text)
        case {"model": "Sweep", "arguments": dict(swept)} if type(family) is Single:
            with suppress(*_UNBUILDABLE):  # it is then refused as another model
                return Sweep(model, from_spec(swept["param"]), from_spec(swept.get("values")))
    return family


def _own_level(family: Family, chosen: Any, sample: Sample, result: Result) -> Any:
    if family.name == result.family:
        family.check(sample)
        levels = family.grid(sample if family.takes_gaps else filled(sample))
        for level in levels:
            if level == chosen or str(level) == chosen:
                return level
        if isinstance(chosen, str) and len(levels) == result.ds.sizes["complexity"]:
            return levels[result.focus]  # a function's label once held its address
    raise _another_model(family, result)


def _reads_alike(family: Family, result: Result) -> bool:
    return stable_text(repr(family)) == stable_text(str(result.settings["model"]))


def _another_model(family: Family, result: Result) -> InputError:
    validated = result.settings["model"]
    problem = f"model={family!r} is not the model of this result, which is {validated}"
    if _reads_alike(family, result):
        problem = f"model={family!r} no longer predicts what it did when it was validated"
    return InputError(f"{problem}. Give the model that was validated, or validate this one.")


def stored_weights(study: Study, result: Result, given: bool) -> np.ndarray | None:
    """The validated fit itself, if the result holds it and the model is the same."""
    is_stored = result.facts["probed_level"] == result.focus and "model_weights" in result.ds
    if is_stored and (not given or _reads_alike(study.family, result)):
        return result.ds["model_weights"].values
    return None


def full_fit(study: Study, weights: np.ndarray | None) -> Kept:
    if weights is not None:
        return study.fitter.with_weights(all_rows(), weights)
    return study.fitter.keep(all_rows(study.refits.full_seed))


def check_fit(kept: Kept, study: Study, result: Result, given: bool) -> None:
    """`given` says that the user passed the model, which may be another."""
    family, sample = study.family, study.sample
    is_described = result.facts["probed_level"] == result.focus
    reads_alike = not given or _reads_alike(family, result)
    may_be_another = given and not (reads_alike and is_fixed_by_spec(family))
    if is_described and "probe_prediction" in result.ds:
        distance = _at_probes(kept, sample, result)
    else:
        distance = _at_rows(kept, sample, result)
        if may_be_another and memorises(_score(result, "train"), _score(result, "cv")):
            distance = max(distance, _in_folds(study, result))
    error = _relative(np.sqrt(_score(result, "cv")), sample)
    tolerance = np.clip(DRIFT_OF_ERROR * error, ROUNDING, DRIFT) if reads_alike else ROUNDING
    if distance > (tolerance if may_be_another else DRIFT):
        if may_be_another and (not reads_alike or _own_spread(kept, study, result) < distance / 5):
            raise _another_model(family, result)
        warnings.warn(
            f"{result.family} no longer fits exactly as it did when it was validated, so the "
            "result's figures are those of a slightly different fit. Validate it again to be sure.",
            FitWarning,
            stacklevel=3,
        )


def _at_probes(kept: Kept, sample: Sample, result: Result) -> float:
    """The distance from the validated fit, on the table of probes where it is largest."""
    tables = result.ds["probe_inputs"].transpose("probe_table", "probe", "input").values
    stored = result.ds["probe_prediction"].transpose("probe_table", "probe", ...).values
    stored = stored.reshape(*tables.shape[:2], -1)
    known = ~np.isnan(stored).any(axis=(1, 2))
    differences = probe(kept, tables[known], sample.outputs) - stored[known]
    return max(_relative(table, sample) for table in np.nan_to_num(differences, nan=np.inf))


def _at_rows(kept: Kept, sample: Sample, result: Result) -> float:
    """From the result's own fit; where that is not stored, between their training errors."""
    ds = result.ds.isel(complexity=result.focus)
    if "fitted" in ds:
        at = ds["x"].transpose("point", "input").values
        stored = ds["fitted"].transpose("point", ...).values.reshape(len(at), -1)
        return _relative(kept(at)[0] - stored, sample)
    losses = sample.outcome.loss(sample.targets(), kept(sample.x)[0])
    loss = np.average(losses, weights=sample.score_weights)
    return _relative(np.sqrt(loss) - np.sqrt(_score(result, "train")), sample)


def _in_folds(study: Study, result: Result) -> float:
    """Between held-out errors, which tell apart models that agree on the rows that they learnt."""
    settings = result.settings
    is_shared = bool(settings["targets"])
    if is_shared or lost_units(study.sample, settings) or settings["repeats"] > MOST_REPEATS:
        # Its folds cannot be drawn again.
        return 0 if _reads_alike(study.family, result) else np.inf
    with study.engine:
        found = cross_validate(study, study.folds, np.zeros((1, 1, 1)))
    loss = found.units.mean(found.losses[0])
    # The rows' differences mostly cancel in their mean.
    difference = (np.sqrt(loss) - np.sqrt(_score(result, "cv"))) * np.sqrt(len(study.sample))
    return _relative(difference, study.sample)


def _own_spread(kept: Kept, study: Study, result: Result) -> float:
    """How far the model differs from itself, by randomness that the result's seed did not reach.

    One that is still written as it was may also differ by rounding, which a network's training
    magnifies. Slightly other inputs stand in for another processor.
    """
    sample, seed, fitter = study.sample, study.refits.full_seed, study.fitter
    # Results from before the probes seeded the global generators only for a function's model.
    is_function = str(result.settings["model"]).isidentifier()
    if "probe_prediction" not in result.ds and fitter.draws_globally() and not is_function:
        seed ^= 1
    tables = others = probe_points(sample, study.rng("probes"))
    if result.facts["outline"] == outline([study.family, *fitter.made_of()]):
        rows, others = (_nudged(x, sample) for x in (sample.x, tables))
        fitter = study.family.bind(replace(sample, x=rows), study.levels)
    try:
        again = fitter.keep(all_rows(seed))
    except FitError:  # it may insist on whole numbers
        return 0
    differences = probe(kept, tables, sample.outputs) - probe(again, others, sample.outputs)
    return max(_relative(table, sample) for table in np.nan_to_num(differences))


def _nudged(x: np.ndarray, sample: Sample) -> np.ndarray:
    """Equal numbers stay equal, and no rescaling undoes it."""
    return np.asarray(x * (1 + NUDGE * np.sin(x / NUDGE) ** 2 * sample.layout.numeric))


def _score(result: Result, criterion: str) -> float:
    return float(result.ds["score"].isel(complexity=result.focus).sel(criterion=criterion))


def _relative(differences: np.ndarray, sample: Sample) -> float:
    """The size of (point, output) differences, or of one, as a share of the targets' spread."""
    spread = sample.outcome.observed(sample.targets()).var(axis=0).sum()
    return float(np.sqrt(np.square(np.atleast_2d(differences)).sum(axis=-1).mean() / spread))
