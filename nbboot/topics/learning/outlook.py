"""The one finding on whether to collect more data, which every sentence about it follows."""

from enum import Enum

from nbboot.topics.reading import Result
from nbboot.topics.run.scarcity import is_scarce

# Shares of the loss that twice the rows would remove.
WORTH_HAVING = 0.05
AT_MOST_SMALL = 0.1
AT_MOST_MODEST = 0.25


class Outlook(Enum):
    """Each value opens the verdict's sentence."""

    HELPS = "More data would help"
    MAY_HELP = "More data may help"
    UNCLEAR = "It is unclear whether more data would help"
    SURER = "More data would mainly make these figures surer"
    UNLIKELY = "More data is unlikely to help much"
    LITTLE = "More data would help little"


def outruns_gain(result: Result) -> bool:
    """Whether the curve's last step, less than a doubling, clearly gained more than the range."""
    if "learning_curve" not in result or result.ds["learning_curve"].size < 2:
        return False
    before, last = result.ds["learning_curve"].values[-2:]
    clear = before - last > result.ds["learning_se"].values[-1]
    return bool(clear and last < before * (1 - result.with_bounds("gain")[2]))


def outlook(result: Result) -> Outlook:
    if "gain" not in result:
        return Outlook.UNCLEAR
    gain, lower, upper = result.with_bounds("gain")
    if upper >= AT_MOST_SMALL and gain >= WORTH_HAVING:
        return Outlook.HELPS if lower >= WORTH_HAVING else Outlook.MAY_HELP
    if upper >= AT_MOST_MODEST or outruns_gain(result):
        return Outlook.UNCLEAR
    if is_scarce(result):
        return Outlook.SURER
    return Outlook.LITTLE if upper < AT_MOST_SMALL else Outlook.UNLIKELY


def or_more_rows(result: Result) -> str:
    """The end of a remedy, unless the verdict says that more rows would not help."""
    futile = outlook(result) in (Outlook.UNLIKELY, Outlook.LITTLE)
    return "" if futile else ", or collect more rows"
