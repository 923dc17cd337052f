"""From what the user passed as `population` to a population object."""

from nbboot.checks.arguments import one_of
from nbboot.populations.base import Population
from nbboot.populations.model_based import ModelBased
from nbboot.populations.nonparametric import Nonparametric
from nbboot.populations.parametric import Parametric
from nbboot.populations.smoothed import Smoothed

_KINDS: dict[str, type[Population]] = {
    kind.name: kind for kind in (Nonparametric, Parametric, Smoothed, ModelBased)
}
NAMES = tuple(_KINDS)


def as_population(value: object) -> Population:
    """A population object as it is, or the default one for a name."""
    if isinstance(value, Population):
        return value
    if hasattr(value, "rvs"):  # a scipy.stats distribution
        return Parametric(value)
    return _KINDS[one_of("population", value, NAMES)]()
