"""Whether more rows would help, in a sentence."""

from nbboot.results.numbers import percent_with_range
from nbboot.topics.error.reading import is_exact
from nbboot.topics.learning.outlook import outlook
from nbboot.topics.protocol import Text
from nbboot.topics.reading import Result


def more_data(result: Result) -> str:
    if "gain" not in result or is_exact(result):
        return ""
    gain = percent_with_range(*result.with_bounds("gain"))
    loss = result.outcome.loss_name
    return f"{outlook(result).value}: twice the rows would cut the {loss} by {gain}."


TEXT = Text(verdict=lambda result: [more_data(result)])
