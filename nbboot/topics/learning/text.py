"""Whether more rows would help, in a sentence."""

from nbboot.results.numbers import percent_with_range
from nbboot.topics.error.reading import is_exact
from nbboot.topics.protocol import Text
from nbboot.topics.reading import Result


def more_data(result: Result) -> str:
    if "gain" not in result or is_exact(result):
        return ""
    gain, lower, upper = result.with_bounds("gain")
    if upper < 0.1:
        lead = "More data would help little"
    elif lower >= 0.05:
        lead = "More data would help"
    elif gain >= 0.05:
        lead = "More data may help"
    elif upper < 0.25:
        lead = "More data is unlikely to help much"
    else:
        lead = "It is unclear whether more data would help"
    return (
        f"{lead}: twice the rows would cut the {result.outcome.loss_name} by "
        f"{percent_with_range(gain, lower, upper)}."
    )


TEXT = Text(verdict=lambda result: [more_data(result)])
