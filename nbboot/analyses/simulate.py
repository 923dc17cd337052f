"""`simulate`: the cube from a known truth."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import xarray as xr

from nbboot import pipeline
from nbboot.analyses.options import OF_A_MODEL, described
from nbboot.checks import limits
from nbboot.checks.arguments import number, whole
from nbboot.checks.columns import check_finite
from nbboot.checks.limits import LARGEST
from nbboot.data.layout import Layout, as_frame, as_pandas
from nbboot.data.sample import Sample
from nbboot.engine.progress import ProgressOption
from nbboot.engine.runner import Engine
from nbboot.errors import InputError
from nbboot.models.user.adapter import as_family
from nbboot.pipeline import Options
from nbboot.populations.worlds import KnownWorld
from nbboot.questions import run
from nbboot.questions.split import Points
from nbboot.results.call import recorded
from nbboot.study.points import encode_points
from nbboot.study.study import CheckpointFolder, Study

POINTS = 100


@recorded
@described(
    OF_A_MODEL,
    f=(
        "callable",
        "The true function. It gets a vector for one input, and a (row, input) array for several.",
    ),
    n=("int", "The rows in each sample. It is needed unless `x` is given."),
    noise_sd=(
        "float or callable",
        "The noise's standard deviation, or a function of the inputs that gives it.",
    ),
    domain=(
        "pair or list of pairs",
        "The range over which each input is drawn uniformly.",
    ),
    x=("DataFrame or array-like", "Fixed inputs, in place of new ones in each sample."),
    at=(
        "DataFrame or array-like",
        "Inputs at which to split the error; by default `x`, or points over the domain.",
    ),
    replicates=("int", "How many samples the model is fitted to."),
    check=(
        "bool",
        "Whether `split` sets the truth beside the four estimates from one sample.",
    ),
)
def simulate(
    model: Any,
    f: Callable[[np.ndarray], Any],
    *,
    n: int | None = None,
    noise_sd: float | Callable[[np.ndarray], Any] = 1.0,
    domain: Any = (0, 5),
    x: Any = None,
    at: Any = None,
    replicates: int = 500,
    check: bool = False,
    language: str | None = None,
    rng: Any = None,
    n_jobs: int | None = None,
    progress: ProgressOption = None,
    checkpoint: CheckpointFolder = None,
) -> xr.Dataset:
    """Fit a model to many samples from a known function, and split its error exactly.

    Each sample is `f(x)` plus normal noise. Polynomials are the textbook's here, with nothing to
    hold them back outside a sample's range.

    Returns
    -------
    xarray.Dataset
        The same variables as `decompose` gives, with the true function as `truth`.

    Examples
    --------
    >>> import nbboot
    >>> import numpy as np
    >>> cube = nbboot.simulate(nbboot.Polynomial([1, 4]), np.sin, n=50, noise_sd=0.3, rng=0)
    >>> int(cube.expected_loss.mean("point").idxmin())
    4
    """
    family = as_family(model).untamed()
    if not callable(f):
        raise InputError(f"f={f!r} is not a function. Give one such as lambda x: 4 * x.")
    sd = noise_sd if callable(noise_sd) else number("noise_sd", noise_sd, least=0)
    truth, spread = _Function("f", f, -LARGEST), _Function("noise_sd", sd, 0)
    box = _box(domain) if x is None else None
    fixed = None if x is None else _fixed_inputs(x, n)
    rows = whole("n", n, least=2) if fixed is None else len(fixed[1])
    if rows > limits.MAX_ROWS:
        raise InputError(f"n={rows:,} is past the limit of {limits.MAX_ROWS:,}. Lower it.")
    identity = ("simulate", family, f, sd, box, x, at, rows, replicates, check)
    with Engine(rng, n_jobs, progress, checkpoint, identity) as engine:
        first = engine.stream("first sample").generator()
        if fixed is None:
            assert box is not None
            fixed = _fixed_inputs(first.uniform(box[:, 0], box[:, 1], size=(rows, len(box))), rows)
        layout, inputs = fixed
        y = truth(inputs) + spread(inputs) * first.standard_normal(rows)
        sample = Sample(inputs, y, layout, np.arange(rows))
        if check and rows < limits.MIN_ROWS:
            raise InputError(f"check=True needs n of at least {limits.MIN_ROWS}, and n={rows}.")
        study, _ = pipeline.begin(family, sample, Options(replicates=replicates), engine)
        points = _points(study, None if at is None else encode_points(sample, at), box)
        found = run.call("simulate", sample, sample.outcome.task)
        found |= pipeline.simulation(study, KnownWorld(truth, spread, inputs, box), points, check)
    return pipeline.as_result("cube", sample, found)


@dataclass(frozen=True)
class _Function:
    """The user's function, or constant, on coded inputs of any leading shape."""

    name: str
    given: Any
    least: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rows = x.reshape(-1, x.shape[-1]).copy()
        values = self.given
        try:
            if callable(values):
                values = values(rows[:, 0] if rows.shape[1] == 1 else rows)
            values = np.asarray(values, dtype=float).ravel()
        except (TypeError, ValueError, IndexError) as error:
            shape = "a vector" if rows.shape[1] == 1 else "a (row, input) array"
            raise InputError(
                f"{self.name} fails on {shape} of inputs ({error}). Write it with numpy, so that "
                "it returns one number a row."
            ) from error
        if len(values) not in (1, len(rows)):
            raise InputError(
                f"{self.name} gave {len(values)} values for {len(rows)} rows. Return one a row."
            )
        values = np.broadcast_to(values, len(rows))
        if len(bad := np.flatnonzero(~((values >= self.least) & (values <= LARGEST)))):
            raise InputError(
                f"{self.name} gave {values[bad[0]]} at x={rows[bad[0]].tolist()}. Return finite "
                f"numbers{'' if self.least else ', none negative,'} over the whole domain."
            )
        return np.asarray(values.reshape(x.shape[:-1]).copy())


