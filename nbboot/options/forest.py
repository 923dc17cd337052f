"""`--model forest`. It is a module of its own, since it imports scikit-learn."""

# Pickles of version 0.1.0 look for both classes here.
from nbboot.models.forest import ForestClassifier, ForestRegressor
from nbboot.options.call import Expression, public
from nbboot.outcomes.classes import Classes
from nbboot.outcomes.numbers import Numbers

_BY_TASK = {Numbers.task: ForestRegressor, Classes.task: ForestClassifier}


def forest_for(task: str, depths: list[int | None]) -> Expression:
    """Without `depths`, one forest of full trees."""
    kind = _BY_TASK[task]
    model = Expression(kind, f"{kind.__module__}.{kind.__name__}", (kind.__module__,))()
    return public("Sweep")(model, "max_depth", depths) if depths else model
