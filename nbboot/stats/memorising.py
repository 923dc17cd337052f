"""The one test for a model that has learnt its training rows by heart."""

# Least squares falls to this share only with about a parameter for every three rows.
MEMORISING_SHARE = 0.5


def memorises(training_loss: float, held_out_loss: float) -> bool:
    """Whether the loss on the training rows is too far below the held-out loss to be trusted."""
    return bool(training_loss < MEMORISING_SHARE * held_out_loss)