def _box(domain: Any) -> np.ndarray:
    try:
        box = np.atleast_2d(np.asarray(domain, dtype=float))
    except (TypeError, ValueError):
        box = np.empty((0, 0))
    if box.shape[1:] != (2,) or not (np.isfinite(box).all() and (box[:, 0] < box[:, 1]).all()):
        raise InputError(f"domain={domain!r} is not valid. Give (low, high), or one pair an input.")
    return box


def _fixed_inputs(x: Any, n: int | None) -> tuple[Layout, np.ndarray]:
    frame = as_frame(x, "x")
    layout = Layout.learn(frame, hasattr(as_pandas(x), "iloc"))
    if not layout.numeric.all() or len(frame) < 2:
        raise InputError("x must hold at least two rows of numbers. Code categories as numbers.")
    if n is not None and n != len(frame):
        raise InputError(f"n={n!r}, but x has {len(frame)} rows. Make them agree, or leave n out.")
    inputs = layout.encode(frame, "x")
    for name, values in zip(layout.names, inputs.T, strict=True):
        check_finite(f"x: input {name!r}", values, np.arange(len(inputs)))
    return layout, inputs


def _points(study: Study, at: np.ndarray | None, box: np.ndarray | None) -> Points:
    rng = study.rng("points")
    if box is None:
        return Points.choose(study.sample, at, rng)
    # A Latin hypercube of midpoints: its mean is close to the mean over the domain.
    midpoints = (np.arange(POINTS) + 0.5) / POINTS
    shares = np.column_stack([midpoints, *(rng.permutation(midpoints) for _ in box[1:])])
    cover = box[:, 0] + shares * np.ptp(box, axis=1)
    whole_domain = replace(study.sample, x=np.vstack([box.T, cover]), y=np.zeros(POINTS + 2))
    return Points.choose(whole_domain, cover if at is None else at, rng)
