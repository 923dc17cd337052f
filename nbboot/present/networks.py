"""The methods of a neural network: its layers, its loss, its decay, and how it was trained."""

from collections.abc import Iterator
from typing import Any

from nbboot.present.result import Result
from nbboot.present.sources import MACKAY_1992
from nbboot.present.topic import Method, Topic
from nbboot.words.language import N_
from nbboot.words.messages import listed, paragraph, say

MOST_LAYERS = 20
_LOSSES = {
    "regression": N_("Its output was fitted to the standardised target, by squared error."),
    "classification": N_("Its output gave the classes' log odds, and was fitted by log loss."),
    "survival": N_(
        "Its output was the log hazard ratio of a Cox model, one for each kind of ending, fitted "
        "by partial likelihood; the baseline hazard was estimated afterwards."
    ),
    "counts": N_("Its output was the log of a rate, fitted by Poisson likelihood."),
    "ordinal": N_("Its output was the score of a proportional odds model, fitted by likelihood."),
}


def _built_in(about: dict[str, Any], loss: str) -> Iterator[str]:
    inputs, hidden, outputs = about["layers"]
    yield say(
        "The network had an input layer of {inputs} (standardised, with a column for each "
        "category), one hidden layer of {hidden} with tanh activation, and a linear output layer "
        "of {outputs}: {weights} weights, biases included.",
        inputs=inputs,
        hidden=hidden,
        outputs=outputs,
        weights=about["weights"],
    )
    yield loss
    if about["decay"] is None:
        yield say(
            "Each fit set its own weight decay by the evidence (MacKay, 1992), counting each "
            "well-determined weight twice."
        )
    else:
        yield say(
            "The weight decay was {decay:exact}: half of that times the squared weights was added "
            "to the summed loss.",
            decay=about["decay"],
        )
    yield say(
        "It was trained on all of a fit's rows at once by {optimiser}, from one random start, "
        "until {steps} steps raised the log posterior by under about {tolerance:rough}, or for at "
        "most {most} steps.",
        optimiser=about["optimiser"],
        steps=about["round"],
        tolerance=about["tolerance"],
        most=about["round"] * about["most_rounds"],
    )


def _torch(about: dict[str, Any], loss: str) -> Iterator[str]:
    yield say(
        "The network was a PyTorch module of {weights} weights on standardised inputs, made of "
        "{layers}.",
        weights=about["weights"],
        layers=listed(about["layers"], MOST_LAYERS),
    )
    yield loss
    message = N_(
        "It was trained by Adam on all rows at once, at a learning rate of {lr:exact} that fell "
        "to zero at the end."
    )
    if about["batch_size"]:
        message = N_(
            "It was trained by Adam in batches of at most {size} rows, at a learning rate of "
            "{lr:exact} that fell to zero at the end."
        )
    yield say(message, lr=about["lr"], size=about["batch_size"])
    if about["weight_decay"] is None:
        yield say("Each fit set its own weight decay from the loss on a fifth of its rows.")
    else:
        yield say("The weight decay was {decay:exact}.", decay=about["weight_decay"])
    if about["epochs"] is None:
        yield say(
            "Each fit held out a fifth of its rows until their loss stopped falling, and then "
            "finished on all of them."
        )
    else:
        yield say("The number of epochs was {epochs}.", epochs=about["epochs"])


def _methods(result: Result) -> Iterator[Method]:
    if about := result.facts["network"]:
        is_torch, loss = "epochs" in about, say(_LOSSES[result.outcome.task])
        cites = () if is_torch or about["decay"] is not None else (MACKAY_1992,)
        yield Method(paragraph((_torch if is_torch else _built_in)(about, loss)), cites)


TOPIC = Topic(kinds=("selection", "validation"), methods=_methods)
