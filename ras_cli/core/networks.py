"""Small things that every network here needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise

import torch
from torch import Tensor, nn


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch's generator for a block, and leave the caller's as it was."""
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield


def perceptron(*widths: int, silent: bool = True) -> nn.Sequential:
    """Linear layers with SiLU between them. If `silent`, the last starts at zero, and so adds nothing at first."""
    *hidden, last = (nn.Linear(*pair) for pair in pairwise(widths))
    if silent:
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
    return nn.Sequential(*(module for layer in hidden for module in (layer, nn.SiLU())), last)


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """A copy of the module's parameters and buffers, ready to store."""
    return {name: tensor.detach().cpu().clone() for name, tensor in module.state_dict().items()}
