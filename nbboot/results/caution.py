"""A warning about a result."""

from dataclasses import dataclass
from enum import IntEnum


class Severity(IntEnum):
    """How much a caution takes away from a result. The greatest is shown first."""

    NOTE = 1  # worth knowing, though the figures stand
    IMPROVABLE = 2  # another run may do better
    ROUGH = 3  # the figures are less sure than they look
    USELESS = 4  # the model is not shown to be worth having
    MISLEADING = 5  # the figures may be plain wrong


SEVERITIES = {
    "extreme_statistic": Severity.MISLEADING,
    "unpaired": Severity.MISLEADING,
    "wild_spread": Severity.MISLEADING,
    "degenerate": Severity.MISLEADING,
    "poor_fit": Severity.MISLEADING,
    "seen_rows": Severity.MISLEADING,
    "leak": Severity.MISLEADING,
    "suspect_codes": Severity.MISLEADING,
    "frequencies": Severity.MISLEADING,
    "promise_broken": Severity.USELESS,
    "no_signal": Severity.USELESS,
    "few_groups": Severity.ROUGH,
    "failed_fits": Severity.ROUGH,
    "few_rows": Severity.ROUGH,
    "taken_as_independent": Severity.ROUGH,
    "unweighted": Severity.ROUGH,
    "heavy_tails": Severity.ROUGH,
    "undefined_metric": Severity.ROUGH,
    "wide_interval": Severity.ROUGH,
    "extrapolation": Severity.ROUGH,
    "duplicate_rows": Severity.ROUGH,
    "rare_class": Severity.ROUGH,
    "few_events": Severity.ROUGH,
    "censoring": Severity.ROUGH,
    "uneven_weights": Severity.ROUGH,
    "other_threshold": Severity.ROUGH,
    "no_parameter": Severity.IMPROVABLE,
    "few_replicates": Severity.IMPROVABLE,
    "unconverged": Severity.IMPROVABLE,
    "grid_edge": Severity.IMPROVABLE,
    "not_proportional": Severity.IMPROVABLE,
    "overdispersed": Severity.NOTE,
    "rows_dropped": Severity.NOTE,
    "refused_population": Severity.NOTE,
    "not_probabilities": Severity.NOTE,
}


@dataclass(frozen=True)
class Caution:
    """`code` is stable; `message` says what was seen and then the remedy."""

    code: str
    message: str
    severity: Severity = Severity.NOTE

    def __str__(self) -> str:
        return self.message
