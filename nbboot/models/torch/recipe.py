"""The keywords of `Torch`, checked."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from nbboot.checks.arguments import number, whole
from nbboot.errors import InputError

# Far above Adam's usual 0.001, since each step sees every row and there are only a few hundred.
DEFAULT_LR = 0.02


@dataclass(frozen=True)
class Recipe:
    """How to train. None leaves `epochs` or `weight_decay` to each fit, and takes all rows at
    each step for `batch_size`."""

    epochs: int | None = None
    lr: float = DEFAULT_LR
    weight_decay: float | None = None
    batch_size: int | None = None
    device: str = "cpu"

    @classmethod
    def checked(
        cls, epochs: Any, lr: Any, weight_decay: Any, batch_size: Any, device: Any
    ) -> "Recipe":
        if number("lr", lr) <= 0:
            raise InputError(f"lr={lr!r} is not valid. Give a number above 0, such as 0.01.")
        return cls(
            None if epochs is None else whole("epochs", epochs),
            float(lr),
            None if weight_decay is None else number("weight_decay", weight_decay, least=0),
            None if batch_size is None else whole("batch_size", batch_size),
            _present_device(str(device)),
        )


def _present_device(device: str) -> str:
    if find_spec("torch") is None:
        raise InputError(
            "Torch needs PyTorch, which is not installed. Install nbboot with the extra torch "
            "(pip install 'nbboot[torch]'), or use nbboot.Network."
        )
    if device == "cpu":
        return device
    kind, colon, index = device.partition(":")
    if kind != "cuda" or (colon and not index.isdecimal()):
        raise InputError(f"device={device!r} is not known. Give 'cpu', 'cuda' or 'cuda:0'.")
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if int(index or 0) >= count:
        raise InputError(
            f"device={device!r} needs a GPU that is not here: PyTorch {torch.__version__} finds "
            f"{count or 'none'}. Pass device='cpu'."
        )
    return device
