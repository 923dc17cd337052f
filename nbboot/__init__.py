"""Validate models when data is scarce."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from nbboot import accessor as accessor
from nbboot import unpickling as unpickling
from nbboot.errors import FitError as FitError
from nbboot.errors import FitWarning as FitWarning
from nbboot.errors import InputError as InputError

if TYPE_CHECKING:
    from nbboot.analyses.assess import assess as assess
    from nbboot.analyses.bootstrap import bootstrap as bootstrap
    from nbboot.analyses.model import compare as compare
    from nbboot.analyses.model import decompose as decompose
    from nbboot.analyses.model import select as select
    from nbboot.analyses.model import validate as validate
    from nbboot.analyses.simulate import simulate as simulate
    from nbboot.final.model import final_model as final_model
    from nbboot.jupyter.app.screen import app as app
    from nbboot.jupyter.extension import load_ipython_extension as load_ipython_extension
    from nbboot.jupyter.playground import playground as playground
    from nbboot.models.auto.family import Auto as Auto
    from nbboot.models.constant import Constant as Constant
    from nbboot.models.family import Family as Family
    from nbboot.models.linear.logistic import Logistic as Logistic
    from nbboot.models.linear.polynomial import Linear as Linear
    from nbboot.models.linear.polynomial import Polynomial as Polynomial
    from nbboot.models.linear.ridge import Ridge as Ridge
    from nbboot.models.linear.spline import Spline as Spline
    from nbboot.models.neighbors import Neighbors as Neighbors
    from nbboot.models.network.family import Network as Network
    from nbboot.models.proportional.cox import Cox as Cox
    from nbboot.models.proportional.ordinal import Ordinal as Ordinal
    from nbboot.models.proportional.poisson import Poisson as Poisson
    from nbboot.models.torch.family import Torch as Torch
    from nbboot.models.user.candidates import Candidates as Candidates
    from nbboot.models.user.sweep import Sweep as Sweep
    from nbboot.populations.kinds import ModelBased as ModelBased
    from nbboot.populations.kinds import Nonparametric as Nonparametric
    from nbboot.populations.kinds import Parametric as Parametric
    from nbboot.populations.kinds import Smoothed as Smoothed
    from nbboot.report.mail import send as send
    from nbboot.results.storage import load as load
    from nbboot.tables.read import read_table as read_table

__version__ = version("nbboot")

# Each name is imported on first use, so that a command pays only for what it runs.
_HOMES = {
    "Constant": "models.constant",
    "Linear": "models.linear.polynomial",
    "Polynomial": "models.linear.polynomial",
    "Ridge": "models.linear.ridge",
    "Spline": "models.linear.spline",
    "Logistic": "models.linear.logistic",
    "Cox": "models.proportional.cox",
    "Poisson": "models.proportional.poisson",
    "Ordinal": "models.proportional.ordinal",
    "Neighbors": "models.neighbors",
    "Network": "models.network.family",
    "Auto": "models.auto.family",
    "Torch": "models.torch.family",
    "Candidates": "models.user.candidates",
    "Family": "models.family",
    "Sweep": "models.user.sweep",
    "Nonparametric": "populations.kinds",
    "Parametric": "populations.kinds",
    "Smoothed": "populations.kinds",
    "ModelBased": "populations.kinds",
    "bootstrap": "analyses.bootstrap",
    "assess": "analyses.assess",
    "simulate": "analyses.simulate",
    "decompose": "analyses.model",
    "select": "analyses.model",
    "validate": "analyses.model",
    "compare": "analyses.model",
    "final_model": "final.model",
    "load": "results.storage",
    "read_table": "tables.read",
    "send": "report.mail",
    "app": "jupyter.app.screen",
    "playground": "jupyter.playground",
    "load_ipython_extension": "jupyter.extension",
}

__all__ = ["FitError", "FitWarning", "InputError"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nbboot' has no attribute {name!r}")
    return getattr(import_module(f"nbboot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
