"""The learning curve, beside the error."""

from collections.abc import Iterator

from nbboot.charts.controls import Tab, fixed
from nbboot.topics.error.explorer import ERROR_TAB
from nbboot.topics.learning.figures import learning
from nbboot.topics.reading import Result


def tabs(result: Result) -> Iterator[Tab]:
    if "learning_curve" in result:
        yield Tab(ERROR_TAB, [fixed(learning(result))])
