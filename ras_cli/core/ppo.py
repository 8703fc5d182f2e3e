"""Proximal policy optimisation (Schulman et al., 2017), shared by both methods."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ras_cli.core import descent


@dataclass(frozen=True)
class Judgement:
    """The current networks on some logged steps; each is (steps,)."""

    log_probability: Tensor
    """Of the action taken."""
    entropy: Tensor
    value: Tensor
    known: Tensor | float = 0.0
    """Any part of the advantage whose expectation is known as a function of the policy, and so needs no sampling."""


def advantages(
    reward: NDArray[np.floating], value: NDArray[np.floating], last: NDArray[np.bool_], discount: float, decay: float
) -> NDArray[np.float64]:
    """A_t = d_t + discount * decay * A_t+1, with d_t = r_t + discount * V_t+1 - V_t (generalised advantage estimation).

    Steps are by episode and then in order, and `last` marks the end of each.
    """
    advantage = (reward + discount * np.where(last, 0, np.roll(value, -1)) - value).astype(np.float64)
    steps = np.flatnonzero(last) - 1
    while len(steps := steps[~last[steps]]):  # walks back through all episodes at once
        advantage[steps] += discount * decay * advantage[steps + 1]
        steps = steps - 1
    return advantage


def improve(
    judge: Callable[[Tensor], Judgement],
    optimisers: Sequence[descent.Adam],
    log_probability: Tensor,
    advantage: Tensor,
    returns: Tensor,
    rng: np.random.Generator,
    *,
    epochs: int,
    batch: int,
    entropy: float,
    clip: float = 0.2,
) -> None:
    """Descend the clipped surrogate, the critic's error and the entropy bonus over one rollout's steps.

    `judge` takes positions among the steps, and `log_probability` is as it was when they were taken.
    """
    for _ in range(epochs):
        shuffled = torch.as_tensor(rng.permutation(len(advantage)), device=advantage.device)
        for steps in shuffled.tensor_split(max(1, round(len(shuffled) / batch))):
            now = judge(steps)
            ratio = (now.log_probability - log_probability[steps]).clamp(max=3).exp()
            gain = torch.minimum(ratio * advantage[steps], ratio.clamp(1 - clip, 1 + clip) * advantage[steps])
            error = (now.value - returns[steps]).square()
            descent.step(optimisers, (error / 2 - gain - now.known - entropy * now.entropy).mean())
