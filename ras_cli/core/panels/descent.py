"""The one supervised training loop, for the imputer and the classifier."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def descend(module: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Minimise a mini-batch loss with AdamW, at a rate that rises briefly and then falls to zero."""
    optimiser = torch.optim.AdamW(module.parameters(), rate, weight_decay=0.1, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min(10 * (step + 1) / steps, 1 - step / steps)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
