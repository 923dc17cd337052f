"""The parts of the error as a reader gets them: three, or two where bias and noise are one."""

import numpy as np

from nbboot.charts import theme
from nbboot.topics.reading import Result

JOINED, BOUNDED, UNRESOLVED = "Bias² and noise", "Noise at most", "Bias², unresolved"
COLOURS = {theme.PART_LABELS[part]: colour for part, colour in theme.PART_COLOURS.items()}
COLOURS |= {JOINED: theme.NOISE, BOUNDED: theme.NOISE, UNRESOLVED: theme.WARNING}


def is_separable(result: Result) -> bool:
    return result.facts["separable"] is not False


def noise_is_bound(result: Result) -> bool:
    """Whether the noise is only an upper bound, as it is unless the data show a floor."""
    return not (result.simulated or result.facts["noise_floor"])


def named_parts(result: Result, values: np.ndarray) -> dict[str, np.ndarray]:
    """From (..., part) values, those of each part that the data can tell from the others."""
    bias2, variance, noise = np.moveaxis(values, -1, 0)
    if not is_separable(result):
        return {JOINED: bias2 + noise, "Variance": variance}
    noise_name = BOUNDED if noise_is_bound(result) else "Noise"
    return {"Bias²": bias2, "Variance": variance, noise_name: noise}


def bias_reference(result: Result) -> str:
    """What the refits' distance from the truth, or from the pilot, means."""
    if result.simulated:
        return "the gap from their middle to the truth is bias"
    if is_separable(result):
        return "the gap from their middle to the pilot, which stands in for the truth, is bias"
    return "the pilot is a flexible fit, which here is too unsure to show their bias"
