"""Minimises losses.

The optimiser classes of torch import its compiler, which takes an eighth of a small training run. So Adam comes from
its functional form, and L-BFGS from scipy.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
import scipy.optimize
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters
from torch.optim.adam import adam

from ras_cli.core.follow import to_tensor


class Adam:
    """For parameters that share a `rate` and a weight `decay`, both of which may change between steps."""

    def __init__(self, parameters: Iterable[Tensor], decay: float = 0.0, *, decoupled: bool = False) -> None:
        self.parameters, self.rate, self.decay, self._decoupled = list(parameters), 0.0, decay, decoupled
        self._means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self._steps = [parameter.new_zeros(()) for parameter in self.parameters]

    @torch.no_grad()
    def move(self) -> None:
        """Follow the gradients, and clear them."""
        gradients = [torch.zeros_like(p) if p.grad is None else p.grad for p in self.parameters]
        adam(
            self.parameters,
            gradients,
            self._means,
            self._squares,
            [],
            self._steps,
            fused=True,
            lr=self.rate,
            weight_decay=self.decay,
            decoupled_weight_decay=self._decoupled,
            beta1=0.9,
            beta2=0.999,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )
        for parameter in self.parameters:
            parameter.grad = None


def step(optimisers: Sequence[Adam], loss: Tensor, *, clip: bool = True) -> None:
    """One step down the loss. If `clip`, the whole gradient is first cut to a length of at most 1."""
    loss.backward()
    if clip:
        clip_grad_norm_([parameter for each in optimisers for parameter in each.parameters], 1.0, foreach=True)
    for optimiser in optimisers:
        optimiser.move()


def descend(module: nn.Module, loss: Callable[[], Tensor], steps: int, rate: float) -> None:
    """Minimise a mini-batch loss with AdamW, at a rate that rises briefly and then falls to zero."""
    optimiser = Adam(module.parameters(), decay=0.1, decoupled=True)
    for done in range(steps):
        optimiser.rate = rate * min(10 * (done + 1) / steps, 1 - done / steps)
        step([optimiser], loss(), clip=False)


def settle(parameters: Sequence[Tensor], loss: Callable[[], Tensor]) -> float:
    """Move a few parameters to the minimum of a smooth loss, and return it."""

    def at(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        vector_to_parameters(to_tensor(point, parameters[0].device), parameters)
        value = loss()
        return value.item(), parameters_to_vector(torch.autograd.grad(value, parameters)).cpu().double().numpy()

    start = parameters_to_vector(parameters).detach().cpu().double().numpy()
    return at(scipy.optimize.minimize(at, start, jac=True, method="L-BFGS-B").x)[0]
