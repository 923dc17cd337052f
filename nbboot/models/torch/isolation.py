"""Borrow torch's global settings, and hand them back as they were."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from nbboot.models.user.isolation import seed_generators, seeded

# Too small for float32 to hold at full precision.
DENORMAL = 1e-40


@contextmanager
def isolated(device: str) -> Iterator[None]:
    """One thread, so that rounding is the same in every process; gradients on; and denormal
    numbers flushed, since decayed weights would otherwise slow each product many times over."""
    with seeded(0), torch.random.fork_rng(_gpus(device)), torch.inference_mode(False):
        threads = torch.get_num_threads()
        flushing = not torch.tensor(DENORMAL, dtype=torch.float32, device="cpu").mul(2).item()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)
        try:
            with torch.enable_grad():
                yield
        finally:
            torch.set_flush_denormal(flushing)
            torch.set_num_threads(threads)


def reseed(seed: int, device: str) -> None:
    """Unlike `torch.manual_seed`, this touches only the generators that `isolated` restores."""
    seed_generators(seed)
    for gpu in _gpus(device):
        with torch.cuda.device(gpu):
            torch.cuda.manual_seed(seed)


def _gpus(device: str) -> list[int]:
    if device == "cpu":
        return []
    index = torch.device(device).index
    return [torch.cuda.current_device() if index is None else index]
